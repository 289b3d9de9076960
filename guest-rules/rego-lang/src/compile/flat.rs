//! A body once it is rewritten: statements made of simple steps, with nothing nested but closures.

use crate::machine::program::{Callee, StandIn, Target};
use crate::syntax::ast::{Collection, Name};
use crate::value::Value;

pub type Variable = u32;

/// The name and first offset of each variable. Those that the compiler makes have no name.
#[derive(Default)]
pub struct Variables(pub Vec<(Name, u32)>);

impl Variables {
    pub fn add(&mut self, name: Name, at: u32) -> Variable {
        self.0.push((name, at));
        self.0.len() as Variable - 1
    }
}

/// A term with no reference, call or comprehension in it. It can be a pattern.
#[derive(Debug, Clone)]
pub enum Plain {
    Constant(Value),
    Variable(Variable),
    /// An object's items are its keys and values in turn.
    Collection(Collection, Vec<Plain>),
}

#[derive(Debug, Clone, Default)]
pub struct Query {
    pub statements: Vec<Statement>,
    /// What each solution gives.
    pub head: Vec<Plain>,
    pub head_at: u32,
}

/// What is moved as a whole when a body is put in order.
#[derive(Debug, Clone)]
pub struct Statement {
    pub at: u32,
    pub steps: Vec<Step>,
    pub withs: Vec<(Target, StandIn<Plain>)>,
    /// A negated statement may give none of the author's variables a value.
    pub is_negated: bool,
    /// It runs as soon as it can, wherever it stands.
    pub is_eager: bool,
    /// Whether the type checker looks at it. OPA's does not see a `with` value that is only written out.
    pub is_typed: bool,
}

#[derive(Debug, Clone, Copy)]
pub enum Root {
    Input,
    Data,
    Variable(Variable),
}

#[derive(Debug, Clone)]
pub enum Step {
    /// A key with a variable that has no value yet makes a loop.
    Read {
        root: Root,
        keys: Vec<Plain>,
        into: Variable,
    },
    Collect {
        collection: Collection,
        query: Query,
        into: Variable,
    },
    /// Once in order, the left of each pair is a pattern and the right has a value.
    Unify(Vec<(Plain, Plain)>),
    /// A call. If it has no `into`, its result must not be `false`.
    Call {
        callee: Callee,
        arguments: Vec<Plain>,
        into: Option<Variable>,
    },
    Holds(Plain),
    Not(Vec<Step>),
    NoSolution(Query),
    Every {
        key: Variable,
        value: Variable,
        collection: Plain,
        query: Query,
    },
    Case(Plain),
}

pub type Visit<'a> = &'a mut dyn FnMut(Variable);

impl Plain {
    pub fn constant(&self) -> Option<Value> {
        if let Self::Constant(value) = self { Some(value) } else { None }
    }

    pub fn each_variable(&self, visit: Visit) {
        match self {
            Self::Constant(_) => {}
            Self::Variable(variable) => visit(*variable),
            Self::Collection(_, items) => items.iter().for_each(|item| item.each_variable(visit)),
        }
    }
}

impl Query {
    pub fn each_variable(&self, in_closures: bool, visit: Visit) {
        self.head.iter().for_each(|part| part.each_variable(visit));
        for statement in &self.statements {
            statement.with_values().for_each(|value| value.each_variable(visit));
            statement.steps.iter().for_each(|step| step.each_variable(in_closures, visit));
        }
    }
}

impl Statement {
    pub fn with_values(&self) -> impl Iterator<Item = &Plain> {
        self.withs
            .iter()
            .filter_map(|(_, stand_in)| if let StandIn::Value(value) = stand_in { Some(value) } else { None })
    }
}

impl Step {
    fn each_variable(&self, in_closures: bool, visit: Visit) {
        let (plains, closure): (&[Plain], _) = match self {
            Self::Read { root, keys, .. } => {
                if let Root::Variable(root) = root {
                    visit(*root);
                }
                (keys, None)
            }
            Self::Unify(pairs) => {
                return pairs.iter().flat_map(|(left, right)| [left, right]).for_each(|side| side.each_variable(visit));
            }
            Self::Not(steps) => return steps.iter().for_each(|step| step.each_variable(in_closures, visit)),
            Self::Call { arguments, .. } => (arguments, None),
            Self::Holds(plain) | Self::Case(plain) => (std::slice::from_ref(plain), None),
            Self::Collect { query, .. } | Self::NoSolution(query) => (&[], Some(query)),
            Self::Every { collection, query, .. } => (std::slice::from_ref(collection), Some(query)),
        };
        plains.iter().for_each(|plain| plain.each_variable(visit));
        if let Some(query) = closure.filter(|_| in_closures) {
            query.each_variable(true, visit);
        }
    }
}
