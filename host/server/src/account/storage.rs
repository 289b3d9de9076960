//! What each tenant has in JetStream, and whether it may have more.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use bytesize::ByteSize;
use pointsman_base::Error;
use pointsman_base::room::Loan;
use pointsman_runner::hosting::now;
use pointsman_store::Fault;

use super::sheet::Sheet;
use super::statement::Stored;
use super::stock::{Kind, State};
use crate::jetstream::JetStream;
use crate::registry::{Held, Registry};
use crate::tenants::Tenant;
use pointsman_base::lock;

/// What a message takes beside its body: its subject, its header, and the server's own record.
pub(crate) const MESSAGE_BYTES: u64 = 768;
/// Where neither the account, the server nor the operator says how large the store is.
const ASSUMED_STORE: u64 = 10 << 30;
const SHARES_PER_STORE: u64 = 8;
/// What other hosts have written is read again after this long.
const FRESH_FOR: Duration = Duration::from_secs(2);

/// Room for a write that is under way. It counts from then on, as a write that has failed may have landed.
#[derive(Default)]
pub(crate) struct Charge(Option<(Arc<Tenant>, Kind, u64)>);

/// The stocks of all tenants.
pub(crate) struct Stores {
    pub(super) jetstream: Arc<JetStream>,
    registry: Arc<Registry>,
    /// The store's size, as the operator has stated it.
    stated_size: Option<u64>,
    /// The store's size as JetStream has shown it, or 0 if it has not.
    pub(super) found_size: AtomicU64,
}

impl Charge {
    /// Closes the charge, of whose bytes only so many were written.
    pub(crate) fn settle(mut self, written: u64) {
        if let Some((tenant, kind, bytes)) = self.0.take() {
            let mut state = lock(&tenant.stock.state);
            state.pending[kind as usize] -= bytes;
            state.unshared[kind as usize] += written;
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if let Some(charge @ (_, _, bytes)) = self.0.take() {
            Self(Some(charge)).settle(bytes);
        }
    }
}

impl Stores {
    pub(crate) fn new(jetstream: &Arc<JetStream>, registry: &Arc<Registry>, stated_size: Option<u64>) -> Arc<Self> {
        let (jetstream, registry) = (Arc::clone(jetstream), Arc::clone(registry));
        Arc::new(Self { jetstream, registry, stated_size, found_size: AtomicU64::new(0) })
    }

    pub(super) fn is_size_stated(&self) -> bool {
        self.stated_size.is_some()
    }

    pub(crate) fn size(&self) -> u64 {
        let found = Some(self.found_size.load(Ordering::Relaxed)).filter(|bytes| *bytes > 0);
        let limited = self.jetstream.known_facts().and_then(|facts| facts.store_bytes);
        self.stated_size.or(found.into_iter().chain(limited).min()).unwrap_or(ASSUMED_STORE)
    }

    pub(crate) fn limit(&self, tenant: &Tenant) -> u64 {
        tenant.terms().storage.unwrap_or_else(|| self.size() / SHARES_PER_STORE)
    }

    fn kept_for(&self) -> Duration {
        self.jetstream.known_facts().map_or(Duration::MAX, |facts| facts.keep_results)
    }

    /// What is removed from the registry makes room at once, though it is freed later. There may be one share's worth of that.
    /// A bundle is a copy of flows that are counted already, so bundles count only as far as they outweigh the registry.
    fn parts_of(&self, state: &State, limit: u64) -> Stored {
        let [runs, results, bundles] = std::array::from_fn(|kind| state.unshared[kind] + state.pending[kind]);
        Stored {
            registry: state.registry.kept + state.registry.lingering.saturating_sub(limit),
            runs: state.sheet.runs + runs + (state.bundles + bundles).saturating_sub(state.registry.kept),
            results: state.sheet.results(now(), self.kept_for()) + results,
            history: state.history,
        }
    }

    pub(crate) fn parts(&self, tenant: &Tenant) -> Stored {
        self.parts_of(&lock(&tenant.stock.state), self.limit(tenant))
    }

    /// Takes a tenant's part of the registry from the ledger, as that was last read.
    pub(crate) fn read_ledger(&self, tenant: &Tenant) -> Held {
        let held = self.registry.ledger().held_below(&tenant.prefix);
        let mut state = lock(&tenant.stock.state);
        (state.registry, state.names) = (held, tenant.purse.note_names(held.memory));
        held
    }

    /// Adds this host's writes to the sheet, makes another change to it, and learns what it then says.
    pub(super) async fn sync(&self, tenant: &Tenant, mut change: impl FnMut(&mut Sheet)) -> Result<(), Fault> {
        let Some(name) = tenant.name() else { return Ok(()) };
        let _turn = tenant.stock.syncing.lock().await;
        self.read_ledger(tenant);
        let [runs, results, _] = lock(&tenant.stock.state).unshared;
        let add = |sheet: &mut Sheet| {
            if runs + results > 0 {
                sheet.add(runs, results, now(), self.kept_for());
            }
            change(sheet);
        };
        let sheet = Sheet::update(&self.jetstream, name, add).await;
        let mut state = lock(&tenant.stock.state);
        state.synced_at = Some(Instant::now());
        state.sheet = sheet?;
        state.unshared[Kind::Run as usize] -= runs;
        state.unshared[Kind::Expiring as usize] -= results;
        Ok(())
    }

