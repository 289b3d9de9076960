//! The two consumers that all hosts pull from, and making them when they are missing or stuck.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::api::{Api, Failure};
use super::layout::{MOST_QUEUED_RUNS, QUEUE, Stream, TIMERS, nanoseconds};

const NO_CONSUMER: u64 = 10_014;
const TOO_MANY_PENDING: u64 = 10_121;
/// Long enough for a sweep to have cleared away the tickets that are spent.
const STUCK_FOR: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub(crate) struct Consumer {
    pub(super) stream: Stream,
    pub(super) name: &'static str,
    most_pending: u64,
}

/// The consumer that gives out tickets.
pub(crate) const HOSTS: Consumer = Consumer { stream: QUEUE, name: "hosts", most_pending: MOST_QUEUED_RUNS };
/// Gives out timers. One that a host hands back with a delay stays pending until it is due.
pub(crate) const CLOCKS: Consumer = Consumer { stream: TIMERS, name: "clocks", most_pending: 1_000_000 };
/// How long a host may keep a timer without an answer.
pub(crate) const TIMER_COMES_BACK_AFTER: Duration = Duration::from_secs(2);

/// Since when a consumer has left messages undelivered, at this count of deliveries.
#[derive(Default)]
pub(super) struct Stuck(Option<(Instant, u64)>);

pub(super) fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

/// Whether a stream has more than its consumer will ever deliver. Under load this is wrong now and then.
pub(super) fn has_strays(stream: &Value, consumer: &Value) -> bool {
    number(&stream["state"]["messages"]) > number(&consumer["num_pending"]) + number(&consumer["num_ack_pending"])
}

impl Consumer {
    pub(super) fn call(self, api: &Api, verb: &str) -> String {
        format!("CONSUMER.{verb}.{}.{}", self.stream.name, api.marked(self.name))
    }

    /// Makes sure that the consumer is there, and gives its info.
    pub(super) async fn open(self, api: &Api, ack_wait: Duration) -> Result<Value, Failure> {
        match api.call(&self.call(api, "INFO"), Value::Null).await {
            Err(failure) if failure.code() == NO_CONSUMER => self.make(api, ack_wait).await,
            info => info,
        }
    }

    /// After a power cut, a consumer can be ahead of its stream, and pass new messages over. A new one delivers all again.
    pub(super) async fn replace_if_stuck(self, api: &Api, stuck: &mut Stuck, stream: &Value, consumer: &Value) {
        let deliveries = number(&consumer["delivered"]["consumer_seq"]);
        let since = stuck.0.filter(|(_, before)| *before == deliveries).map_or_else(Instant::now, |(since, _)| since);
        stuck.0 = has_strays(stream, consumer).then_some((since, deliveries));
        if stuck.0.take_if(|_| since.elapsed() > STUCK_FOR).is_some() {
            tracing::warn!(stream = self.stream.name, "the consumer leaves tickets undelivered, and is made anew");
            _ = api.call(&self.call(api, "DELETE"), Value::Null).await;
        }
    }

    async fn make(self, api: &Api, ack_wait: Duration) -> Result<Value, Failure> {
        let mut config = json!({
            "durable_name": api.marked(self.name),
            "deliver_policy": "all",
            "ack_policy": "explicit",
            "ack_wait": nanoseconds(ack_wait),
            "max_ack_pending": self.most_pending,
        });
        loop {
            let made = self.set(api, &config).await;
            // The server may have a limit, and the account another. Only the refusal names the server's.
            let allowed: Option<u64> = match &made {
                Err(Failure::Refusal { code: TOO_MANY_PENDING, description, .. }) => {
                    description.rsplit(' ').next().and_then(|last| last.parse().ok())
                }
                _ => None,
            };
            let Some(allowed) = allowed.filter(|allowed| *allowed < number(&config["max_ack_pending"])) else {
                return made;
            };
            let stream = self.stream.name;
            tracing::warn!(
                allowed,
                stream,
                "`max_ack_pending` bounds the durable runs that all hosts can have at once"
            );
            config["max_ack_pending"] = allowed.into();
        }
    }

    pub(super) async fn set(self, api: &Api, config: &Value) -> Result<Value, Failure> {
        api.call(&self.call(api, "DURABLE.CREATE"), json!({"stream_name": self.stream.name, "config": config})).await
    }
}
