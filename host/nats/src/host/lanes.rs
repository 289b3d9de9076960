//! Fair shares. Each rule and each flow has a lane, with as many turns as there are cores. One that
//! burns its whole budget fills only its own, and the system shares the cores among the lanes.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use tokio::sync::Semaphore;

use super::{Refusal, blocking};

/// A call that would wait longer than this for its turn is refused.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const MOST_WAITING: u64 = 2_048;
const IDLE_LANES_KEPT: usize = 1_024;

pub(super) struct Lanes {
    lanes: Mutex<HashMap<String, Arc<Lane>>>,
    cores: usize,
}

pub(super) struct Lane {
    pub(super) turns: Arc<Semaphore>,
    cores: u64,
    waiting: AtomicU64,
    /// A moving average.
    nanoseconds_per_call: AtomicU64,
}

impl Default for Lanes {
    fn default() -> Self {
        Self { lanes: Mutex::default(), cores: std::thread::available_parallelism().map_or(1, usize::from) }
    }
}

impl Lanes {
    pub(super) fn lane(&self, name: &str) -> Arc<Lane> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(lane) = lanes.get(name) {
            return Arc::clone(lane);
        }
        if lanes.len() >= IDLE_LANES_KEPT && lanes.len().is_multiple_of(IDLE_LANES_KEPT) {
            lanes.retain(|_, lane| Arc::strong_count(lane) > 1);
        }
        let turns = Arc::new(Semaphore::new(self.cores));
        let lane = Lane { turns, cores: self.cores as u64, waiting: 0.into(), nanoseconds_per_call: 0.into() };
        Arc::clone(lanes.entry(name.to_owned()).or_insert(Arc::new(lane)))
    }
}

impl Lane {
    pub(super) async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let ahead = self.waiting.fetch_add(1, Relaxed);
        let expected_wait =
            Duration::from_nanos(ahead.saturating_mul(self.nanoseconds_per_call.load(Relaxed)) / self.cores);
        let has_room = ahead < MOST_WAITING && expected_wait <= LONGEST_WAIT;
        let turn =
            if has_room { tokio::time::timeout(2 * LONGEST_WAIT, self.turns.acquire()).await.ok() } else { None };
        self.waiting.fetch_sub(1, Relaxed);
        let _turn = turn.ok_or_else(|| Refusal::new("busy", "too many calls are waiting for this rule"))?;
        let (result, time) = blocking(|| {
            let started = Instant::now();
            Ok((work(), started.elapsed().as_nanos() as u64))
        })
        .await?;
        let average = self.nanoseconds_per_call.load(Relaxed);
        self.nanoseconds_per_call.store(average - average / 16 + time / 16, Relaxed);
        result
    }
}
