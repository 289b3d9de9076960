use std::path::PathBuf;

use anyhow::Result;
use pointsman::author::{Explain, Operation};
use serde_json::json;

use crate::options::{ChangeArgs, SelectArgs, tell_of_choice};
use crate::terminal::{print, warn};
use crate::{Exit, explanation, files};

/// Tell why a recorded run took its route
///
/// For each decision: what the rule was given, its tags, the edges taken and pruned, its fuel, its logs, and
/// what it changed. Of several records, it takes the last. Exits with 1 if the run does not repeat.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman explain runs.jsonl --where order.id=A-17 -o run.html")]
pub(crate) struct Args {
    #[command(flatten)]
    select: SelectArgs,
    /// Write one self-contained HTML page, with the graph
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print it as JSON
    #[arg(long, conflicts_with = "output")]
    json: bool,
    /// Show every value, however large
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    changes: ChangeArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let records = args.select.open()?;
    let (paths, select, changes) = (records.paths.clone(), args.select.selection(), args.changes.with.clone());
    let explanation = Explain { paths, select, changes, full: args.full, page: args.output.is_some(), drawing: false }
        .run(&args.changes.bench()?)?;
    tell_of_choice(explanation.matching);
    match args.output.as_ref().zip(explanation.page.as_ref()) {
        Some((path, page)) => files::write(path, page)?,
        None if args.json => print(serde_json::to_string_pretty(&explanation)?)?,
        None => explanation::show_all(&json!(explanation))?,
    }
    explanation.warnings.iter().for_each(warn);
    Ok(Exit::passed_if(explanation.ok))
}
