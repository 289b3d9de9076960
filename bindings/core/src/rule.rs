use std::path::{Path, PathBuf};

use pointsman::{Call, Evaluation, Hit, Language, Package, Setting, Source, parse_instant};
use serde::Deserialize;

use crate::Failure;
use crate::options::{self, GivenLimits, SandboxOptions};

/// Where a rule comes from.
pub enum Origin<'a> {
    /// A `.js`, `.ts`, `.rego` or `.wasm` file, a table, or a Rego folder or bundle.
    File(&'a Path),
    /// The name of its language, and its source.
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
    /// One for each line.
    pub logs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct LoadOptions {
    limits: GivenLimits,
    #[serde(alias = "trustedKeys")]
    trusted_keys: Option<Vec<String>>,
    #[serde(alias = "allowSource")]
    allow_source: bool,
    cache: Option<PathBuf>,
    result: String,
    strict: bool,
    #[serde(alias = "v0Compatible")]
    v0_compatible: bool,
    hit: Option<Hit>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CallOptions {
    now: Option<String>,
    seed: Option<u64>,
    limits: GivenLimits,
}

impl Rule {
    /// `options` is a JSON object.
    pub fn load(origin: &Origin, options: &str) -> Result<Self, Failure> {
        let LoadOptions { limits, trusted_keys, allow_source, cache, result, strict, v0_compatible, hit } =
            options::parse(options)?;
        let sandbox = SandboxOptions { limits: &limits, trusted_keys: trusted_keys.as_deref(), allow_source, cache };
        let sandbox = sandbox.start()?;
        let from_source = |source: Source| {
            let source = hit.into_iter().try_fold(source, Source::hit)?;
            sandbox.load(&source.result(&result).strict(strict).v0_compatible(v0_compatible))
        };
        let rule = match origin {
            Origin::File(path) if !Package::has_extension(path) => from_source(sandbox.read_source(&[path])?),
            Origin::Source("csv", text) => from_source(sandbox.read_table("rule.csv", text.as_bytes())?),
            Origin::Source(language, text) => {
                let unknown =
                    || Failure::input(format!("the language `{language}` is neither `js` nor `rego` nor `csv`"));
                let language = Language::named(language).ok_or_else(unknown)?;
                from_source(Source::new(language, &format!("rule.{language}"), text))
            }
            _ if !result.is_empty() || strict || v0_compatible => {
                return Err(Failure::input("Rego's options are fixed when a package is built"));
            }
            _ if hit.is_some() => return Err(Failure::input("a table's hit policy is fixed when a package is built")),
            Origin::File(path) => sandbox.load_file(path),
            Origin::Package(bytes) => sandbox.load_package(bytes),
        };
        Ok(Self(rule?))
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
            return Err(Failure::input(format!("{} is fixed when a rule is loaded", Setting::Stack)));
        }
        let mut call = seed.into_iter().fold(call, Call::seed).limits(&limits);
        if let Some(now) = now {
            call = call.instant(parse_instant(&now)?);
        }
        Ok(evaluate(&self.0, &call))
    }
}

type Evaluate<T> = fn(&pointsman::Rule, &Call) -> Evaluation<T>;
