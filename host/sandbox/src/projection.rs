//! Cuts a scope down to what a rule is proven to read, since most of a large scope's cost is in
//! building values that nobody looks at.

use std::borrow::Cow;
use std::collections::BTreeMap;

use pointsman_contract::shape::Shape;
use pointsman_table_lang::text::bare_name;

use crate::skim;

/// Below this, a value is kept whole. The paths come from an engine, which a package may have brought.
const DEEPEST: usize = 4;
const USUAL_BYTES: usize = 1_000;

/// What to keep of a value.
#[derive(Debug)]
pub(crate) struct Projection {
    /// The members to keep, by their spelling here. `None` keeps all.
    members: Option<BTreeMap<String, Projection>>,
    /// A bit for the length of each of those spellings, which rules most keys out without a search.
    lengths: u64,
    /// The name of the member that it is for, as the rule has it.
    name: String,
    /// Whether a scope may spell a key in any way that a table's heading finds.
    is_loose: bool,
}

impl Projection {
    pub(crate) fn whole() -> Self {
        Self { members: None, lengths: 0, name: String::new(), is_loose: false }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.members.is_none()
    }

    pub(crate) fn of(paths: Vec<Vec<String>>, is_loose: bool) -> Self {
        let mut projection = Self { members: Some(BTreeMap::new()), lengths: 0, name: String::new(), is_loose };
        paths.iter().for_each(|path| projection.add(&path[..path.len().min(DEEPEST)]));
        projection
    }

    fn spelling<'a>(&self, key: &'a str) -> Cow<'a, str> {
        if self.is_loose { bare_name(key) } else { key.into() }
    }

    fn add(&mut self, path: &[String]) {
        match (path.split_first().map(|(name, rest)| (self.spelling(name), name, rest)), &mut self.members) {
            (Some((key, name, rest)), Some(members)) => {
                let new = || Self { name: name.clone(), ..Self::of(Vec::new(), self.is_loose) };
                self.lengths |= length_bit(&key);
                members.entry(key.into_owned()).or_insert_with(new).add(rest)
            }
            _ => self.members = None,
        }
    }

    /// Whether it keeps all that a shape looks at.
    pub(crate) fn covers(&self, shape: &Shape) -> bool {
        let Some(kept) = &self.members else { return true };
        let is_kept =
            |(name, member): (&String, &Shape)| kept.get(&*self.spelling(name)).is_some_and(|own| own.covers(member));
        shape.others.is_none() && shape.members.iter().all(is_kept)
    }

    pub(crate) fn paths(&self) -> Vec<Vec<String>> {
        let Some(members) = &self.members else { return vec![Vec::new()] };
        let below = |inner: &Self| {
            inner.paths().into_iter().map(|rest| [vec![inner.name.clone()], rest].concat()).collect::<Vec<_>>()
        };
        members.values().flat_map(below).collect()
    }

    /// Cuts a scope down to what the rule reads. It gives `None` if there is nothing to cut, or the text is not JSON of
    /// at most this depth.
    pub(crate) fn apply(&self, json: &str, depth: usize) -> Option<String> {
        let mut kept = self.members.as_ref().map(|_| String::with_capacity(json.len().min(USUAL_BYTES)))?;
        let rest = self.keep(json, json.as_bytes(), depth.min(skim::MOST_LEVELS), &mut kept)?;
        skim::spaces(rest).is_empty().then_some(kept)
    }

    /// Keys and values are copied as they were written, repeats too, so the engine reads them as it would have.
    fn keep<'a>(&self, whole: &str, text: &'a [u8], room: usize, kept: &mut String) -> Option<&'a [u8]> {
        let text = skim::spaces(text);
        let (Some(members), [b'{', inside @ ..]) = (&self.members, text) else {
            let rest = skim::value(text, room)?;
            kept.push_str(part_of(whole, skim::taken(text, rest))?);
            return Some(rest);
        };
        let before = kept.len();
        kept.push('{');
        let rest = skim::rest_of_object(inside, room, |key, text, room| {
            let key = part_of(whole, key)?;
            let find = |key: &str| {
                let key = self.spelling(key);
                (self.lengths & length_bit(&key) != 0).then(|| members.get(&*key))?
            };
            let inner = match key.bytes().any(|byte| byte == b'\\') {
                true => find(&serde_json::from_str::<String>(key).ok()?),
                false => find(key.get(1..key.len() - 1)?),
            };
            let Some(inner) = inner else { return skim::value(text, room) };
            if kept.len() > before + 1 {
                kept.push(',');
            }
            kept.push_str(key);
            kept.push(':');
            inner.keep(whole, text, room, kept)
        });
        kept.push('}');
        rest
    }
}

fn length_bit(key: &str) -> u64 {
    1 << (key.len() % 64)
}

/// The text that some of its bytes are, which saves checking again that they are UTF-8.
fn part_of<'a>(whole: &'a str, bytes: &[u8]) -> Option<&'a str> {
    let start = bytes.as_ptr().addr().checked_sub(whole.as_ptr().addr())?;
    whole.get(start..start + bytes.len())
}
