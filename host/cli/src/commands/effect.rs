use std::io;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pointsman::author::{Draft, Effect, Effects, Operation, PastDecision, Workbench};
use pointsman::canvas::{Compiler, Palette};
use pointsman::server::registry::name_and_version;
use pointsman::{Files, Value};
use serde_json::json;
use serde_json::value::to_raw_value;

use crate::options::{ReadArgs, SandboxArgs, ServerArgs};
use crate::registry::{WayArgs, with_registry};
use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, paint, print, show, warn};
use crate::{Exit, files};

/// Work out what a changed rule would do to past decisions, in routes and in money
///
/// Both rules decide on each past scope. With no file of scopes, the host at --url does so on its history, and Ctrl-C
/// stops it. Exits with 1 if a route or an output changes.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman effect examples/expenses/policy.xlsx examples/expenses/new-policy.xlsx examples/expenses/last-month.csv   # exits with 1"
)]
pub(crate) struct Args {
    /// A rule of any kind, or with --nats or --url its name in the registry
    old: PathBuf,
    /// The rule that is to take its place: a file, or NAME@VERSION
    new: PathBuf,
    /// Files of past scopes: JSON Lines, CSV or workbooks, or files of records [default: the host's history]
    scopes: Vec<PathBuf>,
    /// A JSON file that the rules see as `data` beside those scopes
    #[arg(long, value_name = "FILE", requires = "scopes")]
    data: Option<PathBuf>,
    /// Only the history from this instant on, or from this long ago, such as `30d`
    #[arg(long, value_name = "WHEN", conflicts_with = "scopes")]
    since: Option<String>,
    /// Only the history before this instant, or before this long ago
    #[arg(long, value_name = "WHEN", conflicts_with = "scopes")]
    until: Option<String>,
    /// Print the report as JSON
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
    let bar =
        ProgressBar::no_length().with_style(ProgressStyle::with_template("{spinner} {human_pos} decisions {msg}")?);
    let effects = if args.scopes.is_empty() { on_history(args, &bar) } else { on_files(args, &bar) };
    bar.finish_and_clear();
    let effects = effects?;
    effects.warnings.iter().for_each(warn);
    let written = if args.json { print(serde_json::to_string_pretty(&effects)?) } else { show_all(&effects) };
    // A reader that has had enough must not turn a failed gate into a passed one.
    match written {
        Err(why) if why.kind() != io::ErrorKind::BrokenPipe => Err(why.into()),
        _ => Ok(Exit::passed_if(effects.route_changed + effects.outputs_changed == 0)),
    }
}

fn on_files(args: &Args, bar: &ProgressBar) -> Result<Effects> {
    let bench = with_registry(Workbench::new(&args.sandbox.start()?, &files::all())?, &args.registry, &args.server);
    let data =
        args.data.as_deref().map(|file| anyhow::Ok(to_raw_value(&files::read_json::<Value>(file)?)?)).transpose()?;
    let (old, new, scopes, shown) = (args.old.clone(), args.new.clone(), args.scopes.clone(), bar.clone());
    Ok(Effect { old, new, scopes, data, options: args.read.options() }
        .run(&bench.on_progress(move |more| shown.inc(more)))?)
}

fn on_history(args: &Args, bar: &ProgressBar) -> Result<Effects> {
    ensure!(args.registry.url.is_some(), "name a file of past scopes, or give --url to use a host's history");
    let name = args.old.to_str().filter(|name| !name.contains(['@', '/']));
    let name = name.context("history is compared with what is live, so give the rule's bare name first")?;
    let mut change = match args.new.to_str().map(name_and_version) {
        Some((same, Some(version))) if same == name => json!({"version": version}),
        _ => {
            let draft = Draft {
                files: Files::on_disk(),
                paths: vec![args.new.clone()],
                options: args.read.options(),
                ..Draft::default()
            };
            let Draft { files, paths, options, .. } =
                draft.gather(&args.sandbox.start()?, &Compiler::new(Palette::built_in()?))?;
            json!({"files": files, "paths": paths, "options": options})
        }
    };
    (change["since"], change["until"]) = (json!(args.since), json!(args.until));
    Ok(args.registry.history()?.effect(name, &change, |decisions, share| {
        bar.set_position(decisions);
        bar.set_message(format!("({:.0}%)", 100.0 * share));
    })?)
}

fn show_examples(examples: &[PastDecision]) -> io::Result<()> {
    for PastDecision { from, reference, scope, before, after, .. } in examples {
        let source = reference.as_ref().map_or_else(|| from.clone(), |reference| format!("{reference} ({from})"));
        show(paint(DIM, format!("{:10}{source}  {scope}\n{0:12}was {before}\n{0:12}now {after}", "")))?;
    }
    Ok(())
}

fn show_all(effects: &Effects) -> io::Result<()> {
    if !effects.routes.is_empty() {
        show(paint(BOLD, "Changed route"))?;
    }
    for route in &effects.routes {
        show(paint(
            PLAIN,
            format!("{:>8}  [{}] → [{}]", route.decisions, route.before.join(", "), route.after.join(", ")),
        ))?;
        show_examples(&route.examples)?;
    }
    if !effects.outputs.is_empty() {
        show(paint(BOLD, "Totals"))?;
    }
    for output in &effects.outputs {
        let sign = if output.difference.get().starts_with('-') { "" } else { "+" };
        let totals = match output.changed {
            0 => format!("{}, as before", output.after),
            _ => format!("{} → {} ({sign}{})", output.before, output.after, output.difference),
        };
        show(paint(PLAIN, format!("{:>8}  {}: {totals}", output.changed, output.name)))?;
        show_examples(&output.examples)?;
    }
    let Effects { decisions, route_changed, outputs_changed, .. } = effects;
    let count = |count: u64, what: &str| paint(if count > 0 { BAD } else { GOOD }, format!("{count} {what}"));
    show(format!(
        "{decisions} decisions: {}, {}",
        count(*route_changed, "changed route"),
        count(*outputs_changed, "changed only their outputs")
    ))
}
