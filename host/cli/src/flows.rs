//! The flows and canvases that a command is given.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pointsman::FlowFiles;
use pointsman::canvas::Compiler;

use crate::files;
use crate::options::PaletteArgs;
use crate::registry::Names;

#[derive(clap::Args)]
pub(crate) struct FlowArgs {
    /// A flow, or a canvas
    #[arg(value_name = "FLOW")]
    main: PathBuf,
    /// A flow that it calls. May be repeated
    #[arg(long, value_name = "OTHER")]
    flow: Vec<PathBuf>,
}

impl FlowArgs {
    /// The file, if no other flow comes with it.
    pub(crate) fn lone(&self) -> Option<&Path> {
        self.flow.is_empty().then_some(&self.main)
    }

    pub(crate) fn read(&self, palette: &PaletteArgs, names: Option<&Names>) -> Result<FlowFiles> {
        read([&self.main].into_iter().chain(&self.flow).map(PathBuf::as_path), &palette.compiler()?, names)
    }
}

/// As the library does, but one of them may be `-`, or with `names` a flow's name in the registry.
pub(crate) fn read<'a>(
    paths: impl IntoIterator<Item = &'a Path>,
    compiler: &Compiler,
    names: Option<&Names>,
) -> Result<FlowFiles> {
    let mut all = FlowFiles::default();
    for path in paths {
        match names.zip(files::name_in_registry(path)) {
            Some((names, name)) => names.add_flow(&mut all, name, compiler)?,
            None => all.add(path, &files::name(path), &files::read(path)?, compiler)?,
        }
    }
    names.map_or(Ok(()), |names| names.complete(&mut all, compiler))?;
    Ok(all)
}
