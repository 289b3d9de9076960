//! The changes that are about no rule or flow: revoking tokens, and the registry's own part in an erasure.

use std::collections::{HashMap, HashSet};

use pointsman_base::{Error, ErrorKind, unique_id};
use pointsman_runner::hosting::now;
use pointsman_store::Message;
use serde::Serialize;

use super::entries::{Entry, ErasedEntry, Erasing, ErasureEntry, FORMAT, subject_for};
use super::handle::Registry;
use super::note::Note;
use super::revocations::Revocation;
use crate::jetstream::{REGISTRY, error_of, prefix_for, untoken};
use crate::tenants::prefix_in;

/// All that one tenant has in the registry's stream.
#[derive(Default)]
pub(crate) struct Belongings {
    revisions: Vec<u64>,
    /// The digests of the objects of its versions.
    pub(crate) objects: HashSet<String>,
}

/// The prefix of the tenant that the entry with this subject is about.
fn owner_in(subject: &str) -> Option<String> {
    match Vec::from_iter(subject.strip_prefix(REGISTRY.prefix)?.split('.'))[..] {
        ["rule" | "flow", name, ..] | ["release" | "tally", _, name, ..] => Some(prefix_in(&untoken(name)).to_owned()),
        [_, whose, ..] => Some(prefix_for(whose)),
        _ => None,
    }
}

impl Registry {
    async fn add(&self, what: &str, prefix: &str, entry: &impl Serialize) -> Result<u64, Error> {
        let revision = self.replace(subject_for(what, prefix, &unique_id()), 0, entry).await?;
        let revision = revision.ok_or_else(|| Error::unavailable("JetStream has not decided on the write"))?;
        self.catch_up().await.map(|()| revision)
    }

    /// Revokes tokens of the tenant with this prefix, or with an empty one anyone's.
    pub(crate) async fn revoke(&self, prefix: &str, revocation: &Revocation, who: Option<&str>) -> Result<(), Error> {
        self.add("revocation", prefix, &revocation.entry(prefix, who)?).await.map(drop)
    }

    /// Stores the entry of an erasure that is yet to be carried out, and gives it after its revision.
    pub(crate) async fn begin_erasure(
        &self,
        owner: &str,
        erases: Erasing,
        note: Note,
    ) -> Result<(u64, ErasureEntry), Error> {
        self.catch_up().await?;
        let ends_tokens_before = self.revoked().latest_of(owner).filter(|_| erases == Erasing::Tenant);
        let entry =
            ErasureEntry { format: FORMAT, erases, owner: owner.to_owned(), at: now(), ends_tokens_before, note };
        Ok((self.add("erasure", owner, &entry).await?, entry))
    }

    pub(crate) async fn finish_erasure(&self, owner: &str, revision: u64) -> Result<(), Error> {
        self.add("erased", owner, &ErasedEntry { format: FORMAT, finishes: revision }).await.map(drop)
    }

    /// Nothing new is taken for a tenant while it is being erased.
    pub(crate) fn check_not_being_erased(&self, prefix: &str) -> Result<(), Error> {
        let is_open = !self.ledger().erasures.is_erasing_tenant(prefix);
        is_open.then_some(()).ok_or_else(|| Error::of(ErrorKind::Conflict, "the tenant is being erased"))
    }

    /// Some tenants' entries, each after its owner's prefix. It reads the stream, as the ledger forgets an erased tenant.
    async fn entries_of(&self, is_meant: impl Fn(&str) -> bool) -> Result<Vec<(String, Message)>, Error> {
        let (api, mut entries) = (&self.jetstream.api, Vec::new());
        let meant = |subject: &str| is_meant(&owner_in(subject)?).then(|| subject.to_owned());
        for subject in api.subjects(REGISTRY.name, &format!("{}>", REGISTRY.prefix), meant).await.map_err(error_of)? {
            entries.extend(owner_in(&subject).zip(api.last(REGISTRY.name, &subject).await.map_err(error_of)?));
        }
        Ok(entries)
    }

    /// Overwrites what the tenant with each of these prefixes has before the revision of its erasure.
    pub(crate) async fn shred_before(&self, erasures: &HashMap<String, u64>) -> Result<(), Error> {
        let mut entries = self.entries_of(|owner| erasures.contains_key(owner)).await?;
        entries.retain(|(owner, stored)| erasures.get(owner).is_some_and(|erasure| stored.revision < *erasure));
        let revisions = entries.iter().map(|(_, stored)| stored.revision).collect();
        self.shred(&Belongings { revisions, ..Belongings::default() }).await
    }

    /// What the tenant has revoked since `erasure` stays.
    pub(crate) async fn belongings(&self, prefix: &str, erasure: u64) -> Result<Belongings, Error> {
        let mut found = Belongings::default();
        for (_, stored) in self.entries_of(|owner| owner == prefix).await? {
            match Entry::decode(&stored.bytes) {
                Some(Entry::Revocation(_) | Entry::Erasure(_) | Entry::Erased(_)) if stored.revision >= erasure => {
                    continue;
                }
                Some(Entry::Version(version)) => found.objects.extend(version.objects().cloned()),
                _ => {}
            }
            found.revisions.push(stored.revision);
        }
        Ok(found)
    }

    /// The objects must be gone already, as nothing else says which they are.
    pub(crate) async fn shred(&self, belongings: &Belongings) -> Result<(), Error> {
        for revision in &belongings.revisions {
            self.jetstream.api.shred(REGISTRY.name, *revision).await.map_err(error_of)?;
        }
        Ok(())
    }
}
