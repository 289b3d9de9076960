//! The registry for whoever has JetStream's own subjects, and so needs no host.

use std::sync::Arc;

use async_nats::Client;
use pointsman_author::Built;
use pointsman_base::{Error, ErrorKind};
use pointsman_hooks::Compiler;
use pointsman_rules::Sandbox;

use super::audit::{AuditPage, AuditQuery};
use super::changes::{Changed, Pushed, Release};
use super::download::Form;
use super::entries::{Kind, Version};
use super::handle::Registry;
use super::hosts::{Question, alert_hosts, ask_hosts, tell_hosts};
use super::ledger::not_stored;
use super::listing::Listing;
use super::note::Note;
use super::revocations::Revocation;
use super::upload::Upload;
use crate::jetstream::{Api, JetStream, Layout, error_of};

/// Does all that the registry's commands do, to any name.
pub struct Operator {
    client: Client,
    layout: Layout,
    registry: Registry,
    who: Option<String>,
}

impl Operator {
    /// `replicas` is for the registry's streams, if they do not exist yet. `domain` is JetStream's.
    pub fn new(client: &Client, replicas: Option<usize>, domain: Option<&str>) -> Result<Self, Error> {
        let api = Api::of_client(client, domain)?;
        let registry = Registry::new(&Arc::new(JetStream::new(api.clone())));
        Ok(Self { client: client.clone(), layout: Layout::of_client(api, replicas), registry, who: None })
    }

    /// Has the audit trail put its changes down to this user of NATS. Nothing checks the name.
    #[must_use]
    pub fn acting_as(self, user: &str) -> Self {
        Self { who: Some(format!("nats:{user}")), ..self }
    }

    fn note(&self, comment: Option<&str>) -> Result<Note, Error> {
        Note::new(self.who.as_deref(), comment)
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

    /// Has the hosts that are listening compile a canvas with their palette. It gives `None` if none listens.
    async fn compile_on_hosts(
        &self,
        name: &str,
        upload: &Upload,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Option<Built>, Error> {
        // A message may be too small for it, so the canvas and the flow both go by way of the object store.
        let (objects, canvas) = (&self.registry.jetstream.objects, upload.to_artifact()?);
        canvas.upload(objects, None).await.map_err(error_of)?;
        let answers = self.ask(Question::Compile(name.to_owned(), canvas.digest.clone())).await;
        let compiled = match answers.as_deref() {
            Ok([]) => Ok(None),
            Ok([digest]) => self.registry.artifact(digest).await.map(Some),
            Ok(_) => Err(Error::of(ErrorKind::Conflict, "the hosts compile it differently, as their palettes differ")),
            Err(why) => Err(why.clone()),
        };
        for digest in answers.iter().flatten().chain([&canvas.digest]) {
            _ = objects.remove(digest).await;
        }
        compiled?.map_or(Ok(None), |flow| Upload::of_artifact(&flow)?.sent(name, sandbox, compiler))
    }

    /// Stores a version, unless a host that is listening refuses it. A canvas is compiled with the hosts' palette, or
    /// with this compiler's if no host listens.
    pub async fn push(
        &self,
        name: &str,
        upload: &Upload,
        sandbox: &Sandbox,
        compiler: &Compiler,
    ) -> Result<Pushed, Error> {
        self.layout.open_registry().await?;
        let on_hosts =
            if upload.needs_a_palette() { self.compile_on_hosts(name, upload, sandbox, compiler).await? } else { None };
        let from_files =
            on_hosts.map_or_else(|| upload.build_files(name, sandbox, compiler), |built| Ok(Some(built)))?;
        let parcel = upload.open((name, self.who.as_deref()), from_files, sandbox, compiler)?;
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
        let notes = self.ask(Question::MayRelease(Version::clone(&version), self.who.clone())).await?;
        let note = self.note(release.comment.as_deref())?;
        Ok(self.tell(self.registry.release(&version, (release, &note), notes).await?).await)
    }

    /// Takes back a trial, or with none on, the last release.
    pub async fn rollback(&self, name: &str, kind: Option<Kind>, comment: Option<&str>) -> Result<Changed, Error> {
        Ok(self.tell(self.open(name).await?.rollback(name, kind, &self.note(comment)?).await?).await)
    }

    /// Removes one version of a name, or all of them.
    pub async fn remove(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        comment: Option<&str>,
    ) -> Result<Changed, Error> {
        Ok(self.tell(self.open(name).await?.remove(name, kind, version, &self.note(comment)?).await?).await)
    }

    /// Ends tokens, whichever tenant's they are.
    pub async fn revoke(&self, revocation: &Revocation) -> Result<(), Error> {
        self.layout.open_registry().await?;
        self.registry.revoke("", revocation, self.who.as_deref()).await?;
        alert_hosts(&self.client, self.client.new_inbox()).await;
        Ok(())
    }

    /// A page of everyone's changes.
    pub async fn audit(&self, query: &AuditQuery) -> Result<AuditPage, Error> {
        if self.layout.has_registry().await? {
            self.registry.catch_up().await?;
        }
        self.registry.ledger().trails.page("", query, |_| true)
    }

    /// Lists one name, or all of them.
    pub async fn list(&self, name: Option<&str>) -> Result<Listing, Error> {
        if self.layout.has_registry().await? {
            self.registry.catch_up().await?;
        }
        self.registry.list("", name)
    }

    /// A stored version, by default the live one.
    pub async fn download(
        &self,
        name: &str,
        kind: Option<Kind>,
        version: Option<&str>,
        form: Form,
    ) -> Result<Upload, Error> {
        self.open(name).await?.download(name, kind, (version, form), |_| Ok(())).await
    }
}
