//! All that a client can ask of a host, whichever door it came by.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, json, nearest};
use pointsman_runner::hosting::{self, Meter};
use pointsman_sandbox::Call;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::backend::Backend;
use crate::blocking::blocking;
use crate::library::Bundle;
use crate::shared::Shared;
use crate::store::{self, Submission};
use crate::{runs, stops};

/// A request's body, which moves to another thread to be parsed.
pub(crate) trait Payload: AsRef<[u8]> + Send + 'static {}

impl<T: AsRef<[u8]> + Send + 'static> Payload for T {}

#[derive(Deserialize)]
struct Envelope<'a> {
    /// `null` is a scope like any other.
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    op: Option<&'a RawValue>,
}

/// What a rule made of a request.
pub(crate) struct Decided {
    /// The error is the rule's own, which the metrics have counted.
    pub(crate) tags: Result<Vec<String>, Error>,
    pub(crate) fuel: u64,
    pub(crate) digest: String,
}

fn unknown<'a>(what: &str, name: &str, known: impl Iterator<Item = &'a String>) -> Error {
    let hint = nearest(name, known.map(String::as_str));
    Error::of(ErrorKind::NotFound, format!("no {what} `{name}` is served here{hint}"))
}

fn read_envelope(payload: &[u8]) -> Result<Envelope<'_>, Error> {
    let malformed =
        |why: &dyn std::fmt::Display| Error::input(format!("the request is no `{{\"data\", \"op\"}}`: {why}"));
    let envelope = serde_json::from_slice(payload).map_err(|why| malformed(&why))?;
    // serde reads a struct from an array too.
    if payload.trim_ascii_start().starts_with(b"{") { Ok(envelope) } else { Err(malformed(&"it is no object")) }
}

pub(crate) async fn decide(host: &Arc<Shared>, name: &str, payload: impl Payload) -> Result<Decided, Error> {
    let catalog = host.library.catalog();
    let artifact = Arc::clone(catalog.rules.get(name).ok_or_else(|| unknown("rule", name, catalog.rules.keys()))?);
    let lane = host.lanes.lane(&artifact.digest);
    let host = Arc::clone(host);
    let evaluate = move || {
        let Envelope { data, op } = read_envelope(payload.as_ref())?;
        let rule = host.library.rule(&artifact)?;
        let started = Instant::now();
        let evaluation = rule.tags(&Call::new(data.get()).data(op.map_or("{}", RawValue::get)).seed(fastrand::u64(..)));
        let tags = evaluation.outcome.map_err(Error::from);
        host.metrics.evaluated(evaluation.fuel, tags.as_ref().err().map(|error| error.kind), started.elapsed());
        Ok(Decided { tags, fuel: evaluation.fuel, digest: artifact.digest.clone() })
    };
    lane.run(evaluate).await
}

async fn flow_and_context(host: &Shared, id: &str, payload: impl Payload) -> Result<(Arc<Bundle>, Value), Error> {
    let catalog = host.library.catalog();
    let bundle = Arc::clone(catalog.flows.get(id).ok_or_else(|| unknown("flow", id, catalog.flows.keys()))?);
    let malformed = |why: &dyn std::fmt::Display| Error::input(format!("the context is not JSON: {why}"));
    let parse = move || match str::from_utf8(payload.as_ref()).map_err(|why| malformed(&why))? {
        "" => Ok(json!({})),
        text => json::parse(text).map_err(|why| malformed(&why)),
    };
    Ok((bundle, blocking(parse).await?))
}

/// Runs a flow in memory, and returns its result.
pub(crate) async fn run_flow(host: &Shared, id: &str, context: impl Payload) -> Result<Value, Error> {
    let _permit = runs::admit(host)?;
    let (bundle, context) = flow_and_context(host, id, context).await?;
    let ready = runs::start(host, &bundle.flows.digest, context, runs::settings(host)).await?;
    runs::in_memory(host, ready, None).await
}

/// Stores a durable run, and returns its pid. A repeat with the same `pid` is the same run.
pub(crate) async fn submit(
    host: &Shared,
    id: &str,
    context: impl Payload,
    pid: Option<String>,
) -> Result<String, Error> {
    host.jetstream.runs().await?;
    let (bundle, context) = flow_and_context(host, id, context).await?;
    let mut settings = runs::settings(host);
    settings.pid = pid.unwrap_or(settings.pid);
    // A run that could never start is refused, not accepted and then failed.
    runs::start(host, &bundle.flows.digest, context.clone(), settings.clone()).await?;
    bundle.upload(&host.jetstream).await?;
    let pid = settings.pid.clone();
    let submission = Submission::Served { bundle: bundle.flows.digest.clone(), context };
    store::accept(&host.jetstream, submission, settings).await.map(|()| pid)
}

/// Accepts a backend's request for a run, and returns its pid. It is durable if there is JetStream.
///
/// The backend is asked nothing before it has its answer: it may be waiting for that with its only thread.
pub(crate) async fn submit_for_backend(host: &Arc<Shared>, body: &str) -> Result<String, Error> {
    let (backend, settings) = Backend::read(body, runs::settings(host))?;
    let pid = settings.pid.clone();
    if host.draining.is_cancelled() {
        return Err(Error::unavailable("the host is draining"));
    } else if host.running.has(&pid) {
        return Err(store::conflict(&pid));
    }
    match host.jetstream.runs().await {
        Ok(_) => return store::accept(&host.jetstream, Submission::Backend(backend), settings).await.map(|()| pid),
        Err(why) if why.kind != ErrorKind::NoJetStream => return Err(why),
        Err(_) => {}
    }
    let permit = runs::admit(host)?;
    let host = Arc::clone(host);
    host.work.clone().spawn(async move {
        let _permit = permit;
        match runs::start_for_backend(&host, &backend, settings.clone()).await {
            Ok((_, ready)) => runs::in_memory(&host, ready, Some(&backend)).await,
            Err(why) => {
                let failed = hosting::failed_before_start(backend.flow_id(), &settings, &why)?;
                runs::in_memory(&host, failed, None).await
            }
        }
    });
    Ok(pid)
}

/// Whether a durable run is queued or running, or else its result.
pub(crate) async fn status(host: &Shared, pid: &str) -> Result<Value, Error> {
    store::status(&host.jetstream, pid).await
}

pub(crate) async fn stop(host: &Shared, pid: &str) -> Result<(), Error> {
    stops::stop(host, pid).await
}

/// The pids of the runs under way. A backend's liveness probe needs an answer, so JetStream gets only a moment to add
/// the other hosts'.
pub(crate) async fn list(host: &Shared) -> BTreeSet<String> {
    let stored = tokio::time::timeout(Duration::from_secs(1), store::pids(&host.jetstream)).await;
    stored.ok().and_then(Result::ok).into_iter().flatten().chain(host.running.pids()).collect()
}
