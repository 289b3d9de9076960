//! Bytes that are known by their digest: a package, a rule's source, or flows.

use std::path::Path;
use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::Flow;
use pointsman_flow::drafts::{self, Drafts};
use pointsman_sandbox::{Package, Rule, Sandbox};
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::Mutex;

use super::spool::Spooled;
use crate::blocking::blocking;
use crate::jetstream::{JetStream, Objects};

const FORMAT: u32 = 1;
const LARGEST_IN_MEMORY: usize = 16 << 10;

pub(crate) struct Artifact {
    pub(crate) digest: String,
    pub(crate) is_package: bool,
    content: Content,
    /// The era of the object store that is known to have it.
    uploaded_in: Mutex<Option<String>>,
}

/// A copy of our own, so that what was last good outlives a broken file. A package is megabytes.
enum Content {
    Memory(Vec<u8>),
    Spooled(Spooled),
}

#[derive(Serialize, Deserialize)]
struct FlowsFile {
    format: u32,
    flows: Vec<Flow>,
}

/// A flow with those that it calls, in which every package is named by its digest.
pub(crate) struct Bundle {
    pub(crate) flows: Arc<Artifact>,
    packages: Vec<Arc<Artifact>>,
}

fn no_spool(why: std::io::Error) -> Error {
    Error::unavailable(format!("a package cannot be kept in the folder for temporary files: {why}"))
}

impl Artifact {
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Arc<Self>, Error> {
        let digest = format!("sha256:{:x}", Sha256::digest(&bytes));
        let is_package = bytes.starts_with(b"\0asm");
        let content = if bytes.len() <= LARGEST_IN_MEMORY {
            Content::Memory(bytes)
        } else {
            Content::Spooled(Spooled::new(&bytes).map_err(no_spool)?)
        };
        Ok(Arc::new(Self { digest, is_package, content, uploaded_in: Mutex::default() }))
    }

    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Error> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.clone()),
            Content::Spooled(spooled) => spooled.read().map_err(no_spool),
        }
    }

    fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, Error> {
        Ok(json::parse(str::from_utf8(&self.bytes()?).map_err(Error::input)?)?)
    }

    pub(crate) fn load(&self, sandbox: &Sandbox) -> Result<Rule, Error> {
        if !self.is_package {
            return Ok(sandbox.load(&self.parse()?)?);
        }
        let bytes = self.bytes()?;
        let rule = sandbox.load_package(&bytes)?;
        if Package::read(&bytes)?.has_outdated_engine() {
            let name = rule.manifest().map(|manifest| &manifest.name);
            tracing::warn!(name, digest = self.digest, "its engine is outdated; rebuild it with `pointsman build`");
        }
        Ok(rule)
    }

    pub(crate) fn flows(&self) -> Result<Vec<Flow>, Error> {
        let file: FlowsFile = self.parse()?;
        if file.format == FORMAT {
            Ok(file.flows)
        } else {
            Err(Error::input(format!("format {} needs a newer Pointsman", file.format)))
        }
    }

    pub(crate) async fn upload(self: &Arc<Self>, objects: &Objects, era: &str) -> Result<(), Fault> {
        let mut uploaded_in = self.uploaded_in.lock().await;
        if uploaded_in.as_deref() != Some(era) && !objects.has(&self.digest).await? {
            let artifact = Arc::clone(self);
            let bytes = blocking(move || artifact.bytes()).await.map_err(|why| Fault::Away(why.message))?;
            objects.put(&self.digest, &bytes).await?;
        }
        *uploaded_in = Some(era.to_owned());
        Ok(())
    }
}

impl Bundle {
    /// `package` is given a flow's id and the name in a `wasm` node.
    pub(crate) fn new(
        mut flows: Vec<Flow>,
        mut package: impl FnMut(&str, &str) -> Result<Arc<Artifact>, Error>,
        keep: impl FnOnce(Vec<u8>) -> Result<Arc<Artifact>, Error>,
    ) -> Result<Self, Error> {
        let mut packages = Vec::new();
        for flow in &mut flows {
            let drafts = Drafts::of(flow);
            for node in &mut flow.nodes {
                let may_be_broken = drafts.contains(&node.uuid);
                let Some(body) = node.rule_mut().filter(|body| body.names_package()) else { continue };
                match package(&flow.uuid, &body.logic_rule) {
                    Ok(artifact) => {
                        body.logic_rule.clone_from(&artifact.digest);
                        packages.push(artifact);
                    }
                    Err(why) if may_be_broken && why.kind == ErrorKind::Input => drafts::set_aside(node, &why.message),
                    Err(why) => return Err(why),
                }
            }
        }
        Ok(Self { flows: keep(flows_file(flows)?)?, packages })
    }

    pub(crate) async fn upload(&self, jetstream: &JetStream) -> Result<(), Fault> {
        let era = jetstream.known_facts().map(|facts| facts.objects_era.clone()).unwrap_or_default();
        for artifact in self.packages.iter().chain([&self.flows]) {
            artifact.upload(&jetstream.objects, &era).await?;
        }
        Ok(())
    }
}

pub(crate) fn flows_file(flows: Vec<Flow>) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(&FlowsFile { format: FORMAT, flows }).map_err(Error::input)
}

/// A rule's file as an artifact's bytes: a package as it is, and source with its options as JSON.
pub(crate) fn read_rule(sandbox: &Sandbox, path: &Path) -> Result<Vec<u8>, Error> {
    if Package::has_extension(path) {
        let bytes = sandbox.read_package(path)?;
        return Ok(Package::read(&bytes).map(drop).map(|()| bytes)?);
    }
    let source = sandbox.read_source(&[path])?;
    // An editor empties a file before it writes it.
    if source.modules().all(|(_, text)| text.trim().is_empty()) {
        return Err(Error::input("the file is empty"));
    }
    serde_json::to_vec(&source.without_folders()).map_err(Error::input)
}
