use std::fmt::{self, Display};

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

use crate::{Finding, Place};

/// An error about many mistakes lists this many in its message.
const MOST_LISTED: usize = 100;

/// Why something could not be done. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub struct Error {
    /// What a program can match on.
    pub kind: ErrorKind,
    /// The cause, for people. Showing the error puts the line and column of its place before this.
    pub message: String,
    /// Where the author can mend it, if that is known.
    pub place: Option<Box<Place>>,
    /// The mistakes that the message lists, each with its own code and place. Most errors have none.
    pub findings: Vec<Finding>,
}

/// What went wrong, for a program to match on. It shows as its name in snake case, such as `not_found`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The source is not a valid rule.
    Compile,
    /// A rule threw, or a service or a plugin failed.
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
    /// No rule, flow or run has that name.
    NotFound,
    /// The name or the id is taken.
    Conflict,
    /// The credentials are missing or refused.
    Unauthorized,
    /// There is too much work waiting.
    Busy,
    /// A server, a peer or a disk does not answer.
    Unavailable,
    /// The NATS server or account has no JetStream.
    #[serde(rename = "no_jetstream")]
    NoJetStream,
    /// Another host has taken the run over.
    Lost,
    /// The name belongs to another tenant, or to the operator.
    Forbidden,
    /// The tenant has used what its operator allows it.
    Quota,
}

impl ErrorKind {
    /// Whether the same request may succeed later. A timeout may, as it depends on the machine's load; fuel does not.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Timeout | Self::Busy | Self::Unavailable | Self::Quota)
    }
}

impl Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl Error {
    /// An error of the kind `exception`, for a service or a plugin's job to fail with.
    pub fn new(message: impl Display) -> Self {
        Self::of(ErrorKind::Exception, message)
    }

    /// An error of any kind.
    pub fn of(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: message.to_string(), place: None, findings: Vec::new() }
    }

    /// An error whose message lists these mistakes, one to a line. Its place is that of the first.
    pub fn listing(kind: ErrorKind, findings: Vec<Finding>) -> Self {
        let mut lines: Vec<_> = findings.iter().take(MOST_LISTED).map(Finding::to_string).collect();
        lines.extend((findings.len() > MOST_LISTED).then(|| format!("and {} more", findings.len() - MOST_LISTED)));
        let place = findings.first().map(|first| Box::new(first.place.clone()));
        Self { kind, message: lines.join("\n"), place, findings }
    }

    /// An error of the kind `component`.
    pub fn component(message: impl Display) -> Self {
        Self::of(ErrorKind::Component, message)
    }

    /// An error of the kind `input`.
    pub fn input(message: impl Display) -> Self {
        Self::of(ErrorKind::Input, message)
    }

    /// An error of the kind `unavailable`.
    pub fn unavailable(message: impl Display) -> Self {
        Self::of(ErrorKind::Unavailable, message)
    }

    /// The same error, with what it is about before its message.
    #[must_use]
    pub fn about(self, subject: impl Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }

    /// The same error, at this place.
    #[must_use]
    pub fn at(self, place: impl Into<Option<Place>>) -> Self {
        Self { place: place.into().map(Box::new), ..self }
    }

    /// The same error, of another kind.
    #[must_use]
    pub fn with_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// The mistakes that it lists, or else the error itself as one finding with this code.
    pub fn into_findings(self, code: &'static str) -> Vec<Finding> {
        if self.findings.is_empty() {
            return vec![Finding::error(code, self.message, self.place.map(|place| *place).unwrap_or_default())];
        }
        self.findings
    }

    /// Its place, if that is a position in source which the message does not name already.
    pub fn position(&self) -> Option<&Place> {
        self.place.as_deref().filter(|place| place.line.is_some() && self.findings.is_empty())
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.kind.is_transient()
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.position() {
            Some(place) => write!(formatter, "{place}: {}", self.message),
            None => formatter.write_str(&self.message),
        }
    }
}

/// The JSON has `kind` and the whole `message`, and then `line`, `column`, `place` and `findings` if there are any.
impl Serialize for Error {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("kind", &self.kind)?;
        map.serialize_entry("message", &self.to_string())?;
        if let Some(place) = self.position() {
            map.serialize_entry("line", &place.line)?;
            map.serialize_entry("column", &place.column)?;
        }
        self.place.iter().try_for_each(|place| map.serialize_entry("place", place))?;
        if !self.findings.is_empty() {
            map.serialize_entry("findings", &self.findings)?;
        }
        map.end()
    }
}

/// Reads the JSON back, so that an error keeps its kind and its place on the way from a host.
impl<'de> Deserialize<'de> for Error {
    fn deserialize<D: serde::Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            kind: ErrorKind,
            message: String,
            place: Option<Box<Place>>,
            #[serde(default)]
            findings: Vec<Finding>,
        }
        let Written { kind, message, place, findings } = Written::deserialize(parser)?;
        let mut error = Self { kind, message, place, findings };
        if let Some(cause) = error.position().and_then(|place| error.message.strip_prefix(&format!("{place}: "))) {
            error.message = cause.to_owned();
        }
        Ok(error)
    }
}
