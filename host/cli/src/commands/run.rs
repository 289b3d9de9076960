use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use pointsman::document::Plan;
use pointsman::http::Reach;
use pointsman::record::{Record, Recorder};
use pointsman::{Flow, Mocks, ReadyRun, Run, Settings, Status, Stop};
use serde_json::{Map, Value, json};

use crate::narrate::Narrator;
use crate::options::{self, EndpointArgs, FlowArgs, NatsArgs, PaletteArgs, RunLimitArgs, SandboxArgs, TenantArgs};
use crate::registry::{WayArgs, with_registry};
use crate::terminal::{DIM, paint, print, say, warn};
use crate::{Exit, files, signals};

/// Run a flow and print its final context
///
/// NATS is needed only if the run can get to a plugin or to a service that has no --endpoint, or is to hear signals.
/// Ctrl-C stops the run cleanly. With --nats or --url, rules and flows that are no files are looked up in the registry.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman run flow.json --context context.json --mock mocks.json --events events.jsonl --record runs.jsonl"
)]
pub(crate) struct Args {
    #[command(flatten)]
    flows: FlowArgs,
    /// The first context [default: {}]
    #[arg(long, value_name = "FILE")]
    context: Option<PathBuf>,
    /// A start node. May be repeated [default: the one node that no edge enters]
    #[arg(long, value_name = "ID")]
    start: Vec<String>,
    /// Canned answers for services, plugins and waits, in place of NATS, endpoints and sleeping
    #[arg(long, value_name = "FILE")]
    mock: Option<PathBuf>,
    /// Write the event stream, as JSON Lines
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// Add a record of the run to this file, for `explain` and `replay`. It holds the run's data
    #[arg(long, value_name = "FILE", value_parser = options::file_to_record_to)]
    record: Option<PathBuf>,
    /// A failed node takes no edge at all
    #[arg(long)]
    stop_on_error: bool,
    /// A header for every request. May be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = options::pair)]
    meta: Vec<(String, String)>,
    /// Where the rules' clock stands [default: the run's start]
    #[arg(long, value_name = "RFC3339", value_parser = pointsman::parse_instant)]
    now: Option<SystemTime>,
    /// What the rules' random numbers come from [default: a fresh one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write the context's header: `_errors`, `_registry` and `_sched`
    #[arg(long, value_name = "FILE")]
    save_header: Option<PathBuf>,
    /// Start with a saved header, so that plugins see their `_registry`
    #[arg(long, value_name = "FILE")]
    header: Option<PathBuf>,
    /// Go on from the saved header of a parked run; --start names the parked node's successors
    #[arg(long, value_name = "FILE", conflicts_with = "header", requires = "start")]
    resume: Option<PathBuf>,
    /// Do not tell the route on standard error
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    whose: TenantArgs,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    limits: RunLimitArgs,
    #[command(flatten)]
    registry: WayArgs,
    #[command(flatten)]
    endpoints: EndpointArgs,
    #[command(flatten)]
    nats: NatsArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let sandbox = args.sandbox.start()?;
    let flows = with_registry(
        args.palette.bench(&sandbox)?.for_tenant(args.whose.tenant.as_deref()),
        &args.registry,
        &args.nats.server,
    )
    .read_flows(&args.flows.paths())?;
    let context = args.context.as_deref().map_or(Ok(json!({})), files::read_json)?;
    let mocks: Option<Mocks> = args.mock.as_deref().map(files::read_json).transpose()?;
    let flow = Flow::from_files(flows, &sandbox)?;
    flow.warnings().iter().for_each(warn);
    let mut ready = flow.start(context, settings(args)?)?;
    let recorder = args.record.as_deref().map(|path| Recorder::open(path, &sandbox)).transpose()?;
    if let Some(recorder) = &recorder {
        flow.record(&mut ready, recorder)?;
    }

    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let driven = runtime.block_on(drive(args, flow.loaded().plan(), ready, mocks));
    // A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    let ((run, record), events_written) = driven?;
    let recorded = recorder.zip(record).map_or(Ok(()), |(recorder, record)| recorder.append(&record));
    print(format!("{:#}", run.context()))?;
    if let Some(path) = &args.save_header {
        files::write(path, format!("{:#}\n", Value::from(run.header())))?;
    }
    recorded?;
    events_written.context("cannot write the file of --events")?;
    Ok(Exit::passed_if(run.status() == Some(Status::Completed) && run.errors().is_empty()))
}

