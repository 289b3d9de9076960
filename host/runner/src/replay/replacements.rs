//! Flows and rules that take the place of the recorded ones.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use pointsman_base::{Error, files, json};
use pointsman_flow::{Node, RuleBody};
use pointsman_hooks::Compiler;
use pointsman_rules::{Files, Language, Manifest, ReadOptions, RuleCode, Sandbox};
use serde_json::Value;

use crate::files::FlowFiles;
use crate::record::Setup;

/// A changed flow, canvas or rule to replay records with.
pub struct Replacement {
    path: PathBuf,
    /// The name of what it replaces. A flow that has no id has none, and stands for the flow that ran.
    name: Option<String>,
    new: New,
    /// What it first took the place of.
    replaced: OnceLock<String>,
}

enum New {
    Flow(FlowFiles),
    /// A script or a lone Rego module. It stands in the node as text, as an inline rule did.
    Inline(Language, String),
    /// Any other rule, which the node names.
    Rule(Box<RuleCode>),
}

pub(super) struct Replacements {
    pub(super) all: Vec<Replacement>,
    /// What messages call the setting that gives replacements.
    pub(super) setting: &'static str,
}

impl Replacement {
    /// Reads a rule of any kind, which replaces the node or the rule that is named like its file. Any other file is a
    /// flow or a canvas, which replaces the flow of its id.
    pub fn read(files: &Files, path: &Path, sandbox: &Sandbox, compiler: &Compiler) -> Result<Self, Error> {
        if pointsman_rules::RuleKind::of(path).is_none() && !files.is_folder(path) {
            return Self::flow(FlowFiles::read_from(files, &[path], compiler)?);
        }
        let new = match sandbox.read(files, &[path], &ReadOptions::default())? {
            RuleCode::Source(source) if !source.is_project() => {
                New::Inline(source.language(), source.modules().map(|(_, text)| text).collect())
            }
            RuleCode::Source(source) => New::Rule(Box::new(RuleCode::Source(source.without_folders()))),
            package => New::Rule(Box::new(package)),
        };
        Ok(Self { path: path.to_owned(), name: Some(files::stem(path)), new, replaced: OnceLock::new() })
    }

    /// The first of these flows.
    pub fn flow(files: FlowFiles) -> Result<Self, Error> {
        files.check_compiled()?;
        let path = files.flows().first().and_then(|flow| files.path_of(&flow.uuid));
        let path = path.ok_or_else(|| Error::input("there is no flow"))?.to_owned();
        Ok(Self { path, name: files.own_id().map(str::to_owned), new: New::Flow(files), replaced: OnceLock::new() })
    }

    /// Says what it replaces: a flow's id, or for a rule a node's id or a package's name.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self { name: Some(name.to_owned()), ..self }
    }

    fn note_use(&self, name: &str, setting: &str) -> Result<(), Error> {
        let first = self.replaced.get_or_init(|| name.to_owned());
        if self.name.is_some() || first == name {
            return Ok(());
        }
        let path = self.path.display();
        Err(Error::input(format!(
            "`{path}` has no id, and the records are of `{first}` and `{name}`; say which it is: {setting} '{first}={path}'"
        )))
    }
}

