//! The sources of the built-in palette, which a flow holds like any other. They are known by their bytes, never by the
//! flow's word. Each is trusted, and one of an earlier release runs as today's, without that release's faults.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use pointsman_palette::{CONDITIONS, EARLIER_SOURCES, MISTAKES, entry_files};
use pointsman_sandbox::digest_of;
use serde::Deserialize;

use crate::{Language, Source, documents};

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    source: String,
}

/// Each type's source, as compiling a canvas puts it together.
static CURRENT: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let entries = entry_files().filter_map(|file| documents::parse::<Entry>(file.path(), file.contents_utf8()?).ok());
    entries.map(|entry| (entry.kind, format!("{CONDITIONS}\n;{}", entry.source))).collect()
});

/// The type that a source has in the built-in palette of this release or an earlier one.
pub fn operator_of(source: &Source) -> Option<&'static str> {
    let text = lone_text(source)?;
    if source.language() == Language::JavaScript && text.starts_with(CONDITIONS) {
        let today = CURRENT.iter().find(|(_, source)| *source == text).map(|(kind, _)| kind.as_str());
        if today.is_some() {
            return today;
        }
    }
    let digest = digest_of(format!("{}\n{text}", source.language()).as_bytes());
    EARLIER_SOURCES.lines().find_map(|line| Some(line.strip_prefix(digest.strip_prefix("sha256:")?)?.trim()))
}

/// Whether a source is of the built-in palette, which needs no signature.
pub fn is_of_the_palette(source: &Source) -> bool {
    as_built_in(source).is_some()
}

/// What to run for a source, if it is of the built-in palette.
pub(crate) fn as_built_in(source: &Source) -> Option<Cow<'_, Source>> {
    let text = lone_text(source)?;
    if source.language() == Language::JavaScript && text == MISTAKES {
        return Some(Cow::Borrowed(source));
    }
    let today = CURRENT.get(operator_of(source)?)?;
    let name = &source.parts()[0].name;
    Some(if today == text { Cow::Borrowed(source) } else { Cow::Owned(Source::new(Language::JavaScript, name, today)) })
}

fn lone_text(source: &Source) -> Option<&str> {
    let ([module], false, None) = (source.parts(), source.is_project(), source.named_result()) else { return None };
    Some(&module.source)
}
