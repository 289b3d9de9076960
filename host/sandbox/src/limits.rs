use std::time::Duration;

use bytesize::ByteSize;
use pointsman_base::files::SizeLimit;
use pointsman_base::{Setting, Spelling, json};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, Language, Source};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// The operator's limits. Sizes are in bytes.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Limits {
    /// The fuel for one call. The default is 100 million, plus 1,000 for each byte of input.
    pub fuel: Option<u64>,
    /// Linear memory. By default 64 MiB, plus 16 for each byte of input.
    pub memory: Option<usize>,
    /// A backstop. By default 2 s, plus 1 s for each MiB of input.
    pub timeout: Option<Duration>,
    /// The native stack that a rule's calls may use.
    pub stack: usize,
    /// The most bytes in a scope, and in the data.
    pub input: usize,
    /// Levels of nesting in scope, data and a value.
    pub depth: usize,
    /// The most bytes in a rule's source, or in each module of a project.
    pub source: usize,
    /// All the modules and data files of a Rego folder or bundle, a JavaScript module with all that it imports, or a
    /// table's file and the rule that is made of it.
    pub project: usize,
    /// The most bytes in a `.wasm` file.
    pub component: usize,
    /// How many tags a rule may return.
    pub tags: usize,
    /// The most bytes in one tag.
    pub tag_size: usize,
    /// A code node's value.
    pub value: usize,
    /// The most bytes in one evaluation's log. The rest is cut.
    pub logs: usize,
    /// How a message about a limit spells the setting that changes it.
    #[serde(skip)]
    pub spelling: Spelling,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            fuel: None,
            memory: None,
            timeout: None,
            // With the host's own frames, this still fits the 2 MiB of a Rust thread.
            stack: 1536 * KIB,
            input: 16 * MIB,
            depth: 128,
            source: MIB,
            project: 16 * MIB,
            component: 32 * MIB,
            tags: 256,
            tag_size: 256,
            value: 16 * MIB,
            logs: 64 * KIB,
            spelling: Spelling::default(),
        }
    }
}

/// What a package or a flow allows its rules. These can lower the operator's limits, never raise them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ceilings {
    /// The most fuel for one call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fuel: Option<u64>,
    /// Bytes of linear memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<u64>,
    /// The most time for one call, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<u64>,
}

/// One limit as it applies to one call.
#[derive(Clone, Copy)]
pub(crate) struct Allowance {
    pub(crate) amount: u64,
    lowered: bool,
}

impl Allowance {
    fn of(amount: u64) -> Self {
        Self { amount, lowered: false }
    }

    fn lower(&mut self, ceiling: Option<u64>) {
        if let Some(amount) = ceiling.filter(|ceiling| *ceiling < self.amount) {
            *self = Self { amount, lowered: true };
        }
    }

    fn exceeded(self, kind: ErrorKind, what: String, setting: &str) -> Error {
        let origin = if self.lowered { ", as lowered by the rule's package, flow or test" } else { "" };
        Error::of(kind, format!("{what} ({setting}{origin})"))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    pub(crate) fuel: Allowance,
    pub(crate) memory: Allowance,
    pub(crate) timeout_ms: Allowance,
    pub(crate) log_bytes: usize,
    pub(crate) spelling: Spelling,
}

impl Budget {
    pub(crate) fn lower(&mut self, ceilings: &Ceilings) {
        self.fuel.lower(ceilings.fuel);
        self.memory.lower(ceilings.memory);
        self.timeout_ms.lower(ceilings.timeout_ms);
    }

    pub(crate) fn out_of_fuel(&self) -> Error {
        let what = format!("the rule used up its fuel limit of {}", self.fuel.amount);
        self.fuel.exceeded(ErrorKind::Fuel, what, Setting::Fuel.name(self.spelling))
    }

    pub(crate) fn out_of_memory(&self) -> Error {
        let what = format!("the rule needs more than its memory limit of {}", ByteSize(self.memory.amount));
        self.memory.exceeded(ErrorKind::Memory, what, Setting::Memory.name(self.spelling))
    }

    pub(crate) fn out_of_time(&self) -> Error {
        let limit = humantime::format_duration(Duration::from_millis(self.timeout_ms.amount));
        self.timeout_ms.exceeded(
            ErrorKind::Timeout,
            format!("the rule ran past its timeout of {limit}"),
            Setting::Timeout.name(self.spelling),
        )
    }
}

impl Limits {
    /// What messages under these limits call a setting.
    pub fn name_of(&self, setting: Setting) -> &'static str {
        setting.name(self.spelling)
    }

    fn on(&self, bytes: usize, setting: Setting) -> SizeLimit {
        SizeLimit { bytes, setting: Some(self.name_of(setting)) }
    }

    /// The limit on a scope, and on data.
    pub fn on_input(&self) -> SizeLimit {
        self.on(self.input, Setting::InputSize)
    }

    /// The limit on one file of source.
    pub fn on_source(&self) -> SizeLimit {
        self.on(self.source, Setting::SourceSize)
    }

