//! Giving every journal an owner again, and clearing away what has come back.

use std::collections::HashMap;

use crate::entry::Ticket;
use crate::life::{Intent, Step};
use crate::reserve;
use crate::store::{Stillness, Store};
use crate::streams::{Fault, Listing, Place, Streams};
use crate::waiting::Sleeper;

/// Something that a sweep has found. It may only be between two writes, and tying it up then does no harm.
#[derive(Debug, Clone)]
pub enum LooseEnd {
    /// The pid of a journal that has no ticket and no timer.
    Orphan(String),
    /// Its run has no journal, or a ticket or another timer too.
    Timer(Sleeper),
    /// The pid and id of a run that has nothing else.
    Signals(String, String),
}

impl LooseEnd {
    /// The pid of its run.
    pub fn pid(&self) -> &str {
        match self {
            Self::Orphan(pid) | Self::Signals(pid, _) => pid,
            Self::Timer(sleeper) => sleeper.pid(),
        }
    }
}

fn pairs(names: &[String]) -> Vec<(String, String)> {
    names.iter().filter_map(|name| name.split_once(' ')).map(|(pid, id)| (pid.into(), id.into())).collect()
}

impl<S: Streams> Store<S> {
    /// Finds what needs mending, and reads only names for that.
    pub async fn loose_ends(&self) -> Result<Vec<LooseEnd>, Fault> {
        let signalled = self.signalled().await?;
        let mut journals = self.0.list(Listing::Journals).await?;
        let tickets = self.tickets().await?;
        let sleepers = self.sleepers().await?;
        let mut owners: HashMap<&str, usize> = HashMap::new();
        for pid in tickets.iter().map(|(pid, _)| pid.as_str()).chain(sleepers.iter().map(Sleeper::pid)) {
            *owners.entry(pid).or_default() += 1;
        }
        journals.sort_unstable();
        let has_journal = |pid: &str| journals.binary_search_by(|journal| journal.as_str().cmp(pid)).is_ok();
        let orphans = journals.iter().filter(|pid| !owners.contains_key(pid.as_str()));
        let timers = sleepers.iter().filter(|timer| !has_journal(timer.pid()) || owners[timer.pid()] > 1);
        let signals = signalled.into_iter().filter(|(pid, _)| !has_journal(pid) && !owners.contains_key(pid.as_str()));
        let ends = orphans.cloned().map(LooseEnd::Orphan).chain(timers.cloned().map(LooseEnd::Timer));
        Ok(ends.chain(signals.map(|(pid, id)| LooseEnd::Signals(pid, id))).collect())
    }

    /// Mends it, or clears it away.
    pub async fn tie_up(&self, end: &LooseEnd) -> Result<(), Fault> {
        match end {
            LooseEnd::Orphan(pid) => self.mend(pid).await,
            LooseEnd::Timer(sleeper) => self.discard_if_stale(sleeper).await,
            LooseEnd::Signals(pid, id) => {
                if self.look(pid).await?.live_head().is_some_and(|head| head.header.run.id == *id) {
                    return Ok(());
                }
                self.0.purge(Place::Signals(pid, id), None).await
            }
        }
    }

    /// The pid and id of each run that has signals.
    pub async fn signalled(&self) -> Result<Vec<(String, String)>, Fault> {
        Ok(pairs(&self.0.list(Listing::Signals).await?))
    }

    /// The pid and the name of each ticket.
    pub async fn tickets(&self) -> Result<Vec<(String, String)>, Fault> {
        Ok(pairs(&self.0.list(Listing::Tickets).await?))
    }

    /// Removes a ticket that is spent. One that comes back after it was acknowledged never comes round again.
    pub async fn discard_if_spent(&self, pid: &str, name: &str) -> Result<(), Fault> {
        let place = Place::Ticket(pid, name);
        let Some(ticket) = self.0.last(place).await?.and_then(|stored| Ticket::decode(&stored.bytes).ok()) else {
            return Ok(());
        };
        let seen = self.look(pid).await?;
        match seen.live_head().filter(|head| head.header.run.id == ticket.id()) {
            Some(head) if ticket.is_for(&head.header) => return Ok(()),
            Some(head) => self.hand_on(&head.header, ticket.era.clone()).await?,
            None if self.is_lost(&ticket, &seen).await? => return Ok(()),
            None => {}
        }
        self.0.purge(place, None).await
    }

    /// Gives a run its ticket or its timer, or clears away what is no run.
    pub async fn mend(&self, pid: &str) -> Result<(), Fault> {
        let mut stillness = Stillness::default();
        loop {
            let era = self.0.known_era();
            let seen = self.look(pid).await?;
            match (seen.life().step(Intent::Mend), &seen.head) {
                (Step::Enqueue, Some(head)) => return self.hand_on(&head.header, era).await,
                (Step::Clear, _) => return self.0.purge(Place::Journal(pid), Some(seen.revision())).await,
                (Step::Abandon, _) => self.abandon_if_still(&seen, &mut stillness).await?,
                _ => return Ok(()),
            }
        }
    }

    /// Whether there is room to finish runs, so that new ones are accepted.
    pub async fn has_reserve(&self) -> Result<bool, Fault> {
        reserve::is_whole(&self.0).await
    }

    /// Takes that room back, as far as it can.
    pub async fn restore_reserve(&self) -> Result<(), Fault> {
        reserve::restore(&self.0).await
    }
}
