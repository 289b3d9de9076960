//! Getting a signal to its run: in the store, in this host's memory, or in another's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;

use pointsman_base::{Error, ErrorKind};
use pointsman_flow::Said;
use pointsman_flow::peers::Signal;
use pointsman_flow::run::OpenWait;
use pointsman_runner::hosting::now;
use pointsman_store::{Sending, Sent};
use pointsman_wire::signals::{FORWARDED, send};

use super::glimpse::{open_waits, read_journal};
use super::results::not_stored;
use super::resuming::Journal;
use crate::account::{Kind, MESSAGE_BYTES};
use crate::driver::{Stage, post, write_letter};
use crate::host::shared::Shared;
use crate::jetstream::error_of;

/// Every host hears this, and the one that has the run looks for its signals.
const NUDGE: &str = "pointsman.hosts.nudge";
const WAIT_FOR_HOLDER: Duration = Duration::from_secs(3);
/// A signal that a run waits for is taken up to this size however much its tenant has, as it lets the run end.
const SMALL_SIGNAL: u64 = 4 << 10;

pub(crate) async fn listen_for_nudges(host: &Arc<Shared>) -> Result<(), Error> {
    let mut nudges = host.bus()?.client.subscribe(NUDGE).await.map_err(Error::unavailable)?;
    let host = Arc::clone(host);
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        while let Some(message) = nudges.next().await {
            host.running.nudge(&String::from_utf8_lossy(&message.payload));
        }
    }));
    Ok(())
}

pub(crate) async fn signal(host: &Arc<Shared>, pid: &str, signal: Signal) -> Result<(), Error> {
    if let Some(id) = signal.wait.clone() {
        return answer(host, pid, &signal, id).await;
    } else if let Some(mailbox) = host.running.mailbox_in_memory(pid) {
        return post(Arc::clone(&host.cores), host.tenants.owner_or_operator(pid), mailbox, signal).await;
    }
    let refusal = match store(host, pid, &signal).await {
        Ok(Sent::Unknown) => not_stored(pid),
        Ok(sent) => return conclude(host, pid, sent).await,
        Err(why) if why.kind == ErrorKind::NoJetStream => not_stored(pid),
        Err(why) if !why.is_transient() => return Err(why),
        Err(why) => why,
    };
    let Some(bus) = &host.bus else { return Err(refusal) };
    let is_taken = send((&bus.client, bus.connections.new_inbox()), FORWARDED, pid, &signal, WAIT_FOR_HOLDER).await?;
    is_taken.then_some(()).ok_or(refusal)
}

async fn conclude(host: &Shared, pid: &str, sent: Sent) -> Result<(), Error> {
    match sent {
        Sent::Stored => Ok(()),
        Sent::StoredForHost => {
            // If this is lost, that host looks at its next beat.
            _ = host.bus()?.client.publish(NUDGE, pid.to_owned().into()).await;
            Ok(())
        }
        Sent::TooLate => Err(Signal::too_late(pid)),
        Sent::Repeated => Err(Signal::repeated()),
        Sent::TooMany => Err(Signal::too_many()),
        Sent::Unknown => Err(not_stored(pid)),
    }
}

/// Stores a signal that names its wait, if that wait is open and can use it. Of several such, only the first is stored.
async fn answer(host: &Arc<Shared>, pid: &str, signal: &Signal, id: String) -> Result<(), Error> {
    host.jetstream.facts().await?;
    let named = id.clone();
    let open = open_waits(host, pid, move |own, wait| own == named && wait.until > now()).await?;
    let Some(OpenWait { answers, .. }) = open.into_iter().find(|own| own.wait.signal.as_ref() == Some(&signal.name))
    else {
        let standing = host.store().standing(pid).await.map_err(error_of)?;
        return Err(standing.ticket().map_or_else(|| not_stored(pid), |_| Signal::wait_is_over()));
    };
    let own = signal.clone();
    let judge = move || answers.check(&Said::by(&own.sender, &own.body));
    host.cores.run(host.tenants.owner_or_operator(pid).lane("signals"), judge).await?;
    match store(host, pid, signal).await? {
        Sent::Repeated | Sent::TooLate => return Err(Signal::wait_is_over()),
        sent => conclude(host, pid, sent).await?,
    }
    // It is stored, so if the run is too busy to tell what came of it, or the store goes away, that is no failure.
    match tokio::time::timeout(WAIT_FOR_HOLDER, is_taken(host, pid, &signal.key(), &id)).await {
        Ok(Ok(false)) => Err(Signal::wait_is_over()),
        _ => Ok(()),
    }
}

