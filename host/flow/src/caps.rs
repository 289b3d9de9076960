use pointsman_base::{Setting, Spelling};
use serde::{Deserialize, Serialize};

const LONGEST_YEAR_MS: u64 = 366 * 24 * 3_600_000;

/// Past any of these, a run fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Caps {
    /// Evaluations, requests and jobs together.
    pub passes: u64,
    /// Over all its rules, and the searches and copies that the host makes for it.
    pub fuel: u64,
    /// The context, as compact JSON.
    pub context_bytes: usize,
    /// Levels of nesting in the context.
    pub context_depth: usize,
    /// The most values that one JSONPath may find.
    pub matches: usize,
    /// The longest that one wait may be, in milliseconds. Past this cap only the node fails, and not the run.
    pub wait_ms: u64,
    /// How a message about a cap spells the setting that changes it.
    #[serde(skip)]
    pub spelling: Spelling,
}

impl Caps {
    /// What messages under these caps call a setting.
    pub fn name_of(&self, setting: Setting) -> &'static str {
        setting.name(self.spelling)
    }

    /// Lowers each cap that is higher than the other's, and takes the other's spelling.
    pub fn lower_to(&mut self, other: &Self) {
        *self = Self {
            passes: self.passes.min(other.passes),
            fuel: self.fuel.min(other.fuel),
            context_bytes: self.context_bytes.min(other.context_bytes),
            context_depth: self.context_depth.min(other.context_depth),
            matches: self.matches.min(other.matches),
            wait_ms: self.wait_ms.min(other.wait_ms),
            spelling: other.spelling,
        };
    }
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            passes: 100_000,
            fuel: 10_000_000_000,
            context_bytes: 64 << 20,
            context_depth: 128,
            matches: 1_000_000,
            wait_ms: LONGEST_YEAR_MS,
            spelling: Spelling::default(),
        }
    }
}
