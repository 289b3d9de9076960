//! Puts an instance's memory back to pristine, which is several times cheaper than making a new one.
//!
//! The kernel says which pages the instance has of its own, so no write can be missed, wherever it
//! went. A page becomes its own only by a page fault, so the kernel is asked again only if there
//! may have been one. Memory is all the state that our own engines have between calls: their one mutable global is
//! the stack pointer, and nothing in them changes a table. A test holds them to both.
#![allow(unsafe_code, reason = "a component's memory has no safe handle")]

use std::fs::File;
use std::io;

use crate::faults::Watch;
use crate::fork::Process;
use crate::overlay::Overlay;
use crate::shedding::Shedding;

/// The only size that this is done with.
const PAGE: usize = 4096;
const WASM_PAGE: usize = 64 << 10;
/// An engine's state starts just above its stack, whose size is a flag of its linker. A test holds the two together.
pub(crate) const STATE_AT: usize = 1 << 20;
/// An idle instance keeps no more pages of its own than this.
const MOST_PAGES: usize = 256;
/// The most that a rule with instances of its own adds to that.
const MOST_SPARE_PAGES: usize = 512;

/// Bits of an entry in `/proc/self/pagemap`.
const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const SHARED_WITH_A_FILE: u64 = 1 << 61;

pub(crate) struct Rewinder {
    /// The address of the instance's memory.
    base: usize,
    /// It stays that of the process that opened it.
    page_map: File,
    process: Process,
    entries: Vec<[u8; 8]>,
    own_pages: Vec<usize>,
    /// Whether nothing but a fault can give the instance a page.
    trusts_faults: bool,
    /// Whether `own_pages` was right at the start of the last call.
    knows_its_pages: bool,
    shedding: Shedding,
    settled: Option<Settled>,
}

/// The state of an instance that belongs to one rule.
struct Settled {
    /// Each page of the state that differs from a pristine instance's.
    pages: Vec<Option<Box<[u8]>>>,
    _overlay: Overlay,
    /// How many more pages it may keep as its own.
    spare_pages: usize,
}

fn is_own(entry: &[u8; 8]) -> bool {
    let entry = u64::from_ne_bytes(*entry);
    entry & SWAPPED != 0 || entry & (PRESENT | SHARED_WITH_A_FILE) == PRESENT
}

