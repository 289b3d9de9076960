//! The flows and rules that records need. They lie in the object store, and a *marker* in the index keeps each there.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use pointsman_base::{Error, lock};
use pointsman_flow::Flow;
use pointsman_rules::Limits;
use pointsman_runner::Setup;
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};

use super::subjects::{Subjects, last_in};
use crate::account::{MESSAGE_BYTES, record_label};
use crate::artifacts::Artifact;
use crate::catalog::Catalog;
use crate::jetstream::{Facts, Found, INDEX, prefix_for};
use crate::registry::Registry;
use crate::tenants::Tenant;

/// A host writes a marker again after this long, so a record may be that much younger than its marker.
const MARKED_FOR: Duration = Duration::from_secs(4);
const FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
    /// The size of its object, or 0 if its host did not hold that.
    bytes: u64,
}

/// What a record is kept with, which says for how long.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum KeptFor {
    Result,
    History,
}

/// A setup, with those of its rules that this host holds.
pub(crate) struct KeptSetup {
    own: Arc<Artifact>,
    rules: Vec<(String, Option<Arc<Artifact>>)>,
    /// When it was last marked for each tenant, and how many erasures there had been by then.
    marked: tokio::sync::Mutex<HashMap<(String, KeptFor), (Instant, u64)>>,
}

/// What tells a setup's flows apart, its limits, and its engine.
type Key = (String, Arc<Limits>, String);

pub(crate) struct Setups {
    known: Mutex<HashMap<Key, Arc<KeptSetup>>>,
    /// This host's.
    pub(crate) engine: String,
    catalog: Arc<Catalog>,
    registry: Arc<Registry>,
}

impl KeptFor {
    fn word(self) -> &'static str {
        if self == Self::Result { "results" } else { "history" }
    }
}

impl KeptSetup {
    pub(crate) fn digest(&self) -> &str {
        &self.own.digest
    }
}

impl Setups {
    pub(crate) fn new(catalog: &Arc<Catalog>, registry: &Arc<Registry>) -> Arc<Self> {
        let (catalog, registry) = (Arc::clone(catalog), Arc::clone(registry));
        Arc::new(Self { known: Mutex::default(), engine: catalog.shelf().unguarded.engine_id(), catalog, registry })
    }

