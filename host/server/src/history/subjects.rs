//! Where one tenant's history lies. A part that is `*` gives a pattern.

use sha2::{Digest, Sha256};

use crate::jetstream::{HISTORY, INDEX, RECEIPTS, owner_token, prefix_for, token, untoken};

/// The key of the calls that have no reference. No digest is like it.
pub(super) const NO_REFERENCE: &str = "~";

/// The token of a tenant, or of the operator.
#[derive(Clone)]
pub(crate) struct Subjects(String);

/// What stands for a reference in a subject, which must not show it.
pub(crate) fn key_of(reference: &str) -> String {
    format!("{:.32x}", Sha256::digest(reference))
}

/// The last token of a subject, as the text that it stands for.
pub(crate) fn last_in(subject: &str) -> String {
    untoken(subject.rsplit('.').next().unwrap_or_default())
}

/// The owner's prefix and the key in the subject of a note.
pub(super) fn parts_of_note(subject: &str) -> Option<(String, &str)> {
    let mut tokens = subject.strip_prefix(INDEX.prefix)?.split('.').skip(1);
    Some((prefix_for(tokens.next()?), tokens.next()?))
}

/// The owner's prefix in the subject of an entry.
pub(super) fn owner_of_entry(subject: &str) -> Option<String> {
    subject.strip_prefix(HISTORY.prefix)?.split('.').next().map(prefix_for)
}

fn token_or_any(pid: Option<&str>) -> String {
    pid.map_or("*".to_owned(), token)
}

impl Subjects {
    pub(crate) fn of(prefix: &str) -> Self {
        Self(owner_token(prefix))
    }

    pub(crate) fn everyones() -> Self {
        Self("*".to_owned())
    }

    /// All of it in the stream of history.
    pub(crate) fn all(&self) -> String {
        format!("{}{}.>", HISTORY.prefix, self.0)
    }

    /// All of it in the index.
    pub(crate) fn all_in_index(&self) -> [String; 3] {
        [self.note("*", None), self.marker("*", None), self.book()]
    }

    pub(crate) fn entries(&self, key: &str) -> String {
        format!("{}{}.entry.{key}", HISTORY.prefix, self.0)
    }

    /// The parts of the records that are too large for an entry.
    pub(crate) fn pieces(&self, key: &str) -> String {
        format!("{}{}.piece.{key}", HISTORY.prefix, self.0)
    }

    /// What leads from a run's pid to its entry.
    pub(crate) fn pointer(&self, pid: &str) -> String {
        format!("{}{}.run.{}", HISTORY.prefix, self.0, token(pid))
    }

    /// A durable run's note, in the index.
    pub(crate) fn note(&self, key: &str, pid: Option<&str>) -> String {
        format!("{}run.{}.{key}.{}", INDEX.prefix, self.0, token_or_any(pid))
    }

    /// What says that records need an object, in the index.
    pub(crate) fn marker(&self, kept_for: &str, digest: Option<&str>) -> String {
        format!("{}needs.{}.{kept_for}.{}", INDEX.prefix, self.0, token_or_any(digest))
    }

    /// Its book, in the index.
    pub(crate) fn book(&self) -> String {
        format!("{}book.{}", INDEX.prefix, self.0)
    }

    /// What leads from a reference to a result. It lies among the results, and so lasts when history has made way.
    pub(crate) fn receipt(&self, key: &str, pid: Option<&str>) -> String {
        format!("{RECEIPTS}~ref.{}.{key}.{}", self.0, token_or_any(pid))
    }
}
