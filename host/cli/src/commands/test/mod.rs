mod policies;
mod report;
mod results;
mod watch;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use pointsman::canvas::{Compiler, Entry};
use pointsman::testing::{FlowSuite, RuleSuite, Suite};
use pointsman::{ErrorKind, RuleError, Sandbox};
use pointsman_sandbox::hosting::load_stored;
use pointsman_sandbox::testing;
use rayon::prelude::*;

use crate::options::{PaletteArgs, SandboxArgs, ServerArgs};
use crate::registry::{Names, WayArgs};
use crate::{Exit, files, flows};
use results::{CaseResult, FileResult};

const SKIPPED_FOLDERS: [&str; 2] = ["target", "node_modules"];

/// Run the test files of rules and flows
///
/// A test file is named `*.test.yaml` or `*.test.json`. Rego's own tests, in `*_test.rego`, run as under
/// `opa test`, with all the Rego and data that the paths hold. Finding no test is a failure.
/// With --nats or --url, rules and flows that are no files are looked up in the registry.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman test --filter 'large order' --junit report.xml")]
pub(crate) struct Args {
    /// Test files, the rules or flows that they lie beside, folders to search, or Rego bundles
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run only the cases whose name or file holds this text
    #[arg(long, visible_alias = "run", value_name = "TEXT")]
    filter: Option<String>,
    /// Read `*_test.rego` and its policy in Rego's older syntax
    #[arg(long)]
    v0_compatible: bool,
    /// Run again whenever a file changes
    #[arg(long)]
    watch: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Threads [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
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
    let sandbox = args.sandbox.start()?;
    // Not the global pool: wasmtime compiles on that one, while these threads wait for it.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.jobs.map_or(0, NonZeroUsize::get).min(256)).build()?;
    let run = || {
        let compiler = args.palette.compiler()?;
        let names = Names::new(&args.registry, &args.server);
        // Loaded here, as a thread that waits for a compile must not take on other work meanwhile.
        let mut suites: Vec<_> = discover(&args.paths)?
            .into_iter()
            .map(|path| (load(&path, &sandbox, &compiler, names.as_ref()), path))
            .collect();
        suites.extend(policies::load(&args.paths, args.v0_compatible, &sandbox));
        let results: Vec<_> = pool.install(|| {
            suites.into_par_iter().map(|(suite, path)| run_file(args.filter.as_deref(), path, suite)).collect()
        });
        if let Some(path) = &args.junit {
            files::write(path, report::junit(&results)?)?;
        }
        report::print(&results)
    };
    if args.watch { watch::forever(&args.paths, run) } else { run() }
}

/// Without coverage, which one case says little about.
pub(crate) fn run_one(path: PathBuf, sandbox: &Sandbox, compiler: &Compiler) -> Result<Exit> {
    let suite = load(&path, sandbox, compiler, None);
    report::print(&[FileResult { coverage: Vec::new(), ..run_file(None, path, suite) }])
}

fn discover(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in paths {
        if path.is_file() && !testing::is_test_file(path) {
            let beside = ["test.yaml", "test.yml", "test.json"].map(|suffix| path.with_extension(suffix));
            found.extend(beside.into_iter().filter(|test| test.is_file()));
            continue;
        }
        let is_wanted =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !is_skipped(&entry.file_name().to_string_lossy());
        for entry in walkdir::WalkDir::new(path).into_iter().filter_entry(is_wanted) {
            let file = entry.with_context(|| format!("cannot search `{}`", path.display()))?.into_path();
            found.extend(testing::is_test_file(&file).then(|| file.strip_prefix(".").unwrap_or(&file).to_owned()));
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

fn is_skipped(name: &str) -> bool {
    name.starts_with('.') || SKIPPED_FOLDERS.contains(&name)
}

fn load(path: &Path, sandbox: &Sandbox, compiler: &Compiler, names: Option<&Names>) -> Result<Box<dyn Suite>> {
    if FlowSuite::is_for_flow(path)? {
        let load = |paths: &[PathBuf]| {
            let flows =
                flows::read(paths.iter().map(PathBuf::as_path), compiler, names).map_err(|why| format!("{why:#}"))?;
            flows.load(sandbox).map_err(|why| why.message)
        };
        return Ok(Box::new(FlowSuite::load(path, load)?));
    }
    let load_entry =
        |path: &Path| Entry::read(path).map_err(|why| RuleError::new(ErrorKind::Input, why.to_string()))?.load(sandbox);
    let load_named = |(names, name): (&Names, &str)| {
        let stored = names.rule(name).map_err(|why| RuleError::new(ErrorKind::Input, why.message))?;
        let rule = load_stored(sandbox, &stored)?;
        Ok((rule.clone(), rule.possible_tags().unwrap_or_default()))
    };
    let special = |rule: &Path| match names.zip(files::name_in_registry(rule)) {
        Some(named) => Some(load_named(named)),
        None => Entry::is_entry_file(rule).then(|| load_entry(rule)),
    };
    Ok(Box::new(RuleSuite::load_with(path, sandbox, special)?))
}

fn run_file(filter: Option<&str>, path: PathBuf, suite: Result<Box<dyn Suite>>) -> FileResult {
    let suite = match suite {
        Ok(suite) => suite,
        Err(why) => return FileResult { path, cases: Err(format!("{why:#}")), coverage: Vec::new() },
    };
    let filter = filter.filter(|filter| !path.to_string_lossy().contains(filter)).unwrap_or_default();
    let chosen = suite.cases().into_par_iter().enumerate().filter(|(_, name)| name.contains(filter));
    let run = |(index, name): (usize, &str)| {
        let started = Instant::now();
        CaseResult { name: name.to_owned(), verdict: suite.run(index), time: started.elapsed() }
    };
    let cases = Ok(chosen.map(run).collect());
    // With cases left out, gaps in coverage mean nothing.
    FileResult { path, cases, coverage: if filter.is_empty() { suite.coverage() } else { Vec::new() } }
}
