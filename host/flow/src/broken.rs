//! The mark on a node that is set aside: it fails when a run reaches it.

use serde_json::Map;

use crate::{Flow, Node, NodeType, Problem};

/// The key in a node's `meta` that says why the node was set aside.
const BROKEN: &str = "pointsman.broken";

/// Why the node was set aside, if it was.
pub fn defect(node: &Node) -> Option<&str> {
    node.meta.get(BROKEN)?.as_str()
}

/// A problem for each node of a flow that is set aside.
pub fn defects(flow: &Flow) -> impl Iterator<Item = Problem> {
    let problem =
        |node: &Node| Some(Problem::new("broken-node", &flow.uuid, defect(node)?).at(&node.uuid, &node.title));
    flow.nodes.iter().filter_map(problem)
}

/// Makes the node fail with this message from now on, unless it has one already.
pub fn set_aside(node: &mut Node, why: &str) {
    let why = defect(node).unwrap_or(why).to_owned();
    *node = Node {
        // A flow may go on without a broken service, but never without a wait.
        kind: if node.wait().is_some() { NodeType::Void } else { node.kind },
        title: std::mem::take(&mut node.title),
        meta: Map::from_iter([(BROKEN.to_owned(), why.into())]),
        next: std::mem::take(&mut node.next),
        depends: std::mem::take(&mut node.depends),
        ..Node::void(&node.uuid)
    };
}
