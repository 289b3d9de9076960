//! The host's own subjects, as a NATS micro service.
//!
//! A tenant's names and pids all start with its name, so the server's permissions say who may ask for what.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::{HeaderName, Message, Subject, Subscriber};
use axum::http::StatusCode;
use futures_util::{FutureExt, StreamExt};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::EXCEPTION;
use pointsman_flow::peers::TENANT;
use pointsman_wire::signals::{self, QUEUE_GROUP};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::{Semaphore, mpsc};
use tokio::task::unconstrained;

use super::caller::Caller;
use super::discovery::{self, Counts};
use super::spans;
use super::status::status_of;
use crate::cores::shares::{Share, Shares};
use crate::durable::not_stored;
use crate::host::bus::Bus;
use crate::host::shared::Shared;
use crate::operations::{self, Addressed, Headers, Question};
use crate::registry::Kind;
use crate::tenants::Tenant;
use pointsman_author::Want;

const MIB: usize = 1 << 20;
/// A request that is taken counts its payload, and this much more, until it is answered.
const BYTES_PER_REQUEST: usize = 8 << 10;
/// Refusals that wait to be sent. Each holds only its reply subject, and counts that and this much more.
const REFUSED_BYTES: usize = 32 * MIB;
const BYTES_PER_REFUSAL: usize = 64;
const TAKEN_IN_ONE_GO: usize = 4_096;
/// So many waiting requests may be answered on the spot, if their rules are tiny.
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
    Signal,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    /// `null` is a scope like any other.
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    op: Option<&'a RawValue>,
    want: Option<Want>,
    logs: Option<bool>,
}

#[derive(Serialize)]
struct RuleReply<'a> {
    #[serde(rename = "_cmd", skip_serializing_if = "Option::is_none")]
    command: Option<&'a str>,
    #[serde(rename = "_next_filter", skip_serializing_if = "Option::is_none")]
    tags: Option<&'a [String]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<&'a RawValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Error>,
    fuel: u64,
    digest: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    logs: Option<&'a [String]>,
}

/// A reply's text, and a rule's own error, which its evaluation has counted already.
type Reply = (String, Option<Error>);

impl Headers for Message {
    fn value(&self, wanted: &str) -> Option<&[u8]> {
        let is_it = |name: &HeaderName| AsRef::<str>::as_ref(name).eq_ignore_ascii_case(wanted);
        let (_, values) = self.headers.as_ref()?.iter().find(|(name, _)| is_it(name))?;
        Some(values.first()?.as_str().as_bytes())
    }
}

/// One subject that the host answers.
struct Door {
    bus: Bus,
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
        ("signal", Endpoint::Signal, 16 * MIB),
    ];
    let mut all_counts = Vec::new();
    for (name, endpoint, room) in endpoints {
        let prefix = format!("pointsman.{name}.");
        let subject = format!("{prefix}>");
        let counts = Counts::new(name, &subject);
        all_counts.push(Arc::clone(&counts));
        let (bus, lookups) = (host.bus()?.clone(), Semaphore::new(LOOKUPS_AT_ONCE));
        let door = Door { bus, endpoint, prefix, counts, room: Shares::new(room), lookups };
        let requests =
            door.bus.front.queue_subscribe(subject, QUEUE_GROUP.to_owned()).await.map_err(Error::unavailable)?;
        host.work.spawn(take_requests(Arc::clone(host), Arc::new(door), requests));
    }
    discovery::serve(host, all_counts).await
}

