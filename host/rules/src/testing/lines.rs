//! Which lines a suite's cases have reached.

use std::collections::BTreeMap;

use crate::{CoveredLine, Source};

/// Whether each line was reached, by its module and its number.
#[derive(Default)]
pub(super) struct Lines(BTreeMap<(usize, usize), bool>);

impl Lines {
    pub(super) fn add(&mut self, lines: &[CoveredLine]) {
        lines.iter().for_each(|line| *self.0.entry((line.module, line.line)).or_default() |= line.reached);
    }

    /// A sentence for each module, its tests aside.
    pub(super) fn notes(&self, source: &Source) -> Vec<String> {
        let modules = source.modules().enumerate().filter(|(_, (name, _))| !name.ends_with("_test.rego"));
        let note = |(module, (name, _))| {
            let lines: Vec<_> = self.0.range((module, 0)..(module + 1, 0)).collect();
            let missed: Vec<_> =
                lines.iter().filter(|(_, reached)| !**reached).map(|((_, line), _)| line.to_string()).collect();
            match (lines.len(), missed.len()) {
                (0, _) => None,
                (all, 0) => Some(format!("{name}: {all} of {all} lines reached")),
                (all, count) if all == count => Some(format!("{name}: no line reached")),
                (all, count) => {
                    Some(format!("{name}: {} of {all} lines reached; not {}", all - count, missed.join(", ")))
                }
            }
        };
        modules.filter_map(note).collect()
    }
}
