//! Reading the folders of rules and flows. It blocks.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_base::Error;
use pointsman_base::files::{has_extension, stem};
use pointsman_flow::{Flow, subject};
use pointsman_sandbox::hosting::{is_named_like_a_source, names_a_file};
use pointsman_sandbox::testing::RULE_EXTENSIONS;

use super::files::{self, Files};
use super::sources::{Filed, Sources};
use crate::Config;
use crate::artifacts::{Artifact, Imports, named_rules, read_rule};
use crate::lock::lock;

#[derive(Default)]
pub(super) struct Folders {
    rules: Files<Arc<Artifact>>,
    flows: Files<Flow>,
    packages: Files<Arc<Artifact>>,
}

/// A rule's file is good if it is trusted, and loads. A package that a flow names by path has no `name` of its own.
fn read_good_rule(sources: &Sources, path: &Path, name: Option<&str>) -> Result<Arc<Artifact>, Error> {
    let read = || {
        name.map_or(Ok(()), subject::check_plain)?;
        let owner = sources.tenants.owner_of(name.unwrap_or_default())?;
        let artifact = sources.shelf.keep(Artifact::new(read_rule(&sources.shelf.sandbox, path, Imports::Refuse)?)?);
        sources.trust_of(&owner).check_rule(name, &artifact)?;
        sources.shelf.rule(&artifact).map(|_| artifact)
    };
    read().inspect_err(|why| sources.log_refusal(&path.display().to_string(), why))
}

/// A module's file or a table is no rule if what was built of it lies beside it. Nor is a file of only types.
fn drop_sources_of_others(paths: &mut Vec<PathBuf>) {
    let is_built = |path: &Path| has_extension(path, &["js", "rego", "wasm"]);
    let built: BTreeSet<_> = paths.iter().filter(|path| is_built(path)).map(|path| stem(path)).collect();
    paths.retain(|path| is_built(path) || is_named_like_a_source(path) && !built.contains(&stem(path)));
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
        let list = |folders, extensions| files::list(folders, extensions).map_err(Error::input);
        let mut rules = list(&config.rule_folders, &RULE_EXTENSIONS[..])?;
        drop_sources_of_others(&mut rules);
        let flows = list(&config.flow_folders, &["json"])?;
        let mut has_changed = self.rules.refresh(&rules, |path| read_good_rule(sources, path, Some(&stem(path))));
        has_changed |= self.flows.refresh(&flows, |path| {
            let flow = (config.read_flow)(path).map_err(Error::input);
            let mut flow = flow.inspect_err(|why| sources.log_refusal(&path.display().to_string(), why))?;
            if flow.uuid.is_empty() {
                flow.uuid = stem(path);
            }
            Ok(flow)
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
            named_rules(flow).filter(move |name| names_a_file(name, path)).map(move |name| path.with_file_name(name))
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
