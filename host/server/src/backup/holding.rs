//! Hosts shorten no journal while a backup is made.
//!
//! A snapshot ends where its stream did as it began, but it lacks what is removed while it is read. A run that stored a
//! new checkpoint and removed the old one meanwhile would have neither in it.

use std::sync::Arc;
use std::time::Duration;

use async_nats::{Client, Request, RequestErrorKind};
use futures_util::StreamExt;
use pointsman_base::Error;

use crate::host::shared::Shared;

const BACKING_UP: &str = "pointsman.hosts.backup";
/// A backup listens here, and need not answer.
const IS_ONE_UNDER_WAY: &str = "pointsman.hosts.starting";
const SAY_EVERY: Duration = Duration::from_millis(200);
/// A backup that dies is forgotten after this long.
const HOLD_FOR: Duration = Duration::from_secs(10);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);

pub(crate) async fn listen_for_backups(host: &Arc<Shared>) -> Result<(), Error> {
    let (host, bus) = (Arc::clone(host), host.bus()?.clone());
    let mut words = bus.client.subscribe(BACKING_UP).await.map_err(Error::unavailable)?;
    // A host that has just started must not miss a backup. Where there is none, the server says so at once.
    let asked = bus.client.send_request(IS_ONE_UNDER_WAY, Request::new().timeout(Some(2 * SAY_EVERY))).await;
    if !asked.is_err_and(|why| why.kind() == RequestErrorKind::NoResponders) {
        host.jetstream.keep_journals_whole(2 * SAY_EVERY);
    }
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
        while let Some(word) = words.next().await {
            host.jetstream.keep_journals_whole(HOLD_FOR);
            if let Some(inbox) = word.reply.filter(|inbox| bus.may_reply_to(inbox)) {
                _ = bus.client.publish(inbox, "".into()).await;
            }
        }
    }));
    Ok(())
}

/// Does the work while hosts hold still.
pub(super) async fn while_held<T>(client: &Client, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let _present = client.subscribe(IS_ONE_UNDER_WAY).await.map_err(Error::unavailable)?;
    // A server drops in silence what a user may not publish, so the first word must be answered if there are hosts.
    match client.send_request(BACKING_UP, Request::new().timeout(Some(ANSWER_WITHIN))).await {
        Err(why) if why.kind() != RequestErrorKind::NoResponders => {
            return Err(Error::unavailable(format!(
                "no host answers `{BACKING_UP}`; may this user publish there? ({why})"
            )));
        }
        _ => {}
    }
    // The other hosts hear of it meanwhile, and a removal that was on its way lands.
    let mut work = std::pin::pin!(async {
        tokio::time::sleep(2 * SAY_EVERY).await;
        work.await
    });
    loop {
        match tokio::time::timeout(SAY_EVERY, &mut work).await {
            Ok(done) => return done,
            Err(_) => client.publish(BACKING_UP, "".into()).await.map_err(Error::unavailable)?,
        }
    }
}
