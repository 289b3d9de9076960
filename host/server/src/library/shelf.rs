//! What is loaded, by digest. All but `loaded_rule` may block, so call it off the I/O threads.
//!
//! Tenants that have the same bytes share them here, so whether something may be served is asked before, never here.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};

use lru::LruCache;
use pointsman_base::Error;
use pointsman_flow::{Body, Plan, drafts};
use pointsman_runner::LoadedFlow;
use pointsman_sandbox::hosting::{for_stored_rules, load_stored, objection, options};
use pointsman_sandbox::{Package, Rule, Sandbox, Source};
use tokio::runtime::Handle;

use super::trust::Trust;
use crate::artifacts::{Artifact, FlowsFile};
use crate::cores::elsewhere;
use crate::lock::lock;
use crate::registry::Registry;

pub(crate) struct Shelf {
    /// As the host was given it, with its trusted keys.
    pub(super) sandbox: Sandbox,
    /// The same, but it loads anything.
    open: Sandbox,
    registry: Arc<Registry>,
    artifacts: Mutex<HashMap<String, Weak<Artifact>>>,
    /// A refusal is kept too, as it may have cost minutes.
    rules: Mutex<LruCache<String, Result<Rule, Error>>>,
    flows: Mutex<LruCache<String, LoadedFlow>>,
}

fn without_trust(sandbox: &Sandbox) -> Result<Sandbox, Error> {
    let mut options = options(sandbox).clone();
    options.trusted_keys.clear();
    if let Some(compile) = options.compile_apart.take() {
        // Each may take gigabytes.
        let one_at_a_time = Mutex::new(());
        options.compile_apart = Some(Arc::new(move |bytes| {
            let _turn = lock(&one_at_a_time);
            elsewhere(|| compile(bytes))
        }));
    }
    Ok(for_stored_rules(&Sandbox::with_options(options)?)?)
}

impl Shelf {
    pub(super) fn new(sandbox: Sandbox, registry: &Arc<Registry>, capacity: usize) -> Result<Self, Error> {
        let capacity = NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN);
        Ok(Self {
            open: without_trust(&sandbox)?,
            sandbox,
            registry: Arc::clone(registry),
            artifacts: Mutex::default(),
            rules: LruCache::new(capacity).into(),
            flows: LruCache::new(capacity).into(),
        })
    }

    /// Has both engines ready, which takes seconds where there is no cache.
    pub(super) fn start_engines(&self) {
        _ = [Source::javascript("[]"), Source::rego("package p\ntags := []")].map(|source| self.open.load(&source));
    }

    pub(crate) fn loaded_rule(&self, artifact: &Artifact) -> Option<Rule> {
        lock(&self.rules).get(&artifact.digest)?.as_ref().ok().cloned()
    }

    pub(crate) fn rule(&self, artifact: &Artifact) -> Result<Rule, Error> {
        if let Some(known) = lock(&self.rules).get(&artifact.digest) {
            return known.clone();
        }
        let bytes = artifact.bytes()?;
        let rule = load_stored(&self.open, &bytes).map_err(Error::from);
        if let Ok(rule) = &rule
            && Package::read(&bytes).is_ok_and(|package| package.has_outdated_engine())
        {
            let name = rule.manifest().map(|manifest| &manifest.name);
            tracing::warn!(name, digest = artifact.digest, "its engine is outdated; rebuild it with `pointsman build`");
        }
        if !rule.as_ref().is_err_and(Error::is_transient) {
            lock(&self.rules).put(artifact.digest.clone(), rule.clone());
        }
        rule
    }

    /// The flow that a bundle's digest names, with the very rules that it was bundled with.
    pub(crate) fn flow(&self, digest: &str) -> Result<LoadedFlow, Error> {
        if let Some(flow) = lock(&self.flows).get(digest) {
            return Ok(flow.clone());
        }
        let bundle = FlowsFile::decode(&self.bytes(digest)?)?;
        // It may come from a host that trusts more than this one.
        if !bundle.is_vouched_for {
            let trust = Trust::Hosts(&self.sandbox);
            bundle.flows.iter().try_for_each(|flow| trust.check_flow(flow, None).map(drop))?;
            bundle.named_rules().try_for_each(|digest| trust.check_rule(None, &*self.artifact(digest)?))?;
        }
        let plan = Plan::of_stored(bundle.flows).map_err(Error::input)?;
        let mut package = |_: &str, digest: &str| self.rule(&*self.artifact(digest)?);
        // Whatever keeps a flow from loading is its own fault, unless it may pass.
        let flow = LoadedFlow::load(plan, &self.open, &mut package)
            .map_err(|why| if why.kind.is_transient() { why.into() } else { Error::input(why) })?;
        for problem in flow.plan().flows().iter().flat_map(drafts::defects) {
            tracing::warn!(flow = problem.flow, why = %problem, "a node will fail if a run gets to it");
        }
        lock(&self.flows).put(digest.to_owned(), flow.clone());
        Ok(flow)
    }

    /// Fails if a rule has a mistake that only one which is stored already may have.
    pub(super) fn check_new_rule(&self, artifact: &Artifact) -> Result<(), Error> {
        objection(&self.rule(artifact)?).map_or(Ok(()), |why| Err(why.clone().into()))
    }

    /// The same for the rules in a bundle's first flow, and for those that it names and that `is_its_own` by their digests.
    pub(super) fn check_new_flow(&self, digest: &str, is_its_own: impl Fn(&str) -> bool) -> Result<(), Error> {
        let loaded = self.flow(digest)?;
        let flow = &loaded.plan().flows()[0];
        let drafts = drafts::Drafts::of(flow);
        for (number, node) in flow.nodes.iter().enumerate().filter(|(_, node)| !drafts.contains(&node.uuid)) {
            let is_new =
                matches!(node.body(), Body::Rule(body) if !body.names_package() || is_its_own(&body.logic_rule));
            if let Some(why) = loaded.rule(number).and_then(objection).filter(|_| is_new) {
                return Err(Error::from(why.clone()).about(format!("node `{}`", node.uuid)));
            }
        }
        Ok(())
    }

    pub(crate) fn bytes(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.artifact(digest)?.bytes()
    }

    pub(super) fn artifact(&self, digest: &str) -> Result<Arc<Artifact>, Error> {
        if let Some(artifact) = lock(&self.artifacts).get(digest).and_then(Weak::upgrade) {
            return Ok(artifact);
        }
        self.registry.jetstream.facts_now()?;
        Ok(self.keep(Handle::current().block_on(self.registry.artifact(digest))?))
    }

    /// It is found by its digest for as long as the one that is returned is held.
    pub(crate) fn keep(&self, artifact: Arc<Artifact>) -> Arc<Artifact> {
        let mut artifacts = lock(&self.artifacts);
        if artifacts.len() == artifacts.capacity() {
            artifacts.retain(|_, artifact| artifact.strong_count() > 0);
        }
        let known = artifacts.entry(artifact.digest.clone()).or_default();
        known.upgrade().unwrap_or_else(|| {
            *known = Arc::downgrade(&artifact);
            artifact
        })
    }
}
