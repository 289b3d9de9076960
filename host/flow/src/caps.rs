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
    /// For one JSONPath.
    pub matches: usize,
    /// One wait, in milliseconds. Past this one, only the node fails.
    pub wait_ms: u64,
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
        }
    }
}
