//! What we keep in JetStream, and the calls that reach it.
//!
//! Records lie in plain streams, one to a subject, and not in key-value buckets: a bucket may be read
//! from a replica that lags, and keeps a marker for every key that was ever deleted.

use std::fmt::Display;
use std::time::Duration;

use async_nats::Client;
use async_nats::jetstream::Context;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::context::PublishErrorKind;
use async_nats::jetstream::message::PublishMessage;
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, DiscardPolicy, LastRawMessageErrorKind, RetentionPolicy, Stream};
use pointsman_base::{Error, ErrorKind};
use tokio::io::AsyncReadExt;
use tokio::sync::OnceCell;

use crate::Config;

pub(crate) const QUEUE: &str = "pointsman.store.queue";
pub(crate) const RUNS: &str = "pointsman.store.run.";
pub(crate) const RESULTS: &str = "pointsman.store.result.";
pub(crate) const STOPS: &str = "pointsman.store.stop.";
pub(crate) const REGISTRY: &str = "pointsman.store.registry.";

const NOT_ENABLED_FOR_ACCOUNT: u64 = 10_039;
const MOST_QUEUED_RUNS: i64 = 100_000;
const PATIENCE: Duration = Duration::from_secs(3);
const OBJECT_PATIENCE: Duration = Duration::from_secs(20);

/// Opened when it is first needed, so that a host can start before JetStream does.
pub(crate) struct JetStream {
    client: Client,
    replicas: Option<usize>,
    takeover_after: Duration,
    keep_results: Duration,
    registry: OnceCell<RegistryStore>,
    runs: OnceCell<RunStore>,
}

pub(crate) struct RegistryStore {
    pub(crate) context: Context,
    pub(crate) entries: Stream,
    /// Rules and flows, by digest.
    pub(crate) objects: Objects,
}

pub(crate) struct RunStore {
    pub(crate) context: Context,
    pub(crate) queue: PullConsumer,
    pub(crate) runs: Stream,
    pub(crate) results: Stream,
    pub(crate) large_states: Objects,
    pub(crate) large_results: Objects,
}

pub(crate) struct Objects(ObjectStore);

pub(crate) fn failed(why: impl Display) -> Error {
    Error::unavailable(format!("JetStream: {why}"))
}

/// Any text as one subject token.
pub(crate) fn token(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-_".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(escape).collect()
}

/// The sequence number and payload of a subject's last message.
pub(crate) async fn last(stream: &Stream, subject: &str) -> Result<Option<(u64, String)>, Error> {
    match stream.get_last_raw_message_by_subject(subject).await {
        Ok(message) => Ok(Some((message.sequence, String::from_utf8(message.payload.into()).map_err(failed)?))),
        Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(failed(error)),
    }
}

/// Stores a message and returns its sequence number; or `None` if `after` is given and is not the subject's last (0 for none).
pub(crate) async fn store(
    context: &Context,
    subject: String,
    after: Option<u64>,
    payload: String,
) -> Result<Option<u64>, Error> {
    let message = after
        .into_iter()
        .fold(PublishMessage::build().payload(payload.into()), PublishMessage::expected_last_subject_sequence);
    publish(context, subject, message).await
}

pub(crate) async fn publish(context: &Context, subject: String, message: PublishMessage) -> Result<Option<u64>, Error> {
    match context.send_publish(subject, message).await.map_err(failed)?.await {
        Ok(stored) => Ok(Some(stored.sequence)),
        Err(error) if error.kind() == PublishErrorKind::WrongLastSequence => Ok(None),
        Err(error) if error.to_string().contains("maximum messages exceeded") => Err(queue_is_full()),
        Err(error) => Err(failed(error)),
    }
}

pub(crate) fn queue_is_full() -> Error {
    Error::of(ErrorKind::Busy, "the queue of submitted runs is full")
}

impl JetStream {
    pub(crate) fn new(client: &Client, config: &Config) -> Self {
        let Config { replicas, takeover_after, keep_results, .. } = *config;
        Self {
            client: client.clone(),
            replicas,
            takeover_after,
            keep_results,
            registry: OnceCell::new(),
            runs: OnceCell::new(),
        }
    }

    async fn context(&self) -> Result<(Context, usize), Error> {
        let missing = || {
            Error::of(
                ErrorKind::NoJetStream,
                "this needs JetStream, which is off for this server or account (`nats-server -js`)",
            )
        };
        let server = self.client.server_info();
        let mut context = async_nats::jetstream::new(self.client.clone());
        context.set_timeout(PATIENCE);
        server.jetstream.then_some(()).ok_or_else(missing)?;
        // Not `query_account`, which cannot read the answer of a 2.9 server.
        let account: serde_json::Value = context.request("INFO", &()).await.map_err(failed)?;
        if account["error"]["err_code"] == NOT_ENABLED_FOR_ACCOUNT {
            return Err(missing());
        }
        Ok((context, self.replicas.unwrap_or(if server.cluster.is_some() { 3 } else { 1 })))
    }

