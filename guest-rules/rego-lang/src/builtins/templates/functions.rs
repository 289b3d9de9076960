//! A template's values, and the functions on them.

use std::cmp::Ordering;

use super::syntax::unsupported;
use crate::builtins::{Answer, invalid, sprintf};
use crate::value::{Node, Value, boolean, int, string};

#[derive(Clone, Copy)]
pub enum Item {
    /// Go holds each number of the data as its text, so those compare, and are true, as texts are.
    Data(Value),
    /// An integer that the template wrote or counted.
    Integer(i64),
    Missing,
}

impl Item {
    fn text(self) -> Option<String> {
        match self {
            Self::Data(Node::String(text)) => Some((*text).to_owned()),
            Self::Data(number) if number.is_number() => Some(number.to_string()),
            _ => None,
        }
    }

    pub fn is_nothing(self) -> bool {
        matches!(self, Self::Missing | Self::Data(Node::Null))
    }

    pub fn is_true(self) -> bool {
        !matches!(
            self,
            Self::Missing
                | Self::Integer(0)
                | Self::Data(Node::Null | Node::Bool(false) | Node::String("") | Node::Array([]) | Node::Object([]))
        )
    }

    /// The item as Go's `%v` shows it.
    pub fn shown(self) -> String {
        let each = |parts: &mut dyn Iterator<Item = String>| Vec::from_iter(parts).join(" ");
        let of = |value: Value| Self::Data(value).shown();
        match self {
            Self::Missing | Self::Data(Node::Null) => "<nil>".to_owned(),
            Self::Integer(number) => number.to_string(),
            Self::Data(Node::Array(items)) => format!("[{}]", each(&mut items.iter().map(|item| of(item)))),
            Self::Data(Node::Object(members)) => {
                format!("map[{}]", each(&mut members.iter().map(|(key, member)| format!("{}:{}", of(key), of(member)))))
            }
            Self::Data(other) => self.text().unwrap_or_else(|| other.to_string()),
        }
    }

    fn order(self, other: Self) -> Answer<Ordering> {
        match (self, other, self.text().zip(other.text())) {
            (Self::Integer(own), Self::Integer(other), _) => Ok(own.cmp(&other)),
            (.., Some((own, other))) => Ok(own.cmp(&other)),
            _ => Err(invalid("the template compares values of different types")),
        }
    }

    fn equals(self, other: Self) -> Answer<bool> {
        match (self, other) {
            _ if self.is_nothing() || other.is_nothing() => Ok(self.is_nothing() && other.is_nothing()),
            (Self::Data(Node::Bool(own)), Self::Data(Node::Bool(other))) => Ok(own == other),
            _ => self.order(other).map(Ordering::is_eq),
        }
    }

    fn index(self, key: Self) -> Answer<Self> {
        let found = match (self, key) {
            (Self::Data(object @ Node::Object(_)), Self::Data(name @ Node::String(_))) => {
                Some(object.get(name).map_or(Self::Missing, Self::Data))
            }
            (Self::Data(array @ Node::Array(_)), Self::Integer(index)) => array.get(int(index)).map(Self::Data),
            (_, Self::Integer(index)) => {
                let byte = self
                    .text()
                    .zip(usize::try_from(index).ok())
                    .and_then(|(text, at)| text.as_bytes().get(at).copied());
                byte.map(|byte| Self::Integer(byte.into()))
            }
            _ => None,
        };
        found.ok_or_else(|| invalid("the template's `index` finds nothing"))
    }
}

fn printf(format: &str, items: &[Item]) -> Answer<String> {
    let argument = |item: &Item| if let Item::Integer(number) = item { int(*number) } else { string(item.shown()) };
    let text = sprintf::format(format, &Vec::from_iter(items.iter().map(argument)));
    // Go would name its own types in the text, or apply the verb to each part of a collection.
    let is_simple = |item: &Item| matches!(item, Item::Integer(_)) || item.text().is_some();
    let has_only_plain_verbs = format.split('%').skip(1).all(|verb| verb.starts_with('v'));
    let is_sound = !text.contains("%!") && (has_only_plain_verbs || items.iter().all(is_simple));
    is_sound.then_some(text).ok_or_else(|| unsupported("`printf` with a verb that does not fit its value"))
}

/// Calls any function but `and` and `or`, which do not evaluate every argument.
pub fn call(name: &str, items: &[Item]) -> Answer<Item> {
    let truth = |holds: bool| Item::Data(boolean(holds));
    let text = |text: String| Item::Data(string(text));
    Ok(match (name, items) {
        ("not", [item]) => truth(!item.is_true()),
        ("eq", [first, others @ ..]) if !others.is_empty() => truth(
            others
                .iter()
                .map(|other| first.equals(*other))
                .find(|same| !matches!(same, Ok(false)))
                .unwrap_or(Ok(false))?,
        ),
        ("ne", [left, right]) => truth(!left.equals(*right)?),
        ("lt", [left, right]) => truth(left.order(*right)?.is_lt()),
        ("le", [left, right]) => truth(left.order(*right)?.is_le()),
        ("gt", [left, right]) => truth(left.order(*right)?.is_gt()),
        ("ge", [left, right]) => truth(left.order(*right)?.is_ge()),
        ("len", [Item::Data(whole)]) if whole.is_collection() => Item::Integer(whole.entries().count() as i64),
        ("len", [item]) if let Some(own) = item.text() => Item::Integer(own.len() as i64),
        ("index", [whole, keys @ ..]) if !whole.is_nothing() => {
            keys.iter().try_fold(*whole, |whole, key| whole.index(*key))?
        }
        ("print", _) => {
            let is_spaced = |at: usize| at > 0 && items[at - 1].text().or(items[at].text()).is_none();
            text(items.iter().enumerate().map(|(at, item)| " ".repeat(is_spaced(at).into()) + &item.shown()).collect())
        }
        ("println", _) => text(Vec::from_iter(items.iter().map(|item| item.shown())).join(" ") + "\n"),
        ("printf", [Item::Data(Node::String(format)), rest @ ..]) => text(printf(format, rest)?),
        ("call" | "html" | "js" | "slice" | "urlquery", _) => return Err(unsupported(&format!("`{name}`"))),
        _ => return Err(invalid(format!("the template cannot call `{name}` with these arguments"))),
    })
}
