//! The registry: an append-only stream of names, versions and digests, beside an object store.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::{Flow, Node, subject};
use pointsman_sandbox::{Manifest, Package, Sandbox, Source};
use pointsman_store::Fault;
use serde::{Deserialize, Serialize};

use super::artifact::{self, Artifact};
use crate::jetstream::{Api, Layout, OBJECTS, Objects, REGISTRY, error_of, token};

const FORMAT: u32 = 1;
/// Hosts look at the registry every second anyway; this only makes them look now.
pub(crate) const CHANGED: &str = "pointsman.hosts.reload";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Kind {
    Rule,
    Flow,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    format: u32,
    pub(crate) kind: Kind,
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) digest: String,
}

/// Adds the entries after `seen` to the list, oldest first.
pub(crate) async fn catch_up(api: &Api, seen: &mut u64, entries: &mut Vec<Entry>) -> Result<(), Fault> {
    while let Some(message) = api.next(REGISTRY.name, &format!("{}>", REGISTRY.prefix), *seen).await? {
        *seen = message.revision;
        entries.extend(serde_json::from_slice(&message.bytes).ok().filter(|entry: &Entry| entry.format == FORMAT));
    }
    Ok(())
}

/// Pushes rules and flows to the registry, from which every host serves the newest good one.
pub struct Publisher {
    client: Client,
    layout: Layout,
    objects: Objects,
}

impl Publisher {
    /// `replicas` is for the registry's streams, if they do not exist yet.
    pub fn new(client: &Client, replicas: Option<usize>) -> Self {
        Self::with_api(client, Api::new(client, None), replicas)
    }

    /// For a JetStream in another domain than the client's own server.
    pub fn in_domain(self, domain: &str) -> Result<Self, Error> {
        subject::check_token(domain)?;
        Ok(Self::with_api(&self.client, Api::new(&self.client, Some(domain.to_owned())), self.layout.replicas))
    }

    fn with_api(client: &Client, api: Api, replicas: Option<usize>) -> Self {
        let objects = Objects::new(&api, OBJECTS);
        Self { client: client.clone(), layout: Layout { api, replicas, keep_results: Duration::ZERO }, objects }
    }

    /// Each of these returns `name@version` and the digest. With no version, it is made from the digest.
    pub async fn push_package(&self, name: &str, version: Option<&str>, bytes: Vec<u8>) -> Result<[String; 2], Error> {
        self.push(Kind::Rule, name, version, &Artifact::new(bytes)?).await
    }

    /// Pushes a rule's source.
    pub async fn push_source(&self, name: &str, version: Option<&str>, source: Source) -> Result<[String; 2], Error> {
        self.push(
            Kind::Rule,
            name,
            version,
            &Artifact::new(serde_json::to_vec(&source.without_folders()).map_err(Error::input)?)?,
        )
        .await
    }

    /// Pushes a flow under its id, with the packages that it names by their paths from `file`.
    pub async fn push_flow(
        &self,
        mut flow: Flow,
        version: Option<&str>,
        file: &Path,
        sandbox: &Sandbox,
    ) -> Result<[String; 2], Error> {
        self.layout.open_registry().await?;
        let bodies = flow.nodes.iter_mut().filter_map(Node::rule_mut);
        for body in bodies.filter(|body| body.names_package() && Package::has_extension(Path::new(&body.logic_rule))) {
            let package = Artifact::new(artifact::read_rule(sandbox, &file.with_file_name(&body.logic_rule))?)?;
            package.upload(&self.objects, "").await.map_err(error_of)?;
            body.logic_rule.clone_from(&package.digest);
        }
        let id = flow.uuid.clone();
        self.push(Kind::Flow, &id, version, &Artifact::new(artifact::flows_file(vec![flow])?)?).await
    }

    async fn push(
        &self,
        kind: Kind,
        name: &str,
        version: Option<&str>,
        artifact: &Arc<Artifact>,
    ) -> Result<[String; 2], Error> {
        let digest = artifact.digest.clone();
        self.layout.open_registry().await?;
        let version =
            version.map_or_else(|| digest.trim_start_matches("sha256:").chars().take(12).collect(), str::to_owned);
        subject::check_plain(name).map_err(Error::input)?;
        Manifest::new(if kind == Kind::Rule { name } else { "flow" }, &version).check().map_err(Error::input)?;
        let reference = format!("{name}@{version}");
        let subject =
            format!("{}{}.{}", REGISTRY.prefix, if kind == Kind::Rule { "rule" } else { "flow" }, token(&reference));
        let api = &self.layout.api;
        if api.last(REGISTRY.name, &subject).await.map_err(error_of)?.is_none() {
            artifact.upload(&self.objects, "").await.map_err(error_of)?;
            let entry = Entry { format: FORMAT, kind, name: name.to_owned(), version, digest: digest.clone() };
            match api.append(subject.clone(), Some(0), &serde_json::to_vec(&entry).map_err(Error::input)?).await {
                Ok(_) | Err(Fault::Conflict) => _ = self.client.publish(CHANGED, "".into()).await,
                Err(fault) => return Err(error_of(fault)),
            }
        }
        let stored = api.last(REGISTRY.name, &subject).await.map_err(error_of)?;
        let stored = stored.ok_or_else(|| Error::unavailable(format!("another push of `{reference}` is undecided")))?;
        match serde_json::from_slice::<Entry>(&stored.bytes).ok() {
            // Its object may have been lost since.
            Some(entry) if entry.digest == digest => {
                artifact.upload(&self.objects, "").await.map(|()| [reference, digest]).map_err(error_of)
            }
            _ => Err(Error::of(
                ErrorKind::Conflict,
                format!("`{reference}` is already pushed with other content, and never changes; give a new version"),
            )),
        }
    }
}
