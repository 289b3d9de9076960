//! Drives a run on this host: its events, its backend, its checkpoints, and stops from anywhere.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::StreamExt;
use pointsman_flow::run::{Settings, Stop};
use pointsman_flow::{Event, Flow, Node, Plan, Run};
use serde_json::{Value, json};
use tokio::sync::OwnedSemaphorePermit;

use super::backend::Backend;
use super::durable::{self, Lease};
use super::{Refusal, Shared, blocking};
use crate::{Error, LoadedFlow, ReadyRun, Stopper, fresh_settings};

/// Every host hears this, and the one that has the run answers.
const STOP: &str = "pointsman.hosts.stop";

#[derive(Default)]
pub(super) struct Running(Mutex<HashMap<String, Stopper>>);

/// Takes its run off the list when it is dropped.
struct Listed<'a>(&'a Shared, String);

impl Running {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Stopper>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn pids(&self) -> Vec<String> {
        self.lock().keys().cloned().collect()
    }

    pub(super) fn has(&self, pid: &str) -> bool {
        self.lock().contains_key(pid)
    }

    pub(super) fn stop(&self, pid: &str, why: Stop) -> bool {
        self.lock().get(pid).map(|stopper| stopper.stop(why)).is_some()
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        self.0.running.lock().remove(&self.1);
        self.0.metrics.running.dec();
    }
}

pub(super) async fn listen_for_stops(host: &Arc<Shared>) -> Result<(), Error> {
    let (host, mut stops) = (Arc::clone(host), host.client.subscribe(STOP).await.map_err(Error::new)?);
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        while let Some(message) = stops.next().await {
            let was_here = host.running.stop(&String::from_utf8_lossy(&message.payload), Stop::User);
            if let Some(inbox) = message.reply.filter(|inbox| was_here && host.may_reply_to(inbox)) {
                _ = host.client.publish(inbox, "".into()).await;
            }
        }
    }));
    Ok(())
}

pub(super) async fn stop(host: &Shared, pid: &str) -> Result<(), Refusal> {
    let is_stored = durable::note_stop(host, pid).await;
    let ask = async_nats::Request::new()
        .payload(pid.to_owned().into())
        .inbox(host.connections.new_inbox())
        .timeout(Some(Duration::from_millis(500)));
    if host.running.stop(pid, Stop::User) || host.client.send_request(STOP, ask).await.is_ok() || is_stored? {
        return Ok(());
    }
    Err(Refusal::new("not_found", format!("no run `{pid}` is under way")))
}

pub(super) fn admit(host: &Shared) -> Result<OwnedSemaphorePermit, Refusal> {
    Arc::clone(&host.run_permits)
        .try_acquire_owned()
        .map_err(|_| Refusal::new("busy", "the host has too many runs under way (--max-runs)"))
}

/// The operator's limits, for a new run.
pub(super) fn settings(host: &Shared) -> Settings {
    let fresh = fresh_settings();
    let mut settings = host.config.limits.clone();
    settings.pid = fresh.pid;
    settings.instant = fresh.instant;
    settings.seed = fresh.seed;
    settings
}

pub(super) async fn start(
    host: &Shared,
    bundle: &str,
    context: Value,
    settings: Settings,
) -> Result<ReadyRun, Refusal> {
    let library = Arc::clone(&host.library);
    let recording = Arc::clone(&host.recording);
    let bundle = bundle.to_owned();
    blocking(move || Ok(recording.begin(library.flow(&bundle)?.start(context, settings).map_err(Refusal::input)?)))
        .await
}

/// A run that has failed before its first step, so that it ends with events and a result like any other.
pub(super) fn stillborn(flow: &str, settings: &Settings, why: &Stop) -> Result<ReadyRun, Refusal> {
    let start = settings.starts.first().filter(|start| !start.is_empty()).map_or("start", String::as_str);
    let mut bare = Settings::default();
    bare.pid = settings.pid.clone();
    bare.context_id = settings.context_id.clone();
    let plan = Plan::new([Flow::new(flow).node(Node::void(start))]).map_err(Refusal::input)?;
    let mut ready = LoadedFlow::without_rules(plan).start(json!({}), bare).map_err(Refusal::input)?;
    ready.stop(why);
    Ok(ready)
}

/// A run that does not outlive this host.
pub(super) async fn in_memory(host: &Shared, ready: ReadyRun, backend: Option<&Backend>) -> Result<Value, Refusal> {
    let pid = ready.run.settings().pid.clone();
    let mut driven = std::pin::pin!(drive(host, ready, Vec::new(), backend, None));
    if let Some(result) = host.closing.run_until_cancelled(&mut driven).await {
        return result;
    }
    host.running.stop(&pid, Stop::Internal("the host shut down".to_owned()));
    driven.await
}

/// Returns the run's result. With a lease, nothing leaves this host before the checkpoint that holds it.
pub(super) async fn drive(
    host: &Shared,
    ready: ReadyRun,
    mut events: Vec<Event>,
    backend: Option<&Backend>,
    mut lease: Option<&mut Lease<'_>>,
) -> Result<Value, Refusal> {
    let lost = || Refusal::unavailable("the host is shutting down");
    let pid = ready.run.settings().pid.clone();
    let lane = host.lanes.lane(ready.flow_id());
    let mut live =
        ready.metered(Arc::clone(&host.metrics) as _).live(&host.connections).taking_turns(Arc::clone(&lane.turns));
    host.running.lock().insert(pid.clone(), live.stopper());
    host.metrics.running.inc();
    let listed = Listed(host, pid.clone());

    let mut updates = backend.map(|backend| backend.updates(&host.client));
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
            lease.checkpoint(run, live.tape(), &[], has_progressed).await?;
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
        lease.checkpoint(run, live.tape(), &events, false).await?;
    }
    let (run, record) = live.finish_recorded(drop).await.ok_or_else(lost)?;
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
