use anyhow::{Result, ensure};
use pointsman::document::Plan;
use pointsman::server::Publisher;
use pointsman::{FlowFiles, Problems, Sandbox};

use crate::options::{PaletteArgs, RuleArgs, RuleFile, SandboxArgs, ServerArgs};
use crate::terminal::print;
use crate::{Exit, files};

/// Publish a rule, or a flow (`.json`), to the registry that every host serves from
///
/// A `name@version` never changes once it is pushed. Hosts serve the newest good one of each name.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman push packages/gate.wasm\n  pointsman push flow.json --version 1.4.0")]
pub(crate) struct Args {
    #[command(flatten)]
    rule: RuleArgs,
    /// A rule's name [default: its manifest's, or else the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// [default: its manifest's, or else made from the digest]
    #[arg(long)]
    version: Option<String>,
    /// Of the registry's streams, if they do not exist yet [default: 3 on a cluster, else 1]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    /// JetStream's domain, if it is not that of the server
    #[arg(long, value_name = "NAME")]
    js_domain: Option<String>,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    server: ServerArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let sandbox = args.sandbox.start()?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let is_flow = files::has_extension(args.rule.path(), &["json"]);
    let [reference, digest] =
        runtime.block_on(async { if is_flow { flow(args, &sandbox).await } else { rule(args, &sandbox).await } })?;
    print(format!("{reference} {digest}"))?;
    Ok(Exit::Passed)
}

async fn publisher(args: &Args) -> Result<Publisher> {
    let publisher = Publisher::new(&args.server.server()?.connect().await?, args.replicas);
    Ok(args.js_domain.iter().try_fold(publisher, |publisher, domain| publisher.in_domain(domain))?)
}

async fn rule(args: &Args, sandbox: &Sandbox) -> Result<[String; 2]> {
    let name = args.name.clone();
    let version = args.version.clone();
    Ok(match args.rule.read(sandbox)? {
        RuleFile::Source(source) => {
            sandbox.load(&source)?;
            publisher(args)
                .await?
                .push_source(&name.unwrap_or_else(|| args.rule.stem()), version.as_deref(), source)
                .await?
        }
        RuleFile::Package(bytes) => {
            let manifest = args.rule.load_package(sandbox, &bytes)?.manifest().cloned();
            let (own_name, own_version) = manifest.map(|manifest| (manifest.name, manifest.version)).unzip();
            let name = name.or(own_name).unwrap_or_else(|| args.rule.stem());
            publisher(args).await?.push_package(&name, version.or(own_version).as_deref(), bytes).await?
        }
    })
}

async fn flow(args: &Args, sandbox: &Sandbox) -> Result<[String; 2]> {
    ensure!(args.name.is_none(), "a flow is pushed under its `uuid`, not --name");
    let path = args.rule.path();
    let files = FlowFiles::read(&[path], &args.palette.compiler()?)?;
    let flow = &files.flows()[0];
    let problems = [files.problems(), &Plan::problems_within(flow)].concat();
    ensure!(problems.is_empty(), files.explain(Problems(problems).into()));
    Ok(publisher(args).await?.push_flow(flow.clone(), args.version.as_deref(), path, sandbox).await?)
}
