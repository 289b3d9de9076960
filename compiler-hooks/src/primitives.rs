//! The canvas types that stand for the engine's own six.

use pointsman_base::json::{self, number_or_text, object_or_pairs, or_default};
use pointsman_base::misspelt_member;
use pointsman_flow::spelling;
use pointsman_flow::subject::{ServiceRegistry, Topic};
use pointsman_flow::{Account, Extrinsic, Logic, Node, RuleBody};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::canvas::{as_text, text};
use crate::form::COMMON_FIELDS;
use crate::{CanvasNode, Error};

pub(crate) const START: &str = "startNode";
pub(crate) const JOIN: &str = "promissall";
pub(crate) const TYPES: [&str; 12] =
    [START, "void", "custom", JOIN, "code", "js", "opa", "contract", "rule", "extrinsic", "pluginNative", "goto"];

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct ServiceForm {
    #[serde(deserialize_with = "text")]
    service_topic: String,
    #[serde(deserialize_with = "number_or_text")]
    timeout: f64,
    #[serde(deserialize_with = "object_or_pairs")]
    operation_data: Map<String, Value>,
    #[serde(rename = "infra_isolated", deserialize_with = "or_default")]
    infra_isolated: Account,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct GotoForm {
    #[serde(rename = "flowId", deserialize_with = "text")]
    flow: String,
    #[serde(rename = "from_nodeId", deserialize_with = "text")]
    from: String,
    #[serde(rename = "end_nodeId", deserialize_with = "text")]
    end: String,
}

pub(crate) fn form<T: DeserializeOwned>(data: &Value) -> Result<T, Error> {
    let read = if data.is_null() { json::from_value(&json!({})) } else { json::from_value(data) };
    read.map_err(Error::input)
}

/// Compiles a node of one of the standard types. It gives `None` for any other type.
pub(crate) fn compile(node: &CanvasNode, services: &ServiceRegistry) -> Option<Result<Node, Error>> {
    let id = node.id.as_str();
    let data = &node.data;
    Some(match node.kind.as_str() {
        START | "void" | "custom" | JOIN => Ok(Node::void(id)),
        "code" | "js" | "opa" => logic(node).map(|logic| Node::code(id, logic)),
        "contract" | "rule" => logic(node).map(|logic| Node::contract(id, logic)),
        "extrinsic" => extrinsic(data, services).map(|call| Node::extrinsic(id, call)),
        "pluginNative" => form(data).map(|job| Node::plugin(id, job)),
        "goto" => form(&data["goto"]).map(|GotoForm { flow, from, end }| Node::goto(id, &flow, &from, &end)),
        _ => return None,
    })
}

/// Says which member of a primitive's form is misspelt or misplaced. A palette entry's fields have their own check.
pub(crate) fn misspelt(node: &CanvasNode) -> Option<String> {
    let own: &[&str] = match node.kind.as_str() {
        "code" | "js" | "opa" | "contract" | "rule" => &spelling::OF_RULE,
        "extrinsic" => &["serviceTopic", "timeout", "operationData", "infra_isolated"],
        "pluginNative" => &spelling::OF_PLUGIN,
        "goto" => &["goto"],
        _ => return None,
    };
    misspelt_member(node.data.as_object()?, &[own, &COMMON_FIELDS].concat())
        .or_else(|| spelling::misplaced_meta(&node.data))
        .or_else(|| misspelt_member(node.data["goto"].as_object()?, &["flowId", "from_nodeId", "end_nodeId"]))
}

fn logic(node: &CanvasNode) -> Result<Logic, Error> {
    let body: RuleBody = form(&node.data)?;
    let logic = match if body.lang.is_empty() { &node.kind } else { &body.lang }.as_str() {
        "js" => Logic::javascript(&body.logic_rule),
        "opa" | "rego" => Logic::rego(&body.logic_rule),
        "wasm" => Logic::package(&body.logic_rule),
        _ => return Err(Error::input(format!("`lang` is `{}`, but must be `js`, `opa`, `rego` or `wasm`", body.lang))),
    };
    Ok(body.data().into_iter().fold(logic.result(&body.opa_result), |logic, (name, value)| logic.data(&name, value)))
}

/// `serviceTopic` is a service's name or a topic. Its parameters come from the form or its operation data.
fn extrinsic(data: &Value, services: &ServiceRegistry) -> Result<Extrinsic, Error> {
    let form: ServiceForm = form(data)?;
    let topic = services.topic(&form.service_topic).cloned().or_else(|_| Topic::new(&form.service_topic));
    let value_of = |name: &str| as_text(data.get(name).or(form.operation_data.get(name))?);
    let subject = topic.and_then(|topic| topic.fill(value_of));
    let mut call = Extrinsic::new(&subject.map_err(|why| Error::input(format!("`serviceTopic`: {why}")))?);
    call.op = form.operation_data;
    call.request_timeout_sec = form.timeout;
    call.infra_isolated = form.infra_isolated;
    Ok(call)
}
