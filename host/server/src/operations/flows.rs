//! Running flows, and answering for their runs.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::peers::Signal;
use pointsman_flow::run::Settings;
use pointsman_flow::spans::milliseconds;
use pointsman_flow::subject;
use pointsman_store::{Listing, Naming, Streams, Submission};
use serde_json::{Value, json};

use super::request::{Addressed, Headers, Payload, REFERENCE, Trace};
use crate::access::Names;
use crate::account::take_needed;
use crate::after_calls::{Keeping, Party};
use crate::backend::Backend;
use crate::driver::{self, Origin, RunResult};
use crate::durable::{self, RunPage, RunQuery, RunStatus};
use crate::history::{Heading, Wish};
use crate::host::shared::Shared;
use crate::jetstream::error_of;
use crate::tenants::Tenant;

/// Parses the context that a request holds. This blocks.
fn read_context(payload: &[u8]) -> Result<Value, Error> {
    let malformed = |why: &dyn std::fmt::Display| Error::input(format!("the context is not JSON: {why}"));
    match str::from_utf8(payload).map_err(|why| malformed(&why))? {
        "" => Ok(json!({})),
        text => json::parse(text).map_err(|why| malformed(&why)),
    }
}

fn in_memory_keeping(host: &Shared, wish: Option<Wish>) -> Keeping {
    wish.filter(|_| host.history.is_possible()).map_or(Keeping::Nothing, Keeping::InHistory)
}

/// The key and the note of a durable run that history is to keep.
fn note_for(wish: Option<Wish>, flow: (&str, Option<&str>), settings: &Settings) -> Option<(String, Heading)> {
    let (pid, at) = (Some(settings.pid.as_str()), milliseconds(Duration::from_nanos(settings.instant)));
    wish.map(|wish| (wish.key(pid), Heading::new(pid, flow, Some(&wish), RunStatus::Queued, at)))
}

/// Runs a flow in memory.
pub(crate) async fn run_flow(
    host: &Arc<Shared>,
    mut request: Addressed,
    context: impl Payload,
) -> Result<RunResult, Error> {
    let flow = request.pick(host).await?;
    let _place = driver::admit(host, &request.tenant, &request.name)?;
    let settings = request.settings(host);
    let listed = host.running.list(&settings.pid).ok_or_else(|| durable::conflict(&settings.pid))?;
    let (own, party) =
        (Arc::clone(host), Party::new(&request.tenant, &flow, in_memory_keeping(host, request.wish.take())));
    let start =
        move || driver::begin(&own, party, &flow.served.artifact.digest, read_context(context.as_ref())?, settings);
    driver::in_memory(host, listed, host.cores.run(request.tenant.lane(&request.name), start).await?, None).await
}

/// Stores a durable run, and returns its pid. A repeat with the same `id` is the same run.
pub(crate) async fn submit(
    host: &Arc<Shared>,
    mut request: Addressed,
    context: impl Payload,
    id: Option<String>,
) -> Result<String, Error> {
    let facts = host.jetstream.facts().await?;
    let flow = request.pick(host).await?.served;
    let mut settings = request.settings(host);
    let Addressed { tenant, name, wish, .. } = request;
    let naming = if id.is_some() { Naming::Repeatable } else { Naming::Random };
    settings.pid = id.map_or(settings.pid, |id| format!("{}{id}", tenant.prefix));
    let pid = settings.pid.clone();
    let (own, digest) = (Arc::clone(host), flow.artifact.digest.clone());
    let note = note_for(wish, (&name, flow.version.as_deref()), &settings);
    let history_key = note.as_ref().map(|(key, _)| key.clone());
    let origin =
        Origin { bundle: Some(digest.clone()), version: flow.version.clone(), history_key, ..Origin::of(&tenant) };
    let purse = Arc::clone(&tenant.purse);
    let write_out = move || {
        let (flow, flow_bytes) = own.catalog.shelf().measured_flow(&digest)?;
        let text = context.as_ref();
        // A run that could never start is refused, not accepted and then failed. It will have its context parsed, and
        // as text in its journal, a checkpoint and its result.
        let needed = flow_bytes + json::parsed_size(text) + 4 * text.len();
        if needed > purse.share() / 4 * 3 {
            return Err(purse.too_large_a_run(needed));
        }
        let context = read_context(text)?;
        let mut loan = take_needed();
        room::need(|| text.len())?;
        let body = origin.submission(&context, &settings);
        flow.start(context, settings).map_err(Error::input)?;
        loan.add(take_needed());
        loan.shrink_to(body.len());
        Ok((body, loan))
    };
    // Not in the lane of its runs, whose backlog is what the queue is for.
    let (body, _loan) = host.cores.run(tenant.lane(&format!("submit {name}")), write_out).await?;
    let submission = Submission { pid: &pid, flow: &name, naming, body: &body };
    durable::accept(host, &facts, (&tenant, Some(&flow)), (submission, note)).await?;
    Ok(pid)
}

