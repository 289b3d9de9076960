//! The origins of other sites that the operator lists.

use axum::http::Uri;
use pointsman_base::{Error, Setting};

/// An origin as a browser sends it: in lower case, with no final slash, and with no port if that is the usual one.
fn as_sent(given: &str) -> Option<String> {
    let url: Uri = given.trim().to_ascii_lowercase().parse().ok()?;
    let (scheme, place) = (url.scheme_str()?, url.authority()?.as_str());
    let is_bare = url.path() == "/" && url.query().is_none() && !place.contains(['*', '@', ';', ',', '\'']);
    let usual_port = if scheme == "https" { ":443" } else { ":80" };
    is_bare.then(|| format!("{scheme}://{}", place.strip_suffix(usual_port).unwrap_or(place)))
}

pub(super) fn read(origins: &[String], setting: Setting) -> Result<Vec<String>, Error> {
    let read = |given: &String| {
        let setting = setting.flag();
        as_sent(given).ok_or_else(|| {
            Error::input(format!(
                "`{given}` is no origin like `https://app.example`, with no path or wildcard ({setting})"
            ))
        })
    };
    origins.iter().map(read).collect()
}
