//! What the registry's stream holds. Each subject has one message, and only a tally's is ever replaced.
//!
//! An entry that follows another has that one's revision in its subject. So of two writers only one succeeds, and the
//! stream keeps every change. Release e5767cc replaced an entry in place.
//!
//! Format 1 had only versions, and pushing one made it live. That still holds for any version that is not held.

use std::collections::BTreeSet;

use pointsman_base::{Error, json};
use pointsman_flow::{Flow, subject};
use pointsman_rules::Manifest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::note::Note;
use super::tally::Tally;

use crate::jetstream::{REGISTRY, owner_token, token};

pub(super) const FORMAT: u32 = 2;

/// A rule and a flow may have the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Source, or a package.
    Rule,
    /// A flow.
    Flow,
}

/// A kind of change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Action {
    /// A version was stored.
    Push,
    /// A version was made live, or put on trial.
    Release,
    /// A release or a trial was taken back.
    Rollback,
    /// A version was removed.
    Remove,
    /// Tokens were revoked.
    Revoke,
    /// A reference, a run or a tenant was erased.
    Erase,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Version {
    pub(super) format: u32,
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) digest: String,
    /// The stream's number for this entry, which orders it among the others.
    #[serde(skip)]
    pub(crate) revision: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_held: bool,
    /// What it counts towards its tenant's storage.
    #[serde(default)]
    pub(crate) bytes: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) pushed_at: Option<String>,
    /// Who signed it. This is only for listings, as hosts check the signature itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) signer: Option<String>,
    /// A flow's, in base64. A package holds its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signature: Option<String>,
    /// Whether it is served under trusted keys only with a signature on its version too. Release e5767cc asked for none.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_signed_whole: bool,
    /// What a flow names. Format 1 did not store this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) uses: Option<Uses>,
    /// The digests of what its author pushed: first the object with her files, and then any packages among them. It is
    /// empty if what runs is the one file that she pushed, or if she pushed no files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) authored: Vec<String>,
    /// The entry stays, so that its name and version never mean anything else.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) removed: Option<Removed>,
    #[serde(default, skip_serializing_if = "Note::is_empty")]
    pub(crate) pushed: Note,
    #[serde(default, skip_serializing_if = "Note::is_empty")]
    pub(super) removal: Note,
    /// Whether it had been removed, and so has earlier entries.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_pushed_again: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Uses {
    /// The digests of those that were pushed with it.
    pub(crate) packages: BTreeSet<String>,
    /// What its `wasm` nodes name.
    pub(crate) rules: BTreeSet<String>,
    pub(super) flows: BTreeSet<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Removed {
    Idle,
    /// If its name has no other, the flows that follow the name keep this one.
    WhileLive,
    /// Its bytes are gone.
    Freed,
}

/// What `release` and `rollback` last made of a name.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ReleaseEntry {
    pub(super) format: u32,
    pub(super) release_of: (Kind, String),
    /// The versions that were live, and last the one that is.
    pub(super) history: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) trial: Option<TrialEntry>,
    /// The last revision that its writer had read. Pushes and removals with a later one come after it.
    pub(super) after: u64,
    /// The version that was taken back, if this is a rollback.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) taken_back: Option<String>,
    #[serde(default, skip_serializing_if = "Note::is_empty")]
    pub(super) note: Note,
    #[serde(skip)]
    pub(super) revision: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct TrialEntry {
    pub(crate) id: String,
    pub(crate) version: String,
    /// The trial's percentage of the calls. A shadow has none.
    pub(crate) share: Option<f64>,
}

/// How a name's trial is going, summed over all hosts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct TallyEntry {
    pub(super) format: u32,
    pub(super) tally_of: (Kind, String),
    pub(super) trial: String,
    pub(super) tally: Tally,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct RevocationEntry {
    pub(super) format: u32,
    /// The prefix of the tenant whose tokens it holds for. An empty one stands for everyone's.
    pub(super) revoked_for: String,
    pub(super) sub: Option<String>,
    pub(super) jti: Option<String>,
    /// Seconds since 1970.
    pub(super) at: f64,
    pub(super) note: Note,
}

/// What an erasure is of.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Erasing {
    /// The digest of a caller's reference, since the reference itself may be a person's name.
    Reference(String),
    Run(String),
    Tenant,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ErasureEntry {
    pub(super) format: u32,
    pub(crate) erases: Erasing,
    /// The prefix of its tenant, which is empty for the operator.
    pub(crate) owner: String,
    /// Unix milliseconds.
    pub(crate) at: u64,
    /// When an erased tenant had last revoked a token, in seconds since 1970.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) ends_tokens_before: Option<f64>,
    pub(super) note: Note,
}

