//! The runs that are under way on this host, by pid.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use pointsman_flow::run::Stop;
use pointsman_runner::Stopper;

#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<String, Stopper>>);

impl Running {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Stopper>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn add(&self, pid: &str, stopper: Stopper) {
        self.lock().insert(pid.to_owned(), stopper);
    }

    pub(crate) fn remove(&self, pid: &str) {
        self.lock().remove(pid);
    }

    pub(crate) fn pids(&self) -> Vec<String> {
        self.lock().keys().cloned().collect()
    }

    pub(crate) fn has(&self, pid: &str) -> bool {
        self.lock().contains_key(pid)
    }

    pub(crate) fn stop(&self, pid: &str, why: Stop) -> bool {
        self.lock().get(pid).map(|stopper| stopper.stop(why)).is_some()
    }
}
