use std::path::PathBuf;

use anyhow::Result;
use pointsman::author::{Answer, Change, Diff, Operation, Workbench};
use pointsman::front_end::words;

use crate::options::{ReadArgs, SandboxArgs, ServerArgs};
use crate::registry::{WayArgs, with_registry};
use crate::terminal::{self, BAD, BOLD, DIM, GOOD, PLAIN, paint, print, say, show};
use crate::{Exit, files};

/// List the kinds of scope for which two tables answer differently, with an example of each
///
/// It is a proof: rows that are moved, split or written in another way are no change if every answer stays.
/// Exits with 1 if an answer changes, and with 2 if it is too hard to find all that do.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman diff rates.csv new-rates.csv   # exits with 1, as answers change")]
pub(crate) struct Args {
    /// A table or a package of one, or with --nats or --url its name in the registry
    old: PathBuf,
    /// The table that is to take the old one's place
    new: PathBuf,
    /// Print a list of `{"scopes", "example", "old", "new"}`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    registry: WayArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let bench = with_registry(Workbench::new(&args.sandbox.start()?, &files::all())?, &args.registry, &args.server);
    let difference = Diff { old: args.old.clone(), new: args.new.clone(), options: args.read.options() }.run(&bench)?;
    if args.json {
        print(serde_json::to_string(&difference.changes)?)?;
    } else {
        difference.changes.iter().try_for_each(show_change)?;
    }
    if !difference.complete {
        terminal::error("it is too hard to find every change, so there may be others");
        return Ok(Exit::Unusable);
    }
    match difference.changes.len() {
        _ if args.json => {}
        0 => say(paint(GOOD, "every scope gets the same answer")),
        count => say(format!("{count} kind(s) of scope get another answer")),
    }
    Ok(Exit::passed_if(difference.changes.is_empty()))
}

fn show_change(Change { sheet, scopes, example, old, new, .. }: &Change) -> Result<()> {
    show(paint(
        BOLD,
        sheet.as_ref().map_or_else(|| scopes.clone(), |sheet| format!("on the sheet `{sheet}`, {scopes}")),
    ))?;
    for (answer, label, style) in [(old, "was", BAD), (new, "now", GOOD)] {
        let text = match answer {
            Answer::Given { rows, value, .. } => format!("{value}  ({})", words::rows(rows)),
            Answer::Fails { .. } => "an error, as a row tests a value that is missing or of another kind".to_owned(),
        };
        show(format!("  {}      {}", paint(style, label), paint(PLAIN, text)))?;
    }
    let example = if example.is_null() { "none, as it depends on a formula".to_owned() } else { example.to_string() };
    Ok(show(paint(DIM, format!("  example  {example}")))?)
}
