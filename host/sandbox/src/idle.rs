//! Rewound instances that wait for their next call.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, ThreadId};

use pointsman_base::room::Loan;
use wasmtime::Store;
use wasmtime::component::{TypedFunc, WasmList};

use crate::abi;
use crate::guest::Guest;
use crate::rewind::Rewinder;

/// The rewinder comes first, so that it is dropped before the memory that it points into.
pub(crate) struct Kept {
    pub(crate) rewinder: Rewinder,
    pub(crate) store: Store<Guest>,
    pub(crate) calls: Calls,
    /// The memory for the copies of its rule's image, if it has those.
    pub(crate) loan: Loan,
}

#[derive(Clone, Copy)]
pub(crate) struct Calls {
    pub(crate) restore: TypedFunc<(&'static [u8],), ()>,
    pub(crate) run: abi::Run<'static>,
    pub(crate) state: TypedFunc<(), (WasmList<u8>,)>,
}

impl Calls {
    pub(crate) fn restore(&self, store: &mut Store<Guest>, image: &[u8]) -> wasmtime::Result<()> {
        let restore: TypedFunc<(&[u8],), ()> = self.restore;
        restore.call(store, (image,))
    }
}

/// What a rule with a large image needs to have instances of its own, in which the image stays.
pub(crate) struct Residence {
    /// Calls since one last found such an instance. Its address is the rule's identity too.
    misses: Arc<AtomicU32>,
}

impl Residence {
    pub(crate) fn new() -> Self {
        // So that a rule that is called only once never moves in.
        Self { misses: Arc::new(AtomicU32::new(2)) }
    }

    /// Whether this call's instance should become the rule's own. That costs several copies of the image, so it is
    /// tried ever more rarely while such instances do not last.
    pub(crate) fn note_call(&self, found_its_own: bool) -> bool {
        if found_its_own {
            self.misses.store(0, Ordering::Relaxed);
            return false;
        }
        self.misses.fetch_add(1, Ordering::Relaxed).wrapping_add(1).is_power_of_two()
    }
}

pub(crate) struct Idle {
    capacity: usize,
    /// The longest idle is first.
    waiting: Mutex<Vec<Waiting>>,
}

struct Waiting {
    instance: Kept,
    /// The rule that it belongs to, if any.
    owner: Option<Weak<AtomicU32>>,
    /// The thread that had the instance last, whose cache is likely to hold its pages still.
    last_thread: ThreadId,
}

impl Idle {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, waiting: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Waiting>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes an idle instance of this rule's own. With no owner, it takes a pristine one.
    pub(crate) fn take(&self, owner: Option<&Residence>, most_memory: u64) -> Option<Kept> {
        let owner = owner.map(|owner| Arc::as_ptr(&owner.misses));
        let thread = thread::current().id();
        let fits = |own: &Waiting| {
            own.owner.as_ref().map(Weak::as_ptr) == owner && own.instance.store.data().memory as u64 <= most_memory
        };
        let mut waiting = self.lock();
        let warm = waiting.iter().rposition(|own| own.last_thread == thread && fits(own));
        let best = warm.or_else(|| waiting.iter().rposition(fits))?;
        Some(waiting.remove(best).instance)
    }

    /// Drops the instances of a rule that is itself being dropped.
    pub(crate) fn forget(&self, owner: &Residence) {
        let owner = Some(Arc::as_ptr(&owner.misses));
        self.lock().retain(|own| own.owner.as_ref().map(Weak::as_ptr) != owner);
    }

    pub(crate) fn keep(&self, instance: Kept, owner: Option<&Residence>) {
        let owner = owner.map(|owner| Arc::downgrade(&owner.misses));
        let mut waiting = self.lock();
        if waiting.len() == self.capacity {
            waiting.remove(0);
        }
        waiting.push(Waiting { instance, owner, last_thread: thread::current().id() });
    }
}
