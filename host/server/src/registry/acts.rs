//! The changes that are about no rule or flow: revoking tokens, and the registry's own part in an erasure.

use std::collections::HashSet;

use pointsman_base::{Error, ErrorKind, unique_id};
use pointsman_runner::hosting::now;
use serde::Serialize;

use super::entries::{Entry, ErasedEntry, Erasing, ErasureEntry, FORMAT, subject_for};
use super::handle::Registry;
use super::note::Note;
use super::revocations::Revocation;
use crate::jetstream::{REGISTRY, error_of, owner_token, token};

/// All that one tenant has in the registry's stream.
#[derive(Default)]
pub(crate) struct Belongings {
    revisions: Vec<u64>,
    /// The digests of the objects of its versions.
    pub(crate) objects: HashSet<String>,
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

    /// Reads the stream itself, as the ledger has forgotten the tenant. What it has revoked since `erasure` stays.
    pub(crate) async fn belongings(&self, prefix: &str, erasure: u64) -> Result<Belongings, Error> {
        let (api, name_start, owner) = (&self.jetstream.api, token(prefix), owner_token(prefix));
        let own = |subject: &str| {
            let is_own = match Vec::from_iter(subject.strip_prefix(REGISTRY.prefix)?.split('.'))[..] {
                ["rule" | "flow", name, ..] | ["release" | "tally", _, name, ..] => name.starts_with(&name_start),
                [_, whose, ..] => whose == owner,
                _ => false,
            };
            is_own.then(|| subject.to_owned())
        };
        let mut found = Belongings::default();
        for subject in api.subjects(REGISTRY.name, &format!("{}>", REGISTRY.prefix), own).await.map_err(error_of)? {
            let Some(stored) = api.last(REGISTRY.name, &subject).await.map_err(error_of)? else { continue };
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
