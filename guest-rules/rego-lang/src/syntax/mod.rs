//! The first stage: from text to a tree that still has the author's names.

pub mod annotations;
pub mod ast;
mod lexer;
mod parser;
mod rules;
mod statements;
mod terms;

pub use parser::{NO_PACKAGE, Strings};

use crate::error::{Error, Problem, Result};
use parser::Parser;

/// Parses one module. `index` is its place among the program's modules.
pub fn parse(source: &'static str, index: u32, is_v0: bool, strings: &mut Strings) -> Result<ast::Module> {
    Parser::new(source, index, is_v0, strings).and_then(Parser::module).map_err(|error| {
        if is_v0 || Parser::new(source, index, true, strings).and_then(Parser::module).is_err() {
            return error;
        }
        Error { problem: Box::new(Problem::OlderSyntax(error.problem)), place: error.place }
    })
}

/// Parses a reference such as `data.gate.tags` or `limits["eu-west"]`, to its names.
pub fn parse_path(source: &'static str, strings: &mut Strings) -> Result<Vec<crate::value::Value>> {
    let mut parser = Parser::new(source, 0, true, strings)?;
    let path = parser.path()?;
    parser.expect_end()?;
    Ok(path)
}
