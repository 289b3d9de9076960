use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use pointsman::Schema;
use pointsman::canvas::{Checker, Finding, Severity};
use pointsman::document::{Body, Document};
use pointsman_flow::subject;
use serde_json::{Value, json};

use crate::Exit;
use crate::flows::FlowArgs;
use crate::options::{PaletteArgs, SandboxArgs, ServerArgs};
use crate::registry::{Names, WayArgs};
use crate::terminal::{BAD, DIM, GOOD, PLAIN, WARNING, paint, print, say, show};

/// Find mistakes in a flow without running it
///
/// Errors fail the check, and with --strict warnings do too. With --nats, plugins are asked for their tags.
/// With --nats or --url, rules and flows that are no files are looked up in the registry.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman check flow.json --strict")]
pub(crate) struct Args {
    #[command(flatten)]
    flows: FlowArgs,
    /// A start node. May be repeated [default: the first node that no edge enters]
    #[arg(long, value_name = "ID")]
    start: Vec<String>,
    /// Print a list of `{"level", "code", "flow", "node", "message"}`
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    registry: WayArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let files = args.flows.read(&args.palette, Names::new(&args.registry, &args.server).as_ref())?;
    let sandbox = args.sandbox.start()?;
    let mut checker = Checker::new(files.flows()).starts(args.start.clone());
    for flow in files.flows() {
        if let Some(schema) = schema_files(flow, files.path_of(&flow.uuid).unwrap_or("".as_ref())) {
            checker = checker.context_schema(&flow.uuid, Schema::read(&schema));
        }
    }
    if args.server.nats.is_some() {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        checker = runtime.block_on(ask_plugins(checker, files.flows(), &args.server))?;
    }
    let found =
        checker.check(&sandbox, &mut |flow, name| files.package(&sandbox, flow, name).map_err(|why| why.message));
    // A canvas node that did not compile stands in as void, which would bring warnings of its own.
    let found = found.into_iter().filter(|finding| files.problems().is_empty() || finding.level == Severity::Error);
    let findings: Vec<_> = files.problems().iter().cloned().map(Finding::from).chain(found).collect();

    let count = |level| findings.iter().filter(|finding| finding.level == level).count();
    let errors = count(Severity::Error);
    let warnings = count(Severity::Warning);
    if args.json {
        let as_json = |Finding { level, problem, .. }: &Finding| json!({"level": level, "code": problem.code, "flow": problem.flow, "node": problem.node, "message": problem.message});
        print(findings.iter().map(as_json).collect::<Value>())?;
    } else {
        for Finding { level, problem, .. } in &findings {
            let (style, name) = match level {
                Severity::Error => (BAD, "error"),
                Severity::Warning => (WARNING, "warning"),
                Severity::Info => (DIM, "info"),
            };
            let place = files.path_of(&problem.flow).unwrap_or("-".as_ref()).display();
            show(format!(
                "{}: {}",
                paint(style, format!("{name}[{}]", problem.code)),
                paint(PLAIN, format!("{place}: {problem}"))
            ))?;
        }
        say(if errors + warnings == 0 {
            paint(GOOD, "no mistake found")
        } else {
            format!("{errors} error(s), {warnings} warning(s)")
        });
    }
    Ok(Exit::passed_if(errors == 0 && !(args.strict && warnings > 0)))
}

/// If its `context_schema` is a path from the flow's file, or a list of those.
fn schema_files(flow: &Document, file: &Path) -> Option<Vec<PathBuf>> {
    let given = flow.info.get("context_schema")?;
    let names = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
    names.iter().map(|name| Some(file.with_file_name(name.as_str()?))).collect()
}

async fn ask_plugins<'a>(mut checker: Checker<'a>, flows: &[Document], server: &ServerArgs) -> Result<Checker<'a>> {
    let jobs = flows.iter().flat_map(|flow| &flow.nodes).filter_map(|node| match node.body() {
        Body::Plugin(job) if job.infra_isolated.is_hosts_own() => {
            Some((&job.subject_prefix, subject::plugin_id(&job.subject_prefix).ok()?, &job.request))
        }
        _ => None,
    });
    let jobs: BTreeSet<_> = jobs.collect();
    if jobs.is_empty() {
        return Ok(checker);
    }
    let client = server.server()?.connect().await?;
    for (prefix, plugin, action) in jobs {
        match pointsman::nats::declared_tags(&client, plugin, action).await {
            Ok(Some(tags)) => checker = checker.plugin_tags(prefix, action, tags),
            Ok(None) => {}
            Err(why) => say(paint(WARNING, why)),
        }
    }
    Ok(checker)
}
