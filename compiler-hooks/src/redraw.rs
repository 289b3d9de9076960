//! Flow to canvas, so that a flow which was written as text can be worked on in an editor.

use std::collections::{BTreeSet, HashMap, HashSet};

use pointsman_base::json;
use pointsman_flow::{Body, Edge, Flow, Node, NodeType, drafts};
use serde_json::{Map, Value, json};

use crate::canvas::OURS;
use crate::{Canvas, Compiler, primitives};

/// The members of an edge's `meta` that a canvas has as the edge's own.
const OF_THE_DRAWING: [&str; 3] = ["edgeId", "label", "edgeHandle"];

/// A flow as a canvas.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Redrawn {
    /// The canvas. Its nodes have no positions.
    pub canvas: Value,
    /// Whether it compiles to a flow that does the same. If not, it is good only to look at.
    pub is_exact: bool,
}

/// Leaves out the members that say nothing.
fn filled(mut object: Value) -> Value {
    let blanks = [json!(null), json!(""), json!([]), json!({})];
    object.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !blanks.contains(value)));
    object
}

fn without(members: &Map<String, Value>, names: &[&str]) -> Map<String, Value> {
    members.iter().filter(|(name, _)| !names.contains(&name.as_str())).map(|(a, b)| (a.clone(), b.clone())).collect()
}

/// A node without the differences that change nothing of what it does.
fn essence(node: &Node) -> Node {
    let mut node = node.clone();
    node.tags = Value::Null;
    node.depends = Vec::from_iter(BTreeSet::from_iter(node.depends));
    node.next.iter_mut().for_each(|edge| edge.meta = without(&edge.meta, &OF_THE_DRAWING));
    if let Some(body) = node.rule_mut() {
        (body.conditions, body.opa_data) = (body.data(), Map::new());
        body.lang = body.lang.replace("opa", "rego");
    }
    node
}

fn primitive_form(node: &Node) -> (&'static str, Value) {
    match (node.body(), &node.extrinsic) {
        (Body::Rule(body), _) => {
            let form = json!({"lang": body.lang, "logic_rule": body.logic_rule, "opa_result": body.opa_result, "conditions": body.data()});
            (if node.kind == NodeType::Code { "code" } else { "contract" }, form)
        }
        (Body::Extrinsic(_) | Body::Wait(_), Some(call)) => {
            let timeout = Some(call.request_timeout_sec).filter(|seconds| *seconds != 0.0);
            let account = json!(call).get("infra_isolated").cloned();
            let form = json!({"serviceTopic": call.subject, "operationData": call.op, "timeout": timeout, "infra_isolated": account});
            ("extrinsic", form)
        }
        (Body::Plugin(job), _) => ("pluginNative", json!(job)),
        (Body::Goto(call), _) => {
            let form =
                json!({"flowId": call.from.flow_id, "from_nodeId": call.from.node_id, "end_nodeId": call.end.node_id});
            ("goto", json!({"goto": form}))
        }
        _ => ("void", json!({})),
    }
}

/// The form that a palette's node was compiled from, if it was.
fn palette_form(node: &Node) -> Option<(&str, Value)> {
    let values = match node.body() {
        Body::Rule(body) => body.data().into(),
        Body::Plugin(job) => Some(job.body.clone()).filter(Value::is_object)?,
        _ => node.extrinsic.as_ref()?.op.clone().into(),
    };
    Some((node.meta.get("palette")?["type"].as_str()?, values))
}

fn canvas_node(node: &Node, kind: &str, mut form: Value, meta: Map<String, Value>) -> Value {
    let common = filled(json!({"title": node.title, "key": node.key, "scope": node.scope, "meta": meta}));
    common.as_object().into_iter().flatten().for_each(|(name, value)| form[name] = value.clone());
    json!({"id": node.uuid, "type": kind, "data": form})
}

fn canvas_edge(flow: &Flow, source: &Node, edge: &Edge, id: String) -> Value {
    let ours = json!({
        "flowId": edge.flow_id,
        "active": Some(edge.active).filter(|active| *active != 0),
        "meta": without(&edge.meta, &OF_THE_DRAWING),
    });
    let is_within = edge.flow_id.is_empty() || edge.flow_id == flow.uuid;
    filled(json!({
        "id": id,
        "source": source.uuid,
        "target": edge.node_id,
        "sourceHandle": edge.meta.get("edgeHandle").filter(|_| is_within && !edge.tags.is_empty()),
        "label": edge.meta.get("label"),
        "data": filled(json!({"tags": edge.tags})),
        OURS: filled(ours),
    }))
}

impl Compiler {
    /// A palette's node gets its form back only if today's entry makes the very same node of that.
    fn as_palette_node(&self, node: &Node) -> Option<Value> {
        let (kind, form) = palette_form(node)?;
        let drawn = canvas_node(node, kind, form, without(&node.meta, &["palette"]));
        let (flow, problems) = self.assemble(&json::from_value(&json!({"nodes": [drawn]})).ok()?);
        let mut alone = node.clone();
        (alone.next, alone.depends) = (Vec::new(), Vec::new());
        (problems.is_empty() && essence(flow.nodes.first()?) == essence(&alone)).then_some(drawn)
    }

    /// Draws a flow as a canvas.
    pub fn redraw(&self, flow: &Flow) -> Redrawn {
        let mut sources: HashMap<&str, BTreeSet<&str>> = HashMap::new();
        let (mut edges, mut ids) = (Vec::new(), HashSet::new());
        for (node, edge) in flow.nodes.iter().flat_map(|node| std::iter::repeat(node).zip(&node.next)) {
            sources.entry(&edge.node_id).or_default().insert(&node.uuid);
            let own = edge.meta.get("edgeId").and_then(Value::as_str).filter(|id| !id.is_empty()).map(str::to_owned);
            let mut names = own.into_iter().chain((edges.len() + 1..).map(|number| format!("edge-{number}")));
            edges.push(canvas_edge(flow, node, edge, names.find(|id| ids.insert(id.clone())).unwrap_or_default()));
        }
        let mut info = without(&flow.info, &[drafts::DRAFTS]);
        let draw = |node: &Node| {
            let depends = BTreeSet::from_iter(node.depends.iter().map(String::as_str));
            let (mut kind, form) = primitive_form(node);
            if kind == "void" && sources.get(node.uuid.as_str()) == Some(&depends) {
                return canvas_node(node, primitives::JOIN, form, node.meta.clone());
            } else if kind == "void" && info.get("startNode") == Some(&json!(node.uuid)) {
                json::take_member(&mut info, "startNode");
                kind = primitives::START;
            }
            let plain = || canvas_node(node, kind, filled(form), node.meta.clone());
            let mut drawn = self.as_palette_node(node).unwrap_or_else(plain);
            if !depends.is_empty() {
                drawn[OURS] = json!({"depends": node.depends});
            }
            drawn
        };
        let nodes = Vec::from_iter(flow.nodes.iter().map(draw));
        let schema = json::take_member(&mut info, "context_schema");
        let mut canvas = filled(json!({
            "id": flow.uuid,
            "info": filled(json!({"context_schema": schema})),
            OURS: filled(json!({"info": info})),
        }));
        (canvas["nodes"], canvas["edges"]) = (nodes.into(), edges.into());
        let is_exact = json::from_value::<Canvas>(&canvas).is_ok_and(|canvas| {
            let (again, problems) = self.assemble(&canvas);
            problems.is_empty()
                && again.info == without(&flow.info, &[drafts::DRAFTS])
                && again.nodes.iter().map(essence).eq(flow.nodes.iter().map(essence))
        });
        Redrawn { canvas, is_exact }
    }
}
