//! Says what flows where in one module.

use std::collections::BTreeMap;

use oxc_ast::ast::{
    Argument, ArrowFunctionExpression, AssignmentExpression, AssignmentTarget, BindingPattern, CallExpression,
    ChainElement, ExportDefaultDeclaration, ExportDefaultDeclarationKind, Expression, ForOfStatement, ForStatementLeft,
    FormalParameters, Function, IdentifierReference, IfStatement, MemberExpression, UnaryOperator, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{ScopeFlags, Scoping, SymbolId};
use oxc_span::GetSpan;
use pointsman_contract::source::{Holder, Step, Trace};

use super::calls::{Calls, Name};

/// Through these, the scope can be had without its name.
const WAYS_ROUND: [&str; 4] = ["_exact", "arguments", "eval", "globalThis"];

pub struct Tracer<'t> {
    trace: &'t mut Trace,
    calls: &'t mut Calls,
    scoping: &'t Scoping,
    module: usize,
    /// In a script, `input` is a global.
    is_script: bool,
    variables: BTreeMap<SymbolId, Holder>,
}

/// What a list's method gives.
enum Gives {
    SomeItems,
    OneItem,
    Other,
}

/// For a method of lists whose use of the items is known: which of its callback's arguments are items, and its result.
fn list_method(name: &str) -> Option<(&'static [bool], Gives)> {
    Some(match name {
        "map" | "flatMap" | "forEach" | "some" | "every" | "findIndex" | "findLastIndex" => (&[true], Gives::Other),
        "filter" => (&[true], Gives::SomeItems),
        "find" | "findLast" => (&[true], Gives::OneItem),
        "reduce" | "reduceRight" => (&[false, true], Gives::Other),
        "sort" | "toSorted" => (&[true, true], Gives::SomeItems),
        "slice" | "reverse" | "toReversed" => (&[], Gives::SomeItems),
        "at" => (&[], Gives::OneItem),
        _ => return None,
    })
}

impl<'t> Tracer<'t> {
    pub fn new(
        trace: &'t mut Trace,
        calls: &'t mut Calls,
        scoping: &'t Scoping,
        module: usize,
        is_script: bool,
    ) -> Self {
        Self { trace, calls, scoping, module, is_script, variables: BTreeMap::new() }
    }

    fn variable(&mut self, symbol: SymbolId) -> Holder {
        *self.variables.entry(symbol).or_insert_with(|| self.trace.holder())
    }

    fn symbol(&self, reference: &IdentifierReference) -> Option<SymbolId> {
        self.scoping.get_reference(reference.reference_id.get()?).symbol_id()
    }

    fn step(&mut self, from: Holder, name: Option<&str>, place: &impl GetSpan) -> Holder {
        let name = name.filter(|name| name.parse::<u32>().is_err());
        let step = name.map_or(Step::Each, |name| Step::Member(name.to_owned()));
        self.trace.step(from, step, self.module, place.span().start as usize)
    }

    /// What an expression holds, where its use is followed or only tests it.
    fn value(&mut self, expression: &Expression) -> Holder {
        match expression.without_parentheses() {
            Expression::Identifier(reference) => return self.reference(reference),
            Expression::CallExpression(call) => return self.call(call),
            Expression::ChainExpression(chain) => match &chain.expression {
                ChainElement::CallExpression(call) => return self.call(call),
                other => return other.as_member_expression().map_or(Trace::OTHER, |member| self.member(member)),
            },
            Expression::LogicalExpression(logic) if logic.operator.is_and() => {
                self.value(&logic.left);
                return self.value(&logic.right);
            }
            Expression::LogicalExpression(logic) => return self.either(&logic.left, &logic.right),
            Expression::ConditionalExpression(choice) => {
                self.value(&choice.test);
                return self.either(&choice.consequent, &choice.alternate);
            }
            Expression::UnaryExpression(test)
                if matches!(test.operator, UnaryOperator::LogicalNot | UnaryOperator::Typeof) =>
            {
                self.value(&test.argument);
            }
            Expression::BinaryExpression(test) if test.operator.is_equality() => {
                _ = self.either(&test.left, &test.right)
            }
            // As a default, one of these has no member that could be meant.
            Expression::ObjectExpression(object) if object.properties.is_empty() => return self.trace.holder(),
            Expression::ArrayExpression(list) if list.elements.is_empty() => return self.trace.holder(),
            other => match other.as_member_expression() {
                Some(member) => return self.member(member),
                None => walk::walk_expression(self, other),
            },
        }
        Trace::OTHER
    }

