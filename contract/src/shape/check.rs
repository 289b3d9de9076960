use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::effort::{COMPARISON, Effort};
use super::{Shape, Types, is_same};

const SHOWN_CHOICES: usize = 10;

/// Where a scope does not fit, and how. It never shows the scope's values, which may be secret.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct Mismatch {
    /// The place, as in `lines[2].price`. It is empty for the scope itself.
    pub path: String,
    /// What is wrong there.
    pub fault: Fault,
}

/// What is wrong with one value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "each message says what its members are")]
pub enum Fault {
    #[error("is missing, but its schema requires it")]
    Missing,
    #[error("is {given}, but its schema says {wanted}")]
    WrongType { given: Types, wanted: Types },
    #[error("is none of its schema's choices: {choices}")]
    NoChoice { choices: String },
    #[error("must be {relation} {bound}, says its schema")]
    OutOfRange { relation: &'static str, bound: serde_json::Number },
    #[error("does not fit its schema's `{keyword}`{wanted}")]
    Breaks { keyword: &'static str, wanted: String },
    #[error("is a member that its schema does not allow")]
    Forbidden,
    #[error("takes too much work to check against its schema")]
    TooHard,
    #[error("cannot be read: {why}")]
    Unreadable { why: String },
}

impl fmt::Display for Mismatch {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.path.strip_prefix('.').unwrap_or(&self.path) {
            "" => write!(formatter, "the scope {}", self.fault),
            path => write!(formatter, "the scope's `{path}` {}", self.fault),
        }
    }
}

impl Shape {
    /// Checks a scope's JSON. It recurses no deeper than the shape goes.
    pub fn check(&self, json: &str) -> Result<(), Mismatch> {
        let found = Cell::new(None);
        let effort = Effort::for_scope(json.len());
        let checking = Checking { shape: self, json, found: &found, effort: &effort };
        let checked = checking.deserialize(&mut serde_json::Deserializer::from_str(json));
        let unreadable = |why: serde_json::Error| Mismatch {
            path: String::new(),
            fault: Fault::Unreadable { why: why.to_string() },
        };
        checked.map_err(|why| found.take().unwrap_or_else(|| unreadable(why)))?;
        let Some(further) = &self.further else { return Ok(()) };
        further.check(&serde_json::from_str(json).map_err(unreadable)?, json.len(), &effort)
    }
}

/// serde's errors hold only text, so the mismatch waits beside the error that ends the parsing.
#[derive(Clone, Copy)]
struct Checking<'a> {
    shape: &'a Shape,
    json: &'a str,
    found: &'a Cell<Option<Mismatch>>,
    effort: &'a Effort,
}

impl<'a> Checking<'a> {
    fn of(self, shape: &'a Shape) -> Self {
        Self { shape, ..self }
    }

    #[cold]
    fn fail<E: de::Error>(self, fault: Fault) -> E {
        self.found.set(Some(Mismatch { path: String::new(), fault }));
        E::custom("")
    }

    #[cold]
    fn below<E>(self, step: &str, error: E) -> E {
        self.found.set(self.found.take().map(|found| Mismatch { path: format!("{step}{}", found.path), ..found }));
        error
    }

    /// With its feature `arbitrary_precision`, which any crate of a program may turn on, serde_json gives a number as an
    /// object with one member. No other key is borrowed from outside the text.
    fn stands_for_a_number(self, key: &Key) -> bool {
        matches!(key.0, Cow::Borrowed(name) if !self.json.as_bytes().as_ptr_range().contains(&name.as_ptr()))
    }

    fn pay_for<E: de::Error>(self, comparisons: usize) -> Result<(), E> {
        if self.effort.spend(comparisons, COMPARISON) { Ok(()) } else { Err(self.fail(Fault::TooHard)) }
    }

    fn has_type<E: de::Error>(self, given: Types) -> Result<(), E> {
        let wanted = self.shape.types;
        if wanted.allows(given) {
            return Ok(());
        }
        let given = if given.allows(Types::NUMBER) { Types::NUMBER } else { given };
        Err(self.fail(Fault::WrongType { given, wanted }))
    }

    fn scalar<E: de::Error>(self, given: Types, is_it: impl Fn(&Value) -> bool) -> Result<(), E> {
        self.has_type(given)?;
        let Some(choices) = &self.shape.choices else { return Ok(()) };
        if let Some(place) = choices.iter().position(is_it) {
            return self.pay_for(place);
        }
        let mut shown: Vec<_> = choices.iter().take(SHOWN_CHOICES).map(Value::to_string).collect();
        shown.extend((choices.len() > SHOWN_CHOICES).then(|| "…".to_owned()));
        Err(self.fail(Fault::NoChoice { choices: shown.join(", ") }))
    }

    fn number<E: de::Error>(self, number: &Value) -> Result<(), E> {
        self.scalar(Types::of(number), |choice| is_same(choice, number))?;
        let ends = [(&self.shape.minimum, true), (&self.shape.maximum, false)];
        let fault = ends.into_iter().find_map(|(bound, is_lower)| bound.as_ref()?.fault(number.as_number()?, is_lower));
        fault.map_or(Ok(()), |fault| Err(self.fail(fault)))
    }
}

impl<'de> DeserializeSeed<'de> for Checking<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_any(self)
    }
}

#[derive(Deserialize)]
#[serde(transparent)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for Checking<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.scalar(Types::NULL, Value::is_null)
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<(), E> {
        self.scalar(Types::BOOLEAN, |choice| *choice == value)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.scalar(Types::TEXT, |choice| *choice == text)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<(), E> {
        self.number(&number.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<(), E> {
        self.number(&number.into())
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<(), E> {
        self.number(&number.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        self.has_type(Types::LIST)?;
        let Some(items) = &self.shape.items else { return IgnoredAny.visit_seq(list).map(drop) };
        let mut index = 0;
        while list.next_element_seed(self.of(items)).map_err(|why| self.below(&format!("[{index}]"), why))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
        let mut key = object.next_key::<Key>()?;
        if key.as_ref().is_some_and(|key| self.stands_for_a_number(key)) {
            return self.number(&Value::Number(object.next_value::<String>()?.parse().map_err(de::Error::custom)?));
        }
        self.has_type(Types::OBJECT)?;
        let mut present = Vec::new();
        while let Some(Key(name)) = key {
            let named = self.shape.members.get_key_value(&*name);
            present.extend(named.filter(|(_, member)| member.required).map(|(name, _)| name));
            match named.map(|(_, member)| member).or(self.shape.others.as_deref()) {
                Some(member) => {
                    object.next_value_seed(self.of(member)).map_err(|why| self.below(&format!(".{name}"), why))?
                }
                None => _ = object.next_value::<IgnoredAny>()?,
            }
            key = object.next_key()?;
        }
        self.pay_for(self.shape.members.len())?;
        present.sort_unstable();
        let mut required = self.shape.members.iter().filter(|(_, member)| member.required);
        let missing = required.find(|(name, _)| present.binary_search(name).is_err());
        missing.map_or(Ok(()), |(name, _)| Err(self.below(&format!(".{name}"), self.fail(Fault::Missing))))
    }
}
