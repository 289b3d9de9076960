//! Flows and canvases from files, with every problem put down to its file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, Setting, files};
use pointsman_flow::{Flow, Plan, Problem, Problems, mistakes};
use pointsman_hooks::{Canvas, Compiler};
use pointsman_sandbox::hosting::{load_stored, names_a_file, stored_source};
use pointsman_sandbox::{Package, Rule, Sandbox};

use crate::loaded::{LoadError, LoadedFlow};

/// The flow to run, then those that it calls, each with the file that it came from.
#[derive(Debug, Default)]
pub struct FlowFiles {
    flows: Vec<Flow>,
    /// One for each flow.
    origins: Vec<Origin>,
    problems: Vec<Problem>,
    /// By the name that `wasm` nodes give.
    rules: HashMap<String, Vec<u8>>,
}

#[derive(Debug)]
struct Origin {
    /// Absolute, so that its packages are found even after the process has changed its folder.
    absolute_path: PathBuf,
    path: PathBuf,
    /// What messages call it.
    name: String,
    has_own_id: bool,
}

impl FlowFiles {
    /// Reads flows and canvases. One without an id is named after its file.
    pub fn read(paths: &[impl AsRef<Path>], compiler: &Compiler) -> Result<Self, Error> {
        let mut all = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            all.add(path, &files::name(path), &files::read(path)?, compiler)?;
        }
        Ok(all)
    }

    /// Adds a text as if it had been read from `path`. `name` is what messages call it.
    pub fn add(&mut self, path: &Path, name: &str, text: &str, compiler: &Compiler) -> Result<(), Error> {
        let (mut flow, has_own_id) = if Canvas::is_one(text) {
            let canvas = Canvas::parse(text).map_err(|why| Error::from(why).about(name))?;
            let has_own_id = canvas.has_id();
            let (flow, problems) = compiler.compile_what_is_sound(&canvas.or_id(&files::stem(path)));
            self.problems.extend(problems);
            (flow, has_own_id)
        } else {
            let flow = Flow::parse(text).map_err(|why| Error::input(why).about(name))?;
            let has_own_id = !flow.uuid.is_empty();
            (flow, has_own_id)
        };
        if !has_own_id {
            flow.uuid = files::stem(path);
        }
        let absolute_path = std::path::absolute(path).map_err(|why| files::cannot_read(name, why))?;
        self.flows.push(flow);
        self.origins.push(Origin { absolute_path, path: path.to_owned(), name: name.to_owned(), has_own_id });
        Ok(())
    }

    /// Gives the `wasm` nodes that have this name, which is no path, their rule: a package, or a [`Source`] as JSON.
    ///
    /// [`Source`]: pointsman_sandbox::Source
    pub fn add_rule(&mut self, name: &str, stored: Vec<u8>) {
        self.rules.insert(name.to_owned(), stored);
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
        if problems.is_empty() { Ok(()) } else { Err(self.explain(Problems(problems).into())) }
    }

    /// Checks the flows and compiles their rules. The error holds every problem, one to a line.
    pub fn load(&self, sandbox: &Sandbox) -> Result<LoadedFlow, Error> {
        let loaded = match Plan::new(self.flows.clone()) {
            Ok(plan) if self.problems.is_empty() => {
                LoadedFlow::load(plan, sandbox, &mut |flow, name| self.package(sandbox, flow, name))
            }
            planned => {
                let mut problems = self.problems.clone();
                problems.extend(planned.err().into_iter().flat_map(|found| found.0));
                Err(Problems(problems).into())
            }
        };
        loaded.map_err(|error| self.explain(error))
    }

    /// Loads the package, or the source, that a node of this flow names by its path from the flow's file.
    pub fn package(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Rule, Error> {
        let stored = self.read_package(sandbox, flow, name)?;
        let is_package = Package::has_extension(Path::new(name)) && !self.rules.contains_key(name);
        let rule = if is_package { sandbox.load_package(&stored) } else { load_stored(sandbox, &stored) };
        rule.map_err(|error| Error::from(error).about(format!("`{name}`")))
    }

    pub(crate) fn read_package(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Vec<u8>, Error> {
        if let Some(stored) = self.rules.get(name) {
            return Ok(stored.clone());
        } else if !self.names_a_file(flow, name) {
            let why = format!(
                "`{name}` is no path of a `.wasm` file or of a rule's source, and there is no registry that has it ({})",
                Setting::Registry
            );
            return Err(Error::input(why));
        }
        let path = self.file_of(flow).with_file_name(name);
        Ok(if Package::has_extension(&path) {
            sandbox.read_package(&path)?
        } else {
            stored_source(sandbox.read_source(&[path])?)?
        })
    }

    /// Whether a `wasm` node of this flow names a file, and not a rule in a registry.
    pub fn names_a_file(&self, flow: &str, name: &str) -> bool {
        names_a_file(name, self.file_of(flow))
    }

    fn file_of(&self, flow: &str) -> &Path {
        self.origin(flow).map_or(Path::new(""), |origin| &origin.absolute_path)
    }

    /// A problem, after the name of its file.
    pub fn describe(&self, problem: &Problem) -> String {
        match self.origin(&problem.flow) {
            Some(origin) => format!("{}: {problem}", origin.name),
            None => problem.to_string(),
        }
    }

    /// The same error, with each problem after the name of its file.
    pub fn explain(&self, error: LoadError) -> Error {
        let lines: Vec<_> = error.problems.0.iter().map(|problem| self.describe(problem)).collect();
        Error::of(error.kind, lines.join("\n"))
    }

    /// The file of the flow with this id.
    pub fn path_of(&self, flow: &str) -> Option<&Path> {
        Some(&self.origin(flow)?.path)
    }

    /// The id that the first file states, if it states one.
    pub(crate) fn own_id(&self) -> Option<&str> {
        self.flows.first().filter(|_| self.origins[0].has_own_id).map(|flow| flow.uuid.as_str())
    }

    fn origin(&self, flow: &str) -> Option<&Origin> {
        self.origins.get(self.flows.iter().position(|known| known.uuid == flow)?)
    }
}
