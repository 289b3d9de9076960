use anyhow::Result;
use pointsman::server::registry::name_and_version;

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
    let (name, version) = name_and_version(&args.reference);
    tell(&args.name.registry.open(None)?.remove(name, args.name.kind, version, args.name.comment.as_deref())?)?;
    Ok(Exit::Passed)
}
