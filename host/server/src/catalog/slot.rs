//! What one name was last found to stand for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use pointsman_base::Error;

use super::served::Served;
use super::sources::Stamp;
use crate::tenants::tenant_in;
use pointsman_base::lock;

/// Beyond this many, a name's variants are all worked out anew.
const MOST_VARIANTS: usize = 64;

/// Something other than a name's live version.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub(super) version: Option<String>,
    /// The ids of the trials whose new version a flow has.
    pub(super) chosen: Vec<String>,
    /// The tenant whose own rules a shared flow has.
    pub(super) borrower: Option<String>,
}

#[derive(Clone)]
pub(super) struct Finding {
    pub(super) served: Result<Arc<Served>, Error>,
    /// It holds for as long as these do.
    pub(super) read: Arc<[Stamp]>,
    /// Why it is not the first choice.
    pub(super) problem: Option<Error>,
    /// Something failed that may pass.
    pub(super) is_behind: bool,
}

#[derive(Default)]
pub(super) struct Slot {
    pub(super) name: String,
    finding: Mutex<Option<Finding>>,
    /// Held by whoever is resolving it, and says when that was last done.
    pub(super) turn: tokio::sync::Mutex<Option<Instant>>,
    variants: Mutex<HashMap<Variant, Arc<Slot>>>,
    /// What it stands for to each tenant that has called it, if it has their own rules.
    borrowers: Mutex<HashMap<String, Arc<Slot>>>,
}

impl Slot {
    pub(super) fn new(name: &str) -> Arc<Self> {
        Arc::new(Self { name: name.to_owned(), ..Self::default() })
    }

    pub(super) fn finding(&self) -> MutexGuard<'_, Option<Finding>> {
        lock(&self.finding)
    }

    /// Sets what the name stands for. Its variants are worked out anew too, so that none holds on to a version that was
    /// removed.
    pub(super) fn set(&self, finding: Finding) {
        *self.finding() = Some(finding);
        lock(&self.variants).retain(|_, variant| Arc::strong_count(variant) > 1);
        lock(&self.borrowers).retain(|_, borrowed| Arc::strong_count(borrowed) > 1);
    }

    pub(super) fn for_tenant(&self, tenant: &str) -> Arc<Self> {
        Arc::clone(lock(&self.borrowers).entry(tenant.to_owned()).or_insert_with(|| Self::new(&self.name)))
    }

    /// What it was last found to stand for to this tenant, if that is not the same for all.
    pub(super) fn served_to(&self, tenant: &str) -> Option<Arc<Served>> {
        lock(&self.borrowers).get(tenant)?.served()?.ok()
    }

    /// Lets go of what it stands for to the tenant that has this name or prefix.
    pub(super) fn forget_tenant_of(&self, name: &str) {
        lock(&self.borrowers).remove(tenant_in(name).unwrap_or_default());
    }

    pub(super) fn served(&self) -> Option<Result<Arc<Served>, Error>> {
        self.finding().as_ref().map(|finding| finding.served.clone())
    }

    pub(super) fn variant(&self, variant: &Variant) -> Arc<Self> {
        let mut variants = lock(&self.variants);
        if variants.len() >= MOST_VARIANTS && !variants.contains_key(variant) {
            variants.clear();
        }
        Arc::clone(variants.entry(variant.clone()).or_insert_with(|| Self::new(&self.name)))
    }
}
