//! What the `schemas` of a rule's METADATA say of `input`, where they are written out there.

use super::shape::{Type, union};
use crate::value::{Node, Value};

/// `chain` is the rule's, as `rego.metadata.chain()` gives it, so the nearest annotation comes first.
pub fn input_of(chain: Value) -> Type {
    let links = chain.as_items().unwrap_or_default().iter().rev();
    let schemas = links.filter_map(|link| link.field("annotations")?.field("schemas")?.as_items()).flatten();
    schemas.fold(Type::Any, |input, schema| match schema.field("path").and_then(Node::as_items) {
        Some([Node::String("input"), names @ ..]) => {
            with(&input, names, schema.field("definition").map_or(Type::Any, of))
        }
        _ => input,
    })
}

fn with(whole: &Type, names: &[Value], part: Type) -> Type {
    let Some((&name, further)) = names.split_first() else { return part };
    let (mut fixed, rest) = match whole {
        Type::Object(object) => (object.fixed.clone(), object.rest.clone()),
        _ => (Vec::new(), Some((Type::Any, Type::Any))),
    };
    let earlier = fixed.iter().position(|(key, _)| *key == name).map_or(Type::Any, |place| fixed.remove(place).1);
    fixed.push((name, with(&earlier, further, part)));
    Type::object(fixed, rest)
}

/// A part with a keyword that is not followed here, may be anything.
fn of(schema: Value) -> Type {
    if let Some(alternatives) = schema.field("anyOf").and_then(Node::as_items) {
        return union(alternatives.iter().map(|own| of(own)))
            .filter(|_| schema.entries().count() == 1)
            .unwrap_or(Type::Any);
    }
    let is_followed =
        ["$ref", "allOf", "oneOf", "patternProperties"].iter().all(|keyword| schema.field(keyword).is_none());
    match schema.field("type").and_then(Node::as_text).filter(|_| is_followed) {
        Some("boolean") => Type::Boolean,
        Some("string") => Type::String,
        Some("integer" | "number") => Type::Number,
        Some("array") => Type::array(Vec::new(), schema.field("items").map(of)),
        Some("object") => {
            let members = schema.field("properties").into_iter().flat_map(|members| members.entries());
            Type::object(members.map(|(name, member)| (name, of(member))).collect(), None)
        }
        _ => Type::Any,
    }
}
