//! The states of a pid, and what to do in each.

use crate::entry::{Entry, Holds};

/// What the store holds for a pid. The journal must be read first: a result is written before its journal goes.
#[derive(Default)]
pub(crate) struct Seen {
    pub(crate) head: Option<Entry>,
    pub(crate) result: Option<Entry>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Life {
    Unknown,
    /// Some pieces of its submission are stored. Its submitter owns it, if that still lives.
    Arriving,
    /// It never became a run. Whoever sees it may clear it away.
    Abandoned,
    /// Its ticket owns it.
    Queued,
    /// A host has claimed it, and its ticket comes round again if that host falls silent.
    Held,
    /// Its timer owns it, or the ticket that has come of that.
    Waiting,
    /// It has its result, and a journal that was not purged, or has come back. Whoever sees it may clear that away.
    Leftover,
    Over,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    /// The same pid is the same run.
    Submit,
    /// A pid that is over may name a new run.
    SubmitAnew,
    Take,
    /// It may have neither a ticket nor a timer.
    Mend,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Step {
    Nothing,
    Write,
    Refuse,
    /// Give it its ticket, or its timer if it is waiting.
    Enqueue,
    Claim,
    /// Give the run up, once it has stood still for a while.
    Abandon,
    Clear,
}

impl Seen {
    pub(crate) fn life(&self) -> Life {
        let Some(Entry { header, .. }) = &self.head else {
            return if self.result.is_some() { Life::Over } else { Life::Unknown };
        };
        match header.holds {
            _ if !header.run.outlives(self.result.as_ref()) => Life::Leftover,
            Holds::Abandoned => Life::Abandoned,
            Holds::Submission if !header.is_last_piece() => Life::Arriving,
            _ if header.is_waiting() => Life::Waiting,
            _ if header.owner.is_empty() => Life::Queued,
            _ => Life::Held,
        }
    }

    /// The head of a run that is under way.
    pub(crate) fn live_head(&self) -> Option<&Entry> {
        self.head.as_ref().filter(|_| matches!(self.life(), Life::Queued | Life::Held | Life::Waiting))
    }

    /// Whether its last run was erased, and no other has taken its place.
    pub(crate) fn is_erased(&self) -> bool {
        self.live_head().is_none() && self.result.as_ref().is_some_and(Entry::is_erased)
    }

    pub(crate) fn waiting_head(&self) -> Option<&Entry> {
        self.head.as_ref().filter(|_| self.life() == Life::Waiting)
    }

    pub(crate) fn revision(&self) -> u64 {
        self.head.as_ref().map_or(0, |head| head.revision)
    }
}

impl Life {
    pub(crate) fn step(self, intent: Intent) -> Step {
        use Intent::{Mend, Submit, SubmitAnew, Take};
        match (self, intent) {
            (Self::Unknown | Self::Abandoned, Submit | SubmitAnew) => Step::Write,
            (Self::Arriving, Submit | SubmitAnew | Mend) => Step::Abandon,
            (Self::Queued, Submit) | (Self::Queued | Self::Held | Self::Waiting, Mend) => Step::Enqueue,
            (Self::Queued | Self::Held | Self::Waiting, SubmitAnew) => Step::Refuse,
            (Self::Queued | Self::Held | Self::Waiting, Take) => Step::Claim,
            (Self::Leftover | Self::Over, SubmitAnew) => Step::Write,
            (Self::Leftover | Self::Abandoned, Take | Mend) => Step::Clear,
            (Self::Held | Self::Waiting | Self::Leftover | Self::Over, Submit) => Step::Nothing,
            (Self::Unknown | Self::Over, Take | Mend) | (Self::Arriving, Take) => Step::Nothing,
        }
    }
}
