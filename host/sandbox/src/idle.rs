//! Rewound instances that wait for their next call.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};

use pointsman_base::room::Loan;
use wasmtime::Store;
use wasmtime::component::{TypedFunc, WasmList};

use crate::abi;
use crate::guest::Guest;
use crate::residence::{Owner, Residence};
use crate::rewind::Rewinder;

/// An instance of an engine. The rewinder comes first, so that it is dropped before the memory that it points into.
pub(crate) struct Kept {
    /// Without one, the instance serves one call.
    pub(crate) rewinder: Option<Rewinder>,
    pub(crate) store: Store<Guest>,
    /// A store has none until its instance is made.
    pub(crate) calls: Option<Calls>,
    /// The memory for the copies of its rule's image, if it has those.
    pub(crate) loan: Loan,
    /// The rule whose image is in it, if any.
    pub(crate) owner: Option<Owner>,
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

pub(crate) struct Idle {
    capacity: usize,
    /// The longest idle is first. With each is the thread that had it last, whose cache is likely to hold its pages still.
    waiting: Mutex<Vec<(Box<Kept>, ThreadId)>>,
}

thread_local! {
    static THREAD: ThreadId = thread::current().id();
}

impl Idle {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, waiting: Mutex::default() }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<(Box<Kept>, ThreadId)>> {
        self.waiting.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes an idle instance of this rule's own, or else a pristine one.
    pub(crate) fn take(&self, rule: &Residence, most_memory: u64) -> Option<Box<Kept>> {
        let thread = THREAD.with(|thread| *thread);
        let mut waiting = self.lock();
        let rank = |(instance, last_thread): &(Box<Kept>, ThreadId)| {
            let fits = instance.owner.as_ref().is_none_or(|owner| rule.is(owner))
                && instance.store.data().memory as u64 <= most_memory;
            fits.then_some((instance.owner.is_some(), *last_thread == thread))
        };
        let (_, best) = waiting.iter().enumerate().filter_map(|(index, own)| Some((rank(own)?, index))).max()?;
        Some(waiting.remove(best).0)
    }

    /// Drops the instances of a rule that is itself being dropped.
    pub(crate) fn forget(&self, rule: &Residence) {
        if rule.has_instances() {
            self.lock().retain(|(instance, _)| !instance.owner.as_ref().is_some_and(|owner| rule.is(owner)));
        }
    }

    pub(crate) fn keep(&self, instance: Box<Kept>) {
        let mut waiting = self.lock();
        if waiting.len() == self.capacity {
            waiting.remove(0);
        }
        waiting.push((instance, THREAD.with(|thread| *thread)));
    }
}
