//! Finding Rego's own tests.

use std::path::{Path, PathBuf};

use anyhow::Result;
use pointsman::testing::{RegoSuite, Suite};
use pointsman::{Language, Sandbox};
use pointsman_sandbox::hosting::is_named_like_a_table;
use pointsman_sandbox::testing;

/// One suite for all the paths, as a policy's libraries may lie in any of them. `None` if they have no such test.
pub(super) fn load(paths: &[PathBuf], is_v0: bool, sandbox: &Sandbox) -> Option<(Result<Box<dyn Suite>>, PathBuf)> {
    let mut project: Vec<_> = paths.iter().filter(|path| can_be_in_a_project(path)).cloned().collect();
    for partner in paths.iter().filter_map(|path| partner(path)) {
        if !project.contains(&partner) {
            project.push(partner);
        }
    }
    if !project.iter().any(|path| RegoSuite::may_be_in(path)) {
        return None;
    }
    let source = sandbox.read_source(&project).map(|source| source.v0_compatible(is_v0));
    let suite = source.map(|source| Box::new(RegoSuite::load(source, sandbox)) as Box<dyn Suite>);
    Some((suite.map_err(Into::into), project.swap_remove(0)))
}

fn can_be_in_a_project(path: &Path) -> bool {
    let is_other_rule = Language::of_path(path) == Some(Language::JavaScript)
        || pointsman::Package::has_extension(path)
        || is_named_like_a_table(path);
    let has_own_tests =
        ["test.yaml", "test.yml", "test.json"].iter().any(|suffix| path.with_extension(suffix).is_file());
    let is_flow = path.is_file() && has_own_tests && Language::of_path(path).is_none();
    !is_other_rule && !is_flow && !testing::is_test_file(path)
}

/// `gate_test.rego` for `gate.rego`, and the other way round.
fn partner(path: &Path) -> Option<PathBuf> {
    let stem = path.file_name()?.to_str()?.strip_suffix(".rego")?;
    let other = stem.strip_suffix("_test").map_or_else(|| format!("{stem}_test"), str::to_owned);
    Some(path.with_file_name(format!("{other}.rego"))).filter(|partner| partner.is_file())
}
