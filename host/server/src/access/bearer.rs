//! What a token that was verified lets its bearer do.

use std::ops::Range;

use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::peers::Sender;
use pointsman_flow::subject;

use super::roles::Role;

/// Times are seconds since 1970.
pub(crate) struct Bearer {
    /// An admin has none.
    pub(crate) tenant: Option<String>,
    pub(crate) person: Sender,
    /// The token's `jti`.
    pub(crate) id: Option<String>,
    pub(crate) issued_at: Option<f64>,
    pub(super) valid: Range<f64>,
    /// With `None` it has them all.
    pub(super) roles: Option<Vec<Role>>,
    pub(crate) names: Names,
}

/// Patterns for the rules and flows that a token is good for. The default is all of its tenant's.
#[derive(Clone, Default)]
pub(crate) struct Names(pub(super) Option<Vec<String>>);

fn listed(words: impl Iterator<Item = impl std::fmt::Display>, between: &str) -> String {
    Vec::from_iter(words.map(|word| format!("`{word}`"))).join(between)
}

impl Names {
    pub(crate) fn are_all(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn include(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| subject::matches(pattern, name)))
    }

    /// The refusal is the same whether or not the name exists.
    pub(crate) fn check(&self, name: &str) -> Result<(), Error> {
        let refusal =
            || Error::of(ErrorKind::Forbidden, format!("`{}` is not among this token's `names`", json::excerpt(name)));
        self.include(name).then_some(()).ok_or_else(refusal)
    }

    /// For what is about no one rule or flow, and so may touch any.
    pub(crate) fn check_are_all(&self) -> Result<(), Error> {
        let why = "this is not about one rule or flow, so it needs a token that has no `names`";
        self.are_all().then_some(()).ok_or_else(|| Error::of(ErrorKind::Forbidden, why))
    }
}

impl Bearer {
    /// Fails unless it has one of these roles.
    pub(crate) fn check_has_any(&self, wanted: &[Role]) -> Result<(), Error> {
        let Some(own) = self.roles.as_ref().filter(|own| !wanted.iter().any(|role| own.contains(role))) else {
            return Ok(());
        };
        let own = if own.is_empty() { "none".to_owned() } else { listed(own.iter(), " and ") };
        let why = format!("this needs the role {}, and the token has {own}", listed(wanted.iter(), " or "));
        Err(Error::of(ErrorKind::Forbidden, why))
    }

    pub(crate) fn who(&self) -> Option<&str> {
        self.person.sub.as_deref()
    }
}
