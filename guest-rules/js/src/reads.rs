//! The parts of `input` that a script can read, where its syntax proves that it can reach no others.
//!
//! Besides by its name, `input` can be had through the global object or through code made at run time.
//! Every way to those starts at one of the names below, or at a property whose name is computed.

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{Expression, MemberExpression, PropertyKey};
use oxc_ast_visit::{Visit, walk};

const REFLECTIVE_GLOBALS: [&str; 7] = ["eval", "Function", "globalThis", "Reflect", "Proxy", "Object", "_exact"];
const REFLECTIVE_PROPERTIES: [&str; 5] = ["constructor", "prototype", "prepareStackTrace", "caller", "callee"];
const HARMLESS_OF_OBJECT: [&str; 4] = ["keys", "values", "entries", "hasOwn"];

pub fn of(source: &str) -> Option<Vec<Vec<String>>> {
    let allocator = Allocator::default();
    let parsed = crate::script::parse(&allocator, source);
    let mut reads = Reads { paths: Vec::new(), is_proven: parsed.diagnostics.is_empty() };
    reads.visit_program(&parsed.program);
    reads.is_proven.then_some(reads.paths)
}

struct Reads {
    paths: Vec<Vec<String>>,
    is_proven: bool,
}

fn is_reflective(property: &str) -> bool {
    property.starts_with("__") || REFLECTIVE_PROPERTIES.contains(&property)
}

/// `["a", "b"]` for `input.a["b"]`.
fn path(member: &MemberExpression) -> Option<Vec<String>> {
    let name = member.static_property_name().filter(|name| !is_reflective(name) && !name.contains('\u{fffd}'))?;
    let mut path = match member.object().get_member_expr() {
        Some(parent) => path(parent)?,
        None => member.object().is_specific_id("input").then(Vec::new)?,
    };
    path.push(name.to_string());
    Some(path)
}

impl<'a> Reads {
    /// A method gets the object that it was found on as `this`, so it can read all of that.
    fn method(&mut self, callee: &Expression<'a>) {
        if let Some(mut path) = callee.get_member_expr().and_then(path) {
            path.pop();
            self.paths.push(path);
        }
    }

    fn key(&mut self, key: &PropertyKey<'a>) {
        self.is_proven &= key.static_name().is_some_and(|name| !is_reflective(&name));
    }
}

impl<'a> Visit<'a> for Reads {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::IdentifierReference(name) if name.name == "input" => self.paths.push(Vec::new()),
            AstKind::IdentifierReference(name) => {
                self.is_proven &= !REFLECTIVE_GLOBALS.contains(&name.name.as_str()) && !is_reflective(&name.name);
            }
            AstKind::CallExpression(call) => self.method(&call.callee),
            AstKind::TaggedTemplateExpression(template) => self.method(&template.tag),
            AstKind::BindingProperty(property) => self.key(&property.key),
            AstKind::AssignmentTargetPropertyProperty(property) => self.key(&property.name),
            AstKind::ThisExpression(_)
            | AstKind::WithStatement(_)
            | AstKind::Class(_)
            | AstKind::ImportExpression(_) => {
                self.is_proven = false;
            }
            _ => {}
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        let name = member.static_property_name();
        if let Some(path) = path(member) {
            return self.paths.push(path);
        } else if member.object().is_specific_id("Object")
            && name.is_some_and(|name| HARMLESS_OF_OBJECT.contains(&name))
        {
            return;
        }
        let is_index =
            matches!(member, MemberExpression::ComputedMemberExpression(index) if index.expression.is_number_literal());
        self.is_proven &= is_index || name.is_some_and(|name| !is_reflective(name));
        walk::walk_member_expression(self, member);
    }
}
