//! Stopping a run, whichever host has it.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::Stop;

use crate::shared::Shared;
use crate::store;

/// Every host hears this, and the one that has the run answers.
const STOP: &str = "pointsman.hosts.stop";

pub(crate) async fn listen(host: &Arc<Shared>) -> Result<(), Error> {
    let mut stops = host.client.subscribe(STOP).await.map_err(Error::unavailable)?;
    let host = Arc::clone(host);
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        while let Some(message) = stops.next().await {
            let was_here = host.running.stop(&String::from_utf8_lossy(&message.payload), Stop::User);
            if let Some(inbox) = message.reply.filter(|inbox| was_here && host.may_reply_to(inbox)) {
                _ = host.client.publish(inbox, "".into()).await;
            }
        }
    }));
    Ok(())
}

pub(crate) async fn stop(host: &Shared, pid: &str) -> Result<(), Error> {
    let is_stored = store::note_stop(&host.jetstream, pid).await;
    let ask = async_nats::Request::new()
        .payload(pid.to_owned().into())
        .inbox(host.connections.new_inbox())
        .timeout(Some(Duration::from_millis(500)));
    if host.running.stop(pid, Stop::User) || host.client.send_request(STOP, ask).await.is_ok() || is_stored? {
        return Ok(());
    }
    Err(Error::of(ErrorKind::NotFound, format!("no run `{pid}` is under way")))
}
