use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman::author::{Operation, Test};
use pointsman::front_end::short_digest;
use pointsman::record::{Archive, Record};
use pointsman::{Manifest, RuleCode, Sandbox, testing};
use serde_json::json;

use crate::options::{PaletteArgs, SelectArgs, default_sandbox, tell_of_choice};
use crate::terminal::{PLAIN, paint, say, warn};
use crate::{Exit, commands, files};

/// Turn a record into a case for `pointsman test`
///
/// The case has the run's context, clock and answers, and expects its route and what it wrote. It is then
/// run once. Of several records, it takes the last. No file is overwritten.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman to-test runs.jsonl --flow flow.json -o big-order.test.json")]
pub(crate) struct Args {
    #[command(flatten)]
    select: SelectArgs,
    /// The test file [default: run-<pid>.test.json]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The rule or flow to test, then, if repeated, the flows that it calls [default: write the recorded ones beside the test]
    #[arg(long, visible_alias = "rule", value_name = "FILE")]
    flow: Vec<PathBuf>,
    /// The case's name [default: run <pid>]
    #[arg(long)]
    name: Option<String>,
    #[command(flatten)]
    palette: PaletteArgs,
}

type NewFiles = Vec<(PathBuf, Vec<u8>)>;

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let (files, records) = (files::all(), args.select.open()?);
    let chosen = args.select.selection().last(&files, &records.paths)?;
    chosen.warnings.iter().for_each(warn);
    tell_of_choice(chosen.matching);
    let record = &chosen.record;
    let case = record.to_case(&args.name.clone().unwrap_or_else(|| format!("run {}", record.pid)));
    let case = case.with_context(|| chosen.position())?;
    let pid: String = record.pid.chars().filter(|it| it.is_ascii_alphanumeric() || *it == '-').take(64).collect();
    let test = args.output.clone().unwrap_or_else(|| format!("run-{pid}.test.json").into());
    ensure!(
        testing::is_test_file(&test),
        "`pointsman test` would not find `{}`: name it `*.test.json`",
        test.display()
    );

    let archive = Archive::beside(chosen.file);
    let sandbox = default_sandbox()?;
    let mut new = NewFiles::new();
    let flows = match args.flow.is_empty() {
        true => recorded(&archive, record, &test, &sandbox, &mut new)?,
        false => args.flow.iter().map(|flow| path_from(&test, flow)).collect::<Result<_>>()?,
    };
    let mut file = json!({"version": 1});
    file[if record.is_call() { "rule" } else { "flow" }] = json!(flows.first());
    if flows.len() > 1 {
        file["flows"] = json!(flows[1..]);
    }
    file["cases"] = json!([case]);
    new.push((test.clone(), format!("{file:#}\n").into()));
    files::create_all(&new)?;
    new.iter().for_each(|(path, _)| say(paint(PLAIN, format!("wrote {}", path.display()))));

    let mut tested = Test { paths: vec![test], ..Test::default() }.run(&args.palette.bench(&sandbox)?)?;
    // One case says little about coverage.
    tested.files.iter_mut().for_each(|file| file.coverage.clear());
    commands::test::print(&tested)
}

/// Adds the flows and their packages to `new`, and returns the flows' names, or for a call its package's.
fn recorded(
    archive: &Archive,
    record: &Record,
    test: &Path,
    sandbox: &Sandbox,
    new: &mut NewFiles,
) -> Result<Vec<PathBuf>> {
    let mut setup = archive.setup(&record.rules)?;
    let stem = files::stem(&test.with_extension(""));
    for (.., body) in setup.rules().filter(|(.., body)| body.names_package()) {
        let bytes = match RuleCode::from_stored(archive.package(&body.logic_rule)?)? {
            RuleCode::Source(source) => sandbox.package(&source, &Manifest::new("recorded", "0.0.0"))?,
            RuleCode::Package(bytes) => bytes,
        };
        body.logic_rule = format!("{stem}.{}.wasm", short_digest(&body.logic_rule));
        let path = test.with_file_name(&body.logic_rule);
        new.extend(new.iter().all(|(other, _)| *other != path).then_some((path, bytes)));
    }
    if record.is_call() {
        return Ok(setup.rules().map(|(.., body)| body.logic_rule.clone().into()).collect());
    }
    let name = |index| if index == 0 { format!("{stem}.flow.json") } else { format!("{stem}.flow-{index}.json") };
    let flows = setup.flows.iter().enumerate().map(|(index, flow)| {
        new.push((test.with_file_name(name(index)), format!("{:#}\n", json!(flow)).into()));
        name(index).into()
    });
    Ok(flows.collect())
}

/// The way from a test file's folder to a flow.
fn path_from(test: &Path, flow: &Path) -> Result<PathBuf> {
    let flow = flow.canonicalize().with_context(|| format!("cannot read `{}`", flow.display()))?;
    let folder = std::path::absolute(test)?.with_file_name("");
    std::fs::create_dir_all(&folder).with_context(|| format!("cannot make `{}`", folder.display()))?;
    let folder = folder.canonicalize()?;
    let shared = folder.components().zip(flow.components()).take_while(|(left, right)| left == right).count();
    let up = folder.components().skip(shared).map(|_| std::path::Component::ParentDir);
    Ok(up.chain(flow.components().skip(shared)).collect())
}
