//! A test file that is being changed. Each change is read back, and is kept only if it did just what was meant.

use std::path::{Path, PathBuf};

use pointsman_base::{Error, files, json, room};
use pointsman_rules::testing::{is_test_file, tests_beside};
use pointsman_rules::{Files, ReadOptions, documents};
use serde_json::{Map, Value, json};

use super::text::{CaseList, Members, cannot_change, item};
use crate::Draft;

const EXPECTATIONS: [&str; 4] = ["tags", "value", "undefined", "error"];
/// A host charges about this much fuel for each byte of a file that is changed.
const FUEL_PER_BYTE: u64 = 400;

pub(super) struct TestFile {
    path: PathBuf,
    /// It is empty while there are no cases.
    text: String,
    document: Value,
    /// What a new file says before its cases.
    heading: Members<'static>,
}

pub(super) fn as_object(members: &Members) -> Value {
    Value::Object(members.iter().map(|(key, value)| ((*key).to_owned(), value.clone())).collect())
}

pub(super) fn members_of(case: &Map<String, Value>) -> Members<'_> {
    case.iter().map(|(key, value)| (key.as_str(), value.clone())).collect()
}

/// What a test file must say for its rule to be read in this way.
fn heading(files: &Files, test: &Path, paths: &[PathBuf], options: &ReadOptions) -> Members<'static> {
    let folder = test.parent().unwrap_or("".as_ref());
    let from_there = |path: &PathBuf| match path.strip_prefix(folder) {
        Ok(within) => within.to_owned(),
        Err(_) => PathBuf::from_iter(folder.iter().map(|_| Path::new("..")).chain([&**path])),
    };
    let list = |paths: &[PathBuf]| json!(Vec::from_iter(paths.iter().map(from_there)));
    let all = [
        ("version", json!(1)),
        ("rule", json!(files.is_folder(&paths[0]).then(|| from_there(&paths[0])))),
        (if Draft::is_flow(&paths[..1]) { "flows" } else { "modules" }, list(&paths[1..])),
        ("scope_schema", list(&options.scope_schema)),
        ("hit", json!(options.hit)),
        ("result", json!(options.result)),
        ("strict", json!(options.strict)),
        ("v0_compatible", json!(options.v0_compatible)),
    ];
    all.into_iter().filter(|(_, own)| ![json!(null), json!([]), json!(false)].contains(own)).collect()
}

impl TestFile {
    pub(super) fn of(files: &Files, paths: &[PathBuf], options: &ReadOptions) -> Result<Self, Error> {
        let rule = &paths[0];
        let is_a_folder = files.is_folder(rule);
        let within = || files.iter().map(|(name, _)| name.to_owned()).find(|name| is_a_folder && is_test_file(name));
        let known = tests_beside(files, rule).into_iter().next().or_else(within);
        let path = known.clone().unwrap_or_else(|| match rule.file_name() {
            Some(_) => rule.with_file_name(format!("{}.test.yaml", files::stem(rule))),
            None => "rule.test.yaml".into(),
        });
        let text = known.map(|path| files.read_text(&path, files::DOCUMENT)).transpose()?.unwrap_or_default();
        let text = files::without_mark(&text).to_owned();
        let document = if text.is_empty() { json!({}) } else { documents::parse(&path, &text)? };
        Ok(Self { heading: heading(files, &path, paths, options), path, text, document })
    }

    pub(super) fn name(&self) -> String {
        self.path.display().to_string()
    }

    pub(super) fn document(&self) -> &Value {
        &self.document
    }

    pub(super) fn cases(&self) -> &[Value] {
        self.document["cases"].as_array().map_or(&[], Vec::as_slice)
    }

    /// These files, with this one as it is now.
    pub(super) fn among(&self, files: &Files) -> Result<Files, Error> {
        files.only(|name| name != self.path).with(&self.path, self.text.clone())
    }

