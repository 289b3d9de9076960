use std::path::PathBuf;

use anyhow::Result;
use pointsman::{Error, Package};
use serde_json::{Value, json};

use crate::options::{SandboxArgs, warn_if_outdated};
use crate::terminal::{BOLD, PLAIN, RuleFailure, paint, print, show};
use crate::{Exit, files};

/// Show what a package says of itself and who signed it, without running it
///
/// Fails if its signature does not hold, or with --trust if none of those keys signed it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman inspect gate.wasm --trust team.key.pub")]
pub(crate) struct Args {
    /// The package
    #[arg(value_name = "RULE.wasm")]
    package: PathBuf,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Add the source that it runs
    #[arg(long)]
    source: bool,
    #[command(flatten)]
    sandbox: SandboxArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let limits = args.sandbox.limits();
    let bytes = files::all().read(&args.package, limits.on_component()).map_err(RuleFailure)?;
    let trusted = args.sandbox.trusted_keys()?;
    let naming_file = |error: Error| RuleFailure(error.about(files::name(&args.package)));
    let package = Package::read(&bytes).map_err(naming_file)?;
    let manifest = json!(package.manifest());
    let source = package.source();
    let signer = package.signer();
    let engine = match source {
        Some(_) if package.has_outdated_engine() => "outdated",
        Some(_) => "built-in",
        None => "its own",
    };
    let mut facts = json!({
        "name": manifest["name"],
        "version": manifest["version"],
        "language": source.as_ref().map_or_else(|| manifest.get("language").cloned().unwrap_or_else(|| json!("wasm")), |source| json!(source.language())),
        "engine": engine,
        "tags": manifest["tags"],
        "fields": manifest.get("fields").unwrap_or(&json!([])),
        "limits": manifest.get("limits").unwrap_or(&json!({})),
        "imports": package.imports(),
        "size": bytes.len(),
        "digest": package.digest(),
        "signer": signer.as_ref().ok().and_then(|signer| signer.map(|key| key.to_string())),
        "signature": signer.as_ref().map_or("invalid", |signer| if signer.is_some() { "valid" } else { "none" }),
    });
    if let Some(shape) = json!(source).get("scope") {
        facts["scope"] = shape.clone();
    }
    let modules = source.iter().filter(|_| args.source).flat_map(|source| source.modules());
    if args.json {
        if args.source {
            facts["source"] = modules.map(|(name, text)| json!({"name": name, "text": text})).collect();
        }
        print(facts)?;
    } else {
        for (name, fact) in facts.as_object().into_iter().flatten() {
            show(format!("{} {}", paint(BOLD, format!("{name:<9}")), paint(PLAIN, in_words(fact))))?;
        }
        for (name, text) in modules {
            show(format!("\n{}\n{}", paint(BOLD, name), paint(PLAIN, text)))?;
        }
    }
    warn_if_outdated(&package, &args.package);
    signer.and_then(|_| package.check_trust(&trusted, limits.spelling)).map_err(naming_file)?;
    Ok(Exit::Passed)
}

fn in_words(fact: &Value) -> String {
    let words = match fact {
        Value::Null => String::new(),
        // A manifest's text must not be able to forge a line of this report.
        Value::String(text) => text.replace('\n', "\\n"),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items.iter().map(in_words).collect::<Vec<_>>().join("; ")
        }
        Value::Array(items) => items.iter().map(in_words).collect::<Vec<_>>().join(", "),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| format!("{}={}", name.escape_debug(), in_words(member)))
            .collect::<Vec<_>>()
            .join(" "),
        other => other.to_string(),
    };
    if words.is_empty() { "-".to_owned() } else { words }
}
