//! Freeing the storage of removed versions, once no flow and no run needs them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use pointsman_base::{Error, ErrorKind};

use super::entries::{Kind, Reference, Removed, Uses, Version};
use super::handle::Registry;
use super::ledger::Ledger;
use crate::jetstream::error_of;

type Key = (Kind, String);

/// What the stored versions need, by way of any removed flows that they lead to.
#[derive(Default)]
struct Needs {
    /// The flows that name each removed version, and so still need it.
    users: HashMap<Key, BTreeSet<String>>,
    objects: HashSet<String>,
}

fn key(version: &Version) -> Key {
    (version.kind, version.reference())
}

impl Ledger {
    /// The versions that are removed, and not yet freed.
    fn lingering(&self, prefix: &str) -> Vec<Arc<Version>> {
        let all = self.below(prefix).flat_map(|(.., named)| named.versions());
        all.filter(|version| version.removed.is_some() && !version.is_freed()).cloned().collect()
    }

    /// The removed versions that a flow gets for its names.
    fn removed_in(&self, uses: &Uses, lingering: &HashMap<String, Vec<Arc<Version>>>) -> Vec<Arc<Version>> {
        let followed = |kind, name| self.named(kind, name).filter(|named| named.live().is_none())?.last_live().cloned();
        let rules = uses.rules.iter().flat_map(|name| match Reference::of(name) {
            Reference::Digest(digest) => lingering.get(digest).cloned().unwrap_or_default(),
            Reference::Pinned(name, version) => {
                self.named(Kind::Rule, name).and_then(|named| named.version(version)).cloned().into_iter().collect()
            }
            Reference::Bare(name) => followed(Kind::Rule, name).into_iter().collect(),
        });
        let flows = uses.flows.iter().filter_map(|id| followed(Kind::Flow, id));
        rules.chain(flows).filter(|version| version.removed.is_some()).collect()
    }
}

impl Registry {
    /// Works out what is still needed of the names with this prefix.
    async fn needs(&self, prefix: &str) -> Result<Needs, Error> {
        let mut lingering: HashMap<_, Vec<_>> = HashMap::new();
        let mut pending: Vec<_> = {
            let ledger = self.ledger();
            ledger
                .lingering(prefix)
                .into_iter()
                .for_each(|one| lingering.entry(one.digest.clone()).or_default().push(one));
            ledger.below(prefix).flat_map(|(.., named)| named.stored()).cloned().collect()
        };
        let mut needs = Needs::default();
        while let Some(version) = pending.pop() {
            let uses = self.uses_if_known(&version).await?;
            for used in self.ledger().removed_in(&uses, &lingering) {
                let users = needs.users.entry(key(&used)).or_default();
                pending.extend(users.is_empty().then_some(used));
                users.insert(version.reference());
            }
            let digests = uses.rules.into_iter().filter(|name| matches!(Reference::of(name), Reference::Digest(_)));
            needs.objects.extend(digests.chain(uses.packages).chain(version.objects().cloned()));
        }
        Ok(needs)
    }

    /// A flow that is lost or unreadable needs nothing.
    async fn uses_if_known(&self, version: &Version) -> Result<Uses, Error> {
        self.uses_of(version).await.or_else(|why| if why.is_transient() { Err(why) } else { Ok(Uses::default()) })
    }

    /// A sentence for each of this name's removed versions that flows go on using.
    pub(super) async fn notes_on_users(&self, name: &str, removed: &[&Arc<Version>]) -> Result<Vec<String>, Error> {
        // Other flows than its own are not for a tenant to learn of.
        let needs = self.needs(crate::tenants::prefix_in(name)).await?;
        let note = |version: &&Arc<Version>| {
            let users: Vec<_> =
                needs.users.get(&key(version))?.iter().take(10).map(|user| format!("`{user}`")).collect();
            Some(format!("`{}` is kept, and still runs, in {}", version.reference(), users.join(", ")))
        };
        Ok(removed.iter().filter_map(note).collect())
    }

    /// The removed versions that are not freed, and that no flow needs.
    pub(crate) async fn unneeded(&self) -> Result<Vec<Arc<Version>>, Error> {
        let mut removed = self.ledger().lingering("");
        if !removed.is_empty() {
            let needs = self.needs("").await?;
            removed.retain(|version| !needs.users.contains_key(&key(version)));
        }
        Ok(removed)
    }

    /// Frees those of them that have none of the digests that unfinished runs need.
    pub(crate) async fn free(&self, unneeded: &[Arc<Version>], in_runs: &HashSet<String>) -> Result<(), Error> {
        if unneeded.is_empty() {
            return Ok(());
        }
        let needs = self.needs("").await?;
        for version in unneeded.iter().filter(|version| !needs.users.contains_key(&key(version))) {
            let mut objects = self.uses_if_known(version).await?.packages;
            objects.extend(version.objects().cloned());
            objects.retain(|digest| !needs.objects.contains(digest));
            if objects.iter().any(|digest| in_runs.contains(digest)) {
                continue;
            }
            for digest in &objects {
                self.remove_object(digest).await?;
            }
            let entry =
                Version { removed: Some(Removed::Freed), uses: None, authored: Vec::new(), ..Version::clone(version) };
            self.write(&entry.subject(), entry.revision, &entry).await?;
        }
        Ok(())
    }

    /// Puts it back if a push has come to count on it meanwhile. A later push sees that it is gone.
    async fn remove_object(&self, digest: &str) -> Result<(), Error> {
        let copy = match self.artifact(digest).await {
            Err(why) if why.kind == ErrorKind::NotFound => return Ok(()),
            Err(why) if why.is_transient() => return Err(why),
            copy => copy.ok(),
        };
        self.jetstream.objects.remove(digest).await.map_err(error_of)?;
        let is_sure = self.catch_up().await.is_ok();
        let has_it = |version: &Arc<Version>| version.objects().any(|own| own == digest);
        let is_needed = self.ledger().below("").any(|(.., named)| named.stored().any(has_it));
        if let Some(copy) = copy.filter(|_| is_needed || !is_sure) {
            copy.upload(&self.jetstream.objects, None).await.map_err(error_of)?;
        }
        Ok(())
    }
}
