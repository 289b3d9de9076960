//! An enum maps numbers back to their names, but not texts. oxc cannot see that a value from another file is a text.

use oxc_allocator::Allocator;
use oxc_ast::ast::{AssignmentTarget, Expression, ExpressionStatement};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, SourceType, Span};

use super::edits::{self, Edit};
use crate::module::Module;

/// Makes `E[E["A"] = value] = "A"` look at the value as it runs.
pub fn without_reversed_text(module: Module) -> Module {
    let allocator = Allocator::default();
    let mut members = Members { source: &module.source, edits: Vec::new() };
    members.visit_program(&module.parse(&allocator, SourceType::mjs()).program);
    let edits = members.edits;
    edits::apply_to_made(module, edits)
}

struct Members<'s> {
    source: &'s str,
    edits: Vec<Edit>,
}

impl Members<'_> {
    fn mend(&mut self, statement: &Expression) -> Option<()> {
        let Expression::AssignmentExpression(outer) = statement else { return None };
        let AssignmentTarget::ComputedMemberExpression(reversed) = &outer.left else { return None };
        let Expression::AssignmentExpression(inner) = &reversed.expression else { return None };
        let [whole, name, member] =
            [reversed.object.span(), outer.right.span(), inner.left.span()].map(|span| span.source_text(self.source));
        if member == format!("{whole}[{name}]") && !inner.right.is_number_literal() {
            self.edits.push((Span::new(outer.span.start, inner.span.start), "typeof (".to_owned()));
            let otherwise = format!(") === \"string\" || ({whole}[{member}] = {name})");
            self.edits.push((Span::new(inner.span.end, outer.span.end), otherwise));
        }
        Some(())
    }
}

impl<'a> Visit<'a> for Members<'_> {
    fn visit_expression_statement(&mut self, statement: &ExpressionStatement<'a>) {
        self.mend(&statement.expression);
        walk::walk_expression_statement(self, statement);
    }
}
