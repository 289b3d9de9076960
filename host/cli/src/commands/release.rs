use anyhow::{Context, Result};
use pointsman::server::registry::Release;

use crate::Exit;
use crate::options::percent;
use crate::registry::{NameArgs, tell};

/// Make a stored version live, or try it on live traffic
///
/// `pointsman list` shows how a trial is going. A name has one trial at a time, and any release or push ends it.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman release gate@2.0.0 --shadow\n  pointsman release gate@2.0.0 --share 10\n  pointsman release gate@2.0.0"
)]
pub(crate) struct Args {
    /// The version to release, which must have been pushed
    #[arg(value_name = "NAME@VERSION")]
    reference: String,
    /// Give it only this percentage of the calls: the same ones for the same header `Pointsman-Key`
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    share: Option<f64>,
    /// Only run it beside the live rule, with no effect, and count where they differ
    #[arg(long, conflicts_with = "share")]
    shadow: bool,
    #[command(flatten)]
    name: NameArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (name, version) = args.reference.rsplit_once('@').context("say which version, as in `gate@1.0.0`")?;
    let release = Release {
        version: version.to_owned(),
        share: args.share,
        shadow: args.shadow,
        comment: args.name.comment.clone(),
        replaces: None,
    };
    tell(&args.name.registry.open(None)?.release(name, args.name.kind, &release)?)?;
    Ok(Exit::Passed)
}