impl Door {
    fn name_in<'a>(&self, request: &'a Message) -> &'a str {
        let rest = request.subject.get(self.prefix.len()..).unwrap_or_default();
        // After the pid comes the signal's name.
        if self.endpoint == Endpoint::Signal { rest.rsplit_once('.').unwrap_or_default().0 } else { rest }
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
        let tenant = host.tenants.owner_or_operator(door.name_in(&request));
        let name = tenant.sharer(door.name_in(&request));
        if let Some(room) = door.room.take(name, request.length + BYTES_PER_REQUEST) {
            let is_calm = door.endpoint == Endpoint::Rule && number < ANSWERED_IN_ONE_GO;
            let mut answer = Box::pin(answer(Arc::clone(&host), Arc::clone(&door), request, room, is_calm));
            if !is_calm || (&mut answer).now_or_never().is_none() {
                host.work.spawn(answer);
            }
        } else if let Some(inbox) = &request.reply {
            match refused_room.take(name, inbox.len() + BYTES_PER_REFUSAL) {
                Some(room) => _ = refusals.send((inbox.as_str().into(), Arc::clone(&tenant), room)),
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

async fn refuse(
    host: Arc<Shared>,
    door: Arc<Door>,
    mut refused: mpsc::UnboundedReceiver<(Subject, Arc<Tenant>, Share)>,
) {
    let why = Error::of(ErrorKind::Busy, "the host has too many requests waiting for this name");
    let text = axum::body::Bytes::from(door.refusal(&why));
    while let Some((inbox, tenant, _room)) = refused.recv().await {
        if door.bus.may_reply_to(&inbox) {
            host.metrics.count_refusal(&tenant, why.kind);
            door.counts.add(Duration::ZERO, Some(&why));
            _ = door.bus.front.publish(inbox, text.clone()).await;
        }
    }
}

async fn answer(host: Arc<Shared>, door: Arc<Door>, mut request: Message, room: Share, is_calm: bool) {
    if request.reply.as_ref().is_some_and(|inbox| !door.bus.may_reply_to(inbox)) {
        return;
    }
    let started = Instant::now();
    let starts_a_run = matches!(door.endpoint, Endpoint::Flow | Endpoint::Submit);
    let span =
        host.traces.as_ref().and_then(|traces| spans::for_nats(traces, &door.prefix, &mut request, starts_a_run));
    let name = door.name_in(&request);
    host.metrics.queue_depth.inc();
    let loan = host.tenants.owner_or_operator(name).purse.admit(request.length + BYTES_PER_REQUEST);
    let _lookup = match door.endpoint {
        Endpoint::Status | Endpoint::Submit | Endpoint::Stop | Endpoint::Signal if loan.is_ok() => {
            Some((room.turn().await, door.lookups.acquire().await))
        }
        _ => None,
    };
    let reply = match door.endpoint {
        _ if let Err(why) = &loan => Err(why.clone()),
        Endpoint::Rule => rule(&host, name, &request, is_calm).await,
        // Boxed, or each rule's task would be as large as a run's.
        _ => Box::pin(about_a_run(&host, &door, name, &request)).await.map(|text| (text, None)),
    };
    let reply = reply.and_then(|reply| match (reply.0.len(), door.bus.front.max_payload()) {
        (bytes, most) if bytes > most => Err(Error::of(
            ErrorKind::Limit,
            format!("the reply has {bytes} bytes, and the server's `max_payload` is {most}"),
        )),
        _ => Ok(reply),
    });
    let (text, failure) = reply.unwrap_or_else(|why| {
        host.metrics.count_refusal(&host.tenants.owner_or_operator(name), why.kind);
        (door.refusal(&why), Some(why))
    });
    door.counts.add(started.elapsed(), failure.as_ref());
    if let Some(span) = span {
        span.end("pointsman.status_code", failure.as_ref().map_or(StatusCode::OK, status_of).as_u16());
    }
    if let Some(inbox) = request.reply {
        _ = door.bus.front.publish(inbox, text.into()).await;
    }
    host.metrics.queue_depth.dec();
    host.metrics.request_seconds.observe(started.elapsed().as_secs_f64());
}

async fn about_a_run(host: &Arc<Shared>, door: &Door, name: &str, request: &Message) -> Result<String, Error> {
    if matches!(door.endpoint, Endpoint::Status | Endpoint::Stop | Endpoint::Signal) {
        Caller::of(request).check_may_name(name)?;
    }
    let (operator, payload) = (&host.tenants.operator, request.payload.clone());
    let addressed = || Addressed::new(host, operator, Kind::Flow, name, request);
    let named = |pid: &str| json!({"pid": pid}).to_string();
    match door.endpoint {
        Endpoint::Submit => {
            Ok(named(&operations::submit(host, addressed()?, payload, Caller::of(request).pid_for(name)).await?))
        }
        Endpoint::Status => {
            operations::status(host, operator, name, door.bus.front.max_payload()).await.map(|(text, _)| text)
        }
        Endpoint::Stop => operations::stop(host, operator, name).await.map(|()| named(name)),
        Endpoint::Signal if name.is_empty() => {
            Err(Error::input("a signal's subject is `pointsman.signal.<pid>.<name>`"))
        }
        // A backend may give a run such a pid, and the tenant of that name has the right to this subject.
        Endpoint::Signal if host.tenants.named(name).is_ok() => Err(not_stored(name)),
        Endpoint::Signal => {
            operations::signal(host, operator, name, signals::read(request)?).await.map(|()| named(name))
        }
        _ => serde_json::to_string(&operations::run_flow(host, addressed()?, payload).await?).map_err(Error::input),
    }
}

fn read_envelope(payload: &[u8]) -> Result<Question<'_>, Error> {
    let Envelope { data, op, want, logs } = Question::parse(payload, r#"{"data", "op"}"#)?;
    Ok(Question { scope: data, data: op, want: want.unwrap_or_default(), wants_logs: logs.unwrap_or_default() })
}

/// The tenant whose run calls one of the operator's rules. Only the host's own account is believed when it names one.
fn borrower(host: &Shared, name: &str, request: &Message) -> Option<Arc<Tenant>> {
    let tenant = host.tenants.named(str::from_utf8(request.value(TENANT)?).ok()?).ok()?;
    (tenant.is_lent(name) && Caller::of(request).is_in_own_account()).then_some(tenant)
}

async fn rule(host: &Arc<Shared>, name: &str, request: &Message, is_calm: bool) -> Result<Reply, Error> {
    let addressed = match borrower(host, name, request) {
        Some(tenant) => Addressed::from_a_run(host, &tenant, name, request)?,
        None => Addressed::new(host, &host.tenants.operator, Kind::Rule, name, request)?,
    };
    let decided = operations::decide(host, addressed, request.payload.clone(), read_envelope, is_calm).await?;
    let failure = decided.answer.as_ref().err();
    let exception = failure.map(|_| [EXCEPTION.to_owned()]);
    let tags = decided.tags().or(exception.as_ref().map(|tags| &tags[..]));
    let reply = RuleReply {
        command: tags.map(|_| "next_tags"),
        tags,
        value: decided.value(),
        error: failure,
        fuel: decided.fuel,
        digest: &decided.served.artifact.digest,
        version: decided.served.version.as_deref(),
        logs: decided.logs.as_deref(),
    };
    Ok((serde_json::to_string(&reply).map_err(Error::input)?, failure.cloned()))
}
