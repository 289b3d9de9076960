//! The JSON that files travel as.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman_base::json::excerpt;
use serde::de::{Error as _, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Files;
use super::memory::Memory;
use crate::Error;

/// One file in JSON.
#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "a file is its text, or `{\"base64\": …}`")]
enum Content<'a> {
    Text(Cow<'a, str>),
    Bytes { base64: String },
    Link { link: Cow<'a, Path> },
}

/// The JSON is an object from names to contents. It has only the files that are in memory.
impl Serialize for Files {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let files = self.iter().map(|(name, bytes)| match str::from_utf8(bytes) {
            Ok(text) => (name, Content::Text(text.into())),
            Err(_) => (name, Content::Bytes { base64: BASE64_STANDARD.encode(bytes) }),
        });
        let links =
            self.memory.links.iter().map(|(name, target)| (name.as_path(), Content::Link { link: target.into() }));
        let with_slashes = |name: &Path| name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
        serializer.collect_map(files.chain(links).map(|(name, content)| (with_slashes(name), content)))
    }
}

struct Named;

impl<'de> Visitor<'de> for Named {
    type Value = Files;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object from the names of files to their contents")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Files, A::Error> {
        let mut memory = Memory::default();
        while let Some((name, content)) = members.next_entry::<PathBuf, Content>()? {
            let added = match content {
                Content::Text(text) => memory.add(&name, text.as_bytes().into()),
                Content::Bytes { base64 } => {
                    Files::decode(&name.to_string_lossy(), &base64).and_then(|bytes| memory.add(&name, bytes.into()))
                }
                Content::Link { link } => memory.link(&name, &link),
            };
            added.map_err(A::Error::custom)?;
        }
        Ok(Files::of(memory))
    }
}

impl<'de> Deserialize<'de> for Files {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_map(Named)
    }
}

impl Files {
    /// Decodes a file from base64. `name` is what the error calls it.
    pub fn decode(name: &str, base64: &str) -> Result<Vec<u8>, Error> {
        // The `base64` command breaks its lines unless it is told not to.
        let joined: Vec<_> = base64.bytes().filter(|byte| !byte.is_ascii_whitespace()).collect();
        BASE64_STANDARD.decode(joined).map_err(|why| Error::input(format!("`{}` is not base64: {why}", excerpt(name))))
    }
}
