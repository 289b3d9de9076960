//! Checks one branch of a rule, step by step.

use super::known::Known;
use super::shape::Type;
use super::signatures::Signature;
use super::variables::VariableTypes;
use crate::builtins;
use crate::compile::callees::name_of;
use crate::compile::flat::{Plain, Query, Root, Step, Variable};
use crate::compile::generate::Branch;
use crate::error::{Place, Problem, Result, suggestion};
use crate::machine::program::{Callee, Kind, Program, ROOT, StandIn, Target};
use crate::syntax::ast::Collection;

/// OPA looks only at the references within `every`, and within the newer `not`. We refuse nothing that it accepts.
#[derive(Clone, Copy, PartialEq)]
enum Depth {
    Everything,
    References,
}

type Checked<T = ()> = std::result::Result<T, Problem>;

pub struct Body<'a> {
    program: &'a Program,
    known: &'a mut Known,
    input: &'a Type,
    module: u32,
    variables: VariableTypes,
    /// The variables that hold a function's arguments, each with the pattern that takes it.
    parameters: Vec<(Variable, Option<&'a Plain>)>,
    /// The variable that holds the result of the last call.
    result: Option<Variable>,
}

/// Returns the types of a function's parameters, and those of the keys and the value in the head.
pub fn check<'a>(
    program: &'a Program,
    known: &'a mut Known,
    input: &'a Type,
    module: u32,
    branch: &'a Branch,
) -> Result<[Vec<Type>; 2]> {
    let parameters = branch.arguments.iter().map(|argument| (*argument, None)).collect();
    let variables = VariableTypes::new(branch.variables);
    let mut body = Body { program, known, input, module, variables, parameters, result: None };
    body.query(&branch.query, Depth::Everything)?;
    let Body { mut variables, parameters, .. } = body;
    let parameters =
        parameters.iter().map(|(_, pattern)| pattern.map_or(Type::Any, |own| variables.settle(own))).collect();
    Ok([parameters, branch.query.head.iter().map(|part| variables.settle(part)).collect()])
}

/// The variables that are whole parts of a template. OPA forgets what it knew of their types.
fn shown_in_template(steps: &[Step]) -> impl Iterator<Item = Variable> {
    let is_template = match steps.last() {
        Some(Step::Call { callee: Callee::Builtin(builtin), .. }) => builtin.name == builtins::TEMPLATE.name,
        _ => false,
    };
    steps.iter().take_while(move |_| is_template).filter_map(|step| {
        let Step::Collect { query, .. } = step else { return None };
        let [statement] = &query.statements[..] else { return None };
        let [Step::Unify(pairs)] = &statement.steps[..] else { return None };
        let [(_, Plain::Variable(variable))] = pairs[..] else { return None };
        Some(variable)
    })
}