    pub(crate) async fn registry(&self) -> Result<&RegistryStore, Error> {
        let open = async {
            let (context, replicas) = self.context().await?;
            let entries = context
                .get_or_create_stream(stream_config("POINTSMAN_REGISTRY", &[REGISTRY], replicas))
                .await
                .map_err(failed)?;
            let objects = Objects::open(&context, "pointsman-objects", replicas, Duration::ZERO).await?;
            Ok(RegistryStore { context, entries, objects })
        };
        tokio::time::timeout(OBJECT_PATIENCE, self.registry.get_or_try_init(|| open)).await.map_err(failed)?
    }

    pub(crate) async fn runs(&self) -> Result<&RunStore, Error> {
        tokio::time::timeout(OBJECT_PATIENCE, self.runs.get_or_try_init(|| self.open_runs())).await.map_err(failed)?
    }

    async fn open_runs(&self) -> Result<RunStore, Error> {
        let (context, replicas) = self.context().await?;
        let queue = stream::Config {
            subjects: vec![QUEUE.to_owned()],
            retention: RetentionPolicy::WorkQueue,
            max_messages_per_subject: -1,
            max_messages: MOST_QUEUED_RUNS,
            discard: DiscardPolicy::New,
            ..stream_config("POINTSMAN_QUEUE", &[], replicas)
        };
        let hosts = pull::Config {
            durable_name: Some("hosts".to_owned()),
            ack_wait: self.takeover_after,
            max_ack_pending: MOST_QUEUED_RUNS,
            ..Default::default()
        };
        let queue =
            context.get_or_create_stream(queue).await.map_err(failed)?.create_consumer(hosts).await.map_err(failed)?;
        let runs =
            context.get_or_create_stream(stream_config("POINTSMAN_RUNS", &[RUNS], replicas)).await.map_err(failed)?;
        let results = stream::Config {
            max_age: self.keep_results,
            ..stream_config("POINTSMAN_RESULTS", &[RESULTS, STOPS], replicas)
        };
        let results = context.get_or_create_stream(results).await.map_err(failed)?;
        let large_states = Objects::open(&context, "pointsman-states", replicas, Duration::ZERO).await?;
        let large_results = Objects::open(&context, "pointsman-results", replicas, self.keep_results).await?;
        for name in ["POINTSMAN_RESULTS", "OBJ_pointsman-results"] {
            let config = context.get_stream(name).await.map_err(failed)?.cached_info().config.clone();
            if config.max_age != self.keep_results {
                let duplicate_window = config.duplicate_window.min(self.keep_results);
                context
                    .update_stream(stream::Config { max_age: self.keep_results, duplicate_window, ..config })
                    .await
                    .map_err(failed)?;
            }
        }
        Ok(RunStore { context, queue, runs, results, large_states, large_results })
    }
}

fn stream_config(name: &str, prefixes: &[&str], replicas: usize) -> stream::Config {
    let subjects = prefixes.iter().map(|prefix| format!("{prefix}>")).collect();
    stream::Config {
        name: name.to_owned(),
        subjects,
        num_replicas: replicas,
        max_messages_per_subject: 1,
        ..Default::default()
    }
}

impl Objects {
    async fn open(context: &Context, bucket: &str, num_replicas: usize, max_age: Duration) -> Result<Self, Error> {
        if let Ok(existing) = context.get_object_store(bucket).await {
            return Ok(Self(existing));
        }
        let config = object_store::Config { bucket: bucket.to_owned(), num_replicas, max_age, ..Default::default() };
        context.create_object_store(config).await.map(Self).map_err(failed)
    }

    pub(crate) async fn has(&self, name: &str) -> bool {
        matches!(tokio::time::timeout(PATIENCE, self.0.info(name)).await, Ok(Ok(info)) if !info.deleted)
    }

    pub(crate) async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), Error> {
        tokio::time::timeout(OBJECT_PATIENCE, self.0.put(name, &mut bytes))
            .await
            .map_err(failed)?
            .map(drop)
            .map_err(failed)
    }

    /// Fails on an object that is larger than `most` bytes.
    pub(crate) async fn get(&self, name: &str, most: usize) -> Result<Vec<u8>, Error> {
        let read = async {
            let mut object = self.0.get(name).await.map_err(|why| failed(format!("`{name}`: {why}")))?;
            let mut bytes = Vec::new();
            (object.info().size <= most)
                .then_some(())
                .ok_or_else(|| Error::of(ErrorKind::Limit, format!("`{name}` is larger than {most} bytes")))?;
            object.read_to_end(&mut bytes).await.map_err(failed)?;
            Ok(bytes)
        };
        tokio::time::timeout(OBJECT_PATIENCE, read).await.map_err(failed)?
    }

    pub(crate) async fn discard(&self, name: &str) {
        _ = tokio::time::timeout(PATIENCE, self.0.delete(name)).await;
    }
}
