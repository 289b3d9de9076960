//! Members of a flow's document that are misspelt or misplaced. Passed over, `tag` would make an edge the else.

use pointsman_base::misspelt_member;
use serde_json::Value;

/// The members of a node's `meta` that change how it runs.
pub(crate) const OF_META: [&str; 5] = ["must_route", "continue_on_error", "write_outputs", "retry", "limits"];
pub(crate) const OF_INFO: [&str; 3] = ["limits", "context_schema", "startNode"];
const OF_NODE: [&str; 9] = ["uuid", "type", "title", "key", "scope", "meta", "tags", "next", "depends"];
const OF_EDGE: [&str; 5] = ["flowId", "nodeId", "tags", "active", "meta"];
/// The members of a code node's or a contract's body.
pub const OF_RULE: [&str; 5] = ["lang", "logic_rule", "conditions", "opa_data", "opa_result"];
const OF_EXTRINSIC: [&str; 4] = ["subject", "op", "request_timeout_sec", "infra_isolated"];
/// The members of a plugin node's body.
pub const OF_PLUGIN: [&str; 5] = ["subject_prefix", "request", "body", "idle_min", "infra_isolated"];
const OF_ACCOUNT: [&str; 4] = ["account", "seed", "cred", "url"];
const OF_TARGET: [&str; 2] = ["flowId", "nodeId"];

fn misspelt(place: &str, object: &Value, ours: &[&str]) -> Option<String> {
    misspelt_member(object.as_object()?, ours).map(|why| format!("in `{place}`, {why}"))
}

/// Says which of these members stands in the object, although it belongs in the member `home`.
pub fn misplaced(object: &Value, names: &[&str], home: &str) -> Option<String> {
    let name = names.iter().find(|name| !object[name].is_null() && object[home][name].is_null())?;
    Some(format!("`{name}` does nothing where it stands, as it belongs in `{home}`"))
}

/// Says which member of a node or its form belongs in its `meta`.
pub fn misplaced_meta(node: &Value) -> Option<String> {
    misplaced(node, &OF_META, "meta")
}

/// The first mistake in a document, after its place.
pub(crate) fn mistake(flow: &Value) -> Option<String> {
    let of_node = |node: &Value| Some(format!("node `{}`: {}", node["uuid"].as_str()?, mistake_in_node(node)?));
    misspelt_member(flow.as_object()?, &["uuid", "info", "nodes"])
        .or_else(|| flow["nodes"].as_array()?.iter().find_map(of_node))
}

fn mistake_in_node(node: &Value) -> Option<String> {
    let (name, members): (&str, &[&str]) = match node["type"].as_str()? {
        "codeNodeType" => ("code", &OF_RULE),
        "ruleNodeType" => ("contract", &OF_RULE),
        "extrinsicNodeType" => ("extrinsic", &OF_EXTRINSIC),
        "pluginNodeType" => ("plugin", &OF_PLUGIN),
        "gotoNodeType" => ("goto", &["from", "end"]),
        _ => ("uuid", &[]),
    };
    let body = &node[name];
    let mut edges = node["next"].as_array().into_iter().flatten().enumerate();
    misspelt_member(node.as_object()?, &[&OF_NODE[..], &[name]].concat())
        .or_else(|| misplaced_meta(node))
        .or_else(|| misplaced(node, members, name))
        .or_else(|| misspelt(name, body, members))
        .or_else(|| misspelt("infra_isolated", &body["infra_isolated"], &OF_ACCOUNT))
        .or_else(|| ["from", "end"].iter().find_map(|end| misspelt(end, &body[end], &OF_TARGET)))
        .or_else(|| edges.find_map(|(at, edge)| misspelt(&format!("next[{at}]"), edge, &OF_EDGE)))
}
