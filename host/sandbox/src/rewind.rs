//! Puts an instance's memory back to pristine, which is several times cheaper than making a new one.
//!
//! The kernel says which pages the instance has of its own, so no write can be missed, wherever it
//! went. Memory is all the state that our own engines have between calls: their one mutable global is
//! the stack pointer, and nothing in them changes a table. A test holds them to both.
#![allow(unsafe_code, reason = "a component's memory has no safe handle")]

use std::fs::File;
use std::io;

/// The only size that this is done with.
const PAGE: usize = 4096;
/// An engine's state starts just above its stack.
const STATE_AT: usize = 1 << 20;
/// Pages stay the instance's own once written, so past this a new instance is cheaper again.
const MOST_PAGES: usize = 96;

/// Bits of an entry in `/proc/self/pagemap`.
const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const SHARED_WITH_A_FILE: u64 = 1 << 61;

pub(crate) struct Rewinder {
    /// The address of the instance's memory.
    base: usize,
    page_map: File,
    entries: Vec<[u8; 8]>,
}

fn is_own(entry: &[u8; 8]) -> bool {
    let entry = u64::from_ne_bytes(*entry);
    entry & SWAPPED != 0 || entry & (PRESENT | SHARED_WITH_A_FILE) == PRESENT
}

impl Rewinder {
    /// `None` unless the kernel is seen to report a write.
    ///
    /// # Safety
    /// `state` is what a built-in engine's `state` export gave, in a memory of `bytes` bytes that never
    /// moves. The instance outlives this, and is not running whenever a method of this is.
    pub(crate) unsafe fn new(state: &[u8], bytes: usize) -> Option<Self> {
        let base = state.as_ptr().expose_provenance().checked_sub(STATE_AT).filter(|base| base % PAGE == 0)?;
        let page_map =
            File::open("/proc/self/pagemap").ok().filter(|_| page_size() == PAGE && STATE_AT + state.len() < bytes)?;
        let mut rewinder = Self { base, page_map, entries: vec![[0; 8]; bytes / PAGE] };
        // The top of the stack, which every call writes anyway.
        let probe = STATE_AT / PAGE - 1;
        rewinder.page(probe).fill(0);
        (rewinder.scan().is_ok() && is_own(&rewinder.entries[probe])).then_some(rewinder)
    }

    fn page(&mut self, index: usize) -> &mut [u8] {
        assert!(index < self.entries.len());
        // SAFETY: by `new`'s contract the page lies in a live memory that nothing else is using.
        unsafe { std::slice::from_raw_parts_mut(std::ptr::with_exposed_provenance_mut(self.base + index * PAGE), PAGE) }
    }

    #[cfg(unix)]
    fn scan(&mut self) -> io::Result<()> {
        std::os::unix::fs::FileExt::read_exact_at(
            &self.page_map,
            self.entries.as_flattened_mut(),
            (self.base / PAGE * 8) as u64,
        )
    }

    #[cfg(not(unix))]
    fn scan(&mut self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    /// `pristine` is a fresh instance's state; all else was zero. On false, the instance must be dropped.
    #[must_use]
    pub(crate) fn rewind(&mut self, pristine: &[u8]) -> bool {
        if self.scan().is_err() || self.entries.iter().filter(|entry| is_own(entry)).count() > MOST_PAGES {
            return false;
        }
        for index in 0..self.entries.len() {
            if is_own(&self.entries[index]) {
                let original =
                    (index * PAGE).checked_sub(STATE_AT).and_then(|start| pristine.get(start..)).unwrap_or_default();
                let original = &original[..original.len().min(PAGE)];
                let (known, blank) = self.page(index).split_at_mut(original.len());
                known.copy_from_slice(original);
                blank.fill(0);
            }
        }
        true
    }
}

fn page_size() -> usize {
    #[cfg(unix)]
    return rustix::param::page_size();
    #[cfg(not(unix))]
    0
}
