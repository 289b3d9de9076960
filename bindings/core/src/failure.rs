use pointsman::{Error, ErrorKind, Finding};
use serde::Serialize;

/// What each language raises as a `RuleError`.
#[derive(Debug, Clone, Serialize)]
pub struct Failure {
    /// What a program can match on.
    pub kind: ErrorKind,
    /// The cause, without the place.
    pub message: String,
    /// Whether the same call may succeed later.
    pub transient: bool,
    /// The place in the rule's source, if that is known.
    pub place: Option<Box<Place>>,
    /// The mistakes that the message lists, such as a table's cells or a flow's nodes.
    pub findings: Vec<Finding>,
}

/// A position in a rule's source.
#[derive(Debug, Clone, Serialize)]
pub struct Place {
    /// The module's name.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column, counted from 1 in characters.
    pub column: usize,
    /// The text of that line.
    pub excerpt: String,
}

impl Failure {
    /// The failure for an argument that is malformed.
    pub fn input(message: impl std::fmt::Display) -> Self {
        Error::input(message).into()
    }

    /// The failure for an argument that is too large.
    pub fn limit(message: impl std::fmt::Display) -> Self {
        Error::of(ErrorKind::Limit, message).into()
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let place = error.position().cloned().and_then(|pointsman::Place { file, line, column, excerpt, .. }| {
            Some(Box::new(Place { file: file?, line: line?, column: column?, excerpt: excerpt.unwrap_or_default() }))
        });
        Self {
            kind: error.kind,
            transient: error.is_transient(),
            message: error.message,
            place,
            findings: error.findings,
        }
    }
}
