mod report;
mod tally;

use std::num::NonZeroUsize;
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pointsman::Error;
use pointsman::record::{Line, Replayer, Unreadable, Unreplayable};

use crate::Exit;
use crate::records::{ChangeArgs, Place, RecordFiles, SelectArgs};
use crate::terminal::print;
use tally::Tally;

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
    /// Threads [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let replayer = args.changes.replayer()?;
    let files = &args.select.files;
    let lines = Mutex::new(RecordFiles::of(files));
    let tally = Mutex::default();
    let bar = progress_bar(&args.select)?;
    let work = || -> Result<()> {
        loop {
            let Some((place, line)) = lock(&lines).next()? else { return Ok(()) };
            replay(args, &replayer, place, &line, &tally)?;
            bar.inc(line.bytes.len() as u64);
        }
    };
    let threads = args.jobs.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(256);
    let worked = std::thread::scope(|scope| {
        let until_one_fails = || work().inspect_err(|_| *lock(&lines) = RecordFiles::of(&[]));
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(until_one_fails)).collect();
        threads.into_iter().try_for_each(|thread| thread.join().map_err(|_| anyhow!("a replay crashed"))?)
    });
    bar.finish_and_clear();
    worked?;

    let tally: Tally = tally.into_inner().unwrap_or_else(PoisonError::into_inner);
    report::warn_of_losses(&tally);
    ensure!(tally.counts.replayed > 0 || tally.counts.unusable > 0, args.select.none_found());
    if tally.counts.unusable == 0 {
        replayer.check_replacements_used()?;
    }
    let counts = &tally.counts;
    let minds_context = args.strict || args.changes.is_empty();
    let differences = counts.route_changed + counts.unanswered + counts.fuel_changed;
    let outcome = match counts.unusable {
        0 => Exit::passed_if(differences == 0 && !(minds_context && counts.context_changed > 0)),
        _ => Exit::Unusable,
    };
    let written = if args.json { print(format!("{:#}", report::json(&tally))) } else { report::text(&tally) };
    // A reader that has had enough must not turn a failed gate into a passed one.
    match written {
        Err(why) if why.kind() != std::io::ErrorKind::BrokenPipe => Err(why.into()),
        _ => Ok(outcome),
    }
}

/// It shows only on a terminal.
fn progress_bar(select: &SelectArgs) -> Result<ProgressBar> {
    let sizes = select.files.iter().map(|file| file.metadata().ok().filter(|it| it.is_file()).map(|it| it.len()));
    let (bar, template) = match sizes.sum() {
        Some(bytes) => (ProgressBar::new(bytes), "replaying {wide_bar} {percent}%, {eta} left"),
        None => (ProgressBar::no_length(), "replaying {spinner} {bytes}"),
    };
    Ok(bar.with_style(ProgressStyle::with_template(template)?))
}

/// The error is a fault of --with, which ends the command.
fn replay<'a>(args: &Args, replayer: &Replayer, place: Place<'a>, line: &Line, tally: &Mutex<Tally<'a>>) -> Result<()> {
    match line.parse() {
        Err(Unreadable::Cut) => lock(tally).cut(place),
        Err(malformed) => lock(tally).unusable(place, "", malformed.to_string()),
        Ok(record) if args.select.wants(&record) => {
            let loaded = match replayer.flow_of(place.file, &record) {
                Err(Unreplayable::Replacement(why)) => return Err(why.into()),
                loaded => loaded.map_err(Error::from),
            };
            match loaded.and_then(|loaded| Ok((loaded.replay(&record, None)?, loaded))) {
                Ok(((replayed, comparison), loaded)) => {
                    lock(tally).add(place, &record, &loaded, comparison, replayed.unanswered);
                }
                Err(why) => lock(tally).unusable(place, &record.pid, why.message),
            }
        }
        Ok(_) => {}
    }
    Ok(())
}