/// Accepts a backend's request for a run, and returns its pid. It is durable if there is JetStream.
///
/// The backend is asked nothing before it has its answer: it may be waiting for that with its only thread.
pub(crate) async fn submit_for_backend(
    host: &Arc<Shared>,
    body: &str,
    headers: &impl Headers,
) -> Result<String, Error> {
    host.bus()?;
    let mut unnamed = driver::settings(host);
    unnamed.pid.clear();
    let (backend, mut settings) = Backend::read(body, unnamed)?;
    let flow = backend.flow_id().to_owned();
    let tenant = host.tenants.owner_of(&flow)?;
    if settings.pid.is_empty() {
        settings.pid = tenant.new_pid();
    } else if !host.tenants.owns(&tenant, &settings.pid) {
        return Err(Error::input(
            "`pid` must start with its flow's tenant and a dot, or like the operator's flows have no dot",
        ));
    }
    Trace::of(headers).stamp(&mut settings, &tenant);
    tenant.check_fuel()?;
    let wish = Wish::of(headers.value(REFERENCE), &tenant)?;
    let pid = settings.pid.clone();
    if host.draining.is_cancelled() {
        return Err(Error::unavailable("the host is draining"));
    }
    match host.jetstream.facts().await {
        Ok(facts) => {
            let note = note_for(wish, (&flow, None), &settings);
            let history_key = note.as_ref().map(|(key, _)| key.clone());
            let body = Origin { backend: Some(backend), history_key, ..Origin::of(&tenant) }
                .submission(&Value::Null, &settings);
            let submission = Submission { pid: &pid, flow: &flow, naming: Naming::Reusable, body: &body };
            return durable::accept(host, &facts, (&tenant, None), (submission, note)).await.map(|()| pid);
        }
        Err(why) if why.kind != ErrorKind::NoJetStream => return Err(why),
        Err(_) => {}
    }
    let listed = host.running.list(&pid).ok_or_else(|| durable::conflict(&pid))?;
    let place = driver::admit(host, &tenant, &flow)?;
    let host = Arc::clone(host);
    host.work.clone().spawn(async move {
        let _place = place;
        let start = || driver::start_for_backend(&host, (&tenant, Keeping::Nothing), &backend, settings.clone());
        match driver::until_set_up(&host, &listed, start).await {
            Ok((_, working)) => driver::in_memory(&host, listed, working, Some(&backend)).await,
            Err(why) => {
                driver::in_memory(&host, listed, driver::stand_in(&host, &flow, &settings, &why.into_stop())?, None)
                    .await
            }
        }
    });
    Ok(pid)
}

/// A run's pid starts with its tenant's name, and to any other tenant there is no such run.
pub(super) fn check_may_name(caller: &Tenant, pid: &str) -> Result<(), Error> {
    subject::check_plain(pid)?;
    pid.starts_with(&caller.prefix).then_some(()).ok_or_else(|| durable::not_stored(pid))
}

/// To a token with `names`, there is no run but the durable ones of those flows.
pub(crate) async fn check_flow_of(host: &Shared, (caller, names): (&Tenant, &Names), pid: &str) -> Result<(), Error> {
    if names.are_all() {
        return Ok(());
    }
    check_may_name(caller, pid)?;
    host.jetstream.facts().await?;
    let standing = host.store().standing(pid).await.map_err(error_of)?;
    standing.ticket().filter(|ticket| names.include(ticket.flow())).map(drop).ok_or_else(|| durable::not_stored(pid))
}

/// A run's status as JSON of at most `largest` bytes, and the loan for that text.
pub(crate) async fn status(host: &Shared, caller: &Tenant, pid: &str, largest: usize) -> Result<(String, Loan), Error> {
    check_may_name(caller, pid)?;
    durable::status(host, pid, largest).await
}

pub(crate) async fn stop(host: &Arc<Shared>, caller: &Tenant, pid: &str) -> Result<(), Error> {
    check_may_name(caller, pid)?;
    durable::stop(host, pid).await
}

pub(crate) async fn signal(host: &Arc<Shared>, caller: &Tenant, pid: &str, signal: Signal) -> Result<(), Error> {
    check_may_name(caller, pid)?;
    durable::signal(host, pid, signal).await
}

pub(crate) async fn list_runs(
    host: &Shared,
    (caller, names): (&Tenant, &Names),
    query: &RunQuery,
) -> Result<RunPage, Error> {
    host.jetstream.facts().await?;
    // It holds the names of all runs for a moment.
    let _turns = (caller.listings.lock().await, host.listing_runs.lock().await);
    durable::list_runs(&host.jetstream, (&caller.prefix, names), query).await
}

/// The pids of the runs under way. A backend's liveness probe needs an answer, so JetStream gets only a moment to add
/// the other hosts'.
pub(crate) async fn list(host: &Shared) -> BTreeSet<String> {
    let jetstream = &*host.jetstream;
    let stored = async { jetstream.facts_now().ok().and(Some(jetstream))?.list(Listing::Journals).await.ok() };
    let stored = tokio::time::timeout(Duration::from_secs(1), stored).await;
    stored.ok().flatten().into_iter().flatten().chain(host.running.pids()).collect()
}
