use std::fmt;

use serde::{Deserialize, Serialize};

use crate::pattern::{Pattern, pattern};

/// One step of a path, as the palette reads `a.b`, `a[0].b` and `a["b.c"]`.
static STEP: Pattern = Pattern::new(|| pattern(r#"^(?:\.([^.\[\]]+)|\[(\d+)\]|\["([^"]*)"\]|\['([^']*)'\])"#));
const MOST_KEYS: usize = 32;

/// The keys that lead from a scope to a field.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FieldPath(pub Vec<String>);

impl FieldPath {
    pub(crate) fn parse(written: &str) -> Option<Self> {
        let text = match written.trim() {
            "" => return None,
            path if path == "$" || path.starts_with("$.") || path.starts_with("$[") => path[1..].to_owned(),
            path if path.starts_with('[') => path.to_owned(),
            path => format!(".{path}"),
        };
        let mut rest = text.as_str();
        let mut keys = Vec::new();
        while !rest.is_empty() && keys.len() <= MOST_KEYS {
            let step = STEP.captures(rest)?;
            keys.push(step.iter().skip(1).flatten().next()?.as_str().to_owned());
            rest = &rest[step[0].len()..];
        }
        Some(Self(keys)).filter(Self::is_sound)
    }

    pub(crate) fn is_sound(&self) -> bool {
        (1..=MOST_KEYS).contains(&self.0.len())
    }

    /// The place in a list that a key stands for, if it may stand for one.
    pub(crate) fn index_of(key: &str) -> Option<usize> {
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
