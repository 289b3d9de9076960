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
pub(crate) use sheet::{Content, Line, MOST_CELLS, Sheet, trim};

use crate::Error;

/// A host charges about this much fuel for each byte that is read.
const FUEL_PER_BYTE: u64 = 200;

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
        limit.check(format_args!("`{file}`"), bytes.len())?;
        room::spend(FUEL_PER_BYTE * bytes.len() as u64)?;
        if has_extension(Path::new(file), &["xlsx"]) {
            let mut package = xlsx::Package::open(file, bytes, limit)?;
            room::spend(FUEL_PER_BYTE * package.unpacked as u64)?;
            let (sheets, names) = xlsx::read(&mut package)?;
            return Ok(Self { sheets, names, separator: None });
        }
        let (sheet, separator) = delimited::read(file, bytes)?;
        Ok(Self { sheets: vec![sheet], names: Vec::new(), separator: Some(separator) })
    }

    /// The names of a workbook's sheets.
    pub(crate) fn sheet_names(&self) -> Vec<String> {
        self.sheets.iter().filter(|_| self.separator.is_none()).map(|sheet| sheet.name.clone()).collect()
    }
}
