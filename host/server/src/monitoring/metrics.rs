use std::time::Duration;

use pointsman_base::ErrorKind;
use prometheus_client::encoding::text::{encode_eof, encode_registry};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

use crate::account::Memory;
use crate::monitoring::by_tenant::Usages;
use crate::tenants::Tenant;

type CountsBy = Family<[(&'static str, String); 1], Counter>;
pub(crate) type GaugesBy = Family<[(&'static str, &'static str); 1], Gauge>;

pub(crate) struct Metrics {
    registry: Registry,
    pub(crate) usages: Usages,
    evaluations: Counter,
    fuel: Counter,
    errors: CountsBy,
    evaluation_seconds: Histogram,
    runs: CountsBy,
    pub(crate) request_seconds: Histogram,
    pub(crate) queue_depth: Gauge,
    pub(crate) running: Gauge,
    pub(crate) submitted_waiting: Gauge,
    pub(crate) submitted_unfinished: Gauge,
    pub(crate) asleep: Gauge,
    pub(crate) untold: Gauge,
    pub(crate) alarms: GaugesBy,
    pub(crate) takeovers: Counter,
    pub(crate) refused_loads: Counter,
    memory: Gauge,
    memory_budget: Gauge,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, help: &str, metric: M) -> M {
    registry.register(name, help, metric.clone());
    metric
}

impl Default for Metrics {
    fn default() -> Self {
        let mut all = Registry::with_prefix("pointsman");
        let seconds = || Histogram::new(exponential_buckets(25e-6, 2.0, 19));
        Self {
            evaluations: add(&mut all, "evaluations", "Rules evaluated, on their own and in flows", Counter::default()),
            fuel: add(&mut all, "fuel", "Fuel used", Counter::default()),
            errors: add(&mut all, "errors", "Failed evaluations and refused requests", CountsBy::default()),
            evaluation_seconds: add(&mut all, "evaluation_seconds", "Time of one evaluation", seconds()),
            runs: add(&mut all, "runs", "Runs that ended here", CountsBy::default()),
            request_seconds: add(&mut all, "request_seconds", "Time from a request to its reply", seconds()),
            queue_depth: add(&mut all, "queue_depth", "Requests that are taken and not yet answered", Gauge::default()),
            running: add(&mut all, "runs_under_way", "Runs on this host", Gauge::default()),
            submitted_waiting: add(
                &mut all,
                "submitted_waiting",
                "Durable runs that no host has seen yet",
                Gauge::default(),
            ),
            submitted_unfinished: add(&mut all, "submitted_unfinished", "Durable runs, on all hosts", Gauge::default()),
            untold: add(
                &mut all,
                "runs_untold",
                "Durable runs whose end the application has yet to hear of",
                Gauge::default(),
            ),
            asleep: add(&mut all, "runs_asleep", "Durable runs that only wait, on no host", Gauge::default()),
            alarms: add(&mut all, "alarm", "1 while it is raised", GaugesBy::default()),
            takeovers: add(&mut all, "takeovers", "Durable runs taken over from a silent host", Counter::default()),
            refused_loads: add(
                &mut all,
                "refused_loads",
                "Rules and flows that were broken or untrusted",
                Counter::default(),
            ),
            memory: add(&mut all, "memory_bytes", "What is used of the budget", Gauge::default()),
            memory_budget: add(&mut all, "memory_budget_bytes", "The memory that the host may take", Gauge::default()),
            registry: all,
            usages: Usages::default(),
        }
    }
}

impl Metrics {
    pub(crate) fn count_error(&self, kind: impl ToString) {
        self.errors_of(kind).inc();
    }

    pub(crate) fn errors_of(&self, kind: impl ToString) -> Counter {
        self.errors.get_or_create(&[("kind", kind.to_string())]).clone()
    }

    pub(crate) fn count_refusal(&self, tenant: &Tenant, kind: ErrorKind) {
        self.count_error(kind);
        self.usages.count_refusal(tenant, kind);
    }

    pub(crate) fn note_memory(&self, memory: &Memory) {
        self.memory.set(memory.used().try_into().unwrap_or(i64::MAX));
        self.memory_budget.set(memory.budget().try_into().unwrap_or(i64::MAX));
    }

    pub(crate) fn count_run(&self, status: &str) {
        self.runs.get_or_create(&[("status", status.to_owned())]).inc();
    }

    pub(crate) fn text(&self, with_usage: bool) -> String {
        let mut text = String::new();
        _ = encode_registry(&mut text, &self.registry);
        if with_usage {
            _ = encode_registry(&mut text, &self.usages.registry());
        }
        _ = encode_eof(&mut text);
        text
    }

    pub(crate) fn evaluated(&self, fuel: u64, error: Option<ErrorKind>, time: Duration) {
        self.evaluations.inc();
        self.fuel.inc_by(fuel);
        self.evaluation_seconds.observe(time.as_secs_f64());
        error.inspect(|kind| self.count_error(kind));
    }
}
