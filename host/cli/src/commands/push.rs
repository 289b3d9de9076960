use std::path::PathBuf;

use anyhow::{Result, ensure};
use pointsman::document::Plan;
use pointsman::{FlowFiles, Manifest, Package, Problems, Sandbox, SecretKey};
use pointsman_sandbox::hosting::{check_within_project, digest_of, short_digest};
use pointsman_server::registry::Upload;

use crate::options::{PaletteArgs, RuleArgs, RuleFile, SandboxArgs, load_source};
use crate::registry::RegistryArgs;
use crate::terminal::{PLAIN, paint, print, say};
use crate::{Exit, files};

/// Store a version of a rule, or of a flow (`.json`), in the registry, and make it live
///
/// A `name@version` never changes once it is pushed. If a host refuses it, nothing is stored.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman push packages/gate.wasm\n  pointsman push gate.js --version 2.0.0 --hold\n  pointsman push flow.json --version 1.4.0"
)]
pub(crate) struct Args {
    #[command(flatten)]
    rule: RuleArgs,
    /// A rule's name, such as `acme.gate` for the tenant `acme` [default: its manifest's, or else the file's stem]
    #[arg(long)]
    name: Option<String>,
    /// [default: its manifest's, or else made from the digest]
    #[arg(long)]
    version: Option<String>,
    /// Only store it, for `pointsman release`
    #[arg(long)]
    hold: bool,
    /// Sign it with this private key, from `pointsman keygen`. A rule's source is packaged for that
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    /// Of the registry's streams, if they do not exist yet [default: 3 on a cluster, else 1]
    #[arg(long, value_name = "N")]
    replicas: Option<usize>,
    #[command(flatten)]
    palette: PaletteArgs,
    #[command(flatten)]
    registry: RegistryArgs,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let key = args.sign.as_deref().map(files::read_secret_key).transpose()?;
    let sandbox = args.sandbox.start()?;
    let read = if files::has_extension(args.rule.path(), &["json"]) { flow } else { rule };
    let (name, mut upload) = read(args, &sandbox, key.as_ref())?;
    upload.version.clone_from(&args.version);
    upload.hold = args.hold;
    let pushed = args.registry.open(args.replicas)?.push(&name, &upload)?;
    pushed.notes.iter().for_each(|note| say(paint(PLAIN, note)));
    print(format!("{name}@{} {}", pushed.version, pushed.digest))?;
    Ok(Exit::Passed)
}

fn rule(args: &Args, sandbox: &Sandbox, key: Option<&SecretKey>) -> Result<(String, Upload)> {
    let file = args.rule.read(sandbox)?;
    let (rule, unsigned) = match &file {
        RuleFile::Source(source) => {
            check_within_project(source)?;
            (load_source(sandbox, source)?, Upload::of_source(source.clone()))
        }
        RuleFile::Package(bytes) => (args.rule.load_package(sandbox, bytes)?, Upload::of_package(bytes)),
    };
    let name = args.name.clone().or_else(|| Some(rule.manifest()?.name.clone())).unwrap_or_else(|| args.rule.stem());
    let Some(key) = key else { return Ok((name, unsigned)) };

    let mut manifest = match rule.manifest() {
        Some(own) => own.clone(),
        None => Manifest::new(&name, &short_digest(&digest_of(&unsigned.rule()?))),
    };
    // A host serves a package only under the name that was signed.
    manifest.name.clone_from(&name);
    manifest.version = args.version.clone().unwrap_or(manifest.version);
    let package = match file {
        RuleFile::Source(source) => sandbox.package(&source, &manifest)?,
        RuleFile::Package(bytes) => Package::read(&bytes)?.with_manifest(&manifest)?,
    };
    Ok((name, Upload::of_package(&Package::read(&package)?.signed(key)?)))
}

fn flow(args: &Args, sandbox: &Sandbox, key: Option<&SecretKey>) -> Result<(String, Upload)> {
    ensure!(args.name.is_none(), "a flow is pushed under its `uuid`, not --name");
    ensure!(!args.rule.has_schema(), "--scope-schema goes with a rule; a flow has `info.context_schema`");
    let path = args.rule.path();
    let files = FlowFiles::read(&[path], &args.palette.compiler()?)?;
    let flow = &files.flows()[0];
    let problems = [files.problems(), &Plan::problems_within(flow)].concat();
    ensure!(problems.is_empty(), files.explain(Problems(problems).into()));
    Ok((flow.uuid.clone(), Upload::of_flow(flow.clone(), args.version.as_deref(), path, sandbox, key)?))
}
