//! `object.*`.

use super::arguments::wrong;
use super::{Answer, Builtin, pure};
use crate::value::{EMPTY_OBJECT, Node, Value, boolean, set};

pub static BUILTINS: &[Builtin] = &[
    pure("object.get", 3, get),
    pure("object.keys", 1, |given| keys(given[0])),
    pure("object.remove", 2, |given| keep(given, false)),
    pure("object.filter", 2, |given| keep(given, true)),
    pure("object.union", 2, union),
    pure("object.union_n", 1, |given| union(given[0].array()?)),
    pure("object.subset", 2, |given| {
        is_subset(given[0], given[1]).map(boolean).ok_or_else(|| wrong("two collections of one type", given[1]))
    }),
];

fn get(given: &[Value]) -> Answer {
    given[0].members()?;
    let found = match given[1] {
        Node::Array(path) => given[0].at(path),
        key => given[0].get(key),
    };
    Ok(found.unwrap_or(given[2]))
}

fn keys(object: Value) -> Answer {
    Ok(Node::Set(Vec::from_iter(object.members()?.iter().map(|(key, _)| *key)).leak()).keep())
}

fn keep(given: &[Value], if_named: bool) -> Answer {
    let named = match given[1] {
        Node::Array(items) => set(items.iter().copied()),
        Node::Set(_) | Node::Object(_) => given[1],
        other => return Err(wrong("an array, a set or an object", other)),
    };
    let kept = given[0].members()?.iter().copied().filter(|(key, _)| named.get(key).is_some() == if_named);
    Ok(Node::Object(Vec::from_iter(kept).leak()).keep())
}

fn union(objects: &[Value]) -> Answer {
    let mut members = Vec::new();
    for object in objects {
        members.extend(object.members()?);
    }
    if members.is_empty() {
        return Ok(EMPTY_OBJECT);
    }
    // All at once, as merging them one by one would copy the first again for each of the others.
    crate::value::sort_members(&mut members);
    let merged = members.chunk_by(|left, right| left.0 == right.0).map(|same| {
        let values: Vec<_> = same.iter().map(|(_, value)| *value).collect();
        let objects = values.iter().rev().take_while(|value| value.as_members().is_some()).count();
        Ok((same[0].0, if objects > 1 { union(&values[values.len() - objects..])? } else { values[values.len() - 1] }))
    });
    Ok(Node::Object(merged.collect::<Answer<Vec<_>>>()?.leak()).keep())
}

/// Whether `part` is a subset of `whole`, if the two can be compared in that way.
fn is_subset(whole: Value, part: Value) -> Option<bool> {
    Some(match (whole, part) {
        (Node::Object(_), Node::Object(members)) => members.iter().all(|(key, inner)| {
            whole.get(key).is_some_and(|own| {
                own == *inner || own.type_name() == inner.type_name() && is_subset(own, inner) == Some(true)
            })
        }),
        (Node::Array([]), Node::Set(_)) => false,
        (Node::Set(_) | Node::Array(_), Node::Set(items)) => items.iter().all(|item| whole.has(item)),
        (Node::Array(all), Node::Array(run)) => run.is_empty() || all.windows(run.len()).any(|window| window == *run),
        _ => return None,
    })
}
