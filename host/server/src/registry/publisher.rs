//! The registry for whoever has JetStream's own subjects, and so needs no host.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use pointsman_base::Error;
use pointsman_flow::{Flow, subject};
use pointsman_sandbox::hosting::{check_within_project, stored_source};
use pointsman_sandbox::{Sandbox, Source};

use super::changes::{Changed, Pushed, Release};
use super::entries::{Kind, Version};
use super::handle::Registry;
use super::hosts::{Question, ask_hosts, tell_hosts};
use super::ledger::not_stored;
use super::listing::Listing;
use super::parcel::Parcel;
use super::upload::Upload;
use crate::jetstream::{Api, JetStream, Layout};

/// Does all that the registry's commands do, to any name.
pub struct Operator {
    client: Client,
    layout: Layout,
    registry: Registry,
}

impl Operator {
    /// `replicas` is for the registry's streams, if they do not exist yet. `domain` is JetStream's.
    pub fn new(client: &Client, replicas: Option<usize>, domain: Option<&str>) -> Result<Self, Error> {
        domain.map_or(Ok(()), subject::check_token)?;
        Ok(Self::with_api(client, replicas, Api::new(Some(client), domain.map(str::to_owned))))
    }

    fn with_api(client: &Client, replicas: Option<usize>, api: Api) -> Self {
        let registry = Registry::new(&Arc::new(JetStream::new(api.clone())));
        Self { client: client.clone(), layout: Layout { api, replicas, keep_results: Duration::ZERO }, registry }
    }

    async fn open(&self, name: &str) -> Result<&Registry, Error> {
        self.layout.has_registry().await?.then_some(&self.registry).ok_or_else(|| not_stored(name))
    }

    async fn ask(&self, question: Question) -> Result<Vec<String>, Error> {
        ask_hosts(&self.client, self.client.new_inbox(), &question, self.layout.api.own_domain())
            .await
            .map_err(|why| why.about("a host refuses it"))
    }

    async fn tell(&self, changed: Changed) -> Changed {
        tell_hosts(&self.client, self.client.new_inbox(), changed.now.kind, &changed.now.name).await;
        changed
    }

    /// Stores a version, unless a host that is listening refuses it.
    pub async fn push(&self, name: &str, upload: &Upload) -> Result<Pushed, Error> {
        self.push_parcel(upload.open(name)?).await
    }

    async fn push_parcel(&self, parcel: Parcel) -> Result<Pushed, Error> {
        self.layout.open_registry().await?;
        let registry = &self.registry;
        let vet = async {
            // Hosts read it from there.
            let added = registry.upload(&parcel).await?;
            let verdict = self.ask(Question::MayPush(parcel.entry.clone())).await;
            for digest in added.iter().filter(|_| verdict.is_err()) {
                _ = registry.jetstream.objects.remove(digest).await;
            }
            verdict
        };
        let pushed = registry.push(&parcel, vet).await?;
        tell_hosts(&self.client, self.client.new_inbox(), parcel.entry.kind, &pushed.name).await;
        Ok(pushed)
    }

    /// Makes a version live, or puts it on trial, unless a host that is listening refuses it.
    pub async fn release(&self, name: &str, kind: Option<Kind>, release: &Release) -> Result<Changed, Error> {
        let version = self.open(name).await?.to_release(name, kind, release).await?;
        let notes = self.ask(Question::MayRelease(Version::clone(&version))).await?;
        Ok(self.tell(self.registry.release(&version, release, notes).await?).await)
    }

    /// Takes back a trial, or with none on, the last release.
    pub async fn rollback(&self, name: &str, kind: Option<Kind>) -> Result<Changed, Error> {
        Ok(self.tell(self.open(name).await?.rollback(name, kind).await?).await)
    }

    /// One version, or all.
    pub async fn remove(&self, name: &str, kind: Option<Kind>, version: Option<&str>) -> Result<Changed, Error> {
        Ok(self.tell(self.open(name).await?.remove(name, kind, version).await?).await)
    }

    /// One name, or all.
    pub async fn list(&self, name: Option<&str>) -> Result<Listing, Error> {
        if self.layout.has_registry().await? {
            self.registry.catch_up().await?;
        }
        self.registry.list("", name)
    }

    /// A stored version, by default the live one.
    pub async fn download(&self, name: &str, kind: Kind, version: Option<&str>) -> Result<Upload, Error> {
        self.open(name).await?.download(name, Some(kind), version, |_| Ok(())).await
    }
}

/// Pushes rules and flows to the registry, and makes them live. A host that is listening may refuse one.
pub struct Publisher(Operator);

impl Publisher {
    /// `replicas` is for the registry's streams, if they do not exist yet.
    pub fn new(client: &Client, replicas: Option<usize>) -> Self {
        Self(Operator::with_api(client, replicas, Api::new(Some(client), None)))
    }

    /// For a JetStream in another domain than the client's own server.
    pub fn in_domain(self, domain: &str) -> Result<Self, Error> {
        Operator::new(&self.0.client, self.0.layout.replicas, Some(domain)).map(Self)
    }

    /// Each of these returns `name@version` and the digest. With no version, it is made from the digest.
    pub async fn push_package(&self, name: &str, version: Option<&str>, bytes: Vec<u8>) -> Result<[String; 2], Error> {
        self.push(Parcel::of_rule(name, version, bytes)?).await
    }

    /// Pushes a rule's source.
    pub async fn push_source(&self, name: &str, version: Option<&str>, source: Source) -> Result<[String; 2], Error> {
        check_within_project(&source)?;
        self.push(Parcel::of_rule(name, version, stored_source(source)?)?).await
    }

    /// Pushes a flow under its id, with the packages that it names by their paths from `file`.
    pub async fn push_flow(
        &self,
        flow: Flow,
        version: Option<&str>,
        file: &Path,
        sandbox: &Sandbox,
    ) -> Result<[String; 2], Error> {
        let id = flow.uuid.clone();
        self.push(Upload::of_flow(flow, version, file, sandbox, None)?.open(&id)?).await
    }

    async fn push(&self, parcel: Parcel) -> Result<[String; 2], Error> {
        let reference = parcel.entry.reference();
        Ok([reference, self.0.push_parcel(parcel).await?.digest])
    }
}
