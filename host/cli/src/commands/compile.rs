use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman_hooks::Canvas;

use crate::options::PaletteArgs;
use crate::{Outcome, files, flows, terminal};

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

pub(crate) fn main(args: &Args) -> Result<Outcome> {
    let (text, name) = (files::read(&args.canvas)?, files::name(&args.canvas));
    let canvas = Canvas::parse(&text).context(name.clone())?.or_id(&flows::id_of(&args.canvas));
    ensure!(Canvas::is_one(&text), "{name} is no canvas: that has `edges`, and `nodes` with an `id` each");
    let mut compiler = args.palette.compiler()?;
    if !files::is_standard_stream(&args.output) {
        let folder = Path::new(".").join(&args.output).with_file_name(".").canonicalize();
        compiler = compiler.flow_folder(folder.with_context(|| format!("cannot write `{}`", args.output.display()))?);
    }
    match compiler.compile(&canvas) {
        Ok(flow) => files::write(&args.output, serde_json::to_string_pretty(&flow)? + "\n").map(|()| Outcome::Passed),
        Err(problems) => {
            terminal::report(&flows::explain(&problems.0, |_| &args.canvas));
            Ok(Outcome::Failed)
        }
    }
}
