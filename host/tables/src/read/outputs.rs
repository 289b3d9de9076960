//! What a cell under a `then` heading gives.

use indexmap::IndexSet;
use pointsman_table_lang::book::{Literal, Output, Spot};
use pointsman_table_lang::formula::Id;
use pointsman_table_lang::instant;
use pointsman_table_lang::number::Number;
use pointsman_table_lang::text::{is_invisible, plain};
use unicode_normalization::UnicodeNormalization;

use super::cell::{CellReader, DASHES, Said};
use super::conditions::items;
use super::words;
use crate::file::Content;
use crate::mistake::Mistake;
use crate::values::Value;

/// A number that a double would change is text, as it is for the palette. Such a one is most likely an id.
fn of_number(number: Number) -> Output {
    if number.is_long() { Output::Text(number.to_string()) } else { Output::Number(number) }
}

/// The output of a formula that is a constant.
fn of_result(literal: Literal) -> Result<Option<Output>, Mistake> {
    Ok(Some(match literal {
        Literal::Missing => return Ok(None),
        Literal::Null => Output::Null,
        Literal::Boolean(value) => Output::Boolean(value),
        Literal::Number(number) => Output::Number(number),
        Literal::Date(date) => Output::Text(instant::text(&date).ok_or(Mistake::OddDate)?),
        Literal::Text(text) | Literal::Word(text) => Output::Text(text),
    }))
}

impl CellReader<'_, '_> {
    pub(super) fn output(&mut self, spot: Spot, content: &Content) -> Result<Option<Output>, Mistake> {
        let text = match self.said(content) {
            Err(Mistake::ZeroAsDash) => return Ok(Some(Output::Number(Number::default()))),
            Err(why) => return Err(why),
            Ok(Said::Formula(formula)) => {
                return self.formulas.in_cell(spot, content, formula).map(|id| Some(Output::Formula(id)));
            }
            Ok(Said::Constant(Literal::Number(number))) if !content.is_formula() => return Ok(Some(of_number(number))),
            Ok(Said::Constant(literal)) => return of_result(literal),
            Ok(Said::Result(text)) => return Ok(Some(Output::Text(text))),
            Ok(Said::Text(text)) => text,
        };
        Ok(Some(match self.notation.value(&text) {
            _ if DASHES.contains(&&*plain(&text)) => return Ok(None),
            Ok(Value::Null) => Output::Null,
            Ok(Value::Boolean(value)) => Output::Boolean(value),
            Ok(Value::Number(number)) => of_number(number),
            Ok(Value::Quoted(text)) => Output::Text(text),
            Ok(Value::Word(word)) => {
                words::check_output(&word, &self.names).map(|()| Output::Text(text.nfc().collect()))?
            }
            Ok(Value::Date(_)) => {
                Output::Text(text.split('"').nth(1).map_or_else(|| plain(&text).into_owned(), str::to_owned))
            }
            // A sentence may start with a quotation.
            Err(Mistake::Unclosed) => Output::Text(text),
            Err(mistake) => return Err(mistake),
        }))
    }

    /// Reads a row's tags, and the formula that chooses one of them if there is such.
    pub(super) fn tags(&mut self, spot: Spot, content: &Content) -> Result<(Vec<String>, Option<Id>), Mistake> {
        let text = match self.said(content)? {
            Said::Formula(formula) => {
                let tags = self.formulas.graph.choices(formula).ok_or(Mistake::OpenTags)?;
                return Ok((tags, Some(self.formulas.in_cell(spot, content, formula)?)));
            }
            Said::Text(text) | Said::Result(text) => text.replace('，', ","),
            Said::Constant(Literal::Number(number)) => number.to_string(),
            Said::Constant(Literal::Boolean(value)) => value.to_string(),
            Said::Constant(_) => return Err(Mistake::OpenTags),
        };
        let tag = |item: &str| match self.notation.value(item) {
            Ok(Value::Quoted(tag)) => Ok(tag),
            Ok(Value::Boolean(value)) => Ok(value.to_string()),
            Err(mistake @ (Mistake::NoValue | Mistake::Unclosed | Mistake::ErrorValue | Mistake::ForeignBoolean)) => {
                Err(mistake)
            }
            _ if item.contains([';', '\n']) => Err(Mistake::OddSeparator),
            _ if item.starts_with("IF(") => Err(Mistake::Expression),
            // An edge's tag is typed with a plain hyphen, whatever a spreadsheet has made of this one.
            Ok(Value::Word(tag)) => Ok(tag),
            _ => Ok(item.replace(is_invisible, "")),
        };
        let listed = if DASHES.contains(&&*plain(&text)) { Vec::new() } else { items(&text)? };
        Ok((Vec::from_iter(listed.into_iter().map(tag).collect::<Result<IndexSet<_>, _>>()?), None))
    }
}
