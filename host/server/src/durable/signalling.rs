//! Getting a signal to its run: in the store, in this host's memory, or in another's.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::peers::{MOST_KEPT_SIGNALS, Signal};
use pointsman_store::{Sending, Sent};
use pointsman_wire::signals::{FORWARDED, send};
use sha2::{Digest, Sha256};

use super::results::not_stored;
use crate::jetstream::error_of;
use crate::runs::write_letter;
use crate::shared::Shared;

/// Every host hears this, and the one that has the run looks for its signals.
const NUDGE: &str = "pointsman.hosts.nudge";
const WAIT_FOR_HOLDER: Duration = Duration::from_secs(3);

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

pub(crate) async fn signal(host: &Shared, pid: &str, signal: Signal) -> Result<(), Error> {
    if let Some(mailbox) = host.running.mailbox_in_memory(pid) {
        return mailbox.post(signal);
    }
    let refusal = match store(host, pid, &signal).await {
        Ok(Sent::Stored) => return Ok(()),
        Ok(Sent::StoredForHost) => {
            // If this is lost, that host looks at its next beat.
            _ = host.bus()?.client.publish(NUDGE, pid.to_owned().into()).await;
            return Ok(());
        }
        Ok(Sent::TooLate) => return Err(Signal::too_late(pid)),
        Ok(Sent::TooMany) => return Err(Signal::too_many()),
        Ok(Sent::Unknown) => not_stored(pid),
        Err(why) if why.kind == ErrorKind::NoJetStream => not_stored(pid),
        Err(why) => why,
    };
    let Some(bus) = &host.bus else { return Err(refusal) };
    let is_taken = send((&bus.client, bus.connections.new_inbox()), FORWARDED, pid, &signal, WAIT_FOR_HOLDER).await?;
    is_taken.then_some(()).ok_or(refusal)
}

async fn store(host: &Shared, pid: &str, signal: &Signal) -> Result<Sent, Error> {
    let body = write_letter(signal);
    host.jetstream.facts().await?;
    let room = host.jetstream.api.largest_message();
    if body.len() > room {
        let why = format!("the signal is larger than {room} bytes, which is half of the server's `max_payload`");
        return Err(Error::of(ErrorKind::Limit, why));
    }
    let key = signal.id.as_ref().map(|id| format!("{:.32x}", Sha256::digest(format!("{}\n{id}", signal.name))));
    let sending = Sending { pid, key: key.as_deref(), body: &body, most_kept: MOST_KEPT_SIGNALS as u64 };
    host.store().signal(sending).await.map_err(error_of)
}
