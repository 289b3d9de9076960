//! `--with`: flows and rules that take the place of the recorded ones.

use std::path::Path;

use anyhow::Result;
use pointsman::record::{Replacement, Replayer};

use crate::options::{PaletteArgs, default_sandbox};
use crate::{files, flows};

#[derive(clap::Args)]
pub(crate) struct ChangeArgs {
    /// A changed flow, canvas or rule. NAME is the flow's id, or a node's id or package's name for a rule
    /// [default: the flow's own id, or the rule file's stem]. May be repeated
    #[arg(long, value_name = "[NAME=]FILE")]
    with: Vec<String>,
    #[command(flatten)]
    palette: PaletteArgs,
}

impl ChangeArgs {
    pub(crate) fn is_empty(&self) -> bool {
        self.with.is_empty()
    }

    pub(crate) fn replayer(&self) -> Result<Replayer> {
        let read = |given: &String| match given.split_once('=').filter(|_| !Path::new(given).exists()) {
            Some((name, path)) => Ok(self.read(Path::new(path))?.named(name)),
            None => self.read(Path::new(given)),
        };
        Ok(Replayer::new(&default_sandbox()?, self.with.iter().map(read).collect::<Result<_>>()?))
    }

    fn read(&self, path: &Path) -> Result<Replacement> {
        let compiler = self.palette.compiler()?;
        if files::is_standard_stream(path) {
            return Ok(Replacement::flow(flows::read([path], &compiler, None)?)?);
        }
        Ok(Replacement::read(path, &compiler)?)
    }
}
