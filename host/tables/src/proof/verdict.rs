//! What a check gives.

use std::collections::BTreeMap;

use pointsman_base::{Place, Severity};
use serde_json::Value;

use pointsman_table_lang::path::FieldPath;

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
    /// A test has a formula, which the proof takes to come to anything.
    Formula,
}

impl Code {
    /// Its stable name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Gap => "table-gap",
            Self::NeverFires => "row-never-fires",
            Self::Overlap => "rows-overlap",
            Self::Unchecked => "table-unchecked",
            Self::Formula => "formula-unproved",
        }
    }
}

/// One thing that was proved.
#[derive(Debug, Clone, PartialEq)]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// The sheet that it is about, if the table is of a workbook.
    pub sheet: Option<String>,
    /// The row that it is about. Of two that overlap, the later.
    pub row: Option<u32>,
    /// What was found, in words for the table's author.
    pub message: String,
    /// A scope that shows it. There is none for a row that no scope fits, or if it depends on a formula.
    pub example: Option<Value>,
    /// For a gap, the tests of a last row that would close it, by column. Only a check for editing has them.
    pub closing_row: BTreeMap<u32, String>,
}

/// All that was proved of a table.
#[derive(Debug, Clone, PartialEq)]
pub struct Verdict {
    /// Gaps come first, and then the rows in order.
    pub findings: Vec<Finding>,
    /// This is false if the table is proved to have no gap, and no row names the default tag.
    pub may_give_default: bool,
    /// The fields that it tests, and that a scope may lack or give as another kind. Such a call can fail.
    pub fallible: Vec<FieldPath>,
}

impl Finding {
    /// The same finding in the form that all checks share. `place` is the table's.
    pub fn at(&self, mut place: Place) -> pointsman_base::Finding {
        (place.sheet, place.row) = (self.sheet.clone(), self.row);
        let mut finding = pointsman_base::Finding::error(self.code.name(), &self.message, place);
        finding.example.clone_from(&self.example);
        finding.with_level(if matches!(self.code, Code::Overlap | Code::Formula) {
            Severity::Info
        } else {
            Severity::Warning
        })
    }

    pub(super) fn new(code: Code, row: Option<u32>, message: String, example: Option<Value>) -> Self {
        Self { code, sheet: None, row, message, example, closing_row: BTreeMap::new() }
    }

    pub(super) fn unchecked(row: Option<u32>, message: String) -> Self {
        Self::new(Code::Unchecked, row, message, None)
    }

    /// Its message names the sheet only if that is one of several tables.
    pub(super) fn on_sheet(self, sheet: Option<&str>, is_one_of_several: bool) -> Self {
        let lead =
            sheet.filter(|_| is_one_of_several).map(|name| format!("on the sheet `{name}`, ")).unwrap_or_default();
        Self { sheet: sheet.map(str::to_owned), message: lead + &self.message, ..self }
    }

    pub(super) fn may_be_a_gap(&self) -> bool {
        self.code == Code::Gap || self.code == Code::Unchecked && self.row.is_none()
    }
}

impl Verdict {
    pub(super) fn unchecked(why: &str) -> Self {
        Self { findings: vec![Finding::unchecked(None, why.to_owned())], may_give_default: true, fallible: Vec::new() }
    }
}
