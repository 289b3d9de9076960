//! What differs between two contexts, place by place.

use pointsman_base::json::same;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::path::{Key, Location};

/// One place that differs. Records store these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// A JSONPath that names one value.
    pub path: String,
    /// The value before, if there was one.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub old: Option<Value>,
    /// The value after, unless it was removed.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub new: Option<Value>,
}

/// Reads a member that is there, for which `null` is a value like any other.
fn present<'de, D: Deserializer<'de>>(parser: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(parser).map(Some)
}

impl Change {
    /// The smallest values that differ.
    pub fn between(old: &Value, new: &Value) -> Vec<Self> {
        let mut changes = Vec::new();
        collect(&mut Location::default(), Some(old), Some(new), &mut changes);
        changes
    }
}

pub(crate) fn collect(at: &mut Location, old: Option<&Value>, new: Option<&Value>, changes: &mut Vec<Change>) {
    let mut descend = |key, old, new| {
        at.0.push(key);
        collect(at, old, new, changes);
        at.0.pop();
    };
    match (old, new) {
        (Some(Value::Object(old)), Some(Value::Object(new))) => {
            for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
                descend(Key::Name(name.clone()), old.get(name), new.get(name));
            }
        }
        (Some(Value::Array(old)), Some(Value::Array(new))) if old.len() == new.len() => {
            (0..).zip(old.iter().zip(new)).for_each(|(at, (old, new))| descend(Key::Index(at), Some(old), Some(new)));
        }
        (Some(old), Some(new)) if same(old, new) => {}
        _ => changes.push(Change { path: at.short(), old: old.cloned(), new: new.cloned() }),
    }
}
