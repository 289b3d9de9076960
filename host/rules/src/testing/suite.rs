//! What every kind of test file has: cases, and a verdict on each.

use std::fmt;

use pointsman_base::json;
use serde_json::Value;

/// The cases of one test file, with their rule or flow loaded.
pub trait Suite: Send + Sync {
    /// The cases' names.
    fn cases(&self) -> Vec<&str>;

    /// Runs one case, by its index in [`Suite::cases`].
    fn run(&self, case: usize) -> Verdict;

    /// What the cases that have run so far did not reach, a sentence each.
    fn coverage(&self) -> Vec<String>;
}

/// How one case went.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Verdict {
    /// The case passed if there are none.
    pub mismatches: Vec<Mismatch>,
    /// What its rules logged.
    pub logs: Vec<String>,
    /// The fuel that it used.
    pub fuel: u64,
}

/// One thing that was not as a case expected.
#[derive(Debug, Clone, serde::Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Mismatch {
    /// What was compared, such as `tags`.
    pub what: String,
    /// What the case expected, as text. A large value takes several lines.
    pub expected: String,
    /// What came instead, in the same form.
    pub actual: String,
}

impl Verdict {
    /// Notes a mismatch.
    pub fn differs(&mut self, what: &str, expected: impl fmt::Display, actual: impl fmt::Display) {
        self.mismatches.push(Mismatch {
            what: what.to_owned(),
            expected: expected.to_string(),
            actual: actual.to_string(),
        });
    }

    /// Compares two values, either of which may be undefined. `1` and `1.0` are the same.
    pub fn compare(&mut self, what: &str, expected: Option<&Value>, actual: Option<&Value>) {
        let [expected, actual] = [expected, actual].map(|value| value.map(canonical));
        if expected != actual {
            let is_large = [&expected, &actual].into_iter().flatten().any(|value| value.to_string().len() > 60);
            let show = |value: Option<Value>| match value {
                Some(value) if is_large => format!("{value:#}"),
                Some(value) => value.to_string(),
                None => "undefined".to_owned(),
            };
            self.differs(what, show(expected), show(actual));
        }
    }

    /// Compares two lists in which order and repeats mean nothing.
    pub fn compare_sets(&mut self, what: &str, expected: &[String], actual: &[String]) {
        let set = |items: &[String]| Value::from_iter(items.iter().cloned().collect::<std::collections::BTreeSet<_>>());
        self.compare(what, Some(&set(expected)), Some(&set(actual)));
    }

    /// Notes the fuel, and whether it went over a case's `max_fuel`.
    pub fn spend(&mut self, fuel: u64, ceiling: Option<u64>) {
        self.fuel = fuel;
        if let Some(ceiling) = ceiling.filter(|ceiling| fuel > *ceiling) {
            self.differs("fuel", format!("at most {ceiling}"), fuel);
        }
    }
}

/// Members in order, and one spelling for each number. Integers keep all their digits.
fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) if !json::is_integer(number) => {
            number.as_f64().and_then(|double| double.to_string().parse().ok()).unwrap_or_else(|| value.clone())
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(members) => {
            let mut members: serde_json::Map<_, _> =
                members.iter().map(|(name, member)| (name.clone(), canonical(member))).collect();
            members.sort_keys();
            members.into()
        }
        _ => value.clone(),
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        for Mismatch { what, expected, actual } in &self.mismatches {
            writeln!(formatter, "{what}: expected {expected}, got {actual}")?;
        }
        self.logs.iter().try_for_each(|line| writeln!(formatter, "log: {line}"))
    }
}
