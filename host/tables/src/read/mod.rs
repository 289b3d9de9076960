//! From a file to a table.

mod cells;
mod delimited;
mod errors;
mod headings;
mod mistake;
mod rows;
mod sheet;
mod styles;
mod values;
mod workbook;

use std::path::Path;

use pointsman_base::files::{SizeLimit, has_extension};
use pointsman_base::room;

pub use errors::is_no_table;

use crate::{Error, Table};

/// A workbook may unpack to this many times the limit on its file, as a Rego bundle may.
const UNPACKING: usize = 8;
/// A host charges about this much fuel for each byte that is read.
const FUEL_PER_BYTE: u64 = 200;

impl Table {
    /// Reads a workbook if `file` is named like one, and else delimited text. `limit` is that on the file's size.
    pub fn read(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Self, Error> {
        limit.check(format_args!("`{file}`"), bytes.len())?;
        room::spend(FUEL_PER_BYTE * bytes.len() as u64)?;
        let sheet = match has_extension(Path::new(file), &["xlsx"]) {
            true => workbook::read(file, bytes, SizeLimit { bytes: limit.bytes.saturating_mul(UNPACKING), ..limit })?,
            false => delimited::read(file, bytes)?,
        };
        rows::read(file, &sheet)
    }
}
