//! What a rule says that its `data` takes, and the one place where that is applied.
//!
//! Values are handled as JSON text, so that a number keeps its digits and a large list is never built.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

const SHOWN_BYTES: usize = 200;

/// One member of a rule's `data`, as a form would ask for it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Field {
    /// The member's name.
    pub name: String,
    /// What it holds.
    #[serde(rename = "type", default)]
    pub kind: FieldType,
    /// What a form calls it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Whether a call must fill it in, unless it has a default.
    #[serde(default)]
    pub required: bool,
    /// Its value where a call gives none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default: Option<Value>,
    /// The only values that it may have, if they are restricted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<Vec<Value>>,
}

/// The types of a [`Field`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FieldType {
    /// Any JSON.
    #[default]
    Any,
    /// Text.
    String,
    /// A number.
    Number,
    /// A whole number.
    Integer,
    /// True or false.
    Boolean,
    /// A list.
    Array,
    /// An object.
    Object,
}

/// Why some data does not fit the fields.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its members are")]
pub enum FieldError {
    #[error("the field `{field}` is required")]
    Missing { field: String },
    #[error("the field `{field}` is {given}, but must be of type \"{wanted}\"")]
    WrongType { field: String, given: String, wanted: FieldType },
    #[error("the field `{field}` is {given}, but must be one of {choices}")]
    NoChoice { field: String, given: String, choices: String },
    #[error("the rule declares fields, so its data must be an object")]
    NoObject,
}

/// The JSON `data` with each field's default where it has no value, and each value of its field's type.
/// Members that are no field stay as they are.
pub fn apply<'a>(fields: &[Field], data: &'a str) -> Result<Cow<'a, str>, FieldError> {
    if fields.is_empty() {
        return Ok(Cow::Borrowed(data));
    }
    if data.trim() == "null" {
        return Ok(Cow::Owned(apply(fields, "{}")?.into_owned()));
    }
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(data).map_err(|_| FieldError::NoObject)?;
    let closing_brace = data.trim_end().len() - 1;
    let mut has_members = !members.is_empty();
    let mut edits = Vec::new();
    for field in fields {
        let given = members.get(&field.name).map(|member| member.get());
        let Some(value) = field.value(given)? else { continue };
        match given {
            Some(given) if given == value => {}
            Some(given) => {
                let start = given.as_ptr().addr() - data.as_ptr().addr();
                edits.push((start..start + given.len(), value.into_owned()));
            }
            None => {
                let comma = if has_members { "," } else { "" };
                edits.push((closing_brace..closing_brace, format!("{comma}{}:{value}", quoted(&field.name))));
                has_members = true;
            }
        }
    }
    if edits.is_empty() {
        return Ok(Cow::Borrowed(data));
    }

    edits.sort_by_key(|(place, _)| place.start);
    let mut edited = String::new();
    let mut copied = 0;
    for (place, text) in &edits {
        edited.extend([&data[copied..place.start], text]);
        copied = place.end;
    }
    Ok(Cow::Owned(edited + &data[copied..]))
}

impl Field {
    /// An optional field with no default.
    pub fn new(name: &str, kind: FieldType) -> Self {
        Self { name: name.to_owned(), kind, ..Self::default() }
    }

    /// The JSON that the rule gets where it is given this JSON, or nothing.
    pub fn value<'a>(&self, given: Option<&'a str>) -> Result<Option<Cow<'a, str>>, FieldError> {
        match (given.filter(|given| !self.kind.is_blank(given)), &self.default) {
            (Some(given), _) => self.typed(given).map(Some),
            (None, Some(default)) => Ok(Some(self.typed(&default.to_string())?.into_owned().into())),
            (None, None) if self.required => Err(FieldError::Missing { field: self.name.clone() }),
            (None, None) => Ok(None),
        }
    }

    /// Whether its default, if it has one, is a value that it may have.
    pub fn check_default(&self) -> Result<(), FieldError> {
        self.default.iter().try_for_each(|default| self.typed(&default.to_string()).map(drop))
    }

    fn typed<'a>(&self, given: &'a str) -> Result<Cow<'a, str>, FieldError> {
        let shown = || given[..given.floor_char_boundary(SHOWN_BYTES)].to_owned();
        let Some(value) = self.kind.convert(given) else {
            return Err(FieldError::WrongType { field: self.name.clone(), given: shown(), wanted: self.kind });
        };
        let Some(choices) = &self.choices else { return Ok(value) };
        let mut typed_choices =
            choices.iter().filter_map(|choice| Some(self.kind.convert(&choice.to_string())?.into_owned()));
        typed_choices.find(|choice| is_chosen(choice, &value)).map(Cow::Owned).ok_or_else(|| FieldError::NoChoice {
            field: self.name.clone(),
            given: shown(),
            choices: Value::from(choices.clone()).to_string(),
        })
    }
}

impl FieldType {
    /// Only a field of any type can hold `null` on purpose, and only text can be empty.
    fn is_blank(self, json: &str) -> bool {
        self != Self::Any && (json == "null" || json == "\"\"" && self != Self::String)
    }

    /// The JSON as this type. Forms send everything as text. JSON's numbers have no leading zeros, so `007` is refused.
    pub fn convert(self, json: &str) -> Option<Cow<'_, str>> {
        let is_text = json.starts_with('"');
        match self {
            Self::Any => Some(json.into()),
            Self::String if is_text => Some(json.into()),
            Self::String if json.starts_with(['[', '{']) => None,
            Self::String => Some(quoted(if json == "null" { "" } else { json }).into()),
            _ if !is_text => self.fits(json).then_some(json.into()),
            _ => {
                let text: String = serde_json::from_str(json).ok()?;
                let inner = serde_json::from_str::<&RawValue>(&text).ok()?.get();
                // A code such as `12e3` is no number.
                let is_code = self == Self::Number && inner.contains(['e', 'E']);
                (self.fits(inner) && !is_code).then(|| inner.to_owned().into())
            }
        }
    }

    fn fits(self, json: &str) -> bool {
        let is_number = json.starts_with(|first: char| first == '-' || first.is_ascii_digit());
        match self {
            Self::Any => true,
            Self::String => json.starts_with('"'),
            Self::Number => is_number,
            Self::Integer => is_number && !json.trim_end_matches(".0").contains(['.', 'e', 'E']),
            Self::Boolean => matches!(json, "true" | "false"),
            Self::Array => json.starts_with('['),
            Self::Object => json.starts_with('{'),
        }
    }
}

impl fmt::Display for FieldType {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}

/// `2.0` chooses `2`, and so does a form's `"2"`.
fn is_chosen(choice: &str, value: &str) -> bool {
    match (serde_json::from_str(choice), serde_json::from_str(value)) {
        (Ok(Value::Number(choice)), Ok(Value::Number(value))) => match (choice.as_i128(), value.as_i128()) {
            (Some(choice), Some(value)) => choice == value,
            _ => choice.as_f64() == value.as_f64(),
        },
        (Ok(Value::Number(_) | Value::Bool(_)), Ok(Value::String(text))) => text == choice,
        (Ok(Value::Null), Ok(Value::String(text))) => text.is_empty(),
        (Ok(choice), Ok(value)) => choice == value,
        _ => false,
    }
}
