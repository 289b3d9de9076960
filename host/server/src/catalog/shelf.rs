//! What is loaded, by digest. All but `loaded_rule` and `held` may block, so call it off the I/O threads.
//!
//! Tenants that have the same bytes share them here, so whether something may be served is asked before, never here.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};

use pointsman_base::room::{self, Loan, Purpose};
use pointsman_base::{Error, json};
use pointsman_flow::{Body, Plan, drafts};
use pointsman_rules::{Package, Rule, RuleCode, Sandbox, Source};
use pointsman_runner::{LoadedFlow, hosting};
use tokio::runtime::Handle;

use super::compiling;
use super::loaded::Loaded;
use super::trust::Trust;
use crate::account::{Evict, Memory, Purse, begin_load, check_may_load, current_purse, lasting_refusal};
use crate::artifacts::{Artifact, FlowsFile};
use crate::registry::Registry;
use pointsman_base::lock;

/// A message may quote a line of source, and is kept.
const LONGEST_MESSAGE: usize = 8 << 10;
/// At most so many of one flow's broken nodes are logged.
const MOST_LOGGED: usize = 20;

pub(crate) struct Shelf {
    /// The sandbox as the host was given it, with its trusted keys.
    pub(super) sandbox: Sandbox,
    /// The same without trusted keys, for reading what is pushed. Whether that may be served is asked afterwards.
    pub(crate) unguarded: Sandbox,
    /// The same again, and it also loads what only an earlier release accepted.
    open: Sandbox,
    registry: Arc<Registry>,
    artifacts: Mutex<HashMap<String, Weak<Artifact>>>,
    loaded: Arc<AllLoaded>,
}

struct AllLoaded {
    rules: Mutex<Loaded<Result<Rule, Refusal>>>,
    flows: Mutex<Loaded<Result<Flow, Refusal>>>,
}

/// A loaded flow, and the memory that it takes.
pub(crate) type Flow = (LoadedFlow, usize);

/// It is kept too, as it may have cost minutes.
struct Refusal {
    why: Error,
    /// If it was only too large: for whose share of memory, and how large that was.
    share: Option<(Arc<Purse>, usize)>,
    _loan: Loan,
}

impl Evict for AllLoaded {
    /// Flows go first, as they hold on to rules.
    fn evict(&self, of: Option<&Purse>) -> bool {
        let flow = lock(&self.flows).evict(of);
        if flow.is_some() {
            return true;
        }
        let rule = lock(&self.rules).evict(of);
        rule.is_some()
    }
}

/// Gives what is known under a digest, or else loads it and keeps what came of that.
///
/// A failure is not kept if `may_pass` says that trying again could succeed.
fn known_or<T: Clone>(
    all: &Mutex<Loaded<Result<T, Refusal>>>,
    digest: &str,
    may_pass: fn(&Error) -> bool,
    load: impl FnOnce() -> Result<T, Error>,
) -> Result<T, Error> {
    let share = || current_purse().map(|purse| (Arc::clone(&purse), purse.share()));
    let is_the_same =
        |(purse, bytes): &(Arc<Purse>, usize)| share().is_some_and(|now| Arc::ptr_eq(&now.0, purse) && now.1 == *bytes);
    match lock(all).get(digest) {
        Some(Ok(known)) => return Ok(known.clone()),
        Some(Err(known)) if known.share.as_ref().is_none_or(is_the_same) => return Err(known.why.clone()),
        _ => {}
    }
    let outcome = load().map_err(|why| lasting_refusal().unwrap_or(why)).map_err(|mut why| {
        why.message.truncate(why.message.floor_char_boundary(LONGEST_MESSAGE));
        why.findings.truncate(MOST_LOGGED);
        why.place.iter_mut().for_each(|place| place.excerpt = None);
        why
    });
    let refusal = |why: &Error, share| {
        let loan = current_purse().map(|purse| purse.note_names(2 * why.message.len())).unwrap_or_default();
        Err(Refusal { why: why.clone(), share, _loan: loan })
    };
    let kept = match &outcome {
        Err(why) if lasting_refusal().is_some() => refusal(why, share()),
        _ if room::is_void() => return Err(Error::unavailable("the work was refused")),
        Ok(loaded) => Ok(loaded.clone()),
        Err(why) if may_pass(why) => return outcome,
        Err(why) => refusal(why, None),
    };
    let _gone = lock(all).put(digest, kept);
    outcome
}

