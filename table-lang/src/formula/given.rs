//! The values that a scope or a call's data gives to a formula.

use super::fault::Fault;
use super::value::{Outcome, Text, Value};
use crate::exact;
use crate::json::{Json, View};
use crate::number::Number;
use crate::path::FieldPath;

/// Lists within lists are read down to this depth.
const DEEPEST_LIST: usize = 8;

impl Value {
    /// The value at a path. A path through a list gives a list. `whole` is what a message calls the JSON.
    pub(crate) fn at(json: &Json, path: &FieldPath, whole: &str) -> Outcome {
        let mut found = vec![json];
        let mut is_list = false;
        for key in &path.0 {
            let mut next = Vec::with_capacity(found.len());
            for parent in found {
                let is_spread = parent.is_list() && FieldPath::index_of(key).is_none();
                is_list |= is_spread;
                for item in if is_spread { parent.items().collect() } else { vec![parent] } {
                    let ambiguous =
                        |_| Fault::new(format!("several fields of {whole} could be `{path}`; spell it as one of them"));
                    next.push(item.member(key, true).map_err(ambiguous)?.ok_or_else(|| match is_list {
                        true => Fault::missing(format!("`{path}` is missing from an item of its list")).into_error(),
                        false => Fault::missing(format!("`{path}` is missing from {whole}")),
                    })?);
                }
            }
            found = next;
        }
        match found[..] {
            [only] if !is_list && !only.is_list() => Self::of_json(only, path),
            _ => {
                let mut items = Vec::with_capacity(found.len());
                found.into_iter().for_each(|json| Self::flatten(json, path, DEEPEST_LIST, &mut items));
                Ok(Self::list(items))
            }
        }
    }

    fn flatten(json: &Json, path: &FieldPath, room: usize, items: &mut Vec<Outcome>) {
        match room.checked_sub(1).filter(|_| json.is_list()) {
            Some(room) => json.items().for_each(|item| Self::flatten(item, path, room, items)),
            None => items.push(Self::of_json(json, path)),
        }
    }

    fn of_json(json: &Json, path: &FieldPath) -> Outcome {
        let unusable = |why: &str| Fault::new(format!("`{path}` is {why}"));
        match json.view() {
            View::Null => Ok(Self::Null),
            View::Boolean(value) => Ok(Self::Boolean(value)),
            View::Number(text) => Number::of_json(text)
                .and_then(|own| Self::number(exact::of(&own)).ok())
                .ok_or_else(|| unusable("too large")),
            View::Text(text) => text.map(|own| Self::Text(Text::given(&own))).ok_or_else(|| unusable("no sound text")),
            View::List => Err(unusable("a list that nests too deeply")),
            View::Object => Ok(Self::Object),
        }
    }
}
