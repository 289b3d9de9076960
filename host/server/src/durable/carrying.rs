//! Sees one ticket's run to its end, or until it only waits.

use std::sync::Arc;
use std::time::Duration;

use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::{Settings, Stop};
use pointsman_store::{Fault, Saved, Sleep, Taken, Ticket};

use super::results;
use super::resuming::{Journal, resume};
use crate::account::{Kind, MESSAGE_BYTES};
use crate::driver::under_way::Listed;
use crate::driver::{self, Driven, Ended, HostLease, Setback};
use crate::history::owed;
use crate::host::shared::Shared;
use crate::jetstream::{Objects, STATE_OBJECTS};

/// Hosts that fell silent on one run, with no node finishing between, before it is failed.
const MOST_TAKEOVERS: u32 = 5;

/// What became of a ticket on this host.
pub(super) enum Fate {
    Spent,
    /// It is spent, and its run has a timer.
    Asleep,
    /// Another host has its run, and answers for it.
    Lost,
    HandedBack,
    /// There is no room for its run now, or it is for another host. The run stands as it was last saved.
    PutOff,
    NotTaken(Fault),
}

/// How a run's stay on this host ends.
enum Stay {
    Driven(Driven),
    /// It had its result already.
    Over,
    PutOff,
}

pub(super) async fn carry(host: &Arc<Shared>, ticket: &Ticket, listed: Listed) -> Fate {
    let store = host.store();
    let purse = Arc::clone(&host.tenants.owner_or_operator(ticket.pid()).purse);
    let mut loan = Loan::default();
    // A journal is held twice as it is read. One that is larger than the share must still come in, if only to be stopped.
    let held = |bytes: u64| usize::try_from(2 * bytes).unwrap_or(usize::MAX);
    let has_room = |bytes| purse.admit(held(bytes).min(purse.share() / 2)).map(|more| loan.add(more)).is_ok();
    let (mut lease, saved) = match store.take(ticket, has_room).await {
        Ok(Taken::Later) => return Fate::PutOff,
        Ok(Taken::Held(lease, saved)) => (lease, saved),
        Ok(Taken::Spent) => return Fate::Spent,
        Err(Fault::Conflict) => return Fate::Lost,
        Err(fault) => return Fate::NotTaken(fault),
    };
    host.metrics.takeovers.inc_by(lease.was_held().into());
    loan.add(purse.note(held(lease.bytes()).saturating_sub(loan.bytes())));
    let owner = lease.owner().to_owned();
    let finished = tokio::select! {
        finished = finish(host, ticket, &listed, &mut lease, (saved, loan)) => finished,
        () = keep_watch(host, ticket, &owner) => Err(Fault::Conflict),
        () = host.closing.cancelled() => {
            return store.release(ticket, &owner).await.map_or_else(Fate::NotTaken, |()| Fate::HandedBack);
        }
    };
    match finished {
        Ok(Stay::Driven(Driven::Ended(ended))) => {
            if let Some(key) = ended.account.party.keeping.history_key().cloned() {
                let (own, pid) = (Arc::clone(host), ticket.pid().to_owned());
                // If this fails, the run's note stays, and some host does it later.
                host.work.spawn(async move {
                    owed::settle(&own, own.tenants.prefix_of(&pid), &key, &pid, Duration::ZERO).await
                });
            }
            driver::announce(host, listed, *ended).await;
        }
        Ok(Stay::Driven(Driven::Waits(sleep))) => return put_to_sleep(host, ticket, listed, &mut lease, sleep).await,
        Ok(Stay::Over) => {}
        Ok(Stay::PutOff) => {
            let _charge = host.stores.note(&host.tenants.owner_or_operator(ticket.pid()), Kind::Run, 2 * MESSAGE_BYTES);
            return store.release(ticket, &owner).await.map_or_else(Fate::NotTaken, |()| Fate::PutOff);
        }
        Err(Fault::Conflict) => {
            tracing::warn!(pid = ticket.pid(), "another host has taken a run from this one");
            return Fate::Lost;
        }
        Err(fault) => {
            _ = store.release(ticket, &owner).await;
            return Fate::NotTaken(fault);
        }
    }
    Fate::Spent
}

async fn put_to_sleep(host: &Shared, ticket: &Ticket, listed: Listed, lease: &mut HostLease<'_>, sleep: Sleep) -> Fate {
    let store = host.store();
    let owner = lease.owner().to_owned();
    let tenant = host.tenants.owner_or_operator(ticket.pid());
    let _charge = host.stores.note(&tenant, Kind::Run, sleep.status.len() as u64 + 2 * MESSAGE_BYTES);
    // Its next ticket may come to this host at once. A stop that came meanwhile is in the store.
    drop(listed);
    match host.closing.run_until_cancelled(lease.leave(sleep)).await {
        Some(Ok(())) => Fate::Asleep,
        Some(Err(Fault::Conflict)) => Fate::Lost,
        Some(Err(fault)) => Fate::NotTaken(store.release(ticket, &owner).await.err().unwrap_or(fault)),
        None => store.release(ticket, &owner).await.map_or_else(Fate::NotTaken, |()| Fate::HandedBack),
    }
}

/// Passes on a stop or a signal that did not reach this host. Returns only when another host has taken the run.
async fn keep_watch(host: &Shared, ticket: &Ticket, owner: &str) {
    let store = host.store();
    loop {
        host.jetstream.next_beat().await;
        if store.has_lost(ticket, owner).await == Ok(true) {
            return;
        } else if store.is_stopped(ticket).await == Ok(true) {
            host.running.stop(ticket.pid(), Stop::User);
        }
        host.running.nudge(ticket.pid());
    }
}

