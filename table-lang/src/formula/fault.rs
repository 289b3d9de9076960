//! Why a formula has no value.

use std::rc::Rc;

use crate::terms::Spot;

/// Why a call has no answer. Its message never shows a value of the scope.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// What went wrong.
    pub message: Rc<str>,
    /// The cell in which it did.
    pub spot: Option<Spot>,
    cause: Cause,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cause {
    Missing,
    FromMissing,
    NotFound,
    Other,
}

impl Fault {
    pub(crate) fn new(message: impl AsRef<str>) -> Self {
        Self { message: message.as_ref().into(), spot: None, cause: Cause::Other }
    }

    pub(crate) fn missing(message: String) -> Self {
        Self { cause: Cause::Missing, ..Self::new(message) }
    }

    /// The fault that a spreadsheet shows as `#N/A`.
    pub(crate) fn not_found(message: &str) -> Self {
        Self { cause: Cause::NotFound, ..Self::new(message) }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.cause == Cause::Missing
    }

    pub(crate) fn stems_from_missing(&self) -> bool {
        matches!(self.cause, Cause::Missing | Cause::FromMissing)
    }

    pub(crate) fn is_not_found(&self) -> bool {
        self.cause == Cause::NotFound
    }

    /// The same fault in this cell, unless it has arisen in another.
    pub(crate) fn at(self, spot: Spot) -> Self {
        Self { spot: self.spot.or(Some(spot)), ..self }
    }

    /// The same fault, as that of what is computed from a missing value. The result is then not missing, but wrong.
    pub(crate) fn into_error(self) -> Self {
        Self { cause: if self.is_missing() { Cause::FromMissing } else { self.cause }, ..self }
    }
}
