//! A scope or a call's data, read only as far as it is looked into. Numbers keep their digits.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::text::bare_name;

pub(crate) struct Json<'a> {
    /// Its text, which has no spaces around it.
    text: &'a str,
    /// An object's members, or a list's items with no keys.
    parts: OnceCell<Parts<'a>>,
}

#[derive(Default)]
struct Parts<'a>(Vec<(Text<'a>, Json<'a>)>);

#[derive(Default, Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// What a value is.
pub(crate) enum View<'a> {
    Null,
    Boolean(bool),
    Number(&'a str),
    /// A text, unless it has half of a surrogate pair.
    Text(Option<Cow<'a, str>>),
    List,
    Object,
}

/// Several keys differ from the one that is looked for only in their spelling.
pub(crate) struct Ambiguous;

impl<'de> Deserialize<'de> for Parts<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members;
        impl<'de> Visitor<'de> for Members {
            type Value = Parts<'de>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Parts<'de>, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some((key, value)) = map.next_entry()? {
                    members.push((key, Json::of(value)));
                }
                Ok(Parts(members))
            }
        }
        deserializer.deserialize_map(Members)
    }
}

impl<'a> Json<'a> {
    /// Checks that a text is JSON.
    pub(crate) fn read(text: &'a str) -> Result<Self, serde_json::Error> {
        let text = text.trim_ascii();
        match text.starts_with('{') {
            true => Ok(Self { text, parts: serde_json::from_str::<Parts>(text)?.into() }),
            false => serde_json::from_str(text).map(Self::of),
        }
    }

    fn of(value: &'a RawValue) -> Self {
        Self { text: value.get(), parts: OnceCell::new() }
    }

    pub(crate) fn view(&self) -> View<'a> {
        match self.text.as_bytes() {
            [b'n', ..] => View::Null,
            [first @ (b't' | b'f'), ..] => View::Boolean(*first == b't'),
            [b'"', inner @ .., _] if !inner.contains(&b'\\') => {
                View::Text(self.text.get(1..=inner.len()).map(Cow::from))
            }
            [b'"', ..] => View::Text(serde_json::from_str::<Text>(self.text).ok().map(|text| text.0)),
            [b'[', ..] => View::List,
            [b'{', ..] => View::Object,
            _ => View::Number(self.text),
        }
    }

    fn parts(&self) -> &[(Text<'a>, Self)] {
        let read = || match self.text.as_bytes() {
            [b'[', ..] => {
                let items: Vec<&RawValue> = serde_json::from_str(self.text).ok()?;
                Some(Parts(items.into_iter().map(|item| (Text::default(), Self::of(item))).collect()))
            }
            [b'{', ..] => serde_json::from_str(self.text).ok(),
            _ => None,
        };
        &self.parts.get_or_init(|| read().unwrap_or_default()).0
    }

    pub(crate) fn items(&self) -> impl Iterator<Item = &Self> {
        self.parts().iter().map(|(_, item)| item)
    }

    pub(crate) fn is_list(&self) -> bool {
        self.text.starts_with('[')
    }

    /// The member with this key, or the item at this place. If `is_loose`, the one key that is spelt in another way
    /// will do. Of a key that is repeated, the last counts.
    pub(crate) fn member(&self, key: &str, is_loose: bool) -> Result<Option<&Self>, Ambiguous> {
        if self.is_list() {
            let index = key.parse::<usize>().ok().filter(|_| key == "0" || !key.starts_with(['0', '+']));
            return Ok(index.and_then(|index| self.parts().get(index)).map(|(_, item)| item));
        }
        let members = || self.parts().iter().rev();
        if let exact @ Some(_) = members().find(|(own, _)| own.0 == key).map(|(_, member)| member) {
            return Ok(exact);
        } else if !is_loose {
            return Ok(None);
        }
        let bare = bare_name(key);
        let mut near = members().filter(|(own, _)| bare_name(&own.0) == bare);
        let Some((first, member)) = near.next() else { return Ok(None) };
        if near.all(|(other, _)| other.0 == first.0) { Ok(Some(member)) } else { Err(Ambiguous) }
    }
}
