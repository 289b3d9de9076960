use super::region::Region;
use super::verdict::Finding;
use pointsman_base::Hit;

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
    /// Whether it is no mistake if no row fits.
    pub(super) may_have_gaps: bool,
    /// Whether it tests what an earlier sheet gives.
    pub(super) follows_others: bool,
    pub(super) unknown: Option<Finding>,
}
