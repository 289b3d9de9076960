//! What a check gives.

use pointsman_base::{Place, Severity};
use serde_json::Value;

use crate::path::FieldPath;

/// What kind of thing was found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Code {
    /// No row fits some scopes.
    Gap,
    /// No scope gets a row's answer.
    NeverFires,
    /// A row shares some of its scopes with an earlier one.
    Overlap,
    /// Something could be neither proved nor disproved.
    Unchecked,
}

impl Code {
    /// Its stable name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gap => "table-gap",
            Self::NeverFires => "row-never-fires",
            Self::Overlap => "rows-overlap",
            Self::Unchecked => "table-unchecked",
        }
    }
}

/// One thing that was proved.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// The row that it is about. Of two that overlap, the later.
    pub row: Option<u32>,
    /// What was found, in words for the table's author.
    pub message: String,
    /// A scope that shows it. A row whose cells rule each other out has none.
    pub example: Option<Value>,
}

/// All that was proved of a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// Gaps come first, and then the rows in order.
    pub findings: Vec<Finding>,
    /// This is false if the table is proved to have no gap, and no row names the default tag.
    pub may_give_default: bool,
    /// The fields that it orders, and that a scope may lack or give as another kind. Such a call can fail.
    pub fallible: Vec<FieldPath>,
}

impl Finding {
    /// The same finding in the form that all checks share. `place` is the table's.
    pub fn at(&self, mut place: Place) -> pointsman_base::Finding {
        place.row = self.row;
        let mut finding = pointsman_base::Finding::error(self.code.name(), &self.message, place);
        finding.example.clone_from(&self.example);
        finding.with_level(if self.code == Code::Overlap { Severity::Info } else { Severity::Warning })
    }
    pub(super) fn unchecked(row: Option<u32>, message: String) -> Self {
        Self { code: Code::Unchecked, row, message, example: None }
    }
}

impl Verdict {
    pub(super) fn unchecked(why: &str) -> Self {
        Self { findings: vec![Finding::unchecked(None, why.to_owned())], may_give_default: true, fallible: Vec::new() }
    }
}
