//! The host's budget of memory, and each tenant's share of it.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytesize::ByteSize;
use pointsman_base::room::{Lender, Loan};
use pointsman_base::{Error, ErrorKind, Setting};

/// The program, its engines and their idle instances, which the system's count may hide behind generous estimates.
const LEAST_UNACCOUNTED: usize = 64 << 20;
/// A tenant may hold this many times what it leaves free of the budget.
const HELD_PER_FREE: usize = 7;
/// One that holds no more than this is served from an eighth beyond the budget, however much the others hold.
const ASSURED: usize = 8 << 20;
/// A request up to this size is taken beyond the share, as it may be the stop or the signal that makes room.
const SMALL_REQUEST: usize = 64 << 10;

/// Unloads rules and flows, which can be loaded again.
pub(crate) trait Evict: Send + Sync {
    /// Unloads one rule or flow of this purse's, or else of the purse that has most. It returns false if there is none.
    fn evict(&self, of: Option<&Purse>) -> bool;
}

pub(crate) struct Memory {
    budget: usize,
    held: AtomicUsize,
    /// How much of what is lent is taken by loaded rules and flows.
    loaded: AtomicUsize,
    /// What the process takes beyond all that is held.
    unaccounted: AtomicUsize,
    shelf: OnceLock<Weak<dyn Evict>>,
}

/// One sum in the account, which is a part of the host's.
struct Pocket {
    memory: Arc<Memory>,
    is_loaded: bool,
    bytes: AtomicUsize,
}

/// What one tenant holds on this host.
pub(crate) struct Purse {
    /// The tenant's name. The operator has none, and has no share either, so it is bound only by the budget.
    name: Option<String>,
    share: AtomicUsize,
    /// Requests, replies, runs and jobs.
    working: Arc<Pocket>,
    /// Rules and flows. Those that no call or run is using make way for the rest.
    loaded: Arc<Pocket>,
    /// How many of its jobs have borrowed, and so may soon give back.
    pub(super) borrowers: AtomicUsize,
    /// Held while another process compiles for it.
    pub(crate) compiling: Mutex<()>,
}

impl Lender for Pocket {
    fn take_back(&self, bytes: usize) {
        self.bytes.fetch_sub(bytes, Relaxed);
        self.memory.held.fetch_sub(bytes, Relaxed);
        if self.is_loaded {
            self.memory.loaded.fetch_sub(bytes, Relaxed);
        }
    }
}

impl Pocket {
    fn new(memory: &Arc<Memory>, is_loaded: bool) -> Arc<Self> {
        Arc::new(Self { memory: Arc::clone(memory), is_loaded, bytes: AtomicUsize::new(0) })
    }

    fn bytes(&self) -> usize {
        self.bytes.load(Relaxed)
    }

    /// Counts a loan first, to be judged afterwards, so that two at once cannot both have the last of the room.
    fn lend(self: &Arc<Self>, bytes: usize) -> Loan {
        self.bytes.fetch_add(bytes, Relaxed);
        self.memory.held.fetch_add(bytes, Relaxed);
        if self.is_loaded {
            self.memory.loaded.fetch_add(bytes, Relaxed);
        }
        Loan::new(Arc::clone(self) as _, bytes)
    }
}

impl Memory {
    pub(crate) fn new(budget: usize) -> Arc<Self> {
        let (held, loaded, shelf) = Default::default();
        Arc::new(Self { budget, held, loaded, unaccounted: AtomicUsize::new(LEAST_UNACCOUNTED), shelf })
    }

    pub(crate) fn evict_from(&self, shelf: Weak<dyn Evict>) {
        _ = self.shelf.set(shelf);
    }

    pub(crate) fn budget(&self) -> usize {
        self.budget
    }

    pub(super) fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub(crate) fn used(&self) -> usize {
        self.held() + self.unaccounted.load(Relaxed)
    }

    pub(super) fn note_unaccounted(&self, bytes: usize) {
        self.unaccounted.store(bytes.max(LEAST_UNACCOUNTED), Relaxed);
    }

