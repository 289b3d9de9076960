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

use crate::account::Statement;
use crate::tenants::Tenant;
use pointsman_base::lock;

/// Further names share one series for each tenant, so that nobody can grow the metrics without end.
const NAMES_PER_TENANT: usize = 100;
const NAMES_IN_ALL: usize = 2_000;
const OTHER: &str = "(other)";

/// The name of each gauge by tenant, what it is of, and where a statement has it.
type Figure = (&'static str, &'static str, fn(&Statement) -> Option<u64>);
const FIGURES: [Figure; 13] = [
    ("memory_bytes", "What a tenant holds on this host", |of| Some(of.memory.used)),
    ("memory_limit_bytes", "Its share of memory", |of| of.memory.limit),
    ("loaded_bytes", "What its loaded rules and flows take of that", |of| Some(of.loaded)),
    ("storage_bytes", "What a tenant has in JetStream", |of| Some(of.storage.used)),
    ("storage_limit_bytes", "Its share of JetStream", |of| of.storage.limit),
    ("stored_registry_bytes", "What its versions take of that", |of| Some(of.stored.registry)),
    ("stored_runs_bytes", "What its unfinished runs take of that", |of| Some(of.stored.runs)),
    ("stored_results_bytes", "What its results take of that", |of| Some(of.stored.results)),
    ("stored_history_bytes", "What its history takes of that", |of| Some(of.stored.history)),
    ("runs", "A tenant's runs under way on this host", |of| Some(of.runs.used)),
    ("runs_limit", "How many it may have", |of| of.runs.limit),
    ("queued", "A tenant's unfinished durable runs", |of| Some(of.queued.used)),
    ("queued_limit", "How many it may have", |of| of.queued.limit),
];

type Labels = Vec<(&'static str, String)>;

/// The label that a name goes under.
#[derive(Clone, Copy)]
pub(crate) enum Of {
    Rule,
    /// This counts all that a flow's runs evaluate.
    Flow,
    Shadow,
    /// Compiling what is pushed or released under it.
    Push,
}

/// One tenant's use of one name.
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
    /// One family of gauges for each entry of `FIGURES`.
    figures: [Family<Labels, Gauge>; FIGURES.len()],
    known: Mutex<Known>,
}

#[derive(Default)]
struct Known {
    /// The usages by tenant, then by `Of`, and then by name.
    usages: HashMap<String, [HashMap<String, Arc<Usage>>; 4]>,
    names: usize,
}

fn labels(tenant: &Tenant, other: Option<(&'static str, &str)>) -> Labels {
    let all = [("tenant", tenant.name().unwrap_or_default())].into_iter().chain(other);
    // The encoder writes a value as it is, and a flow's id may hold these.
    all.map(|(label, value)| (label, value.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"))).collect()
}

impl Usage {
    pub(crate) fn add_fuel(&self, fuel: u64) {
        self.fuel.inc_by(fuel);
    }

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
        FIGURES
            .iter()
            .zip(&self.figures)
            .for_each(|((name, help, _), gauges)| all.register(*name, *help, gauges.clone()));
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
        let labels = labels(tenant, Some((["rule", "flow", "shadow", "push"][of as usize], name)));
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

    /// Has the gauges show these, and no tenant that has left.
    pub(crate) fn show(&self, statements: &[Statement]) {
        for ((.., figure), gauges) in FIGURES.iter().zip(&self.figures) {
            gauges.clear();
            for (statement, figure) in statements.iter().filter_map(|statement| Some((statement, figure(statement)?))) {
                gauges
                    .get_or_create(&vec![("tenant", statement.tenant.clone())])
                    .set(figure.try_into().unwrap_or(i64::MAX));
            }
        }
    }
}
