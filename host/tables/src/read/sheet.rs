//! The cells of a file, before they mean anything.

use std::collections::BTreeMap;

use pointsman_base::{pace, room};

use super::errors;
use crate::Error;
use crate::table::MOST_CELLS;

/// About what a cell takes in a sheet and in the table that is made of it, for a host's account of memory.
const BYTES_PER_CELL: usize = 256;

/// A row, counted from 1, and a column, counted from 0.
pub(super) type Place = (u32, u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Content {
    /// Text, which is never empty and has no spaces around it.
    Text(String),
    /// A plain decimal that a workbook stores as a number, so its point is in no doubt.
    Number(String),
    /// A formula whose result the workbook does not hold.
    NoResult,
    /// A workbook's number of more digits than it keeps.
    Rounded,
}

impl Content {
    pub(super) fn of_text(text: &str) -> Option<Self> {
        let text = trim(text);
        (!text.is_empty()).then(|| Self::Text(text.replace("\r\n", "\n")))
    }

    pub(super) fn text(&self) -> &str {
        if let Self::Text(text) | Self::Number(text) = self { text } else { "" }
    }

    /// The name in a heading like `then fee`.
    pub(super) fn output_name(&self) -> Option<&str> {
        let (then, name) = self.text().split_at_checked(4)?;
        let is_one =
            then.eq_ignore_ascii_case("then") && name.starts_with(|next: char| next.is_whitespace() || next == ':');
        is_one.then(|| trim(trim(name).trim_start_matches(':'))).filter(|name| !name.is_empty())
    }
}

/// Trims spaces, and also the invisible characters that come along when text is pasted.
pub(super) fn trim(text: &str) -> &str {
    text.trim_matches(|own: char| {
        own.is_whitespace() || matches!(own, '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
    })
}

/// A cell's name, such as `C4`.
pub(super) fn name_of((row, column): Place) -> String {
    let letters = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = letters.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    format!("{}{row}", String::from_iter(letters.iter().rev()))
}

/// A row's cells that hold something, by column.
pub(super) type Line = BTreeMap<u32, Content>;

#[derive(Default)]
pub(super) struct Sheet {
    /// Only a workbook's sheet has a name.
    pub(super) name: Option<String>,
    pub(super) lines: BTreeMap<u32, Line>,
    cells: usize,
    /// Whether the file is of the kind that is written where a comma marks decimals.
    pub(super) has_semicolons: bool,
}

impl Sheet {
    pub(super) fn new(has_semicolons: bool) -> Self {
        Self { has_semicolons, ..Self::default() }
    }

    pub(super) fn check_size(&self, file: &str) -> Result<(), Error> {
        if self.cells > MOST_CELLS {
            return Err(errors::too_many(file, MOST_CELLS, "cells"));
        }
        pace::give_way();
        room::need(|| self.cells * BYTES_PER_CELL)
    }

    pub(super) fn put(&mut self, (row, column): Place, content: Content) {
        self.cells += 1;
        self.lines.entry(row).or_default().insert(column, content);
    }

    /// The number of the row of headings. A title may start with "then" too, but it stands alone.
    pub(super) fn heading_row(&self) -> Option<u32> {
        let mut candidates =
            self.lines.iter().filter(|(_, line)| line.values().any(|cell| cell.output_name().is_some()));
        let is_no_title = |line: &Line| line.values().any(|cell| Some(cell) != line.values().next());
        candidates.clone().find(|(_, line)| is_no_title(line)).or(candidates.next()).map(|(row, _)| *row)
    }
}
