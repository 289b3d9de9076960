use anyhow::Result;

use crate::Exit;
use crate::registry::{NameArgs, tell};

/// Take back a trial, or with none on, go back to the version that was live before
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman rollback gate")]
pub(crate) struct Args {
    /// The name of a rule or a flow
    #[arg(value_name = "NAME")]
    reference: String,
    #[command(flatten)]
    name: NameArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    tell(&args.name.registry.open(None)?.rollback(&args.reference, args.name.kind, args.name.comment.as_deref())?)?;
    Ok(Exit::Passed)
}