    /// The setup of these flows, which `name` tells apart from any others. This blocks.
    pub(crate) fn of<'a>(
        &self,
        name: &str,
        flows: impl FnOnce() -> Cow<'a, [Flow]>,
        limits: &Arc<Limits>,
        engine: &str,
    ) -> Result<Arc<KeptSetup>, Error> {
        let key = (name.to_owned(), Arc::clone(limits), engine.to_owned());
        if let Some(known) = lock(&self.known).get(&key) {
            return Ok(Arc::clone(known));
        }
        let (setup, shelf) = (Setup::new(&flows(), Limits::clone(limits), engine.to_owned()), self.catalog.shelf());
        let rules = HashSet::<&str>::from_iter(setup.named_rules())
            .into_iter()
            .map(|digest| (digest.to_owned(), shelf.held(digest)));
        let own = shelf.keep(Artifact::new(serde_json::to_vec(&setup).map_err(Error::input)?)?);
        let kept = KeptSetup { own, rules: rules.collect(), marked: tokio::sync::Mutex::default() };
        Ok(Arc::clone(lock(&self.known).entry(key).or_insert(Arc::new(kept))))
    }

    /// They hold on to their rules, which could otherwise never be unloaded.
    pub(crate) fn let_go(&self) {
        let _all = std::mem::take(&mut *lock(&self.known));
    }

    /// Sees to it that the object store has a setup and its rules, for as long as a record that is stored now.
    pub(crate) async fn store(&self, setup: &KeptSetup, tenant: &Arc<Tenant>, kept_for: KeptFor) -> Result<(), Fault> {
        let (jetstream, erasures) = (&self.registry.jetstream, self.registry.ledger().erasures.count);
        let (key, mut marked) = ((tenant.prefix.clone(), kept_for), setup.marked.lock().await);
        if marked.get(&key).is_some_and(|(at, then)| at.elapsed() < MARKED_FOR && *then == erasures) {
            return Ok(());
        }
        let (began, subjects, label) = (Instant::now(), Subjects::of(&tenant.prefix), record_label(tenant.name()));
        let rules = setup.rules.iter().map(|(digest, held)| (digest, held.as_ref()));
        for (digest, held) in rules.chain([(&setup.own.digest, Some(&setup.own))]) {
            let marker = Marker { format: FORMAT, bytes: held.map_or(0, |artifact| artifact.size) };
            let marker = serde_json::to_vec(&marker).unwrap_or_default();
            jetstream.api.append(subjects.marker(kept_for.word(), Some(digest)), None, &marker).await?;
            if let Some(artifact) = held {
                artifact.upload(&jetstream.objects, Some(&label)).await?;
            }
        }
        marked.insert(key, (began, erasures));
        Ok(())
    }

    /// The digests of the objects that records need.
    pub(crate) async fn needed(&self, whose: &Subjects) -> Result<HashSet<String>, Fault> {
        let (api, pattern) = (&self.registry.jetstream.api, whose.marker("*", None));
        Ok(api.subjects(INDEX.name, &pattern, |subject| Some(last_in(subject))).await?.into_iter().collect())
    }

    /// Removes the markers whose records have all gone, and the oldest of a tenant that has too many. It returns how
    /// many it looked at. `oldest` has for each prefix the time before which its history has made way, and `room_of`
    /// gives the bytes that its records alone may keep in the object store.
    pub(super) async fn expire(
        &self,
        facts: &Facts,
        oldest: &HashMap<String, SystemTime>,
        room_of: impl Fn(&str) -> u64,
    ) -> Result<u32, Fault> {
        let (api, pattern) = (&self.registry.jetstream.api, Subjects::everyones().marker("*", None));
        let (mut after, mut count, mut kept) = (0, 0, HashMap::<_, Vec<_>>::new());
        while let Some(marker) = api.find_next(INDEX.name, &pattern, after).await? {
            (after, count) = (marker.revision, count + 1);
            let [_, kind, owner, ..] = Vec::from_iter(marker.subject.rsplit('.'))[..] else { continue };
            let (youngest, is_of_history) = (marker.time + 2 * MARKED_FOR, kind == KeptFor::History.word());
            let (prefix, lifetime) =
                (prefix_for(owner), if is_of_history { facts.keep_history } else { facts.keep_results });
            let has_made_way = is_of_history && oldest.get(&prefix).is_some_and(|oldest| youngest < *oldest);
            if has_made_way || youngest.elapsed().is_ok_and(|age| age > lifetime) {
                api.delete(INDEX.name, marker.revision).await?;
            } else {
                kept.entry(prefix).or_default().push(marker);
            }
        }
        for (prefix, markers) in kept {
            for revision in self.beyond(room_of(&prefix), &prefix, &markers) {
                api.delete(INDEX.name, revision).await?;
            }
        }
        Ok(count)
    }

    /// The revisions of those markers for which the newer ones leave no room. One that may still be in use stays.
    fn beyond(&self, mut room: u64, prefix: &str, markers: &[Found]) -> Vec<u64> {
        let (in_registry, mut staying) = (self.registry.ledger().bytes_to_free(prefix), HashSet::new());
        let mut must_go = |marker: &Found| {
            let digest = last_in(&marker.subject);
            let stated =
                || serde_json::from_slice(&marker.bytes).map_or(0, |Marker { bytes, .. }| bytes + MESSAGE_BYTES);
            let bytes = in_registry.get(&digest).copied().unwrap_or_else(stated);
            let is_idle = marker.time.elapsed().is_ok_and(|age| age > 2 * MARKED_FOR);
            if room == 0 && bytes > 0 && is_idle && !staying.contains(&digest) {
                return true;
            } else if staying.insert(digest) {
                room = room.saturating_sub(bytes);
            }
            false
        };
        markers.iter().rev().filter(|marker| must_go(marker)).map(|marker| marker.revision).collect()
    }
}
