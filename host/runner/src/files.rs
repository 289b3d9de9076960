//! Flows and canvases from files, with every problem put down to its file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind, Finding, Setting, Spelling, files};
use pointsman_flow::{Flow, Node, Plan, Problem, mistakes, tenants_rules};
use pointsman_hooks::{Canvas, Compiler, Entry};
use pointsman_rules::{Files, ReadOptions, Rule, RuleCode, RuleKind, Sandbox};

use crate::loaded::LoadedFlow;

/// In a flow that lies in memory, this and a type name the rule of a palette's entry. A path would mean nothing
/// there, and would show a tenant the folders of its host.
const OF_PALETTE: &str = "palette:";

/// The flow to run, then those that it calls, each with the file that it came from.
#[derive(Debug, Default)]
pub struct FlowFiles {
    flows: Vec<Flow>,
    /// Where each of the flows came from.
    origins: Vec<Origin>,
    problems: Vec<Problem>,
    /// The rules that are no files beside a flow, by the name that `wasm` nodes give.
    rules: HashMap<String, Named>,
    spelling: Spelling,
}

#[derive(Debug)]
struct Origin {
    files: Files,
    /// Its rules are found from here even after the process has changed its folder.
    anchored_path: PathBuf,
    path: PathBuf,
    has_own_id: bool,
}

#[derive(Debug)]
enum Named {
    Stored(Vec<u8>),
    OfEntry(Box<Entry>),
}

impl FlowFiles {
    /// Reads flows and canvases from the disk. One without an id is named after its file.
    pub fn read(paths: &[impl AsRef<Path>], compiler: &Compiler) -> Result<Self, Error> {
        Self::read_from(&Files::on_disk(), paths, compiler)
    }

