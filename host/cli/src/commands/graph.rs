use std::io::BufRead;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use pointsman::Event;
use pointsman::canvas::Drawing;
use pointsman::front_end::json;

use crate::options::{FlowArgs, PaletteArgs};
use crate::{Exit, files};

/// Draw a flow, or one run of it
#[derive(clap::Args)]
#[command(after_help = "Example:\n  pointsman graph flow.json --events events.jsonl -o run.svg")]
pub(crate) struct Args {
    #[command(flatten)]
    flows: FlowArgs,
    /// The events of one run, from `pointsman run --events`
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
    /// The picture to write
    #[arg(short, long, value_name = "FILE", default_value = "-")]
    output: PathBuf,
    /// The picture's format [default: by the file's extension, or else mermaid]
    #[arg(long)]
    format: Option<Format>,
    #[command(flatten)]
    palette: PaletteArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mermaid,
    Dot,
    Svg,
}

pub(crate) fn main(args: &Args) -> Result<Exit> {
    let extension = args.output.extension().map(|extension| extension.to_string_lossy().to_lowercase());
    let format = match (args.format, extension.as_deref()) {
        (Some(format), _) => format,
        (_, Some("svg")) => Format::Svg,
        (_, Some("dot" | "gv")) => Format::Dot,
        (_, None | Some("mmd" | "mermaid" | "md" | "txt")) => Format::Mermaid,
        (_, Some(other)) => bail!("`.{other}` is none of `.svg`, `.dot` and `.mmd`; --format names one"),
    };
    let compiler = args.palette.compiler()?.spelled(pointsman::Spelling::Flags);
    let files = pointsman::FlowFiles::read_from(&files::all(), &args.flows.paths(), &compiler)?;
    files.check_compiled()?;
    let drawing = match &args.events {
        Some(path) => Drawing::of_run(files.flows(), &read_events(path)?).with_context(|| files::name(path))?,
        None => Drawing::of_flows(files.flows()),
    };
    let picture = match format {
        Format::Mermaid if extension.as_deref() == Some("md") => format!("```mermaid\n{}```\n", drawing.mermaid()),
        Format::Mermaid => drawing.mermaid(),
        Format::Dot => drawing.dot(),
        Format::Svg => drawing.svg()?,
    };
    files::write(&args.output, picture).map(|()| Exit::Passed)
}

fn read_events(path: &Path) -> Result<Vec<Event>> {
    let lines = (1..)
        .zip(files::open(path)?.lines())
        .filter(|(_, line)| !line.as_ref().is_ok_and(|line| line.trim().is_empty()));
    let read = |line: std::io::Result<String>| -> Result<Event> { Ok(json::parse(&line?)?) };
    lines.map(|(number, line)| read(line).with_context(|| format!("{}, line {number}", files::name(path)))).collect()
}
