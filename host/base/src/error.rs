use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// Why something could not be done. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// What a program can match on.
    pub kind: ErrorKind,
    /// The cause, for people.
    pub message: String,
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
    /// It is another tenant's, or the operator's.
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
        Self { kind, message: message.to_string() }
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
        Self::of(self.kind, format!("{subject}: {}", self.message))
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.kind.is_transient()
    }
}
