//! Reading the registry's stream into a ledger, and writing to it.

use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Message};
use serde::Serialize;

use super::entries::{Entry, FORMAT, Kind, TallyEntry, Uses, Version, subject_of};
use super::ledger::{Ledger, not_stored};
use super::tally::Tally;
use crate::artifacts::{Artifact, FlowsFile};
use crate::jetstream::{JetStream, REGISTRY, error_of};
use pointsman_base::lock;

/// A long way is read in stretches of this many revisions, several at once.
const STRETCH: u64 = 128;
const STRETCHES_AT_ONCE: usize = 32;

pub(crate) struct Registry {
    pub(crate) jetstream: Arc<JetStream>,
    ledger: Mutex<Ledger>,
    reading: tokio::sync::Mutex<()>,
}

impl Registry {
    pub(crate) fn new(jetstream: &Arc<JetStream>) -> Self {
        Self { jetstream: Arc::clone(jetstream), ledger: Mutex::default(), reading: tokio::sync::Mutex::default() }
    }

    /// The ledger as it was last read.
    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// Reads all that was written before the call.
    pub(crate) async fn catch_up(&self) -> Result<(), Error> {
        let _only_reader = self.reading.lock().await;
        if self.jetstream.known_facts().is_some_and(|facts| self.ledger().enter(&facts.registry_era)) {
            tracing::error!("the registry was lost: this host goes on with what it has, but push it all again");
        }
        let seen = self.ledger().seen;
        let Some(first) = self.next(seen).await.map_err(error_of)? else { return Ok(()) };
        let last = self.jetstream.api.last_revision(REGISTRY.name).await.map_err(error_of)?;
        let starts = (first.revision..last).step_by(STRETCH as usize);
        let stretches = stream::iter(starts).map(|after| self.read(after, last.min(after + STRETCH)));
        let mut messages = vec![first];
        messages.extend(stretches.buffered(STRETCHES_AT_ONCE).try_concat().await.map_err(error_of)?);
        // An entry that was replaced meanwhile has moved past `last`, and the ledger must not be without it.
        let after = messages.last().map_or(seen, |message| message.revision);
        messages.extend(self.read(after, u64::MAX).await.map_err(error_of)?);

        let mut ledger = self.ledger();
        for Message { revision, bytes } in messages {
            ledger.seen = revision;
            Entry::decode(&bytes).into_iter().for_each(|entry| ledger.add(revision, entry));
        }
        Ok(())
    }

    async fn next(&self, after: u64) -> Result<Option<Message>, Fault> {
        self.jetstream.api.next(REGISTRY.name, &format!("{}>", REGISTRY.prefix), after).await
    }

    async fn read(&self, mut after: u64, through: u64) -> Result<Vec<Message>, Fault> {
        let mut messages = Vec::new();
        while after < through
            && let Some(message) = self.next(after).await?.filter(|message| message.revision <= through)
        {
            after = message.revision;
            messages.push(message);
        }
        Ok(messages)
    }

    /// A subject's entry, from the stream itself, and its revision, which is 0 for none.
    pub(super) async fn entry_at(&self, subject: &str) -> Result<(u64, Option<Entry>), Error> {
        let last = self.jetstream.api.last(REGISTRY.name, subject).await.map_err(error_of)?;
        Ok(last.map_or((0, None), |message| (message.revision, Entry::decode(&message.bytes))))
    }

    /// Replaces the entry that has this revision. It returns false if another writer was first.
    pub(super) async fn write(&self, subject: String, revision: u64, entry: &impl Serialize) -> Result<bool, Error> {
        let bytes = serde_json::to_vec(entry).map_err(Error::input)?;
        if bytes.len() > self.jetstream.api.largest_message() {
            return Err(Error::of(ErrorKind::Limit, "it names more rules and flows than the registry can note"));
        }
        match self.jetstream.api.append(subject, Some(revision), &bytes).await {
            Ok(_) => Ok(true),
            Err(Fault::Conflict) => Ok(false),
            Err(fault) => Err(error_of(fault)),
        }
    }

    pub(crate) async fn artifact(&self, digest: &str) -> Result<Arc<Artifact>, Error> {
        Artifact::fetch(&self.jetstream.objects, digest).await?.ok_or_else(|| not_stored(digest))
    }

    pub(super) async fn uses_of(&self, version: &Version) -> Result<Uses, Error> {
        match &version.uses {
            None if version.kind == Kind::Flow => {
                let file = FlowsFile::decode(&self.artifact(&version.digest).await?.bytes()?)?;
                let digests =
                    file.named_rules().filter(|name| name.starts_with("sha256:")).map(str::to_owned).collect();
                Ok(file.flows.first().map(|flow| Uses::of(flow, digests)).unwrap_or_default())
            }
            uses => Ok(uses.clone().unwrap_or_default()),
        }
    }

    /// Adds this host's counts to those of all. It returns false if another host was adding its own.
    pub(crate) async fn add_to_tally(&self, kind: Kind, name: &str, trial: &str, own: &Tally) -> Result<bool, Error> {
        let subject = subject_of("tally", kind, name);
        let (revision, mut tally) = match self.entry_at(&subject).await? {
            (revision, Some(Entry::Tally(entry))) if entry.trial == trial => (revision, entry.tally),
            (revision, _) => (revision, Tally::default()),
        };
        tally.add(own);
        let entry = TallyEntry { format: FORMAT, tally_of: (kind, name.to_owned()), trial: trial.to_owned(), tally };
        self.write(subject, revision, &entry).await
    }
}
