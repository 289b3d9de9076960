//! JSON to and from regorus's values. Its own reader stops at 32 levels and rounds integers above 2^64.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use regorus::Value;
use regorus::value::Object;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

pub fn read(json: &str) -> Result<Value> {
    let rounded = Cell::new(false);
    let mut parser = serde_json::Deserializer::from_str(json);
    // The host limits depth, and overflowing the stack is a trap.
    parser.disable_recursion_limit();
    match Quick(&rounded).deserialize(&mut parser).and_then(|value| parser.end().map(|()| value)) {
        Ok(value) if !rounded.get() => Ok(value),
        _ => read_exactly(serde_json::from_str(json)?),
    }
}

/// Slower, as it scans each value once for every level above it, but it sees each number's digits.
fn read_exactly(raw: &RawValue) -> Result<Value> {
    let json = raw.get();
    match json.as_bytes().first() {
        Some(b'{') => {
            let members: BTreeMap<String, &RawValue> = serde_json::from_str(json)?;
            let members = members.into_iter().map(|(key, raw)| Ok((key.into(), read_exactly(raw)?)));
            Ok(members.collect::<Result<Object>>()?.into())
        }
        Some(b'[') => {
            let items: Vec<&RawValue> = serde_json::from_str(json)?;
            Ok(items.into_iter().map(read_exactly).collect::<Result<Vec<_>>>()?.into())
        }
        Some(b'-' | b'0'..=b'9') => Value::from_numeric_string(json),
        _ => Value::from_json_str(json),
    }
}

/// Sets its flag on meeting a number that may be an integer too large for 64 bits.
#[derive(Clone, Copy)]
struct Quick<'a>(&'a Cell<bool>);

impl<'de> DeserializeSeed<'de> for Quick<'_> {
    type Value = Value;

    fn deserialize<D: serde::Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Quick<'_> {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(boolean.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(number.into())
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        self.0.set(self.0.get() || number.abs() >= i64::MAX as f64);
        Ok(number.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(self)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut members = Object::new();
        while let Some((key, value)) = access.next_entry_seed(self, self)? {
            members.insert(key, value);
        }
        Ok(members.into())
    }
}

/// As OPA writes it: a set is a sorted array, and a key that is no string is its own JSON.
pub fn write(value: &Value) -> String {
    let mut json = String::new();
    write_to(&mut json, value);
    json
}

fn write_to(json: &mut String, value: &Value) {
    match value {
        Value::Null | Value::Undefined => json.push_str("null"),
        Value::Bool(boolean) => json.push_str(&boolean.to_string()),
        Value::Number(number) => json.push_str(&number.format_decimal()),
        Value::String(text) => json.push_str(&serde_json::Value::from(&**text).to_string()),
        Value::Array(items) => write_each(json, ['[', ']'], items.iter(), write_to),
        Value::Set(items) => write_each(json, ['[', ']'], items.iter_sorted(), write_to),
        Value::Object(members) => {
            write_each(json, ['{', '}'], members.iter_sorted(), |json, (key, member)| {
                match key {
                    Value::String(_) => write_to(json, key),
                    _ => write_to(json, &write(key).into()),
                }
                json.push(':');
                write_to(json, member);
            });
        }
    }
}

fn write_each<T>(
    json: &mut String,
    [open, close]: [char; 2],
    items: impl Iterator<Item = T>,
    write_item: impl Fn(&mut String, T),
) {
    json.push(open);
    for (index, item) in items.enumerate() {
        json.extend((index > 0).then_some(','));
        write_item(json, item);
    }
    json.push(close);
}
