//! What the registry's entries add up to. Whoever has read the same entries comes to the same.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;

use pointsman_base::{Error, ErrorKind};

use super::audit::Trails;
use super::entries::{Entry, Erasing, FORMAT, Kind, ReleaseEntry, Removed, TallyEntry, TrialEntry, Uses, Version};
use super::erasures::Erasures;
use super::note::Note;
use crate::jetstream::Found;
use crate::tenants::prefix_in;

/// What an entry counts towards its tenant's storage, even once it is freed.
pub(crate) const ENTRY_BYTES: u64 = 512;

/// About the memory that a host takes for an entry, for a name that it serves, and for each name that a flow uses.
const ENTRY_MEMORY: usize = 768;
const NAME_MEMORY: usize = 2 << 10;
const USE_MEMORY: usize = 256;

#[derive(Default)]
pub(crate) struct Ledger {
    /// What is known of each name, with one map for each `Kind`.
    names: [BTreeMap<String, Arc<Named>>; 2],
    /// The last revision that was read, in this era of the stream.
    pub(super) seen: u64,
    era: String,
    changes: u64,
    /// The names that have changed since someone last took this list.
    pub(crate) changed: BTreeSet<(Kind, String)>,
    pub(crate) trails: Trails,
    pub(crate) erasures: Erasures,
}

/// All that is known of one name.
#[derive(Default, Clone)]
pub(crate) struct Named {
    pub(super) versions: BTreeMap<String, Arc<Version>>,
    pub(super) release: Option<ReleaseEntry>,
    pub(super) tally: Option<TallyEntry>,
    /// Differs after any change but to the tally.
    pub(crate) stamp: u64,
}

/// A name's history, and its trial, as a release's entry has them.
pub(super) type Standing = (Vec<String>, Option<TrialEntry>);

/// What some names take of the store.
#[derive(Clone, Copy, Default)]
pub(crate) struct Held {
    pub(crate) kept: u64,
    /// Removed, and not yet freed.
    pub(crate) lingering: u64,
    /// What a host takes to know of them.
    pub(crate) memory: usize,
}

impl Named {
    /// All of its versions, with the removed ones.
    pub(crate) fn versions(&self) -> impl Iterator<Item = &Arc<Version>> {
        self.versions.values()
    }

    pub(crate) fn stored(&self) -> impl Iterator<Item = &Arc<Version>> {
        self.versions().filter(|version| version.removed.is_none())
    }

    /// Finds a version. One that is removed is still there for the flows that name it.
    pub(crate) fn version(&self, version: &str) -> Option<&Arc<Version>> {
        self.versions.get(version).filter(|version| !version.is_freed())
    }

    pub(crate) fn stored_as(&self, name: &str, version: &str) -> Result<&Arc<Version>, Error> {
        let stored = self.versions.get(version).filter(|version| version.removed.is_none());
        stored.ok_or_else(|| not_stored(&format!("{name}@{version}")))
    }

    fn after(&self) -> u64 {
        self.release.as_ref().map_or(0, |release| release.after)
    }

    /// The version that the release named, unless it has been removed since, or removed and pushed again.
    fn released(&self, version: &str) -> Option<&Arc<Version>> {
        self.versions.get(version).filter(|version| version.removed.is_none() && version.revision <= self.after())
    }

    fn pushed_since(&self) -> Vec<&Arc<Version>> {
        let mut pushed: Vec<_> =
            self.stored().filter(|version| !version.is_held && version.revision > self.after()).collect();
        pushed.sort_by_key(|version| version.revision);
        pushed
    }

    /// The versions that were live, and last the one that is.
    pub(crate) fn history(&self) -> Vec<&Arc<Version>> {
        let released = self.release.iter().flat_map(|release| &release.history);
        let mut history: Vec<_> = released.filter_map(|name| self.released(name)).chain(self.pushed_since()).collect();
        history.dedup_by_key(|version| &version.version);
        history
    }

