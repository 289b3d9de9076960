//! How the values of flags are written.

use std::net::{Ipv4Addr, SocketAddr};

/// `1000000`, `1_000_000` or `1,000,000`.
pub(super) fn count(text: &str) -> Result<u64, String> {
    text.replace(['_', ','], "").parse().map_err(|_| format!("`{text}` is no whole number"))
}

/// `65536`, `64KiB` or `64 MB`.
pub(crate) fn size(text: &str) -> Result<usize, String> {
    let bytes = text.parse::<bytesize::ByteSize>().ok().and_then(|size| usize::try_from(size.0).ok());
    bytes.ok_or_else(|| format!("`{text}` is no size like `64MiB`"))
}

/// Reads `NAME=VALUE`.
pub(crate) fn pair(text: &str) -> Result<(String, String), String> {
    text.split_once('=')
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .ok_or_else(|| "it must be `NAME=VALUE`".to_owned())
}

/// Reads a percentage, written as `10` or `10%`.
pub(crate) fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').trim().parse().ok().filter(|number| (0.0..=100.0).contains(number));
    number.ok_or_else(|| format!("`{text}` is no percentage from 0 to 100"))
}

pub(crate) fn address(text: &str) -> Result<SocketAddr, String> {
    let port = text.trim_start_matches("localhost").trim_start_matches(':').parse();
    port.map(|port: u16| (Ipv4Addr::LOCALHOST, port).into())
        .or_else(|_| text.parse())
        .map_err(|_| "it must be a port, or like `0.0.0.0:9001`".to_owned())
}
