//! JSON as people and Go programs write it.

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

/// No document nests deeper than this, with room for a few wrappers around a context of 128 levels.
const DEEPEST: usize = 160;

/// Why a text is not the JSON that was wanted. It names the member, the line and the column.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct JsonError(String);

/// Reads JSON, with or without a byte-order mark.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, JsonError> {
    let text = text.trim_start_matches('\u{feff}');
    if nests_deeper_than(DEEPEST, text) {
        return Err(JsonError("it nests deeper than the limit of 128 levels".to_owned()));
    }
    let parser = || {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.disable_recursion_limit();
        parser
    };
    let mut quick = parser();
    T::deserialize(&mut quick).and_then(|value| quick.end().map(|()| value)).map_err(|error| {
        // Tracking the member's path is slow, so only a failure pays for it.
        match serde_path_to_error::deserialize::<_, T>(&mut parser()) {
            Err(placed) if error.is_data() => JsonError(placed.to_string()),
            _ => JsonError(error.to_string()),
        }
    })
}

/// Reads a typed value out of JSON that is already parsed.
#[doc(hidden)]
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, JsonError> {
    serde_path_to_error::deserialize(value).map_err(|error| JsonError(error.to_string()))
}

fn nests_deeper_than(limit: usize, text: &str) -> bool {
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut escaped = false;
    text.bytes().any(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > limit
    })
}

/// For `deserialize_with`: `null` is the type's default.
#[doc(hidden)]
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(parser: D) -> Result<T, D::Error> {
    Option::deserialize(parser).map(Option::unwrap_or_default)
}

/// For `deserialize_with`: a number or boolean, also as text. `null` and `""` are the type's default.
#[doc(hidden)]
pub fn typed_or_text<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(parser: D) -> Result<T, D::Error> {
    let text = match Value::deserialize(parser)? {
        Value::Null => return Ok(T::default()),
        Value::String(text) if text.trim().is_empty() => return Ok(T::default()),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let read = serde_json::from_str(text.trim().strip_suffix(".0").unwrap_or(&text));
    read.map_err(|_| {
        let wanted =
            if std::any::type_name::<T>().contains("bool") { "true or false" } else { "a number that fits here" };
        D::Error::custom(format!("`{text}` is not {wanted}"))
    })
}

/// For `deserialize_with`: an object, or a form's `[{"key", "value"}]`, or nothing.
#[doc(hidden)]
pub fn object_or_pairs<'de, D: Deserializer<'de>>(parser: D) -> Result<Map<String, Value>, D::Error> {
    let wrong = || D::Error::custom("expected an object, or a list of `{\"key\", \"value\"}`");
    match Value::deserialize(parser)? {
        Value::Null => Ok(Map::new()),
        Value::String(text) if text.is_empty() => Ok(Map::new()),
        Value::Object(members) => Ok(members),
        Value::Array(pairs) => {
            let mut members = Map::new();
            for pair in &pairs {
                let key = pair["key"].as_str().ok_or_else(wrong)?;
                // A form saves its blank last row too.
                if !key.is_empty() && members.insert(key.to_owned(), pair["value"].clone()).is_some() {
                    return Err(D::Error::custom(format!("the key `{key}` is given twice")));
                }
            }
            Ok(members)
        }
        _ => Err(wrong()),
    }
}

/// `a string`, `an array` and so on, for messages.
#[doc(hidden)]
pub fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// Equality in which `1`, `1.0` and `1e0` are one number, and two different 64-bit ids are not.
#[doc(hidden)]
pub fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) => compare_numbers(left, right).is_some_and(|order| order.is_eq()),
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => {
            left.len() == right.len()
                && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
        }
        _ => left == right,
    }
}

pub(crate) fn compare_numbers(left: &serde_json::Number, right: &serde_json::Number) -> Option<std::cmp::Ordering> {
    match (left.as_i128(), right.as_i128()) {
        _ if left == right => Some(std::cmp::Ordering::Equal),
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// The start of the message in an answer's `error`, unless that member says that there is none.
#[doc(hidden)]
pub fn error_in(answer: &Value) -> Option<String> {
    let error = &answer["error"];
    let is_blank = match error {
        Value::Null => true,
        Value::Bool(is_error) => !is_error,
        Value::Number(code) => code.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    };
    (!is_blank).then(|| excerpt(error.as_str().or(error["message"].as_str()).unwrap_or(&error.to_string())))
}

/// The start of a peer's text, for a message.
#[doc(hidden)]
pub fn excerpt(text: &str) -> String {
    let end = text.floor_char_boundary(200);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
