//! Lets go of the GIL for native work, and keeps `fork` from happening in the middle of it.
//!
//! A child has only the thread that forked. A lock that another thread held at that moment, in Pointsman or in
//! wasmtime, would stay taken in the child for ever. So a fork waits for the calls under way, and holds new ones back.

use std::io;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::Duration;

use pyo3::Python;

const PAUSE: Duration = Duration::from_micros(100);

static CALLS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);
static IS_FORKING: AtomicBool = AtomicBool::new(false);

struct Call;

impl Call {
    fn begin() -> Self {
        loop {
            // Counted first: either the fork sees this call, or this call sees the fork.
            CALLS_UNDER_WAY.fetch_add(1, SeqCst);
            let call = Self;
            if !IS_FORKING.load(SeqCst) {
                return call;
            }
            drop(call);
            std::thread::sleep(PAUSE);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        CALLS_UNDER_WAY.fetch_sub(1, SeqCst);
    }
}

/// The call ends before the GIL is asked for again, as the thread that waits to fork has it.
pub(crate) fn released<T: Send>(python: Python, work: impl FnOnce() -> T + Send) -> T {
    python.detach(|| {
        let _call = Call::begin();
        work()
    })
}

#[cfg(unix)]
#[allow(unsafe_code, reason = "`os.register_at_fork` lets other threads run between its hook and the fork")]
pub(crate) fn guard_forks() -> io::Result<()> {
    extern "C" fn before() {
        IS_FORKING.store(true, SeqCst);
        while CALLS_UNDER_WAY.load(SeqCst) > 0 {
            std::thread::sleep(PAUSE);
        }
    }
    extern "C" fn in_parent() {
        IS_FORKING.store(false, SeqCst);
    }
    extern "C" fn in_child() {
        // A call that was about to step back may have been counted.
        CALLS_UNDER_WAY.store(0, SeqCst);
        IS_FORKING.store(false, SeqCst);
    }
    // SAFETY: the handlers only use atomics and sleep, and Python never unloads the module that holds them.
    match unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } {
        0 => Ok(()),
        code => Err(io::Error::from_raw_os_error(code)),
    }
}

#[cfg(not(unix))]
pub(crate) fn guard_forks() -> io::Result<()> {
    Ok(())
}
