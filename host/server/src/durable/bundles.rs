//! The flows that durable runs began with, which lie in the object store beside the registry's versions.
//!
//! Each is labelled with the tenant that it counts to. A host renews the label as it gives one to a new run, and any host
//! removes one that no unfinished run has, unless it was renewed since well before that host began to look.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Listing, Sleeper, Streams};
use serde::Deserialize;

use crate::account::{BUNDLE_LABEL, MESSAGE_BYTES, bundle_label};
use crate::artifacts::FlowsFile;
use crate::driver::group_of;
use crate::host::shared::Shared;
use crate::jetstream::{Labelled, error_of};
use pointsman_base::lock;

const COUNT_EVERY: Duration = Duration::from_secs(2);
const REST_PER_COUNTING: u32 = 50;
/// A bundle is not removed before this time. By then every run that a host gave it to is in the store.
const RIPE_AFTER: Duration = Duration::from_secs(5);
/// One that is served, and no larger, is not worth storing anew after each pause between its runs.
const WORTH_REMOVING: u64 = 16 << 10;
const AT_ONCE: usize = 16;
/// Larger runs are read one at a time.
const SMALL_RUN: usize = 1 << 20;

/// The stored bundles by digest, each with when it was first seen as it is now.
#[derive(Default)]
pub(crate) struct Bundles(Mutex<HashMap<String, (Labelled, Instant)>>);

impl Bundles {
    pub(crate) async fn keep_count(&self, host: &Shared) {
        loop {
            let started = Instant::now();
            if host.jetstream.facts_now().is_ok() {
                _ = self.count(host).await;
            }
            let rest = (REST_PER_COUNTING * started.elapsed()).clamp(COUNT_EVERY, 30 * COUNT_EVERY);
            tokio::time::sleep(rest).await;
        }
    }

    async fn count(&self, host: &Shared) -> Result<(), Fault> {
        let uncounted =
            Vec::from_iter(host.tenants.all().into_iter().map(|tenant| (tenant.stock.uncounted_bundles(), tenant)));
        let objects = &host.jetstream.objects;
        let mut names = objects.names().await?;
        let pushed = host.registry.ledger().digests();
        names.retain(|name| !pushed.contains(name));
        let describe =
            async |name: String| Ok::<_, Fault>(objects.labelled(&name).await?.map(|labelled| (name, labelled)));
        let found: Vec<_> = stream::iter(names).map(describe).buffer_unordered(AT_ONCE).boxed().try_collect().await?;
        let mut known = lock(&self.0);
        let before = std::mem::take(&mut *known);
        let mut sums: HashMap<String, u64> = HashMap::new();
        for (digest, labelled) in
            found.into_iter().flatten().filter(|(_, labelled)| labelled.label.starts_with(BUNDLE_LABEL))
        {
            *sums.entry(labelled.label.clone()).or_default() += labelled.size + MESSAGE_BYTES;
            let since = before.get(&digest).filter(|(earlier, _)| *earlier == labelled).map(|(_, since)| *since);
            known.insert(digest, (labelled, since.unwrap_or_else(Instant::now)));
        }
        for (uncounted, tenant) in uncounted {
            tenant.stock.note_bundles(sums.get(&bundle_label(tenant.name())).copied().unwrap_or_default(), uncounted);
        }
        Ok(())
    }

    /// The bundles that may be removed if no run has them.
    pub(crate) fn ripe(&self, host: &Shared) -> Vec<(String, Labelled)> {
        let known = lock(&self.0).clone().into_iter().filter(|(_, (_, since))| since.elapsed() >= RIPE_AFTER);
        let is_worth_it = |digest: &str, size| size > WORTH_REMOVING || !host.catalog.shelf().is_served(digest);
        known
            .filter(|(digest, (labelled, _))| is_worth_it(digest, labelled.size))
            .map(|(digest, (labelled, _))| (digest, labelled))
            .collect()
    }
}

pub(crate) async fn free(host: &Shared, ripe: &[(String, Labelled)], in_runs: &HashSet<String>) -> Result<(), Error> {
    host.registry.catch_up().await?;
    let pushed = host.registry.ledger().digests();
    for (digest, labelled) in ripe.iter().filter(|(digest, _)| !in_runs.contains(digest) && !pushed.contains(digest)) {
        host.jetstream.objects.remove_unless_renewed(digest, labelled).await.map_err(error_of)?;
    }
    Ok(())
}

/// The digests of the unfinished runs' bundles, and of the rules in those.
pub(crate) async fn needed_by_runs(host: &Shared) -> Result<HashSet<String>, Error> {
    #[derive(Deserialize)]
    struct Outline {
        bundle: Option<String>,
    }
    let store = host.store();
    let large = tokio::sync::Mutex::new(());
    let bundle_of = async |pid: String| {
        let (saved, _turn) = match store.peek_within(&pid, |bytes| bytes <= SMALL_RUN).await {
            Err(Fault::Full) => {
                let turn = large.lock().await;
                (store.peek(&pid).await, Some(turn))
            }
            saved => (saved, None),
        };
        let whole = saved.map_err(error_of)?.map(|saved| saved.whole);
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
            bundle => needed.extend(FlowsFile::rules_named_in(&bundle?.bytes()?)?),
        }
        needed.insert(digest);
    }
    Ok(needed)
}
