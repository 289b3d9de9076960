//! From a file to a table.

mod cells;
mod delimited;
mod headings;
mod mistake;
mod rows;
mod sheet;
mod styles;
mod values;
mod workbook;

use std::path::Path;

use pointsman_base::files::has_extension;

use crate::{Error, Table};

/// Those of a table's file.
pub const EXTENSIONS: [&str; 3] = ["csv", "tsv", "xlsx"];

/// Whether it has one of those. A spreadsheet program keeps a file like `~$rates.xlsx` beside one that is open.
pub fn is_named_like_a_table(path: &Path) -> bool {
    has_extension(path, &EXTENSIONS) && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"~$"))
}

impl Table {
    /// Reads a workbook if `file` is named like one, and else delimited text.
    pub fn read(file: &str, bytes: &[u8], most_unpacked: usize) -> Result<Self, Error> {
        let sheet = match has_extension(Path::new(file), &["xlsx"]) {
            true => workbook::read(file, bytes, most_unpacked)?,
            false => delimited::read(file, bytes)?,
        };
        rows::read(file, &sheet)
    }
}
