//! Reads formulas. References and names are resolved here, so that a rule needs nothing more of its workbook.

mod graph;
mod parse;
pub(crate) mod references;
mod resolve;
mod stored;
mod tokens;

pub(crate) use parse::LEVELS;
pub(crate) use resolve::{Formulas, Head};
pub(crate) use stored::as_stored;
