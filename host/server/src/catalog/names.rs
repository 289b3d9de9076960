//! What is served under each name.
//!
//! A name is resolved when it is first called or warmed, so a host is soon ready however much is pushed. After a change,
//! calls get what they did until the new version is loaded.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use pointsman_base::{Error, ErrorKind, nearest};
use pointsman_flow::Flow;
use pointsman_rules::Sandbox;
use pointsman_wire::Connections;

use super::resolver::{Resolver, not_served};
use super::served::Served;
use super::shelf::Shelf;
use super::slot::{Finding, Slot, Variant};
use super::sources::Sources;
use crate::account::{Stakes, Stores};
use crate::cores::Cores;
use crate::monitoring::metrics::Metrics;
use crate::registry::{Kind, Registry};
use crate::tenants::{Tenant, Tenants};
use pointsman_base::lock;

/// No rule or flow can have these names.
const LOADING: &str = "loading a name";
const GUESSING: &str = "guessing a name";
const MOST_GUESSES: usize = 500;

pub(crate) struct Catalog {
    pub(crate) sources: Sources,
    cores: Arc<Cores>,
    /// The slot of each name, with one map for each `Kind`.
    slots: [Mutex<HashMap<String, Arc<Slot>>>; 2],
}

/// What a call asks for.
#[derive(Clone, Copy)]
pub(crate) struct Wanted<'a> {
    pub(crate) kind: Kind,
    pub(crate) name: &'a str,
    /// The version that is wanted in place of the live one.
    pub(crate) version: Option<&'a str>,
    /// Calls with the same one get the same side of a trial.
    pub(crate) key: Option<&'a [u8]>,
    /// Whether its caller may be told of a name that is near an unknown one.
    pub(crate) may_guess: bool,
}

impl Catalog {
    pub(crate) fn new(
        (sandbox, compiler): (Sandbox, pointsman_hooks::Compiler),
        capacity: usize,
        (registry, stores, tenants): (&Arc<Registry>, &Arc<Stores>, &Arc<Tenants>),
        (cores, metrics): (&Arc<Cores>, &Arc<Metrics>),
        connections: Option<Connections>,
    ) -> Result<Arc<Self>, Error> {
        let sources = Sources {
            shelf: Shelf::new(sandbox, registry, capacity, tenants.operator.purse.memory())?,
            compiler,
            stores: Arc::clone(stores),
            counts: Mutex::default(),
            registry: Arc::clone(registry),
            tenants: Arc::clone(tenants),
            connections,
            metrics: Arc::clone(metrics),
            filed: Mutex::default(),
            refused: Mutex::default(),
        };
        Ok(Arc::new(Self { sources, cores: Arc::clone(cores), slots: Default::default() }))
    }

    pub(crate) fn shelf(&self) -> &Shelf {
        &self.sources.shelf
    }

    /// The slot of a name. Only a name that is in a folder or in the registry gets one.
    fn slot(&self, kind: Kind, name: &str) -> Option<Arc<Slot>> {
        let slots = &self.slots[kind as usize];
        let known = lock(slots).get(name).cloned();
        known.or_else(|| {
            let exists = self.sources.stamps_of(kind, name) != [None; 2];
            exists.then(|| Arc::clone(lock(slots).entry(name.to_owned()).or_insert_with(|| Slot::new(name))))
        })
    }

    /// What a flow's name was last found to stand for, to this tenant.
    pub(crate) fn known_flow(&self, tenant: &Tenant, name: &str) -> Option<Arc<Served>> {
        let slot = self.slot(Kind::Flow, name)?;
        tenant.name().and_then(|tenant| slot.served_to(tenant)).or_else(|| slot.served()?.ok())
    }

    /// Why the version that is served under this name is not its live one.
    pub(crate) fn problem(&self, kind: Kind, name: &str) -> Option<String> {
        let is_filed = self.sources.filed().stamp_of(kind, name).is_some();
        let outranked = is_filed.then(|| "a file on this host outranks the registry".to_owned());
        outranked.or_else(|| Some(self.slot(kind, name)?.finding().as_ref()?.problem.as_ref()?.to_string()))
    }

