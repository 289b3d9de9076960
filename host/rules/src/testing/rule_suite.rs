use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::SystemTime;

use pointsman_base::{json, lock, room};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::lines::Lines;
use super::{Suite, Verdict, check_outline, rows, subjects_beside, whole_number};
use crate::{
    Call, Error, ErrorKind, Evaluation, Files, Hit, Language, ReadOptions, Rule, RuleKind, Sandbox, documents,
    parse_instant, table,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, deserialize_with = "whole_number")]
    version: Option<u64>,
    rule: Option<PathBuf>,
    modules: Option<Vec<PathBuf>>,
    result: Option<String>,
    strict: Option<bool>,
    v0_compatible: Option<bool>,
    hit: Option<Hit>,
    #[serde(default, deserialize_with = "json::one_or_many")]
    scope_schema: Vec<PathBuf>,
    data: Option<Value>,
    now: Option<String>,
    cases: Option<Vec<Case>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    name: String,
    #[serde(default, deserialize_with = "present")]
    scope: Option<Value>,
    data: Option<Value>,
    now: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
    seed: Option<u64>,
    #[serde(default, deserialize_with = "present")]
    tags: Option<Option<Vec<String>>>,
    #[serde(default, deserialize_with = "present")]
    value: Option<Value>,
    undefined: Option<bool>,
    error: Option<ErrorKind>,
    message: Option<String>,
    #[serde(default, deserialize_with = "whole_number")]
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
    /// Each row with the place of its table.
    rows: BTreeSet<(usize, u32)>,
}

impl RuleSuite {
    /// How a test file says that its rule is read: with which further modules, and with which options.
    pub fn reading(files: &Files, path: &Path) -> Result<(Vec<PathBuf>, ReadOptions), Error> {
        let (file, beside) = (documents::read::<File>(files, path)?, |name: &PathBuf| path.with_file_name(name));
        Ok((file.modules.iter().flatten().map(beside).collect(), file.options(beside)))
    }

    /// Reads a test file and loads its rule. `special` may load a rule that is no rule's file, such as a palette's
    /// entry, and then says which tags it declares.
    pub fn load(
        files: &Files,
        path: &Path,
        sandbox: &Sandbox,
        special: impl FnOnce(&Path) -> Option<Result<(Rule, Vec<String>), Error>>,
    ) -> Result<Self, Error> {
        let fail = |why: &dyn std::fmt::Display| Error::input(format!("`{}`: {why}", path.display()));
        let mut file: File = documents::read(files, path)?;
        let cases = file.cases.take().unwrap_or_default();
        check_outline(path, file.version, cases.iter().map(|case| case.name.as_str()))?;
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
            None => subjects_beside(files, path, RuleKind::extensions()),
        };
        let rule_path = subjects.first().cloned().ok_or_else(|| {
            fail(&"no rule of the same name lies beside it; name one with `rule`, or a flow with `flow`")
        })?;
        // TypeScript may lie beside the JavaScript that was built of it, and any source beside its package.
        let is_rival =
            |own: &&PathBuf| RuleKind::Table.names(own) || RuleKind::may_be_built(own) && !RuleKind::Package.names(own);
        if subjects.iter().filter(is_rival).count() > 1 {
            return Err(fail(&"two rules of the same name lie beside it; name one with `rule`"));
        }
        let options = file.options(beside);
        let loaded = match special(&rule_path) {
            Some(loaded) => options.check_none(sandbox.limits()).and(loaded).map(|(rule, tags)| (rule, Some(tags))),
            None => {
                let paths = Vec::from_iter([rule_path].into_iter().chain(file.modules.iter().flatten().map(beside)));
                let rule = sandbox.read(files, &paths, &options).and_then(|code| sandbox.load_code(&code));
                rule.map(|rule| (rule.clone(), rule.possible_tags()))
            }
        };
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
        let [scope, data] =
            [&case.scope, &case.data].map(|given| given.as_ref().unwrap_or(&serde_json::json!({})).to_string());
        let call =
            Call::new(&scope).data(&data).seed(case.seed.unwrap_or(0)).instant(now.unwrap_or_else(SystemTime::now));
        let evaluate = |rule: &Rule, call: &Call| match case.value.is_some() || case.undefined.is_some() {
            false => rule.tags(call).and_then(|tags| Ok(Some(tags.into()))),
            true => rule.value(call).and_then(|json| {
                json.map(|json| json::parse::<Value>(&json))
                    .transpose()
                    .map_err(|why| Error::of(ErrorKind::Result, why.to_string()))
            }),
        };
        // Coverage costs fuel, so it gets a call of its own.
        if let Some(covered) = &self.covered {
            let evaluation = evaluate(covered, &call.clone().coverage());
            lock(&self.reached).lines.add(&evaluation.coverage);
            _ = room::spend(evaluation.fuel);
        }
        if rule.is_table() {
            let sheets = rule.account_of(&call).into_iter().flatten().enumerate();
            lock(&self.reached)
                .rows
                .extend(sheets.flat_map(|(sheet, own)| own.rows.into_iter().map(move |row| (sheet, row))));
        }
        evaluate(rule, &call)
    }
}

fn with_coverage(rule: &Rule, sandbox: &Sandbox) -> Option<Rule> {
    match rule.source()? {
        _ if rule.is_table() => None,
        source if source.is_linked() => sandbox.load_for_coverage(rule),
        source => (source.language() == Language::Rego).then(|| rule.clone()),
    }
}

impl File {
    fn options(&self, beside: impl Fn(&PathBuf) -> PathBuf) -> ReadOptions {
        ReadOptions {
            result: self.result.clone(),
            strict: self.strict.unwrap_or_default(),
            v0_compatible: self.v0_compatible.unwrap_or_default(),
            hit: self.hit,
            scope_schema: self.scope_schema.iter().map(beside).collect(),
        }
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
                lock(&self.reached).tags.extend(tags);
            }
            (Ok(answer), None) => verdict.compare("value", case.value.as_ref(), answer.as_ref()),
        }
        verdict.spend(evaluation.fuel, case.max_fuel);
        verdict
    }

    fn coverage(&self) -> Vec<String> {
        let reached = lock(&self.reached);
        let tests_tags = self.cases.iter().any(|(case, _)| case.tags.is_some());
        let source = self.rule.as_ref().ok().and_then(Rule::source);
        // A complete table cannot give its default, and its rows say which other tags were missed.
        if let Some((source, table)) = source.zip(source.and_then(table::in_source)) {
            let (file, has_several) = (&source.parts()[0].name, table.rows().count() > 1);
            let note = |(place, (sheet, rows)): (usize, (Option<&str>, Vec<u32>))| {
                let name = sheet
                    .filter(|_| has_several)
                    .map_or_else(|| file.clone(), |sheet| format!("{file}, sheet `{sheet}`"));
                rows::note(&name, &rows, &reached.rows.range((place, 0)..(place + 1, 0)).map(|(_, row)| *row).collect())
            };
            return table.rows().enumerate().map(note).collect();
        }
        let missed = self.declared_tags.iter().flatten().filter(|tag| tests_tags && !reached.tags.contains(*tag));
        let mut notes: Vec<_> = missed.map(|tag| format!("no case reached the tag `{tag}`")).collect();
        notes.extend(source.into_iter().flat_map(|source| reached.lines.notes(source)));
        notes
    }
}
