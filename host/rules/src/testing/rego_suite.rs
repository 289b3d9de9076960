//! Rego's own tests: each rule named `test_…` must be true.

use std::path::Path;
use std::sync::Mutex;

use pointsman_base::{files, lock, room};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::lines::Lines;
use super::{Suite, Verdict};
use crate::{Call, Error, ErrorKind, Evaluation, Files, Rule, RuleKind, Sandbox, Source};

/// The tests in a policy's modules, as `opa test` runs them.
pub struct RegoSuite {
    /// A policy that does not compile is one case, which fails.
    rule: Result<Rule, Error>,
    /// Each test's number in the engine's list, and its name.
    tests: Vec<(usize, String)>,
    skipped: Vec<String>,
    lines: Mutex<Lines>,
}

#[derive(Deserialize)]
struct Test {
    name: String,
    skipped: bool,
}

/// The value at a test's case that is not `true`. A test with no parameters has one case, with no keys.
#[derive(Deserialize)]
struct Failure {
    case: Vec<Value>,
    value: Option<Value>,
}

impl RegoSuite {
    /// Whether a file, folder or bundle looks as if it has such tests.
    pub fn may_be_in(files: &Files, path: &Path) -> bool {
        let has_test = |text: String| text.lines().any(|line| line.starts_with("test_"));
        let is_test = |module: &Path| {
            module.to_string_lossy().ends_with("_test.rego")
                || files.read_text(module, files::DOCUMENT).is_ok_and(has_test)
        };
        RuleKind::Bundle.names(path)
            || files.walk(path, true, |path| RuleKind::Rego.names(path)).flatten().any(|module| is_test(&module))
    }

    /// Compiles the policy and lists its tests.
    pub fn load(source: Source, sandbox: &Sandbox) -> Self {
        let mut lines = Lines::default();
        let listed = sandbox.load(&source.for_tests()).and_then(|rule| {
            let listing = ask::<Vec<Test>>(&rule, &Call::new("null").coverage());
            lines.add(&listing.coverage);
            Ok((rule, listing.outcome?))
        });
        let (rule, tests) = match listed {
            Ok((rule, tests)) => (Ok(rule), tests),
            Err(error) => (Err(error), vec![Test { name: "the policy compiles".to_owned(), skipped: false }]),
        };
        let (skipped, tests): (Vec<_>, Vec<_>) = tests.into_iter().enumerate().partition(|(_, test)| test.skipped);
        Self {
            rule,
            tests: tests.into_iter().map(|(number, test)| (number, test.name)).collect(),
            skipped: skipped.into_iter().map(|(_, test)| test.name).collect(),
            lines: Mutex::new(lines),
        }
    }

    fn failures(&self, number: usize) -> Evaluation<Vec<Failure>> {
        let (rule, scope) = match &self.rule {
            Ok(rule) => (rule, number.to_string()),
            Err(error) => return Evaluation::refused(error.clone()),
        };
        // Coverage costs fuel and forgoes what was worked out at load, so it gets a call of its own.
        let covered = rule.value(&Call::new(&scope).coverage());
        lock(&self.lines).add(&covered.coverage);
        _ = room::spend(covered.fuel);
        ask(rule, &Call::new(&scope))
    }
}

fn ask<T: DeserializeOwned>(rule: &Rule, call: &Call) -> Evaluation<T> {
    rule.value(call).and_then(|json| {
        serde_json::from_str(&json.unwrap_or_default()).map_err(|why| Error::of(ErrorKind::Result, why.to_string()))
    })
}

impl Suite for RegoSuite {
    fn cases(&self) -> Vec<&str> {
        self.tests.iter().map(|(_, name)| name.as_str()).collect()
    }

    fn run(&self, case: usize) -> Verdict {
        let evaluation = self.failures(self.tests[case].0);
        let mut verdict = Verdict { logs: evaluation.logs, fuel: evaluation.fuel, ..Verdict::default() };
        match evaluation.outcome {
            Err(error) => verdict.differs("outcome", "no error", format!("error `{}`: {error}", error.kind)),
            Ok(failures) => failures.into_iter().for_each(|Failure { case, value }| {
                let what = if case.is_empty() { "value".to_owned() } else { format!("the case {}", Value::from(case)) };
                verdict.compare(&what, Some(&true.into()), value.as_ref());
            }),
        }
        verdict
    }

    fn coverage(&self) -> Vec<String> {
        let lines = lock(&self.lines);
        let reached = self.rule.iter().filter_map(Rule::source).flat_map(|source| lines.notes(source));
        self.skipped.iter().map(|name| format!("`{name}` is skipped")).chain(reached).collect()
    }
}
