//! For tests of durable runs, and of what JetStream holds.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::{answer, eventually};

/// A service that says when it is asked, and answers each request once it is let.
pub(crate) async fn gated(client: &Client) -> [Arc<Semaphore>; 2] {
    let gates = [(); 2].map(|()| Arc::new(Semaphore::new(0)));
    let own = gates.clone();
    answer(client, "svc.wait", move |client, message| {
        let [asked, go] = own.clone();
        async move {
            asked.add_permits(1);
            go.acquire().await.unwrap().forget();
            client.publish(message.reply.unwrap(), "{}".into()).await.unwrap();
        }
    })
    .await;
    gates
}

pub(crate) async fn once(asked: &Semaphore) {
    eventually("the service is asked", async || asked.forget_permits(1) == 1).await;
}

/// Calls that service, and then writes a rule's value to `last`.
pub(crate) fn wait_then(source: &str) -> [Node; 2] {
    let wait = Extrinsic::new("svc.wait").timeout(Duration::from_secs(100));
    [
        Node::extrinsic("wait", wait).scope("$.none").to("last"),
        Node::code("last", Logic::javascript(source)).key("last"),
    ]
}

pub(crate) async fn submit_as(client: &Client, id: &str) -> Value {
    let headers = async_nats::HeaderMap::from_iter([(async_nats::header::NATS_MESSAGE_ID, id.parse().unwrap())]);
    let reply = client.request_with_headers("pointsman.submit.main", headers, "{}".into()).await.unwrap();
    serde_json::from_slice(&reply.payload).unwrap()
}

/// The reply to `$JS.API.<call>`, or `null` if none came.
pub(crate) async fn jetstream(client: &Client, call: &str, body: Value) -> Value {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    let reply = client.request(format!("$JS.API.{call}"), body.into()).await;
    reply.map_or(Value::Null, |reply| serde_json::from_slice(&reply.payload).unwrap())
}

pub(crate) async fn change_stream(client: &Client, name: &str, settings: Value) {
    let mut config = jetstream(client, &format!("STREAM.INFO.{name}"), Value::Null).await["config"].take();
    config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    let updated = jetstream(client, &format!("STREAM.UPDATE.{name}"), config).await;
    assert!(updated["config"].is_object(), "{updated}");
}

/// Waits until no run has a journal, a ticket, a timer or signals.
pub(crate) async fn nothing_is_left(client: &Client) {
    for (stream, subjects) in [("RUNS", "run.*"), ("QUEUE", ">"), ("TIMERS", ">"), ("SIGNALS", ">")] {
        let filter = json!({"subjects_filter": format!("pointsman.store.{subjects}")});
        eventually(&format!("no run is left in the stream {stream}"), async || {
            let info = jetstream(client, &format!("STREAM.INFO.POINTSMAN_{stream}"), filter.clone()).await;
            // The stream of runs also holds padding.
            if stream == "RUNS" {
                info["state"].is_object() && info["state"]["subjects"].is_null()
            } else {
                info["state"]["messages"] == 0
            }
        })
        .await;
    }
}

pub(crate) async fn bytes_in(client: &Client, stream: &str) -> u64 {
    jetstream(client, &format!("STREAM.INFO.{stream}"), Value::Null).await["state"]["bytes"].as_u64().unwrap()
}