    /// Has the file name the flows that its flow calls, unless it names some already.
    pub(super) fn name_called_flows(&mut self) -> Result<(), Error> {
        let called = self.heading.iter().find(|(key, _)| *key == "flows").map(|(_, list)| list.clone());
        let Some(called) = called.filter(|_| !self.text.is_empty() && self.document.get("flows").is_none()) else {
            return Ok(());
        };
        let text = match documents::is_json(&self.path) {
            true => self.text.replacen('{', &format!("{{\"flows\": {called},"), 1),
            false => format!("{}\nflows: {called}\n", self.text.trim_end()),
        };
        self.document["flows"] = called;
        self.take(text)
    }

    pub(super) fn into_files(self) -> Result<Files, Error> {
        Files::in_memory((!self.text.is_empty()).then_some((self.path, self.text)))
    }

    /// `of_text` and `of_cases` are the same change.
    fn change(
        &mut self,
        of_text: impl FnOnce(&CaseList) -> Option<String>,
        of_cases: impl FnOnce(&mut Vec<Value>),
    ) -> Result<(), Error> {
        room::spend(FUEL_PER_BYTE * self.text.len() as u64)?;
        let text = CaseList::of(&self.text).as_ref().and_then(of_text).ok_or_else(cannot_change)?;
        of_cases(self.document.get_mut("cases").and_then(Value::as_array_mut).ok_or_else(cannot_change)?);
        self.take(text)
    }

    fn take(&mut self, text: String) -> Result<(), Error> {
        let is_so = documents::parse(&self.path, &text).is_ok_and(|read| json::same(&read, &self.document));
        is_so.then(|| self.text = text).ok_or_else(cannot_change)
    }

    pub(super) fn add(&mut self, case: &Members) -> Result<(), Error> {
        if !self.text.is_empty() {
            return self.change(|list| list.added(case), |cases| cases.push(as_object(case)));
        }
        self.document = as_object(&self.heading);
        self.document["cases"] = json!([as_object(case)]);
        let lines = String::from_iter(self.heading.iter().map(|(key, value)| format!("{key}: {value}\n")));
        match documents::is_json(&self.path) {
            true => self.take(format!("{:#}\n", self.document)),
            false => self.take(format!("{lines}cases:{}\n", item(case, "\n  "))),
        }
    }

    pub(super) fn remove(&mut self, place: usize) -> Result<(), Error> {
        if self.cases().len() > 1 {
            return self.change(|list| list.removed(place), |cases| _ = cases.remove(place));
        }
        (self.text, self.document) = (String::new(), json!({}));
        Ok(())
    }

    /// Puts another case in the place of one. It stays where it is, with its comments, unless it has new members.
    pub(super) fn replace(&mut self, place: usize, new: &Map<String, Value>) -> Result<(), Error> {
        let old = self.cases()[place].as_object().cloned().unwrap_or_default();
        if new.keys().any(|key| !old.contains_key(key)) {
            self.add(&members_of(new))?;
            return self.remove(place);
        }
        let changed = old.iter().filter(|(key, value)| new.get(*key) != Some(value)).map(|(key, _)| key.as_str());
        Vec::from_iter(changed).into_iter().try_for_each(|key| {
            self.replace_member(place, key, new.get(key).map(|value| (key, value.clone())).as_ref())
        })
    }

    fn replace_member(&mut self, place: usize, old: &str, new: Option<&(&str, Value)>) -> Result<(), Error> {
        let of_cases = |cases: &mut Vec<Value>| {
            if let Some(case) = cases[place].as_object_mut() {
                case.remove(old);
                case.extend(new.map(|(key, value)| ((*key).to_owned(), value.clone())));
            }
        };
        self.change(|list| list.replaced(place, old, new), of_cases)
    }

    pub(super) fn expect(&mut self, place: usize, new: (&'static str, Value)) -> Result<(), Error> {
        let has = |key: &&str| self.cases()[place].get(key).is_some();
        let old = EXPECTATIONS.into_iter().find(has).ok_or_else(cannot_change)?;
        let replacements = Some(("message", None)).filter(|(key, _)| has(key)).into_iter().chain([(old, Some(&new))]);
        for (old, new) in Vec::from_iter(replacements) {
            self.replace_member(place, old, new)?;
        }
        Ok(())
    }
}
