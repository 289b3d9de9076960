//! A typed formula, as a workbook stores it.

use pointsman_table_lang::formula::{Id, Node};
use pointsman_table_lang::path::FieldPath;

use super::parse::{Builder, parse};
use super::references::Area;
use super::tokens::{self, Dialect, Token};
use crate::mistake::Mistake;

/// The functions that came after Excel 2007, which a workbook marks.
const LATER: [&str; 14] = [
    "IFS",
    "SWITCH",
    "IFNA",
    "XOR",
    "CONCAT",
    "TEXTJOIN",
    "MINIFS",
    "MAXIFS",
    "XLOOKUP",
    "DAYS",
    "ISOWEEKNUM",
    "CEILING.MATH",
    "FLOOR.MATH",
    "NUMBERVALUE",
];

/// Keeps nothing, so that only a formula's syntax is checked.
struct Syntax;

impl Builder for Syntax {
    fn add(&mut self, _: Node) -> Result<Id, Mistake> {
        Ok(0)
    }

    fn name(&mut self, _: Option<&str>, _: FieldPath, _: usize) -> Result<Id, Mistake> {
        Ok(0)
    }

    fn cells(&mut self, _: Option<&str>, _: Area, _: &str, _: usize) -> Result<Id, Mistake> {
        Ok(0)
    }
}

/// It gives `None` for a formula that a spreadsheet may not be able to read.
pub(crate) fn as_stored(formula: &str) -> Option<String> {
    let tokens = tokens::of(formula, Dialect::Typed).ok()?;
    parse(tokens.clone(), &mut Syntax, 0).ok()?;
    let spelt = |token: Token| match token {
        Token::Number(number) => Some(number.to_string()),
        Token::Text(text) => Some(format!("\"{}\"", text.replace('"', "\"\"")))
            .filter(|own| own.len() < 256 && !own.contains(char::is_control)),
        Token::Name(None, path) => Some(path.to_string()).filter(|name| !name.contains('[')),
        Token::Name(Some(sheet), path) => Some(format!("'{}'!{path}", sheet.replace('\'', "''"))),
        // A spreadsheet would turn a field like `q1` into the cell Q1.
        Token::Cells(_, _, written) => {
            Some(written).filter(|own| !own.rsplit('!').next().is_some_and(|own| own.contains(char::is_lowercase)))
        }
        Token::Function(name) => Some(format!("{}{name}(", if LATER.contains(&&*name) { "_xlfn." } else { "" })),
        Token::Sign(sign) => Some(sign.to_owned()),
    };
    tokens.into_iter().map(spelt).collect()
}
