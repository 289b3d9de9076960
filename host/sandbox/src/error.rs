use std::fmt;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

/// Why a rule did not load or gave no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// What a program can match on.
    pub kind: ErrorKind,
    /// The cause, without the place.
    pub message: String,
    /// Where in the user's source, for `compile` and `exception`.
    pub place: Option<Box<Place>>,
}

/// The kinds of [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source is not a valid rule.
    Compile,
    /// The rule threw, or its evaluation failed.
    Exception,
    /// The rule's result is not what was asked for.
    Result,
    /// It used all its fuel.
    Fuel,
    /// It asked for more memory than it may have.
    Memory,
    /// Its calls nested too deeply.
    Stack,
    /// It ran for too long.
    Timeout,
    /// Something given to it or returned by it is too large.
    Limit,
    /// The component trapped.
    Trap,
    /// The bytes are not a rule, or not one that may run here.
    Component,
    /// A file cannot be read, or something given is malformed. No rule ran.
    Input,
}

/// A position in a rule's source.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// The module's name.
    pub file: String,
    /// From 1.
    pub line: usize,
    /// From 1, in characters.
    pub column: usize,
    /// The text of that line.
    pub excerpt: String,
}

impl Error {
    /// An error with no place.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), place: None }
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn component(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Component, message)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        if let Some(place) = &self.place {
            write!(formatter, "{}:{}:{}: ", place.file, place.line, place.column)?;
        }
        formatter.write_str(&self.message)
    }
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// `{"kind", "message"}`, and `line` and `column` where there is a place.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("message", &self.to_string())?;
        if let Some(place) = &self.place {
            map.serialize_entry("line", &place.line)?;
            map.serialize_entry("column", &place.column)?;
        }
        map.end()
    }
}