    /// The version that answers one call. What is rare is boxed, or each call's future would be as large as that.
    pub(crate) async fn pick(self: &Arc<Self>, payer: &Arc<Tenant>, wanted: Wanted<'_>) -> Result<Picked, Error> {
        let Wanted { kind, name, version, key, may_guess } = wanted;
        let Some(slot) = self.slot(kind, name) else {
            return Err(if may_guess {
                Box::pin(self.unknown(payer, kind, name)).await
            } else {
                not_served(kind, name)
            });
        };
        if let Some(version) = version {
            if !self.sources.tenants.owns(payer, name) {
                self.sources.check_is_live(kind, name, version)?;
            }
            let mut served = Box::pin(self.pinned(&slot, kind, version)).await?;
            if let Some(tenant) = payer.name().filter(|_| served.has_open_names()) {
                let variant = Variant {
                    version: Some(version.to_owned()),
                    chosen: Vec::new(),
                    borrower: Some(tenant.to_owned()),
                };
                served = Box::pin(self.resolve(&slot.for_tenant(tenant).variant(&variant), kind, variant)).await?;
            }
            return served.check_is_whole().map(|()| Picked { served: Arc::clone(&served), among: served });
        }
        let mut among = match slot.served() {
            Some(Ok(served)) => served,
            _ => Box::pin(self.resolve(&slot, kind, Variant::default())).await?,
        };
        let (mut slot, borrower) = (slot, payer.name().filter(|_| among.has_open_names()).map(str::to_owned));
        if let Some(tenant) = &borrower {
            slot = slot.for_tenant(tenant);
            let variant = Variant { borrower: borrower.clone(), ..Variant::default() };
            among = Box::pin(self.resolve(&slot, kind, variant)).await?;
        }
        let chosen = among.chosen(key);
        let served = match (kind, among.trials.first()) {
            _ if chosen.is_empty() => Arc::clone(&among),
            (Kind::Rule, Some(trial)) => Arc::clone(&trial.new),
            _ => {
                let variant = Variant { version: None, chosen, borrower };
                Box::pin(self.resolve(&slot.variant(&variant), kind, variant)).await?
            }
        };
        served.check_is_whole().map(|()| Picked { served, among })
    }

    async fn pinned(self: &Arc<Self>, slot: &Slot, kind: Kind, version: &str) -> Result<Arc<Served>, Error> {
        let named = self.sources.registry.ledger().named(kind, &slot.name).cloned().unwrap_or_default();
        // No variant is made for a version that there is not. A package in a folder may be that version.
        if let Err(why) = named.stored_as(&slot.name, version) {
            let filed = slot
                .served()
                .and_then(Result::ok)
                .filter(|_| self.sources.filed().stamp_of(kind, &slot.name).is_some());
            return filed.filter(|filed| filed.version.as_deref() == Some(version)).ok_or(why);
        }
        let variant = Variant { version: Some(version.to_owned()), ..Variant::default() };
        self.resolve(&slot.variant(&variant), kind, variant).await
    }

    /// Bundles the flows that a backend has sent, for one run. This blocks.
    pub(crate) fn bundle(&self, flows: Vec<Flow>, key: Option<&[u8]>) -> Result<Picked, Error> {
        let bundle =
            |chosen: &[String]| Resolver::new(&self.sources, chosen).backends_flow(flows.clone()).map(Arc::new);
        let among = bundle(&[])?;
        among.check_is_whole()?;
        let chosen = among.chosen(key);
        Ok(Picked { served: if chosen.is_empty() { Arc::clone(&among) } else { bundle(&chosen)? }, among })
    }

    /// Returns once a name is served as it now stands.
    pub(crate) async fn refresh(self: &Arc<Self>, kind: Kind, name: &str) {
        if let Some(slot) = self.slot(kind, name) {
            _ = self.resolve(&slot, kind, Variant::default()).await;
        }
    }

    /// Looks at them with no lock held, as every call needs that.
    fn names_where(&self, kinds: &[Kind], is_wanted: impl Fn(&Finding) -> bool) -> Vec<(Kind, String)> {
        let of = |kind: &Kind| {
            let slots: Vec<_> = lock(&self.slots[*kind as usize]).values().cloned().collect();
            let wanted = slots.into_iter().filter(|slot| slot.finding().as_ref().is_some_and(&is_wanted));
            wanted.map(|slot| (*kind, slot.name.clone())).collect::<Vec<_>>()
        };
        kinds.iter().flat_map(of).collect()
    }

    /// The names that were resolved from something that has changed since. A rule rests on no other name.
    pub(super) fn stale(&self, kinds: &[Kind]) -> Vec<(Kind, String)> {
        self.names_where(kinds, |finding| self.sources.has_changed(&finding.read))
    }

    /// The names whose resolution failed in a way that may go away.
    pub(super) fn behind(&self) -> Vec<(Kind, String)> {
        self.names_where(&Kind::ALL, |finding| finding.is_behind)
    }

    /// The flows that use a name.
    pub(super) fn resting_on(&self, kind: Kind, name: &str) -> Vec<(Kind, String)> {
        self.names_where(&[Kind::Flow], |finding| {
            finding.read.iter().any(|stamp| stamp.kind == kind && stamp.name == name)
        })
    }

    /// What was served under these names is no longer good, not even until something else is.
    pub(super) fn forget(&self, prefix: &str) {
        self.slots.iter().for_each(|slots| lock(slots).retain(|name, _| !name.starts_with(prefix)));
        self.forget_shared_flows_for(prefix);
    }

    /// Lets go of the shared flows that have the own rules of the tenant with this name or prefix.
    fn forget_shared_flows_for(&self, name: &str) {
        let shared = Vec::from_iter(lock(&self.slots[Kind::Flow as usize]).values().cloned());
        shared.iter().for_each(|slot| slot.forget_tenant_of(name));
    }

