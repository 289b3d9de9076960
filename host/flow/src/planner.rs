//! Resolves every name and path in some flows, and finds what keeps them from running.

use std::collections::HashMap;
use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, Setting, nearest};
use serde_json::Value;

use crate::context::Author;
use crate::template::Template;
use crate::validate::{self, Meta};
use crate::{Body, Flow, JsonPath, Problem, Retry, RuleLimits, broken};

/// Each node's number, by its flow's id and then its own. Nodes are numbered through all the flows.
pub(crate) type Numbers = HashMap<String, HashMap<String, usize>>;

#[derive(Debug)]
pub(crate) struct Planned {
    pub(crate) flow: usize,
    pub(crate) position: usize,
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
    pub(crate) continues_on_error: bool,
    pub(crate) retry: Option<Retry>,
    pub(crate) author: Author,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Jump {
    pub(crate) from: usize,
    pub(crate) end: Option<usize>,
}

pub(crate) struct Planner<'a> {
    flows: &'a [Flow],
    numbers: Numbers,
    /// Takes on trust what a flow says of other flows.
    is_partial: bool,
}

pub(crate) fn find(flows: &[Flow], numbers: &Numbers, flow: &str, node: &str) -> Result<usize, Error> {
    let Some(numbers) = numbers.get(flow) else {
        return Err(Error::of(ErrorKind::NotFound, format!("the flow `{flow}` is not given")));
    };
    numbers.get(node).copied().ok_or_else(|| {
        let ids = flows.iter().filter(|known| known.uuid == flow).flat_map(|known| &known.nodes);
        let hint = nearest(node, ids.map(|node| node.uuid.as_str()));
        Error::of(ErrorKind::NotFound, format!("the flow `{flow}` has no node `{node}`{hint}"))
    })
}

impl<'a> Planner<'a> {
    pub(crate) fn plan(flows: &'a [Flow], is_partial: bool) -> Result<(Numbers, Vec<Planned>), Vec<Problem>> {
        let mut planner = Self { flows, numbers: HashMap::new(), is_partial };
        let mut problems = planner.number();
        let mut nodes = Vec::new();
        for (index, flow) in flows.iter().enumerate() {
            let limits = Meta::read(&flow.info).map(|info| info.limits).unwrap_or_else(|why| {
                problems.push(Problem::new("bad-flow", &flow.uuid, format!("in `info`, {why}")));
                RuleLimits::default()
            });
            for (position, node) in flow.nodes.iter().enumerate() {
                let mut found = validate::body(node);
                nodes.extend(planner.plan_node((index, position), limits, &mut found));
                let targets = node.next.iter().map(|edge| &edge.flow_id);
                let mut others =
                    targets.chain(node.goto.iter().flat_map(|goto| [&goto.from.flow_id, &goto.end.flow_id]));
                let lacks_a_flow = others.any(|id| !id.is_empty() && !planner.numbers.contains_key(id));
                problems.extend(found.into_iter().map(|(code, why)| {
                    let problem = Problem::new(code, &flow.uuid, why).at(&node.uuid, &node.title);
                    if lacks_a_flow && code == "dangling-edge" {
                        problem.mended_by(Setting::OtherFlows)
                    } else {
                        problem
                    }
                }));
            }
        }
        if problems.is_empty() { Ok((planner.numbers, nodes)) } else { Err(problems) }
    }

    fn number(&mut self) -> Vec<Problem> {
        let mut problems =
            Vec::from_iter(self.flows.is_empty().then(|| Problem::new("bad-flow", "", "there is no flow")));
        let mut next = 0..;
        for flow in self.flows {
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
        let here = self.flows[flow].uuid.as_str();
        let node = &self.flows[flow].nodes[position];
        let or =
            |given: &'_ str, otherwise: &'_ str| if given.is_empty() { otherwise.to_owned() } else { given.to_owned() };
        let mut locate = |what: &str, flow: &str, node: &str| {
            if self.is_partial && flow != here {
                return None;
            }
            find(self.flows, &self.numbers, flow, node)
                .map_err(|why| problems.push(("dangling-edge", format!("{what} leads nowhere: {why}"))))
                .ok()
        };
        let targets =
            node.next.iter().filter_map(|edge| locate("an edge", &or(&edge.flow_id, here), &edge.node_id)).collect();
        // A node may have been set aside for the very name that it waits for.
        let is_known = |id: &&String| broken::defect(node).is_none() || self.numbers[here].contains_key(*id);
        let awaited = node.depends.iter().filter(is_known);
        let mut depends: Vec<_> = awaited.filter_map(|id| locate("`depends`", here, id)).collect();
        depends.sort_unstable();
        depends.dedup();

        let mut jump = None;
        let mut op = Ok(Template::default());
        let mut data = Value::Null;
        match node.body() {
            Body::Goto(goto) => {
                let callee = or(&goto.from.flow_id, here);
                let end = Some(&goto.end).filter(|end| !end.node_id.is_empty());
                let end = end.and_then(|end| locate("`goto.end`", &or(&end.flow_id, &callee), &end.node_id));
                jump = locate("`goto.from`", &callee, &goto.from.node_id).map(|from| Jump { from, end });
            }
            Body::Extrinsic(call) => op = Template::parse(&call.op),
            Body::Wait(wait) => op = Template::of_wait(wait.op),
            Body::Rule(rule) => data = rule.data().into(),
            Body::None | Body::Plugin(_) => {}
        }
        let scope = JsonPath::parse(&node.scope).map_err(|why| format!("the scope {why}")).and_then(|scope| {
            if scope.uses_this() { Err("a scope cannot hold `$this`".to_owned()) } else { Ok(scope) }
        });
        let scope = scope.map_err(|why| problems.push(("bad-path", why))).ok();
        let op = op.map_err(|why| problems.push(("bad-path", why.message))).ok();
        let retry = Retry::of(node).map_err(|complaint| problems.push(complaint)).unwrap_or_default();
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
            continues_on_error: meta.continue_on_error,
            retry,
            author: match node.body() {
                Body::Rule(rule) => Author::writing(&rule.lang),
                _ => Author::Peer,
            },
        })
    }
}
