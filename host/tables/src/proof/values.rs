//! A value for each atom of one field, if its schema allows any.

use std::collections::HashMap;

use pointsman_contract::shape::{Shape, Types};
use serde_json::Value;

use pointsman_table_lang::atoms::{
    Axis, EMPTY, FALSE, FILLED, Kind, MISSING, NULL, OTHER, OTHER_DATE, OTHER_NUMBER, Point, Scale, TRUE,
    atom_of_boolean,
};
use pointsman_table_lang::exact;
use pointsman_table_lang::instant;
use pointsman_table_lang::number::Number;
use pointsman_table_lang::set::{Atom, Set};

/// An example's date, where any will do, is so many days after the start of 1970.
const DAYS_TO_2030: i64 = 21_915;

pub(super) struct Values<'a> {
    pub(super) axis: &'a Axis,
    pub(super) shape: &'a Shape,
    /// The first of the schema's choices in each atom, if it lists them.
    choices: Option<HashMap<Atom, &'a Value>>,
}

type Candidates<'a> = Box<dyn Iterator<Item = Value> + 'a>;

fn atom_of(axis: &Axis, value: &Value) -> Option<Atom> {
    match value {
        Value::Null => Some(NULL),
        Value::Bool(value) => Some(atom_of_boolean(*value)),
        Value::Number(number) => Some(axis.atom_of_number(Number::of_json(&number.to_string())?)),
        Value::String(text) => Some(axis.atom_of(text)),
        Value::Array(_) | Value::Object(_) => None,
    }
}

/// A number as JSON, both as a number and as text. A long one is safer as text, which no reader of the example will
/// round.
fn spellings(number: &Number) -> Vec<Value> {
    let text = number.to_string();
    let mut both: Vec<_> = text.parse().into_iter().chain([text.into()]).collect();
    if number.is_long() {
        both.reverse();
    }
    both
}

fn number_at(point: Option<&Point>) -> Option<&Number> {
    if let Some(Point::Number(number)) = point { Some(number) } else { None }
}

