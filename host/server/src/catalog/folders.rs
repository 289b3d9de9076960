//! Reading the folders of rules and flows. It blocks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_author::Built;
use pointsman_base::Error;
use pointsman_base::files::{name, stem};
use pointsman_flow::{Flow, subject};
use pointsman_rules::{ReadOptions, RuleKind, Sandbox, documents};
use pointsman_runner::FlowFiles;

use super::files::{self, Files};
use super::sources::{Filed, Sources};
use crate::Config;
use crate::artifacts::Artifact;
use pointsman_base::lock;

#[derive(Default)]
pub(super) struct Folders {
    rules: Files<Arc<Artifact>>,
    /// The files that are not served, as what was built of them is.
    passed_over: Files<()>,
    flows: Files<Flow>,
    packages: Files<Arc<Artifact>>,
}

/// Only the file itself is read, and into memory first, so that a host never opens a file because a rule says so.
fn read_rule(sandbox: &Sandbox, path: &Path) -> Result<Vec<u8>, Error> {
    let (Some(kind), Some(file)) = (RuleKind::of(path), path.file_name()) else {
        return Err(Error::input(format!("{} is not named like a rule", name(path))));
    };
    let bytes = pointsman_rules::Files::on_disk().read(path, kind.size_limit(sandbox.limits()))?;
    let code = sandbox.read(&pointsman_rules::Files::in_memory([(file, bytes)])?, &[file], &ReadOptions::default())?;
    Built::stored_rule(code, sandbox)
}

fn read_flow(sources: &Sources, path: &Path) -> Result<Flow, Error> {
    let files = FlowFiles::read(&[path], &sources.compiler)?;
    files.check_compiled().map(|()| files.flows()[0].clone())
}

/// A rule's file is good if it is trusted, and loads. A package that a flow names by path has no `name` of its own.
fn read_good_rule(sources: &Sources, path: &Path, name: Option<&str>) -> Result<Arc<Artifact>, Error> {
    let read = || {
        name.map_or(Ok(()), subject::check_plain)?;
        let owner = sources.tenants.owner_of(name.unwrap_or_default())?;
        let artifact = sources.shelf.keep(Artifact::new(read_rule(&sources.shelf.sandbox, path)?)?);
        sources.trust_of(&owner).check_rule(name, &artifact)?;
        sources.shelf.rule(&artifact).map(|_| artifact)
    };
    read().inspect_err(|why| sources.log_refusal(&path.display().to_string(), why))
}

/// A module, a table or a bundle is no rule of its own if what was built of it lies beside it.
fn take_sources_of_others(paths: &mut Vec<PathBuf>) -> Vec<PathBuf> {
    let built: BTreeSet<_> = paths.iter().filter(|path| RuleKind::may_be_built(path)).map(|path| stem(path)).collect();
    paths.extract_if(.., |path| !RuleKind::may_be_built(path) && built.contains(&stem(path))).collect()
}

impl Folders {
    pub(super) fn has_setback(&self) -> bool {
        self.rules.has_setback() || self.packages.has_setback()
    }

    /// Has the rules that failed for now read again, or with `all` every rule.
    pub(super) fn forget(&mut self, all: bool) {
        self.rules.forget(all);
        self.packages.forget(all);
    }

    /// Reads what has changed, and returns whether anything has.
    pub(super) fn look(&mut self, sources: &Sources, config: &Config) -> Result<bool, Error> {
        let mut rules = files::list(&config.rule_folders, |path| RuleKind::of(path).is_some())?;
        self.passed_over.refresh(&take_sources_of_others(&mut rules), |path| {
            let what = path.display();
            tracing::warn!(%what, "not served, as a built rule has its name; build that again, or remove it");
            Ok(())
        });
        let flows = files::list(&config.flow_folders, documents::is_json)?;
        let mut has_changed = self.rules.refresh(&rules, |path| read_good_rule(sources, path, Some(&stem(path))));
        has_changed |= self.flows.refresh(&flows, |path| {
            read_flow(sources, path).inspect_err(|why| sources.log_refusal(&path.display().to_string(), why))
        });
        has_changed |= self.packages.refresh(&self.package_paths(), |path| read_good_rule(sources, path, None));
        if has_changed {
            let filed = self.filed(sources.filed().stamp + 1);
            *lock(&sources.filed) = Arc::new(filed);
        }
        Ok(has_changed)
    }

    fn package_paths(&self) -> Vec<PathBuf> {
        let named = self.flows.good().flat_map(|(path, flow)| {
            let is_a_file = move |name: &&str| FlowFiles::names_a_file(&pointsman_rules::Files::on_disk(), path, name);
            flow.named_rules().filter(is_a_file).map(move |name| path.with_file_name(name))
        });
        Vec::from_iter(BTreeSet::from_iter(named))
    }

    fn filed(&self, stamp: u64) -> Filed {
        let mut filed = Filed { stamp, named_paths: self.packages.paths().cloned().collect(), ..Filed::default() };
        for (path, artifact) in self.rules.good() {
            filed.rules.entry(stem(path)).or_default().push((path.to_owned(), Arc::clone(artifact)));
        }
        filed.flows.extend(self.flows.good().map(|(path, flow)| (flow.uuid.clone(), (path.to_owned(), flow.clone()))));
        filed.packages.extend(self.packages.good().map(|(path, artifact)| (path.to_owned(), Arc::clone(artifact))));
        filed
    }
}
