//! Ending a run for good, so that nothing of it comes back.

use crate::entry::{Header, Holds, Identity, Ticket};
use crate::store::Store;
use crate::streams::{Fault, Place, Streams};
use crate::writing::{Effort, Need, RETRY_AFTER};

const MOST_TRIES: usize = 20;

impl<S: Streams> Store<S> {
    /// Whether the last run with this pid was erased. That is known for as long as a result would be kept.
    pub async fn is_erased(&self, pid: &str) -> Result<bool, Fault> {
        Ok(self.look(pid).await?.is_erased())
    }

    /// Gives a run an empty result in place of any other, after which its pid stands for no run.
    ///
    /// A result outranks the journal and is written once, so a host that still has the run can store nothing that
    /// counts. The caller removes the journal and the signals.
    pub async fn erase(&self, ticket: &Ticket) -> Result<(), Fault> {
        let mut header = Header::new(Identity { flow: String::new(), ..ticket.run.clone() });
        header.holds = Holds::Result;
        let (pid, bytes) = (ticket.pid(), header.encode(&[]));
        for _ in 0..MOST_TRIES {
            let seen = self.look(pid).await?;
            let head = seen.head.as_ref().filter(|head| head.header.run.id == ticket.id());
            if seen.result.as_ref().is_some_and(|result| result.is_erased() && result.header.run.id == ticket.id()) {
                let last = head.map_or_else(|| ticket.clone(), |head| Ticket::of(&head.header, ticket.era.clone()));
                if !last.group.is_empty() {
                    self.0.purge(Place::Timer(pid, &last.name(), &last.group), None).await?;
                }
                return self.0.purge(Place::Ticket(pid, &last.name()), None).await;
            }
            let after = seen.result.map_or(0, |result| result.revision);
            match Effort::once(Need::LastWord)
                .insist(&self.0, || self.0.append(Place::Result(pid), after, &bytes))
                .await
            {
                Err(Fault::Conflict) => self.0.pause(RETRY_AFTER).await,
                outcome => outcome.map(drop)?,
            }
        }
        Err(Fault::Away("other writes to this run keep getting in the way".to_owned()))
    }
}
