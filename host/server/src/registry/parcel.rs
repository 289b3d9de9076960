//! A version that is ready to be pushed. All of this blocks.

use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_author::{Built, Draft};
use pointsman_base::{Error, ErrorKind};
use pointsman_rules::{Package, PublicKey, digest_of, short_digest};
use serde_json::value::RawValue;

use super::authored;
use super::entries::{FORMAT, Kind, Uses, Version, check_name, check_version};
use super::note::Note;
use crate::artifacts::{Artifact, FlowsFile};

pub(crate) struct Parcel {
    pub(crate) entry: Version,
    /// What runs comes last, so that it is never stored without what belongs to it.
    pub(crate) artifacts: Vec<Arc<Artifact>>,
    /// What whoever pushes it should know of its tables.
    pub(crate) notes: Vec<String>,
}

/// What a parcel is made of.
pub(super) struct Contents<'a> {
    pub(super) name: &'a str,
    pub(super) version: Option<&'a str>,
    pub(super) built: Built,
    pub(super) draft: Option<Draft>,
    /// A flow's signature, after the very text that was signed.
    pub(super) signed: Option<(&'a RawValue, Vec<u8>)>,
}

impl Parcel {
    pub(super) fn new(Contents { name, version, built, draft, signed }: Contents) -> Result<Self, Error> {
        let (kind, stored, rules, uses) = match built {
            Built::Rule(stored) => (Kind::Rule, stored, Vec::new(), None),
            Built::Flow(flow, _) if flow.uuid != name => {
                return Err(Error::input(format!("the flow's `uuid` must be `{name}`")));
            }
            Built::Flow(flow, rules) => {
                let uses = Uses::of(&flow, rules.keys().cloned().collect());
                let stored = match &signed {
                    Some((text, _)) => FlowsFile::new(vec![text]).encode()?,
                    None => FlowsFile::new(vec![flow]).encode()?,
                };
                (Kind::Flow, stored, rules.into_values().map(Artifact::new).collect::<Result<_, _>>()?, Some(uses))
            }
        };
        let draft = draft.filter(|draft| !authored::is_lone_file(draft, name, &stored));
        let files = draft.as_ref().map(authored::pack).transpose()?.unwrap_or_default();
        let package = Package::read(&stored).ok();
        let stated = version.or_else(|| Some(&package.as_ref()?.manifest()?.version));
        let version = stated.map_or_else(|| default_version(&stored, files.first()), str::to_owned);
        check_name(kind, name).and_then(|()| check_version(&version))?;
        let signer = match &signed {
            Some((_, signature)) => signer_of_flow(signature, &version, &stored)?,
            None => package.and_then(|package| package.signer().ok()?),
        };
        let authored = files.iter().map(|artifact| artifact.digest.clone()).collect();
        let own = Artifact::new(stored)?;
        let mut artifacts: Vec<_> = files.into_iter().chain(rules).filter(|other| other.digest != own.digest).collect();
        artifacts.sort_by(|left, right| left.digest.cmp(&right.digest));
        artifacts.dedup_by(|left, right| left.digest == right.digest);
        let entry = Version {
            format: FORMAT,
            kind,
            name: name.to_owned(),
            version,
            digest: own.digest.clone(),
            revision: 0,
            is_held: false,
            bytes: artifacts.iter().chain([&own]).map(|artifact| artifact.size).sum(),
            pushed_at: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            signer: signer.map(|key| key.to_string()),
            signature: signed.map(|(_, signature)| BASE64_STANDARD.encode(signature)),
            is_signed_whole: true,
            uses,
            authored,
            removed: None,
            pushed: Note::default(),
            removal: Note::default(),
            is_pushed_again: false,
        };
        artifacts.push(own);
        Ok(Self { entry, artifacts, notes: Vec::new() })
    }
}

/// The version for a push that names none. It is made from the files too, so that a change to a test alone is a new
/// version, and is kept.
fn default_version(stored: &[u8], files: Option<&Arc<Artifact>>) -> String {
    let digest = digest_of(stored);
    short_digest(&files.map_or(digest.clone(), |files| digest_of([digest, files.digest.clone()].concat().as_bytes())))
}

/// A signature that release e5767cc made is kept, and has no signer, since it vouches for no version.
fn signer_of_flow(signature: &[u8], version: &str, stored: &[u8]) -> Result<Option<PublicKey>, Error> {
    let signer = PublicKey::that_signed_flow(signature, version, stored);
    if signer.is_none() && PublicKey::that_signed_flow_earlier(signature, stored).is_none() {
        return Err(Error::of(ErrorKind::Component, "the flow's signature does not hold for its text and its version"));
    }
    Ok(signer)
}
