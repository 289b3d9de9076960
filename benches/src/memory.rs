//! What Linux says of a process's memory.

use anyhow::{Context, Result};

/// A figure of its status, such as `VmRSS`.
pub(crate) fn bytes(process: u32, figure: &str) -> Result<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(figure)).context("no such figure")?;
    Ok(line.trim_matches(|sign: char| !sign.is_ascii_digit()).parse::<u64>()? * 1024)
}
