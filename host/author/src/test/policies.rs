//! Finding Rego's own tests.

use std::path::{Path, PathBuf};

use pointsman_base::Error;
use pointsman_rules::testing::{RegoSuite, Suite, is_test_file, tests_beside};
use pointsman_rules::{Files, ReadOptions, RuleKind};

use crate::Workbench;

type Loaded = Result<Box<dyn Suite>, Error>;

/// Loads one suite for all the paths, as a policy's libraries may lie in any of them. There is none if they hold no
/// Rego test.
pub(super) fn load(bench: &Workbench, paths: &[PathBuf], v0_compatible: bool) -> Option<(PathBuf, Loaded)> {
    let files = &bench.files;
    let mut project: Vec<_> = paths.iter().filter(|path| can_be_in_a_project(files, path)).cloned().collect();
    for partner in paths.iter().filter_map(|path| partner(files, path)) {
        if !project.contains(&partner) {
            project.push(partner);
        }
    }
    if !project.iter().any(|path| RegoSuite::may_be_in(files, path)) {
        return None;
    }
    let code = bench.sandbox.read(files, &project, &ReadOptions { v0_compatible, ..ReadOptions::default() });
    let source = code.and_then(|code| code.source()?.ok_or_else(|| Error::input("a package has no tests")));
    Some((project.swap_remove(0), source.map(|source| Box::new(RegoSuite::load(source, &bench.sandbox)) as _)))
}

fn can_be_in_a_project(files: &Files, path: &Path) -> bool {
    match RuleKind::of(path) {
        Some(kind) => matches!(kind, RuleKind::Rego | RuleKind::Bundle),
        // A JSON file that has tests of its own is a flow, and any other is data.
        None => files.is_folder(path) || !is_test_file(path) && tests_beside(files, path).is_empty(),
    }
}

/// `gate_test.rego` for `gate.rego`, and the other way round.
pub(crate) fn partner(files: &Files, path: &Path) -> Option<PathBuf> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".rego")?;
    let other = stem.strip_suffix("_test").map_or_else(|| format!("{stem}_test"), str::to_owned);
    Some(path.with_file_name(format!("{other}.rego"))).filter(|partner| files.is_file(partner))
}
