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

use super::subjects::{Subjects, last_in, prefix_for};
use crate::account::{self, MESSAGE_BYTES, Stores, bundle_label};
use crate::artifacts::Artifact;
use crate::catalog::Catalog;
use crate::jetstream::{Facts, INDEX};
use crate::registry::Registry;
use crate::tenants::Tenant;

/// A host writes a marker again after this long, so a record may be that much younger than its marker.
const MARKED_FOR: Duration = Duration::from_secs(4);
const MARKER: &[u8] = br#"{"format":1}"#;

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
    stores: Arc<Stores>,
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
    pub(crate) fn new(catalog: &Arc<Catalog>, registry: &Arc<Registry>, stores: &Arc<Stores>) -> Arc<Self> {
        let (catalog, registry, stores) = (Arc::clone(catalog), Arc::clone(registry), Arc::clone(stores));
        Arc::new(Self {
            known: Mutex::default(),
            engine: catalog.shelf().unguarded.engine_id(),
            catalog,
            registry,
            stores,
        })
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
        let (began, subjects, label) = (Instant::now(), Subjects::of(&tenant.prefix), bundle_label(tenant.name()));
        let rules = setup.rules.iter().map(|(digest, held)| (digest, held.as_ref()));
        for (digest, held) in rules.chain([(&setup.own.digest, Some(&setup.own))]) {
            jetstream.api.append(subjects.marker(kept_for.word(), Some(digest)), None, MARKER).await?;
            if let Some(artifact) = held
                && artifact.upload(&jetstream.objects, Some(&label)).await?
            {
                drop(self.stores.note(tenant, account::Kind::Bundle, artifact.size + MESSAGE_BYTES));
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

    /// Removes the markers whose records have all gone, and returns how many it looked at. `oldest` has for each prefix
    /// the time before which its history has made way.
    pub(super) async fn expire(&self, facts: &Facts, oldest: &HashMap<String, SystemTime>) -> Result<u32, Fault> {
        let (api, pattern) = (&self.registry.jetstream.api, Subjects::everyones().marker("*", None));
        let (mut after, mut count) = (0, 0);
        while let Some(marker) = api.find_next(INDEX.name, &pattern, after).await? {
            (after, count) = (marker.revision, count + 1);
            let [_, kind, owner, ..] = Vec::from_iter(marker.subject.rsplit('.'))[..] else { continue };
            let (youngest, is_of_history) = (marker.time + 2 * MARKED_FOR, kind == KeptFor::History.word());
            let lifetime = if is_of_history { facts.keep_history } else { facts.keep_results };
            let has_made_way = is_of_history && oldest.get(&prefix_for(owner)).is_some_and(|oldest| youngest < *oldest);
            if has_made_way || youngest.elapsed().is_ok_and(|age| age > lifetime) {
                api.delete(INDEX.name, marker.revision).await?;
            }
        }
        Ok(count)
    }
}
