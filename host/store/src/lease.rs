//! One host's hold on one run, from its claim to its result.

use crate::entry::{ENTRY_BYTES, Entry, Header, Holds, Mail, Ticket};
use crate::journal::{self, Reader, Saved};
use crate::life::{Intent, Seen, Step};
use crate::store::Store;
use crate::streams::{Fault, Place, Streams};
use crate::writing::{Effort, Need, Patience, Pen, RETRY_AFTER, last_entry};

/// What came of a ticket.
pub enum Taken<'a, S> {
    /// There is nothing left to do for it.
    Spent,
    /// The host has no room for it now, and has not claimed it.
    Later,
    /// The run is ours, as it was last saved. With `None`, that is lost, and all that it can get is a result.
    Held(Box<Lease<'a, S>>, Option<Saved>),
}

/// Each method fails with `Fault::Conflict` once another host has the run, or it has a result.
pub struct Lease<'a, S> {
    pub(crate) store: &'a Store<S>,
    pub(crate) pen: Pen,
    pub(crate) era: String,
    /// The revision of the result that ours replaces.
    earlier_result: u64,
    was_held: bool,
    /// The bytes of the last checkpoint, and of all since. They are unknown until this host has written one.
    weights: Option<(usize, usize)>,
    /// Bytes that a checkpoint would make needless.
    journal_bytes: usize,
    /// A revision that is no later than the one at which the last checkpoint begins.
    pub(crate) start: u64,
    /// The run's mail, as the next save will have it.
    pub(crate) mail: Mail,
    pub(crate) has_given_kept: bool,
}

/// Reading waits out any outage.
pub(crate) const READING: Effort = Effort { need: Need::NewWork, patience: &|_| true };
/// It may use the last of the room, and does not wait for more.
const LAST_WORD: Effort = Effort { need: Need::LastWord, patience: &|fault| *fault != Fault::Full };

impl<S: Streams> Store<S> {
    /// Claims a ticket's run, from whoever has it. After an error, the ticket must come round again.
    ///
    /// `has_room` is first told about how many bytes the run has, or 0 if that is not known.
    pub async fn take(&self, ticket: &Ticket, has_room: impl FnOnce(u64) -> bool) -> Result<Taken<'_, S>, Fault> {
        let era = self.0.known_era();
        let seen = self.look(ticket.pid()).await?;
        let earlier_result = seen.result.as_ref().map_or(0, |result| result.revision);
        let lease = |pen: Pen| {
            let was_held = !pen.header.owner.is_empty();
            let (start, mail) = (pen.header.nap.as_ref().map_or(0, |nap| nap.start), pen.header.mail.clone());
            let (weights, journal_bytes, has_given_kept) = Default::default();
            Box::new(Lease {
                store: self,
                pen,
                era,
                earlier_result,
                was_held,
                weights,
                journal_bytes,
                start,
                mail,
                has_given_kept,
            })
        };
        match (seen.life().step(Intent::Take), &seen.head) {
            (Step::Claim, Some(head)) if ticket.is_for(&head.header) => {
                if !has_room(head.header.bytes) {
                    return Ok(Taken::Later);
                }
                let mut lease = lease(Pen::after(head));
                return lease.claim(head).await.map(|saved| Taken::Held(lease, saved));
            }
            // Its host may have died as the run left it, with the timer still to be set.
            (Step::Claim, Some(head)) if head.header.run.id == ticket.id() => {
                return self.hand_on(&head.header, ticket.era.clone()).await.map(|()| Taken::Spent);
            }
            (Step::Claim, _) => return Ok(Taken::Spent),
            (Step::Clear, _) => self.0.purge(Place::Journal(ticket.pid()), Some(seen.revision())).await?,
            _ => {}
        }
        if self.is_lost(ticket, &seen).await? {
            return Ok(Taken::Held(lease(Pen { header: Header::new(ticket.run.clone()), revision: 0 }), None));
        }
        Ok(Taken::Spent)
    }

    /// Whether the host that claimed a run under this name has lost it. One that has finished it has not.
    pub async fn has_lost(&self, ticket: &Ticket, owner: &str) -> Result<bool, Fault> {
        let seen = self.look(ticket.pid()).await?;
        if seen.result.as_ref().is_some_and(|result| result.header.owner == owner) {
            return Ok(false);
        }
        // With no journal at all, its holder may yet write one.
        let has_other_owner = seen.head.as_ref().is_some_and(|head| head.header.owner != owner);
        Ok(has_other_owner || !ticket.run.outlives(seen.result.as_ref()))
    }

    /// Gives a run up in good order, which does not count against it.
    pub async fn release(&self, ticket: &Ticket, owner: &str) -> Result<(), Fault> {
        let seen = self.look(ticket.pid()).await?;
        let Some(head) = seen.live_head().filter(|head| head.header.owner == owner) else { return Ok(()) };
        let mut pen = Pen::after(head);
        pen.header.owner.clear();
        pen.write(&self.0, Holds::Nothing, &[], Effort::once(Need::Finish)).await.map(drop)
    }
}

