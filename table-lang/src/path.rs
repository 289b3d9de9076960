//! The way from a scope to one of its fields.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::bare_name;

/// The most keys in a path.
pub const MOST_KEYS: usize = 32;

/// The keys that lead from a scope to a field.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<String>);

impl FieldPath {
    /// Reads `a.b`, `a[0].b` and `a["b.c"]`, as the palette does.
    pub fn parse(written: &str) -> Option<Self> {
        let text = match written.trim() {
            "" => return None,
            path if path == "$" || path.starts_with("$.") || path.starts_with("$[") => path[1..].to_owned(),
            path if path.starts_with('[') => path.to_owned(),
            path => format!(".{path}"),
        };
        let mut rest = text.as_str();
        let mut keys = Vec::new();
        while !rest.is_empty() && keys.len() <= MOST_KEYS {
            let (key, after) = Self::step(rest)?;
            keys.push(key.to_owned());
            rest = after;
        }
        Some(Self(keys)).filter(Self::is_sound)
    }

    /// The key of the step that a text starts with, and what follows that step.
    pub fn step(text: &str) -> Option<(&str, &str)> {
        if let Some(rest) = text.strip_prefix('.') {
            return Some(rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())))
                .filter(|own| !own.0.is_empty());
        }
        let inner = text.strip_prefix('[')?;
        match inner.chars().next()? {
            quote @ ('"' | '\'') => {
                let (key, rest) = inner[1..].split_once(quote)?;
                Some((key, rest.strip_prefix(']')?))
            }
            '0'..='9' => inner.split_once(']').filter(|(key, _)| key.bytes().all(|own| own.is_ascii_digit())),
            _ => None,
        }
    }

    /// Its keys without letter case, spaces and signs. Two paths that find the same field have the same.
    pub fn bare_keys(&self) -> Vec<Cow<'_, str>> {
        self.0.iter().map(|key| bare_name(key)).collect()
    }

    /// Whether it has at least one key, and not too many.
    pub fn is_sound(&self) -> bool {
        (1..=MOST_KEYS).contains(&self.0.len())
    }

    /// The place in a list that a key stands for, if it may stand for one.
    pub fn index_of(key: &str) -> Option<usize> {
        key.parse::<u16>().ok().filter(|index| index.to_string() == key).map(usize::from)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, key)| match key {
            key if Self::index_of(key).is_some() => write!(formatter, "[{key}]"),
            key if key.is_empty() || key.contains(['.', '[', ']']) => write!(formatter, "[\"{key}\"]"),
            key => write!(formatter, "{}{key}", if depth == 0 { "" } else { "." }),
        })
    }
}