    /// Whether one who would hold `own` bytes leaves enough for the others, with so many in use on the host.
    fn has_room(&self, own: usize, used: usize) -> bool {
        own <= HELD_PER_FREE.saturating_mul(self.budget.saturating_sub(used))
            || own <= ASSURED && used <= self.budget.saturating_add(self.budget / 8)
    }

    fn evict(&self, of: Option<&Purse>) -> bool {
        self.shelf.get().and_then(Weak::upgrade).is_some_and(|shelf| shelf.evict(of))
    }

    pub(crate) fn refusal(&self) -> Error {
        let budget = ByteSize(self.budget as u64);
        Error::of(
            ErrorKind::Busy,
            format!("the host is short of memory, of which it has {budget} ({})", Setting::MemoryBudget.flag()),
        )
    }

    /// Sets memory aside for another process, outside every tenant's share. It gives `None` if there is no room now.
    pub(crate) fn set_aside(self: &Arc<Self>, bytes: usize) -> Option<Loan> {
        let loan = Pocket::new(self, false).lend(bytes);
        let is_over = |used: usize| used > self.budget / 8 * 7;
        (!is_over(self.used().saturating_sub(self.loaded.load(Relaxed)))).then_some(())?;
        while is_over(self.used()) {
            self.evict(None).then_some(())?;
        }
        Some(loan)
    }
}

impl Purse {
    pub(crate) fn new(memory: &Arc<Memory>, name: Option<&str>) -> Arc<Self> {
        Arc::new(Self {
            name: name.map(str::to_owned),
            share: AtomicUsize::new(memory.budget),
            working: Pocket::new(memory, false),
            loaded: Pocket::new(memory, true),
            borrowers: AtomicUsize::new(0),
            compiling: Mutex::default(),
        })
    }

    pub(crate) fn memory(&self) -> &Arc<Memory> {
        &self.working.memory
    }

    /// Sets the tenant's share, which is never more than half of the budget.
    pub(crate) fn set_share(&self, bytes: usize) {
        self.share.store(bytes.min(self.memory().budget / 2), Relaxed);
    }

    pub(crate) fn share(&self) -> usize {
        self.share.load(Relaxed)
    }

    pub(crate) fn held(&self) -> usize {
        self.working.bytes() + self.loaded.bytes()
    }

    pub(crate) fn loaded(&self) -> usize {
        self.loaded.bytes()
    }

    /// `what` follows the tenant's name.
    pub(crate) fn refusal(&self, what: std::fmt::Arguments) -> Error {
        let Some(name) = &self.name else { return self.memory().refusal() };
        let share = self.share();
        let is_halved = share == self.memory().budget / 2;
        let more = if is_halved {
            format!(", which is at most half of {}", Setting::MemoryBudget.flag())
        } else {
            String::new()
        };
        let why = format!(
            "the tenant `{name}` {what}, and its share of memory is {} (`memory-share`{more})",
            ByteSize(share as u64)
        );
        Error::of(ErrorKind::Quota, why)
    }

    /// The refusal of a run that would not fit even with nothing beside it.
    pub(crate) fn too_large_a_run(&self, bytes: usize) -> Error {
        self.refusal(format_args!("has a run that needs {} by itself", ByteSize(bytes as u64)))
    }

    fn short_of(&self, bytes: usize) -> Error {
        self.refusal(format_args!("holds {} and needs {} more", ByteSize(self.held() as u64), ByteSize(bytes as u64)))
    }

    /// Makes room by unloading, but only where that can help.
    fn lend_from(&self, pocket: &Arc<Pocket>, bytes: usize, ceiling: usize) -> Result<Loan, Error> {
        let memory = self.memory();
        let working = self.working.bytes().saturating_add(bytes);
        if working > ceiling {
            return Err(self.short_of(bytes));
        } else if !memory.has_room(working, (memory.used() + bytes).saturating_sub(memory.loaded.load(Relaxed))) {
            return Err(memory.refusal());
        }
        let loan = pocket.lend(bytes);
        while self.held() > ceiling {
            if !memory.evict(Some(self)) {
                drop(loan);
                return Err(self.short_of(bytes));
            }
        }
        while !memory.has_room(self.held(), memory.used()) {
            if !memory.evict(None) {
                return Err(memory.refusal());
            }
        }
        Ok(loan)
    }

