//! What keeps a host from doing all its work. Each is logged when it starts and ends, and shows in `/readyz` and the metrics.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

use crate::monitoring::metrics::{GaugesBy, Metrics};
use pointsman_base::lock;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Alarm {
    NatsAway,
    StoreAway,
    StoreRefuses,
    StoreFull,
    QueueFull,
    TimersFull,
    PullsFail,
    TenantsUnknown,
    OnFinishFails,
}

impl Alarm {
    const ALL: [Self; 9] = [
        Self::NatsAway,
        Self::StoreAway,
        Self::StoreRefuses,
        Self::StoreFull,
        Self::QueueFull,
        Self::TimersFull,
        Self::PullsFail,
        Self::TenantsUnknown,
        Self::OnFinishFails,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::NatsAway => "nats_away",
            Self::StoreAway => "store_away",
            Self::StoreRefuses => "store_refuses",
            Self::StoreFull => "store_full",
            Self::QueueFull => "queue_full",
            Self::TimersFull => "timers_full",
            Self::PullsFail => "pulls_fail",
            Self::TenantsUnknown => "tenants_unknown",
            Self::OnFinishFails => "on_finish_fails",
        }
    }

    fn show(self, gauges: &GaugesBy, is_raised: bool) {
        gauges.get_or_create(&[("name", self.name())]).set(is_raised.into());
    }
}

pub(crate) struct Alarms {
    raised: Mutex<BTreeMap<Alarm, String>>,
    gauges: GaugesBy,
}

impl Alarms {
    pub(crate) fn new(metrics: &Metrics) -> Self {
        Alarm::ALL.into_iter().for_each(|alarm| alarm.show(&metrics.alarms, false));
        Self { raised: Mutex::default(), gauges: metrics.alarms.clone() }
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<Alarm, String>> {
        lock(&self.raised)
    }

    /// Raises it for this reason, or with `None` ends it.
    pub(crate) fn set(&self, alarm: Alarm, why: Option<String>) {
        let mut raised = self.lock();
        match (&why, raised.remove(&alarm)) {
            (Some(why), None) => tracing::error!(alarm = alarm.name(), why, "an alarm is raised"),
            (None, Some(_)) => tracing::info!(alarm = alarm.name(), "an alarm is over"),
            _ => {}
        }
        alarm.show(&self.gauges, why.is_some());
        raised.extend(why.map(|why| (alarm, why)));
    }

    /// Whether the host should get requests. One tenant's endpoint that is down must not take every host out of service.
    pub(crate) fn leave_it_ready(&self) -> bool {
        self.lock().keys().all(|alarm| *alarm == Alarm::OnFinishFails)
    }

    /// A line for each that is raised.
    pub(crate) fn text(&self) -> String {
        self.lock().iter().map(|(alarm, why)| format!("{}: {why}\n", alarm.name())).collect()
    }
}
