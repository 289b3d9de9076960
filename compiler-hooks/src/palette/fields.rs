//! A form's values, as the types that its fields declare.

use pointsman_flow::{json, nearest};
use pointsman_sandbox::{Field, FieldType};
use serde_json::{Map, Value, json};

use crate::canvas::as_text;
use crate::compile::{COMMON_FIELDS, Complaints};

/// The rule's `data`, or what is wrong with each field.
pub(super) fn fill(fields: &[Field], form: &Value) -> Result<Map<String, Value>, Complaints> {
    let (mut values, mut complaints) = (Map::new(), Vec::new());
    for field in fields {
        // Only a field of any type can hold `null` on purpose, and only text can be empty.
        let is_blank = |value: &Value| {
            field.kind != FieldType::Any
                && (value.is_null() || value == "" && (field.required || field.kind != FieldType::String))
        };
        let given = form.get(&field.name).filter(|value| !is_blank(value));
        let filled = match (given.or(field.default.as_ref()), misspelling(field, fields, form)) {
            (_, Some(key)) if given.is_none() => {
                Err(format!("there is no field `{key}`; did you mean `{}`?", field.name))
            }
            (Some(value), _) => typed(field, value).map(Some),
            (None, _) if field.required => Err(format!("the field `{}` is required", field.name)),
            (None, _) => Ok(None),
        };
        match filled {
            Ok(value) => values.extend(value.map(|value| (field.name.clone(), value))),
            Err(why) => complaints.push(("bad-field", why)),
        }
    }
    if complaints.is_empty() { Ok(values) } else { Err(complaints) }
}

/// Editors keep their own things in a node's data, so only a near miss counts as a mistake.
fn misspelling<'a>(field: &Field, fields: &[Field], form: &'a Value) -> Option<&'a String> {
    let is_known = |key: &str| COMMON_FIELDS.contains(&key) || fields.iter().any(|field| field.name == key);
    form.as_object()?
        .keys()
        .find(|key| key.len() > 2 && !is_known(key) && !nearest(key, [field.name.as_str()]).is_empty())
}

pub(super) fn check_default(field: &Field) -> Result<(), String> {
    field
        .default
        .iter()
        .try_for_each(|default| typed(field, default).map(drop).map_err(|why| format!("in a default, {why}")))
}

fn typed(field: &Field, given: &Value) -> Result<Value, String> {
    let as_type = |value: &Value| convert(field.kind, value);
    let value = as_type(given)
        .ok_or_else(|| format!("the field `{}` is {given}, but must be of type {}", field.name, json!(field.kind)))?;
    let Some(choices) = &field.choices else { return Ok(value) };
    let is_chosen = |choice: &Value| json::same(choice, &value) || as_text(choice).is_some_and(|text| value == text);
    let chosen = choices.iter().filter_map(as_type).find(is_chosen);
    chosen.ok_or_else(|| format!("the field `{}` is {given}, but must be one of {}", field.name, json!(choices)))
}

/// Forms send everything as text. JSON's numbers have no leading zeros, so `007` is refused.
fn convert(kind: FieldType, given: &Value) -> Option<Value> {
    let value = match (kind, given) {
        (FieldType::Any, _) => return Some(given.clone()),
        (FieldType::String, _) => return as_text(given).map(Value::from),
        (FieldType::Number | FieldType::Integer, Value::String(text)) if text.contains(['e', 'E']) => return None,
        (_, Value::String(text)) => json::parse(text).ok()?,
        _ => given.clone(),
    };
    let fits = match kind {
        FieldType::Number => value.is_number(),
        FieldType::Integer => {
            value.as_number().is_some_and(|number| !number.as_str().trim_end_matches(".0").contains(['.', 'e', 'E']))
        }
        FieldType::Boolean => value.is_boolean(),
        FieldType::Array => value.is_array(),
        _ => value.is_object(),
    };
    fits.then_some(value)
}

pub(super) fn schema(title: &str, fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let as_type = |value: &Value| convert(field.kind, value);
        let members = [
            ("type", (field.kind != FieldType::Any).then(|| json!(field.kind))),
            ("title", Some(json!(field.title.as_ref().unwrap_or(&field.name)))),
            ("default", field.default.as_ref().and_then(as_type)),
            ("enum", field.choices.as_ref().map(|choices| choices.iter().filter_map(as_type).collect())),
        ];
        (field.name.clone(), members.into_iter().filter_map(|(name, member)| Some((name, member?))).collect::<Value>())
    };
    let required: Vec<_> =
        fields.iter().filter(|field| field.required && field.default.is_none()).map(|field| &field.name).collect();
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": title,
        "type": "object",
        "properties": fields.iter().map(property).collect::<Map<_, _>>(),
        "required": required,
    })
}
