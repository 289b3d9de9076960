//! A check runs outside the sandbox, and its work is a product of the schema's size and the scope's. This bounds it.

use std::cell::Cell;

/// A unit is about what one place of a pattern costs for one byte of text.
const LEAST: u64 = 500_000_000;
const PER_BYTE: u64 = 200;
/// The steps that it costs to compare a value with a choice, or to look for a member.
pub(super) const COMPARISON: usize = 16;

/// What is left for the check of one scope.
pub(super) struct Effort(Cell<u64>);

impl Effort {
    pub(super) fn for_scope(bytes: usize) -> Self {
        Self(Cell::new(LEAST + PER_BYTE * bytes as u64))
    }

    /// Pays for so many things at this price. False if there is not enough left.
    pub(super) fn spend(&self, count: usize, price: usize) -> bool {
        let left = self.0.get().checked_sub((count as u64).saturating_mul(price as u64));
        self.0.set(left.unwrap_or(0));
        left.is_some()
    }
}
