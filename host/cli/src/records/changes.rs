//! `--with`: flows and rules that take the place of the recorded ones.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, bail, ensure};
use pointsman_flow::{Problems, RuleBody, json};
use pointsman_nats::record::Setup;
use pointsman_sandbox::{Language, Manifest, Package, Sandbox};
use serde_json::Value;

use crate::files;
use crate::flows::{FlowFiles, id_of};
use crate::options::PaletteArgs;

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    /// A changed flow, canvas or rule. NAME is the flow's id, or a node's id or package's name for a rule
    /// [default: the flow's own id, or the rule file's stem]. May be repeated
    #[arg(long, value_name = "[NAME=]FILE")]
    with: Vec<String>,
    #[command(flatten)]
    palette: PaletteArgs,
}

pub(super) struct Changes(Vec<Change>);

struct Change {
    path: PathBuf,
    /// `None` for a flow that has no id, which stands for the one that ran.
    name: Option<String>,
    new: New,
    /// What it first took the place of.
    replaced: OnceLock<String>,
}

enum New {
    Flow(FlowFiles),
    Source(Language, String),
    Package,
}

impl ChangeArgs {
    pub(super) fn read(&self) -> Result<Changes> {
        let read = |given: &String| {
            let (name, path) = match given.split_once('=').filter(|_| !Path::new(given).exists()) {
                Some((name, path)) => (Some(name.to_owned()), PathBuf::from(path)),
                None => (None, PathBuf::from(given)),
            };
            let (own_name, new) = if let Some(language) = Language::of_path(&path) {
                (Some(id_of(&path)), New::Source(language, files::read(&path)?))
            } else if Package::has_extension(&path) {
                (Some(id_of(&path)), files::open(&path).map(|_| New::Package)?)
            } else {
                let files = FlowFiles::read([&path], &self.palette.compiler()?)?;
                ensure!(files.problems.is_empty(), files.explain(&Problems(files.problems.clone())));
                (files.named_by_file.is_empty().then(|| files.flows[0].uuid.clone()), New::Flow(files))
            };
            Ok(Change { path, name: name.or(own_name), new, replaced: OnceLock::new() })
        };
        self.with.iter().map(read).collect::<Result<_>>().map(Changes)
    }
}

impl Change {
    fn note_use(&self, name: &str) -> Result<()> {
        let first = self.replaced.get_or_init(|| name.to_owned());
        let path = self.path.display();
        ensure!(
            self.name.is_some() || first == name,
            "`{path}` has no id, and the records are of `{first}` and `{name}`; say which it is: --with '{first}={path}'"
        );
        Ok(())
    }
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns whether any applied. `manifest` is given a recorded package's digest.
    pub(super) fn apply(&self, setup: &mut Setup, manifest: &dyn Fn(&str) -> Option<Manifest>) -> Result<bool> {
        let recorded: Vec<_> = setup.rules().map(|(.., body)| body.logic_rule.clone()).collect();
        let mut is_changed = false;
        // A flow may call one that no record has, and that one another.
        let mut flows: Vec<_> = self.0.iter().enumerate().collect();
        while let Some(placed) = flows.iter().position(|(_, change)| place_of(change, setup).is_some()) {
            let (index, change) = flows.remove(placed);
            let (Some(id), New::Flow(files)) = (place_of(change, setup), &change.new) else { continue };
            change.note_use(&id)?;
            let mut flow = files.flows[0].clone();
            flow.uuid.clone_from(&id);
            match setup.flows.iter_mut().find(|old| old.uuid == id) {
                Some(old) => *old = flow,
                None => setup.flows.push(flow),
            }
            for (.., body) in setup.rules().filter(|(flow, _, body)| *flow == id && body.lang == "wasm") {
                // There is no registry here, but the records may have that version.
                let is_it = |digest: &&String| {
                    manifest(digest).is_some_and(|it| format!("{}@{}", it.name, it.version) == body.logic_rule)
                };
                let known = body.logic_rule.contains('@').then(|| recorded.iter().find(is_it)).flatten();
                body.logic_rule = known.cloned().unwrap_or_else(|| format!("{index}:{}", body.logic_rule));
            }
            is_changed = true;
        }
        for (index, change) in self.0.iter().enumerate() {
            let (Some(name), New::Source(..) | New::Package) = (&change.name, &change.new) else { continue };
            let is_its_package = |body: &RuleBody| manifest(&body.logic_rule).is_some_and(|it| it.name == *name);
            for (flow, node, body) in setup.rules() {
                if node == *name || format!("{flow}:{node}") == *name || is_its_package(body) {
                    if let (New::Source(..), Some(replaced)) = (&change.new, manifest(&body.logic_rule)) {
                        keep_fields(body, &replaced);
                    }
                    (body.lang, body.logic_rule) = match &change.new {
                        New::Source(language, text) => (language.to_string(), text.clone()),
                        _ => ("wasm".to_owned(), format!("{index}:")),
                    };
                    is_changed = change.note_use(name).map(|()| true)?;
                }
            }
        }
        Ok(is_changed)
    }

    /// The package for a name that `apply` gave to a node.
    pub(super) fn package(&self, sandbox: &Sandbox, name: &str) -> Option<Result<Vec<u8>, String>> {
        let (index, name) = name.split_once(':')?;
        let change = self.0.get(index.parse::<usize>().ok()?)?;
        Some(match &change.new {
            New::Flow(files) => files.read_package(sandbox, &files.flows[0].uuid, name),
            _ => sandbox.read_package(&change.path).map_err(|why| why.to_string()),
        })
    }

    /// A change that touched nothing would pass every gate.
    pub(super) fn check_all_used(&self) -> Result<()> {
        let Some(unused) = self.0.iter().find(|change| change.replaced.get().is_none()) else { return Ok(()) };
        let what = if matches!(unused.new, New::Flow(_)) { "flow" } else { "rule node or package" };
        let name = unused.name.as_deref().unwrap_or_default();
        let path = unused.path.display();
        bail!("no record has a {what} `{name}`; say what `{path}` replaces: --with 'NAME={path}'")
    }
}

/// Source has no manifest, so it gets the data that the package in its place got.
fn keep_fields(body: &mut RuleBody, replaced: &Manifest) {
    let given = Value::from(body.data()).to_string();
    if let Some(data) = replaced.data_for(&given).ok().and_then(|data| json::parse(&data).ok()) {
        body.conditions = data;
    }
}

/// The id that a changed flow takes in this setup, if it has a part in it.
fn place_of(change: &Change, setup: &Setup) -> Option<String> {
    let New::Flow(_) = change.new else { return None };
    let id = change.name.clone().unwrap_or_else(|| id_of(&change.path));
    let is_known = setup.flows.iter().any(|flow| flow.uuid == id || flow.references().contains(&id.as_str()));
    let main = setup.flows.first().filter(|_| change.name.is_none());
    is_known.then_some(id).or_else(|| main.map(|main| main.uuid.clone()))
}
