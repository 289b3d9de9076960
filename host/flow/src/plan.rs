//! Flows, checked and indexed for running.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::template::Template;
use crate::validate::{self, Meta};
use crate::{Body, Flow, JsonPath, Node, Problem, Problems, RuleLimits, nearest};

/// A flow and those that it calls. Every edge in it has a target, and every path parses.
#[derive(Debug)]
pub struct Plan {
    flows: Vec<Flow>,
    /// For each flow by id, its nodes' numbers by id. Nodes are numbered through all the flows.
    numbers: HashMap<String, HashMap<String, usize>>,
    pub(crate) nodes: Vec<Planned>,
    /// Such a plan is only looked over, never run.
    is_partial: bool,
}

#[derive(Debug)]
pub(crate) struct Planned {
    flow: usize,
    position: usize,
    pub(crate) scope: JsonPath,
    pub(crate) targets: Vec<usize>,
    pub(crate) depends: Vec<usize>,
    /// The joins that wait for it, each with whether it has an edge there.
    pub(crate) dependents: Vec<(usize, bool)>,
    pub(crate) jump: Option<Jump>,
    pub(crate) op: Template,
    pub(crate) data: Arc<str>,
    pub(crate) limits: RuleLimits,
    pub(crate) must_route: bool,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Jump {
    pub(crate) from: usize,
    pub(crate) end: Option<usize>,
}

impl Plan {
    /// The first flow is the one that runs. The error holds every problem of every flow.
    pub fn new(flows: impl IntoIterator<Item = Flow>) -> Result<Self, Problems> {
        Self::build(flows.into_iter().collect(), false)
    }

    /// The problems of one flow on its own, taking on trust what it says of other flows.
    pub fn problems_within(flow: &Flow) -> Vec<Problem> {
        Self::build(vec![flow.clone()], true).err().map_or(Vec::new(), |problems| problems.0)
    }

    fn build(flows: Vec<Flow>, is_partial: bool) -> Result<Self, Problems> {
        let mut plan = Self { flows, numbers: HashMap::new(), nodes: Vec::new(), is_partial };
        let mut problems = plan.number();
        for (index, flow) in plan.flows.iter().enumerate() {
            let limits = Meta::read(&flow.info).map(|info| info.limits).unwrap_or_else(|why| {
                problems.push(Problem::new("bad-flow", &flow.uuid, format!("in `info`, {why}")));
                RuleLimits::default()
            });
            for (position, node) in flow.nodes.iter().enumerate() {
                let mut found = validate::body(node);
                plan.nodes.extend(plan.plan_node((index, position), limits, &mut found));
                problems.extend(
                    found
                        .into_iter()
                        .map(|(code, why)| Problem::new(code, &flow.uuid, why).at(&node.uuid, &node.title)),
                );
            }
        }
        if !problems.is_empty() {
            return Err(Problems(problems));
        }
        plan.link_joins();
        Ok(plan)
    }

    fn number(&mut self) -> Vec<Problem> {
        let mut problems =
            Vec::from_iter(self.flows.is_empty().then(|| Problem::new("bad-flow", "", "there is no flow")));
        let mut next = 0..;
        for flow in &self.flows {
            let mut numbers = HashMap::new();
            for (position, (node, number)) in flow.nodes.iter().zip(&mut next).enumerate() {
                if node.uuid.is_empty() {
                    problems.push(Problem::new(
                        "bad-node",
                        &flow.uuid,
                        format!("`nodes[{position}]` has an empty `uuid`"),
                    ));
                } else if numbers.insert(node.uuid.clone(), number).is_some() {
                    let problem = Problem::new(
                        "duplicate-node",
                        &flow.uuid,
                        format!("`nodes[{position}]` has the id of an earlier node"),
                    );
                    problems.push(problem.at(&node.uuid, &node.title));
                }
            }
            if flow.nodes.is_empty() {
                problems.push(Problem::new("bad-flow", &flow.uuid, "the flow has no `nodes`"));
            }
            if self.numbers.insert(flow.uuid.clone(), numbers).is_some() {
                problems.push(Problem::new("bad-flow", &flow.uuid, format!("two flows have the id `{}`", flow.uuid)));
            }
        }
        problems
    }

