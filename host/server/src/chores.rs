//! What every host does now and then for the registry and its tenants. Any number may do each at once.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Listing, Sleeper, Streams};
use serde::Deserialize;
use tokio::time::sleep;

use crate::artifacts::FlowsFile;
use crate::census::count_runs;
use crate::jetstream::error_of;
use crate::lock::lock;
use crate::registry::Tally;
use crate::runs::group_of;
use crate::shared::Shared;

const EVERY: Duration = Duration::from_secs(1);
/// A version is freed only if it was unneeded this long ago too. By then every host has stopped giving it to runs.
const COLLECT_EVERY: Duration = Duration::from_secs(5);
/// Freeing reads every run that is queued or under way, and the name of each that waits. The more, the rarer it is.
const REST_PER_READ_RUN: Duration = Duration::from_millis(10);
const REST_PER_LISTED_TIMER: Duration = Duration::from_millis(5);
const AT_ONCE: usize = 16;
const MOST_TRIES: usize = 3;

pub(crate) fn start(host: &Arc<Shared>) {
    let own = Arc::clone(host);
    let chores = async move { tokio::join!(keep_tallies(&own), count_runs(&own), collect(&own)) };
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(chores));
}

async fn keep_tallies(host: &Shared) {
    loop {
        sleep(EVERY).await;
        add_to_tallies(host).await;
    }
}

/// Counts that may not have been stored are dropped, so that none is counted twice.
pub(crate) async fn add_to_tallies(host: &Shared) {
    if host.jetstream.facts_now().is_err() {
        return;
    }
    let mut due = Vec::new();
    lock(&host.library.sources.counts).retain(|trial @ (kind, name, id), counts| {
        let named = host.registry.ledger().named(*kind, name).cloned().unwrap_or_default();
        let is_on = named.trial().is_some_and(|(current, _)| current.id == *id);
        let counted = std::mem::take(&mut *lock(counts));
        due.extend((is_on && counted != Tally::default()).then(|| (trial.clone(), counted, Arc::clone(counts))));
        is_on
    });
    let add = stream::iter(due).for_each_concurrent(AT_ONCE, async |((kind, name, id), counted, counts)| {
        for _ in 0..MOST_TRIES {
            if host.registry.add_to_tally(kind, &name, &id, &counted).await != Ok(false) {
                return;
            }
        }
        lock(&counts).add(&counted);
    });
    add.await;
}

async fn collect(host: &Shared) {
    let mut before = HashSet::new();
    loop {
        sleep(COLLECT_EVERY).await;
        if host.jetstream.facts_now().is_err() {
            continue;
        }
        let unneeded = host.registry.unneeded().await.unwrap_or_default();
        let earlier = std::mem::replace(&mut before, unneeded.iter().map(|version| version.revision).collect());
        let ripe: Vec<_> = unneeded.into_iter().filter(|version| earlier.contains(&version.revision)).collect();
        if ripe.is_empty() {
            continue;
        }
        if let Err(why) = async { host.registry.free(&ripe, &needed_by_runs(host).await?).await }.await {
            tracing::warn!(why = why.message, "removed versions are not freed for now");
        }
        let rest = host.jetstream.for_each_run(REST_PER_READ_RUN);
        sleep(rest + host.jetstream.for_each_waiting_run(REST_PER_LISTED_TIMER)).await;
    }
}

/// The digests of the unfinished runs' bundles, and of the rules in those.
async fn needed_by_runs(host: &Shared) -> Result<HashSet<String>, Error> {
    #[derive(Deserialize)]
    struct Outline {
        bundle: Option<String>,
    }
    let store = host.store();
    let bundle_of = async |pid: String| {
        let whole = store.peek(&pid).await.map_err(error_of)?.map(|saved| saved.whole);
        Ok::<_, Error>(whole.and_then(|whole| serde_json::from_slice::<Outline>(&whole).ok()?.bundle))
    };
    let mut pids = store.0.list(Listing::Journals).await.map_err(error_of)?;
    let sleepers = store.sleepers().await.map_err(error_of)?;
    let asleep: HashSet<_> = sleepers.iter().map(Sleeper::pid).collect();
    pids.retain(|pid| !asleep.contains(pid.as_str()));
    let mut bundles: HashSet<_> = stream::iter(pids).map(&bundle_of).buffer_unordered(AT_ONCE).try_collect().await?;
    // One journal is read for all the waiting runs that have the same bundle.
    let mut known_groups = HashSet::new();
    for sleeper in &sleepers {
        if !known_groups.contains(sleeper.group()) {
            let bundle = bundle_of(sleeper.pid().to_owned()).await?;
            known_groups.extend(bundle.as_deref().map(|bundle| group_of(bundle).to_owned()));
            bundles.insert(bundle);
        }
    }
    let mut needed = HashSet::new();
    for digest in bundles.into_iter().flatten() {
        match host.registry.artifact(&digest).await {
            Err(why) if why.kind == ErrorKind::NotFound => {}
            bundle => needed.extend(FlowsFile::decode(&bundle?.bytes()?)?.named_rules().map(str::to_owned)),
        }
        needed.insert(digest);
    }
    Ok(needed)
}
