use std::path::PathBuf;

use pointsman_base::{Error, Finding, Severity, files, json};
use pointsman_flow::drafts::{self, Drafts};
use pointsman_flow::{Flow, Problem};
use pointsman_hooks::{Canvas, FormChecker};
use pointsman_rules::ReadOptions;
use pointsman_runner::FlowFiles;
use serde::{Deserialize, Serialize};

use crate::{Operation, Workbench};

/// Turn a canvas, as a Vue Flow editor saves it, into a flow
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Compile {
    /// The canvas's file. It may be left out if there is only one file.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
}

/// What became of a canvas.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Compiled {
    /// The flow. There is none if any finding is an error.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub flow: Option<Flow>,
    /// Its errors, or else a warning for each unfinished node. Such a node fails if a run gets to it.
    pub findings: Vec<Finding>,
}

impl Operation for Compile {
    const NAME: &str = "compile";
    type Output = Compiled;

    fn run(&self, bench: &Workbench) -> Result<Compiled, Error> {
        let [path] = &bench.subject(&self.paths, &ReadOptions::default())?[..] else {
            return Err(Error::input("only one canvas is compiled at a time"));
        };
        let (name, text) = (files::name(path), bench.files.read_text(path, files::DOCUMENT)?);
        let canvas = Canvas::parse(&text).map_err(|why| why.about(&name))?.or_id(&files::stem(path));
        if !Canvas::is_one(&text) {
            return Err(Error::input(format!("{name} is no canvas: that has `edges`, and `nodes` with an `id` each")));
        }
        // Forms are judged even if other nodes are at fault, so that every error comes at once.
        let (mut flow, mut errors) = match bench.compiler.compile(&canvas) {
            Ok(flow) => (flow, Vec::new()),
            Err(problems) => (bench.compiler.compile_what_is_sound(&canvas).0, problems.0),
        };
        let mut warnings = Vec::new();
        judge_forms(bench, &flow, &mut errors, &mut warnings);
        warnings.extend(drafts::defects(&flow));
        if !bench.files.is_on_disk() {
            _ = FlowFiles::name_by_type(&mut flow, &bench.compiler);
        }
        let (flow, problems, level) =
            if errors.is_empty() { (Some(flow), warnings, Severity::Warning) } else { (None, errors, Severity::Error) };
        let finding = |problem: &Problem| {
            let mut finding = problem.finding(bench.compiler.spelling()).with_level(level);
            finding.place.file = Some(path.display().to_string());
            finding
        };
        Ok(Compiled { flow, findings: problems.iter().map(finding).collect() })
    }
}

/// A mistake in the form of a node that no start leads to is only a warning.
fn judge_forms(bench: &Workbench, flow: &Flow, errors: &mut Vec<Problem>, warnings: &mut Vec<Problem>) {
    let (mut forms, drafts) = (FormChecker::new(&bench.sandbox), Drafts::of(flow));
    for node in &flow.nodes {
        let problem = |code, why: String| Problem::new(code, &flow.uuid, why).at(&node.uuid, &node.title);
        match forms.mistakes(node) {
            Ok(mistakes) => {
                let problems = if drafts.contains(&node.uuid) { &mut *warnings } else { &mut *errors };
                problems.extend(mistakes.into_iter().map(|why| problem("bad-field", why)));
            }
            Err(why) => warnings.push(problem("form-unchecked", format!("its form is not checked: {why}"))),
        }
    }
}
