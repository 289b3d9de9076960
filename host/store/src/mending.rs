//! Giving every journal an owner again.

use std::collections::HashSet;

use crate::life::{Intent, Step};
use crate::reserve;
use crate::store::{Stillness, Store};
use crate::streams::{Fault, Listing, Place, Streams};
use crate::writing::Need;

impl<S: Streams> Store<S> {
    /// The pids of journals that have no ticket. Some may only be between two writes, and mending those does no harm.
    pub async fn orphans(&self) -> Result<Vec<String>, Fault> {
        let mut journals = self.0.list(Listing::Journals).await?;
        let tickets: HashSet<_> = self.0.list(Listing::Tickets).await?.into_iter().collect();
        journals.retain(|pid| !tickets.contains(pid));
        Ok(journals)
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
