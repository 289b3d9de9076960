mod report;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use pointsman::canvas::{Checker, Finding, Severity};
use pointsman::document::{Body, Document};
use pointsman::{ErrorKind, Problem, RuleError, Schema};
use pointsman_flow::subject;
use pointsman_sandbox::hosting;

use crate::Exit;
use crate::flows::FlowArgs;
use crate::options::{PaletteArgs, SandboxArgs, ServerArgs, TableArgs, may_be_a_table};
use crate::registry::{Names, WayArgs};
use crate::terminal::{DIM, WARNING, paint, say};

/// Find mistakes in a flow or a table without running it
///
/// In place of a flow, give a `.csv`, `.tsv` or `.xlsx` table, or a package of one, to have its gaps and dead rows proved.
/// Errors fail the check, and with --strict warnings do too. With --nats, plugins are asked for their tags.
/// With --nats or --url, rules and flows that are no files are looked up in the registry.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman check flow.json --strict\n  pointsman check rates.csv")]
pub(crate) struct Args {
    #[command(flatten)]
    flows: FlowArgs,
    /// A start node. May be repeated [default: the first node that no edge enters]
    #[arg(long, value_name = "ID")]
    start: Vec<String>,
    /// Print a list of `{"level", "code", "flow", "node", "message"}`, and for a table `"row"` and `"example"`
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    table: TableArgs,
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
    let names = Names::new(&args.registry, &args.server);
    // A name in the registry may end like a table's.
    let is_a_file = |path: &&Path| path.exists() || names.is_none();
    if let Some(path) = args.flows.lone().filter(|path| may_be_a_table(path)).filter(is_a_file) {
        return check_table(args, path);
    }
    ensure!(!args.table.is_given(), "--hit and --scope-schema go with a table; a flow has `info.context_schema`");
    let files = args.flows.read(&args.palette, names.as_ref())?;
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
    args.report(&findings, |flow| files.path_of(flow).unwrap_or("-".as_ref()))
}

fn check_table(args: &Args, path: &Path) -> Result<Exit> {
    let (table, mut shape) = match args.table.read(path, &args.sandbox.limits()) {
        Ok(read) => read,
        Err(error) => match error.downcast_ref::<RuleError>().filter(|own| args.json && own.kind == ErrorKind::Compile)
        {
            Some(mistakes) => return args.report(&errors("rule-does-not-compile", mistakes.message.lines()), |_| path),
            None => return Err(error),
        },
    };
    if let Some(schema) = args.table.schema()? {
        let lacks = hosting::unknown_headings(&table, &schema);
        if !lacks.is_empty() {
            return args.report(&errors("unknown-member", lacks.iter().map(String::as_str)), |_| path);
        }
        shape = Some(hosting::shape_for(&schema, &[], table.fields())?);
    }
    let verdict = table.check(shape.as_ref());
    let exit = args.report(&Vec::from_iter(verdict.findings.iter().map(Finding::from)), |_| path)?;
    if !args.json && !verdict.fallible.is_empty() {
        let fields = Vec::from_iter(verdict.fallible.iter().map(|field| format!("`{field}`"))).join(" or ");
        say(paint(DIM, format!("a call can fail with an error if {fields} is missing or of another kind")));
    }
    Ok(exit)
}

fn errors<'a>(code: &'static str, messages: impl Iterator<Item = &'a str>) -> Vec<Finding> {
    messages.map(|message| Problem::new(code, "", message).into()).collect()
}

impl Args {
    fn report<'a>(&self, findings: &[Finding], file_of: impl Fn(&str) -> &'a Path) -> Result<Exit> {
        if self.json { report::print_json(findings) } else { report::show_all(findings, file_of) }?;
        let [errors, warnings] = [Severity::Error, Severity::Warning].map(|level| report::count(findings, level));
        Ok(Exit::passed_if(errors == 0 && !(self.strict && warnings > 0)))
    }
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
