//! Stage 3: each name becomes a variable, a path below `input` or `data`, a function or a builtin.

use std::collections::{BTreeMap, BTreeSet};

use super::callees::Names;
use super::calls::{self, Doubt, Setting};
use super::flat::Variables;
use crate::error::{Error, Place, Problem, Result};
use crate::syntax::ast::{Body, Expression, Iteration, Kind, Name, Statement, Term, With};

/// Resolves one branch of one rule.
pub struct Resolver<'a> {
    names: &'a Names<'a>,
    pub variables: Variables,
    scopes: Vec<Scope>,
    /// Variables that are used with no declaration. One name is one variable throughout the branch.
    undeclared: BTreeMap<Name, u32>,
    pub doubts: Vec<Doubt>,
}

#[derive(Default)]
struct Scope {
    declared: BTreeMap<Name, u32>,
    /// Declared anywhere in the body, which hides a rule of that name in all of it.
    hidden: BTreeSet<Name>,
    used: BTreeSet<Name>,
    /// OPA does not check the calls in a body with no head, such as that of an `every` or of the newer `not`.
    is_unchecked: bool,
}

impl<'a> Resolver<'a> {
    pub fn new(names: &'a Names<'a>) -> Self {
        let (variables, undeclared) = (Variables::default(), BTreeMap::new());
        Self { names, variables, scopes: Vec::new(), undeclared, doubts: Vec::new() }
    }

    pub fn branch(&mut self, parameters: &mut [Term], body: &mut Body, head: &mut [Term]) -> Result<()> {
        self.scopes.push(Scope::default());
        let mut names = Vec::new();
        parameters.iter().for_each(|parameter| pattern_names(parameter, &mut names));
        self.declare(names)?;
        self.terms(parameters)?;
        self.closure(Vec::new(), body, head)
    }

    /// The head comes last, as it sees what the body declares.
    fn closure(&mut self, declared: Vec<&mut Term>, body: &mut [Statement], head: &mut [Term]) -> Result<()> {
        let mut names = Vec::new();
        body.iter().for_each(|statement| declared_names(statement, &mut names));
        let hidden = names.into_iter().map(|(name, _)| name).collect();
        self.scopes.push(Scope { hidden, is_unchecked: head.is_empty(), ..Scope::default() });
        self.patterns(declared, |_| true)?;
        body.iter_mut().try_for_each(|statement| self.statement(statement))?;
        self.terms(head)?;
        self.scopes.pop();
        Ok(())
    }

    fn statement(&mut self, statement: &mut Statement) -> Result<()> {
        statement.withs.iter_mut().try_for_each(|with| self.with(with))?;
        match &mut statement.expression {
            Expression::Term(term @ Term { kind: Kind::Call(..), .. }) => self.call(term, true),
            Expression::Term(term) => self.term(term),
            Expression::Unify(left, right) => self.term(left).and_then(|()| self.term(right)),
            Expression::Assign(left, right) => {
                if !matches!(left.kind, Kind::Name(_) | Kind::Array(_) | Kind::Object(_)) {
                    let why = "`:=` gives a value to a name, or to the names in an array or object";
                    return Err(self.error(Problem::Syntax(why), left.at));
                }
                self.term(right)?;
                self.patterns(vec![left], |_| true)
            }
            Expression::Some(names) => self.patterns(names.iter_mut().collect(), |_| true),
            Expression::SomeIn(iteration) => {
                let Iteration { key, value, collection } = &mut **iteration;
                // In `some x in x.items`, OPA declares no new `x`, but compares. So it does in `some input in …`.
                let mut mentioned = Vec::new();
                all_names(collection, &mut mentioned);
                mentioned.retain(|name| self.declared(name).is_some());
                mentioned.extend(["input", "data"]);
                self.term(collection)?;
                self.patterns(key.iter_mut().chain([value]).collect(), |name| !mentioned.contains(&name))
            }
            Expression::Every(iteration, body) => {
                let Iteration { key, value, collection } = &mut **iteration;
                self.term(collection)?;
                self.closure(key.iter_mut().chain([value]).collect(), body, &mut [])
            }
            Expression::Not(body) => self.closure(Vec::new(), body, &mut []),
        }
    }

    fn with(&mut self, with: &mut With) -> Result<()> {
        let at = with.target.at;
        let target =
            with.target.path().ok_or_else(|| self.error(Problem::With("needs a fixed path to replace"), at))?;
        with.target.kind = self.names.target(&target).map_err(|problem| self.error(problem, at))?;
        let path = with.value.path().filter(|(first, _)| self.declared(first).is_none());
        let stand_in = path.and_then(|path| self.names.stand_in(&with.target.kind, &path).transpose());
        with.is_stand_in = stand_in.is_some();
        match stand_in {
            Some(stand_in) => with.value.kind = stand_in.map_err(|problem| self.error(problem, with.value.at))?,
            None => self.term(&mut with.value)?,
        }
        Ok(())
    }

    fn patterns(&mut self, patterns: Vec<&mut Term>, is_new: impl Fn(Name) -> bool) -> Result<()> {
        let mut names = Vec::new();
        patterns.iter().for_each(|pattern| pattern_names(pattern, &mut names));
        names.retain(|(name, _)| is_new(name));
        self.declare(names)?;
        patterns.into_iter().try_for_each(|pattern| self.term(pattern))
    }

