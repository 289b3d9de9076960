use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use pointsman_base::files::has_extension;
use pointsman_tables::is_named_like_a_table;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::lines::Lines;
use super::{Suite, Verdict, rows, subject_of};
use crate::{
    Call, Error, ErrorKind, Evaluation, Hit, Language, Package, Rule, Sandbox, Schema, Source, hosting, parse_instant,
    test_file,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, deserialize_with = "test_file::whole_number")]
    version: Option<u64>,
    rule: Option<PathBuf>,
    modules: Option<Vec<PathBuf>>,
    result: Option<String>,
    strict: Option<bool>,
    v0_compatible: Option<bool>,
    hit: Option<Hit>,
    scope_schema: Option<Paths>,
    data: Option<Value>,
    now: Option<String>,
    cases: Option<Vec<Case>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "a file's name, or a list of them")]
enum Paths {
    One(PathBuf),
    Several(Vec<PathBuf>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default, deserialize_with = "present")]
    scope: Option<Value>,
    data: Option<Value>,
    now: Option<String>,
    #[serde(default, deserialize_with = "test_file::whole_number")]
    seed: Option<u64>,
    #[serde(default, deserialize_with = "present")]
    tags: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    value: Option<Value>,
    undefined: Option<bool>,
    error: Option<ErrorKind>,
    message: Option<String>,
    #[serde(default, deserialize_with = "test_file::whole_number")]
    max_fuel: Option<u64>,
}

/// Tells a member that is `null` from one that is not there.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(parser: D) -> Result<Option<T>, D::Error> {
    T::deserialize(parser).map(Some)
}

/// A rule's test file.
pub struct RuleSuite {
    /// A rule that does not compile fails each case, or passes one that expects that.
    rule: Result<Rule, Error>,
    /// The same rule, as it tells which lines a call reaches.
    covered: Option<Rule>,
    declared_tags: Option<Vec<String>>,
    cases: Vec<(Case, Option<SystemTime>)>,
    reached: Mutex<Reached>,
}

#[derive(Default)]
struct Reached {
    tags: BTreeSet<String>,
    lines: Lines,
    rows: BTreeSet<u32>,
}

impl RuleSuite {
    /// Reads a test file and loads its rule.
    pub fn load(path: &Path, sandbox: &Sandbox) -> Result<Self, Error> {
        Self::load_with(path, sandbox, |_| None)
    }

    /// The same, but `special` may load the rule's file itself, and say which tags it declares.
    pub fn load_with(
        path: &Path,
        sandbox: &Sandbox,
        special: impl FnOnce(&Path) -> Option<Result<(Rule, Vec<String>), Error>>,
    ) -> Result<Self, Error> {
        let fail = |why: &dyn std::fmt::Display| Error::input(format!("`{}`: {why}", path.display()));
        let mut file: File = test_file::read(path)?;
        let cases = file.cases.take().unwrap_or_default();
        test_file::check_outline(path, file.version, cases.iter().map(|case| case.name.as_str()))?;
        let prepare = |mut case: Case| {
            let about = |why: &dyn std::fmt::Display| fail(&format!("the case `{}`: {why}", case.name));
            case.check().map_err(|why| about(&why))?;
            let now = case
                .now
                .as_ref()
                .or(file.now.as_ref())
                .map(|now| parse_instant(now))
                .transpose()
                .map_err(|why| about(&why))?;
            case.data = case.data.or_else(|| file.data.clone());
            Ok((case, now))
        };
        let cases = cases.into_iter().map(prepare).collect::<Result<_, Error>>()?;

        let beside = |name: &PathBuf| path.with_file_name(name);
        let subjects = match &file.rule {
            Some(name) => vec![beside(name)],
            None => subject_of(path, &test_file::RULE_EXTENSIONS),
        };
        let rule_path = subjects.first().cloned().ok_or_else(|| {
            fail(&"no rule of the same name lies beside it; name one with `rule`, or a flow with `flow`")
        })?;
        if subjects.iter().filter(|own| has_extension(own, &["js", "rego"]) || is_named_like_a_table(own)).count() > 1 {
            return Err(fail(&"two rules of the same name lie beside it; name one with `rule`"));
        }
        let loaded = special(&rule_path)
            .map(|loaded| file.check_no_options().and(loaded).map(|(rule, tags)| (rule, Some(tags))))
            .unwrap_or_else(|| {
                let rule = file.load_rule(sandbox, rule_path, beside)?;
                Ok((rule.clone(), rule.possible_tags()))
            });
        let (rule, declared_tags) = match loaded {
            Ok((rule, tags)) => (Ok(rule), tags),
            Err(error) if error.kind == ErrorKind::Input => return Err(fail(&error)),
            Err(error) => (Err(error), None),
        };
        let covered = rule.as_ref().ok().and_then(|rule| with_coverage(rule, sandbox));
        Ok(Self { rule, covered, declared_tags, cases, reached: Mutex::default() })
    }

    fn evaluate(&self, case: &Case, now: Option<SystemTime>) -> Evaluation<Option<Value>> {
        let rule = match &self.rule {
            Ok(rule) => rule,
            Err(error) => return Evaluation::refused(error.clone()),
        };
        let [scope, data] = [&case.scope, &case.data].map(|given| given.as_ref().unwrap_or(&json!({})).to_string());
        let call =
            Call::new(&scope).data(&data).seed(case.seed.unwrap_or(0)).instant(now.unwrap_or_else(SystemTime::now));
        let evaluate = |rule: &Rule, call: &Call| match case.value.is_some() || case.undefined.is_some() {
            false => rule.tags(call).and_then(|tags| Ok(Some(tags.into()))),
            true => rule.value(call).and_then(|json| {
                json.map(|json| pointsman_base::json::parse::<Value>(&json))
                    .transpose()
                    .map_err(|why| Error::new(ErrorKind::Result, why.to_string()))
            }),
        };
        // Coverage costs fuel, so it gets a call of its own.
        if let Some(covered) = &self.covered {
            let lines = evaluate(covered, &call.clone().coverage()).coverage;
            self.reached.lock().unwrap_or_else(PoisonError::into_inner).lines.add(&lines);
        }
        if rule.source().is_some_and(Source::runs_a_table) {
            let rows = hosting::rows_for(rule, &scope, &data);
            self.reached.lock().unwrap_or_else(PoisonError::into_inner).rows.extend(rows.into_iter().flatten());
        }
        evaluate(rule, &call)
    }
}

