//! A form's values, as the types that its fields declare.

use pointsman_base::{json, nearest};
use pointsman_rules::{Field, FieldType};
use serde_json::{Map, Value, json};

use crate::Error;
use crate::form::{COMMON_FIELDS, Complaints};

/// The rule's `data`, or what is wrong with each field.
pub(super) fn fill(fields: &[Field], form: &Value) -> Result<Map<String, Value>, Complaints> {
    let mut values = Map::new();
    let mut complaints = Vec::new();
    for field in fields {
        match value_of(field, fields, form) {
            Ok(value) => values.extend(value.map(|value| (field.name.clone(), value))),
            Err(why) => complaints.push(("bad-field", why.message)),
        }
    }
    if complaints.is_empty() { Ok(values) } else { Err(complaints) }
}

fn value_of(field: &Field, fields: &[Field], form: &Value) -> Result<Option<Value>, Error> {
    // A form cannot tell empty text from text that nobody filled in.
    let is_blank = |value: &Value| {
        field.kind != FieldType::Any
            && (value.is_null()
                || value == "" && (field.required || field.choices.is_some() || field.kind != FieldType::String))
    };
    let is_a_choice = |value: &Value| field.choices.iter().flatten().any(|choice| choice == value);
    let given = form.get(&field.name).filter(|value| !is_blank(value) || !field.required && is_a_choice(value));
    if let (None, Some(key)) = (given, misspelling(field, fields, form)) {
        return Err(Error::input(format!("there is no field `{key}`{}", pointsman_base::did_you_mean(&[&field.name]))));
    }
    let given = given.map(Value::to_string);
    let value = field.value(given.as_deref()).map_err(Error::input)?;
    let parsed = value.map(|value| json::parse(&value)).transpose();
    parsed.map_err(|why| Error::input(format!("the field `{}`: {why}", field.name)))
}

/// Editors keep their own things in a node's data, so only a near miss counts as a mistake.
pub(crate) fn misspelling<'a>(field: &Field, fields: &[Field], form: &'a Value) -> Option<&'a String> {
    let is_known = |key: &str| COMMON_FIELDS.contains(&key) || fields.iter().any(|field| field.name == key);
    let is_near = |key: &str| key.len().min(field.name.len()) > 2 && !nearest(key, [field.name.as_str()]).is_empty();
    form.as_object()?.keys().find(|key| !is_known(key) && is_near(key))
}

/// The JSON Schema of a form with these fields.
pub fn form_schema(title: &str, fields: &[Field]) -> Value {
    let property = |field: &Field| {
        let as_type = |value: &Value| json::parse::<Value>(&field.kind.convert(&value.to_string())?).ok();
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
