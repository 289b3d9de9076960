//! Cuts a scope down to what a rule is proven to read, since most of a large scope's cost is in
//! building values that nobody looks at.

use std::collections::BTreeMap;

use pointsman_contract::shape::Shape;

use crate::skim;

/// Below this, a value is kept whole. The paths come from an engine, which a package may have brought.
const DEEPEST: usize = 4;
/// Skimming recurses, so it stops here whatever the limit is.
const MOST_LEVELS: usize = 128;

/// The members to keep, each with what to keep of it; `None` keeps all.
#[derive(Debug)]
pub(crate) struct Projection(Option<BTreeMap<String, Projection>>);

impl Projection {
    pub(crate) fn whole() -> Self {
        Self(None)
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.0.is_none()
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

    /// Whether it keeps all that a shape looks at.
    pub(crate) fn covers(&self, shape: &Shape) -> bool {
        let Some(kept) = &self.0 else { return true };
        shape.others.is_none()
            && shape.members.iter().all(|(name, member)| kept.get(name).is_some_and(|own| own.covers(member)))
    }

    pub(crate) fn paths(&self) -> Vec<Vec<String>> {
        let Some(members) = &self.0 else { return vec![Vec::new()] };
        let below = |(name, inner): (&String, &Self)| {
            inner.paths().into_iter().map(|rest| [vec![name.clone()], rest].concat()).collect::<Vec<_>>()
        };
        members.iter().flat_map(below).collect()
    }

    /// Cuts a scope down to what the rule reads. It gives `None` if there is nothing to cut, or the text is not JSON of
    /// at most this depth.
    pub(crate) fn apply(&self, json: &str, depth: usize) -> Option<String> {
        let mut kept = self.0.as_ref().map(|_| Vec::with_capacity(128))?;
        let rest = self.keep(json.as_bytes(), depth.min(MOST_LEVELS), &mut kept)?;
        String::from_utf8(kept).ok().filter(|_| skim::spaces(rest).is_empty())
    }

    /// Keys and values are copied as they were written, repeats too, so the engine reads them as it would have.
    fn keep<'a>(&self, text: &'a [u8], room: usize, kept: &mut Vec<u8>) -> Option<&'a [u8]> {
        let text = skim::spaces(text);
        let (Some(members), [b'{', inside @ ..]) = (&self.0, text) else {
            return skim::value(text, room).inspect(|rest| kept.extend(skim::taken(text, rest)));
        };
        let mut separator = "";
        kept.push(b'{');
        let rest = skim::rest_of_object(inside, room, |key, text, room| {
            let key = str::from_utf8(key).ok()?;
            let inner = match key.contains('\\') {
                true => members.get(&serde_json::from_str::<String>(key).ok()?),
                false => members.get(key.trim_matches('"')),
            };
            let Some(inner) = inner else { return skim::value(text, room) };
            [std::mem::replace(&mut separator, ","), key, ":"].iter().for_each(|part| kept.extend(part.as_bytes()));
            inner.keep(text, room, kept)
        });
        kept.push(b'}');
        rest
    }
}