    fn plan_node(
        &self,
        (flow, position): (usize, usize),
        flow_limits: RuleLimits,
        problems: &mut Vec<(&'static str, String)>,
    ) -> Option<Planned> {
        let (here, node) = (self.flows[flow].uuid.as_str(), &self.flows[flow].nodes[position]);
        let or =
            |given: &'_ str, otherwise: &'_ str| if given.is_empty() { otherwise.to_owned() } else { given.to_owned() };
        let mut find = |what: &str, flow: &str, node: &str| {
            if self.is_partial && flow != here {
                return None;
            }
            self.find(flow, node)
                .map_err(|why| problems.push(("dangling-edge", format!("{what} leads nowhere: {why}"))))
                .ok()
        };
        let targets =
            node.next.iter().filter_map(|edge| find("an edge", &or(&edge.flow_id, here), &edge.node_id)).collect();
        let mut depends: Vec<_> = node.depends.iter().filter_map(|id| find("`depends`", here, id)).collect();
        depends.sort_unstable();
        depends.dedup();

        let (mut jump, mut op, mut data) = (None, Ok(Template::default()), Value::Null);
        match node.body() {
            Body::Goto(goto) => {
                let callee = or(&goto.from.flow_id, here);
                let end = Some(&goto.end).filter(|end| !end.node_id.is_empty());
                let end = end.and_then(|end| find("`goto.end`", &or(&end.flow_id, &callee), &end.node_id));
                jump = find("`goto.from`", &callee, &goto.from.node_id).map(|from| Jump { from, end });
            }
            Body::Extrinsic(call) => op = Template::parse(&call.op),
            Body::Rule(rule) => data = rule.data().into(),
            Body::None | Body::Plugin(_) => {}
        }
        let scope = JsonPath::parse(&node.scope).map_err(|why| format!("the scope {why}")).and_then(|scope| {
            if scope.uses_this() { Err("a scope cannot hold `$this`".to_owned()) } else { Ok(scope) }
        });
        let scope = scope.map_err(|why| problems.push(("bad-path", why))).ok();
        let op = op.map_err(|why| problems.push(("bad-path", why))).ok();
        let meta =
            Meta::read(&node.meta).map_err(|why| problems.push(("bad-node", format!("in `meta`, {why}")))).ok()?;
        let lower = |own: Option<u64>, flows: Option<u64>| own.into_iter().chain(flows).min();
        Some(Planned {
            flow,
            position,
            scope: scope?,
            targets,
            depends,
            dependents: Vec::new(),
            jump,
            op: op?,
            data: data.to_string().into(),
            limits: RuleLimits {
                fuel: lower(meta.limits.fuel, flow_limits.fuel),
                memory: lower(meta.limits.memory, flow_limits.memory),
                timeout_ms: lower(meta.limits.timeout_ms, flow_limits.timeout_ms),
            },
            must_route: meta.must_route,
        })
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

    pub(crate) fn find(&self, flow: &str, node: &str) -> Result<usize, String> {
        let numbers = self.numbers.get(flow).ok_or_else(|| format!("the flow `{flow}` is not given (--flow)"))?;
        numbers.get(node).copied().ok_or_else(|| {
            let ids = self.flows.iter().filter(|known| known.uuid == flow).flat_map(|known| &known.nodes);
            format!("the flow `{flow}` has no node `{node}`{}", nearest(node, ids.map(|node| node.uuid.as_str())))
        })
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

    /// The one node of the first flow that no edge enters, or the start node of the canvas that it came from.
    pub fn default_start(&self) -> Result<&str, Problems> {
        if let Some(start) = self.flows[0].info.get("startNode").and_then(Value::as_str) {
            return Ok(start);
        }
        let entered: HashSet<usize> = self.nodes.iter().flat_map(|node| node.targets.iter().copied()).collect();
        let mut roots: Vec<_> = (0..self.flows[0].nodes.len()).filter(|number| !entered.contains(number)).collect();
        if roots.len() > 1 {
            let called: HashSet<usize> = self.nodes.iter().filter_map(|node| Some(node.jump?.from)).collect();
            roots.retain(|number| !called.contains(number));
        }
        let ids: Vec<_> = roots.iter().take(10).map(|number| self.node(*number).uuid.as_str()).collect();
        let why = match ids[..] {
            [only] => return Ok(only),
            [] => "an edge enters every node".to_owned(),
            _ => format!("no edge enters `{}`", ids.join("`, `")),
        };
        Err(Problem::new("no-start", self.id(), format!("the start is not clear, as {why}; name one (--start)")).into())
    }

    /// The nodes that a run from these start nodes could get to, whatever its deciders say.
    pub fn reachable<'a>(&self, starts: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = &Node> {
        let mut pending: Vec<usize> = starts.into_iter().filter_map(|id| self.find(self.id(), id).ok()).collect();
        let mut seen = vec![false; self.nodes.len()];
        while let Some(number) = pending.pop() {
            if !std::mem::replace(&mut seen[number], true) {
                let edges = self.node(number).next.iter().zip(&self.nodes[number].targets);
                pending.extend(edges.filter(|(edge, _)| edge.is_active()).map(|(_, target)| *target));
                pending.extend(self.nodes[number].jump.map(|jump| jump.from));
            }
        }
        self.nodes().zip(seen).filter_map(|((_, node), seen)| seen.then_some(node))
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

    /// `<flow>:<node>`.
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
