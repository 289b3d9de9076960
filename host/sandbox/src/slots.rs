//! Bounds how many instances run at once, and keeps wasmtime's epoch ticking while any does.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{io, thread};

use wasmtime::Engine;

pub(crate) const TICK: Duration = Duration::from_millis(10);
/// Waking the ticker is a system call, so it stays awake through short gaps between calls.
const IDLE_TICKS_BEFORE_SLEEP: u32 = 100;

pub(crate) struct Slots(Arc<Shared>);

pub(crate) struct Slot<'a>(&'a Shared);

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    freed: Condvar,
    wake_ticker: Condvar,
}

#[derive(Default)]
struct State {
    capacity: u32,
    taken: u32,
    waiting: u32,
    idle_ticks: u32,
    closed: bool,
}

impl Shared {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn tick(&self, engine: &Engine) {
        loop {
            thread::sleep(TICK);
            engine.increment_epoch();
            let mut state = self.lock();
            state.idle_ticks = if state.taken == 0 { state.idle_ticks + 1 } else { 0 };
            let asleep = |state: &mut State| state.idle_ticks >= IDLE_TICKS_BEFORE_SLEEP && !state.closed;
            if self.wake_ticker.wait_while(state, asleep).unwrap_or_else(PoisonError::into_inner).closed {
                return;
            }
        }
    }
}

impl Slots {
    pub(crate) fn start(engine: Engine, capacity: u32) -> io::Result<Self> {
        let shared = Arc::new(Shared::default());
        shared.lock().capacity = capacity;
        let ticker = Arc::clone(&shared);
        thread::Builder::new().name("rule-timeouts".into()).spawn(move || ticker.tick(&engine))?;
        Ok(Self(shared))
    }

    /// Waits for a free slot.
    pub(crate) fn take(&self) -> Slot<'_> {
        let mut state = self.0.lock();
        while state.taken == state.capacity {
            state.waiting += 1;
            state = self.0.freed.wait(state).unwrap_or_else(PoisonError::into_inner);
            state.waiting -= 1;
        }
        state.taken += 1;
        if std::mem::take(&mut state.idle_ticks) >= IDLE_TICKS_BEFORE_SLEEP {
            self.0.wake_ticker.notify_one();
        }
        Slot(&self.0)
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.0.lock();
        state.taken -= 1;
        if state.waiting > 0 {
            self.0.freed.notify_one();
        }
    }
}

impl Drop for Slots {
    fn drop(&mut self) {
        self.0.lock().closed = true;
        self.0.wake_ticker.notify_one();
    }
}
