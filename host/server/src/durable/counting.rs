//! Counting each tenant's unfinished runs, for its quota. A pid says whose a run is, and so do the subjects of its ticket
//! and its timer.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::time::Duration;

use pointsman_store::{Listing, Streams};

use crate::host::shared::Shared;
use crate::jetstream::Facts;
use crate::tenants::{Tenant, tenant_in};

const EVERY: Duration = Duration::from_secs(1);
const REST_PER_TICKET: Duration = Duration::from_micros(200);
const REST_PER_TIMER: Duration = Duration::from_micros(20);

/// What the server last said of a tenant's timers.
#[derive(Clone, Copy)]
struct Counted {
    timers: u64,
    /// Its timers and its tickets together.
    runs: u64,
    last_ticket: u64,
    /// Whether the tenant was active then. If so, some of its runs may have begun to wait since.
    was_active: bool,
}

/// The server looks at every timer to count one tenant's, so it is asked only if that tenant may be nearing its quota.
fn needs_count(tenant: &Tenant, is_active: bool, counted: Option<Counted>, facts: &Facts) -> bool {
    let Some(most) = tenant.terms().queued else { return false };
    let Some(Counted { runs, last_ticket, was_active, .. }) = counted else { return is_active };
    // Each new run has had a ticket.
    let may_be_near = runs + 2 * facts.last_ticket.abs_diff(last_ticket) >= most;
    tenant.queued.load(Ordering::Relaxed) >= most || may_be_near && (is_active || was_active)
}

pub(crate) async fn count_runs(host: &Shared) {
    let mut counts = HashMap::new();
    while host.tenants.file().is_some() {
        let rest = host.jetstream.for_each_run(REST_PER_TICKET) + host.jetstream.for_each_waiting_run(REST_PER_TIMER);
        tokio::time::sleep(EVERY + rest).await;
        let Ok(facts) = host.jetstream.facts_now() else { continue };
        let listed = if facts.tickets == 0 { Ok(Vec::new()) } else { (&*host.jetstream).list(Listing::Tickets).await };
        let Ok(listed) = listed else { continue };
        let mut tickets: HashMap<_, u64> = HashMap::new();
        listed.iter().for_each(|ticket| *tickets.entry(tenant_in(ticket)).or_default() += 1);
        for tenant in host.tenants.all() {
            let Some(name) = tenant.name() else { continue };
            let tickets = tickets.get(&Some(name)).copied().unwrap_or_default();
            let is_active = tenant.has_submitted.swap(false, Ordering::Relaxed) || tickets > 0;
            if needs_count(&tenant, is_active, counts.get(name).copied(), &facts)
                && let Ok(timers) = host.jetstream.waiting_runs_of(name).await
            {
                counts.insert(
                    name.to_owned(),
                    Counted { timers, runs: timers + tickets, last_ticket: facts.last_ticket, was_active: is_active },
                );
            }
            tenant.queued.store(tickets + counts.get(name).map_or(0, |counted| counted.timers), Ordering::Relaxed);
        }
    }
}
