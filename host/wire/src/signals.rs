//! Signals over NATS: sending one, and hearing those for a run that is kept in memory.

use std::time::Duration;

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{Client, HeaderMap, Message, Request, RequestErrorKind};
use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::peers::{Listener, Listening, Postbox, Signal};
use pointsman_flow::subject;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::oneshot;

use crate::connections::Connections;
use crate::server::{connected, round_trip};

/// What clients send to, with the pid and the signal's name after it.
pub const SIGNAL: &str = "pointsman.signal.";
/// A host that has no such run stored passes its signal on to the other hosts below this subject.
pub const FORWARDED: &str = "pointsman.hosts.signal.";
/// The hosts' queue group, which is also the default of every NATS micro library. So a signal goes to a run or to one
/// host, never both.
pub const QUEUE_GROUP: &str = "q";
/// In this header, a host tells another who sent a signal.
const SENDER: &str = "Pointsman-Sender";

#[derive(Deserialize)]
struct Reply {
    error: Option<Refusal>,
}

#[derive(Deserialize)]
struct Refusal {
    kind: ErrorKind,
    message: String,
}

/// Sends a signal below one of the two prefixes, and has the answer come to this inbox. It returns false if nobody
/// listens there.
pub async fn send(
    (client, inbox): (&Client, String),
    prefix: &str,
    pid: &str,
    signal: &Signal,
    patience: Duration,
) -> Result<bool, Error> {
    subject::check_plain(pid)?;
    let mut headers = HeaderMap::new();
    if let Some(id) = &signal.id {
        subject::check_header("Nats-Msg-Id", id)?;
        headers.insert(NATS_MESSAGE_ID, id.as_str());
    }
    if prefix == FORWARDED && !signal.sender.is_unknown() {
        headers.insert(SENDER, json!(signal.sender).to_string());
    }
    let request = Request::new().payload(signal.body.clone().into()).headers(headers).inbox(inbox).timeout(None);
    let asked = async {
        connected(client).await;
        client.send_request(format!("{prefix}{pid}.{}", signal.name), request).await
    };
    let unanswered = |_| Error::unavailable(format!("the signal got no answer in {patience:?}, and may yet arrive"));
    let reply = match tokio::time::timeout(patience, asked).await.map_err(unanswered)? {
        Err(why) if why.kind() == RequestErrorKind::NoResponders => return Ok(false),
        reply => reply.map_err(Error::unavailable)?,
    };
    let Reply { error } = serde_json::from_slice(&reply.payload).map_err(Error::unavailable)?;
    error.map_or(Ok(true), |Refusal { kind, message }| Err(Error::of(kind, message)))
}

/// Passes on the signals for this pid that come below these prefixes.
pub fn listen(connections: &Connections, prefixes: &'static [&str], pid: &str, postbox: Postbox) -> Listener {
    let (connections, pid) = (connections.clone(), pid.to_owned());
    Box::pin(async move {
        let client = connections.own_client().clone();
        let mut subscriptions = Vec::new();
        for prefix in prefixes.iter().filter(|_| subject::check_plain(&pid).is_ok()) {
            subscriptions.extend(client.queue_subscribe(format!("{prefix}{pid}.*"), QUEUE_GROUP.to_owned()).await);
        }
        // Whoever learns the pid from the run's first request may signal at once.
        round_trip(&client).await;
        let (guard, dropped) = oneshot::channel::<()>();
        let mut messages = futures_util::stream::select_all(subscriptions).take_until(dropped);
        let task = tokio::spawn(async move {
            while let Some(message) = messages.next().await {
                if message.reply.as_ref().is_some_and(|inbox| !connections.inboxes().includes(inbox)) {
                    continue;
                }
                let posted = async { postbox(read(&message)?).await };
                let reply = match posted.await {
                    Ok(()) => json!({"pid": pid}),
                    Err(why) => json!({"error": why}),
                };
                if let Some(inbox) = message.reply {
                    _ = client.publish(inbox, reply.to_string().into()).await;
                }
            }
            round_trip(&client).await;
        });
        let close = Box::pin(async move {
            drop(guard);
            _ = task.await;
        });
        Listening { close }
    })
}

/// The signal in a message, whose subject ends with its name.
pub fn read(message: &Message) -> Result<Signal, Error> {
    let id = message.headers.as_ref().and_then(|headers| headers.get(NATS_MESSAGE_ID)).map(ToString::to_string);
    let mut signal = Signal::new(message.subject.rsplit('.').next().unwrap_or_default(), &message.payload, id)?;
    // Any client can write the header, but only hosts may publish to this subject.
    let sender = message.headers.as_ref().and_then(|headers| headers.get(SENDER));
    if let Some(sender) = sender.filter(|_| message.subject.starts_with(FORWARDED)) {
        signal.sender = serde_json::from_str(sender.as_str()).map_err(Error::input)?;
    }
    Ok(signal)
}

/// Sends a durable run a signal by way of whichever host answers, and returns once the run has it.
pub async fn send_signal(client: &Client, pid: &str, signal: &Signal) -> Result<(), Error> {
    const ANSWER_WITHIN: Duration = Duration::from_secs(30);
    let unanswered = "no host answers on this NATS server, so the signal was not sent; send it again once one is up";
    let is_taken = send((client, client.new_inbox()), SIGNAL, pid, signal, ANSWER_WITHIN).await?;
    is_taken.then_some(()).ok_or_else(|| Error::unavailable(unanswered))
}
