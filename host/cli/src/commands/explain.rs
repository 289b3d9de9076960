use std::io;
use std::path::PathBuf;

use anyhow::Result;
use pointsman::author::{Explain, Explanation, Operation, Tone};

use crate::options::{ChangeArgs, SelectArgs, tell_of_choice};
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, print, show, warn};
use crate::{Exit, files};

const WIDEST_PATH: usize = 40;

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
    let (paths, select, changes) = (args.select.files.clone(), args.select.selection(), args.changes.with.clone());
    let explanation =
        Explain { paths, select, changes, full: args.full, page: args.output.is_some() }.run(&args.changes.bench()?)?;
    tell_of_choice(explanation.matching);
    match args.output.as_ref().zip(explanation.page.as_ref()) {
        Some((path, page)) => files::write(path, page)?,
        None if args.json => print(serde_json::to_string_pretty(&explanation)?)?,
        None => show_all(&explanation)?,
    }
    explanation.warnings.iter().for_each(warn);
    Ok(Exit::passed_if(explanation.ok))
}

fn show_all(explanation: &Explanation) -> io::Result<()> {
    show(format!("{}  {}", paint(BOLD, &explanation.title), paint(DIM, &explanation.summary)))?;
    for step in &explanation.steps {
        let caption = if step.caption.is_empty() { String::new() } else { format!("  ({})", step.caption) };
        show(format!("\n{}{}", paint(BOLD, &step.title), paint(DIM, caption)))?;
        let widths = step.lines.iter().filter_map(|line| Some(line.path.as_ref()?.chars().count().min(WIDEST_PATH)));
        let width = widths.max().unwrap_or(0);
        for (label, line) in step.labelled() {
            let text = match line.path.as_ref().zip(line.kind) {
                Some((path, kind)) => format!("{path:width$}  {kind:7}  {}", line.text),
                // Indented, the second line of a log cannot pass for one of ours.
                None => line.text.replace('\n', "\n           "),
            };
            let style = match line.tone {
                Tone::Plain => PLAIN,
                Tone::Good => GOOD,
                Tone::Dim => DIM,
                Tone::Warning => WARNING,
                Tone::Bad => BAD,
            };
            show(format!("  {} {}", paint(DIM, format!("{label:8}")), paint(style, text.trim_end())))?;
        }
    }
    Ok(())
}
