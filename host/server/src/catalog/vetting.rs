//! Whether this host would serve a version, asked before it is pushed or released.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use async_nats::Message;
use futures_util::StreamExt;
use pointsman_base::{Error, ErrorKind, unique_id};
use tokio_util::sync::CancellationToken;

use super::names::Catalog;
use super::resolver::Resolver;
use super::review;
use super::sources::Sources;
use crate::account::Stakes;
use crate::host::bus::Bus;
use crate::monitoring::by_tenant::Of;
use crate::registry::{ASK_HOSTS, ENTRY_BYTES, Kind, Question, SAY_EVERY, Said, Version, compile_stored, domain_of};
use crate::tenants::Tenant;

/// A tenant's pushes have one series in the metrics, so that they take none from its calls.
const ALL_NAMES: &str = "(all)";

impl Catalog {
    /// Gives notes for whoever pushes it. Its bytes must be on the shelf, or in the object store.
    pub(crate) async fn may_push(
        self: &Arc<Self>,
        version: &Version,
        abandoned: CancellationToken,
    ) -> Result<Vec<String>, Error> {
        self.follow_registry().await?;
        let owner = self.sources.tenants.owner_of(&version.name)?;
        self.sources.registry.check_not_being_erased(&owner.prefix)?;
        if owner.terms().needs_review {
            review::check_push(version)?;
        }
        self.sources.stores.check_push(&owner, version.bytes + ENTRY_BYTES).await?;
        self.vet(version, true, abandoned).await
    }

    pub(crate) async fn may_release(
        self: &Arc<Self>,
        version: &Version,
        who: Option<&str>,
    ) -> Result<Vec<String>, Error> {
        self.follow_registry().await?;
        let owner = self.sources.tenants.owner_of(&version.name)?;
        if owner.terms().needs_review {
            review::check_release(&self.sources.registry.ledger(), &owner.prefix, version, who)?;
        }
        self.sources.stores.check_trail(&owner)?;
        self.vet(version, false, CancellationToken::new()).await
    }

    /// Fails if this person may not start a run of this version of a flow, in place of the live one.
    pub(crate) fn may_run(&self, name: &str, version: &str, who: Option<&str>) -> Result<(), Error> {
        if !self.sources.tenants.owner_of(name)?.terms().needs_review {
            return Ok(());
        }
        let ledger = self.sources.registry.ledger();
        let stored = ledger.named(Kind::Flow, name).and_then(|named| named.version(version));
        stored.map_or(Ok(()), |stored| review::check_use(&ledger, stored, who))
    }

    async fn vet(
        self: &Arc<Self>,
        version: &Version,
        is_new: bool,
        abandoned: CancellationToken,
    ) -> Result<Vec<String>, Error> {
        let (owner, own) = (self.sources.tenants.owner_of(&version.name)?, version.clone());
        self.at_cost_of_push(&owner, &version.name, abandoned, move |sources| vet(sources, &own, is_new)).await
    }

    /// Does work for a push of this name. Its owner pays for what that compiles, whatever comes of it.
    pub(crate) async fn at_cost_of_push<T: Send + 'static>(
        self: &Arc<Self>,
        owner: &Tenant,
        name: &str,
        abandoned: CancellationToken,
        work: impl FnOnce(&Sources) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        owner.check_push_fuel()?;
        let cost = owner.push_work("to compile one push", abandoned);
        let outcome = self.load(name, Stakes::Push(Arc::clone(&cost)), work).await;
        let fuel = cost.fuel.load(Ordering::Relaxed);
        owner.charge_push(fuel);
        self.sources.metrics.usages.of(owner, Of::Push, ALL_NAMES).add_fuel(fuel);
        outcome
    }

    /// Compiles the canvas in the object store with this host's palette, and gives the digest of the result there.
    async fn compile(self: &Arc<Self>, name: String, digest: &str) -> Result<Vec<String>, Error> {
        let (owner, draft) = (self.sources.tenants.owner_of(&name)?, self.sources.registry.artifact(digest).await?);
        let id = name.clone();
        let compile = move |sources: &Sources| compile_stored(&draft, &id, &sources.shelf.unguarded, &sources.compiler);
        let compiled = self.at_cost_of_push(&owner, &name, CancellationToken::new(), compile).await?;
        compiled.upload(&self.sources.registry.jetstream.objects, None).await.map_err(crate::jetstream::error_of)?;
        Ok(vec![compiled.digest.clone()])
    }

    async fn answer(self: &Arc<Self>, question: Option<Question>) -> Result<Vec<String>, Error> {
        let answer = match question {
            Some(Question::MayPush(version)) => self.may_push(&version, CancellationToken::new()).await,
            Some(Question::MayRelease(version, who)) => self.may_release(&version, who.as_deref()).await,
            Some(Question::Compile(name, digest)) => self.compile(name, &digest).await,
            Some(Question::Changed(kind, name)) => self.take_up(kind, &name).await.map(|()| Vec::new()),
            Some(Question::Read) | None => self.follow_registry().await.map(|()| Vec::new()),
        };
        // A host that cannot reach the store has no opinion.
        answer.or_else(|why| match why.kind {
            ErrorKind::Unavailable | ErrorKind::NoJetStream => Ok(Vec::new()),
            _ => Err(why),
        })
    }
}

