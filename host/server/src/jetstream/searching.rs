//! Reading messages with their subjects and times, and erasing them.

use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_store::Fault;
use serde_json::{Value, json};

use super::api::Api;

/// A message, with what the server knows of it.
pub(crate) struct Found {
    pub(crate) revision: u64,
    /// Its plain subject.
    pub(crate) subject: String,
    /// When it was stored, by the server's clock.
    pub(crate) time: SystemTime,
    pub(crate) bytes: Vec<u8>,
}

impl Api {
    async fn find(&self, stream: &str, which: Value) -> Result<Option<Found>, Fault> {
        let read = |message: &Value| {
            let subject = self.plain_subject()(message["subject"].as_str()?).into_owned();
            let time = humantime::parse_rfc3339(message["time"].as_str()?).ok()?;
            Some((subject, time, BASE64_STANDARD.decode(message["data"].as_str().unwrap_or_default()).ok()?))
        };
        let found = self.read_message(stream, which, read).await?;
        Ok(found.map(|((subject, time, bytes), revision)| Found { revision, subject, time, bytes }))
    }

    /// The first message after this revision whose subject fits the pattern.
    pub(crate) async fn find_next(&self, stream: &str, pattern: &str, after: u64) -> Result<Option<Found>, Fault> {
        self.find(stream, json!({"next_by_subj": self.stored_subject(pattern), "seq": after.saturating_add(1)})).await
    }

    pub(crate) async fn find_at(&self, stream: &str, revision: u64) -> Result<Option<Found>, Fault> {
        self.find(stream, json!({"seq": revision.max(1)})).await
    }

    /// A revision after which all lie that was stored from this time on. It halves the stream until it has one.
    pub(crate) async fn revision_before(&self, stream: &str, pattern: &str, time: SystemTime) -> Result<u64, Fault> {
        let (mut before, mut through) = (0, self.last_revision(stream).await?);
        while before < through {
            let middle = before + (through - before) / 2;
            match self.find_next(stream, pattern, middle).await? {
                Some(found) if found.time < time => before = found.revision,
                _ => through = middle,
            }
        }
        Ok(before)
    }

    /// Removes a message, and has the server overwrite it on its disk. After a mere removal, a server that is killed
    /// can bring it back.
    pub(crate) async fn shred(&self, stream: &str, revision: u64) -> Result<(), Fault> {
        self.delete_with(stream, json!({"seq": revision})).await
    }

    /// Shreds each message whose subject fits the pattern.
    pub(crate) async fn shred_all(&self, stream: &str, pattern: &str) -> Result<(), Fault> {
        let mut after = 0;
        while let Some((_, revision)) = self.next_subject(stream, pattern, after).await? {
            self.shred(stream, revision).await?;
            after = revision;
        }
        Ok(())
    }
}
