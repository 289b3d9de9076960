//! How much of its runs' contexts a host has parsed. Parsed JSON takes up to fifty times the room of its text.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

/// So much JSON may stay parsed among all runs. Beyond it, a run has its context parsed only while it has a core.
const MOST_BYTES: usize = 4 << 20;
const WORTH_RETURNING: usize = 64 << 10;
const RETURN_AFTER: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(crate) struct Unpacked {
    bytes: AtomicUsize,
    /// The bytes that were packed since memory was last returned to the system.
    packed_bytes: AtomicUsize,
}

/// One run's part.
pub(crate) struct Part {
    all: Arc<Unpacked>,
    bytes: usize,
}

impl Part {
    pub(crate) fn of(all: &Arc<Unpacked>) -> Self {
        Self { all: Arc::clone(all), bytes: 0 }
    }

    /// Whether the other runs leave no room for this one.
    pub(crate) fn is_crowded(&self) -> bool {
        self.all.bytes.load(Ordering::Relaxed).saturating_sub(self.bytes) >= MOST_BYTES
    }

    pub(crate) fn set(&mut self, bytes: usize) {
        self.all.bytes.fetch_add(bytes, Ordering::Relaxed);
        self.all.bytes.fetch_sub(std::mem::replace(&mut self.bytes, bytes), Ordering::Relaxed);
    }

    /// Has the memory that packing freed go back to the system soon.
    pub(crate) fn note_packed(&self, bytes: usize) {
        let before = self.all.packed_bytes.fetch_add(bytes, Ordering::Relaxed);
        if before < WORTH_RETURNING && before + bytes >= WORTH_RETURNING {
            let all = Arc::clone(&self.all);
            tokio::spawn(async move {
                tokio::time::sleep(RETURN_AFTER).await;
                all.packed_bytes.store(0, Ordering::Relaxed);
                tokio::task::spawn_blocking(crate::account::trim);
            });
        }
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.set(0);
    }
}
