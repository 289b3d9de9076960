//! A schema's files, checked, and where each `$ref` leads.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use pointsman_base::nearest;
use pointsman_contract::shape::Types;
use serde_json::Value;

use crate::imports::path_for_guest;
use crate::{Error, ErrorKind};

/// Keywords whose value is a schema or a list of them, and those whose value has a schema for each name.
const HOLD_SCHEMAS: [&str; 15] = [
    "additionalItems",
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "propertyNames",
    "then",
    "unevaluatedItems",
    "unevaluatedProperties",
];
const NAME_SCHEMAS: [&str; 5] = ["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];
/// A schema may have keywords of its own, but one that is nearly one of these would check nothing, in silence.
const EASILY_MISSPELT: [&str; 19] = [
    "additionalProperties",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
    "pattern",
    "properties",
    "required",
    "type",
    "uniqueItems",
];
/// The longest way to a part of a schema, `$ref` or `$id`. There is a limit because each is copied for all that lies
/// below it.
const LONGEST_ADDRESS: usize = 2 << 10;
/// A file with none of these is more likely a scope than its schema.
const TELLING: [&str; 9] =
    ["$ref", "additionalProperties", "allOf", "anyOf", "items", "oneOf", "properties", "required", "type"];

#[derive(Debug, Clone)]
pub(super) struct Documents {
    /// Shared, so that its values keep their addresses.
    files: Arc<[(PathBuf, Value)]>,
    /// Where each `$ref` leads, by the address of the schema that has it.
    targets: HashMap<usize, Location>,
}

/// A file, and a JSON pointer into it.
type Location = (usize, String);

/// A schema, and the file that it is in.
#[derive(Clone, Copy)]
pub(super) struct Node<'a> {
    pub(super) file: usize,
    pub(super) schema: &'a Value,
}

impl Documents {
    pub(super) fn new(files: Vec<(PathBuf, Value)>) -> Result<Self, Error> {
        let (path, first) = files.first().ok_or_else(|| Error::input("a schema needs a file"))?;
        if !TELLING.iter().any(|keyword| first.get(keyword).is_some()) {
            return Err(Error::input(format!(
                "`{}` is no JSON Schema: it has neither `type` nor `properties`",
                path.display()
            )));
        }
        let files: Arc<[_]> = files.into();
        let mut survey =
            Survey { files: &files, names: HashMap::new(), references: Vec::new(), visited: HashSet::new() };
        for (file, (path, schema)) in files.iter().enumerate() {
            survey.names.insert(address_of(path), (file, String::new()));
            survey.visit(file, schema, "", &address_of(path))?;
        }
        let mut targets = HashMap::new();
        while let Some(reference) = survey.references.pop() {
            let (base, target, schema) = survey.follow(&reference).ok_or_else(|| {
                let why =
                    format!("`{}` leads to nothing in the files that were given, and no other is read", reference.text);
                survey.fault(reference.at.0, &reference.at.1, "$ref", &why)
            })?;
            // It may lie under a keyword that we do not know, as in OpenAPI's `components`.
            survey.visit(target.0, schema, &target.1, &base)?;
            targets.insert(reference.holder, target);
        }
        Ok(Self { files: Arc::clone(&files), targets })
    }

    pub(super) fn root(&self) -> Option<Node<'_>> {
        Some(Node { file: 0, schema: &self.files.first()?.1 })
    }

    pub(super) fn target(&self, node: Node) -> Option<Node<'_>> {
        let (file, pointer) = self.targets.get(&identity(node.schema))?;
        Some(Node { file: *file, schema: self.files[*file].1.pointer(pointer)? })
    }

    pub(super) fn name(&self, node: Node) -> std::path::Display<'_> {
        self.files[node.file].0.display()
    }

    pub(super) fn is_old(&self, node: Node) -> bool {
        is_old(&self.files[node.file].1)
    }
}

