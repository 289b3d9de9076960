//! Tells a statement that only sets a package up from one that keeps what a package returns.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{Argument, ArrowFunctionBody, Expression};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::files::File;
use crate::quickjs::Frame;
use crate::script;

/// Whether this call stands in a statement that drops the result of every call in it.
pub fn drops_its_results(file: &File, frame: &Frame) -> bool {
    let allocator = Allocator::default();
    let offset = file.script.offset(frame.line, frame.column) as u32;
    let mut innermost = Innermost { offset, drops: false };
    innermost.visit_program(&script::parse_as(file.linked.kind, &allocator, file.script.source()).program);
    innermost.drops
}

struct Innermost {
    offset: u32,
    drops: bool,
}

impl<'a> Visit<'a> for Innermost {
    fn enter_node(&mut self, node: AstKind<'a>) {
        if node.is_statement() && (node.span().start..node.span().end).contains(&self.offset) {
            self.drops = matches!(node, AstKind::ExpressionStatement(own) if is_dropped_call(&own.expression));
        }
    }
}

/// Whether it is a call whose result is dropped, as in `a.b(c)`, `a.b(c).d(e)` and `[c, e].forEach((own) => a.b(own))`.
fn is_dropped_call(expression: &Expression) -> bool {
    let Expression::CallExpression(call) = expression.without_parentheses() else { return false };
    let method = call.callee.get_member_expr();
    let is_for_each = method.is_some_and(|method| method.static_property_name() == Some("forEach"));
    let is_sound = |argument: &Argument| match argument {
        Argument::ArrowFunctionExpression(arrow) if is_for_each => match &arrow.body {
            ArrowFunctionBody::FunctionBody(_) => true,
            value => value.as_expression().is_some_and(is_dropped_call),
        },
        other => other.as_expression().is_some_and(calls_nothing),
    };
    let receiver = method.map_or(&call.callee, |method| method.object());
    (calls_nothing(receiver) || !is_for_each && is_dropped_call(receiver)) && call.arguments.iter().all(is_sound)
}

fn calls_nothing(expression: &Expression) -> bool {
    struct Calls(bool);
    impl<'a> Visit<'a> for Calls {
        fn enter_node(&mut self, node: AstKind<'a>) {
            self.0 |= matches!(
                node,
                AstKind::CallExpression(_)
                    | AstKind::NewExpression(_)
                    | AstKind::TaggedTemplateExpression(_)
                    | AstKind::AssignmentExpression(_)
            );
        }
    }
    let mut calls = Calls(false);
    calls.visit_expression(expression);
    !calls.0
}
