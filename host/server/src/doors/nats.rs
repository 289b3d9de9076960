//! The host's own subjects, as a NATS micro service.

use std::sync::Arc;
use std::time::Instant;

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::EXCEPTION;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::caller::Caller;
use super::discovery::{self, Counts, QUEUE_GROUP};
use crate::operations;
use crate::shared::Shared;

/// Of requests that are taken and not yet answered. Each counts its payload, and this much more.
const QUEUED_BYTES: usize = 256 << 20;
const BYTES_PER_REQUEST: usize = 8 << 10;

#[derive(Clone, Copy, PartialEq)]
enum Endpoint {
    Rule,
    Flow,
    Submit,
    Status,
    Stop,
}

#[derive(Serialize)]
struct RuleReply<'a> {
    #[serde(rename = "_cmd")]
    command: &'a str,
    #[serde(rename = "_next_filter")]
    tags: Vec<String>,
    fuel: u64,
    digest: &'a str,
}

/// One subject that the host answers.
struct Door {
    endpoint: Endpoint,
    prefix: String,
    counts: Arc<Counts>,
    /// Shared by all of them.
    room: Arc<Semaphore>,
}

pub(crate) async fn serve(host: &Arc<Shared>) -> Result<(), Error> {
    let room = Arc::new(Semaphore::new(QUEUED_BYTES));
    let endpoints = [
        ("rule", Endpoint::Rule),
        ("flow", Endpoint::Flow),
        ("submit", Endpoint::Submit),
        ("status", Endpoint::Status),
        ("stop", Endpoint::Stop),
    ];
    let mut all_counts = Vec::new();
    for (name, endpoint) in endpoints {
        let prefix = format!("pointsman.{name}.");
        let subject = format!("{prefix}>");
        let door = Door { endpoint, prefix, counts: Counts::new(name, &subject), room: Arc::clone(&room) };
        all_counts.push(Arc::clone(&door.counts));
        let requests =
            host.client.queue_subscribe(subject, QUEUE_GROUP.to_owned()).await.map_err(Error::unavailable)?;
        host.work.spawn(take_requests(Arc::clone(host), Arc::new(door), requests));
    }
    discovery::serve(host, all_counts).await
}

async fn take_requests(host: Arc<Shared>, door: Arc<Door>, mut requests: Subscriber) {
    let mut is_open = true;
    loop {
        tokio::select! {
            () = host.draining.cancelled(), if is_open => {
                // What is already on its way to this task still comes, and is answered.
                is_open = false;
                _ = requests.unsubscribe().await;
            }
            request = requests.next() => {
                let Some(request) = request else { return };
                if request.reply.as_ref().is_none_or(|inbox| host.may_reply_to(inbox)) {
                    host.work.spawn(answer(Arc::clone(&host), Arc::clone(&door), request));
                }
            }
        }
    }
}

async fn answer(host: Arc<Shared>, door: Arc<Door>, request: Message) {
    let started = Instant::now();
    let name = request.subject.get(door.prefix.len()..).unwrap_or_default();
    host.metrics.queue_depth.inc();
    let weight = u32::try_from(request.payload.len() + BYTES_PER_REQUEST).unwrap_or(u32::MAX);
    let reply = match (door.room.try_acquire_many(weight), door.endpoint) {
        (Err(_), _) => Err(Error::of(ErrorKind::Busy, "the host has too many requests waiting")),
        (Ok(_room), Endpoint::Rule) => rule(&host, name, &request).await,
        // Boxed, or each rule's task would be as large as a run's.
        (Ok(_room), endpoint) => {
            Box::pin(about_a_run(&host, endpoint, name, &request)).await.map(|reply| Ok(reply.to_string()))
        }
    };
    let reply = reply.and_then(|reply| match (reply.as_ref().map_or(0, String::len), host.client.max_payload()) {
        (bytes, most) if bytes > most => Err(Error::of(
            ErrorKind::Limit,
            format!("the reply has {bytes} bytes, and the server's `max_payload` is {most}"),
        )),
        _ => Ok(reply),
    });
    let reply = reply.inspect_err(|why| host.metrics.count_error(why.kind)).flatten();
    door.counts.add(started.elapsed(), reply.as_ref().err());
    let text = reply.unwrap_or_else(|why| {
        if door.endpoint == Endpoint::Rule { exception(&why) } else { json!({"error": why}) }.to_string()
    });
    if let Some(inbox) = request.reply {
        _ = host.client.publish(inbox, text.into()).await;
    }
    host.metrics.queue_depth.dec();
    host.metrics.request_seconds.observe(started.elapsed().as_secs_f64());
}

async fn about_a_run(host: &Arc<Shared>, endpoint: Endpoint, name: &str, request: &Message) -> Result<Value, Error> {
    if matches!(endpoint, Endpoint::Status | Endpoint::Stop) {
        Caller::of(request).check_may_name(name)?;
    }
    let payload = request.payload.clone();
    match endpoint {
        Endpoint::Submit => {
            let pid = operations::submit(host, name, payload, Caller::of(request).pid_for(name)).await?;
            Ok(json!({"pid": pid}))
        }
        Endpoint::Status => operations::status(host, name).await,
        Endpoint::Stop => operations::stop(host, name).await.map(|()| json!({"pid": name})),
        _ => operations::run_flow(host, name, payload).await,
    }
}

fn exception(why: &Error) -> Value {
    json!({"_cmd": "next_tags", "_next_filter": [EXCEPTION], "error": why})
}

/// The inner error is the rule's own, which its evaluation has counted.
async fn rule(host: &Arc<Shared>, name: &str, request: &Message) -> Result<Result<String, Error>, Error> {
    let decided = operations::decide(host, name, request.payload.clone()).await?;
    Ok(decided.tags.and_then(|tags| {
        let reply = RuleReply { command: "next_tags", tags, fuel: decided.fuel, digest: &decided.digest };
        serde_json::to_string(&reply).map_err(Error::input)
    }))
}
