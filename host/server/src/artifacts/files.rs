//! What an artifact holds, if it is no package.

use std::path::Path;

use pointsman_base::{Error, json};
use pointsman_flow::{Body, Flow, RuleBody};
use pointsman_sandbox::hosting::{check_within_project, read_lone_source, stored_source};
use pointsman_sandbox::{Package, Sandbox};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;

/// One flow as it was pushed, or a *bundle*: a flow with those that it calls, in which each rule is named by its digest.
#[derive(Serialize, Deserialize)]
pub(crate) struct FlowsFile<F = Flow> {
    format: u32,
    pub(crate) flows: Vec<F>,
    /// A bundle that has a signed flow, or a tenant's key, behind it. The host that made it has checked those.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_vouched_for: bool,
}

impl<F: Serialize> FlowsFile<F> {
    pub(crate) fn new(flows: Vec<F>) -> Self {
        Self { format: FORMAT, flows, is_vouched_for: false }
    }

    pub(crate) fn encode(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(self).map_err(Error::input)
    }
}

impl FlowsFile {
    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, Error> {
        let file: Self = json::parse(str::from_utf8(bytes).map_err(Error::input)?)?;
        match file.format {
            FORMAT => Ok(file),
            other => Err(Error::input(format!("format {other} needs a newer Pointsman"))),
        }
    }

    /// Every digest that a bundle has for a rule. It builds no flow, as that could take a hundred times the text.
    pub(crate) fn rules_named_in(bundle: &[u8]) -> Result<Vec<String>, Error> {
        let texts = str::from_utf8(bundle).map_err(Error::input)?.split('"');
        Ok(texts.filter(|text| text.starts_with("sha256:")).map(str::to_owned).collect())
    }

    /// What its `wasm` nodes name.
    pub(crate) fn named_rules(&self) -> impl Iterator<Item = &str> {
        self.flows.iter().flat_map(named_rules)
    }
}

/// The rule of each code node and contract, after the node's id.
pub(crate) fn rules_of(flow: &Flow) -> impl Iterator<Item = (&str, &RuleBody)> {
    flow.nodes.iter().filter_map(|node| match node.body() {
        Body::Rule(body) => Some((node.uuid.as_str(), body)),
        _ => None,
    })
}

/// What its `wasm` nodes name.
pub fn named_rules(flow: &Flow) -> impl Iterator<Item = &str> {
    rules_of(flow).filter(|(_, body)| body.names_package()).map(|(_, body)| body.logic_rule.as_str())
}

/// Whoever pushes a rule reads their own files. A host reads none because a rule says so.
#[derive(Clone, Copy)]
pub(crate) enum Imports {
    Follow,
    Refuse,
}

/// A rule's file as an artifact's bytes: a package as it is, and source with its options as JSON.
pub(crate) fn read_rule(sandbox: &Sandbox, path: &Path, imports: Imports) -> Result<Vec<u8>, Error> {
    if Package::has_extension(path) {
        let bytes = sandbox.read_package(path)?;
        return Ok(Package::read(&bytes).map(drop).map(|()| bytes)?);
    }
    let source = match imports {
        Imports::Follow => sandbox.read_source(&[path])?,
        Imports::Refuse => read_lone_source(sandbox, path)?,
    };
    check_within_project(&source)?;
    // An editor empties a file before it writes it.
    if source.modules().all(|(_, text)| text.trim().is_empty()) {
        return Err(Error::input("the file is empty"));
    }
    Ok(stored_source(source)?)
}
