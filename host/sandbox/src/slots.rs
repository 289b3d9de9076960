//! Bounds how many instances run at once, and keeps wasmtime's epoch ticking while any does.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread};
use std::time::Duration;

use pointsman_base::pace;
use wasmtime::Engine;

use crate::fork::Process;
use crate::{Error, ErrorKind};

pub(crate) const TICK: Duration = Duration::from_millis(10);
/// Waking the ticker is a system call, so it stays awake through short gaps between calls.
const IDLE_TICKS_BEFORE_SLEEP: u32 = 100;

pub(crate) struct Slots {
    capacity: u32,
    pulse: Arc<Pulse>,
    state: Mutex<State>,
    freed: Condvar,
}

pub(crate) struct Slot<'a>(&'a Slots);

#[derive(Default)]
struct State {
    waiting: u32,
    /// Started by the first call in each process.
    ticker: Option<(Process, Thread)>,
}

/// All that the ticker touches. It takes no lock, as a fork at that moment would leave the lock taken in the child.
struct Pulse {
    engine: Engine,
    /// Changed only under the lock of `State`.
    taken: AtomicU32,
    ticks: AtomicU64,
    idle_ticks: AtomicU32,
    is_closed: AtomicBool,
}

impl Pulse {
    fn tick(&self) {
        while !self.is_closed.load(SeqCst) {
            thread::sleep(TICK);
            self.ticks.fetch_add(1, SeqCst);
            self.engine.increment_epoch();
            // A call that starts after this count sees it, and leaves the token that ends the parking.
            if self.taken.load(SeqCst) == 0 && self.idle_ticks.fetch_add(1, SeqCst) + 1 >= IDLE_TICKS_BEFORE_SLEEP {
                thread::park();
            }
        }
    }
}

impl Slots {
    pub(crate) fn new(engine: Engine, capacity: u32) -> Self {
        let pulse = Pulse { engine, taken: 0.into(), ticks: 0.into(), idle_ticks: 0.into(), is_closed: false.into() };
        Self { capacity, pulse: Arc::new(pulse), state: Mutex::default(), freed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The clock of timeouts, which stands still while the process does.
    pub(crate) fn ticks(&self) -> u64 {
        self.pulse.ticks.load(SeqCst)
    }

    /// Lets other work have this thread's core, and returns the ticks that this took. A call keeps its slot meanwhile,
    /// so it does not pause once slots are scarce.
    pub(crate) fn give_way(&self) -> u64 {
        let before = self.ticks();
        if self.pulse.taken.load(SeqCst) <= self.capacity / 2 {
            pace::give_way();
        }
        self.ticks() - before
    }

    /// Waits for a free slot. Fails if nothing would keep the call's time.
    pub(crate) fn take(&self) -> Result<Slot<'_>, Error> {
        let mut state = self.lock();
        if !state.ticker.as_ref().is_some_and(|(process, _)| process.is_current()) {
            let failed = |why| Error::of(ErrorKind::Unavailable, format!("the timeout thread cannot start: {why}"));
            state.ticker = Some(self.start_ticker().map_err(failed)?);
        }
        while self.pulse.taken.load(SeqCst) == self.capacity {
            state.waiting += 1;
            state = self.freed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        self.pulse.taken.fetch_add(1, SeqCst);
        if self.pulse.idle_ticks.swap(0, SeqCst) >= IDLE_TICKS_BEFORE_SLEEP {
            state.wake_ticker();
        }
        Ok(Slot(self))
    }

    fn start_ticker(&self) -> io::Result<(Process, Thread)> {
        let process = Process::current().ok_or(io::ErrorKind::OutOfMemory)?;
        let pulse = Arc::clone(&self.pulse);
        let ticker = thread::Builder::new().name("rule-timeouts".into()).spawn(move || pulse.tick())?;
        Ok((process, ticker.thread().clone()))
    }
}

impl State {
    fn wake_ticker(&self) {
        self.ticker.iter().for_each(|(_, thread)| thread.unpark());
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let state = self.0.lock();
        self.0.pulse.taken.fetch_sub(1, SeqCst);
        if state.waiting > 0 {
            self.0.freed.notify_one();
        }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.pulse.is_closed.store(true, SeqCst);
        self.lock().wake_ticker();
    }
}
