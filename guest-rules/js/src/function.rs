//! A module's rule is whatever function it exports, however that was made. So it is read from that function's own text.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{ArrowFunctionBody, BindingPattern, Expression, FormalParameters, MemberExpression, Statement};
use oxc_ast_visit::{Visit, walk};
use pointsman_contract::source::ModuleKind;

use crate::{reads, script};

pub struct RuleFunction<'a> {
    pub parameters: &'a FormalParameters<'a>,
    pub body: Body<'a>,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Statements(&'a [Statement<'a>]),
    Value(&'a Expression<'a>),
}

/// `None` for the text of anything but a plain function, such as one that is bound.
pub fn parse<'a>(allocator: &'a Allocator, text: &str) -> Option<RuleFunction<'a>> {
    let parsed = script::parse_as(ModuleKind::Es, allocator, allocator.alloc_str(&format!("({text})")));
    let is_sound = script::is_unambiguous(&parsed);
    let program = allocator.alloc(parsed.program);
    let ([Statement::ExpressionStatement(only)], true) = (&program.body[..], is_sound) else {
        return None;
    };
    match only.expression.without_parentheses() {
        Expression::FunctionExpression(function) if !function.generator => Some(RuleFunction {
            parameters: &function.params,
            body: Body::Statements(&function.body.as_ref()?.statements),
        }),
        Expression::ArrowFunctionExpression(arrow) => {
            let body = match &arrow.body {
                ArrowFunctionBody::FunctionBody(body) => Body::Statements(&body.statements),
                value => Body::Value(value.as_expression()?),
            };
            Some(RuleFunction { parameters: &arrow.params, body })
        }
        _ => None,
    }
}

/// The parts of its first argument that a function can read. In QuickJS, nothing outside it can get at that argument
/// unless the function hands it over, so it is enough to look at each use of the parameter.
///
/// `is_inherited` says whether every object has a member of that name, which could be a getter that sees the whole object.
pub fn reads(function: &RuleFunction, is_inherited: impl Fn(&str) -> bool) -> Option<Vec<Vec<String>>> {
    let mut uses = Uses { name: "", paths: Vec::new(), is_proven: true };
    match function.parameters.items.first().map(|first| &first.pattern) {
        Some(BindingPattern::BindingIdentifier(name)) => uses.name = name.name.as_str(),
        Some(pattern) => uses.destructure(pattern, &[]),
        None => uses.is_proven = function.parameters.rest.is_none(),
    }
    uses.visit_formal_parameters(function.parameters);
    match function.body {
        Body::Statements(statements) => statements.iter().for_each(|statement| uses.visit_statement(statement)),
        Body::Value(value) => uses.visit_expression(value),
    }
    let own_part = |path: Vec<String>| path.into_iter().take_while(|name| !is_inherited(name)).collect();
    uses.is_proven.then(|| uses.paths.into_iter().map(own_part).collect())
}

struct Uses<'a> {
    name: &'a str,
    paths: Vec<Vec<String>>,
    is_proven: bool,
}

impl Uses<'_> {
    fn destructure(&mut self, pattern: &BindingPattern, path: &[String]) {
        match pattern {
            BindingPattern::AssignmentPattern(with_default) => self.destructure(&with_default.left, path),
            BindingPattern::ObjectPattern(object) if object.rest.is_none() && !object.properties.is_empty() => {
                for property in &object.properties {
                    match property.key.static_name().filter(|name| !property.computed && reads::is_safe(name)) {
                        Some(name) => self.destructure(&property.value, &[path, &[name.into_owned()]].concat()),
                        None => self.paths.push(path.to_vec()),
                    }
                }
            }
            _ => self.paths.push(path.to_vec()),
        }
    }

    /// A method gets the object that it was found on as `this`, so it can read all of that.
    fn call(&mut self, callee: &Expression) {
        if let Some(mut path) = callee.get_member_expr().and_then(|member| reads::path(member, self.name)) {
            path.pop();
            self.paths.push(path);
        }
    }
}

impl<'a> Visit<'a> for Uses<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IdentifierReference(reference) if reference.name == self.name => self.paths.push(Vec::new()),
            AstKind::IdentifierReference(reference) => {
                self.is_proven &= !["arguments", "eval"].contains(&reference.name.as_str());
            }
            AstKind::CallExpression(call) => self.call(&call.callee),
            AstKind::TaggedTemplateExpression(call) => self.call(&call.tag),
            _ => {}
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        match reads::path(member, self.name) {
            Some(path) => self.paths.push(path),
            None => walk::walk_member_expression(self, member),
        }
    }
}
