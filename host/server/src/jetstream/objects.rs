//! Object stores, in the form that every NATS client reads.
//!
//! async-nats has these too. It reads through a consumer that lingers, leaves a failed write's chunks and a marker for
//! each deleted object, and cuts chunks that a small `max_payload` refuses.

use std::sync::{Mutex, MutexGuard};
use std::time::SystemTime;

use base64::prelude::{BASE64_URL_SAFE, Engine};
use pointsman_base::unique_id;
use pointsman_store::Fault;
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::api::Api;
use super::layout::Stream;
use crate::lock::lock;

const LARGEST_CHUNK: usize = 128 << 10;

pub(crate) struct Objects {
    api: Api,
    stream: Stream,
    /// The chunks of writes that failed, until they are purged.
    debris: Mutex<Vec<String>>,
}

#[derive(Deserialize)]
struct Description {
    nuid: String,
    #[serde(default)]
    size: usize,
    #[serde(default)]
    deleted: bool,
}

impl Objects {
    pub(crate) fn new(api: &Api, stream: Stream) -> Self {
        Self { api: api.clone(), stream, debris: Mutex::default() }
    }

    fn debris(&self) -> MutexGuard<'_, Vec<String>> {
        lock(&self.debris)
    }

    fn description_subject(&self, name: &str) -> String {
        format!("{}M.{}", self.stream.prefix, BASE64_URL_SAFE.encode(name))
    }

    fn chunk_subject(&self, nuid: &str) -> String {
        format!("{}C.{nuid}", self.stream.prefix)
    }

    /// With the revision of the last description, be that of a deleted object.
    async fn describe(&self, name: &str) -> Result<(u64, Option<Description>), Fault> {
        let Some(message) = self.api.last(self.stream.name, &self.description_subject(name)).await? else {
            return Ok((0, None));
        };
        let description = serde_json::from_slice::<Description>(&message.bytes).ok();
        Ok((message.revision, description.filter(|description| !description.deleted)))
    }

    pub(crate) async fn has(&self, name: &str) -> Result<bool, Fault> {
        Ok(self.describe(name).await?.1.is_some())
    }

    /// A name is only ever given one content, so an object that is there already stays.
    pub(crate) async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        let (after, None) = self.describe(name).await? else { return Ok(()) };
        let nuid = unique_id();
        let chunks = bytes.chunks(self.api.largest_message().clamp(1, LARGEST_CHUNK));
        let description = json!({
            "name": name,
            "bucket": self.stream.bucket(),
            "nuid": nuid,
            "size": bytes.len(),
            "chunks": chunks.len(),
            "mtime": humantime::format_rfc3339(SystemTime::now()).to_string(),
            "digest": format!("SHA-256={}", BASE64_URL_SAFE.encode(Sha256::digest(bytes))),
        });
        for chunk in chunks {
            if let Err(fault) = self.api.append(self.chunk_subject(&nuid), None, chunk).await {
                return self.discard_chunks(nuid).await.and(Err(fault));
            }
        }
        match self.api.append(self.description_subject(name), Some(after), description.to_string().as_bytes()).await {
            Ok(_) => Ok(()),
            // It may yet land, and must then find its chunks.
            Err(fault @ Fault::Away(_)) => Err(fault),
            Err(Fault::Conflict) => {
                self.discard_chunks(nuid).await?;
                let undecided = || Fault::Away(format!("another write of `{name}` is undecided"));
                self.has(name).await?.then_some(()).ok_or_else(undecided)
            }
            Err(fault) => self.discard_chunks(nuid).await.and(Err(fault)),
        }
    }

    async fn discard_chunks(&self, nuid: String) -> Result<(), Fault> {
        self.debris().push(nuid);
        self.clear_debris().await
    }

    pub(crate) async fn clear_debris(&self) -> Result<(), Fault> {
        let debris = self.debris().clone();
        for nuid in debris {
            self.api.remove(self.stream.name, &self.chunk_subject(&nuid), None).await?;
            self.debris().retain(|other| *other != nuid);
        }
        Ok(())
    }

    /// `None` if it is not there, or not all of it. Fails on one that is larger than `most` bytes.
    pub(crate) async fn get(&self, name: &str, most: usize) -> Result<Option<Vec<u8>>, Fault> {
        let (_, Some(Description { nuid, size, .. })) = self.describe(name).await? else { return Ok(None) };
        if size > most {
            return Err(Fault::Lasting(format!("`{name}` is larger than {most} bytes")));
        }
        let mut bytes = Vec::new();
        let mut after = 0;
        while bytes.len() < size {
            let Some(chunk) = self.api.next(self.stream.name, &self.chunk_subject(&nuid), after).await? else {
                return Ok(None);
            };
            bytes.extend(chunk.bytes);
            after = chunk.revision;
        }
        Ok(Some(bytes))
    }

    /// Leaves no marker.
    pub(crate) async fn remove(&self, name: &str) -> Result<(), Fault> {
        let (_, Some(description)) = self.describe(name).await? else { return Ok(()) };
        self.api.remove(self.stream.name, &self.description_subject(name), None).await?;
        self.discard_chunks(description.nuid).await
    }
}
