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
use pointsman_table_lang::book::{Condition, Literal, Test};

use crate::file::Document;
use crate::{Error, Table};
pub(crate) use book::table_tops;
pub(crate) use headings::{Heading, end_in_heading};

impl Table {
    /// Reads a workbook if `file` is named like one, and else delimited text. `limit` is that on the file's size.
    pub fn read(file: &str, bytes: &[u8], limit: SizeLimit) -> Result<Self, Error> {
        Self::of_document(file, &Document::read(file, bytes, limit)?)
    }

    pub(crate) fn of_document(file: &str, document: &Document) -> Result<Self, Error> {
        book::read(file, document).map(Self)
    }
}

/// Whether a cell with just this text, and no quotes, tests for this text.
pub(crate) fn is_plain_word(text: &str) -> bool {
    let limit = SizeLimit { bytes: 1 << 10, setting: None };
    let is_so = |table: Table| {
        let wanted = Condition::Is(vec![Test::Equal(Literal::Word(text.to_owned()))]);
        table.0.tables[0].columns.first().is_some_and(|column| column.conditions.first() == Some(&wanted))
    };
    text.chars().all(|own| own.is_alphanumeric() || " _".contains(own))
        && Table::read("cell.csv", format!("a,then tags\n{text},x").as_bytes(), limit).is_ok_and(is_so)
}
