//! How a trial is going.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_DIFFERENCES: usize = 32;
const LONGEST_DIFFERENCE: usize = 512;

/// What the two versions of a trial have answered, on all hosts.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tally {
    /// The live version's calls.
    pub live: Arm,
    /// The calls of the version on trial.
    pub trial: Arm,
    /// The calls that a shadow answered otherwise.
    pub different: u64,
    /// The differences by their tags, with the commonest first. Only 32 kinds are listed. Others, and differences in
    /// values, are only counted.
    pub differences: Vec<Difference>,
    /// The calls that a shadow was not given, for want of time or fuel, or as a rule read the run's context.
    pub skipped: u64,
}

/// The calls that one version got. For a flow, these are runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Arm {
    /// How many calls it got.
    pub calls: u64,
    /// How many of them failed.
    pub errors: u64,
}

/// One way in which a shadow differs. A failure is the tag `_exception`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Difference {
    /// The live version's tags, sorted.
    pub old: Vec<String>,
    /// The tags that the shadow gave.
    pub new: Vec<String>,
    /// In how many calls the two differed in this way.
    pub calls: u64,
}

impl Arm {
    pub(crate) fn count(&mut self, has_failed: bool) {
        self.calls += 1;
        self.errors += u64::from(has_failed);
    }
}

impl Tally {
    pub(crate) fn note(&mut self, difference: Difference) {
        let Difference { old, new, calls } = &difference;
        let bytes: usize = old.iter().chain(new).map(|tag| tag.len() + 1).sum();
        let has_room = self.differences.len() < MOST_DIFFERENCES && bytes <= LONGEST_DIFFERENCE;
        match self.differences.iter_mut().find(|known| (&known.old, &known.new) == (old, new)) {
            Some(known) => known.calls += calls,
            None => self.differences.extend(has_room.then_some(difference)),
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        for (sum, arm) in [(&mut self.live, other.live), (&mut self.trial, other.trial)] {
            sum.calls += arm.calls;
            sum.errors += arm.errors;
        }
        self.different += other.different;
        self.skipped += other.skipped;
        other.differences.iter().for_each(|difference| self.note(difference.clone()));
        self.differences.sort_by_key(|difference| std::cmp::Reverse(difference.calls));
    }
}
