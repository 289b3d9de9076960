//! All of a schema's keywords, held against a scope that is parsed. Packages store these, so variants may only be added.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Number, Value};

use super::effort::{COMPARISON, Effort};
use super::{Bound, Fault, Mismatch, Pattern, Types, formats, is_same, numbers};

/// Alternatives within alternatives can make a small schema take for ever.
const STEPS_PER_BYTE: usize = 100;
const LEAST_STEPS: usize = 100_000;
/// A schema can refer to itself without going into the value.
const DEEPEST: usize = 400;

/// A schema, with its references worked out.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Further {
    /// The keywords of each of its parts. The first is the scope's.
    pub parts: Vec<Vec<Keyword>>,
    /// Whether it looks at members that the rule does not read.
    pub needs_whole_scope: bool,
}

/// A place in [`Further::parts`].
pub type Part = usize;

/// One thing that a schema says of a value. A pair of counts is the least and the most.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "they are JSON Schema's")]
pub enum Keyword {
    /// `null` fits, whatever the keywords after this one say.
    Nullable,
    Type(Types),
    Enum(Vec<Value>),
    Minimum(Bound),
    Maximum(Bound),
    MultipleOf(Number),
    Format(String),
    Pattern(Pattern),
    Length([u64; 2]),
    ItemCount([u64; 2]),
    UniqueItems,
    Items {
        first: Vec<Part>,
        rest: Option<Part>,
    },
    Contains(Part, [u64; 2]),
    MemberCount([u64; 2]),
    Required(Vec<String>),
    /// A name with no part is listed, and not read.
    Members {
        named: BTreeMap<String, Option<Part>>,
        matching: Vec<(Pattern, Part)>,
        others: Option<Part>,
    },
    PropertyNames(Part),
    /// The part holds for the object if that has the member.
    Dependent(String, Part),
    AllOf(Vec<Part>),
    AnyOf(Vec<Part>),
    OneOf(Vec<Part>),
    Not(Part),
    If(Part, [Option<Part>; 2]),
}

type Checked = Result<(), Mismatch>;

fn fail(fault: Fault) -> Checked {
    Err(Mismatch { path: String::new(), fault })
}

fn holds(is_sound: bool, keyword: &'static str, wanted: &dyn std::fmt::Display) -> Checked {
    if is_sound {
        return Ok(());
    }
    let wanted = Some(wanted.to_string()).filter(|wanted| !wanted.is_empty()).map(|wanted| format!(": {wanted}"));
    fail(Fault::Breaks { keyword, wanted: wanted.unwrap_or_default() })
}

fn counts(count: usize, [least, most]: &[u64; 2], [below, above]: [&'static str; 2]) -> Checked {
    holds(count as u64 >= *least, below, least).and(holds(count as u64 <= *most, above, most))
}

fn below(checked: Checked, step: impl FnOnce() -> String) -> Checked {
    checked.map_err(|found| Mismatch { path: step() + &found.path, ..found })
}

/// The same for values that are the same, so that repeats are found without comparing each pair.
fn canonical(value: &Value) -> String {
    match value {
        Value::Number(number) => number
            .as_i128()
            .map_or_else(|| (number.as_f64().unwrap_or_default() + 0.0).to_string(), |own| own.to_string()),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(canonical)).join(",")),
        Value::Object(members) => {
            let members: BTreeSet<_> =
                members.iter().map(|(name, member)| format!("{name:?}:{}", canonical(member))).collect();
            format!("{{{}}}", Vec::from_iter(members).join(","))
        }
        other => other.to_string(),
    }
}

impl Further {
    pub(super) fn check(&self, scope: &Value, bytes: usize, effort: &Effort) -> Checked {
        let checker = Checker {
            effort,
            parts: &self.parts,
            steps_left: Cell::new(bytes.saturating_mul(STEPS_PER_BYTE).max(LEAST_STEPS)),
        };
        checker.check(0, scope, 0)
    }
}

struct Checker<'a> {
    parts: &'a [Vec<Keyword>],
    steps_left: Cell<usize>,
    effort: &'a Effort,
}

