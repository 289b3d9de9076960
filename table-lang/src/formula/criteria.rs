//! What `COUNTIF` and its like ask of each item, and the wildcards that searches share with them.

use super::fault::Fault;
use super::value::{Text, Value, folded};
use crate::terms::Comparison;

#[derive(PartialEq)]
enum Piece {
    Character(char),
    AnyOne,
    AnyRun,
}

/// A text in which `?` stands for one character and `*` for any number, unless `~` comes first.
pub(super) struct Wildcards(Vec<Piece>);

impl Wildcards {
    pub(super) fn of(pattern: &str) -> Self {
        let mut rest = pattern.chars().peekable();
        let next = || {
            Some(match rest.next()? {
                '*' => Piece::AnyRun,
                '?' => Piece::AnyOne,
                '~' => Piece::Character(rest.next_if(|own| "*?~<>=".contains(*own)).unwrap_or('~')),
                own => Piece::Character(own),
            })
        };
        Self(std::iter::from_fn(next).collect())
    }

    /// The text that it stands for, if it has no wildcard.
    fn only(&self) -> Option<String> {
        self.0.iter().map(|own| if let Piece::Character(own) = own { Some(*own) } else { None }).collect()
    }

    /// Whether it fits the start of a text, or with `is_whole` all of it.
    pub(super) fn fits(&self, text: &[char], is_whole: bool) -> bool {
        let (mut piece, mut at, mut retry) = (0, 0, None);
        loop {
            match (self.0.get(piece), text.get(at)) {
                (None, next) if next.is_none() || !is_whole => return true,
                (Some(Piece::AnyRun), _) => (retry, piece) = (Some((piece + 1, at)), piece + 1),
                (Some(own), Some(next)) if [Piece::AnyOne, Piece::Character(*next)].contains(own) => {
                    (piece, at) = (piece + 1, at + 1)
                }
                _ => match retry.filter(|(_, from)| *from < text.len()) {
                    Some((after_run, from)) => (piece, at, retry) = (after_run, from + 1, Some((after_run, from + 1))),
                    None => return false,
                },
            }
        }
    }
}

/// What an item is compared with.
enum Target {
    Value(Value),
    Pattern(Wildcards),
}

pub(super) struct Criterion(Comparison, Target);

const SIGNS: [(&str, Comparison); 6] = [
    ("<=", Comparison::AT_MOST),
    (">=", Comparison::AT_LEAST),
    ("<>", Comparison::UNEQUAL),
    ("<", Comparison::BELOW),
    (">", Comparison::ABOVE),
    ("=", Comparison::EQUAL),
];

impl Criterion {
    /// Reads a criterion such as `">5"` or `"meal*"`.
    pub(super) fn read(value: &Value) -> Result<Self, Fault> {
        let Value::Text(text) = value else { return Self::equal_to(value) };
        let signed = SIGNS.iter().find_map(|(sign, own)| Some((*own, text.as_pattern().strip_prefix(sign)?)));
        let (comparison, rest) = signed.unwrap_or((Comparison::EQUAL, text.as_pattern()));
        Ok(Self(comparison, Self::target(rest)))
    }

    /// What a lookup asks, which may have wildcards but no comparison.
    pub(super) fn equal_to(value: &Value) -> Result<Self, Fault> {
        match value {
            Value::Text(text) => Ok(Self(Comparison::EQUAL, Self::target(text.as_pattern()))),
            Value::Null | Value::Object | Value::List(_) => Err(value.is_not("a value to look for")),
            _ => Ok(Self(Comparison::EQUAL, Target::Value(value.clone()))),
        }
    }

    fn target(pattern: &str) -> Target {
        match Wildcards::of(pattern).only() {
            Some(text) => Target::Value(Value::Text(Text::given(&text))),
            None => Target::Pattern(Wildcards::of(&folded(pattern))),
        }
    }

    /// Whether an item fits. Of a range, one of another kind is a heading or a note, and does not. Of the scope, such
    /// an item cannot be ordered.
    pub(super) fn fits(&self, item: &Value, is_range: bool) -> Result<bool, Fault> {
        let Self(comparison, target) = self;
        let is_equal = match (target, item) {
            (Target::Value(value), _) if comparison.orders() => {
                let is_excused = is_range || matches!(item, Value::Blank);
                return item.compares(*comparison, value).or_else(|why| if is_excused { Ok(false) } else { Err(why) });
            }
            (Target::Value(value), _) => item.equals(value).unwrap_or(false),
            (Target::Pattern(_), _) if comparison.orders() => return Err(Fault::new("a wildcard cannot be ordered")),
            (Target::Pattern(pattern), Value::Text(text)) => {
                pattern.fits(&Vec::from_iter(folded(&text.shown).chars()), true)
            }
            (Target::Pattern(_), _) => false,
        };
        Ok(is_equal == (*comparison == Comparison::EQUAL))
    }
}
