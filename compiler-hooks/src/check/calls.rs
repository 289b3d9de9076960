//! GoTos that have edges, and that control never comes back to.

use std::collections::HashMap;

use pointsman_flow::{Body, EXCEPTION};

use super::{Report, Severity};

/// Each place that is called costs a search of all nodes and edges. Past this many steps, an `end` is taken to be reached.
const MOST_STEPS: usize = 2_000_000;

pub(super) fn check(report: &mut Report) {
    let (graph, mut searches) = (report.graph, HashMap::new());
    let size: usize = graph.nodes.iter().map(|(_, node)| 1 + node.next.len()).sum();
    for (number, (_, node)) in graph.nodes.iter().enumerate() {
        let (Body::Goto(call), [Some(from), end]) = (node.body(), graph.call(number)) else { continue };
        if graph.edges(number).all(|(_, edge, _)| edge.tags == [EXCEPTION]) {
            continue;
        }
        let may_search = searches.contains_key(&from) || searches.len() * size < MOST_STEPS;
        let why = match end {
            None if call.end.node_id.is_empty() => "it has no `end`".to_owned(),
            Some(end) if may_search && !searches.entry(from).or_insert_with(|| graph.reached_from(&[from]))[end] => {
                format!("no edge leads from `{}` to its end, `{}`", call.from.node_id, call.end.node_id)
            }
            _ => continue,
        };
        report.add(Severity::Warning, "call-never-returns", number, format!("its edges never fire, as {why}"));
    }
}
