//! Works out which version of a rule a name stands for. It blocks.

use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, json, room};

use super::served::{Served, Trial};
use super::sources::{Filed, Sources, Stamp};
use crate::artifacts::Artifact;
use crate::registry::{Kind, Named, Version, not_stored};
use pointsman_base::lock;

/// One resolution, which notes all that it reads.
pub(super) struct Resolver<'a> {
    pub(super) sources: &'a Sources,
    pub(super) filed: Arc<Filed>,
    pub(super) read: Vec<Stamp>,
    /// The ids of the trials whose new version a flow is to have.
    pub(super) chosen: &'a [String],
    /// What a flow names that nobody has pushed.
    pub(super) lacking: Vec<String>,
    /// A flow that is being pushed or released may name nothing that is removed.
    pub(super) is_vetting: bool,
    /// What the flows that it has read take, parsed.
    pub(super) read_bytes: usize,
    /// The tenant whose rules a shared flow gets, if it is resolved for one.
    pub(super) borrower: Option<&'a str>,
    /// The version that is being pushed.
    pub(super) pushed: Option<&'a Version>,
    /// Why the first choice was passed over.
    pub(super) problem: Option<Error>,
    /// An object was missing, and may be put back with no change to the ledger.
    pub(super) is_worth_retrying: bool,
}

pub(super) fn not_served(kind: Kind, name: &str) -> Error {
    Error::of(ErrorKind::NotFound, format!("no {kind} `{}` is served here", json::excerpt(name)))
}

impl<'a> Resolver<'a> {
    pub(super) fn new(sources: &'a Sources, chosen: &'a [String]) -> Self {
        Self {
            sources,
            filed: sources.filed(),
            read: Vec::new(),
            chosen,
            lacking: Vec::new(),
            is_vetting: false,
            read_bytes: 0,
            borrower: None,
            pushed: None,
            problem: None,
            is_worth_retrying: false,
        }
    }

    pub(super) fn named(&mut self, kind: Kind, name: &str) -> Arc<Named> {
        let named = self.sources.registry.ledger().named(kind, name).cloned();
        let stamps = [named.as_ref().map(|named| named.stamp), self.filed.stamp_of(kind, name)];
        self.read.push(Stamp { kind, name: name.to_owned(), stamps });
        named.unwrap_or_default()
    }

    pub(super) fn artifact(&mut self, digest: &str) -> Result<Arc<Artifact>, Error> {
        let artifact = self.sources.shelf.artifact(digest);
        self.is_worth_retrying |= artifact.as_ref().is_err_and(|why| why.kind == ErrorKind::NotFound);
        artifact
    }

    /// Gives `None` for what is refused for good, and logs that. A failure that may go away stays an error, so that no
    /// other version stands in.
    pub(super) fn unless_refused<T>(&mut self, what: &str, outcome: Result<T, Error>) -> Result<Option<T>, Error> {
        let Err(why) = outcome else { return outcome.map(Some) };
        if room::is_void() {
            return Err(why);
        }
        self.sources.log_new_refusal(what, &why);
        if why.is_transient() {
            return Err(why);
        }
        self.problem.get_or_insert(why.about(format!("`{what}`")));
        Ok(None)
    }

