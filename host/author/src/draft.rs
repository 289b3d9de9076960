//! What an author pushes: a rule or a flow as she wrote it, with its schema and its tests.

use std::collections::BTreeMap;
use std::path::PathBuf;

use pointsman_base::{Error, ErrorKind, Finding, Setting, files, json};
use pointsman_flow::{Flow, Node, Plan, Problem};
use pointsman_hooks::{Canvas, Compiler, Entry, Palette};
use pointsman_rules::{Bounds, Files, ReadOptions, RuleCode, RuleKind, Sandbox, Schema, digest_of, table, testing};
use pointsman_runner::FlowFiles;
use serde::{Deserialize, Serialize};

use crate::Workbench;
use crate::check::schema_files;
use crate::test::{policies, suites};

/// The files of one rule or flow, and how they are to be read. A registry stores this, so members may only be added.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Draft {
    /// All of its files.
    pub files: Files,
    /// Which of them is the rule or the flow. It may be empty if that is in no doubt.
    pub paths: Vec<PathBuf>,
    /// How a rule is read.
    pub options: ReadOptions,
    /// The folders of palette entries that a canvas is compiled with, in place of the palette of whoever builds it.
    pub palettes: Vec<PathBuf>,
    /// A JSON object from the names of services to their topics, in place of those of whoever builds it.
    pub services: Option<PathBuf>,
}

/// What a draft is built into, which is what runs.
#[derive(Debug, Clone, PartialEq)]
pub enum Built {
    /// A rule, as a registry stores it.
    Rule(Vec<u8>),
    /// A flow, and by their digests the rules that its nodes named by path.
    Flow(Flow, BTreeMap<String, Vec<u8>>),
}

impl Draft {
    /// Whether it is a canvas that brings no palette or services of its own.
    pub fn needs_a_palette(&self) -> bool {
        let is_canvas =
            || self.files.read_text(&self.paths[0], files::DOCUMENT).is_ok_and(|text| Canvas::is_one(&text));
        self.palettes.is_empty() && self.services.is_none() && Self::is_flow(&self.paths) && is_canvas()
    }

    /// Whether these paths name a flow or a canvas, and not a rule.
    pub fn is_flow(paths: &[PathBuf]) -> bool {
        matches!(paths, [only] if pointsman_rules::documents::is_json(only))
    }

    /// A workbench on its files. `compiler` is used unless the draft has palettes or services of its own.
    fn bench(&self, sandbox: &Sandbox, compiler: &Compiler, palette_files: &Files) -> Result<Workbench, Error> {
        Ok(Workbench::with_compiler(sandbox, &self.files, self.own_compiler(compiler, palette_files)?))
    }

    /// The same compiler, with any palettes and services that the draft has of its own.
    pub(crate) fn own_compiler(&self, compiler: &Compiler, palette_files: &Files) -> Result<Compiler, Error> {
        let mut compiler = compiler.clone();
        if !self.palettes.is_empty() {
            let mut palette = Palette::built_in()?;
            self.palettes.iter().try_for_each(|folder| palette.add_folder_from(palette_files, folder))?;
            compiler = compiler.with_palette(palette);
        }
        if let Some(path) = &self.services {
            let services = json::parse(&self.files.read_text(path, files::DOCUMENT)?);
            compiler = compiler.services(services.map_err(|why| why.about(files::name(path)))?);
        }
        Ok(compiler)
    }

    /// Reads it into what runs. A flow that states no id gets `id`, or else its file's stem.
    pub fn build(&self, sandbox: &Sandbox, compiler: &Compiler, id: Option<&str>) -> Result<Built, Error> {
        self.build_on(&self.bench(sandbox, compiler, &self.files)?, id)
    }

    fn build_on(&self, bench: &Workbench, id: Option<&str>) -> Result<Built, Error> {
        let paths = bench.subject(&self.paths, &self.options)?;
        if !Self::is_flow(&paths) {
            return Built::stored_rule(bench.read_rule(&paths, &self.options)?, &bench.sandbox).map(Built::Rule);
        } else if self.options != ReadOptions::default() {
            let setting = bench.name_of(Setting::ScopeSchema);
            return Err(Error::input(format!(
                "{setting} and the like go with a rule; a flow has `info.context_schema`"
            )));
        }
        Built::of_flow(&bench.read_flows(&paths)?, Plan::problems_within, &bench.sandbox, id)
    }

    /// Builds a draft whose files are on the disk, and copies into memory all that it was built from, with its schema
    /// and its tests. Nothing from outside its project is copied, so the copy may fail to build the same.
    pub fn gather(&self, sandbox: &Sandbox, compiler: &Compiler) -> Result<Self, Error> {
        // A palette may be large, so it is read apart, and only the entries that the canvas uses are copied.
        let bench = self.bench(sandbox, compiler, &Files::on_disk())?;
        self.read_itself(&bench)?;
        self.read_tests(&bench);
        let named = [&self.paths[..], &self.options.scope_schema, &self.palettes, self.services.as_slice()].concat();
        let mut bounds = Bounds::around(&self.files, &named, &sandbox.options().readable_folders);
        self.files.used().iter().chain(&self.files.used_links()).for_each(|path| bounds.admit_package_of(path));
        // A package that a flow names goes with it from wherever it lies.
        let snapshot =
            self.files.snapshot(&named, |path| RuleKind::Package.names(path) || bounds.outsider(path).is_none())?;
        let renamed = |paths: &[PathBuf]| Vec::from_iter(paths.iter().map(|path| snapshot.name_of(path)));
        let palettes = Vec::from_iter(self.palettes.iter().filter_map(|folder| folder.canonicalize().ok()));
        Ok(Self {
            paths: renamed(&self.paths),
            options: ReadOptions { scope_schema: renamed(&self.options.scope_schema), ..self.options.clone() },
            palettes: renamed(&palettes).into_iter().filter(|folder| snapshot.files.is_folder(folder)).collect(),
            services: renamed(self.services.as_slice()).pop(),
            files: snapshot.files,
        })
    }

