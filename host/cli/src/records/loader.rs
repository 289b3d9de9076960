//! Loads the flows that records name, each once.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use lru::LruCache;
use pointsman_flow::{Plan, drafts};
use pointsman_nats::LoadedFlow;
use pointsman_nats::record::{Archive, Record, Setup};
use pointsman_sandbox::{Limits, Package, Sandbox};

use super::ChangeArgs;
use super::changes::Changes;
use crate::options::options_with;

const KEPT_FLOWS: NonZeroUsize = NonZeroUsize::new(512).unwrap();
const KEPT_SANDBOXES: NonZeroUsize = NonZeroUsize::new(4).unwrap();

pub(crate) struct Loaded {
    pub(crate) flow: LoadedFlow,
    /// By `--with`.
    pub(crate) is_changed: bool,
    pub(crate) is_same_engine: bool,
}

impl Loaded {
    pub(crate) fn has_same_fuel(&self) -> bool {
        self.is_same_engine && !self.is_changed
    }
}

/// The error is why the records that name it cannot be replayed.
type Attempt = Result<Arc<Loaded>, String>;

pub(crate) struct Loader {
    changes: Changes,
    kept: Mutex<Kept>,
}

struct Kept {
    flows: LruCache<(PathBuf, String), Attempt>,
    /// Each run had its host's limits.
    sandboxes: LruCache<Limits, Sandbox>,
}

impl Loader {
    pub(crate) fn new(changes: &ChangeArgs) -> Result<Self> {
        let kept = Kept { flows: LruCache::new(KEPT_FLOWS), sandboxes: LruCache::new(KEPT_SANDBOXES) };
        Ok(Self { changes: changes.read()?, kept: kept.into() })
    }

    pub(crate) fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub(crate) fn check_all_changes_used(&self) -> Result<()> {
        self.changes.check_all_used()
    }

    /// The outer error is a fault of `--with`, which ends the command.
    pub(crate) fn load(&self, file: &Path, record: &Record) -> Result<Attempt> {
        let Kept { flows, sandboxes } = &mut *self.kept.lock().unwrap_or_else(PoisonError::into_inner);
        let load = || {
            let archive = Archive::beside(file);
            let mut setup = match archive.setup(&record.rules) {
                Ok(setup) => setup,
                Err(why) => return Ok(Err(why.to_string())),
            };
            drafts::settle_recorded(&mut setup.flows);
            let manifest = |digest: &str| Package::read(&archive.package(digest).ok()?).ok()?.manifest().cloned();
            let is_changed = self.changes.apply(&mut setup, &manifest)?;
            match self.compile(setup, &archive, sandboxes, is_changed) {
                Err(why) if is_changed => Err(why).context("--with"),
                loaded => Ok(loaded.map(Arc::new).map_err(|why| format!("{why:#}"))),
            }
        };
        flows.try_get_or_insert((file.with_file_name(""), record.rules.clone()), load).cloned()
    }

    fn compile(
        &self,
        Setup { engine, limits, flows, .. }: Setup,
        archive: &Archive,
        sandboxes: &mut LruCache<Limits, Sandbox>,
        is_changed: bool,
    ) -> Result<Loaded> {
        let start = || anyhow::Ok(Sandbox::with_options(options_with(limits.clone())?)?);
        let sandbox = sandboxes.try_get_or_insert(limits.clone(), start)?;
        let flow = LoadedFlow::new(Plan::new(flows)?, sandbox, &mut |_, name| {
            let recorded = || archive.package(name).map_err(|why| why.to_string());
            let bytes = self.changes.package(sandbox, name).unwrap_or_else(recorded)?;
            sandbox.load_package(&bytes).map_err(|why| why.to_string())
        })?;
        Ok(Loaded { flow, is_changed, is_same_engine: engine == sandbox.engine_id() })
    }
}
