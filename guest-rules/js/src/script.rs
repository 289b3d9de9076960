//! The user's source, the text that QuickJS is given, and the way back from one to the other.
//!
//! A script has a completion value but no `return`; a function has it the other way round. A rule
//! has both, so `return x` becomes `{ x; break }` out of a block that holds the whole script.

use std::borrow::Cow;

use guest_runtime::{Failure, FailureKind, place_at};
use oxc_allocator::Allocator;
use oxc_ast::ast::{ArrowFunctionExpression, Function, ReturnStatement, ThrowStatement};
use oxc_ast_visit::{Visit, walk};
use oxc_parser::{ParseOptions, Parser, ParserReturn};
use oxc_span::{GetSpan, SourceType, Span};
use oxc_syntax::scope::ScopeFlags;
use pointsman_contract::source::ModuleKind;

use crate::helpers::Thrown;
use crate::quickjs::{self, SCRIPT_NAME};

pub struct Script {
    source: String,
    /// The edits, in the order of the source. No two overlap.
    edits: Vec<Edit>,
}

/// A part of the source, and the text that takes its place.
pub type Edit = (Span, Cow<'static, str>);

pub fn parse<'a>(allocator: &'a Allocator, source: &'a str) -> ParserReturn<'a> {
    let options = ParseOptions { allow_return_outside_function: true, ..ParseOptions::default() };
    Parser::new(allocator, source, SourceType::script()).with_options(options).parse()
}

pub fn parse_as<'a>(kind: ModuleKind, allocator: &'a Allocator, source: &'a str) -> ParserReturn<'a> {
    if kind == ModuleKind::Es {
        Parser::new(allocator, source, SourceType::mjs()).parse()
    } else {
        parse(allocator, source)
    }
}

/// Whether QuickJS is sure to read it in the same way. Two parsers need not agree on where an HTML comment is one.
pub fn is_unambiguous(parsed: &ParserReturn) -> bool {
    let source = parsed.program.source_text;
    parsed.diagnostics.is_empty() && !source.contains("<!--") && !source.contains("-->")
}

/// The first, which this parser places better than QuickJS does.
fn check_syntax(parsed: &ParserReturn) -> Result<(), Failure> {
    let Some(error) = parsed.diagnostics.first() else { return Ok(()) };
    let offset = error.labels.first().map_or(0, |label| label.offset() as usize);
    let place = place_at(0, parsed.program.source_text, offset);
    Err(Failure::new(FailureKind::Compile, format!("SyntaxError: {}", error.message)).at(Some(place)))
}

impl Script {
    pub fn new(source: String, edits: Vec<Edit>) -> Self {
        Self { source, edits }
    }

    pub fn into_source(self) -> String {
        self.source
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
            text.extend([&self.source[copied..span.start as usize], replacement.as_ref()]);
            copied = span.end as usize;
        }
        Cow::Owned(text + &self.source[copied..])
    }

    /// Whether it has an `import` or `export` statement. Fails if it has one before a syntax error.
    pub fn is_a_module(&self) -> Result<bool, Failure> {
        if !self.source.contains("import") && !self.source.contains("export") {
            return Ok(false);
        }
        let allocator = Allocator::default();
        let parsed = parse_as(ModuleKind::Es, &allocator, &self.source);
        let is_a_module = parsed.module_record.has_module_syntax;
        if is_a_module { check_syntax(&parsed).map(|()| true) } else { Ok(false) }
    }

    /// Fails on a syntax error.
    pub fn allow_top_level_return(&mut self) -> Result<(), Failure> {
        let allocator = Allocator::default();
        let parsed = parse(&allocator, &self.source);
        check_syntax(&parsed)?;
        let mut returns = ReturnEdits(Vec::new());
        returns.visit_program(&parsed.program);
        if let Some(first) = parsed.program.body.first().filter(|_| !returns.0.is_empty()) {
            self.edits.push((Span::empty(first.span().start), ";__rule__:{".into()));
            self.edits.extend(returns.0.into_iter().map(|(span, text)| (span, text.into())));
            self.edits.push((Span::empty(self.source.len() as u32), "\n}".into()));
        }
        Ok(())
    }

    /// The offset in the source for a line and byte column of `text()`.
    pub fn offset(&self, line: usize, column: usize) -> usize {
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
                None => return start,
            };
        }
        offset
    }

    /// The source from this offset up to the next edit.
    pub fn unedited_from(&self, offset: usize) -> &str {
        let next = self.edits.iter().map(|(span, _)| span.start as usize).find(|start| *start > offset);
        self.source.get(offset..next.unwrap_or(self.source.len())).unwrap_or_default()
    }

    pub fn failure(&self, kind: FailureKind, thrown: Thrown) -> Failure {
        let offset = match quickjs::frames(&thrown.stack).find(|frame| frame.file.as_bytes() == SCRIPT_NAME.to_bytes())
        {
            Some(frame) => Some(self.offset(frame.line, frame.column)),
            None => find_throw([(0, parse(&Allocator::default(), &self.source))], &thrown.message).map(|(_, at)| at),
        };
        Failure::new(kind, thrown.message).at(offset.map(|offset| place_at(0, &self.source, offset)))
    }
}

/// A thrown string has no stack trace, so look for the one `throw` that it can have come from: its file and offset.
pub fn find_throw<'a>(
    files: impl IntoIterator<Item = (usize, ParserReturn<'a>)>,
    message: &str,
) -> Option<(usize, usize)> {
    let mut found = Vec::new();
    for (file, parsed) in files {
        let mut throws = Throws(Vec::new());
        throws.visit_program(&parsed.program);
        found.extend(throws.0.iter().map(|span| (file, span.start, span.source_text(parsed.program.source_text))));
    }
    if found.len() > 1 {
        found.retain(|(.., text)| text.contains(message));
    }
    let [(file, offset, _)] = found[..] else { return None };
    Some((file, offset as usize))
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
