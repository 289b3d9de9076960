//! What every host does now and then for the registry and its tenants. Any number may do each at once.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use tokio::time::sleep;

use crate::durable::bundles::{self, Bundles, needed_by_runs};
use crate::durable::counting::count_runs;
use crate::history::subjects::Subjects;
use crate::host::shared::Shared;
use crate::jetstream::error_of;
use crate::registry::Tally;
use crate::{approvals, erasure, history, notices};
use pointsman_base::lock;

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
    let chores = async move {
        let bundles = Bundles::default();
        tokio::join!(
            keep_tallies(&own),
            count_runs(&own),
            bundles.keep_count(&own),
            collect(&own, &bundles),
            unload(&own),
            history::tend(&own),
            approvals::follow_timers(&own),
            notices::tend(&own),
            erasure::finish_abandoned(&own),
            erasure::remove_what_returns(&own)
        )
    };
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
    lock(&host.catalog.sources.counts).retain(|trial @ (kind, name, id), counts| {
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

async fn unload(host: &Arc<Shared>) {
    loop {
        sleep(COLLECT_EVERY).await;
        host.history.setups.let_go();
        let catalog = Arc::clone(&host.catalog);
        _ = tokio::task::spawn_blocking(move || catalog.shelf().sweep()).await;
    }
}

async fn collect(host: &Shared, bundles: &Bundles) {
    let mut before = HashSet::new();
    loop {
        sleep(COLLECT_EVERY).await;
        if host.jetstream.facts_now().is_err() {
            continue;
        }
        let unneeded = host.registry.unneeded().await.unwrap_or_default();
        let earlier = std::mem::replace(&mut before, unneeded.iter().map(|version| version.revision).collect());
        let mut ripe: Vec<_> = unneeded.into_iter().filter(|version| earlier.contains(&version.revision)).collect();
        let mut bundles = bundles.ripe(host);
        if ripe.is_empty() && bundles.is_empty() {
            continue;
        }
        // Records keep their rules for weeks, in which no run need be read for their sake.
        let in_records = async || host.history.setups.needed(&Subjects::everyones()).await.map_err(error_of);
        let Ok(needed) = in_records().await else { continue };
        ripe.retain(|version| !needed.contains(&version.digest));
        bundles.retain(|(digest, _)| !needed.contains(digest));
        if ripe.is_empty() && bundles.is_empty() {
            continue;
        }
        let free = async {
            // A run's record needs its rules before its journal no longer does.
            let mut in_runs = needed_by_runs(host).await?;
            in_runs.extend(in_records().await?);
            host.registry.free(&ripe, &in_runs).await?;
            bundles::free(host, &bundles, &in_runs).await
        };
        if let Err(why) = free.await {
            tracing::warn!(why = why.message, "what nothing needs is not freed for now");
        }
        let rest = host.jetstream.for_each_run(REST_PER_READ_RUN);
        sleep(rest + host.jetstream.for_each_waiting_run(REST_PER_LISTED_TIMER)).await;
    }
}
