//! Changes a table's file in place. Whatever is not changed stays as it was, whether or not it is understood here.

mod delimited;
mod parts;
mod rewrite;
mod shift;

use std::collections::BTreeMap;

use pointsman_base::files::SizeLimit;
use pointsman_table_lang::number::Number;

use crate::Error;
use crate::file::{Content, Document};
use crate::formulas::references::{LAST_COLUMN, LAST_ROW};
use shift::Shift;

/// What one cell holds.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Entry {
    /// Nothing.
    Empty,
    /// A test, a heading or any other text. One that would be taken for a formula is written in quotes.
    Text(String),
    /// A plain decimal, such as `4.9`.
    Number(String),
    /// A formula, which starts with `=`.
    Formula(String),
}

/// The cells to write, by row and column.
type Entries = BTreeMap<(u32, u32), Entry>;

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

impl Entry {
    fn of(content: &Content) -> Self {
        match content {
            Content::Number(number) => Self::Number(number.clone()),
            _ if content.is_formula() => Self::Formula(content.text().to_owned()),
            _ => Self::Text(content.text().to_owned()),
        }
    }

    /// The same entry, in a form that no program takes for another kind.
    fn checked(self) -> Result<Self, Error> {
        match self {
            Self::Number(text) if Number::plain(&text).is_none() => {
                Err(Error::input(format!("`{text}` is no plain decimal")))
            }
            // A spreadsheet would round it.
            Self::Number(text) if Number::plain(&text).is_some_and(|own| own.is_long()) => Ok(Self::Text(text)),
            Self::Formula(text) if !text.starts_with('=') => Err(Error::input("a formula starts with `=`")),
            Self::Text(text) => Ok(match text.trim_start().as_bytes() {
                [] => Self::Empty,
                [b'=', sign @ (b'<' | b'>'), ..] => {
                    Self::Text(format!("{}={}", char::from(*sign), &text.trim_start()[2..]))
                }
                [b'-', rest @ ..] if rest.iter().all(|own| own.is_ascii_digit() || b"., %-".contains(own)) => {
                    Self::Text(text)
                }
                [b'=' | b'+' | b'-' | b'@', ..] | [0xef, 0xbc, 0x9d, ..] => {
                    Self::Text(format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"")))
                }
                _ => Self::Text(text),
            }),
            other => Ok(other),
        }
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
        let lines = &self.document()?.sheets[self.place_of(sheet)?].lines;
        Ok(lines
            .iter()
            .flat_map(|(row, line)| line.iter().map(|(column, own)| ((*row, *column), Entry::of(own))))
            .collect())
    }

    /// Writes cells, each of which keeps its style.
    pub fn write(&mut self, sheet: &str, cells: impl IntoIterator<Item = ((u32, u32), Entry)>) -> Result<(), Error> {
        let checked = |((row, column), entry): ((u32, u32), Entry)| match (1..=LAST_ROW).contains(&row)
            && column <= LAST_COLUMN
        {
            true => Ok(((row, column), entry.checked()?)),
            false => Err(Error::input(format!("a sheet has no row {row} with a column {column}"))),
        };
        self.change(sheet, cells.into_iter().map(checked).collect::<Result<_, _>>()?, Shift::default())
    }

    /// Puts empty rows before a row. Formulas, names, merged cells and the like move along, as in a spreadsheet.
    pub fn insert_rows(&mut self, sheet: &str, before: u32, count: u32) -> Result<(), Error> {
        self.change(sheet, Entries::new(), Shift::new(before, count.into())?)
    }

    /// Takes rows out. A reference to nothing but those becomes `#REF!`, as in a spreadsheet.
    pub fn remove_rows(&mut self, sheet: &str, first: u32, count: u32) -> Result<(), Error> {
        self.change(sheet, Entries::new(), Shift::new(first, -i64::from(count))?)
    }

    fn document(&self) -> Result<Document, Error> {
        Document::read(&self.file, &self.bytes, self.limit)
    }

    fn place_of(&self, sheet: &str) -> Result<usize, Error> {
        let place = self.sheets.iter().position(|own| own == sheet);
        place.ok_or_else(|| Error::input(format!("`{}` has no sheet `{sheet}`", self.file)))
    }

    fn change(&mut self, sheet: &str, entries: Entries, shift: Shift) -> Result<(), Error> {
        let (place, mut document) = (self.place_of(sheet)?, self.document()?);
        let cells = document.sheets.swap_remove(place);
        if cells.lines.keys().next_back().is_some_and(|last| shift.row(*last) > Some(LAST_ROW)) {
            return Err(Error::input(format!("a sheet has at most {LAST_ROW} rows")));
        }
        let bytes = match document.separator {
            Some(separator) => delimited::changed(&self.bytes, separator, &cells, entries, shift)?,
            None => parts::changed(self, place, entries, shift)?,
        };
        // What could not be opened again is not kept.
        *self = Self::open(&self.file, &bytes, self.limit)?;
        Ok(())
    }
}
