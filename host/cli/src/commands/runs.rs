use std::num::NonZeroU32;

use anyhow::Result;
use pointsman::server::{Awaited, ListedRun, RunPage, RunQuery, RunStatus};
use serde_json::json;

use crate::Exit;
use crate::registry::RegistryArgs;
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, print, say, show};

/// List durable runs, by flow and status, with what each waits for
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman runs --flow expenses --status waiting")]
pub(crate) struct Args {
    /// List only the runs of this flow
    #[arg(long, value_name = "ID")]
    flow: Option<String>,
    /// Only those that are queued, running, waiting, completed, failed or stopped
    #[arg(long, value_parser = status)]
    status: Option<RunStatus>,
    /// At most so many, by the order of their pids
    #[arg(long, value_name = "N", default_value = "1000")]
    limit: NonZeroU32,
    /// Only those whose pids come after this one
    #[arg(long, value_name = "PID")]
    after: Option<String>,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    registry: RegistryArgs,
}

fn status(text: &str) -> Result<RunStatus, &'static str> {
    serde_json::from_value(text.to_lowercase().into())
        .map_err(|_| "it must be `queued`, `running`, `waiting`, `completed`, `failed` or `stopped`")
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let mut found = RunPage { runs: Vec::new(), next: args.after.clone() };
    while let Some(limit) = NonZeroU32::new(args.limit.get().saturating_sub(found.runs.len() as u32)) {
        let query = RunQuery { flow: args.flow.clone(), status: args.status, after: found.next, limit: Some(limit) };
        let page = args.registry.runs(&query)?;
        found.runs.extend(page.runs);
        found.next = page.next;
        if found.next.is_none() {
            break;
        }
    }
    found.runs.sort_by(|left, right| (&left.flow, left.status).cmp(&(&right.flow, right.status)));
    if args.json {
        print(format!("{:#}", json!(found)))?;
        return Ok(Exit::Passed);
    }
    let widest = |text: fn(&ListedRun) -> &str| found.runs.iter().map(|run| text(run).chars().count()).max();
    let widths = [widest(|run| &run.pid), widest(|run| &run.flow)].map(Option::unwrap_or_default);
    found.runs.iter().try_for_each(|run| show(line_of(run, widths)))?;
    match found.next {
        Some(last) => say(paint(DIM, format!("there may be more: add --after {last}, or raise --limit"))),
        None if found.runs.is_empty() => say("there are no such runs"),
        None => {}
    }
    Ok(Exit::Passed)
}

pub(super) fn painted(status: RunStatus) -> String {
    let style = match status {
        RunStatus::Completed => GOOD,
        RunStatus::Failed | RunStatus::Stopped => BAD,
        RunStatus::Waiting => WARNING,
        RunStatus::Queued | RunStatus::Running => PLAIN,
    };
    paint(style, json!(status).as_str().unwrap_or_default())
}

fn line_of(ListedRun { pid, flow, status, waits }: &ListedRun, [pid_width, flow_width]: [usize; 2]) -> String {
    let waits: Vec<_> = waits.iter().map(words_for).collect();
    let mut columns =
        vec![paint(PLAIN, format!("{pid:pid_width$}")), paint(BOLD, format!("{flow:flow_width$}")), painted(*status)];
    columns.extend((!waits.is_empty()).then(|| paint(PLAIN, waits.join("; "))));
    columns.join("  ")
}

fn words_for(Awaited { node, signal, from, until, attempt }: &Awaited) -> String {
    let parts = [
        Some(format!("at `{node}`")),
        signal.as_ref().map(|name| format!("for `{name}`")),
        from.as_ref().map(|names| format!("from {}", names.join(" or "))),
        attempt.map(|attempt| format!("for attempt {attempt}")),
        until.as_ref().map(|until| format!("until {until}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