    /// A name that comes twice in these is one variable.
    fn declare(&mut self, names: Vec<(Name, u32)>) -> Result<()> {
        let module = self.names.module;
        let Some(scope) = self.scopes.last_mut() else { return Ok(()) };
        for (name, offset) in names.into_iter().rev().filter(|(name, _)| *name != "_").collect::<BTreeMap<_, _>>() {
            let place = Place { module, offset };
            if scope.used.contains(name) {
                return Err(Problem::UsedBeforeDeclared(name).at(place));
            }
            if scope.declared.insert(name, self.variables.add(name, offset)).is_some() {
                return Err(Problem::DeclaredTwice(name).at(place));
            }
        }
        Ok(())
    }

    fn declared(&self, name: &str) -> Option<u32> {
        self.scopes.iter().rev().find_map(|scope| scope.declared.get(name)).copied()
    }

    fn terms(&mut self, terms: &mut [Term]) -> Result<()> {
        terms.iter_mut().try_for_each(|term| self.term(term))
    }

    fn term(&mut self, term: &mut Term) -> Result<()> {
        match &mut term.kind {
            Kind::Name(name) => term.kind = self.name(name, term.at),
            Kind::Reference(root, keys) => {
                self.term(root)?;
                self.terms(keys)?;
                join_references(term);
            }
            Kind::Array(parts) | Kind::Set(parts) | Kind::Object(parts) | Kind::Operator(_, parts) => {
                self.terms(parts)?;
            }
            Kind::Call(..) => self.call(term, false)?,
            Kind::Comprehension(_, head, body) => self.closure(Vec::new(), body, head)?,
            Kind::Template(parts) => {
                parts.chunks_mut(1).try_for_each(|part| self.closure(Vec::new(), part, &mut []))?;
            }
            Kind::Constant(_) | Kind::Variable(_) | Kind::Input | Kind::Data | Kind::Function(..) => {}
        }
        Ok(())
    }

    fn call(&mut self, term: &mut Term, is_statement: bool) -> Result<()> {
        let Kind::Call(name, arguments) = &mut term.kind else { return Ok(()) };
        self.terms(arguments)?;
        let place = Place { module: self.names.module, offset: name.at };
        let written = name.path().ok_or_else(|| Problem::Syntax("a function's name cannot be computed").at(place))?;
        let is_checked = !self.scopes.last().is_some_and(|scope| scope.is_unchecked);
        let setting = Setting { place, is_hidden: self.declared(written.0).is_some(), is_statement, is_checked };
        self.doubts.extend(calls::doubt(self.names, &written, arguments.len(), &setting));
        term.kind = self.names.call(&written, place, std::mem::take(arguments))?;
        Ok(())
    }

    fn name(&mut self, name: Name, at: u32) -> Kind {
        if name == "_" {
            return Kind::Variable(self.variables.add(name, at));
        }
        if let Some(variable) = self.declared(name) {
            return Kind::Variable(variable);
        }
        let is_hidden = !["input", "data"].contains(&name) && self.scopes.iter().any(|own| own.hidden.contains(name));
        if let Some(global) = self.names.global(name, at).filter(|_| !is_hidden) {
            return global;
        }
        if let Some(scope) = self.scopes.last_mut() {
            scope.used.insert(name);
        }
        Kind::Variable(*self.undeclared.entry(name).or_insert_with(|| self.variables.add(name, at)))
    }

    fn error(&self, problem: Problem, offset: u32) -> Error {
        problem.at(Place { module: self.names.module, offset })
    }
}

/// `rule.x` has become `(data.package.rule).x`; makes that one reference.
fn join_references(term: &mut Term) {
    if let Kind::Reference(root, keys) = &mut term.kind
        && let Kind::Reference(inner_root, inner_keys) = &mut root.kind
    {
        keys.splice(..0, inner_keys.drain(..));
        root.kind = std::mem::replace(&mut inner_root.kind, Kind::Data);
    }
}

/// The names that a pattern gives values to. An object's keys are only read.
fn pattern_names(pattern: &Term, names: &mut Vec<(Name, u32)>) {
    match &pattern.kind {
        Kind::Name(name) => names.push((name, pattern.at)),
        Kind::Array(items) => items.iter().for_each(|item| pattern_names(item, names)),
        Kind::Object(items) => items.iter().skip(1).step_by(2).for_each(|item| pattern_names(item, names)),
        _ => {}
    }
}

fn declared_names(statement: &Statement, names: &mut Vec<(Name, u32)>) {
    match &statement.expression {
        Expression::Assign(pattern, _) => pattern_names(pattern, names),
        Expression::Some(patterns) => patterns.iter().for_each(|pattern| pattern_names(pattern, names)),
        Expression::SomeIn(iteration) => {
            iteration.key.iter().chain([&iteration.value]).for_each(|pattern| pattern_names(pattern, names));
        }
        _ => {}
    }
}

fn all_names(term: &Term, names: &mut Vec<Name>) {
    if let Kind::Name(name) = term.kind {
        names.push(name);
    }
    term.parts().for_each(|part| all_names(part, names));
}
