//! One look at all that we keep in JetStream, which mends whatever is missing.

use std::collections::HashMap;
use std::time::Duration;

use pointsman_base::{Error, ErrorKind, Setting};
use serde_json::Value;

use super::account::{Account, limit};
use super::api::{Api, Failure, era, error_of};
use super::consumers::{CLOCKS, HOSTS, Stuck, TIMER_COMES_BACK_AFTER, has_strays, number};
use super::layout::{
    HISTORY, INDEX, Layout, NOTICES, OBJECTS, QUEUE, REGISTRY, RESULT_OBJECTS, RESULTS, RUNS, SIGNALS, Stream, TIMERS,
    nanoseconds,
};
use crate::Config;

/// How the store stood at the last look.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Facts {
    /// Each era changes when its stream is made anew.
    pub(crate) journals_era: String,
    pub(crate) registry_era: String,
    pub(crate) objects_era: String,
    pub(crate) queue_era: String,
    /// The consumer's, which all hosts go by.
    pub(crate) takeover_after: Duration,
    pub(crate) tickets: u64,
    pub(crate) untaken_tickets: u64,
    /// It grows by one with each ticket.
    pub(crate) last_ticket: u64,
    /// Whether the queue has more than its consumer will ever deliver. Under load this is wrong now and then.
    pub(crate) has_stray_tickets: bool,
    pub(crate) is_queue_full: bool,
    /// There is one timer for each run that waits.
    pub(crate) timers: u64,
    /// Further timers would not be given out.
    pub(crate) has_too_many_timers: bool,
    /// The runs that have signals.
    pub(crate) signalled: u64,
    /// The runs whose end is yet to be told.
    pub(crate) notices: u64,
    /// The reserve's pieces count too.
    pub(crate) journals: u64,
    /// The last revision among all journals.
    pub(crate) last_revision: u64,
    /// The least of the limits on journals that we can know.
    pub(super) journal_room: Option<u64>,
    /// A stream that is near a limit of its own.
    pub(crate) crowded: Option<&'static str>,
    /// What the account's and the streams' limits leave for any one kind of thing that tenants store, if there are any.
    pub(crate) store_bytes: Option<u64>,
    pub(crate) keep_results: Duration,
    pub(crate) keep_history: Duration,
    pub(crate) history_era: String,
    /// Whether history has anything, or is owed anything.
    pub(crate) has_index: bool,
    pub(super) replicas: u64,
    pub(super) is_clustered: bool,
    /// How many messages one pull may ask of each consumer, by its name.
    pub(super) largest_pulls: [(&'static str, Option<u64>); 2],
}

pub(crate) struct Surveyor {
    layout: Layout,
    takeover_after: Duration,
    may_shorten: bool,
    account: Option<Account>,
    /// When each stream, and the consumer, was made. This host has had its say on the settings of those.
    known: HashMap<&'static str, String>,
    stuck_queue: Stuck,
    stuck_timers: Stuck,
}

/// Whether a stream is too full for new runs. A quarter is left for those that are under way.
fn is_crowded(info: &Value, coming_bytes: u64) -> bool {
    limit(&info["config"]["max_bytes"])
        .is_some_and(|most| number(&info["state"]["bytes"]) + coming_bytes > most / 4 * 3)
}

impl Surveyor {
    pub(crate) fn new(api: &Api, config: &Config) -> Self {
        Self {
            layout: Layout {
                api: api.clone(),
                replicas: config.replicas,
                keep_results: config.keep_results,
                keep_history: config.keep_history,
            },
            takeover_after: config.takeover_after,
            may_shorten: config.shorten_shared_settings,
            account: None,
            known: HashMap::new(),
            stuck_queue: Stuck::default(),
            stuck_timers: Stuck::default(),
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
        let timers = self.open(TIMERS, &account).await?;
        let clocks = CLOCKS.open(&self.layout.api, TIMER_COMES_BACK_AFTER).await;
        let clocks = clocks.map_err(|failure| error_of(failure).about("the timers' consumer"))?;
        let signals = self.open(SIGNALS, &account).await?;
        let notices = self.open(NOTICES, &account).await?;
        let index = self.open(INDEX, &account).await?;
        let history = self.open(HISTORY, &account).await?;
        let lifetime = |info: &Value| limit(&info["config"]["max_age"]).map_or(Duration::MAX, Duration::from_nanos);

        let tickets = number(&queue["state"]["messages"]);
        let journal_limits =
            [limit(&runs["config"]["max_bytes"]), account.storage(number(&runs["config"]["num_replicas"]))];
        let fullness = [
            (RUNS, is_crowded(&runs, 0)),
            (QUEUE, is_crowded(&queue, 0)),
            (TIMERS, is_crowded(&timers, 0)),
            (NOTICES, is_crowded(&notices, 0)),
            (INDEX, is_crowded(&index, 0)),
            (
                RESULTS,
                is_crowded(&results, number(&runs["state"]["bytes"]).min(number(&results["config"]["max_bytes"]) / 2)),
            ),
            (RESULT_OBJECTS, is_crowded(&large_results, 0)),
        ];
        let waiting = number(&timers["state"]["messages"]);
        let replicas = number(&runs["config"]["num_replicas"]);
        // A tenant may put all of its share into any one of these. With an eighth of this figure, it cannot crowd that one.
        let limited = [&objects, &results, &large_results, &runs, &signals, &notices]
            .map(|info| limit(&info["config"]["max_bytes"]));
        let store_bytes =
            limited.into_iter().flatten().map(|bytes| bytes.saturating_mul(3)).chain(account.storage(replicas)).min();
        HOSTS.replace_if_stuck(&self.layout.api, &mut self.stuck_queue, &queue, &consumer).await;
        CLOCKS.replace_if_stuck(&self.layout.api, &mut self.stuck_timers, &timers, &clocks).await;
        self.account = Some(account);
        Ok(Facts {
            journals_era: era(&runs),
            registry_era: era(&registry),
            objects_era: era(&objects),
            queue_era: era(&queue),
            takeover_after: Duration::from_nanos(number(&consumer["config"]["ack_wait"])),
            tickets,
            untaken_tickets: number(&consumer["num_pending"]),
            last_ticket: number(&queue["state"]["last_seq"]),
            has_stray_tickets: has_strays(&queue, &consumer),
            is_queue_full: limit(&queue["config"]["max_msgs"]).is_some_and(|most| tickets >= most),
            timers: waiting,
            has_too_many_timers: limit(&clocks["config"]["max_ack_pending"]).is_some_and(|most| waiting >= most),
            signalled: number(&signals["state"]["num_subjects"]),
            notices: number(&notices["state"]["num_subjects"]),
            journals: number(&runs["state"]["num_subjects"]),
            last_revision: number(&runs["state"]["last_seq"]),
            store_bytes,
            keep_results: lifetime(&results),
            keep_history: lifetime(&history),
            history_era: era(&history),
            has_index: number(&index["state"]["messages"]) > 0,
            replicas,
            is_clustered: replicas > 1 || runs["cluster"]["name"].is_string(),
            largest_pulls: [(HOSTS, &consumer), (CLOCKS, &clocks)]
                .map(|(own, info)| (own.name, limit(&info["config"]["max_batch"]))),
            journal_room: journal_limits.into_iter().flatten().min(),
            crowded: fullness.into_iter().find_map(|(stream, is_crowded)| is_crowded.then_some(stream.name)),
        })
    }

    async fn open(&mut self, stream: Stream, account: &Account) -> Result<Value, Error> {
        let info = self.layout.open(stream, account).await?;
        let mut config = info["config"].clone();
        for (name, value) in stream.essentials(&self.layout.api).as_object().into_iter().flatten() {
            config[name] = value.clone();
        }
        if let Some((setting, own)) = stream.lifetime(&self.layout).filter(|_| self.is_new(stream.name, &info)) {
            let stored = limit(&config["max_age"]);
            if let Some(age) = self.to_set(setting.flag(), stored, own) {
                config["max_age"] = age.into();
                config["duplicate_window"] = age.min(number(&config["duplicate_window"])).into();
            }
        }
        if config != info["config"] {
            let updated = self.layout.api.call_about(stream.name, "UPDATE", config).await;
            updated.map_err(|failure| error_of(failure).about(format!("updating `{}`", stream.name)))?;
        }
        self.know(stream.name, &info);
        Ok(info)
    }

    async fn open_consumer(&mut self) -> Result<Value, Failure> {
        let info = HOSTS.open(&self.layout.api, self.takeover_after).await?;
        let stored = limit(&info["config"]["ack_wait"]);
        let wait = self
            .is_new(HOSTS.name, &info)
            .then(|| self.to_set(Setting::TakeoverAfter.flag(), stored, self.takeover_after));
        let info = match wait.flatten() {
            Some(wait) => {
                let mut config = info["config"].clone();
                config["ack_wait"] = wait.into();
                HOSTS.set(&self.layout.api, &config).await?
            }
            None => info,
        };
        self.know(HOSTS.name, &info);
        Ok(info)
    }

    fn is_new(&self, name: &str, info: &Value) -> bool {
        self.known.get(name) != Some(&era(info))
    }

    fn know(&mut self, name: &'static str, info: &Value) {
        // A server may give a consumer another date when it restarts, and losing one loses nothing.
        if self.known.insert(name, era(info)).is_some_and(|before| before != era(info)) && name != HOSTS.name {
            tracing::error!(stream = name, "a stream was lost with all that it held, and has been made anew");
        }
    }

    /// What to change a time that all hosts share to, in nanoseconds. A shorter one loses results, or has runs taken
    /// from healthy hosts, so it must be asked for. `stored` is `None` for no end.
    fn to_set(&self, setting: &str, stored: Option<u64>, own: Duration) -> Option<u64> {
        let wanted = nanoseconds(own);
        if stored.is_none_or(|stored| stored > wanted) && !self.may_shorten {
            let kept = stored.map_or("for ever".to_owned(), |time| {
                humantime::format_duration(Duration::from_nanos(time)).to_string()
            });
            tracing::warn!(
                kept,
                "{setting} is shorter than the store's, which stays; to shorten it, use {}",
                Setting::ShortenSharedSettings.flag()
            );
            return None;
        }
        (stored != Some(wanted)).then_some(wanted)
    }
}
