//! Our streams, and making those that are missing.

use std::time::{Duration, SystemTime};

use pointsman_base::{Error, Setting};
use serde_json::{Value, json};

use super::account::Account;
use super::api::{Api, Failure, NO_ROOM, NO_STREAM, error_of};

pub(super) const MOST_QUEUED_RUNS: u64 = 100_000;
pub(super) const NAME_IN_USE: u64 = 10_058;
/// The server is in no cluster, or the account has no tier for that many.
const NO_REPLICAS: [u64; 2] = [10_074, 10_120];
pub(super) const NO_PEERS: u64 = 10_005;
const FEWEST_BYTES: u64 = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Stream {
    pub(crate) name: &'static str,
    /// What its subjects start with.
    pub(crate) prefix: &'static str,
    /// Its percentage of the account's storage, where each stream must have a limit.
    percent: u64,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Queue,
    Timers,
    /// Journals, and also signals and notices. A subject has several messages, which stay until they are removed.
    Journals,
    Results,
    /// The registry, and also the index of history. Each subject has one message, which stays until it is removed.
    Registry,
    History,
    Objects {
        expire: bool,
    },
}

const fn stream(name: &'static str, prefix: &'static str, percent: u64, kind: Kind) -> Stream {
    Stream { name, prefix, percent, kind }
}

pub(crate) const QUEUE: Stream = stream("POINTSMAN_QUEUE", "pointsman.store.queue.", 4, Kind::Queue);
pub(super) const RUNS: Stream = stream("POINTSMAN_RUNS", "pointsman.store.run.", 23, Kind::Journals);
pub(crate) const RESULTS: Stream = stream("POINTSMAN_RESULTS", "pointsman.store.result.", 27, Kind::Results);
pub(crate) const TIMERS: Stream = stream("POINTSMAN_TIMERS", "pointsman.store.timer.", 3, Kind::Timers);
pub(super) const SIGNALS: Stream = stream("POINTSMAN_SIGNALS", "pointsman.store.signal.", 2, Kind::Journals);
pub(crate) const NOTICES: Stream = stream("POINTSMAN_NOTICES", "pointsman.store.notice.", 3, Kind::Journals);
pub(crate) const HISTORY: Stream = stream("POINTSMAN_HISTORY", "pointsman.store.history.", 6, Kind::History);
pub(crate) const INDEX: Stream = stream("POINTSMAN_INDEX", "pointsman.store.index.", 1, Kind::Registry);
pub(crate) const RECEIPTS: &str = "pointsman.store.receipt.";
pub(super) const STOPS: &str = "pointsman.store.stop.";
pub(crate) const REGISTRY: Stream = stream("POINTSMAN_REGISTRY", "pointsman.store.registry.", 1, Kind::Registry);
pub(super) const OBJECTS: Stream =
    stream("OBJ_pointsman-objects", "$O.pointsman-objects.", 15, Kind::Objects { expire: false });
pub(super) const RESULT_OBJECTS: Stream =
    stream("OBJ_pointsman-results", "$O.pointsman-results.", 10, Kind::Objects { expire: true });
/// Only format 1 wrote to this stream, so it is never made.
pub(crate) const STATE_OBJECTS: Stream =
    stream("OBJ_pointsman-states", "$O.pointsman-states.", 0, Kind::Objects { expire: false });

/// What a backup has, in the order in which it is copied. Tickets and timers are made anew from the journals.
///
/// A run's signals, objects and note go only once it has its result, so they come before the results. Its notice and its
/// result's objects are stored before the result, and its entry in history before its note goes, so those come later.
pub(crate) const BACKED_UP: [Stream; 10] =
    [RUNS, SIGNALS, STATE_OBJECTS, REGISTRY, OBJECTS, INDEX, RESULTS, RESULT_OBJECTS, NOTICES, HISTORY];

/// Turns any text into one token of a subject.
pub(crate) fn token(text: &str) -> String {
    const KEPT: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_');
    percent_encoding::utf8_percent_encode(text, KEPT).to_string()
}

/// The token for the tenant with this prefix. No other is like the operator's.
pub(crate) fn owner_token(prefix: &str) -> String {
    prefix.strip_suffix('.').map_or("~".to_owned(), token)
}

/// The prefix of the tenant with this token.
pub(crate) fn prefix_for(owner: &str) -> String {
    if owner == owner_token("") { String::new() } else { format!("{}.", untoken(owner)) }
}

/// The text that [`token`] was given.
pub(crate) fn untoken(token: &str) -> String {
    percent_encoding::percent_decode_str(token).decode_utf8_lossy().into_owned()
}

pub(super) fn nanoseconds(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX).min(i64::MAX.cast_unsigned())
}

impl Stream {
    /// The setting that says how long it keeps a message, if it does not keep them for good.
    pub(super) fn lifetime(self, layout: &Layout) -> Option<(Setting, Duration)> {
        match self.kind {
            Kind::Results | Kind::Objects { expire: true } => Some((Setting::KeepResults, layout.keep_results)),
            Kind::History => Some((Setting::KeepHistory, layout.keep_history)),
            _ => None,
        }
    }

    /// What we rely on, and so set again on a stream that is there already. Only history may drop the old when it is full.
    pub(super) fn essentials(self, api: &Api) -> Value {
        let mut essentials = self.plain_essentials();
        for subject in essentials["subjects"].as_array_mut().into_iter().flatten() {
            *subject = api.stored_subject(subject.as_str().unwrap_or_default()).into();
        }
        essentials
    }

