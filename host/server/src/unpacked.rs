//! How much of its runs' contexts a host has parsed. Parsed JSON takes up to fifty times the room of its text.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

/// As JSON. Beyond it, a run has its context parsed only while it has a core.
const MOST_BYTES: usize = 4 << 20;
const WORTH_RETURNING: usize = 1 << 20;

#[derive(Default)]
pub(crate) struct Unpacked {
    bytes: AtomicUsize,
    /// Since memory was last returned to the system.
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

    pub(crate) fn note_packed(&self, bytes: usize) {
        self.all.packed_bytes.fetch_add(bytes, Ordering::Relaxed);
    }

    /// For a run that has come to rest. Blocks.
    pub(crate) fn return_memory(&self) {
        let take = |bytes| (bytes >= WORTH_RETURNING).then_some(0);
        if self.all.packed_bytes.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).is_ok() {
            trim();
        }
    }
}

impl Drop for Part {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// glibc keeps the pages of small blocks that were freed, unless it is asked.
#[allow(unsafe_code, reason = "only C has this call")]
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and touches only memory that is free.
    unsafe {
        libc::malloc_trim(0);
    }
}
