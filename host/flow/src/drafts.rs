//! Drafts: nodes that may be broken without stopping their flow from running.
//!
//! A flow's `info` says which nodes those are. A broken one is set aside: it keeps its id and its edges, loses its
//! body, and fails when a run reaches it. Both marks are in the document, so bundles and records keep them.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use pointsman_base::Error;
use pointsman_base::json::{self, or_default};
use serde::Deserialize;
use serde_json::{Map, Value};

pub use crate::broken::{defect, defects, set_aside};
use crate::planner::Planner;
use crate::{Flow, Node, NodeType, Problem};

/// The key in a flow's `info` that lists its unfinished nodes by id. `true` stands for all of them.
pub const DRAFTS: &str = "pointsman.drafts";

/// Which nodes of one flow may be broken.
pub struct Drafts {
    has_all: bool,
    ids: HashSet<String>,
}

impl Drafts {
    /// The nodes that the flow lists as unfinished, and those that are set aside already.
    pub fn of(flow: &Flow) -> Self {
        let stated = flow.info.get(DRAFTS).unwrap_or(&Value::Null);
        let named = stated.as_array().into_iter().flatten().filter_map(Value::as_str);
        let broken = flow.nodes.iter().filter(|node| defect(node).is_some()).map(|node| node.uuid.as_str());
        Self { has_all: stated == true, ids: named.chain(broken).map(str::to_owned).collect() }
    }

    /// Whether this node is one.
    pub fn contains(&self, node: &str) -> bool {
        !node.is_empty() && (self.has_all || self.ids.contains(node))
    }

    fn is_empty(&self) -> bool {
        !self.has_all && self.ids.is_empty()
    }
}

/// Makes drafts of these nodes.
pub fn allow(flow: &mut Flow, ids: Vec<String>) {
    if !ids.is_empty() {
        flow.info.insert(DRAFTS.to_owned(), ids.into());
    }
}

/// Sets aside each draft that one of the problems is about, and returns the other problems.
pub fn set_aside_for(flow: &mut Flow, problems: Vec<Problem>) -> Vec<Problem> {
    let drafts = Drafts::of(flow);
    let is_a_drafts = |problem: &Problem| problem.flow == flow.uuid && drafts.contains(&problem.node);
    let (deferred, others): (Vec<_>, Vec<_>) = problems.into_iter().partition(is_a_drafts);
    let first_problems: HashMap<_, _> =
        deferred.iter().rev().map(|problem| (&problem.node, &problem.message)).collect();
    for node in &mut flow.nodes {
        if let Some(why) = first_problems.get(&node.uuid) {
            set_aside(node, why);
        }
    }
    others
}

/// Sets aside each draft that cannot be planned. `is_partial` takes on trust what is said of other flows.
pub fn settle(flows: &mut Vec<Flow>, is_partial: bool) {
    if has_none(flows) {
        return;
    }
    add_missing_targets(flows, is_partial);
    let mut problems = Planner::plan(flows, is_partial).err().unwrap_or_default();
    for flow in flows {
        problems = set_aside_for(flow, problems);
    }
}

/// The flows as [`settle`] leaves them. Most have no drafts, and are then not copied.
pub fn settled(flows: &[Flow], is_partial: bool) -> Cow<'_, [Flow]> {
    let mut flows = Cow::Borrowed(flows);
    if !has_none(&flows) {
        settle(flows.to_mut(), is_partial);
    }
    flows
}

fn has_none(flows: &[Flow]) -> bool {
    flows.iter().all(|flow| Drafts::of(flow).is_empty())
}

/// Settles recorded flows, which an earlier release accepted. A node that is refused today fails in the replay. No
/// drafts are left, so a rule that is then put in must load.
pub fn settle_recorded(flows: &mut Vec<Flow>) {
    flows.iter_mut().for_each(|flow| _ = flow.info.insert(DRAFTS.to_owned(), true.into()));
    settle(flows, false);
    flows.iter_mut().for_each(|flow| _ = json::take_member(&mut flow.info, DRAFTS));
}

/// An edge that leads nowhere is at fault only if it is taken, so a stand-in fails in place of its node.
fn add_missing_targets(flows: &mut Vec<Flow>, is_partial: bool) {
    let ids = |flow: &Flow| Vec::from_iter(flow.nodes.iter().map(|node| (flow.uuid.clone(), node.uuid.clone())));
    let mut known: HashSet<_> = flows.iter().flat_map(ids).collect();
    let mut missing = Vec::new();
    for flow in flows.iter_mut() {
        let drafts = Drafts::of(flow);
        for node in flow.nodes.iter_mut().filter(|node| drafts.contains(&node.uuid)) {
            if node.next.iter().any(|edge| edge.node_id.is_empty()) {
                node.next.retain(|edge| !edge.node_id.is_empty());
                set_aside(node, "an edge has no `nodeId`");
            }
            for edge in &node.next {
                let into = if edge.flow_id.is_empty() { &flow.uuid } else { &edge.flow_id };
                let target = (into.clone(), edge.node_id.clone());
                if (!is_partial || *into == flow.uuid) && known.insert(target.clone()) {
                    missing.push(target);
                }
            }
        }
    }
    for (into, id) in missing {
        let mut node = Node::void(&id);
        set_aside(&mut node, &format!("an edge leads here, but the flow `{into}` has no node `{id}`"));
        match flows.iter_mut().find(|flow| flow.uuid == into) {
            Some(flow) => flow.nodes.push(node),
            None => flows.push(Flow::new(&into).node(node)),
        }
    }
}

/// Reads a flow all of whose nodes are drafts, even those that are malformed.
pub fn parse(text: &str) -> Result<Flow, Error> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Outline {
        #[serde(deserialize_with = "or_default")]
        info: Map<String, Value>,
        #[serde(deserialize_with = "or_default")]
        nodes: Vec<Value>,
    }
    let mut flow = json::parse::<Flow>(text).or_else(|_| {
        let Outline { info, nodes } = json::parse(text)?;
        let read = |given: &Value| json::from_value(given).unwrap_or_else(|why| salvage(given, &why));
        Ok::<_, Error>(Flow { uuid: String::new(), info, nodes: nodes.iter().map(read).collect() })
    })?;
    // Nothing can lead to a node without an id.
    flow.nodes.retain(|node| !node.uuid.is_empty());
    flow.info.insert(DRAFTS.to_owned(), true.into());
    Ok(flow)
}

/// What can be read of a malformed node's place in its flow.
fn salvage(given: &Value, why: &Error) -> Node {
    let mut node = Node::void(given["uuid"].as_str().unwrap_or_default());
    node.kind = json::from_value(&given["type"]).unwrap_or(NodeType::Void);
    node.title = given["title"].as_str().unwrap_or_default().to_owned();
    match json::from_value::<Option<_>>(&given["next"]) {
        Ok(edges) => node.next = edges.unwrap_or_default(),
        Err(_) => node.kind = NodeType::Void,
    }
    node.depends = json::from_value(&given["depends"]).unwrap_or_default();
    set_aside(&mut node, &format!("the node is malformed: {why}"));
    node
}
