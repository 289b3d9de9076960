//! `json.match_schema` and `json.verify_schema`, for drafts 4 to 7.

mod formats;
mod validator;

use super::patterns::{self, Source};
use super::{Answer, Builtin, Fault, in_calls, invalid};
use crate::value::{FALSE, NULL, Node, TRUE, Value, array, boolean, json, size, string};

pub static BUILTINS: &[Builtin] = &[
    in_calls("json.match_schema", 2, |given| {
        let document = read(given[0])?;
        let schema = read(given[1])?;
        verify(schema, schema)?;
        let complaints = validator::complaints(schema, document)?;
        Ok(array([boolean(complaints.is_empty()), array(complaints)]))
    }),
    in_calls("json.verify_schema", 1, |given| match read(given[0]).and_then(|schema| verify(schema, schema)) {
        Ok(()) => Ok(array([TRUE, NULL])),
        Err(fault @ Fault::Fatal(_)) => Err(fault),
        Err(why) => Ok(array([FALSE, string(format!("jsonschema: {why}"))])),
    }),
];

const TYPES: [&str; 7] = ["array", "boolean", "integer", "number", "null", "object", "string"];

fn read(given: Value) -> Answer {
    match given {
        Node::String(text) => json::read(text).map_err(|_| invalid("invalid JSON string")),
        Node::Object(_) | Node::Array(_) => Ok(given),
        _ => Err(invalid("wrong type, expected string or object")),
    }
}

/// A keyword's one value, or each of its list.
fn each(value: &Value) -> &[Value] {
    value.as_items().unwrap_or(std::slice::from_ref(value))
}

fn verify(root: Value, schema: Value) -> Answer<()> {
    if let Node::Bool(_) = schema {
        return Ok(());
    }
    for (keyword, own) in schema.members().map_err(|_| invalid("schema is invalid"))? {
        let keyword = keyword.as_text().unwrap_or_default();
        let must_be =
            |holds: bool, what: &str| holds.then_some(()).ok_or_else(|| invalid(format!("{keyword} must be {what}")));
        match keyword {
            "type" => {
                for name in each(own) {
                    let name = name.text()?;
                    if !TYPES.contains(&name) {
                        let known = TYPES.join(" ");
                        let why = "has a primitive type that is NOT VALID";
                        return Err(invalid(format!("{why} -- given: /{name}/ Expected valid values are:[{known}]")));
                    }
                }
            }
            "$ref" => _ = follow(root, own.text()?)?,
            "properties" | "patternProperties" | "definitions" => {
                own.members()?.iter().try_for_each(|(_, inner)| verify(root, inner))?;
            }
            "items"
            | "additionalItems"
            | "additionalProperties"
            | "contains"
            | "propertyNames"
            | "not"
            | "if"
            | "then"
            | "else" => each(own).iter().try_for_each(|inner| verify(root, inner))?,
            "allOf" | "anyOf" | "oneOf" => own.items()?.iter().try_for_each(|inner| verify(root, inner))?,
            "required" => must_be(own.texts().is_ok(), "of an array")?,
            "enum" => must_be(own.items().is_ok(), "of an array")?,
            "minimum" | "maximum" | "multipleOf" => must_be(own.is_number(), "of a number")?,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
                must_be(own.whole().is_ok(), "of an integer")?;
            }
            "pattern" => must_be(patterns::get(Source::Regex(own.text()?), "").is_ok(), "a valid regex")?,
            _ => {}
        }
    }
    Ok(())
}

fn follow(root: Value, reference: &'static str) -> Answer {
    let (address, pointer) = reference.split_once('#').unwrap_or((reference, ""));
    let has_id = |schema: Value, wanted: &str| {
        let id = schema.field("$id").or(schema.field("id")).and_then(Node::as_text);
        id.is_some_and(|id| id.trim_end_matches('#') == wanted || id.ends_with(&format!("/{wanted}")))
    };
    let wanted = if pointer.is_empty() || pointer.starts_with('/') { address } else { reference };
    let mut found = Some(root).filter(|_| wanted.is_empty());
    let mut waiting = vec![root];
    while let Some(schema) = waiting.pop().filter(|_| found.is_none()) {
        found = Some(schema).filter(|schema| has_id(schema, wanted));
        waiting.extend(schema.entries().map(|(_, inner)| inner));
    }
    let found =
        found.ok_or_else(|| Fault::Fatal(format!("the schema refers to `{reference}`, which needs the network")))?;
    let mut names = pointer.split('/').skip(1).map(|name| name.replace("~1", "/").replace("~0", "~"));
    let target = names.try_fold(found, |own, name| {
        name.parse().ok().and_then(|index| own.get(size(index))).or_else(|| own.get(string(name)))
    });
    target.ok_or_else(|| invalid(format!("Object has no key '{pointer}'")))
}
