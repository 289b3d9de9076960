//! The rules and flows that a host serves. All but `catalog` may block, so call it off the I/O threads.

mod artifact;
mod folders;
mod librarian;
mod names;
mod registry;

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use lru::LruCache;
use pointsman_flow::{Flow, Plan, drafts};
use pointsman_sandbox::{Package, Rule, Sandbox};
use tokio::runtime::Handle;

pub(super) use artifact::{Artifact, Bundle};
pub(super) use librarian::keep_up_to_date;
pub use registry::Publisher;

use super::Refusal;
use super::jetstream::JetStream;
use crate::{Connections, LoadedFlow};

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
    connections: Connections,
    catalog: Mutex<Arc<Catalog>>,
    /// The digest of each `name@version` in the registry.
    versions: Mutex<BTreeMap<String, String>>,
    signed: Mutex<names::Signed>,
    artifacts: Mutex<HashMap<String, Weak<Artifact>>>,
    rules: Mutex<LruCache<String, Rule>>,
    flows: Mutex<LruCache<String, LoadedFlow>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Library {
    pub(super) fn new(sandbox: Sandbox, jetstream: Arc<JetStream>, connections: Connections, capacity: usize) -> Self {
        let capacity = NonZeroUsize::new(capacity).unwrap_or(NonZeroUsize::MIN);
        let rules = LruCache::new(capacity).into();
        let flows = LruCache::new(capacity).into();
        Self {
            sandbox,
            jetstream,
            connections,
            catalog: Mutex::default(),
            versions: Mutex::default(),
            signed: Mutex::default(),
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

    /// The flow that a bundle's digest names, with the very rules that it was bundled with.
    pub(super) fn flow(&self, digest: &str) -> Result<LoadedFlow, Refusal> {
        if let Some(flow) = lock(&self.flows).get(digest) {
            return Ok(flow.clone());
        }
        let plan = Plan::new(self.artifact(digest)?.flows()?).map_err(Refusal::input)?;
        let mut outage = None;
        let mut package = |_: &str, digest: &str| {
            self.artifact(digest).and_then(|artifact| self.rule(&artifact)).map_err(|why| {
                if why.kind == "unavailable" {
                    outage = Some(why.clone());
                }
                why.message
            })
        };
        let flow = LoadedFlow::new(plan, &self.sandbox, &mut package);
        // A draft whose package is only out of reach is not broken.
        if let Some(outage) = outage {
            return Err(outage);
        }
        let flow = flow.map_err(Refusal::input)?;
        for problem in flow.plan().flows().iter().flat_map(drafts::defects) {
            tracing::warn!(flow = problem.flow, why = %problem, "a node will fail if a run gets to it");
        }
        self.connections.inboxes().note_services(flow.plan());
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
        let Some(digest) = lock(&self.versions).get(reference).cloned() else {
            return Err(match Package::has_extension(std::path::Path::new(reference)) {
                true => Refusal::new("component", format!("`{reference}`: a flow from the network cannot name a path")),
                false => Refusal::input(format!("`{reference}` is no `name@version` in the registry")),
            });
        };
        let artifact = self.artifact(&digest)?;
        let name = reference.split('@').next().unwrap_or_default();
        self.check_not_shadowing(name, &artifact)?;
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
        let artifact = Artifact::new(bytes)?;
        let mut artifacts = lock(&self.artifacts);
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