    /// Lends memory to work that is under way.
    pub(crate) fn lend(&self, bytes: usize) -> Result<Loan, Error> {
        self.lend_from(&self.working, bytes, self.share())
    }

    pub(super) fn lend_for_loading(&self, bytes: usize) -> Result<Loan, Error> {
        self.lend_from(&self.loaded, bytes, self.share())
    }

    /// Lends memory only if it is spare. This is for what merely makes a loaded rule faster.
    pub(super) fn lend_if_spare(&self, bytes: usize) -> Option<Loan> {
        self.has_spare(self.held() + bytes, 2).then(|| self.loaded.lend(bytes))
    }

    /// Whether so many bytes are within this fraction of its share, on a host that is not nearly full.
    fn has_spare(&self, bytes: usize, fraction: usize) -> bool {
        let memory = self.memory();
        bytes <= self.share() / fraction && memory.used() <= memory.budget / 4 * 3
    }

    /// Fails once half of the share is at work, so that what is under way has room to finish.
    pub(crate) fn check_may_begin(&self) -> Result<(), Error> {
        let working = self.working.bytes();
        if working <= self.share() / 2 {
            return Ok(());
        }
        Err(self
            .refusal(format_args!("has {} in requests, replies and runs that are under way", ByteSize(working as u64))))
    }

    /// Fails if a rule, or a flow with its rules, would leave too little to be called.
    pub(crate) fn check_may_load(&self, bytes: usize) -> Result<(), Error> {
        let most = self.share() / 2;
        if bytes <= most {
            return Ok(());
        }
        Err(self.refusal(format_args!("may load a rule, or a flow with its rules, of up to {}", ByteSize(most as u64))))
    }

    /// Lends memory for a request, or for a reply that can still be refused.
    pub(crate) fn admit(&self, bytes: usize) -> Result<Loan, Error> {
        if bytes <= SMALL_REQUEST {
            return self.lend_from(&self.working, bytes, self.share() + self.share() / 16);
        }
        self.check_may_begin().and_then(|()| self.lend(bytes))
    }

    /// Counts memory that is held already, and so cannot be refused. Other loans are then refused sooner.
    pub(crate) fn note(&self, bytes: usize) -> Loan {
        self.working.lend(bytes)
    }

    /// Counts the memory for what the host knows of the tenant's names, which cannot be refused either.
    pub(crate) fn note_names(&self, bytes: usize) -> Loan {
        self.loaded.lend(bytes)
    }

    /// Makes a loan as large as this, or leaves it as it was.
    pub(crate) fn resize(&self, loan: &mut Loan, bytes: usize) -> Result<(), Error> {
        match bytes.checked_sub(loan.bytes()) {
            Some(more @ 1..) => loan.add(self.lend(more)?),
            _ => loan.shrink_to(bytes),
        }
        Ok(())
    }

    /// Resizes a loan for room that a run can do without. It returns false if that room is not spare.
    pub(crate) fn resize_if_spare(&self, loan: &mut Loan, bytes: usize) -> bool {
        let working = self.working.bytes().saturating_sub(loan.bytes()).saturating_add(bytes);
        self.has_spare(working, 4) && self.resize(loan, bytes).is_ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn purse(memory: &Arc<Memory>, name: &str) -> Arc<Purse> {
        let purse = Purse::new(memory, Some(name));
        purse.set_share(256 * MIB);
        purse
    }

    #[test]
    fn greedy_tenants_stay_within_their_shares_and_the_budget_and_leave_room_for_a_small_one() {
        let memory = Memory::new(600 * MIB);
        let purses = ["a", "b", "c", "d", "e"].map(|name| purse(&memory, name));
        let all_for = |purse: &Arc<Purse>| Vec::from_iter(std::iter::from_fn(|| purse.lend(MIB).ok()));
        let loans = purses.each_ref().map(all_for);
        assert_eq!(loans.each_ref().map(Vec::len), [256, 245, 30, 8, 8]);
        assert_eq!([0, 1].map(|at| purses[at].lend(MIB).unwrap_err().kind), [ErrorKind::Quota, ErrorKind::Busy]);
        assert!(purse(&memory, "small").lend(4 * MIB).is_ok());
        drop(loans);
        assert_eq!(memory.held(), 0);
    }
}
