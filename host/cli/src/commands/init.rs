use std::path::PathBuf;

use anyhow::{Context, Result};
use pointsman::{Manifest, ReadOptions, RuleKind, Sandbox};

use crate::options::default_sandbox;
use crate::terminal::{PLAIN, paint, say};
use crate::{Exit, files};

macro_rules! starter {
    ($folder:literal: $($name:literal),*) => { &[$(($name, include_str!(concat!("../../starter/", $folder, $name)))),*] };
}

type Files = &'static [(&'static str, &'static str)];

const COMMON: Files = starter!["": "README.md", "context.json", "customer.rego", "customer.test.yaml", "flow.json", "flow.test.yaml", "mocks.json"];
const JAVASCRIPT: Files = starter!["": "gate.js", "gate.test.yaml"];
const TYPESCRIPT: Files = starter!["typescript/": "gate.ts", "gate.test.yaml", "globals.d.ts", "order.schema.json", "order.ts", "tsconfig.json"];
/// What the common files say in the TypeScript starter.
const FOR_TYPESCRIPT: [(&str, &str); 3] = [
    ("build gate.js", "build gate.js --scope-schema order.schema.json"),
    ("a JavaScript rule", "a TypeScript rule"),
    ("gate.js", "gate.ts"),
];
/// A project's own is no reason to refuse.
const OPTIONAL: [&str; 2] = ["README.md", "tsconfig.json"];

/// Write a starter folder: a rule in each language, their tests, a flow and mocks
///
/// No file is overwritten.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman init my-rules\n  pointsman init typed-rules --typescript")]
pub(crate) struct Args {
    /// The folder to write the files to
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// Write TypeScript in place of JavaScript, with a schema of the scope and types for your editor
    #[arg(long, visible_alias = "ts")]
    typescript: bool,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let sandbox = default_sandbox()?;
    let (own, changes) = if args.typescript { (TYPESCRIPT, &FOR_TYPESCRIPT[..]) } else { (JAVASCRIPT, &[][..]) };
    let mut new = Vec::new();
    for (name, text) in COMMON.iter().chain(own) {
        let path = args.folder.join(name);
        let is_rule = own.iter().chain(COMMON).any(|(test, _)| *test == format!("{}.test.yaml", files::stem(&path)));
        if is_rule && RuleKind::of(name).is_some() {
            let package = package(&sandbox, name, own)?;
            new.push((args.folder.join("packages").join(name).with_extension("wasm"), package));
        }
        if !OPTIONAL.contains(name) || !path.exists() {
            new.push((path, changes.iter().fold((*text).to_owned(), |text, (old, new)| text.replace(old, new)).into()));
        }
    }
    files::create_all(&new)?;
    say(paint(PLAIN, format!("wrote {} files to `{}`. In that folder, try:", new.len(), args.folder.display())));
    COMMON[0].1.lines().filter(|line| line.starts_with("pointsman ")).take(3).for_each(|line| say(format!("  {line}")));
    Ok(Exit::Passed)
}

/// Builds a package in the way that the starter's README shows.
fn package(sandbox: &Sandbox, file: &str, own: Files) -> Result<Vec<u8>> {
    let starter =
        pointsman::Files::in_memory(COMMON.iter().chain(own).copied().filter(|(name, _)| !OPTIONAL.contains(name)))?;
    let schemas = own.iter().filter(|(name, _)| name.ends_with(".schema.json") && RuleKind::TypeScript.names(file));
    let options =
        ReadOptions { scope_schema: schemas.map(|(name, _)| name.into()).collect(), ..ReadOptions::default() };
    let source = sandbox.read(&starter, &[file], &options)?.source()?.context("a starter's rule has no source")?;
    let mut manifest = Manifest::new(&files::stem(file.as_ref()), "0.0.0");
    manifest.tags = sandbox.load(&source)?.possible_tags();
    Ok(sandbox.package(&source, &manifest)?)
}
