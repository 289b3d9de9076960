//! Where a context has been written since it was last saved.

use std::collections::HashSet;

use serde_json::Value;

use crate::path::Location;

#[derive(Debug, Clone, Default)]
pub(crate) struct Written {
    /// The places, in the order of their first writes. An object's members keep that order.
    locations: Vec<Location>,
    known: HashSet<Location>,
    bytes: usize,
}

impl Written {
    /// Once the locations would take more room than the context, its root stands for all of them.
    pub(crate) fn add(&mut self, location: impl FnOnce() -> Location, context_bytes: usize) {
        if self.locations.first().is_some_and(|first| first.0.is_empty()) {
            return;
        }
        let mut location = location();
        self.bytes += location.bytes();
        if self.bytes > context_bytes || location.0.is_empty() {
            *self = Self::default();
            location = Location::default();
        }
        if self.known.insert(location.clone()) {
            self.locations.push(location);
        }
    }

    /// The value at each written location. One that is gone is left out, as it lies in one that was written later.
    pub(crate) fn values_in(self, root: &Value) -> Vec<(Location, Value)> {
        let with_value = |location: Location| location.find(root).cloned().map(|value| (location, value));
        self.locations.into_iter().filter_map(with_value).collect()
    }
}
