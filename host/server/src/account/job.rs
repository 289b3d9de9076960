//! One stretch of a tenant's work on a core. It answers for all that the work borrows and compiles.
//!
//! Once it has refused anything, its outcome is that refusal. So a lack of memory never passes for a rule's failure, and
//! takes no `_exception` edge.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use pointsman_base::room::{self, Loan, Payer, Purpose};
use pointsman_base::{Error, ErrorKind};
use tokio_util::sync::CancellationToken;

use super::memory::Purse;
use crate::cores::elsewhere;

/// A run waits up to about this long for its tenant's other jobs to give back what it needs.
const WAIT_FOR_ROOM: Duration = Duration::from_secs(2);
const LOOK_EVERY: Duration = Duration::from_millis(5);

thread_local! {
    static CURRENT: RefCell<Option<Rc<Borrower>>> = const { RefCell::new(None) };
}

/// What a refusal would cost.
#[derive(Clone, Default)]
pub(crate) enum Stakes {
    /// Only an answer is at stake, so the job is refused at once.
    #[default]
    Request,
    /// The steps of a run, which holds so many bytes with its flow. One that can never fit is refused with this kind.
    Run {
        holds: usize,
        too_large: ErrorKind,
    },
    Push(Arc<PushWork>),
}

/// What the compiling for one push or release has cost, and may.
pub(crate) struct PushWork {
    pub(crate) fuel: AtomicU64,
    pub(crate) most_fuel: u64,
    /// The refusal once it has used that.
    pub(crate) too_much: Error,
    /// This is cancelled when the push's client leaves.
    pub(crate) abandoned: CancellationToken,
}

/// Who pays for a job.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) purse: Arc<Purse>,
    pub(crate) stakes: Stakes,
}

struct Borrower {
    job: Job,
    /// A loan for the most that any step of the job has needed.
    needed: RefCell<Loan>,
    /// Bytes of the rules and flows that it has loaded.
    loaded: Cell<usize>,
    /// Bytes that it has needed, and that its run has taken over.
    taken: Cell<usize>,
    has_borrowed: Cell<bool>,
    refusal: RefCell<Option<Error>>,
    /// Whether that is for loading more than its tenant ever can.
    is_too_large: Cell<bool>,
}

/// The purse of the tenant whose work this thread is doing. The host's own work has none.
pub(crate) fn current_purse() -> Option<Arc<Purse>> {
    CURRENT.with_borrow(|current| Some(Arc::clone(&current.as_ref()?.job.purse)))
}

/// The room that this thread's job has [needed](room::need), for whatever outlasts the step that made it.
pub(crate) fn take_needed() -> Loan {
    let take = |current: &Rc<Borrower>| {
        let loan = current.needed.take();
        current.taken.set(current.taken.get() + loan.bytes());
        loan
    };
    CURRENT.with_borrow(|current| current.as_ref().map(take)).unwrap_or_default()
}

/// Refuses this thread's job if its tenant may load nothing of this size.
pub(crate) fn check_may_load(bytes: usize) -> Result<(), Error> {
    CURRENT.with_borrow(|current| current.as_ref().map_or(Ok(()), |current| current.check_may_load(bytes)))
}

/// What this thread's job loads from now on is judged by itself, and not with what it has loaded so far.
pub(crate) fn begin_load() {
    CURRENT.with_borrow(|current| current.iter().for_each(|current| current.loaded.set(0)));
}

/// Makes this the outcome of the job on this thread.
pub(crate) fn refuse_job(why: Error) -> Error {
    CURRENT.with_borrow(|current| current.as_ref().map_or(why.clone(), |current| current.refuse(why)))
}

/// Ends a job's time on its thread, also after a panic.
struct Leaving;

impl Drop for Leaving {
    fn drop(&mut self) {
        if let Some(borrower) = CURRENT.take().filter(|borrower| borrower.has_borrowed.get()) {
            borrower.job.purse.borrowers.fetch_sub(1, Relaxed);
        }
    }
}

