//! What is known of a value before any call.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use crate::value::{Node, Value};

/// A type with more alternatives is taken for any. That keeps the work on a large table of data linear.
const MOST_ALTERNATIVES: usize = 64;
const SHOWN_PARTS: usize = 4;

#[derive(Debug, Clone)]
pub enum Type {
    Any,
    Null,
    Boolean,
    Number,
    String,
    /// The type of a collection that is written out. Most are never looked into, so it is worked out only on demand.
    Literal(Rc<(Value, OnceCell<Type>)>),
    Array(Rc<Array>),
    Object(Rc<Object>),
    Set(Rc<Type>),
    /// Two or more, none of which is `Any` or `Either`.
    Either(Rc<[Type]>),
}

#[derive(Debug)]
pub struct Array {
    pub fixed: Vec<Type>,
    /// The type of the items after the fixed ones, if there can be any.
    pub rest: Option<Type>,
}

#[derive(Debug)]
pub struct Object {
    /// The members that it is known to have, sorted by key.
    pub fixed: Vec<(Value, Type)>,
    /// The types of the keys and the values of its other members, if there can be any.
    pub rest: Option<(Type, Type)>,
}

impl Array {
    pub fn item(&self, index: usize) -> Option<&Type> {
        self.fixed.get(index).or(self.rest.as_ref())
    }

    fn has_items_of(&self, other: &Self) -> bool {
        other.fixed.iter().enumerate().all(|(index, item)| self.item(index).is_some_and(|own| own.meets(item)))
    }
}

impl Object {
    pub fn member(&self, key: Value) -> Option<&Type> {
        match self.fixed.binary_search_by_key(&key, |(key, _)| key) {
            Ok(index) => Some(&self.fixed[index].1),
            Err(_) => self.rest.as_ref().filter(|(keys, _)| keys.includes(&Type::of(key))).map(|(_, values)| values),
        }
    }

    fn has_members_of(&self, other: &Self) -> bool {
        other.fixed.iter().all(|(key, member)| self.member(key).map_or(self.rest.is_some(), |own| own.meets(member)))
    }
}

/// The union of some types, if there is at least one.
pub fn union(types: impl IntoIterator<Item = Type>) -> Option<Type> {
    types.into_iter().reduce(|whole, next| whole.or(&next))
}

impl Type {
    pub fn of(value: Value) -> Self {
        match value {
            Node::Null => Self::Null,
            Node::Bool(_) => Self::Boolean,
            Node::Int(_) | Node::Decimal(_) => Self::Number,
            Node::String(_) => Self::String,
            _ => Self::Literal(Rc::new((value, OnceCell::new()))),
        }
    }

    /// An empty one says nothing of what it may hold, and so it is with objects and sets.
    pub fn array(fixed: Vec<Self>, rest: Option<Self>) -> Self {
        let rest = rest.or(fixed.is_empty().then_some(Self::Any));
        Self::Array(Rc::new(Array { fixed, rest }))
    }

    pub fn object(mut fixed: Vec<(Value, Self)>, rest: Option<(Self, Self)>) -> Self {
        fixed.sort_by_key(|(key, _)| *key);
        let rest = rest.or(fixed.is_empty().then_some((Self::Any, Self::Any)));
        Self::Object(Rc::new(Object { fixed, rest }))
    }

    pub fn set(items: Self) -> Self {
        Self::Set(Rc::new(items))
    }

    /// The same type, as anything but a `Literal`.
    pub fn open(&self) -> &Self {
        let Self::Literal(literal) = self else { return self };
        literal.1.get_or_init(|| match literal.0 {
            Node::Array(items) => Self::array(items.iter().map(|item| Self::of(item)).collect(), None),
            Node::Object(members) => {
                Self::object(members.iter().map(|(key, own)| (*key, Self::of(own))).collect(), None)
            }
            set => Self::set(union(set.entries().map(|(_, item)| Self::of(item))).unwrap_or(Self::Any)),
        })
    }

    pub fn alternatives(&self) -> &[Self] {
        if let Self::Either(all) = self { all } else { std::slice::from_ref(self) }
    }

    pub fn or(self, other: &Self) -> Self {
        if matches!(self, Self::Any) || matches!(other, Self::Any) {
            return Self::Any;
        }
        let mut new = other.alternatives().iter().filter(|single| !self.includes(single)).peekable();
        if new.peek().is_none() {
            return self.clone();
        }
        let all: Rc<[_]> = self.alternatives().iter().chain(new).cloned().collect();
        if all.len() > MOST_ALTERNATIVES { Self::Any } else { Self::Either(all) }
    }

    /// The type of a rule that has a definition of each. The members of sets, and of objects with computed keys, add up.
    pub fn merged(self, other: &Self) -> Self {
        let rest_of = |single: &Self| match single.open() {
            Self::Object(object) if object.fixed.is_empty() => object.rest.clone(),
            _ => None,
        };
        if let (Self::Set(own), Self::Set(others)) = (self.open(), other.open()) {
            return Self::set(Self::clone(own).or(others));
        } else if let Some(((keys, values), (other_keys, other_values))) = rest_of(&self).zip(rest_of(other)) {
            return Self::object(Vec::new(), Some((keys.or(&other_keys), values.merged(&other_values))));
        }
        self.or(other)
    }

    /// Whether this very type is among its alternatives.
    fn includes(&self, single: &Self) -> bool {
        matches!(self, Self::Any) || self.alternatives().iter().any(|own| own.is(single))
    }

