//! Follows the tenants' file, the folders and the registry, and has each name that they change resolved anew.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use notify::{RecursiveMode, Watcher};
use pointsman_base::Error;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::files::Files;
use super::folders::Folders;
use super::names::Catalog;
use crate::Config;
use crate::cores::blocking::blocking;
use crate::registry::Kind;

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A revocation must hold within a second, also on a host that missed word of it.
const READ_REGISTRY_EVERY: Duration = Duration::from_millis(500);
const RETRY_AT_LEAST_EVERY: Duration = Duration::from_secs(16);
/// A save is several events.
const SETTLE: Duration = Duration::from_millis(40);
/// A host is ready once it has loaded its folders, and this many of the operator's names in the registry.
const LOADED_BEFORE_READY: usize = 32;

type Names = BTreeSet<(Kind, String)>;

/// When what failed for now is tried again, and how long after the last try.
#[derive(Default)]
struct Retry(Option<(Instant, Duration)>);

pub(crate) struct Reloader {
    catalog: Arc<Catalog>,
    config: Config,
    folders: Folders,
    tenants_file: Files<()>,
    retry: Retry,
}

impl Retry {
    fn is_due(&mut self, is_behind: bool) -> bool {
        let now = Instant::now();
        let (due, pause) = self.0.unwrap_or((now + LOOK_EVERY / 2, LOOK_EVERY / 2));
        let longer = RETRY_AT_LEAST_EVERY.min(2 * pause);
        self.0 = is_behind.then_some(if now >= due { (now + longer, longer) } else { (due, pause) });
        is_behind && now >= due
    }
}

impl Catalog {
    /// Reads what was pushed, and has every name that rests on it resolved anew, in the background.
    pub(crate) async fn follow_registry(self: &Arc<Self>) -> Result<(), Error> {
        let changed = self.catch_up().await?;
        if !changed.is_empty() {
            // Their tenant was erased, so nothing of them may stay loaded.
            let is_gone = |(kind, name): &&(Kind, String)| self.sources.stamps_of(*kind, name) == [None; 2];
            changed.iter().filter(is_gone).for_each(|(kind, name)| self.forget_name(*kind, name));
            self.refresh_all(changed.into_iter().chain(self.stale(&[Kind::Flow])).collect());
        }
        Ok(())
    }

    /// Returns once a name that was just changed is served as it now stands, and so are the flows that follow it.
    pub(crate) async fn take_up(self: &Arc<Self>, kind: Kind, name: &str) -> Result<(), Error> {
        self.follow_registry().await?;
        self.refresh(kind, name).await;
        Arc::clone(self).warm(self.resting_on(kind, name)).await;
        Ok(())
    }

    async fn catch_up(&self) -> Result<Names, Error> {
        let registry = &self.sources.registry;
        registry.jetstream.facts_now()?;
        registry.catch_up().await.map(|()| std::mem::take(&mut registry.ledger().changed))
    }

    fn refresh_all(self: &Arc<Self>, names: Names) {
        for (kind, name) in names {
            let catalog = Arc::clone(self);
            tokio::spawn(async move { catalog.refresh(kind, &name).await });
        }
    }

    /// Loads these names one at a time, so that a call never waits behind many.
    async fn warm(self: Arc<Self>, names: Vec<(Kind, String)>) {
        for (kind, name) in names {
            self.refresh(kind, &name).await;
        }
    }

    /// Loads names that nobody has asked for, but only while that unloads nothing of their owner's.
    async fn warm_while_there_is_room(self: Arc<Self>, names: Vec<(Kind, String)>) {
        for (kind, name) in names {
            let purse = Arc::clone(&self.sources.tenants.owner_or_operator(&name).purse);
            if purse.loaded() <= purse.share() / 2 {
                self.refresh(kind, &name).await;
            }
        }
    }

    fn filed_names(&self) -> Names {
        self.sources.filed().names().map(|(kind, name)| (kind, name.to_owned())).collect()
    }
}

impl Reloader {
    pub(crate) fn new(catalog: &Arc<Catalog>, config: &Config) -> Self {
        let (folders, tenants_file, retry) = Default::default();
        Self { catalog: Arc::clone(catalog), config: config.clone(), folders, tenants_file, retry }
    }