/// About the length of its JSON.
fn size(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
        Value::Object(members) => 1 + members.iter().map(|(name, member)| name.len() + size(member)).sum::<usize>(),
        Value::String(text) => 1 + text.len(),
        Value::Number(number) => number.to_string().len(),
        Value::Null | Value::Bool(_) => 1,
    }
}

/// The work of one keyword on one value, but for that of the parts which it leads to: a count, and a price for each.
fn work_of(keyword: &Keyword, value: &Value) -> (usize, usize) {
    match (keyword, value) {
        (Keyword::Enum(choices), Value::String(text)) => (choices.len(), COMPARISON + text.len() / 64),
        (Keyword::Enum(choices), _) => (choices.len() + 1, COMPARISON + size(value)),
        (Keyword::Minimum(_) | Keyword::Maximum(_) | Keyword::MultipleOf(_), Value::Number(_))
        | (Keyword::Format(_) | Keyword::Length(_), Value::String(_) | Value::Number(_)) => (size(value), 1),
        (Keyword::Pattern(pattern), Value::String(text)) => (text.len() + 1, pattern.places()),
        (Keyword::UniqueItems, Value::Array(_)) => (size(value), COMPARISON),
        (Keyword::Required(names), Value::Object(_)) => {
            (names.iter().map(|name| 1 + name.len() / 64).sum(), COMPARISON)
        }
        (Keyword::Members { matching, .. }, Value::Object(members)) => (
            members.keys().map(|name| name.len() + 1).sum::<usize>() + 1,
            1 + matching.iter().map(|(pattern, _)| pattern.places()).sum::<usize>(),
        ),
        (Keyword::PropertyNames(_), Value::Object(members)) => (members.keys().map(String::len).sum(), 1),
        _ => (0, 0),
    }
}

