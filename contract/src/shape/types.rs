use std::fmt;
use std::ops::{BitAnd, BitOr};

use serde::{Deserialize, Serialize};

/// A set of JSON Schema's types.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Vec<String>", into = "Vec<String>")]
pub struct Types(u8);

/// A number comes before an integer, as it covers that.
const NAMED: [(Types, &str, &str); 7] = [
    (Types::TEXT, "string", "a string"),
    (Types::NUMBER, "number", "a number"),
    (Types::INTEGER, "integer", "an integer"),
    (Types::BOOLEAN, "boolean", "a boolean"),
    (Types::LIST, "array", "an array"),
    (Types::OBJECT, "object", "an object"),
    (Types::NULL, "null", "null"),
];

#[allow(missing_docs, reason = "their names say it")]
impl Types {
    pub const NONE: Self = Self(0);
    pub const NULL: Self = Self(1);
    pub const BOOLEAN: Self = Self(2);
    pub const INTEGER: Self = Self(4);
    pub const FRACTION: Self = Self(8);
    pub const NUMBER: Self = Self(4 | 8);
    pub const TEXT: Self = Self(16);
    pub const LIST: Self = Self(32);
    pub const OBJECT: Self = Self(64);
    pub const ANY: Self = Self(127);
}

impl Types {
    /// The type that a schema calls by this name.
    pub fn named(name: &str) -> Option<Self> {
        NAMED.iter().find(|(_, own, _)| *own == name).map(|(types, ..)| *types)
    }

    /// The narrowest that holds this value.
    pub fn of(value: &serde_json::Value) -> Self {
        match value {
            serde_json::Value::Null => Self::NULL,
            serde_json::Value::Bool(_) => Self::BOOLEAN,
            serde_json::Value::Number(number) if number.as_f64().is_some_and(|own| own.fract() == 0.0) => Self::INTEGER,
            serde_json::Value::Number(_) => Self::FRACTION,
            serde_json::Value::String(_) => Self::TEXT,
            serde_json::Value::Array(_) => Self::LIST,
            serde_json::Value::Object(_) => Self::OBJECT,
        }
    }

    /// Whether it shares a type with `other`.
    pub fn allows(self, other: Self) -> bool {
        self & other != Self::NONE
    }

    pub(super) fn is_any(&self) -> bool {
        *self == Self::ANY
    }

    fn each(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_listed =
            move |types: Self| self & types == types && !(types == Self::INTEGER && self.allows(Self::FRACTION));
        NAMED.into_iter().filter(move |(types, ..)| is_listed(*types)).map(|(_, name, phrase)| (name, phrase))
    }
}

impl Default for Types {
    fn default() -> Self {
        Self::ANY
    }
}

impl BitOr for Types {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Types {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl From<Vec<String>> for Types {
    fn from(names: Vec<String>) -> Self {
        names.iter().filter_map(|name| Self::named(name)).fold(Self::NONE, BitOr::bitor)
    }
}

impl From<Types> for Vec<String> {
    fn from(types: Types) -> Self {
        types.each().map(|(name, _)| name.to_owned()).collect()
    }
}

/// It shows as `a string or null`.
impl fmt::Display for Types {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let phrases: Vec<_> = self.each().map(|(_, phrase)| phrase).collect();
        formatter.write_str(&if phrases.is_empty() { "absent".to_owned() } else { phrases.join(" or ") })
    }
}