/// Whether a file is of draft 7 or before, in which a `$ref` makes what stands beside it void.
fn is_old(file: &Value) -> bool {
    file["$schema"].as_str().is_some_and(|draft| draft.contains("draft-0"))
}

struct Survey<'a> {
    files: &'a [(PathBuf, Value)],
    /// Where each file, `$id` and anchor is, by its absolute URI.
    names: HashMap<String, Location>,
    references: Vec<Reference<'a>>,
    visited: HashSet<usize>,
}

struct Reference<'a> {
    text: &'a str,
    base: String,
    at: Location,
    /// The address of the schema that has it.
    holder: usize,
}

pub(super) fn identity(schema: &Value) -> usize {
    std::ptr::from_ref(schema).addr()
}

fn escaped(name: &str) -> String {
    name.replace('~', "~0").replace('/', "~1")
}

fn address_of(file: &Path) -> String {
    let absolute = std::path::absolute(file).unwrap_or_else(|_| file.to_owned());
    joined("file:///", &path_for_guest(&absolute))
}

/// Where a reference without its fragment leads from a base, as in RFC 3986. Nothing is fetched.
fn joined(base: &str, relative: &str) -> String {
    if relative.is_empty() || relative.split('/').next().is_some_and(|first| first.contains(':')) {
        return if relative.is_empty() { base } else { relative }.to_owned();
    }
    // The scheme, nothing, and the host.
    const ORIGIN_PARTS: usize = 3;
    let mut parts: Vec<_> = base.split('/').collect();
    parts.truncate(if relative.starts_with('/') { ORIGIN_PARTS } else { parts.len() - 1 });
    for part in relative.trim_start_matches('/').split('/').filter(|part| *part != ".") {
        match part {
            ".." => parts.truncate((parts.len().saturating_sub(1)).max(ORIGIN_PARTS)),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl<'a> Survey<'a> {
    fn fault(&self, file: usize, pointer: &str, keyword: &str, why: &str) -> Error {
        Error::input(format!("`{}`, at `#{pointer}/{keyword}`: {why}", self.files[file].0.display()))
    }

    /// It recurses as deep as the JSON, which its parser has bounded.
    fn visit(&mut self, file: usize, schema: &'a Value, pointer: &str, base: &str) -> Result<(), Error> {
        if !self.visited.insert(identity(schema)) {
            return Ok(());
        }
        let names =
            ["$id", "id", "$ref", "$anchor", "$dynamicAnchor"].iter().filter_map(|keyword| schema[keyword].as_str());
        if let Some(long) = [pointer, base].into_iter().chain(names).find(|address| address.len() > LONGEST_ADDRESS) {
            let (file, long) = (self.files[file].0.display(), pointsman_base::json::excerpt(long));
            return Err(Error::of(
                ErrorKind::Limit,
                format!("`{file}`: `{long}` is longer than the limit of {LONGEST_ADDRESS} bytes"),
            ));
        }
        let base = self.note_names((file, pointer.to_owned()), schema, base);
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            if let Some(why) = misuse(keyword, value) {
                return Err(self.fault(file, pointer, keyword, why));
            }
            let meant = nearest(keyword, EASILY_MISSPELT);
            let is_real = EASILY_MISSPELT.contains(&keyword.as_str());
            if !meant.is_empty() && !is_real && !keyword.starts_with("x-") {
                return Err(self.fault(file, pointer, keyword, &format!("there is no such keyword{meant}")));
            }
            let mut visit = |one, step: String| self.visit(file, one, &format!("{pointer}/{keyword}{step}"), &base);
            match (keyword.as_str(), value) {
                ("$ref", Value::String(text)) => {
                    let at = (file, pointer.to_owned());
                    self.references.push(Reference { text, base: base.clone(), at, holder: identity(schema) });
                }
                (own, Value::Object(all)) if NAME_SCHEMAS.contains(&own) || own == "dependencies" => {
                    all.iter().try_for_each(|(name, one)| visit(one, format!("/{}", escaped(name))))?;
                }
                (own, Value::Array(all)) if HOLD_SCHEMAS.contains(&own) => {
                    all.iter().enumerate().try_for_each(|(index, one)| visit(one, format!("/{index}")))?;
                }
                (own, _) if HOLD_SCHEMAS.contains(&own) => visit(value, String::new())?,
                _ => {}
            }
        }
        Ok(())
    }

    /// Returns the base of the references in it.
    fn note_names(&mut self, at: Location, schema: &Value, base: &str) -> String {
        let is_void = schema.get("$ref").is_some() && is_old(&self.files[at.0].1);
        let id = schema["$id"].as_str().or(schema["id"].as_str()).filter(|_| !is_void).unwrap_or_default();
        let (address, old_anchor) = id.split_once('#').unwrap_or((id, ""));
        let base = joined(base, address);
        self.names.extend((!address.is_empty()).then(|| (base.clone(), at.clone())));
        let anchors =
            ["$anchor", "$dynamicAnchor"].iter().filter_map(|keyword| schema[keyword].as_str()).chain([old_anchor]);
        self.names.extend(anchors.filter(|name| !name.is_empty()).map(|name| (format!("{base}#{name}"), at.clone())));
        base
    }

    /// The base at its target, where that lies, and the schema there.
    fn follow(&self, reference: &Reference) -> Option<(String, Location, &'a Value)> {
        let text = percent_encoding::percent_decode_str(reference.text).decode_utf8().ok()?;
        let (address, fragment) = text.split_once('#').unwrap_or((&text, ""));
        // A file that has an `$id` may still name its neighbour by its path.
        let bases = [reference.base.clone(), address_of(&self.files[reference.at.0].0)];
        let base = bases.iter().map(|base| joined(base, address)).find(|base| self.names.contains_key(base))?;
        let (file, pointer) = match fragment.is_empty() || fragment.starts_with('/') {
            true => self.names.get(&base).map(|(file, start)| (*file, format!("{start}{fragment}")))?,
            false => self.names.get(&format!("{base}#{fragment}"))?.clone(),
        };
        let schema = self.files[file].1.pointer(&pointer)?;
        Some((base, (file, pointer), schema))
    }
}

/// What is wrong with a keyword that we act on. Passed over, it would check nothing, in silence.
fn misuse(keyword: &str, value: &Value) -> Option<&'static str> {
    let is_schema = |value: &Value| value.is_object() || value.is_boolean();
    let is_type = |value: &Value| value.as_str().and_then(Types::named).is_some();
    let all = |is_sound: &dyn Fn(&Value) -> bool| value.as_array().is_some_and(|all| all.iter().all(is_sound));
    let (is_sound, why) = match keyword {
        "type" => (
            is_type(value) || all(&is_type),
            "it must be `string`, `number`, `integer`, `boolean`, `array`, `object` or `null`",
        ),
        "required" => (all(&Value::is_string), "it must be a list of names"),
        "enum" => (value.is_array(), "it must be a list"),
        "$ref" | "format" | "pattern" => (value.is_string(), "it must be text"),
        "uniqueItems" => (value.is_boolean(), "it must be true or false"),
        "multipleOf" => (value.as_f64().is_some_and(|unit| unit > 0.0), "it must be a number above 0"),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" | "minContains"
        | "maxContains" => {
            (value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0), "it must be a whole number")
        }
        "minimum" | "maximum" => (value.is_number(), "it must be a number"),
        "exclusiveMinimum" | "exclusiveMaximum" => (value.is_number() || value.is_boolean(), "it must be a number"),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => (all(&is_schema), "it must be a list of schemas"),
        _ if HOLD_SCHEMAS.contains(&keyword) => {
            (is_schema(value) || keyword == "items" && all(&is_schema), "it must be a schema")
        }
        _ if NAME_SCHEMAS.contains(&keyword) => {
            (value.as_object().is_some_and(|all| all.values().all(is_schema)), "each of its members must be a schema")
        }
        _ => return None,
    };
    (!is_sound).then_some(why)
}
