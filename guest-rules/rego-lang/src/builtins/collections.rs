//! Comparisons, types, arrays and sets.

use super::arguments::wrong;
use super::{Answer, Builtin, Fault, older, pure};
use crate::value::{self, Node, TRUE, Value, array, boolean, set, size, text};

pub static BUILTINS: &[Builtin] = &[
    pure("eq", 2, |given| Ok(boolean(given[0] == given[1]))),
    pure("equal", 2, |given| Ok(boolean(given[0] == given[1]))),
    pure("neq", 2, |given| Ok(boolean(given[0] != given[1]))),
    pure("lt", 2, |given| Ok(boolean(given[0] < given[1]))),
    pure("lte", 2, |given| Ok(boolean(given[0] <= given[1]))),
    pure("gt", 2, |given| Ok(boolean(given[0] > given[1]))),
    pure("gte", 2, |given| Ok(boolean(given[0] >= given[1]))),
    pure("internal.member_2", 2, |given| Ok(boolean(given[1].has(given[0])))),
    pure("internal.member_3", 3, |given| {
        Ok(boolean(!matches!(given[2], Node::Set(_)) && given[2].get(given[0]) == Some(given[1])))
    }),
    pure("type_name", 1, |given| Ok(text(given[0].type_name()))),
    pure("is_array", 1, |given| Ok(boolean(matches!(given[0], Node::Array(_))))),
    pure("is_boolean", 1, |given| Ok(boolean(matches!(given[0], Node::Bool(_))))),
    pure("is_null", 1, |given| Ok(boolean(matches!(given[0], Node::Null)))),
    pure("is_number", 1, |given| Ok(boolean(given[0].is_number()))),
    pure("is_object", 1, |given| Ok(boolean(matches!(given[0], Node::Object(_))))),
    pure("is_set", 1, |given| Ok(boolean(matches!(given[0], Node::Set(_))))),
    pure("is_string", 1, |given| Ok(boolean(matches!(given[0], Node::String(_))))),
    pure("count", 1, count),
    // Of equal numbers, such as `1` and `1.0`, OPA gives the last.
    pure("max", 1, |given| given[0].items()?.iter().copied().max().ok_or(Fault::Undefined)),
    pure("min", 1, |given| match given[0] {
        // In a set, OPA takes `null` for no value yet.
        Node::Set([Node::Null, least, ..]) => Ok(least),
        all => all.items()?.iter().copied().rev().min().ok_or(Fault::Undefined),
    }),
    pure("sort", 1, sort),
    pure("array.concat", 2, |given| Ok(array([given[0].array()?, given[1].array()?].concat()))),
    pure("array.flatten", 1, flatten),
    pure("array.reverse", 1, |given| Ok(array(given[0].array()?.iter().copied().rev()))),
    pure("array.slice", 3, slice),
    pure("and", 2, |given| both(given[0], given[1])),
    pure("or", 2, |given| Ok(set([given[0].set()?, given[1].set()?].concat()))),
    pure("intersection", 1, intersection),
    pure("union", 1, |given| {
        Ok(set(given[0].set()?.iter().map(|own| own.set()).collect::<Answer<Vec<_>>>()?.concat()))
    }),
    older("all", 1, |given| Ok(boolean(given[0].items()?.iter().all(|item| *item == TRUE)))),
    older("any", 1, |given| Ok(boolean(given[0].items()?.contains(&TRUE)))),
    older("set_diff", 2, difference),
    older("cast_array", 1, |given| Ok(Node::Array(given[0].items()?).keep())),
    older("cast_set", 1, |given| Ok(set(given[0].items()?.iter().copied()))),
    older("cast_boolean", 1, |given| cast(given[0], "boolean")),
    older("cast_null", 1, |given| cast(given[0], "null")),
    older("cast_object", 1, |given| cast(given[0], "object")),
    older("cast_string", 1, |given| cast(given[0], "string")),
];

fn count(given: &[Value]) -> Answer {
    Ok(size(match given[0] {
        Node::Array(items) | Node::Set(items) => items.len(),
        Node::Object(members) => members.len(),
        Node::String(text) => text.chars().count(),
        other => return Err(wrong("a collection or a string", other)),
    }))
}

fn sort(given: &[Value]) -> Answer {
    let mut items = given[0].items()?.to_vec();
    value::sort(&mut items);
    Ok(array(items))
}

fn flatten(given: &[Value]) -> Answer {
    let flat = given[0].array()?.iter().flat_map(|item| item.array().unwrap_or(std::slice::from_ref(item)));
    Ok(array(flat.copied()))
}

fn slice(given: &[Value]) -> Answer {
    let items = given[0].array()?;
    let stop = given[2].int()?.clamp(0, items.len() as i64);
    let start = given[1].int()?.clamp(0, stop);
    Ok(Node::Array(&items[start as usize..stop as usize]).keep())
}

/// `items` is a set's, so what is left of it is still in order.
fn filtered(items: &[Value], keep: impl Fn(Value) -> bool) -> Value {
    Node::Set(Vec::from_iter(items.iter().copied().filter(|item| keep(item))).leak()).keep()
}

pub fn difference(given: &[Value]) -> Answer {
    given[1].set()?;
    Ok(filtered(given[0].set()?, |item| !given[1].has(item)))
}

fn both(left: Value, right: Value) -> Answer {
    let (small, large) = if left.set()?.len() <= right.set()?.len() { (left, right) } else { (right, left) };
    Ok(filtered(small.set()?, |item| large.has(item)))
}

fn intersection(given: &[Value]) -> Answer {
    let sets = given[0].set()?;
    sets.iter().try_fold(sets.first().copied().unwrap_or(given[0]), |common, own| both(common, own))
}

fn cast(value: Value, wanted: &'static str) -> Answer {
    if value.type_name() == wanted { Ok(value) } else { Err(wrong(wanted, value)) }
}
