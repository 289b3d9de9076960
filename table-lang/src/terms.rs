//! The small parts of the stored format that both tables and formulas have.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::number::Number;

/// A value that is written out.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Literal {
    /// No value at all.
    Missing,
    /// JSON's null.
    Null,
    /// A boolean, which is equal to its name too.
    Boolean(bool),
    /// A number, however it is spelt.
    Number(Number),
    /// A date, in milliseconds since 1970.
    Date(Number),
    /// These very characters.
    Text(String),
    /// Any text that looks like this one.
    Word(String),
}

/// Whether a value may be below another, equal to it, and above it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Comparison(pub [bool; 3]);

impl Comparison {
    /// The comparison of the sign `=`.
    pub const EQUAL: Self = Self([false, true, false]);
    /// The comparison of the sign `<>`.
    pub const UNEQUAL: Self = Self([true, false, true]);
    /// The comparison of the sign `<`.
    pub const BELOW: Self = Self([true, false, false]);
    /// The comparison of the sign `<=`.
    pub const AT_MOST: Self = Self([true, true, false]);
    /// The comparison of the sign `>`.
    pub const ABOVE: Self = Self([false, false, true]);
    /// The comparison of the sign `>=`.
    pub const AT_LEAST: Self = Self([false, true, true]);
    /// Whether it asks which of two values is the larger, and not only whether they are equal.
    pub fn orders(self) -> bool {
        self.0[0] != self.0[2]
    }

    pub(crate) fn allows(self, order: std::cmp::Ordering) -> bool {
        self.0[(order as i8 + 1) as usize]
    }
}

/// One output of one table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Outlet {
    /// The place of the table in its book.
    pub table: usize,
    /// The place of the output in that table, or `None` for its tags.
    pub output: Option<usize>,
}

/// Where a cell is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Spot {
    /// The place of its sheet among the book's.
    pub sheet: usize,
    /// Its row, counted from 1.
    pub row: u32,
    /// Its column, counted from 0.
    pub column: u32,
}

/// The letters of a column that is counted from 0.
pub fn letters_of(column: u32) -> String {
    let letters = std::iter::successors(Some(column), |rest| (rest / 26).checked_sub(1));
    let letters: Vec<_> = letters.map(|rest| char::from(b'A' + (rest % 26) as u8)).collect();
    letters.iter().rev().collect()
}

/// It shows as the cell's name within its sheet, such as `C4`.
impl fmt::Display for Spot {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}{}", letters_of(self.column), self.row)
    }
}
