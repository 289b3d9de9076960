//! The locations that a visit has yet to go to, in about as much room as the values that are there.

use std::fmt::{self, Write};
use std::sync::Arc;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::json;

use super::location::{Key, Location};

/// Each has a line that says how it differs from the one before: `[keys to keep, [keys to add]]`, or nothing for an
/// array's next item.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Locations {
    pub(crate) lines: Arc<str>,
    /// Where the next line starts.
    at: usize,
    left: usize,
}

/// Takes locations in their order.
#[derive(Default)]
pub(super) struct Writer {
    lines: String,
    count: usize,
}

impl Writer {
    /// Returns the bytes that it took.
    pub(super) fn add(&mut self, kept: usize, added: &[impl Serialize]) -> usize {
        let before = self.lines.len();
        _ = write!(self.lines, "{}", json!([kept, added]));
        self.add_next_item();
        self.lines.len() - before
    }

    pub(super) fn add_next_item(&mut self) {
        self.lines.push('\n');
        self.count += 1;
    }

    pub(super) fn finish(self) -> Locations {
        Locations { lines: self.lines.into(), at: 0, left: self.count }
    }
}

impl Locations {
    pub(crate) fn len(&self) -> usize {
        self.left
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.left == 0
    }

    /// Moves `location` on to the next one, and returns false if there is none. It must be where the last call left it.
    pub(crate) fn advance(&mut self, location: &mut Location) -> bool {
        let Some((line, _)) = self.lines.get(self.at..).and_then(|rest| rest.split_once('\n')) else { return false };
        match (serde_json::from_str::<(usize, Vec<Key>)>(line), location.0.last_mut()) {
            (Ok((kept, added)), _) => {
                location.0.truncate(kept);
                location.0.extend(added);
            }
            (Err(_), Some(Key::Index(index))) => *index += 1,
            (Err(_), _) => return false,
        }
        self.at += line.len() + 1;
        self.left = self.left.saturating_sub(1);
        true
    }

    /// Also reads the list of whole locations that format 1 stored, in a `deserialize_with`.
    pub(crate) fn or_list<'de, D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(EitherForm)
    }
}

struct EitherForm;

impl<'de> Visitor<'de> for EitherForm {
    type Value = Locations;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("locations")
    }

    fn visit_map<A: MapAccess<'de>>(self, members: A) -> Result<Locations, A::Error> {
        Locations::deserialize(MapAccessDeserializer::new(members))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Locations, A::Error> {
        let mut writer = Writer::default();
        for location in Vec::<Location>::deserialize(SeqAccessDeserializer::new(items))? {
            writer.add(0, &location.0);
        }
        Ok(writer.finish())
    }
}