    /// Reads all the files that it is built from.
    pub(crate) fn read_itself(&self, bench: &Workbench) -> Result<(), Error> {
        if Self::is_flow(&self.paths) { self.read_around_flow(bench) } else { self.build_on(bench, None).map(drop) }
    }

    /// Reads its test files, and all that those name.
    pub(crate) fn read_tests(&self, bench: &Workbench) {
        for path in &self.paths {
            policies::partner(&self.files, path).into_iter().for_each(|partner| _ = self.files.open(&partner));
            let beside = testing::tests_beside(&self.files, path);
            // Loading a test reads the schemas, rules and flows that it names. One that does not load is kept as it is.
            suites::find(&self.files, std::slice::from_ref(path))
                .unwrap_or_default()
                .iter()
                .chain(&beside)
                .for_each(|test| _ = suites::load(bench, test));
        }
    }

    /// Reads all that a flow needs besides its own file, even if it is a canvas that only a host can compile.
    fn read_around_flow(&self, bench: &Workbench) -> Result<(), Error> {
        let flows = bench.read_flows(&self.paths)?;
        let flow = &flows.flows()[0];
        for name in flow.named_rules().filter(|name| flows.has_rule(&flow.uuid, name)) {
            Built::stored_rule(flows.read_rule(&bench.sandbox, &flow.uuid, name)?, &bench.sandbox)?;
        }
        schema_files(flow, &self.paths[0]).into_iter().for_each(|paths| _ = Schema::read_from(&self.files, &paths));
        let kinds = flow.nodes.iter().filter_map(|node| node.meta.get("palette")?["type"].as_str());
        for entry in
            kinds.filter_map(|kind| bench.compiler.palette().entry(kind)).filter(|entry| entry.path().is_absolute())
        {
            _ = Entry::read(&self.files, entry.path())?.read_rule(&bench.sandbox);
        }
        Ok(())
    }
}

impl Built {
    /// The first of these flows, with each rule that is at hand named by its digest. It fails if a canvas did
    /// not compile, or if `check` finds problems.
    pub fn of_flow(
        flows: &FlowFiles,
        check: fn(&Flow) -> Vec<Problem>,
        sandbox: &Sandbox,
        id: Option<&str>,
    ) -> Result<Self, Error> {
        let mut flow = flows.flows().first().cloned().ok_or_else(|| Error::input("there is no flow"))?;
        flow.check_ids()?;
        let problems = [flows.problems(), &check(&flow)].concat();
        if !problems.is_empty() {
            return Err(flows.refusal(&problems));
        }
        let (mut rules, mut digests) = (BTreeMap::new(), BTreeMap::new());
        for name in flows.flows()[0].named_rules() {
            if !digests.contains_key(name) && flows.is_at_hand(&flow.uuid, name) {
                let bytes = Self::stored_rule(flows.read_rule(sandbox, &flow.uuid, name)?, sandbox)?;
                digests.insert(name, digest_of(&bytes));
                rules.insert(digests[name].clone(), bytes);
            }
        }
        for body in flow.nodes.iter_mut().filter_map(Node::rule_mut).filter(|body| body.names_package()) {
            digests.get(body.logic_rule.as_str()).into_iter().for_each(|digest| body.logic_rule.clone_from(digest));
        }
        id.filter(|_| flows.own_id().is_none()).into_iter().for_each(|id| id.clone_into(&mut flow.uuid));
        Ok(Self::Flow(flow, rules))
    }

    /// Fails if a table in it has a row that can never fire, and else gives the gaps of its tables.
    pub fn vet_tables(&self) -> Result<Vec<Finding>, Error> {
        let rules = match self {
            Self::Rule(stored) => vec![stored],
            Self::Flow(_, rules) => rules.values().collect(),
        };
        let gaps = |stored: &Vec<u8>| {
            RuleCode::from_stored(stored.clone())?.source()?.as_ref().map_or(Ok(Vec::new()), table::vet)
        };
        Ok(rules.into_iter().map(gaps).collect::<Result<Vec<_>, _>>()?.concat())
    }

    /// A rule as a registry stores it. It fails for one that must not leave the machine, or that is empty.
    pub fn stored_rule(code: RuleCode, sandbox: &Sandbox) -> Result<Vec<u8>, Error> {
        if let RuleCode::Source(source) = &code {
            source.check_within_project(sandbox.limits().spelling)?;
            // It would compile, go live, and fail every call. An editor also empties a file before it writes it.
            if source.modules().all(|(_, text)| text.trim().is_empty()) {
                return Err(Error::of(ErrorKind::Compile, "the rule is empty"));
            }
        }
        code.into_stored()
    }
}
