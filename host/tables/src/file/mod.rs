//! From a file's bytes to its cells, before they mean anything.

pub(crate) mod delimited;
pub(crate) mod errors;
mod formats;
mod sheet;
pub(crate) mod xlsx;

use std::path::Path;

use pointsman_base::files::{SizeLimit, has_extension};
use pointsman_base::room;

pub use errors::is_no_table;
pub(crate) use sheet::{Content, Line, MOST_CELLS, Place, Sheet, check_cells, trim};

use crate::Error;

/// A host charges about this much fuel for each byte that is read.
pub(crate) const FUEL_PER_BYTE: u64 = 200;

/// A file's bytes, with its name and the limit on its size.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub(crate) name: &'a str,
    pub(crate) bytes: &'a [u8],
    pub(crate) limit: SizeLimit,
}

impl Named<'_> {
    pub(crate) fn is_workbook(self) -> bool {
        has_extension(Path::new(self.name), &["xlsx"])
    }
}

/// All the sheets of a file.
pub(crate) struct Document {
    pub(crate) sheets: Vec<Sheet>,
    pub(crate) names: Vec<xlsx::DefinedName>,
    /// The separator of a text file.
    pub(crate) separator: Option<u8>,
}

impl Document {
    /// Reads a workbook if `file` is named like one, and else delimited text. `limit` is that on the file's size.
    pub(crate) fn read(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Self, Error> {
        Self::read_as(Named { name: file, bytes, limit }, true)
    }

    /// Reads a text file even if it has no headings, as is so while they are being typed.
    pub(crate) fn read_any(named: Named) -> Result<Self, Error> {
        Self::read_as(named, false)
    }

    fn read_as(named: Named, needs_headings: bool) -> Result<Self, Error> {
        let Named { name: file, bytes, limit } = named;
        limit.check(format_args!("`{file}`"), bytes.len())?;
        room::spend(FUEL_PER_BYTE * bytes.len() as u64)?;
        if named.is_workbook() {
            let mut package = xlsx::Package::open(file, bytes, limit)?;
            room::spend(FUEL_PER_BYTE * package.unpacked as u64)?;
            let (sheets, names) = xlsx::read(&mut package)?;
            return Ok(Self { sheets, names, separator: None });
        }
        let (sheet, separator) = delimited::read(file, bytes, needs_headings)?;
        Ok(Self { sheets: vec![sheet], names: Vec::new(), separator: Some(separator) })
    }

    pub(crate) fn sheet(&self, file: &str, name: &str) -> Result<&Sheet, Error> {
        self.sheets.iter().find(|own| own.name == name).ok_or_else(|| errors::no_sheet(file, name))
    }

    /// The names of a workbook's sheets.
    pub(crate) fn sheet_names(&self) -> Vec<String> {
        self.sheets.iter().filter(|_| self.separator.is_none()).map(|sheet| sheet.name.clone()).collect()
    }
}
