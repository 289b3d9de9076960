//! JetStream's requests and its error codes.
//!
//! async-nats has a client for these too. It cannot read a 2.9 server's limits, hides the codes that tell a conflict
//! from an outage, and keeps a request that timed out to send it on reconnecting.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_nats::{Client, HeaderMap, Request, RequestErrorKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Message};
use pointsman_wire::connected;
use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(3);
const NO_MESSAGE: u64 = 10_037;
/// The second is a cluster's, from 2.11. Its 10158 is for a repeated `Nats-Msg-Id`, which we never send.
const WRONG_LAST_SEQUENCE: [u64; 2] = [10_071, 10_164];
/// The account's limit, the server's, and either as a stream is made.
pub(super) const NO_ROOM: [u64; 3] = [10_002, 10_023, 10_047];
const NOT_STORED: u64 = 10_077;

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
    /// `None` on a host that has no NATS.
    pub(super) client: Option<Client>,
    pub(super) domain: Option<String>,
    is_new: Arc<AtomicBool>,
}

impl Failure {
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

/// As a client is told of it.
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
        Self { client: client.cloned(), domain, is_new: Arc::default() }
    }

    /// Only a stream's own server can say how old it is, and those before 2.10 do not know this setting.
    pub(super) fn learn_version_from(&self, stream_info: &Value) {
        self.is_new.store(stream_info["config"].get("compression").is_some(), Ordering::Relaxed);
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

    async fn send(&self, subject: String, request: Request) -> Result<Value, Failure> {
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
        let reply: Value = serde_json::from_slice(&reply.payload).map_err(|why| Failure::Silence(why.to_string()))?;
        let Some(error) = reply.get("error") else { return Ok(reply) };
        Err(Failure::Refusal {
            status: error["code"].as_u64().unwrap_or_default(),
            code: error["err_code"].as_u64().unwrap_or_default(),
            description: error["description"].as_str().unwrap_or_default().to_owned(),
        })
    }

    /// `null` is a request with no body.
    pub(super) async fn call(&self, call: &str, body: Value) -> Result<Value, Failure> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.send(self.subject(call), Request::new().payload(body.into())).await
    }

    /// Stores a message, if `after` is the revision of its subject's last, or 0 for none. Returns its own.
    pub(crate) async fn append(&self, subject: String, after: Option<u64>, bytes: &[u8]) -> Result<u64, Fault> {
        let mut headers = HeaderMap::new();
        after.inspect(|after| headers.insert("Nats-Expected-Last-Subject-Sequence", after.to_string()));
        let stored = self.send(subject, Request::new().headers(headers).payload(bytes.to_vec().into())).await?;
        stored["seq"].as_u64().ok_or_else(|| Fault::Away("JetStream: something else answered a write".to_owned()))
    }

    pub(crate) async fn last(&self, stream: &str, subject: &str) -> Result<Option<Message>, Fault> {
        self.message(stream, json!({"last_by_subj": subject})).await
    }

    pub(crate) async fn next(&self, stream: &str, subject: &str, after: u64) -> Result<Option<Message>, Fault> {
        self.message(stream, json!({"next_by_subj": subject, "seq": after + 1})).await
    }

    /// From the stream's leader. A direct read may come from a replica that lags.
    async fn message(&self, stream: &str, which: Value) -> Result<Option<Message>, Fault> {
        let reply = match self.call(&format!("STREAM.MSG.GET.{stream}"), which).await {
            Err(failure) if failure.code() == NO_MESSAGE => return Ok(None),
            reply => reply?,
        };
        let bytes = BASE64_STANDARD.decode(reply["message"]["data"].as_str().unwrap_or_default());
        let message = bytes.ok().zip(reply["message"]["seq"].as_u64());
        let (bytes, revision) = message.ok_or_else(|| Fault::Away("JetStream: a message is malformed".to_owned()))?;
        Ok(Some(Message { revision, bytes }))
    }

    pub(super) async fn purge(&self, stream: &str, subject: &str, through: Option<u64>) -> Result<(), Fault> {
        let which = match through {
            // A server would take this for no bound at all.
            Some(0) => return Ok(()),
            Some(through) => json!({"filter": subject, "seq": through + 1}),
            None => json!({"filter": subject}),
        };
        self.call(&format!("STREAM.PURGE.{stream}"), which).await?;
        Ok(())
    }

    pub(crate) async fn last_revision(&self, stream: &str) -> Result<u64, Fault> {
        let info = self.call(&format!("STREAM.INFO.{stream}"), Value::Null).await?;
        Ok(info["state"]["last_seq"].as_u64().unwrap_or_default())
    }

    /// Those that match and hold a message.
    pub(super) async fn subjects(&self, stream: &str, pattern: &str) -> Result<Vec<String>, Fault> {
        let mut subjects = Vec::new();
        loop {
            let which = json!({"subjects_filter": pattern, "offset": subjects.len()});
            let info = self.call(&format!("STREAM.INFO.{stream}"), which).await?;
            let Some(page) = info["state"]["subjects"].as_object().filter(|page| !page.is_empty()) else { break };
            subjects.extend(page.keys().cloned());
            if info["total"].as_u64().is_none_or(|total| subjects.len() as u64 >= total) {
                break;
            }
        }
        Ok(subjects)
    }
}