fn settings(args: &Args) -> Result<Settings> {
    let mut settings = args.limits.settings(&args.sandbox.limits());
    settings.starts = args.start.clone();
    settings.meta = args.meta.iter().cloned().collect();
    settings.stop_on_error = args.stop_on_error;
    settings.seed = args.seed.unwrap_or(settings.seed);
    if let Some(now) = args.now {
        settings.instant = now.duration_since(SystemTime::UNIX_EPOCH)?.as_nanos().try_into()?;
    }
    if let Some(path) = args.resume.as_ref().or(args.header.as_ref()) {
        settings.header = files::read_json::<Map<_, _>>(path)?;
    }
    if let Some(path) = &args.resume {
        let missing = || format!("{} has no `_sched`; --save-header writes one", files::name(path));
        settings.resume = Some(settings.header.get("_sched").with_context(missing)?.clone());
    }
    Ok(settings)
}

/// A full disk loses events, but not the run's result.
async fn drive(
    args: &Args,
    plan: &Plan,
    ready: ReadyRun,
    mocks: Option<Mocks>,
) -> Result<((Run, Option<Record>), std::io::Result<()>)> {
    let awaits_signals = plan.awaits_signals() && mocks.is_none();
    let endpoints = Arc::new(args.endpoints.endpoints()?);
    let on_nats = ready.first_on_nats(&*endpoints).map(|node| node.uuid.clone());
    let uses_nats = on_nats.is_some() || awaits_signals && args.nats.server.nats.is_some();
    if awaits_signals && !uses_nats {
        warn("no signal can reach this run; give it --nats, or play them with --mock");
    } else if awaits_signals && !args.quiet {
        say(paint(DIM, format!("to signal this run: pointsman signal {} NAME", ready.settings().pid)));
    }
    let mut live = match mocks {
        None if uses_nats => {
            let connections = args.nats.connect().await.map_err(|why| match on_nats {
                Some(node) if args.endpoints.are_given() => {
                    why.context(format!("no --endpoint fits the node `{node}`"))
                }
                _ => why,
            });
            ready.live(&Reach::new(&connections?).with_http(endpoints))
        }
        None => ready.live(&Reach::without_nats(args.nats.allowed()).with_http(endpoints)),
        Some(mocks) => ready.live_with_mocks(&mocks),
    };
    let asked_to_end = signals::first()?;
    let stopper = live.stopper();
    tokio::spawn(async move {
        asked_to_end.await;
        stopper.stop(Stop::User);
    });
    let mut log = args.events.as_deref().map(files::create).transpose()?.map(BufWriter::new);
    let mut narrator = Narrator::new(plan);
    let mut written = Ok(());
    while let Some(events) = live.advance().await {
        events.iter().filter(|_| !args.quiet).for_each(|event| narrator.tell(event));
        if let Some(log) = log.as_mut().filter(|_| written.is_ok()) {
            let lines = events.iter().try_for_each(|event| {
                serde_json::to_writer(&mut *log, event).map_err(Into::into).and_then(|()| writeln!(log))
            });
            written = lines.and_then(|()| log.flush());
        }
    }
    let (run, record) = live.finish_recorded(drop).await.context("the run was lost")?;
    if !args.quiet && args.seed.is_none() {
        say(paint(DIM, format!("to repeat its random numbers: --seed {}", run.settings().seed)));
    }
    Ok(((run, record), written))
}
