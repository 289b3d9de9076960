//! Options that rules and flows share. A misspelt one is refused: ignoring `trusted_keys` would open a door.

use std::path::PathBuf;
use std::time::Duration;

use pointsman::{Limits, Options, PublicKey, Sandbox, Setting, Settings};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::Failure;

pub(crate) fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Failure> {
    let mut parser = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut parser).map_err(|why| {
        // The line and column are of a text that the user never saw.
        let cause = why.to_string();
        Failure::input(format!(
            "in the options, {}",
            cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause)
        ))
    })
}

/// The limits that a user gave. The others stay as they were.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct GivenLimits {
    fuel: Option<u64>,
    memory: Option<usize>,
    #[serde(alias = "timeoutMs")]
    timeout_ms: Option<u64>,
    stack: Option<usize>,
    input: Option<usize>,
    depth: Option<u8>,
    source: Option<usize>,
    project: Option<usize>,
    component: Option<usize>,
    tags: Option<usize>,
    #[serde(alias = "tagSize")]
    tag_size: Option<usize>,
    value: Option<usize>,
    logs: Option<usize>,
    nodes: Option<u64>,
    passes: Option<u64>,
    #[serde(alias = "runFuel")]
    run_fuel: Option<u64>,
    #[serde(alias = "runTimeoutMs")]
    run_timeout_ms: Option<u64>,
    #[serde(alias = "requestTimeoutMs")]
    request_timeout_ms: Option<u64>,
    context: Option<usize>,
    matches: Option<usize>,
}

impl GivenLimits {
    const DEEPEST: u8 = 128;

    pub(crate) fn on_rules(&self, mut limits: Limits) -> Result<Limits, Failure> {
        if self.depth.is_some_and(|depth| depth > Self::DEEPEST) {
            return Err(Failure::input(format!("{} can be at most {}", Setting::Depth, Self::DEEPEST)));
        }
        limits.fuel = self.fuel.or(limits.fuel);
        limits.memory = self.memory.or(limits.memory);
        limits.timeout = self.timeout_ms.map(Duration::from_millis).or(limits.timeout);
        for (limit, given) in [
            (&mut limits.stack, self.stack),
            (&mut limits.input, self.input),
            (&mut limits.depth, self.depth.map(usize::from)),
            (&mut limits.source, self.source),
            (&mut limits.project, self.project),
            (&mut limits.component, self.component),
            (&mut limits.tags, self.tags),
            (&mut limits.tag_size, self.tag_size),
            (&mut limits.value, self.value),
            (&mut limits.logs, self.logs),
        ] {
            *limit = given.unwrap_or(*limit);
        }
        Ok(limits)
    }

    pub(crate) fn on_runs(&self, mut settings: Settings) -> Settings {
        settings.node_limit = self.nodes.unwrap_or(settings.node_limit);
        settings.timeout = self.run_timeout_ms.map_or(settings.timeout, Duration::from_millis);
        settings.request_timeout = self.request_timeout_ms.map_or(settings.request_timeout, Duration::from_millis);
        let caps = &mut settings.caps;
        caps.passes = self.passes.unwrap_or(caps.passes);
        caps.fuel = self.run_fuel.unwrap_or(caps.fuel);
        caps.context_bytes = self.context.unwrap_or(caps.context_bytes);
        caps.context_depth = self.depth.map_or(caps.context_depth, usize::from);
        caps.matches = self.matches.unwrap_or(caps.matches);
        settings
    }
}

/// What may run, and under which limits.
pub(crate) struct SandboxOptions<'a> {
    pub(crate) limits: &'a GivenLimits,
    pub(crate) trusted_keys: Option<&'a [String]>,
    pub(crate) allow_source: bool,
    pub(crate) cache: Option<PathBuf>,
}

impl SandboxOptions<'_> {
    pub(crate) fn start(self) -> Result<Sandbox, Failure> {
        // The library reads no keys as "trust anything", which a list that came out empty never means.
        if self.trusted_keys.is_some_and(<[_]>::is_empty) {
            let why = format!("{} is empty; leave it out to load rules that nobody signed", Setting::TrustedKeys);
            return Err(Failure::input(why));
        }
        let mut options = Options::default();
        options.limits = self.limits.on_rules(Limits::default())?;
        options.limits.check_stack()?;
        let keys = self.trusted_keys.unwrap_or_default().iter();
        options.trusted_keys = keys.map(|key| PublicKey::read(key)).collect::<Result<_, _>>()?;
        options.allow_source = self.allow_source;
        options.cache = self.cache.or(options.cache);
        Ok(Sandbox::with_options(options)?)
    }
}
