//! What one host knows of what one tenant has in JetStream.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use pointsman_base::room::{Lender, Loan};

use super::sheet::Sheet;
use crate::registry::Held;
use pointsman_base::lock;

/// A stored bundle's label starts with this, and goes on with whom it counts to.
pub(crate) const BUNDLE_LABEL: &str = "for runs of ";

pub(crate) fn bundle_label(tenant: Option<&str>) -> String {
    format!("{BUNDLE_LABEL}{}", tenant.unwrap_or("the operator"))
}

/// The label of what only a tenant's records need. That never counts against its runs, and history keeps it in bounds.
pub(crate) fn record_label(tenant: Option<&str>) -> String {
    format!("{}, which are over", bundle_label(tenant))
}

/// How a charge comes off the account again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    /// It is freed when its run ends. This is a journal's entry, a ticket, a timer or a signal. A notice goes soon after.
    Run,
    /// It is freed when it expires, as a result does.
    Expiring,
    /// It is freed once no run needs it. This is a flow with all that it leads to.
    Bundle,
}

#[derive(Default)]
pub(crate) struct Stock {
    pub(super) state: Mutex<State>,
    pub(super) syncing: tokio::sync::Mutex<()>,
    pub(super) freshening: tokio::sync::Mutex<()>,
    pub(super) copies: Arc<Copies>,
}

/// The bytes on this host's disk of flows that were copied into the bundles of those that lead to them.
#[derive(Default)]
pub(super) struct Copies(pub(super) AtomicUsize);

impl Lender for Copies {
    fn take_back(&self, bytes: usize) {
        self.0.fetch_sub(bytes, Ordering::Relaxed);
    }
}

#[derive(Default)]
pub(super) struct State {
    pub(super) sheet: Sheet,
    pub(super) synced_at: Option<Instant>,
    /// When a request was last judged by this stock.
    pub(super) asked_at: Option<Instant>,
    pub(super) registry: Held,
    /// The memory for what the host knows of the tenant's versions.
    pub(super) names: Loan,
    /// The bytes of the writes that are under way, for each `Kind`.
    pub(super) pending: [u64; 3],
    /// The bytes of each `Kind` that this host has written, and that the sheet or the last count of bundles does not
    /// show yet.
    pub(super) unshared: [u64; 3],
    pub(super) bundles: u64,
    /// The bytes of its history, as they were last read.
    pub(super) history: u64,
}

impl Stock {
    /// Whether the sheet must be kept up to date, as requests go by it or it lacks something.
    pub(super) fn is_active(&self, for_how_long: Duration) -> bool {
        let state = lock(&self.state);
        state.asked_at.is_some_and(|at| at.elapsed() < for_how_long) || state.unshared[..2] != [0, 0]
    }

    pub(super) fn sheet(&self) -> Sheet {
        lock(&self.state).sheet.clone()
    }

    pub(crate) fn note_history(&self, bytes: u64) {
        lock(&self.state).history = bytes;
    }

    /// The tenant was erased, and its sheet with it.
    pub(crate) fn forget(&self) {
        let mut state = lock(&self.state);
        (state.sheet, state.bundles, state.history) = Default::default();
    }

    /// The bundles that this host has stored since the last count began.
    pub(crate) fn uncounted_bundles(&self) -> u64 {
        lock(&self.state).unshared[Kind::Bundle as usize]
    }

    /// Notes a count of the tenant's bundles. `uncounted` is what this host had not shared of them as the count began.
    pub(crate) fn note_bundles(&self, bytes: u64, uncounted: u64) {
        let mut state = lock(&self.state);
        state.bundles = bytes;
        state.unshared[Kind::Bundle as usize] -= uncounted;
    }
}
