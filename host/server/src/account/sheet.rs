//! What all hosts know of one tenant's runs in the store. It is one message, which each host rewrites in its turn.
//!
//! JetStream counts no bytes by subject. So hosts add up what they write, which is never too little, and one of them
//! measures the unfinished runs now and then. Results need no measuring, as they expire.

use std::collections::BTreeMap;
use std::time::Duration;

use pointsman_flow::spans::milliseconds;
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};

use crate::jetstream::JetStream;

const FORMAT: u32 = 1;
/// Results are summed by when they were written, in this many parts of the time for which they are kept.
const PARTS: u64 = 48;
const MOST_TRIES: usize = 8;

/// Times are Unix milliseconds.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sheet {
    format: u32,
    /// Bytes of unfinished runs at the last measuring, with all that was written for runs since.
    pub(super) runs: u64,
    /// Bytes of what expires, by the time before which it was written.
    results: BTreeMap<u64, u64>,
    /// All the bytes that were ever added.
    pub(super) written: u64,
    /// What `written` was when the last measuring began.
    pub(super) measured_through: Option<u64>,
    pub(super) measured_at: u64,
    /// How long that took.
    pub(super) measured_in: u64,
}

impl Sheet {
    pub(super) fn results(&self, now: u64, kept_for: Duration) -> u64 {
        self.results.range(now.saturating_sub(milliseconds(kept_for))..).map(|(_, bytes)| bytes).sum()
    }

    pub(super) fn add(&mut self, runs: u64, results: u64, now: u64, kept_for: Duration) {
        let kept_for = milliseconds(kept_for);
        self.runs += runs;
        self.written += runs + results;
        self.results.retain(|before, _| *before >= now.saturating_sub(kept_for));
        if results > 0 {
            *self.results.entry(now.next_multiple_of((kept_for / PARTS).max(1))).or_default() += results;
        }
    }

    /// Whether anything may have gone since it was last measured. A run that ends writes its result.
    pub(super) fn is_stale(&self) -> bool {
        self.measured_through != Some(self.written)
    }

    /// Reads a tenant's, and stores what `change` makes of it. One that is lost or has expired starts anew.
    pub(super) async fn update(
        jetstream: &JetStream,
        tenant: &str,
        mut change: impl FnMut(&mut Self),
    ) -> Result<Self, Fault> {
        for _ in 0..MOST_TRIES {
            let stored = jetstream.sheet_of(tenant).await?;
            let read = stored.as_ref().and_then(|stored| serde_json::from_slice::<Self>(&stored.bytes).ok());
            let before = read.unwrap_or(Self { format: FORMAT, ..Self::default() });
            if before.format != FORMAT {
                return Err(Fault::Lasting("a tenant's account needs a newer Pointsman".to_owned()));
            }
            let mut sheet = before.clone();
            change(&mut sheet);
            if sheet == before {
                return Ok(sheet);
            }
            let (revision, bytes) =
                (stored.map_or(0, |stored| stored.revision), serde_json::to_vec(&sheet).unwrap_or_default());
            match jetstream.write_sheet(tenant, revision, &bytes).await {
                Err(Fault::Conflict) => {}
                written => return written.map(|()| sheet),
            }
        }
        Err(Fault::Conflict)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_result_counts_for_as_long_as_it_is_kept_and_little_longer() {
        let (mut sheet, kept_for) = (Sheet::default(), Duration::from_secs(48));
        (0..200).for_each(|second| sheet.add(0, 10, 1_000_500 + 1_000 * second, kept_for));
        assert_eq!([1_199_500, 1_247_400, 1_248_100].map(|now| sheet.results(now, kept_for)), [490, 10, 0]);
        assert!(sheet.results.len() <= 50);
    }
}
