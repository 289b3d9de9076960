//! All that names are resolved from.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use pointsman_base::Error;
use pointsman_flow::Flow;
use pointsman_wire::Connections;

use super::shelf::Shelf;
use super::trust::Trust;
use crate::account::Stores;
use crate::artifacts::Artifact;
use crate::monitoring::metrics::Metrics;
use crate::registry::{Kind, Registry, Tally};
use crate::tenants::{Tenant, Tenants};
use pointsman_base::lock;

/// The last good content of the folders.
#[derive(Default)]
pub(super) struct Filed {
    /// The files that have each name: at most one source, and after it at most one package, which outranks it.
    pub(super) rules: HashMap<String, Vec<(PathBuf, Arc<Artifact>)>>,
    /// Each name that some package has, even if that is not served because another package has the name too.
    pub(super) packaged: std::collections::HashSet<String>,
    pub(super) flows: HashMap<String, (PathBuf, Flow)>,
    /// The packages that flows name by path.
    pub(super) packages: HashMap<PathBuf, Arc<Artifact>>,
    /// All the paths that flows name, with those that do not load.
    pub(super) named_paths: std::collections::BTreeSet<PathBuf>,
    pub(super) stamp: u64,
}

/// How a name stood when it was read: in the registry, and in the folders.
#[derive(Clone, PartialEq)]
pub(super) struct Stamp {
    pub(super) kind: Kind,
    pub(super) name: String,
    pub(super) stamps: [Option<u64>; 2],
}

/// What a host has counted of a trial, under the trial's kind, name and id.
type Counts = HashMap<(Kind, String, String), Arc<Mutex<Tally>>>;

pub(crate) struct Sources {
    pub(crate) shelf: Shelf,
    /// It has the host's palette.
    pub(crate) compiler: pointsman_hooks::Compiler,
    pub(crate) counts: Mutex<Counts>,
    pub(super) registry: Arc<Registry>,
    pub(super) stores: Arc<Stores>,
    pub(super) tenants: Arc<Tenants>,
    pub(super) connections: Option<Connections>,
    pub(super) metrics: Arc<Metrics>,
    pub(super) filed: Mutex<Arc<Filed>>,
    /// What was refused and why, so that it is not logged again.
    pub(super) refused: Mutex<HashMap<String, String>>,
}

impl Filed {
    pub(super) fn names(&self) -> impl Iterator<Item = (Kind, &str)> {
        let rules = self.rules.keys().map(|name| (Kind::Rule, name.as_str()));
        rules.chain(self.flows.keys().map(|id| (Kind::Flow, id.as_str())))
    }

    pub(super) fn stamp_of(&self, kind: Kind, name: &str) -> Option<u64> {
        let is_here = if kind == Kind::Rule { self.rules.contains_key(name) } else { self.flows.contains_key(name) };
        is_here.then_some(self.stamp)
    }
}

impl Sources {
    pub(super) fn filed(&self) -> Arc<Filed> {
        Arc::clone(&lock(&self.filed))
    }

    pub(super) fn stamps_of(&self, kind: Kind, name: &str) -> [Option<u64>; 2] {
        let pushed = self.registry.ledger().named(kind, name).map(|named| named.stamp);
        [pushed, self.filed().stamp_of(kind, name)]
    }

    pub(super) fn has_changed(&self, read: &[Stamp]) -> bool {
        read.iter().any(|stamp| self.stamps_of(stamp.kind, &stamp.name) != stamp.stamps)
    }

    pub(super) fn trust_of(&self, owner: &Tenant) -> Trust<'_> {
        owner.terms().keys.clone().map_or(Trust::Hosts(&self.shelf.sandbox), Trust::Tenants)
    }

    /// The sandbox for a tenant's drafts, with its limits and its trust.
    pub(crate) fn sandbox_for(&self, tenant: &Tenant) -> Result<pointsman_rules::Sandbox, Error> {
        self.trust_of(tenant).guard(&self.shelf.unguarded, &tenant.terms().limits)
    }

    pub(super) fn log_refusal(&self, what: &str, why: &Error) {
        self.metrics.refused_loads.inc();
        tracing::warn!(what, kind = %why.kind, why = %why, "not loaded; the last good one, if any, goes on serving");
    }

    pub(super) fn log_new_refusal(&self, what: &str, why: &Error) {
        if lock(&self.refused).insert(what.to_owned(), why.message.clone()).as_ref() != Some(&why.message) {
            self.log_refusal(what, why);
        }
    }
}
