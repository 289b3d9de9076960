//! The host's own subjects, as a NATS micro service.

use std::sync::Arc;
use std::time::Instant;

use async_nats::service::{Request, ServiceExt};
use futures_util::StreamExt;
use pointsman_flow::{EXCEPTION, json, nearest};
use pointsman_sandbox::Call;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::sync::Semaphore;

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

pub(super) async fn serve(host: &Arc<Shared>) -> Result<(), Error> {
    let builder = host.client.service_builder().description("Sandboxed rules, and the flows that they route");
    let service = Arc::new(builder.start("pointsman", env!("CARGO_PKG_VERSION")).await.map_err(Error::new)?);
    let room = Arc::new(Semaphore::new(QUEUED_BYTES));
    let endpoints = [
        ("rule", Endpoint::Rule),
        ("flow", Endpoint::Flow),
        ("submit", Endpoint::Submit),
        ("status", Endpoint::Status),
        ("stop", Endpoint::Stop),
    ];
    for (name, endpoint) in endpoints {
        let prefix = format!("pointsman.{name}.");
        let mut requests = service.endpoint_builder().name(name).add(format!("{prefix}>")).await.map_err(Error::new)?;
        let (host, room, service) = (Arc::clone(host), Arc::clone(&room), Arc::clone(&service));
        host.work.clone().spawn(async move {
            let (_service, mut is_open) = (service, true);
            loop {
                tokio::select! {
                    () = host.draining.cancelled(), if is_open => {
                        // What is already on its way to this task still comes, and is answered.
                        is_open = false;
                        _ = requests.stop().await;
                    }
                    request = requests.next() => {
                        let Some(request) = request else { return };
                        host.work.spawn(answer(Arc::clone(&host), endpoint, prefix.len(), request, Arc::clone(&room)));
                    }
                }
            }
        });
    }
    Ok(())
}

async fn answer(host: Arc<Shared>, endpoint: Endpoint, prefix_bytes: usize, request: Request, room: Arc<Semaphore>) {
    let (started, name) = (Instant::now(), request.message.subject.get(prefix_bytes..).unwrap_or_default());
    host.metrics.queue_depth.inc();
    let weight = u32::try_from(request.message.payload.len() + BYTES_PER_REQUEST).unwrap_or(u32::MAX);
    let reply = match (room.try_acquire_many(weight), endpoint) {
        (Err(_), _) => Err(Refusal::new("busy", "the host has too many requests waiting")),
        (Ok(_room), Endpoint::Rule) => rule(&host, name, &request).await,
        // Boxed, or each rule's task would be as large as a run's.
        (Ok(_room), _) => Box::pin(about_a_run(&host, endpoint, name, &request)).await.map(|reply| reply.to_string()),
    };
    let text = reply.and_then(|text| match (text.len(), host.client.max_payload()) {
        (bytes, most) if bytes > most => {
            Err(Refusal::new("limit", format!("the reply has {bytes} bytes, and the server's `max_payload` is {most}")))
        }
        _ => Ok(text),
    });
    let text = text.unwrap_or_else(|why| {
        host.metrics.count_error(&why.kind);
        if endpoint == Endpoint::Rule { exception(&why) } else { json!({"error": why}) }.to_string()
    });
    if request.message.reply.is_some() {
        _ = request.respond(Ok(text.into())).await;
    }
    host.metrics.queue_depth.dec();
    host.metrics.request_seconds.observe(started.elapsed().as_secs_f64());
}

async fn about_a_run(host: &Arc<Shared>, endpoint: Endpoint, name: &str, request: &Request) -> Result<Value, Refusal> {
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

async fn rule(host: &Arc<Shared>, name: &str, request: &Request) -> Result<String, Refusal> {
    let catalog = host.library.catalog();
    let artifact = Arc::clone(catalog.rules.get(name).ok_or_else(|| unknown("rule", name, catalog.rules.keys()))?);
    let (lane, host, payload) = (host.lanes.lane(&artifact.digest), Arc::clone(host), request.message.payload.clone());
    let evaluate = move || {
        let envelope = serde_json::from_slice(&payload).map_err(|why| why.to_string());
        let envelope = envelope.and_then(|envelope| {
            if payload.trim_ascii_start().starts_with(b"{") { Ok(envelope) } else { Err("it is no object".to_owned()) }
        });
        let Envelope { data, op } =
            envelope.map_err(|why| Refusal::input(format!("the request is no `{{\"data\", \"op\"}}`: {why}")))?;
        let (rule, started) = (host.library.rule(&artifact)?, Instant::now());
        let evaluation = rule.tags(&Call::new(data.get()).data(op.map_or("{}", RawValue::get)).seed(fastrand::u64(..)));
        host.metrics.evaluated(
            evaluation.fuel,
            evaluation.outcome.as_ref().err().map(|error| error.kind),
            started.elapsed(),
        );
        let (fuel, digest) = (evaluation.fuel, &artifact.digest);
        match evaluation.outcome {
            Ok(tags) => {
                serde_json::to_string(&Decided { command: "next_tags", tags, fuel, digest }).map_err(Refusal::input)
            }
            Err(error) => Ok(exception(&Refusal::new(error.kind, error)).to_string()),
        }
    };
    lane.run(evaluate).await
}

async fn flow_and_context(host: &Shared, id: &str, request: &Request) -> Result<(Arc<Bundle>, Value), Refusal> {
    let (catalog, payload) = (host.library.catalog(), request.message.payload.clone());
    let bundle = Arc::clone(catalog.flows.get(id).ok_or_else(|| unknown("flow", id, catalog.flows.keys()))?);
    let parse = move || match str::from_utf8(&payload).map_err(|why| why.to_string()) {
        Ok("") => Ok(json!({})),
        text => text
            .and_then(|text| json::parse(text).map_err(|why| why.to_string()))
            .map_err(|why| Refusal::input(format!("the context is not JSON: {why}"))),
    };
    Ok((bundle, blocking(parse).await?))
}

async fn flow(host: &Arc<Shared>, id: &str, request: &Request) -> Result<Value, Refusal> {
    let _permit = runs::admit(host)?;
    let (bundle, context) = flow_and_context(host, id, request).await?;
    let ready = runs::start(host, &bundle.flows.digest, context, runs::settings(host)).await?;
    runs::in_memory(host, ready, None).await
}

async fn submit(host: &Arc<Shared>, id: &str, request: &Request) -> Result<Value, Refusal> {
    host.jetstream.runs().await?;
    let (bundle, context) = flow_and_context(host, id, request).await?;
    let mut settings = runs::settings(host);
    let message_id =
        request.message.headers.as_ref().and_then(|headers| headers.get(async_nats::header::NATS_MESSAGE_ID));
    if let Some(message_id) = message_id {
        // A duplicate then names the same run, on whichever host it lands.
        settings.pid = format!("{:x}", Sha256::digest(format!("{id}\n{message_id}"))).chars().take(32).collect();
    }
    // A run that could never start is refused, not accepted and then failed.
    runs::start(host, &bundle.flows.digest, context.clone(), settings.clone()).await?;
    bundle.upload(&host.jetstream).await?;
    let pid = settings.pid.clone();
    durable::accept(host, durable::Order::Served { bundle: bundle.flows.digest.clone(), context }, settings).await?;
    Ok(json!({"pid": pid}))
}