fn with_coverage(rule: &Rule, sandbox: &Sandbox) -> Option<Rule> {
    match rule.source()? {
        source if source.runs_a_table() => None,
        source if source.is_linked() => sandbox.load_for_coverage(rule).ok(),
        source => (source.language() == Language::Rego).then(|| rule.clone()),
    }
}

impl File {
    fn check_no_options(&self) -> Result<(), Error> {
        let refusal =
            || Error::input("`scope_schema` goes with a rule's source; a package has the one that it was built with");
        self.hit.map_or(Ok(()), |_| Err(Error::input("`hit` goes with a table's own file")))?;
        self.scope_schema.as_ref().map_or(Ok(()), |_| Err(refusal()))
    }

    fn load_rule(&self, sandbox: &Sandbox, path: PathBuf, beside: impl Fn(&PathBuf) -> PathBuf) -> Result<Rule, Error> {
        if Package::has_extension(&path) {
            if self.modules.is_some() || self.result.is_some() || self.strict.or(self.v0_compatible).is_some() {
                return Err(Error::input(
                    "`modules`, `result`, `strict` and `v0_compatible` are fixed when a package is built",
                ));
            }
            return self.check_no_options().and_then(|()| sandbox.load_file(path));
        }
        let paths: Vec<_> = [path].into_iter().chain(self.modules.iter().flatten().map(&beside)).collect();
        let source = sandbox.read_source(&paths)?.result(self.result.as_deref().unwrap_or_default());
        let source = source.strict(self.strict.unwrap_or(false)).v0_compatible(self.v0_compatible.unwrap_or(false));
        let source = self.hit.into_iter().try_fold(source, Source::hit)?;
        let schema: Vec<_> = match &self.scope_schema {
            None => return sandbox.load(&source),
            Some(Paths::One(path)) => vec![beside(path)],
            Some(Paths::Several(paths)) => paths.iter().map(beside).collect(),
        };
        sandbox.load(&sandbox.with_schema(source, &Schema::read(&schema)?)?)
    }
}

impl Case {
    fn check(&self) -> Result<(), &'static str> {
        let expectations =
            [self.tags.is_some(), self.value.is_some(), self.undefined == Some(true), self.error.is_some()];
        if expectations.iter().filter(|given| **given).count() != 1 || self.undefined == Some(false) {
            return Err("it must expect exactly one of `tags`, `value`, `undefined: true` and `error`");
        }
        if self.message.is_some() && self.error.is_none() { Err("`message` goes with `error`") } else { Ok(()) }
    }
}

impl Suite for RuleSuite {
    fn cases(&self) -> Vec<&str> {
        self.cases.iter().map(|(case, _)| case.name.as_str()).collect()
    }

    fn run(&self, case: usize) -> Verdict {
        let (case, now) = &self.cases[case];
        let evaluation = self.evaluate(case, *now);
        let mut verdict = Verdict { logs: evaluation.logs, ..Verdict::default() };
        let wanted_text = case.message.as_deref().unwrap_or_default();
        let wanted = match case.error {
            Some(kind) if wanted_text.is_empty() => format!("error `{kind}`"),
            Some(kind) => format!("error `{kind}` that mentions `{wanted_text}`"),
            None => "no error".to_owned(),
        };
        match (evaluation.outcome, &case.tags) {
            (Err(error), _) if Some(error.kind) == case.error && error.to_string().contains(wanted_text) => {}
            (Err(error), _) => verdict.differs("outcome", wanted, format!("error `{}`: {error}", error.kind)),
            (Ok(answer), _) if case.error.is_some() => verdict.differs("outcome", wanted, answer.unwrap_or_default()),
            (Ok(answer), Some(expected)) => {
                let tags: Vec<String> = serde_json::from_value(answer.unwrap_or_default()).unwrap_or_default();
                verdict.compare_sets("tags", expected.as_deref().unwrap_or_default(), &tags);
                self.reached.lock().unwrap_or_else(PoisonError::into_inner).tags.extend(tags);
            }
            (Ok(answer), None) => verdict.compare("value", case.value.as_ref(), answer.as_ref()),
        }
        verdict.spend(evaluation.fuel, case.max_fuel);
        verdict
    }

    fn coverage(&self) -> Vec<String> {
        let reached = self.reached.lock().unwrap_or_else(PoisonError::into_inner);
        let tests_tags = self.cases.iter().any(|(case, _)| case.tags.is_some());
        let source = self.rule.as_ref().ok().and_then(Rule::source);
        // A complete table cannot give its default, and its rows say which other tags were missed.
        if let Some((source, table)) = source.zip(source.and_then(Source::table)) {
            return vec![rows::note(&source.modules[0].name, &Vec::from_iter(table.row_numbers()), &reached.rows)];
        }
        let missed = self.declared_tags.iter().flatten().filter(|tag| tests_tags && !reached.tags.contains(*tag));
        let mut notes: Vec<_> = missed.map(|tag| format!("no case reached the tag `{tag}`")).collect();
        notes.extend(source.into_iter().flat_map(|source| reached.lines.notes(source)));
        notes
    }
}
