//! Who may supply a rule or a flow. A tenant that has keys goes by those, and all others by the host's.

use pointsman_base::{Error, ErrorKind, Setting, Spelling};
use pointsman_flow::Flow;
use pointsman_hooks::source_of;
use pointsman_rules::{Package, PublicKey, Sandbox, is_of_the_palette};

use crate::artifacts::Artifact;

pub(super) enum Trust<'a> {
    /// The trusted keys are those of the sandbox that the host was given.
    Hosts(&'a Sandbox),
    Tenants(Vec<PublicKey>),
}

fn refusal(why: impl std::fmt::Display) -> Error {
    Error::of(ErrorKind::Component, why)
}

impl Trust<'_> {
    fn keys(&self) -> &[PublicKey] {
        match self {
            Self::Hosts(sandbox) => &sandbox.options().trusted_keys,
            Self::Tenants(keys) => keys,
        }
    }

    /// A sandbox like this one, which loads only what would be trusted if it were pushed.
    pub(super) fn guard(&self, unguarded: &Sandbox, limits: &pointsman_rules::Limits) -> Result<Sandbox, Error> {
        // A sandbox with no keys would trust everything.
        if matches!(self, Self::Tenants(keys) if keys.is_empty()) {
            return Err(refusal("its tenant's `keys` are empty, so nothing of it may run"));
        }
        let mut options = unguarded.options().clone();
        (options.limits, options.trusted_keys, options.allow_source) =
            (limits.clone(), self.keys().to_vec(), self.check_source().is_ok());
        Sandbox::with_options(options)
    }

    /// Whether it has keys, and allows source too.
    pub(super) fn is_mixed(&self) -> bool {
        !self.keys().is_empty() && self.check_source().is_ok()
    }

    fn check_signer(&self, what: &str, signer: Option<PublicKey>) -> Result<(), Error> {
        match signer {
            Some(key) if self.keys().contains(&key) => Ok(()),
            Some(key) => {
                Err(refusal(format!("the {what} is signed by `{key}`, which is not one of its tenant's `keys`")))
            }
            None => Err(refusal(format!("the {what} is unsigned, and its tenant has `keys`"))),
        }
    }

    fn check_source(&self) -> Result<(), Error> {
        match self {
            Self::Hosts(sandbox) => sandbox.check_source_allowed(),
            Self::Tenants(_) => self.check_signer("rule", None),
        }
    }

    /// Fails unless the rule is trusted. A package is served only under the name that was signed. This blocks.
    pub(super) fn check_rule(&self, name: Option<&str>, artifact: &Artifact) -> Result<(), Error> {
        if !artifact.is_package {
            return self.check_source();
        } else if matches!(self, Self::Hosts(_)) && self.keys().is_empty() {
            return Ok(());
        }
        let bytes = artifact.bytes()?;
        let package = Package::read(&bytes)?;
        match self {
            Self::Hosts(_) => package.check_trust(self.keys(), Spelling::Flags)?,
            Self::Tenants(_) => self.check_signer("package", package.signer()?)?,
        }
        let signed = package.manifest().map_or("", |manifest| &manifest.name);
        match name.filter(|name| *name != signed) {
            Some(name) => Err(refusal(format!("it is signed as `{signed}`, and cannot be served as `{name}`"))),
            None => Ok(()),
        }
    }

    /// A package that needs a signature is pushed only under the version that was signed. This blocks.
    pub(super) fn check_version(&self, version: &str, artifact: &Artifact) -> Result<(), Error> {
        if !artifact.is_package || self.keys().is_empty() {
            return Ok(());
        }
        let bytes = artifact.bytes()?;
        let package = Package::read(&bytes)?;
        let signed = package.manifest().map(|manifest| manifest.version.as_str()).filter(|signed| *signed != version);
        match signed.filter(|_| package.check_trust(self.keys(), Spelling::Flags).is_ok()) {
            Some(signed) => {
                Err(refusal(format!("it is signed as version `{signed}`, and cannot be pushed as `{version}`")))
            }
            None => Ok(()),
        }
    }

    /// A flow's wiring decides as much as source does, so one that is pushed needs a signature wherever source would.
    pub(super) fn check_pushed_flow(&self, signer: Option<PublicKey>) -> Result<(), Error> {
        if matches!(self, Self::Tenants(_)) || self.check_source().is_ok() || self.check_signer("flow", signer).is_ok()
        {
            return Ok(());
        }
        Err(refusal(format!(
            "the flow, with its version, is not signed by a trusted key ({})",
            Setting::TrustedKeys.flag()
        )))
    }

    /// Returns whether a trusted key signed it, which vouches for its source and for the packages that it names by digest.
    pub(super) fn check_flow(&self, flow: &Flow, signer: Option<PublicKey>) -> Result<bool, Error> {
        let signed = self.check_signer("flow", signer);
        if signed.is_ok() || matches!(self, Self::Tenants(_)) {
            return signed.map(|()| true);
        }
        let Err(why) = self.check_source() else { return Ok(false) };
        let unsigned = flow.rules().find(|(_, body)| source_of(body).is_some_and(|source| !is_of_the_palette(&source)));
        unsigned.map_or(Ok(false), |(node, _)| Err(why.about(format!("flow `{}`, node `{node}`", flow.uuid))))
    }
}
