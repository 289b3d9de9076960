//! What one name was last found to stand for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use pointsman_base::Error;

use super::served::Served;
use super::sources::Stamp;
use pointsman_base::lock;

/// Beyond this many, a name's variants are all worked out anew.
const MOST_VARIANTS: usize = 64;

/// Something other than a name's live version.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    pub(super) version: Option<String>,
    /// The ids of the trials whose new version a flow has.
    pub(super) chosen: Vec<String>,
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