    /// Reads flows as [`FlowFiles::read`] does, from any files.
    pub fn read_from(files: &Files, paths: &[impl AsRef<Path>], compiler: &Compiler) -> Result<Self, Error> {
        let mut all = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            all.add(files, path, &files.read_text(path, files::DOCUMENT)?, compiler)?;
        }
        Ok(all)
    }

    /// Adds a text as if it had been read from `path` among these files.
    pub fn add(&mut self, files: &Files, path: &Path, text: &str, compiler: &Compiler) -> Result<(), Error> {
        let in_file = |why: Error| why.about(files::name(path)).at(pointsman_base::Place::in_file(path.display()));
        let (mut flow, has_own_id) = if Canvas::is_one(text) {
            let canvas = Canvas::parse(text).map_err(in_file)?;
            let has_own_id = canvas.has_id();
            let (flow, problems) = compiler.compile_what_is_sound(&canvas.or_id(&files::stem(path)));
            self.problems.extend(problems);
            (flow, has_own_id)
        } else {
            let flow = Flow::parse(text).map_err(in_file)?;
            let has_own_id = !flow.uuid.is_empty();
            (flow, has_own_id)
        };
        if !has_own_id {
            flow.uuid = files::stem(path);
        }
        if !files.is_on_disk() {
            self.rules
                .extend(Self::name_by_type(&mut flow, compiler).map(|(name, entry)| (name, Named::OfEntry(entry))));
        }
        self.spelling = compiler.spelling();
        self.flows.push(flow);
        let anchored_path = files.anchored(path);
        self.origins.push(Origin { files: files.clone(), anchored_path, path: path.to_owned(), has_own_id });
        Ok(())
    }

    /// Has each node of a palette's entry name its rule by the entry's type, and gives those names and entries.
    pub fn name_by_type(flow: &mut Flow, compiler: &Compiler) -> impl Iterator<Item = (String, Box<Entry>)> + use<> {
        let palette = compiler.palette();
        let mut named = HashMap::new();
        for body in flow.nodes.iter_mut().filter_map(Node::rule_mut).filter(|body| body.names_package()) {
            let by_type = body.logic_rule.strip_prefix(OF_PALETTE).and_then(|kind| palette.entry(kind));
            if let Some(entry) = by_type.or_else(|| palette.entry_with_rule(body.logic_rule.as_ref())) {
                body.logic_rule = format!("{OF_PALETTE}{}", entry.kind());
                named.entry(body.logic_rule.clone()).or_insert_with(|| Box::new(entry.clone()));
            }
        }
        named.into_iter()
    }

    /// Gives the `wasm` nodes that have this name, which is no path, a rule as a registry stores it.
    pub fn add_rule(&mut self, name: &str, stored: Vec<u8>) {
        self.rules.insert(name.to_owned(), Named::Stored(stored));
    }

    /// Has `{tenant}.policy` stand for one tenant's rule. As in a host's folder, that may be a file with that stem.
    pub fn fill_in_tenant(&mut self, tenant: &str) {
        for (flow, Origin { files, anchored_path, .. }) in self.flows.iter_mut().zip(&self.origins) {
            tenants_rules::fill_in(flow, |rest| {
                let name = format!("{tenant}.{rest}");
                let mut beside = RuleKind::extensions().map(|extension| format!("{name}.{extension}"));
                beside.find(|file| files.is_file(&anchored_path.with_file_name(file))).unwrap_or_else(|| name.clone())
            });
        }
    }

    /// The flows, with each canvas compiled. A canvas's node that has a problem is void.
    pub fn flows(&self) -> &[Flow] {
        &self.flows
    }

    /// What kept the nodes of canvases from compiling.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// Fails if a canvas has problems, or a flow has a mistake that shows without the others.
    pub fn check_compiled(&self) -> Result<(), Error> {
        let problems: Vec<_> = self.problems.iter().cloned().chain(self.flows.iter().flat_map(mistakes)).collect();
        if problems.is_empty() { Ok(()) } else { Err(self.refusal(&problems)) }
    }

    /// Checks the flows and compiles their rules. The error lists every problem.
    pub fn load(&self, sandbox: &Sandbox) -> Result<LoadedFlow, Error> {
        match Plan::new(self.flows.clone()) {
            Ok(plan) if self.problems.is_empty() => {
                let loaded = LoadedFlow::load(plan, sandbox, &mut |flow, name| self.rule(sandbox, flow, name));
                loaded.map_err(|why| {
                    Error::listing(why.kind, why.findings.into_iter().map(|one| self.in_its_file(one)).collect())
                })
            }
            planned => {
                Err(self
                    .refusal(&[self.problems.clone(), planned.err().map(|found| found.0).unwrap_or_default()].concat()))
            }
        }
    }

    /// Loads the rule that a `wasm` node of this flow names.
    pub fn rule(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Rule, Error> {
        let code = match self.read_rule(sandbox, flow, name)? {
            // Its digest must be that of the bytes which a record keeps.
            RuleCode::Source(source) => RuleCode::Source(source.without_folders()),
            package => package,
        };
        sandbox
            .load_code(&code)
            .map_err(|why| if why.position().is_some() { why } else { why.about(format!("`{name}`")) })
    }

    /// Reads the rule that a `wasm` node of this flow names, which is mostly by its path from the flow's file.
    pub fn read_rule(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<RuleCode, Error> {
        match (self.rules.get(name), self.origin(flow).filter(|_| self.has_rule(flow, name))) {
            (Some(Named::Stored(stored)), _) => RuleCode::from_stored(stored.clone()),
            (Some(Named::OfEntry(entry)), _) => entry.read_rule(sandbox),
            (None, Some(origin)) => {
                sandbox.read(&origin.files, &[origin.anchored_path.with_file_name(name)], &ReadOptions::default())
            }
            (None, None) if tenants_rules::rest_of(name).is_some() => Err(Error::input(format!(
                "`{name}` stands for each tenant's own rule, so say whose is meant ({})",
                Setting::Tenant.name(self.spelling)
            ))),
            (None, None) => Err(Error::input(format!(
                "`{name}` is no path of a `.wasm` file or of a rule's source, and there is no registry that has it ({})",
                Setting::Registry.name(self.spelling)
            ))),
        }
    }

    /// Whether a `wasm` node of this flow names a file or a rule that was added, and not one to look up in a registry.
    pub fn has_rule(&self, flow: &str, name: &str) -> bool {
        let is_a_file = |origin: &Origin| Self::names_a_file(&origin.files, &origin.anchored_path, name);
        self.rules.contains_key(name) || self.origin(flow).is_some_and(is_a_file)
    }

    /// Whether that rule is there too, as a package may be named and missing.
    pub fn is_at_hand(&self, flow: &str, name: &str) -> bool {
        let is_there = |origin: &Origin| origin.files.is_file(&origin.anchored_path.with_file_name(name));
        self.rules.contains_key(name) || RuleKind::of(name).is_some() && self.origin(flow).is_some_and(is_there)
    }

    /// Whether a `wasm` node of the flow at this path names a file. A name in a registry may end like a source
    /// file's, so it counts as one only if that file is there.
    pub fn names_a_file(files: &Files, flow: &Path, name: &str) -> bool {
        RuleKind::of(name).is_some_and(|kind| kind == RuleKind::Package || files.is_file(&flow.with_file_name(name)))
    }

    /// A problem as a finding, with the file of its flow.
    pub fn finding(&self, problem: &Problem) -> Finding {
        self.in_its_file(problem.finding(self.spelling))
    }

    /// The same finding, with the file of its flow.
    pub fn in_its_file(&self, mut finding: Finding) -> Finding {
        let path = finding.place.flow.as_deref().and_then(|flow| self.path_of(flow));
        finding.place.file = path.map(|path| path.display().to_string());
        finding
    }

    /// An error that lists these problems, each with its file.
    pub fn refusal(&self, problems: &[Problem]) -> Error {
        Error::listing(ErrorKind::Input, problems.iter().map(|problem| self.finding(problem)).collect())
    }

    /// The file of the flow with this id.
    pub fn path_of(&self, flow: &str) -> Option<&Path> {
        Some(&self.origin(flow)?.path)
    }

    /// The id that the first file states, if it states one.
    pub fn own_id(&self) -> Option<&str> {
        self.flows.first().filter(|_| self.origins[0].has_own_id).map(|flow| flow.uuid.as_str())
    }

    fn origin(&self, flow: &str) -> Option<&Origin> {
        self.origins.get(self.flows.iter().position(|known| known.uuid == flow)?)
    }
}
