//! What many replays add up to, in bounded memory.

use std::collections::BTreeMap;

use pointsman_runner::{Comparison, Detail, Record, RecordedFlow, Rerouted, Unanswered};
use serde::Serialize;

use crate::records::Position;

const MOST_GROUPS: usize = 1_000;
const EXAMPLES: usize = 3;

/// How many runs went each way.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Counts {
    /// All the records that were run again.
    pub replayed: u64,
    /// Those in which nothing changed.
    pub same: u64,
    /// Those that took another route.
    pub route_changed: u64,
    /// Those that need an answer which their record lacks. Some changed their route first, and count there too.
    pub unanswered: u64,
    /// Those that kept their route, and ended with another context.
    pub context_changed: u64,
    /// Those in which only the fuel changed.
    pub fuel_changed: u64,
    /// Those that first ran on another engine, and whose fuel is therefore not compared.
    pub other_engine: u64,
    /// The direct calls that were replayed with `null` for their blanked values.
    pub blanked: u64,
    /// The lines that are cut off.
    pub cut: u64,
    /// The records that could not be replayed.
    pub unusable: u64,
}

pub(super) struct Example<'a> {
    pub(super) place: Position<'a>,
    pub(super) pid: String,
    pub(super) note: String,
}

#[derive(Default)]
pub(super) struct Group<'a> {
    pub(super) runs: u64,
    /// The first in the files, whichever thread got to them.
    pub(super) examples: Vec<Example<'a>>,
}

pub(super) struct Groups<'a, K> {
    groups: BTreeMap<K, Group<'a>>,
    /// How many runs came after the limit on groups was reached.
    pub(super) ungrouped: u64,
}

impl<K> Default for Groups<'_, K> {
    fn default() -> Self {
        Self { groups: BTreeMap::new(), ungrouped: 0 }
    }
}

impl<'a, K: Ord> Groups<'a, K> {
    fn add(&mut self, key: K, place: Position<'a>, pid: &str, note: impl FnOnce() -> String) {
        if self.groups.len() >= MOST_GROUPS && !self.groups.contains_key(&key) {
            self.ungrouped += 1;
            return;
        }
        let group = self.groups.entry(key).or_default();
        group.runs += 1;
        let rank = group.examples.partition_point(|example| example.place < place);
        if rank < EXAMPLES {
            group.examples.insert(rank, Example { place, pid: pid.to_owned(), note: note() });
            group.examples.truncate(EXAMPLES);
        }
    }

    pub(super) fn largest_first(&self) -> Vec<(&K, &Group<'a>)> {
        let mut groups: Vec<_> = self.groups.iter().collect();
        groups.sort_by_key(|(_, group)| std::cmp::Reverse(group.runs));
        groups
    }
}

/// Keys start with the id of the flow that ran.
#[derive(Default)]
pub(super) struct Tally<'a> {
    pub(super) counts: Counts,
    pub(super) routes: Groups<'a, (String, Rerouted)>,
    pub(super) calls: Groups<'a, (String, Unanswered)>,
    pub(super) contexts: Groups<'a, (String, String)>,
    pub(super) fuels: Groups<'a, String>,
    pub(super) cuts: Groups<'a, ()>,
    pub(super) faults: Groups<'a, String>,
}

impl<'a> Tally<'a> {
    pub(super) fn cut(&mut self, place: Position<'a>) {
        self.counts.cut += 1;
        self.cuts.add((), place, "", String::new);
    }

    pub(super) fn unusable(&mut self, place: Position<'a>, pid: &str, why: String) {
        self.counts.unusable += 1;
        self.faults.add(why, place, pid, String::new);
    }

    pub(super) fn add(
        &mut self,
        place: Position<'a>,
        record: &Record,
        loaded: &RecordedFlow,
        comparison: Comparison,
        unanswered: Option<Unanswered>,
    ) {
        let counts = &mut self.counts;
        let Record { flow, pid, .. } = record;
        counts.replayed += 1;
        counts.other_engine += u64::from(!loaded.is_same_engine);
        counts.blanked += u64::from(record.is_blanked());
        counts.same += u64::from(comparison.is_same() && unanswered.is_none());
        counts.route_changed += u64::from(!comparison.rerouted.is_empty());
        let context = || Detail::Brief.show(Some(&record.context));
        comparison.rerouted.into_iter().for_each(|cause| self.routes.add((flow.clone(), cause), place, pid, context));
        if let Some(call) = unanswered {
            counts.unanswered += 1;
            self.calls.add((flow.clone(), call), place, pid, context);
        }
        if let Some(change) = comparison.context {
            counts.context_changed += 1;
            let note =
                || format!("{} → {}", Detail::Brief.show(change.old.as_ref()), Detail::Brief.show(change.new.as_ref()));
            self.contexts.add((flow.clone(), Detail::Brief.fit(change.path.clone())), place, pid, note);
        }
        if let Some((old, new)) = comparison.fuel {
            counts.fuel_changed += 1;
            self.fuels.add(flow.clone(), place, pid, || format!("{old} → {new}"));
        }
    }
}
