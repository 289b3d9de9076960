use std::path::Path;
use std::time::SystemTime;

use pointsman::front_end::spread;
use pointsman::{Call, Evaluation, Files, Limits, ReadOptions, RuleCode, RuleKind, Setting, Spelling, parse_instant};
use serde::Deserialize;

use crate::Failure;
use crate::options::{self, GivenLimits, SandboxOptions};
use crate::reading::{take_files, take_read_options};

/// Where a rule comes from.
pub enum Origin<'a> {
    /// A rule of any kind or a folder of Rego, on the disk or among the option `files`.
    File(&'a Path),
    /// The extension that its file would have, and its text.
    Source(&'a str, &'a str),
    /// The bytes of a package.
    Package(&'a [u8]),
}

/// A loaded rule.
pub struct Rule(pointsman::Rule);

/// What one call gave, with what it logged on the way.
pub struct Answered<T> {
    /// The answer, or why there is none.
    pub outcome: Result<T, Failure>,
    /// The lines that the rule logged.
    pub logs: Vec<String>,
}

impl<T> Answered<T> {
    /// A call that never began.
    pub fn refused(failure: Failure) -> Self {
        Self { outcome: Err(failure), logs: Vec::new() }
    }
}

/// One scope of a batch as JSON, or why it has none.
pub type Scope = Result<String, Failure>;

/// What each scope of a batch gave, in their order.
pub type Batch<T> = Result<Vec<Answered<T>>, Failure>;

/// A call's options, once they are checked.
struct Settings {
    instant: Option<SystemTime>,
    seed: Option<u64>,
    limits: Limits,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct NoOtherOptions {}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CallOptions {
    now: Option<String>,
    seed: Option<u64>,
    limits: GivenLimits,
}

impl Rule {
    /// Loads a rule. `options` is a JSON object.
    pub fn load(origin: &Origin, options: &str, spelling: Spelling) -> Result<Self, Failure> {
        let (sandbox, options) = SandboxOptions::take(options)?;
        let (files, options) = take_files(&options)?;
        let (read, files, options) = take_read_options(&options, files)?;
        options::parse::<NoOtherOptions>(&options)?;
        let sandbox = sandbox.start(spelling)?;
        let code = match origin {
            Origin::File(path) => sandbox.read(&files, &[path], &read)?,
            Origin::Package(bytes) => read.check_none(sandbox.limits()).map(|()| RuleCode::Package(bytes.to_vec()))?,
            Origin::Source(language, text) => {
                let name = format!("rule.{}", if *language == "opa" { "rego" } else { language });
                if RuleKind::of(&name).is_none() {
                    return Err(Failure::input(format!(
                        "the language `{language}` is none of `js`, `ts`, `rego`, `csv` and `tsv`"
                    )));
                }
                // The text may be a stranger's, so it can import nothing, although its schema may lie on the disk.
                let without_schema = ReadOptions { scope_schema: Vec::new(), ..read.clone() };
                match (
                    sandbox.read(&Files::in_memory([(&name, *text)])?, &[name], &without_schema)?,
                    read.schema(&files)?,
                ) {
                    (RuleCode::Source(source), Some(schema)) => RuleCode::Source(sandbox.with_schema(source, &schema)?),
                    (code, _) => code,
                }
            }
        };
        Ok(Self(sandbox.load_code(&code)?))
    }

    /// `sha256:<hex>` of the package, or of the source and its options.
    pub fn digest(&self) -> &str {
        self.0.digest()
    }

    /// The tags to follow.
    pub fn tags(&self, scope: &str, data: &str, options: Option<&str>) -> Answered<Vec<String>> {
        self.call(Call::new(scope).data(data), options, pointsman::Rule::tags)
    }

    /// The value as JSON, unless it is undefined.
    pub fn value(&self, scope: &str, data: &str, options: Option<&str>) -> Answered<Option<String>> {
        self.call(Call::new(scope).data(data), options, pointsman::Rule::value)
    }

    /// A JSON object with the `tags`, the `value` that they were read from, the `seed` and the `fuel`, all of one call.
    pub fn evaluate(&self, scope: &str, data: &str, options: Option<&str>) -> Answered<Option<String>> {
        self.call(Call::new(scope).data(data), options, |rule, call| {
            let evaluation = rule.tags_and_value(call);
            let (seed, fuel) = (evaluation.seed, evaluation.fuel);
            evaluation.and_then(|(tags, value)| {
                let (tags, value) = (pointsman::json!(tags), value.as_deref().unwrap_or("null"));
                Ok(Some(format!(r#"{{"tags":{tags},"value":{value},"seed":{seed},"fuel":{fuel}}}"#)))
            })
        })
    }

    /// What [`Rule::tags`] gives for each scope. It fails as a whole only for what all the scopes share.
    pub fn tags_batch(&self, scopes: &[Scope], data: &str, options: Option<&str>) -> Batch<Vec<String>> {
        self.batch(scopes, data, options, pointsman::Rule::tags)
    }

    /// What [`Rule::value`] gives for each scope, in the same way.
    pub fn value_batch(&self, scopes: &[Scope], data: &str, options: Option<&str>) -> Batch<Option<String>> {
        self.batch(scopes, data, options, pointsman::Rule::value)
    }

    fn call<T>(&self, call: Call, options: Option<&str>, evaluate: Evaluate<T>) -> Answered<T> {
        match options.map(|options| self.settings(options)).transpose() {
            Ok(settings) => self.answer(call, settings.as_ref(), evaluate),
            Err(failure) => Answered::refused(failure),
        }
    }

    fn batch<T: Send>(&self, scopes: &[Scope], data: &str, options: Option<&str>, evaluate: Evaluate<T>) -> Batch<T> {
        let settings = options.map(|options| self.settings(options)).transpose()?;
        // All of a batch is decided at one instant, so that it cannot straddle midnight.
        let instant = SystemTime::now();
        Ok(spread(scopes, None, |scope| match scope {
            Ok(scope) => self.answer(Call::new(scope).data(data).instant(instant), settings.as_ref(), evaluate),
            Err(failure) => Answered::refused(failure.clone()),
        }))
    }

    fn settings(&self, options: &str) -> Result<Settings, Failure> {
        let CallOptions { now, seed, limits } = options::parse(options)?;
        let limits = limits.on_rules(self.0.limits().clone())?;
        if limits.stack != self.0.limits().stack {
            return Err(Failure::input(format!("{} is fixed when a rule is loaded", limits.name_of(Setting::Stack))));
        }
        Ok(Settings { instant: now.as_deref().map(parse_instant).transpose()?, seed, limits })
    }

    fn answer<'a, T>(&self, mut call: Call<'a>, settings: Option<&'a Settings>, evaluate: Evaluate<T>) -> Answered<T> {
        if let Some(Settings { instant, seed, limits }) = settings {
            call = seed.iter().copied().fold(call, Call::seed).limits(limits);
            call = instant.iter().copied().fold(call, Call::instant);
        }
        let Evaluation { outcome, logs, .. } = evaluate(&self.0, &call);
        Answered { outcome: outcome.map_err(Failure::from), logs }
    }
}

type Evaluate<T> = fn(&pointsman::Rule, &Call) -> Evaluation<T>;
