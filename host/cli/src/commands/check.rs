use std::collections::HashMap;
use std::sync::OnceLock;

use anyhow::Result;
use pointsman::author::{Check, Checked, Operation};
use pointsman::{Error, ErrorKind, Finding, Severity};

use crate::Exit;
use crate::options::{FlowArgs, PaletteArgs, ReadArgs, SandboxArgs, ServerArgs, TenantArgs};
use crate::registry::{WayArgs, connect, with_registry};
use crate::terminal::{BAD, DIM, GOOD, PLAIN, RuleFailure, WARNING, paint, print, say, show};

/// A table of thousands of rows can have as many findings of one kind, so only this many are shown.
const MOST_SHOWN: usize = 20;

/// Find mistakes in a flow or a rule without running it
///
/// In place of a flow, give a rule of any kind. A table, or a package of one, has its gaps and dead rows proved.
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
    /// Print a list of `{"level", "code", "flow", "node", "message", "place"}`, and for a table `"row"` and `"example"`
    #[arg(long)]
    json: bool,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    read: ReadArgs,
    #[command(flatten)]
    whose: TenantArgs,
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
    let mut bench = with_registry(
        args.palette.bench(&args.sandbox.start()?)?.for_tenant(args.whose.tenant.as_deref()),
        &args.registry,
        &args.server,
    );
    if args.server.nats.is_some() {
        bench = bench.plugins(plugins_on(args.server.clone()));
    }
    let check = Check { paths: args.flows.paths(), options: args.read.options(), start: args.start.clone() };
    let checked = check.run(&bench).map_err(|why| match why.kind {
        ErrorKind::Limit | ErrorKind::Component => anyhow::Error::from(RuleFailure(why)),
        _ => why.into(),
    })?;
    if args.json {
        print(serde_json::to_string(&checked.findings)?)?
    } else {
        show_all(&checked)?
    }
    Ok(Exit::passed_if(checked.count(Severity::Error) == 0 && !(args.strict && checked.count(Severity::Warning) > 0)))
}

/// Asks a plugin for its tags. It connects only when the first is asked, and one that does not answer is a warning.
fn plugins_on(server: ServerArgs) -> impl Fn(&str, &str) -> Result<Option<Vec<String>>, Error> {
    let connection = OnceLock::new();
    move |plugin, action| {
        let connected =
            connection.get_or_init(|| connect(&server).map_err(|why| Error::unavailable(format!("{why:#}"))));
        let (client, runtime) = connected.as_ref().map_err(Clone::clone)?;
        let declared = runtime.block_on(pointsman::nats::declared_tags(client, plugin, action));
        Ok(declared.inspect_err(|why| say(paint(WARNING, why))).unwrap_or_default())
    }
}

fn show_all(checked: &Checked) -> Result<()> {
    let mut counts = HashMap::new();
    let mut left_out = 0;
    for finding @ Finding { level, code, place, example, .. } in &checked.findings {
        let count = counts.entry((code, &place.flow, &place.node)).or_insert(0);
        *count += 1;
        if *count > MOST_SHOWN && example.is_some() {
            left_out += 1;
            continue;
        }
        let (style, name) = match level {
            Severity::Error => (BAD, "error"),
            Severity::Warning => (WARNING, "warning"),
            Severity::Info => (DIM, "info"),
        };
        show(format!("{}: {}", paint(style, format!("{name}[{code}]")), paint(PLAIN, in_words(finding))))?;
        example.iter().try_for_each(|example| show(paint(DIM, format!("  example: {example}"))))?;
    }
    if left_out > 0 {
        show(paint(DIM, format!("and {left_out} more of those kinds (--json)")))?;
    }
    say(match [Severity::Error, Severity::Warning].map(|level| checked.count(level)) {
        [0, 0] => paint(GOOD, "no mistake found"),
        [errors, warnings] => format!("{errors} error(s), {warnings} warning(s)"),
    });
    if !checked.fallible.is_empty() {
        let fields = checked.fallible.join("` or `");
        say(paint(DIM, format!("a call can fail with an error if `{fields}` is missing or of another kind")));
    }
    Ok(())
}

/// A file's name stands bare at the start of the line, where editors and CI logs make a link of it.
fn in_words(finding: &Finding) -> String {
    let mut rest = finding.clone();
    let is_within_file = rest.place.line.is_some() || rest.place.cell.is_some();
    rest.place.file.take_if(|_| !is_within_file).map_or_else(|| finding.to_string(), |file| format!("{file}: {rest}"))
}
