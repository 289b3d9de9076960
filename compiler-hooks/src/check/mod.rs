//! Mistakes that show without running anything.

mod branches;
mod calls;
mod dominators;
mod forms;
mod nodes;
mod report;
mod scopes;
mod tables;
mod tags;
mod waits;

use std::collections::{HashMap, HashSet};

use pointsman_base::{Error, Finding, Severity};
use pointsman_flow::{Body, Flow, Plan, Problem, drafts};
use pointsman_rules::{Rule, Sandbox, Schema};

use crate::graph::Graph;
use report::Report;

/// Checks a flow, with those that it calls.
#[must_use]
pub struct Checker<'a> {
    flows: &'a [Flow],
    starts: Vec<String>,
    plugin_tags: HashMap<(String, String), Vec<String>>,
    schemas: scopes::Schemas,
}

impl<'a> Checker<'a> {
    /// The first flow is the one that runs.
    pub fn new(flows: &'a [Flow]) -> Self {
        Self { flows, starts: Vec::new(), plugin_tags: HashMap::new(), schemas: HashMap::new() }
    }

    /// Sets the nodes that runs start at. The default is the first node that no edge enters.
    pub fn starts(self, starts: Vec<String>) -> Self {
        Self { starts, ..self }
    }

    /// The tags that a plugin declares for an action.
    pub fn plugin_tags(mut self, subject_prefix: &str, action: &str, tags: Vec<String>) -> Self {
        self.plugin_tags.insert((subject_prefix.to_owned(), action.to_owned()), tags);
        self
    }

    /// The schema of a flow's context, or why it cannot be read, in place of the flow's `info.context_schema`.
    pub fn context_schema(mut self, flow: &str, schema: Result<Schema, Error>) -> Self {
        self.schemas.insert(flow.to_owned(), schema);
        self
    }

    /// Every finding, errors first. Rules are compiled, but never evaluated.
    /// `package` is given a flow's id and the name in a `wasm` node.
    pub fn check(&self, sandbox: &Sandbox, package: &mut dyn FnMut(&str, &str) -> Result<Rule, Error>) -> Vec<Finding> {
        let flows = drafts::settled(self.flows, false);
        let graph = Graph::new(&flows);
        let mut report = Report { graph: &graph, spelling: sandbox.limits().spelling, findings: Vec::new() };
        Plan::problems(&flows).iter().for_each(|problem| report.add_problem(problem));
        let (tag_sets, rules) = tags::tag_sets(&mut report, sandbox, package, &self.plugin_tags);
        let forms = forms::check_operators(&mut report, sandbox);
        let mut scopes = scopes::Scopes::new(&mut report, &flows, sandbox, &self.schemas);
        let mut tables = tables::Tables::default();
        let mut without_default = HashSet::new();
        for (number, form) in forms.iter().enumerate() {
            let rule = rules.get(&number);
            scopes.check(&mut report, number, rule, form, rule.and_then(|rule| tables.of(rule)).as_deref());
            if rule.is_some_and(|rule| tables.check(&mut report, number, rule, form, &scopes)) {
                without_default.insert(number);
            }
        }
        tags::check(&mut report, &tag_sets, &without_default);
        nodes::check(&mut report);
        waits::check(&mut report);
        let starts = self.start_nodes(&mut report);
        nodes::check_reach(&mut report, &starts);
        calls::check(&mut report);
        branches::check(&mut report, &tag_sets, &starts);
        nodes::excuse_drafts(&mut report, &flows, &starts);
        report.findings.sort_by_key(|finding| finding.level);
        report.findings
    }

    fn start_nodes(&self, report: &mut Report) -> Vec<usize> {
        let graph = report.graph;
        let Some(main) = self.flows.first().filter(|main| !main.nodes.is_empty()) else { return Vec::new() };
        let mut named: Vec<_> = self.starts.iter().map(String::as_str).collect();
        named.extend(main.info.get("startNode").and_then(|start| start.as_str()).filter(|_| self.starts.is_empty()));
        if !named.is_empty() {
            for id in named.iter().filter(|id| graph.find(0, "", id).is_none()) {
                report.add_problem(&Problem::new(
                    "no-start",
                    &main.uuid,
                    format!("there is no node `{id}` to start at"),
                ));
            }
            return named.iter().filter_map(|id| graph.find(0, "", id)).collect();
        }
        let targets =
            |from| graph.node(from).next.iter().filter_map(move |edge| graph.find(from, &edge.flow_id, &edge.node_id));
        let entered: HashSet<_> =
            (0..graph.nodes.len()).flat_map(|from| targets(from).chain(graph.call(from)[0])).collect();
        let roots = (0..main.nodes.len()).filter(|node| !entered.contains(node));
        let likeliest = |node: &usize| {
            (
                graph.node(*node).uuid != "start",
                graph.node(*node).next.is_empty(),
                !matches!(graph.node(*node).body(), Body::None),
            )
        };
        vec![roots.min_by_key(likeliest).unwrap_or(0)]
    }
}