    fn plain_essentials(self) -> Value {
        let all = format!("{}>", self.prefix);
        match self.kind {
            // Format 1 has all its tickets on one subject.
            Kind::Queue => json!({"discard": "new", "subjects": [self.prefix.trim_end_matches('.'), all]}),
            Kind::Timers | Kind::Journals => json!({"discard": "new", "subjects": [all], "max_msgs_per_subject": -1}),
            Kind::Results => {
                json!({"discard": "new", "subjects": [all, format!("{STOPS}>"), format!("{RECEIPTS}>")], "max_msgs_per_subject": 1})
            }
            Kind::Registry => json!({"discard": "new", "subjects": [all], "max_msgs_per_subject": 1}),
            Kind::History => json!({"discard": "old", "subjects": [all], "max_msgs_per_subject": -1}),
            Kind::Objects { .. } => {
                json!({"discard": "new", "subjects": (["C", "M"].map(|part| format!("{}{part}.>", self.prefix)))})
            }
        }
    }

    fn config(self, layout: &Layout) -> Value {
        let api = &layout.api;
        let mut config = self.essentials(api);
        config["name"] = api.stream_name(self.name).into();
        config["storage"] = "file".into();
        config["max_age"] = self.lifetime(layout).map_or(0, |(_, time)| nanoseconds(time)).into();
        config["retention"] =
            if matches!(self.kind, Kind::Queue | Kind::Timers) { "workqueue" } else { "limits" }.into();
        match self.kind {
            Kind::Objects { .. } => {
                config["allow_rollup_hdrs"] = true.into();
                config["allow_direct"] = true.into();
            }
            // So that no revision of a lost stream means anything in the next. Servers before 2.10 ignore it.
            Kind::Queue | Kind::Timers | Kind::Journals => {
                config["first_seq"] = (nanoseconds(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()) / 1_000).into()
            }
            Kind::Results | Kind::Registry | Kind::History => {}
        }
        if self.kind == Kind::Queue {
            config["max_msgs"] = MOST_QUEUED_RUNS.into();
        }
        config
    }
}

/// How streams are made.
pub(crate) struct Layout {
    pub(crate) api: Api,
    pub(crate) replicas: Option<usize>,
    pub(crate) keep_results: Duration,
    pub(crate) keep_history: Duration,
}

impl Layout {
    /// For a client that makes no stream whose messages expire.
    pub(crate) fn of_client(api: Api, replicas: Option<usize>) -> Self {
        Self { api, replicas, keep_results: Duration::ZERO, keep_history: Duration::ZERO }
    }
    /// Opens the registry's streams alone, for a client that only pushes.
    pub(crate) async fn open_registry(&self) -> Result<(), Error> {
        let account = Account::ask(&self.api).await?;
        self.open(REGISTRY, &account).await?;
        self.open(OBJECTS, &account).await.map(drop)
    }

    /// Whether the registry's streams exist. It is for clients that only read or change what was pushed, and so have no
    /// say in how the streams are made.
    pub(crate) async fn has_registry(&self) -> Result<bool, Error> {
        Account::ask(&self.api).await?;
        let info = self.api.stream_info(REGISTRY.name).await.map_err(|why| error_of(why).about(REGISTRY.name))?;
        Ok(info.inspect(|info| self.api.learn_version_from(info)).is_some())
    }

    /// The stream's info, once it is there.
    pub(super) async fn open(&self, stream: Stream, account: &Account) -> Result<Value, Error> {
        let info = async || self.api.call_about(stream.name, "INFO", Value::Null).await;
        let found = match info().await {
            Err(failure) if failure.code() == NO_STREAM => match self.make(stream, account).await {
                Err(failure) if failure.code() == NAME_IN_USE => info().await,
                Err(failure @ Failure::Refusal { .. }) => {
                    let is_about_replicas = NO_REPLICAS.contains(&failure.code()) || failure.code() == NO_PEERS;
                    let hint =
                        if is_about_replicas { format!(" ({})", Setting::Replicas.flag()) } else { String::new() };
                    return Err(error_of(failure).about(format!("cannot make `{}`{hint}", stream.name)));
                }
                made => made,
            },
            found => found,
        };
        found.inspect(|info| self.api.learn_version_from(info)).map_err(|failure| error_of(failure).about(stream.name))
    }

    /// Makes a stream with three replicas, unless there is no cluster. A server's own greeting cannot tell, as a leaf
    /// node names a cluster too.
    async fn make(&self, stream: Stream, account: &Account) -> Result<Value, Failure> {
        match self.make_with(stream, self.replicas.unwrap_or(3) as u64, account).await {
            Err(failure) if self.replicas.is_none() && NO_REPLICAS.contains(&failure.code()) => {
                self.make_with(stream, 1, account).await
            }
            made => made,
        }
    }

    async fn make_with(&self, stream: Stream, replicas: u64, account: &Account) -> Result<Value, Failure> {
        let mut config = stream.config(self);
        config["num_replicas"] = replicas.into();
        let mut max_bytes = account.max_bytes(replicas, stream.percent);
        loop {
            config["max_bytes"] = max_bytes.map_or(json!(-1), Value::from);
            match self.api.call_about(stream.name, "CREATE", config.clone()).await {
                // Others have some of the account's storage, or the server has less.
                Err(failure) if NO_ROOM.contains(&failure.code()) && max_bytes > Some(FEWEST_BYTES) => {
                    max_bytes = max_bytes.map(|bytes| bytes / 4)
                }
                made => return made,
            }
        }
    }
}
