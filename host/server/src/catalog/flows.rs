//! Works out which version of a flow a name stands for, and bundles it with all that it uses. It blocks.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::{Error, ErrorKind, json, pace, room};
use pointsman_flow::drafts::{self, Drafts};
use pointsman_flow::{Flow, tenants_rules};
use pointsman_rules::{PublicKey, RuleKind};

use super::own_rules;
use super::resolver::{Resolver, not_served};
use super::served::{Served, Trial};
use crate::account::refuse_job;
use crate::artifacts::{Artifact, FlowsFile};
use crate::registry::{Kind, Reference, Version, not_stored};
use crate::tenants::Tenant;

const FUEL_PER_NAME: u64 = 200_000;

/// One flow that its owner may have.
struct Document {
    flow: Flow,
    owner: Arc<Tenant>,
    is_vouched_for: bool,
    from: Place,
}

enum Place {
    File(PathBuf),
    /// It is in the registry, with the digests of the packages that were pushed with it. `None` allows any digest, as
    /// only operators wrote format 1.
    Registry {
        version: String,
        artifact: Arc<Artifact>,
        packages: Option<BTreeSet<String>>,
    },
    Backend,
}

impl Resolver<'_> {
    /// A file outranks the registry.
    pub(super) fn flow(&mut self, id: &str) -> Result<Served, Error> {
        let named = self.named(Kind::Flow, id);
        if let Some(document) = self.filed_document(id) {
            let served = document.and_then(|document| self.bundle(document, None)).and_then(|served| {
                let is_a_file = |digest: &str| self.filed.packages.values().any(|package| package.digest == digest);
                self.sources.shelf.check_new_flow(&served.artifact.digest, is_a_file).map(|()| served)
            });
            if let Some(served) = self.unless_refused(&format!("the flow `{id}`"), served)? {
                return Ok(served);
            }
        } else if let Some(mut live) =
            self.as_for_all(|resolver, _| resolver.first_good(resolver.candidates(&named, false), Self::flow_at))?
        {
            if let Some(version) = self.borrower.and(live.version.as_ref()).and_then(|version| named.version(version)) {
                live = self.flow_at(version)?;
            }
            let mut served = self.with_trial(live, &named, Self::flow_at)?;
            if let Some(own) = served.trials.first().filter(|trial| trial.kind == Kind::Flow && self.has_chosen(trial))
            {
                served = Served::clone(&own.new);
            }
            return Ok(served);
        }
        Err(not_served(Kind::Flow, id))
    }

    /// A rule or a flow.
    pub(super) fn at(&mut self, version: &Version) -> Result<Served, Error> {
        if version.kind == Kind::Rule { self.rule_at(version) } else { self.flow_at(version) }
    }

    fn flow_at(&mut self, version: &Version) -> Result<Served, Error> {
        let document = self.pushed_document(version)?;
        self.bundle(document, None)
    }

    /// The first of these, which a backend has sent with all that it leads to.
    pub(super) fn backends_flow(&mut self, flows: Vec<Flow>) -> Result<Served, Error> {
        let documents = flows.into_iter().map(|flow| self.document(flow, Place::Backend, None));
        let mut documents = documents.collect::<Result<Vec<_>, _>>()?.into_iter();
        let first = documents.next().ok_or_else(|| Error::input("there is no flow"))?;
        self.bundle(first, Some(documents.map(|document| (document.flow.uuid.clone(), document)).collect()))
    }

    fn has_chosen(&self, trial: &Trial) -> bool {
        self.chosen.contains(&trial.entry.id)
    }

    fn filed_document(&self, id: &str) -> Option<Result<Document, Error>> {
        self.filed.flows.get(id).map(|(path, flow)| self.document(flow.clone(), Place::File(path.clone()), None))
    }

    fn pushed_document(&mut self, version: &Version) -> Result<Document, Error> {
        let artifact = self.artifact(&version.digest)?;
        let stored = artifact.bytes()?;
        // A bundle holds all its flows at once, and their text.
        self.read_bytes += 2 * json::parsed_size(&stored);
        room::need(|| self.read_bytes)?;
        let flow = FlowsFile::decode(&stored)?.flows.pop().filter(|flow| flow.uuid == version.name);
        let signature = version.signature.as_ref().and_then(|signature| BASE64_STANDARD.decode(signature).ok());
        let packages = version.uses.as_ref().map(|uses| uses.packages.clone());
        let mut signer =
            signature.as_ref().and_then(|signature| PublicKey::that_signed_flow(signature, &version.version, &stored));
        if self.holds_to_its_signature(version) {
            self.sources.trust_of(&*self.sources.tenants.owner_of(&version.name)?).check_pushed_flow(signer)?;
        } else {
            signer = signer.or_else(|| PublicKey::that_signed_flow_earlier(signature.as_ref()?, &stored));
        }
        self.document(
            flow.ok_or_else(|| Error::input("it holds another flow"))?,
            Place::Registry { version: version.version.clone(), artifact, packages },
            signer,
        )
    }

    /// Checks all that does not depend on what else is pushed.
    fn document(&self, flow: Flow, from: Place, signer: Option<PublicKey>) -> Result<Document, Error> {
        let tenants = &self.sources.tenants;
        let owner = tenants.owner_of(&flow.uuid)?;
        let is_vouched_for = self.sources.trust_of(&owner).check_flow(&flow, signer)?;
        own_rules::check_names(&flow)?;
        let is_fixed = |name: &&str| !self.is_path(&from, name) && tenants_rules::rest_of(name).is_none();
        let rules = flow.named_rules().filter(is_fixed).filter_map(|name| match Reference::of(name) {
            Reference::Pinned(name, _) | Reference::Bare(name) => Some(name),
            Reference::Digest(_) => None,
        });
        rules.chain(flow.references()).try_for_each(|name| tenants.check_in_reach(&owner, name))?;
        Ok(Document { flow, owner, is_vouched_for, from })
    }

    /// A flow that another leads to is always its live version.
    fn callee(&mut self, id: &str) -> Result<Option<Document>, Error> {
        let named = self.named(Kind::Flow, id);
        if let Some(document) = self.filed_document(id) {
            return document.map(Some);
        }
        let found = self.first_good(self.candidates(&named, true), |resolver, version| {
            let document = resolver.pushed_document(version)?;
            // One that stands alone can be judged now, so that every host falls back on the same older version.
            if document.flow.references().is_empty() {
                resolver.flow_at(version)?;
            }
            Ok(document)
        })?;
        self.lacking.extend(named.versions().next().is_none().then(|| id.to_owned()));
        Ok(found)
    }

    /// `given` has all the other flows that there are.
    fn bundle(&mut self, first: Document, given: Option<HashMap<String, Document>>) -> Result<Served, Error> {
        self.as_for_all(|resolver, borrower| resolver.bundle_for(first, given, borrower))
    }

    /// Which version of a flow is served never depends on the tenant that it is resolved for.
    fn as_for_all<T>(&mut self, work: impl FnOnce(&mut Self, Option<&str>) -> T) -> T {
        let borrower = self.borrower.take();
        let done = work(self, borrower);
        self.borrower = borrower;
        done
    }

    fn bundle_for(
        &mut self,
        first: Document,
        mut given: Option<HashMap<String, Document>>,
        borrower: Option<&str>,
    ) -> Result<Served, Error> {
        let owner = Arc::clone(&first.owner);
        let version = if let Place::Registry { version, .. } = &first.from { Some(version.clone()) } else { None };
        let mut seen = HashSet::from([first.flow.uuid.clone()]);
        let mut pending = vec![first];
        let mut bundle = FlowsFile::new(Vec::new());
        // Each part is checked here by its own owner's keys, and the host's need not fit a tenant's rule.
        bundle.is_vouched_for =
            borrower.is_some_and(|name| self.sources.tenants.named(name).is_ok_and(|own| own.terms().keys.is_some()));
        let (mut rules, mut documents, mut trials) = (Vec::new(), Vec::new(), Vec::new());
        let mut gap = None;
        while let Some(mut document) = pending.pop() {
            gap = self.fill_in_own_rules(&mut document.flow, owner.name().or(borrower))?.or(gap);
            for id in document.flow.references().into_iter().filter(|id| seen.insert((*id).to_owned())) {
                pending.extend(given.as_mut().map_or_else(|| self.callee(id), |given| Ok(given.remove(id)))?);
            }
            self.check_ways_into_shared(&document.flow, &document.owner)?;
            self.pin_rules(&mut document, &mut rules, &mut trials)?;
            bundle.is_vouched_for |= document.is_vouched_for;
            bundle.flows.push(document.flow);
            if let Place::Registry { artifact, .. } = document.from {
                documents.push(artifact);
            }
        }
        let copied = documents.iter().skip(1).map(|document| document.whole_size()).sum();
        let copies = Some(Arc::new(self.sources.stores.lend_for_copies(&owner, copied).map_err(refuse_job)?));
        let shelf = &self.sources.shelf;
        let artifact = shelf.keep(Artifact::new(bundle.encode()?)?);
        let loaded = shelf.flow(&artifact.digest)?;
        // A tenant's word must not change whom the host answers. Its list of subjects is noted instead.
        if let Some(connections) = self.sources.connections.as_ref().filter(|_| owner.name().is_none()) {
            connections.inboxes().note_services(loaded.plan());
        }
        Ok(Served { version, artifact, rules, _documents: documents, _copies: copies, trials, gap })
    }

    /// Has each `wasm` node name its rule by digest, and note the name and the version that this stands for.
    fn pin_rules(
        &mut self,
        document: &mut Document,
        rules: &mut Vec<Arc<Artifact>>,
        trials: &mut Vec<Arc<Trial>>,
    ) -> Result<(), Error> {
        let mut found = HashMap::new();
        for name in BTreeSet::from_iter(document.flow.named_rules()) {
            // Each name may cost a search of the registry, or a question to the store.
            pace::give_way();
            room::spend(FUEL_PER_NAME)?;
            let rule = self.rule_in(document, name).map(|served| {
                let chosen = served.trials.iter().find(|trial| self.has_chosen(trial));
                let is_new = |trial: &&Arc<Trial>| trials.iter().all(|known| known.entry != trial.entry);
                let new = served.trials.first().filter(is_new).cloned();
                trials.extend(new);
                let Served { artifact, version, .. } = chosen.map_or(&served, |trial| &trial.new);
                (Arc::clone(artifact), version.clone())
            });
            rules.extend(rule.iter().map(|(artifact, _)| Arc::clone(artifact)));
            found.insert(name.to_owned(), rule);
        }
        let drafts = Drafts::of(&document.flow);
        for node in &mut document.flow.nodes {
            let may_be_broken = drafts.contains(&node.uuid);
            node.set_rule_origin(None);
            let Some(body) = node.rule_mut().filter(|body| body.names_package()) else { continue };
            match found.get(&body.logic_rule) {
                Some(Ok((rule, version))) => {
                    let written = std::mem::replace(&mut body.logic_rule, rule.digest.clone());
                    let origin = match Reference::of(&written) {
                        _ if self.is_path(&document.from, &written) => None,
                        Reference::Pinned(name, _) | Reference::Bare(name) => Some((name, version.as_deref())),
                        Reference::Digest(_) => None,
                    };
                    node.set_rule_origin(origin);
                }
                Some(Err(why)) if may_be_broken && is_a_mistake(why) => drafts::set_aside(node, &why.to_string()),
                Some(Err(why)) => return Err(why.clone()),
                None => {}
            }
        }
        Ok(())
    }

    /// A name in the registry may end like a source file's. It is a path only in a flow's file, with that file beside it.
    fn is_path(&self, from: &Place, name: &str) -> bool {
        RuleKind::Package.names(name)
            || matches!(from, Place::File(flow) if self.filed.named_paths.contains(&flow.with_file_name(name)))
    }

    fn rule_in(&mut self, document: &Document, reference: &str) -> Result<Served, Error> {
        if self.is_path(&document.from, reference) {
            let Place::File(path) = &document.from else {
                let why = format!("`{reference}`: a flow from the network cannot name a path");
                return Err(Error::of(ErrorKind::Component, why));
            };
            let package = self.filed.packages.get(&path.with_file_name(reference)).cloned();
            let broken = || Error::input(format!("its rule `{reference}` does not load"));
            return Ok(Served::rule(None, package.ok_or_else(broken)?));
        }
        let (name, version) = match Reference::of(reference) {
            Reference::Digest(digest) => return self.rule_by_digest(document, digest),
            Reference::Pinned(name, version) => (name, Some(version)),
            Reference::Bare(name) => (name, None),
        };
        let named = self.named(Kind::Rule, name);
        if let Some(version) = version.filter(|_| !self.sources.tenants.owns(&document.owner, name)) {
            self.sources.check_is_live(Kind::Rule, name, version)?;
        }
        let was_pushed = named.versions().any(|stored| version.is_none_or(|version| stored.version == version));
        if !was_pushed && (version.is_some() || !self.filed.rules.contains_key(name)) {
            self.lacking.push(reference.to_owned());
        }
        match version {
            Some(version) => self.pinned(Kind::Rule, name, version, true).and_then(|stored| self.rule_at(&stored)),
            None => self.rule(name, true),
        }
    }

    /// Knowing a digest gives a tenant nothing: it gets only what it has pushed, or what is shared with it.
    fn rule_by_digest(&mut self, document: &Document, digest: &str) -> Result<Served, Error> {
        let came_with_it = matches!(&document.from, Place::Registry { packages, .. }
            if packages.as_ref().is_none_or(|packages| packages.contains(digest)));
        if came_with_it || document.owner.name().is_none() {
            let artifact = self.artifact(digest).inspect_err(|_| self.lacking.push(digest.to_owned()))?;
            if !document.is_vouched_for {
                self.sources.trust_of(&document.owner).check_rule(None, &artifact)?;
            }
            return Ok(Served::rule(None, artifact));
        }
        let found = self.sources.registry.ledger().below("").filter(|(kind, ..)| *kind == Kind::Rule).find_map(
            |(_, name, named)| {
                let is_it = |version: &&Arc<Version>| version.digest == digest && !version.is_freed();
                match self.sources.tenants.owns(&document.owner, name) {
                    true => named.versions().find(is_it).cloned(),
                    false => document.owner.is_lent(name).then(|| named.live().filter(is_it).cloned())?,
                }
            },
        );
        let found = found.ok_or_else(|| not_stored(digest))?;
        self.pinned(Kind::Rule, &found.name, &found.version, true).and_then(|stored| self.rule_at(&stored))
    }
}

/// Whether an error is the author's own mistake, which a draft may have. A lack of trust, a limit and an outage are
/// not.
fn is_a_mistake(why: &Error) -> bool {
    matches!(why.kind, ErrorKind::Input | ErrorKind::NotFound)
}
