use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman::Problem;
use pointsman::canvas::{Canvas, FormChecker};
use pointsman::document::Document;
use pointsman_flow::drafts;
use pointsman_flow::drafts::Drafts;

use crate::options::{PaletteArgs, default_sandbox};
use crate::{Exit, files, terminal};

/// Turn a canvas, as a Vue Document editor saves it, into a flow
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
    let text = files::read(&args.canvas)?;
    let name = files::name(&args.canvas);
    let canvas = Canvas::parse(&text).context(name.clone())?.or_id(&files::stem(&args.canvas));
    ensure!(Canvas::is_one(&text), "{name} is no canvas: that has `edges`, and `nodes` with an `id` each");
    let mut compiler = args.palette.compiler()?;
    if !files::is_standard_stream(&args.output) {
        let folder = Path::new(".").join(&args.output).with_file_name(".").canonicalize();
        compiler = compiler.flow_folder(folder.with_context(|| format!("cannot write `{}`", args.output.display()))?);
    }
    // Forms are judged even if other nodes are at fault, so that every error comes at once.
    let (flow, mut problems) = match compiler.compile(&canvas) {
        Ok(flow) => (flow, Vec::new()),
        Err(problems) => (compiler.compile_what_is_sound(&canvas).0, problems.0),
    };
    let drafts = Drafts::of(&flow);
    let (mut warnings, errors): (Vec<_>, Vec<_>) =
        mistakes_in_forms(&flow)?.into_iter().partition(|problem| drafts.contains(&problem.node));
    problems.extend(errors);
    if !problems.is_empty() {
        problems.iter().for_each(|problem| terminal::error(format!("{name}: {problem}")));
        return Ok(Exit::Failed);
    }
    warnings.extend(drafts::defects(&flow));
    warnings.iter().for_each(|problem| terminal::warn(format!("{name}: {problem}")));
    files::write(&args.output, serde_json::to_string_pretty(&flow)? + "\n").map(|()| Exit::Passed)
}

fn mistakes_in_forms(flow: &Document) -> Result<Vec<Problem>> {
    let sandbox = default_sandbox()?;
    let mut forms = FormChecker::new(&sandbox);
    let mut problems = Vec::new();
    for node in &flow.nodes {
        let mistakes = forms.mistakes(node).unwrap_or_else(|why| {
            terminal::warn(format!("the form of `{}` is not checked: {why}", node.uuid));
            Vec::new()
        });
        let problem = |why| Problem::new("bad-field", &flow.uuid, why).at(&node.uuid, &node.title);
        problems.extend(mistakes.into_iter().map(problem));
    }
    Ok(problems)
}
