//! The user's source, the text that QuickJS is given, and the way back from one to the other.
//!
//! A script has a completion value but no `return`; a function has it the other way round. A rule
//! has both, so `return x` becomes `{ x; break }` out of a block that holds the whole script.

use std::borrow::Cow;

use guest_runtime::{Failure, FailureKind, Place, place_at};
use oxc_allocator::Allocator;
use oxc_ast::ast::{ArrowFunctionExpression, Function, ReturnStatement, ThrowStatement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;

#[derive(Default)]
pub struct Script {
    source: String,
    /// In source order, and apart.
    edits: Vec<(Span, &'static str)>,
}

pub fn parse<'a>(allocator: &'a Allocator, source: &'a str) -> ParserReturn<'a> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    Parser::new(allocator, source, SourceType::script()).with_options(options).parse()
}

impl Script {
    pub fn new(source: String) -> Self {
        Self { source, edits: Vec::new() }
    }

    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn text(&self) -> Cow<'_, str> {
        if self.edits.is_empty() {
            return Cow::Borrowed(&self.source);
        }
        let mut text = String::new();
        let mut copied = 0;
        for (span, replacement) in &self.edits {
            text.extend([&self.source[copied..span.start as usize], replacement]);
            copied = span.end as usize;
        }
        Cow::Owned(text + &self.source[copied..])
    }

    /// Fails on a syntax error, which this parser places better than QuickJS does.
    pub fn allow_top_level_return(&mut self) -> Result<(), Failure> {
        let allocator = Allocator::default();
        let parsed = parse(&allocator, &self.source);
        if let Some(error) = parsed.diagnostics.first() {
            let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
            let message = format!("SyntaxError: {}", error.message);
            let place = place_at(0, &self.source, offset);
            return Err(Failure::new(FailureKind::Compile, message).at(Some(place)));
        }
        let mut returns = ReturnEdits(Vec::new());
        returns.visit_program(&parsed.program);
        if let Some(first) = parsed.program.body.first().filter(|_| !returns.0.is_empty()) {
            self.edits.push((Span::empty(first.span().start), ";__rule__:{"));
            self.edits.append(&mut returns.0);
            self.edits.push((Span::empty(self.source.len() as u32), "\n}"));
        }
        Ok(())
    }

    /// The user's place for a line and byte column of `text()`.
    pub fn place(&self, line: usize, column: usize) -> Place {
        let text = self.text();
        let lines_before = text.split_inclusive('\n').take(line.saturating_sub(1));
        // QuickJS counts the first line's columns from 0, though it never says less than 1.
        let column = column + usize::from(line == 1 && column > 1);
        let mut offset = lines_before.map(str::len).sum::<usize>() + column.saturating_sub(1);
        for (span, replacement) in &self.edits {
            let start = span.start as usize;
            if offset < start {
                break;
            }
            offset = match offset.checked_sub(start + replacement.len()) {
                Some(beyond) => span.end as usize + beyond,
                None => return place_at(0, &self.source, start),
            };
        }
        place_at(0, &self.source, offset)
    }

    /// A thrown string has no stack trace, so look for the one `throw` that it can have come from.
    pub fn place_of_throw(&self, message: &str) -> Option<Place> {
        let allocator = Allocator::default();
        let mut throws = Throws(Vec::new());
        throws.visit_program(&parse(&allocator, &self.source).program);
        if throws.0.len() > 1 {
            throws.0.retain(|span| span.source_text(&self.source).contains(message));
        }
        let [only] = throws.0[..] else { return None };
        Some(place_at(0, &self.source, only.start as usize))
    }
}

struct ReturnEdits(Vec<(Span, &'static str)>);

impl<'a> Visit<'a> for ReturnEdits {
    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        let whole = statement.span;
        match statement.argument.as_ref().map(GetSpan::span) {
            Some(value) => self.0.extend([
                (Span::new(whole.start, value.start), "{("),
                (Span::new(value.end, whole.end), ");break __rule__}"),
            ]),
            None => self.0.push((whole, "{void 0;break __rule__}")),
        }
    }

    fn visit_function(&mut self, _: &Function<'a>, _: ScopeFlags) {}

    fn visit_arrow_function_expression(&mut self, _: &ArrowFunctionExpression<'a>) {}
}

struct Throws(Vec<Span>);

impl<'a> Visit<'a> for Throws {
    fn visit_throw_statement(&mut self, statement: &ThrowStatement<'a>) {
        self.0.push(statement.span);
        walk::walk_throw_statement(self, statement);
    }
}
