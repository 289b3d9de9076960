//! Follows the folders and the registry on a thread of its own, and publishes each new catalog whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use async_nats::Client;
use futures_util::StreamExt;
use notify::{RecursiveMode, Watcher};
use pointsman_base::Error;
use pointsman_base::files::stem;
use pointsman_flow::{Flow, subject};
use pointsman_sandbox::Package;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::artifact::{Artifact, Bundle, read_rule};
use super::catalog::{Catalog, Library};
use super::folders::{self, Files};
use super::registry::{self, Entry, Kind};
use crate::Config;
use crate::blocking::blocking;
use crate::lock::lock;
use crate::metrics::Metrics;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const RETRY_AT_LEAST_EVERY: Duration = Duration::from_secs(16);
/// A save is several events.
const SETTLE: Duration = Duration::from_millis(40);

pub(crate) struct Reloader {
    library: Arc<Library>,
    metrics: Arc<Metrics>,
    config: Config,
    rule_files: Files<Arc<Artifact>>,
    flow_files: Files<Flow>,
    package_files: Files<Arc<Artifact>>,
    entries: Vec<Entry>,
    /// The registry's era, and its last entry that was read.
    seen: (String, u64),
    /// So that they outlive a registry that is lost.
    pushed_flows: HashMap<String, Arc<Artifact>>,
    /// What was refused and why, so that it is not logged again.
    refused: HashMap<String, String>,
    /// Entries that are not tried again. A flow is, once more has been pushed.
    passed_over: HashSet<(Kind, String)>,
    /// Something failed that may pass.
    is_behind: bool,
    /// When that is tried again, and how long after the last try.
    retry: Option<(Instant, Duration)>,
}

fn log_refusal(metrics: &Metrics, what: &str, why: &Error) {
    metrics.refused_loads.inc();
    tracing::warn!(what, kind = %why.kind, why = why.message, "not loaded; the last good one, if any, goes on serving");
}

impl Reloader {
    pub(crate) fn new(library: &Arc<Library>, metrics: &Arc<Metrics>, config: &Config) -> Self {
        Self {
            library: Arc::clone(library),
            metrics: Arc::clone(metrics),
            config: config.clone(),
            rule_files: Files::default(),
            flow_files: Files::default(),
            package_files: Files::default(),
            entries: Vec::new(),
            seen: Default::default(),
            pushed_flows: HashMap::new(),
            refused: HashMap::new(),
            passed_over: HashSet::new(),
            is_behind: false,
            retry: None,
        }
    }

    /// Loads everything once, and then follows changes until the host drains.
    pub(crate) async fn keep_up_to_date(mut self, client: &Client, draining: CancellationToken) -> Result<(), Error> {
        let (wake, woken) = mpsc::sync_channel(1);
        let on_file_event = wake.clone();
        let on_file_event = move |event: notify::Result<notify::Event>| {
            _ = event.is_ok_and(|event| !event.kind.is_access()) && on_file_event.try_send(()).is_ok()
        };
        // Looking every second finds all that these two do, only later.
        let mut watcher = notify::recommended_watcher(on_file_event).ok();
        for folder in self.config.rule_folders.iter().chain(&self.config.flow_folders) {
            watcher.iter_mut().for_each(|watcher| _ = watcher.watch(folder, RecursiveMode::NonRecursive));
        }
        let pushes = client.subscribe(registry::CHANGED).await.map_err(Error::unavailable)?;
        let pushes = pushes.take_until(draining.clone().cancelled_owned());
        tokio::spawn(pushes.for_each(move |_| std::future::ready(_ = wake.try_send(()))));

        let mut reloader = blocking(move || self.look().map(|()| self)).await?;
        let runtime = Handle::current();
        let follow = move || {
            let _watcher = watcher;
            let _runtime = runtime.enter();
            while woken.recv_timeout(LOOK_EVERY) != Err(mpsc::RecvTimeoutError::Disconnected)
                && !draining.is_cancelled()
            {
                std::thread::sleep(SETTLE);
                if let Err(why) = reloader.look() {
                    reloader.refuse("the folders", &why);
                }
            }
        };
        std::thread::Builder::new().name("reloader".into()).spawn(follow).map(drop).map_err(Error::unavailable)
    }