    pub(super) fn forget_name(&self, kind: Kind, name: &str) {
        lock(&self.slots[kind as usize]).remove(name);
        self.forget_shared_flows_for(name);
    }

    /// Loading and compiling count as the owner's work.
    pub(super) async fn load<T: Send + 'static>(
        self: &Arc<Self>,
        name: &str,
        stakes: Stakes,
        work: impl FnOnce(&Sources) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let owner = self.sources.tenants.owner_or_operator(name);
        let _turn = owner.loads.acquire().await;
        let catalog = Arc::clone(self);
        self.cores.run(owner.lane_for(LOADING, stakes), move || work(&catalog.sources)).await
    }

    /// What a slot stands for, as things now are.
    async fn resolve(self: &Arc<Self>, slot: &Slot, kind: Kind, variant: Variant) -> Result<Arc<Served>, Error> {
        let name = &slot.name;
        let current = || slot.finding().clone().filter(|finding| !self.sources.has_changed(&finding.read));
        if let Some(finding) = current().filter(|finding| !finding.is_behind) {
            return finding.served;
        }
        let asked_at = Instant::now();
        let on_behalf_of = variant.borrower.as_ref().map_or_else(|| name.clone(), |tenant| format!("{tenant}."));
        let mut resolved_at = slot.turn.lock().await;
        loop {
            // One try serves all who have waited for it.
            if let Some(finding) = current().filter(|finding| !finding.is_behind || *resolved_at > Some(asked_at)) {
                return finding.served;
            }
            let (own_name, variant, before) = (name.to_owned(), variant.clone(), slot.served().and_then(Result::ok));
            let found = Arc::new(Mutex::new(None));
            let (own_found, last) = (Arc::clone(&found), before.clone());
            let work = move |sources: &Sources| {
                *lock(&own_found) = Some(find(sources, kind, &own_name, &variant, before));
                Ok(())
            };
            let loaded = self.load(&on_behalf_of, Stakes::Request, work).await;
            let finding = lock(&found).take();
            let finding = match (loaded, finding) {
                (Ok(()), Some(finding)) => finding,
                // What a refused job has found is void, but for the names that it looked at.
                (Err(why), Some(void)) => {
                    Finding { served: last.ok_or(why.clone()), problem: Some(why), is_behind: true, ..void }
                }
                (loaded, None) => return Err(loaded.err().unwrap_or_else(|| not_served(kind, name))),
            };
            slot.set(finding);
            *resolved_at = Some(Instant::now());
        }
    }

    /// Looking for a near name is work too. It offers only what the caller could have meant, and so may know of.
    async fn unknown(self: &Arc<Self>, payer: &Arc<Tenant>, kind: Kind, name: &str) -> Error {
        let (catalog, owner, wanted) = (Arc::clone(self), Arc::clone(payer), name.to_owned());
        let guess = move || {
            let Sources { registry, tenants, .. } = &catalog.sources;
            let mut names: Vec<_> =
                catalog.sources.filed().names().map(|(kind, name)| (kind, name.to_owned())).collect();
            let pushed = registry.ledger().snapshot(&owner.prefix, MOST_GUESSES);
            names.extend(
                pushed.into_iter().filter(|(.., named)| named.live().is_some()).map(|(kind, name, _)| (kind, name)),
            );
            names.retain(|(other, name)| *other == kind && tenants.owns(&owner, name));
            Ok(nearest(&wanted, names.iter().map(|(_, name)| name.as_str())))
        };
        let hint = self.cores.answer(payer.lane(GUESSING), guess).await.unwrap_or_default();
        Error::of(ErrorKind::NotFound, format!("{}{hint}", not_served(kind, name)))
    }
}

/// What one call gets.
pub(crate) struct Picked {
    pub(crate) served: Arc<Served>,
    /// What it was picked from, with the trials that it counts towards.
    pub(crate) among: Arc<Served>,
}

/// Works out what is to be served under a name. This blocks.
fn find(sources: &Sources, kind: Kind, name: &str, variant: &Variant, before: Option<Arc<Served>>) -> Finding {
    let mut resolver = Resolver::new(sources, &variant.chosen);
    resolver.borrower = variant.borrower.as_deref();
    let found = match (&variant.version, kind) {
        (Some(version), _) => resolver.pinned(kind, name, version, false).and_then(|version| resolver.at(&version)),
        (None, Kind::Rule) => resolver.rule(name, false),
        (None, Kind::Flow) => resolver.flow(name),
    };
    let may_pass = found.as_ref().is_err_and(Error::is_transient);
    // A flow's file has no older version to fall back on. A tenant's rule that was removed must not go on deciding.
    let keeps_last =
        may_pass || kind == Kind::Flow && variant.borrower.is_none() && resolver.filed.flows.contains_key(name);
    Finding {
        problem: resolver.problem.or_else(|| found.as_ref().err().filter(|_| may_pass).cloned()),
        served: found.map(Arc::new).or_else(|why| before.filter(|_| keeps_last).ok_or(why)),
        read: resolver.read.into(),
        is_behind: may_pass || resolver.is_worth_retrying,
    }
}
