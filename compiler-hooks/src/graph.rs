//! Flows as numbered nodes. Unlike a plan, this bears with whatever is wrong with them.

use std::collections::{HashMap, HashSet};

use pointsman_flow::{Body, Edge, Flow, Node};

pub(crate) struct Graph<'a> {
    pub(crate) nodes: Vec<(&'a Flow, &'a Node)>,
    numbers: HashMap<(&'a str, &'a str), usize>,
}

fn or<'a>(given: &'a str, otherwise: &'a str) -> &'a str {
    if given.is_empty() { otherwise } else { given }
}

impl<'a> Graph<'a> {
    pub(crate) fn new(flows: &'a [Flow]) -> Self {
        let nodes: Vec<_> = flows.iter().flat_map(|flow| flow.nodes.iter().map(move |node| (flow, node))).collect();
        let numbers = nodes
            .iter()
            .enumerate()
            .rev()
            .map(|(number, (flow, node))| ((flow.uuid.as_str(), node.uuid.as_str()), number));
        Self { numbers: numbers.collect(), nodes }
    }

    pub(crate) fn node(&self, number: usize) -> &'a Node {
        self.nodes[number].1
    }

    /// Finds a node that the node `from` names. An empty `flow` means the flow of `from`.
    pub(crate) fn find(&self, from: usize, flow: &str, node: &str) -> Option<usize> {
        self.numbers.get(&(or(flow, &self.nodes.get(from)?.0.uuid), node)).copied()
    }

    /// The edges that are switched on and lead somewhere, each with its place in `next`.
    pub(crate) fn edges(&self, from: usize) -> impl Iterator<Item = (usize, &'a Edge, usize)> {
        let active = self.node(from).next.iter().enumerate().filter(|(_, edge)| edge.is_active());
        active.filter_map(move |(place, edge)| Some((place, edge, self.find(from, &edge.flow_id, &edge.node_id)?)))
    }

    pub(crate) fn dependencies(&self, join: usize) -> impl Iterator<Item = usize> {
        self.node(join).depends.iter().filter_map(move |id| self.find(join, "", id))
    }

    /// A GoTo's `from` and `end`.
    pub(crate) fn call(&self, goto: usize) -> [Option<usize>; 2] {
        let Body::Goto(call) = self.node(goto).body() else { return [None; 2] };
        [&call.from, &call.end].map(|target| self.find(goto, or(&target.flow_id, &call.from.flow_id), &target.node_id))
    }

    /// Says for each node whether edges and GoTos lead to it from one of `starts`.
    pub(crate) fn reached_from(&self, starts: &[usize]) -> Vec<bool> {
        let mut pending = starts.to_vec();
        let mut is_reached = vec![false; self.nodes.len()];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_reached[node], true) {
                pending.extend(self.edges(node).map(|(.., target)| target).chain(self.call(node)[0]));
            }
        }
        is_reached
    }

    /// The node whose outcome routes this one's edges: itself, or the end of what it calls.
    pub(crate) fn decider(&self, node: usize) -> usize {
        let mut seen = HashSet::new();
        std::iter::successors(Some(node), |node| self.call(*node)[1])
            .take_while(|node| seen.insert(*node))
            .last()
            .unwrap_or(node)
    }
}
