//! Flows from files, with every problem put down to its file.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use pointsman_flow::{Flow, Plan, Problems};
use pointsman_nats::LoadedFlow;
use pointsman_sandbox::{Package, Rule, Sandbox};

use crate::files;

/// The flow to run, then those that it calls.
pub(crate) struct FlowFiles(Vec<(PathBuf, Flow)>);

impl FlowFiles {
    pub(crate) fn read<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<Self> {
        let read = |path: &PathBuf| {
            let mut flow: Flow = files::read_json(path)?;
            if flow.uuid.is_empty() {
                flow.uuid = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            }
            Ok((path.clone(), flow))
        };
        paths.into_iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn flows(&self) -> Vec<Flow> {
        self.0.iter().map(|(_, flow)| flow.clone()).collect()
    }

    pub(crate) fn load(&self, sandbox: &Sandbox) -> Result<LoadedFlow> {
        let loaded = Plan::new(self.flows())
            .and_then(|plan| LoadedFlow::new(plan, sandbox, &mut |flow, name| self.package(sandbox, flow, name)));
        loaded.map_err(|problems| self.explain(&problems))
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
        let lines = problems.0.iter().map(|problem| format!("{}: {problem}", files::name(self.path_of(&problem.flow))));
        anyhow!(lines.collect::<Vec<_>>().join("\n"))
    }

    fn path_of(&self, flow: &str) -> &Path {
        self.0.iter().find(|(_, known)| known.uuid == flow).map_or(Path::new("-"), |(path, _)| path)
    }
}
