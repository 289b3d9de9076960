//! A node's `meta.retry`.

use pointsman_base::json::number_or_text;
use pointsman_base::{Error, nearest};
use serde_json::{Map, Value};

use crate::spans::read_stored_duration;

use crate::Node;

const KEYS: [&str; 4] = ["attempts", "delay", "factor", "max_delay"];
const MOST_ATTEMPTS: u32 = 10_000;
const DEFAULT: Retry = Retry { attempts: 3, delay: 1_000, factor: 2.0, max_delay: 300_000 };
/// Each delay is shortened by up to this part of it, so that runs which failed together do not come back together.
const JITTER: f64 = 0.2;

/// How a node repeats a pass that failed. Times are in milliseconds.
#[derive(Debug, Clone, Copy)]
pub struct Retry {
    /// How many attempts there are in all, counting the first.
    pub attempts: u32,
    delay: u64,
    factor: f64,
    max_delay: u64,
}

/// The code and message of a problem.
type Complaint = (&'static str, String);

impl Retry {
    /// How a node is retried, if it is. Editors keep things in `meta` too, so a `retry` with none of our keys is left
    /// to them.
    pub fn of(node: &Node) -> Result<Option<Self>, Complaint> {
        let is_ours =
            |given: &&Map<String, Value>| node.calls_a_peer() && KEYS.iter().any(|key| given.contains_key(*key));
        node.meta.get("retry").and_then(Value::as_object).filter(is_ours).map(Self::read).transpose()
    }

    fn read(given: &Map<String, Value>) -> Result<Self, Complaint> {
        let bad_retry = |why: String| ("bad-retry", format!("in `meta.retry`, {why}"));
        if let Some(key) = given.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(bad_retry(format!("`{key}` is none of `{}`{}", KEYS.join("`, `"), nearest(key, KEYS))));
        }
        let member = |key: &str| given.get(key).filter(|value| !value.is_null() && *value != "");
        let span = |key: &str| {
            let bad_duration = |why: Error| ("bad-duration", format!("in `meta.retry.{key}`, {why}"));
            member(key).map(read_stored_duration).transpose().map_err(bad_duration)
        };
        let attempts = member("attempts").map_or(Some(DEFAULT.attempts), |count| number_or_text(count).ok());
        let factor = member("factor").map_or(Some(DEFAULT.factor), |factor| number_or_text(factor).ok());
        let delay = span("delay")?.unwrap_or(DEFAULT.delay);
        Ok(Self {
            attempts: attempts
                .filter(|count| (1..=MOST_ATTEMPTS).contains(count))
                .ok_or_else(|| bad_retry(format!("`attempts` must be a whole number from 1 to {MOST_ATTEMPTS}")))?,
            factor: factor
                .filter(|factor| *factor >= 1.0)
                .ok_or_else(|| bad_retry("`factor` must be a number of at least 1".to_owned()))?,
            max_delay: span("max_delay")?.unwrap_or(DEFAULT.max_delay.max(delay)),
            delay,
        })
    }

    /// How long to pause after so many failures. `chance` is any random number.
    pub(crate) fn pause(self, failures: u32, chance: u64) -> u64 {
        let growth = self.factor.powf(f64::from(failures.saturating_sub(1))).min(f64::from(f32::MAX));
        let longest = (self.delay as f64 * growth).min(self.max_delay as f64);
        (longest * (1.0 - JITTER * (chance as f64 / u64::MAX as f64))).ceil() as u64
    }
}
