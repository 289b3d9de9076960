//! What a check has found so far.

use pointsman_flow::Problem;
use serde::Serialize;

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
}

impl From<Problem> for Finding {
    fn from(problem: Problem) -> Self {
        Self { level: Severity::Error, problem }
    }
}

pub(super) struct Report<'a> {
    pub(super) graph: &'a Graph<'a>,
    pub(super) findings: Vec<Finding>,
}

impl Report<'_> {
    pub(super) fn add(&mut self, level: Severity, code: &'static str, node: usize, message: String) {
        let (flow, node) = self.graph.nodes[node];
        self.findings
            .push(Finding { level, problem: Problem::new(code, &flow.uuid, message).at(&node.uuid, &node.title) });
    }
}
