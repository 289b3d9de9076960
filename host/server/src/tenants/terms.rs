use std::sync::Arc;

use pointsman_flow::subject;
use pointsman_rules::{Limits, PublicKey};

/// What a tenant may do. The default has no quota and may call nothing; the tenants' file has defaults of its own.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Terms {
    /// The keys that may sign for it. With `None` the host's own trust holds, and with an empty list nothing of it is
    /// served.
    pub(crate) keys: Option<Vec<PublicKey>>,
    pub(crate) fuel_per_second: Option<u64>,
    /// The most fuel for compiling all that one push holds.
    pub(crate) push_fuel: Option<u64>,
    /// Its storage, unless it has the usual share of the store.
    pub(crate) storage: Option<u64>,
    /// Its memory on each host.
    pub(crate) memory_share: Option<usize>,
    /// The limits on each of its calls.
    pub(crate) limits: Arc<Limits>,
    /// Under way on this host.
    pub(crate) runs: Option<u64>,
    /// Durable runs that are unfinished, on all hosts.
    pub(crate) queued: Option<u64>,
    pub(crate) subjects: Vec<String>,
    pub(crate) accounts: Vec<String>,
    pub(crate) actions: Vec<String>,
    /// The operator's names that it may use; `*` is all.
    pub(crate) shared: Vec<String>,
    /// Whether a version gets live traffic only from someone other than who stored it.
    pub(crate) needs_review: bool,
    /// The percentage of its calls and runs that history keeps although they have no reference.
    pub(crate) kept_calls: f64,
    /// The subject that is told when one of its durable runs ends, in place of the host's.
    pub(crate) on_finish: Option<String>,
}

pub(super) fn is_on(patterns: &[String], subject: &str) -> bool {
    patterns.iter().any(|pattern| subject::matches(pattern, subject))
}
