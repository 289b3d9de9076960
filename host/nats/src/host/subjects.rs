//! The host's own subjects, as a NATS micro service.

use std::sync::Arc;
use std::time::Instant;

use async_nats::{Message, Subscriber};
use futures_util::StreamExt;
use pointsman_flow::{EXCEPTION, json, nearest};
use pointsman_sandbox::Call;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::caller::Caller;
use super::discovery::{self, Counts, QUEUE_GROUP};
use super::library::Bundle;
use super::{Refusal, Shared, blocking, durable, runs};
use crate::Error;
use crate::loaded::Meter;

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

#[derive(Deserialize)]
struct Envelope<'a> {
    /// `null` is a scope like any other.
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    op: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct Decided<'a> {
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

pub(super) async fn serve(host: &Arc<Shared>) -> Result<(), Error> {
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
        let requests = host.client.queue_subscribe(subject, QUEUE_GROUP.to_owned()).await.map_err(Error::new)?;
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
        (Err(_), _) => Err(Refusal::new("busy", "the host has too many requests waiting")),
        (Ok(_room), Endpoint::Rule) => rule(&host, name, &request).await,
        // Boxed, or each rule's task would be as large as a run's.
        (Ok(_room), endpoint) => {
            Box::pin(about_a_run(&host, endpoint, name, &request)).await.map(|reply| Ok(reply.to_string()))
        }
    };
    let reply = reply.and_then(|reply| match (reply.as_ref().map_or(0, String::len), host.client.max_payload()) {
        (bytes, most) if bytes > most => {
            Err(Refusal::new("limit", format!("the reply has {bytes} bytes, and the server's `max_payload` is {most}")))
        }
        _ => Ok(reply),
    });
    let reply = reply.inspect_err(|why| host.metrics.count_error(&why.kind)).flatten();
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

async fn about_a_run(host: &Arc<Shared>, endpoint: Endpoint, name: &str, request: &Message) -> Result<Value, Refusal> {
    if matches!(endpoint, Endpoint::Status | Endpoint::Stop) {
        Caller::of(request).check_may_name(name)?;
    }
    match endpoint {
        Endpoint::Submit => submit(host, name, request).await,
        Endpoint::Status => durable::status(host, name).await,
        Endpoint::Stop => runs::stop(host, name).await.map(|()| json!({"pid": name})),
        _ => flow(host, name, request).await,
    }
}

fn exception(why: &Refusal) -> Value {
    json!({"_cmd": "next_tags", "_next_filter": [EXCEPTION], "error": why})
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Refusal {
    Refusal::new("not_found", format!("no {what} `{name}` is served here{}", nearest(name, known.map(String::as_str))))
}

/// The inner error is the rule's own, which its evaluation has counted.
async fn rule(host: &Arc<Shared>, name: &str, request: &Message) -> Result<Result<String, Refusal>, Refusal> {
    let catalog = host.library.catalog();
    let artifact = Arc::clone(catalog.rules.get(name).ok_or_else(|| unknown("rule", name, catalog.rules.keys()))?);
    let lane = host.lanes.lane(&artifact.digest);
    let host = Arc::clone(host);
    let payload = request.payload.clone();
    let evaluate = move || {
        let envelope = serde_json::from_slice(&payload).map_err(|why| why.to_string());
        let envelope = envelope.and_then(|envelope| {
            if payload.trim_ascii_start().starts_with(b"{") { Ok(envelope) } else { Err("it is no object".to_owned()) }
        });
        let Envelope { data, op } =
            envelope.map_err(|why| Refusal::input(format!("the request is no `{{\"data\", \"op\"}}`: {why}")))?;
        let rule = host.library.rule(&artifact)?;
        let started = Instant::now();
        let evaluation = rule.tags(&Call::new(data.get()).data(op.map_or("{}", RawValue::get)).seed(fastrand::u64(..)));
        host.metrics.evaluated(
            evaluation.fuel,
            evaluation.outcome.as_ref().err().map(|error| error.kind),
            started.elapsed(),
        );
        let fuel = evaluation.fuel;
        let digest = &artifact.digest;
        match evaluation.outcome {
            Ok(tags) => serde_json::to_string(&Decided { command: "next_tags", tags, fuel, digest })
                .map(Ok)
                .map_err(Refusal::input),
            Err(error) => Ok(Err(Refusal::new(error.kind, error))),
        }
    };
    lane.run(evaluate).await
}

async fn flow_and_context(host: &Shared, id: &str, request: &Message) -> Result<(Arc<Bundle>, Value), Refusal> {
    let catalog = host.library.catalog();
    let payload = request.payload.clone();
    let bundle = Arc::clone(catalog.flows.get(id).ok_or_else(|| unknown("flow", id, catalog.flows.keys()))?);
    let parse = move || match str::from_utf8(&payload).map_err(|why| why.to_string()) {
        Ok("") => Ok(json!({})),
        text => text
            .and_then(|text| json::parse(text).map_err(|why| why.to_string()))
            .map_err(|why| Refusal::input(format!("the context is not JSON: {why}"))),
    };
    Ok((bundle, blocking(parse).await?))
}

async fn flow(host: &Arc<Shared>, id: &str, request: &Message) -> Result<Value, Refusal> {
    let _permit = runs::admit(host)?;
    let (bundle, context) = flow_and_context(host, id, request).await?;
    let ready = runs::start(host, &bundle.flows.digest, context, runs::settings(host)).await?;
    runs::in_memory(host, ready, None).await
}

async fn submit(host: &Arc<Shared>, id: &str, request: &Message) -> Result<Value, Refusal> {
    host.jetstream.runs().await?;
    let (bundle, context) = flow_and_context(host, id, request).await?;
    let mut settings = runs::settings(host);
    settings.pid = Caller::of(request).pid_for(id).unwrap_or(settings.pid);
    // A run that could never start is refused, not accepted and then failed.
    runs::start(host, &bundle.flows.digest, context.clone(), settings.clone()).await?;
    bundle.upload(&host.jetstream).await?;
    let pid = settings.pid.clone();
    durable::accept(host, durable::Order::Served { bundle: bundle.flows.digest.clone(), context }, settings).await?;
    Ok(json!({"pid": pid}))
}
