use std::num::NonZeroU32;

use anyhow::Result;
use pointsman::server::registry::{AuditEntry, AuditQuery};
use serde_json::json;

use crate::Exit;
use crate::registry::RegistryArgs;
use crate::terminal::{BOLD, DIM, PLAIN, paint, print, say, show};

/// List who pushed, released, rolled back, removed, revoked and erased what, with the oldest first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman audit gate")]
pub(crate) struct Args {
    /// Only the changes to this name
    name: Option<String>,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (registry, mut entries) = (args.registry.open(None)?, Vec::new());
    let mut query = AuditQuery { name: args.name.clone(), after: None, limit: Some(NonZeroU32::MAX) };
    loop {
        let page = registry.audit(&query)?;
        entries.extend(page.entries);
        let Some(next) = page.next else { break };
        query.after = Some(next);
    }
    if args.json {
        print(format!("{:#}", json!({"entries": entries})))?;
    } else if entries.is_empty() {
        say("there are no such changes");
    } else {
        entries.iter().try_for_each(|entry| show(line_of(entry)))?;
    }
    Ok(Exit::Passed)
}

fn line_of(AuditEntry { at, who, action, name, version, comment, detail, .. }: &AuditEntry) -> String {
    // On one line, a name or a comment cannot pass for another entry.
    let flat = |text: &str| text.replace('\n', "\\n");
    let what = Vec::from_iter([name, version].into_iter().flatten().map(|part| flat(part))).join("@");
    let columns = [
        Some(paint(DIM, at)),
        Some(paint(PLAIN, who.as_deref().map_or("(unknown)".to_owned(), flat))),
        Some(paint(BOLD, json!(action).as_str().unwrap_or_default())),
        (!what.is_empty()).then(|| paint(PLAIN, what)),
        detail.as_ref().map(|detail| paint(DIM, format!("({detail})"))),
        comment.as_ref().map(|comment| paint(PLAIN, flat(comment))),
    ];
    Vec::from_iter(columns.into_iter().flatten()).join("  ")
}
