//! Room that many names share, of which none can take all.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};

use pointsman_base::lock;

/// A name may hold this many times what it leaves free: seven eighths on its own, and less beside others.
const HELD_PER_FREE: usize = 7;
const TURNS_PER_NAME: usize = 64;

pub(crate) struct Shares {
    state: Mutex<State>,
    freed: Notify,
}

struct State {
    free: usize,
    held: HashMap<Arc<str>, Holding>,
}

#[derive(Default)]
struct Holding {
    amount: usize,
    /// Made when the first turn is taken.
    turns: Option<Arc<Semaphore>>,
}

/// Gives its room back when it is dropped.
pub(crate) struct Share {
    shares: Arc<Shares>,
    name: Arc<str>,
    amount: usize,
}

impl Shares {
    pub(crate) fn new(room: usize) -> Arc<Self> {
        Arc::new(Self { state: Mutex::new(State { free: room, held: HashMap::new() }), freed: Notify::new() })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// A name that holds nothing may have whatever is free, so the names that hold most are refused first.
    pub(crate) fn take(self: &Arc<Self>, name: &str, amount: usize) -> Option<Share> {
        let mut state = self.lock();
        let left = state.free.checked_sub(amount)?;
        let name = match state.held.get_key_value(name) {
            Some((_, held)) if held.amount + amount > HELD_PER_FREE.saturating_mul(left) => return None,
            Some((name, _)) => Arc::clone(name),
            None => name.into(),
        };
        state.free = left;
        state.held.entry(Arc::clone(&name)).or_default().amount += amount;
        Some(Share { shares: Arc::clone(self), name, amount })
    }

    /// Waits until there is room, and returns how much. Only one task may wait.
    pub(crate) async fn vacancy(&self) -> usize {
        loop {
            let free = self.lock().free;
            if free > 0 {
                return free;
            }
            self.freed.notified().await;
        }
    }
}

impl Share {
    /// Waits for a turn at something that all names queue for, so that no name stands in that queue more than so many
    /// times.
    pub(crate) async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        let fresh = || Arc::new(Semaphore::new(TURNS_PER_NAME));
        let turns = Arc::clone(self.shares.lock().held.get_mut(&self.name)?.turns.get_or_insert_with(fresh));
        turns.acquire_owned().await.ok()
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut state = self.shares.lock();
        state.free += self.amount;
        match state.held.get_mut(&self.name) {
            Some(held) if held.amount > self.amount => held.amount -= self.amount,
            _ => _ = state.held.remove(&self.name),
        }
        self.shares.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all_for(shares: &Arc<Shares>, name: &str) -> Vec<Share> {
        std::iter::from_fn(|| shares.take(name, 1)).collect()
    }

    #[test]
    fn each_greedy_name_leaves_room_for_the_next() {
        let shares = Shares::new(256);
        let taken = ["a", "b", "c", "d"].map(|name| all_for(&shares, name));
        assert_eq!(taken.each_ref().map(Vec::len), [224, 28, 3, 1]);
        drop(taken);
        assert_eq!(all_for(&shares, "d").len(), 224);
        assert_eq!([1, 2].map(|room| all_for(&Shares::new(room), "a").len()), [1, 1]);
    }
}
