//! Who may have a name, where there are trusted keys.

use pointsman_base::{Error, ErrorKind};
use pointsman_sandbox::Rule;

use super::artifact::Artifact;
use super::catalog::Library;
use crate::lock::lock;

impl Library {
    /// A package is served only under the name that was signed, and source only if the operator allows source.
    pub(crate) fn rule_named(&self, name: &str, artifact: &Artifact) -> Result<Rule, Error> {
        if !artifact.is_package {
            self.sandbox.check_source_allowed()?;
        }
        let rule = self.rule(artifact)?;
        let signed = rule.manifest().map_or("", |manifest| &manifest.name);
        if self.sandbox.requires_signatures() && artifact.is_package && signed != name {
            return Err(Error::of(
                ErrorKind::Component,
                format!("it is signed as `{signed}`, and cannot be served as `{name}`"),
            ));
        }
        Ok(rule)
    }

    /// Refuses source under a name that a signed package has, whichever came first and wherever it lies.
    pub(crate) fn check_not_shadowing(&self, name: &str, artifact: &Artifact) -> Result<(), Error> {
        if artifact.is_package || !self.sandbox.requires_signatures() || !self.is_signed(name)? {
            return Ok(());
        }
        Err(Error::of(
            ErrorKind::Component,
            format!("`{name}` is a signed rule's name, which unsigned source cannot take"),
        ))
    }

    fn is_signed(&self, name: &str) -> Result<bool, Error> {
        if lock(&self.signed).in_folders.contains(name) {
            return Ok(true);
        }
        // `A` follows `@`.
        let versions = lock(&self.versions);
        let own: Vec<_> =
            versions.range(format!("{name}@")..format!("{name}A")).map(|(a, b)| (a.clone(), b.clone())).collect();
        drop(versions);
        for (reference, digest) in own {
            let known = lock(&self.signed).versions.get(&reference).copied();
            let is_signed = known.map_or_else(|| self.is_signed_as(name, &digest), Ok)?;
            lock(&self.signed).versions.insert(reference, is_signed);
            if is_signed {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// By its signature alone, so that a signed package keeps its name even while it does not load.
    fn is_signed_as(&self, name: &str, digest: &str) -> Result<bool, Error> {
        let artifact = self.artifact(digest)?;
        Ok(artifact.is_package && self.sandbox.signed_name(&artifact.bytes()?).is_some_and(|signed| signed == name))
    }
}