/// About the memory that a bundle takes as a plan. A path takes far more than its text, wherever in a string it lies.
fn size_of_plan(bundle: &[u8]) -> usize {
    const PER_STEP: usize = 64;
    2 * json::parsed_size(bundle) + PER_STEP * bundle.iter().filter(|byte| b".[,|&".contains(byte)).count()
}

fn without_trust(sandbox: &Sandbox, memory: &Arc<Memory>) -> Result<Sandbox, Error> {
    let mut options = sandbox.options().clone();
    options.trusted_keys.clear();
    compiling::take_turns(&mut options, memory);
    Sandbox::with_options(options)
}

impl Shelf {
    pub(super) fn new(
        sandbox: Sandbox,
        registry: &Arc<Registry>,
        capacity: usize,
        memory: &Arc<Memory>,
    ) -> Result<Self, Error> {
        let loaded = Arc::new(AllLoaded { rules: Loaded::new(capacity).into(), flows: Loaded::new(capacity).into() });
        memory.evict_from(Arc::downgrade(&loaded) as _);
        let (unguarded, registry) = (without_trust(&sandbox, memory)?, Arc::clone(registry));
        Ok(Self {
            open: unguarded.clone().for_stored_rules(),
            unguarded,
            sandbox,
            registry,
            artifacts: Mutex::default(),
            loaded,
        })
    }

    /// Whether some name stands for it, or has it in its flow.
    pub(crate) fn is_served(&self, digest: &str) -> bool {
        lock(&self.artifacts).get(digest).is_some_and(|artifact| artifact.strong_count() > 0)
    }

    /// Unloads what was removed or replaced, once it is no longer used.
    pub(crate) fn sweep(&self) {
        let _flows = lock(&self.loaded.flows).sweep(|digest| self.is_served(digest));
        let _rules = lock(&self.loaded.rules).sweep(|digest| self.is_served(digest));
    }

    /// Has both engines ready, which takes seconds where there is no cache.
    pub(super) fn start_engines(&self) {
        _ = [Source::javascript("[]"), Source::rego("package p\ntags := []")].map(|source| self.open.load(&source));
    }

    pub(crate) fn loaded_rule(&self, artifact: &Artifact) -> Option<Rule> {
        lock(&self.loaded.rules).get(&artifact.digest)?.as_ref().ok().cloned()
    }

    pub(crate) fn rule(&self, artifact: &Artifact) -> Result<Rule, Error> {
        begin_load();
        known_or(&self.loaded.rules, &artifact.digest, Error::is_transient, || self.load_rule(artifact))
    }

    fn load_rule(&self, artifact: &Artifact) -> Result<Rule, Error> {
        let code = RuleCode::from_stored(artifact.bytes()?)?;
        let rule = self.open.load_code(&code);
        if let (Ok(rule), RuleCode::Package(bytes)) = (&rule, &code)
            && Package::read(bytes).is_ok_and(|package| package.has_outdated_engine())
        {
            let name = rule.manifest().map(|manifest| &manifest.name);
            tracing::warn!(name, digest = artifact.digest, "its engine is outdated; rebuild it with `pointsman build`");
        }
        rule
    }

    /// The flow that a bundle's digest names, with the very rules that it was bundled with.
    pub(crate) fn flow(&self, digest: &str) -> Result<LoadedFlow, Error> {
        self.measured_flow(digest).map(|(flow, _)| flow)
    }

    pub(crate) fn measured_flow(&self, digest: &str) -> Result<Flow, Error> {
        // What is wrong with a flow may lie in what the store lacks for now, so only its size is remembered against it.
        known_or(&self.loaded.flows, digest, |_| true, || self.load_flow(digest))
    }

