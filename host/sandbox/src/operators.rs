//! The sources of the built-in palette, which a flow holds like any other. They are known by their bytes, never by the
//! flow's word. Each is trusted, and one of an earlier release runs as today's, without that release's faults.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use pointsman_palette::{CONDITIONS, EARLIER_SOURCES, MISTAKES, entry_files};
use serde::Deserialize;

use crate::digest::sha256_hex;
use crate::{Language, Source, test_file};

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    source: String,
}

/// Each type's source, as compiling a canvas puts it together.
static CURRENT: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let entries = entry_files().filter_map(|file| test_file::parse::<Entry>(file.path(), file.contents_utf8()?).ok());
    entries.map(|entry| (entry.kind, format!("{CONDITIONS}\n;{}", entry.source))).collect()
});

impl Source {
    /// Its type in the built-in palette of this release or an earlier one.
    pub fn operator(&self) -> Option<&'static str> {
        let text = self.lone_text()?;
        if self.language() == Language::JavaScript && text.starts_with(CONDITIONS) {
            return CURRENT.iter().find(|(_, source)| *source == text).map(|(kind, _)| kind.as_str());
        }
        let digest = sha256_hex(format!("{}\n{text}", self.language()).as_bytes());
        EARLIER_SOURCES.lines().find_map(|line| Some(line.strip_prefix(&digest)?.trim()))
    }

    /// What to run for it, if it is of the built-in palette.
    pub(crate) fn as_built_in(&self) -> Option<Cow<'_, Self>> {
        let text = self.lone_text()?;
        if self.language() == Language::JavaScript && text == MISTAKES {
            return Some(Cow::Borrowed(self));
        }
        let today = CURRENT.get(self.operator()?)?;
        Some(if today == text {
            Cow::Borrowed(self)
        } else {
            Cow::Owned(Self::new(Language::JavaScript, &self.modules[0].name, today))
        })
    }

    fn lone_text(&self) -> Option<&str> {
        let ([module], None, None) = (&self.modules[..], &self.project, &self.result) else { return None };
        (!self.is_linked()).then_some(&module.source)
    }
}
