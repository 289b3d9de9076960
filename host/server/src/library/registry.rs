//! The registry: an append-only stream of names, versions and digests, beside an object store.

use std::path::Path;
use std::sync::Arc;

use async_nats::Client;
use async_nats::jetstream::stream::RawMessageErrorKind;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::{Flow, Node, subject};
use pointsman_sandbox::{Manifest, Package, Sandbox, Source};
use serde::{Deserialize, Serialize};

use super::artifact::{self, Artifact};
use crate::Config;
use crate::jetstream::{self, JetStream, REGISTRY, failed, token};

const FORMAT: u32 = 1;
/// Hosts look at the registry every second anyway; this only makes them look now.
pub(crate) const CHANGED: &str = "pointsman.hosts.reload";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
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
pub(crate) async fn catch_up(jetstream: &JetStream, seen: &mut u64, entries: &mut Vec<Entry>) -> Result<(), Error> {
    let stream = &jetstream.registry().await?.entries;
    loop {
        match stream.get_first_raw_message_by_subject(format!("{REGISTRY}>"), *seen + 1).await {
            Ok(message) => {
                *seen = message.sequence;
                entries.extend(
                    serde_json::from_slice(&message.payload).ok().filter(|entry: &Entry| entry.format == FORMAT),
                );
            }
            Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => return Ok(()),
            Err(error) => return Err(failed(error)),
        }
    }
}

/// Pushes rules and flows to the registry, from which every host serves the newest good one.
pub struct Publisher {
    client: Client,
    jetstream: JetStream,
}

impl Publisher {
    /// `replicas` is for the registry's streams, if they do not exist yet.
    pub fn new(client: &Client, replicas: Option<usize>) -> Self {
        Self { client: client.clone(), jetstream: JetStream::new(client, &Config { replicas, ..Config::default() }) }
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
        let bodies = flow.nodes.iter_mut().filter_map(Node::rule_mut);
        for body in bodies.filter(|body| body.names_package() && Package::has_extension(Path::new(&body.logic_rule))) {
            let package = Artifact::new(artifact::read_rule(sandbox, &file.with_file_name(&body.logic_rule))?)?;
            package.upload(&self.jetstream).await?;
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
        let registry = self.jetstream.registry().await?;
        let version =
            version.map_or_else(|| digest.trim_start_matches("sha256:").chars().take(12).collect(), str::to_owned);
        subject::check_plain(name).map_err(Error::input)?;
        Manifest::new(if kind == Kind::Rule { name } else { "flow" }, &version).check().map_err(Error::input)?;
        let reference = format!("{name}@{version}");
        let subject = format!("{REGISTRY}{}.{}", if kind == Kind::Rule { "rule" } else { "flow" }, token(&reference));
        if jetstream::last(&registry.entries, &subject).await?.is_none() {
            artifact.upload(&self.jetstream).await?;
            let entry = Entry { format: FORMAT, kind, name: name.to_owned(), version, digest: digest.clone() };
            jetstream::store(
                &registry.context,
                subject.clone(),
                Some(0),
                serde_json::to_string(&entry).map_err(Error::input)?,
            )
            .await?;
            _ = self.client.publish(CHANGED, "".into()).await;
        }
        let stored =
            jetstream::last(&registry.entries, &subject).await?.and_then(|(_, text)| json::parse::<Entry>(&text).ok());
        match stored {
            Some(entry) if entry.digest == digest => Ok([reference, digest]),
            _ => Err(Error::of(
                ErrorKind::Conflict,
                format!("`{reference}` is already pushed with other content, and never changes; give a new version"),
            )),
        }
    }
}
