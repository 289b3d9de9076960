use std::path::PathBuf;

use anyhow::{Result, ensure};
use pointsman::document::Plan;
use pointsman::{FlowFiles, Manifest, Package, Problems, Sandbox, SecretKey};
use pointsman_server::registry::Upload;

use crate::options::{PaletteArgs, RuleArgs, RuleFile, SandboxArgs};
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
    let rule = match &file {
        RuleFile::Source(source) => sandbox.load(&source.clone().without_folders())?,
        RuleFile::Package(bytes) => args.rule.load_package(sandbox, bytes)?,
    };
    let name = args.name.clone().or_else(|| Some(rule.manifest()?.name.clone())).unwrap_or_else(|| args.rule.stem());
    // A host serves a package only under the name that was signed.
    let from_digest: String = rule.digest().trim_start_matches("sha256:").chars().take(12).collect();
    let mut manifest = rule.manifest().cloned().unwrap_or_else(|| Manifest::new(&name, &from_digest));
    manifest.name.clone_from(&name);
    manifest.version = args.version.clone().unwrap_or(manifest.version);
    let signed = |bytes: Vec<u8>, key| Package::read(&bytes)?.signed(key).map(|bytes| Upload::of_package(&bytes));
    let upload = match (file, key) {
        (RuleFile::Source(source), None) => Upload::of_source(source),
        (RuleFile::Package(bytes), None) => Upload::of_package(&bytes),
        (RuleFile::Source(source), Some(key)) => signed(sandbox.package(&source, &manifest)?, key)?,
        (RuleFile::Package(bytes), Some(key)) => signed(Package::read(&bytes)?.with_manifest(&manifest)?, key)?,
    };
    Ok((name, upload))
}

fn flow(args: &Args, sandbox: &Sandbox, key: Option<&SecretKey>) -> Result<(String, Upload)> {
    ensure!(args.name.is_none(), "a flow is pushed under its `uuid`, not --name");
    let path = args.rule.path();
    let files = FlowFiles::read(&[path], &args.palette.compiler()?)?;
    let flow = &files.flows()[0];
    let problems = [files.problems(), &Plan::problems_within(flow)].concat();
    ensure!(problems.is_empty(), files.explain(Problems(problems).into()));
    Ok((flow.uuid.clone(), Upload::of_flow(flow.clone(), path, sandbox, key)?))
}
