//! JetStream's requests and its error codes.
//!
//! async-nats has a client for these too. It cannot read a 2.9 server's limits, hides the codes that tell a conflict
//! from an outage, and keeps a request that timed out to send it on reconnecting.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::{Client, HeaderMap, Request, RequestErrorKind};
use axum::body::Bytes;
use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::subject::check_token;
use pointsman_store::{Fault, Message};
use pointsman_wire::connected;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(3);
const NO_MESSAGE: u64 = 10_037;
pub(super) const NO_STREAM: u64 = 10_059;
/// The second is a cluster's, from 2.11.
const WRONG_LAST_SEQUENCE: [u64; 2] = [10_071, 10_164];
/// The account's limit, the server's, and either as a stream is made.
pub(super) const NO_ROOM: [u64; 3] = [10_002, 10_023, 10_047];
const NOT_STORED: u64 = 10_077;
/// Someone else was first.
const NOT_DELETED: [u64; 2] = [10_043, 10_057];

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error("nothing answers there")]
    NoResponder,
    #[error("{0}")]
    Silence(String),
    #[error("the message is larger than the server's `max_payload`")]
    TooLarge,
    #[error("{description} (error {code})")]
    Refusal { status: u64, code: u64, description: String },
}

#[derive(Clone)]
pub(crate) struct Api {
    /// A host that has no NATS has no client.
    pub(super) client: Option<Client>,
    pub(super) domain: Option<String>,
    is_new: Arc<AtomicBool>,
    /// Whether a leaf node may lie between the streams and the server that we talk to.
    is_remote: Arc<AtomicBool>,
    pub(super) naming: Arc<Mutex<Naming>>,
}

/// What a host has found out of where its store is.
#[derive(Default)]
pub(super) struct Naming {
    /// The domain as JetStream gives it, which is empty if there is none. It is not known until JetStream has been
    /// asked.
    pub(super) domain: Option<String>,
    /// What the store's names have of it.
    pub(super) mark: Option<String>,
}

impl Failure {
    pub(super) fn of(error: &Value) -> Self {
        Self::Refusal {
            status: error["code"].as_u64().unwrap_or_default(),
            code: error["err_code"].as_u64().unwrap_or_default(),
            description: error["description"].as_str().unwrap_or_default().to_owned(),
        }
    }

    pub(super) fn code(&self) -> u64 {
        if let Self::Refusal { code, .. } = self { *code } else { 0 }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        let message = format!("JetStream: {failure}");
        let says = |words| failure.code() == NOT_STORED && message.contains(words);
        match failure {
            _ if WRONG_LAST_SEQUENCE.contains(&failure.code()) => Self::Conflict,
            _ if NO_ROOM.contains(&failure.code()) || says("maximum bytes") || says("no space") => Self::Full,
            Failure::TooLarge | Failure::Refusal { status: 400, .. } => Self::Lasting(message),
            _ => Self::Away(message),
        }
    }
}

/// A fault of the store, as a client is told of it.
pub(crate) fn error_of(fault: impl Into<Fault>) -> Error {
    match fault.into() {
        Fault::Away(why) => Error::unavailable(why),
        Fault::Full => Error::of(ErrorKind::Busy, "JetStream has no room for more runs or rules"),
        Fault::Conflict => Error::of(ErrorKind::Lost, "another host has the run"),
        Fault::Lasting(why) => Error::of(ErrorKind::Limit, why),
    }
}

impl Api {
    pub(crate) fn new(client: Option<&Client>, domain: Option<String>) -> Self {
        Self {
            client: client.cloned(),
            domain,
            is_new: Arc::default(),
            is_remote: Arc::new(true.into()),
            naming: Arc::default(),
        }
    }

    /// For a command that reads JetStream itself, with no host. It refuses a `domain` that cannot be part of a subject.
    pub(crate) fn of_client(client: &Client, domain: Option<&str>) -> Result<Self, Error> {
        domain.map_or(Ok(()), check_token)?;
        Ok(Self::new(Some(client), domain.map(str::to_owned)))
    }

