//! A run for an editor to draw: the graph that ran, and what each visit did there.

use std::collections::{HashMap, HashSet};

use pointsman_flow::{Body, Node, Plan};
use pointsman_rules::SheetAccount;
use pointsman_runner::{Detail, Record, Visit};
use serde::Serialize;
use serde_json::Value;

use super::steps::MOST_CHANGES;
use crate::words;

/// The graph of a run, without the inside of any node.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Drawing {
    /// The id of the flow that ran.
    pub flow: String,
    /// How the run ended: `completed`, `failed` or `stopped`. One that is under way has none.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub status: Option<pointsman_flow::run::Status>,
    /// Its first context.
    pub context: Value,
    /// The nodes of that flow, and of those that it calls. Edges and visits name a node by its place here.
    pub nodes: Vec<DrawnNode>,
    /// There is one for each step.
    pub visits: Vec<DrawnVisit>,
    /// The run as a case of a test file, if it is over and can be repeated.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Object>))]
    pub case: Option<Value>,
}

/// One node. If the reader may not know of it, all its members are empty.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DrawnNode {
    /// The id of its flow.
    pub flow: String,
    /// Its id.
    pub id: String,
    /// Its title, or else its id.
    pub title: String,
    /// The type of its palette's entry, or else words such as `table`, `wait` or `join`. A void node has none.
    pub kind: String,
    /// The name or the path of its rule, if it names one.
    pub rule: Option<String>,
    /// Its edges that are switched on.
    pub next: Vec<DrawnEdge>,
}

/// A way out of a node.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DrawnEdge {
    /// The node that it leads to.
    pub to: usize,
    /// Its tags.
    pub tags: Vec<String>,
}

/// What one visit did.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DrawnVisit {
    /// Its node.
    pub node: usize,
    /// The edges that it took. The node that ends a GoTo takes the GoTo's.
    pub taken: Vec<DrawnEdge>,
    /// Why it failed, if it did.
    pub error: Option<String>,
    /// What each sheet of its table did, in the pass that decided.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<crate::evaluate::described::SheetAccount>))]
    pub sheets: Vec<SheetAccount>,
    /// The first of its changes to the context.
    pub changes: Vec<DrawnChange>,
}

/// One place in the context that a visit changed.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct DrawnChange {
    /// Its JSONPath.
    pub path: String,
    /// The JSON of the value before, if there was one. A long one is cut short.
    pub old: Option<String>,
    /// The same for the value after.
    pub new: Option<String>,
}

fn kind_of(flow: &pointsman_flow::Flow, node: &Node) -> String {
    let is_start = flow.info.get("startNode").is_some_and(|start| *start == node.uuid);
    let own = match words::kind_of(node) {
        "" if is_start => "start",
        "" if !node.depends.is_empty() => "join",
        words => words,
    };
    node.meta.get("palette").and_then(|palette| palette["type"].as_str()).unwrap_or(own).to_owned()
}

impl Drawing {
    pub(super) fn of(record: &Record, plan: &Plan, visits: &[Visit], detail: Detail) -> Self {
        let places: HashMap<_, _> = plan.nodes().map(|(flow, node)| (flow, node.uuid.as_str())).zip(0..).collect();
        let nodes =
            plan.flows().iter().flat_map(|flow| std::iter::repeat(flow).zip(&flow.nodes)).map(|(flow, node)| {
                let next = node.next.iter().filter(|edge| edge.is_active()).filter_map(|edge| {
                    let into = if edge.flow_id.is_empty() { &flow.uuid } else { &edge.flow_id };
                    Some(DrawnEdge {
                        to: *places.get(&(into.as_str(), edge.node_id.as_str()))?,
                        tags: edge.tags.clone(),
                    })
                });
                let path = match node.body() {
                    Body::Rule(body) if body.names_package() && !body.logic_rule.contains(':') => {
                        Some(&*body.logic_rule)
                    }
                    _ => None,
                };
                DrawnNode {
                    flow: flow.uuid.clone(),
                    id: node.uuid.clone(),
                    title: node.label().to_owned(),
                    kind: kind_of(flow, node),
                    rule: node.rule_origin().map(|(name, _)| name).or(path).map(str::to_owned),
                    next: next.collect(),
                }
            });
        let show = |value: &Option<Value>| value.as_ref().map(|value| detail.show(Some(value)));
        let drawn = |visit: &Visit| DrawnVisit {
            node: visit.node,
            taken: (visit.edges.iter().filter(|edge| edge.is_taken))
                .map(|edge| DrawnEdge { to: edge.to, tags: edge.tags.clone() })
                .collect(),
            error: visit.error.clone(),
            sheets: visit.passes.last().map(|pass| pass.sheets.clone()).unwrap_or_default(),
            changes: (visit.changes.iter().take(if detail == Detail::Full { usize::MAX } else { MOST_CHANGES }))
                .map(|change| DrawnChange { path: change.path.clone(), old: show(&change.old), new: show(&change.new) })
                .collect(),
        };
        Self {
            flow: record.flow.clone(),
            status: record.status(),
            context: record.context.clone(),
            nodes: nodes.collect(),
            visits: visits.iter().map(drawn).collect(),
            case: record.to_case(&record.pid).ok(),
        }
    }

    /// Leaves of the flows and rules that a reader may call but not read only what a concealed step tells.
    pub fn conceal(&mut self, may_read: impl Fn(&str) -> bool) {
        let is_open = |node: &DrawnNode| node.rule.iter().chain([&node.flow]).all(|name| may_read(name));
        self.case.take_if(|_| !self.nodes.iter().all(is_open));
        self.visits.iter_mut().filter(|visit| !is_open(&self.nodes[visit.node])).for_each(|visit| visit.sheets.clear());
        let visited = HashSet::<usize>::from_iter(self.visits.iter().map(|visit| visit.node));
        let beside = HashSet::<usize>::from_iter(visited.iter().flat_map(|own| &self.nodes[*own].next).map(|to| to.to));
        for (place, node) in self.nodes.iter_mut().enumerate().filter(|(_, node)| !may_read(&node.flow)) {
            if !visited.contains(&place) {
                let DrawnNode { flow, title, .. } = std::mem::take(node);
                if beside.contains(&place) {
                    *node = DrawnNode { flow, id: format!("#{place}"), title, ..DrawnNode::default() };
                }
            }
        }
    }
}
