//! What is served, and what is loaded of it. All but `catalog` and `loaded_rule` may block, so call it off the I/O threads.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::num::NonZeroUsize;
use std::sync::{Arc, Mutex, Weak};

use lru::LruCache;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::{Flow, Plan, drafts};
use pointsman_runner::LoadedFlow;
use pointsman_sandbox::{Package, Rule, Sandbox};
use pointsman_wire::Connections;
use tokio::runtime::Handle;

use super::artifact::{Artifact, Bundle};
use crate::jetstream::{JetStream, error_of};
use crate::lock::lock;

const LARGEST_OBJECT: usize = 256 << 20;

/// What is served, at one moment. A reload replaces it whole.
#[derive(Default)]
pub(crate) struct Catalog {
    pub(crate) rules: HashMap<String, Arc<Artifact>>,
    pub(crate) flows: HashMap<String, Arc<Bundle>>,
}

pub(crate) struct Library {
    pub(super) sandbox: Sandbox,
    pub(super) jetstream: Arc<JetStream>,
    connections: Connections,
    pub(super) catalog: Mutex<Arc<Catalog>>,
    /// The digest of each `name@version` in the registry.
    pub(super) versions: Mutex<BTreeMap<String, String>>,
    pub(super) signed: Mutex<Signed>,
    artifacts: Mutex<HashMap<String, Weak<Artifact>>>,
    rules: Mutex<LruCache<String, Rule>>,
    flows: Mutex<LruCache<String, LoadedFlow>>,
}

#[derive(Default)]
pub(super) struct Signed {
    /// The names of the packages in the folders.
    pub(super) in_folders: HashSet<String>,
    /// Whether each `name@version` of the registry is signed as that name, once that has been asked.
    pub(super) versions: HashMap<String, bool>,
}

impl Library {
    pub(crate) fn new(sandbox: Sandbox, jetstream: Arc<JetStream>, connections: Connections, capacity: usize) -> Self {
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

    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        Arc::clone(&lock(&self.catalog))
    }

    pub(crate) fn loaded_rule(&self, artifact: &Artifact) -> Option<Rule> {
        lock(&self.rules).get(&artifact.digest).cloned()
    }

    pub(crate) fn rule(&self, artifact: &Artifact) -> Result<Rule, Error> {
        if let Some(rule) = self.loaded_rule(artifact) {
            return Ok(rule);
        }
        let rule = artifact.load(&self.sandbox)?;
        lock(&self.rules).put(artifact.digest.clone(), rule.clone());
        Ok(rule)
    }

    /// The flow that a bundle's digest names, with the very rules that it was bundled with.
    pub(crate) fn flow(&self, digest: &str) -> Result<LoadedFlow, Error> {
        if let Some(flow) = lock(&self.flows).get(digest) {
            return Ok(flow.clone());
        }
        let plan = Plan::new(self.artifact(digest)?.flows()?).map_err(Error::input)?;
        let mut package = |_: &str, digest: &str| self.rule(&*self.artifact(digest)?);
        // Whatever keeps a flow from loading is its own fault, unless it may pass.
        let flow = LoadedFlow::load(plan, &self.sandbox, &mut package)
            .map_err(|why| if why.kind.is_transient() { why.into() } else { Error::input(why) })?;
        for problem in flow.plan().flows().iter().flat_map(drafts::defects) {
            tracing::warn!(flow = problem.flow, why = %problem, "a node will fail if a run gets to it");
        }
        self.connections.inboxes().note_services(flow.plan());
        lock(&self.flows).put(digest.to_owned(), flow.clone());
        Ok(flow)
    }

    pub(crate) fn package(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.artifact(digest)?.bytes()
    }

    /// Pins each package that the flows name, and checks that the whole loads.
    /// `local` may find a package that is not in the registry, given a flow's id and the name.
    pub(crate) fn bundle(
        &self,
        flows: Vec<Flow>,
        mut local: impl FnMut(&str, &str) -> Option<Result<Arc<Artifact>, Error>>,
    ) -> Result<Arc<Bundle>, Error> {
        let bundle = Bundle::new(
            flows,
            |flow, name| local(flow, name).unwrap_or_else(|| self.published(name)),
            |bytes| self.keep(bytes),
        )?;
        self.flow(&bundle.flows.digest).map(|_| Arc::new(bundle))
    }

    fn published(&self, reference: &str) -> Result<Arc<Artifact>, Error> {
        if reference.starts_with("sha256:") {
            return self.artifact(reference);
        }
        let Some(digest) = lock(&self.versions).get(reference).cloned() else {
            return Err(match Package::has_extension(std::path::Path::new(reference)) {
                true => Error::of(
                    ErrorKind::Component,
                    format!("`{reference}`: a flow from the network cannot name a path"),
                ),
                false => Error::input(format!("`{reference}` is no `name@version` in the registry")),
            });
        };
        let artifact = self.artifact(&digest)?;
        let name = reference.split('@').next().unwrap_or_default();
        self.check_not_shadowing(name, &artifact)?;
        self.rule_named(name, &artifact).map(|_| artifact)
    }

    pub(super) fn artifact(&self, digest: &str) -> Result<Arc<Artifact>, Error> {
        if let Some(artifact) = lock(&self.artifacts).get(digest).and_then(Weak::upgrade) {
            return Ok(artifact);
        }
        self.jetstream.facts_now()?;
        let bytes = Handle::current().block_on(self.jetstream.objects.get(digest, LARGEST_OBJECT)).map_err(error_of)?;
        let artifact = self.keep(bytes.ok_or_else(|| Error::input(format!("`{digest}` is not in the registry")))?)?;
        if artifact.digest == digest {
            Ok(artifact)
        } else {
            Err(Error::input(format!("the object `{digest}` holds something else")))
        }
    }

    pub(super) fn keep(&self, bytes: Vec<u8>) -> Result<Arc<Artifact>, Error> {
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