/// Waits for the end of a wait, and says whether this answer ended it. A signal that names no wait may have come first.
async fn is_taken(host: &Arc<Shared>, pid: &str, key: &str, id: &str) -> Result<bool, Error> {
    let mut pause = Duration::from_millis(2);
    loop {
        tokio::time::sleep(pause).await;
        let id = id.to_owned();
        if open_waits(host, pid, move |own, _| own == id).await?.is_empty() {
            return host.store().has_taken(pid, key).await.map_err(error_of);
        }
        pause *= 2;
    }
}

async fn store(host: &Arc<Shared>, pid: &str, signal: &Signal) -> Result<Sent, Error> {
    let body = write_letter(signal);
    host.jetstream.facts().await?;
    let room = host.jetstream.api.largest_message();
    if body.len() > room {
        let why = format!("the signal is larger than {room} bytes, which is half of the server's `max_payload`");
        return Err(Error::of(ErrorKind::Limit, why));
    }
    let (key, tells_repeats) = (signal.key(), signal.id.is_none() || signal.wait.is_some());
    let send = async |is_awaited: Option<bool>| {
        let most_kept = is_awaited.map_or(0, Signal::most_kept) as u64;
        let sending = Sending { pid, key: Some(&key), tells_repeats, body: &body, most_kept };
        host.store().signal(sending).await.map_err(error_of)
    };
    // One that names its wait has been held against that very wait, so the journal need not be read again.
    let is_awaited = signal.wait.is_some() || check(host, pid, signal, false).await?;
    let (tenant, bytes) = (host.tenants.owner_or_operator(pid), body.len() as u64 + MESSAGE_BYTES);
    host.stores.freshen(&tenant).await;
    let charge = match host.stores.admit(&tenant, Kind::Run, bytes) {
        Err(_) if is_awaited || check(host, pid, signal, true).await? => {
            host.stores.grow(&tenant, Kind::Run, bytes, bytes.saturating_sub(SMALL_SIGNAL))
        }
        admitted => admitted,
    };
    // With no room, a repeat is still answered as the first was.
    let sent = match send(charge.is_ok().then_some(is_awaited)).await? {
        Sent::TooMany if charge.is_err() => return charge.map(|_| Sent::TooMany),
        Sent::TooMany if check(host, pid, signal, true).await? => send(Some(true)).await?,
        sent => sent,
    };
    match (charge, sent) {
        (Ok(_), Sent::Stored | Sent::StoredForHost) => {
            drop(host.stores.note(&tenant, Kind::Expiring, MESSAGE_BYTES / 2))
        }
        (charge, _) => charge.into_iter().for_each(|charge| charge.settle(0)),
    }
    Ok(sent)
}

/// Fails if the run's flow shows that it cannot use the signal. Returns true if an open wait is known to take it.
///
/// Reading which waits are open costs as much as the run is large, so it is done only if they disagree, or on demand.
async fn check(host: &Arc<Shared>, pid: &str, signal: &Signal, looks_at_waits: bool) -> Result<bool, Error> {
    let (own, signal) = (Arc::clone(host), signal.clone());
    let judge = move |journal: &Journal| {
        // A backend's run has no flow until a host has fetched it. Its waits then pass over what they cannot use.
        let Some(bundle) = &journal.stored.bundle else { return Ok(false) };
        let flow = own.catalog.shelf().flow(bundle)?;
        let said = Said::by(&signal.sender, &signal.body);
        if flow.plan().check_signal(&signal.name, &said)? && !looks_at_waits {
            return Ok(false);
        }
        let Some(Stage::Running { state, .. }) = journal.stage()? else { return Ok(false) };
        let open = state.awaited_signals().into_iter().filter(|(_, wait)| wait.signal.as_ref() == Some(&signal.name));
        flow.plan().is_awaited(&said, open.map(|(node, wait)| (node, wait.from)))
    };
    Ok(read_journal(host, pid, "signals", judge).await?.unwrap_or_default())
}
