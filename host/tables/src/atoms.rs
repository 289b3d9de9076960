//! All that one field can hold, cut into the atoms that a table's tests can tell apart.

use std::cmp::Ordering;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};

use crate::instant;
use crate::number::Number;
use crate::set::{Atom, Set};
use crate::table::{Condition, End, Literal, Test};

// Every axis starts with these, and `runtime.js` has the same.
pub(crate) const MISSING: Atom = 0;
pub(crate) const NULL: Atom = 1;
/// A list or an object with nothing in it, and one with something.
pub(crate) const EMPTY: Atom = 2;
pub(crate) const FILLED: Atom = 3;
/// Any text or number that no other atom holds.
pub(crate) const OTHER: Atom = 4;
pub(crate) const FALSE: Atom = 5;
pub(crate) const TRUE: Atom = 6;

/// What values can be ordered as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Numbers,
    Dates,
    Texts,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Numbers => "a number",
            Self::Dates => "a date",
            Self::Texts => "text",
        }
    }
}

/// A value on a scale.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Point {
    Number(Number),
    Text(String),
}

impl Ord for Point {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.cmp(right),
            // As JavaScript orders them.
            (Self::Text(left), Self::Text(right)) => left.encode_utf16().cmp(right.encode_utf16()),
            _ => matches!(self, Self::Text(_)).cmp(&matches!(other, Self::Text(_))),
        }
    }
}

impl PartialOrd for Point {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// The values of one kind, in order.
pub(crate) struct Scale {
    pub(crate) kind: Kind,
    pub(crate) points: Vec<Point>,
    /// The first atom of each stretch: below the first point, at it, between it and the next, and so on. Last is the
    /// scale's end. A point has an atom for any spelling, and then one for each that is quoted.
    pub(crate) starts: Vec<Atom>,
    /// Whether any test is a range on it.
    pub(crate) is_ordered: bool,
}

impl Scale {
    pub(crate) fn atoms(&self) -> Range<Atom> {
        self.starts[0]..self.starts[self.starts.len() - 1]
    }

    /// Odd at a point, and even between two.
    pub(crate) fn stretch_of(&self, atom: Atom) -> usize {
        self.starts.partition_point(|start| *start <= atom) - 1
    }

    /// The points at a stretch's two ends.
    pub(crate) fn around(&self, stretch: usize) -> [Option<&Point>; 2] {
        [stretch.checked_sub(1).and_then(|before| self.points.get(before / 2)), self.points.get(stretch / 2)]
    }

    /// The atoms of the scale's points alone.
    pub(crate) fn named(&self) -> Set {
        Set::of(self.starts[1..].as_chunks().0.iter().map(|[start, end]| *start..*end))
    }

    fn atoms_at(&self, point: &Point) -> Range<Atom> {
        let stretch = self.points.binary_search(point).map_or_else(|next| 2 * next, |found| 2 * found + 1);
        self.starts[stretch]..self.starts[stretch + 1]
    }
}

/// The atoms for which a condition holds, and those for which it cannot say, as it would order a value of another kind.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) struct Judged {
    pub(crate) holds: Set,
    pub(crate) fails: Set,
}

impl Judged {
    /// The atoms that do not rule its row out.
    pub(crate) fn admits(&self) -> Set {
        self.holds.or(&self.fails)
    }
}

pub(crate) struct Axis {
    /// Each text that a test names, by rising atom.
    pub(crate) words: IndexMap<String, Atom>,
    /// Texts alone, or any of numbers and dates.
    pub(crate) scales: Vec<Scale>,
    pub(crate) len: Atom,
    pub(crate) names_a_boolean: bool,
}

/// On which scale a text lies, unless texts are ordered as such.
fn value_of(text: &str) -> Option<(Kind, Number)> {
    let number = Number::plain(text).map(|number| (Kind::Numbers, number));
    number.or_else(|| instant::parse(text).map(|date| (Kind::Dates, date)))
}

fn point_of(literal: &Literal) -> Option<(Kind, Point)> {
    match literal {
        Literal::Null => None,
        Literal::Number(number) => Some((Kind::Numbers, Point::Number(number.clone()))),
        Literal::Date(date) => Some((Kind::Dates, Point::Number(date.clone()))),
        Literal::Text(text) => Some((Kind::Texts, Point::Text(text.clone()))),
    }
}

