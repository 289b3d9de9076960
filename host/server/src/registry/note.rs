//! Who makes a change, and why.

use pointsman_base::Error;
use serde::{Deserialize, Serialize};

pub(crate) const LONGEST_PERSON: usize = 512;
const LONGEST_COMMENT: usize = 2_000;

/// What the audit trail says of a change, besides what it was.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Note {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) who: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) comment: Option<String>,
}

impl Note {
    pub(crate) fn new(who: Option<&str>, comment: Option<&str>) -> Result<Self, Error> {
        if comment.is_some_and(|comment| comment.len() > LONGEST_COMMENT) {
            return Err(Error::input(format!("a comment may have {LONGEST_COMMENT} bytes")));
        }
        let comment = comment.map(str::trim).filter(|comment| !comment.is_empty());
        Ok(Self { who: who.map(str::to_owned), comment: comment.map(str::to_owned) })
    }

    pub(super) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