    /// Returns once what other hosts have written is known, unless the store does not say.
    pub(crate) async fn freshen(&self, tenant: &Tenant) {
        let is_fresh = || {
            let mut state = lock(&tenant.stock.state);
            state.asked_at = Some(Instant::now());
            state.synced_at.is_some_and(|at| at.elapsed() < FRESH_FOR)
        };
        if tenant.name().is_some() && !is_fresh() && self.jetstream.facts_now().is_ok() {
            // One reading serves all who have waited for it.
            let _turn = tenant.stock.freshening.lock().await;
            if !is_fresh() {
                _ = self.sync(tenant, |_| {}).await;
            }
        }
    }

    pub(crate) fn refusal(&self, tenant: &Tenant, needed: u64) -> Error {
        let parts = self.parts(tenant);
        let Stored { registry, runs, results, .. } = parts;
        let [used, limit, needed, registry, runs, results] =
            [parts.all(), self.limit(tenant), needed, registry, runs, results].map(ByteSize);
        let what = format_args!(
            "has used {used} of its {limit}, and this needs {needed}; it has {registry} in the registry, {runs} in \
             unfinished runs and {results} in results"
        );
        tenant.over_quota(what, "storage")
    }

    /// Charges `bytes` if `fits` says so of what is used with them, and of the limit. The operator has no account.
    fn charge_if(
        &self,
        tenant: &Arc<Tenant>,
        kind: Kind,
        bytes: u64,
        fits: impl FnOnce(u64, u64) -> bool,
    ) -> Result<Charge, Error> {
        if tenant.name().is_none() {
            return Ok(Charge::default());
        }
        let limit = self.limit(tenant);
        let mut state = lock(&tenant.stock.state);
        state.asked_at = Some(Instant::now());
        state.pending[kind as usize] += bytes;
        if !fits(self.parts_of(&state, limit).all(), limit) {
            state.pending[kind as usize] -= bytes;
            drop(state);
            return Err(self.refusal(tenant, bytes));
        }
        Ok(Charge(Some((Arc::clone(tenant), kind, bytes))))
    }

    /// Charges the tenant for something new, and refuses it if that is over its share.
    pub(crate) fn admit(&self, tenant: &Arc<Tenant>, kind: Kind, bytes: u64) -> Result<Charge, Error> {
        self.charge_if(tenant, kind, bytes, |used, limit| used <= limit)
    }

    /// What the runs that are under way may bring a tenant to, so that a full share does not keep them from finishing.
    pub(crate) fn ceiling(limit: u64) -> u64 {
        limit.saturating_add(limit / 2)
    }

    /// Charges for a write that leaves a run larger by `growth`. One that does not grow is never refused.
    pub(crate) fn grow(&self, tenant: &Arc<Tenant>, kind: Kind, bytes: u64, growth: u64) -> Result<Charge, Error> {
        self.charge_if(tenant, kind, bytes, |used, limit| {
            growth == 0 || used.saturating_sub(bytes) + growth <= Self::ceiling(limit)
        })
    }

    /// Charges for a write that cannot be refused.
    pub(crate) fn note(&self, tenant: &Arc<Tenant>, kind: Kind, bytes: u64) -> Charge {
        self.grow(tenant, kind, bytes, 0).unwrap_or_default()
    }

    /// A short flow can lead to a long one, and its bundle then holds a copy. All copies may take as much as the share again.
    pub(crate) fn lend_for_copies(&self, tenant: &Tenant, bytes: usize) -> Result<Loan, Error> {
        let copies = &tenant.stock.copies;
        let all = (copies.0.fetch_add(bytes, Ordering::Relaxed) + bytes) as u64;
        let (loan, limit) = (Loan::new(Arc::clone(copies) as _, bytes), self.limit(tenant));
        if bytes == 0 || tenant.name().is_none() || all <= limit {
            return Ok(loan);
        }
        let what = format_args!(
            "has flows that lead to over {} of others, which count again for each flow that leads to them",
            ByteSize(limit)
        );
        Err(tenant.over_quota(what, "storage"))
    }

    /// Each release and revocation stays in the audit trail for good. Runs and results never keep one from being made.
    pub(crate) fn check_trail(&self, tenant: &Tenant) -> Result<(), Error> {
        let bytes = self.registry.ledger().trails.bytes_of(&tenant.prefix);
        let what = format_args!("has an audit trail of {}", ByteSize(bytes as u64));
        match tenant.name() {
            Some(_) if bytes as u64 > self.limit(tenant) => Err(tenant.over_quota(what, "storage")),
            Some(_) if bytes > tenant.purse.share() / 4 => Err(tenant.purse.refusal(what)),
            _ => Ok(()),
        }
    }

    /// History gets what the rest leaves of a tenant's share, but a burst of runs must not wipe it out.
    pub(crate) fn room_for_history(&self, tenant: &Tenant) -> u64 {
        let limit = self.limit(tenant);
        limit.saturating_sub(self.parts(tenant).all()).max(limit / 4)
    }

    /// Runs cannot keep a small registry from being pushed to, as the push may be what mends them.
    pub(crate) async fn check_push(&self, tenant: &Tenant, bytes: u64) -> Result<(), Error> {
        if tenant.name().is_none() {
            return Ok(());
        }
        self.freshen(tenant).await;
        let (names, most) = (self.read_ledger(tenant).memory, tenant.purse.share() / 4);
        if names > most {
            let what = format_args!("has so many names and versions that they take {}", ByteSize(names as u64));
            return Err(tenant.purse.refusal(what));
        }
        let (parts, limit) = (self.parts(tenant), self.limit(tenant));
        let fits = parts.all().saturating_add(bytes) <= limit || parts.registry.saturating_add(bytes) <= limit / 8;
        if fits { Ok(()) } else { Err(self.refusal(tenant, bytes)) }
    }
}
