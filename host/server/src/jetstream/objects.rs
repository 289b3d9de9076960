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
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::api::Api;
use super::layout::{Stream, token, untoken};
use pointsman_base::lock;

const LARGEST_CHUNK: usize = 128 << 10;
/// Whoever wrote a description may have stated any size.
const LARGEST_RESERVED: usize = 128 << 20;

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
    /// We keep the object's label here.
    description: Option<String>,
}

/// An object that has a label, as it stood.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Labelled {
    pub(crate) label: String,
    pub(crate) size: u64,
    nuid: String,
    revision: u64,
}

impl Objects {
    pub(crate) fn new(api: &Api, stream: Stream) -> Self {
        Self { api: api.clone(), stream, debris: Mutex::default() }
    }

    /// Its name, as NATS's clients know it.
    pub(crate) fn bucket(&self) -> String {
        self.api.stream_name(self.stream.name).trim_start_matches("OBJ_").to_owned()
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

    /// An object's description, and the revision of the last one. A deleted object has a revision too.
    async fn describe(&self, name: &str) -> Result<(u64, Option<Description>), Fault> {
        let Some(message) = self.api.last_of_many(self.stream.name, &self.description_subject(name)).await? else {
            return Ok((0, None));
        };
        let description = serde_json::from_slice::<Description>(&message.bytes).ok();
        Ok((message.revision, description.filter(|description| !description.deleted)))
    }

    pub(crate) async fn has(&self, name: &str) -> Result<bool, Fault> {
        Ok(self.describe(name).await?.1.is_some())
    }

    pub(crate) async fn names(&self) -> Result<Vec<String>, Fault> {
        let name = |subject: &str| String::from_utf8(BASE64_URL_SAFE.decode(subject.rsplit('.').next()?).ok()?).ok();
        self.api.subjects(self.stream.name, &format!("{}M.>", self.stream.prefix), name).await
    }

    /// An object's size, if it is there.
    pub(crate) async fn size_of(&self, name: &str) -> Result<Option<usize>, Fault> {
        Ok(self.describe(name).await?.1.map(|description| description.size))
    }

    /// An object with its label, if it is there and has one.
    pub(crate) async fn labelled(&self, name: &str) -> Result<Option<Labelled>, Fault> {
        let (revision, Some(Description { nuid, size, description, .. })) = self.describe(name).await? else {
            return Ok(None);
        };
        Ok(description.filter(|label| !label.is_empty()).map(|label| Labelled {
            label,
            size: size as u64,
            nuid,
            revision,
        }))
    }

    /// Says whether an object is there. One that has a label is kept from a removal that has begun, and loses its label
    /// if no `label` is given.
    pub(crate) async fn renew(&self, name: &str, label: Option<&str>) -> Result<bool, Fault> {
        let (stream, subject) = (self.stream.name, self.description_subject(name));
        let Some(stored) = self.api.last_of_many(stream, &subject).await? else { return Ok(false) };
        let mut description: Value = serde_json::from_slice(&stored.bytes).unwrap_or_default();
        if !description.is_object() || description["deleted"] == true {
            return Ok(false);
        } else if description["description"].as_str().is_none_or(str::is_empty) {
            return Ok(true);
        } else if label.is_none() {
            description["description"] = "".into();
        }
        match self.api.append_to_many(stream, &subject, stored.revision, description.to_string().as_bytes()).await {
            Ok(_) => self.api.delete(stream, stored.revision).await.map(|()| true),
            // Another has renewed it just now, or removed it. In a full store, no new run will count on it.
            Err(Fault::Conflict | Fault::Full) => self.has(name).await,
            Err(fault) => Err(fault),
        }
    }

    /// A renewal has either come before this, and stays, or finds the object gone.
    pub(crate) async fn remove_unless_renewed(&self, name: &str, seen: &Labelled) -> Result<(), Fault> {
        self.api.remove(self.stream.name, &self.description_subject(name), Some(seen.revision)).await?;
        match self.describe(name).await? {
            (_, Some(description)) if description.nuid == seen.nuid => Ok(()),
            _ => self.discard_chunks(seen.nuid.clone()).await,
        }
    }

    /// A name is only ever given one content, so an object that is there already stays.
    pub(crate) async fn put(&self, name: &str, bytes: &[u8], label: Option<&str>) -> Result<(), Fault> {
        let (after, None) = self.describe(name).await? else { return Ok(()) };
        // The chunks of a write that was broken off can then be found by the name, and erased.
        let nuid = format!("{}-{}", token(name), unique_id());
        let chunks = bytes.chunks(self.api.largest_message().clamp(1, LARGEST_CHUNK));
        let description = json!({
            "name": name,
            "description": label.unwrap_or_default(),
            "bucket": self.bucket(),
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

    /// Reads an object, if all of it is there. It fails on one that is larger than `most` bytes.
    pub(crate) async fn get(&self, name: &str, most: usize) -> Result<Option<Vec<u8>>, Fault> {
        let (_, Some(Description { nuid, size, .. })) = self.describe(name).await? else { return Ok(None) };
        if size > most {
            return Err(Fault::Lasting(format!("`{name}` is larger than {most} bytes")));
        }
        let mut bytes = Vec::with_capacity(size.min(LARGEST_RESERVED));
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

    /// Overwrites the objects with such names, and any chunks that were written for them.
    pub(crate) async fn shred_where(&self, is_meant: impl Fn(&str) -> bool) -> Result<(), Fault> {
        let (stream, chunks) = (self.stream.name, format!("{}C.>", self.stream.prefix));
        for name in self.names().await?.into_iter().filter(|name| is_meant(name)) {
            if let (_, Some(description)) = self.describe(&name).await? {
                self.api.shred_all(stream, &self.chunk_subject(&description.nuid)).await?;
            }
            self.api.shred_all(stream, &self.description_subject(&name)).await?;
        }
        let stray = |subject: &str| {
            let nuid = subject.rsplit('.').next()?;
            is_meant(&untoken(nuid.rsplit_once('-')?.0)).then(|| self.chunk_subject(nuid))
        };
        for subject in self.api.subjects(stream, &chunks, stray).await? {
            self.api.shred_all(stream, &subject).await?;
        }
        Ok(())
    }

    /// Removes an object, and leaves no marker behind.
    pub(crate) async fn remove(&self, name: &str) -> Result<(), Fault> {
        let (_, Some(description)) = self.describe(name).await? else { return Ok(()) };
        self.api.remove(self.stream.name, &self.description_subject(name), None).await?;
        self.discard_chunks(description.nuid).await
    }
}