/// Fails unless this host would serve a version. Flows that lead to each other must be pushed in some order, so a new
/// one may name what is yet to come. This blocks.
fn vet(sources: &Sources, version: &Version, is_new: bool) -> Result<Vec<String>, Error> {
    let mut resolver = Resolver::new(sources, &[]);
    resolver.is_vetting = true;
    resolver.pushed = is_new.then_some(version);
    let served = resolver.at(version);
    let Version { kind, name, .. } = version;
    if let (Ok(served), true) = (&served, is_new) {
        let came_with_it = |digest: &str| version.uses.as_ref().is_some_and(|uses| uses.packages.contains(digest));
        match kind {
            Kind::Rule => sources.shelf.check_new_rule(&served.artifact)?,
            Kind::Flow => sources.shelf.check_new_flow(&served.artifact.digest, came_with_it)?,
        }
    }
    let mut notes = Vec::new();
    if let Some(lacking) = resolver.lacking.first().filter(|_| is_new || served.is_ok()) {
        let until = if served.as_ref().is_ok_and(|served| served.gap.is_none()) {
            "a node of it fails"
        } else {
            "it is not served"
        };
        notes.push(format!("{until} until `{lacking}` is pushed"));
    } else {
        served.map_err(as_refusal)?;
    }
    if resolver.filed.stamp_of(*kind, name).is_some() {
        notes.push(format!("a host has a file for `{name}`, which outranks the registry there"));
    }
    Ok(notes)
}

/// What is wrong with its content must not read as a fault of the request.
fn as_refusal(why: Error) -> Error {
    match why.kind {
        ErrorKind::Input | ErrorKind::NotFound => why.with_kind(ErrorKind::Compile),
        _ => why,
    }
}

pub(crate) async fn listen_for_questions(
    catalog: &Arc<Catalog>,
    bus: &Bus,
    draining: &CancellationToken,
) -> Result<(), Error> {
    let questions = bus.client.subscribe(ASK_HOSTS).await.map_err(Error::unavailable)?;
    let (catalog, bus) = (Arc::clone(catalog), bus.clone());
    let hear = move |message| std::future::ready(_ = tokio::spawn(reply(Arc::clone(&catalog), bus.clone(), message)));
    tokio::spawn(questions.take_until(draining.clone().cancelled_owned()).for_each(hear));
    Ok(())
}

async fn reply(catalog: Arc<Catalog>, bus: Bus, message: Message) {
    // A host in another JetStream domain has another registry.
    let is_ours = domain_of(&message).is_none_or(|domain| catalog.sources.registry.jetstream.api.is_in_domain(domain));
    if !is_ours {
        return;
    }
    let inbox = message.reply.filter(|inbox| bus.may_reply_to(inbox));
    let by = unique_id();
    let say = async |verdict| {
        if let (Some(inbox), Ok(said)) = (&inbox, serde_json::to_vec(&Said { by: by.clone(), verdict })) {
            _ = bus.client.publish(inbox.clone(), said.into()).await;
        }
    };
    let mut answer = std::pin::pin!(catalog.answer(serde_json::from_slice(&message.payload).ok()));
    loop {
        say(None).await;
        if let Ok(verdict) = tokio::time::timeout(SAY_EVERY, &mut answer).await {
            return say(Some(verdict.map_err(|why| (why.kind, why.to_string())))).await;
        }
    }
}
