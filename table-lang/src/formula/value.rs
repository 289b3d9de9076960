//! What a formula computes with, and how one kind of value is taken for another.
//!
//! Where a spreadsheet would guess, as in taking a missing value for zero or any text for more than any number, this
//! fails.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::rc::Rc;

use num_traits::{ToPrimitive, Zero};

use super::fault::Fault;
use crate::exact::{self, Exact};
use crate::number::Number;
use crate::terms::{Comparison, Literal};
use crate::{instant, text};

/// A spreadsheet's number for the first of January 1970.
const DAYS_BEFORE_1970: i64 = 25_569;
/// What a criterion or a search would not take as it is.
const SIGNS: [char; 6] = ['*', '?', '~', '<', '>', '='];

/// A value, or why there is none.
pub type Outcome = Result<Value, Fault>;

/// One value of a formula.
#[derive(Debug, Clone)]
pub enum Value {
    /// An empty cell, or an argument that is left out.
    Blank,
    /// JSON's null.
    Null,
    /// A boolean.
    Boolean(bool),
    /// A number.
    Number(Exact),
    /// An instant, in days as a spreadsheet counts them.
    Date(Exact),
    /// A text.
    Text(Text),
    /// A list of the scope, or a range of cells.
    List(Rc<List>),
    /// An object of the scope, of which only its members are of any use.
    Object,
}

/// A text, and what of it the table's author wrote.
#[derive(Debug, Clone)]
pub struct Text {
    pub(crate) shown: Rc<str>,
    /// The text with `~` before each sign that came from the scope, if any did. Only the author's signs may be
    /// wildcards and comparisons.
    pub(crate) guarded: Option<Rc<str>>,
}

/// Values in rows. A list of the scope is one column.
#[derive(Debug)]
pub struct List {
    pub(crate) width: usize,
    pub(crate) items: Vec<Outcome>,
    /// Whether it is a range of cells, in which a sum passes over headings and other text.
    pub(crate) is_range: bool,
}

impl Text {
    /// A text whose signs are only characters.
    pub(crate) fn given(text: &str) -> Self {
        let guard = |own: char| SIGNS.contains(&own).then_some('~').into_iter().chain([own]);
        Self {
            shown: text.into(),
            guarded: text.contains(SIGNS).then(|| String::from_iter(text.chars().flat_map(guard)).into()),
        }
    }

    pub(crate) fn as_pattern(&self) -> &str {
        self.guarded.as_ref().unwrap_or(&self.shown)
    }
}

pub(crate) fn bounded(value: Exact) -> Result<Exact, Fault> {
    exact::bounded(value).ok_or_else(|| Fault::new("a number is too large"))
}

/// How a formula compares two texts: without regard to letter case, as a spreadsheet does.
pub(crate) fn folded(own: &str) -> String {
    text::with_plain_characters(own).to_lowercase()
}

/// A spreadsheet's number for an instant that is given in milliseconds since 1970.
pub(crate) fn days_of(milliseconds: Exact) -> Exact {
    milliseconds / exact::whole(instant::DAY) + exact::whole(DAYS_BEFORE_1970)
}

pub(crate) fn milliseconds_of(days: &Exact) -> Number {
    exact::with_places(&((days - exact::whole(DAYS_BEFORE_1970)) * exact::whole(instant::DAY)), 0)
}

impl Value {
    /// A text that the table's author wrote.
    pub(crate) fn written(text: &str) -> Self {
        Self::Text(Text { shown: text.into(), guarded: None })
    }

    pub(crate) fn number(value: Exact) -> Outcome {
        bounded(value).map(Self::Number)
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Number(exact::whole(count as i64))
    }

    pub(crate) fn list(items: Vec<Outcome>) -> Self {
        Self::List(Rc::new(List { width: 1, items, is_range: false }))
    }

