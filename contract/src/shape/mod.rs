//! What a JSON Schema says of the members that a rule reads, and the one place where a scope is checked against that.
//!
//! Types, choices and bounds are checked as the scope is parsed, and nothing is built of it. Only a schema that says more
//! needs the scope as a value.

mod check;
mod effort;
mod formats;
mod further;
mod numbers;
mod patterns;
mod types;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use check::{Fault, Mismatch};
pub use formats::is_checked_format;
pub use further::{Further, Keyword, Part};
pub use patterns::{MOST_PATTERN_BYTES, Pattern};
pub use types::Types;

/// What one value must be. The default allows anything. Packages store this, so members may only be added.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Shape {
    /// The types that it may have.
    #[serde(rename = "type", skip_serializing_if = "Types::is_any")]
    pub types: Types,
    /// Whether the object that it is a member of must have it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    /// If given, the only texts, numbers, booleans and nulls that it may be.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<serde_json::Value>>,
    /// The least that it may be, if it is a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub minimum: Option<Bound>,
    /// The most that it may be, if it is a number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maximum: Option<Bound>,
    /// The shapes of its members by name, if it is an object.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub members: BTreeMap<String, Shape>,
    /// The shape of each member that `members` does not name, if it is an object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub others: Option<Box<Shape>>,
    /// The shape of each item, if it is a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub items: Option<Box<Shape>>,
    /// Of the whole scope: all that its schema says of what is read, if that is more than the above.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub further: Option<Box<Further>>,
}

impl Shape {
    /// Compiles its patterns, and returns the bytes that they take. `None` if that is more than [`MOST_PATTERN_BYTES`], or
    /// if one is malformed.
    pub fn compile_patterns(&self) -> Option<usize> {
        let keywords = self.further.iter().flat_map(|further| &further.parts).flatten();
        let mut patterns = keywords.flat_map(|keyword| match keyword {
            Keyword::Pattern(pattern) => vec![pattern],
            Keyword::Members { matching, .. } => matching.iter().map(|(pattern, _)| pattern).collect(),
            _ => Vec::new(),
        });
        patterns.try_fold(0, |bytes, pattern| Some(bytes + pattern.bytes()?).filter(|all| *all <= MOST_PATTERN_BYTES))
    }

    /// Whether it looks at members that the rule does not read.
    pub fn needs_whole_scope(&self) -> bool {
        self.further.as_ref().is_some_and(|further| further.needs_whole_scope)
    }
}

/// One end of a range of numbers.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bound {
    /// Where it lies.
    pub at: serde_json::Number,
    /// Whether that number is itself outside the range.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub exclusive: bool,
}

impl Bound {
    /// Where it lies, as a double.
    pub fn value(&self) -> f64 {
        self.at.as_f64().unwrap_or(f64::NAN)
    }
}

/// Whether two values are the same choice, as `2` and `2.0` are.
pub fn is_same(left: &serde_json::Value, right: &serde_json::Value) -> bool {
    use serde_json::Value::{Array, Number, Object};
    match (left, right) {
        (Number(left), Number(right)) => numbers::order(left, right).is_eq(),
        (Array(left), Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| is_same(left, right))
        }
        (Object(left), Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(name, left)| right.get(name).is_some_and(|right| is_same(left, right)))
        }
        _ => left == right,
    }
}
