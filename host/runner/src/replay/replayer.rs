//! Loads the flows that records name, each once.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use lru::LruCache;
use pointsman_base::{Error, Setting, Spelling, lock, room};
use pointsman_flow::{Node, Plan, drafts};
use pointsman_rules::{Call, Files, Limits, Manifest, Package, Rule, RuleCode, Sandbox, Source};

use super::compare::Comparison;
use super::playback::Replayed;
use super::replacements::{Replacement, Replacements, is_named};
use super::values::Detail;
use crate::loaded::LoadedFlow;
use crate::meter::Given;
use crate::record::{Archive, Record, Setup};
use crate::run_limits::RunLimits;

const KEPT_FLOWS: NonZeroUsize = NonZeroUsize::new(512).unwrap();

/// Gives each record the flow to replay it with. Threads can share one.
pub struct Replayer {
    sandbox: Sandbox,
    files: Files,
    limits: RunLimits,
    replacements: Replacements,
    /// The flows that were loaded, by the folder of the records and the digest of the setup.
    flows: Mutex<LruCache<(PathBuf, String), Attempt>>,
}

type Attempt = Result<Arc<RecordedFlow>, Unreplayable>;

/// The flow that some records were made with, after any replacements.
#[derive(Debug)]
#[non_exhaustive]
pub struct RecordedFlow {
    /// Under the limits that the runs had.
    pub flow: LoadedFlow,
    /// Whether a replacement applied to it.
    pub is_changed: bool,
    /// Whether the runs were made on this release's engines.
    pub is_same_engine: bool,
    limits: RunLimits,
}

/// Why a record cannot be replayed.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unreplayable {
    /// The record's own rules are missing or do not load. Other records may do.
    #[error(transparent)]
    Record(Error),
    /// A replacement does not fit or does not load.
    #[error(transparent)]
    Replacement(Error),
}

impl From<Unreplayable> for Error {
    fn from(why: Unreplayable) -> Self {
        let (Unreplayable::Record(error) | Unreplayable::Replacement(error)) = why;
        error
    }
}

impl RecordedFlow {
    /// A flow that a host has loaded from a setup which it stored itself.
    pub fn unchanged(flow: LoadedFlow, is_same_engine: bool) -> Self {
        Self { flow, is_changed: false, is_same_engine, limits: RunLimits::AsStated(Spelling::Flags) }
    }

    /// Runs a record again as it was, and shows `look` each call that it makes of the rule with this name.
    pub fn for_each_call(&self, record: &Record, name: &str, mut look: impl FnMut(Given, &Call)) -> Result<(), Error> {
        let is_it = |(number, (flow, node)): (usize, (&str, &Node))| {
            let own_name = |rule: &Rule| rule.manifest().map(|it| it.name.clone()).or_else(|| stem_of(rule.source()?));
            let rule = self.flow.rule(number);
            rule.is_some() && is_named(name, (flow, node), || own_name(rule?))
        };
        let wanted = Vec::from_iter(self.flow.plan().nodes().enumerate().map(is_it));
        if !wanted.contains(&true) {
            return Ok(());
        }
        let replayed = record.replay(&self.flow, &self.limits, None, &mut |work, given| {
            if wanted[work.node] {
                look(given, &self.flow.call_for(work, given, None));
            }
        })?;
        room::spend(replayed.course.fuel)
    }
    /// Runs a record again on this thread, and says what went otherwise. With `detail`, the replay lists every visit.
    pub fn replay(&self, record: &Record, detail: Option<Detail>) -> Result<(Replayed, Comparison), Error> {
        let replayed = record.replay(&self.flow, &self.limits, detail, &mut |_, _| {})?;
        room::spend(replayed.course.fuel)?;
        // Fuel is worth comparing only between the same rules on the same engine.
        let comparison = record.compare(&replayed, self.is_same_engine && !self.is_changed);
        Ok((replayed, comparison))
    }
}

