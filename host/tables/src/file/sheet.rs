//! The cells of one sheet.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use pointsman_base::{pace, room};
use pointsman_table_lang::text::is_invisible;

use super::errors;
use super::formats::{Format, Shown};
use crate::Error;
use crate::mistake::Mistake;

pub(crate) const MOST_CELLS: usize = 1_000_000;
/// About what a cell takes in a sheet and in the table that is made of it, for a host's account of memory.
const BYTES_PER_CELL: usize = 384;
const CELLS_PER_BATCH: usize = 128;
/// A name with one of these words is a sentence, as in "Then save the file".
const SMALL_WORDS: [&str; 11] = ["the", "an", "it", "your", "this", "that", "them", "we", "you", "please", "all"];

/// A row, counted from 1, and a column, counted from 0.
pub(crate) type Place = (u32, u32);

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Content {
    /// Text, which is never empty and has no spaces around it.
    Text(String),
    /// A plain decimal that a workbook stores as a number, so its point is in no doubt.
    Number(String),
    /// A formula that a workbook stores as one.
    Formula(Box<Formula>),
    /// What a workbook's cell holds, and why that cannot be taken as it is.
    Doubtful(String, Box<Mistake>),
    /// What a workbook's cell holds, all of which is struck through.
    Struck(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Formula {
    /// It starts with `=`.
    pub(crate) text: String,
    /// Its result, if the workbook holds one that is current.
    pub(crate) stored: Option<Content>,
    pub(crate) format: Rc<Format>,
}

impl From<Shown> for Content {
    fn from(shown: Shown) -> Self {
        match shown {
            Shown::Number(text) => Self::Number(text),
            Shown::Text(text) => Self::Text(text),
            Shown::Doubtful(text, why) => Self::Doubtful(text, Box::new(why)),
        }
    }
}

impl Content {
    pub(crate) fn of_text(text: &str) -> Option<Self> {
        let text = trim(text);
        (!text.is_empty())
            .then(|| Self::Text(if text.contains('\r') { text.replace("\r\n", "\n") } else { text.to_owned() }))
    }

    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Number(text) | Self::Doubtful(text, _) | Self::Struck(text) => text,
            Self::Formula(formula) => &formula.text,
        }
    }

    /// Fails for what is in doubt or struck through.
    pub(crate) fn check(&self) -> Result<&Self, Mistake> {
        match self {
            Self::Doubtful(_, why) => Err(Mistake::clone(why)),
            Self::Struck(_) => Err(Mistake::Struck),
            _ => Ok(self),
        }
    }

    /// Whether it is a formula. `=>` and `=<` start a comparison.
    pub(crate) fn is_formula(&self) -> bool {
        self.check().is_ok() && self.text().strip_prefix(['=', '＝']).is_some_and(|rest| !rest.starts_with(['<', '>']))
    }

    /// The name in a heading like `then fee`.
    pub(crate) fn output_name(&self) -> Option<&str> {
        let (then, name) = self.text().split_at_checked(4)?;
        let is_one =
            then.eq_ignore_ascii_case("then") && name.starts_with(|next: char| next.is_whitespace() || next == ':');
        is_one.then(|| trim(trim(name).trim_start_matches(':'))).filter(|name| !name.is_empty())
    }

    /// Whether it is a heading like `then fee`, and not a sentence that starts with "Then".
    pub(crate) fn is_output_heading(&self) -> bool {
        self.output_name().is_some_and(|name| {
            let words = Vec::from_iter(name.split_whitespace());
            let is_sentence = name.ends_with(['.', '!']) || words.iter().skip(1).any(|word| SMALL_WORDS.contains(word));
            self.text().starts_with("then") || !is_sentence && words.len() <= 5
        })
    }
}

/// Trims spaces, and also the invisible characters that come along when text is pasted.
pub(crate) fn trim(text: &str) -> &str {
    text.trim_matches(|own: char| own.is_whitespace() || is_invisible(own))
}

/// Fails if a file has too many cells for one rule, or for the memory that a host can spare.
pub(crate) fn check_cells(file: &str, cells: usize) -> Result<(), Error> {
    if cells > MOST_CELLS {
        return Err(errors::too_many(file, MOST_CELLS, "cells"));
    }
    pace::give_way();
    room::need(|| cells * BYTES_PER_CELL)
}

/// The same, for a reader that counts its cells one by one. It asks a host for room only once for each batch of them.
pub(super) fn check_next_cell(file: &str, cells: usize) -> Result<(), Error> {
    match cells {
        _ if cells > MOST_CELLS => check_cells(file, cells),
        _ if cells % CELLS_PER_BATCH == 1 => check_cells(file, MOST_CELLS.min(cells + CELLS_PER_BATCH)),
        _ => Ok(()),
    }
}

/// A row's cells that hold something, by column.
pub(crate) type Line = BTreeMap<u32, Content>;

#[derive(Default)]
pub(crate) struct Sheet {
    /// It is empty for a text file.
    pub(crate) name: String,
    pub(crate) is_hidden: bool,
    pub(crate) lines: BTreeMap<u32, Line>,
    /// The cells that only repeat the one on their left, with which they are merged.
    pub(crate) continued: BTreeSet<Place>,
    pub(super) cells: usize,
}

impl Sheet {
    pub(crate) fn put(&mut self, (row, column): Place, content: Content) {
        self.cells += 1;
        self.lines.entry(row).or_default().insert(column, content);
    }

    pub(crate) fn get(&self, (row, column): Place) -> Option<&Content> {
        self.lines.get(&row)?.get(&column)
    }

    /// Whether it holds samples of a scope's fields.
    pub(crate) fn is_example(&self) -> bool {
        self.name.trim().eq_ignore_ascii_case("example")
    }

    /// The number of the row of headings. A title may start with "then" too, but it stands alone.
    pub(crate) fn heading_row(&self) -> Option<u32> {
        let mut candidates = self.lines.iter().filter(|(_, line)| line.values().any(Content::is_output_heading));
        let is_no_title = |line: &Line| line.values().any(|cell| Some(cell) != line.values().next());
        candidates.clone().find(|(_, line)| is_no_title(line)).or(candidates.next()).map(|(row, _)| *row)
    }
}
