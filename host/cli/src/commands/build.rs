use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pointsman::front_end::{documents, package_with_gaps, table_in};
use pointsman::{Field, Files, Language, Manifest, Package, ReadOptions, RuleCode, RuleKind, Sandbox};
use serde_json::json;

use crate::options::{RuleArgs, SandboxArgs};
use crate::terminal::{PLAIN, RuleFailure, paint, say, warn};
use crate::{Exit, files};

/// Package a rule as one self-contained `.wasm` component
///
/// Given a package of an earlier release, it rebuilds that from the source inside, with today's engine.
/// Given a `.wasm` from another toolchain, it adds the manifest and signature. --fuel, --memory and
/// --timeout go into the manifest, where they lower the limits of whoever runs the package.
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman build gate.js -o gate.wasm --tags review,ship --field limit:number --sign team.key"
)]
pub(crate) struct Args {
    #[command(flatten)]
    rule: RuleArgs,
    /// The package to write
    #[arg(short, long, value_name = "OUT.wasm")]
    output: PathBuf,
    /// The tags that it may return; any other is then an error [default for a table: its own]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// The package's name [default: the stem of the rule's file]
    #[arg(long)]
    name: Option<String>,
    /// The package's version [default: 0.0.0]
    #[arg(long)]
    version: Option<String>,
    /// A member that its `data` must have; with `=DEFAULT`, may have. May be repeated
    #[arg(long, value_name = "NAME[:TYPE][=DEFAULT]", value_parser = field)]
    field: Vec<Field>,
    /// A YAML or JSON list of fields, each with `name` and any of `type`, `title`, `required`, `default`, `choices`
    #[arg(long, value_name = "FILE")]
    fields: Option<PathBuf>,
    /// Sign it with this private key, from `pointsman keygen`
    #[arg(long, value_name = "KEY")]
    sign: Option<PathBuf>,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

fn field(text: &str) -> Result<Field, String> {
    let (head, default) = text.split_once('=').map_or((text, None), |(head, default)| (head, Some(default)));
    let (name, kind) = head.split_once(':').unwrap_or((head, "any"));
    let default = default.map(|text| text.parse().ok().filter(|_| kind != "string").unwrap_or_else(|| json!(text)));
    serde_json::from_value(json!({"name": name, "type": kind, "required": default.is_none(), "default": default}))
        .map_err(|why| why.to_string())
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let key = args.sign.as_deref().map(files::read_secret_key).transpose()?;
    let sandbox = args.sandbox.start()?;
    let options = args.rule.options();
    // A package is rebuilt from the source inside, which can take a schema.
    let own_schema = if RuleKind::Package.names(args.rule.path()) { Vec::new() } else { options.scope_schema.clone() };
    let code = args.rule.read(&sandbox, &ReadOptions { scope_schema: own_schema, ..options })?;
    let mut bytes = match &code {
        RuleCode::Source(source) => {
            // Building needs no trust, but loading does.
            if sandbox.check_source_allowed().is_ok() && source.language() == Language::JavaScript {
                args.rule.load(&sandbox, &code)?;
            }
            let mut manifest = manifest(args, None)?;
            manifest.tags = manifest.tags.or_else(|| Some(table_in(source)?.tags()));
            let (bytes, gaps) = package_with_gaps(&sandbox, source, &manifest).map_err(RuleFailure)?;
            gaps.iter().for_each(warn);
            bytes
        }
        RuleCode::Package(bytes) => repackage(args, &sandbox, bytes)?,
    };
    if let Some(key) = &key {
        bytes = Package::read(&bytes)?.signed(key)?;
    }
    files::write(&args.output, &bytes)?;
    let size = bytesize::ByteSize(bytes.len() as u64);
    let digest = Package::read(&bytes)?.digest();
    say(paint(PLAIN, format!("wrote {} ({size}, {digest})", args.output.display())));
    Ok(Exit::Passed)
}

fn repackage(args: &Args, sandbox: &Sandbox, bytes: &[u8]) -> Result<Vec<u8>> {
    sandbox.load_package(bytes).map_err(|why| RuleFailure(why.about(files::name(args.rule.path()))))?;
    let package = Package::read(bytes)?;
    let manifest = manifest(args, package.manifest())?;
    if package.has_outdated_engine() {
        say(paint(PLAIN, "rebuilding it from the source inside, as its engine is outdated"));
    }
    if args.sign.is_none() && package.signer().is_ok_and(|signer| signer.is_some()) {
        warn("the new package is unsigned; sign it with --sign");
    }
    let schema = args.rule.options().schema(&Files::on_disk())?;
    let Some(source) = package.source() else {
        ensure!(schema.is_none(), "--scope-schema needs a rule's source, and this package shows none");
        return Ok(package.with_manifest(&manifest)?);
    };
    let source = schema.iter().try_fold(source, |source, schema| sandbox.with_schema(source, schema));
    Ok(source.and_then(|source| sandbox.package(&source, &manifest)).map_err(RuleFailure)?)
}

/// The flags, on top of what a package already says.
fn manifest(args: &Args, existing: Option<&Manifest>) -> Result<Manifest> {
    let stem = Some(args.rule.stem()).filter(|stem| stem != "-").unwrap_or_else(|| "rule".to_owned());
    let stem = stem.replace(|character: char| !character.is_ascii_alphanumeric() && character != '_', "-");
    let mut manifest = existing.cloned().unwrap_or_else(|| Manifest::new(&stem, "0.0.0"));
    manifest.name = args.name.clone().unwrap_or(manifest.name);
    manifest.version = args.version.clone().unwrap_or(manifest.version);
    if let Some(tags) = &args.tags {
        manifest.tags = Some(tags.iter().map(|tag| tag.trim().to_owned()).filter(|tag| !tag.is_empty()).collect());
    }
    if args.fields.is_some() || !args.field.is_empty() {
        let read = |path| documents::read(&Files::on_disk(), path);
        manifest.fields = args.fields.as_deref().map(read).transpose().context("--fields")?.unwrap_or_default();
        manifest.fields.extend(args.field.iter().cloned());
    }
    let limits = &mut manifest.limits;
    let given = args.sandbox.ceilings();
    limits.fuel = given.fuel.or(limits.fuel);
    limits.memory = given.memory.or(limits.memory);
    limits.timeout_ms = given.timeout_ms.or(limits.timeout_ms);
    Ok(manifest)
}
