use std::path::Path;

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

    /// The same error, with the file that it is in before its message.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        Self { message: format!("`{}`: {}", path.display(), self.message), ..self }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        self.kind.is_transient()
    }
}

impl From<Error> for pointsman_base::Error {
    fn from(error: Error) -> Self {
        Self::of(error.kind, error.message)
    }
}
