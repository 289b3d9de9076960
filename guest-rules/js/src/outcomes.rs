//! Every tag that a script can return, read from its syntax. Where the syntax does not show them
//! all, the answer is `None`: never a guess.

use std::collections::{BTreeMap, BTreeSet};

use guest_runtime::Outcome;
use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    ArrayExpressionElement, AssignmentOperator, AssignmentTarget, Expression, ForStatementLeft, Statement, SwitchCase,
    UnaryOperator,
};
use oxc_ast_visit::Visit;

use crate::function::{Body, RuleFunction};

/// Through any of these, a variable can change without being named.
const ESCAPES: [&str; 7] = ["eval", "globalThis", "Function", "constructor", "prototype", "__proto__", "Reflect"];

pub fn of(source: &str) -> Option<Vec<Outcome>> {
    let allocator = Allocator::default();
    let parsed = crate::script::parse(&allocator, source);
    let mut survey = Survey::default();
    survey.visit_program(&parsed.program);
    if !parsed.diagnostics.is_empty() {
        return None;
    }
    let mut reader = Reader { survey: &survey, outcomes: Vec::new(), reads: BTreeMap::new() };
    // The parser takes a script's leading strings for directives, but the last still gives a value.
    if !reader.completion(&parsed.program.body)?
        && let Some(directive) = parsed.program.directives.last()
    {
        reader.add(&[&directive.expression.value]);
    }
    survey.returned.iter().try_for_each(|value| reader.value(value))?;
    reader.finish()
}

/// The same for a module's function.
pub fn of_function(function: &RuleFunction) -> Option<Vec<Outcome>> {
    let mut survey = Survey::default();
    survey.visit_formal_parameters(function.parameters);
    let statements = match function.body {
        Body::Statements(statements) => statements,
        Body::Value(value) => {
            survey.returned.push(value);
            survey.visit_expression(value);
            &[]
        }
    };
    statements.iter().for_each(|statement| survey.visit_statement(statement));
    let mut reader = Reader { survey: &survey, outcomes: Vec::new(), reads: BTreeMap::new() };
    survey.returned.iter().try_for_each(|value| reader.value(value))?;
    // Any other name may be the module's, which code that we have not read can change.
    let declares = |statement: &Statement, name: &str| {
        matches!(statement, Statement::VariableDeclaration(declaration)
            if declaration.declarations.iter().any(|own| own.id.get_identifier_name().is_some_and(|own| own == name)))
    };
    let are_local = reader.reads.keys().all(|name| statements.iter().any(|statement| declares(statement, name)));
    reader.finish().filter(|_| are_local)
}

#[derive(Default)]
struct Variable<'a> {
    mentions: usize,
    known_mentions: usize,
    /// What is assigned to it or pushed onto it.
    values: Vec<&'a Expression<'a>>,
    /// Whether its list can grow or shrink after it is written out.
    changes: bool,
}

#[derive(Default)]
struct Survey<'a> {
    variables: BTreeMap<&'a str, Variable<'a>>,
    returned: Vec<&'a Expression<'a>>,
    breaks: Vec<u32>,
    function_depth: usize,
    escapes: bool,
}

impl<'a> Survey<'a> {
    fn known(&mut self, name: &'a str, values: impl IntoIterator<Item = &'a Expression<'a>>) {
        let variable = self.variables.entry(name).or_default();
        variable.known_mentions += 1;
        variable.values.extend(values);
    }

    fn mention(&mut self, name: &'a str) {
        self.escapes |= ESCAPES.contains(&name);
        self.variables.entry(name).or_default().mentions += 1;
    }

    /// A loop's variable gets values that no assignment shows, so it has one mention too many.
    fn loop_variable(&mut self, left: &'a ForStatementLeft<'a>) {
        if let ForStatementLeft::VariableDeclaration(declaration) = left {
            let declarators = declaration.declarations.iter();
            for name in declarators.filter_map(|declarator| declarator.id.get_binding_identifier()) {
                self.mention(name.name.as_str());
            }
        }
    }

