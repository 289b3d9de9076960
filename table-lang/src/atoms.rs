//! All that one field can hold, cut into the atoms that a table's tests can tell apart.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use smallvec::SmallVec;

use crate::book::{End, Literal, Test};
use crate::number::Number;
use crate::set::{Atom, Set};
use crate::{instant, text};

/// No value at all.
pub const MISSING: Atom = 0;
/// JSON's null.
pub const NULL: Atom = 1;
/// A list or an object with nothing in it.
pub const EMPTY: Atom = 2;
/// A list or an object with something in it.
pub const FILLED: Atom = 3;
/// What could not be worked out, such as a formula that divides by zero.
pub const BROKEN: Atom = 4;
/// On a strict axis, any number that no other atom holds.
pub const OTHER_NUMBER: Atom = 5;
/// On a strict axis, any date that no other atom holds.
pub const OTHER_DATE: Atom = 6;
/// The boolean, and its name where a test has that.
pub const FALSE: Atom = 7;
/// The boolean, and its name where a test has that.
pub const TRUE: Atom = 8;
/// Any text that no other atom holds, and on a lenient axis any such number.
pub const OTHER: Atom = 9;
/// Every axis starts with the atoms above, which are so many.
pub const FIXED: Atom = 10;
/// The cell `missing` fits this text too, which may well be a status.
const MISSING_AS_TEXT: &str = "missing";

/// What values can be ordered as.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Numbers, and texts that spell one.
    Numbers,
    /// Texts that spell an instant.
    Dates,
    /// Any texts.
    Texts,
}

impl Kind {
    /// What a message calls such a value.
    pub fn name(self) -> &'static str {
        match self {
            Self::Numbers => "a number",
            Self::Dates => "a date",
            Self::Texts => "text",
        }
    }
}

/// A value on a scale.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Point {
    /// A number, or a date's milliseconds.
    Number(Number),
    /// A text.
    Text(String),
}

impl Ord for Point {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(left), Self::Number(right)) => left.cmp(right),
            // The palette orders texts as JavaScript does.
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
pub struct Scale {
    /// The kind of its values.
    pub kind: Kind,
    /// The values that tests name, from the lowest.
    points: Vec<Point>,
    /// The first atom of each stretch: below the first point, at it, between it and the next, and so on. Last is the
    /// scale's end. A point has an atom for any spelling, and then one for each that is quoted.
    starts: Vec<Atom>,
    /// Whether any test is a range on it.
    pub is_ordered: bool,
}

impl Scale {
    /// All of its atoms.
    pub fn atoms(&self) -> Range<Atom> {
        self.starts[0]..self.starts[self.starts.len() - 1]
    }

    /// The number of an atom's stretch, which is odd at a point and even between two.
    pub fn stretch_of(&self, atom: Atom) -> usize {
        self.starts.partition_point(|start| *start <= atom) - 1
    }

    /// The points at a stretch's two ends.
    pub fn around(&self, stretch: usize) -> [Option<&Point>; 2] {
        [stretch.checked_sub(1).and_then(|before| self.points.get(before / 2)), self.points.get(stretch / 2)]
    }

    /// The atoms of the scale's points alone.
    pub fn named(&self) -> Set {
        Set::of(self.starts[1..].as_chunks().0.iter().map(|[start, end]| *start..*end))
    }

    fn atoms_at(&self, point: &Point) -> Range<Atom> {
        let stretch = self.points.binary_search(point).map_or_else(|next| 2 * next, |found| 2 * found + 1);
        self.starts[stretch]..self.starts[stretch + 1]
    }
}

/// The atoms of one field.
pub struct Axis {
    /// Each text that a test names, by rising atom.
    pub words: IndexMap<String, Atom>,
    /// The atoms of the texts that look like each unquoted one. The first is that of any spelling that no test has.
    alike: HashMap<String, SmallVec<[Atom; 2]>>,
    /// It has a scale of texts alone, or any of numbers and dates.
    pub scales: Vec<Scale>,
    /// How many atoms it has.
    pub len: Atom,
    /// Whether some test fits a boolean.
    pub names_a_boolean: bool,
    /// Whether some test has a number in quotes.
    spells_a_number: bool,
    /// Whether it tells a number from a text that spells it, where no test names numbers.
    pub is_strict: bool,
}

/// The atom of a boolean.
pub fn atom_of_boolean(value: bool) -> Atom {
    if value { TRUE } else { FALSE }
}

/// On which scale a text lies, unless texts are ordered as such.
fn value_of(text: &str) -> Option<(Kind, Number)> {
    let number = Number::plain(text).map(|number| (Kind::Numbers, number));
    number.or_else(|| instant::parse(text).map(|date| (Kind::Dates, date)))
}

/// What all the texts that an unquoted one fits have in common.
fn look_of(own: &str) -> Cow<'_, str> {
    let plain = text::plain(own);
    ["yes", "no", MISSING_AS_TEXT]
        .into_iter()
        .find(|word| word.eq_ignore_ascii_case(&plain))
        .map_or(plain, Cow::Borrowed)
}