    pub(crate) fn of_literal(literal: &Literal) -> Outcome {
        Ok(match literal {
            Literal::Missing => Self::Blank,
            Literal::Null => Self::Null,
            Literal::Boolean(value) => Self::Boolean(*value),
            Literal::Number(number) => Self::number(exact::of(number))?,
            Literal::Date(date) => Self::Date(days_of(exact::of(date))),
            Literal::Text(text) | Literal::Word(text) => Self::written(text),
        })
    }

    /// The constant that stands for it, with a number as a result shows it. A list has none.
    pub fn literal(&self) -> Option<Literal> {
        Some(match self {
            Self::Blank => Literal::Missing,
            Self::Null => Literal::Null,
            Self::Boolean(value) => Literal::Boolean(*value),
            Self::Number(number) => Literal::Number(exact::shown(number)),
            Self::Date(days) => Literal::Date(milliseconds_of(days)),
            Self::Text(text) => Literal::Text(text.shown.to_string()),
            Self::List(_) | Self::Object => return None,
        })
    }

    /// What a message calls such a value.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Blank => "an empty cell",
            Self::Null => "null",
            Self::Boolean(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::Date(_) => "a date",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Object => "an object",
        }
    }

    pub(crate) fn is_not(&self, wanted: &str) -> Fault {
        Fault::new(format!("the formula needs {wanted}, but gets {}", self.kind()))
    }

    /// About how much work it is to look at it once.
    pub(crate) fn size(&self) -> u64 {
        match self {
            Self::Number(number) | Self::Date(number) => {
                1 + (number.numer().bits() + number.denom().bits()).pow(2) / 1024
            }
            // Searching one text for another takes the product of their lengths.
            Self::Text(text) => 1 + (text.shown.len() as u64).pow(2) / 256,
            Self::List(list) => list.items.iter().flatten().map(Self::size).sum(),
            _ => 1,
        }
    }

    /// The number or the date that it is, or that it spells. A scope has no other way than text to give a date.
    pub(crate) fn quantity(&self) -> Option<Cow<'_, Self>> {
        match self {
            Self::Number(_) | Self::Date(_) => Some(Cow::Borrowed(self)),
            Self::Text(Text { shown, .. }) => {
                let number = Number::plain(shown.trim()).and_then(|own| Self::number(exact::of(&own)).ok());
                let date = || {
                    instant::parse(shown)
                        .filter(|_| shown.contains('-'))
                        .map(|own| Self::Date(days_of(exact::of(&own))))
                };
                number.or_else(date).map(Cow::Owned)
            }
            _ => None,
        }
    }

    /// Its number, and whether that is a date's.
    pub(crate) fn amount(&self) -> Result<(Exact, bool), Fault> {
        match (self, self.quantity().map(Cow::into_owned)) {
            (_, Some(Self::Number(number))) => Ok((number, false)),
            (_, Some(Self::Date(days))) => Ok((days, true)),
            (Self::Boolean(value), _) => Ok((exact::whole((*value).into()), false)),
            _ => Err(self.is_not("a number")),
        }
    }

    pub(crate) fn exact(&self) -> Result<Exact, Fault> {
        self.amount().map(|(number, _)| number)
    }

    /// Its number without the fraction.
    pub(crate) fn whole(&self) -> Result<i64, Fault> {
        self.exact()?.to_integer().to_i32().map(i64::from).ok_or_else(|| Fault::new("a number is too large"))
    }

    pub(crate) fn text(&self) -> Result<Cow<'_, str>, Fault> {
        match self {
            Self::Blank => Ok("".into()),
            Self::Boolean(value) => Ok(if *value { "TRUE" } else { "FALSE" }.into()),
            Self::Number(number) => Ok(exact::shown(number).to_string().into()),
            Self::Date(days) => {
                instant::text(&milliseconds_of(days)).map(Cow::from).ok_or_else(|| Fault::new("a date is out of range"))
            }
            Self::Text(text) => Ok(Cow::Borrowed(&text.shown)),
            _ => Err(self.is_not("text")),
        }
    }

    fn as_boolean(&self) -> Option<bool> {
        match self {
            Self::Boolean(value) => Some(*value),
            Self::Text(text) => text::yes_or_no(&text.shown).or_else(|| text.shown.to_ascii_lowercase().parse().ok()),
            _ => None,
        }
    }

    pub(crate) fn truth(&self) -> Result<bool, Fault> {
        match self {
            Self::Number(number) => Ok(!number.is_zero()),
            _ => self.as_boolean().ok_or_else(|| self.is_not("true or false")),
        }
    }

    /// How it compares with another value, or `None` if the two are of different kinds.
    pub(crate) fn order(&self, other: &Self) -> Option<Ordering> {
        match (self, other, self.quantity().as_deref(), other.quantity().as_deref()) {
            (.., Some(Self::Number(left) | Self::Date(left)), Some(Self::Number(right) | Self::Date(right))) => {
                Some(left.cmp(right))
            }
            (Self::Text(left), Self::Text(right), ..) => Some(folded(&left.shown).cmp(&folded(&right.shown))),
            (Self::Boolean(_), ..) | (_, Self::Boolean(_), ..) => Some(self.as_boolean()?.cmp(&other.as_boolean()?)),
            _ => None,
        }
    }

    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Self::Blank | Self::Null) || matches!(self, Self::Text(text) if text.shown.is_empty())
    }

    /// Whether two texts spell different numbers or codes, as `2.1` and `2.10` do.
    fn is_spelt_otherwise(&self, other: &Self) -> bool {
        matches!((self, other), (Self::Text(left), Self::Text(right))
            if Number::plain(&left.shown).is_some() && left.shown != right.shown)
    }

    pub(crate) fn equals(&self, other: &Self) -> Option<bool> {
        match self.is_nothing() || other.is_nothing() {
            true => Some(self.is_nothing() == other.is_nothing())
                .filter(|is_equal| *is_equal || !matches!((self, other), (Self::Null, _) | (_, Self::Null))),
            false => Some(self.order(other)?.is_eq() && !self.is_spelt_otherwise(other)),
        }
    }

    pub(crate) fn compares(&self, comparison: Comparison, other: &Self) -> Result<bool, Fault> {
        let is_mixed = matches!((self, other), (Self::Text(_), Self::Text(_)))
            && self.quantity().is_some() != other.quantity().is_some();
        let holds = match comparison.orders() {
            true => self.order(other).filter(|_| !is_mixed).map(|order| comparison.allows(order)),
            false => self.equals(other).map(|is_equal| is_equal == comparison.allows(Ordering::Equal)),
        };
        holds.ok_or_else(|| match is_mixed {
            true => Fault::new("the formula compares a number or a date with other text"),
            false => Fault::new(format!("the formula compares {} with {}", self.kind(), other.kind())),
        })
    }

    /// Its JSON. An empty cell has none.
    pub(crate) fn json(&self) -> Result<Option<String>, Fault> {
        Ok(Some(match self {
            Self::Blank => return Ok(None),
            Self::Null => "null".to_owned(),
            Self::Boolean(value) => value.to_string(),
            Self::Number(_) => self.text()?.into_owned(),
            Self::Date(_) | Self::Text(_) => serde_json::Value::from(self.text()?).to_string(),
            Self::List(list) => {
                let items = list.items.iter().filter_map(|item| item.clone().and_then(|own| own.json()).transpose());
                format!("[{}]", items.collect::<Result<Vec<_>, _>>()?.join(","))
            }
            Self::Object => return Err(self.is_not("a value")),
        }))
    }

    /// Its items if it is a list, and else itself alone.
    pub(crate) fn as_list(&self) -> Rc<List> {
        match self {
            Self::List(list) => Rc::clone(list),
            other => Rc::new(List { width: 1, items: vec![Ok(other.clone())], is_range: false }),
        }
    }
}

impl List {
    pub(crate) fn values(&self) -> impl Iterator<Item = Result<&Value, Fault>> {
        self.items.iter().map(|item| item.as_ref().map_err(Fault::clone))
    }

    pub(crate) fn height(&self) -> usize {
        self.items.len() / self.width
    }
}
