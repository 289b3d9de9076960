use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use pointsman_flow::drafts::{self, Drafts};
use pointsman_flow::{Flow, Problem};
use pointsman_hooks::{Canvas, FormChecker};
use pointsman_sandbox::{Limits, Sandbox};

use crate::options::{PaletteArgs, options_with};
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
    let text = files::read(&args.canvas)?;
    let name = files::name(&args.canvas);
    let canvas = Canvas::parse(&text).context(name.clone())?.or_id(&flows::id_of(&args.canvas));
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
        terminal::report(&flows::explain(&problems, |_| &args.canvas));
        return Ok(Outcome::Failed);
    }
    warnings.extend(drafts::defects(&flow));
    flows::warn(&warnings, |_| &args.canvas);
    files::write(&args.output, serde_json::to_string_pretty(&flow)? + "\n").map(|()| Outcome::Passed)
}

fn mistakes_in_forms(flow: &Flow) -> Result<Vec<Problem>> {
    let sandbox = Sandbox::with_options(options_with(Limits::default())?)?;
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
