//! When a rule gets instances of its own, in which its image stays.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Weak};

/// Moving in costs about what copying a small image does in a few hundred calls.
const CALLS_BEFORE_A_SMALL_IMAGE_STAYS: u32 = 2_048;

pub(crate) struct Residence {
    /// The calls that found no such instance. Its address is the rule's identity too.
    misses: Arc<AtomicU32>,
    is_large: bool,
}

/// Says whose an instance is.
pub(crate) struct Owner(Weak<AtomicU32>);

impl Residence {
    pub(crate) fn new(is_large: bool) -> Self {
        // So that a rule that is called only once never moves in.
        Self { misses: Arc::new(AtomicU32::new(2)), is_large }
    }

    /// Whether this call's instance should become the rule's own. For a large image that costs several copies of it, so it
    /// is tried ever more rarely while such instances do not last.
    pub(crate) fn note_call(&self, found_its_own: bool) -> bool {
        if found_its_own {
            self.is_large.then(|| self.misses.store(0, Ordering::Relaxed));
            return false;
        }
        let misses = self.misses.fetch_add(1, Ordering::Relaxed).wrapping_add(1);
        if self.is_large { misses.is_power_of_two() } else { misses.is_multiple_of(CALLS_BEFORE_A_SMALL_IMAGE_STAYS) }
    }

    pub(crate) fn as_owner(&self) -> Owner {
        Owner(Arc::downgrade(&self.misses))
    }

    pub(crate) fn is(&self, owner: &Owner) -> bool {
        owner.0.as_ptr() == Arc::as_ptr(&self.misses)
    }

    pub(crate) fn has_instances(&self) -> bool {
        Arc::weak_count(&self.misses) > 0
    }
}
