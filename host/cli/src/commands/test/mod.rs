mod report;
mod watch;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use pointsman::Files;
use pointsman::author::{Operation, Test};

pub(crate) use report::print;

use crate::options::{PaletteArgs, SandboxArgs, ServerArgs, TenantArgs};
use crate::registry::{WayArgs, with_registry};
use crate::{Exit, files, terminal};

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
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Write a JUnit XML report
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// How many threads to use [default: one for each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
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
    let sandbox = args.sandbox.start()?;
    let test = Test { paths: args.paths.clone(), filter: args.filter.clone(), v0_compatible: args.v0_compatible };
    let run = |on_disk: &Files| {
        let bench = with_registry(
            args.palette.bench(&sandbox)?.for_tenant(args.whose.tenant.as_deref()),
            &args.registry,
            &args.server,
        );
        let tested = test.run(&bench.with_files(on_disk).threads(args.jobs))?;
        if let Some(path) = &args.junit {
            files::write(path, report::junit(&tested)?)?;
        }
        if !args.json {
            return report::print(&tested);
        }
        terminal::print(serde_json::to_string_pretty(&tested)?)?;
        Ok(report::exit_for(&tested))
    };
    if args.watch { watch::forever(&args.paths, run) } else { run(&Files::on_disk()) }
}
