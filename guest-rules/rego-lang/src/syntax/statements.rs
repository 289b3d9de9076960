//! The statements of a body.

use super::ast::{Body, Expression, Iteration, Kind, Statement, Term, With};
use super::parser::Parser;
use crate::error::Result;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Body> {
        self.expect("`{`")?;
        self.body("}")
    }

    /// Statements, and the sign that closes them.
    pub(super) fn body(&mut self, close: &str) -> Result<Body> {
        let mut body = Vec::new();
        loop {
            body.push(self.nested(Self::statement)?);
            let is_separated = self.take(";")? || self.token.starts_line;
            if self.take(close)? {
                return Ok(body);
            }
            if !is_separated {
                return Err(self.expected("a new line, `;` or the end of the body"));
            }
        }
    }

    pub(super) fn statement(&mut self) -> Result<Statement> {
        let at = self.at();
        let mut is_negated = false;
        let expression = if self.take("some")? {
            self.some()?
        } else if self.take("every")? {
            Expression::Every(self.iteration()?, self.block()?)
        } else if self.has_newer_not && self.take("not")? {
            let is_block = self.is("{");
            let lone = |parser: &mut Self| Ok(vec![Statement::of(at, parser.expression()?)]);
            Expression::Not(if is_block { self.block() } else { lone(self) }?)
        } else {
            is_negated = self.take("not")?;
            self.expression()?
        };
        if is_negated && matches!(expression, Expression::Assign(..)) {
            return Err(self.refuse("`:=` cannot stand under `not`", at));
        }
        let mut withs = Vec::new();
        while self.take("with")? {
            let target = self.operand()?;
            self.expect("`as`")?;
            withs.push(With { target, value: self.term()?, is_stand_in: false });
        }
        Ok(Statement { at, expression, is_negated, withs })
    }

    fn expression(&mut self) -> Result<Expression> {
        let left = self.term_or_pair()?;
        Ok(if self.take(":=")? {
            Expression::Assign(left, self.term_or_pair()?)
        } else if self.take("=")? {
            Expression::Unify(left, self.term_or_pair()?)
        } else {
            Expression::Term(left)
        })
    }

    fn some(&mut self) -> Result<Expression> {
        let start = self.token;
        let mut names = vec![self.operand()?];
        while self.take(",")? {
            names.push(self.operand()?);
        }
        if self.is("in") || names.iter().any(|name| !matches!(name.kind, Kind::Name(_))) {
            self.token = start;
            return self.iteration().map(Expression::SomeIn);
        }
        Ok(Expression::Some(names))
    }

    fn iteration(&mut self) -> Result<Box<Iteration>> {
        let first: Term = self.operand()?;
        let (key, value) = if self.take(",")? { (Some(first), self.operand()?) } else { (None, first) };
        self.expect("`in`")?;
        Ok(Box::new(Iteration { key, value, collection: self.term()? }))
    }
}