impl Axis {
    pub(crate) fn new(tests: &[&Test]) -> Self {
        let literals = || tests.iter().flat_map(|test| test.literals());
        let is_by_text = tests.iter().any(|test| test.orders_text());
        let points: Vec<_> = literals().filter_map(point_of).collect();
        let kinds = if is_by_text { vec![Kind::Texts] } else { vec![Kind::Numbers, Kind::Dates] };
        let kinds: Vec<_> = kinds.into_iter().filter(|kind| points.iter().any(|(own, _)| own == kind)).collect();

        let names_a_boolean = literals().any(|own| matches!(own, Literal::Text(text) if text.parse::<bool>().is_ok()));
        let mut axis = Self { words: IndexMap::new(), scales: Vec::new(), len: TRUE + 1, names_a_boolean };
        let mut spellings = Vec::new();
        if !is_by_text {
            axis.words.extend([("false".to_owned(), FALSE), ("true".to_owned(), TRUE)]);
            let texts =
                literals().filter_map(|literal| if let Literal::Text(text) = literal { Some(text) } else { None });
            for text in IndexSet::<_>::from_iter(texts) {
                match value_of(text).filter(|(kind, _)| kinds.contains(kind)) {
                    Some((kind, value)) => spellings.push((kind, Point::Number(value), Some(text))),
                    None => axis.add_word(text),
                }
            }
        }
        for kind in kinds {
            let plain = points.iter().filter(|(own, _)| *own == kind).map(|(_, point)| (point, None));
            let spelt = spellings.iter().filter(|(own, ..)| *own == kind).map(|(_, point, text)| (point, *text));
            let is_on_it = |test: &&Test| test.literals().filter_map(point_of).any(|(own, _)| own == kind);
            let is_ordered = tests.iter().filter(|test| matches!(test, Test::Range(..))).any(is_on_it);
            axis.add_scale(kind, plain.chain(spelt).collect(), is_ordered);
        }
        axis
    }

    fn add_word(&mut self, text: &str) {
        if !self.words.contains_key(text) {
            self.words.insert(text.to_owned(), self.len);
            self.len += 1;
        }
    }

    fn add_scale(&mut self, kind: Kind, mut spellings: Vec<(&Point, Option<&String>)>, is_ordered: bool) {
        spellings.sort();
        let mut scale = Scale { kind, points: Vec::new(), starts: Vec::new(), is_ordered };
        for same in spellings.chunk_by(|left, right| left.0 == right.0) {
            scale.points.push(same[0].0.clone());
            scale.starts.extend([self.len, self.len + 1]);
            self.len += 2;
            same.iter().filter_map(|(_, text)| *text).for_each(|text| self.add_word(text));
        }
        scale.starts.extend([self.len, self.len + 1]);
        self.len += 1;
        self.scales.push(scale);
    }

    pub(crate) fn all(&self) -> Set {
        Set::run(0..self.len)
    }

    pub(crate) fn scale(&self, kind: Kind) -> Option<&Scale> {
        self.scales.iter().find(|scale| scale.kind == kind)
    }

    pub(crate) fn scale_of(&self, atom: Atom) -> Option<&Scale> {
        self.scales.iter().find(|scale| scale.atoms().contains(&atom))
    }

    pub(crate) fn word_of(&self, atom: Atom) -> Option<&str> {
        let place = self.words.binary_search_by_key(&atom, |_, own| *own).ok()?;
        self.words.get_index(place).map(|(word, _)| word.as_str())
    }

    /// The atom of a text, or of a number that is written so.
    pub(crate) fn atom_of(&self, text: &str) -> Atom {
        let on_a_scale = || {
            let (scale, point) = match self.scale(Kind::Texts) {
                Some(scale) => (scale, Point::Text(text.to_owned())),
                None => value_of(text).and_then(|(kind, value)| Some((self.scale(kind)?, Point::Number(value))))?,
            };
            Some(scale.atoms_at(&point).start)
        };
        self.words.get(text).copied().or_else(on_a_scale).unwrap_or(OTHER)
    }

    fn atoms_at(&self, literal: &Literal) -> Option<(&Scale, Range<Atom>)> {
        let (kind, point) = point_of(literal)?;
        self.scale(kind).map(|scale| (scale, scale.atoms_at(&point)))
    }

    fn equal_to(&self, literal: &Literal) -> Set {
        match literal {
            Literal::Null => Set::of_atoms([NULL]),
            Literal::Text(text) => {
                let boolean = text.parse().ok().map(|value| if value { TRUE } else { FALSE });
                Set::of_atoms(boolean.into_iter().chain([self.atom_of(text)]))
            }
            value => Set::of(self.atoms_at(value).map(|(_, atoms)| atoms)),
        }
    }

    /// The atoms of a range, and those of its whole scale.
    fn range(&self, low: Option<&End>, high: Option<&End>) -> Option<[Range<Atom>; 2]> {
        let whole = self.atoms_at(&low.or(high)?.0)?.0.atoms();
        let edge = |End(literal, is_within): &End, is_low: bool| {
            self.atoms_at(literal).map(|(_, atoms)| if *is_within == is_low { atoms.start } else { atoms.end })
        };
        let start = low.map_or(Some(whole.start), |end| edge(end, true))?;
        Some([start..high.map_or(Some(whole.end), |end| edge(end, false))?, whole])
    }

    /// Judges a condition, which must be one of those that the axis was made for.
    pub(crate) fn judge(&self, condition: &Condition) -> Judged {
        let mut listed = Vec::new();
        let mut comparable = self.all();
        for test in condition.tests() {
            match test {
                Test::Equal(literal) => listed.extend(self.equal_to(literal).runs()),
                Test::Range(low, high) => {
                    let [within, whole] = self.range(low.as_ref(), high.as_ref()).unwrap_or_default();
                    listed.push(within);
                    comparable = comparable.and(&Set::run(whole));
                }
            }
        }
        let listed = Set::of(listed);
        let fails = self.all().minus(&comparable).minus(&listed);
        let holds = if matches!(condition, Condition::Is(_)) { listed } else { comparable.minus(&listed) };
        Judged { holds, fails }
    }
}
