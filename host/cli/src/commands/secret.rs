use anyhow::Result;

use crate::Exit;
use crate::terminal::print;

/// Print a new secret, for a host and for making its tokens
#[derive(clap::Args)]
#[command(after_help = "Example:\n  export POINTSMAN_JWT_SECRET=$(pointsman secret)")]
pub(crate) struct Args {}

pub(crate) fn main(_: &Args) -> Result<Exit> {
    print(pointsman::server::new_secret()?)?;
    Ok(Exit::Passed)
}