    fn either(&mut self, left: &Expression, right: &Expression) -> Holder {
        let either = self.trace.holder();
        for value in [self.value(left), self.value(right)] {
            self.trace.flow(value, either);
        }
        either
    }

    fn reference(&mut self, reference: &IdentifierReference) -> Holder {
        match self.symbol(reference) {
            Some(symbol) => self.variable(symbol),
            None if self.is_script && reference.name == "input" => Trace::SCOPE,
            None => {
                if WAYS_ROUND.contains(&reference.name.as_str()) {
                    self.trace.escape(Trace::SCOPE);
                }
                Trace::OTHER
            }
        }
    }

    fn member(&mut self, member: &MemberExpression) -> Holder {
        let object = self.value(member.object());
        match member {
            MemberExpression::StaticMemberExpression(own) => self.step(object, Some(&own.property.name), &own.property),
            MemberExpression::ComputedMemberExpression(own) => {
                self.visit_expression(&own.expression);
                self.step(object, member.static_property_name(), &own.expression)
            }
            MemberExpression::PrivateFieldExpression(_) => Trace::OTHER,
        }
    }

    /// What a function is known by, if this names one or writes one out.
    fn function_name(&self, expression: &Expression) -> Option<Name> {
        match expression.without_parentheses() {
            Expression::Identifier(reference) => Some(Name::Symbol(self.module, self.symbol(reference)?)),
            function if function.is_function() => Some(Name::Literal(self.module, function.span().start)),
            _ => None,
        }
    }

    fn call(&mut self, call: &CallExpression) -> Holder {
        if let Some(method) = call.callee.get_member_expr() {
            return self.method_call(method, call);
        }
        self.visit_expression(&call.callee);
        let arguments = call.arguments.iter().map(Argument::as_expression).collect::<Option<Vec<_>>>();
        match self.function_name(&call.callee).zip(arguments) {
            Some((name, arguments)) => {
                let arguments = arguments.into_iter().map(|argument| self.value(argument)).collect();
                self.calls.call(name, arguments);
            }
            None => self.visit_arguments(&call.arguments),
        }
        Trace::OTHER
    }

    fn method_call(&mut self, method: &MemberExpression, call: &CallExpression) -> Holder {
        let object = self.value(method.object());
        self.visit_arguments(&call.arguments);
        if let MemberExpression::ComputedMemberExpression(own) = method {
            self.visit_expression(&own.expression);
        }
        let callback = call.arguments.first().and_then(|first| self.function_name(first.as_expression()?));
        let known = method.static_property_name().and_then(list_method);
        let Some((takes_items, gives)) = known.filter(|(takes_items, _)| takes_items.is_empty() || callback.is_some())
        else {
            self.trace.escape(object);
            return Trace::OTHER;
        };
        let item = self.step(object, None, method);
        if let Some(callback) = callback {
            self.calls
                .call(callback, takes_items.iter().map(|is_item| if *is_item { item } else { Trace::OTHER }).collect());
        }
        match gives {
            Gives::SomeItems => object,
            Gives::OneItem => item,
            Gives::Other => Trace::OTHER,
        }
    }

    fn bind(&mut self, pattern: &BindingPattern, value: Holder) {
        let rest = match pattern {
            BindingPattern::BindingIdentifier(name) => {
                let variable = name.symbol_id.get().map_or(Trace::OTHER, |symbol| self.variable(symbol));
                return self.trace.flow(value, variable);
            }
            BindingPattern::AssignmentPattern(own) => {
                let value = self.or_default(value, Some(&own.right));
                return self.bind(&own.left, value);
            }
            BindingPattern::ObjectPattern(object) => {
                for property in &object.properties {
                    self.visit_property_key(&property.key);
                    let member = self.step(value, property.key.static_name().as_deref(), &property.key);
                    self.bind(&property.value, member);
                }
                &object.rest
            }
            BindingPattern::ArrayPattern(list) => {
                let item = self.step(value, None, pattern);
                list.elements.iter().flatten().for_each(|element| self.bind(element, item));
                &list.rest
            }
        };
        rest.iter().for_each(|rest| self.bind(&rest.argument, value));
    }

