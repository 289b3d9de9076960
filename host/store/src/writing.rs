//! Trying again, and adding to a journal.

use std::time::Duration;

use crate::entry::{ENTRY_BYTES, Entry, Header, Holds};
use crate::reserve::{self, RESERVE_PIECES};
use crate::streams::{Fault, Place, Streams};

pub(crate) const RETRY_AFTER: Duration = Duration::from_millis(250);
/// Milliseconds. A cluster refuses a write while another to the same place is undecided, and that one may yet fail.
pub(crate) const UNDECIDED_WAITS: [u64; 5] = [2, 10, 50, 250, 1_000];
/// The last pieces of the reserve are only for saying that a run could not be finished.
const REACH_TO_FINISH: usize = RESERVE_PIECES - 2;
const FIRST_REACH_TO_GO_ON: usize = RESERVE_PIECES / 4;

/// Is told of each fault that may pass, and says whether to try again.
pub type Patience<'a> = &'a (dyn Fn(&Fault) -> bool + Sync);

/// What a write is for, which says how much of the reserve it may have.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    NewWork,
    /// It gets more the longer it waits, so that runs which can finish go first.
    GoOn,
    Finish,
    LastWord,
}

#[derive(Clone, Copy)]
pub(crate) struct Effort<'a> {
    pub(crate) need: Need,
    pub(crate) patience: Patience<'a>,
}

impl Effort<'static> {
    pub(crate) fn once(need: Need) -> Self {
        Self { need, patience: &|_| false }
    }
}

impl Effort<'_> {
    fn reach(self, waits: usize) -> usize {
        match self.need {
            Need::NewWork => 0,
            Need::GoOn => (FIRST_REACH_TO_GO_ON + waits).min(REACH_TO_FINISH),
            Need::Finish => REACH_TO_FINISH,
            Need::LastWord => RESERVE_PIECES,
        }
    }

    /// Keeps trying `attempt`, which must be safe to do twice.
    pub(crate) async fn insist<T, F: Future<Output = Result<T, Fault>>>(
        self,
        streams: &impl Streams,
        mut attempt: impl FnMut() -> F,
    ) -> Result<T, Fault> {
        let mut waits = 0;
        loop {
            let fault = match attempt().await {
                Err(Fault::Full) if self.need != Need::NewWork => {
                    match reserve::release(streams, self.reach(waits)).await {
                        Ok(true) => continue,
                        Ok(false) => Fault::Full,
                        Err(fault) => fault,
                    }
                }
                Err(fault @ Fault::Away(_)) => fault,
                outcome => return outcome,
            };
            if !(self.patience)(&fault) {
                return Err(fault);
            }
            waits += usize::from(fault == Fault::Full);
            streams.pause(RETRY_AFTER).await;
        }
    }
}

pub(crate) fn undecided() -> Fault {
    Fault::Away("an earlier write is still undecided".to_owned())
}

pub(crate) async fn last_entry(streams: &impl Streams, place: Place<'_>) -> Result<Option<Entry>, Fault> {
    streams.last(place).await?.map(Entry::decode).transpose()
}

/// One writer's end of a journal.
pub(crate) struct Pen {
    pub(crate) header: Header,
    /// The revision of the last entry that this writer knows.
    pub(crate) revision: u64,
}

impl Pen {
    pub(crate) fn after(head: &Entry) -> Self {
        Self { header: head.header.clone(), revision: head.revision }
    }

    /// Returns the revision of the first piece.
    pub(crate) async fn write(
        &mut self,
        streams: &impl Streams,
        holds: Holds,
        body: &[u8],
        effort: Effort<'_>,
    ) -> Result<u64, Fault> {
        self.write_as(streams, self.header.clone(), holds, body, effort).await
    }

    /// The same, for an entry that changes what headers say. As it counts only with its last piece, so does that.
    pub(crate) async fn write_as(
        &mut self,
        streams: &impl Streams,
        changed: Header,
        holds: Holds,
        body: &[u8],
        effort: Effort<'_>,
    ) -> Result<u64, Fault> {
        let mut pieces: Vec<_> = body.chunks(streams.sizes().piece.max(1)).collect();
        pieces.resize(pieces.len().max(1), &[]);
        let mut first = 0;
        for (number, piece) in pieces.iter().enumerate() {
            let mut header = if number + 1 == pieces.len() { changed.clone() } else { self.header.clone() };
            (header.holds, header.piece, header.pieces) = (holds, number, pieces.len());
            header.write = streams.unique_id();
            let own = piece.len() as u64 + ENTRY_BYTES;
            header.bytes = match (holds, number, self.header.bytes) {
                (Holds::Submission | Holds::Checkpoint, 0, _) => own,
                // What is not known stays so.
                (.., 0) => 0,
                (.., before) => before + own,
            };
            let bytes = header.encode(piece);
            self.revision = effort.insist(streams, || self.append(streams, &header.write, &bytes)).await?;
            self.header = header;
            first = if number == 0 { self.revision } else { first };
        }
        Ok(first)
    }

    async fn append(&self, streams: &impl Streams, write: &str, bytes: &[u8]) -> Result<u64, Fault> {
        let journal = Place::Journal(&self.header.run.pid);
        for wait in UNDECIDED_WAITS {
            match streams.append(journal, self.revision, bytes).await {
                Err(Fault::Conflict) => {}
                outcome => return outcome,
            }
            match last_entry(streams, journal).await? {
                // What is in the way is an earlier try of this very write.
                Some(head) if head.header.write == write => return Ok(head.revision),
                head if head.as_ref().map_or(0, |head| head.revision) != self.revision => return Err(Fault::Conflict),
                _ => streams.pause(Duration::from_millis(wait)).await,
            }
        }
        Err(undecided())
    }
}
