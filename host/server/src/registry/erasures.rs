//! What has been erased, and what is still being. An erasure's entry comes first, so any host can finish it.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use super::entries::{Erasing, ErasureEntry};

#[derive(Default)]
pub(crate) struct Erasures {
    /// Those that are not known to be done, by their revisions.
    pub(crate) unfinished: BTreeMap<u64, ErasureEntry>,
    /// For each owner's prefix, when each thing was last erased, in Unix milliseconds.
    times: HashMap<String, HashMap<Erasing, u64>>,
    /// For each erased tenant's prefix, the revision of its last erasure, and that entry's time by the server's clock.
    tenants: HashMap<String, (u64, SystemTime)>,
    /// It grows by one with each erasure.
    pub(crate) count: u64,
}

impl Erasures {
    pub(super) fn begin(&mut self, revision: u64, time: SystemTime, erasure: ErasureEntry) {
        if erasure.erases == Erasing::Tenant {
            self.unfinished.retain(|_, earlier| earlier.owner != erasure.owner);
            self.times.remove(&erasure.owner);
            self.tenants.insert(erasure.owner.clone(), (revision, time));
        }
        self.times.entry(erasure.owner.clone()).or_default().insert(erasure.erases.clone(), erasure.at);
        self.unfinished.insert(revision, erasure);
        self.count += 1;
    }

    /// In a stream that was made anew, the old revisions mean nothing.
    pub(super) fn forget_revisions(&mut self) {
        self.unfinished.clear();
        self.tenants.clear();
    }

    /// The revision and the time of each finished erasure of a tenant, by its prefix.
    pub(crate) fn of_tenants(&self) -> Vec<(String, (u64, SystemTime))> {
        let finished = self.tenants.iter().filter(|(_, (revision, _))| !self.unfinished.contains_key(revision));
        finished.map(|(prefix, erasure)| (prefix.clone(), *erasure)).collect()
    }

    /// Whether the tenant was erased at or after this time, in Unix milliseconds.
    pub(crate) fn has_erased_tenant_since(&self, prefix: &str, time: u64) -> bool {
        self.times.get(prefix).and_then(|times| times.get(&Erasing::Tenant)).is_some_and(|at| time <= *at)
    }

    pub(crate) fn is_erasing_tenant(&self, prefix: &str) -> bool {
        self.unfinished.values().any(|erasure| erasure.erases == Erasing::Tenant && erasure.owner == prefix)
    }

    /// Whether a call or a run that began at this time was erased since, and so must not be stored.
    pub(crate) fn cover(&self, prefix: &str, (key, pid): (&str, Option<&str>), began: u64) -> bool {
        let Some(times) = self.times.get(prefix) else { return false };
        let ways = [
            Some(Erasing::Tenant),
            Some(Erasing::Reference(key.to_owned())),
            pid.map(|pid| Erasing::Run(pid.to_owned())),
        ];
        self.is_erasing_tenant(prefix) || ways.iter().flatten().any(|way| times.get(way).is_some_and(|at| began <= *at))
    }
}