impl Checker<'_> {
    fn check(&self, part: Part, value: &Value, depth: usize) -> Checked {
        let keywords = self.parts.get(part).map_or(&[][..], Vec::as_slice);
        self.steps_left.set(self.steps_left.get().saturating_sub(1 + keywords.len()));
        if self.steps_left.get() == 0 || depth > DEEPEST {
            return fail(Fault::TooHard);
        }
        let mut keywords = keywords.iter().take_while(|keyword| !value.is_null() || **keyword != Keyword::Nullable);
        keywords.try_for_each(|keyword| self.keyword(keyword, value, depth + 1))
    }

    /// Running out of steps is no answer.
    fn fits(&self, part: Part, value: &Value, depth: usize) -> Result<bool, Mismatch> {
        match self.check(part, value, depth) {
            Err(why) if why.fault == Fault::TooHard => Err(why),
            checked => Ok(checked.is_ok()),
        }
    }

    fn keyword(&self, keyword: &Keyword, value: &Value, depth: usize) -> Checked {
        let (count, price) = work_of(keyword, value);
        if !self.effort.spend(count, price) {
            return fail(Fault::TooHard);
        }
        let fitting = |parts: &[Part]| {
            parts.iter().try_fold(0, |count, part| Ok(count + usize::from(self.fits(*part, value, depth)?)))
        };
        match (keyword, value) {
            (Keyword::Type(Types::NONE), _) => fail(Fault::Forbidden),
            (Keyword::Type(wanted), _) if !wanted.allows(Types::of(value)) => {
                let given = if value.is_number() { Types::NUMBER } else { Types::of(value) };
                fail(Fault::WrongType { given, wanted: *wanted })
            }
            (Keyword::Enum(choices), _) => holds(
                choices.iter().any(|choice| is_same(choice, value)),
                if choices.len() == 1 { "const" } else { "enum" },
                &"",
            ),
            (Keyword::Minimum(bound), Value::Number(number)) => bound.fault(number, true).map_or(Ok(()), fail),
            (Keyword::Maximum(bound), Value::Number(number)) => bound.fault(number, false).map_or(Ok(()), fail),
            (Keyword::MultipleOf(unit), Value::Number(number)) => {
                holds(numbers::is_multiple(number, unit), "multipleOf", unit)
            }
            (Keyword::Format(format), _) => holds(formats::fits(format, value), "format", format),
            (Keyword::Pattern(pattern), Value::String(text)) => {
                holds(pattern.is_match(text), "pattern", &pattern.as_str())
            }
            (Keyword::Length(range), Value::String(text)) => {
                counts(text.chars().count(), range, ["minLength", "maxLength"])
            }
            (Keyword::AllOf(parts), _) => parts.iter().try_for_each(|part| self.check(*part, value, depth)),
            (Keyword::AnyOf(parts), _) => self.any_of(parts, value, depth, "anyOf"),
            (Keyword::OneOf(parts), _) => match fitting(parts)? {
                0 => self.any_of(parts, value, depth, "oneOf"),
                count => holds(count == 1, "oneOf", &"it fits several"),
            },
            (Keyword::Not(part), _) => holds(!self.fits(*part, value, depth)?, "not", &""),
            (Keyword::If(condition, [then, otherwise]), _) => {
                let part = if self.fits(*condition, value, depth)? { then } else { otherwise };
                part.map_or(Ok(()), |part| self.check(part, value, depth))
            }
            (Keyword::Dependent(name, part), Value::Object(members)) if members.contains_key(name) => {
                self.check(*part, value, depth)
            }
            (_, Value::Array(items)) => self.of_list(keyword, items, depth),
            (_, Value::Object(members)) => self.of_object(keyword, members, depth),
            _ => Ok(()),
        }
    }

    /// If only one alternative is of the value's type, as beside `null`, that one's fault is the better message.
    fn any_of(&self, parts: &[Part], value: &Value, depth: usize, keyword: &'static str) -> Checked {
        let mut faults = Vec::new();
        for part in parts {
            match self.check(*part, value, depth) {
                Err(Mismatch { fault: Fault::WrongType { .. }, path }) if path.is_empty() => {}
                Err(why) if why.fault != Fault::TooHard => faults.push(why),
                checked => return checked,
            }
        }
        faults.pop().filter(|_| faults.is_empty()).map_or_else(|| holds(false, keyword, &""), Err)
    }

    fn of_list(&self, keyword: &Keyword, items: &[Value], depth: usize) -> Checked {
        match keyword {
            Keyword::ItemCount(range) => counts(items.len(), range, ["minItems", "maxItems"]),
            Keyword::UniqueItems => {
                holds(BTreeSet::from_iter(items.iter().map(canonical)).len() == items.len(), "uniqueItems", &"")
            }
            Keyword::Items { first, rest } => {
                let parts = first.iter().copied().chain(std::iter::from_fn(|| *rest));
                let mut items = items.iter().zip(parts).enumerate();
                items
                    .try_for_each(|(index, (item, part))| below(self.check(part, item, depth), || format!("[{index}]")))
            }
            Keyword::Contains(part, range) => {
                let count =
                    items.iter().try_fold(0, |count, item| Ok(count + usize::from(self.fits(*part, item, depth)?)))?;
                counts(count, range, ["contains", "maxContains"])
            }
            _ => Ok(()),
        }
    }

    fn of_object(&self, keyword: &Keyword, members: &Map<String, Value>, depth: usize) -> Checked {
        match keyword {
            Keyword::MemberCount(range) => counts(members.len(), range, ["minProperties", "maxProperties"]),
            Keyword::Required(names) => {
                let missing = names.iter().find(|name| !members.contains_key(*name));
                missing.map_or(Ok(()), |name| below(fail(Fault::Missing), || format!(".{name}")))
            }
            Keyword::Members { named, matching, others } => members.iter().try_for_each(|(name, member)| {
                let matched =
                    matching.iter().filter(|(pattern, _)| pattern.is_match(name)).map(|(_, part)| Some(*part));
                let mut parts: Vec<_> = named.get(name).copied().into_iter().chain(matched).collect();
                parts.extend(parts.is_empty().then_some(*others));
                below(parts.into_iter().flatten().try_for_each(|part| self.check(part, member, depth)), || {
                    format!(".{name}")
                })
            }),
            Keyword::PropertyNames(part) => members
                .keys()
                .try_for_each(|name| holds(self.fits(*part, &name.as_str().into(), depth)?, "propertyNames", &"")),
            _ => Ok(()),
        }
    }
}
