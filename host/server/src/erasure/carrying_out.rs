//! Taking an erasure from its entry to its end.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::Error;
use tokio::time::sleep;

use super::sweep::{Erased, Sweep};
use crate::history::subjects::Subjects;
use crate::host::shared::Shared;
use crate::registry::{Erasing, ErasureEntry, Note, alert_hosts};

/// A write that another host had begun before it heard of the erasure has landed by then.
const WRITES_LAND_WITHIN: Duration = Duration::from_millis(200);
const LOOK_EVERY: Duration = Duration::from_secs(1);
const LEFT_TO_ITS_HOST: Duration = Duration::from_secs(10);

/// When this returns, no stream has that data. After an error it goes on, if its entry was stored.
pub(crate) async fn erase(host: &Arc<Shared>, owner: &str, what: Erasing, note: Note) -> Result<Erased, Error> {
    let (revision, erasure) = host.registry.begin_erasure(owner, what, note).await?;
    let erased = carry_out(host, revision, &erasure).await;
    erased.map_err(|why| why.about("the erasure has begun, and hosts will finish it"))
}

async fn alert(host: &Shared) -> Result<(), Error> {
    let bus = host.bus()?;
    tokio::join!(alert_hosts(&bus.client, bus.connections.new_inbox()), host.catalog.follow_registry()).1
}

async fn carry_out(
    host: &Arc<Shared>,
    revision: u64,
    ErasureEntry { owner, erases, .. }: &ErasureEntry,
) -> Result<Erased, Error> {
    let mut sweep = Sweep { host, revision, owner, subjects: Subjects::of(owner), runs: HashSet::new(), calls: 0 };
    alert(host).await?;
    for pause in [Duration::ZERO, WRITES_LAND_WITHIN] {
        sleep(pause).await;
        match erases {
            Erasing::Reference(key) => sweep.reference(key).await?,
            Erasing::Run(pid) => sweep.run(pid).await?,
            Erasing::Tenant => sweep.tenant().await?,
        }
    }
    if sweep.is_still_due().await? {
        host.registry.finish_erasure(owner, revision).await?;
    }
    alert(host).await.map(|()| sweep.counts())
}

/// Finishes the erasures whose hosts have died, or lost their way to the store.
pub(crate) async fn finish_abandoned(host: &Arc<Shared>) {
    let mut first_seen = HashMap::new();
    loop {
        sleep(LOOK_EVERY).await;
        let unfinished = host.registry.ledger().erasures.unfinished.clone();
        first_seen.retain(|revision, _| unfinished.contains_key(revision));
        for (revision, erasure) in unfinished {
            let is_abandoned = first_seen.entry(revision).or_insert_with(Instant::now).elapsed() > LEFT_TO_ITS_HOST;
            if is_abandoned
                && host.jetstream.facts_now().is_ok()
                && let Err(why) = carry_out(host, revision, &erasure).await
            {
                tracing::warn!(why = why.message, "an erasure is not finished for now");
            }
        }
    }
}
