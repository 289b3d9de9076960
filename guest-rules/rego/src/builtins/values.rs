//! Builtins on strings, numbers and collections.

use anyhow::{Result, bail, ensure};
use regorus::Value;

use super::{Builtin, text};
use crate::json;

pub const BUILTINS: &[Builtin] = &[
    ("array.flatten", 1, flatten),
    ("count", 1, count),
    ("json.unmarshal", 1, |arguments| json::read(text(&arguments[0])?)),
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
