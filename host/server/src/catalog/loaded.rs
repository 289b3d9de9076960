//! The rules or the flows that stay loaded between calls, and which of them goes first when there must be fewer.

use std::collections::HashMap;
use std::sync::Arc;

use crate::account::{Purse, current_purse};

pub(super) struct Loaded<T> {
    /// What is loaded, by its digest.
    entries: HashMap<String, Entry<T>>,
    most: usize,
    /// This goes up by one at each use.
    clock: u64,
    /// Where the clock stood at the last sweep.
    swept_at: u64,
}

struct Entry<T> {
    value: T,
    /// Who pays for its memory. Nobody does if the host loaded it for itself, from its folders.
    payer: Option<Arc<Purse>>,
    used_at: u64,
}

impl<T> Entry<T> {
    fn is_of(&self, purse: &Purse) -> bool {
        self.payer.as_deref().is_some_and(|payer| std::ptr::eq(payer, purse))
    }
}

/// What is taken out is returned, so that the caller can drop it with no lock held.
impl<T> Loaded<T> {
    pub(super) fn new(most: usize) -> Self {
        Self { entries: HashMap::new(), most: most.max(1), clock: 0, swept_at: 0 }
    }

    pub(super) fn get(&mut self, digest: &str) -> Option<&T> {
        let entry = self.entries.get_mut(digest)?;
        self.clock += 1;
        entry.used_at = self.clock;
        Some(&entry.value)
    }

    /// Adds an entry. When there are too many, whoever has most gives one up.
    pub(super) fn put(&mut self, digest: &str, value: T) -> Option<T> {
        self.clock += 1;
        let entry = Entry { value, payer: current_purse(), used_at: self.clock };
        let replaced = self.entries.insert(digest.to_owned(), entry).map(|entry| entry.value);
        if self.entries.len() <= self.most {
            return replaced;
        }
        let payer_of = |entry: &Entry<T>| entry.payer.as_ref().map(Arc::as_ptr);
        let mut counts: HashMap<_, usize> = HashMap::new();
        self.entries.values().for_each(|entry| *counts.entry(payer_of(entry)).or_default() += 1);
        self.take_least(|entry| Some((usize::MAX - counts[&payer_of(entry)], entry.used_at)))
    }

    /// The one of this purse's that was used longest ago, or else that of the purse which has most loaded.
    pub(super) fn evict(&mut self, of: Option<&Purse>) -> Option<T> {
        self.take_least(|entry| {
            let loaded = entry.payer.as_ref()?.loaded();
            of.is_none_or(|purse| entry.is_of(purse)).then_some((usize::MAX - loaded, entry.used_at))
        })
    }

    fn take_least(&mut self, rank: impl Fn(&Entry<T>) -> Option<(usize, u64)>) -> Option<T> {
        let (_, digest) = self.entries.iter().filter_map(|(digest, entry)| Some((rank(entry)?, digest))).min()?;
        let digest = digest.clone();
        self.entries.remove(&digest).map(|entry| entry.value)
    }

    /// Takes out those that no name stands for, and that were not used since the last sweep.
    pub(super) fn sweep(&mut self, is_served: impl Fn(&str) -> bool) -> Vec<T> {
        let before = std::mem::replace(&mut self.swept_at, self.clock);
        let unused = self.entries.extract_if(|digest, entry| entry.used_at <= before && !is_served(digest));
        unused.map(|(_, entry)| entry.value).collect()
    }
}