impl Replayer {
    /// Replays records on the disk. The sandbox gives its cache and its trusted keys, and each record its limits.
    pub fn new(sandbox: &Sandbox, replacements: Vec<Replacement>) -> Self {
        Self::among(&Files::on_disk(), sandbox, &RunLimits::AsStated(sandbox.limits().spelling), replacements)
    }

    /// Replays records that lie among any files, under these limits.
    pub fn among(files: &Files, sandbox: &Sandbox, limits: &RunLimits, replacements: Vec<Replacement>) -> Self {
        Self {
            sandbox: sandbox.clone(),
            files: files.clone(),
            limits: limits.clone(),
            replacements: Replacements { all: replacements, setting: sandbox.limits().name_of(Setting::Replacements) },
            flows: Mutex::new(LruCache::new(KEPT_FLOWS)),
        }
    }

    /// The flow of a record that was read from this file, beside which its rules lie.
    pub fn flow_of(&self, file: &Path, record: &Record) -> Result<Arc<RecordedFlow>, Unreplayable> {
        let mut flows = lock(&self.flows);
        let key = (file.with_file_name(""), record.rules.clone());
        flows.get_or_insert(key, || self.load(&Archive::among(&self.files, file), &record.rules)).clone()
    }

    /// Whether the runs of a flow are left out, as the replacements are a tenant's, and it has none of their names.
    pub fn leaves_out(&self, flow: &RecordedFlow) -> bool {
        !flow.is_changed && self.replacements.are_a_tenants()
    }

    /// Fails if a replacement has applied to no record so far. One that touched nothing would pass every gate.
    pub fn check_replacements_used(&self) -> Result<(), Error> {
        self.replacements.check_all_used()
    }

    fn load(&self, archive: &Archive, digest: &str) -> Attempt {
        let mut setup = archive.setup(digest).map_err(Unreplayable::Record)?;
        drafts::settle_recorded(&mut setup.flows);
        let manifest = |digest: &str| manifest_of(archive.package(digest).ok()?);
        let is_changed = self.replacements.apply(&mut setup, &manifest).map_err(Unreplayable::Replacement)?;
        match self.compile(setup, archive, is_changed) {
            Ok(flow) => Ok(Arc::new(flow)),
            Err(why) if is_changed => Err(Unreplayable::Replacement(why.about(self.replacements.setting))),
            Err(why) => Err(Unreplayable::Record(why)),
        }
    }

    fn compile(&self, setup: Setup, archive: &Archive, is_changed: bool) -> Result<RecordedFlow, Error> {
        let limits = match self.limits {
            RunLimits::AsStated(spelling) => {
                let mut stated: Limits = setup.limits;
                stated.spelling = spelling;
                stated
            }
            RunLimits::AtMost(_) => self.sandbox.limits().clone(),
        };
        let sandbox = self.sandbox.with_limits(limits)?.for_stored_rules();
        let flow = LoadedFlow::load(Plan::of_stored(setup.flows)?, &sandbox, &mut |_, name| {
            let recorded = || RuleCode::from_stored(archive.package(name)?);
            sandbox.load_code(&self.replacements.rule(&sandbox, name).unwrap_or_else(recorded)?)
        })?;
        let is_same_engine = setup.engine == sandbox.engine_id();
        Ok(RecordedFlow { flow, is_changed, is_same_engine, limits: self.limits.clone() })
    }
}

/// A source has no manifest, but it goes by its file's name too.
fn manifest_of(stored: Vec<u8>) -> Option<Manifest> {
    let source = match RuleCode::from_stored(stored).ok()? {
        RuleCode::Package(bytes) => return Package::read(&bytes).ok()?.manifest().cloned(),
        RuleCode::Source(source) => source,
    };
    Some(Manifest::new(&stem_of(&source)?, ""))
}

fn stem_of(source: &Source) -> Option<String> {
    Some(pointsman_base::files::stem(Path::new(source.modules().next()?.0)))
}
