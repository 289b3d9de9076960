//! When an instance should give its pages back to the kernel.
//!
//! A page that was written once is copied back after every later call, as nothing says whether that call wrote it too.
//! So one large call slows all the small ones after it. A new instance is no cure, because wasmtime's pool hands it the
//! pages of the last one. Giving pages back costs a fault for each that is needed again.

/// A page fault takes about as long as copying so many pages.
const COPIES_PER_FAULT: usize = 16;
/// The system calls of shedding take about as long as copying so many.
const COPIES_PER_SHEDDING: usize = 256;
/// What calls need is measured again once that costs no more than a fiftieth of the copying since.
const COPIES_BETWEEN_MEASURES: usize = 50;

/// The pages that were copied since they were last shed.
pub(crate) struct Shedding {
    /// How many the first call wrote.
    needed: Option<usize>,
    copied: usize,
    /// The copies beyond those that the first call needed.
    surplus: usize,
}

impl Shedding {
    /// For a new instance, whose pages may all be another's.
    pub(crate) fn new() -> Self {
        Self { needed: Some(0), copied: 0, surplus: 0 }
    }

    /// Notes that the instance has so many pages of its own after a call, and says whether to shed them now.
    pub(crate) fn is_due(&mut self, own_pages: usize, most_pages: usize) -> bool {
        self.surplus += own_pages.saturating_sub(*self.needed.get_or_insert(own_pages));
        self.copied += own_pages;
        let cost = COPIES_PER_FAULT * own_pages + COPIES_PER_SHEDDING;
        let is_due = own_pages > most_pages || self.surplus > cost || self.copied > COPIES_BETWEEN_MEASURES * cost;
        if is_due {
            *self = Self { needed: None, copied: 0, surplus: 0 };
        }
        is_due
    }
}