impl<'a> Body<'a> {
    fn query(&mut self, query: &'a Query, depth: Depth) -> Result<()> {
        for statement in query.statements.iter().filter(|statement| statement.is_typed) {
            let place = Place { module: self.module, offset: statement.at };
            statement.steps.iter().try_for_each(|step| self.step(step, depth, place))?;
            if depth == Depth::References {
                continue;
            }
            shown_in_template(&statement.steps).for_each(|variable| self.variables.set(variable, Type::Any));
            for with in &statement.withs {
                if let (Target::Callee(replaced), StandIn::Callee(stand_in)) = with {
                    self.stand_in(*replaced, *stand_in).map_err(|problem| problem.at(place))?;
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, step: &'a Step, depth: Depth, place: Place) -> Result<()> {
        let (into, found) = match step {
            Step::Read { root, keys, into } => (into, self.read(*root, keys).map_err(|problem| problem.at(place))?),
            Step::Collect { collection, query, into } => (into, self.collect(*collection, query)?),
            Step::Not(steps) => return steps.iter().try_for_each(|step| self.step(step, depth, place)),
            Step::NoSolution(query) | Step::Every { query, .. } => return self.query(query, Depth::References),
            _ if depth == Depth::References => return Ok(()),
            Step::Holds(_) | Step::Case(_) => return Ok(()),
            Step::Unify(pairs) => {
                return pairs
                    .iter()
                    .try_for_each(|(left, right)| self.unify(left, right))
                    .map_err(|problem| problem.at(place));
            }
            // As a statement of its own, a comparison for equality is held to the same as `=`.
            Step::Call { callee: Callee::Builtin(builtin), arguments, into: None } if builtin.name == "equal" => {
                return self.unify(&arguments[0], &arguments[1]).map_err(|problem| problem.at(place));
            }
            Step::Call { callee, arguments, into } => {
                let result = self.call(*callee, arguments).map_err(|problem| problem.at(place))?;
                self.result = *into;
                let Some(into) = into else { return Ok(()) };
                (into, result)
            }
        };
        if depth == Depth::Everything {
            self.variables.set(*into, found);
        }
        Ok(())
    }

    fn collect(&mut self, collection: Collection, query: &'a Query) -> Result<Type> {
        let mark = self.variables.mark();
        self.query(query, Depth::Everything)?;
        let mut head = query.head.iter().map(|part| self.variables.settle(part));
        let first = head.next().unwrap_or(Type::Any);
        let whole = match collection {
            Collection::Array => Type::array(Vec::new(), Some(first)),
            Collection::Set => Type::set(first),
            Collection::Object => Type::object(Vec::new(), Some((first, head.next().unwrap_or(Type::Any)))),
        };
        self.variables.forget_since(mark);
        Ok(whole)
    }

    fn unify(&mut self, left: &'a Plain, right: &'a Plain) -> Checked {
        let given = if let Plain::Variable(variable) = right { Some(*variable) } else { None };
        // A parameter's type is learnt from its uses in the body.
        if let Some((_, pattern)) = self.parameters.iter_mut().find(|(argument, _)| Some(*argument) == given) {
            *pattern = Some(left);
            return Ok(());
        }
        let result = given.filter(|_| given == self.result).and_then(|result| self.variables.get(result).cloned());
        let mark = self.variables.mark();
        let holds = match result {
            Some(result) => self.variables.fit(left, &result, false),
            None => self.variables.unify(left, right),
        };
        if holds {
            return Ok(());
        }
        self.variables.forget_since(mark);
        let [left, right] = [left, right].map(|side| self.variables.settle(side).to_string());
        Err(Problem::NeverEqual { left, right })
    }

    fn call(&mut self, callee: Callee, arguments: &[Plain]) -> Checked<Type> {
        let Some(signature) = self.known.signature(callee) else {
            let types: Vec<_> = arguments.iter().map(|argument| self.variables.settle(argument)).collect();
            let is_identity = matches!(callee, Callee::Builtin(builtin) if builtin.name == "internal.identity");
            return Ok(types.into_iter().next().filter(|_| is_identity).unwrap_or(Type::Any));
        };
        for (position, (argument, wanted)) in (1..).zip(arguments.iter().zip(&signature.parameters)) {
            let mark = self.variables.mark();
            // Among several alternatives, fitting only teaches a collection's variables, and does not test them.
            let whole = matches!(argument, Plain::Collection(..)).then(|| self.variables.of(argument)).flatten();
            if whole.is_some_and(|whole| !whole.meets(wanted)) || !self.variables.fit(argument, wanted, false) {
                self.variables.forget_since(mark);
                let (name, given) = (name_of(self.program, callee), self.variables.settle(argument).to_string());
                return Err(Problem::Argument { name, position, wanted: wanted.to_string(), given });
            }
        }
        Ok(signature.result.clone())
    }

    fn stand_in(&mut self, replaced: Callee, stand_in: Callee) -> Checked {
        let Some((own, other)) = self.known.signature(replaced).zip(self.known.signature(stand_in)) else {
            return Ok(());
        };
        let (Signature { parameters: given, .. }, Signature { parameters: wanted, .. }) = (&*own, &*other);
        match (1..).zip(given.iter().zip(wanted)).find(|(_, (given, wanted))| !given.meets(wanted)) {
            Some((position, (given, wanted))) => {
                let name = name_of(self.program, stand_in);
                Err(Problem::Argument { name, position, wanted: wanted.to_string(), given: given.to_string() })
            }
            None => Ok(()),
        }
    }

    fn read(&mut self, root: Root, keys: &[Plain]) -> Checked<Type> {
        let (whole, keys) = match root {
            Root::Input => (self.input.clone(), keys),
            Root::Variable(variable) => (self.variables.settle(&Plain::Variable(variable)), keys),
            Root::Data => self.document(keys),
        };
        keys.iter().try_fold(whole, |whole, key| self.part(&whole, key))
    }

    /// The type of the rule or package that the first keys name, and the other keys.
    fn document<'k>(&mut self, keys: &'k [Plain]) -> (Type, &'k [Plain]) {
        let (id, rest) = super::locate(self.program, keys);
        let package = self.program.document(id);
        let whole = match rest.first() {
            _ if package.kind != Kind::Package => self.known.value(id),
            None if id != ROOT => self.known.package(self.program, id),
            // Data may lie beside the rules, so nothing is known of what a computed name finds.
            Some(Plain::Variable(_)) if id != ROOT && !package.children.is_empty() => {
                let names = package.children.keys().fold(Type::String, |names, name| names.or(&Type::of(name)));
                Type::object(Vec::new(), Some((names, Type::Any)))
            }
            _ => Type::Any,
        };
        (whole, rest)
    }

    fn part(&mut self, whole: &Type, key: &Plain) -> Checked<Type> {
        if let Some(key) = key.constant().filter(|key| !key.is_collection()) {
            return whole.at(key).ok_or_else(|| {
                let hint = key.as_text().map(|name| suggestion(name, whole.names())).unwrap_or_default();
                Problem::NoSuchKey { key: key.to_string(), whole: whole.to_string(), hint }
            });
        }
        let Some((keys, values)) = whole.keys().zip(whole.values()) else {
            return Err(Problem::NoCollection(whole.to_string()));
        };
        if self.variables.fit(key, &keys, false) {
            return Ok(values);
        }
        Err(Problem::KeyType {
            whole: whole.to_string(),
            wanted: keys.to_string(),
            given: self.variables.settle(key).to_string(),
        })
    }
}
