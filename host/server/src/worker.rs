//! Takes durable runs from the queue, and sees each to its end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use async_nats::jetstream::{AckKind, Message};
use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::Event;
use pointsman_flow::run::{Settings, Stop};
use pointsman_runner::{ReadyRun, hosting};
use tokio::sync::{Semaphore, watch};

use crate::blocking::blocking;
use crate::jetstream::{RunStore, failed};
use crate::runs;
use crate::shared::Shared;
use crate::store::{Lease, Stage, StoredRun, is_stopped, lost, patiently};

const BATCH: usize = 16;
const PULL_FOR: Duration = Duration::from_millis(500);
/// Hosts that fell silent on one run, with no node finishing between, before it is failed.
const MOST_TAKEOVERS: u32 = 5;

/// For each run that this host has, the latest delivery of its message.
type Held = Arc<Mutex<HashMap<String, watch::Sender<Message>>>>;

pub(crate) async fn take_runs(host: Arc<Shared>) {
    let permits = Arc::new(Semaphore::new(host.config.concurrent_runs));
    let held = Held::default();
    let mut complaint = String::new();
    while let Some(Ok(permit)) = host.draining.run_until_cancelled(permits.acquire()).await {
        drop(permit);
        if let Err(why) = pull(&host, &permits, &held).await {
            if std::mem::replace(&mut complaint, why.message.clone()) != why.message {
                tracing::info!(why = why.message, "taking no durable runs for now");
            }
            host.draining.run_until_cancelled(tokio::time::sleep(PULL_FOR)).await;
        }
    }
}

async fn pull(host: &Arc<Shared>, permits: &Arc<Semaphore>, held: &Held) -> Result<(), Error> {
    let Some(store) = host.draining.run_until_cancelled(host.jetstream.runs()).await.transpose()? else {
        return Ok(());
    };
    let batch = store.queue.batch().max_messages(permits.available_permits().min(BATCH)).expires(PULL_FOR).messages();
    let mut messages = tokio::time::timeout(4 * PULL_FOR, batch).await.map_err(failed)?.map_err(failed)?;
    while let Some(message) = tokio::time::timeout(4 * PULL_FOR, messages.next()).await.map_err(failed)? {
        let message = message.map_err(failed)?;
        host.metrics.submitted_waiting.set(message.info().map_or(0, |info| info.pending.cast_signed()));
        let Ok((pid, id)) = serde_json::from_slice::<(String, String)>(&message.payload) else {
            _ = message.ack_with(AckKind::Term).await;
            continue;
        };
        let permit = Arc::clone(permits).acquire_owned().await.map_err(failed)?;
        let mut runs = held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(latest) = runs.get(&id) {
            latest.send_replace(message);
            continue;
        }
        let (latest, deliveries) = watch::channel(message);
        runs.insert(id.clone(), latest);
        let host = Arc::clone(host);
        let held = Arc::clone(held);
        host.work.clone().spawn(async move {
            let outcome = hold(&host, &pid, &id, &deliveries).await;
            held.lock().unwrap_or_else(PoisonError::into_inner).remove(&id);
            let message = deliveries.borrow().clone();
            match outcome {
                Ok(verdict) => _ = message.ack_with(verdict).await,
                Err(why) => tracing::warn!(pid, why = why.message, "left a durable run to the next host"),
            }
            drop(permit);
        });
    }
    Ok(())
}

/// Returns what to tell the queue.
async fn hold(host: &Shared, pid: &str, id: &str, deliveries: &watch::Receiver<Message>) -> Result<AckKind, Error> {
    let store = host.jetstream.runs().await?;
    let Some((revision, entry)) = StoredRun::current(store, pid).await?.filter(|(_, entry)| entry.id == id) else {
        return Ok(AckKind::Ack);
    };
    if entry.is_done {
        return entry.archive(store, revision).await.map(|()| AckKind::Ack);
    }
    host.metrics.takeovers.inc_by(u64::from(!entry.owner.is_empty()));
    let mut lease = match Lease::claim(store, revision, entry).await {
        Ok(lease) => lease,
        // A duplicate submit also rewrites a waiting entry, and that is no reason to sit out a takeover.
        Err(why) => {
            let is_waiting = StoredRun::current(store, pid).await?.is_some_and(|(_, entry)| entry.owner.is_empty());
            return if why.kind == ErrorKind::Lost && is_waiting { Ok(AckKind::Nak(None)) } else { Err(why) };
        }
    };
    let owner = lease.entry.owner.clone();
    tokio::select! {
        outcome = carry_on(host, store, &mut lease) => outcome?,
        () = keep_alive(host, store, (pid, id, &owner), deliveries) => return Err(lost()),
        () = host.closing.cancelled() => return Lease::release(store, pid, &owner).await.map(|()| AckKind::Nak(None)),
    }
    lease.entry.archive(store, lease.revision).await.map(|()| AckKind::Ack)
}

