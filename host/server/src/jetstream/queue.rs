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
use pointsman_base::lock;

/// A server says when a pull is over, unless it has died, or is a 2.9 that had a message for it just then.
const OVER_WITHIN: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(2);
const PULL_IS_OVER: u16 = 408;
/// A cluster that elects a leader fails pulls for less than this.
const ALARM_AFTER: Duration = Duration::from_secs(5);

/// One request for tickets.
pub(crate) struct Pull {
    client: Client,
    /// The subscription, which is dropped when the pull is over.
    messages: Option<Subscriber>,
    left: usize,
    deadline: Instant,
    /// The queue or its consumer did not answer as it should.
    pub(crate) has_failed: bool,
    /// What the server said then.
    complaint: String,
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
        let allowed =
            self.known_facts().and_then(|facts| facts.largest_pulls.iter().find(|(name, _)| *name == consumer.name)?.1);
        let most = allowed.map_or(most, |allowed| most.min(allowed as usize));
        let inbox = client.new_inbox();
        let messages = client.subscribe(inbox.clone()).await.ok()?;
        let subject = self.api.subject(&consumer.call(&self.api, "MSG.NEXT"));
        let request = json!({"batch": most, "expires": nanoseconds(lasts)}).to_string();
        client.publish_with_reply(subject, inbox, request.into()).await.ok()?;
        Some(Pull {
            client,
            messages: Some(messages),
            left: most,
            deadline: Instant::now() + lasts + OVER_WITHIN,
            has_failed: false,
            complaint: String::new(),
        })
    }

    /// Notes how a pull has ended. After a failure, the keeper looks into the cause.
    pub(crate) fn conclude(&self, consumer: Consumer, pull: &Pull) {
        let mut failing = lock(&self.failing_pulls);
        if pull.has_failed {
            failing
                .entry(consumer.name)
                .or_insert_with(|| (Instant::now(), String::new()))
                .1
                .clone_from(&pull.complaint);
            self.trouble.notify_one();
        } else {
            failing.remove(consumer.name);
        }
    }

    /// The cause, if every pull from some consumer has failed for a while.
    pub(crate) fn failing_pulls(&self) -> Option<String> {
        let failing = lock(&self.failing_pulls);
        let (name, (_, why)) = failing.iter().find(|(_, (since, _))| since.elapsed() > ALARM_AFTER)?;
        Some(format!("the consumer `{name}` refuses every pull: {why}"))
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
        let message = message?;
        if let Some(status) = message.status.filter(|_| self.has_failed) {
            self.complaint = format!("{status} {}", message.description.as_deref().unwrap_or_default());
        }
        Delivery::of(&self.client, message)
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
