//! Takes tickets from the queue, as far as each tenant's or flow's share of the places allows.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use pointsman_store::{Fault, Ticket};

use super::carrying::{Fate, carry};
use crate::cores::shares::Shares;
use crate::driver::under_way::Listed;
use crate::host::shared::Shared;
use crate::jetstream::{Delivery, HOSTS, Verdict};
use pointsman_base::lock;

const BATCH: usize = 16;
const PULL_FOR: Duration = Duration::from_millis(500);
const IDLE_FOR: Duration = Duration::from_millis(200);
/// A ticket whose flow has no place comes back within this, times how often it has come, up to 20.
const PUT_OFF_FOR: Duration = Duration::from_millis(100);
const MOST_PUT_OFFS: u32 = 20;
/// Or within this for each unfinished run, so that a long backlog goes round at 2,000 tickets a second.
const PUT_OFF_PER_TICKET: Duration = Duration::from_millis(1);
const RETRY_AFTER: Duration = Duration::from_secs(1);
/// How long this host leaves alone a run that it cannot read. A newer host may be able to.
const LEAVE_FOR: Duration = Duration::from_secs(60);

struct Worker {
    host: Arc<Shared>,
    places: Arc<Shares>,
    /// The latest delivery of the ticket of each run that this host has.
    held: Mutex<HashMap<String, Delivery>>,
}

pub(crate) async fn take_runs(host: Arc<Shared>) {
    let places = Shares::new(host.config.concurrent_runs);
    let worker = Arc::new(Worker { host: Arc::clone(&host), places, held: Mutex::default() });
    while let Some(free) = host.draining.run_until_cancelled(worker.places.vacancy()).await {
        let may_pull = host.jetstream.facts_now().is_ok() && !host.jetstream.is_blocked();
        if !may_pull || !worker.pull(free.min(BATCH)).await {
            host.draining.run_until_cancelled(tokio::time::sleep(IDLE_FOR)).await;
        }
    }
}

impl Worker {
    fn held(&self) -> MutexGuard<'_, HashMap<String, Delivery>> {
        lock(&self.held)
    }

    /// Asks the queue for at most so many tickets. It returns false if the queue does not answer.
    async fn pull(self: &Arc<Self>, most: usize) -> bool {
        let Some(mut pull) = self.host.jetstream.pull(HOSTS, most, PULL_FOR).await else { return false };
        while let Some(delivery) = pull.next().await {
            if let Some(verdict) = self.receive(&delivery).await {
                delivery.answer(verdict).await;
            }
        }
        self.host.jetstream.conclude(HOSTS, &pull);
        !pull.has_failed
    }

    /// Returns the answer, unless a task has the ticket now.
    async fn receive(self: &Arc<Self>, delivery: &Delivery) -> Option<Verdict> {
        let host = &self.host;
        let ticket = match Ticket::decode(&delivery.ticket) {
            Ok(ticket) => ticket,
            // Format 1's is traded for a new one.
            Err(Some(pid)) => {
                return Some(
                    host.store().mend(&pid).await.map_or(Verdict::ComeBackIn(RETRY_AFTER), |()| Verdict::Done),
                );
            }
            Err(None) => return Some(Verdict::ComeBackIn(LEAVE_FOR)),
        };
        if let Some(latest) = self.held().get_mut(&ticket.name()) {
            latest.clone_from(delivery);
            return None;
        }
        if host.strangers.may_own(ticket.pid()) {
            return Some(self.put_off(delivery));
        }
        let tenant = host.tenants.owner_or_operator(ticket.pid());
        let place = tenant.take_run_place().ok().zip(self.places.take(tenant.sharer(ticket.flow()), 1));
        let listed = place.as_ref().and_then(|_| host.running.list(ticket.pid()));
        let Some(listed) = listed else { return Some(self.put_off(delivery)) };
        self.held().insert(ticket.name(), delivery.clone());
        let worker = Arc::clone(self);
        host.work.spawn(async move {
            worker.hold(&ticket, listed).await;
            drop(place);
        });
        None
    }

    /// The queue has one order for all flows, so the only way to the tickets behind this one is past it.
    fn put_off(&self, delivery: &Delivery) -> Verdict {
        let longest = (PUT_OFF_FOR * delivery.count().min(MOST_PUT_OFFS))
            .max(self.host.jetstream.for_each_run(PUT_OFF_PER_TICKET));
        Verdict::ComeBackIn(longest.mul_f64(fastrand::f64()))
    }

    async fn hold(&self, ticket: &Ticket, listed: Listed) {
        let fate = tokio::select! {
            fate = Box::pin(carry(&self.host, ticket, listed)) => fate,
            fate = self.beat(ticket) => fate,
        };
        let Some(delivery) = self.held().remove(&ticket.name()) else { return };
        let verdict = match fate {
            Fate::Spent => {
                self.host.tenants.owner_or_operator(ticket.pid()).note_unqueued();
                Verdict::Done
            }
            Fate::Asleep => Verdict::Done,
            Fate::Lost => return,
            Fate::PutOff => self.put_off(&delivery),
            Fate::HandedBack => Verdict::ComeBackIn(Duration::ZERO),
            Fate::NotTaken(Fault::Lasting(why)) => {
                self.host.metrics.count_error("store");
                tracing::error!(pid = ticket.pid(), why, "this host cannot take a run, and leaves it in the queue");
                Verdict::ComeBackIn(LEAVE_FOR)
            }
            Fate::NotTaken(fault) => {
                if fault == Fault::Full {
                    self.host.jetstream.note_blocked();
                }
                Verdict::ComeBackIn(RETRY_AFTER)
            }
        };
        delivery.answer(verdict).await;
    }

    /// Keeps the ticket from coming round, for as long as it is awaited.
    async fn beat(&self, ticket: &Ticket) -> Fate {
        loop {
            self.host.jetstream.next_beat().await;
            let Some(delivery) = self.held().get(&ticket.name()).cloned() else { return Fate::Lost };
            delivery.answer(Verdict::StillWorking).await;
        }
    }
}
