//! The host's own subjects, as a NATS micro service.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::{Message, Subject, Subscriber};
use futures_util::{FutureExt, StreamExt};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::EXCEPTION;
use serde::Serialize;
use serde_json::json;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::unconstrained;

use super::caller::Caller;
use super::discovery::{self, Counts, QUEUE_GROUP};
use crate::operations;
use crate::shared::Shared;
use crate::shares::{Share, Shares};

const MIB: usize = 1 << 20;
/// A request that is taken counts its payload, and this much more, until it is answered.
const BYTES_PER_REQUEST: usize = 8 << 10;
/// Refusals that wait to be sent. Each holds only its reply subject, and counts that and this much more.
const REFUSED_BYTES: usize = 32 * MIB;
const BYTES_PER_REFUSAL: usize = 64;
const TAKEN_IN_ONE_GO: usize = 4_096;
/// So many of those may be answered on the spot, if their rules are tiny.
const ANSWERED_IN_ONE_GO: usize = 32;
/// Each of these has JetStream send up to a message's worth, however small the request.
const LOOKUPS_AT_ONCE: usize = 128;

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
    /// Shared by the names below it.
    room: Arc<Shares>,
    lookups: Semaphore,
}

pub(crate) async fn serve(host: &Arc<Shared>) -> Result<(), Error> {
    let endpoints = [
        ("rule", Endpoint::Rule, 96 * MIB),
        ("flow", Endpoint::Flow, 80 * MIB),
        ("submit", Endpoint::Submit, 64 * MIB),
        ("status", Endpoint::Status, 8 * MIB),
        ("stop", Endpoint::Stop, 8 * MIB),
    ];
    let mut all_counts = Vec::new();
    for (name, endpoint, room) in endpoints {
        let prefix = format!("pointsman.{name}.");
        let subject = format!("{prefix}>");
        let counts = Counts::new(name, &subject);
        all_counts.push(Arc::clone(&counts));
        let door = Door { endpoint, prefix, counts, room: Shares::new(room), lookups: Semaphore::new(LOOKUPS_AT_ONCE) };
        let requests = host.front.queue_subscribe(subject, QUEUE_GROUP.to_owned()).await.map_err(Error::unavailable)?;
        host.work.spawn(take_requests(Arc::clone(host), Arc::new(door), requests));
    }
    discovery::serve(host, all_counts).await
}

impl Door {
    fn name_in<'a>(&self, request: &'a Message) -> &'a str {
        request.subject.get(self.prefix.len()..).unwrap_or_default()
    }

    fn refusal(&self, why: &Error) -> String {
        match self.endpoint {
            Endpoint::Rule => json!({"_cmd": "next_tags", "_next_filter": [EXCEPTION], "error": why}).to_string(),
            _ => json!({"error": why}).to_string(),
        }
    }
}

/// Never waits for anything but the next request, as the client drops those that are not taken in time.
async fn take_requests(host: Arc<Shared>, door: Arc<Door>, mut requests: Subscriber) {
    let refused_room = Shares::new(REFUSED_BYTES);
    let (refusals, refused) = mpsc::unbounded_channel();
    host.work.spawn(refuse(Arc::clone(&host), Arc::clone(&door), refused));
    let take = |(number, request): (usize, Message)| {
        let name = door.name_in(&request);
        if let Some(room) = door.room.take(name, request.length + BYTES_PER_REQUEST) {
            let is_calm = door.endpoint == Endpoint::Rule && number < ANSWERED_IN_ONE_GO;
            let mut answer = Box::pin(answer(Arc::clone(&host), Arc::clone(&door), request, room, is_calm));
            if !is_calm || (&mut answer).now_or_never().is_none() {
                host.work.spawn(answer);
            }
        } else if let Some(inbox) = &request.reply {
            match refused_room.take(name, inbox.len() + BYTES_PER_REFUSAL) {
                Some(room) => _ = refusals.send((inbox.as_str().into(), room)),
                None => host.metrics.count_error("dropped"),
            }
        }
    };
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
                let waiting = std::iter::from_fn(|| unconstrained(requests.next()).now_or_never().flatten());
                let taken = std::iter::once(request).chain(waiting).take(TAKEN_IN_ONE_GO).enumerate().map(take).count();
                if taken == TAKEN_IN_ONE_GO {
                    tokio::task::yield_now().await;
                }
            }
        }
    }
}

