//! Takes a run from its first step to its last.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::Error;
use pointsman_flow::Event;
use pointsman_flow::run::{Status, Stop};
use pointsman_runner::Record;
use pointsman_store::{Fault, Lease};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};
use utoipa::ToSchema;

use super::saver::Save;
use super::working::Working;
use crate::backend::{Backend, Updates};
use crate::bus::Bus;
use crate::jetstream::{JetStream, error_of};
use crate::metering::Account;
use crate::running::Listed;
use crate::shared::Shared;
use crate::tenants::Tenant;

const REST_AFTER: Duration = Duration::from_millis(100);
/// A run whose peers are slow spends at most a few hundredths of its time on packing and unpacking.
const WAIT_PER_PACKING: u32 = 100;
const LOOK_WHILE_IN_DEBT_EVERY: Duration = Duration::from_millis(100);

pub(crate) type HostLease<'a> = Lease<'a, &'a JetStream>;

/// A run that is over.
#[derive(Serialize, ToSchema)]
pub(crate) struct RunResult {
    pub(crate) pid: String,
    /// `completed`, `failed` or `stopped`. Failed nodes alone do not fail a run.
    #[schema(value_type = String)]
    pub(crate) status: Status,
    #[schema(value_type = Value)]
    pub(crate) context: Box<RawValue>,
    /// One for each node that failed, and for the run if it did.
    pub(crate) errors: Vec<Value>,
    /// Over all its rules.
    fuel: u64,
    /// The flow's, if it is from the registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    version: Option<String>,
}

/// A run that is over, of which nobody has been told.
pub(crate) struct Ended {
    pub(crate) result: RunResult,
    /// Of its timeout.
    pub(crate) deadline: Option<Instant>,
    events: Vec<Event>,
    record: Option<Record>,
    account: Arc<Account>,
}

fn is_wanted(listed: &Listed, deadline: Option<Instant>) -> bool {
    listed.stop().is_none() && deadline.is_none_or(|deadline| Instant::now() < deadline)
}

/// A write waits out any outage. It waits for room until its run is stopped, or out of time.
pub(crate) fn patience(host: &Shared, listed: &Listed, deadline: Option<Instant>) -> impl Fn(&Fault) -> bool + Sync {
    move |fault| {
        if *fault != Fault::Full {
            return true;
        }
        host.jetstream.note_blocked();
        is_wanted(listed, deadline)
    }
}

async fn on_core<T: Send + 'static>(
    host: &Shared,
    mut working: Box<Working>,
    work: impl FnOnce(&mut Working) -> Result<T, Error> + Send + 'static,
) -> Result<(Box<Working>, T), Error> {
    let (tenant, flow) = (Arc::clone(&working.account.party.tenant), working.flow.clone());
    host.cores.run(tenant.lane(&flow), move || work(&mut working).map(|done| (working, done))).await
}

/// A run that is under way is not failed for its tenant's quota. It waits, unless it is stopped or out of time.
async fn await_fuel(tenant: &Tenant, listed: &Listed, deadline: Option<Instant>) {
    while let Some(debt) = tenant.fuel_debt()
        && is_wanted(listed, deadline)
    {
        tokio::time::sleep(debt.min(LOOK_WHILE_IN_DEBT_EVERY)).await;
    }
}

