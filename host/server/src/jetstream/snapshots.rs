//! A stream's snapshot, as a server sends it and takes it back.

use std::io::Read;
use std::time::Duration;

use async_nats::{Client, Request, Subscriber};
use axum::body::Bytes;
use futures_util::StreamExt;
use pointsman_base::Error;
use serde_json::{Value, json};

use super::account::Account;
use super::api::{Api, Failure, error_of};
use super::layout::{BACKED_UP, QUEUE, TIMERS};

const LARGEST_CHUNK: usize = 128 << 10;
/// A server unpacks a whole stream before it acknowledges the last chunk.
const PATIENCE: Duration = Duration::from_secs(600);
const SILENCE: Duration = Duration::from_secs(60);

pub(crate) struct Snapshot {
    /// The stream's name on the server.
    pub(crate) name: String,
    /// Its `config` and `state`.
    pub(crate) description: Value,
    client: Client,
    chunks: Subscriber,
    count: u64,
}

impl Snapshot {
    /// Gives `None` at its end, and fails if any of it was lost on the way.
    pub(crate) async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        let broken = |why: &str| Error::unavailable(format!("the snapshot broke off: {why}"));
        let chunk = tokio::time::timeout(SILENCE, self.chunks.next()).await.ok().flatten();
        let chunk = chunk.ok_or_else(|| broken("the server fell silent"))?;
        if chunk.status.is_some_and(|status| !status.is_success()) {
            return Err(broken(chunk.description.as_deref().unwrap_or_default()));
        }
        if let Some(acknowledge) = chunk.reply {
            // The subject ends with the chunk's number.
            self.count += 1;
            if acknowledge.rsplit('.').next() != Some(&self.count.to_string()) {
                return Err(broken("a part of it was lost"));
            }
            self.client.publish(acknowledge, "".into()).await.map_err(Error::unavailable)?;
        } else if chunk.payload.is_empty() {
            return Ok(None);
        }
        Ok(Some(chunk.payload))
    }
}

impl Api {
    fn connection(&self) -> Result<&Client, Error> {
        self.client.as_ref().ok_or_else(|| error_of(Failure::NoResponder))
    }

    fn largest_chunk(&self) -> usize {
        self.largest_message().min(LARGEST_CHUNK)
    }

    /// It gives `None` if there is no such stream.
    pub(crate) async fn snapshot(&self, stream: &str) -> Result<Option<Snapshot>, Error> {
        // In a cluster, nobody answers for the snapshot of a stream that is not there.
        if self.stream_info(stream).await.map_err(error_of)?.is_none() {
            return Ok(None);
        }
        let (client, name) = (self.connection()?.clone(), self.stream_name(stream).into_owned());
        let inbox = client.new_inbox();
        let chunks = client.subscribe(inbox.clone()).await.map_err(Error::unavailable)?;
        let request = json!({"deliver_subject": inbox, "no_consumers": true, "chunk_size": self.largest_chunk()});
        let mut reply =
            self.ask_patiently(self.subject(&format!("STREAM.SNAPSHOT.{name}")), request.to_string().into()).await?;
        let description = json!({"config": reply["config"].take(), "state": reply["state"].take()});
        Ok(Some(Snapshot { name, description, client, chunks, count: 0 }))
    }

    async fn ask_patiently(&self, subject: String, payload: Bytes) -> Result<Value, Error> {
        let request = Request::new().payload(payload).timeout(Some(PATIENCE));
        let reply = self.connection()?.send_request(subject, request).await.map_err(Error::unavailable)?;
        // A chunk is acknowledged with an empty message, and 2.9 refuses one in plain text.
        let text = String::from_utf8_lossy(&reply.payload);
        let reply: Value =
            if text.is_empty() { Value::Null } else { text.parse().map_err(|_| Error::unavailable(&text))? };
        reply.get("error").map(Failure::of).map_or(Ok(reply), |failure| Err(error_of(failure)))
    }

    /// The names of those of a store's streams that exist.
    pub(crate) async fn present_streams(&self) -> Result<Vec<String>, Error> {
        Account::ask(self).await?;
        let mut present = Vec::new();
        for stream in BACKED_UP.into_iter().chain([QUEUE, TIMERS]) {
            if self.stream_info(stream.name).await.map_err(error_of)?.is_some() {
                present.push(self.stream_name(stream.name).into_owned());
            }
        }
        Ok(present)
    }

    /// Makes a stream from a snapshot, under the very name that it had.
    pub(crate) async fn restore(&self, name: &str, description: Value, mut snapshot: impl Read) -> Result<(), Error> {
        let begun =
            self.ask_patiently(self.subject(&format!("STREAM.RESTORE.{name}")), description.to_string().into()).await?;
        let subject =
            begun["deliver_subject"].as_str().ok_or_else(|| Error::unavailable("the server takes no snapshot"))?;
        loop {
            let mut chunk = Vec::new();
            let bytes =
                (&mut snapshot).take(self.largest_chunk() as u64).read_to_end(&mut chunk).map_err(Error::input)?;
            // An empty chunk ends it.
            self.ask_patiently(subject.to_owned(), chunk.into()).await?;
            if bytes == 0 {
                return Ok(());
            }
        }
    }

    /// Takes back a stream that `restore` has made.
    pub(crate) async fn delete_restored(&self, name: &str) -> Result<(), Error> {
        self.call(&format!("STREAM.DELETE.{name}"), Value::Null).await.map(drop).map_err(error_of)
    }
}