/// Whether a text is a date that nobody would take for a code.
pub(crate) fn is_a_date(text: &str) -> bool {
    text.as_bytes().get(4) == Some(&b'-') && instant::parse(text).is_some()
}

impl Literal {
    pub(crate) fn kind(&self) -> Option<Kind> {
        match self {
            Self::Missing | Self::Null | Self::Boolean(_) => None,
            Self::Number(_) => Some(Kind::Numbers),
            Self::Date(_) => Some(Kind::Dates),
            Self::Text(_) | Self::Word(_) => Some(Kind::Texts),
        }
    }

    fn point(&self) -> Option<Point> {
        match self {
            Self::Number(number) | Self::Date(number) => Some(Point::Number(number.clone())),
            _ => self.text().map(|text| Point::Text(text.to_owned())),
        }
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Word(text) = self { Some(text) } else { None }
    }

    /// The boolean that it fits.
    pub(crate) fn truth(&self) -> Option<bool> {
        match self {
            Self::Boolean(value) => Some(*value),
            Self::Text(text) => text.parse().ok(),
            Self::Word(word) => text::yes_or_no(word),
            _ => None,
        }
    }
}

impl Axis {
    /// The axis on which these tests can be judged.
    pub fn new(tests: &[&Test], is_strict: bool) -> Self {
        let is_by_text = tests.iter().any(|test| test.orders_text());
        let has_missing = !is_by_text && tests.iter().any(|test| **test == Test::Equal(Literal::Missing));
        let as_text = has_missing.then(|| Literal::Word(MISSING_AS_TEXT.to_owned()));
        let literals = || tests.iter().flat_map(|test| test.literals()).chain(&as_text);
        let mut kinds = if is_by_text { vec![Kind::Texts] } else { vec![Kind::Numbers, Kind::Dates] };
        kinds.retain(|kind| literals().any(|own| own.kind() == Some(*kind)));
        let texts = IndexSet::<_>::from_iter(literals().filter_map(Literal::text));
        let mut axis = Self {
            words: IndexMap::new(),
            alike: HashMap::new(),
            scales: Vec::new(),
            len: FIXED,
            names_a_boolean: literals().any(|own| own.truth().is_some()),
            spells_a_number: texts.iter().any(|text| Number::plain(text).is_some()),
            is_strict,
        };
        let mut spellings = Vec::new();
        if !is_by_text {
            let names = [("false".to_owned(), FALSE), ("true".to_owned(), TRUE)];
            axis.words.extend(names.into_iter().filter(|_| axis.names_a_boolean || !is_strict));
            for text in texts {
                match value_of(text).filter(|(kind, _)| kinds.contains(kind)) {
                    Some((kind, value)) => spellings.push((kind, Point::Number(value), text)),
                    None => axis.add_word(text),
                }
            }
        }
        for kind in kinds {
            let is_on_it = |own: &Literal| own.kind() == Some(kind);
            let plain = literals().filter(|own| is_on_it(own)).filter_map(|own| Some((own.point()?, None)));
            let spelt =
                spellings.iter().filter(|own| own.0 == kind).map(|(_, point, text)| (point.clone(), Some(*text)));
            let is_ordered = tests.iter().any(|test| matches!(test, Test::Range(..)) && test.literals().any(is_on_it));
            axis.add_scale(kind, plain.chain(spelt).collect(), is_ordered);
        }
        axis.gather_alike(&Vec::from_iter(literals().filter(|own| own.text().is_some())));
        axis
    }

    fn add_word(&mut self, text: &str) {
        if !self.words.contains_key(text) {
            self.words.insert(text.to_owned(), self.len);
            self.len += 1;
        }
    }

    fn add_scale(&mut self, kind: Kind, mut spellings: Vec<(Point, Option<&str>)>, is_ordered: bool) {
        spellings.sort_unstable();
        let mut scale = Scale { kind, points: Vec::new(), starts: Vec::new(), is_ordered };
        for (point, text) in spellings {
            if scale.points.last() != Some(&point) {
                scale.points.push(point);
                scale.starts.extend([self.len, self.len + 1]);
                self.len += 2;
            }
            text.into_iter().for_each(|text| self.add_word(text));
        }
        scale.starts.extend([self.len, self.len + 1]);
        self.len += 1;
        self.scales.push(scale);
    }

    fn gather_alike(&mut self, texts: &[&Literal]) {
        let (words, quoted): (Vec<&Literal>, Vec<_>) = texts.iter().partition(|own| matches!(own, Literal::Word(_)));
        if words.is_empty() {
            return;
        }
        let [words, quoted] =
            [words, quoted].map(|all| IndexSet::<_>::from_iter(all.into_iter().filter_map(Literal::text)));
        let mut alike = HashMap::<String, SmallVec<_>>::new();
        let (twice, once): (Vec<&str>, Vec<_>) = words.iter().partition(|word| quoted.contains(*word));
        once.iter().for_each(|word| alike.entry(look_of(word).into_owned()).or_default().push(self.atom_of(word)));
        // A quoted test must not fit another spelling, which so needs an atom of its own.
        for word in twice {
            alike.entry(look_of(word).into_owned()).or_insert_with(|| {
                self.len += 1;
                [self.len - 1].into_iter().collect()
            });
        }
        quoted
            .iter()
            .for_each(|own| alike.get_mut(&*look_of(own)).into_iter().for_each(|all| all.push(self.atom_of(own))));
        self.alike = alike;
    }