/// With a lease, nothing leaves this host before the checkpoint that holds it.
pub(crate) async fn drive(
    host: &Shared,
    listed: &Listed,
    mut working: Box<Working>,
    backend: Option<&Backend>,
    mut lease: Option<&mut HostLease<'_>>,
) -> Result<Ended, Error> {
    listed.stop_through(working.run.stopper());
    let deadline = working.run.time_left().and_then(|left| Instant::now().checked_add(left));
    let patience = patience(host, listed, deadline);
    let backend = backend.zip(host.bus.as_ref());
    let mut updates = backend.map(|(backend, bus)| Updates::new(backend, &bus.client, working.settings.clone()));
    let mut rest_after = REST_AFTER;
    let last_update = loop {
        if tokio::time::timeout(rest_after, working.run.wait()).await.is_err() {
            let packing;
            (working, packing) = on_core(host, working, |working| Ok(working.rest())).await?;
            rest_after = rest_after.max(WAIT_PER_PACKING * packing);
            working.run.wait().await;
        }
        await_fuel(&working.account.party.tenant, listed, deadline).await;
        let wants_checkpoint = lease.as_ref().is_some_and(|lease| lease.wants_checkpoint());
        let update = updates.as_ref().map(Updates::due);
        let mut output;
        (working, output) = on_core(host, working, move |working| working.burst(wants_checkpoint, update)).await?;
        while let Some((lease, save)) = lease.as_mut().zip(output.save.take()) {
            if output.has_progressed {
                lease.note_progress();
            }
            let is_saved = match save {
                Save::Whole(state) => lease.checkpoint(&state, &patience).await.map(|()| true),
                Save::Changes(changes) => lease.add_changes(&changes, &patience).await,
            };
            if !is_saved.map_err(error_of)? {
                (working, output.save) = on_core(host, working, Working::save_whole).await?;
            }
        }
        publish(host, output.events).await;
        if working.run.is_over() {
            break output.update;
        } else if let Some((updates, document)) = updates.as_mut().zip(output.update) {
            updates.progress(document).await;
        }
    };
    working.run.wind_down().await;
    let (tenant, flow) = (Arc::clone(&working.account.party.tenant), working.flow.clone());
    let mut ended = host.cores.run(tenant.lane(&flow), move || end(*working, deadline)).await?;
    if let Some((updates, document)) = updates.zip(last_update)
        && let Some(error) = updates.last(document, &mut ended.events).await
    {
        ended.result.status = Status::Failed;
        ended.result.errors.push(error);
    }
    Ok(ended)
}

/// Blocks.
fn end(mut working: Working, deadline: Option<Instant>) -> Result<Ended, Error> {
    working.run.unpack()?;
    let (run, record) = working.run.finish();
    let result = RunResult {
        pid: working.settings.pid,
        status: run.status().unwrap_or(Status::Failed),
        context: to_raw_value(run.context()).map_err(Error::input)?,
        errors: run.errors().to_vec(),
        fuel: run.fuel(),
        version: working.account.party.version.clone(),
    };
    Ok(Ended { result, deadline, events: working.events, record, account: working.account })
}

/// Records the run, and publishes its last events.
pub(crate) async fn announce(host: &Shared, listed: Listed, ended: Ended) -> RunResult {
    let Ended { result, events, record, account, .. } = ended;
    account.close(result.status == Status::Failed || !result.errors.is_empty());
    host.recording.keep(record).await;
    // Whoever hears of the end may use the pid again at once.
    drop(listed);
    publish(host, events).await;
    host.metrics.count_run(&result.status.to_string());
    tracing::debug!(pid = result.pid, status = %result.status, errors = result.errors.len(), "a run ended");
    result
}

/// A run that does not outlive this host.
pub(crate) async fn in_memory(
    host: &Arc<Shared>,
    listed: Listed,
    working: Box<Working>,
    backend: Option<&Backend>,
) -> Result<RunResult, Error> {
    let ended = {
        let mut driven = std::pin::pin!(drive(host, &listed, working, backend, None));
        match host.closing.run_until_cancelled(&mut driven).await {
            Some(ended) => ended?,
            None => {
                host.running.stop(listed.pid(), Stop::Internal("the host shut down".to_owned()));
                driven.await?
            }
        }
    };
    Ok(announce(host, listed, ended).await)
}

async fn publish(host: &Shared, events: Vec<Event>) {
    let Some(Bus { client, .. }) = &host.bus else { return };
    let mut headers = async_nats::HeaderMap::new();
    headers.insert("rs", host.config.name.as_str());
    for mut event in events {
        let mut text = serde_json::to_string(&event).unwrap_or_default();
        // One that is too large must not leave a gap in `seq`.
        if text.len() + 1024 > client.max_payload() {
            event.detail = json!({"msg": "the detail is larger than the server's `max_payload`"});
            text = json!(event).to_string();
        }
        _ = client.publish_with_headers(host.config.event_subject.clone(), headers.clone(), text.into()).await;
    }
}
