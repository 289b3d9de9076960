//! Which lines of the author's modules have run. Each statement gets a call before it that notes its number.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use guest_runtime::Line;
use javy::quickjs::{Ctx, Function, Result};
use oxc_allocator::{Allocator, Vec as List};
use oxc_ast::AstKind;
use oxc_ast::ast::Statement;
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};
use pointsman_contract::source::ModuleKind;

use crate::script::{self, Edit};

const COUNTER: &str = "__reached__";

#[derive(Default)]
pub struct Coverage {
    /// The sites, in the order of their files.
    sites: Vec<Site>,
}

struct Site {
    file: usize,
    offset: usize,
    is_reached: Cell<bool>,
}

impl Coverage {
    /// The edits that have a module note what it reaches.
    pub fn counters(&mut self, file: usize, source: &str, kind: ModuleKind) -> Vec<Edit> {
        let mut counters = Counters { file, sites: &mut self.sites, openings: Vec::new(), closings: Vec::new() };
        counters.visit_program(&script::parse_as(kind, &Allocator::default(), source).program);
        // Where they meet, what ends comes before what starts, and an inner part ends before an outer.
        let mut edits: Vec<_> = counters.closings.into_iter().rev().chain(counters.openings).collect();
        edits.sort_by_key(|(span, _)| span.start);
        edits
    }

    pub fn install(self: &Rc<Self>, ctx: &Ctx<'_>) -> Result<()> {
        let coverage = Rc::clone(self);
        let note = move |site: usize| coverage.sites.get(site).into_iter().for_each(|site| site.is_reached.set(true));
        ctx.globals().set(COUNTER, Function::new(ctx.clone(), note)?)
    }

    /// A line is reached if all that starts on it is. `lines_at` gives the line of each offset in a file.
    pub fn lines(&self, lines_at: impl Fn(usize, &[usize]) -> Vec<u32>) -> Vec<Line> {
        let mut lines = BTreeMap::new();
        for sites in self.sites.chunk_by(|left, right| left.file == right.file) {
            let offsets: Vec<_> = sites.iter().map(|site| site.offset).collect();
            for (site, line) in sites.iter().zip(lines_at(sites[0].file, &offsets)) {
                *lines.entry((site.file as u32, line)).or_insert(true) &= site.is_reached.get();
            }
        }
        lines.into_iter().map(|((module, number), reached)| Line { module, number, reached }).collect()
    }
}

struct Counters<'c> {
    file: usize,
    sites: &'c mut Vec<Site>,
    openings: Vec<Edit>,
    closings: Vec<Edit>,
}

impl Counters<'_> {
    fn count(&mut self, span: Span, [before, between, after]: [&'static str; 3]) {
        let call = format!("{before}{COUNTER}({}){between}", self.sites.len());
        self.openings.push((Span::empty(span.start), call.into()));
        self.closings.push((Span::empty(span.end), after.into()));
        self.sites.push(Site { file: self.file, offset: span.start as usize, is_reached: Cell::new(false) });
    }

    /// The lone statement of a branch or a loop needs braces to take a second.
    fn count_body(&mut self, body: &Statement) {
        if !matches!(body, Statement::BlockStatement(_)) {
            self.count(body.span(), ["{", ";", "}"]);
        }
    }
}

impl<'a> Visit<'a> for Counters<'_> {
    fn visit_statements(&mut self, statements: &List<'a, Statement<'a>>) {
        for statement in statements {
            let only_declares = matches!(statement, Statement::FunctionDeclaration(_) | Statement::EmptyStatement(_));
            if !only_declares && !statement.is_module_declaration() {
                self.count(statement.span(), [";", ";", ""]);
            }
            walk::walk_statement(self, statement);
        }
    }

    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IfStatement(branch) => {
                [Some(&branch.consequent), branch.alternate.as_ref()]
                    .into_iter()
                    .flatten()
                    .for_each(|arm| self.count_body(arm));
            }
            AstKind::ForStatement(own) => self.count_body(&own.body),
            AstKind::ForInStatement(own) => self.count_body(&own.body),
            AstKind::ForOfStatement(own) => self.count_body(&own.body),
            AstKind::WhileStatement(own) => self.count_body(&own.body),
            AstKind::ArrowFunctionExpression(arrow) => {
                arrow.body.as_expression().into_iter().for_each(|value| self.count(value.span(), ["(", ",", ")"]));
            }
            _ => {}
        }
    }
}
