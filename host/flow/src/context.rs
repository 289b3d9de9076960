//! The context: one JSON document, read by path and written by location, within its caps.

use std::sync::Arc;

use pointsman_base::Setting;
use pointsman_base::json::{self, is_integer, type_of};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::caps::Caps;
use crate::changes::{self, Change};
use crate::path::{Budget, JsonPath, Key, Location, PathError, position};
use crate::written::Written;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Context {
    /// Shared only while a rule runs, so a write never has to copy it.
    pub(crate) root: Arc<Value>,
    /// Kept up to date write by write, so that a small write does not pay for a large context.
    pub(crate) bytes: usize,
    /// What writes have changed since it was last emptied, if anyone asks.
    #[serde(skip)]
    pub(crate) journal: Option<Vec<Change>>,
    /// Kept only for a run whose changes are saved.
    #[serde(skip)]
    pub(crate) written: Option<Written>,
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// This fails the node.
    Node(String),
    /// This fails the whole run.
    Cap(String),
    /// The work was broken off, as the run is about to be stopped.
    Ended,
}

impl std::fmt::Display for Fault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Node(why) | Self::Cap(why) => formatter.write_str(why),
            Self::Ended => PathError::Ended.fmt(formatter),
        }
    }
}

impl From<PathError> for Fault {
    fn from(error: PathError) -> Self {
        match error {
            PathError::Malformed(_) | PathError::PatternTooLarge(_) => Self::Node(error.to_string()),
            PathError::TooMany(..) | PathError::TooSlow(..) => Self::Cap(error.to_string()),
            PathError::Ended => Self::Ended,
        }
    }
}

/// Who made an output, which decides what it may overwrite and how far its numbers are trusted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Author {
    /// Every number went through a double.
    JavaScript,
    /// Integers are exact, as those beyond 2^53 are `BigInt`.
    JavaScriptWithBigInt,
    /// Integers are exact; fractions went through a double.
    Rego,
    /// A component of another toolchain, which is taken to keep its integers exact too.
    Component,
    Peer,
}

impl Author {
    /// The author for a node's `lang`, or for a manifest's `language`.
    pub(crate) fn writing(language: &str) -> Self {
        match language {
            "js" => Self::JavaScript,
            "opa" | "rego" => Self::Rego,
            _ => Self::Component,
        }
    }
}

#[derive(Default, Clone, Copy)]
pub(crate) struct Size {
    /// About the length of its compact JSON.
    pub(crate) bytes: usize,
    depth: usize,
}

pub(crate) fn measure(value: &Value) -> Size {
    let holding = |parts: &mut dyn Iterator<Item = (usize, &Value)>| {
        parts.fold(Size { bytes: 2, depth: 1 }, |size, (overhead, part)| {
            let part = measure(part);
            Size { bytes: size.bytes + overhead + part.bytes, depth: size.depth.max(part.depth + 1) }
        })
    };
    match value {
        Value::Null | Value::Bool(_) => Size { bytes: 4, depth: 0 },
        Value::Number(number) => Size { bytes: json::digits(number).len(), depth: 0 },
        Value::String(text) => Size { bytes: text.len() + 2, depth: 0 },
        Value::Array(items) => holding(&mut items.iter().map(|item| (1, item))),
        Value::Object(members) => holding(&mut members.iter().map(|(name, member)| (member_overhead(name), member))),
    }
}

fn member_overhead(name: &str) -> usize {
    name.len() + 4
}

fn check(size: Size, caps: &Caps) -> Result<(), Fault> {
    if size.bytes > caps.context_bytes {
        return Err(Fault::Cap(format!(
            "the context is larger than the limit of {} bytes ({})",
            caps.context_bytes,
            caps.name_of(Setting::ContextSize)
        )));
    }
    if size.depth > caps.context_depth {
        return Err(Fault::Cap(format!(
            "the context nests deeper than the limit of {} levels ({})",
            caps.context_depth,
            caps.name_of(Setting::ContextDepth)
        )));
    }
    Ok(())
}

/// What a path stands for in a placeholder, `_get` or a plugin's question. It is written out from where it lies, as a
/// copy could take fifty times the room of its JSON.
pub(crate) struct Resolved<'a>(Vec<&'a Value>);

