//! Reading a run back.

use crate::entry::{Entry, Holds};
use crate::streams::{Fault, Place, Streams};
use crate::writing::Effort;

/// A run as it was last saved.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Saved {
    /// The run's submission, or its last checkpoint.
    pub whole: Vec<u8>,
    /// The changes since then, with the oldest first.
    pub changes: Vec<Vec<u8>>,
}

/// Takes entries in their order. What a dead host left half written, and what a purge has let back, count for nothing.
#[derive(Default)]
pub(crate) struct Reader {
    pub(crate) saved: Option<Saved>,
    pieces: Vec<Vec<u8>>,
}

impl Reader {
    pub(crate) fn add(&mut self, Entry { header, body, .. }: Entry) {
        if header.piece != self.pieces.len() {
            self.pieces.clear();
        }
        if header.piece == self.pieces.len() {
            self.pieces.push(body);
        }
        if self.pieces.len() < header.pieces {
            return;
        }
        let body = std::mem::take(&mut self.pieces).concat();
        match (header.holds, &mut self.saved) {
            (Holds::Submission | Holds::Checkpoint, saved) => *saved = Some(Saved { whole: body, changes: Vec::new() }),
            (Holds::Changes, Some(saved)) => saved.changes.push(body),
            _ => {}
        }
    }
}

/// Reads a journal up to the entry that was the last before our claim. It gives `None` if the start is gone.
pub(crate) async fn read(streams: &impl Streams, head: &Entry, effort: Effort<'_>) -> Result<Option<Saved>, Fault> {
    let run = &head.header.run;
    let mut reader = Reader::default();
    let mut after = head.header.nap.as_ref().map_or(0, |nap| nap.start.saturating_sub(1));
    loop {
        let message = effort.insist(streams, || streams.next(Place::Journal(&run.pid), after)).await?;
        // That entry is gone only if the run has a later owner, or a result.
        let message = message.filter(|message| message.revision <= head.revision).ok_or(Fault::Conflict)?;
        after = message.revision;
        let entry = Entry::decode(message)?;
        if entry.header.run.id == run.id {
            reader.add(entry);
        }
        if after == head.revision {
            return Ok(reader.saved);
        }
    }
}
