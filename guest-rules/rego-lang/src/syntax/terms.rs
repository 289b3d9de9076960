//! Terms: literals, references, calls and operators.

use super::ast::{Collection, Expression, Kind, Statement, Term};
use super::lexer::{self, Kind as TokenKind};
use super::parser::Parser;
use crate::builtins;
use crate::error::Result;
use crate::value::{self, FALSE, NULL, TRUE, number};

const MEMBERSHIP: u8 = 1;
/// The operators, each with how tightly it binds and the builtin that it calls.
const OPERATORS: [(&str, u8, &str); 14] = [
    ("in", MEMBERSHIP, "internal.member_2"),
    ("==", 2, "equal"),
    ("!=", 2, "neq"),
    ("<", 2, "lt"),
    ("<=", 2, "lte"),
    (">", 2, "gt"),
    (">=", 2, "gte"),
    ("|", 3, "or"),
    ("&", 4, "and"),
    ("+", 5, "plus"),
    ("-", 5, "minus"),
    ("*", 6, "mul"),
    ("/", 6, "div"),
    ("%", 6, "rem"),
];

impl Parser<'_> {
    pub(super) fn term(&mut self) -> Result<Term> {
        let first = self.operand()?;
        self.operations(first, MEMBERSHIP)
    }

    /// A term where a comma separates nothing, so that it may be `key, value in collection`.
    pub(super) fn term_or_pair(&mut self) -> Result<Term> {
        let first = self.operand()?;
        let mut term = self.operations(first, MEMBERSHIP + 1)?;
        let value = self.is(",").then(|| {
            self.attempt(|parser| {
                parser.advance()?;
                let value = parser.tighter_than(MEMBERSHIP)?;
                parser.expect("`in`").map(|()| value)
            })
        });
        if let Some(Ok(value)) = value {
            let collection = self.tighter_than(MEMBERSHIP)?;
            term = self.operator("internal.member_3", term.at, vec![term, value, collection])?;
        }
        self.operations(term, MEMBERSHIP)
    }

    fn tighter_than(&mut self, binding: u8) -> Result<Term> {
        let first = self.operand()?;
        self.operations(first, binding + 1)
    }

    fn next_operator(&self, loosest: u8) -> Option<(u8, &'static str)> {
        let first = self.token.text.as_bytes().first()?;
        let operator = OPERATORS.iter().find(|(sign, ..)| sign.as_bytes()[0] == *first && self.is(sign))?;
        (operator.1 >= loosest).then_some((operator.1, operator.2))
    }

    fn operations(&mut self, mut left: Term, loosest: u8) -> Result<Term> {
        if self.next_operator(loosest).is_none() {
            return Ok(left);
        }
        self.nested(|parser| {
            while let Some((binding, name)) = parser.next_operator(loosest) {
                parser.deepen()?;
                parser.advance()?;
                let right = parser.tighter_than(binding)?;
                left = parser.operator(name, left.at, vec![left, right])?;
            }
            Ok(left)
        })
    }

    fn operator(&self, name: &'static str, at: u32, operands: Vec<Term>) -> Result<Term> {
        let builtin = builtins::find(name).ok_or_else(|| self.refuse("this operator is unknown", at))?;
        Ok(Term { at, kind: Kind::Operator(builtin, operands) })
    }

    /// A term with no operator at its top.
    pub(super) fn operand(&mut self) -> Result<Term> {
        self.nested(|parser| {
            let at = parser.at();
            let mut term = parser.primary()?;
            loop {
                let kind = if parser.touches(".") || parser.touches("[") {
                    Kind::Reference(Box::new(term), parser.keys()?)
                } else if parser.is("(") && !parser.token.starts_line && term.path().is_some() {
                    let arguments = parser.arguments()?;
                    let is_empty_set = matches!(term.kind, Kind::Name("set")) && arguments.is_empty();
                    if is_empty_set { Kind::Set(arguments) } else { Kind::Call(Box::new(term), arguments) }
                } else {
                    return Ok(term);
                };
                term = Term { at, kind };
            }
        })
    }

    fn primary(&mut self) -> Result<Term> {
        let at = self.at();
        let first = self.token;
        let kind = match first.kind {
            TokenKind::Number => self.number(self.token.at)?,
            TokenKind::Quote => self.string()?,
            TokenKind::Word if self.take("true")? => Kind::Constant(TRUE),
            TokenKind::Word if self.take("false")? => Kind::Constant(FALSE),
            TokenKind::Word if self.take("null")? => Kind::Constant(NULL),
            TokenKind::Word => Kind::Name(self.name()?),
            _ if self.take("[")? => self.array()?,
            _ if self.take("{")? => self.set_or_object()?,
            _ if self.take("(")? => {
                let inner = self.term_or_pair()?;
                self.expect("`)`")?;
                return Ok(inner);
            }
            _ if self.take("-")? => {
                if self.token.kind != TokenKind::Number || self.token.follows_space {
                    let operands = vec![Term { at, kind: Kind::Constant(value::int(0)) }, self.operand()?];
                    return self.operator("minus", at, operands);
                }
                self.number(at as usize)?
            }
            _ => return Err(self.expected("a value")),
        };
        Ok(Term { at, kind })
    }

    fn number(&mut self, start: usize) -> Result<Kind> {
        let has_leading_zero = matches!(self.token.text.as_bytes(), [b'0', b'0'..=b'9', ..]);
        let value = number::parse(&self.source[start..self.token.end()]).filter(|_| !has_leading_zero);
        let value = value.ok_or_else(|| self.refuse("this is not a number", self.at()))?;
        self.advance()?;
        Ok(Kind::Constant(value))
    }

    fn string(&mut self) -> Result<Kind> {
        let quote = self.token;
        let mut parts = Vec::new();
        let mut from = quote.end();
        loop {
            let piece = lexer::piece(self.source, from, &quote).map_err(|fault| self.malformed(fault))?;
            let text = Kind::Constant(self.strings.get(piece.text));
            self.resume_at(piece.end)?;
            if piece.is_last && parts.is_empty() {
                return Ok(text);
            }
            let at = quote.at as u32;
            parts.push(Statement::of(at, Expression::Term(Term { at, kind: text })));
            if piece.is_last {
                return Ok(Kind::Template(parts));
            }
            let part = self.statement()?;
            if part.is_negated || !matches!(part.expression, Expression::Term(_)) {
                return Err(self.refuse("only a value can stand in a template", part.at));
            }
            if !self.is("}") {
                return Err(self.expected("`}`"));
            }
            parts.push(part);
            from = self.token.end();
        }
    }

    /// The `.name` and `[key]` that follow.
    pub(super) fn keys(&mut self) -> Result<Vec<Term>> {
        let mut keys = Vec::new();
        loop {
            if self.touches(".") {
                self.advance()?;
                let at = self.at();
                let name = self.word()?;
                keys.push(Term { at, kind: Kind::Constant(self.strings.get(name)) });
            } else if self.touches("[") {
                self.advance()?;
                keys.push(self.term_or_pair()?);
                self.expect("`]`")?;
            } else {
                return Ok(keys);
            }
        }
    }

    pub(super) fn arguments(&mut self) -> Result<Vec<Term>> {
        self.expect("`(`")?;
        if self.take(")")? {
            return Ok(Vec::new());
        }
        let first = self.operand()?;
        self.rest_of_list(vec![first], "`)`", false)
    }

    fn array(&mut self) -> Result<Kind> {
        if self.take("]")? {
            return Ok(Kind::Array(Vec::new()));
        }
        let head = vec![self.operand()?];
        self.collection(Collection::Array, head)
    }

    fn set_or_object(&mut self) -> Result<Kind> {
        if self.take("}")? {
            return Ok(Kind::Object(Vec::new()));
        }
        let mut first = self.operand()?;
        if !self.is("|") {
            first = self.operations(first, MEMBERSHIP)?;
        }
        if !self.take(":")? {
            return self.collection(Collection::Set, vec![first]);
        }
        let head = vec![first, self.operand()?];
        self.collection(Collection::Object, head)
    }

    /// After the first operand, a bar starts a comprehension if it can, and else is a union.
    fn collection(&mut self, collection: Collection, head: Vec<Term>) -> Result<Kind> {
        let close = if collection == Collection::Array { "`]`" } else { "`}`" };
        let mut as_comprehension = None;
        if self.is("|") {
            let start = self.token;
            match self.advance().and_then(|()| self.body(close.trim_matches('`'))) {
                Ok(body) => return Ok(Kind::Comprehension(collection, head, body)),
                Err(error) if self.is(",") => as_comprehension = Some(error),
                Err(error) => return Err(error),
            }
            self.token = start;
        }
        let items = self.rest_of_list(head, close, collection == Collection::Object);
        let items = items.map_err(|error| as_comprehension.unwrap_or(error))?;
        Ok(match collection {
            Collection::Array => Kind::Array(items),
            Collection::Set => Kind::Set(items),
            Collection::Object => Kind::Object(items),
        })
    }

    /// The last of `items` may still go on with an operator.
    fn rest_of_list(&mut self, mut items: Vec<Term>, close: &'static str, has_keys: bool) -> Result<Vec<Term>> {
        if let Some(last) = items.pop() {
            items.push(self.operations(last, MEMBERSHIP)?);
        }
        while self.take(",")? && !self.is(close.trim_matches('`')) {
            if has_keys {
                items.push(self.term()?);
                self.expect("`:`")?;
            }
            items.push(self.term()?);
        }
        self.expect(close)?;
        Ok(items)
    }
}
