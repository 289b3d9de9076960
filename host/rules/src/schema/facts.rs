//! The fields of a scope, as a form asks for them.

use pointsman_contract::shape::Types;
use serde::Serialize;
use serde_json::Value;

use super::Schema;
use super::view::View;

const MOST_FACTS: usize = 200;
const DEEPEST: usize = 6;

/// One field of a scope.
#[derive(Debug, Clone, Default, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Fact {
    /// The keys that lead to it.
    pub path: Vec<String>,
    /// What its schema calls it.
    pub title: Option<String>,
    /// The kind of value that it takes.
    pub kind: FactKind,
    /// The only values that its schema allows, if that lists them.
    pub choices: Vec<Value>,
    /// The texts that a table's cells name for it.
    pub named: Vec<String>,
    /// The headings of the columns that test it.
    pub headings: Vec<String>,
}

/// The kind of value that a field takes.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FactKind {
    /// Any text.
    Text,
    /// A number.
    Number,
    /// True or false.
    Boolean,
    /// A day, such as `2030-01-31`.
    Date,
    /// A list, or an object whose members are not known.
    Json,
    /// Nothing is known of it.
    #[default]
    Unknown,
}

impl Schema {
    /// Its first 200 fields, with those of an object in that object's place.
    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        add(&self.view(), Vec::new(), &mut facts);
        facts
    }
}

fn add(view: &View, path: Vec<String>, facts: &mut Vec<Fact>) {
    let names = view.names();
    if path.len() < DEEPEST && !names.is_empty() {
        for name in names {
            if facts.len() < MOST_FACTS {
                add(&view.member(Some(name)), [&path[..], &[name.to_owned()]].concat(), facts);
            }
        }
        return;
    }
    let is_only = |types: Types| view.types() | types | Types::NULL == types | Types::NULL;
    let kind = match () {
        _ if path.is_empty() => return,
        _ if is_only(Types::BOOLEAN) => FactKind::Boolean,
        _ if is_only(Types::NUMBER) => FactKind::Number,
        _ if is_only(Types::TEXT) && view.has_format("date") => FactKind::Date,
        _ if is_only(Types::TEXT) => FactKind::Text,
        _ if is_only(Types::LIST | Types::OBJECT) => FactKind::Json,
        _ => FactKind::Unknown,
    };
    let title = view.titles().first().map(|title| (*title).to_owned());
    facts.push(Fact { path, title, kind, choices: view.choices().unwrap_or_default(), ..Fact::default() });
}
