use std::borrow::Cow;
use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Place;

/// How sure it is that something is wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The rule or the flow, or a part of it, cannot run.
    Error,
    /// It runs, but probably not as its author meant.
    Warning,
    /// It is worth knowing, or something could not be checked.
    Info,
}

/// One thing that was found in a rule or a flow without running it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Finding {
    /// How sure it is that something is wrong.
    pub level: Severity,
    /// A stable name for this kind of finding, such as `table-gap`.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub code: Cow<'static, str>,
    /// What was found, for people. It does not repeat the place.
    pub message: String,
    /// Where the author can mend it.
    pub place: Place,
    /// A scope that shows it, if it was proved of a table.
    pub example: Option<Value>,
}

impl Finding {
    /// A finding that keeps the rule or the flow from running.
    pub fn error(code: &'static str, message: impl Into<String>, place: Place) -> Self {
        Self { level: Severity::Error, code: code.into(), message: message.into(), place, example: None }
    }

    /// The same finding, at another level.
    #[must_use]
    pub fn with_level(self, level: Severity) -> Self {
        Self { level, ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.place.to_string() {
            place if place.is_empty() => formatter.write_str(&self.message),
            place => write!(formatter, "{place}: {}", self.message),
        }
    }
}

/// The JSON also has the place's `flow`, `node` and `row` at its top, which is where scripts filter on them.
impl Serialize for Finding {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { level, code, message, place, example } = self;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("level", level)?;
        map.serialize_entry("code", code)?;
        map.serialize_entry("flow", place.flow.as_deref().unwrap_or_default())?;
        map.serialize_entry("node", place.node.as_deref().unwrap_or_default())?;
        map.serialize_entry("message", message)?;
        map.serialize_entry("place", place)?;
        if place.row.is_some() || example.is_some() {
            map.serialize_entry("row", &place.row)?;
            map.serialize_entry("example", example)?;
        }
        map.end()
    }
}
