use std::path::PathBuf;

use anyhow::Result;
use pointsman::Sandbox;
use pointsman::author::Workbench;
use pointsman::canvas::{Compiler, Palette};

use crate::files;

#[derive(clap::Args)]
#[command(next_help_heading = "Canvases")]
pub(crate) struct PaletteArgs {
    /// A folder of palette entries, beside the built-in ones. May be repeated
    #[arg(long, value_name = "DIR")]
    pub(crate) palette: Vec<PathBuf>,
    /// A JSON object from service names to topics
    #[arg(long, value_name = "FILE")]
    pub(crate) services: Option<PathBuf>,
}

impl PaletteArgs {
    pub(crate) fn compiler(&self) -> Result<Compiler> {
        let mut palette = Palette::built_in()?;
        self.palette.iter().try_for_each(|folder| palette.add_folder(folder))?;
        let services = self.services.as_deref().map(files::read_json).transpose()?;
        Ok(Compiler::new(palette).services(services.unwrap_or_default()))
    }

    /// A workbench on the command line's files, with this palette.
    pub(crate) fn bench(&self, sandbox: &Sandbox) -> Result<Workbench> {
        Ok(Workbench::with_compiler(sandbox, &files::all(), self.compiler()?))
    }
}