fn killed_hosts() -> Stop {
    Stop::Internal(format!("more than {MOST_TAKEOVERS} hosts in a row fell silent while they had this run"))
}

/// Returns once the run has its result, with what is yet to be told of it, or once it can leave.
async fn finish(
    host: &Arc<Shared>,
    ticket: &Ticket,
    listed: &Listed,
    lease: &mut HostLease<'_>,
    (saved, loan): (Option<Saved>, Loan),
) -> Result<Stay, Fault> {
    let store = host.store();
    if lease.takeovers() > MOST_TAKEOVERS {
        host.running.stop(ticket.pid(), killed_hosts());
    } else if lease.insist(&|_| true, || store.is_stopped(ticket)).await? {
        host.running.stop(ticket.pid(), Stop::User);
    }
    let journal = match saved {
        // By now, even loading it may be what kills them.
        Some(_) if lease.takeovers() > MOST_TAKEOVERS + 1 => Err(killed_hosts()),
        Some(saved) => {
            let tenant = host.tenants.owner_or_operator(ticket.pid());
            let journal = host.cores.run(tenant.lane(ticket.flow()), || Journal::read(saved, loan)).await;
            journal.map_err(|why| Stop::Internal(why.message))
        }
        None => Err(Stop::Internal("the run was lost with the stream that held it".to_owned())),
    };
    let of_a_tenant = journal.as_ref().ok().and_then(|journal| journal.stored.origin().tenant);
    if let Some(tenant) = of_a_tenant.filter(|_| host.tenants.file().is_none()) {
        host.strangers.meet(&tenant);
        return Ok(Stay::PutOff);
    }
    let first_format_object = journal.as_ref().ok().and_then(|journal| journal.stored.object.clone());
    let ended = match journal {
        Ok(journal) if journal.stored.is_done => {
            return lease.finish(&journal.stored.encode(), &|_| true).await.map(|()| Stay::Over);
        }
        Ok(journal) => run_to_result(host, ticket, listed, lease, journal).await,
        Err(why) => Err(Unfinished::Ends(why)),
    };
    let ended = match ended {
        Ok(driven) => driven,
        Err(Unfinished::Lost) => return Err(Fault::Conflict),
        Err(Unfinished::NoRoom(why)) => {
            let tenant = host.tenants.owner_or_operator(ticket.pid());
            host.metrics.count_error("put_off");
            if tenant.may_complain() {
                tracing::warn!(
                    pid = ticket.pid(),
                    why = why.message,
                    "a run goes back to the queue, until there is room"
                );
            }
            return Ok(Stay::PutOff);
        }
        Err(Unfinished::Ends(why)) => Driven::Ended(Box::new(give_up(host, ticket, listed, lease, &why).await?)),
    };
    if let Some(name) = first_format_object {
        _ = Objects::new(&host.jetstream.api, STATE_OBJECTS).remove(&name).await;
    }
    Ok(Stay::Driven(ended))
}

enum Unfinished {
    Lost,
    /// There is no room in its tenant's memory or storage, or in the host's memory.
    NoRoom(Error),
    /// It gets a result that says only why.
    Ends(Stop),
}

async fn run_to_result(
    host: &Arc<Shared>,
    ticket: &Ticket,
    listed: &Listed,
    lease: &mut HostLease<'_>,
    journal: Arc<Journal>,
) -> Result<Driven, Unfinished> {
    let backend = journal.stored.backend.clone();
    let working = driver::until_set_up(host, listed, || resume(host, listed, lease, ticket.flow(), &journal)).await;
    drop(journal);
    let mut working = working.map_err(|setback| match (setback, listed.stop()) {
        (Setback::NoRoom(why), None) => Unfinished::NoRoom(why),
        (Setback::NoRoom(_), Some(stop)) => Unfinished::Ends(stop),
        (other, _) => Unfinished::Ends(other.into_stop()),
    })?;
    listed.stop().inspect(|why| working.stop(why));
    let unfinished = |why: Error| {
        if matches!(why.kind, ErrorKind::Lost | ErrorKind::Unavailable) {
            return Unfinished::Lost;
        } else if why.kind == ErrorKind::Quota {
            return Unfinished::NoRoom(why);
        }
        host.metrics.count_error("store");
        tracing::error!(pid = ticket.pid(), why = why.message, "a run cannot be kept, and ends without its context");
        Unfinished::Ends(Stop::Internal(format!("the run cannot be kept: {why}")))
    };
    let driven = driver::drive(host, listed, working, backend.as_ref(), Some(lease)).await.map_err(unfinished)?;
    if let Driven::Ended(ended) = &driven {
        results::store(host, (ticket, listed), lease, ended).await.map_err(unfinished)?;
    }
    Ok(driven)
}

/// Ends a run that cannot go on. Its backend's context is left as it is.
async fn give_up(
    host: &Arc<Shared>,
    ticket: &Ticket,
    listed: &Listed,
    lease: &mut HostLease<'_>,
    why: &Stop,
) -> Result<Ended, Fault> {
    let mut settings = Settings::default();
    ticket.pid().clone_into(&mut settings.pid);
    let ended = async {
        driver::drive(host, listed, driver::stand_in(host, ticket.flow(), &settings, why)?, None, None).await?.ended()
    };
    let ended = ended.await.map_err(|why| Fault::Away(why.message))?;
    results::give_up(host, ticket, lease, &ended).await.map(|()| ended)
}
