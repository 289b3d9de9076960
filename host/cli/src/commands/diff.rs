use std::path::PathBuf;

use anyhow::Result;
use pointsman_base::json;
use pointsman_sandbox::hosting;
use pointsman_tables::{Answer, Change};
use serde_json::{Value, json};

use crate::Exit;
use crate::narrate::rows_in_words;
use crate::options::{SandboxArgs, TableArgs};
use crate::terminal::{self, BAD, BOLD, DIM, GOOD, PLAIN, paint, print, say, show};

/// List the kinds of scope for which two tables answer differently, with an example of each
///
/// It is a proof: rows that are moved, split or written in another way are no change if every answer stays.
/// Exits with 1 if an answer changes, and with 2 if it is too hard to find all that do.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman diff rates.csv new-rates.csv   # exits with 1, as answers change")]
pub(crate) struct Args {
    /// A table, or a package of one
    old: PathBuf,
    /// What is to take its place
    new: PathBuf,
    /// Print a list of `{"scopes", "example", "old", "new"}`
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    table: TableArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    // 1 means that something changed, so no other failure may exit with that.
    compare(args).or_else(|error| {
        terminal::report(&error);
        Ok(Exit::Unusable)
    })
}

fn compare(args: &Args) -> Result<Exit> {
    let limits = args.sandbox.limits();
    let (old, _) = args.table.read(&args.old, &limits)?;
    let (new, _) = args.table.read(&args.new, &limits)?;
    let schema = args.table.schema()?;
    let shape = schema.map(|schema| hosting::shape_for(&schema, &[], old.fields().chain(new.fields()))).transpose()?;
    let difference = old.diff(&new, shape.as_ref());
    if args.json {
        print(difference.changes.iter().map(as_json).collect::<Result<Value>>()?)?;
    } else {
        difference.changes.iter().try_for_each(show_change)?;
    }
    if !difference.is_complete {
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

fn as_json(Change { scopes, example, answers: [old, new] }: &Change) -> Result<Value> {
    let side = |answer: &Option<Answer>| match answer {
        Some(Answer { rows, tags, value }) => {
            anyhow::Ok(json!({"rows": rows, "tags": tags, "value": json::parse::<Value>(value)?}))
        }
        None => Ok(json!({"error": "exception"})),
    };
    Ok(json!({"scopes": scopes, "example": example, "old": side(old)?, "new": side(new)?}))
}

fn show_change(Change { scopes, example, answers }: &Change) -> Result<()> {
    show(paint(BOLD, scopes))?;
    for (answer, (label, style)) in answers.iter().zip([("was", BAD), ("now", GOOD)]) {
        let text = match answer {
            Some(Answer { rows, value, .. }) => format!("{value}  ({})", rows_in_words(rows)),
            None => "an error, as a row compares a value that is missing or of another kind".to_owned(),
        };
        show(format!("  {}      {}", paint(style, label), paint(PLAIN, text)))?;
    }
    Ok(show(paint(DIM, format!("  example  {example}")))?)
}
