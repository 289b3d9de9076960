//! The nodes of a canvas that no run reaches. Someone is still drawing them, so they may be broken.

use std::collections::HashSet;

use pointsman_flow::{Flow, Problem, drafts};

use crate::graph::Graph;
use crate::{Canvas, primitives};

/// Sets the unfinished nodes of a canvas aside in `flow`, which is what the canvas became. It returns that flow, and
/// the problems of the other nodes.
pub(crate) fn set_drafts_aside(canvas: &Canvas, mut flow: Flow, problems: Vec<Problem>) -> (Flow, Vec<Problem>) {
    let ids = unreached(canvas, &flow);
    drafts::allow(&mut flow, ids);
    let problems = drafts::set_aside_for(&mut flow, problems);
    let mut flows = vec![flow];
    drafts::settle(&mut flows, true);
    (flows.swap_remove(0), problems)
}

fn unreached(canvas: &Canvas, flow: &Flow) -> Vec<String> {
    let mut starts = Vec::from_iter((0..canvas.nodes.len()).filter(|at| canvas.nodes[*at].kind == primitives::START));
    // With no start node, a run may be meant to start wherever edges only leave.
    if starts.is_empty() {
        let entered: HashSet<_> = canvas.edges.iter().map(|edge| &edge.target).collect();
        let is_root = |at: &usize| !flow.nodes[*at].next.is_empty() && !entered.contains(&flow.nodes[*at].uuid);
        starts.extend((0..flow.nodes.len()).filter(is_root));
    }
    if starts.is_empty() {
        return Vec::new();
    }
    let is_reached = Graph::new(std::slice::from_ref(flow)).reached_from(&starts);
    flow.nodes.iter().zip(is_reached).filter(|(_, is_reached)| !is_reached).map(|(node, _)| node.uuid.clone()).collect()
}
