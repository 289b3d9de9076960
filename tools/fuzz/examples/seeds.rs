//! Writes a first input for each parser, into a folder of its name within the one that is given.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pointsman_fuzz::PARSERS;

fn main() -> Result<()> {
    let top = PathBuf::from(std::env::args_os().nth(1).context("give a folder")?);
    for parser in &PARSERS {
        let sample = (parser.sample)(3)?;
        // From one that is refused, the fuzzer would reach little.
        (parser.parse)(&(parser.pack)(&sample)?).context(parser.name)?;
        std::fs::create_dir_all(top.join(parser.name))?;
        std::fs::write(top.join(parser.name).join("sample"), sample)?;
    }
    Ok(())
}
