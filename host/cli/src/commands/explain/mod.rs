mod account;
mod page;
mod text;

use std::path::PathBuf;

use anyhow::Result;
use pointsman::record::{Detail, Unreplayable};

use crate::records::{ChangeArgs, SelectArgs};
use crate::terminal::warn;
use crate::{Exit, files};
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

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let replayer = args.changes.replayer()?;
    let (place, record) = args.select.last()?;
    let loaded = replayer.flow_of(place.file, &record).map_err(|why| match why {
        Unreplayable::Record(why) => why.about(place),
        Unreplayable::Replacement(why) => why,
    })?;
    replayer.check_replacements_used()?;
    let detail = if args.full { Detail::Full } else { Detail::Brief };
    let (replayed, comparison) = loaded.replay(&record, Some(detail)).map_err(|why| why.about(place))?;
    let account = Account::new(&record, &loaded, &replayed, &comparison, detail);
    match &args.output {
        Some(path) => files::write(path, page::write(&account, loaded.flow.plan(), &replayed.events))?,
        None => text::show_all(&account)?,
    }
    account.warnings.iter().for_each(warn);
    Ok(Exit::passed_if(loaded.is_changed || account.is_faithful))
}
