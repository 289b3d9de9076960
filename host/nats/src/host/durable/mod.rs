//! Runs that outlive their host. A record holds each run's last checkpoint, and a message in a work
//! queue, redelivered when its host falls silent, says that someone must take it.

mod lease;
mod record;
mod worker;

use async_nats::jetstream::message::PublishMessage;
use futures_util::TryStreamExt;
use pointsman_flow::run::Settings;
use serde_json::{Value, json};

pub(super) use lease::Lease;
pub(super) use worker::take_runs;

use super::backend::Backend;
use super::jetstream::{self, MISSING, QUEUE, RUNS, RunStore, STOPS, failed, token};
use super::{Refusal, Shared};
use record::{Record, Stage};

pub(super) enum Order {
    Served {
        bundle: String,
        context: Value,
    },
    /// Its flows and context are fetched by whichever host takes it first.
    Backend(Backend),
}

pub(super) fn conflict(pid: &str) -> Refusal {
    Refusal::new("conflict", format!("a run `{pid}` is already under way"))
}

pub(super) fn not_stored(pid: &str) -> Refusal {
    Refusal::new("not_found", format!("no run `{pid}` is stored; it may have expired"))
}

/// When this returns, JetStream has the run. A submitted one whose pid is known is a duplicate, and is dropped.
pub(super) async fn accept(host: &Shared, order: Order, settings: Settings) -> Result<(), Refusal> {
    let store = host.jetstream.runs().await?;
    let pid = settings.pid.clone();
    let (mut record, context) = match order {
        Order::Served { bundle, context } => (Record::new(&pid, Some(bundle), None), context),
        Order::Backend(backend) => (Record::new(&pid, None, Some(backend)), Value::Null),
    };
    record.set_stage(store, &Stage::Queued { context: &context, settings: Box::new(settings) }).await?;
    record.renew();
    let mut stored = record.replace(store, 0).await?;
    // A backend may go on with a pid as soon as it has seen the last run finish, which its host may be archiving now.
    if stored.is_none() && record.backend.is_some() {
        if let Some((revision, done)) = Record::current(store, &pid).await?.filter(|(_, last)| last.is_done) {
            done.archive(store, revision).await?;
        }
        stored = record.replace(store, 0).await?;
    }
    let Some(revision) = stored else {
        discard_object(store, &record).await;
        return if record.backend.is_some() { Err(conflict(&pid)) } else { vouch_for_first(store, &pid).await };
    };
    let queued = enqueue(store, &record, revision).await;
    if queued.as_ref().is_err_and(|why| why.kind == "busy") {
        record.remove(store, revision).await?;
        if record.reread(store).await?.is_none() {
            discard_object(store, &record).await;
        }
    }
    queued
}

/// Answers a duplicate. Whoever stored the first may die before queueing it, or find the queue full and remove it.
async fn vouch_for_first(store: &RunStore, pid: &str) -> Result<(), Refusal> {
    let mut current = Record::current(store, pid).await?;
    if let Some((revision, mut first)) = current.take_if(|(_, first)| first.owner.is_empty()) {
        // Any newer revision, ours or not, is out of that removal's reach.
        first.renew();
        first.replace(store, revision).await?;
        current = first.reread(store).await?;
    }
    match current {
        Some((revision, first)) if first.owner.is_empty() => enqueue(store, &first, revision).await,
        Some(_) => Ok(()),
        None => Record::finished(store, pid).await?.map(drop).ok_or_else(jetstream::queue_is_full),
    }
}

/// If a waiting record only repeats a submit whose run has ended, removes it and returns that run's.
/// A result is stored before its run's record goes, so one that is older than this record cannot be missed.
async fn drop_if_repeat(store: &RunStore, record: &Record, revision: u64) -> Result<Option<Record>, Refusal> {
    if record.backend.is_some() || !record.owner.is_empty() {
        return Ok(None);
    }
    let finished = Record::finished(store, &record.pid).await?;
    if finished.is_some() {
        record.remove(store, revision).await?;
        discard_object(store, record).await;
    }
    Ok(finished)
}

async fn discard_object(store: &RunStore, record: &Record) {
    if let Some(name) = &record.object {
        store.large_states.discard(name).await;
    }
}

async fn enqueue(store: &RunStore, record: &Record, revision: u64) -> Result<(), Refusal> {
    if drop_if_repeat(store, record, revision).await?.is_some() {
        return Ok(());
    }
    let message =
        PublishMessage::build().message_id(&record.id).payload(json!([record.pid, record.id]).to_string().into());
    jetstream::publish(&store.context, QUEUE.to_owned(), message).await.map(drop)
}

pub(super) async fn status(host: &Shared, pid: &str) -> Result<Value, Refusal> {
    let store = host.jetstream.runs().await?;
    let record = match Record::current(store, pid).await? {
        Some((revision, record)) => drop_if_repeat(store, &record, revision).await?.unwrap_or(record),
        None => Record::finished(store, pid).await?.ok_or_else(|| not_stored(pid))?,
    };
    if !record.is_done {
        return Ok(json!({"pid": pid, "status": if record.owner.is_empty() { "queued" } else { "running" }}));
    }
    let Stage::Done(mut result) = record.stage(store).await? else {
        return Err(failed("a finished run has no result"));
    };
    if let (Some(name), Some(members)) = (&record.object, result.as_object_mut())
        && serde_json::to_string(members).map_err(failed)?.len() > host.client.max_payload()
    {
        members.shift_remove("context");
        members.insert("object".to_owned(), json!({"bucket": "pointsman-results", "name": name}));
    }
    Ok(result)
}

/// Leaves word for whichever host has the run, now or later. False if no such run is stored.
pub(super) async fn note_stop(host: &Shared, pid: &str) -> Result<bool, Refusal> {
    let store = match host.jetstream.runs().await {
        Err(why) if why.kind == MISSING => return Ok(false),
        store => store?,
    };
    let Some((_, record)) = Record::current(store, pid).await?.filter(|(_, record)| !record.is_done) else {
        return Ok(false);
    };
    jetstream::store(&store.context, format!("{STOPS}{}", token(&record.id)), None, String::new()).await.map(|_| true)
}

async fn is_stopped(store: &RunStore, run_id: &str) -> Result<bool, Refusal> {
    Ok(jetstream::last(&store.results, &format!("{STOPS}{}", token(run_id))).await?.is_some())
}

pub(super) async fn pids(host: &Shared) -> Result<Vec<String>, Refusal> {
    let subjects = host.jetstream.runs().await?.runs.info_with_subjects(format!("{RUNS}>")).await.map_err(failed)?;
    let pid = |(subject, _): (String, _)| {
        percent_encoding::percent_decode_str(subject.trim_start_matches(RUNS)).decode_utf8_lossy().into_owned()
    };
    subjects.map_ok(pid).try_collect().await.map_err(failed)
}
