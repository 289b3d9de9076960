//! Flows and canvases from files, with every problem put down to its file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use pointsman_flow::{Flow, Plan, Problem, Problems};
use pointsman_hooks::{Canvas, Compiler};
use pointsman_nats::LoadedFlow;
use pointsman_sandbox::{Package, Rule, Sandbox};

use crate::options::PaletteArgs;
use crate::{files, terminal};

#[derive(clap::Args)]
pub(crate) struct FlowArgs {
    /// A flow, or a canvas
    #[arg(value_name = "FLOW")]
    main: PathBuf,
    /// A flow that it calls. May be repeated
    #[arg(long, value_name = "OTHER")]
    flow: Vec<PathBuf>,
}

/// The flow to run, then those that it calls.
#[derive(Default)]
pub(crate) struct FlowFiles {
    paths: Vec<PathBuf>,
    pub(crate) flows: Vec<Flow>,
    /// Of the canvases among them. Each node at fault is void in its flow.
    pub(crate) problems: Vec<Problem>,
    /// The ids that were taken from a file's name.
    pub(crate) named_by_file: Vec<String>,
}

impl FlowArgs {
    pub(crate) fn read(&self, palette: &PaletteArgs) -> Result<FlowFiles> {
        FlowFiles::read([&self.main].into_iter().chain(&self.flow), &palette.compiler()?)
    }
}

/// What a flow without an id of its own is called.
pub(crate) fn id_of(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

pub(crate) fn explain<'a>(problems: &[Problem], path_of: impl Fn(&str) -> &'a Path) -> anyhow::Error {
    let lines = problems.iter().map(|problem| format!("{}: {problem}", files::name(path_of(&problem.flow))));
    anyhow!(lines.collect::<Vec<_>>().join("\n"))
}

pub(crate) fn warn<'a>(problems: &[Problem], path_of: impl Fn(&str) -> &'a Path) {
    problems.iter().for_each(|problem| terminal::warn(format!("{}: {problem}", files::name(path_of(&problem.flow)))));
}

pub(crate) fn load_package(sandbox: &Sandbox, name: &str, bytes: &[u8]) -> Result<Rule, String> {
    sandbox.load_package(bytes).map_err(|error| format!("`{name}`: {error}"))
}

impl FlowFiles {
    pub(crate) fn read<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, compiler: &Compiler) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            let text = files::read(path)?;
            let (mut flow, problems, has_id) = if Canvas::is_one(&text) {
                let canvas = Canvas::parse(&text).with_context(|| files::name(path))?;
                let has_id = canvas.has_id();
                let (flow, problems) = compiler.compile_what_is_sound(&canvas.or_id(&id_of(path)));
                (flow, problems, has_id)
            } else {
                let flow = Flow::parse(&text).with_context(|| files::name(path))?;
                let has_id = !flow.uuid.is_empty();
                (flow, Vec::new(), has_id)
            };
            if !has_id {
                flow.uuid = id_of(path);
                all.named_by_file.push(id_of(path));
            }
            all.paths.push(path.clone());
            all.flows.push(flow);
            all.problems.extend(problems);
        }
        Ok(all)
    }

    pub(crate) fn load(&self, sandbox: &Sandbox) -> Result<LoadedFlow> {
        self.load_with(sandbox, &mut |flow, name| self.package(sandbox, flow, name))
    }

    pub(crate) fn load_with(
        &self,
        sandbox: &Sandbox,
        package: &mut dyn FnMut(&str, &str) -> Result<Rule, String>,
    ) -> Result<LoadedFlow> {
        let plan = match Plan::new(self.flows.clone()) {
            Ok(plan) if self.problems.is_empty() => plan,
            plan => {
                return Err(self.explain(&Problems(
                    [self.problems.clone(), plan.err().map_or(Vec::new(), |found| found.0)].concat(),
                )));
            }
        };
        LoadedFlow::new(plan, sandbox, package).map_err(|problems| self.explain(&problems))
    }

    pub(crate) fn package(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Rule, String> {
        load_package(sandbox, name, &self.read_package(sandbox, flow, name)?)
    }

    /// A `wasm` node's package, by its path from the flow's file.
    pub(crate) fn read_package(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Vec<u8>, String> {
        if !Package::has_extension(Path::new(name)) {
            return Err(format!("`{name}` is no path of a `.wasm` file, and there is no registry to look it up in"));
        }
        sandbox.read_package(&self.path_of(flow).with_file_name(name)).map_err(|error| error.to_string())
    }

    pub(crate) fn explain(&self, problems: &Problems) -> anyhow::Error {
        explain(&problems.0, |flow| self.path_of(flow))
    }

    pub(crate) fn warn(&self, problems: &[Problem]) {
        warn(problems, |flow| self.path_of(flow));
    }

    pub(crate) fn path_of(&self, flow: &str) -> &Path {
        self.flows.iter().position(|known| known.uuid == flow).map_or(Path::new("-"), |position| &self.paths[position])
    }
}
