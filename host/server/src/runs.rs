//! Drives a run on this host: its events, its backend and its checkpoints.

use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, Setting};
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Event, Run};
use pointsman_runner::hosting::HostedRun;
use pointsman_runner::{ReadyRun, fresh_settings};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use crate::backend::{Backend, Updates};
use crate::blocking::blocking;
use crate::library::Bundle;
use crate::shared::Shared;
use crate::store::Lease;

/// Takes its run off the list when it is dropped.
struct Listed<'a>(&'a Shared, String);

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.running.remove(&self.1);
        self.0.metrics.running.dec();
    }
}

pub(crate) fn admit(host: &Shared) -> Result<OwnedSemaphorePermit, Error> {
    Arc::clone(&host.run_permits).try_acquire_owned().map_err(|_| {
        Error::of(ErrorKind::Busy, format!("the host has too many runs under way ({})", Setting::ConcurrentRuns))
    })
}

/// The operator's limits, for a new run.
pub(crate) fn settings(host: &Shared) -> Settings {
    let fresh = fresh_settings();
    let mut settings = host.config.limits.clone();
    settings.pid = fresh.pid;
    settings.instant = fresh.instant;
    settings.seed = fresh.seed;
    settings
}

pub(crate) async fn start(host: &Shared, bundle: &str, context: Value, settings: Settings) -> Result<ReadyRun, Error> {
    let library = Arc::clone(&host.library);
    let recording = Arc::clone(&host.recording);
    let bundle = bundle.to_owned();
    blocking(move || Ok(recording.begin(library.flow(&bundle)?.start(context, settings).map_err(Error::input)?))).await
}

/// Fetches a backend's flows and context, and sets the run up.
pub(crate) async fn start_for_backend(
    host: &Shared,
    backend: &Backend,
    mut settings: Settings,
) -> Result<(Arc<Bundle>, ReadyRun), Stop> {
    let bad = |why: Error| Stop::BadRequest(why.message);
    let flows = backend.fetch_flows(&host.client, &settings).await?;
    let (context, header) = backend.fetch_context(&host.client, &settings).await?;
    settings.header = header;
    let library = Arc::clone(&host.library);
    let bundle = blocking(move || library.bundle(flows, |_, _| None)).await.map_err(bad)?;
    let ready = start(host, &bundle.flows.digest, context, settings).await.map_err(bad)?;
    Ok((bundle, ready))
}

/// A run that does not outlive this host.
pub(crate) async fn in_memory(host: &Shared, ready: ReadyRun, backend: Option<&Backend>) -> Result<Value, Error> {
    let pid = ready.settings().pid.clone();
    let mut driven = std::pin::pin!(drive(host, ready, Vec::new(), backend, None));
    if let Some(result) = host.closing.run_until_cancelled(&mut driven).await {
        return result;
    }
    host.running.stop(&pid, Stop::Internal("the host shut down".to_owned()));
    driven.await
}

/// Returns the run's result. With a lease, nothing leaves this host before the checkpoint that holds it.
pub(crate) async fn drive(
    host: &Shared,
    ready: ReadyRun,
    mut events: Vec<Event>,
    backend: Option<&Backend>,
    mut lease: Option<&mut Lease<'_>>,
) -> Result<Value, Error> {
    let lost = || Error::unavailable("the host is shutting down");
    let pid = ready.settings().pid.clone();
    let lane = host.lanes.lane(ready.plan().id());
    let mut live = HostedRun::new(ready, &host.connections, Arc::clone(&host.metrics) as _, Arc::clone(&lane.turns));
    host.running.add(&pid, live.stopper());
    host.metrics.running.inc();
    let listed = Listed(host, pid.clone());

    let mut updates = backend.map(|backend| Updates::new(backend, &host.client));
    while let Some(new) = live.advance().await {
        events.extend(new);
        let run = live.run().ok_or_else(lost)?;
        if run.status().is_some() {
            break;
        } else if events.is_empty() && !live.is_about_to_call() {
            continue;
        }
        if let Some(lease) = &mut lease {
            let has_progressed = events.iter().any(|event| event.kind == pointsman_flow::EventKind::Exit);
            lease.checkpoint(run, live.recording(), &[], has_progressed).await?;
        }
        publish(host, std::mem::take(&mut events)).await;
        if let Some(updates) = &mut updates {
            updates.progress(run, live.is_waiting()).await;
        }
    }
    while let Some(last) = live.advance().await {
        events.extend(last);
    }
    if let (Some(_), Some(lease), Some(run)) = (&updates, &mut lease, live.run()) {
        lease.checkpoint(run, live.recording(), &events, false).await?;
    }
    let (run, record) = live.finish().await.ok_or_else(lost)?;
    let mut result = result_of(&run);
    if let Some(updates) = updates {
        updates.last(&run, &mut events, &mut result).await;
    }
    if let Some(lease) = lease {
        lease.finish(&result).await?;
    }
    host.recording.keep(record).await;
    // Whoever hears of the end may use the pid again at once.
    drop(listed);
    publish(host, events).await;
    let status = result["status"].as_str().unwrap_or_default();
    host.metrics.count_run(status);
    tracing::debug!(pid, status, errors = run.errors().len(), "a run ended");
    Ok(result)
}

fn result_of(run: &Run) -> Value {
    json!({"pid": run.settings().pid, "status": run.status(), "context": run.context(), "errors": run.errors()})
}

async fn publish(host: &Shared, events: Vec<Event>) {
    let mut headers = async_nats::HeaderMap::new();
    headers.insert("rs", host.config.name.as_str());
    for mut event in events {
        let mut text = json!(event).to_string();
        // One that is too large must not leave a gap in `seq`.
        if text.len() + 1024 > host.client.max_payload() {
            event.detail = json!({"msg": "the detail is larger than the server's `max_payload`"});
            text = json!(event).to_string();
        }
        _ = host.client.publish_with_headers(host.config.event_subject.clone(), headers.clone(), text.into()).await;
    }
}
