//! For tests of waits, signals and retries.

use async_nats::Client;
use pointsman::Reply;
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use super::{ask, eventually};

/// It writes what ends it to the member of its own name.
pub(crate) fn wait(id: &str, op: Value) -> Node {
    let mut call = Extrinsic::new("pointsman.wait");
    call.op = op.as_object().unwrap().clone();
    Node::extrinsic(id, call).key(id)
}

/// It writes the rules' clock, in Unix milliseconds, to the member of its own name.
pub(crate) fn stamp(id: &str) -> Node {
    Node::code(id, Logic::javascript("Date.now()")).key(id)
}

pub(crate) fn retried(mut node: Node, retry: Value) -> Node {
    node.meta.insert("retry".to_owned(), retry);
    node
}

pub(crate) fn route(tag: &str, output: Value) -> String {
    Reply::route([tag]).with(output).into_text()
}

pub(crate) fn unix_milliseconds() -> u64 {
    std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64
}

pub(crate) async fn status_of(client: &Client, pid: &Value) -> Value {
    ask(client, &format!("status.{}", pid.as_str().unwrap()), "").await
}

/// What a run waits for, once it has left its host.
pub(crate) async fn waits_of(client: &Client, pid: &Value) -> Value {
    let mut status = Value::Null;
    eventually(&format!("the run {pid} waits"), async || {
        status = status_of(client, pid).await;
        assert!(status.get("errors").is_none(), "it has ended: {status}");
        status["status"] == "waiting"
    })
    .await;
    status["waits"].take()
}

/// The reply, or `null` if none came. An empty `id` is none.
pub(crate) async fn signal(client: &Client, pid: &Value, name: &str, body: &str, id: &str) -> Value {
    let id = (!id.is_empty()).then(|| (async_nats::header::NATS_MESSAGE_ID, id.parse().unwrap()));
    let request = async_nats::Request::new().payload(body.to_owned().into()).headers(id.into_iter().collect());
    let subject = format!("pointsman.signal.{}.{name}", pid.as_str().unwrap());
    let reply = client.send_request(subject, request.timeout(Some(std::time::Duration::from_secs(10)))).await;
    reply.map_or(json!(null), |reply| serde_json::from_slice(&reply.payload).unwrap())
}

/// Waits until the clock is past a deadline, which is in milliseconds since 1970.
pub(crate) async fn clock_passes(deadline: u64) {
    super::eventually("the deadline has passed", async || unix_milliseconds() > deadline).await;
}
