//! Tells, far more cheaply than the page map, that a call has given its instance no new page.
//!
//! A page becomes an instance's own by a page fault of the thread that writes to it. Only this thread's faults are counted,
//! as the kernel adds up a process's by visiting all its threads, and any one of those would spoil the proof. What another
//! thread can do is lock all memory, which takes every fault ahead. The canary shows that.
#![allow(unsafe_code, reason = "the standard library does not count page faults")]

use std::cell::Cell;

use crate::canary::Canary;
use crate::fork::Process;

/// A forked child counts from zero again.
type Count = Option<(Process, u64)>;

thread_local! {
    /// The count at the end of this thread's last call, which saves asking again at the start of the next.
    static LAST: Cell<Count> = const { Cell::new(None) };
}

/// Is started before a call, and asked after it on the same thread.
pub(crate) struct Watch(Count);

impl Watch {
    pub(crate) fn start() -> Self {
        Self(LAST.get())
    }

    /// Whether it is certain that the memory at this address has had no page fault since the start.
    pub(crate) fn saw_none_at(self, address: usize) -> bool {
        let now = Process::current().zip(faults_of_this_thread());
        LAST.set(now);
        now.is_some() && now == self.0 && Canary::shared().is_some_and(|canary| canary.vouches_for(address))
    }
}

#[cfg(target_os = "linux")]
fn faults_of_this_thread() -> Option<u64> {
    let faults_of = |who: libc::c_int| {
        let mut usage = std::mem::MaybeUninit::<libc::rusage>::uninit();
        // SAFETY: the pointer is to room for the struct, which is read only if the call filled it.
        let usage = unsafe { (libc::getrusage(who, usage.as_mut_ptr()) == 0).then(|| usage.assume_init()) }?;
        u64::try_from(usage.ru_minflt.wrapping_add(usage.ru_majflt)).ok()
    };
    // Some systems always say zero. A new thread may truly have had none, but no process starts without one.
    static ARE_COUNTED: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
    let are_counted = *ARE_COUNTED.get_or_init(|| faults_of(libc::RUSAGE_SELF).is_some_and(|faults| faults > 0));
    faults_of(libc::RUSAGE_THREAD).filter(|_| are_counted)
}

#[cfg(not(target_os = "linux"))]
fn faults_of_this_thread() -> Option<u64> {
    None
}

#[cfg(all(test, target_os = "linux", target_arch = "x86_64"))]
mod tests {
    use super::*;

    const HIGH: usize = usize::MAX;

    /// The allocator maps so large a block afresh.
    fn fault() {
        let mut block = vec![0_u8; 64 << 20];
        block[1 << 20] = 1;
        std::hint::black_box(block);
    }

    fn is_ever_quiet(mut work: impl FnMut()) -> bool {
        (0..50).any(|_| {
            let watch = Watch::start();
            work();
            watch.saw_none_at(HIGH)
        })
    }

    #[test]
    fn it_sees_each_fault_of_its_thread_even_if_another_call_ends_meanwhile() {
        assert!(is_ever_quiet(|| ()));
        assert!(!is_ever_quiet(fault));
        assert!(!is_ever_quiet(|| {
            fault();
            Watch::start().saw_none_at(HIGH);
        }));
    }
}
