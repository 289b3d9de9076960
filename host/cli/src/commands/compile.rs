use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pointsman::author::{Compile, Operation, Workbench};

use crate::options::{PaletteArgs, default_sandbox};
use crate::{Exit, files, terminal};

/// Turn a canvas, as a Vue Flow editor saves it, into a flow
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  pointsman compile canvas.json --palette palette/ --services services.json -o compiled.json"
)]
pub(crate) struct Args {
    /// The canvas
    canvas: PathBuf,
    /// The flow to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    #[command(flatten)]
    palette: PaletteArgs,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let mut compiler = args.palette.compiler()?;
    if !files::is_standard_stream(&args.output) {
        let folder = Path::new(".").join(&args.output).with_file_name(".").canonicalize();
        compiler = compiler.flow_folder(folder.with_context(|| format!("cannot write `{}`", args.output.display()))?);
    }
    let bench = Workbench::with_compiler(&default_sandbox()?, &files::all(), compiler);
    let compiled = Compile { paths: vec![args.canvas.clone()] }.run(&bench)?;
    let Some(flow) = compiled.flow else {
        compiled.findings.iter().for_each(terminal::error);
        return Ok(Exit::Failed);
    };
    compiled.findings.iter().for_each(terminal::warn);
    files::write(&args.output, serde_json::to_string_pretty(&flow)? + "\n").map(|()| Exit::Passed)
}
