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
use super::rivals::{self, Claim};
use super::sources::{Filed, Sources};
use crate::Config;
use crate::artifacts::Artifact;
use pointsman_base::lock;

#[derive(Default)]
pub(super) struct Folders {
    rules: Files<Arc<Artifact>>,
    /// The sources that are not served, because a built rule has their name.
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
    let stems_of = |is_one: fn(&Path) -> bool| {
        BTreeSet::from_iter(paths.iter().filter(|path| is_one(path)).map(|path| stem(path)))
    };
    let (built, packages) = (stems_of(RuleKind::may_be_built), stems_of(|path| RuleKind::Package.names(path)));
    // A table is built into nothing but a package.
    let has_its_build =
        |path: &Path| if RuleKind::Table.names(path) { &packages } else { &built }.contains(&stem(path));
    paths.extract_if(.., |path| !RuleKind::may_be_built(path) && has_its_build(path)).collect()
}

/// Equal flows in two folders may still mean different rules by one path.
fn are_the_same_flow((path, flow): &Claim<Flow>, (other_path, other): &Claim<Flow>) -> bool {
    flow == other && (path.parent() == other_path.parent() || flow.named_rules().next().is_none())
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
            let filed = self.filed(sources, &sources.filed());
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

    fn filed(&self, sources: &Sources, before: &Filed) -> Filed {
        let named_paths = self.packages.paths().cloned().collect();
        let packaged = self.rules.good().filter(|(_, rule)| rule.is_package).map(|(path, _)| stem(path)).collect();
        let mut filed = Filed { stamp: before.stamp + 1, named_paths, packaged, ..Filed::default() };
        let rules =
            self.rules.good().map(|(path, rule)| ((stem(path), rule.is_package), (path.to_owned(), Arc::clone(rule))));
        let had_rule = |(name, _): &(String, bool), path: &Path| {
            before.rules.get(name).into_iter().flatten().any(|(own, _)| own == path)
        };
        for ((name, _), claim) in rivals::settle(sources, rules, |one, other| one.1.digest == other.1.digest, had_rule)
        {
            filed.rules.entry(name).or_default().push(claim);
        }
        let flows = self.flows.good().map(|(path, flow)| (flow.uuid.clone(), (path.to_owned(), flow.clone())));
        let had_flow = |id: &String, path: &Path| before.flows.get(id).is_some_and(|(own, _)| own == path);
        filed.flows.extend(rivals::settle(sources, flows, are_the_same_flow, had_flow));
        filed.packages.extend(self.packages.good().map(|(path, artifact)| (path.to_owned(), Arc::clone(artifact))));
        filed
    }
}