/// Says that an erasure is done.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct ErasedEntry {
    pub(super) format: u32,
    /// The revision of the erasure's entry.
    pub(super) finishes: u64,
}

pub(super) enum Entry {
    Version(Version),
    Release(ReleaseEntry),
    Tally(TallyEntry),
    Revocation(RevocationEntry),
    Erasure(ErasureEntry),
    Erased(ErasedEntry),
}

/// What a `wasm` node can name, besides a path.
#[derive(Clone, Copy)]
pub(crate) enum Reference<'a> {
    Digest(&'a str),
    Pinned(&'a str, &'a str),
    Bare(&'a str),
}

impl<'a> Reference<'a> {
    pub(crate) fn of(text: &'a str) -> Self {
        match name_and_version(text) {
            _ if text.starts_with("sha256:") => Self::Digest(text),
            (name, Some(version)) => Self::Pinned(name, version),
            (name, None) => Self::Bare(name),
        }
    }
}

/// Splits `gate@1.0.0` into its name and its version. A bare name has no version.
pub fn name_and_version(reference: &str) -> (&str, Option<&str>) {
    reference.split_once('@').map_or((reference, None), |(name, version)| (name, Some(version)))
}

impl Kind {
    pub(crate) const ALL: [Self; 2] = [Self::Rule, Self::Flow];
}

impl std::fmt::Display for Kind {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

impl Entry {
    /// Reads an entry. One of a later release gives `None`, and is passed over.
    pub(super) fn decode(bytes: &[u8]) -> Option<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        fn read<T: DeserializeOwned>(bytes: &[u8], wrap: fn(T) -> Entry) -> Option<Entry> {
            serde_json::from_slice(bytes).ok().map(wrap)
        }
        let Versioned { format } = serde_json::from_slice(bytes).ok()?;
        (1..=FORMAT).contains(&format).then_some(())?;
        read(bytes, Self::Version)
            .or_else(|| read(bytes, Self::Release))
            .or_else(|| read(bytes, Self::Tally))
            .or_else(|| read(bytes, Self::Revocation))
            .or_else(|| read(bytes, Self::Erasure))
            .or_else(|| read(bytes, Self::Erased))
    }
}

impl Version {
    pub(crate) fn reference(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }

    pub(super) fn subject(&self) -> String {
        format!("{}{}.{}", REGISTRY.prefix, self.kind, token(&self.reference()))
    }

    /// The digests of all the objects that were pushed with it.
    pub(crate) fn objects(&self) -> impl Iterator<Item = &String> {
        [&self.digest].into_iter().chain(self.uses.iter().flat_map(|uses| &uses.packages)).chain(&self.authored)
    }

    pub(crate) fn is_freed(&self) -> bool {
        self.removed == Some(Removed::Freed)
    }
}

/// The subject of a name's release or tally.
pub(super) fn subject_of(what: &str, kind: Kind, name: &str) -> String {
    format!("{}{what}.{kind}.{}", REGISTRY.prefix, token(name))
}

/// The subject of the entry that follows the one with this revision, which is 0 for none.
pub(super) fn subject_after(first: &str, revision: u64) -> String {
    if revision == 0 { first.to_owned() } else { format!("{first}.{revision}") }
}

/// The subject of an entry that is about a whole tenant.
pub(super) fn subject_for(what: &str, prefix: &str, id: &str) -> String {
    format!("{}{what}.{}.{id}", REGISTRY.prefix, owner_token(prefix))
}

impl Uses {
    pub(super) fn count(&self) -> usize {
        self.packages.len() + self.rules.len() + self.flows.len()
    }

    pub(super) fn of(flow: &Flow, packages: BTreeSet<String>) -> Self {
        let rules = flow.named_rules().filter(|name| !packages.contains(*name)).map(str::to_owned).collect();
        Self { packages, rules, flows: flow.references().into_iter().map(str::to_owned).collect() }
    }
}

/// A flow's id may be anything that fits in a subject.
pub(super) fn check_name(kind: Kind, name: &str) -> Result<(), Error> {
    match kind {
        Kind::Rule => Ok(Manifest::new(&json::excerpt(name), "1").check()?),
        Kind::Flow => Ok(subject::check_plain(name)?),
    }
}

pub(crate) fn check_version(version: &str) -> Result<(), Error> {
    Manifest::new("name", &json::excerpt(version)).check()
}
