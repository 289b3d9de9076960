//! Giving every journal an owner again, and clearing away what has come back.

use std::collections::HashSet;

use crate::entry::Ticket;
use crate::life::{Intent, Step};
use crate::reserve;
use crate::store::{Stillness, Store};
use crate::streams::{Fault, Listing, Place, Streams};
use crate::writing::Need;

impl<S: Streams> Store<S> {
    /// The pids of journals that have no ticket. Some may only be between two writes, and mending those does no harm.
    pub async fn orphans(&self) -> Result<Vec<String>, Fault> {
        let mut journals = self.0.list(Listing::Journals).await?;
        let tickets: HashSet<_> = self.tickets().await?.into_iter().map(|(pid, _)| pid).collect();
        journals.retain(|pid| !tickets.contains(pid));
        Ok(journals)
    }

    /// Each one's pid and run id.
    pub async fn tickets(&self) -> Result<Vec<(String, String)>, Fault> {
        let names = self.0.list(Listing::Tickets).await?;
        Ok(names.iter().filter_map(|name| name.split_once(' ')).map(|(pid, id)| (pid.into(), id.into())).collect())
    }

    /// Removes a ticket whose run is over. One that comes back after it was acknowledged never comes round again.
    pub async fn discard_if_spent(&self, pid: &str, id: &str) -> Result<(), Fault> {
        let place = Place::Ticket(pid, id);
        let Some(ticket) = self.0.last(place).await?.and_then(|stored| Ticket::decode(&stored.bytes).ok()) else {
            return Ok(());
        };
        let seen = self.look(pid).await?;
        if seen.live_head().is_some_and(|head| head.header.run.id == id) || self.is_lost(&ticket, &seen).await? {
            return Ok(());
        }
        self.0.purge(place, None).await
    }

    /// Gives a run its ticket, or clears away what is no run.
    pub async fn mend(&self, pid: &str) -> Result<(), Fault> {
        let mut stillness = Stillness::default();
        loop {
            let era = self.0.known_era();
            let seen = self.look(pid).await?;
            match (seen.life().step(Intent::Mend), &seen.head) {
                (Step::Enqueue, Some(head)) => return self.enqueue(&head.header.run, era, Need::Finish).await,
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
