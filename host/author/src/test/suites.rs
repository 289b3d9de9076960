//! Finding test files, and loading each with the rule or the flow that it tests.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, ErrorKind};
use pointsman_hooks::Entry;
use pointsman_rules::testing::{RuleSuite, Suite, is_test_file, tests_beside};
use pointsman_rules::{Files, RuleCode};
use pointsman_runner::FlowSuite;

use crate::Workbench;

pub(crate) fn find(files: &Files, paths: &[PathBuf]) -> Result<BTreeSet<PathBuf>, Error> {
    let mut found = BTreeSet::new();
    for path in paths {
        if files.is_file(path) && !is_test_file(path) {
            found.extend(tests_beside(files, path));
            continue;
        }
        for file in files.walk(path, false, is_test_file) {
            let file = file?;
            let is_built = file.strip_prefix(path).is_ok_and(|within| within.iter().any(|part| part == "target"));
            found.extend((!is_built).then(|| file.strip_prefix(".").unwrap_or(&file).to_owned()));
        }
    }
    Ok(found)
}

pub(crate) fn load(bench: &Workbench, path: &Path) -> Result<Box<dyn Suite>, Error> {
    let Workbench { files, sandbox, .. } = bench;
    if FlowSuite::is_for_flow(files, path)? {
        return Ok(Box::new(FlowSuite::load(files, path, &bench.run_limits, |paths| {
            bench.read_flows(paths)?.load(sandbox)
        })?));
    }
    // A rule that cannot be had makes the file unusable, while one that does not compile fails each case.
    let unusable = |why: Error| why.with_kind(ErrorKind::Input);
    let special = |rule: &Path| match bench.in_registry(rule) {
        Some((registry, name)) => {
            let rule = registry
                .rule(name)
                .map_err(unusable)
                .and_then(RuleCode::from_stored)
                .and_then(|code| sandbox.load_code(&code));
            Some(rule.map(|rule| (rule.clone(), rule.possible_tags().unwrap_or_default())))
        }
        None => Entry::is_entry_file(rule).then(|| Entry::read(files, rule).map_err(unusable)?.load(sandbox)),
    };
    Ok(Box::new(RuleSuite::load(files, path, sandbox, special)?))
}
