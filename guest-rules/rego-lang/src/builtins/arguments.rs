//! A builtin's arguments, as the types that it needs.

use num_bigint::BigInt;

use super::{Answer, Fault};
use crate::value::number::{self, Float};
use crate::value::{Member, Node, Value};

pub fn wrong(wanted: &'static str, found: Value) -> Fault {
    Fault::Type { wanted, found }
}

impl Node {
    #[inline]
    pub(super) fn text(&'static self) -> Answer<&'static str> {
        self.as_text().ok_or_else(|| wrong("a string", self))
    }

    /// Reads an integer that is written as one, and so not `1.0`.
    #[inline]
    pub(super) fn int(&'static self) -> Answer<i64> {
        if let Self::Int(number) = self { Ok(*number) } else { Err(wrong("an integer", self)) }
    }

    #[inline]
    pub(super) fn float(&'static self) -> Answer<Float> {
        if self.is_number() { Ok(number::to_float(self)?) } else { Err(wrong("a number", self)) }
    }

    /// Reads any number with no fraction, rounded to 64 bits as OPA does.
    pub(super) fn whole(&'static self) -> Answer<BigInt> {
        Some(self.float()?)
            .filter(|float| float.is_whole())
            .map(Float::truncated)
            .ok_or_else(|| wrong("an integer", self))
    }

    pub(super) fn array(&'static self) -> Answer<&'static [Value]> {
        if let Self::Array(items) = self { Ok(items) } else { Err(wrong("an array", self)) }
    }

    pub(super) fn set(&'static self) -> Answer<&'static [Value]> {
        if let Self::Set(items) = self { Ok(items) } else { Err(wrong("a set", self)) }
    }

    pub(super) fn items(&'static self) -> Answer<&'static [Value]> {
        self.as_items().ok_or_else(|| wrong("an array or a set", self))
    }

    pub(super) fn texts(&'static self) -> Answer<Vec<&'static str>> {
        self.items()?.iter().map(|item| item.text()).collect()
    }

    pub(super) fn members(&'static self) -> Answer<&'static [Member]> {
        self.as_members().ok_or_else(|| wrong("an object", self))
    }
}