    pub(crate) fn live(&self) -> Option<&Arc<Version>> {
        self.history().pop()
    }

    /// What a flow gets for the bare name once every version of that is removed.
    pub(crate) fn last_live(&self) -> Option<&Arc<Version>> {
        self.versions().filter(|version| version.removed == Some(Removed::WhileLive)).max_by_key(|last| last.revision)
    }

    pub(super) fn standing(&self) -> Standing {
        let history = self.history().iter().map(|version| version.version.clone()).collect();
        (history, self.trial().map(|(trial, _)| trial.clone()))
    }

    /// Whether a version has live traffic, or has had some and was not taken back.
    pub(crate) fn was_released(&self, version: &Version) -> bool {
        self.history()
            .into_iter()
            .chain(self.trial().map(|(_, tried)| tried))
            .any(|other| other.version == version.version)
    }

    /// The trial that is on. It ends as soon as another version is live, or its own is removed.
    pub(crate) fn trial(&self) -> Option<(&TrialEntry, &Arc<Version>)> {
        let release = self.release.as_ref()?;
        let trial = release.trial.as_ref()?;
        self.released(release.history.last()?)?;
        self.pushed_since().is_empty().then_some((trial, self.released(&trial.version)?))
    }
}

impl Ledger {
    pub(crate) fn named(&self, kind: Kind, name: &str) -> Option<&Arc<Named>> {
        self.names[kind as usize].get(name)
    }

    /// The names that start with this.
    pub(crate) fn below<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (Kind, &'a str, &'a Arc<Named>)> {
        Kind::ALL.into_iter().flat_map(move |kind| {
            let from = self.names[kind as usize].range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
            from.take_while(move |(name, _)| name.starts_with(prefix)).map(move |(name, all)| (kind, &**name, all))
        })
    }

    /// The first so many of them, to look at with no lock held.
    pub(crate) fn snapshot(&self, prefix: &str, most: usize) -> Vec<(Kind, String, Arc<Named>)> {
        self.below(prefix).take(most).map(|(kind, name, named)| (kind, name.to_owned(), Arc::clone(named))).collect()
    }

    pub(crate) fn held_below(&self, prefix: &str) -> Held {
        let names = self.below(prefix).filter(|(.., named)| named.stored().next().is_some()).count();
        let trail = self.trails.bytes_of(prefix);
        let mut held = Held { memory: NAME_MEMORY * names + trail, kept: trail as u64, lingering: 0 };
        for version in self.below(prefix).flat_map(|(.., named)| named.versions()) {
            held.kept += ENTRY_BYTES;
            held.memory += ENTRY_MEMORY + USE_MEMORY * version.uses.as_ref().map_or(0, Uses::count);
            match version.removed {
                None => held.kept += version.bytes,
                Some(Removed::Freed) => {}
                Some(_) => held.lingering += version.bytes,
            }
        }
        held
    }

    /// The digests of the objects that versions have or name, until those versions are freed.
    pub(crate) fn digests(&self) -> HashSet<String> {
        let versions = self.below("").flat_map(|(.., named)| named.versions()).filter(|version| !version.is_freed());
        let mut digests = HashSet::new();
        for version in versions {
            let used = version.uses.iter().flat_map(|uses| &uses.rules);
            digests.extend(used.chain(version.objects()).filter(|name| name.starts_with("sha256:")).cloned());
        }
        digests
    }

    /// For the digest of each rule below this prefix, the bytes that would be freed if nothing needed it.
    pub(crate) fn bytes_to_free(&self, prefix: &str) -> HashMap<String, u64> {
        let mut all = HashMap::new();
        for version in self.below(prefix).flat_map(|(.., named)| named.versions()).filter(|own| !own.is_freed()) {
            let bytes = if version.removed.is_some() { version.bytes } else { 0 };
            for digest in version.uses.iter().flat_map(|uses| &uses.packages).chain([&version.digest]) {
                all.entry(digest.clone()).and_modify(|least| *least = bytes.min(*least)).or_insert(bytes);
            }
        }
        all
    }