    /// Only a stream's own server can say how old it is, and those before 2.10 do not know this setting.
    pub(super) fn learn_version_from(&self, stream_info: &Value) {
        self.is_new.store(stream_info["config"].get("compression").is_some(), Ordering::Relaxed);
        let Some(server) = self.client.as_ref().map(Client::server_info) else { return };
        let is_in_its_domain = self.domain.is_none() || self.domain == server.domain;
        let is_in_its_cluster =
            stream_info["cluster"]["name"].as_str().is_none_or(|name| Some(name) == server.cluster.as_deref());
        self.is_remote.store(!(server.jetstream && is_in_its_domain && is_in_its_cluster), Ordering::Relaxed);
    }

    pub(super) fn is_remote(&self) -> bool {
        self.is_remote.load(Ordering::Relaxed)
    }

    pub(super) fn is_old(&self) -> bool {
        !self.is_new.load(Ordering::Relaxed)
    }

    /// The most that we put in one message. A read comes back in base64, and must still fit.
    pub(crate) fn largest_message(&self) -> usize {
        self.max_payload() / 2
    }

    pub(crate) fn max_payload(&self) -> usize {
        self.client.as_ref().map_or(0, Client::max_payload)
    }

    pub(super) fn subject(&self, call: &str) -> String {
        self.domain.as_ref().map_or_else(|| format!("$JS.API.{call}"), |domain| format!("$JS.{domain}.API.{call}"))
    }

    pub(super) async fn exchange(&self, subject: String, request: Request) -> Result<Bytes, Failure> {
        let client = self.client.as_ref().ok_or(Failure::NoResponder)?;
        let exchange = async {
            connected(client).await;
            client.send_request(subject, request.timeout(None)).await
        };
        let reply = tokio::time::timeout(PATIENCE, exchange).await;
        let reply = reply.map_err(|_| Failure::Silence(format!("no answer in {PATIENCE:?}")))?;
        let reply = reply.map_err(|error| match error.kind() {
            RequestErrorKind::NoResponders => Failure::NoResponder,
            RequestErrorKind::MaxPayloadExceeded => Failure::TooLarge,
            _ => Failure::Silence(error.to_string()),
        })?;
        Ok(reply.payload)
    }

    async fn send(&self, subject: String, request: Request) -> Result<Value, Failure> {
        let reply = self.exchange(subject, request).await?;
        let reply: Value = serde_json::from_slice(&reply).map_err(|why| Failure::Silence(why.to_string()))?;
        reply.get("error").map(Failure::of).map_or(Ok(reply), Err)
    }

