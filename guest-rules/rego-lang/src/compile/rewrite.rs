//! Stage 4: nested terms become simple steps.
//!
//! What is taken out of a term decides what `not` covers, so this takes out what OPA does. A nested call becomes a
//! statement of its own. A nested reference is read before the rest of its statement, and outside any `not`.

use super::callees::{arity, name_of};
use super::flat::{Plain, Query, Root, Statement, Step, Variable, Variables};
use crate::builtins::{self, Builtin};
use crate::error::{Error, Place, Problem, Result};
use crate::machine::program::{Callee, Program, StandIn, Target};
use crate::syntax::ast::{self, Collection, Expression, Iteration, Kind, Term, With};

pub struct Rewriter<'a> {
    pub program: &'a Program,
    pub module: u32,
    pub variables: &'a mut Variables,
}

/// The statements of one body so far.
#[derive(Default)]
struct Body {
    statements: Vec<Statement>,
    /// Of the statement that is being rewritten; all that is taken out of it has them too.
    withs: Vec<(Target, StandIn<Plain>)>,
    is_eager: bool,
}

impl Body {
    fn add(&mut self, at: u32, steps: Vec<Step>, is_negated: bool) {
        if !steps.is_empty() {
            let withs = self.withs.clone();
            let is_eager = self.is_eager;
            self.statements.push(Statement { at, steps, withs, is_negated, is_eager, is_typed: true });
        }
    }
}

