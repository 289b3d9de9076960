use std::path::PathBuf;

use anyhow::Result;
use pointsman::server::{HistoryEntry, HistoryQuery};
use serde_json::json;

use super::runs::painted;
use crate::registry::HostArgs;
use crate::terminal::{BOLD, DIM, PLAIN, paint, print, say, show, warn};
use crate::{Exit, explanation};

/// Find past calls and runs by your own reference, or tell why one went as it did
///
/// History keeps what had the header `Pointsman-Ref`. Any other durable run can be explained while its result is kept.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman history --ref 4711 --url http://localhost:9001 --bearer $TOKEN")]
pub(crate) struct Args {
    /// A run's pid, or an id that was listed, to explain it
    #[arg(conflicts_with_all = ["reference", "name", "since", "until", "tenant"])]
    id: Option<String>,
    /// Only those with this `Pointsman-Ref`
    #[arg(long = "ref", value_name = "REF")]
    reference: Option<String>,
    /// Only the calls of this rule, or the runs of this flow
    #[arg(long)]
    name: Option<String>,
    /// Only those from this instant on, or from this long ago, such as `7d`
    #[arg(long, value_name = "WHEN")]
    since: Option<String>,
    /// Only those before this instant, or before this long ago
    #[arg(long, value_name = "WHEN")]
    until: Option<String>,
    /// Only this tenant's, for an admin
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// List at most so many
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    limit: usize,
    /// Explain it with every value, however large
    #[arg(long, requires = "id")]
    full: bool,
    /// Write them all to this new file of records, with their rules beside it
    #[arg(long, value_name = "FILE", conflicts_with = "json")]
    save: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    host: HostArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let history = args.host.open()?;
    let [reference, name, since, until, tenant] =
        [&args.reference, &args.name, &args.since, &args.until, &args.tenant].map(Clone::clone);
    let query = HistoryQuery { reference, name, since, until, tenant, ..HistoryQuery::default() };
    if let Some(file) = &args.save {
        let count = history.save(&query, args.id.as_deref(), file)?;
        say(paint(PLAIN, format!("wrote {count} record(s) to {}", file.display())));
        return Ok(Exit::Passed);
    } else if let Some(id) = &args.id {
        let explained = history.explanation(id, args.full)?;
        if args.json {
            print(format!("{explained:#}"))?
        } else {
            explanation::show_all(&explained)?
        }
        explained["warnings"].as_array().into_iter().flatten().filter_map(|warning| warning.as_str()).for_each(warn);
        return Ok(Exit::passed_if(explained["ok"] == true));
    }
    let mut entries = Vec::new();
    history.for_each(&query, |entry| {
        entries.push(entry);
        Ok(entries.len() <= args.limit)
    })?;
    let is_cut = entries.len() > args.limit && entries.pop().is_some();
    entries.sort_by(|left, right| left.at.cmp(&right.at));
    if args.json {
        print(format!("{:#}", json!({"entries": entries})))?;
    } else {
        entries.iter().try_for_each(|entry| show(line_of(entry)))?;
    }
    if is_cut {
        say(paint(DIM, "there are more: narrow the search, or raise --limit"));
    } else if entries.is_empty() {
        say("history has nothing that matches");
    }
    Ok(Exit::Passed)
}

fn line_of(HistoryEntry { id, name, version, reference, status, at, .. }: &HistoryEntry) -> String {
    let columns = [
        at.as_ref().map(|at| paint(DIM, at)),
        Some(paint(PLAIN, id)),
        Some(paint(BOLD, version.iter().fold(name.clone(), |name, version| format!("{name}@{version}")))),
        Some(painted(*status)),
        reference.as_ref().map(|reference| paint(PLAIN, reference)),
    ];
    Vec::from_iter(columns.into_iter().flatten()).join("  ")
}