    /// Calls JetStream's API. A `body` of `null` sends none.
    pub(super) async fn call(&self, call: &str, body: Value) -> Result<Value, Failure> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(self.subject(call), Request::new().payload(body.into())).await
    }

    /// The same, for a call such as `INFO` about one stream.
    pub(super) async fn call_about(&self, stream: &str, call: &str, body: Value) -> Result<Value, Failure> {
        self.call(&format!("STREAM.{call}.{}", self.stream_name(stream)), body).await
    }

    /// It gives `None` if there is no such stream.
    pub(super) async fn stream_info(&self, stream: &str) -> Result<Option<Value>, Failure> {
        match self.call_about(stream, "INFO", Value::Null).await {
            Err(failure) if failure.code() == NO_STREAM => Ok(None),
            info => info.map(Some),
        }
    }

    /// Stores a message, if `after` is the revision of its subject's last, or 0 for none. Returns its own.
    pub(crate) async fn append(&self, subject: String, after: Option<u64>, bytes: &[u8]) -> Result<u64, Fault> {
        let mut headers = HeaderMap::new();
        after.inspect(|after| headers.insert("Nats-Expected-Last-Subject-Sequence", after.to_string()));
        self.append_with(&subject, headers, bytes).await
    }

    /// Stores a message, unless one with this id was stored in the last two minutes. Returns the revision of either.
    pub(crate) async fn append_once(&self, subject: &str, id: &str, bytes: &[u8]) -> Result<u64, Fault> {
        let mut headers = HeaderMap::new();
        headers.insert(async_nats::header::NATS_MESSAGE_ID, id);
        self.append_with(subject, headers, bytes).await
    }

    async fn append_with(&self, subject: &str, headers: HeaderMap, bytes: &[u8]) -> Result<u64, Fault> {
        let subject = self.stored_subject(subject).into_owned();
        let stored = self.send(subject, Request::new().headers(headers).payload(bytes.to_vec().into())).await?;
        stored["seq"].as_u64().ok_or_else(|| Fault::Away("JetStream: something else answered a write".to_owned()))
    }

    pub(crate) async fn last(&self, stream: &str, subject: &str) -> Result<Option<Message>, Fault> {
        self.message(stream, json!({"last_by_subj": self.stored_subject(subject)})).await
    }

    pub(crate) async fn next(&self, stream: &str, subject: &str, after: u64) -> Result<Option<Message>, Fault> {
        self.message(stream, json!({"next_by_subj": self.stored_subject(subject), "seq": after + 1})).await
    }

    /// The subject of that message, as it is stored, and its revision.
    pub(super) async fn next_subject(
        &self,
        stream: &str,
        pattern: &str,
        after: u64,
    ) -> Result<Option<(String, u64)>, Fault> {
        let which = json!({"next_by_subj": self.stored_subject(pattern), "seq": after + 1});
        self.read_message(stream, which, |message| message["subject"].as_str().map(str::to_owned)).await
    }

    async fn message(&self, stream: &str, which: Value) -> Result<Option<Message>, Fault> {
        let body = |message: &Value| BASE64_STANDARD.decode(message["data"].as_str().unwrap_or_default()).ok();
        Ok(self.read_message(stream, which, body).await?.map(|(bytes, revision)| Message { revision, bytes }))
    }

    /// Gives a part of a message, and its revision. It asks the stream's leader, as a replica may lag.
    pub(super) async fn read_message<T>(
        &self,
        stream: &str,
        which: Value,
        part: impl FnOnce(&Value) -> Option<T>,
    ) -> Result<Option<(T, u64)>, Fault> {
        let reply = match self.call_about(stream, "MSG.GET", which).await {
            Err(failure) if failure.code() == NO_MESSAGE => return Ok(None),
            reply => reply?,
        };
        let found = part(&reply["message"]).zip(reply["message"]["seq"].as_u64());
        found.map(Some).ok_or_else(|| Fault::Away("JetStream: a message is malformed".to_owned()))
    }

    pub(super) async fn purge(&self, stream: &str, subject: &str, through: Option<u64>) -> Result<(), Fault> {
        let subject = self.stored_subject(subject);
        let which = match through {
            // A server would take this for no bound at all.
            Some(0) => return Ok(()),
            Some(through) => json!({"filter": subject, "seq": through + 1}),
            None => json!({"filter": subject}),
        };
        self.call_about(stream, "PURGE", which).await?;
        Ok(())
    }

    pub(crate) async fn delete(&self, stream: &str, revision: u64) -> Result<(), Fault> {
        self.delete_with(stream, json!({"seq": revision, "no_erase": true})).await
    }

    pub(super) async fn delete_with(&self, stream: &str, which: Value) -> Result<(), Fault> {
        match self.call_about(stream, "MSG.DELETE", which).await {
            // A 2.9 server deletes nothing from a stream that it is copying, and says so with the same code.
            Err(failure) if failure.to_string().contains("snapshot") => {
                Err(Fault::Away(format!("JetStream: {failure}")))
            }
            Err(failure) if !NOT_DELETED.contains(&failure.code()) => Err(failure.into()),
            _ => Ok(()),
        }
    }

    pub(super) async fn delete_last(&self, stream: &str, subject: &str) -> Result<(), Fault> {
        let Some(last) = self.last(stream, subject).await? else { return Ok(()) };
        self.delete(stream, last.revision).await
    }

    /// The bytes that a stream holds, and the most that it may.
    pub(crate) async fn fullness(&self, stream: &str) -> Result<(u64, Option<u64>), Fault> {
        let info = self.call_about(stream, "INFO", Value::Null).await?;
        Ok((
            info["state"]["bytes"].as_u64().unwrap_or_default(),
            info["config"]["max_bytes"].as_u64().filter(|most| *most > 0),
        ))
    }

    pub(crate) async fn last_revision(&self, stream: &str) -> Result<u64, Fault> {
        Ok(self.era_and_last_revision(stream).await?.1)
    }

    pub(crate) async fn era_and_last_revision(&self, stream: &str) -> Result<(String, u64), Fault> {
        let info = self.call_about(stream, "INFO", Value::Null).await?;
        Ok((era(&info), info["state"]["last_seq"].as_u64().unwrap_or_default()))
    }
}

/// A stream's era changes when it is made anew, and its revisions may then start over.
pub(super) fn era(info: &Value) -> String {
    info["created"].as_str().unwrap_or_default().to_owned()
}
