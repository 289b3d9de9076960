//! Shows, with no system call, whether `mlockall` may have reached an address.
//!
//! Locking gives the process its own copy of each private page, from the lowest address up. The canary is a private view
//! of a file, at a low address. It follows what is written to the file only until it is copied.
#![allow(unsafe_code, reason = "two views of one page have no safe handle")]

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, AtomicUsize};

const COUNTERS: usize = 32;

/// Each has cache lines of its own, so that threads do not slow each other.
#[repr(align(128))]
struct Counter(AtomicU64);

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux makes one"))]
pub(crate) struct Canary {
    private: &'static [Counter; COUNTERS],
    file: &'static [Counter; COUNTERS],
}

impl Canary {
    pub(crate) fn shared() -> Option<&'static Self> {
        static SHARED: OnceLock<Option<Canary>> = OnceLock::new();
        SHARED.get_or_init(Self::new).as_ref()
    }

    #[cfg(target_os = "linux")]
    fn new() -> Option<Self> {
        use std::os::fd::AsRawFd;

        /// Far above a program's heap, and far below where the kernel puts mappings. It is only a wish.
        const LOW: u64 = 1 << 40;
        let length = size_of::<[Counter; COUNTERS]>();
        let file = std::fs::File::from(rustix::fs::memfd_create("canary", rustix::fs::MemfdFlags::CLOEXEC).ok()?);
        file.set_len(length as u64).ok()?;
        let view = |address: usize, flags: libc::c_int| {
            let (address, access) = (std::ptr::without_provenance_mut(address), libc::PROT_READ | libc::PROT_WRITE);
            // SAFETY: without `MAP_FIXED` nothing is replaced. The mapping is aligned, holds zeros and is never removed.
            unsafe {
                let view = libc::mmap(address, length, access, flags, file.as_raw_fd(), 0);
                (view != libc::MAP_FAILED).then(|| &*view.cast())
            }
        };
        Some(Self { private: view(LOW.try_into().ok()?, libc::MAP_PRIVATE)?, file: view(0, libc::MAP_SHARED)? })
    }

    #[cfg(not(target_os = "linux"))]
    fn new() -> Option<Self> {
        None
    }

    /// Whether it is certain that no locking of all memory has ever come as far as this address.
    pub(crate) fn vouches_for(&self, address: usize) -> bool {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        thread_local! {
            static MINE: usize = THREADS.fetch_add(1, Relaxed) % COUNTERS;
        }
        let mine = MINE.with(|mine| *mine);
        let before = self.private[mine].0.load(SeqCst);
        self.file[mine].0.fetch_add(1, SeqCst);
        self.private[mine].0.load(SeqCst) != before && self.private.as_ptr().addr() < address
    }
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn it_vouches_only_for_higher_addresses_and_never_again_once_it_was_locked() {
        let canary = Canary::new().unwrap();
        let page = canary.private.as_ptr();
        assert!((0..3).all(|_| canary.vouches_for(page.addr() + 4096)));
        assert!(!canary.vouches_for(page.addr() - 4096));
        // SAFETY: locking changes no content, and the page is mapped.
        assert_eq!(unsafe { (libc::mlock(page.cast(), 1), libc::munlock(page.cast(), 1)) }, (0, 0));
        assert!((0..3).all(|_| !canary.vouches_for(usize::MAX)));
    }
}
