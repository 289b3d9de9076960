//! What any cell says, once a formula that is a constant has been worked out.

use pointsman_table_lang::book::Literal;
use pointsman_table_lang::formula::{Id, Node};
use pointsman_table_lang::number::Number;

use super::words::Names;
use crate::file::Content;
use crate::formulas::Formulas;
use crate::mistake::Mistake;
use crate::values::Notation;

/// Spreadsheets lengthen a hyphen as one types.
pub(super) const DASHES: [&str; 4] = ["-", "–", "—", "−"];

/// Reads the cells of one table.
pub(super) struct CellReader<'r, 'a> {
    pub(super) formulas: &'r mut Formulas<'a>,
    pub(super) notation: &'a Notation,
    pub(super) names: Names,
    /// Whether commas part the cells of its file.
    pub(super) has_commas: bool,
    pub(super) sheet: usize,
    /// The names of the tables that are read from here on, this one first.
    pub(super) later: Vec<String>,
    /// The table's place in its book.
    pub(super) table: usize,
}

pub(super) enum Said {
    /// Text that is still to be read, as if it had been typed.
    Text(String),
    /// The text that a formula of constants comes to.
    Result(String),
    Constant(Literal),
    Formula(Id),
}

impl CellReader<'_, '_> {
    /// Fails if a formula reads a table that has not yet run when this one does.
    pub(super) fn check_order(&self, formula: Id) -> Result<(), Mistake> {
        let later = self.formulas.graph.latest_output(formula).and_then(|outlet| outlet.table.checked_sub(self.table));
        match later {
            None => Ok(()),
            Some(0) => Err(Mistake::Circular),
            Some(place) => Err(Mistake::LaterSheet(self.later[place].clone())),
        }
    }

    pub(super) fn said(&mut self, content: &Content) -> Result<Said, Mistake> {
        if !content.is_formula() {
            return Ok(match content.check()? {
                Content::Number(text) if let Some(number) = Number::plain(text) => {
                    Said::Constant(Literal::Number(number))
                }
                other => Said::Text(other.text().to_owned()),
            });
        }
        let formula = self.formulas.of_content(self.sheet, content, 0)?;
        self.check_order(formula)?;
        let format = if let Content::Formula(own) = content { Some(&own.format) } else { None };
        match (self.formulas.graph.node(formula), format) {
            (Node::Value(Literal::Number(number)), Some(format))
                if !number.is_long() && *number != Number::default() =>
            {
                self.said(&format.show(number.to_string().parse().unwrap_or_default()).into())
            }
            (Node::Value(Literal::Text(text)), _) => Ok(Said::Result(text.clone())),
            (Node::Value(literal), _) => Ok(Said::Constant(literal.clone())),
            // Its format would put a sign like `>=` or a word before whatever it comes to.
            (_, Some(format)) if format.changes_the_meaning() => Err(Mistake::ShownOtherwise),
            _ => Ok(Said::Formula(formula)),
        }
    }
}