/// A state's page, as far as the state reaches.
fn page_of(state: &[u8], index: usize) -> &[u8] {
    let rest = state.get(index * PAGE..).unwrap_or_default();
    &rest[..rest.len().min(PAGE)]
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
        let mut rewinder = Self {
            base,
            page_map,
            process: Process::current()?,
            entries: vec![[0; 8]; bytes / PAGE],
            own_pages: Vec::new(),
            trusts_faults: forbid_huge_pages(base, bytes),
            knows_its_pages: false,
            shedding: Shedding::new(),
            settled: None,
        };
        // The top of the stack, which every call writes anyway.
        let probe = STATE_AT / PAGE - 1;
        rewinder.page(probe).fill(0);
        (rewinder.scan().is_ok() && is_own(&rewinder.entries[probe])).then_some(rewinder)
    }

    /// From now on, rewinds to `state`. Its pages beyond the engine's own are mapped from a file, so that they count
    /// as the instance's own only once a call writes to them. On false, the instance must not be kept.
    ///
    /// # Safety
    /// `state` is a copy of what the instance's `state` export has just given, and `bytes` is the size of its memory.
    pub(crate) unsafe fn settle(&mut self, state: Vec<u8>, pristine: &[u8], bytes: usize) -> bool {
        // Below this, wasmtime has mapped the engine's snapshot.
        let start = STATE_AT + pristine.len().next_multiple_of(WASM_PAGE);
        let image = state.get(start - STATE_AT..).unwrap_or_default();
        // SAFETY: the range is whole pages up to the end of the memory. It starts with these very bytes, and the
        // guest counts on nothing after them. By `new`'s contract the memory outlives the overlay.
        let Ok(overlay) = (unsafe { Overlay::new(self.base + start, bytes.saturating_sub(start), image) }) else {
            return false;
        };
        let spare_pages = (image.len() / PAGE).min(MOST_SPARE_PAGES);
        let changed = |(index, page): (usize, &[u8])| (page != page_of(pristine, index)).then(|| page.into());
        let pages = state.chunks(PAGE).enumerate().map(changed).collect();
        self.settled = Some(Settled { pages, _overlay: overlay, spare_pages });
        self.entries.resize(bytes / PAGE, [0; 8]);
        self.trusts_faults = forbid_huge_pages(self.base, bytes);
        self.knows_its_pages = false;
        self.shedding = Shedding::new();
        true
    }

    #[cfg(test)]
    pub(crate) fn own_pages(&self) -> usize {
        self.own_pages.len()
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

    /// Restores the instance to `pristine`, which is a fresh one's state, with zeros for all else. If this returns
    /// false, the instance must be dropped.
    #[must_use]
    pub(crate) fn rewind(&mut self, pristine: &[u8], since_the_call_began: Watch) -> bool {
        if !self.process.is_current() {
            return false;
        }
        if !(since_the_call_began.saw_none_at(self.base) && self.trusts_faults && self.knows_its_pages) {
            if self.scan().is_err() {
                return false;
            }
            self.own_pages.clear();
            self.own_pages.extend((0..self.entries.len()).filter(|index| is_own(&self.entries[*index])));
            self.knows_its_pages = true;
        }
        // Counting references writes all over a module's image, and copying a page back is far cheaper than a fault.
        let most_pages = MOST_PAGES + self.settled.as_ref().map_or(0, |settled| settled.spare_pages);
        let sheds = self.shedding.is_due(self.own_pages.len(), most_pages);
        if sheds && !self.shed() {
            return false;
        }
        let settled = self.settled.take();
        for nth in 0..self.own_pages.len() {
            let index = self.own_pages[nth];
            let original = index.checked_sub(STATE_AT / PAGE).map_or(&[][..], |index| {
                let changed = settled.as_ref().and_then(|settled| settled.pages.get(index)?.as_deref());
                changed.unwrap_or_else(|| page_of(pristine, index))
            });
            let (known, blank) = self.page(index).split_at_mut(original.len());
            if !sheds {
                // With AVX-512, glibc writes even zero bytes by a masked store, which is slow if it points at a protected page.
                if !known.is_empty() {
                    known.copy_from_slice(original);
                }
                if !blank.is_empty() {
                    blank.fill(0);
                }
            } else if known != original {
                // No file has this page as it should be.
                known.copy_from_slice(original);
            }
        }
        self.settled = settled;
        true
    }

    /// Has the kernel put each page back as its file has it, or else to zeros. Returns whether it did.
    fn shed(&mut self) -> bool {
        self.knows_its_pages = false;
        // SAFETY: by `new`'s contract this is a live memory that nothing else is using, and `rewind` mends its state.
        #[cfg(target_os = "linux")]
        return unsafe {
            libc::madvise(
                std::ptr::with_exposed_provenance_mut(self.base),
                self.entries.len() * PAGE,
                libc::MADV_DONTNEED,
            ) == 0
        };
        #[cfg(not(target_os = "linux"))]
        false
    }
}

/// The kernel gathers pages into huge ones in the background, which makes them writable with no fault.
#[cfg(target_os = "linux")]
fn forbid_huge_pages(base: usize, bytes: usize) -> bool {
    // SAFETY: this advice changes no content and no access.
    let is_taken =
        unsafe { libc::madvise(std::ptr::with_exposed_provenance_mut(base), bytes, libc::MADV_NOHUGEPAGE) } == 0;
    // A kernel without huge pages does not know the advice.
    is_taken || io::Error::last_os_error().raw_os_error() == Some(libc::EINVAL)
}

#[cfg(not(target_os = "linux"))]
fn forbid_huge_pages(_: usize, _: usize) -> bool {
    false
}

fn page_size() -> usize {
    #[cfg(unix)]
    return rustix::param::page_size();
    #[cfg(not(unix))]
    0
}