    fn look(&mut self) -> Result<(), Error> {
        let library = Arc::clone(&self.library);
        let config = &self.config;
        let is_retry = self.retry.is_some_and(|(due, _)| Instant::now() >= due);
        if is_retry {
            self.rule_files.forget_setbacks();
            self.package_files.forget_setbacks();
        }
        let list = |folders, extensions| folders::list(folders, extensions).map_err(Error::input);
        let rules = list(&config.rule_folders, &["js", "rego", "wasm"])?;
        let flows = list(&config.flow_folders, &["json"])?;
        let mut has_changed = self.rule_files.refresh(&rules, |path| {
            let artifact = subject::check_token(&stem(path))
                .map_err(Error::input)
                .and_then(|()| library.keep(read_rule(&library.sandbox, path)?));
            let checked = artifact.and_then(|artifact| library.rule_named(&stem(path), &artifact).map(|_| artifact));
            checked.inspect_err(|why| log_refusal(&self.metrics, &path.display().to_string(), why))
        });
        has_changed |= self.flow_files.refresh(&flows, |path| {
            let flow = (config.read_flow)(path).map_err(Error::input);
            let mut flow = flow.inspect_err(|why| log_refusal(&self.metrics, &path.display().to_string(), why))?;
            if flow.uuid.is_empty() {
                flow.uuid = stem(path);
            }
            Ok(flow)
        });
        has_changed |= self.catch_up();
        if has_changed || is_retry || self.package_files.has_stale() {
            self.is_behind = false;
            let versions = self.entries.iter().filter(|entry| entry.kind == Kind::Rule);
            *lock(&library.versions) =
                versions.map(|entry| (format!("{}@{}", entry.name, entry.version), entry.digest.clone())).collect();
            let before = library.catalog();
            let catalog = Catalog { rules: self.rules(&before), flows: self.flows(&before) };
            tracing::info!(rules = catalog.rules.len(), flows = catalog.flows.len(), "loaded");
            *lock(&library.catalog) = Arc::new(catalog);
            self.is_behind |= self.rule_files.has_setback() || self.package_files.has_setback();
            let pause = self.retry.map_or(LOOK_EVERY / 2, |(_, pause)| RETRY_AT_LEAST_EVERY.min(2 * pause));
            self.retry = self.is_behind.then(|| (Instant::now() + pause, pause));
        }
        Ok(())
    }

    /// Returns whether anything was pushed.
    fn catch_up(&mut self) -> bool {
        let jetstream = &self.library.jetstream;
        let Ok(facts) = jetstream.facts_now() else { return false };
        if self.seen.0 != facts.registry_era {
            if !self.entries.is_empty() {
                tracing::error!("the registry was lost: this host goes on with what it has, but push it all again");
            }
            self.seen = (facts.registry_era.clone(), 0);
        }
        let known = self.entries.len();
        _ = Handle::current().block_on(registry::catch_up(&jetstream.api, &mut self.seen.1, &mut self.entries));
        let has_grown = self.entries.len() > known;
        self.passed_over.retain(|(kind, _)| !has_grown || *kind == Kind::Rule);
        has_grown
    }

    fn refuse(&mut self, what: &str, why: &Error) {
        self.is_behind |= why.is_transient();
        if self.refused.insert(what.to_owned(), why.message.clone()).as_ref() != Some(&why.message) {
            log_refusal(&self.metrics, what, why);
        }
    }

    /// Newest first, until `take` accepts one for each name.
    fn pushed<T>(
        &mut self,
        kind: Kind,
        found: &mut HashMap<String, T>,
        mut take: impl FnMut(&Entry) -> Result<T, Error>,
    ) {
        for entry in self.entries.clone().into_iter().rev().filter(|entry| entry.kind == kind) {
            let what = format!("{}@{} ({})", entry.name, entry.version, entry.digest);
            if found.contains_key(&entry.name) || self.passed_over.contains(&(kind, what.clone())) {
                continue;
            }
            match take(&entry) {
                Ok(taken) => _ = found.insert(entry.name, taken),
                Err(why) => {
                    self.refuse(&what, &why);
                    self.passed_over.extend((!why.is_transient()).then_some((kind, what)));
                }
            }
        }
    }

