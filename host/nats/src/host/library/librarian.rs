//! Follows the folders and the registry on a thread of its own, and publishes each new catalog whole.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::StreamExt;
use notify::{RecursiveMode, Watcher};
use pointsman_flow::{Flow, subject};
use pointsman_sandbox::Package;
use tokio::runtime::Handle;

use super::artifact::{Artifact, Bundle, read_rule};
use super::folders::{self, Files};
use super::registry::{self, Entry, Kind};
use super::{Catalog, lock};
use crate::Error;
use crate::host::{Refusal, Shared, blocking};

const LOOK_EVERY: Duration = Duration::from_secs(1);
/// A save is several events.
const SETTLE: Duration = Duration::from_millis(40);

struct Librarian {
    host: Arc<Shared>,
    rule_files: Files<Arc<Artifact>>,
    flow_files: Files<Flow>,
    package_files: Files<Arc<Artifact>>,
    entries: Vec<Entry>,
    seen: u64,
    /// What was refused and why, so that it is not compiled or logged again.
    refused: HashMap<String, String>,
    /// JetStream failed us, so the next look tries again.
    is_behind: bool,
}

/// Loads everything once, and then follows changes until the host drains.
pub(in crate::host) async fn keep_up_to_date(host: &Arc<Shared>) -> Result<(), Error> {
    let (wake, woken) = mpsc::sync_channel(1);
    let on_file_event = wake.clone();
    let on_file_event = move |event: notify::Result<notify::Event>| {
        _ = event.is_ok_and(|event| !event.kind.is_access()) && on_file_event.try_send(()).is_ok()
    };
    // Looking every second finds all that these two do, only later.
    let mut watcher = notify::recommended_watcher(on_file_event).ok();
    for folder in host.config.rule_folders.iter().chain(&host.config.flow_folders) {
        watcher.iter_mut().for_each(|watcher| _ = watcher.watch(folder, RecursiveMode::NonRecursive));
    }
    let pushes = host
        .client
        .subscribe(registry::CHANGED)
        .await
        .map_err(Error::new)?
        .take_until(host.draining.clone().cancelled_owned());
    tokio::spawn(pushes.for_each(move |_| std::future::ready(_ = wake.try_send(()))));

    let (rule_files, flow_files, package_files, entries, refused) = Default::default();
    let mut librarian = Librarian {
        host: Arc::clone(host),
        rule_files,
        flow_files,
        package_files,
        entries,
        seen: 0,
        refused,
        is_behind: false,
    };
    let mut librarian = blocking(move || librarian.look().map(|()| librarian)).await?;
    let runtime = Handle::current();
    let follow = move || {
        let _watcher = watcher;
        let _runtime = runtime.enter();
        while woken.recv_timeout(LOOK_EVERY) != Err(mpsc::RecvTimeoutError::Disconnected)
            && !librarian.host.draining.is_cancelled()
        {
            std::thread::sleep(SETTLE);
            if let Err(why) = librarian.look() {
                librarian.refuse("the folders", &why);
            }
        }
    };
    std::thread::Builder::new().name("librarian".into()).spawn(follow).map(drop).map_err(Error::new)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn log_refusal(host: &Shared, what: &str, why: &Refusal) {
    host.metrics.refused_loads.inc();
    tracing::warn!(what, kind = why.kind, why = why.message, "not loaded; the last good one, if any, goes on serving");
}

impl Librarian {
    fn look(&mut self) -> Result<(), Refusal> {
        let host = Arc::clone(&self.host);
        let library = &host.library;
        let config = &host.config;
        let seen = self.seen;
        let list = |folders, extensions| folders::list(folders, extensions).map_err(Refusal::input);
        let rules = list(&config.rule_folders, &["js", "rego", "wasm"])?;
        let flows = list(&config.flow_folders, &["json"])?;
        let mut has_changed = self.rule_files.refresh(&rules, |path| {
            let artifact = subject::check_token(&stem(path))
                .map_err(Refusal::input)
                .and_then(|()| library.keep(read_rule(&library.sandbox, path)?));
            let checked = artifact.and_then(|artifact| library.rule_named(&stem(path), &artifact).map(|_| artifact));
            checked.inspect_err(|why| log_refusal(&host, &path.display().to_string(), why)).ok()
        });
        has_changed |= self.flow_files.refresh(&flows, |path| {
            let mut flow = (config.read_flow)(path)
                .inspect_err(|why| log_refusal(&host, &path.display().to_string(), &Refusal::input(why)))
                .ok()?;
            if flow.uuid.is_empty() {
                flow.uuid = stem(path);
            }
            Some(flow)
        });
        _ = Handle::current().block_on(registry::catch_up(&host.jetstream, &mut self.seen, &mut self.entries));
        if has_changed || self.seen != seen || self.package_files.has_stale() || std::mem::take(&mut self.is_behind) {
            let versions = self.entries.iter().filter(|entry| entry.kind == Kind::Rule);
            *lock(&library.versions) =
                versions.map(|entry| (format!("{}@{}", entry.name, entry.version), entry.digest.clone())).collect();
            let before = library.catalog();
            let catalog = Catalog { rules: self.rules(&before), flows: self.flows(&before) };
            tracing::info!(rules = catalog.rules.len(), flows = catalog.flows.len(), "loaded");
            *lock(&library.catalog) = Arc::new(catalog);
        }
        Ok(())
    }

    fn refuse(&mut self, what: &str, why: &Refusal) {
        if self.refused.insert(what.to_owned(), why.message.clone()).as_ref() != Some(&why.message) {
            log_refusal(&self.host, what, why);
        }
    }

    /// Newest first, until `take` accepts one for each name.
    fn pushed<T>(&mut self, kind: Kind, found: &mut HashMap<String, T>, take: impl Fn(&Entry) -> Result<T, Refusal>) {
        for entry in self.entries.clone().into_iter().rev().filter(|entry| entry.kind == kind) {
            let what = format!("{}@{} ({})", entry.name, entry.version, entry.digest);
            if found.contains_key(&entry.name) || self.refused.contains_key(&what) {
                continue;
            }
            match take(&entry) {
                Ok(taken) => _ = found.insert(entry.name, taken),
                Err(why) if why.kind == "unavailable" => self.is_behind = true,
                Err(why) => self.refuse(&what, &why),
            }
        }
    }

    /// A file outranks the registry, and a package its own source. Source never takes a signed package's name.
    fn rules(&mut self, before: &Catalog) -> HashMap<String, Arc<Artifact>> {
        let library = Arc::clone(&self.host.library);
        let files: Vec<_> =
            self.rule_files.good().map(|(path, artifact)| (path.to_owned(), Arc::clone(artifact))).collect();
        let packages = files.iter().filter(|(_, artifact)| artifact.is_package);
        lock(&library.signed).in_folders = packages.map(|(path, _)| stem(path)).collect();
        let mut rules = HashMap::new();
        for (path, artifact) in files {
            match library.check_not_shadowing(&stem(&path), &artifact) {
                Ok(()) => _ = rules.insert(stem(&path), artifact),
                Err(why) => {
                    self.is_behind |= why.kind == "unavailable";
                    self.refuse(&path.display().to_string(), &why);
                }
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
        let library = Arc::clone(&self.host.library);
        let mut documents: HashMap<_, _> = self
            .flow_files
            .good()
            .map(|(path, flow)| (flow.uuid.clone(), (flow.clone(), Some(path.to_owned()))))
            .collect();
        self.pushed(Kind::Flow, &mut documents, |entry| {
            let flow = library.artifact(&entry.digest)?.flows()?.pop().filter(|flow| flow.uuid == entry.name);
            let flow = flow.ok_or_else(|| Refusal::input("it holds another flow"))?;
            // One that stands alone can be judged now, so that a new host falls back on an older version.
            if flow.references().is_empty() {
                library.bundle(vec![flow.clone()], |_, _| None)?;
            }
            Ok((flow, None))
        });
        let mut bundles = HashMap::new();
        for id in documents.keys() {
            let bundle = self.bundle(id, &documents).inspect_err(|why| {
                self.is_behind |= why.kind == "unavailable";
                self.refuse(&format!("the flow `{id}`"), why);
            });
            bundles.extend(bundle.ok().or_else(|| before.flows.get(id).cloned()).map(|bundle| (id.clone(), bundle)));
        }
        bundles
    }

    fn bundle(
        &mut self,
        id: &str,
        documents: &HashMap<String, (Flow, Option<PathBuf>)>,
    ) -> Result<Arc<Bundle>, Refusal> {
        let mut flows = Vec::new();
        let mut pending = vec![id];
        let mut seen = HashSet::from([id]);
        while let Some(next) = pending.pop() {
            let Some((flow, _)) = documents.get(next) else { continue };
            pending.extend(flow.references().into_iter().filter(|other| seen.insert(other)));
            flows.push(flow.clone());
        }
        let host = &self.host;
        let packages = &mut self.package_files;
        host.library.bundle(flows, |flow, name| {
            let path = documents
                .get(flow)?
                .1
                .as_ref()
                .filter(|_| Package::has_extension(Path::new(name)))?
                .with_file_name(name);
            packages.update(&path, |path| {
                let artifact = read_rule(&host.library.sandbox, path).and_then(|bytes| host.library.keep(bytes));
                let checked = artifact.and_then(|artifact| host.library.rule(&artifact).map(|_| artifact));
                checked.inspect_err(|why| log_refusal(host, &path.display().to_string(), why)).ok()
            });
            Some(
                packages
                    .get(&path)
                    .cloned()
                    .ok_or_else(|| Refusal::input(format!("its package `{name}` does not load"))),
            )
        })
    }
}
