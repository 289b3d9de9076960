//! A table's file as a grid shows and edits it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use pointsman_base::{Error, Finding, Place, json};
use pointsman_rules::{Files, ReadOptions, RuleKind};
use pointsman_tables::{Edit, Edited, SheetView, Table, edited, is_no_table};
use serde::{Deserialize, Serialize};

use crate::check::{Proof, as_findings, prove_table};
use crate::{Operation, Workbench};

/// Read a table's sheets, after any edits
///
/// An edit keeps all that it does not reach, such as formats and comments. The file need not be a sound table.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct EditSheets {
    /// The table's file. It may be left out if there is only one. An empty `.xlsx` file is a new workbook.
    #[serde(deserialize_with = "json::one_or_many")]
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<String>))]
    pub paths: Vec<PathBuf>,
    /// How the table is read for a check.
    pub options: ReadOptions,
    /// The changes to make, in order.
    pub edits: Vec<Edit>,
    /// Whether the sheets come with their cells. They always do if an edit did more than put its very text into cells.
    pub cells: bool,
    /// Whether the table is then checked.
    pub check: bool,
}

/// A table's file after some edits.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Sheets {
    /// The file, if it has changed.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub files: Files,
    /// Its sheets, from the left.
    pub sheets: Vec<SheetView>,
    /// What the check found, if one was asked for.
    pub findings: Option<Vec<SheetFinding>>,
}

/// What a check found in a table.
#[derive(Debug, Clone, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct SheetFinding {
    /// The finding, as `check` gives it.
    #[serde(flatten)]
    pub finding: Finding,
    /// For a gap, the tests of a last row that would close it, by the numbers of their columns.
    #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, String>))]
    pub closing_row: BTreeMap<u32, String>,
}

impl Operation for EditSheets {
    const NAME: &str = "sheets";
    type Output = Sheets;

    fn run(&self, bench: &Workbench) -> Result<Sheets, Error> {
        let paths = bench.subject(&self.paths, &self.options)?;
        let (path, limit) = (&paths[0], RuleKind::Table.size_limit(bench.sandbox.limits()));
        let name = path.display().to_string();
        if paths.len() > 1 || !RuleKind::Table.names(path) {
            return Err(Error::input(format!("`{name}` is no table: one `.xlsx`, `.csv` or `.tsv` file")));
        }
        let bytes = bench.files.read(path, limit)?;
        let edited = edited(&name, &bytes, limit, &self.edits)?;
        Ok(Sheets {
            files: Files::in_memory(edited.changed_bytes().map(|bytes| (path, bytes)))?,
            sheets: edited.sheets(self.cells || !edited.is_as_typed())?,
            findings: self.check.then(|| self.findings(bench, path, &edited)).transpose()?,
        })
    }
}

impl EditSheets {
    fn findings(&self, bench: &Workbench, path: &Path, edited: &Edited) -> Result<Vec<SheetFinding>, Error> {
        let place = Place::in_file(path.display());
        let table = edited.table().map(|table| table.with_hit(self.options.hit));
        let plain = match table
            .and_then(|table| prove_table(bench, path, (table, None), &self.options, Table::check_for_editing))
        {
            Ok(Proof::Done(verdict)) => {
                let with_row = |own: pointsman_tables::Finding| SheetFinding {
                    finding: own.at(place.clone()),
                    closing_row: own.closing_row,
                };
                return Ok(verdict.findings.into_iter().map(with_row).collect());
            }
            Ok(Proof::Lacking(findings)) => findings,
            Err(why) if is_no_table(&why) => why.findings,
            Err(why) => as_findings(why, place)?,
        };
        Ok(plain.into_iter().map(|finding| SheetFinding { finding, closing_row: BTreeMap::new() }).collect())
    }
}
