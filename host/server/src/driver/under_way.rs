//! The runs that are under way on this host, by pid.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex, MutexGuard};

use pointsman_flow::run::Stop;
use pointsman_runner::Stopper;
use pointsman_runner::hosting::Mailbox;
use prometheus_client::metrics::gauge::Gauge;

use pointsman_base::lock;

pub(crate) struct Running {
    runs: Mutex<HashMap<String, Listing>>,
    gauge: Gauge,
}

#[derive(Default)]
struct Listing {
    /// There is no stopper while the run is being set up.
    stopper: Option<Stopper>,
    stop: Option<Stop>,
    /// The run's mailbox if it waits for signals, and whether those are stored.
    mailbox: Option<(Mailbox, bool)>,
}

/// Takes its run off the list when it is dropped.
pub(crate) struct Listed {
    running: Arc<Running>,
    pid: String,
}

impl Running {
    pub(crate) fn new(gauge: &Gauge) -> Arc<Self> {
        Arc::new(Self { runs: Mutex::default(), gauge: gauge.clone() })
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Listing>> {
        lock(&self.runs)
    }

    /// Adds a pid to the list, unless it is there already.
    pub(crate) fn list(self: &Arc<Self>, pid: &str) -> Option<Listed> {
        let mut runs = self.lock();
        let Entry::Vacant(vacant) = runs.entry(pid.to_owned()) else { return None };
        vacant.insert(Listing::default());
        self.gauge.inc();
        Some(Listed { running: Arc::clone(self), pid: pid.to_owned() })
    }

    pub(crate) fn pids(&self) -> Vec<String> {
        self.lock().keys().cloned().collect()
    }

    /// The mailbox of a run that is on this host, and is not durable.
    pub(crate) fn mailbox_in_memory(&self, pid: &str) -> Option<Mailbox> {
        self.lock().get(pid)?.mailbox.clone().and_then(|(mailbox, is_durable)| (!is_durable).then_some(mailbox))
    }

    /// Has a durable run look for new signals, if it is here.
    pub(crate) fn nudge(&self, pid: &str) {
        if let Some((mailbox, true)) = self.lock().get(pid).and_then(|listing| listing.mailbox.as_ref()) {
            mailbox.nudge();
        }
    }

    /// Stops a run. It returns false if this host does not have it.
    pub(crate) fn stop(&self, pid: &str, why: Stop) -> bool {
        let mut runs = self.lock();
        let Some(listing) = runs.get_mut(pid) else { return false };
        listing.stopper.iter().for_each(|stopper| stopper.stop(why.clone()));
        listing.stop.get_or_insert(why);
        true
    }
}

impl Listed {
    pub(crate) fn pid(&self) -> &str {
        &self.pid
    }

    /// Passes on any stop that came while the run was set up, and every later one.
    pub(crate) fn stop_through(&self, stopper: Stopper) {
        if let Some(listing) = self.running.lock().get_mut(&self.pid) {
            listing.stop.iter().for_each(|why| stopper.stop(why.clone()));
            listing.stopper = Some(stopper);
        }
    }

    pub(crate) fn signal_through(&self, mailbox: &Mailbox, is_durable: bool) {
        if let Some(listing) = self.running.lock().get_mut(&self.pid) {
            listing.mailbox = Some((mailbox.clone(), is_durable));
        }
    }

    pub(crate) fn stop(&self) -> Option<Stop> {
        self.running.lock().get(&self.pid)?.stop.clone()
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        self.running.lock().remove(&self.pid);
        self.running.gauge.dec();
    }
}
