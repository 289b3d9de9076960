//! What is written into one cell.

use std::collections::BTreeMap;

use pointsman_table_lang::number::Number;

use crate::Error;
use crate::file::{Content, Place};
use crate::values::{Notation, Value};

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
pub(super) type Entries = BTreeMap<Place, Entry>;

impl Entry {
    pub(super) fn of(content: &Content) -> Self {
        match content {
            Content::Number(number) => Self::Number(number.clone()),
            _ if content.is_formula() => Self::Formula(content.text().to_owned()),
            _ => Self::Text(content.text().to_owned()),
        }
    }

    /// What a person means by typing this. A number that could be read in two ways stays text, for the table to refuse.
    pub(super) fn typed(text: &str, has_numbers: bool) -> Self {
        let is_number = |text: &str| {
            Number::plain(text).is_some() && matches!(Notation::default().value(text), Ok(Value::Number(_)))
        };
        match Content::of_text(text) {
            None => Self::Empty,
            Some(own) if own.is_formula() => {
                Self::Formula(own.text().replacen('＝', "=", usize::from(!own.text().starts_with('='))))
            }
            Some(own) if has_numbers && is_number(own.text()) => Self::Number(own.text().to_owned()),
            Some(own) => Self::Text(own.text().to_owned()),
        }
    }

    pub(super) fn text(&self) -> &str {
        match self {
            Self::Empty => "",
            Self::Text(text) | Self::Number(text) | Self::Formula(text) => text,
        }
    }

    /// The same entry, in a form that no program takes for another kind.
    pub(super) fn checked(self) -> Result<Self, Error> {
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
