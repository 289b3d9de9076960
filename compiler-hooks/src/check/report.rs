//! What a check has found so far.

use pointsman_flow::Problem;
use pointsman_tables::Code;
use serde::Serialize;
use serde_json::Value;

use crate::graph::Graph;

/// How sure it is that something is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The flow, or a part of it, cannot run.
    Error,
    /// It runs, but probably not as its author meant.
    Warning,
    /// Something could not be checked.
    Info,
}

/// One result of a check.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// How sure it is.
    pub level: Severity,
    /// What and where.
    pub problem: Problem,
    /// The row of a decision table that it is about.
    pub row: Option<u32>,
    /// For a decision table, a scope that shows it.
    pub example: Option<Value>,
}

/// It names no flow or node yet.
impl From<&pointsman_tables::Finding> for Finding {
    fn from(found: &pointsman_tables::Finding) -> Self {
        Self {
            level: if found.code == Code::Overlap { Severity::Info } else { Severity::Warning },
            problem: Problem::new(found.code.name(), "", &found.message),
            row: found.row,
            example: found.example.clone(),
        }
    }
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self { level: Severity::Error, problem, row: None, example: None }
    }
}

pub(super) struct Report<'a> {
    pub(super) graph: &'a Graph<'a>,
    pub(super) findings: Vec<Finding>,
}

impl Report<'_> {
    pub(super) fn add(&mut self, level: Severity, code: &'static str, node: usize, message: String) {
        let (flow, node) = self.graph.nodes[node];
        let problem = Problem::new(code, &flow.uuid, message).at(&node.uuid, &node.title);
        self.findings.push(Finding { level, ..problem.into() });
    }
}
