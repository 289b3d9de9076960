//! One tenant, and what it is using on this host. The operator is one too, with no name and no quota.

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, unique_id};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use super::bucket::Bucket;
use super::names::tenant_in;
use super::terms::{Terms, is_on};
use crate::account::{Job, Memory, Purse, PushWork, Stakes, Stock};
use crate::cores::{Lane, Whose};
use pointsman_base::lock;

/// A load may wait for the store or for a compiler, and holds a thread meanwhile.
const LOADS_AT_ONCE: usize = 2;
/// Enough to compile an ordinary rule, so that pushing one costs a tenant with little fuel none of its calls.
const FREE_PER_PUSH: u64 = 10_000_000;
const COMPLAIN_EVERY: Duration = Duration::from_secs(60);

pub(crate) struct Tenant {
    /// Its name and a dot, with which all its names and pids start. The operator's is empty.
    pub(crate) prefix: String,
    terms: Mutex<Arc<Terms>>,
    fuel: Bucket,
    /// Apart, so that a shadow never costs a live call its answer.
    shadow_fuel: Bucket,
    /// This counts only what its pushes have used, so that its calls cannot keep it from pushing what mends them.
    push_fuel: Bucket,
    pub(crate) purse: Arc<Purse>,
    pub(crate) stock: Stock,
    pub(crate) is_being_measured: AtomicBool,
    complained_at: Mutex<Option<Instant>>,
    /// Over HTTP, from when their token is checked until their reply is read.
    pub(crate) requests: AtomicUsize,
    runs: AtomicU64,
    /// Its unfinished durable runs at the last count, with those that this host has accepted or ended since.
    pub(crate) queued: AtomicU64,
    /// Here, since that count.
    pub(crate) has_submitted: AtomicBool,
    pub(crate) loads: Semaphore,
    /// Work on drafts has turns of its own, so that a long test never keeps a live rule from loading.
    pub(crate) drafts: Semaphore,
    /// An explanation holds a whole record, and must not wait behind a long test.
    pub(crate) explanations: Semaphore,
    /// Uploads and downloads go one at a time, as each is large, and must see the storage that the last one took.
    pub(crate) transfers: tokio::sync::Mutex<()>,
    /// A tenant holds this while it lists runs, so that it stands only once in the line of those who do.
    pub(crate) listings: tokio::sync::Mutex<()>,
    /// The effects of its changes are worked out one at a time, as each may take minutes.
    pub(crate) effects: tokio::sync::Mutex<()>,
}

/// Counts as one of its tenant's runs until it is dropped.
pub(crate) struct RunPlace(Arc<Tenant>);

impl Tenant {
    pub(super) fn new(name: &str, terms: Terms, memory: &Arc<Memory>) -> Arc<Self> {
        let purse = Purse::new(memory, Some(name).filter(|name| !name.is_empty()));
        terms.memory_share.inspect(|bytes| purse.set_share(*bytes));
        Arc::new(Self {
            prefix: if name.is_empty() { String::new() } else { format!("{name}.") },
            terms: Mutex::new(Arc::new(terms)),
            fuel: Bucket::default(),
            shadow_fuel: Bucket::default(),
            push_fuel: Bucket::default(),
            purse,
            stock: Stock::default(),
            complained_at: Mutex::default(),
            is_being_measured: AtomicBool::new(false),
            requests: AtomicUsize::new(0),
            runs: AtomicU64::new(0),
            queued: AtomicU64::new(0),
            has_submitted: AtomicBool::new(false),
            loads: Semaphore::new(LOADS_AT_ONCE),
            drafts: Semaphore::new(LOADS_AT_ONCE),
            explanations: Semaphore::new(LOADS_AT_ONCE),
            transfers: tokio::sync::Mutex::default(),
            listings: tokio::sync::Mutex::default(),
            effects: tokio::sync::Mutex::default(),
        })
    }

    /// The tenant's name. The operator has none.
    pub(crate) fn name(&self) -> Option<&str> {
        self.prefix.strip_suffix('.')
    }

    pub(crate) fn terms(&self) -> Arc<Terms> {
        Arc::clone(&lock(&self.terms))
    }

    /// Returns those that it had.
    pub(super) fn set_terms(&self, terms: Terms) -> Arc<Terms> {
        if terms.fuel_per_second != self.terms().fuel_per_second {
            self.fuel.forgive();
            self.shadow_fuel.forgive();
            self.push_fuel.forgive();
        }
        terms.memory_share.inspect(|bytes| self.purse.set_share(*bytes));
        std::mem::replace(&mut lock(&self.terms), Arc::new(terms))
    }

    /// The lane in which a request for this name waits for a core.
    pub(crate) fn lane<'a>(&'a self, name: &'a str) -> Lane<'a> {
        self.lane_for(name, Stakes::Request)
    }

