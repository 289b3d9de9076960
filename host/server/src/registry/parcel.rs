//! A version that is ready to be pushed. All of this blocks.

use std::sync::Arc;
use std::time::SystemTime;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, ErrorKind};
use pointsman_sandbox::Package;
use pointsman_sandbox::hosting::{digest_of, earlier_flows_signer, flows_signer, short_digest};

use super::entries::{FORMAT, Kind, Uses, Version, check_name, check_version};
use crate::artifacts::{Artifact, FlowsFile};

pub(crate) struct Parcel {
    pub(crate) entry: Version,
    /// Its own comes last, so that a flow is never stored without its packages.
    pub(crate) artifacts: Vec<Arc<Artifact>>,
}

/// The version that is given, or else one that is made from the digest. A signer and the registry must agree on it.
pub(super) fn version_or_default(given: Option<&str>, digest: &str) -> String {
    given.map_or_else(|| short_digest(digest), str::to_owned)
}

impl Parcel {
    fn new(kind: Kind, name: &str, version: Option<&str>, artifact: Arc<Artifact>) -> Result<Self, Error> {
        let version = version_or_default(version, &artifact.digest);
        check_name(kind, name).and_then(|()| check_version(&version))?;
        let entry = Version {
            format: FORMAT,
            kind,
            name: name.to_owned(),
            version,
            digest: artifact.digest.clone(),
            revision: 0,
            is_held: false,
            bytes: artifact.size,
            pushed_at: Some(humantime::format_rfc3339_seconds(SystemTime::now()).to_string()),
            signer: None,
            signature: None,
            is_signed_whole: true,
            uses: None,
            removed: None,
        };
        Ok(Self { entry, artifacts: vec![artifact] })
    }

    /// `stored` is a package, or source as JSON.
    pub(super) fn of_rule(name: &str, version: Option<&str>, stored: Vec<u8>) -> Result<Self, Error> {
        let signer = Package::read(&stored).ok().and_then(|package| package.signer().ok()?);
        let mut parcel = Self::new(Kind::Rule, name, version, Artifact::new(stored)?)?;
        parcel.entry.signer = signer.map(|key| key.to_string());
        Ok(parcel)
    }

    /// `stored` is a `FlowsFile` of one flow, which names the packages by their digests.
    pub(super) fn of_flow(
        name: &str,
        version: Option<&str>,
        stored: Vec<u8>,
        packages: Vec<Arc<Artifact>>,
        signature: Option<&[u8]>,
    ) -> Result<Self, Error> {
        let flow = FlowsFile::decode(&stored)?.flows.pop().filter(|flow| flow.uuid == name);
        let flow = flow.ok_or_else(|| Error::input(format!("the flow's `uuid` must be `{name}`")))?;
        let altered =
            || Error::of(ErrorKind::Component, "the flow's signature does not hold for its text and its version");
        let version = version_or_default(version, &digest_of(&stored));
        // One that release e5767cc made is kept, and vouches for nothing.
        let signer_of = |signature| match flows_signer(signature, &version, &stored) {
            None => earlier_flows_signer(signature, &stored).map(|_| None).ok_or_else(altered),
            signer => Ok(signer),
        };
        let signer = signature.map(signer_of).transpose()?.flatten();
        let mut parcel = Self::new(Kind::Flow, name, Some(&version), Artifact::new(stored)?)?;
        parcel.entry.signer = signer.map(|key| key.to_string());
        parcel.entry.signature = signature.map(|signature| BASE64_STANDARD.encode(signature));
        parcel.entry.uses = Some(Uses::of(&flow, packages.iter().map(|package| package.digest.clone()).collect()));
        parcel.entry.bytes += packages.iter().map(|package| package.size).sum::<u64>();
        parcel.artifacts.splice(..0, packages);
        Ok(parcel)
    }
}
