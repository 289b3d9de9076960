//! JSON as people and Go programs write it.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde::de::{DeserializeOwned, Error as _};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Number, Value};

pub use crate::scan::{nests_deeper_than, parsed_size};
use crate::{Error, files, room, scan};

/// No document nests deeper than this, with room for a few wrappers around a context of 128 levels.
const DEEPEST: usize = 160;
/// A shorter text takes too little, parsed, to be worth a look.
const WORTH_COUNTING: usize = 4 << 10;

/// Asks for the [room](room::need) to parse a text.
pub fn make_room_for(text: &[u8]) -> Result<(), Error> {
    if text.len() < WORTH_COUNTING { Ok(()) } else { room::need(|| parsed_size(text)) }
}

/// Reads JSON, with or without a byte-order mark. The error names the member, the line and the column.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    let text = files::without_mark(text);
    if nests_deeper_than(DEEPEST, text) {
        return Err(Error::input("it nests deeper than the limit of 128 levels".to_owned()));
    }
    check_exact(text)?;
    make_room_for(text.as_bytes())?;
    let parser = || {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser.disable_recursion_limit();
        parser
    };
    let mut quick = parser();
    T::deserialize(&mut quick).and_then(|value| quick.end().map(|()| value)).map_err(|error| {
        // Tracking the member's path is slow, so only a failure pays for it.
        match serde_path_to_error::deserialize::<_, T>(&mut parser()) {
            Err(placed) if error.is_data() => Error::input(placed.to_string()),
            _ => Error::input(error.to_string()),
        }
    })
}

/// Reads a typed value out of JSON that is already parsed.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(value).map_err(|error| Error::input(error.to_string()))
}

/// Fails on an integer that a `Value` would round. Only a build without the feature `exact-json` has such integers.
pub fn check_exact(text: &str) -> Result<(), Error> {
    // Asked of serde_json, since an embedder may turn its feature on without ours.
    static KEEPS_DIGITS: LazyLock<bool> = LazyLock::new(|| "1e999".parse::<Number>().is_ok());
    if *KEEPS_DIGITS {
        return Ok(());
    }
    scan::long_integers(text).find(|digits| is_rounded(digits)).map_or(Ok(()), |digits| {
        Err(Error::input(format!("the integer {} would lose digits without the feature `exact-json`", excerpt(digits))))
    })
}

fn is_rounded(integer: &str) -> bool {
    let fits = integer.parse::<i64>().is_ok() || integer.parse::<u64>().is_ok();
    !fits && !integer.parse::<f64>().is_ok_and(|double| double.to_string() == integer)
}

/// A number as it is written.
#[inline]
pub fn digits(number: &Number) -> Cow<'_, str> {
    #[cfg(feature = "exact-json")]
    return number.as_str().into();
    #[cfg(not(feature = "exact-json"))]
    number.to_string().into()
}

/// Whether a number is written with no fraction and no exponent.
pub fn is_integer(number: &Number) -> bool {
    !digits(number).contains(['.', 'e', 'E'])
}

/// Takes a member out, and leaves the others in their order.
pub fn take_member(members: &mut Map<String, Value>, name: &str) -> Option<Value> {
    // `remove` reorders them, and `shift_remove` exists only where serde_json keeps the order.
    let taken = members.get_mut(name)?.take();
    members.retain(|other, _| other != name);
    Some(taken)
}

/// Reads `null` as the type's default, in a `deserialize_with`.
pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(parser: D) -> Result<T, D::Error> {
    Option::deserialize(parser).map(Option::unwrap_or_default)
}

/// Reads a value that a form may have sent as text. `wanted` says what it must be, for the error.
fn typed_or_text<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    parser: D,
    wanted: &str,
) -> Result<T, D::Error> {
    let text = match Value::deserialize(parser)? {
        Value::Null => return Ok(T::default()),
        Value::String(text) if text.trim().is_empty() => return Ok(T::default()),
        Value::String(text) => text,
        other => other.to_string(),
    };
    let read = serde_json::from_str(text.trim().strip_suffix(".0").unwrap_or(&text));
    read.map_err(|_| D::Error::custom(format!("`{text}` is not {wanted}")))
}

/// Reads a number that may be written as text, in a `deserialize_with`. `null` and `""` are the type's default.
pub fn number_or_text<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(parser: D) -> Result<T, D::Error> {
    typed_or_text(parser, "a number that fits here")
}

/// Reads a boolean that may be written as text, in a `deserialize_with`. `null` and `""` are the type's default.
pub fn boolean_or_text<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(parser: D) -> Result<T, D::Error> {
    typed_or_text(parser, "true or false")
}

/// Reads a list, or one item in place of a list, in a `deserialize_with`.
pub fn one_or_many<'de, D: Deserializer<'de>, T: DeserializeOwned>(parser: D) -> Result<Vec<T>, D::Error> {
    let items = match Value::deserialize(parser)? {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        one => vec![one],
    };
    items.iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}

/// Reads an object, or a form's `[{"key", "value"}]`, or nothing at all, in a `deserialize_with`.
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

/// Orders integers exactly, and other numbers as doubles.
pub fn compare_numbers(left: &Number, right: &Number) -> Option<std::cmp::Ordering> {
    match (left.as_i128(), right.as_i128()) {
        _ if left == right => Some(std::cmp::Ordering::Equal),
        (Some(left), Some(right)) => Some(left.cmp(&right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

/// The start of the message in an answer's `error`, unless that member says that there is none.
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
pub fn excerpt(text: &str) -> String {
    let end = text.floor_char_boundary(200);
    format!("{}{}", &text[..end], if end < text.len() { "…" } else { "" })
}
