//! Looking up in a registry the rules and flows that an author's files name.

use std::collections::{BTreeSet, HashSet};

use pointsman_base::{Error, ErrorKind};
use pointsman_flow::tenants_rules;
use pointsman_hooks::Compiler;
use pointsman_rules::Files;
use pointsman_runner::FlowFiles;

/// Where released rules and flows are kept. A reference is `name`, for the live version, or `name@version`.
pub trait Registry: Send + Sync {
    /// A rule as it is stored. The error is of the kind `not_found` if there is none.
    fn rule(&self, reference: &str) -> Result<Vec<u8>, Error>;

    /// A flow as it is stored. The error is of the kind `not_found` if there is none.
    fn flow(&self, reference: &str) -> Result<StoredFlow, Error>;
}

/// A flow from a registry.
pub struct StoredFlow {
    /// The flow, as JSON.
    pub text: String,
    /// The rules that were pushed with it, each after the name that its nodes give.
    pub rules: Vec<(String, Vec<u8>)>,
}

pub(crate) fn add_flow(
    registry: &dyn Registry,
    flows: &mut FlowFiles,
    reference: &str,
    compiler: &Compiler,
) -> Result<(), Error> {
    let StoredFlow { text, rules } = registry.flow(reference)?;
    rules.into_iter().for_each(|(name, stored)| flows.add_rule(&name, stored));
    flows.add(&Files::default(), reference.as_ref(), &text, compiler)
}

/// What the registry lacks is left for whoever loads the flows, which reports it at the node that names it.
fn unless_absent(why: Error) -> Result<(), Error> {
    if matches!(why.kind, ErrorKind::NotFound | ErrorKind::NoJetStream) { Ok(()) } else { Err(why) }
}

/// Adds the flows that these lead to.
pub(crate) fn add_callees(registry: &dyn Registry, flows: &mut FlowFiles, compiler: &Compiler) -> Result<(), Error> {
    let mut tried: HashSet<_> = flows.flows().iter().map(|flow| flow.uuid.clone()).collect();
    let mut next = 0;
    while let Some(flow) = flows.flows().get(next) {
        let ids: Vec<_> = flow.references().into_iter().map(str::to_owned).collect();
        for id in ids.into_iter().filter(|id| tried.insert(id.clone())) {
            add_flow(registry, flows, &id, compiler).or_else(unless_absent)?;
        }
        next += 1;
    }
    Ok(())
}

/// Adds the rules that any of these flows names.
pub(crate) fn add_rules(registry: &dyn Registry, flows: &mut FlowFiles) -> Result<(), Error> {
    let is_in_a_registry = |name: &str| !name.starts_with("sha256:") && tenants_rules::rest_of(name).is_none();
    let named = flows.flows().iter().flat_map(|flow| flow.named_rules().map(move |name| (flow, name)));
    let lacking = named.filter(|(flow, name)| is_in_a_registry(name) && !flows.has_rule(&flow.uuid, name));
    for name in BTreeSet::from_iter(lacking.map(|(_, name)| name.to_owned())) {
        registry.rule(&name).map(|stored| flows.add_rule(&name, stored)).or_else(unless_absent)?;
    }
    Ok(())
}
