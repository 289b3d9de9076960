//! An explanation for a terminal. It is read as JSON, which is how one comes from a host.

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use crate::terminal::{BAD, BOLD, DIM, GOOD, PLAIN, WARNING, paint, show};

const WIDEST_PATH: usize = 40;

#[derive(Deserialize)]
struct Explanation {
    title: String,
    summary: String,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    title: String,
    caption: String,
    lines: Vec<Line>,
}

#[derive(Deserialize)]
struct Line {
    label: String,
    tone: String,
    text: String,
    path: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
}

pub(crate) fn show_all(explanation: &Value) -> Result<()> {
    let Explanation { title, summary, steps } = Explanation::deserialize(explanation)?;
    show(format!("{}  {}", paint(BOLD, title), paint(DIM, summary)))?;
    for step in steps {
        let caption = if step.caption.is_empty() { String::new() } else { format!("  ({})", step.caption) };
        show(format!("\n{}{}", paint(BOLD, &step.title), paint(DIM, caption)))?;
        let widths = step.lines.iter().filter_map(|line| Some(line.path.as_ref()?.chars().count().min(WIDEST_PATH)));
        let (width, mut last_label) = (widths.max().unwrap_or(0), "");
        for line in &step.lines {
            let text = match line.path.as_ref().zip(line.kind.as_ref()) {
                Some((path, kind)) => format!("{path:width$}  {kind:7}  {}", line.text),
                // Indented, the second line of a log cannot pass for one of ours.
                None => line.text.replace('\n', "\n           "),
            };
            let style = match line.tone.as_str() {
                "good" => GOOD,
                "dim" => DIM,
                "warning" => WARNING,
                "bad" => BAD,
                _ => PLAIN,
            };
            let label = if std::mem::replace(&mut last_label, &line.label) == line.label { "" } else { &line.label };
            show(format!("  {} {}", paint(DIM, format!("{label:8}")), paint(style, text.trim_end())))?;
        }
    }
    Ok(())
}
