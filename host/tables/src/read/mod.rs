//! From a file's cells to its tables, or to all that is wrong with them. What is not understood is refused.

mod book;
mod cell;
mod columns;
mod conditions;
mod headings;
mod no_rules;
mod outputs;
mod rows;
mod words;

use pointsman_base::files::SizeLimit;

use crate::file::Document;
use crate::{Error, Table};

impl Table {
    /// Reads a workbook if `file` is named like one, and else delimited text. `limit` is that on the file's size.
    pub fn read(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Self, Error> {
        book::read(file, &Document::read(file, bytes, limit)?).map(Self)
    }
}
