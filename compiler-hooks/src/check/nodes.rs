//! Checks of single nodes, and of which can be reached.

use std::collections::{BTreeSet, HashMap, HashSet};

use pointsman_base::{Setting, json};
use pointsman_flow::drafts::Drafts;
use pointsman_flow::{Body, EXCEPTION, Flow, JsonPath, Node, NodeType, drafts, has_placeholder};
use serde_json::Value;

use super::{Finding, Report, Severity};

fn holds_placeholder(value: &Value) -> bool {
    match value {
        Value::String(text) => has_placeholder(text),
        Value::Array(items) => items.iter().any(holds_placeholder),
        Value::Object(members) => members.values().any(holds_placeholder),
        _ => false,
    }
}

/// `decider` is the node itself, or the one that ends it if it is a GoTo.
fn may_fire_every_branch(decider: &Node, node: &Node) -> bool {
    let must_route =
        |node: &Node| node.meta.get("must_route").is_some_and(|given| json::boolean_or_text(given).unwrap_or(false));
    let is_peer = decider.calls_a_peer();
    let fired = node.next.iter().filter(|edge| edge.is_active() && edge.tags != [EXCEPTION]);
    let branches: HashSet<BTreeSet<_>> = fired.map(|edge| edge.tags.iter().collect()).collect();
    is_peer && branches.len() > 1 && !must_route(decider) && !must_route(node)
}

pub(super) fn check(report: &mut Report) {
    for (number, (_, node)) in report.graph.nodes.iter().enumerate() {
        if let Some(why) = drafts::defect(node) {
            report.add(Severity::Error, "broken-node", number, why.to_owned());
        }
        let decides = node.kind == NodeType::Contract
            || matches!(node.kind, NodeType::Extrinsic | NodeType::Plugin) && node.has_tagged_edges();
        if decides && JsonPath::parse(&node.scope).is_ok_and(|scope| !scope.is_singular()) {
            let message = format!(
                "the scope `{}` can find many locations, but the first that routes decides for all",
                node.scope
            );
            report.add(Severity::Warning, "routes-over-many", number, message);
        }
        if may_fire_every_branch(report.graph.node(report.graph.decider(number)), node) {
            let message = "if its answer names no tags, branches with different tags all fire; \
                           add `\"must_route\": true` to its `meta`, so that it fails instead";
            report.add(Severity::Warning, "may-fire-every-branch", number, message.to_owned());
        }
        let op = match node.body() {
            Body::Extrinsic(call) => &call.op,
            Body::Wait(wait) => wait.op,
            _ => continue,
        };
        for (name, _) in op.iter().filter(|(_, value)| !value.is_string() && holds_placeholder(value)) {
            let message =
                format!("a placeholder inside `op.{name}` is sent as written: only top-level strings are resolved");
            report.add(Severity::Warning, "nested-placeholder", number, message);
        }
    }
}

/// What is wrong with a draft that no run reaches keeps nothing from running.
pub(super) fn excuse_drafts(report: &mut Report, flows: &[Flow], starts: &[usize]) {
    let is_reached = report.graph.reached_from(starts);
    let drafts: HashMap<_, _> = flows.iter().map(|flow| (&flow.uuid, Drafts::of(flow))).collect();
    let unreached = report.graph.nodes.iter().zip(is_reached).filter(|(_, is_reached)| !is_reached);
    let ids = unreached.map(|((flow, node), _)| (&flow.uuid, &node.uuid));
    let excused: HashSet<_> = ids
        .filter(|(flow, node)| drafts[flow].contains(node))
        .map(|(flow, node)| (flow.as_str(), node.as_str()))
        .collect();
    for Finding { level, code, place, .. } in &mut report.findings {
        let node = (place.flow.as_deref().unwrap_or_default(), place.node.as_deref().unwrap_or_default());
        if *level == Severity::Error && code != "duplicate-node" && excused.contains(&node) {
            *level = Severity::Warning;
        }
    }
}

/// Reports the nodes that no start leads to. It looks only at the flow that runs, since others may be called in part.
pub(super) fn check_reach(report: &mut Report, starts: &[usize]) {
    let (graph, Some(first)) = (report.graph, starts.first()) else { return };
    let is_reached = graph.reached_from(starts);
    let start = &graph.node(*first).uuid;
    for node in 0..graph.nodes[0].0.nodes.len() {
        if !is_reached[node] {
            report.add(
                Severity::Warning,
                "unreachable-node",
                node,
                format!("no edge leads here from the start, `{start}` ({})", report.name_of(Setting::Starts)),
            );
        } else if let Some(absent) =
            graph.dependencies(node).find(|dependency| !is_reached[*dependency] || *dependency == node)
        {
            let message = format!("it waits for `{}`, which cannot run before it", graph.node(absent).uuid);
            report.add(Severity::Error, "join-cannot-complete", node, message);
        }
    }
}