async fn refuse(host: Arc<Shared>, door: Arc<Door>, mut refused: mpsc::UnboundedReceiver<(Subject, Share)>) {
    let why = Error::of(ErrorKind::Busy, "the host has too many requests waiting for this name");
    let text = axum::body::Bytes::from(door.refusal(&why));
    let count = host.metrics.errors_of(why.kind);
    while let Some((inbox, _room)) = refused.recv().await {
        if host.may_reply_to(&inbox) {
            count.inc();
            door.counts.add(Duration::ZERO, Some(&why));
            _ = host.front.publish(inbox, text.clone()).await;
        }
    }
}

async fn answer(host: Arc<Shared>, door: Arc<Door>, request: Message, room: Share, is_calm: bool) {
    if request.reply.as_ref().is_some_and(|inbox| !host.may_reply_to(inbox)) {
        return;
    }
    let started = Instant::now();
    let name = door.name_in(&request);
    host.metrics.queue_depth.inc();
    let _lookup = match door.endpoint {
        Endpoint::Status | Endpoint::Submit | Endpoint::Stop => Some((room.turn().await, door.lookups.acquire().await)),
        Endpoint::Rule | Endpoint::Flow => None,
    };
    let reply = match door.endpoint {
        Endpoint::Rule => rule(&host, name, &request, is_calm).await,
        // Boxed, or each rule's task would be as large as a run's.
        endpoint => Box::pin(about_a_run(&host, endpoint, name, &request)).await.map(Ok),
    };
    let reply = reply.and_then(|reply| match (reply.as_ref().map_or(0, String::len), host.front.max_payload()) {
        (bytes, most) if bytes > most => Err(Error::of(
            ErrorKind::Limit,
            format!("the reply has {bytes} bytes, and the server's `max_payload` is {most}"),
        )),
        _ => Ok(reply),
    });
    let reply = reply.inspect_err(|why| host.metrics.count_error(why.kind)).flatten();
    door.counts.add(started.elapsed(), reply.as_ref().err());
    if let Some(inbox) = request.reply {
        _ = host.front.publish(inbox, reply.unwrap_or_else(|why| door.refusal(&why)).into()).await;
    }
    host.metrics.queue_depth.dec();
    host.metrics.request_seconds.observe(started.elapsed().as_secs_f64());
}

async fn about_a_run(host: &Arc<Shared>, endpoint: Endpoint, name: &str, request: &Message) -> Result<String, Error> {
    if matches!(endpoint, Endpoint::Status | Endpoint::Stop) {
        Caller::of(request).check_may_name(name)?;
    }
    let payload = request.payload.clone();
    let named = |pid: &str| json!({"pid": pid}).to_string();
    match endpoint {
        Endpoint::Submit => {
            Ok(named(&operations::submit(host, name, payload, Caller::of(request).pid_for(name)).await?))
        }
        Endpoint::Status => operations::status(host, name).await,
        Endpoint::Stop => operations::stop(host, name).await.map(|()| named(name)),
        _ => operations::run_flow(host, name, payload).await,
    }
}

/// The inner error is the rule's own, which its evaluation has counted.
async fn rule(
    host: &Arc<Shared>,
    name: &str,
    request: &Message,
    is_calm: bool,
) -> Result<Result<String, Error>, Error> {
    let decided = operations::decide(host, name, request.payload.clone(), is_calm).await?;
    Ok(decided.tags.and_then(|tags| {
        let reply = RuleReply { command: "next_tags", tags, fuel: decided.fuel, digest: &decided.digest };
        serde_json::to_string(&reply).map_err(Error::input)
    }))
}
