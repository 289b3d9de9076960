//! The types of one branch's variables, which are learnt from how each is first used.

use super::shape::{Type, union};
use crate::compile::flat::{Plain, Variable};
use crate::syntax::ast::Collection;
use crate::value::{Node, Value};

pub struct VariableTypes {
    types: Vec<Option<Type>>,
    /// What each change replaced, so that what a closure learns can be forgotten after it.
    trail: Vec<(Variable, Option<Type>)>,
}

/// The collection that a term writes out, with an object's keys and values in turn.
fn written_out(term: &Plain) -> Option<(Collection, std::borrow::Cow<'_, [Plain]>)> {
    let constants = |items: &mut dyn Iterator<Item = Value>| items.map(Plain::Constant).collect();
    Some(match term {
        Plain::Collection(collection, items) => (*collection, items.into()),
        Plain::Constant(Node::Array(items)) => (Collection::Array, constants(&mut items.iter().copied())),
        Plain::Constant(Node::Set(items)) => (Collection::Set, constants(&mut items.iter().copied())),
        Plain::Constant(Node::Object(members)) => {
            (Collection::Object, constants(&mut members.iter().flat_map(|(key, value)| [*key, *value])))
        }
        _ => return None,
    })
}

impl VariableTypes {
    pub fn new(count: usize) -> Self {
        Self { types: vec![None; count], trail: Vec::new() }
    }

    pub fn get(&self, variable: Variable) -> Option<&Type> {
        self.types[variable as usize].as_ref()
    }

    pub fn set(&mut self, variable: Variable, own: Type) {
        self.trail.push((variable, self.types[variable as usize].replace(own)));
    }

    pub fn mark(&self) -> usize {
        self.trail.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.trail.drain(mark..).rev().for_each(|(variable, earlier)| self.types[variable as usize] = earlier);
    }

    /// A term's type, unless it has a variable of which nothing is known yet.
    pub fn of(&self, term: &Plain) -> Option<Type> {
        Some(match term {
            Plain::Constant(value) => Type::of(value),
            Plain::Variable(variable) => self.get(*variable)?.clone(),
            Plain::Collection(Collection::Array, items) => {
                Type::array(items.iter().map(|item| self.of(item)).collect::<Option<_>>()?, None)
            }
            Plain::Collection(Collection::Set, items) => {
                Type::set(union(items.iter().filter_map(|item| self.of(item))).unwrap_or(Type::Any))
            }
            Plain::Collection(Collection::Object, items) => {
                let (mut fixed, mut rest) = (Vec::new(), None::<(Type, Type)>);
                for [key, value] in items.as_chunks().0 {
                    let (keys, values) = (self.of(key)?, self.of(value)?);
                    match (key.constant(), &rest) {
                        (Some(key), _) => fixed.push((key, values)),
                        (None, Some(earlier)) => rest = Some((keys.or(&earlier.0), values.or(&earlier.1))),
                        (None, None) => rest = Some((keys, values)),
                    }
                }
                Type::object(fixed, rest)
            }
        })
    }

    /// Takes each variable of which nothing is known for any value.
    pub fn settle(&mut self, term: &Plain) -> Type {
        term.each_variable(&mut |variable| {
            if self.get(variable).is_none() {
                self.set(variable, Type::Any);
            }
        });
        self.of(term).unwrap_or(Type::Any)
    }

    /// Whether two terms can be equal. Each teaches the other's variables their types.
    pub fn unify(&mut self, left: &Plain, right: &Plain) -> bool {
        match (self.of(left), self.of(right)) {
            (Some(left), Some(right)) => left.meets(&right),
            (None, Some(known)) => self.fit(left, &known, false),
            (Some(known), None) => self.fit(right, &known, false),
            (None, None) => match (left, right) {
                (whole @ Plain::Variable(_), other) | (other, whole @ Plain::Variable(_)) => {
                    self.fit(other, &Type::Any, false);
                    let known = self.of(other).unwrap_or(Type::Any);
                    self.fit(whole, &known, false)
                }
                (Plain::Collection(kind, own), Plain::Collection(other_kind, others)) => {
                    let is_alike = kind == other_kind && own.len() == others.len();
                    // The members of two objects need not stand in one order, so nothing is learnt from those.
                    is_alike
                        && (*kind != Collection::Array
                            || own.iter().zip(others).all(|(own, other)| self.unify(own, other)))
                }
                _ => false,
            },
        }
    }

    /// Whether a term can be of this type. With `widens`, the type is one of several, so its variables only gain alternatives.
    pub fn fit(&mut self, term: &Plain, wanted: &Type, widens: bool) -> bool {
        match (term, wanted) {
            (Plain::Constant(_), Type::Any) => return true,
            (Plain::Variable(variable), _) => {
                match self.get(*variable) {
                    Some(known) if !widens => return known.meets(wanted),
                    Some(known) => self.set(*variable, known.clone().or(wanted)),
                    None => self.set(*variable, wanted.clone()),
                }
                return true;
            }
            _ => {}
        }
        let Some((collection, items)) = written_out(term) else {
            return self.of(term).is_some_and(|own| own.meets(wanted));
        };
        self.fit_items(collection, &items, wanted, widens)
    }

    fn fit_items(&mut self, collection: Collection, items: &[Plain], wanted: &Type, widens: bool) -> bool {
        match (collection, wanted.open()) {
            (_, Type::Any) => items.iter().all(|item| self.fit(item, &Type::Any, true)),
            (_, Type::Either(all)) => {
                all.iter().filter(|single| self.fit_items(collection, items, single, true)).count() > 0
            }
            (Collection::Array, Type::Array(array)) if array.rest.is_some() || array.fixed.len() == items.len() => {
                items
                    .iter()
                    .enumerate()
                    .all(|(index, item)| array.item(index).is_some_and(|own| self.fit(item, own, widens)))
            }
            (Collection::Object, Type::Object(object))
                if object.rest.is_some() || 2 * object.fixed.len() == items.len() =>
            {
                items.as_chunks().0.iter().all(|[key, value]| match key.constant() {
                    Some(key) => object.member(key).is_some_and(|own| self.fit(value, own, widens)),
                    None => self.fit(value, &Type::Any, widens),
                })
            }
            (Collection::Set, Type::Set(own)) => items.iter().all(|item| self.fit(item, own, widens)),
            _ => false,
        }
    }
}
