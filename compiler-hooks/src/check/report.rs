//! What a check has found so far.

use pointsman_base::{Finding, Place, Setting, Severity, Spelling};
use pointsman_flow::Problem;

use crate::graph::Graph;

pub(super) struct Report<'a> {
    pub(super) graph: &'a Graph<'a>,
    pub(super) spelling: Spelling,
    pub(super) findings: Vec<Finding>,
}

impl Report<'_> {
    pub(super) fn name_of(&self, setting: Setting) -> &'static str {
        setting.name(self.spelling)
    }

    pub(super) fn place_of(&self, node: usize) -> Place {
        let (flow, node) = self.graph.nodes[node];
        Place::default().in_node(&flow.uuid, &node.uuid, &pointsman_base::json::excerpt(&node.title))
    }

    pub(super) fn add(&mut self, level: Severity, code: &'static str, node: usize, message: String) {
        self.findings.push(Finding::error(code, message, self.place_of(node)).with_level(level));
    }

    pub(super) fn add_problem(&mut self, problem: &Problem) {
        self.findings.push(problem.finding(self.spelling));
    }
}