impl Replacements {
    /// Returns whether any applied. `manifest` is given a recorded package's digest.
    pub(super) fn apply(&self, setup: &mut Setup, manifest: &dyn Fn(&str) -> Option<Manifest>) -> Result<bool, Error> {
        let recorded: Vec<_> = setup.rules().map(|(.., body)| body.logic_rule.clone()).collect();
        let mut is_changed = false;
        // A flow may call one that no record has, and that one another.
        let mut flows: Vec<_> = self.all.iter().enumerate().collect();
        while let Some(placed) = flows.iter().position(|(_, change)| place_of(change, setup).is_some()) {
            let (index, change) = flows.remove(placed);
            let (Some(id), New::Flow(files)) = (place_of(change, setup), &change.new) else { continue };
            change.note_use(&id, self.setting)?;
            let mut flow = files.flows()[0].clone();
            flow.uuid.clone_from(&id);
            match setup.flows.iter_mut().find(|old| old.uuid == id) {
                Some(old) => *old = flow,
                None => setup.flows.push(flow),
            }
            for (.., body) in setup.rules().filter(|(flow, _, body)| *flow == id && body.names_package()) {
                // There is no registry here, but the records may have that version.
                let is_it = |digest: &&String| {
                    manifest(digest).is_some_and(|it| format!("{}@{}", it.name, it.version) == body.logic_rule)
                };
                let known = body.logic_rule.contains('@').then(|| recorded.iter().find(is_it)).flatten();
                body.logic_rule = known.cloned().unwrap_or_else(|| format!("{index}:{}", body.logic_rule));
            }
            is_changed = true;
        }
        for (index, change) in self.all.iter().enumerate() {
            let (Some(name), New::Inline(..) | New::Rule(_)) = (&change.name, &change.new) else {
                continue;
            };
            let nodes = setup.flows.iter_mut().flat_map(|flow| std::iter::repeat(&flow.uuid).zip(&mut flow.nodes));
            for (flow, node) in nodes {
                let Some(digest) = node.rule_mut().map(|body| body.logic_rule.clone()) else { continue };
                if is_named(name, (flow, node), || Some(manifest(&digest)?.name)) {
                    node.set_rule_origin(None);
                    let Some(body) = node.rule_mut() else { continue };
                    let is_package = matches!(&change.new, New::Rule(code) if matches!(**code, RuleCode::Package(_)));
                    if let Some(replaced) = manifest(&body.logic_rule).filter(|_| !is_package) {
                        keep_fields(body, &replaced);
                    }
                    (body.lang, body.logic_rule) = match &change.new {
                        New::Inline(language, text) => (language.to_string(), text.clone()),
                        _ => ("wasm".to_owned(), format!("{index}:")),
                    };
                    is_changed = change.note_use(name, self.setting).map(|()| true)?;
                }
            }
        }
        Ok(is_changed)
    }

    /// The rule for a name that `apply` gave to a node.
    pub(super) fn rule(&self, sandbox: &Sandbox, name: &str) -> Option<Result<RuleCode, Error>> {
        let (index, name) = name.split_once(':')?;
        match &self.all.get(index.parse::<usize>().ok()?)?.new {
            New::Flow(files) => Some(files.read_rule(sandbox, &files.flows()[0].uuid, name)),
            New::Rule(code) => Some(Ok(RuleCode::clone(code))),
            New::Inline(..) => None,
        }
    }

    /// Whether each is of a tenant's name. Runs that have none of those names are then no concern of the replay.
    pub(super) fn are_a_tenants(&self) -> bool {
        let is_dotted = |change: &Replacement| change.name.as_ref().is_some_and(|name| name.contains('.'));
        !self.all.is_empty() && self.all.iter().all(is_dotted)
    }

    pub(super) fn check_all_used(&self) -> Result<(), Error> {
        let Some(unused) = self.all.iter().find(|change| change.replaced.get().is_none()) else { return Ok(()) };
        let what = if matches!(unused.new, New::Flow(_)) { "flow" } else { "rule, rule node or package" };
        let name = unused.name.as_deref().unwrap_or_default();
        let path = unused.path.display();
        let setting = self.setting;
        Err(Error::input(format!(
            "no record has a {what} `{name}`; say what `{path}` replaces: {setting} 'NAME={path}'"
        )))
    }
}

/// Whether a user means a node's rule by this name. `own_name` is that of the rule's package or file.
pub(super) fn is_named(name: &str, (flow, node): (&str, &Node), own_name: impl FnOnce() -> Option<String>) -> bool {
    match node.rule_origin() {
        Some((origin, _)) if origin == name => true,
        // A dotted name is a tenant's. Another tenant can give that name to a node or a file, but not to a rule.
        Some(_) if name.contains('.') && !name.contains(':') => false,
        _ => node.uuid == name || format!("{flow}:{}", node.uuid) == name || own_name().is_some_and(|own| own == name),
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
fn place_of(change: &Replacement, setup: &Setup) -> Option<String> {
    let New::Flow(_) = change.new else { return None };
    let id = change.name.clone().unwrap_or_else(|| files::stem(&change.path));
    let is_known = setup.flows.iter().any(|flow| flow.uuid == id || flow.references().contains(&id.as_str()));
    let main = setup.flows.first().filter(|_| change.name.is_none());
    is_known.then_some(id).or_else(|| main.map(|main| main.uuid.clone()))
}