impl Rewriter<'_> {
    /// Returns the variables that hold the arguments too. The first `case_keys` of the head name a test's case.
    pub fn branch(
        &mut self,
        parameters: Vec<Term>,
        statements: ast::Body,
        mut head: Vec<Term>,
        case_keys: usize,
        at: u32,
    ) -> Result<(Vec<Variable>, Query)> {
        let mut body = Body::default();
        let mut arguments = Vec::new();
        for parameter in parameters {
            let argument = self.temporary(at);
            let at = parameter.at;
            let mut steps = Vec::new();
            let pattern = self.plain(parameter, &mut steps, &mut body)?;
            steps.push(unify(pattern, Plain::Variable(argument)));
            body.add(at, steps, false);
            arguments.push(argument);
        }
        let mut keys = Vec::new();
        if case_keys > 0 {
            body.is_eager = true;
            keys = self.taken_out(head.drain(..case_keys).collect(), at, &mut body)?;
            body.add(at, vec![Step::Case(Plain::Collection(Collection::Array, keys.clone()))], false);
            body.is_eager = false;
        }
        let mut query = self.query(body, statements, head, at)?;
        query.head.splice(..0, keys);
        Ok((arguments, query))
    }

    fn query(&mut self, mut body: Body, statements: ast::Body, head: Vec<Term>, head_at: u32) -> Result<Query> {
        statements.into_iter().try_for_each(|statement| self.statement(statement, &mut body))?;
        let head = self.taken_out(head, head_at, &mut body)?;
        Ok(Query { statements: body.statements, head, head_at })
    }

    /// Plain terms, with all else in them done by statements of their own.
    fn taken_out(&mut self, terms: Vec<Term>, at: u32, body: &mut Body) -> Result<Vec<Plain>> {
        let mut steps = Vec::new();
        let plains = self.plains(terms, &mut steps, body)?;
        body.add(at, steps, false);
        Ok(plains)
    }

    fn statement(&mut self, statement: ast::Statement, body: &mut Body) -> Result<()> {
        let ast::Statement { at, expression, is_negated, withs } = statement;
        body.withs = withs.into_iter().map(|with| self.with(with, body)).collect::<Result<_>>()?;
        let mut steps = Vec::new();
        let mut core = Vec::new();
        match expression {
            Expression::Some(_) => {}
            Expression::Term(Term { kind: Kind::Operator(builtin, arguments), at }) => {
                self.call_statement(Callee::Builtin(builtin), arguments, at, [&mut steps, &mut core], body)?;
            }
            Expression::Term(Term { kind: Kind::Function(function, arguments), at }) => {
                self.call_statement(Callee::Function(function), arguments, at, [&mut steps, &mut core], body)?;
            }
            Expression::Term(term) => {
                let value = self.operand(term, [&mut steps, &mut core], body)?;
                core.push(Step::Holds(value));
            }
            Expression::Unify(left, right) | Expression::Assign(left, right) => {
                let left = self.operand(left, [&mut steps, &mut core], body)?;
                let right = self.operand(right, [&mut steps, &mut core], body)?;
                core.push(unify(left, right));
            }
            Expression::SomeIn(iteration) => {
                let Iteration { key, value, collection } = *iteration;
                let key = key.unwrap_or_else(|| Term { at, kind: Kind::Variable(self.variables.add("_", at)) });
                let member = Term { at, kind: Kind::Reference(Box::new(collection), vec![key]) };
                let value = self.plain(value, &mut steps, body)?;
                let member = self.plain(member, &mut steps, body)?;
                core.push(unify(value, member));
            }
            Expression::Every(iteration, statements) => {
                let Iteration { key, value, collection } = *iteration;
                let key = key.map_or(Ok(self.temporary(at)), |key| self.variable(&key))?;
                let value = self.variable(&value)?;
                let collection = self.plain(collection, &mut steps, body)?;
                body.add(at, std::mem::take(&mut steps), false);
                let query = self.query(Body::default(), statements, Vec::new(), at)?;
                core.push(Step::Every { key, value, collection, query });
            }
            Expression::Not(statements) => {
                core.push(Step::NoSolution(self.query(Body::default(), statements, Vec::new(), at)?));
            }
        }
        steps.extend(if is_negated { vec![Step::Not(core)] } else { core });
        body.add(at, steps, is_negated);
        body.withs.clear();
        Ok(())
    }

    fn with(&mut self, with: With, body: &mut Body) -> Result<(Target, StandIn<Plain>)> {
        let target = match (&with.target.kind, callee_of(&with.target)) {
            (Kind::Reference(root, keys), _) => {
                let path = keys.iter().filter_map(Term::constant).collect::<Vec<_>>().leak();
                if matches!(root.kind, Kind::Input) { Target::Input(path) } else { Target::Data(path) }
            }
            (_, callee) => Target::Callee(callee.ok_or_else(|| self.unresolved(with.target.at))?),
        };
        if let Some(callee) = callee_of(&with.value).filter(|_| with.is_stand_in) {
            return Ok((target, StandIn::Callee(callee)));
        }
        // It is worked out before the `with` applies, and only once.
        let at = with.value.at;
        let mut steps = Vec::new();
        let earlier = body.statements.len();
        let mut value = self.plain(with.value, &mut steps, body)?;
        let is_typed = !steps.is_empty() || body.statements.len() > earlier;
        if let Plain::Collection(..) = value {
            let whole = Plain::Variable(self.temporary(at));
            steps.push(unify(whole.clone(), std::mem::replace(&mut value, whole)));
        }
        body.add(at, steps, false);
        body.statements[earlier..].iter_mut().for_each(|statement| statement.is_typed = is_typed);
        Ok((target, StandIn::Value(value)))
    }

    /// `outer` is what comes before any `not`, and `core` what is under it.
    fn call_statement(
        &mut self,
        callee: Callee,
        mut arguments: Vec<Term>,
        at: u32,
        [outer, core]: [&mut Vec<Step>; 2],
        body: &mut Body,
    ) -> Result<()> {
        if let Callee::Builtin(builtin @ Builtin { name: "equal" | "eq", .. }) = callee
            && arguments.len() == 2
        {
            let sides = arguments.into_iter().map(|side| self.operand(side, [outer, core], body));
            let sides = sides.collect::<Result<Vec<_>>>()?;
            core.push(match builtin.name {
                "eq" => unify(sides[0].clone(), sides[1].clone()),
                _ => Step::Call { callee, arguments: sides, into: None },
            });
            return Ok(());
        }
        let has_output = arguments.len() > arity(self.program, callee) && !is_named(callee, "print");
        let output = arguments.pop_if(|_| has_output);
        let arguments = self.arguments(callee, arguments, at, outer, body)?;
        match output {
            Some(output) => {
                let output = self.plain(output, outer, body)?;
                self.call_into(callee, arguments, output, core, at);
            }
            None => core.push(Step::Call { callee, arguments, into: None }),
        }
        Ok(())
    }

    fn arguments(
        &mut self,
        callee: Callee,
        arguments: Vec<Term>,
        at: u32,
        steps: &mut Vec<Step>,
        body: &mut Body,
    ) -> Result<Vec<Plain>> {
        if is_named(callee, "print") {
            let parts = arguments.into_iter().map(|part| ast::Statement::of(part.at, Expression::Term(part)));
            return Ok(vec![self.each_as_set(parts.collect(), steps)?]);
        }
        let wanted = arity(self.program, callee);
        if arguments.len() != wanted {
            let name = name_of(self.program, callee);
            return Err(self.error(Problem::Arity { name, wanted, given: arguments.len() }, at));
        }
        self.plains(arguments, steps, body)
    }

    fn call_into(&mut self, callee: Callee, arguments: Vec<Plain>, mut output: Plain, steps: &mut Vec<Step>, at: u32) {
        let result = self.temporary(at);
        if !is_named(callee, "walk") {
            steps.push(Step::Call { callee, arguments, into: Some(result) });
            return steps.push(unify(output, Plain::Variable(result)));
        }
        // `walk` has many results. Its paths are most of its cost, and often nobody looks at them.
        let mut callee = callee;
        if let Plain::Collection(Collection::Array, pair) = &output
            && let [Plain::Variable(path), value] = &pair[..]
            && self.variables.0[*path as usize].0 == "_"
        {
            callee = Callee::Builtin(&builtins::WALK_VALUES);
            output = value.clone();
        }
        let position = self.temporary(at);
        let each = self.temporary(at);
        steps.push(Step::Call { callee, arguments, into: Some(result) });
        steps.push(Step::Read { root: Root::Variable(result), keys: vec![Plain::Variable(position)], into: each });
        steps.push(unify(output, Plain::Variable(each)));
    }

    /// A whole side of `=` or `==`, or a whole statement. If it is a reference, `not` covers it.
    fn operand(&mut self, term: Term, [outer, core]: [&mut Vec<Step>; 2], body: &mut Body) -> Result<Plain> {
        let is_reference = matches!(term.kind, Kind::Reference(..));
        let plain = self.plain(term, outer, body)?;
        core.extend(outer.pop_if(|_| is_reference));
        Ok(plain)
    }

    fn plains(&mut self, terms: Vec<Term>, steps: &mut Vec<Step>, body: &mut Body) -> Result<Vec<Plain>> {
        terms.into_iter().map(|term| self.plain(term, steps, body)).collect()
    }

    fn plain(&mut self, term: Term, steps: &mut Vec<Step>, body: &mut Body) -> Result<Plain> {
        let at = term.at;
        let callee = callee_of(&term);
        match (term.kind, callee) {
            (Kind::Constant(value), _) => Ok(Plain::Constant(value)),
            (Kind::Variable(variable), _) => Ok(Plain::Variable(variable)),
            (Kind::Array(items), _) => Ok(collection(Collection::Array, self.plains(items, steps, body)?)),
            (Kind::Set(mut items), _) => {
                // OPA makes a set's calls in the order of their names, and a parameter has the type of its first use.
                items.sort_by_cached_key(|item| callee_of(item).map(|callee| name_of(self.program, callee)));
                Ok(collection(Collection::Set, self.plains(items, steps, body)?))
            }
            (Kind::Object(mut items), _) => {
                // OPA also takes an object's members in the order of their keys.
                let members = items.as_chunks_mut::<2>().0;
                if members.iter().all(|[key, _]| matches!(key.kind, Kind::Constant(_))) {
                    members.sort_by_key(|[key, _]| key.constant());
                }
                Ok(collection(Collection::Object, self.plains(items, steps, body)?))
            }
            (Kind::Reference(root, keys), _) => self.read(*root, keys, steps, body),
            (Kind::Operator(_, arguments) | Kind::Function(_, arguments), Some(callee)) => {
                let result = Plain::Variable(self.temporary(at));
                let mut own = Vec::new();
                let arguments = self.arguments(callee, arguments, at, &mut own, body)?;
                self.call_into(callee, arguments, result.clone(), &mut own, at);
                body.add(at, own, false);
                Ok(result)
            }
            (Kind::Comprehension(collection, head, statements), _) => {
                let query = self.query(Body::default(), statements, head, at)?;
                let into = self.temporary(at);
                steps.push(Step::Collect { collection, query, into });
                Ok(Plain::Variable(into))
            }
            (Kind::Template(parts), _) => {
                let into = self.temporary(at);
                let mut own = Vec::new();
                let arguments = vec![self.each_as_set(parts, &mut own)?];
                own.push(Step::Call { callee: Callee::Builtin(&builtins::TEMPLATE), arguments, into: Some(into) });
                body.add(at, own, false);
                Ok(Plain::Variable(into))
            }
            _ => Err(self.unresolved(at)),
        }
    }

    fn read(&mut self, root: Term, mut keys: Vec<Term>, steps: &mut Vec<Step>, body: &mut Body) -> Result<Plain> {
        let at = root.at;
        let root = match root.kind {
            Kind::Input => Root::Input,
            Kind::Data => Root::Data,
            Kind::Variable(variable) => Root::Variable(variable),
            Kind::Reference(inner, first_keys) => {
                keys.splice(..0, first_keys);
                return self.read(*inner, keys, steps, body);
            }
            _ => {
                let whole = self.temporary(at);
                let mut own = Vec::new();
                let value = self.plain(root, &mut own, body)?;
                own.push(unify(Plain::Variable(whole), value));
                body.add(at, own, false);
                Root::Variable(whole)
            }
        };
        let keys = self.plains(keys, steps, body)?;
        let into = self.temporary(at);
        steps.push(Step::Read { root, keys, into });
        Ok(Plain::Variable(into))
    }

    /// An array with the set of each part's values, so that an undefined part fails nothing.
    fn each_as_set(&mut self, parts: Vec<ast::Statement>, steps: &mut Vec<Step>) -> Result<Plain> {
        let mut sets = Vec::new();
        for mut part in parts {
            let at = part.at;
            let Expression::Term(term) = part.expression else { return Err(self.unresolved(at)) };
            if let Kind::Constant(value) = term.kind {
                sets.push(Plain::Constant(crate::value::set([value])));
                continue;
            }
            let value = Term { at, kind: Kind::Variable(self.temporary(at)) };
            part.expression = Expression::Unify(value.clone(), term);
            let set = Term { at, kind: Kind::Comprehension(Collection::Set, vec![value], vec![part]) };
            sets.push(self.plain(set, steps, &mut Body::default())?);
        }
        Ok(collection(Collection::Array, sets))
    }

    fn variable(&self, term: &Term) -> Result<Variable> {
        let Kind::Variable(variable) = term.kind else {
            return Err(self.error(Problem::Syntax("`every` takes plain names"), term.at));
        };
        Ok(variable)
    }

    fn temporary(&mut self, at: u32) -> Variable {
        self.variables.add("", at)
    }

    fn unresolved(&self, at: u32) -> Error {
        self.error(Problem::Syntax("this cannot stand here"), at)
    }

    fn error(&self, problem: Problem, offset: u32) -> Error {
        problem.at(Place { module: self.module, offset })
    }
}

