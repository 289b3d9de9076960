//! Flows, checked and indexed for running.

use std::collections::HashSet;

use pointsman_base::{Error, Setting};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::Body;
use crate::context::Author;
use crate::planner::{self, Jump, Numbers, Planned, Planner};
use crate::{Flow, Node, Problem, Problems, drafts, mistakes};

/// A flow and those that it calls. Every edge in it has a target, and every path parses.
#[derive(Debug)]
pub struct Plan {
    flows: Vec<Flow>,
    numbers: Numbers,
    pub(crate) nodes: Vec<Planned>,
}

impl Plan {
    /// The first flow is the one that runs. The error holds every problem of every flow.
    pub fn new(flows: impl IntoIterator<Item = Flow>) -> Result<Self, Problems> {
        let flows: Vec<_> = flows.into_iter().collect();
        if flows.iter().any(|flow| !mistakes(flow).is_empty()) {
            return Err(Problems(Self::problems(&flows)));
        }
        Self::of_stored(flows)
    }

    /// Plans flows that were accepted before, perhaps by an earlier release. It refuses only what cannot run.
    pub fn of_stored(mut flows: Vec<Flow>) -> Result<Self, Problems> {
        drafts::settle(&mut flows, false);
        let (numbers, nodes) = Planner::plan(&flows, false).map_err(Problems)?;
        let mut plan = Self { flows, numbers, nodes };
        plan.link_joins();
        Ok(plan)
    }

    /// What [`Plan::new`] would refuse these flows for.
    pub fn problems(flows: &[Flow]) -> Vec<Problem> {
        Self::refusals(flows, false)
    }

    /// The problems of one flow on its own, taking on trust what it says of other flows.
    pub fn problems_within(flow: &Flow) -> Vec<Problem> {
        Self::refusals(std::slice::from_ref(flow), true)
    }

    fn refusals(flows: &[Flow], is_partial: bool) -> Vec<Problem> {
        let mut problems = Planner::plan(&drafts::settled(flows, is_partial), is_partial).err().unwrap_or_default();
        problems.extend(flows.iter().flat_map(mistakes));
        problems
    }

    /// Says what the rule of the node with this number is written in, and how far its numbers are exact.
    pub fn set_language(&mut self, node: usize, language: &str, keeps_long_integers: bool) {
        self.nodes[node].author = match Author::writing(language) {
            Author::JavaScript if keeps_long_integers => Author::JavaScriptWithBigInt,
            other => other,
        };
    }

    fn link_joins(&mut self) {
        let edges =
            self.nodes.iter().enumerate().flat_map(|(from, node)| node.targets.iter().map(move |to| (from, *to)));
        let into_joins: HashSet<_> = edges.filter(|(_, to)| !self.nodes[*to].depends.is_empty()).collect();
        for join in 0..self.nodes.len() {
            for dependency in self.nodes[join].depends.clone() {
                self.nodes[dependency].dependents.push((join, into_joins.contains(&(dependency, join))));
            }
        }
    }

    pub(crate) fn find(&self, flow: &str, node: &str) -> Result<usize, Error> {
        planner::find(&self.flows, &self.numbers, flow, node)
    }

    /// The flow that runs, then the others.
    pub fn flows(&self) -> &[Flow] {
        &self.flows
    }

    /// The id of the flow that runs.
    pub fn id(&self) -> &str {
        &self.flows[0].uuid
    }

    /// Every node of every flow, with its flow's id. A node's place in this order is its number.
    pub fn nodes(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.flows.iter().flat_map(|flow| flow.nodes.iter().map(|node| (flow.uuid.as_str(), node)))
    }

    /// Whether any of its nodes waits for a signal.
    pub fn awaits_signals(&self) -> bool {
        self.nodes().any(|(_, node)| matches!(node.body(), Body::Wait(wait) if wait.signal.is_some()))
    }

    /// The one node of the first flow that no edge enters, or the start node of the canvas that it came from.
    pub fn default_start(&self) -> Result<&str, Problems> {
        if let Some(start) = self.flows[0].info.get("startNode").and_then(Value::as_str) {
            return Ok(start);
        }
        let entered: HashSet<usize> = self.nodes.iter().flat_map(|node| node.targets.iter().copied()).collect();
        let mut roots: Vec<_> = (0..self.flows[0].nodes.len()).filter(|number| !entered.contains(number)).collect();
        if roots.len() > 1 {
            let called: HashSet<usize> = self.nodes.iter().filter_map(|node| Some(node.jump?.from)).collect();
            roots.retain(|number| !called.contains(number) && drafts::defect(self.node(*number)).is_none());
        }
        let ids: Vec<_> = roots.iter().take(10).map(|number| self.node(*number).uuid.as_str()).collect();
        let why = match ids[..] {
            [only] => return Ok(only),
            [] => "an edge enters every node".to_owned(),
            _ => format!("no edge enters `{}`", ids.join("`, `")),
        };
        let message = format!("the start is not clear, as {why}; name one");
        Err(Problem::new("no-start", self.id(), message).mended_by(Setting::Starts).into())
    }

    pub(crate) fn nodes_reached_from(&self, starts: Vec<usize>) -> impl Iterator<Item = &Node> {
        self.nodes().zip(self.reached_from(starts)).filter_map(|((_, node), is_reached)| is_reached.then_some(node))
    }

    /// Says for each node whether a way leads to it from one of those given.
    pub(crate) fn reached_from(&self, mut pending: Vec<usize>) -> Vec<bool> {
        let mut seen = vec![false; self.nodes.len()];
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut seen[number], true) {
                let edges = self.node(number).next.iter().zip(&self.nodes[number].targets);
                pending.extend(edges.filter(|(edge, _)| edge.is_active()).map(|(_, target)| *target));
                pending.extend(self.nodes[number].jump.map(|jump| jump.from));
            }
        }
        seen
    }

    pub(crate) fn gotos(&self) -> impl Iterator<Item = (usize, Jump)> {
        self.nodes.iter().enumerate().filter_map(|(number, node)| Some((number, node.jump?)))
    }

    /// A node's flow and id, then those of its end node if it is a GoTo, and so on: the last one's
    /// outcome routes its edges.
    pub fn chain_of_ends(&self, flow: &str, node: &str) -> Vec<(&str, &str)> {
        let mut seen = HashSet::new();
        let chain = std::iter::successors(self.find(flow, node).ok(), |number| self.nodes[*number].jump?.end);
        let ids = |number| (self.flow_of(number).uuid.as_str(), self.node(number).uuid.as_str());
        chain.take_while(|number| seen.insert(*number)).map(ids).collect()
    }

    pub(crate) fn node(&self, number: usize) -> &Node {
        &self.flow_of(number).nodes[self.nodes[number].position]
    }

    pub(crate) fn flow_of(&self, number: usize) -> &Flow {
        &self.flows[self.nodes[number].flow]
    }

    /// A node's name among all the flows, which is `<flow>:<node>`.
    pub(crate) fn full_name(&self, number: usize) -> String {
        format!("{}:{}", self.flow_of(number).uuid, self.node(number).uuid)
    }

    /// A hash of node ids and edge targets, whatever order they are written in.
    pub(crate) fn signature(&self) -> String {
        let outline = |number: usize| {
            let mut targets: Vec<_> = self.nodes[number].targets.iter().map(|target| self.full_name(*target)).collect();
            targets.sort_unstable();
            serde_json::json!([self.full_name(number), targets]).to_string()
        };
        let mut outlines: Vec<_> = (0..self.nodes.len()).map(outline).collect();
        outlines.sort_unstable();
        format!("{:x}", Sha256::digest(outlines.concat()))
    }
}
