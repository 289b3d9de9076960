//! Short digests of what a run asked, by which a replay knows that it asks the same.

use pointsman_base::json;
use pointsman_flow::run::{Input, PeerCall, Response};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub(crate) fn fingerprint(parts: &[&str]) -> String {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(format!("{}:{part}", part.len())));
    format!("{:x}", hash.finalize()).split_off(32)
}

/// The part of a request that its answer is taken to depend on. The node's own description and a plugin's
/// `_registry` are left out: they change with every edit to the flow, and with every run.
pub(crate) fn asked_parts(call: &PeerCall) -> [(&'static str, Option<Value>); 3] {
    let mut request: Value = json::parse(&call.payload).unwrap_or_else(|_| json!({"data": call.payload}));
    ["data", "op", "body"].map(|name| (name, request.get_mut(name).map(Value::take)))
}

/// The order of an object's members means nothing.
fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

pub(crate) fn question(call: &PeerCall) -> String {
    let [data, op, body] = asked_parts(call).map(|(_, part)| part.map(canonical).unwrap_or_default());
    fingerprint(&[&call.subject, &call.account.account, &data, &op, &body])
}

pub(crate) fn told(input: &Input, response: &Response) -> Option<String> {
    match (input, response) {
        (_, Response::Relay(call)) => Some(question(call)),
        (Input::Command(name, _), Response::Reply(reply)) if name.starts_with("context/") => {
            Some(fingerprint(&[&json::parse(reply).map_or_else(|_| reply.clone(), canonical)]))
        }
        _ => None,
    }
}
