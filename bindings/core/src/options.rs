//! Options that rules and flows share. A misspelt one is refused: ignoring `trusted_keys` would open a door.

use std::path::PathBuf;
use std::time::Duration;

use pointsman::canvas::{Compiler, Palette, ServiceRegistry};
use pointsman::front_end::take_members;
use pointsman::{Error, Files, Limits, Options, PublicKey, Sandbox, Setting, Settings, Spelling};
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

/// Takes the options with these names out of a JSON object, and gives the rest too.
pub(crate) fn take<T: DeserializeOwned>(json: &str, names: &[&str]) -> Result<(T, String), Failure> {
    take_members(json, names).map_err(|why| Failure::input(format!("in the options, {why}")))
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
            return Err(Failure::input(format!("{} can be at most {}", limits.name_of(Setting::Depth), Self::DEEPEST)));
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

    pub(crate) fn on_runs(&self, mut settings: Settings, spelling: Spelling) -> Settings {
        settings.node_limit = self.nodes.unwrap_or(settings.node_limit);
        settings.timeout = self.run_timeout_ms.map_or(settings.timeout, Duration::from_millis);
        settings.request_timeout = self.request_timeout_ms.map_or(settings.request_timeout, Duration::from_millis);
        let caps = &mut settings.caps;
        caps.spelling = spelling;
        caps.passes = self.passes.unwrap_or(caps.passes);
        caps.fuel = self.run_fuel.unwrap_or(caps.fuel);
        caps.context_bytes = self.context.unwrap_or(caps.context_bytes);
        caps.context_depth = self.depth.map_or(caps.context_depth, usize::from);
        caps.matches = self.matches.unwrap_or(caps.matches);
        settings
    }
}

/// What may run, and under which limits.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct SandboxOptions {
    pub(crate) limits: GivenLimits,
    #[serde(alias = "trustedKeys")]
    trusted_keys: Option<Vec<String>>,
    #[serde(alias = "allowSource")]
    allow_source: bool,
    cache: Option<PathBuf>,
}

/// What canvases are compiled with.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct PaletteOptions {
    palettes: Vec<PathBuf>,
    #[serde(alias = "serviceNames")]
    service_names: ServiceRegistry,
}

impl PaletteOptions {
    /// Takes these options out of a JSON object. It gives their compiler, and the rest of the options.
    pub(crate) fn compiler(json: &str, files: &Files, spelling: Spelling) -> Result<(Compiler, String), Failure> {
        let (Self { palettes, service_names }, rest) = take(json, &["palettes", "service_names", "serviceNames"])?;
        let mut palette = Palette::built_in()?;
        // A palette is the application's own, so it may lie on the disk although the draft is in memory.
        let add = |folder: &PathBuf| -> Result<(), Error> {
            if files.is_folder(folder) { palette.add_folder_from(files, folder) } else { palette.add_folder(folder) }
        };
        palettes.iter().try_for_each(add)?;
        Ok((Compiler::new(palette).services(service_names).spelled(spelling), rest))
    }
}

impl SandboxOptions {
    /// Takes these options out of a JSON object, and gives the rest too.
    pub(crate) fn take(json: &str) -> Result<(Self, String), Failure> {
        take(json, &["limits", "trusted_keys", "trustedKeys", "allow_source", "allowSource", "cache"])
    }

    pub(crate) fn start(&self, spelling: Spelling) -> Result<Sandbox, Failure> {
        // The library reads no keys as "trust anything", which a list that came out empty never means.
        if self.trusted_keys.as_ref().is_some_and(Vec::is_empty) {
            let why = format!(
                "{} is empty; leave it out to load rules that nobody signed",
                Setting::TrustedKeys.name(spelling)
            );
            return Err(Failure::input(why));
        }
        let mut options = Options::default();
        options.limits.spelling = spelling;
        options.limits = self.limits.on_rules(options.limits)?;
        options.limits.check_stack()?;
        let keys = self.trusted_keys.iter().flatten();
        options.trusted_keys = keys.map(|key| PublicKey::read(key)).collect::<Result<_, _>>()?;
        options.allow_source = self.allow_source;
        options.cache = self.cache.clone().or(options.cache);
        Ok(Sandbox::with_options(options)?)
    }
}
