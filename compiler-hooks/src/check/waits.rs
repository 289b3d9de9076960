//! Waits and retries that are well formed, and still do not do what they seem to.

use std::collections::HashSet;

use pointsman_flow::wait::{TIMEOUT, WaitFor};
use pointsman_flow::{EXCEPTION, Node, Retry};

use super::{Report, Severity};

fn has_edge(node: &Node, wanted: &str) -> bool {
    node.next.iter().any(|edge| edge.is_active() && edge.tags.iter().any(|tag| tag == wanted))
}

pub(super) fn check(report: &mut Report) {
    let graph = report.graph;
    let ends: HashSet<_> = (0..graph.nodes.len()).filter_map(|node| graph.call(node)[1]).collect();
    for (number, (_, node)) in graph.nodes.iter().enumerate() {
        if node.meta.get("retry").is_some_and(|retry| !retry.is_null()) && matches!(Retry::of(node), Ok(None)) {
            let message =
                "`meta.retry` does nothing: it is for a service or a plugin, and reads like `{\"attempts\": 5}`";
            report.add(Severity::Warning, "retry-ignored", number, message.to_owned());
        }
        // What ends a GoTo routes the GoTo's edges.
        if let Some(wait) = graph.node(graph.decider(number)).wait().filter(|_| !ends.contains(&number)) {
            check_edges(report, number, wait);
        }
    }
}

fn check_edges(report: &mut Report, number: usize, wait: WaitFor) {
    let node = report.graph.node(number);
    if wait.signal.is_none() && node.has_tagged_edges() {
        let message = "it waits for no signal, so it ends without tags, and all its tagged edges fire";
        report.add(Severity::Warning, "timer-with-tags", number, message.to_owned());
    } else if wait.signal.is_some() && wait.has_deadline() && !has_edge(node, TIMEOUT) {
        let level = if has_edge(node, EXCEPTION) { Severity::Warning } else { Severity::Error };
        let message = format!("it has a deadline but no `{TIMEOUT}` edge, so it fails if no signal comes in time");
        report.add(level, "deadline-without-edge", number, message);
    }
}
