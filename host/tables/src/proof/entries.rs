use super::region::Region;
use super::verdict::Finding;
use crate::table::Hit;

/// A row, whatever it was read from.
pub(super) struct Entry {
    pub(super) number: u32,
    pub(super) fits: Vec<Region>,
    /// The regions in which the row either fits or fails.
    pub(super) stops: Vec<Region>,
    /// Needed only if every row is tried.
    pub(super) fails: Vec<Region>,
}

/// What is known of a table's rows. `unknown` says why, if some are left out.
pub(super) struct Entries {
    pub(super) all: Vec<Entry>,
    pub(super) hit: Hit,
    pub(super) names_default: bool,
    pub(super) unknown: Option<Finding>,
}