fn callee_of(term: &Term) -> Option<Callee> {
    match term.kind {
        Kind::Operator(builtin, _) => Some(Callee::Builtin(builtin)),
        Kind::Function(function, _) => Some(Callee::Function(function)),
        _ => None,
    }
}

fn is_named(callee: Callee, name: &str) -> bool {
    matches!(callee, Callee::Builtin(builtin) if builtin.name == name)
}

fn collection(collection: Collection, items: Vec<Plain>) -> Plain {
    match items.iter().map(Plain::constant).collect::<Option<Vec<_>>>() {
        Some(values) => Plain::Constant(collection.of(&values)),
        None => Plain::Collection(collection, items),
    }
}

fn unify(left: Plain, right: Plain) -> Step {
    let mut pairs = Vec::new();
    pair_up(left, right, &mut pairs);
    Step::Unify(pairs)
}

/// Two collections of one shape are unified part by part, as each side may give the other its values.
fn pair_up(left: Plain, right: Plain, pairs: &mut Vec<(Plain, Plain)>) {
    let by_key = |items: &[Plain]| {
        let members = items.as_chunks().0.iter().map(|[key, value]| Some((key.constant()?, value.clone())));
        members.collect::<Option<std::collections::BTreeMap<_, _>>>()
    };
    match (left, right) {
        (Plain::Collection(Collection::Array, left), Plain::Collection(Collection::Array, right))
            if left.len() == right.len() =>
        {
            left.into_iter().zip(right).for_each(|(left, right)| pair_up(left, right, pairs));
        }
        (Plain::Collection(Collection::Object, left), Plain::Collection(Collection::Object, right))
            if let Some((left, right)) = by_key(&left).zip(by_key(&right))
                && left.keys().eq(right.keys()) =>
        {
            left.into_values().zip(right.into_values()).for_each(|(left, right)| pair_up(left, right, pairs));
        }
        pair => pairs.push(pair),
    }
}
