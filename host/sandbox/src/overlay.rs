//! Lays a private mapping of a file over a part of an instance's memory.
//!
//! wasmtime's pool takes that part for anonymous memory, which it can clear for the next instance by telling the
//! kernel to forget it. A forgotten page of a file would come back with the rule's bytes. So the anonymous mapping is
//! put back before the pool sees the memory again.
#![allow(unsafe_code, reason = "a component's memory has no safe handle")]

use std::io;

#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only Linux makes one"))]
pub(crate) struct Overlay {
    address: usize,
    length: usize,
}

#[cfg(target_os = "linux")]
impl Overlay {
    /// # Safety
    /// The range is whole pages of anonymous, writable memory that is not borrowed, and may come to hold `bytes` and
    /// then zeros. It stays mapped, and is given to nothing else, until this is dropped.
    pub(crate) unsafe fn new(address: usize, length: usize, bytes: &[u8]) -> io::Result<Self> {
        use std::io::Write;
        use std::os::fd::AsRawFd;

        let mut file = std::fs::File::from(rustix::fs::memfd_create("rule-image", rustix::fs::MemfdFlags::CLOEXEC)?);
        file.write_all(bytes)?;
        file.set_len(length as u64)?;
        let overlay = Self { address, length };
        // SAFETY: the caller's contract is `map`'s.
        unsafe { overlay.map(0, file.as_raw_fd()) };
        Ok(overlay)
    }

    /// # Safety
    /// As for `new`.
    unsafe fn map(&self, flags: libc::c_int, file: libc::c_int) {
        let address = std::ptr::with_exposed_provenance_mut(self.address);
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: the range is ours to replace, by the contract.
        if unsafe { libc::mmap(address, self.length, access, flags, file, 0) } == libc::MAP_FAILED {
            // The range may now be a hole, or hold one rule's bytes for the next. Neither can be lived with.
            std::process::abort();
        }
    }
}

#[cfg(target_os = "linux")]
impl Drop for Overlay {
    fn drop(&mut self) {
        // SAFETY: by `new`'s contract the range is still the instance's, and the instance is not run again.
        unsafe { self.map(libc::MAP_ANONYMOUS, -1) }
    }
}

#[cfg(not(target_os = "linux"))]
impl Overlay {
    /// # Safety
    /// It does nothing here.
    pub(crate) unsafe fn new(_: usize, _: usize, _: &[u8]) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
