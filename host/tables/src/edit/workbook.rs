//! A table's file as a program edits it.

use std::collections::BTreeMap;

use pointsman_base::files::SizeLimit;

use super::entry::{Entries, Entry};
use super::shift::{Lines, Shift};
use super::{delimited, parts};
use crate::Error;
use crate::file::{Document, Named};
use crate::formulas::references::{Area, LAST_COLUMN, LAST_ROW};

/// An `.xlsx`, `.csv` or `.tsv` file that is being edited. Rows are counted from 1 and columns from 0.
///
/// An edit keeps the file's styles, notes, drop-downs, pictures and other sheets. One that fails changes nothing.
#[derive(Debug, Clone)]
pub struct Workbook {
    file: String,
    bytes: Vec<u8>,
    limit: SizeLimit,
    sheets: Vec<String>,
}

pub(super) fn checked(cells: impl IntoIterator<Item = ((u32, u32), Entry)>) -> Result<Entries, Error> {
    let checked =
        |((row, column), entry): ((u32, u32), Entry)| match (1..=LAST_ROW).contains(&row) && column <= LAST_COLUMN {
            true => Ok(((row, column), entry.checked()?)),
            false => Err(Error::input(format!("a sheet has no row {row} with a column {column}"))),
        };
    cells.into_iter().map(checked).collect()
}

/// The file with cells written, or else with lines shifted. The cells of the areas in `parted` are no longer merged.
pub(super) fn changed(
    file: Named,
    sheet: &str,
    (entries, shift): (Entries, Shift),
    parted: &[Area],
) -> Result<Vec<u8>, Error> {
    if file.is_workbook() && shift.is_none() {
        return parts::changed(file, sheet, (entries, shift), parted);
    }
    let document = Document::read_any(file)?;
    let cells = document.sheet(file.name, sheet)?;
    let is_beyond = |place| shift.place(place).is_some_and(|(row, column)| row > LAST_ROW || column > LAST_COLUMN);
    if cells.lines.iter().any(|(row, line)| line.keys().next_back().is_some_and(|last| is_beyond((*row, *last)))) {
        return Err(Error::input(format!("a sheet has at most {LAST_ROW} rows and {} columns", LAST_COLUMN + 1)));
    }
    match document.separator {
        Some(separator) => delimited::changed(file, separator, cells, entries, shift),
        None => parts::changed(file, sheet, (entries, shift), parted),
    }
}

impl Workbook {
    /// Opens a workbook if `file` is named like one, and else delimited text. `limit` is that on the file's size.
    pub fn open(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Self, Error> {
        let sheets = Document::read(file, bytes, limit)?.sheets.into_iter().map(|sheet| sheet.name).collect();
        Ok(Self { file: file.to_owned(), bytes: bytes.to_vec(), limit, sheets })
    }

    /// The names of its sheets, from the left. A text file has one, whose name is empty.
    pub fn sheets(&self) -> &[String] {
        &self.sheets
    }

    /// The file as it is now.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The cells of a sheet that hold something, by row and column. A date is text like `2030-01-31`.
    pub fn cells(&self, sheet: &str) -> Result<BTreeMap<(u32, u32), Entry>, Error> {
        let document = Document::read_any(self.named())?;
        let lines = document.sheet(&self.file, sheet)?.lines.iter();
        Ok(lines.flat_map(|(row, line)| line.iter().map(|(column, own)| ((*row, *column), Entry::of(own)))).collect())
    }

    /// Writes cells, each of which keeps its style.
    pub fn write(&mut self, sheet: &str, cells: impl IntoIterator<Item = ((u32, u32), Entry)>) -> Result<(), Error> {
        self.change(sheet, checked(cells)?, Shift::default())
    }

    /// Puts empty rows before a row. Formulas, names, merged cells and the like move along, as in a spreadsheet.
    pub fn insert_rows(&mut self, sheet: &str, before: u32, count: u32) -> Result<(), Error> {
        self.change(sheet, Entries::new(), Shift::new(Lines::Rows, before, count.into())?)
    }

    /// Takes rows out. A reference to nothing but those becomes `#REF!`, as in a spreadsheet.
    pub fn remove_rows(&mut self, sheet: &str, first: u32, count: u32) -> Result<(), Error> {
        self.change(sheet, Entries::new(), Shift::new(Lines::Rows, first, -i64::from(count))?)
    }

    fn named(&self) -> Named<'_> {
        Named { name: &self.file, bytes: &self.bytes, limit: self.limit }
    }

    fn change(&mut self, sheet: &str, entries: Entries, shift: Shift) -> Result<(), Error> {
        let bytes = changed(self.named(), sheet, (entries, shift), &[])?;
        // What could not be opened again is not kept.
        *self = Self::open(&self.file, &bytes, self.limit)?;
        Ok(())
    }
}
