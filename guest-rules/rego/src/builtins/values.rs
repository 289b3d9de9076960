//! Builtins on strings, numbers and collections.

use anyhow::{Result, bail, ensure};
use regorus::Value;

use super::{Builtin, text};
use crate::json;

pub const BUILTINS: &[Builtin] = &[
    ("array.flatten", 1, flatten),
    ("count", 1, count),
    ("json.unmarshal", 1, |arguments| json::read(text(&arguments[0])?)),
    ("regex.find_all_string_submatch_n", 3, submatches),
    ("to_number", 1, to_number),
];

fn flatten(arguments: &[Value]) -> Result<Value> {
    let flat = arguments[0].as_array()?.iter().flat_map(|item| match item {
        Value::Array(inner) => inner.as_slice(),
        _ => std::slice::from_ref(item),
    });
    Ok(flat.cloned().collect::<Vec<_>>().into())
}

/// regorus counts a string's UTF-16 units, and OPA its code points.
fn count(arguments: &[Value]) -> Result<Value> {
    Ok(Value::from(match &arguments[0] {
        Value::Array(items) => items.len(),
        Value::Set(items) => items.len(),
        Value::Object(members) => members.len(),
        Value::String(text) => text.chars().count(),
        other => bail!("expected a collection or a string, but got `{}`", json::write(other)),
    }))
}

fn submatches(arguments: &[Value]) -> Result<Value> {
    let pattern = regex::Regex::new(text(&arguments[0])?)?;
    let most = usize::try_from(arguments[2].as_i64()?).unwrap_or(usize::MAX);
    let matches = pattern.captures_iter(text(&arguments[1])?).take(most).map(|groups| {
        let groups = groups.iter().map(|group| group.map_or("", |group| group.as_str()).into());
        groups.collect::<Vec<Value>>().into()
    });
    Ok(matches.collect::<Vec<Value>>().into())
}

/// regorus reads the text as JSON, which rounds long integers, allows spaces and refuses `007`.
fn to_number(arguments: &[Value]) -> Result<Value> {
    match &arguments[0] {
        Value::Null => Ok(0u64.into()),
        Value::Bool(boolean) => Ok(u64::from(*boolean).into()),
        Value::Number(_) => Ok(arguments[0].clone()),
        other => {
            let digits = text(other)?;
            ensure!(digits.parse().is_ok_and(f64::is_finite), "`{digits}` is no number");
            Value::from_numeric_string(digits)
        }
    }
}
