//! What `list` shows.

use std::sync::Arc;

use pointsman_base::Error;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::entries::Kind;
use super::handle::Registry;
use super::ledger::{Named, not_stored};
use super::tally::Tally;

/// Some names of the registry.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Listing {
    /// Rules, then flows, each in the order of their names.
    pub names: Vec<Listed>,
    /// How much of its storage a tenant uses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub storage: Option<Storage>,
}

/// What a tenant has in JetStream: its versions, runs and results.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Storage {
    /// The bytes that it uses.
    pub used: u64,
    /// Its share. Release e5767cc gave none unless one was set.
    pub limit: Option<u64>,
}

/// One name.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Listed {
    /// The name, which for a tenant starts with the tenant's own and a dot.
    pub name: String,
    /// Whether it is a rule or a flow.
    pub kind: Kind,
    /// The version that is released.
    pub live: Option<String>,
    /// The version that a rollback would make live, if no trial is on.
    pub previous: Option<String>,
    /// The version that is being tried.
    pub trial: Option<ListedTrial>,
    /// The stored versions, with the oldest first.
    pub versions: Vec<ListedVersion>,
    /// Why the host that answered does not serve the live version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// A trial.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedTrial {
    /// The version on trial.
    pub version: String,
    /// Its percentage of the calls, unless it is a shadow.
    pub share: Option<f64>,
    /// Whether it only runs beside the live version.
    pub shadow: bool,
    /// Hosts add to it every second.
    pub tally: Tally,
}

/// A stored version.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedVersion {
    /// The version, as its author named it.
    pub version: String,
    /// `sha256:<hex>` of what was pushed.
    pub digest: String,
    /// Its size without any engine. It is 0 for what release c5d7135 pushed.
    pub bytes: u64,
    /// The public key that signed it.
    pub signer: Option<String>,
    /// When it was pushed, in RFC 3339.
    pub pushed_at: Option<String>,
    /// Who pushed it, as the audit trail names them.
    pub pushed_by: Option<String>,
    /// What they said of it.
    pub comment: Option<String>,
}

impl Named {
    pub(super) fn listed(&self, kind: Kind, name: &str) -> Listed {
        let mut history = self.history().into_iter().rev().map(|version| version.version.clone());
        let trial = self.trial().map(|(trial, _)| {
            let tally = self.tally.as_ref().filter(|entry| entry.trial == trial.id).map(|entry| entry.tally.clone());
            let (version, share) = (trial.version.clone(), trial.share);
            ListedTrial { version, share, shadow: share.is_none(), tally: tally.unwrap_or_default() }
        });
        let mut stored: Vec<_> = self.stored().collect();
        stored.sort_by_key(|version| version.revision);
        let versions = stored.into_iter().map(|version| ListedVersion {
            version: version.version.clone(),
            digest: version.digest.clone(),
            bytes: version.bytes,
            signer: version.signer.clone(),
            pushed_at: version.pushed_at.clone(),
            pushed_by: version.pushed.who.clone(),
            comment: version.pushed.comment.clone(),
        });
        let (live, previous) = (history.next(), history.next());
        Listed { name: name.to_owned(), kind, live, previous, trial, versions: versions.collect(), problem: None }
    }
}

impl Registry {
    /// The names with this prefix, or just this one, as they were last read.
    pub(crate) fn list(&self, prefix: &str, only: Option<&str>) -> Result<Listing, Error> {
        let of = |kind, name: &str| Some((kind, name.to_owned(), Arc::clone(self.ledger().named(kind, name)?)));
        let wanted = match only {
            Some(name) => Kind::ALL.into_iter().filter_map(|kind| of(kind, name)).collect(),
            None => self.ledger().snapshot(prefix, usize::MAX),
        };
        let stored = wanted.iter().filter(|(.., named)| named.stored().next().is_some());
        let names: Vec<_> = stored.map(|(kind, name, named)| named.listed(*kind, name)).collect();
        match only.filter(|_| names.is_empty()) {
            Some(name) => Err(not_stored(name)),
            None => Ok(Listing { names, storage: None }),
        }
    }
}
