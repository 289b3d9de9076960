//! Accepting durable runs, and answering for them.

use async_nats::jetstream::message::PublishMessage;
use futures_util::TryStreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::Settings;
use serde_json::{Value, json};

use super::stored_run::{Stage, StoredRun};
use crate::backend::Backend;
use crate::jetstream::{self, JetStream, QUEUE, RUNS, RunStore, STOPS, failed, token};

pub(crate) enum Submission {
    Served {
        bundle: String,
        context: Value,
    },
    /// Its flows and context are fetched by whichever host takes it first.
    Backend(Backend),
}

pub(crate) fn conflict(pid: &str) -> Error {
    Error::of(ErrorKind::Conflict, format!("a run `{pid}` is already under way"))
}

pub(crate) fn not_stored(pid: &str) -> Error {
    Error::of(ErrorKind::NotFound, format!("no run `{pid}` is stored; it may have expired"))
}

/// When this returns, JetStream has the run. A submitted one whose pid is known is a duplicate, and is dropped.
pub(crate) async fn accept(jetstream: &JetStream, submission: Submission, settings: Settings) -> Result<(), Error> {
    let store = jetstream.runs().await?;
    let pid = settings.pid.clone();
    let (mut entry, context) = match submission {
        Submission::Served { bundle, context } => (StoredRun::new(&pid, Some(bundle), None), context),
        Submission::Backend(backend) => (StoredRun::new(&pid, None, Some(backend)), Value::Null),
    };
    entry.set_stage(store, &Stage::Queued { context: &context, settings: Box::new(settings) }).await?;
    entry.renew();
    let mut stored = entry.replace(store, 0).await?;
    // A backend may go on with a pid as soon as it has seen the last run finish, which its host may be archiving now.
    if stored.is_none() && entry.backend.is_some() {
        if let Some((revision, done)) = StoredRun::current(store, &pid).await?.filter(|(_, last)| last.is_done) {
            done.archive(store, revision).await?;
        }
        stored = entry.replace(store, 0).await?;
    }
    let Some(revision) = stored else {
        discard_object(store, &entry).await;
        return if entry.backend.is_some() { Err(conflict(&pid)) } else { ensure_first_is_queued(store, &pid).await };
    };
    let queued = enqueue(store, &entry, revision).await;
    if queued.as_ref().is_err_and(|why| why.kind == ErrorKind::Busy) {
        entry.remove(store, revision).await?;
        if entry.reread(store).await?.is_none() {
            discard_object(store, &entry).await;
        }
    }
    queued
}

/// Answers a duplicate. Whoever stored the first may die before queueing it, or find the queue full and remove it.
async fn ensure_first_is_queued(store: &RunStore, pid: &str) -> Result<(), Error> {
    let mut current = StoredRun::current(store, pid).await?;
    if let Some((revision, mut first)) = current.take_if(|(_, first)| first.owner.is_empty()) {
        // Any newer revision, ours or not, is out of that removal's reach.
        first.renew();
        first.replace(store, revision).await?;
        current = first.reread(store).await?;
    }
    match current {
        Some((revision, first)) if first.owner.is_empty() => enqueue(store, &first, revision).await,
        Some(_) => Ok(()),
        None => StoredRun::finished(store, pid).await?.map(drop).ok_or_else(jetstream::queue_is_full),
    }
}

/// If a waiting entry only repeats a submit whose run has ended, removes it and returns that run's.
/// A result is stored before its run's entry goes, so one that is older than this entry cannot be missed.
async fn drop_if_repeat(store: &RunStore, entry: &StoredRun, revision: u64) -> Result<Option<StoredRun>, Error> {
    if entry.backend.is_some() || !entry.owner.is_empty() {
        return Ok(None);
    }
    let finished = StoredRun::finished(store, &entry.pid).await?;
    if finished.is_some() {
        entry.remove(store, revision).await?;
        discard_object(store, entry).await;
    }
    Ok(finished)
}

async fn discard_object(store: &RunStore, entry: &StoredRun) {
    if let Some(name) = &entry.object {
        store.large_states.discard(name).await;
    }
}

async fn enqueue(store: &RunStore, entry: &StoredRun, revision: u64) -> Result<(), Error> {
    if drop_if_repeat(store, entry, revision).await?.is_some() {
        return Ok(());
    }
    let message =
        PublishMessage::build().message_id(&entry.id).payload(json!([entry.pid, entry.id]).to_string().into());
    jetstream::publish(&store.context, QUEUE.to_owned(), message).await.map(drop)
}

pub(crate) async fn status(jetstream: &JetStream, pid: &str) -> Result<Value, Error> {
    let store = jetstream.runs().await?;
    let entry = match StoredRun::current(store, pid).await? {
        Some((revision, entry)) => drop_if_repeat(store, &entry, revision).await?.unwrap_or(entry),
        None => StoredRun::finished(store, pid).await?.ok_or_else(|| not_stored(pid))?,
    };
    if !entry.is_done {
        return Ok(json!({"pid": pid, "status": if entry.owner.is_empty() { "queued" } else { "running" }}));
    }
    let Stage::Done(mut result) = entry.stage(store).await? else {
        return Err(failed("a finished run has no result"));
    };
    if let (Some(name), Some(members)) = (&entry.object, result.as_object_mut())
        && serde_json::to_string(members).map_err(failed)?.len() > store.context.client().max_payload()
    {
        members.shift_remove("context");
        members.insert("object".to_owned(), json!({"bucket": "pointsman-results", "name": name}));
    }
    Ok(result)
}

/// Leaves word for whichever host has the run, now or later. False if no such run is stored.
pub(crate) async fn note_stop(jetstream: &JetStream, pid: &str) -> Result<bool, Error> {
    let store = match jetstream.runs().await {
        Err(why) if why.kind == ErrorKind::NoJetStream => return Ok(false),
        store => store?,
    };
    let Some((_, entry)) = StoredRun::current(store, pid).await?.filter(|(_, entry)| !entry.is_done) else {
        return Ok(false);
    };
    jetstream::store(&store.context, format!("{STOPS}{}", token(&entry.id)), None, String::new()).await.map(|_| true)
}

pub(crate) async fn is_stopped(store: &RunStore, run_id: &str) -> Result<bool, Error> {
    Ok(jetstream::last(&store.results, &format!("{STOPS}{}", token(run_id))).await?.is_some())
}

pub(crate) async fn pids(jetstream: &JetStream) -> Result<Vec<String>, Error> {
    let subjects = jetstream.runs().await?.runs.info_with_subjects(format!("{RUNS}>")).await.map_err(failed)?;
    let pid = |(subject, _): (String, _)| {
        percent_encoding::percent_decode_str(subject.trim_start_matches(RUNS)).decode_utf8_lossy().into_owned()
    };
    subjects.map_ok(pid).try_collect().await.map_err(failed)
}
