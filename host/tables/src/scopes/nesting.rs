//! How the columns of a flat row become a scope with objects and lists in it.

use std::collections::{BTreeMap, BTreeSet};

use pointsman_base::json::excerpt;
use pointsman_table_lang::path::FieldPath;
use serde_json::Value;

/// The most places that a scope's lists have in all. A list has every place up to its highest, so without this a few
/// short headings could make each row huge.
const MOST_PLACES: usize = 20_000;

/// The keys that lead to each list.
pub(super) struct Nesting(BTreeSet<Vec<String>>);

#[derive(Default)]
struct Members {
    has_names: bool,
    /// Numbers alone do not make a list, as `sales.2024` shows. One of them is 0, or is written in brackets.
    looks_like_a_list: bool,
    places: usize,
}

impl Nesting {
    /// Each column is its heading, and its field.
    pub(super) fn of(columns: &[(&str, &FieldPath)]) -> Result<Self, String> {
        // A field that is another, or lies within it, sorts right after it.
        let mut sorted = Vec::from_iter(columns.iter().map(|(heading, field)| (field.bare_keys(), *heading)));
        sorted.sort();
        if let Some(pair) = sorted.windows(2).find(|pair| pair[1].0.starts_with(&pair[0].0)) {
            return Err(format!("two of its columns are the field `{}`", excerpt(pair[0].1)));
        }
        let mut by_parent: BTreeMap<&[String], Members> = BTreeMap::new();
        for (heading, FieldPath(keys)) in columns {
            for (depth, key) in keys.iter().enumerate().skip(1) {
                let members = by_parent.entry(&keys[..depth]).or_default();
                let index = FieldPath::index_of(key);
                members.has_names |= index.is_none();
                members.looks_like_a_list |= index == Some(0) || heading.contains(&format!("[{key}]"));
                members.places = members.places.max(index.map_or(0, |index| index + 1));
            }
        }
        by_parent.retain(|_, members| members.looks_like_a_list && !members.has_names);
        if by_parent.values().map(|list| list.places).sum::<usize>() > MOST_PLACES {
            return Err(format!("the lists in its headings have more than {MOST_PLACES} places"));
        }
        Ok(Self(by_parent.into_keys().map(<[String]>::to_vec).collect()))
    }

    /// No column lies within another, so all that is on the way to a field is a list, an object or still `null`.
    pub(super) fn put(&self, scope: &mut Value, FieldPath(keys): &FieldPath, value: Value) {
        let mut within = scope;
        for (depth, key) in keys.iter().enumerate() {
            let index = FieldPath::index_of(key).filter(|_| self.0.contains(&keys[..depth]));
            if index.is_some() && within.is_null() {
                *within = Value::Array(Vec::new());
            }
            within = match (index, within) {
                (Some(index), Value::Array(list)) => {
                    list.resize(list.len().max(index + 1), Value::Null);
                    &mut list[index]
                }
                (_, object) => &mut object[key],
            };
        }
        *within = value;
    }
}
