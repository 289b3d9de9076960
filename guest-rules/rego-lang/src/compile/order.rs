//! Stage 5: each statement is put after those that give its variables their values.
//!
//! Like OPA, it goes over a body again and again and takes each statement that is ready. That fixes the order of
//! nested loops, and so the order of an array comprehension.

use std::collections::BTreeSet;

use super::flat::{Plain, Query, Root, Statement, Step, Variable, Variables};
use crate::error::{Place, Problem, Result, suggestion};
use crate::syntax::ast::{Collection, Name};

/// The error is a variable that has no value yet.
type Ready = std::result::Result<(), Variable>;

/// `known` are other names that a misspelt variable may have meant.
pub fn order(
    query: &mut Query,
    given: &[Variable],
    variables: &Variables,
    module: u32,
    known: &BTreeSet<Name>,
) -> Result<()> {
    let count = variables.0.len();
    let mut orderer =
        Orderer { variables, has_value: vec![false; count], owners: vec![0; count], trail: Vec::new(), may_bind: true };
    orderer.query(query, given).map_err(|variable| {
        let (name, offset) = variables.0[variable as usize];
        let names = variables.0.iter().map(|(name, _)| *name).chain(["input", "data"]).chain(known.iter().copied());
        let hint = suggestion(name, names.filter(|other| *other != name));
        Problem::Unsafe { name: if name.is_empty() { "_" } else { name }, hint }.at(Place { module, offset })
    })
}

struct Orderer<'a> {
    variables: &'a Variables,
    has_value: Vec<bool>,
    /// How many of the enclosing bodies use each variable outside their closures.
    owners: Vec<u32>,
    /// The variables that have a value, in order, so that a trial can be undone.
    trail: Vec<Variable>,
    may_bind: bool,
}

impl Orderer<'_> {
    fn query(&mut self, query: &mut Query, given: &[Variable]) -> Ready {
        let start = self.trail.len();
        given.iter().for_each(|variable| self.give(*variable));
        query.each_variable(false, &mut |variable| self.owners[variable as usize] += 1);
        let (mut eager, mut waiting): (Vec<_>, Vec<_>) = query.statements.drain(..).partition(|own| own.is_eager);
        loop {
            let placed = query.statements.len();
            for statement in std::mem::take(&mut waiting) {
                for early in std::mem::take(&mut eager) {
                    self.place(early, &mut query.statements, &mut eager)?;
                }
                self.place(statement, &mut query.statements, &mut waiting)?;
            }
            waiting.append(&mut eager);
            if query.statements.len() == placed {
                break;
            }
        }
        let missing: Vec<_> = waiting.iter_mut().filter_map(|statement| self.attempt(statement).err()).collect();
        let is_named = |variable: &&Variable| !self.variables.0[**variable as usize].0.is_empty();
        missing.iter().find(is_named).or(missing.first()).map_or(Ok(()), |variable| Err(*variable))?;
        query.head.iter().try_for_each(|part| self.needs(part))?;
        query.each_variable(false, &mut |variable| self.owners[variable as usize] -= 1);
        self.undo(start);
        Ok(())
    }

    /// The error is from within a closure, where no other order can help.
    fn place(&mut self, mut statement: Statement, placed: &mut Vec<Statement>, waiting: &mut Vec<Statement>) -> Ready {
        if self.attempt(&mut statement).is_err() {
            waiting.push(statement);
            return Ok(());
        }
        for step in &mut statement.steps {
            self.closures(step)?;
            self.may_bind = true;
            self.step(step)?;
        }
        placed.push(statement);
        Ok(())
    }

    /// Whether it could run now. Nothing is changed but the order of its pairs.
    fn attempt(&mut self, statement: &mut Statement) -> Ready {
        let start = self.trail.len();
        self.may_bind = !statement.is_negated;
        statement.with_values().try_for_each(|value| self.needs(value))?;
        let ready = statement.steps.iter_mut().try_for_each(|step| self.step(step));
        self.undo(start);
        ready
    }

    fn closures(&mut self, step: &mut Step) -> Ready {
        match step {
            Step::Collect { query, .. } | Step::NoSolution(query) => self.query(query, &[]),
            Step::Every { key, value, query, .. } => self.query(query, &[*key, *value]),
            _ => Ok(()),
        }
    }

    fn step(&mut self, step: &mut Step) -> Ready {
        match step {
            Step::Read { root, keys, into } => {
                if let Root::Variable(root) = root {
                    self.needs(&Plain::Variable(*root))?;
                }
                keys.iter().try_for_each(|key| self.pattern(key))?;
                self.give(*into);
            }
            Step::Collect { query, into, .. } => {
                self.captures(query)?;
                self.give(*into);
            }
            Step::Unify(pairs) => self.pairs(pairs)?,
            Step::Call { arguments, into, .. } => {
                arguments.iter().try_for_each(|argument| self.needs(argument))?;
                into.iter().for_each(|into| self.give(*into));
            }
            Step::Holds(value) | Step::Case(value) => self.needs(value)?,
            Step::Not(steps) => steps.iter_mut().try_for_each(|step| self.step(step))?,
            Step::NoSolution(query) => self.captures(query)?,
            Step::Every { collection, query, .. } => {
                self.needs(collection)?;
                self.captures(query)?;
            }
        }
        Ok(())
    }

    fn pairs(&mut self, pairs: &mut [(Plain, Plain)]) -> Ready {
        for done in 0..pairs.len() {
            let ready = (done..pairs.len()).find(|index| self.pair(&mut pairs[*index]).is_ok());
            match ready {
                Some(index) => pairs.swap(done, index),
                None => return self.pair(&mut pairs[done]),
            }
        }
        Ok(())
    }

    /// Turns it so that the side with a value is on the right.
    fn pair(&mut self, (left, right): &mut (Plain, Plain)) -> Ready {
        if let Err(missing) = self.needs(right) {
            self.needs(left).map_err(|_| missing)?;
            std::mem::swap(left, right);
        }
        let start = self.trail.len();
        self.pattern(left).inspect_err(|_| self.undo(start))
    }

    fn pattern(&mut self, pattern: &Plain) -> Ready {
        match pattern {
            Plain::Variable(variable) if self.may_bind => self.give(*variable),
            Plain::Collection(Collection::Array, items) => items.iter().try_for_each(|item| self.pattern(item))?,
            Plain::Collection(Collection::Object, items) => {
                items.iter().step_by(2).try_for_each(|key| self.needs(key))?;
                items.iter().skip(1).step_by(2).try_for_each(|value| self.pattern(value))?;
            }
            _ => self.needs(pattern)?,
        }
        Ok(())
    }

    fn needs(&self, plain: &Plain) -> Ready {
        let mut ready = Ok(());
        plain.each_variable(&mut |variable| ready = ready.and(self.need(variable)));
        ready
    }

    /// A closure shares the variables that a body around it uses too. The others are its own.
    fn captures(&self, query: &Query) -> Ready {
        let mut ready = Ok(());
        query.each_variable(true, &mut |variable| {
            if self.owners[variable as usize] > 0 {
                ready = ready.and(self.need(variable));
            }
        });
        ready
    }

    fn need(&self, variable: Variable) -> Ready {
        if self.has_value[variable as usize] { Ok(()) } else { Err(variable) }
    }

    fn give(&mut self, variable: Variable) {
        if !std::mem::replace(&mut self.has_value[variable as usize], true) {
            self.trail.push(variable);
        }
    }

    fn undo(&mut self, length: usize) {
        self.trail.drain(length..).for_each(|variable| self.has_value[variable as usize] = false);
    }
}
