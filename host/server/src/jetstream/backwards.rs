//! Reading a stream from its end. A server searches only forwards, so each step back is a few probes.

use std::time::SystemTime;

use pointsman_store::Fault;

use super::api::Api;
use super::searching::Found;

/// The messages of one stream whose subjects fit a pattern, with the latest first.
pub(crate) struct Backwards<'a> {
    api: &'a Api,
    stream: &'static str,
    pattern: String,
    /// The revision of the first message that fits. With `None`, there is none.
    floor: Option<u64>,
    /// All that is left lies before this revision.
    before: u64,
    /// How far apart the last two messages were, which is the best guess at where the next is.
    stride: u64,
}

impl<'a> Backwards<'a> {
    /// It starts before a revision, or else before a time, or else at the end.
    pub(crate) async fn new(
        api: &'a Api,
        (stream, pattern): (&'static str, String),
        before: Option<u64>,
        until: Option<SystemTime>,
    ) -> Result<Self, Fault> {
        let floor = api.next_subject(stream, &pattern, 0).await?.map(|(_, revision)| revision);
        let before = match (floor, before, until) {
            (None, ..) => 0,
            (_, Some(before), _) => before.min(api.last_revision(stream).await? + 1),
            (_, _, Some(time)) => api.revision_before(stream, &pattern, time).await? + 1,
            _ => api.last_revision(stream).await? + 1,
        };
        Ok(Self { api, stream, pattern, floor, before, stride: 1 })
    }

    async fn first_after(&self, revision: u64) -> Result<Option<Found>, Fault> {
        Ok(self.api.find_next(self.stream, &self.pattern, revision).await?.filter(|found| found.revision < self.before))
    }

    /// The next one back.
    pub(crate) async fn next(&mut self) -> Result<Option<Found>, Fault> {
        let Some(floor) = self.floor.filter(|floor| *floor < self.before) else { return Ok(None) };
        // No message that is left lies after `clear`.
        let (mut clear, mut reach) = (self.before - 1, self.stride);
        let mut latest = loop {
            let start = clear.saturating_sub(reach).max(floor - 1);
            match self.first_after(start).await? {
                Some(found) => break found,
                None if start < floor => {
                    self.floor = None;
                    return Ok(None);
                }
                None => (clear, reach) = (start, reach.saturating_mul(4)),
            }
        };
        // Mostly there is no other, which the first probe shows.
        let mut start = latest.revision;
        while latest.revision < clear {
            match self.first_after(start).await? {
                Some(found) => latest = found,
                None => clear = start,
            }
            start = latest.revision + clear.saturating_sub(latest.revision) / 2;
        }
        (self.stride, self.before) = (self.before - latest.revision, latest.revision);
        Ok(Some(latest))
    }
}
