//! The timers of waiting runs, by who may answer them. An entry takes about 40 bytes.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::sync::Mutex;

use pointsman_base::lock;
use tokio::sync::{Notify, watch};

/// Stands for a person, a group or anyone, within one tenant or for an admin. Two may be alike, which only costs a look.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Audience(u64);

#[derive(Default)]
pub(crate) struct Index {
    hasher: RandomState,
    timers: Mutex<Timers>,
    /// The revision up to which every timer has been read.
    pub(super) read: watch::Sender<u64>,
    /// Someone is waiting for it to be up to date.
    pub(super) wanted: Notify,
}

#[derive(Default)]
struct Timers {
    /// Each has an audience, a timer's revision, and the number of its run's flow.
    entries: BTreeSet<(Audience, u64, usize)>,
    flows: Vec<String>,
    numbers: HashMap<String, usize>,
}

impl Index {
    /// `prefix` is a tenant's. With no `name`, it is the audience of the waits that anyone may answer.
    pub(super) fn audience(&self, prefix: &str, name: Option<&str>) -> Audience {
        Audience(self.hasher.hash_one((prefix, name)))
    }

    pub(super) fn add(&self, audience: Audience, revision: u64, flow: &str) {
        let Timers { entries, flows, numbers } = &mut *lock(&self.timers);
        let number = *numbers.entry(flow.to_owned()).or_insert_with(|| {
            flows.push(flow.to_owned());
            flows.len() - 1
        });
        entries.insert((audience, revision, number));
    }

    /// The first revisions after this one, of the timers that any of these audiences may answer.
    pub(super) fn after(
        &self,
        audiences: &[Audience],
        after: u64,
        most: usize,
        wants: impl Fn(&str) -> bool,
    ) -> Vec<u64> {
        let timers = lock(&self.timers);
        let of_one = |own: &Audience| {
            let range = timers.entries.range((*own, after.saturating_add(1), 0)..=(*own, u64::MAX, usize::MAX));
            range.filter(|(.., flow)| wants(&timers.flows[*flow])).map(|(_, revision, _)| *revision).take(most)
        };
        BTreeSet::from_iter(audiences.iter().flat_map(of_one)).into_iter().take(most).collect()
    }

    /// Forgets these audiences' timers within a stretch in which the stream has none.
    pub(super) fn forget(&self, audiences: &[Audience], stretch: std::ops::Range<u64>) {
        let entries = &mut lock(&self.timers).entries;
        for own in audiences.iter().filter(|_| !stretch.is_empty()) {
            entries.extract_if((*own, stretch.start, 0)..(*own, stretch.end, 0), |_| true).for_each(drop);
        }
    }

    pub(super) fn retain(&self, is_kept: impl Fn(u64) -> bool) {
        lock(&self.timers).entries.retain(|(_, revision, _)| is_kept(*revision));
    }

    pub(super) fn clear(&self) {
        *lock(&self.timers) = Timers::default();
        self.read.send_replace(0);
    }
}
