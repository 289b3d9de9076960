//! Cuts a scope down to what a rule is proven to read, since most of a large scope's cost is in
//! building values that nobody looks at.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

/// Below this, a value is kept whole: each level scans it again.
const DEEPEST: usize = 4;

/// The members to keep, each with what to keep of it; `None` keeps all.
#[derive(Debug)]
pub(crate) struct Projection(Option<BTreeMap<String, Projection>>);

impl Projection {
    pub(crate) fn whole() -> Self {
        Self(None)
    }

    pub(crate) fn of(paths: Vec<Vec<String>>) -> Self {
        let mut projection = Self(Some(BTreeMap::new()));
        paths.iter().for_each(|path| projection.add(&path[..path.len().min(DEEPEST)]));
        projection
    }

    fn add(&mut self, path: &[String]) {
        match (path.split_first(), &mut self.0) {
            (Some((name, rest)), Some(members)) => {
                members.entry(name.clone()).or_insert_with(|| Self::of(Vec::new())).add(rest)
            }
            _ => self.0 = None,
        }
    }

    pub(crate) fn paths(&self) -> Vec<Vec<String>> {
        let Some(members) = &self.0 else { return vec![Vec::new()] };
        let below = |(name, inner): (&String, &Self)| {
            inner.paths().into_iter().map(|rest| [vec![name.clone()], rest].concat()).collect::<Vec<_>>()
        };
        members.iter().flat_map(below).collect()
    }

    /// `None` if there is nothing to cut, or the text is not JSON.
    pub(crate) fn apply(&self, json: &str) -> Option<String> {
        let (members, mut parser) = (self.0.as_ref()?, serde_json::Deserializer::from_str(json));
        let kept = parser.deserialize_map(Keep(members)).ok()?;
        parser.end().ok().map(|()| kept)
    }
}

struct Keep<'a>(&'a BTreeMap<String, Projection>);

impl<'de> Visitor<'de> for Keep<'_> {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    /// Keys and values are copied as they were written, repeats too, so the engine reads them as it would have.
    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<String, A::Error> {
        let mut kept = String::with_capacity(128);
        kept.push('{');
        while let Some(key) = members.next_key::<&RawValue>()? {
            let inner = match key.get() {
                escaped if escaped.contains('\\') => {
                    self.0.get(&serde_json::from_str::<String>(escaped).map_err(serde::de::Error::custom)?)
                }
                plain => self.0.get(plain.trim_matches('"')),
            };
            let Some(inner) = inner else {
                members.next_value::<IgnoredAny>()?;
                continue;
            };
            let value = members.next_value::<&RawValue>()?.get();
            let cut = value.starts_with('{').then(|| inner.apply(value)).flatten();
            kept.extend([if kept.len() > 1 { "," } else { "" }, key.get(), ":", cut.as_deref().unwrap_or(value)]);
        }
        Ok(kept + "}")
    }
}
