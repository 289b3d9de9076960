use anyhow::Result;

use crate::Exit;
use crate::registry::{NameArgs, tell};

/// Stop serving a name or one of its versions, and free its storage once no run or flow needs it
///
/// If the live version is removed, the one that was live before takes its place.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman remove gate@2.0.0")]
pub(crate) struct Args {
    /// What to remove. Without a version, all versions go
    #[arg(value_name = "NAME[@VERSION]")]
    reference: String,
    #[command(flatten)]
    name: NameArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (name, version) = args.reference.rsplit_once('@').unzip();
    tell(&args.name.registry.open(None)?.remove(name.unwrap_or(&args.reference), args.name.kind, version)?)?;
    Ok(Exit::Passed)
}
