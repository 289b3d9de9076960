//! One look at all that we keep in JetStream, which mends whatever is missing.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use pointsman_base::{Error, ErrorKind, Setting};
use serde_json::{Value, json};

use super::account::{Account, limit};
use super::api::{Api, Failure, error_of};
use super::layout::{
    Layout, MOST_QUEUED_RUNS, OBJECTS, QUEUE, REGISTRY, RESULT_OBJECTS, RESULTS, RUNS, Stream, nanoseconds,
};
use crate::Config;

pub(super) const CONSUMER: &str = "hosts";
const NO_CONSUMER: u64 = 10_014;
const TOO_MANY_PENDING: u64 = 10_121;
/// Long enough for a sweep to have cleared away the tickets that are spent.
const STUCK_FOR: Duration = Duration::from_secs(20);

/// How the store stood at the last look.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Facts {
    /// Each changes when its stream is made anew.
    pub(crate) journals_era: String,
    pub(crate) registry_era: String,
    pub(crate) objects_era: String,
    /// The consumer's, which all hosts go by.
    pub(crate) takeover_after: Duration,
    pub(crate) tickets: u64,
    pub(crate) untaken_tickets: u64,
    /// Whether the queue has more than its consumer will ever deliver. Under load this is wrong now and then.
    pub(crate) has_stray_tickets: bool,
    pub(crate) is_queue_full: bool,
    /// The reserve's pieces count too.
    pub(crate) journals: u64,
    /// The least of the limits on journals that we can know.
    pub(super) journal_room: Option<u64>,
    /// A stream that is near a limit of its own.
    pub(crate) crowded: Option<&'static str>,
}

pub(crate) struct Surveyor {
    layout: Layout,
    takeover_after: Duration,
    may_shorten: bool,
    account: Option<Account>,
    /// When each stream, and the consumer, was made. This host has had its say on the settings of those.
    known: HashMap<&'static str, String>,
    /// Since when there have been stray tickets, with the consumer at this count of deliveries.
    stuck: Option<(Instant, u64)>,
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
}

pub(super) fn era(info: &Value) -> String {
    info["created"].as_str().unwrap_or_default().to_owned()
}

/// A quarter is left for the runs that are under way.
fn is_crowded(info: &Value, coming_bytes: u64) -> bool {
    limit(&info["config"]["max_bytes"])
        .is_some_and(|most| number(&info["state"]["bytes"]) + coming_bytes > most / 4 * 3)
}

impl Surveyor {
    pub(crate) fn new(api: &Api, config: &Config) -> Self {
        Self {
            layout: Layout { api: api.clone(), replicas: config.replicas, keep_results: config.keep_results },
            takeover_after: config.takeover_after,
            may_shorten: config.shorten_shared_settings,
            account: None,
            known: HashMap::new(),
            stuck: None,
        }
    }

    pub(crate) async fn look(&mut self) -> Result<Facts, Error> {
        let account = match self.account.take() {
            Some(account) => account,
            None => Account::ask(&self.layout.api).await.map_err(|why| match why.kind {
                // Runs must not fall back on memory because the servers that have JetStream are down.
                ErrorKind::NoJetStream if !self.known.is_empty() => Error::unavailable("JetStream no longer answers"),
                _ => why,
            })?,
        };
        let registry = self.open(REGISTRY, &account).await?;
        let objects = self.open(OBJECTS, &account).await?;
        let results = self.open(RESULTS, &account).await?;
        let large_results = self.open(RESULT_OBJECTS, &account).await?;
        let runs = self.open(RUNS, &account).await?;
        let queue = self.open(QUEUE, &account).await?;
        let consumer = self.open_consumer().await.map_err(|failure| error_of(failure).about("the queue's consumer"))?;

        let tickets = number(&queue["state"]["messages"]);
        let journal_limits =
            [limit(&runs["config"]["max_bytes"]), account.storage(number(&runs["config"]["num_replicas"]))];
        let fullness = [
            (RUNS, is_crowded(&runs, 0)),
            (QUEUE, is_crowded(&queue, 0)),
            (
                RESULTS,
                is_crowded(&results, number(&runs["state"]["bytes"]).min(number(&results["config"]["max_bytes"]) / 2)),
            ),
            (RESULT_OBJECTS, is_crowded(&large_results, 0)),
        ];
        let has_stray_tickets = tickets > number(&consumer["num_pending"]) + number(&consumer["num_ack_pending"]);
        self.replace_if_stuck(&consumer, has_stray_tickets).await;
        self.account = Some(account);
        Ok(Facts {
            journals_era: era(&runs),
            registry_era: era(&registry),
            objects_era: era(&objects),
            takeover_after: Duration::from_nanos(number(&consumer["config"]["ack_wait"])),
            tickets,
            untaken_tickets: number(&consumer["num_pending"]),
            has_stray_tickets,
            is_queue_full: limit(&queue["config"]["max_msgs"]).is_some_and(|most| tickets >= most),
            journals: number(&runs["state"]["num_subjects"]),
            journal_room: journal_limits.into_iter().flatten().min(),
            crowded: fullness.into_iter().find_map(|(stream, is_crowded)| is_crowded.then_some(stream.name)),
        })
    }

