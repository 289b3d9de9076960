mod account;
mod page;
mod text;

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use pointsman_nats::record::Detail;

use crate::records::{ChangeArgs, Loader, SelectArgs};
use crate::terminal::warn;
use crate::{Outcome, files};
use account::Account;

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
    /// Show every value, however large
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    changes: ChangeArgs,
}

pub(crate) fn main(args: &Args) -> Result<Outcome> {
    let loader = Loader::new(&args.changes)?;
    let (place, record) = args.select.last()?;
    let loaded = loader.load(place.file, &record)?.map_err(|why| anyhow!("{place}: {why}"))?;
    loader.check_all_changes_used()?;
    let detail = if args.full { Detail::Full } else { Detail::Brief };
    let replayed = record.replay(&loaded.flow, Some(detail)).map_err(|why| anyhow!("{place}: {why}"))?;
    let account = Account::new(&record, &loaded, &replayed, detail);
    match &args.output {
        Some(path) => files::write(path, page::write(&account, loaded.flow.plan(), &replayed.events))?,
        None => text::show_all(&account)?,
    }
    account.warnings.iter().for_each(warn);
    Ok(Outcome::passed_if(loaded.is_changed || account.is_faithful))
}