impl<'a> Resolved<'a> {
    pub(crate) fn new(
        root: &'a Value,
        path: &JsonPath,
        this: &Location,
        caps: &Caps,
        budget: &mut Budget,
    ) -> Result<Self, Fault> {
        let found = path.values(root, this, budget)?;
        // `$..*` finds each value once for every level above it.
        found.iter().try_fold(0, |bytes, value| {
            let bytes = bytes + measure(value).bytes;
            check(Size { bytes, depth: 0 }, caps).map(|()| bytes)
        })?;
        Ok(Self(found))
    }

    pub(crate) fn as_str(&self) -> Option<&'a str> {
        if let [only] = self.0[..] { only.as_str() } else { None }
    }

    pub(crate) fn json(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }

    pub(crate) fn into_value(self) -> Value {
        match self.0[..] {
            [] => Value::Object(Map::new()),
            [only] => only.clone(),
            _ => self.0.into_iter().cloned().collect(),
        }
    }
}

impl Serialize for Resolved<'_> {
    fn serialize<S: serde::Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        match self.0[..] {
            [] => Map::new().serialize(writer),
            [only] => only.serialize(writer),
            _ => self.0.serialize(writer),
        }
    }
}

/// Puts back the digits of each number that only went through a double and came out equal.
fn keep_digits(new: &mut Value, old: &Value, author: Author) {
    match (new, old) {
        (Value::Number(new), Value::Number(old)) => {
            let was_exact = author != Author::JavaScript && is_integer(new) && is_integer(old);
            if !was_exact && new.as_f64().is_some() && new.as_f64() == old.as_f64() {
                new.clone_from(old);
            }
        }
        (Value::Array(new), Value::Array(old)) => {
            new.iter_mut().zip(old).for_each(|(new, old)| keep_digits(new, old, author))
        }
        (Value::Object(new), Value::Object(old)) => {
            new.iter_mut()
                .filter_map(|(name, new)| Some((new, old.get(name)?)))
                .for_each(|(new, old)| keep_digits(new, old, author));
        }
        _ => {}
    }
}

impl Context {
    pub(crate) fn new(root: Value, caps: &Caps) -> Result<Self, Fault> {
        let size = measure(&root);
        check(size, caps).map(|()| Self { root: Arc::new(root), bytes: size.bytes, journal: None, written: None })
    }

    /// The scoped value as JSON; a location that does not exist gives `{}`.
    pub(crate) fn json_at(&self, location: &Location) -> String {
        location.find(&self.root).and_then(|value| serde_json::to_string(value).ok()).unwrap_or_else(|| "{}".to_owned())
    }

    /// Writes a node's output to its scope.
    pub(crate) fn write_output(
        &mut self,
        scope: &Location,
        key: &str,
        output: Value,
        author: Author,
        caps: &Caps,
    ) -> Result<(), Fault> {
        let members = match (scope.find(&self.root).filter(|scoped| !scoped.is_object()), key, output) {
            (None, "", Value::Object(members)) => members,
            (None, "", other) => Map::from_iter([("unknow".to_owned(), other)]),
            (None, key, output) => Map::from_iter([(key.to_owned(), output)]),
            (Some(_), "", output) if author != Author::Peer => return self.set(scope, output, author, caps),
            // A reply that only routes has nothing to overwrite the value with.
            (Some(_), "", Value::Object(members)) if members.is_empty() => return Ok(()),
            (Some(scoped), ..) => {
                return Err(Fault::Node(format!(
                    "the output has no place: the scope `{scope}` is {}, not an object",
                    type_of(scoped)
                )));
            }
        };
        self.merge(scope, members, author, caps)
    }

