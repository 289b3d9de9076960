//! JSON that keeps its members' order and its numbers' digits, whatever features serde_json is built with.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::value::RawValue;

pub(super) type Members = IndexMap<String, Tree>;

#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Tree {
    Object(Members),
    Array(Vec<Tree>),
    Text(String),
    /// A number, a boolean or `null`.
    Word(Box<RawValue>),
}

impl Tree {
    /// It recurses, and reads each part once for each level above it, so the caller bounds the depth.
    pub(super) fn parse(json: &str) -> serde_json::Result<Self> {
        Ok(match json.trim_ascii_start().as_bytes().first() {
            Some(b'{') => {
                let members: IndexMap<String, &RawValue> = serde_json::from_str(json)?;
                let member = |(name, part): (String, &RawValue)| Ok((name, Self::parse(part.get())?));
                Self::Object(members.into_iter().map(member).collect::<serde_json::Result<_>>()?)
            }
            Some(b'[') => {
                let items: Vec<&RawValue> = serde_json::from_str(json)?;
                Self::Array(items.iter().map(|item| Self::parse(item.get())).collect::<Result<_, _>>()?)
            }
            Some(b'"') => Self::Text(serde_json::from_str(json)?),
            _ => Self::Word(serde_json::from_str(json)?),
        })
    }

    pub(super) fn members(&self) -> Option<&Members> {
        if let Self::Object(members) = self { Some(members) } else { None }
    }

    pub(super) fn is_null(&self) -> bool {
        matches!(self, Self::Word(word) if word.get() == "null")
    }
}

impl PartialEq for Tree {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Object(left), Self::Object(right)) => left == right,
            (Self::Array(left), Self::Array(right)) => left == right,
            (Self::Text(left), Self::Text(right)) => left == right,
            (Self::Word(left), Self::Word(right)) => left.get() == right.get(),
            _ => false,
        }
    }
}
