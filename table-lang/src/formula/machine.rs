//! Works formulas out.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use super::fault::Fault;
use super::functions::Caller;
use super::value::{List, Outcome, Value};
use super::{Id, Node};
use crate::path::FieldPath;
use crate::terms::Outlet;

/// The most parts that may be under way at once, through cells and sheets together.
const DEEPEST: usize = 2 * super::DEEPEST;

/// What a formula can read besides its workbook. The defaults are for a formula that reads nothing.
pub trait Surroundings {
    /// A field of the scope.
    fn field(&self, _: &FieldPath) -> Outcome {
        Err(Fault::new("there is no scope"))
    }

    /// A member of the rule's data.
    fn data(&self, _: &FieldPath) -> Outcome {
        Err(Fault::new("there is no data"))
    }

    /// What an earlier table gave.
    fn output(&self, _: Outlet) -> Outcome {
        Err(Fault::new("no table has run"))
    }

    /// The call's instant, in nanoseconds since 1970.
    fn now(&self) -> Option<u64> {
        None
    }
}

impl Surroundings for () {}

/// The values of the constants and of the ranges of constants, so that no call has to build them.
#[derive(Default)]
pub struct Constants(Vec<Option<Outcome>>);

impl Constants {
    pub(crate) fn of(nodes: &[Node]) -> Self {
        let mut constants = Self::default();
        nodes.iter().for_each(|node| constants.add(node));
        constants
    }

    /// Takes note of a book's next part.
    pub fn add(&mut self, node: &Node) {
        self.0.push(match node {
            Node::Value(literal) => Some(Value::of_literal(literal)),
            Node::Range(width, items) => {
                items.iter().map(|item| self.0[*item].clone()).collect::<Option<_>>().map(|items| range(*width, items))
            }
            _ => None,
        });
    }
}

fn range(width: usize, items: Vec<Outcome>) -> Outcome {
    let flat = |item: Outcome| match item {
        Ok(list @ Value::List(_)) => Err(list.is_not("one value in each cell of a range")),
        other => other,
    };
    Ok(Value::List(Rc::new(List { width, items: items.into_iter().map(flat).collect(), is_range: true })))
}

/// The state of one call's formulas.
pub struct Machine<'a> {
    nodes: &'a [Node],
    constants: &'a Constants,
    known: RefCell<BTreeMap<Id, Outcome>>,
    outputs: RefCell<BTreeMap<(usize, Option<usize>), Outcome>>,
    depth: Cell<usize>,
    steps: Cell<u64>,
}

impl<'a> Machine<'a> {
    /// `steps` bounds its work where no fuel does. `u64::MAX` is no bound.
    pub fn new(nodes: &'a [Node], constants: &'a Constants, steps: u64) -> Self {
        Self {
            nodes,
            constants,
            known: RefCell::default(),
            outputs: RefCell::default(),
            depth: Cell::new(0),
            steps: steps.into(),
        }
    }

    /// The steps that are left. If none is, what it gave last must not be used.
    pub fn steps(&self) -> u64 {
        self.steps.get()
    }

    /// Pays for a function's work on these values.
    fn spend(&self, values: &[Value]) -> Result<(), Fault> {
        if self.steps.get() == u64::MAX {
            return Ok(());
        }
        // A function may go through one argument for each part of another.
        let (sum, most) = values.iter().map(Value::size).fold((1, 1), |(sum, most), own| (sum + own, own.max(most)));
        self.steps.set(self.steps.get().saturating_sub(most.saturating_mul(1 + sum - most)));
        if self.steps.get() == 0 { Err(Fault::new("the formula takes too long")) } else { Ok(()) }
    }

    /// What an earlier table gave.
    pub(crate) fn output(&self, outlet: Outlet, around: &dyn Surroundings) -> Outcome {
        let key = (outlet.table, outlet.output);
        let known = self.outputs.borrow().get(&key).cloned();
        known.unwrap_or_else(|| {
            let value = around.output(outlet);
            self.outputs.borrow_mut().insert(key, value.clone());
            value
        })
    }

    /// Works out one part.
    pub fn value(&self, id: Id, around: &dyn Surroundings) -> Outcome {
        if let Some(known) = self.constants.0[id].clone().or_else(|| self.known.borrow().get(&id).cloned()) {
            return known;
        } else if self.depth.get() == DEEPEST {
            return Err(Fault::new("formulas and sheets lie too deeply within each other"));
        }
        self.depth.set(self.depth.get() + 1);
        let value = match &self.nodes[id] {
            Node::Value(literal) => Value::of_literal(literal),
            Node::Field(path) => around.field(path),
            Node::Data(path) => around.data(path),
            Node::Output(outlet) => self.output(*outlet, around),
            Node::Call(function, arguments) => {
                let at = |place: usize| self.value(arguments[place], around);
                let caller = Caller {
                    count: arguments.len(),
                    at: &at,
                    spend: &|values| self.spend(values),
                    now: &|| around.now(),
                };
                function.call(caller).map_err(Fault::into_error)
            }
            Node::Range(width, items) => range(*width, items.iter().map(|item| self.value(*item, around)).collect()),
            Node::Cell(spot, _, inner) => self.value(*inner, around).map_err(|why| why.at(*spot)),
        };
        self.depth.set(self.depth.get() - 1);
        self.known.borrow_mut().insert(id, value.clone());
        value
    }
}