    /// A file outranks the registry, and a package its own source. Source never takes a signed package's name.
    fn rules(&mut self, before: &Catalog) -> HashMap<String, Arc<Artifact>> {
        let library = Arc::clone(&self.library);
        let files: Vec<_> =
            self.rule_files.good().map(|(path, artifact)| (path.to_owned(), Arc::clone(artifact))).collect();
        let packages = files.iter().filter(|(_, artifact)| artifact.is_package);
        lock(&library.signed).in_folders = packages.map(|(path, _)| stem(path)).collect();
        let mut rules = HashMap::new();
        for (path, artifact) in files {
            match library.check_not_shadowing(&stem(&path), &artifact) {
                Ok(()) => _ = rules.insert(stem(&path), artifact),
                Err(why) => self.refuse(&path.display().to_string(), &why),
            }
        }
        self.pushed(Kind::Rule, &mut rules, |entry| {
            let served = before.rules.get(&entry.name).filter(|served| served.digest == entry.digest);
            let artifact = served.cloned().map_or_else(|| library.artifact(&entry.digest), Ok)?;
            library.check_not_shadowing(&entry.name, &artifact)?;
            if served.is_none() {
                library.rule_named(&entry.name, &artifact)?;
            }
            Ok(artifact)
        });
        rules
    }

    fn flows(&mut self, before: &Catalog) -> HashMap<String, Arc<Bundle>> {
        let library = Arc::clone(&self.library);
        let mut documents: HashMap<_, _> = self
            .flow_files
            .good()
            .map(|(path, flow)| (flow.uuid.clone(), (flow.clone(), Some(path.to_owned()))))
            .collect();
        let mut kept = HashMap::new();
        self.pushed(Kind::Flow, &mut documents, |entry| {
            let artifact = library.artifact(&entry.digest)?;
            let flow = artifact.flows()?.pop().filter(|flow| flow.uuid == entry.name);
            let flow = flow.ok_or_else(|| Error::input("it holds another flow"))?;
            // One that stands alone can be judged now, so that a new host falls back on an older version.
            if flow.references().is_empty() {
                library.bundle(vec![flow.clone()], |_, _| None)?;
            }
            kept.insert(entry.name.clone(), artifact);
            Ok((flow, None))
        });
        self.pushed_flows.extend(kept);
        let mut bundles = HashMap::new();
        for id in documents.keys() {
            let bundle = self.bundle(id, &documents).inspect_err(|why| {
                self.refuse(&format!("the flow `{id}`"), why);
            });
            bundles.extend(bundle.ok().or_else(|| before.flows.get(id).cloned()).map(|bundle| (id.clone(), bundle)));
        }
        bundles
    }

    fn bundle(&mut self, id: &str, documents: &HashMap<String, (Flow, Option<PathBuf>)>) -> Result<Arc<Bundle>, Error> {
        let mut flows = Vec::new();
        let mut pending = vec![id];
        let mut seen = HashSet::from([id]);
        while let Some(next) = pending.pop() {
            let Some((flow, _)) = documents.get(next) else { continue };
            pending.extend(flow.references().into_iter().filter(|other| seen.insert(other)));
            flows.push(flow.clone());
        }
        let packages = &mut self.package_files;
        self.library.bundle(flows, |flow, name| {
            let path = documents
                .get(flow)?
                .1
                .as_ref()
                .filter(|_| Package::has_extension(Path::new(name)))?
                .with_file_name(name);
            packages.update(&path, |path| {
                let artifact = read_rule(&self.library.sandbox, path).and_then(|bytes| self.library.keep(bytes));
                let checked = artifact.and_then(|artifact| self.library.rule(&artifact).map(|_| artifact));
                checked.inspect_err(|why| log_refusal(&self.metrics, &path.display().to_string(), why))
            });
            Some(
                packages.get(&path).cloned().ok_or_else(|| Error::input(format!("its package `{name}` does not load"))),
            )
        })
    }
}