    /// The first of these that `take` accepts.
    pub(super) fn first_good<'v, T>(
        &mut self,
        versions: impl IntoIterator<Item = &'v Arc<Version>>,
        mut take: impl FnMut(&mut Self, &Version) -> Result<T, Error>,
    ) -> Result<Option<T>, Error> {
        for version in versions {
            let outcome = take(self, version);
            if let Some(taken) = self.unless_refused(&version.reference(), outcome)? {
                return Ok(Some(taken));
            }
        }
        Ok(None)
    }

    /// The live version and those before it. A flow keeps what it followed, even when that is removed.
    pub(super) fn candidates<'n>(&self, named: &'n Named, for_flow: bool) -> Vec<&'n Arc<Version>> {
        let history: Vec<_> = named.history().into_iter().rev().collect();
        if history.is_empty() && for_flow && !self.is_vetting {
            named.last_live().into_iter().collect()
        } else {
            history
        }
    }

    /// Adds its name's trial, if `take` accepts the version that is on it.
    pub(super) fn with_trial(
        &mut self,
        mut live: Served,
        named: &Named,
        take: impl FnMut(&mut Self, &Version) -> Result<Served, Error>,
    ) -> Result<Served, Error> {
        let Some((entry, version)) = named.trial() else { return Ok(live) };
        let Some(new) = self.first_good([version], take)? else { return Ok(live) };
        let (kind, name) = (version.kind, version.name.clone());
        let counts = Arc::clone(lock(&self.sources.counts).entry((kind, name.clone(), entry.id.clone())).or_default());
        let trial =
            Trial { kind, name, entry: entry.clone(), live: Arc::new(live.clone()), new: Arc::new(new), counts };
        live.trials.insert(0, Arc::new(trial));
        Ok(live)
    }

    /// A file outranks the registry, and a package its own source.
    pub(super) fn rule(&mut self, name: &str, for_flow: bool) -> Result<Served, Error> {
        let named = self.named(Kind::Rule, name);
        let filed = Arc::clone(&self.filed);
        for (path, artifact) in filed.rules.get(name).into_iter().flatten().rev() {
            let served = self.accept(name, None, Arc::clone(artifact));
            let served = served.and_then(|served| self.sources.shelf.check_new_rule(artifact).map(|()| served));
            if let Some(served) = self.unless_refused(&path.display().to_string(), served)? {
                return Ok(served);
            }
        }
        let live = self.first_good(self.candidates(&named, for_flow), Self::rule_at)?;
        self.with_trial(live.ok_or_else(|| not_served(Kind::Rule, name))?, &named, Self::rule_at)
    }

    pub(super) fn pinned(
        &mut self,
        kind: Kind,
        name: &str,
        version: &str,
        for_flow: bool,
    ) -> Result<Arc<Version>, Error> {
        let named = self.named(kind, name);
        let stored = named.version(version).filter(|stored| stored.removed.is_none() || for_flow && !self.is_vetting);
        stored.cloned().ok_or_else(|| not_stored(&format!("{name}@{version}")))
    }

    /// What release e5767cc stored needed no signature on its version, and goes on being served without one.
    pub(super) fn holds_to_its_signature(&self, version: &Version) -> bool {
        version.is_signed_whole || self.pushed.is_some_and(|pushed| std::ptr::eq(pushed, version))
    }

    pub(super) fn rule_at(&mut self, version: &Version) -> Result<Served, Error> {
        let artifact = self.artifact(&version.digest)?;
        let served = self.accept(&version.name, Some(version.version.clone()), artifact)?;
        if self.holds_to_its_signature(version) {
            let trust = self.sources.trust_of(&*self.sources.tenants.owner_of(&version.name)?);
            trust.check_version(&version.version, &served.artifact)?;
        }
        Ok(served)
    }

    fn accept(&mut self, name: &str, version: Option<String>, artifact: Arc<Artifact>) -> Result<Served, Error> {
        let trust = self.sources.trust_of(&*self.sources.tenants.owner_of(name)?);
        trust.check_rule(Some(name), &artifact)?;
        if trust.is_mixed() && !artifact.is_package && self.is_signed(name)? {
            let why = format!("`{name}` is a signed rule's name, which unsigned source cannot take");
            return Err(Error::of(ErrorKind::Component, why));
        }
        let rule = self.sources.shelf.rule(&artifact)?;
        Ok(Served::rule(version.or_else(|| Some(rule.manifest()?.version.clone())), artifact))
    }

    /// Whether a signed package has this name. Only signatures count, whichever came first and wherever it lies, so
    /// that a package keeps its name even while it does not load.
    fn is_signed(&mut self, name: &str) -> Result<bool, Error> {
        if self.filed.packaged.contains(name) {
            return Ok(true);
        }
        for version in self.named(Kind::Rule, name).stored() {
            let artifact = self.artifact(&version.digest)?;
            if self.sources.shelf.sandbox.signed_name(&artifact.bytes()?).is_some_and(|signed| signed == name) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
