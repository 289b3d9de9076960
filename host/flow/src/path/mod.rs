//! RFC 9535 JSONPath, with `$this` for the location of the current pass.
//!
//! `jsonpath-rust` parses. The search is ours, because it has to stop at a budget, compare 64-bit ids
//! exactly, and give locations that can be written to.

mod budget;
mod filter;
mod invalid;
mod location;
mod locations;
mod pattern;
mod search;
mod typing;

use std::fmt;

use jsonpath_rust::parser::errors::JsonPathError;
use jsonpath_rust::parser::model::Segment;
use jsonpath_rust::parser::parse_json_path;
use pointsman_base::Setting;
use serde_json::Value;

pub(crate) use budget::Budget;
use budget::Halt;
use invalid::Invalid;
use location::key;
pub(crate) use location::{Key, Location, position};
pub(crate) use locations::Locations;
use search::Search;

const THIS: &str = "$this";
const LONGEST: usize = 4096;
/// The parser backtracks, so its time doubles with each level.
const DEEPEST: usize = 8;
const STEPS_PER_PARSED_BYTE: usize = 10;

/// A parsed JSONPath.
#[derive(Debug, Clone)]
pub struct JsonPath {
    text: String,
    segments: Vec<Segment>,
    start: Start,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Start {
    Root,
    This,
    /// `$this` stands inside a filter, so the text is parsed anew for each location.
    Spliced,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum PathError {
    #[error("{0}")]
    Malformed(String),
    #[error("`{0}` goes past the limit of {1} matches for one JSONPath ({2})")]
    TooMany(String, usize, &'static str),
    #[error("`{0}` goes past the limit of {1} steps, which is 16 for each match allowed ({2})")]
    TooSlow(String, u64, &'static str),
    #[error("`{0}` has a regular expression of over 16 KiB, or one that compiles to over 1 MiB")]
    PatternTooLarge(String),
    #[error("the run has ended")]
    Ended,
}

/// The byte offsets of a path's characters that are outside its string literals.
pub(crate) fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut quote = None;
    let mut escaped = false;
    text.char_indices().filter(move |(_, character)| {
        let was_outside = quote.is_none();
        match (*character, quote) {
            _ if escaped => escaped = false,
            ('\\', Some(_)) => escaped = true,
            ('\'' | '"', None) => quote = Some(*character),
            (character, Some(open)) if character == open => quote = None,
            _ => {}
        }
        was_outside && quote.is_none()
    })
}

pub(crate) fn starts_with_this(text: &str) -> bool {
    text.strip_prefix(THIS).is_some_and(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

fn this_offsets(text: &str) -> Vec<usize> {
    unquoted(text).map(|(at, _)| at).filter(|at| starts_with_this(&text[*at..])).collect()
}

fn splice(text: &str, this: &str) -> String {
    let mut spliced = text.to_owned();
    this_offsets(text).into_iter().rev().for_each(|at| spliced.replace_range(at..at + THIS.len(), this));
    spliced
}

fn parse(text: &str) -> Result<Vec<Segment>, Invalid> {
    let mut depth = 0_usize;
    let too_deep = unquoted(text).any(|(_, character)| {
        depth = (depth + usize::from("([".contains(character))).saturating_sub(")]".contains(character).into());
        depth > DEEPEST
    });
    if text.len() > LONGEST || too_deep {
        return Err(Invalid::TooLarge { bytes: LONGEST, depth: DEEPEST });
    }
    if !text.starts_with('$') {
        return Err(Invalid::NoRoot);
    }
    let segments = parse_json_path(text).map(|query| query.segments).map_err(|error| match error {
        JsonPathError::PestError(error) => {
            Invalid::MalformedAt(error.to_string().split([':', '\n']).nth(1).unwrap_or("1").to_owned())
        }
        other => Invalid::Parser(Box::new(other)),
    })?;
    typing::check(&segments).map(|()| segments)
}

impl JsonPath {
    /// Parses a path; empty means `$`. The error says why it is none.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("$");
        let start = match this_offsets(text)[..] {
            [] => Start::Root,
            [0] => Start::This,
            _ => Start::Spliced,
        };
        // Flows hold thousands of these two, and the parser is slow.
        let segments = if text == "$" || text == THIS { Ok(Vec::new()) } else { parse(&splice(text, "$")) };
        let segments =
            segments.map_err(|why| format!("`{}` is no JSONPath: {why}", pointsman_base::json::excerpt(text)))?;
        Ok(Self { text: text.to_owned(), segments, start })
    }

    /// Whether it can find at most one value.
    pub fn is_singular(&self) -> bool {
        self.segments.iter().all(|segment| key(segment).is_some())
    }

    /// Whether it mentions `$this`.
    pub fn uses_this(&self) -> bool {
        self.start != Start::Root
    }

    /// The member that each step takes, or `None` for a step to any item or member. Nothing if it has `$this`, searches
    /// at any depth, or takes several names at once.
    pub fn names(&self) -> Option<Vec<Option<String>>> {
        let name = |segment: &Segment| match (key(segment), segment) {
            (Some(Key::Name(name)), _) => Some(Some(name.to_string())),
            (_, Segment::Selector(_)) => Some(None),
            _ => None,
        };
        self.segments.iter().map(name).collect::<Option<_>>().filter(|_| !self.uses_this())
    }

    /// Its one location in normal form, `$['a'][0]`, if it is singular and has no `$this`.
    pub fn normalized(&self) -> Option<String> {
        self.location(&Location::default()).filter(|_| !self.uses_this()).map(|location| location.to_string())
    }

    /// Every value that it finds, or none if there are over a million.
    pub fn find_all<'a>(&self, root: &'a Value) -> Vec<&'a Value> {
        let mut budget = Budget::under(&crate::caps::Caps::default());
        self.values(root, &Location::default(), &mut budget).unwrap_or_default()
    }

    /// Puts `null` in place of every value that it finds, and returns whether it found any. A search that is too long
    /// blanks the whole, as it may have missed some.
    pub fn blank(&self, root: &mut Value) -> bool {
        let mut budget = Budget::under(&crate::caps::Caps::default());
        let Ok(mut found) = self.locations(root, &mut budget) else {
            *root = Value::Null;
            return true;
        };
        let has_found = !found.is_empty();
        let mut location = Location::default();
        while found.advance(&mut location) {
            location.find_mut(root).map(Value::take);
        }
        has_found
    }

    /// The value that a singular path names.
    pub fn find<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.location(&Location::default())?.find(root)
    }

    pub(crate) fn location(&self, this: &Location) -> Option<Location> {
        let start = if self.start == Start::This { &this.0[..] } else { &[] };
        start.iter().cloned().map(Some).chain(self.segments.iter().map(key)).collect::<Option<_>>().map(Location)
    }

    /// Every location that it finds in a document.
    pub(crate) fn locations(&self, root: &Value, budget: &mut Budget) -> Result<Locations, PathError> {
        let mut search = Search::new(root, budget);
        let found = search.follow(&self.segments, root, true).and_then(|found| search.locations(&found));
        found.map_err(|halt| self.halted(halt, budget))
    }

    /// Every value that it finds.
    pub(crate) fn values<'a>(
        &self,
        root: &'a Value,
        this: &Location,
        budget: &mut Budget,
    ) -> Result<Vec<&'a Value>, PathError> {
        let spliced;
        let (segments, start) = match self.start {
            Start::Root => (&self.segments, Some(root)),
            Start::This => (&self.segments, this.find(root)),
            Start::Spliced => {
                let text = splice(&self.text, &this.excerpt());
                budget.spend(STEPS_PER_PARSED_BYTE * text.len()).map_err(|halt| self.halted(halt, budget))?;
                spliced = parse(&text).map_err(|why| PathError::Malformed(why.to_string()))?;
                (&spliced, Some(root))
            }
        };
        let found = start.map_or(Ok(Vec::new()), |start| Search::new(root, budget).follow(segments, start, false));
        Ok(found.map_err(|halt| self.halted(halt, budget))?.iter().map(|found| found.value).collect())
    }

    fn halted(&self, halt: Halt, budget: &Budget) -> PathError {
        let text = self.text.clone();
        match halt {
            Halt::TooManyMatches => {
                PathError::TooMany(text, budget.most_matches, Setting::Matches.name(budget.spelling))
            }
            Halt::TooManySteps => PathError::TooSlow(text, budget.most_steps(), Setting::Matches.name(budget.spelling)),
            Halt::PatternTooLarge => PathError::PatternTooLarge(text),
            Halt::Ended => PathError::Ended,
        }
    }
}

impl fmt::Display for JsonPath {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}
