//! What every test file has in common: its name, the files beside it, its version and its cases' names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::{Error, Files, RuleKind, table};

const FORMAT: u64 = 1;
const SUFFIXES: [&str; 3] = [".test.yaml", ".test.yml", ".test.json"];

fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    SUFFIXES.iter().find_map(|suffix| name.get(..name.to_ascii_lowercase().strip_suffix(suffix)?.len()))
}

/// Whether a file is named `*.test.yaml`, `*.test.yml` or `*.test.json`.
pub fn is_test_file(path: &Path) -> bool {
    stem(path).is_some()
}

/// The test files beside a rule or a flow that have its stem, such as `gate.test.yaml` beside `gate.js`.
pub fn tests_beside(files: &Files, subject: &Path) -> Vec<PathBuf> {
    let stem = pointsman_base::files::stem(subject);
    SUFFIXES
        .iter()
        .map(|suffix| subject.with_file_name(format!("{stem}{suffix}")))
        .filter(|test| files.is_file(test))
        .collect()
}

/// The files beside `gate.test.yaml` that are named `gate` with one of these extensions. A spreadsheet that is only
/// data is not among them.
pub fn subjects_beside<'a>(files: &Files, test: &Path, extensions: impl IntoIterator<Item = &'a str>) -> Vec<PathBuf> {
    let sibling = |extension: &str| {
        Some(test.with_file_name(format!("{}.{extension}", stem(test)?))).filter(|own| files.is_file(own))
    };
    let siblings = extensions
        .into_iter()
        .filter_map(|extension| sibling(extension).or_else(|| sibling(&extension.to_uppercase())));
    siblings.filter(|sibling| !RuleKind::Table.names(sibling) || table::is_meant_as_one(files, sibling)).collect()
}

/// Reads a whole number, which may be text or have a point, in a `deserialize_with`.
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
