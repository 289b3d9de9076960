//! Finding and reading test files.

use std::collections::HashSet;
use std::path::Path;

use pointsman_base::{files, json};
use serde::de::DeserializeOwned;

use crate::{Error, yaml};

const FORMAT: u64 = 1;
/// Those of a file that is a rule. Of several with one name, the first is meant.
pub const RULE_EXTENSIONS: [&str; 9] = ["js", "rego", "ts", "mts", "mjs", "csv", "tsv", "xlsx", "wasm"];
const SUFFIXES: [&str; 3] = [".test.yaml", ".test.yml", ".test.json"];

pub(crate) fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    SUFFIXES.iter().find_map(|suffix| name.get(..name.to_ascii_lowercase().strip_suffix(suffix)?.len()))
}

/// Whether a file is named `*.test.yaml`, `*.test.yml` or `*.test.json`.
pub fn is_test_file(path: &Path) -> bool {
    stem(path).is_some()
}

/// Reads a JSON file, or any other as YAML. A misspelt key's error suggests the right one.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let text = std::fs::read_to_string(path)
        .map_err(|why| Error::input(format!("cannot read `{}`: {why}", path.display())))?;
    parse(path, &text)
}

/// Like [`read`], for a file whose text is at hand.
pub fn parse<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T, Error> {
    let fail = |why: &dyn std::fmt::Display| {
        Error::input(format!("`{}`: {}", path.display(), with_suggestion(&why.to_string())))
    };
    let text = text.trim_start_matches('\u{feff}');
    if files::has_extension(path, &["json"]) {
        json::check_exact(text).map_err(|why| fail(&why))?;
        let mut parser = serde_json::Deserializer::from_str(text);
        let read = serde_path_to_error::deserialize(&mut parser).map_err(|why| fail(&why))?;
        return parser.end().map(|()| read).map_err(|why| fail(&why));
    }
    yaml::parse(text).map_err(|why| fail(&why.message))
}

/// serde says ``unknown field `x`, expected one of `a`, `b` ``.
fn with_suggestion(message: &str) -> String {
    let unknown = message.split_once("unknown field ").or_else(|| message.split_once("unknown variant "));
    let mut quoted = unknown.into_iter().flat_map(|(_, rest)| rest.split('`').skip(1).step_by(2));
    let given = quoted.next().unwrap_or_default().to_lowercase();
    let nearest = quoted.map(|known| (strsim::osa_distance(&given, known), known)).min();
    match nearest.filter(|(distance, _)| *distance <= 2) {
        Some((_, known)) => format!("{message}; did you mean `{known}`?"),
        None => message.to_owned(),
    }
}

/// For `deserialize_with`: a whole number, also as text or with a point.
pub fn whole_number<'de, D: serde::Deserializer<'de>>(parser: D) -> Result<Option<u64>, D::Error> {
    let Some(given): Option<serde_json::Value> = serde::Deserialize::deserialize(parser)? else { return Ok(None) };
    let text = given.as_str().map_or_else(|| given.to_string(), |text| text.trim().replace('_', ""));
    let number = text.strip_suffix(".0").unwrap_or(&text).parse();
    number.map(Some).map_err(|_| serde::de::Error::custom(format!("{given} is no whole number")))
}

/// What holds for every kind of test file: a known version, and cases with names of their own.
pub fn check_outline<'a>(path: &Path, version: Option<u64>, names: impl Iterator<Item = &'a str>) -> Result<(), Error> {
    let fail = |why: String| Err(Error::input(format!("`{}`: {why}", path.display())));
    if let Some(version) = version.filter(|version| *version != FORMAT) {
        return fail(format!("version {version} needs a newer Pointsman"));
    }
    let mut seen = HashSet::new();
    for name in names {
        if !seen.insert(name) {
            return fail(format!("two cases are named `{name}`"));
        }
    }
    if seen.is_empty() { fail("it has no `cases`".to_owned()) } else { Ok(()) }
}