    fn is(&self, other: &Self) -> bool {
        let are_same = |own: &[Self], others: &[Self]| {
            own.len() == others.len() && own.iter().zip(others).all(|(own, other)| own.is(other))
        };
        match (self.open(), other.open()) {
            (Self::Array(own), Self::Array(other)) => {
                Rc::ptr_eq(own, other)
                    || are_same(own.rest.as_slice(), other.rest.as_slice()) && are_same(&own.fixed, &other.fixed)
            }
            (Self::Object(own), Self::Object(other)) => {
                let has_same_rest = match (&own.rest, &other.rest) {
                    (Some(own), Some(other)) => own.0.is(&other.0) && own.1.is(&other.1),
                    (own, other) => own.is_none() && other.is_none(),
                };
                let mut pairs = own.fixed.iter().zip(&other.fixed);
                Rc::ptr_eq(own, other)
                    || has_same_rest
                        && own.fixed.len() == other.fixed.len()
                        && pairs.all(|(own, other)| own.0 == other.0 && own.1.is(&other.1))
            }
            (Self::Set(own), Self::Set(other)) => own.is(other),
            (Self::Either(own), Self::Either(others)) => {
                own.len() == others.len() && others.iter().all(|other| self.includes(other))
            }
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        }
    }

    /// Whether a value could be of both.
    pub fn meets(&self, other: &Self) -> bool {
        if matches!(self, Self::Any) || matches!(other, Self::Any) {
            return true;
        }
        match (self.open(), other.open()) {
            (Self::Either(all), single) | (single, Self::Either(all)) => all.iter().any(|own| own.meets(single)),
            (Self::Array(own), Self::Array(other)) => {
                let rests = own.rest.as_ref().zip(other.rest.as_ref());
                Rc::ptr_eq(own, other)
                    || own.has_items_of(other)
                        && other.has_items_of(own)
                        && rests.is_none_or(|(own, other)| own.meets(other))
            }
            (Self::Object(own), Self::Object(other)) => {
                let rests = own.rest.as_ref().zip(other.rest.as_ref());
                Rc::ptr_eq(own, other)
                    || own.has_members_of(other)
                        && other.has_members_of(own)
                        && rests.is_none_or(|(own, other)| own.1.meets(&other.1))
            }
            (Self::Set(own), Self::Set(other)) => own.meets(other),
            (own, other) => std::mem::discriminant(own) == std::mem::discriminant(other),
        }
    }

    /// The type of what it holds at a key that is no collection, if it can have that key.
    pub fn at(&self, key: Value) -> Option<Self> {
        match (self.open(), key) {
            (Self::Any, _) => Some(Self::Any),
            (Self::Either(all), _) => union(all.iter().filter_map(|single| single.at(key))),
            (Self::Array(array), Node::Int(index)) => array.item(usize::try_from(*index).ok()?).cloned(),
            (Self::Object(object), _) => object.member(key).cloned(),
            (Self::Set(items), _) => Some(Self::of(key)).filter(|item| items.includes(item)),
            _ => None,
        }
    }

    /// The type of its keys, if it is a collection.
    pub fn keys(&self) -> Option<Self> {
        match self.open() {
            Self::Array(_) => Some(Self::Number),
            Self::Object(object) => union(
                object.fixed.iter().map(|(key, _)| Self::of(key)).chain(object.rest.iter().map(|rest| rest.0.clone())),
            ),
            Self::Either(all) => union(all.iter().filter_map(Self::keys)),
            other => other.values(),
        }
    }

    /// The type of its items or members, if it is a collection.
    pub fn values(&self) -> Option<Self> {
        match self.open() {
            Self::Any => Some(Self::Any),
            Self::Array(array) => union(array.fixed.iter().chain(&array.rest).cloned()),
            Self::Object(object) => union(
                object.fixed.iter().map(|member| &member.1).chain(object.rest.iter().map(|rest| &rest.1)).cloned(),
            ),
            Self::Set(items) => Some(Self::clone(items)),
            Self::Either(all) => union(all.iter().filter_map(Self::values)),
            _ => None,
        }
    }

    /// The names of the members that it is known to have.
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let fixed = self.alternatives().iter().filter_map(|single| match single.open() {
            Self::Object(object) => Some(&object.fixed),
            _ => None,
        });
        fixed.flatten().filter_map(|(key, _)| key.as_text())
    }

    /// Writes the type as OPA does, down to so many levels.
    fn show(&self, levels: usize) -> String {
        let list = |parts: &mut dyn Iterator<Item = String>, between: &str| {
            let mut shown: Vec<_> = parts.take(SHOWN_PARTS + 1).collect();
            shown.iter_mut().skip(SHOWN_PARTS).for_each(|last| *last = "…".to_owned());
            shown.join(between)
        };
        let inner = |part: &Self| if levels == 0 { "…".to_owned() } else { part.show(levels - 1) };
        match self.open() {
            Self::Any | Self::Literal(_) => "any".to_owned(),
            Self::Null => "null".to_owned(),
            Self::Boolean => "boolean".to_owned(),
            Self::Number => "number".to_owned(),
            Self::String => "string".to_owned(),
            Self::Array(array) if array.fixed.is_empty() => {
                format!("array[{}]", list(&mut array.rest.iter().map(inner), ""))
            }
            Self::Array(array) => format!("[{}]", list(&mut array.fixed.iter().map(inner), ", ")),
            Self::Object(object) => match &object.rest {
                Some((keys, values)) if object.fixed.is_empty() => {
                    format!("object[{}: {}]", inner(keys), inner(values))
                }
                _ => format!(
                    "{{{}}}",
                    list(&mut object.fixed.iter().map(|(key, own)| format!("{key}: {}", inner(own))), ", ")
                ),
            },
            Self::Set(items) => format!("set[{}]", inner(items)),
            Self::Either(all) => list(&mut all.iter().map(|single| single.show(levels)), " or "),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.show(2))
    }
}
