use std::fmt;

use pointsman_base::ErrorKind;
use serde::Serialize;
use serde::ser::SerializeMap;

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

    /// Whether the same call may succeed later, as after a timeout on a busy machine.
    pub fn is_transient(&self) -> bool {
        self.kind.is_transient()
    }

    pub(crate) fn input(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn component(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Component, message)
    }
}

impl From<Error> for pointsman_base::Error {
    fn from(error: Error) -> Self {
        Self::of(error.kind, error)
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

impl Error {
    /// For a refusal by whoever pays for the work.
    pub(crate) fn of_host(error: pointsman_base::Error) -> Self {
        Self::new(error.kind, error.message)
    }
}
