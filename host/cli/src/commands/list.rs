use anyhow::Result;
use bytesize::ByteSize;
use pointsman::server::registry::{Arm, Listed, ListedTrial, ListedVersion, Storage};
use serde_json::json;

use crate::Exit;
use crate::registry::RegistryArgs;
use crate::terminal::{BOLD, DIM, GOOD, PLAIN, WARNING, paint, print, say, show};

/// List the registry's names and versions, who signed them, what is live, and how a trial is going
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman list gate")]
pub(crate) struct Args {
    /// Only this rule or flow
    name: Option<String>,
    /// Print it as JSON, with the digests
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let listing = args.registry.open(None)?.list(args.name.as_deref())?;
    if args.json {
        print(format!("{:#}", json!(listing)))?;
        return Ok(Exit::Passed);
    }
    listing.names.iter().flat_map(lines_of).try_for_each(show)?;
    if listing.names.is_empty() {
        say("nothing is pushed");
    }
    if let Some(Storage { used, limit }) = listing.storage {
        let limit = limit.map(|limit| format!(" of {}", ByteSize(limit))).unwrap_or_default();
        show(paint(DIM, format!("storage: {}{limit}", ByteSize(used))))?;
    }
    Ok(Exit::Passed)
}

fn lines_of(listed: &Listed) -> Vec<String> {
    let mut lines = vec![format!("{} {}", paint(BOLD, &listed.name), paint(DIM, format!("({})", listed.kind)))];
    let width = listed.versions.iter().map(|stored| stored.version.len()).max().unwrap_or_default();
    for ListedVersion { version, signer, pushed_at, pushed_by, .. } in &listed.versions {
        let is = |other: &Option<String>| other.as_ref() == Some(version);
        let (style, role) = match listed.trial.as_ref().filter(|trial| trial.version == *version) {
            Some(trial) => (WARNING, trial.share.map_or("shadow".to_owned(), |share| format!("{share}%"))),
            None if is(&listed.live) => (GOOD, "live".to_owned()),
            None => (DIM, if is(&listed.previous) { "previous" } else { "" }.to_owned()),
        };
        let facts =
            format!("{:20}  {}", pushed_at.as_deref().unwrap_or_default(), signer.as_deref().unwrap_or("unsigned"));
        let facts = pushed_by.iter().fold(facts, |facts, who| format!("{facts}  by {who}"));
        lines.push(format!(
            "  {}  {}  {}",
            paint(PLAIN, format!("{version:width$}")),
            paint(style, format!("{role:8}")),
            paint(DIM, facts)
        ));
    }
    lines.extend(listed.trial.iter().flat_map(trial_lines).map(|line| paint(PLAIN, format!("  {line}"))));
    lines.extend(listed.problem.iter().map(|problem| paint(WARNING, format!("  not served: {problem}"))));
    lines
}

fn trial_lines(ListedTrial { version, shadow, tally, .. }: &ListedTrial) -> Vec<String> {
    let counts = |arm: Arm| format!("{} calls, {} failed", arm.calls, arm.errors);
    let mut lines = vec![format!("live: {}", counts(tally.live)), format!("{version}: {}", counts(tally.trial))];
    if *shadow {
        lines.push(format!("{} differed, and {} were skipped", tally.different, tally.skipped));
        let kinds = tally.differences.iter();
        lines.extend(
            kinds.map(|kind| format!("  {} × [{}] → [{}]", kind.calls, kind.old.join(", "), kind.new.join(", "))),
        );
    }
    lines
}
