//! `walk` and `graph.*`.

use std::collections::BTreeSet;

use super::{Answer, Builtin, in_calls, pure};
use crate::value::{Node, Value, array, set};

pub static BUILTINS: &[Builtin] = &[
    in_calls("walk", 1, walk),
    pure("graph.reachable", 2, reachable),
    in_calls("graph.reachable_paths", 2, reachable_paths),
];

/// What `walk` finds, without the paths.
pub static WALK_VALUES: Builtin = in_calls("internal.walk_values", 1, |given| {
    fn visit(value: Value, found: &mut Vec<Value>) {
        found.push(value);
        value.entries().for_each(|(_, inner)| visit(inner, found));
    }
    let mut found = Vec::new();
    visit(given[0], &mut found);
    Ok(array(found))
});

/// All the pairs of path and value, which the compiler then loops over.
fn walk(given: &[Value]) -> Answer {
    fn visit(value: Value, path: &mut Vec<Value>, pairs: &mut Vec<Value>) {
        pairs.push(array([array(path.iter().copied()), value]));
        for (key, inner) in value.entries() {
            path.push(key);
            visit(inner, path, pairs);
            path.pop();
        }
    }
    let mut pairs = Vec::new();
    visit(given[0], &mut Vec::new(), &mut pairs);
    Ok(array(pairs))
}

/// The neighbours of a vertex, if it is in the graph.
fn neighbours(graph: Value, vertex: Value) -> Option<&'static [Value]> {
    graph.get(vertex).map(|edges| Node::as_items(edges).unwrap_or_default())
}

fn reachable(given: &[Value]) -> Answer {
    given[0].members()?;
    let mut waiting = given[1].items()?.to_vec();
    let mut reached = BTreeSet::new();
    while let Some(vertex) = waiting.pop() {
        if let Some(next) = neighbours(given[0], vertex).filter(|_| reached.insert(vertex)) {
            waiting.extend(next);
        }
    }
    Ok(set(reached))
}

fn reachable_paths(given: &[Value]) -> Answer {
    given[0].members()?;
    let mut paths = Vec::new();
    for root in given[1].items()? {
        match neighbours(given[0], root) {
            Some([]) => paths.push(array([*root])),
            Some(next) => {
                next.iter().for_each(|own| follow(given[0], own, vec![root], &mut [*root].into(), &mut paths))
            }
            None => {}
        }
    }
    Ok(set(paths))
}

/// As in OPA, a vertex stays `seen` for all the paths that share their first step.
fn follow(graph: Value, vertex: Value, mut path: Vec<Value>, seen: &mut BTreeSet<Value>, paths: &mut Vec<Value>) {
    let next = neighbours(graph, vertex);
    path.extend(next.map(|_| vertex));
    let Some(next @ [_, ..]) = next else { return paths.push(array(path)) };
    seen.insert(vertex);
    for own in next {
        match seen.contains(own) {
            true => paths.push(array(path.iter().copied())),
            false => follow(graph, own, path.clone(), seen, paths),
        }
    }
}
