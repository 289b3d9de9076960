//! A run that only waits. It has no host and no ticket, but a timer, which turns into its next ticket.
//!
//! A host stores the nap and then looks for reasons to wake. Whoever stores such a reason then looks for a nap. So one of
//! the two always sees the other.

use crate::entry::{Header, Holds, Nap, Ticket};
use crate::lease::Lease;
use crate::signals::last_signal;
use crate::store::Store;
use crate::streams::{Fault, Listing, Place, Streams};
use crate::writing::{Effort, Need};

/// What a run leaves its host for. Times are Unix milliseconds.
#[derive(Debug, Clone)]
pub struct Sleep {
    /// When the run leaves its host.
    pub since: u64,
    /// When its timer is due.
    pub until: u64,
    /// Whether a signal wakes it.
    pub listens: bool,
    /// One word, by which [`Store::sleepers`] tells runs apart.
    pub group: String,
    /// What [`Store::standing`] gives meanwhile. It must fit in one piece.
    pub status: Vec<u8>,
}

/// A run that has a timer.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Sleeper(pub(crate) String);

impl Sleeper {
    /// The name by which clients know the run.
    pub fn pid(&self) -> &str {
        self.0.split(' ').next().unwrap_or_default()
    }

    /// The group that its [`Sleep`] gave.
    pub fn group(&self) -> &str {
        self.0.rsplit(' ').next().unwrap_or_default()
    }

    pub(crate) fn place(&self) -> Place<'_> {
        Place::Timer(self.pid(), self.0.split(' ').nth(1).unwrap_or_default(), self.group())
    }
}

impl<S: Streams> Lease<'_, S> {
    /// Gives the run up, as it was last saved. When this returns, it has its timer, and its ticket is spent.
    pub async fn leave(&mut self, sleep: Sleep) -> Result<(), Fault> {
        let streams = &self.store.0;
        let Sleep { since, until, listens, group, status } = sleep;
        // A run that woke for nothing has not saved the time that it slept.
        let since = self.asleep_since().unwrap_or(since);
        let mut header = self.pen.header.clone();
        header.nap = Some(Nap { since, until, listens, group, start: self.start });
        header.naps += 1;
        header.takeovers = 0;
        header.owner.clear();
        header.mail = self.mail.clone();
        let effort = Effort { need: Need::Finish, patience: &|fault| *fault != Fault::Full };
        self.pen.write_as(streams, header, Holds::Nap, &status, effort).await?;
        self.store.hand_on(&self.pen.header, self.era.clone()).await?;
        self.tidy().await;
        Ok(())
    }

    /// Removes what the run no longer needs, unless that is only a small submission.
    async fn tidy(&self) {
        let Header { run, naps, mail, .. } = &self.pen.header;
        if self.store.0.is_being_copied() {
            return;
        }
        if *naps > 1 || self.has_leftovers() {
            _ = self.store.0.purge(Place::Journal(&run.pid), Some(self.start.saturating_sub(1))).await;
        }
        if mail.taken > 1 {
            // The last stays, as the next signal follows from it.
            let first_needed = mail.kept.first().copied().unwrap_or(mail.read);
            _ = self.store.0.purge(Place::Signals(&run.pid, &run.id), Some(first_needed - 1)).await;
        }
    }

    /// When the run left its last host, unless a checkpoint has been saved since.
    pub fn asleep_since(&self) -> Option<u64> {
        self.pen.header.nap.as_ref().map(|nap| nap.since)
    }
}

impl<S: Streams> Store<S> {
    /// Gives a run its ticket. One that waits gets its timer instead, and is woken for what came as it left.
    pub(crate) async fn hand_on(&self, header: &Header, era: String) -> Result<(), Fault> {
        let ticket = Ticket::of(header, era);
        if !header.is_waiting() {
            return self.enqueue(&ticket, Need::Finish).await;
        }
        let name = ticket.name();
        self.write_once(Place::Timer(ticket.pid(), &name, &ticket.group), &ticket.encode(), Need::Finish).await?;
        let last = last_signal(&self.0, &header.run).await?;
        if last.is_some_and(|last| header.wakes_for(&last.stamp())) || self.is_stopped(&ticket).await? {
            self.wake(&ticket).await?;
        }
        Ok(())
    }

    /// Queues the run of a timer that is due. If the run has gone on already, that does nothing.
    pub async fn ring(&self, timer: &Ticket) -> Result<(), Fault> {
        self.enqueue(timer, Need::Finish).await
    }

    /// Queues a waiting run before its time.
    pub(crate) async fn wake(&self, ticket: &Ticket) -> Result<(), Fault> {
        self.ring(ticket).await?;
        // If this fails, a sweep does it.
        _ = self.0.purge(Place::Timer(ticket.pid(), &ticket.name(), &ticket.group), None).await;
        Ok(())
    }

    /// Wakes a run if it is waiting now, and returns its new ticket. For after [`Store::note_stop`].
    pub async fn wake_if_waiting(&self, pid: &str) -> Result<Option<Ticket>, Fault> {
        let era = self.0.known_era();
        let seen = self.look(pid).await?;
        let Some(ticket) = seen.waiting_head().map(|head| Ticket::of(&head.header, era)) else { return Ok(None) };
        self.wake(&ticket).await.map(|()| Some(ticket))
    }

    /// Removes a timer that its run no longer waits for. Its ticket finds out whether the run is lost.
    pub(crate) async fn discard_if_stale(&self, sleeper: &Sleeper) -> Result<(), Fault> {
        let stored = self.0.last(sleeper.place()).await?;
        let Some(timer) = stored.and_then(|stored| Ticket::decode(&stored.bytes).ok()) else { return Ok(()) };
        if self.look(timer.pid()).await?.waiting_head().is_some_and(|head| timer.is_for(&head.header)) {
            return Ok(());
        }
        self.wake(&timer).await
    }

    /// The waiting runs, from their timers' names alone.
    pub async fn sleepers(&self) -> Result<Vec<Sleeper>, Fault> {
        Ok(self.0.list(Listing::Timers).await?.into_iter().map(Sleeper).collect())
    }
}