    /// All of its atoms.
    pub fn all(&self) -> Set {
        Set::run(0..self.len)
    }

    /// The atoms of dates.
    pub(crate) fn dates(&self) -> Set {
        let spelt = self.words.iter().filter(|(word, _)| is_a_date(word)).map(|(_, atom)| *atom);
        Set::of_atoms(spelt.chain([OTHER_DATE])).or(&Set::of(self.scale(Kind::Dates).map(Scale::atoms)))
    }

    /// The atoms of the texts that are not taken for a number, a date or a boolean.
    pub fn texts(&self) -> Set {
        Set::run(OTHER..self.len).minus(&Set::of(self.scale(Kind::Numbers).map(Scale::atoms))).minus(&self.dates())
    }

    /// Its scale of this kind.
    pub fn scale(&self, kind: Kind) -> Option<&Scale> {
        self.scales.iter().find(|scale| scale.kind == kind)
    }

    /// The scale that an atom lies on.
    pub fn scale_of(&self, atom: Atom) -> Option<&Scale> {
        self.scales.iter().find(|scale| scale.atoms().contains(&atom))
    }

    /// The text that an atom stands for, if a test names it.
    pub fn word_of(&self, atom: Atom) -> Option<&str> {
        let place = self.words.binary_search_by_key(&atom, |_, own| *own).ok()?;
        self.words.get_index(place).map(|(word, _)| word.as_str())
    }

    /// The atom of a text.
    pub fn atom_of(&self, text: &str) -> Atom {
        let by_look = || self.alike.get(&*look_of(text))?.first().copied();
        if let Some(scale) = self.scale(Kind::Texts) {
            let atom = scale.atoms_at(&Point::Text(text.to_owned())).start;
            return if scale.stretch_of(atom) % 2 == 1 { atom } else { by_look().unwrap_or(atom) };
        }
        let on_a_scale = || {
            let (kind, value) = self.scales.first().and_then(|_| value_of(text))?;
            Some(self.scale(kind)?.atoms_at(&Point::Number(value)).start)
        };
        self.words
            .get(text)
            .copied()
            .or_else(on_a_scale)
            .or_else(by_look)
            .unwrap_or_else(|| if self.is_strict && is_a_date(text) { OTHER_DATE } else { OTHER })
    }

    /// The atom of a number.
    pub fn atom_of_number(&self, number: Number) -> Atom {
        if !self.is_strict && self.scale(Kind::Texts).is_some() {
            return self.atom_of(&number.to_string());
        } else if let Some(atom) = self.spells_a_number.then(|| self.words.get(&number.to_string())).flatten() {
            return *atom;
        }
        let other = if self.is_strict { OTHER_NUMBER } else { OTHER };
        self.scale(Kind::Numbers).map_or(other, |scale| scale.atoms_at(&Point::Number(number)).start)
    }

    fn atoms_at(&self, literal: &Literal) -> Option<(&Scale, Range<Atom>)> {
        let scale = self.scale(literal.kind()?)?;
        Some((scale, scale.atoms_at(&literal.point()?)))
    }

    /// The atoms that a value fits.
    pub(crate) fn equal_to(&self, literal: &Literal) -> Set {
        let truth = literal.truth().map(atom_of_boolean);
        match literal {
            Literal::Missing => {
                Set::of_atoms(self.alike.get(MISSING_AS_TEXT).into_iter().flatten().copied().chain([MISSING]))
            }
            Literal::Null => Set::of_atoms([NULL]),
            Literal::Boolean(_) => Set::of_atoms(truth),
            Literal::Text(text) => Set::of_atoms(truth.into_iter().chain([self.atom_of(text)])),
            Literal::Word(word) => {
                Set::of_atoms(self.alike.get(&*look_of(word)).into_iter().flatten().copied().chain(truth))
            }
            value => Set::of(self.atoms_at(value).map(|(_, atoms)| atoms)),
        }
    }

    /// The atoms of a range, and those of its whole scale.
    pub(crate) fn range(&self, low: Option<&End>, high: Option<&End>) -> Option<[Range<Atom>; 2]> {
        let whole = self.scale(low.or(high)?.0.kind()?)?.atoms();
        let edge = |End(literal, is_within): &End, is_low: bool| {
            self.atoms_at(literal).map(|(_, atoms)| if *is_within == is_low { atoms.start } else { atoms.end })
        };
        let start = low.map_or(Some(whole.start), |end| edge(end, true))?;
        Some([start..high.map_or(Some(whole.end), |end| edge(end, false))?, whole])
    }
}
