//! `json.filter`, `json.remove` and `json.patch`, which name the parts of a value by paths.

use std::collections::BTreeMap;

use super::arguments::wrong;
use super::{Answer, Builtin, invalid, pure};
use crate::value::{self, Node, Value, string, text};

pub static BUILTINS: &[Builtin] = &[
    pure("json.filter", 2, |given| Ok(Paths::of(given)?.filter(given[0]).unwrap_or(given[0]))),
    pure("json.remove", 2, |given| Ok(Paths::of(given)?.remove(given[0]))),
    pure("json.patch", 2, |given| {
        let patched = given[1].array()?.iter().try_fold(Some(given[0]), |target, own| patch(target, own))?;
        patched.ok_or_else(|| invalid("the whole value is removed"))
    }),
];

/// Reads a path that is written as `"/a/0"` or as `["a", 0]`.
fn path(given: Value) -> Answer<Vec<Value>> {
    let unescaped = |name: &'static str| {
        if name.contains('~') { string(name.replace("~1", "/").replace("~0", "~")) } else { text(name) }
    };
    match given {
        Node::String("") => Ok(Vec::new()),
        Node::String(pointer) => Ok(pointer.trim_start_matches('/').split('/').map(unescaped).collect()),
        Node::Array(keys) => Ok(keys.to_vec()),
        _ => Err(wrong("a path, as a string or an array", given)),
    }
}

/// A tree of paths. `None` is where one ends.
#[derive(Default)]
struct Paths(BTreeMap<Value, Option<Paths>>);

impl Paths {
    fn of(given: &[Value]) -> Answer<Self> {
        given[0].members()?;
        let mut paths = Self::default();
        for own in given[1].items()? {
            paths.add(&path(own)?);
        }
        Ok(paths)
    }

    fn add(&mut self, path: &[Value]) {
        match path {
            [] => {}
            [last] => _ = self.0.insert(last, None),
            [first, rest @ ..] => {
                self.0.entry(first).or_insert_with(|| Some(Self::default())).iter_mut().for_each(|own| own.add(rest));
            }
        }
    }

    /// The collection with each member as `change` gives it. An array's indexes are named as text.
    fn map(&self, collection: Value, change: impl Fn(Value, Option<&Option<Self>>) -> Option<Value>) -> Option<Value> {
        let is_array = matches!(collection, Node::Array(_));
        let members = collection.entries().filter_map(|(key, member)| {
            let name = if is_array { string(key.to_string()) } else { key };
            Some((key, change(member, self.0.get(name))?))
        });
        match collection {
            Node::Object(_) => Some(value::object(members)),
            Node::Array(_) => Some(value::array(members.map(|(_, item)| item))),
            Node::Set(_) => Some(value::set(members.map(|(_, item)| item))),
            _ => None,
        }
    }

    fn filter(&self, value: Value) -> Option<Value> {
        self.map(value, |member, below| Some(below?.as_ref().and_then(|below| below.filter(member)).unwrap_or(member)))
    }

    fn remove(&self, value: Value) -> Value {
        let kept =
            self.map(value, |member, below| below.map_or(Some(member), |below| Some(below.as_ref()?.remove(member))));
        kept.unwrap_or(value)
    }
}

/// The target is `None` from when all of it is removed until something is put in its place.
fn patch(target: Option<Value>, operation: Value) -> Answer<Option<Value>> {
    let field = |name| operation.field(name).ok_or_else(|| invalid(format!("an operation has no `{name}`")));
    let misfit = || invalid(format!("the operation {operation} does not apply"));
    let at = path(field("path")?)?;
    let get = |path: &[Value]| target.and_then(|target| find(target, path)).ok_or_else(misfit);
    let remove = |path: &[Value]| match target.ok_or_else(misfit)? {
        _ if path.is_empty() => Ok(None),
        target => edit(target, path, Edit::Remove).map(Some).ok_or_else(misfit),
    };
    let add = |target: Option<Value>, value| {
        edit(target.unwrap_or(value::NULL), &at, Edit::Add(value)).map(Some).ok_or_else(misfit)
    };
    match field("op")?.text()? {
        "add" => add(target, field("value")?),
        "remove" => remove(&at),
        "replace" => add(remove(&at)?, field("value")?),
        "copy" => add(target, get(&path(field("from")?)?)?),
        "move" => {
            let from = path(field("from")?)?;
            add(remove(&from)?, get(&from)?)
        }
        "test" => (get(&at)? == field("value")?).then_some(target).ok_or_else(misfit),
        other => Err(invalid(format!("the operation `{other}` is unknown"))),
    }
}

#[derive(Clone, Copy)]
enum Edit {
    Add(Value),
    Remove,
}

fn index(key: Value, length: usize) -> Option<usize> {
    match key {
        Node::Int(index) => usize::try_from(*index).ok(),
        Node::String("-") => Some(length),
        Node::String(digits) if *digits == "0" || !digits.starts_with('0') => digits.parse().ok(),
        _ => None,
    }
}

fn find(value: Value, path: &[Value]) -> Option<Value> {
    path.iter().try_fold(value, |value, key| match value {
        Node::Array(items) => items.get(index(key, items.len())?).copied(),
        _ => value.get(key),
    })
}

fn edit(target: Value, path: &[Value], change: Edit) -> Option<Value> {
    let Some((key, rest)) = path.split_first() else {
        return if let Edit::Add(value) = change { Some(value) } else { None };
    };
    let old = find(target, &[key]);
    // What takes the member's place, and whether the old one goes.
    let (new, drops_old) = match (rest, change) {
        ([], Edit::Add(value)) => (Some(value), false),
        ([], Edit::Remove) => (None, old.map(|_| true)?),
        _ => (Some(edit(old?, rest, change)?), true),
    };
    match target {
        Node::Object(members) => {
            let others = members.iter().copied().filter(|(own, _)| own != key);
            Some(value::object(others.chain(new.map(|new| (*key, new)))))
        }
        Node::Array(items) => {
            let (before, after) = items.split_at_checked(index(key, items.len())?)?;
            Some(value::array([before, new.as_slice(), &after[usize::from(drops_old)..]].concat()))
        }
        // A set's member is its own key.
        Node::Set(items) if drops_old || new == Some(key) => {
            Some(value::set(items.iter().copied().filter(|own| own != key).chain(new)))
        }
        _ => None,
    }
}
