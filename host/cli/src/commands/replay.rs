use std::io;
use std::num::NonZeroUsize;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use pointsman::author::{Example, Group, Operation, Replay, Replayed};

use crate::Exit;
use crate::options::{ChangeArgs, SelectArgs};
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, error, paint, print, show, warn};

const SHOWN_GROUPS: usize = 20;

/// Run records again, as they were or with a change
///
/// Nothing is sent anywhere: services and plugins answer from the record. Exits with 1 if a route changed,
/// or if a run needs an answer that its record lacks. Without --with, context and fuel must match too.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman replay runs.jsonl --with flow.json --since 7d")]
pub(crate) struct Args {
    #[command(flatten)]
    select: SelectArgs,
    #[command(flatten)]
    changes: ChangeArgs,
    /// With --with, fail on a changed context too
    #[arg(long)]
    strict: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let records = args.select.open()?;
    let bar = progress_bar(&records.paths)?;
    let shown = bar.clone();
    let bench = args.changes.bench()?.threads(args.jobs).on_progress(move |bytes| shown.inc(bytes));
    let (paths, select, changes) = (records.paths.clone(), args.select.selection(), args.changes.with.clone());
    let replayed = Replay { paths, select, changes, strict: args.strict }.run(&bench);
    bar.finish_and_clear();
    let mut replayed = replayed?;
    if records.download.is_some() {
        let Replayed { route_changed, unanswered, context_changed, fuel_changed, unusable, .. } = &mut replayed;
        let groups = [route_changed, unanswered, context_changed, fuel_changed, unusable].into_iter().flatten();
        groups.flat_map(|group| &mut group.examples).for_each(|example| "history".clone_into(&mut example.file));
    }
    warn_of_losses(&replayed);
    let outcome = if replayed.counts.unusable > 0 { Exit::Unusable } else { Exit::passed_if(replayed.ok) };
    let written = if args.json { print(serde_json::to_string_pretty(&replayed)?) } else { show_all(&replayed) };
    // A reader that has had enough must not turn a failed gate into a passed one.
    match written {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => Err(why.into()),
        _ => Ok(outcome),
    }
}

/// A progress bar, which shows only on a terminal.
fn progress_bar(files: &[std::path::PathBuf]) -> Result<ProgressBar> {
    let sizes = files.iter().map(|file| file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()));
    let (bar, template) = match sizes.sum() {
        Some(bytes) => (ProgressBar::new(bytes), "replaying {wide_bar} {percent}%, {eta} left"),
        None => (ProgressBar::no_length(), "replaying {spinner} {bytes}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

fn warn_of_losses(replayed: &Replayed) {
    replayed.cut_lines().into_iter().for_each(warn);
    for Group { summary, runs, examples, .. } in replayed.unusable.iter().take(SHOWN_GROUPS) {
        let more = if *runs > 1 { format!(" and {} more", runs - 1) } else { String::new() };
        examples.iter().take(1).for_each(|first| error(format!("{}:{}{more}: {summary}", first.file, first.line)));
    }
}

fn section(title: &str, groups: &[Group]) -> io::Result<()> {
    let (shown, rest) = groups.split_at(groups.len().min(SHOWN_GROUPS));
    if shown.is_empty() {
        return Ok(());
    }
    show(paint(BOLD, title))?;
    for group in shown {
        show(paint(PLAIN, format!("{:>8}  {}", group.runs, group.summary)))?;
        for Example { file, line, pid, context, change, .. } in &group.examples {
            let note = context.as_deref().or(change.as_deref()).unwrap_or_default();
            show(paint(DIM, format!("{:12}{file}:{line}  {pid}  {note}", "")))?;
        }
    }
    match rest.iter().map(|group| group.runs).sum::<u64>() {
        0 => show(""),
        others => show(format!("{others:>8}  in smaller groups\n")),
    }
}

fn show_all(replayed: &Replayed) -> io::Result<()> {
    section("Changed route", &replayed.route_changed)?;
    section("The record cannot answer", &replayed.unanswered)?;
    section("Same route, other context", &replayed.context_changed)?;
    section("Same route and context, other fuel", &replayed.fuel_changed)?;
    let counts = &replayed.counts;
    let mut parts = vec![
        paint(if counts.same == counts.replayed { GOOD } else { PLAIN }, format!("{} the same", counts.same)),
        paint(if counts.route_changed > 0 { BAD } else { PLAIN }, format!("{} changed route", counts.route_changed)),
    ];
    let others = [
        (counts.unanswered, BAD, "reached a call that the record cannot answer"),
        (counts.context_changed, WARNING, "changed context only"),
        (counts.fuel_changed, WARNING, "changed fuel only"),
    ];
    parts.extend(
        others.iter().filter(|it| it.0 > 0).map(|(count, style, what)| paint(*style, format!("{count} {what}"))),
    );
    show(format!("{} replayed: {}", counts.replayed, parts.join(", ")))?;
    if counts.other_engine > 0 {
        show(paint(DIM, format!("{} ran on another engine, so their fuel is not compared", counts.other_engine)))?;
    }
    if counts.blanked > 0 {
        show(paint(WARNING, format!("{} calls have blanked values, for which a rule gets `null`", counts.blanked)))?;
    }
    match counts.cut + counts.unusable {
        0 => Ok(()),
        lost => show(paint(WARNING, format!("{lost} could not be replayed"))),
    }
}
