use std::path::PathBuf;

use anyhow::Result;
use pointsman::{Language, Manifest, Source};

use crate::options::default_sandbox;
use crate::terminal::{PLAIN, paint, say};
use crate::{Exit, files};

macro_rules! starter {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../starter/", $name)))),*] };
}

const FILES: [(&str, &str); 9] = starter![
    "README.md",
    "context.json",
    "customer.rego",
    "customer.test.yaml",
    "flow.json",
    "flow.test.yaml",
    "gate.js",
    "gate.test.yaml",
    "mocks.json"
];

/// Write a starter folder: a rule in each language, their tests, a flow and mocks
///
/// No file is overwritten.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman init my-rules")]
pub(crate) struct Args {
    /// Where to write them
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let sandbox = default_sandbox()?;
    let mut new = Vec::new();
    for (name, text) in FILES {
        let path = args.folder.join(name);
        if let Some(language) = Language::of_path(&path) {
            let source = Source::new(language, name, text);
            let mut manifest = Manifest::new(&files::stem(&path), "0.0.0");
            manifest.tags = sandbox.load(&source)?.possible_tags();
            let package = args.folder.join("packages").join(name).with_extension("wasm");
            new.push((package, sandbox.package(&source, &manifest)?));
        }
        // A project's own README is no reason to refuse.
        if name != "README.md" || !path.exists() {
            new.push((path, text.into()));
        }
    }
    files::create_all(&new)?;
    say(paint(PLAIN, format!("wrote {} files to `{}`. In that folder, try:", new.len(), args.folder.display())));
    FILES[0].1.lines().filter(|line| line.starts_with("pointsman ")).take(3).for_each(|line| say(format!("  {line}")));
    Ok(Exit::Passed)
}
