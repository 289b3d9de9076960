//! How a function is defined, and what all functions share in reading their arguments.

use std::ops::RangeInclusive;

use crate::formula::fault::Fault;
use crate::formula::value::{List, Outcome, Value};

/// A spreadsheet allows a function so many arguments.
pub(super) const MANY: usize = 255;

/// A function's name, how many arguments it takes, and what it does.
pub(super) struct Definition(pub(super) &'static str, pub(super) RangeInclusive<usize>, pub(super) Body);

pub(super) enum Body {
    /// It takes single values. Given lists, it gives a list with the result for each item.
    Each(fn(&[Value]) -> Outcome),
    /// It takes whole lists where the first function says so of an argument's place, and is like `Each` elsewhere.
    Lists(fn(usize) -> bool, fn(&[Value]) -> Outcome),
    /// It works out only the arguments that it needs, and may look at their faults.
    Lazy(fn(&Arguments) -> Outcome),
    /// It is like `Lazy`, but takes a list of objects, or an empty list, as one value.
    Probe(fn(&Arguments) -> Outcome),
    /// It reads the call's instant, in nanoseconds since 1970.
    Clock(fn(u64) -> Outcome),
}

/// The arguments of a lazy function.
pub(super) struct Arguments<'a> {
    pub(super) count: usize,
    pub(super) at: &'a dyn Fn(usize) -> Outcome,
}

pub(super) fn same_size(left: &List, right: &List) -> Result<(), Fault> {
    let is_same = (left.width, left.items.len()) == (right.width, right.items.len());
    if is_same { Ok(()) } else { Err(Fault::new("the formula pairs lists or ranges of different sizes")) }
}

/// An argument that may be left out.
pub(super) fn optional(values: &[Value], place: usize) -> Option<&Value> {
    values.get(place).filter(|own| !matches!(own, Value::Blank))
}

pub(super) fn whole_or(values: &[Value], place: usize, default: i64) -> Result<i64, Fault> {
    optional(values, place).map_or(Ok(default), Value::whole)
}

pub(super) fn out_of_range() -> Fault {
    Fault::new("an argument is out of range")
}
