//! Who used how much: the metrics by tenant and rule.

use std::collections::HashMap;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pointsman_base::ErrorKind;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::lock::lock;
use crate::tenants::Tenant;

/// Further names share one series for each tenant, so that nobody can grow the metrics without end.
const NAMES_PER_TENANT: usize = 100;
const NAMES_IN_ALL: usize = 2_000;
const OTHER: &str = "(other)";

type Labels = Vec<(&'static str, String)>;

/// The label that a name goes under.
#[derive(Clone, Copy)]
pub(crate) enum Of {
    Rule,
    /// All that its runs evaluate.
    Flow,
    Shadow,
}

/// Of one tenant's use of one name.
pub(crate) struct Usage {
    evaluations: Counter,
    failures: Counter,
    fuel: Counter,
    seconds: Counter<f64, AtomicU64>,
}

#[derive(Default)]
pub(crate) struct Usages {
    evaluations: Family<Labels, Counter>,
    failures: Family<Labels, Counter>,
    fuel: Family<Labels, Counter>,
    seconds: Family<Labels, Counter<f64, AtomicU64>>,
    refusals: Family<Labels, Counter>,
    storage: Family<Labels, Gauge>,
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// By tenant, by `Of`, and by name.
    usages: HashMap<String, [HashMap<String, Arc<Usage>>; 3]>,
    names: usize,
}

fn labels(tenant: &Tenant, other: Option<(&'static str, &str)>) -> Labels {
    let all = [("tenant", tenant.name().unwrap_or_default())].into_iter().chain(other);
    // The encoder writes a value as it is, and a flow's id may hold these.
    all.map(|(label, value)| (label, value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))).collect()
}

impl Usage {
    pub(crate) fn add(&self, fuel: u64, has_failed: bool, time: Duration) {
        self.evaluations.inc();
        self.failures.inc_by(has_failed.into());
        self.fuel.inc_by(fuel);
        self.seconds.inc_by(time.as_secs_f64());
    }
}

impl Usages {
    pub(crate) fn registry(&self) -> Registry {
        let mut all = Registry::with_prefix("pointsman_usage");
        all.register("evaluations", "Rules evaluated", self.evaluations.clone());
        all.register("failures", "Evaluations that failed", self.failures.clone());
        all.register("fuel", "Fuel used", self.fuel.clone());
        all.register("seconds", "Time of evaluations", self.seconds.clone());
        all.register("refusals", "Requests that were refused", self.refusals.clone());
        all.register("storage_bytes", "What a tenant has in the registry", self.storage.clone());
        all
    }

    pub(crate) fn of(&self, tenant: &Tenant, of: Of, name: &str) -> Arc<Usage> {
        let mut known = lock(&self.known);
        let Known { usages, names } = &mut *known;
        let own = usages.get(&tenant.prefix);
        let has_room =
            *names < NAMES_IN_ALL && own.into_iter().flatten().map(HashMap::len).sum::<usize>() < NAMES_PER_TENANT;
        let find = |name: &str| own?[of as usize].get(name);
        if let Some(usage) = find(name).or_else(|| find(OTHER).filter(|_| !has_room)) {
            return Arc::clone(usage);
        }
        let name = if has_room { name } else { OTHER };
        let labels = labels(tenant, Some((["rule", "flow", "shadow"][of as usize], name)));
        let usage = Arc::new(Usage {
            evaluations: self.evaluations.get_or_create_owned(&labels),
            failures: self.failures.get_or_create_owned(&labels),
            fuel: self.fuel.get_or_create_owned(&labels),
            seconds: self.seconds.get_or_create_owned(&labels),
        });
        *names += 1;
        usages.entry(tenant.prefix.clone()).or_default()[of as usize].insert(name.to_owned(), Arc::clone(&usage));
        usage
    }

    pub(crate) fn count_refusal(&self, tenant: &Tenant, kind: ErrorKind) {
        self.refusals.get_or_create(&labels(tenant, Some(("kind", &kind.to_string())))).inc();
    }

    pub(crate) fn set_storage(&self, tenant: &Tenant, bytes: u64) {
        self.storage.get_or_create(&labels(tenant, None)).set(bytes.cast_signed());
    }
}
