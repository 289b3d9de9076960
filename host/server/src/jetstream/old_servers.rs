//! Ways round two faults of nats-server 2.9.10, which are taken on every server before 2.10.
//!
//! - What a purge removes goes on counting against every limit, until the server restarts.
//! - A write beyond an account's limit is stored and then removed. After that, the server finds no last message on its
//!   subject, though the earlier ones are there.

use pointsman_store::{Fault, Message};

use serde_json::json;

use super::api::Api;
use super::layout::HISTORY;

impl Api {
    /// Removes a subject's messages up to this revision, or all.
    pub(crate) async fn remove(&self, stream: &str, subject: &str, through: Option<u64>) -> Result<(), Fault> {
        if !self.is_old() {
            return self.purge(stream, subject, through).await;
        }
        // Oldest first, so that the last stays until all before it are gone.
        let (mut after, through) = (0, through.unwrap_or(u64::MAX));
        while after < through
            && let Some((_, revision)) = self.next_subject(stream, subject, after).await?
            && revision <= through
        {
            // Such a server brings back what it has only deleted if it is killed soon after, and nothing would look
            // for an entry of history again.
            self.delete_with(stream, json!({"seq": revision, "no_erase": stream != HISTORY.name})).await?;
            after = revision;
        }
        Ok(())
    }

    /// Like `last`, for a subject that holds several messages.
    pub(crate) async fn last_of_many(&self, stream: &str, subject: &str) -> Result<Option<Message>, Fault> {
        match self.last(stream, subject).await? {
            None if self.is_old() => Ok(self.walk(stream, subject, u64::MAX).await?.1),
            last => Ok(last),
        }
    }

    /// Like `append`, for such a subject.
    pub(super) async fn append_to_many(
        &self,
        stream: &str,
        subject: &str,
        after: u64,
        bytes: &[u8],
    ) -> Result<u64, Fault> {
        let stored = self.append(subject.to_owned(), Some(after), bytes).await;
        let may_be_hidden =
            stored == Err(Fault::Conflict) && self.is_old() && self.last(stream, subject).await?.is_none();
        if may_be_hidden && self.walk(stream, subject, u64::MAX).await?.0.last() == Some(&after) {
            return self.append(subject.to_owned(), Some(0), bytes).await;
        }
        stored
    }

    /// The revisions of a subject's messages, and the last of those messages.
    async fn walk(&self, stream: &str, subject: &str, through: u64) -> Result<(Vec<u64>, Option<Message>), Fault> {
        let mut revisions = Vec::new();
        let mut last = None;
        while revisions.last() != Some(&through) {
            let next = self.next(stream, subject, revisions.last().copied().unwrap_or(0)).await?;
            let Some(next) = next.filter(|next| next.revision <= through) else { break };
            revisions.push(next.revision);
            last = Some(next);
        }
        Ok((revisions, last))
    }
}
