//! The functions and operators that a formula can have. A stored book has their names, so none may be taken away.

mod dates;
mod definition;
mod logic;
mod lookups;
mod numbers;
mod sums;
mod texts;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::fault::Fault;
use super::value::{List, Outcome, Value};
use definition::{Arguments, Body, Definition, same_size};

/// A function or an operator.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Function(&'static Definition);

/// What a function needs of whoever calls it.
pub(super) struct Caller<'a> {
    /// How many arguments there are.
    pub(super) count: usize,
    /// Works out the argument at a place.
    pub(super) at: &'a dyn Fn(usize) -> Outcome,
    /// Pays for work on these values.
    pub(super) spend: &'a dyn Fn(&[Value]) -> Result<(), Fault>,
    pub(super) now: &'a dyn Fn() -> Option<u64>,
}

/// The error for a stored name that no function has.
#[derive(Debug, thiserror::Error)]
#[error("there is no function `{0}`")]
pub struct NoFunction(String);

impl Function {
    /// Every function and operator.
    pub fn all() -> impl Iterator<Item = Self> {
        [numbers::ALL, logic::ALL, sums::ALL, texts::ALL, dates::ALL, lookups::ALL].into_iter().flatten().map(Self)
    }

    /// The function with this name in capitals, or the operator with this sign.
    pub fn named(name: &str) -> Option<Self> {
        Self::all().find(|own| own.name() == name)
    }

    /// Its name or its sign.
    pub fn name(self) -> &'static str {
        self.0.0
    }

    /// Whether it can be given so many arguments. Some functions take theirs in pairs.
    pub fn takes(self, count: usize) -> bool {
        self.0.1.contains(&count) && (!self.name().ends_with("IFS") || count % 2 == self.0.1.start() % 2)
    }

    /// Whether its result depends on when it is called.
    pub fn reads_the_clock(self) -> bool {
        matches!(self.0.2, Body::Clock(_))
    }

    pub(super) fn call(self, Caller { count, at, spend, now }: Caller) -> Outcome {
        let is_object = |item: &Outcome| matches!(item, Ok(Value::Object));
        let (is_whole, body): (fn(usize) -> bool, _) = match self.0.2 {
            Body::Clock(body) => return body(now().ok_or_else(|| Fault::new("there is no clock"))?),
            Body::Probe(body) if matches!(at(0), Ok(Value::List(list)) if list.items.iter().all(is_object)) => {
                return body(&Arguments { count, at });
            }
            Body::Lazy(body) | Body::Probe(body) => {
                let paid_for = |place| at(place).and_then(|own| spend(std::slice::from_ref(&own)).map(|()| own));
                return lazily(body, &Arguments { count, at: &paid_for });
            }
            Body::Each(body) => (|_| false, body),
            Body::Lists(is_whole, body) => (is_whole, body),
        };
        let values = (0..count).map(at).collect::<Result<Vec<_>, _>>()?;
        let spread = |place: usize| match &values[place] {
            Value::List(list) if !is_whole(place) => Some(list),
            _ => None,
        };
        let run = |values: &[Value]| spend(values).and_then(|()| body(values));
        let Some(shape) = (0..values.len()).find_map(spread) else { return run(&values) };
        (0..values.len()).filter_map(spread).try_for_each(|list| same_size(shape, list))?;
        let item = |at: usize| {
            let own =
                |place: usize| spread(place).map_or_else(|| Ok(values[place].clone()), |list| list.items[at].clone());
            run(&(0..values.len()).map(own).collect::<Result<Vec<_>, _>>()?)
        };
        Ok(like(shape, (0..shape.items.len()).map(item).collect()))
    }
}

/// Runs a lazy function. If its first argument is a list, it runs once for each item, with the other lists' items.
fn lazily(body: fn(&Arguments) -> Outcome, arguments: &Arguments) -> Outcome {
    let Ok(Value::List(shape)) = (arguments.at)(0) else { return body(arguments) };
    let all = Vec::from_iter((0..arguments.count).map(arguments.at));
    let item = |at: usize| {
        let own = |place: usize| match &all[place] {
            Ok(Value::List(list)) => same_size(&shape, list).and_then(|()| list.items[at].clone()),
            other => other.clone(),
        };
        body(&Arguments { count: arguments.count, at: &own })
    };
    Ok(like(&shape, (0..shape.items.len()).map(item).collect()))
}

fn like(shape: &List, items: Vec<Outcome>) -> Value {
    Value::List(Rc::new(List { width: shape.width, items, is_range: false }))
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl TryFrom<String> for Function {
    type Error = NoFunction;

    fn try_from(name: String) -> Result<Self, NoFunction> {
        Self::named(&name).ok_or(NoFunction(name))
    }
}

impl From<Function> for String {
    fn from(function: Function) -> Self {
        function.name().to_owned()
    }
}
