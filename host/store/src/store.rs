//! Accepting runs, and answering for them.

use std::time::Duration;

use crate::entry::{Entry, Follows, Header, Holds, Identity, Ticket};
use crate::journal::{Reader, Saved};
use crate::life::{Intent, Life, Seen, Step};
use crate::reserve;
use crate::streams::{Fault, Place, Streams};
use crate::writing::{Effort, Need, Pen, UNDECIDED_WAITS, last_entry, undecided};

const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(50);
/// How often a submission that is arriving must be seen to stand still, before it is given up.
const LOOKS_BEFORE_ABANDONING: usize = 20;
const MOST_LOOKS: usize = 3 * LOOKS_BEFORE_ABANDONING;

/// The runs in some streams. Any number of hosts may use them at once.
#[derive(Debug)]
pub struct Store<S>(pub S);

/// A run to accept.
#[derive(Debug, Clone, Copy)]
pub struct Submission<'a> {
    /// The name by which clients know it.
    pub pid: &'a str,
    /// The id of its flow.
    pub flow: &'a str,
    /// What it means if the pid is known.
    pub naming: Naming,
    /// What the host that takes it is given.
    pub body: &'a [u8],
}

/// Where a submission's pid comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// It was just drawn, so nothing is stored under it.
    Random,
    /// The same pid is the same run, until its result expires.
    Repeatable,
    /// A pid that is over names a new run, and one that is under way is a conflict.
    Reusable,
}

/// How a pid stands.
#[derive(Debug, Clone)]
pub enum Standing {
    /// There is no such run, or its result has expired, or it was erased.
    Unknown,
    /// No host has the run.
    Queued(Ticket),
    /// A host has it, or had it and fell silent.
    Running(Ticket),
    /// No host has the run or needs to. The bytes are the status that it left.
    Waiting(Ticket, Vec<u8>),
    /// The run has ended, and the bytes are its result.
    Over(Ticket, Vec<u8>),
}

impl Standing {
    /// Says which run it is, if there is one.
    pub fn ticket(&self) -> Option<&Ticket> {
        match self {
            Self::Unknown => None,
            Self::Queued(ticket) | Self::Running(ticket) | Self::Waiting(ticket, _) | Self::Over(ticket, _) => {
                Some(ticket)
            }
        }
    }
}

/// Counts the looks at which a journal has not moved.
#[derive(Default)]
pub(crate) struct Stillness(u64, usize);

impl<S: Streams> Store<S> {
    pub(crate) async fn look(&self, pid: &str) -> Result<Seen, Fault> {
        let head = last_entry(&self.0, Place::Journal(pid)).await?;
        Ok(Seen { head, result: last_entry(&self.0, Place::Result(pid)).await? })
    }

    /// Whether the run of a ticket that has no journal was lost. In the same era, a run with no result either has had
    /// one that has expired.
    pub(crate) async fn is_lost(&self, ticket: &Ticket, seen: &Seen) -> Result<bool, Fault> {
        Ok(ticket.run.outlives(seen.result.as_ref()) && self.0.era().await? != ticket.era)
    }

    /// When this returns, the run is stored and will get a result. After `Fault::Away`, it may be too.
    ///
    /// Without `has_room`, only a repeat is accepted.
    pub async fn submit(&self, submission: Submission<'_>, has_room: bool) -> Result<(), Fault> {
        let intent = if submission.naming == Naming::Reusable { Intent::SubmitAnew } else { Intent::Submit };
        let mut stillness = Stillness::default();
        for looks in 0..MOST_LOOKS {
            let is_unknown = looks == 0 && submission.naming == Naming::Random;
            let seen = if is_unknown { Seen::default() } else { self.look(submission.pid).await? };
            // A repeat of a run that was erased is a new run, as it is once a result has expired.
            let intent = if seen.is_erased() { Intent::SubmitAnew } else { intent };
            match (seen.life().step(intent), &seen.head) {
                (Step::Write, _) if !has_room => return Err(Fault::Full),
                (Step::Write, _) => {
                    if self.write_submission(submission, &seen).await? {
                        return Ok(());
                    }
                }
                (Step::Abandon, _) => self.abandon_if_still(&seen, &mut stillness).await?,
                (Step::Refuse, _) => return Err(Fault::Conflict),
                (Step::Enqueue, Some(head)) => {
                    // If this fails, `mend` does it.
                    _ = self.enqueue(&Ticket::of(&head.header, self.0.known_era()), Need::NewWork).await;
                    return Ok(());
                }
                _ => return Ok(()),
            }
        }
        Err(Fault::Away("other submits of this run keep getting in the way".to_owned()))
    }