impl<'a> Values<'a> {
    pub(super) fn new(axis: &'a Axis, shape: &'a Shape) -> Self {
        // Without the choices, or each would be looked for among them all.
        let Shape { types, minimum, maximum, .. } = shape;
        let limits = Shape { types: *types, minimum: minimum.clone(), maximum: maximum.clone(), ..Shape::default() };
        let placed = |choices: &'a Vec<Value>| {
            let allowed = choices.iter().rev().filter(|choice| allows(&limits, choice));
            allowed.filter_map(|choice| Some((atom_of(axis, choice)?, choice))).collect()
        };
        Self { axis, shape, choices: shape.choices.as_ref().map(placed) }
    }

    /// Whether we cannot tell which atoms have a value: those between two texts, where only numbers are allowed.
    pub(super) fn is_unknown(&self) -> bool {
        let types = self.shape.types;
        self.axis.scale(Kind::Texts).is_some()
            && !self.axis.is_strict
            && types.allows(Types::NUMBER)
            && !types.allows(Types::TEXT)
            && self.choices.is_none()
    }

    pub(super) fn possible(&self) -> Set {
        let is_free = self.shape.types == Types::ANY && self.choices.is_none();
        let numbers = self.axis.scale(Kind::Numbers).filter(|_| is_free).map_or(0..0, Scale::atoms);
        Set::of_atoms((0..self.axis.len).filter(|atom| match *atom {
            MISSING => true,
            EMPTY | FILLED => self.shape.types.allows(Types::LIST | Types::OBJECT),
            atom => numbers.contains(&atom) || self.scalar(atom).is_some(),
        }))
    }

    /// The atoms that count as text. One that holds a number or a boolean too counts as what its example is.
    pub(super) fn texts(&self) -> Set {
        let allows_any = self.shape.types == Types::ANY
            && self.choices.is_none()
            && self.shape.minimum.is_none()
            && self.shape.maximum.is_none();
        let spelt = self.axis.words.iter().filter(|(word, _)| Number::plain(word).is_some()).map(|(_, atom)| *atom);
        // Otherwise every atom on the scale has a number for its example, and there may be very many.
        let may_lack_numbers = !allows_any || spelt.clone().next().is_some();
        let numbers = self.axis.scale(Kind::Numbers).filter(|_| may_lack_numbers).map_or(0..0, Scale::atoms);
        let shared = Set::of_atoms(numbers.chain(spelt).chain([FALSE, TRUE]));
        let as_text = shared.atoms().filter(|atom| self.scalar(*atom).is_some_and(|own| own.is_string()));
        self.axis.texts().minus(&shared).or(&Set::of_atoms(as_text))
    }

    pub(super) fn scalar(&self, atom: Atom) -> Option<Value> {
        if let Some(choices) = &self.choices {
            return choices.get(&atom).copied().cloned();
        }
        self.candidates(atom).find(|value| allows(self.shape, value) && atom_of(self.axis, value) == Some(atom))
    }

    /// If any allowed value is in the atom, one of these is. Words may have taken as many as there are words.
    fn candidates(&self, atom: Atom) -> Candidates<'_> {
        let tries = self.axis.words.len() + 1;
        let word = self.axis.word_of(atom);
        match (atom, self.axis.scale_of(atom)) {
            (NULL, _) => Box::new([Value::Null].into_iter()),
            (FALSE | TRUE, _) => Box::new([Value::from(atom == TRUE)].into_iter().chain(word.map(Value::from))),
            _ if let Some(word) = word => Box::new(as_text_or_number(word)),
            (OTHER_NUMBER, _) => Box::new(self.numbers_between([None, None], tries)),
            (OTHER_DATE, _) => {
                let day = |count: usize| instant::text(&Number::whole((DAYS_TO_2030 + count as i64) * instant::DAY));
                Box::new((0..tries).filter_map(day).map(Value::from))
            }
            (OTHER, _) => {
                let texts =
                    (1..=tries).map(|count| if count == 1 { "other".into() } else { format!("other {count}").into() });
                Box::new(texts.chain(self.numbers_between([None, None], tries)))
            }
            (_, Some(scale)) => self.on_scale(scale, scale.stretch_of(atom), tries),
            _ => Box::new(std::iter::empty()),
        }
    }

    fn on_scale<'s>(&'s self, scale: &'s Scale, stretch: usize, tries: usize) -> Candidates<'s> {
        let around = scale.around(stretch);
        let [low, high] = around.map(number_at);
        // Zeros after a decimal point spell a value anew.
        let respelt = move |start: String, end: &'static str| {
            let point = if start.contains('.') { "" } else { "." };
            let tries = if self.shape.types.allows(Types::TEXT) { tries } else { 0 };
            (1..=tries).map(move |zeros| Value::from(format!("{start}{point}{}{end}", "0".repeat(zeros))))
        };
        match (scale.kind, low.filter(|_| stretch % 2 == 1)) {
            (Kind::Numbers, Some(at)) => Box::new(spellings(at).into_iter().chain(respelt(at.to_string(), ""))),
            (Kind::Numbers, None) => Box::new(self.numbers_between([low, high], 1)),
            (Kind::Dates, Some(at)) => {
                let text = instant::text(at).unwrap_or_default();
                let with_time = text.strip_suffix('Z').map_or_else(|| format!("{text}T00:00:00"), str::to_owned);
                Box::new([text.into()].into_iter().chain(respelt(with_time, "Z")))
            }
            (Kind::Dates, None) => Box::new(instant::between(low, high).map(Value::from).into_iter()),
            (Kind::Texts, _) => match around[0] {
                Some(Point::Text(at)) if stretch % 2 == 1 => Box::new(as_text_or_number(at)),
                Some(Point::Text(low)) => Box::new(texts_after(low).map(Value::from)),
                _ => Box::new([Value::from("")].into_iter()),
            },
        }
    }

    /// Whole numbers come first. Text is not held to the schema's bounds.
    fn numbers_between(&self, [low, high]: [Option<&Number>; 2], tries: usize) -> impl Iterator<Item = Value> {
        let [least, most] =
            [&self.shape.minimum, &self.shape.maximum].map(|own| Number::of_json(&own.as_ref()?.at.to_string()));
        let from = low.cloned().max(least.clone());
        let to = high.cloned().into_iter().chain(most.clone()).min();
        let is_open = from.as_ref().zip(to.as_ref()).is_none_or(|(from, to)| from < to);
        let first = is_open.then(|| exact::between(from.as_ref(), to.as_ref()));
        let next = move |last: &Number| match from {
            Some(_) => Some(exact::between(Some(last), to.as_ref())),
            None => Some(exact::between(None, Some(last))),
        };
        let inside = std::iter::successors(first, next).take(tries);
        inside.chain(least).chain(most).chain([exact::between(low, high)]).flat_map(|number| spellings(&number))
    }
}

fn as_text_or_number(text: &str) -> impl Iterator<Item = Value> {
    [Value::from(text)].into_iter().chain(Number::plain(text).iter().flat_map(spellings).collect::<Vec<_>>())
}

/// Texts that come after this one, from a likely one down to the very next.
fn texts_after(text: &str) -> impl Iterator<Item = String> {
    let mut start = text.to_owned();
    let next = start.pop().and_then(|last| char::from_u32(u32::from(last) + 1)).filter(char::is_ascii_alphanumeric);
    next.map(|next| format!("{start}{next}")).into_iter().chain(['0', ' ', '\0'].map(|more| format!("{text}{more}")))
}

fn allows(shape: &Shape, value: &Value) -> bool {
    shape.check(&value.to_string()).is_ok()
}

/// Any value that a schema allows, for a place that nothing tests.
pub(super) fn filler(shape: &Shape) -> Value {
    let axis = Axis::new(&[], false);
    let values = Values::new(&axis, shape);
    let required = shape.members.iter().filter(|(_, member)| member.required);
    let container = || match shape.types.allows(Types::OBJECT) {
        true => required.map(|(name, member)| (name.clone(), filler(member))).collect(),
        false => Value::Array(Vec::new()),
    };
    [NULL, OTHER, FALSE, TRUE].into_iter().find_map(|atom| values.scalar(atom)).unwrap_or_else(container)
}
