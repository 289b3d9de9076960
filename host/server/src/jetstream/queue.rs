//! Asking for tickets or timers, and answering for each.

use std::time::Duration;

use async_nats::{Client, Message, Subject, Subscriber};
use futures_util::StreamExt;
use pointsman_wire::connected;
use serde_json::json;
use tokio::time::Instant;

use super::consumers::Consumer;
use super::handle::JetStream;
use super::layout::{QUEUE, nanoseconds};

/// A server says when a pull is over, unless it has died, or is a 2.9 that had a message for it just then.
const OVER_WITHIN: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(2);
const PULL_IS_OVER: u16 = 408;

/// One request for tickets.
pub(crate) struct Pull {
    client: Client,
    /// Until it is over.
    messages: Option<Subscriber>,
    left: usize,
    deadline: Instant,
    /// The queue or its consumer did not answer as it should.
    pub(crate) has_failed: bool,
}

#[derive(Clone)]
pub(crate) struct Delivery {
    client: Client,
    reply: Subject,
    pub(crate) ticket: Vec<u8>,
}

pub(crate) enum Verdict {
    Done,
    StillWorking,
    ComeBackIn(Duration),
}

impl JetStream {
    pub(crate) async fn pull(&self, consumer: Consumer, most: usize, lasts: Duration) -> Option<Pull> {
        let client = self.api.client.clone()?;
        tokio::time::timeout(lasts, connected(&client)).await.ok()?;
        let inbox = client.new_inbox();
        let messages = client.subscribe(inbox.clone()).await.ok()?;
        let subject = self.api.subject(&consumer.call("MSG.NEXT"));
        let request = json!({"batch": most, "expires": nanoseconds(lasts)}).to_string();
        client.publish_with_reply(subject, inbox, request.into()).await.ok()?;
        Some(Pull {
            client,
            messages: Some(messages),
            left: most,
            deadline: Instant::now() + lasts + OVER_WITHIN,
            has_failed: false,
        })
    }
}

impl Pull {
    pub(crate) async fn next(&mut self) -> Option<Delivery> {
        self.left = self.left.checked_sub(1)?;
        let Ok(message) = tokio::time::timeout_at(self.deadline, self.messages.as_mut()?.next()).await else {
            tokio::spawn(tokio::time::timeout(GRACE, hand_back(self.client.clone(), self.messages.take()?)));
            return None;
        };
        self.has_failed =
            message.as_ref().is_none_or(|message| message.status.is_some_and(|code| code.as_u16() != PULL_IS_OVER));
        Delivery::of(&self.client, message?)
    }
}

/// What comes after all for a pull that was given up.
async fn hand_back(client: Client, mut messages: Subscriber) {
    while let Some(delivery) = messages.next().await.and_then(|message| Delivery::of(&client, message)) {
        delivery.answer(Verdict::ComeBackIn(Duration::ZERO)).await;
    }
}

impl Delivery {
    fn of(client: &Client, message: Message) -> Option<Self> {
        let reply = message.reply.filter(|_| message.status.is_none())?;
        Some(Self { client: client.clone(), reply, ticket: message.payload.into() })
    }

    /// How often this ticket has come, this time included.
    pub(crate) fn count(&self) -> u32 {
        // `$JS.ACK.[<domain>.<account>.]<stream>.<consumer>.<count>.…`
        let mut tokens = self.reply.split('.').skip_while(|token| *token != QUEUE.name);
        tokens.nth(2).and_then(|count| count.parse().ok()).unwrap_or(1)
    }

    /// An answer that gets lost only has the ticket come round again.
    pub(crate) async fn answer(&self, verdict: Verdict) {
        let text = match verdict {
            Verdict::Done => "+ACK".to_owned(),
            Verdict::StillWorking => "+WPI".to_owned(),
            Verdict::ComeBackIn(Duration::ZERO) => "-NAK".to_owned(),
            Verdict::ComeBackIn(delay) => format!("-NAK {}", json!({"delay": nanoseconds(delay)})),
        };
        _ = tokio::time::timeout(GRACE, self.client.publish(self.reply.clone(), text.into())).await;
    }
}
