//! A host's way to JetStream: the calls, and what the keeper last found there.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind};
use pointsman_store::Fault;
use tokio::sync::{Notify, watch};

use super::api::Api;
use super::layout::{OBJECTS, RESULT_OBJECTS};
use super::objects::Objects;
use super::survey::Facts;
use pointsman_base::lock;

/// How long a request waits for a store that was away at the last look.
const WAIT_FOR_STORE: Duration = Duration::from_secs(2);
const BLOCKED_FOR: Duration = Duration::from_millis(600);

pub(crate) struct JetStream {
    pub(crate) api: Api,
    /// Rules and flows, by digest.
    pub(crate) objects: Objects,
    pub(crate) large_results: Objects,
    /// The facts of the last look that worked, and why the latest did not.
    findings: watch::Sender<(Option<Arc<Facts>>, Option<Error>)>,
    /// Asks the keeper to look now.
    pub(crate) trouble: Notify,
    /// Whether there has been a fault since the last sweep began.
    pub(crate) has_had_faults: AtomicBool,
    last_blocked: Mutex<Option<Instant>>,
    /// Until when a backup may be under way.
    pub(super) copied_until: Mutex<Option<Instant>>,
    /// For each consumer, since when its pulls have failed, and why the last did.
    pub(super) failing_pulls: Mutex<BTreeMap<&'static str, (tokio::time::Instant, String)>>,
}

impl JetStream {
    pub(crate) fn new(api: Api) -> Self {
        Self {
            objects: Objects::new(&api, OBJECTS),
            large_results: Objects::new(&api, RESULT_OBJECTS),
            api,
            findings: watch::Sender::default(),
            trouble: Notify::new(),
            has_had_faults: AtomicBool::default(),
            last_blocked: Mutex::default(),
            copied_until: Mutex::default(),
            failing_pulls: Mutex::default(),
        }
    }

    pub(crate) fn learn(&self, facts: &Arc<Facts>) {
        self.findings.send_modify(|(known, _)| *known = Some(Arc::clone(facts)));
    }

    /// Notes how a look at JetStream has ended.
    pub(crate) fn report(&self, failure: Option<Error>) {
        self.findings.send_modify(|(_, last)| *last = failure);
    }

    /// The facts from the last look that worked, however old they are.
    pub(crate) fn known_facts(&self) -> Option<Arc<Facts>> {
        self.findings.borrow().0.clone()
    }

    /// So much time for each run that is queued or under way, added up. It paces work that grows with their number.
    pub(crate) fn for_each_run(&self, time: Duration) -> Duration {
        time.mul_f64(self.known_facts().map_or(0, |facts| facts.tickets) as f64)
    }

    /// So much time for each run that waits, added up.
    pub(crate) fn for_each_waiting_run(&self, time: Duration) -> Duration {
        time.mul_f64(self.known_facts().map_or(0, |facts| facts.timers) as f64)
    }

    /// Fails if the last look did.
    pub(crate) fn facts_now(&self) -> Result<Arc<Facts>, Error> {
        match &*self.findings.borrow() {
            (_, Some(why)) => Err(why.clone()),
            (facts, None) => facts.clone().ok_or_else(|| Error::unavailable("JetStream has not been asked yet")),
        }
    }

    /// The same, but it waits a moment for a store that is away.
    pub(crate) async fn facts(&self) -> Result<Arc<Facts>, Error> {
        if self.facts_now().is_err_and(|why| why.kind == ErrorKind::Unavailable) {
            self.trouble.notify_one();
            let mut findings = self.findings.subscribe();
            _ = tokio::time::timeout(WAIT_FOR_STORE, findings.wait_for(|(_, failure)| failure.is_none())).await;
        }
        self.facts_now()
    }

    /// Returns after a quarter of the time that a host may be silent, or sooner if that time changes.
    pub(crate) async fn next_beat(&self) {
        let silence = |facts: &Option<Arc<Facts>>| facts.as_ref().map_or(Duration::MAX, |facts| facts.takeover_after);
        let known = silence(&self.known_facts());
        let mut findings = self.findings.subscribe();
        _ = tokio::time::timeout(known / 4, findings.wait_for(|(facts, _)| silence(facts) != known)).await;
    }

    /// Has the keeper look into a call that failed.
    pub(super) fn watched<T>(&self, outcome: Result<T, Fault>) -> Result<T, Fault> {
        if matches!(outcome, Err(Fault::Away(_) | Fault::Full)) {
            self.has_had_faults.store(true, Ordering::Relaxed);
            self.trouble.notify_one();
        }
        outcome
    }

    /// A run is waiting for room, which neither new runs nor the reserve may take from it.
    pub(crate) fn note_blocked(&self) {
        *lock(&self.last_blocked) = Some(Instant::now());
    }

    /// Has no journal of a run that is under way shortened for so long.
    pub(crate) fn keep_journals_whole(&self, time: Duration) {
        *lock(&self.copied_until) = Some(Instant::now() + time);
    }

    pub(crate) fn is_blocked(&self) -> bool {
        lock(&self.last_blocked).is_some_and(|last| last.elapsed() < BLOCKED_FOR)
    }
}