    /// The limit on all the files of one rule, and on a table's file.
    pub fn on_project(&self) -> SizeLimit {
        self.on(self.project, Setting::ProjectSize)
    }

    /// The limit on a package.
    pub fn on_component(&self) -> SizeLimit {
        self.on(self.component, Setting::ComponentSize)
    }
    /// Whether the limit on the stack is one that a rule can start under, and that a thread can be given.
    pub fn check_stack(&self) -> Result<(), Error> {
        if (64 * KIB..=256 * MIB).contains(&self.stack) {
            return Ok(());
        }
        Err(Error::input(format!("{} must lie between 64KiB and 256MiB", self.name_of(Setting::Stack))))
    }

    pub(crate) fn budget(&self, input_bytes: usize) -> Budget {
        let bytes = input_bytes as u64;
        let timeout_ms = self.timeout.map(|timeout| u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX));
        Budget {
            fuel: Allowance::of(self.fuel.unwrap_or(100_000_000 + 1_000 * bytes)),
            memory: Allowance::of(self.memory.map_or(64 * MIB as u64 + 16 * bytes, |memory| memory as u64)),
            timeout_ms: Allowance::of(timeout_ms.unwrap_or(2_000 + 1_000 * bytes / MIB as u64)),
            log_bytes: self.logs,
            spelling: self.spelling,
        }
    }

    /// Compiling is not charged to the rule's calls, so a tight limit on them does not stop it.
    pub(crate) fn compile_budget(&self, source: Option<&Source>) -> Budget {
        // Rego and a module's top level do work at load that a short source can ask for.
        self.roomy_budget(source.map_or(0, |source| match source.language() {
            Language::JavaScript if source.is_linked() => MIB + 2 * source.size(),
            Language::JavaScript => 16 * source.size(),
            Language::Rego | Language::Table => MIB + 4 * source.size(),
        }))
    }

    pub(crate) fn reading_budget(&self, bytes: usize) -> Budget {
        self.roomy_budget(bytes.saturating_add(4 * bytes.min(MIB)).min(u32::MAX as usize))
    }

    /// A budget as large as a call gets for an input of this size, or what the operator allows a call if that is more.
    fn roomy_budget(&self, bytes: usize) -> Budget {
        let roomy = Self::default().budget(bytes);
        let own = self.budget(0);
        let larger = |left: Allowance, right: Allowance| Allowance::of(left.amount.max(right.amount));
        Budget {
            fuel: larger(roomy.fuel, own.fuel),
            memory: larger(roomy.memory, own.memory),
            timeout_ms: larger(roomy.timeout_ms, own.timeout_ms),
            log_bytes: self.logs,
            spelling: self.spelling,
        }
    }

    /// What a module's top level leaves is held for as long as the rule is, so a short text must not leave much.
    pub(crate) fn check_image(&self, source: &Source, bytes: usize) -> Result<(), Error> {
        let least = if source.is_linked() { 16 * MIB } else { MIB };
        let limit = (least + 24 * source.size()).max(self.memory.unwrap_or(0));
        let sized = self.on(limit, Setting::Memory).check("what the rule's top level leaves in memory", bytes);
        sized.map_err(|error| error.with_kind(ErrorKind::Memory))
    }

    /// Whether a text can be a scope or data. Every call checks this; `what` names the text in the error.
    pub fn check_input(&self, what: &str, json: &str) -> Result<(), Error> {
        self.on_input().check(what, json.len())?;
        self.check_json(what, json, ErrorKind::Input)
    }

    pub(crate) fn check_value(&self, json: &str) -> Result<(), Error> {
        self.on(self.value, Setting::ValueSize).check("the value", json.len())?;
        self.check_json("the value", json, ErrorKind::Result)
    }

    /// Fails if a JSON text nests too deeply. `what` names the text in the error.
    pub fn check_depth(&self, what: &str, json: &str) -> Result<(), Error> {
        if json::nests_deeper_than(self.depth, json) {
            let message = format!(
                "{what} nests deeper than the limit of {} levels ({})",
                self.depth,
                self.name_of(Setting::Depth)
            );
            return Err(Error::of(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn check_json(&self, what: &str, json: &str, malformed: ErrorKind) -> Result<(), Error> {
        self.check_depth(what, json)?;
        let parsed = serde_json::from_str::<IgnoredAny>(json);
        parsed.map(drop).map_err(|error| Error::of(malformed, format!("{what} is not JSON: {error}")))
    }

    pub(crate) fn check_tags(&self, tags: &[String]) -> Result<(), Error> {
        if tags.len() > self.tags {
            let message = format!(
                "the rule returned {} tags, over the limit of {} ({})",
                tags.len(),
                self.tags,
                self.name_of(Setting::Tags)
            );
            return Err(Error::of(ErrorKind::Limit, message));
        }
        tags.iter().try_for_each(|tag| self.on(self.tag_size, Setting::TagSize).check("a tag", tag.len()))
    }
}
