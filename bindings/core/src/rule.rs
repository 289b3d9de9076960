use std::path::Path;

use pointsman::{Call, Evaluation, Files, ReadOptions, RuleCode, RuleKind, Setting, Spelling, parse_instant};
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

    fn call<T>(&self, call: Call, options: Option<&str>, evaluate: Evaluate<T>) -> Answered<T> {
        let evaluation = match options {
            None => Ok(evaluate(&self.0, &call)),
            Some(options) => self.call_with(call, options, evaluate),
        };
        match evaluation {
            Ok(Evaluation { outcome, logs, .. }) => Answered { outcome: outcome.map_err(Failure::from), logs },
            Err(failure) => Answered { outcome: Err(failure), logs: Vec::new() },
        }
    }

    fn call_with<T>(&self, call: Call, options: &str, evaluate: Evaluate<T>) -> Result<Evaluation<T>, Failure> {
        let CallOptions { now, seed, limits } = options::parse(options)?;
        let limits = limits.on_rules(self.0.limits().clone())?;
        if limits.stack != self.0.limits().stack {
            return Err(Failure::input(format!("{} is fixed when a rule is loaded", limits.name_of(Setting::Stack))));
        }
        let mut call = seed.into_iter().fold(call, Call::seed).limits(&limits);
        if let Some(now) = now {
            call = call.instant(parse_instant(&now)?);
        }
        Ok(evaluate(&self.0, &call))
    }
}

type Evaluate<T> = fn(&pointsman::Rule, &Call) -> Evaluation<T>;
