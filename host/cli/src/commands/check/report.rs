//! Findings, for people or as JSON.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use pointsman::canvas::{Finding, Severity};
use serde_json::{Value, json};

use crate::terminal::{BAD, DIM, GOOD, PLAIN, WARNING, paint, print, say, show};

/// Of one kind in one table. A table of thousands of rows can have as many.
const MOST_SHOWN: usize = 20;

pub(super) fn count(findings: &[Finding], level: Severity) -> usize {
    findings.iter().filter(|finding| finding.level == level).count()
}

pub(super) fn print_json(findings: &[Finding]) -> Result<()> {
    let as_json = |Finding { level, problem, row, example, .. }: &Finding| {
        let mut found = json!({"level": level, "code": problem.code, "flow": problem.flow, "node": problem.node, "message": problem.message});
        if row.is_some() || example.is_some() {
            found["row"] = json!(row);
            found["example"] = json!(example);
        }
        found
    };
    Ok(print(findings.iter().map(as_json).collect::<Value>())?)
}

/// `file_of` is given a flow's id.
pub(super) fn show_all<'a>(findings: &[Finding], file_of: impl Fn(&str) -> &'a Path) -> Result<()> {
    let mut counts = HashMap::new();
    let mut left_out = 0;
    for Finding { level, problem, example, .. } in findings {
        let count = counts.entry((problem.code, &problem.flow, &problem.node)).or_insert(0);
        *count += 1;
        if *count > MOST_SHOWN && example.is_some() {
            left_out += 1;
            continue;
        }
        let (style, name) = match level {
            Severity::Error => (BAD, "error"),
            Severity::Warning => (WARNING, "warning"),
            Severity::Info => (DIM, "info"),
        };
        let text = format!("{}: {problem}", file_of(&problem.flow).display());
        show(format!("{}: {}", paint(style, format!("{name}[{}]", problem.code)), paint(PLAIN, text)))?;
        example.iter().try_for_each(|example| show(paint(DIM, format!("  example: {example}"))))?;
    }
    if left_out > 0 {
        show(paint(DIM, format!("and {left_out} more of those kinds (--json)")))?;
    }
    say(match [Severity::Error, Severity::Warning].map(|level| count(findings, level)) {
        [0, 0] => paint(GOOD, "no mistake found"),
        [errors, warnings] => format!("{errors} error(s), {warnings} warning(s)"),
    });
    Ok(())
}
