//! The rules and flows that a host serves. All but `catalog` may block, so call it off the I/O threads.

mod artifact;
mod folders;
mod librarian;
mod registry;

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lru::LruCache;
use pointsman_flow::{Flow, Plan};
use pointsman_sandbox::{Rule, Sandbox};
use tokio::runtime::Handle;

pub(super) use artifact::{Artifact, Bundle};
pub(super) use librarian::keep_up_to_date;
pub use registry::Publisher;

use super::Refusal;
use super::jetstream::JetStream;
use crate::LoadedFlow;

const LARGEST_OBJECT: usize = 256 << 20;

/// What is served, at one moment. A reload replaces it whole.
#[derive(Default)]
pub(super) struct Catalog {
    pub(super) rules: HashMap<String, Arc<Artifact>>,
    pub(super) flows: HashMap<String, Arc<Bundle>>,
}

pub(super) struct Library {
    sandbox: Sandbox,
    jetstream: Arc<JetStream>,
    catalog: Mutex<Arc<Catalog>>,
    /// The digest of each `name@version` in the registry.
    versions: Mutex<HashMap<String, String>>,
    artifacts: Mutex<HashMap<String, Weak<Artifact>>>,
    rules: Mutex<LruCache<String, Rule>>,
    flows: Mutex<LruCache<String, LoadedFlow>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Library {
    pub(super) fn new(sandbox: Sandbox, jetstream: Arc<JetStream>, capacity: usize) -> Self {
        let capacity = NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN);
        let (rules, flows) = (LruCache::new(capacity).into(), LruCache::new(capacity).into());
        Self {
            sandbox,
            jetstream,
            catalog: Mutex::default(),
            versions: Mutex::default(),
            artifacts: Mutex::default(),
            rules,
            flows,
        }
    }

    pub(super) fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&lock(&self.catalog))
    }

    pub(super) fn rule(&self, artifact: &Artifact) -> Result<Rule, Refusal> {
        if let Some(rule) = lock(&self.rules).get(&artifact.digest) {
            return Ok(rule.clone());
        }
        let rule = artifact.load(&self.sandbox)?;
        lock(&self.rules).put(artifact.digest.clone(), rule.clone());
        Ok(rule)
    }

    /// With trusted keys, a package is served only under the name that was signed.
    fn rule_named(&self, name: &str, artifact: &Artifact) -> Result<Rule, Refusal> {
        let rule = self.rule(artifact)?;
        let signed = rule.manifest().map_or("", |manifest| &manifest.name);
        if self.sandbox.requires_signatures() && artifact.is_package && signed != name {
            return Err(Refusal::new(
                "component",
                format!("it is signed as `{signed}`, and cannot be served as `{name}`"),
            ));
        }
        Ok(rule)
    }

    /// The flow that a bundle's digest names, with the very rules that it was bundled with.
    pub(super) fn flow(&self, digest: &str) -> Result<LoadedFlow, Refusal> {
        if let Some(flow) = lock(&self.flows).get(digest) {
            return Ok(flow.clone());
        }
        let plan = Plan::new(self.artifact(digest)?.flows()?).map_err(Refusal::input)?;
        let mut outage = None;
        let mut package = |_: &str, digest: &str| {
            let rule = self.artifact(digest).and_then(|artifact| self.rule(&artifact));
            rule.map_err(|why| outage.insert(why).message.clone())
        };
        let flow = LoadedFlow::new(plan, &self.sandbox, &mut package);
        let flow = flow.map_err(|problems| {
            outage.filter(|why| why.kind == "unavailable").unwrap_or_else(|| Refusal::input(problems))
        })?;
        lock(&self.flows).put(digest.to_owned(), flow.clone());
        Ok(flow)
    }

    pub(super) fn package(&self, digest: &str) -> Result<Vec<u8>, Refusal> {
        self.artifact(digest)?.bytes()
    }

    /// Pins each package that the flows name, and checks that the whole loads.
    /// `local` may find a package that is not in the registry, given a flow's id and the name.
    pub(super) fn bundle(
        &self,
        flows: Vec<Flow>,
        mut local: impl FnMut(&str, &str) -> Option<Result<Arc<Artifact>, Refusal>>,
    ) -> Result<Arc<Bundle>, Refusal> {
        let bundle = Bundle::new(
            flows,
            |flow, name| local(flow, name).unwrap_or_else(|| self.published(name)),
            |bytes| self.keep(bytes),
        )?;
        self.flow(&bundle.flows.digest).map(|_| Arc::new(bundle))
    }

    fn published(&self, reference: &str) -> Result<Arc<Artifact>, Refusal> {
        if reference.starts_with("sha256:") {
            return self.artifact(reference);
        }
        let (digest, name) =
            (lock(&self.versions).get(reference).cloned(), reference.split('@').next().unwrap_or_default());
        let unknown = || {
            format!(
                "`{reference}` is no `name@version` in the registry, and a flow from the network cannot name a path"
            )
        };
        let artifact = self.artifact(&digest.ok_or_else(|| Refusal::input(unknown()))?)?;
        self.rule_named(name, &artifact).map(|_| artifact)
    }

    fn artifact(&self, digest: &str) -> Result<Arc<Artifact>, Refusal> {
        if let Some(artifact) = lock(&self.artifacts).get(digest).and_then(Weak::upgrade) {
            return Ok(artifact);
        }
        let fetch = async { self.jetstream.registry().await?.objects.get(digest, LARGEST_OBJECT).await };
        let artifact = self.keep(Handle::current().block_on(fetch)?)?;
        if artifact.digest == digest {
            Ok(artifact)
        } else {
            Err(Refusal::input(format!("the object `{digest}` holds something else")))
        }
    }

    fn keep(&self, bytes: Vec<u8>) -> Result<Arc<Artifact>, Refusal> {
        let (artifact, mut artifacts) = (Artifact::new(bytes)?, lock(&self.artifacts));
        if artifacts.len() == artifacts.capacity() {
            artifacts.retain(|_, artifact| artifact.strong_count() > 0);
        }
        let known = artifacts.entry(artifact.digest.clone()).or_default();
        Ok(known.upgrade().unwrap_or_else(|| {
            *known = Arc::downgrade(&artifact);
            artifact
        }))
    }
}