/// Returns only when another host has taken the run.
async fn keep_alive(
    host: &Shared,
    store: &RunStore,
    (pid, id, owner): (&str, &str, &str),
    deliveries: &watch::Receiver<Message>,
) {
    let beat = async {
        loop {
            tokio::time::sleep(host.config.takeover_after / 4).await;
            let message = deliveries.borrow().clone();
            _ = message.ack_with(AckKind::Progress).await;
        }
    };
    let look = async {
        loop {
            tokio::time::sleep(host.config.takeover_after / 4).await;
            if StoredRun::current(store, pid)
                .await
                .is_ok_and(|current| current.is_none_or(|(_, entry)| entry.owner != owner))
            {
                return;
            } else if is_stopped(store, id).await.unwrap_or(false) {
                host.running.stop(pid, Stop::User);
            }
        }
    };
    tokio::select! { () = beat => {}, () = look => {} }
}

async fn carry_on(host: &Shared, store: &RunStore, lease: &mut Lease<'_>) -> Result<(), Error> {
    let backend = lease.entry.backend.clone();
    let id = lease.entry.id.clone();
    let (mut ready, events, backend) = match take_up(host, store, lease).await? {
        Ok((ready, events)) => (ready, events, backend),
        Err(why) => {
            let mut settings = Settings::default();
            settings.pid.clone_from(&lease.entry.pid);
            // Its backend's context is left as it is.
            (
                hosting::failed_before_start(
                    backend.as_ref().map_or("", |backend| backend.flow_id()),
                    &settings,
                    &why,
                )?,
                Vec::new(),
                None,
            )
        }
    };
    if lease.entry.takeovers > MOST_TAKEOVERS {
        ready.stop(&killed_hosts());
    } else if patiently(|| is_stopped(store, &id)).await? {
        ready.stop(&Stop::User);
    }
    runs::drive(host, ready, events, backend.as_ref(), Some(lease)).await.map(drop)
}

fn killed_hosts() -> Stop {
    Stop::Internal(format!("more than {MOST_TAKEOVERS} hosts in a row fell silent while they had this run"))
}

type TakenUp = Result<(ReadyRun, Vec<Event>), Stop>;

/// The outer error leaves the run for another try; the inner one fails it.
async fn take_up(host: &Shared, store: &RunStore, lease: &mut Lease<'_>) -> Result<TakenUp, Error> {
    // By now, even loading it may be what kills them.
    if lease.entry.takeovers > MOST_TAKEOVERS + 1 {
        return Ok(Err(killed_hosts()));
    }
    let stage = lease.entry.stage(store).await?;
    let bundle = lease.entry.bundle.clone().unwrap_or_default();
    let taken_up = match (stage, lease.entry.backend.clone()) {
        (Stage::Queued { settings, .. }, Some(backend)) => {
            let (bundle, ready) = match runs::start_for_backend(host, &backend, *settings).await {
                Ok(prepared) => prepared,
                Err(why) => return Ok(Err(why)),
            };
            patiently(|| bundle.upload(&host.jetstream)).await?;
            lease.entry.bundle = Some(bundle.flows.digest.clone());
            Ok((ready, Vec::new()))
        }
        (Stage::Queued { context, settings }, None) => {
            runs::start(host, &bundle, context, *settings).await.map(|ready| (ready, Vec::new()))
        }
        (Stage::Running { state, events, recording }, _) => {
            let library = Arc::clone(&host.library);
            let records = Arc::clone(&host.recording);
            let restore = move || Ok(records.go_on(hosting::restore(&library.flow(&bundle)?, *state)?, recording));
            blocking(restore).await.map(|ready| (ready, events))
        }
        (Stage::Done(_), _) => Err(lost()),
    };
    match taken_up {
        Err(why) if why.kind == ErrorKind::Input => Ok(Err(Stop::BadRequest(why.message))),
        other => other.map(Ok),
    }
}