    fn or_default(&mut self, value: Holder, default: Option<&Expression>) -> Holder {
        let Some(default) = default else { return value };
        let [either, default] = [self.trace.holder(), self.value(default)];
        self.trace.flow(value, either);
        self.trace.flow(default, either);
        either
    }

    fn define(&mut self, start: u32, parameters: &FormalParameters) {
        let mut given = Vec::new();
        for parameter in &parameters.items {
            let argument = self.trace.holder();
            let value = self.or_default(argument, parameter.initializer.as_deref());
            self.bind(&parameter.pattern, value);
            given.push(argument);
        }
        if parameters.rest.is_none() {
            self.calls.define(Name::Literal(self.module, start), given);
        }
    }
}

impl<'a> Visit<'a> for Tracer<'_> {
    /// Notes any use that the other methods do not follow.
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        let value = self.value(expression);
        self.trace.escape(value);
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        let Some(init) = &declarator.init else { return };
        let symbol = declarator.id.get_binding_identifier().and_then(|name| name.symbol_id.get());
        if let Some((symbol, function)) =
            symbol.filter(|own| !self.scoping.symbol_is_mutated(*own)).zip(self.function_name(init))
        {
            self.calls.alias(Name::Symbol(self.module, symbol), function);
        }
        let value = self.value(init);
        self.bind(&declarator.id, value);
    }

    fn visit_assignment_expression(&mut self, assignment: &AssignmentExpression<'a>) {
        let value = self.value(&assignment.right);
        let variable = match &assignment.left {
            AssignmentTarget::AssignmentTargetIdentifier(name) => self.reference(name),
            _ => Trace::OTHER,
        };
        self.trace.flow(value, variable);
        if variable == Trace::OTHER {
            self.trace.escape(value);
        }
        if let Some(member) = assignment.left.as_member_expression() {
            member.static_property_name().into_iter().for_each(|name| self.trace.write(name));
            self.value(member.object());
        }
    }

    fn visit_for_of_statement(&mut self, statement: &ForOfStatement<'a>) {
        let list = self.value(&statement.right);
        let item = self.step(list, None, &statement.right);
        match &statement.left {
            ForStatementLeft::VariableDeclaration(own) => {
                own.declarations.iter().for_each(|own| self.bind(&own.id, item))
            }
            _ => self.trace.escape(item),
        }
        self.visit_statement(&statement.body);
    }

    fn visit_if_statement(&mut self, branch: &IfStatement<'a>) {
        self.value(&branch.test);
        [Some(&branch.consequent), branch.alternate.as_ref()]
            .into_iter()
            .flatten()
            .for_each(|arm| self.visit_statement(arm));
    }

    fn visit_function(&mut self, function: &Function<'a>, _: ScopeFlags) {
        if let Some(symbol) = function.id.as_ref().and_then(|name| name.symbol_id.get()) {
            self.calls.alias(Name::Symbol(self.module, symbol), Name::Literal(self.module, function.span.start));
        }
        self.define(function.span.start, &function.params);
        function.body.iter().for_each(|body| self.visit_function_body(body));
    }

    fn visit_arrow_function_expression(&mut self, arrow: &ArrowFunctionExpression<'a>) {
        self.define(arrow.span.start, &arrow.params);
        self.visit_arrow_function_body(&arrow.body);
    }

    fn visit_export_default_declaration(&mut self, export: &ExportDefaultDeclaration<'a>) {
        let function = match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(own) => Some(Name::Literal(self.module, own.span.start)),
            other => other.as_expression().and_then(|value| self.function_name(value)),
        };
        function
            .into_iter()
            .for_each(|function| self.calls.alias(Name::Export(self.module, "default".to_owned()), function));
        walk::walk_export_default_declaration(self, export);
    }
}
