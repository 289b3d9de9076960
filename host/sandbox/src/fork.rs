//! A forked child has its parent's memory, but none of its threads, and its parent's `/proc/self` in any open file.
//! Whatever counts on either remembers the process that it was made in.

use std::sync::atomic::{AtomicU32, Ordering};

static FORKS: AtomicU32 = AtomicU32::new(0);

/// Unlike a process id, it costs no system call, and a descendant never has the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Process(u32);

impl Process {
    /// This process, unless forks cannot be noticed here.
    pub(crate) fn current() -> Option<Self> {
        are_forks_counted().then(|| Self(FORKS.load(Ordering::Relaxed)))
    }

    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Ordering::Relaxed)
    }
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "the standard library has no hook for `fork`")]
fn are_forks_counted() -> bool {
    extern "C" fn count_fork() {
        FORKS.fetch_add(1, Ordering::Relaxed);
    }
    static IS_HOOKED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    // SAFETY: the handler only adds to an atomic, which a child of a threaded process may do.
    *IS_HOOKED.get_or_init(|| unsafe { libc::pthread_atfork(None, None, Some(count_fork)) } == 0)
}

#[cfg(not(unix))]
fn are_forks_counted() -> bool {
    true
}