    /// Writes a submission. It returns false if another writer got in the way.
    async fn write_submission(&self, submission: Submission<'_>, seen: &Seen) -> Result<bool, Fault> {
        if !reserve::is_whole(&self.0).await? {
            return Err(Fault::Full);
        }
        let earlier = seen.result.as_ref().filter(|_| submission.naming == Naming::Reusable || seen.is_erased());
        let run = Identity {
            pid: submission.pid.to_owned(),
            id: self.0.unique_id(),
            flow: submission.flow.to_owned(),
            follows: earlier.map_or(Follows::Nothing, |result| Follows::Run(result.header.run.id.clone())),
        };
        let era = self.0.known_era();
        let mut pen = Pen { header: Header::new(run.clone()), revision: seen.revision() };
        match pen.write(&self.0, Holds::Submission, submission.body, Effort::once(Need::NewWork)).await {
            Ok(_) => {}
            Err(Fault::Conflict) => return Ok(false),
            Err(fault) => {
                if fault == Fault::Full {
                    _ = reserve::release(&self.0, 1).await;
                }
                if pen.revision != seen.revision() {
                    _ = self.abandon(pen).await;
                }
                return Err(fault);
            }
        }
        if submission.naming == Naming::Reusable {
            // A whole run of this pid may have come and gone since we looked.
            let result = last_entry(&self.0, Place::Result(submission.pid)).await?;
            if !run.outlives(result.as_ref()) && result.is_some_and(|result| result.header.run.id != run.id) {
                return Err(Fault::Conflict);
            }
        }
        // If this fails, `mend` does it.
        _ = self.enqueue(&Ticket::of(&pen.header, era), Need::NewWork).await;
        Ok(true)
    }

    pub(crate) async fn enqueue(&self, ticket: &Ticket, need: Need) -> Result<(), Fault> {
        self.write_once(Place::Ticket(ticket.pid(), &ticket.name()), &ticket.encode(), need).await
    }

    pub(crate) async fn write_once(&self, place: Place<'_>, bytes: &[u8], need: Need) -> Result<(), Fault> {
        for wait in UNDECIDED_WAITS {
            match Effort::once(need).insist(&self.0, || self.0.append(place, 0, bytes)).await {
                Err(Fault::Conflict) if self.0.last(place).await?.is_none() => {}
                Ok(_) | Err(Fault::Conflict) => return Ok(()),
                Err(fault) => return Err(fault),
            }
            self.0.pause(Duration::from_millis(wait)).await;
        }
        Err(undecided())
    }

    pub(crate) async fn abandon_if_still(&self, seen: &Seen, stillness: &mut Stillness) -> Result<(), Fault> {
        let Stillness(revision, looks) = *stillness;
        *stillness = Stillness(seen.revision(), if revision == seen.revision() { looks + 1 } else { 0 });
        match &seen.head {
            Some(head) if stillness.1 >= LOOKS_BEFORE_ABANDONING => self.abandon(Pen::after(head)).await,
            _ => {
                self.0.pause(LOOK_AGAIN_AFTER).await;
                Ok(())
            }
        }
    }

    /// A mark comes before the purge, so that no late piece can complete what has lost its start.
    async fn abandon(&self, mut pen: Pen) -> Result<(), Fault> {
        match pen.write(&self.0, Holds::Abandoned, &[], Effort::once(Need::Finish)).await {
            Ok(_) => self.0.purge(Place::Journal(&pen.header.run.pid), Some(pen.revision)).await,
            Err(Fault::Conflict) => Ok(()),
            Err(fault) => Err(fault),
        }
    }

    /// How a pid stands now. A result, once given, is given until it expires or the pid is used again.
    pub async fn standing(&self, pid: &str) -> Result<Standing, Fault> {
        let seen = self.look(pid).await?;
        let ticket_of = |entry: &Entry| Ticket::of(&entry.header, self.0.known_era());
        let Some(head) = seen.live_head() else {
            let result = seen.result.filter(|result| !result.is_erased());
            return Ok(result.map_or(Standing::Unknown, |result| Standing::Over(ticket_of(&result), result.body)));
        };
        let ticket = ticket_of(head);
        Ok(match seen.life() {
            Life::Held => Standing::Running(ticket),
            Life::Waiting if self.0.last(Place::Ticket(pid, &ticket.name())).await?.is_none() => {
                Standing::Waiting(ticket, head.body.clone())
            }
            _ => Standing::Queued(ticket),
        })
    }

    /// Reads a run as it was last saved, without taking it. It gives `None` if the run has no journal.
    pub async fn peek(&self, pid: &str) -> Result<Option<Saved>, Fault> {
        self.peek_within(pid, |_| true).await
    }

    /// The same. `has_room` is told how many bytes have been read so far, and if it says no, this fails with `Fault::Full`.
    pub async fn peek_within(
        &self,
        pid: &str,
        mut has_room: impl FnMut(usize) -> bool,
    ) -> Result<Option<Saved>, Fault> {
        let mut bytes = 0;
        let Some(head) = last_entry(&self.0, Place::Journal(pid)).await? else { return Ok(None) };
        let mut reader = Reader::default();
        let mut after = head.header.nap.as_ref().map_or(0, |nap| nap.start.saturating_sub(1));
        while let Some(message) = self.0.next(Place::Journal(pid), after).await? {
            after = message.revision;
            bytes += message.bytes.len();
            has_room(bytes).then_some(()).ok_or(Fault::Full)?;
            reader.add(Entry::decode(message)?);
            if after >= head.revision && reader.saved.is_some() {
                break;
            }
        }
        Ok(reader.saved)
    }

    /// Leaves word for whichever host has the run, now or later.
    pub async fn note_stop(&self, ticket: &Ticket) -> Result<(), Fault> {
        self.write_once(Place::Stop(ticket.id()), &[], Need::LastWord).await
    }

    /// Whether [`Store::note_stop`] was called for the run.
    pub async fn is_stopped(&self, ticket: &Ticket) -> Result<bool, Fault> {
        Ok(self.0.last(Place::Stop(ticket.id())).await?.is_some())
    }
}