    /// Only as a whole statement: elsewhere an assignment's value is a second name for the list.
    fn statement(&mut self, expression: &'a Expression<'a>) -> Option<()> {
        match expression {
            Expression::AssignmentExpression(assignment) if assignment.operator == AssignmentOperator::Assign => {
                let AssignmentTarget::AssignmentTargetIdentifier(target) = &assignment.left else {
                    return None;
                };
                self.known(target.name.as_str(), [&assignment.right]);
            }
            Expression::CallExpression(call) => {
                let Expression::StaticMemberExpression(member) = &call.callee else { return None };
                let list = member.object.get_identifier_reference()?;
                let pushed: Option<Vec<_>> = call.arguments.iter().map(|argument| argument.as_expression()).collect();
                if member.property.name == "push" {
                    self.known(list.name.as_str(), pushed?);
                    self.variables.entry(list.name.as_str()).or_default().changes = true;
                }
            }
            _ => {}
        }
        Some(())
    }
}

impl<'a> Visit<'a> for Survey<'a> {
    fn enter_node(&mut self, node: AstKind<'a>) {
        match node {
            AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) => self.function_depth += 1,
            AstKind::ReturnStatement(statement) if self.function_depth == 0 => {
                self.returned.extend(&statement.argument);
            }
            AstKind::BreakStatement(statement) => self.breaks.push(statement.span.start),
            AstKind::IdentifierReference(name) => self.mention(name.name.as_str()),
            AstKind::BindingIdentifier(name) => self.mention(name.name.as_str()),
            AstKind::ThisExpression(_) | AstKind::WithStatement(_) => self.escapes = true,
            AstKind::ExpressionStatement(statement) => _ = self.statement(&statement.expression),
            AstKind::StaticMemberExpression(member) => {
                self.escapes |= ESCAPES.contains(&member.property.name.as_str());
                if let Some(list) = member.object.get_identifier_reference()
                    && member.property.name == "length"
                {
                    self.known(list.name.as_str(), []);
                }
            }
            AstKind::VariableDeclarator(declarator) => {
                if let Some(name) = declarator.id.get_binding_identifier() {
                    self.known(name.name.as_str(), &declarator.init);
                }
            }
            AstKind::ForOfStatement(statement) => self.loop_variable(&statement.left),
            AstKind::ForInStatement(statement) => self.loop_variable(&statement.left),
            _ => {}
        }
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        if let AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) = node {
            self.function_depth -= 1;
        }
    }
}

struct Reader<'s, 'a> {
    survey: &'s Survey<'a>,
    outcomes: Vec<Outcome>,
    /// How often each variable was followed, and from which places in the source.
    reads: BTreeMap<&'a str, (usize, BTreeSet<u32>)>,
}

