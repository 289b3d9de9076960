use std::path::PathBuf;

use anyhow::Result;
use pointsman::canvas::{Compiler, Palette};

use crate::files;

#[derive(clap::Args)]
#[command(next_help_heading = "Canvases")]
pub(crate) struct PaletteArgs {
    /// A folder of palette entries, beside the built-in ones. May be repeated
    #[arg(long, value_name = "DIR")]
    palette: Vec<PathBuf>,
    /// A JSON object from service names to topics
    #[arg(long, value_name = "FILE")]
    services: Option<PathBuf>,
}

impl PaletteArgs {
    pub(crate) fn palette(&self) -> Result<Palette> {
        let mut palette = Palette::built_in()?;
        self.palette.iter().try_for_each(|folder| palette.add_folder(folder))?;
        Ok(palette)
    }

    pub(crate) fn compiler(&self) -> Result<Compiler> {
        let services = self.services.as_deref().map(files::read_json).transpose()?;
        Ok(Compiler::new(self.palette()?).services(services.unwrap_or_default()))
    }
}