    async fn open(&mut self, stream: Stream, account: &Account) -> Result<Value, Error> {
        let info = self.layout.open(stream, account).await?;
        let mut config = info["config"].clone();
        for (name, value) in stream.essentials().as_object().into_iter().flatten() {
            config[name] = value.clone();
        }
        if self.is_new(stream.name, &info) && stream.expires() {
            let stored = limit(&config["max_age"]);
            if let Some(age) = self.to_set(Setting::KeepResults, stored, self.layout.keep_results) {
                config["max_age"] = age.into();
                config["duplicate_window"] = age.min(number(&config["duplicate_window"])).into();
            }
        }
        if config != info["config"] {
            let updated = self.layout.api.call(&format!("STREAM.UPDATE.{}", stream.name), config).await;
            updated.map_err(|failure| error_of(failure).about(format!("updating `{}`", stream.name)))?;
        }
        self.know(stream.name, &info);
        Ok(info)
    }

    async fn open_consumer(&mut self) -> Result<Value, Failure> {
        let info = match self.layout.api.call(&format!("CONSUMER.INFO.{}.{CONSUMER}", QUEUE.name), Value::Null).await {
            Err(failure) if failure.code() == NO_CONSUMER => self.make_consumer().await?,
            info => info?,
        };
        let stored = limit(&info["config"]["ack_wait"]);
        let wait =
            self.is_new(CONSUMER, &info).then(|| self.to_set(Setting::TakeoverAfter, stored, self.takeover_after));
        let info = match wait.flatten() {
            Some(wait) => {
                let mut config = info["config"].clone();
                config["ack_wait"] = wait.into();
                self.set_consumer(&config).await?
            }
            None => info,
        };
        self.know(CONSUMER, &info);
        Ok(info)
    }

    /// After a power cut, a consumer can be ahead of its stream, and pass new tickets over. A new one delivers all again.
    async fn replace_if_stuck(&mut self, consumer: &Value, has_stray_tickets: bool) {
        let deliveries = number(&consumer["delivered"]["consumer_seq"]);
        let since =
            self.stuck.filter(|(_, before)| *before == deliveries).map_or_else(Instant::now, |(since, _)| since);
        self.stuck = has_stray_tickets.then_some((since, deliveries));
        if self.stuck.take_if(|_| since.elapsed() > STUCK_FOR).is_some() {
            tracing::warn!("the queue's consumer leaves tickets undelivered, and is made anew");
            _ = self.layout.api.call(&format!("CONSUMER.DELETE.{}.{CONSUMER}", QUEUE.name), Value::Null).await;
        }
    }

    async fn make_consumer(&self) -> Result<Value, Failure> {
        let mut config = json!({
            "durable_name": CONSUMER,
            "deliver_policy": "all",
            "ack_policy": "explicit",
            "ack_wait": nanoseconds(self.takeover_after),
            "max_ack_pending": MOST_QUEUED_RUNS,
        });
        loop {
            let made = self.set_consumer(&config).await;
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
            tracing::warn!(allowed, "`max_ack_pending` bounds the durable runs that all hosts can have at once");
            config["max_ack_pending"] = allowed.into();
        }
    }

    async fn set_consumer(&self, config: &Value) -> Result<Value, Failure> {
        let call = format!("CONSUMER.DURABLE.CREATE.{}.{CONSUMER}", QUEUE.name);
        self.layout.api.call(&call, json!({"stream_name": QUEUE.name, "config": config})).await
    }

    fn is_new(&self, name: &str, info: &Value) -> bool {
        self.known.get(name) != Some(&era(info))
    }

    fn know(&mut self, name: &'static str, info: &Value) {
        // A server may give a consumer another date when it restarts, and losing one loses nothing.
        if self.known.insert(name, era(info)).is_some_and(|before| before != era(info)) && name != CONSUMER {
            tracing::error!(stream = name, "a stream was lost with all that it held, and has been made anew");
        }
    }

    /// What to change a time that all hosts share to, in nanoseconds. A shorter one loses results, or has runs taken
    /// from healthy hosts, so it must be asked for. `stored` is `None` for no end.
    fn to_set(&self, setting: Setting, stored: Option<u64>, own: Duration) -> Option<u64> {
        let wanted = nanoseconds(own);
        if stored.is_none_or(|stored| stored > wanted) && !self.may_shorten {
            let kept = stored.map_or("for ever".to_owned(), |time| {
                humantime::format_duration(Duration::from_nanos(time)).to_string()
            });
            tracing::warn!(
                kept,
                "{setting} is shorter than the store's, which stays; to shorten it, use {}",
                Setting::ShortenSharedSettings
            );
            return None;
        }
        (stored != Some(wanted)).then_some(wanted)
    }
}
