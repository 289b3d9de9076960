//! Reading the registry's stream into a ledger, and writing to it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use std::time::Instant;

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::Fault;
use serde::Serialize;

use super::entries::{Entry, FORMAT, Kind, TallyEntry, Uses, Version, subject_after, subject_of};
use super::ledger::{Ledger, not_stored};
use super::revocations::Revoked;
use super::tally::Tally;
use crate::artifacts::{Artifact, FlowsFile};
use crate::jetstream::{Found, JetStream, REGISTRY, error_of};
use pointsman_base::lock;

/// A long way is read in stretches of this many revisions, several at once.
const STRETCH: u64 = 128;
const STRETCHES_AT_ONCE: usize = 32;

pub(crate) struct Registry {
    pub(crate) jetstream: Arc<JetStream>,
    ledger: Mutex<Ledger>,
    /// Every request asks this, so it is not behind the ledger's lock.
    revoked: RwLock<Revoked>,
    /// When the last reading that got to the end began.
    reading: tokio::sync::Mutex<Option<Instant>>,
}

impl Registry {
    pub(crate) fn new(jetstream: &Arc<JetStream>) -> Self {
        Self {
            jetstream: Arc::clone(jetstream),
            ledger: Mutex::default(),
            revoked: RwLock::default(),
            reading: tokio::sync::Mutex::default(),
        }
    }

    /// The ledger as it was last read.
    pub(crate) fn ledger(&self) -> MutexGuard<'_, Ledger> {
        lock(&self.ledger)
    }

    /// The revocations as they were last read.
    pub(crate) fn revoked(&self) -> RwLockReadGuard<'_, Revoked> {
        self.revoked.read().unwrap_or_else(PoisonError::into_inner)
    }

    /// Reads all that was written before the call. One reading serves all who have waited for it.
    pub(crate) async fn catch_up(&self) -> Result<(), Error> {
        let asked_at = Instant::now();
        let mut last = self.reading.lock().await;
        if last.is_none_or(|began| began <= asked_at) {
            let began = Instant::now();
            let messages = self.read_news().await?;
            self.take_in(&messages, last.is_none());
            *last = Some(began);
        }
        Ok(())
    }

    fn take_in(&self, messages: &[Found], is_first: bool) {
        if messages.is_empty() && !is_first {
            return;
        }
        let entries = Vec::from_iter(messages.iter().map(|stored| (stored, Entry::decode(&stored.bytes))));
        let mut revoked = self.revoked.write().unwrap_or_else(PoisonError::into_inner);
        entries.iter().flat_map(|(_, entry)| entry).for_each(|entry| revoked.add(entry));
        revoked.is_known = true;
        drop(revoked);
        let mut ledger = self.ledger();
        for (stored, entry) in entries {
            ledger.seen = stored.revision;
            entry.into_iter().for_each(|entry| ledger.add(stored, entry));
        }
    }

    async fn read_news(&self) -> Result<Vec<Found>, Error> {
        if self.jetstream.known_facts().is_some_and(|facts| self.ledger().enter(&facts.registry_era)) {
            tracing::error!("the registry was lost: this host goes on with what it has, but push it all again");
        }
        let seen = self.ledger().seen;
        let Some(first) = self.next(seen).await.map_err(error_of)? else { return Ok(Vec::new()) };
        let last = self.jetstream.api.last_revision(REGISTRY.name).await.map_err(error_of)?;
        let starts = (first.revision..last).step_by(STRETCH as usize);
        let stretches = stream::iter(starts).map(|after| self.read(after, last.min(after + STRETCH)));
        let mut messages = vec![first];
        messages.extend(stretches.buffered(STRETCHES_AT_ONCE).try_concat().await.map_err(error_of)?);
        // An entry that was replaced meanwhile has moved past `last`, and the ledger must not be without it.
        let after = messages.last().map_or(seen, |message| message.revision);
        messages.extend(self.read(after, u64::MAX).await.map_err(error_of)?);

        Ok(messages)
    }

    async fn next(&self, after: u64) -> Result<Option<Found>, Fault> {
        self.jetstream.api.find_next(REGISTRY.name, &format!("{}>", REGISTRY.prefix), after).await
    }

    async fn read(&self, mut after: u64, through: u64) -> Result<Vec<Found>, Fault> {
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
    async fn entry_at(&self, subject: &str) -> Result<(u64, Option<Entry>), Error> {
        let last = self.jetstream.api.last(REGISTRY.name, subject).await.map_err(error_of)?;
        Ok(last.map_or((0, None), |message| (message.revision, Entry::decode(&message.bytes))))
    }

    /// The last of the entries that follow each other from this subject on, and its revision.
    pub(super) async fn latest_from(&self, first: &str) -> Result<(u64, Option<Entry>), Error> {
        let mut latest = (0, None);
        while let next @ (1.., _) = self.entry_at(&subject_after(first, latest.0)).await? {
            latest = next;
        }
        Ok(latest)
    }

    /// Stores the entry that follows the one with this revision. It returns false if another writer was first.
    pub(super) async fn write(&self, first: &str, revision: u64, entry: &impl Serialize) -> Result<bool, Error> {
        Ok(self.replace(subject_after(first, revision), 0, entry).await?.is_some())
    }

    /// Replaces the entry that has this revision, and gives the new one's, unless another writer was first.
    pub(super) async fn replace(
        &self,
        subject: String,
        revision: u64,
        entry: &impl Serialize,
    ) -> Result<Option<u64>, Error> {
        let bytes = serde_json::to_vec(entry).map_err(Error::input)?;
        if bytes.len() > self.jetstream.api.largest_message() {
            return Err(Error::of(ErrorKind::Limit, "it names more rules and flows than the registry can note"));
        }
        match self.jetstream.api.append(subject, Some(revision), &bytes).await {
            Ok(revision) => Ok(Some(revision)),
            Err(Fault::Conflict) => Ok(None),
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
        Ok(self.replace(subject, revision, &entry).await?.is_some())
    }
}
