//! YAML as Pointsman reads it everywhere but in Rego: version 1.2, in which `NO` is text, with the merge key `<<`.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use yaml_serde::Value;

use crate::{Error, yaml_limits};

fn malformed(why: impl ToString) -> Error {
    Error::input(why.to_string())
}

/// The one document of a text, with its merge keys applied. Empty documents do not count.
fn document(text: &str) -> Result<Value, Error> {
    let mut only = Value::Null;
    for document in yaml_serde::Deserializer::from_str(text) {
        let document = Value::deserialize(document).map_err(malformed)?;
        if !document.is_null() && !std::mem::replace(&mut only, document).is_null() {
            return Err(malformed("it has a second document, and only one can be used"));
        }
    }
    merge(&mut only).map(|()| only)
}

/// From the inside out, since what is merged may have a merge key of its own.
fn merge(value: &mut Value) -> Result<(), Error> {
    match value {
        Value::Sequence(items) => items.iter_mut().try_for_each(merge),
        Value::Mapping(members) => {
            members.values_mut().try_for_each(merge)?;
            if members.contains_key("<<") { value.apply_merge().map_err(malformed) } else { Ok(()) }
        }
        Value::Number(number) if !number.is_finite() => Err(malformed(format!("JSON has no such value as `{number}`"))),
        _ => Ok(()),
    }
}

pub(crate) fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    yaml_limits::check(text).map_err(malformed)?;
    // Read straight from its text, an error has its line, and a name such as `1.10` keeps its spelling.
    if !text.contains("<<") {
        return yaml_serde::from_str(text).map_err(malformed);
    }
    yaml_serde::from_str(&yaml_serde::to_string(&document(text)?).map_err(malformed)?).map_err(malformed)
}

/// A file's YAML as JSON.
pub fn yaml_to_json(text: &str) -> Result<serde_json::Value, Error> {
    let text = text.trim_start_matches('\u{feff}');
    yaml_limits::check(text).map_err(malformed)?;
    serde_json::to_value(document(text)?).map_err(malformed)
}
