//! Flows and canvases from files, with every problem put down to its file.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use pointsman_flow::{Flow, Plan, Problem, Problems};
use pointsman_hooks::{Canvas, Compiler};
use pointsman_nats::LoadedFlow;
use pointsman_sandbox::{Package, Rule, Sandbox};

use crate::files;
use crate::options::PaletteArgs;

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

impl FlowFiles {
    pub(crate) fn read<'a>(paths: impl IntoIterator<Item = &'a PathBuf>, compiler: &Compiler) -> Result<Self> {
        let mut all = Self::default();
        for path in paths {
            let text = files::read(path)?;
            let (mut flow, problems) = match Canvas::is_one(&text) {
                true => compiler.compile_what_is_sound(
                    &Canvas::parse(&text).with_context(|| files::name(path))?.or_id(&id_of(path)),
                ),
                false => (Flow::parse(&text).with_context(|| files::name(path))?, Vec::new()),
            };
            if flow.uuid.is_empty() {
                flow.uuid = id_of(path);
            }
            all.paths.push(path.clone());
            all.flows.push(flow);
            all.problems.extend(problems);
        }
        Ok(all)
    }

    pub(crate) fn load(&self, sandbox: &Sandbox) -> Result<LoadedFlow> {
        let plan = match Plan::new(self.flows.clone()) {
            Ok(plan) if self.problems.is_empty() => plan,
            plan => {
                return Err(self.explain(&Problems(
                    [self.problems.clone(), plan.err().map_or(Vec::new(), |found| found.0)].concat(),
                )));
            }
        };
        LoadedFlow::new(plan, sandbox, &mut |flow, name| self.package(sandbox, flow, name))
            .map_err(|problems| self.explain(&problems))
    }

    /// A `wasm` node's package, by its path from the flow's file.
    pub(crate) fn package(&self, sandbox: &Sandbox, flow: &str, name: &str) -> Result<Rule, String> {
        if !Package::has_extension(Path::new(name)) {
            return Err(format!("`{name}` is no path of a `.wasm` file, and there is no registry to look it up in"));
        }
        let bytes =
            sandbox.read_package(&self.path_of(flow).with_file_name(name)).map_err(|error| error.to_string())?;
        sandbox.load_package(&bytes).map_err(|error| format!("`{name}`: {error}"))
    }

    pub(crate) fn explain(&self, problems: &Problems) -> anyhow::Error {
        explain(&problems.0, |flow| self.path_of(flow))
    }

    pub(crate) fn path_of(&self, flow: &str) -> &Path {
        self.flows.iter().position(|known| known.uuid == flow).map_or(Path::new("-"), |position| &self.paths[position])
    }
}
