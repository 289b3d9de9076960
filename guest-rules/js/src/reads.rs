//! The parts of `input` that a script can read, where its syntax proves that it can reach no others.
//!
//! Besides by its name, `input` can be had through the global object or through code made at run time. So a script
//! is proven only if all its syntax, and every global that it names, is on a list here. Anything else, also what a
//! later parser or engine adds, gets the whole scope.

use oxc_allocator::Allocator;
use oxc_ast::ast::{Expression, MemberExpression, PropertyKey};
use oxc_ast::{AstKind, AstType};
use oxc_ast_visit::{Visit, walk};

/// From these, only `REFLECTIVE_PROPERTIES` lead to the global object or to a maker of functions.
/// A test of the sandbox walks the engine's own objects to show that.
const SAFE_GLOBALS: [&str; 31] = [
    "Array",
    "BigInt",
    "Boolean",
    "Date",
    "Error",
    "Infinity",
    "Intl",
    "JSON",
    "Map",
    "Math",
    "NaN",
    "Number",
    "RangeError",
    "RegExp",
    "Set",
    "String",
    "SyntaxError",
    "TypeError",
    "_get",
    "_log",
    "console",
    "data",
    "decodeURI",
    "decodeURIComponent",
    "encodeURI",
    "encodeURIComponent",
    "isFinite",
    "isNaN",
    "parseFloat",
    "parseInt",
    "undefined",
];
const SAFE_OF_OBJECT: [&str; 4] = ["keys", "values", "entries", "hasOwn"];
const REFLECTIVE_PROPERTIES: [&str; 6] =
    ["arguments", "callee", "caller", "constructor", "prepareStackTrace", "prototype"];

/// `is_global` says whether the engine has a global of that name. Any other name is the script's own.
pub fn of(source: &str, is_global: impl Fn(&str) -> bool) -> Option<Vec<Vec<String>>> {
    let allocator = Allocator::default();
    let parsed = crate::script::parse(&allocator, source);
    let mut reads =
        Reads { paths: Vec::new(), is_proven: crate::script::is_unambiguous(&parsed), is_global: &is_global };
    reads.visit_program(&parsed.program);
    reads.is_proven.then_some(reads.paths)
}

struct Reads<'g> {
    paths: Vec<Vec<String>>,
    is_proven: bool,
    is_global: &'g dyn Fn(&str) -> bool,
}

/// Syntax that gives a script nothing but what its parts name. Names, keys and calls are judged besides.
fn is_known(syntax: AstType) -> bool {
    use AstType::*;
    let is_statement = matches!(
        syntax,
        Program
            | Directive
            | BlockStatement
            | EmptyStatement
            | ExpressionStatement
            | VariableDeclaration
            | VariableDeclarator
            | IfStatement
            | SwitchStatement
            | SwitchCase
            | DoWhileStatement
            | WhileStatement
            | ForStatement
            | ForInStatement
            | ForOfStatement
            | LabeledStatement
            | LabelIdentifier
            | BreakStatement
            | ContinueStatement
            | ReturnStatement
            | ThrowStatement
            | TryStatement
            | CatchClause
            | CatchParameter
    );
    let is_value = matches!(
        syntax,
        NullLiteral
            | BooleanLiteral
            | NumericLiteral
            | BigIntLiteral
            | StringLiteral
            | RegExpLiteral
            | TemplateLiteral
            | TemplateElement
            | ArrayExpression
            | Elision
            | ObjectExpression
            | ObjectProperty
            | SpreadElement
            | Function
            | ArrowFunctionExpression
            | FormalParameters
            | FormalParameter
            | FormalParameterRest
            | FunctionBody
    );
    let is_operation = matches!(
        syntax,
        IdentifierName
            | IdentifierReference
            | StaticMemberExpression
            | ComputedMemberExpression
            | ChainExpression
            | ParenthesizedExpression
            | CallExpression
            | NewExpression
            | UnaryExpression
            | UpdateExpression
            | BinaryExpression
            | LogicalExpression
            | ConditionalExpression
            | AssignmentExpression
            | SequenceExpression
    );
    let is_binding = matches!(
        syntax,
        BindingIdentifier | ObjectPattern | BindingProperty | ArrayPattern | AssignmentPattern | BindingRestElement
    );
    is_statement || is_value || is_operation || is_binding
}

/// U+FFFD is how the parser spells half a surrogate pair, so such a name may be another than it seems.
pub fn is_safe(property: &str) -> bool {
    !property.starts_with("__") && !REFLECTIVE_PROPERTIES.contains(&property) && !property.contains('\u{fffd}')
}

/// The `b` of `a.b` or `a["b"]`, if that is a safe one.
fn property<'a>(member: &MemberExpression<'a>) -> Option<&'a str> {
    let name = match member {
        MemberExpression::StaticMemberExpression(member) => member.property.name.as_str(),
        MemberExpression::ComputedMemberExpression(member) => match &member.expression {
            Expression::StringLiteral(text) => text.value.as_str(),
            _ => return None,
        },
        MemberExpression::PrivateFieldExpression(_) => return None,
    };
    is_safe(name).then_some(name)
}

/// `["a", "b"]` for `input.a["b"]`.
pub fn path(member: &MemberExpression, input: &str) -> Option<Vec<String>> {
    let name = property(member)?;
    let mut path = match member.object().get_member_expr() {
        Some(parent) => path(parent, input)?,
        None => member.object().is_specific_id(input).then(Vec::new)?,
    };
    path.push(name.to_owned());
    Some(path)
}

impl Reads<'_> {
    fn name(&mut self, name: &str) {
        if name == "input" {
            self.paths.push(Vec::new());
        } else if !SAFE_GLOBALS.contains(&name) {
            self.is_proven &= is_safe(name) && !(self.is_global)(name);
        }
    }

    /// A method gets the object that it was found on as `this`, so it can read all of that.
    fn call(&mut self, callee: &Expression) {
        if let Some(mut path) = callee.get_member_expr().and_then(|member| path(member, "input")) {
            path.pop();
            self.paths.push(path);
        }
    }

    fn key(&mut self, key: &PropertyKey) {
        self.is_proven &= match key {
            PropertyKey::StaticIdentifier(name) => is_safe(&name.name),
            PropertyKey::StringLiteral(text) => is_safe(&text.value),
            PropertyKey::NumericLiteral(_) => true,
            _ => false,
        };
    }
}

impl<'a> Visit<'a> for Reads<'_> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.is_proven &= is_known(node.ty());
        match node {
            AstKind::IdentifierReference(reference) => self.name(&reference.name),
            AstKind::CallExpression(call) => self.call(&call.callee),
            AstKind::BindingProperty(property) => self.key(&property.key),
            _ => {}
        }
    }

    fn visit_member_expression(&mut self, member: &MemberExpression<'a>) {
        if let Some(path) = path(member, "input") {
            return self.paths.push(path);
        }
        let name = property(member);
        if member.object().is_specific_id("Object") && name.is_some_and(|name| SAFE_OF_OBJECT.contains(&name)) {
            return;
        }
        let is_index =
            matches!(member, MemberExpression::ComputedMemberExpression(index) if index.expression.is_number_literal());
        self.is_proven &= is_index || name.is_some();
        walk::walk_member_expression(self, member);
    }
}