impl<'a> Reader<'_, 'a> {
    /// A variable is understood only if every mention of it was.
    fn finish(self) -> Option<Vec<Outcome>> {
        let understood = self.reads.iter().all(|(name, (_, places))| {
            let variable = &self.survey.variables[name];
            !self.survey.escapes && variable.mentions == variable.known_mentions + places.len()
        });
        understood.then_some(self.outcomes)
    }

    /// Reads the statements that can give a list of statements its value. True if one surely does.
    fn completion(&mut self, statements: &[Statement<'a>]) -> Option<bool> {
        for statement in statements.iter().rev() {
            if self.statement(statement)? {
                return Some(true);
            }
        }
        Some(false)
    }

    fn statement(&mut self, statement: &Statement<'a>) -> Option<bool> {
        match statement {
            Statement::ExpressionStatement(statement) => self.value(&statement.expression)?,
            Statement::BlockStatement(block) => return self.completion(&block.body),
            Statement::IfStatement(branch) => {
                for arm in [Some(&branch.consequent), branch.alternate.as_ref()].into_iter().flatten() {
                    self.statement(arm)?;
                }
            }
            Statement::TryStatement(attempt) => {
                self.completion(&attempt.block.body)?;
                if let Some(handler) = &attempt.handler {
                    self.completion(&handler.body.body)?;
                }
            }
            Statement::SwitchStatement(switch) => {
                switch.cases.iter().try_for_each(|case| self.case(case))?;
            }
            Statement::ReturnStatement(_) | Statement::ThrowStatement(_) => {}
            Statement::EmptyStatement(_) | Statement::BreakStatement(_) => return Some(false),
            _ if statement.is_declaration() => return Some(false),
            _ => return None,
        }
        Some(true)
    }

    /// A `break` anywhere but at the end could leave with a value that `completion` does not visit.
    fn case(&mut self, case: &SwitchCase<'a>) -> Option<()> {
        let mut last = case.consequent.last();
        while let Some(Statement::BlockStatement(block)) = last {
            last = block.body.last();
        }
        let allowed = usize::from(matches!(last, Some(Statement::BreakStatement(_))));
        let before = |offset: u32| self.survey.breaks.partition_point(|start| *start < offset);
        (before(case.span.end) - before(case.span.start) == allowed).then_some(())?;
        self.completion(&case.consequent).map(drop)
    }

    fn value(&mut self, expression: &Expression<'a>) -> Option<()> {
        match expression.without_parentheses() {
            Expression::StringLiteral(text) => self.add(&[&text.value]),
            Expression::TemplateLiteral(template) => self.add(&[&template.single_quasi()?]),
            Expression::BooleanLiteral(boolean) => self.add(&[&boolean.value.to_string()]),
            Expression::BinaryExpression(test)
                if test.operator.is_equality() || test.operator.is_compare() || test.operator.is_relational() =>
            {
                self.add(&["true", "false"])
            }
            Expression::UnaryExpression(test) if test.operator == UnaryOperator::LogicalNot => {
                self.add(&["true", "false"])
            }
            Expression::ArrayExpression(array) => self.list(&array.elements),
            Expression::ObjectExpression(object) => {
                let members: Option<Vec<_>> = object.properties.iter().map(|member| member.as_property()).collect();
                let members = members
                    .filter(|all| all.iter().all(|own| !own.computed && !own.key.is_specific_static_name("toJSON")))?;
                self.value(&members.iter().rfind(|member| member.key.is_specific_static_name("tags"))?.value)
            }
            Expression::ConditionalExpression(choice) => {
                self.value(&choice.consequent)?;
                self.value(&choice.alternate)
            }
            Expression::LogicalExpression(logic) => {
                self.value(&logic.left)?;
                self.value(&logic.right)
            }
            Expression::AssignmentExpression(assignment) if assignment.operator == AssignmentOperator::Assign => {
                // Inside a variable's value, it would give that list a second name.
                self.reads.is_empty().then(|| self.value(&assignment.right))?
            }
            Expression::Identifier(name) => self.variable(name.name.as_str(), name.span.start),
            _ => None,
        }
    }

    fn variable(&mut self, name: &'a str, place: u32) -> Option<()> {
        let variable = self.survey.variables.get(name)?;
        if variable.values.is_empty() || ["input", "data"].contains(&name) {
            return None;
        }
        let (reads, places) = self.reads.entry(name).or_default();
        places.insert(place);
        *reads += 1;
        // A second read is followed too, as it may put the tags beside others; the bound ends any cycle.
        (*reads <= 16).then_some(())?;
        let first = self.outcomes.len();
        variable.values.iter().try_for_each(|value| self.value(value))?;
        if variable.changes {
            self.merge(first, false);
        }
        Some(())
    }

    /// Makes one outcome of those from `first` on.
    fn merge(&mut self, first: usize, come_together: bool) {
        let tags = self.outcomes.drain(first..).flat_map(|(tags, _)| tags).collect();
        self.outcomes.push((tags, come_together));
    }

    fn list(&mut self, elements: &[ArrayExpressionElement<'a>]) -> Option<()> {
        let first = self.outcomes.len();
        for element in elements {
            self.value(element.as_expression()?)?;
        }
        // With one element, each thing that it can be is an outcome of its own.
        if elements.len() > 1 {
            self.merge(
                first,
                elements.iter().all(|element| matches!(element, ArrayExpressionElement::StringLiteral(_))),
            );
        }
        Some(())
    }

    /// Adds each of these tags as an outcome of its own.
    fn add(&mut self, tags: &[&str]) -> Option<()> {
        self.outcomes.extend(tags.iter().map(|tag| (vec![(*tag).to_owned()], true)));
        Some(())
    }
}