    pub(crate) fn lane_for<'a>(&'a self, name: &'a str, stakes: Stakes) -> Lane<'a> {
        Lane { whose: Whose(&self.prefix, name), job: Job { purse: Arc::clone(&self.purse), stakes } }
    }

    /// Under which name it shares room with others. All of a tenant's names count as one, so many gain it nothing.
    pub(crate) fn sharer<'a>(&'a self, name: &'a str) -> &'a str {
        if self.prefix.is_empty() { name } else { &self.prefix }
    }

    pub(crate) fn new_pid(&self) -> String {
        format!("{}{}", self.prefix, unique_id())
    }

    /// Whether a name is one of the operator's that it may use.
    pub(crate) fn is_lent(&self, name: &str) -> bool {
        tenant_in(name).is_none() && is_on(&self.terms().shared, name)
    }

    pub(crate) fn over_quota(&self, what: std::fmt::Arguments, key: &str) -> Error {
        Error::of(ErrorKind::Quota, format!("the tenant `{}` {what} (`{key}`)", self.name().unwrap_or_default()))
    }

    /// How long it is until the tenant has fuel again, unless it has some now.
    pub(crate) fn fuel_debt(&self) -> Option<Duration> {
        self.fuel.debt(self.terms().fuel_per_second?, Instant::now())
    }

    pub(crate) fn check_fuel(&self) -> Result<(), Error> {
        self.fuel_debt()
            .map_or(Ok(()), |_| Err(self.over_quota(format_args!("has used its fuel for now"), "fuel-per-second")))
    }

    pub(crate) fn charge(&self, fuel: u64) {
        self.terms().fuel_per_second.inspect(|rate| self.fuel.charge(fuel, *rate, Instant::now()));
    }

    /// Fails while its earlier pushes are not paid for.
    pub(crate) fn check_push_fuel(&self) -> Result<(), Error> {
        let debt = self.terms().fuel_per_second.and_then(|rate| self.push_fuel.debt(rate, Instant::now()));
        let refusal = |debt: Duration| {
            let what = format_args!("has used its fuel on pushes, for the next {} s", debt.as_secs() + 1);
            self.over_quota(what, "fuel-per-second")
        };
        debt.map(refusal).map_or(Ok(()), Err)
    }

    /// The terms of one push, release or operation on a draft, which ends early once `abandoned` is cancelled.
    /// `purpose` tells in a refusal what the fuel was for.
    pub(crate) fn push_work(&self, purpose: &str, abandoned: CancellationToken) -> Arc<PushWork> {
        let most_fuel = self.terms().push_fuel.unwrap_or(u64::MAX);
        let too_much = self.over_quota(format_args!("may use {most_fuel} fuel {purpose}"), "push-fuel");
        Arc::new(PushWork { fuel: AtomicU64::new(0), most_fuel, too_much, abandoned })
    }

    pub(crate) fn charge_push(&self, fuel: u64) {
        let fuel = fuel.saturating_sub(FREE_PER_PUSH);
        self.charge(fuel);
        self.terms().fuel_per_second.inspect(|rate| self.push_fuel.charge(fuel, *rate, Instant::now()));
    }

    /// Whether the log has not heard of its lack of room for a while.
    pub(crate) fn may_complain(&self) -> bool {
        let mut last = lock(&self.complained_at);
        let is_due = last.is_none_or(|last| last.elapsed() > COMPLAIN_EVERY);
        *last = if is_due { Some(Instant::now()) } else { *last };
        is_due
    }

    pub(crate) fn runs_under_way(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }

    pub(crate) fn has_shadow_fuel(&self) -> bool {
        self.terms().fuel_per_second.is_none_or(|rate| self.shadow_fuel.debt(rate, Instant::now()).is_none())
    }

    pub(crate) fn charge_shadow(&self, fuel: u64) {
        self.terms().fuel_per_second.inspect(|rate| self.shadow_fuel.charge(fuel, *rate, Instant::now()));
    }

    pub(crate) fn note_unqueued(&self) {
        _ = self.queued.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |queued| queued.checked_sub(1));
    }

    pub(crate) fn take_run_place(self: &Arc<Self>) -> Result<RunPlace, Error> {
        self.purse.check_may_begin()?;
        let most = self.terms().runs.unwrap_or(u64::MAX);
        match self.runs.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |runs| (runs < most).then_some(runs + 1)) {
            Ok(_) => Ok(RunPlace(Arc::clone(self))),
            Err(_) => Err(self.over_quota(format_args!("may have {most} runs under way"), "runs")),
        }
    }
}

impl Drop for RunPlace {
    fn drop(&mut self) {
        self.0.runs.fetch_sub(1, Ordering::Relaxed);
    }
}
