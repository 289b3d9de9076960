//! How much history one tenant has, since JetStream counts no bytes by subject. It is one message in the index, which each
//! host rewrites in its turn.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use pointsman_flow::spans::milliseconds;
use pointsman_runner::hosting::now;
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};

use super::subjects::Subjects;
use crate::jetstream::{HISTORY, INDEX, JetStream, no_jetstream};

const FORMAT: u32 = 1;
const MOST_STRETCHES: usize = 128;
const MOST_TRIES: usize = 8;

/// Some entries that were written one after another.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stretch {
    /// The revision of the last of them.
    pub(super) through: u64,
    pub(super) bytes: u64,
    /// When that was written, in Unix milliseconds.
    pub(super) at: u64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Book {
    format: u32,
    /// The era of the stream of history, in which alone the revisions mean anything.
    era: String,
    /// The oldest is first.
    stretches: Vec<Stretch>,
    /// The time of the last stretch that has made way.
    evicted_at: u64,
}

impl Book {
    pub(super) fn bytes(&self) -> u64 {
        self.stretches.iter().map(|stretch| stretch.bytes).sum()
    }

    /// No entry that is still there was written before this.
    pub(super) fn oldest(&self) -> SystemTime {
        SystemTime::UNIX_EPOCH + Duration::from_millis(self.evicted_at)
    }

    pub(super) fn add(&mut self, new: &[Stretch]) {
        // A write of the book that got no answer may have landed.
        let all = BTreeMap::from_iter(new.iter().chain(&self.stretches).map(|stretch| (stretch.through, *stretch)));
        self.stretches = all.into_values().collect();
        while self.stretches.len() > MOST_STRETCHES {
            let pairs = self.stretches.windows(2).enumerate();
            let first = pairs.min_by_key(|(_, pair)| pair[0].bytes + pair[1].bytes).map_or(0, |(first, _)| first);
            let earlier = self.stretches.remove(first);
            self.stretches[first].bytes += earlier.bytes;
        }
    }

    /// Takes off a message that was erased.
    pub(crate) fn subtract(&mut self, revision: u64, bytes: u64) {
        if let Some(stretch) = self.stretches.iter_mut().find(|stretch| stretch.through >= revision) {
            stretch.bytes = stretch.bytes.saturating_sub(bytes);
        }
    }

    /// Drops the oldest until the rest fits, and gives the revision through which the entries must go.
    fn fit_into(&mut self, room: u64) -> Option<u64> {
        let mut excess = self.bytes().checked_sub(room).filter(|excess| *excess > 0)?;
        let is_too_much = |stretch: &&Stretch| {
            let left = excess.saturating_sub(stretch.bytes);
            std::mem::replace(&mut excess, left) > 0
        };
        let count = self.stretches.iter().take_while(is_too_much).count();
        let last = self.stretches.drain(..count).next_back()?;
        self.evicted_at = last.at;
        Some(last.through)
    }

    /// Changes the book of the tenant with this prefix, and has its oldest history go until the rest fits into `room`.
    pub(crate) async fn update(
        jetstream: &JetStream,
        prefix: &str,
        room: u64,
        change: impl Fn(&mut Self),
    ) -> Result<Self, Fault> {
        let facts = jetstream.known_facts().ok_or_else(|| Fault::Away(no_jetstream().message))?;
        let (api, subjects) = (&jetstream.api, Subjects::of(prefix));
        for _ in 0..MOST_TRIES {
            let stored = api.last(INDEX.name, &subjects.book()).await?;
            let read = stored.as_ref().and_then(|stored| serde_json::from_slice::<Self>(&stored.bytes).ok());
            if read.as_ref().is_some_and(|book| book.format != FORMAT) {
                return Err(Fault::Lasting("a tenant's history needs a newer Pointsman".to_owned()));
            }
            let empty = || Self { format: FORMAT, era: facts.history_era.clone(), ..Self::default() };
            let before = read.filter(|book| book.era == facts.history_era).unwrap_or_else(empty);
            let mut book = before.clone();
            change(&mut book);
            book.stretches.retain(|stretch| now().saturating_sub(stretch.at) <= milliseconds(facts.keep_history));
            if let Some(through) = book.fit_into(room) {
                api.remove(HISTORY.name, &subjects.all(), Some(through)).await?;
            } else if book == before {
                return Ok(book);
            }
            let (revision, bytes) =
                (stored.map_or(0, |stored| stored.revision), serde_json::to_vec(&book).unwrap_or_default());
            match api.append(subjects.book(), Some(revision), &bytes).await {
                Err(Fault::Conflict) => {}
                written => return written.map(|_| book),
            }
        }
        Err(Fault::Conflict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn however_long_it_grows_it_loses_no_byte_and_drops_little_more_than_it_must() {
        let mut book = Book::default();
        for through in 1..=10_000 {
            book.add(&[Stretch { through, bytes: 100, at: through }; 2]);
        }
        assert_eq!((book.bytes(), book.stretches.len(), book.fit_into(1_000_000)), (1_000_000, MOST_STRETCHES, None));
        let through = book.fit_into(500_000).unwrap();
        assert!((5_000..5_200).contains(&through), "{through}");
        assert_eq!(book.bytes(), 100 * (10_000 - through));
    }
}
