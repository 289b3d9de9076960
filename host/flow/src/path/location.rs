//! One place in a document, which can be read and written.

use std::fmt::{self, Write};

use jsonpath_rust::parser::model::{Segment, Selector};
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST_SHOWN: usize = 4096;

/// A place in a document, which need not exist yet.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Location(pub(crate) Vec<Key>);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Key {
    Name(String),
    /// A place in a list. A negative one counts from the end.
    Index(i64),
}

pub(super) fn key(segment: &Segment) -> Option<Key> {
    match segment {
        Segment::Selector(Selector::Name(name)) => Some(Key::Name(name.clone())),
        Segment::Selector(Selector::Index(index)) => Some(Key::Index(*index)),
        _ => None,
    }
}

/// An index that may count from the end, as one that counts from the start.
pub(crate) fn position(index: i64, length: usize) -> Option<usize> {
    let position = if index < 0 { index.checked_add_unsigned(length as u64)? } else { index };
    usize::try_from(position).ok().filter(|position| *position < length)
}

impl Location {
    pub(crate) fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, key| match key {
            Key::Name(name) => value.as_object()?.get(name),
            Key::Index(index) => value.get(position(*index, value.as_array()?.len())?),
        })
    }

    pub(crate) fn find_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |value, key| match key {
            Key::Name(name) => value.as_object_mut()?.get_mut(name),
            Key::Index(index) => {
                let items = value.as_array_mut()?;
                position(*index, items.len()).and_then(|at| items.get_mut(at))
            }
        })
    }

    /// About its length as text.
    pub(crate) fn bytes(&self) -> usize {
        self.0.iter().map(|key| if let Key::Name(name) = key { name.len() + 3 } else { 3 }).sum()
    }

    /// The location, cut short for a message, since a key may be of any length.
    pub(crate) fn excerpt(&self) -> String {
        let mut text = self.to_string();
        if text.len() > LONGEST_SHOWN {
            text.replace_range(text.floor_char_boundary(LONGEST_SHOWN).., "…");
        }
        text
    }

    /// The location as people write it, with dots where the names allow.
    pub(crate) fn short(&self) -> String {
        let is_plain = |name: &str| {
            name.starts_with(|first: char| !first.is_ascii_digit())
                && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
        };
        let steps = self.0.iter().map(|key| match key {
            Key::Name(name) if is_plain(name) => format!(".{name}"),
            _ => Self(vec![key.clone()]).to_string().split_off(1),
        });
        ["$".to_owned()].into_iter().chain(steps).collect()
    }

    pub(crate) fn member(&self, name: &str) -> Self {
        Self(self.0.iter().cloned().chain([Key::Name(name.to_owned())]).collect())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_char('$')?;
        self.0.iter().try_for_each(|key| match key {
            Key::Index(index) => write!(formatter, "[{index}]"),
            Key::Name(name) => {
                formatter.write_str("['")?;
                name.chars().try_for_each(|character| match character {
                    '\'' | '\\' => write!(formatter, "\\{character}"),
                    '\0'..' ' => write!(formatter, "\\u{:04x}", u32::from(character)),
                    _ => formatter.write_char(character),
                })?;
                formatter.write_str("']")
            }
        })
    }
}
