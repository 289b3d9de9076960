//! Stopping a run, whichever host has it, or none.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::Stop;
use pointsman_store::{Standing, Ticket};

use super::carrying::carry;
use crate::host::shared::Shared;
use crate::jetstream::error_of;

/// Every host hears this, and the one that has the run answers.
const STOP: &str = "pointsman.hosts.stop";
const WAIT_FOR_HOLDER: Duration = Duration::from_millis(500);
const LOOK_AGAIN_AFTER: Duration = Duration::from_millis(10);
const WAIT_FOR_RESULT: Duration = Duration::from_secs(1);

pub(crate) async fn listen_for_stops(host: &Arc<Shared>) -> Result<(), Error> {
    let bus = host.bus()?.clone();
    let mut stops = bus.client.subscribe(STOP).await.map_err(Error::unavailable)?;
    let host = Arc::clone(host);
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        while let Some(message) = stops.next().await {
            let was_here = host.running.stop(&String::from_utf8_lossy(&message.payload), Stop::User);
            if let Some(inbox) = message.reply.filter(|inbox| was_here && bus.may_reply_to(inbox)) {
                _ = bus.client.publish(inbox, "".into()).await;
            }
        }
    }));
    Ok(())
}

pub(crate) async fn stop(host: &Arc<Shared>, pid: &str) -> Result<(), Error> {
    let is_here = host.running.stop(pid, Stop::User);
    let standing = match host.jetstream.facts_now() {
        Ok(_) => host.store().standing(pid).await.map_err(error_of),
        Err(why) if why.kind == ErrorKind::NoJetStream => Ok(Standing::Unknown),
        Err(why) => Err(why),
    };
    let (ticket, is_queued) = match standing {
        Ok(Standing::Queued(ticket) | Standing::Waiting(ticket, _)) => (ticket, true),
        Ok(Standing::Running(ticket)) => (ticket, false),
        _ if is_here || tell_holder(host, pid).await => return Ok(()),
        Ok(_) => return Err(Error::of(ErrorKind::NotFound, format!("no run `{pid}` is under way"))),
        Err(why) => return Err(why),
    };
    let noted = host.store().note_stop(&ticket).await;
    // It may have left its host since we looked.
    let woken = if noted.is_ok() { host.store().wake_if_waiting(pid).await.map_err(error_of)? } else { None };
    if woken.is_none() && (is_here || !is_queued && tell_holder(host, pid).await) {
        return Ok(());
    }
    noted.map_err(error_of)?;
    if woken.is_none() || !is_taken_soon(host, pid).await {
        end_now(host, woken.unwrap_or(ticket)).await;
    }
    Ok(())
}

/// Whether a run that was just queued ends in a moment. Taking it now would race the host that has its ticket.
async fn is_taken_soon(host: &Shared, pid: &str) -> bool {
    let ended = async {
        while !matches!(host.store().standing(pid).await, Ok(Standing::Over(..))) {
            tokio::time::sleep(LOOK_AGAIN_AFTER).await;
        }
    };
    tokio::time::timeout(WAIT_FOR_HOLDER, ended).await.is_ok()
}

pub(crate) async fn tell_holder(host: &Shared, pid: &str) -> bool {
    let Some(bus) = &host.bus else { return false };
    let ask = async_nats::Request::new().payload(pid.to_owned().into()).inbox(bus.connections.new_inbox());
    let asked = async {
        pointsman_wire::connected(&bus.client).await;
        bus.client.send_request(STOP, ask).await
    };
    matches!(tokio::time::timeout(WAIT_FOR_HOLDER, asked).await, Ok(Ok(_)))
}

/// Takes a run that nobody has, without waiting for its turn or a place. Its ticket is spent when it comes.
async fn end_now(host: &Arc<Shared>, ticket: Ticket) {
    let Some(listed) = host.running.list(ticket.pid()) else {
        host.running.stop(ticket.pid(), Stop::User);
        return;
    };
    let own = Arc::clone(host);
    let ending = host.work.spawn(async move { carry(&own, &ticket, listed).await });
    // Its backend may be waiting for our answer before it takes the last context.
    _ = tokio::time::timeout(WAIT_FOR_RESULT, ending).await;
}