impl Job {
    /// Does the work at the job's cost. This blocks.
    pub(crate) fn run<T>(self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let (needed, loaded, taken, has_borrowed, refusal, is_too_large) = Default::default();
        let borrower = Rc::new(Borrower { job: self, needed, loaded, taken, has_borrowed, refusal, is_too_large });
        CURRENT.set(Some(Rc::clone(&borrower)));
        let _leaving = Leaving;
        let outcome = room::paying(Rc::clone(&borrower) as _, work);
        borrower.check().and(outcome)
    }
}

impl Borrower {
    fn check(&self) -> Result<(), Error> {
        match &self.job.stakes {
            Stakes::Push(work) if work.abandoned.is_cancelled() => Err(Error::unavailable("the client has left")),
            _ => self.refusal.borrow().clone().map_or(Ok(()), Err),
        }
    }

    fn refuse(&self, why: Error) -> Error {
        self.refusal.borrow_mut().get_or_insert(why).clone()
    }

    fn check_may_load(&self, bytes: usize) -> Result<(), Error> {
        self.check()?;
        self.job
            .purse
            .check_may_load(bytes)
            .inspect_err(|_| self.is_too_large.set(true))
            .map_err(|why| self.refuse(why))
    }

    /// `beside` is what the same step holds already.
    fn borrow(
        &self,
        bytes: usize,
        beside: usize,
        lend: fn(&Purse, usize) -> Result<Loan, Error>,
    ) -> Result<Loan, Error> {
        self.check()?;
        let purse = &self.job.purse;
        if !self.has_borrowed.replace(true) {
            purse.borrowers.fetch_add(1, Relaxed);
        }
        let why = match lend(purse, bytes) {
            Ok(loan) => return Ok(loan),
            Err(why) => why,
        };
        let Stakes::Run { holds, too_large } = self.job.stakes else { return Err(self.refuse(why)) };
        let all = holds + self.taken.get() + self.needed.borrow().bytes() + self.loaded.get() + beside + bytes;
        if all > purse.share() / 8 * 7 {
            return Err(self.refuse(Error::of(too_large, purse.too_large_a_run(all).message)));
        }
        // Jobs that wait for each other give up at different times, and the first to go makes room for the rest.
        let deadline = Instant::now() + WAIT_FOR_ROOM.mul_f64(0.25 + 0.75 * fastrand::f64());
        while purse.borrowers.load(Relaxed) > 1 && Instant::now() < deadline {
            elsewhere(|| std::thread::sleep(LOOK_EVERY));
            if let Ok(loan) = lend(purse, bytes) {
                return Ok(loan);
            }
        }
        lend(purse, bytes).map_err(|why| self.refuse(why))
    }
}

impl Payer for Borrower {
    fn lend(&self, bytes: usize, purpose: Purpose) -> Result<Loan, Error> {
        let Purpose::Running(beside) = purpose else {
            let loaded = self.loaded.get().saturating_add(bytes);
            self.check_may_load(loaded)?;
            return self.borrow(bytes, 0, Purse::lend_for_loading).inspect(|_| self.loaded.set(loaded));
        };
        self.borrow(bytes, beside, Purse::lend)
    }

    fn lend_if_spare(&self, bytes: usize) -> Option<Loan> {
        self.job.purse.lend_if_spare(bytes)
    }

    fn need(&self, bytes: usize) -> Result<(), Error> {
        let more = bytes.saturating_sub(self.needed.borrow().bytes());
        if more > 0 {
            let loan = self.borrow(more, 0, Purse::lend)?;
            self.needed.borrow_mut().add(loan);
        }
        Ok(())
    }

    fn spend(&self, fuel: u64) -> Result<(), Error> {
        if let Stakes::Push(work) = &self.job.stakes
            && work.fuel.fetch_add(fuel, Relaxed).saturating_add(fuel) > work.most_fuel
        {
            self.refuse(work.too_much.clone());
        }
        self.check()
    }

    fn is_void(&self) -> bool {
        self.check().is_err()
    }
}

/// The refusal of this thread's job, if trying again would only meet the same.
pub(crate) fn lasting_refusal() -> Option<Error> {
    CURRENT.with_borrow(|current| current.as_ref().filter(|current| current.is_too_large.get())?.check().err())
}