    /// Sets the value at a location, creating the objects that lead to it.
    pub(crate) fn set(
        &mut self,
        location: &Location,
        mut value: Value,
        author: Author,
        caps: &Caps,
    ) -> Result<(), Fault> {
        if let Some((Key::Name(name), parent)) = location.0.split_last() {
            return self.merge(&Location(parent.to_vec()), Map::from_iter([(name.clone(), value)]), author, caps);
        }
        let old = location.find(&self.root).ok_or_else(|| no_way_to(location))?;
        if author != Author::Peer {
            keep_digits(&mut value, old, author);
        }
        let new = measure(&value);
        let bytes = (self.bytes + new.bytes).saturating_sub(measure(old).bytes);
        check(Size { bytes, depth: location.0.len() + new.depth }, caps)?;
        if let Some(journal) = &mut self.journal {
            changes::collect(&mut location.clone(), Some(old), Some(&value), journal);
        }
        if let Some(written) = &mut self.written {
            written.add(|| location.clone(), bytes);
        }
        *self.reach(location)? = value;
        self.bytes = bytes;
        Ok(())
    }

    /// Repeats a write that was saved. One that has no place is covered by a later one.
    pub(crate) fn redo(&mut self, location: &Location, value: Value) {
        _ = self.reach(location).map(|place| *place = value);
    }

    /// Merges all or nothing, as every check comes before the first change.
    fn merge(
        &mut self,
        location: &Location,
        mut members: Map<String, Value>,
        author: Author,
        caps: &Caps,
    ) -> Result<(), Fault> {
        let mut size = Size { bytes: self.bytes + self.bytes_to_create(location)?, depth: location.0.len() + 1 };
        let existing = location.find(&self.root);
        for (name, new) in &mut members {
            if let Some(old) = existing.and_then(|existing| existing.get(name)) {
                if author != Author::Peer {
                    keep_digits(new, old, author);
                }
                size.bytes = size.bytes.saturating_sub(member_overhead(name) + measure(old).bytes);
            }
            let new = measure(new);
            size.bytes += member_overhead(name) + new.bytes;
            size.depth = size.depth.max(location.0.len() + 1 + new.depth);
        }
        check(size, caps)?;
        if let Some(journal) = &mut self.journal {
            for (name, new) in &members {
                let old = existing.and_then(|existing| existing.get(name));
                changes::collect(&mut location.member(name), old, Some(new), journal);
            }
        }
        match (&mut self.written, existing) {
            (None, _) => {}
            (Some(written), Some(Value::Object(_))) => {
                members.keys().for_each(|name| written.add(|| location.member(name), size.bytes))
            }
            (Some(written), _) => written.add(|| location.clone(), size.bytes),
        }
        match self.reach(location)? {
            Value::Object(existing) => existing.extend(members),
            vacant => *vacant = Value::Object(members),
        }
        self.bytes = size.bytes;
        Ok(())
    }

    /// Fails unless an object is at the location, or can be made there without overwriting data.
    fn bytes_to_create(&self, location: &Location) -> Result<usize, Fault> {
        let mut value = &*self.root;
        let mut bytes = 0;
        for key in &location.0 {
            value = match (key, value) {
                (Key::Index(index), Value::Array(items)) => {
                    &items[position(*index, items.len()).ok_or_else(|| no_way_to(location))?]
                }
                (Key::Name(name), Value::Object(_) | Value::Null) => value.get(name).unwrap_or_else(|| {
                    bytes += member_overhead(name) + 2;
                    &Value::Null
                }),
                _ => return Err(no_way_to(location)),
            };
        }
        if value.is_object() || value.is_null() { Ok(bytes) } else { Err(no_way_to(location)) }
    }

    fn reach(&mut self, location: &Location) -> Result<&mut Value, Fault> {
        let reached = location.0.iter().try_fold(Arc::make_mut(&mut self.root), |value, key| {
            if value.is_null() && matches!(key, Key::Name(_)) {
                *value = Value::Object(Map::new());
            }
            match (key, value) {
                (Key::Name(name), Value::Object(members)) => Some(members.entry(name).or_insert(Value::Null)),
                (Key::Index(index), Value::Array(items)) => {
                    position(*index, items.len()).map(|index| &mut items[index])
                }
                _ => None,
            }
        });
        reached.ok_or_else(|| no_way_to(location))
    }
}

fn no_way_to(location: &Location) -> Fault {
    Fault::Node(format!(
        "nothing can be written at `{location}`: the way there lacks an array item, or holds a value that is no object"
    ))
}