impl<S: Streams> Lease<'_, S> {
    async fn claim(&mut self, head: &Entry) -> Result<Option<Saved>, Fault> {
        let streams = &self.store.0;
        self.pen.header.takeovers += u32::from(self.was_held);
        self.pen.header.owner = streams.unique_id();
        // A claim that may have landed must be seen through, or it would count as a takeover.
        let effort = Effort { need: Need::Finish, patience: &|fault| *fault != Fault::Full };
        self.pen.write(streams, Holds::Nothing, &[], effort).await?;
        let mut reader = Reader::default();
        reader.add(head.clone());
        let run = &self.pen.header.run;
        // A purge that came undone can show only parts of a run that has a later owner, or a run that is over.
        let saved = match reader.saved {
            Some(saved) => Some(saved),
            None => {
                let saved = journal::read(streams, head, READING).await?;
                self.check_still_held().await?;
                saved
            }
        };
        if !run.outlives(READING.insist(streams, || last_entry(streams, Place::Result(&run.pid))).await?.as_ref()) {
            return Err(Fault::Conflict);
        }
        self.journal_bytes =
            saved.iter().flat_map(|saved| saved.changes.iter().chain([&saved.whole])).map(Vec::len).sum();
        self.pen.header.bytes = self.pen.header.bytes.max(self.journal_bytes as u64);
        Ok(saved)
    }

    /// Fails unless the journal ends with our last entry.
    pub(crate) async fn check_still_held(&self) -> Result<(), Fault> {
        let (streams, Header { run, write, .. }) = (&self.store.0, &self.pen.header);
        let head = READING.insist(streams, || last_entry(streams, Place::Journal(&run.pid))).await?;
        head.filter(|head| head.header.write == *write).map(drop).ok_or(Fault::Conflict)
    }

    /// About what the run takes in the store, from its last checkpoint on.
    pub fn bytes(&self) -> u64 {
        self.pen.header.bytes
    }

    /// Whether more than a little lies before that checkpoint.
    pub(crate) fn has_leftovers(&self) -> bool {
        self.journal_bytes as u64 > self.bytes() + 4 * ENTRY_BYTES
    }

    /// The name under which the run was claimed.
    pub fn owner(&self) -> &str {
        &self.pen.header.owner
    }

    /// Whether it was taken from a host that fell silent.
    pub fn was_held(&self) -> bool {
        self.was_held
    }

    /// How often that has happened since [`Lease::note_progress`].
    pub fn takeovers(&self) -> u32 {
        self.pen.header.takeovers
    }

    /// A node has finished, so the run is not what silences its hosts.
    pub fn note_progress(&mut self) {
        self.pen.header.takeovers = 0;
    }

    /// Whether the next save must be a checkpoint. One is due when the changes outweigh the last, so a run writes at
    /// most a few times what it changes, and a takeover reads at most a few times its state.
    pub fn wants_checkpoint(&self) -> bool {
        self.weights.is_none_or(|(whole, since)| since > whole.max(self.store.0.sizes().slack))
    }

    fn header_to_save(&self) -> Header {
        let mut header = self.pen.header.clone();
        (header.nap, header.mail) = (None, self.mail.clone());
        header
    }

    /// Saves all of the run's state.
    pub async fn checkpoint(&mut self, state: &[u8], patience: Patience<'_>) -> Result<(), Fault> {
        let streams = &self.store.0;
        let first = loop {
            let header = self.header_to_save();
            match self
                .pen
                .write_as(streams, header, Holds::Checkpoint, state, Effort { need: Need::GoOn, patience })
                .await
            {
                Err(Fault::Conflict) => self.start_over().await?,
                outcome => break outcome?,
            }
        };
        self.start = first;
        let purge = || streams.purge(Place::Journal(&self.pen.header.run.pid), Some(first - 1));
        if self.journal_bytes > streams.sizes().slack && !streams.is_being_copied() && purge().await.is_ok() {
            self.journal_bytes = 0;
        }
        self.journal_bytes += state.len();
        self.weights = Some((state.len(), 0));
        Ok(())
    }

    /// Saves what has changed since the last save. It returns false if the journal is lost, and a checkpoint is needed
    /// instead.
    pub async fn add_changes(&mut self, changes: &[u8], patience: Patience<'_>) -> Result<bool, Fault> {
        let Some((whole, since)) = self.weights.take() else { return Ok(false) };
        let header = self.header_to_save();
        match self
            .pen
            .write_as(&self.store.0, header, Holds::Changes, changes, Effort { need: Need::GoOn, patience })
            .await
        {
            Err(Fault::Conflict) => return self.start_over().await.map(|()| false),
            outcome => outcome?,
        };
        self.journal_bytes += changes.len();
        self.weights = Some((whole, since + changes.len()));
        Ok(true)
    }

    /// Begins the journal anew after a conflict. It fails unless the cause was that all journals were lost, and nobody
    /// has stepped in since.
    async fn start_over(&mut self) -> Result<(), Fault> {
        let Self { store, pen, .. } = self;
        let era = READING.insist(&store.0, || store.0.era()).await?;
        let Seen { head, result } = READING.insist(&store.0, || store.look(&pen.header.run.pid)).await?;
        if era == self.era || head.is_some() || !pen.header.run.outlives(result.as_ref()) {
            return Err(Fault::Conflict);
        }
        self.era = era;
        self.pen.revision = 0;
        self.pen.header.nap = None;
        self.journal_bytes = 0;
        Ok(())
    }

    /// Keeps trying a write that the run needs besides its journal. `attempt` must be safe to do twice.
    pub async fn insist<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        patience: Patience<'_>,
        attempt: impl FnMut() -> F,
    ) -> Result<T, Fault> {
        Effort { need: Need::Finish, patience }.insist(&self.store.0, attempt).await
    }

    /// The same, for a short write that goes with [`Lease::give_up`].
    pub async fn insist_on_last_word<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        attempt: impl FnMut() -> F,
    ) -> Result<T, Fault> {
        LAST_WORD.insist(&self.store.0, attempt).await
    }

    /// Gives the run its result. Of all the hosts that try, this succeeds for one.
    pub async fn finish(&mut self, result: &[u8], patience: Patience<'_>) -> Result<(), Fault> {
        self.write_result(result, Effort { need: Need::Finish, patience }).await
    }

    /// The same, for a short result that says why the real one cannot be stored. It may use the last of the room.
    pub async fn give_up(&mut self, result: &[u8]) -> Result<(), Fault> {
        self.mail = self.pen.header.mail.clone();
        self.write_result(result, LAST_WORD).await
    }

    async fn write_result(&mut self, result: &[u8], effort: Effort<'_>) -> Result<(), Fault> {
        let streams = &self.store.0;
        let mut header = Header::new(self.pen.header.run.clone());
        header.holds = Holds::Result;
        header.owner.clone_from(&self.pen.header.owner);
        header.mail = self.mail.clone();
        header.write = streams.unique_id();
        let bytes = header.encode(result);
        let place = Place::Result(&header.run.pid);
        loop {
            match effort.insist(streams, || streams.append(place, self.earlier_result, &bytes)).await {
                Err(Fault::Conflict) => {}
                outcome => break outcome.map(drop)?,
            }
            match READING.insist(streams, || last_entry(streams, place)).await? {
                Some(stored) if stored.header.write == header.write => break,
                stored if !header.run.outlives(stored.as_ref()) => return Err(Fault::Conflict),
                // The result before ours has expired, or an earlier try of ours is undecided.
                stored => self.earlier_result = stored.map_or(0, |stored| stored.revision),
            }
            streams.pause(RETRY_AFTER).await;
        }
        if self.pen.revision > 0 {
            // If this fails, `mend` does it.
            _ = streams.purge(Place::Journal(&header.run.pid), Some(self.pen.revision)).await;
        }
        if header.mail.read > 0 {
            _ = streams.purge(Place::Signals(&header.run.pid, &header.run.id), None).await;
        }
        Ok(())
    }
}
