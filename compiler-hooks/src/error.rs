use pointsman_base::ErrorKind;

/// Why a palette, a canvas or a drawing cannot be had. It is never transient.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    /// `limit` for a drawing that is too large, and else `input`.
    pub kind: ErrorKind,
    /// The cause, for people.
    pub message: String,
}

impl Error {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Self { kind: ErrorKind::Input, message: message.to_string() }
    }

    pub(crate) fn too_large(message: String) -> Self {
        Self { kind: ErrorKind::Limit, message }
    }
}

impl From<Error> for pointsman_base::Error {
    fn from(error: Error) -> Self {
        Self::of(error.kind, error.message)
    }
}
