//! Fair shares. Each rule and each flow has a lane, with as many turns as there are cores. One that
//! burns its whole budget fills only its own, and the system shares the cores among the lanes.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind};
use tokio::sync::{Semaphore, oneshot};

/// A call that would wait longer than this for its turn is refused.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_WAITING: usize = 2_048;
const IDLE_LANES_KEPT: usize = 1_024;

pub(crate) struct Lanes {
    lanes: Mutex<HashMap<String, Arc<Lane>>>,
    cores: usize,
}

pub(crate) struct Lane {
    /// For a flow's runs.
    pub(crate) turns: Arc<Semaphore>,
    cores: usize,
    /// For a rule's calls.
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    calls: VecDeque<(Instant, Box<dyn FnOnce() + Send>)>,
    /// Threads that take calls until there are none, since waking one costs more than a small rule.
    workers: usize,
    /// A moving average.
    time_per_call: Duration,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { lanes: Mutex::default(), cores: std::thread::available_parallelism().map_or(1, usize::from) }
    }
}

impl Lanes {
    pub(crate) fn lane(&self, name: &str) -> Arc<Lane> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lane) = lanes.get(name) {
            return Arc::clone(lane);
        }
        if lanes.len() >= IDLE_LANES_KEPT && lanes.len().is_multiple_of(IDLE_LANES_KEPT) {
            lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        }
        let turns = Arc::new(Semaphore::new(self.cores));
        let lane = Lane { turns, cores: self.cores, queue: Mutex::default() };
        Arc::clone(lanes.entry(name.to_owned()).or_insert(Arc::new(lane)))
    }
}

impl Lane {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn run<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce() -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, result) = oneshot::channel();
        let call = move || {
            let crashed = |_| Err(Error::unavailable("the call crashed"));
            _ = sender.send(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(crashed));
        };
        if self.admit(Box::new(call)) {
            tokio::task::spawn_blocking(move || self.work());
        }
        result.await.unwrap_or_else(|_| Err(Error::of(ErrorKind::Busy, "too many calls are waiting for this rule")))
    }

    /// Returns whether another worker is due. A call that is refused is dropped.
    fn admit(&self, call: Box<dyn FnOnce() + Send>) -> bool {
        let mut queue = self.queue();
        let ahead = queue.calls.len();
        if ahead >= MOST_WAITING || queue.time_per_call * (ahead / self.cores) as u32 > LONGEST_WAIT {
            return false;
        }
        queue.calls.push_back((Instant::now(), call));
        let is_due = queue.workers < self.cores;
        queue.workers += usize::from(is_due);
        is_due
    }

    fn work(&self) {
        let mut queue = self.queue();
        while let Some((since, call)) = queue.calls.pop_front() {
            let started = Instant::now();
            if started - since <= 2 * LONGEST_WAIT {
                drop(queue);
                call();
                queue = self.queue();
                queue.time_per_call = (queue.time_per_call * 15 + started.elapsed()) / 16;
            }
        }
        queue.workers -= 1;
    }
}
