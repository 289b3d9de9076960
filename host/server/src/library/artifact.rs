//! Bytes that are known by their digest: a package, a rule's source, or flows.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::Flow;
use pointsman_flow::drafts::{self, Drafts};
use pointsman_sandbox::{Package, Rule, Sandbox};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempPath};
use tokio::sync::OnceCell;

use crate::blocking::blocking;
use crate::jetstream::JetStream;

const FORMAT: u32 = 1;
const LARGEST_IN_MEMORY: usize = 16 << 10;

pub(crate) struct Artifact {
    pub(crate) digest: String,
    pub(crate) is_package: bool,
    content: Content,
    is_uploaded: OnceCell<()>,
}

/// A copy of our own, so that what was last good outlives a broken file. A package is megabytes.
enum Content {
    Memory(Vec<u8>),
    Spooled(TempPath),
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

impl Artifact {
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Arc<Self>, Error> {
        let digest = format!("sha256:{:x}", Sha256::digest(&bytes));
        let is_package = bytes.starts_with(b"\0asm");
        let content = if bytes.len() <= LARGEST_IN_MEMORY {
            Content::Memory(bytes)
        } else {
            let spooled = NamedTempFile::with_prefix("pointsman-")
                .and_then(|mut file| file.write_all(&bytes).map(|()| file.into_temp_path()));
            Content::Spooled(spooled.map_err(Error::unavailable)?)
        };
        Ok(Arc::new(Self { digest, is_package, content, is_uploaded: OnceCell::new() }))
    }

    pub(crate) fn bytes(&self) -> Result<Vec<u8>, Error> {
        match &self.content {
            Content::Memory(bytes) => Ok(bytes.clone()),
            Content::Spooled(path) => std::fs::read(path).map_err(Error::unavailable),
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

    pub(crate) async fn upload(self: &Arc<Self>, jetstream: &JetStream) -> Result<(), Error> {
        let upload = async {
            let objects = &jetstream.registry().await?.objects;
            let artifact = Arc::clone(self);
            if objects.has(&self.digest).await {
                Ok(())
            } else {
                objects.put(&self.digest, &blocking(move || artifact.bytes()).await?).await
            }
        };
        self.is_uploaded.get_or_try_init(|| upload).await.copied()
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

    pub(crate) async fn upload(&self, jetstream: &JetStream) -> Result<(), Error> {
        for artifact in self.packages.iter().chain([&self.flows]) {
            artifact.upload(jetstream).await?;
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