    fn load_flow(&self, digest: &str) -> Result<Flow, Error> {
        begin_load();
        let bytes = self.bytes(digest)?;
        let loan = room::borrow(size_of_plan(&bytes), Purpose::Loaded)?;
        let bundle = FlowsFile::decode(&bytes)?;
        // It may come from a host that trusts more than this one.
        if !bundle.is_vouched_for {
            let trust = Trust::Hosts(&self.sandbox);
            bundle.flows.iter().try_for_each(|flow| trust.check_flow(flow, None).map(drop))?;
            bundle.named_rules().try_for_each(|digest| trust.check_rule(None, &*self.artifact(digest)?))?;
        }
        self.load_flows(bundle.flows, loan)
    }

    /// The flows that past runs were made with. They only explain those runs, so it does not matter who is trusted now.
    pub(crate) fn recorded_flow(
        &self,
        digest: &str,
        flows: Vec<pointsman_flow::Flow>,
        bytes: &[u8],
    ) -> Result<LoadedFlow, Error> {
        let load = || {
            begin_load();
            self.load_flows(flows, room::borrow(size_of_plan(bytes), Purpose::Loaded)?)
        };
        known_or(&self.loaded.flows, digest, |_| true, load).map(|(flow, _)| flow)
    }

    fn load_flows(&self, flows: Vec<pointsman_flow::Flow>, loan: Loan) -> Result<Flow, Error> {
        let plan = Plan::of_stored(flows)?;
        let mut package = |_: &str, digest: &str| self.rule(&*self.artifact(digest)?);
        // Whatever keeps a flow from loading is its own fault, unless it may pass.
        let flow = LoadedFlow::load(plan, &self.open, &mut package).map_err(|why| {
            if why.kind.is_transient() { why } else { why.with_kind(pointsman_base::ErrorKind::Input) }
        })?;
        let flow = hosting::holding(flow, loan);
        // Some of its rules may have been loaded before.
        let bytes = hosting::footprint(&flow);
        check_may_load(bytes)?;
        for problem in flow.plan().flows().iter().flat_map(drafts::defects).take(MOST_LOGGED) {
            tracing::warn!(flow = problem.flow, why = %problem, "a node will fail if a run gets to it");
        }
        Ok((flow, bytes))
    }

    /// Fails if a rule has a mistake that only one which is stored already may have.
    pub(super) fn check_new_rule(&self, artifact: &Artifact) -> Result<(), Error> {
        self.rule(artifact)?.objection().cloned().map_or(Ok(()), Err)
    }

    /// The same for the rules in a bundle's first flow, and for those that it names and that `is_its_own` by their digests.
    pub(super) fn check_new_flow(&self, digest: &str, is_its_own: impl Fn(&str) -> bool) -> Result<(), Error> {
        let loaded = self.flow(digest)?;
        let flow = &loaded.plan().flows()[0];
        let drafts = drafts::Drafts::of(flow);
        for (number, node) in flow.nodes.iter().enumerate().filter(|(_, node)| !drafts.contains(&node.uuid)) {
            let is_new =
                matches!(node.body(), Body::Rule(body) if !body.names_package() || is_its_own(&body.logic_rule));
            if let Some(why) = loaded.rule(number).and_then(Rule::objection).filter(|_| is_new) {
                let problem = pointsman_flow::Problem::new("rule-does-not-compile", &flow.uuid, why.to_string());
                return Err(Error::listing(why.kind, vec![problem.at(&node.uuid, "").finding(None)]));
            }
        }
        Ok(())
    }

    pub(crate) fn bytes(&self, digest: &str) -> Result<Vec<u8>, Error> {
        self.artifact(digest)?.bytes()
    }

    /// An artifact that this host holds. Any other that it has loaded came from the object store.
    pub(crate) fn held(&self, digest: &str) -> Option<Arc<Artifact>> {
        lock(&self.artifacts).get(digest).and_then(Weak::upgrade)
    }

    pub(super) fn artifact(&self, digest: &str) -> Result<Arc<Artifact>, Error> {
        if let Some(artifact) = self.held(digest) {
            return Ok(artifact);
        }
        self.registry.jetstream.facts_now()?;
        Ok(self.keep(Handle::current().block_on(self.registry.artifact(digest))?))
    }

    /// Keeps an artifact, which is then found by its digest for as long as the one that is returned is held.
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
