//! A table as packages, registries and records store it.

use pointsman_base::Hit;
use pointsman_table_lang::book::{self, Book, Column, Condition, FORMAT, Output, Row, Subject};
use pointsman_table_lang::number::SAFE_DIGITS;
use pointsman_table_lang::path::FieldPath;
use serde::Deserialize;

use crate::Table;

#[derive(Deserialize)]
struct FormatOne {
    format: u32,
    hit: Hit,
    columns: Vec<ColumnOne>,
    has_tags: bool,
    outputs: Vec<String>,
    rows: Vec<Row>,
}

#[derive(Deserialize)]
struct ColumnOne {
    field: FieldPath,
    conditions: Vec<Condition>,
}

impl Table {
    /// The JSON that the engine reads.
    pub fn to_stored(&self) -> String {
        // Nothing in it is a map, so this cannot fail.
        serde_json::to_string(&self.0).unwrap_or_default()
    }

    /// Reads what [`Table::to_stored`] wrote. It gives `None` for what the engine would refuse.
    pub fn from_stored(stored: &str) -> Option<Self> {
        serde_json::from_str(stored).ok().filter(Book::is_sound).map(Self)
    }

    /// Reads a table of format 1 as one that gives the same answers.
    pub fn from_format_1(stored: &str) -> Option<Self> {
        let FormatOne { hit, columns, has_tags, outputs, mut rows, .. } =
            serde_json::from_str(stored).ok().filter(|own: &FormatOne| own.format == 1)?;
        // That format gave a number as text if it had many digits, of which leading zeros counted too.
        for output in rows.iter_mut().flat_map(|row| &mut row.outputs).flatten() {
            if let Output::Number(number) = output
                && number.to_string().bytes().filter(u8::is_ascii_digit).count() > SAFE_DIGITS
            {
                *output = Output::Text(number.to_string());
            }
        }
        let column = |ColumnOne { field, conditions }| Column {
            heading: field.to_string(),
            subject: Subject::Field(field),
            at: 0,
            conditions,
            written: Vec::new(),
            may_be_missing: false,
            may_be_null: false,
        };
        let columns = columns.into_iter().map(column).collect();
        let table = book::Table { sheet: 0, top: 0, takes_all: hit == Hit::All, columns, has_tags, outputs, rows };
        let book =
            Book { format: FORMAT, sheets: Vec::new(), tables: vec![table], nodes: Vec::new(), is_lenient: true };
        Some(book).filter(Book::is_sound).map(Self)
    }
}
