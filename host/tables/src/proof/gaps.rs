//! The scopes that no row fits.

use std::ops::ControlFlow;

use super::closing::Closer;
use super::entries::Entries;
use super::region::{Region, Zone};
use super::scopes::Scopes;
use super::search::{Effort, TooHard};
use super::verdict::{Code, Finding};

const MOST_GAPS: usize = 100;

impl Entries {
    pub(super) fn add_gaps(&self, scopes: &Scopes, closer: Option<Closer>, findings: &mut Vec<Finding>) {
        let regions = scopes.impossible.iter().chain(self.all.iter().flat_map(|entry| &entry.stops)).collect();
        let mut gaps =
            Gaps { scopes, closer, regions, effort: Effort::for_rows(self.all.len()), found: Vec::new(), findings };
        // A hole amid the rows is the likeliest mistake, so those are named first.
        let why = match gaps.find_in(scopes.usual(&scopes.all)).and_then(|()| gaps.find_in(scopes.all.clone())) {
            Ok(()) if gaps.found.len() <= MOST_GAPS => return,
            Ok(()) => format!("it has more gaps than these {MOST_GAPS}"),
            Err(TooHard) if gaps.found.is_empty() => {
                "it is too hard to prove that some row fits every scope".to_owned()
            }
            Err(TooHard) => "it is too hard to prove that it has no further gaps".to_owned(),
        };
        findings.truncate(MOST_GAPS);
        findings.push(Finding::unchecked(None, why));
    }
}

struct Gaps<'a, 'b> {
    scopes: &'a Scopes<'a>,
    closer: Option<Closer<'b>>,
    regions: Vec<&'a Region>,
    effort: Effort,
    found: Vec<Region>,
    findings: &'a mut Vec<Finding>,
}

impl Gaps<'_, '_> {
    /// Looks for gaps in a zone, and stops at one more than are shown.
    fn find_in(&mut self, zone: Zone) -> Result<(), TooHard> {
        let Self { scopes, closer, regions, effort, found, findings } = self;
        effort.each_uncovered(zone, regions.clone(), |free| {
            while found.len() <= MOST_GAPS {
                let Some(new) = effort.uncovered(free.clone(), found.iter().collect())? else {
                    return Ok(ControlFlow::Continue(()));
                };
                let point = scopes.point_in(&new);
                let keep = |axis, at: &_, free| scopes.one_stretch(axis, at, free);
                let gap = effort.widen(point.clone(), &scopes.all, regions, keep)?;
                let message = format!("no row fits {}", scopes.describe(&gap));
                let finding = Finding::new(Code::Gap, None, message, scopes.example_in(&point, &gap)?);
                let closing_row = closer.as_mut().map(|own| own.row_for(&gap, scopes)).unwrap_or_default();
                findings.push(Finding { closing_row, ..finding });
                found.push(Region::of(gap.into_iter().enumerate()));
            }
            Ok(ControlFlow::Break(()))
        })
    }
}