    /// The rule or the flow that has a stored version under this name.
    pub(crate) fn find(&self, name: &str, kind: Option<Kind>) -> Result<(Kind, Arc<Named>), Error> {
        let stored = |kind| self.named(kind, name).filter(|named| named.stored().next().is_some());
        let wanted = Kind::ALL.into_iter().filter(|each| kind.is_none_or(|kind| kind == *each));
        let mut found = wanted.filter_map(|kind| Some((kind, Arc::clone(stored(kind)?))));
        match (found.next(), found.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(not_stored(name)),
            _ => Err(Error::of(ErrorKind::Conflict, format!("`{name}` is both a rule and a flow; say which kind"))),
        }
    }

    pub(super) fn add(&mut self, stored: &Found, entry: Entry) {
        let (kind, name) = match &entry {
            Entry::Version(version) => (version.kind, version.name.clone()),
            Entry::Release(release) => release.release_of.clone(),
            Entry::Tally(tally) => tally.tally_of.clone(),
            _ => return self.add_unnamed(stored, entry),
        };
        // It raced its tenant's erasure, which removes it.
        if self.erasures.is_erasing_tenant(prefix_in(&name)) {
            return;
        }
        let revision = stored.revision;
        self.trails.add(revision, stored.time, &entry, stored.bytes.len());
        let named = Arc::make_mut(self.names[kind as usize].entry(name.clone()).or_default());
        match entry {
            Entry::Version(version) => {
                named.versions.insert(version.version.clone(), Arc::new(Version { revision, ..version }));
            }
            Entry::Release(release) => named.release = Some(ReleaseEntry { revision, ..release }),
            Entry::Tally(tally) => return named.tally = Some(tally),
            _ => {}
        }
        self.changes += 1;
        named.stamp = self.changes;
        self.changed.insert((kind, name));
    }

    fn add_unnamed(&mut self, stored: &Found, entry: Entry) {
        if let Entry::Erasure(erasure) = &entry
            && erasure.erases == Erasing::Tenant
        {
            self.trails.forget(&erasure.owner);
            for (kind, names) in Kind::ALL.into_iter().zip(&mut self.names) {
                let gone = names.extract_if(.., |name, _| name.starts_with(&erasure.owner));
                self.changed.extend(gone.map(|(name, _)| (kind, name)));
            }
        }
        self.trails.add(stored.revision, stored.time, &entry, stored.bytes.len());
        match entry {
            Entry::Erasure(erasure) => self.erasures.begin(stored.revision, stored.time, erasure),
            Entry::Erased(done) => _ = self.erasures.unfinished.remove(&done.finishes),
            _ => {}
        }
    }

    /// Goes on in a stream that was made anew, and so counts from 1 again. What was known stays, as if it had all come
    /// before. It returns whether anything was known.
    pub(super) fn enter(&mut self, era: &str) -> bool {
        if self.era == era {
            return false;
        }
        (self.era, self.seen, self.trails) = (era.to_owned(), 0, Trails::default());
        self.erasures.forget_revisions();
        for (kind, names) in Kind::ALL.into_iter().zip(&mut self.names) {
            for (name, named) in names {
                let (history, trial) = named.standing();
                let named = Arc::make_mut(named);
                let release_of = (kind, name.clone());
                named.release = Some(ReleaseEntry {
                    format: FORMAT,
                    release_of,
                    history,
                    trial,
                    after: 0,
                    taken_back: None,
                    note: Note::default(),
                    revision: 0,
                });
                named.versions.values_mut().for_each(|version| Arc::make_mut(version).revision = 0);
            }
        }
        self.changes > 0
    }
}

pub(crate) fn not_stored(reference: &str) -> Error {
    Error::of(ErrorKind::NotFound, format!("`{reference}` is not in the registry"))
}