    /// Returns once the host can serve, and then follows changes until it drains.
    pub(crate) async fn keep_up_to_date(mut self, draining: CancellationToken) -> Result<(), Error> {
        let (wake, woken) = mpsc::sync_channel(1);
        let on_file_event = move |event: notify::Result<notify::Event>| {
            _ = event.is_ok_and(|event| !event.kind.is_access()) && wake.try_send(()).is_ok()
        };
        // Looking every second finds all that this does, only later.
        let mut watcher = notify::recommended_watcher(on_file_event).ok();
        let config = &self.config;
        for path in config.rule_folders.iter().chain(&config.flow_folders).chain(&config.tenants) {
            watcher.iter_mut().for_each(|watcher| _ = watcher.watch(path, RecursiveMode::NonRecursive));
        }

        let catalog = Arc::clone(&self.catalog);
        let first_look = move || {
            // A tenant's first call must not wait for an engine to be compiled.
            if self.config.tenants.is_some() {
                self.catalog.shelf().start_engines();
            }
            self.look_at_tenants();
            self.folders.look(&self.catalog.sources, &self.config).map(|_| self)
        };
        let (reloader, pushed) = tokio::join!(blocking(first_look), catalog.catch_up());
        let mut reloader = reloader?;
        start(&catalog, pushed.unwrap_or_default(), &draining).await;

        let runtime = Handle::current();
        let follow = move || {
            let _runtime = runtime.enter();
            while !draining.is_cancelled() {
                match watcher.as_ref().map(|_| woken.recv_timeout(LOOK_EVERY)) {
                    Some(_) => std::thread::sleep(SETTLE),
                    None => std::thread::sleep(LOOK_EVERY),
                }
                reloader.look();
            }
        };
        std::thread::Builder::new().name("reloader".into()).spawn(follow).map(drop).map_err(Error::unavailable)
    }

    fn look(&mut self) {
        let catalog = Arc::clone(&self.catalog);
        let mut names = self.look_at_tenants();
        let behind = catalog.behind();
        if self.retry.is_due(!behind.is_empty() || self.folders.has_setback()) {
            self.folders.forget(false);
            names.extend(behind);
        }
        match self.folders.look(&catalog.sources, &self.config) {
            Ok(true) => names.extend(catalog.filed_names().into_iter().chain(catalog.stale(&Kind::ALL))),
            Ok(false) => {}
            Err(why) => catalog.sources.log_new_refusal("the folders", &why),
        }
        catalog.refresh_all(names);
    }

    /// Returns the names whose tenant has other keys, or other names shared with it.
    fn look_at_tenants(&mut self) -> Names {
        let sources = &self.catalog.sources;
        let mut changed = Vec::new();
        let read = |_: &Path| {
            changed = sources.tenants.read_again().inspect_err(|why| {
                sources.metrics.refused_loads.inc();
                tracing::error!(why = why.message, "the tenants' file is refused; the last good one stays in force");
            })?;
            let tenants = sources.tenants.all();
            if let Some(connections) = &sources.connections {
                for terms in tenants.iter().map(|tenant| tenant.terms()) {
                    connections.inboxes().note_subjects(
                        terms.subjects.iter().chain(&terms.actions).chain(&terms.on_finish).map(String::as_str),
                    );
                }
            }
            tracing::info!(tenants = tenants.len(), "read the tenants' file");
            Ok(())
        };
        sources.tenants.file().map(|file| self.tenants_file.update(file, read));
        let mut names = Names::new();
        for prefix in &changed {
            self.catalog.forget(prefix);
            self.folders.forget(true);
            names.extend(sources.registry.ledger().below(prefix).map(|(kind, name, _)| (kind, name.to_owned())));
        }
        names
    }
}

/// Loads what a host is not ready without, and has the rest of the registry loaded and followed in the background.
async fn start(catalog: &Arc<Catalog>, pushed: Names, draining: &CancellationToken) {
    let tenants = &catalog.sources.tenants;
    let (mut first, mut later): (Vec<_>, Vec<_>) =
        pushed.into_iter().partition(|(_, name)| tenants.owns(&tenants.operator, name));
    later.extend(first.drain(LOADED_BEFORE_READY.min(first.len())..));
    first.extend(catalog.filed_names());
    let (now, soon) = (first.len(), later.len());
    Arc::clone(catalog).warm(first).await;
    tracing::info!(now, soon, "loaded");
    tokio::spawn(draining.clone().run_until_cancelled_owned(Arc::clone(catalog).warm_while_there_is_room(later)));
    let catalog = Arc::clone(catalog);
    tokio::spawn(draining.clone().run_until_cancelled_owned(async move {
        loop {
            tokio::time::sleep(READ_REGISTRY_EVERY).await;
            _ = catalog.follow_registry().await;
        }
    }));
}
