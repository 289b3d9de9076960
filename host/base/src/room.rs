//! How work on a thread asks for memory, and pays for compiling, where a host keeps an account of those.
//!
//! As in [`pace`](crate::pace), whoever starts the work names the payer for the thread. With none, all is granted. Once a
//! payer has refused, the work is void: whoever started it must use nothing that came of it, as the refusal may have passed
//! for a mistake of a rule's or a peer's on its way up.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use crate::Error;

thread_local! {
    static PAYER: RefCell<Option<Rc<dyn Payer>>> = const { RefCell::new(None) };
}

/// What memory is wanted for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// A rule that is running, and has borrowed so many bytes already.
    Running(usize),
    /// A rule or a flow, for as long as it is loaded.
    Loaded,
}

/// Answers for the work on one thread.
pub trait Payer {
    /// Does the work of [`borrow`].
    fn lend(&self, bytes: usize, purpose: Purpose) -> Result<Loan, Error>;
    /// Does the work of [`borrow_if_spare`].
    fn lend_if_spare(&self, bytes: usize) -> Option<Loan>;
    /// Does the work of [`need`].
    fn need(&self, bytes: usize) -> Result<(), Error>;
    /// Does the work of [`spend`].
    fn spend(&self, fuel: u64) -> Result<(), Error>;
    /// Whether it has refused something, or no longer wants the work.
    fn is_void(&self) -> bool;
}

/// Gets the bytes of a loan back.
pub trait Lender: Send + Sync {
    /// Takes back bytes that are no longer in use.
    fn take_back(&self, bytes: usize);
}

/// Bytes that count as in use until this is dropped.
#[derive(Default)]
pub struct Loan {
    lender: Option<Arc<dyn Lender>>,
    bytes: usize,
}

impl Loan {
    /// A loan of bytes that the lender has counted already.
    pub fn new(lender: Arc<dyn Lender>, bytes: usize) -> Self {
        Self { lender: Some(lender), bytes }
    }

    /// How many it stands for.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Takes over another of the same lender.
    pub fn add(&mut self, mut other: Self) {
        self.bytes += other.bytes;
        self.lender = self.lender.take().or(other.lender.take());
        other.lender = None;
    }

    /// Gives back all beyond so many bytes.
    pub fn shrink_to(&mut self, bytes: usize) {
        let spare = self.bytes.saturating_sub(bytes);
        self.bytes -= spare;
        self.lender.iter().filter(|_| spare > 0).for_each(|lender| lender.take_back(spare));
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.shrink_to(0);
    }
}

impl std::fmt::Debug for Loan {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Loan").field(&self.bytes).finish()
    }
}

/// Puts the earlier payer back, also after a panic.
struct Restore(Option<Rc<dyn Payer>>);

impl Drop for Restore {
    fn drop(&mut self) {
        PAYER.set(self.0.take());
    }
}

/// Does `work` at this payer's cost.
pub fn paying<T>(payer: Rc<dyn Payer>, work: impl FnOnce() -> T) -> T {
    let _restore = Restore(PAYER.replace(Some(payer)));
    work()
}

/// Does `work` at nobody's cost, for a host that has bounded it in another way.
pub fn unpaid<T>(work: impl FnOnce() -> T) -> T {
    let _restore = Restore(PAYER.take());
    work()
}

fn payer() -> Option<Rc<dyn Payer>> {
    PAYER.with_borrow(Clone::clone)
}

/// Room for something that will be held for as long as the loan is. It may wait a moment for others to make some.
pub fn borrow(bytes: usize, purpose: Purpose) -> Result<Loan, Error> {
    payer().map_or(Ok(Loan { lender: None, bytes }), |payer| payer.lend(bytes, purpose))
}

/// Room for what only makes a loaded rule faster. Going without voids nothing.
pub fn borrow_if_spare(bytes: usize) -> Option<Loan> {
    payer().map_or(Some(Loan { lender: None, bytes }), |payer| payer.lend_if_spare(bytes))
}

/// Room for a step of the work, such as parsing. The most that any step has needed is held until the work ends.
pub fn need(bytes: impl FnOnce() -> usize) -> Result<(), Error> {
    payer().map_or(Ok(()), |payer| payer.need(bytes()))
}

/// Pays for fuel that compiling has used. It fails if the work may have no more.
pub fn spend(fuel: u64) -> Result<(), Error> {
    payer().map_or(Ok(()), |payer| payer.spend(fuel))
}

/// Whether nothing that comes of the work on this thread may be used or remembered.
pub fn is_void() -> bool {
    payer().is_some_and(|payer| payer.is_void())
}
