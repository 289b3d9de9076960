//! What a table says, apart from how its file was saved. Packages store this, as format 1.

use std::collections::BTreeSet;
use std::fmt;

pub use pointsman_base::Hit;
use serde::{Deserialize, Serialize};

use crate::number::Number;
use crate::path::FieldPath;

/// The tag of a scope that no row fits.
pub const DEFAULT_TAG: &str = "default";
pub(crate) const FORMAT: u32 = 1;
pub(crate) const MOST_COLUMNS: usize = 256;
pub(crate) const MOST_CELLS: usize = 1_000_000;
/// The most tests in all of a table's lists together. A workbook or a package can repeat a long list at no cost to its
/// size.
pub(crate) const MOST_TESTS: usize = 4_000_000;

/// A decision table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub(crate) format: u32,
    /// Which of its rows decide.
    pub hit: Hit,
    pub(crate) columns: Vec<Column>,
    pub(crate) has_tags: bool,
    /// The names of its other outputs.
    pub(crate) outputs: Vec<String>,
    pub(crate) rows: Vec<Row>,
    /// The workbook's sheet that it was read from. It is only for messages, so it is not stored.
    #[serde(skip)]
    pub(crate) sheet: Option<String>,
}

/// A column that tests a field.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Column {
    pub(crate) field: FieldPath,
    /// Each different cell, once.
    pub(crate) conditions: Vec<Condition>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Row {
    /// The row's number, as the spreadsheet counts.
    pub(crate) number: u32,
    /// Where each of the row's cells is in its column's `conditions`.
    pub(crate) when: Vec<usize>,
    pub(crate) tags: Vec<String>,
    /// The row's value for each of the table's outputs.
    pub(crate) outputs: Vec<Option<Output>>,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Condition {
    /// One of the tests must hold.
    Is(Vec<Test>),
    /// None of the tests may hold. With no tests, anything fits.
    Not(Vec<Test>),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Test {
    #[serde(rename = "=")]
    Equal(Literal),
    /// A range from low to high, whose two ends are of one kind.
    #[serde(rename = "..")]
    Range(Option<End>, Option<End>),
}

/// A range's end, and whether that value is within it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct End(pub(crate) Literal, pub(crate) bool);

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Literal {
    Null,
    /// However it is spelt.
    Number(Number),
    /// A date, in milliseconds since 1970.
    Date(Number),
    /// These very characters. A boolean is equal to its name.
    Text(String),
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Output {
    Null,
    Boolean(bool),
    Number(Number),
    Text(String),
}

impl Condition {
    pub(crate) const ANY: Self = Self::Not(Vec::new());

    pub(crate) fn tests(&self) -> &[Test] {
        let (Self::Is(tests) | Self::Not(tests)) = self;
        tests
    }
}

impl Test {
    pub(crate) fn literals(&self) -> impl Iterator<Item = &Literal> {
        let both = match self {
            Self::Equal(literal) => [Some(literal), None],
            Self::Range(low, high) => [low, high].map(|end| end.as_ref().map(|End(literal, _)| literal)),
        };
        both.into_iter().flatten()
    }

    pub(crate) fn orders_text(&self) -> bool {
        matches!(self, Self::Range(..)) && self.literals().any(|end| matches!(end, Literal::Text(_)))
    }

    /// Such a test and one that orders text cannot be of one field: each would cut across the other's atoms.
    pub(crate) fn is_by_value(&self) -> bool {
        self.literals().any(|literal| matches!(literal, Literal::Number(_) | Literal::Date(_)))
    }
}

/// It shows as JSON. A number that a double would change is text, as it is for the palette.
impl fmt::Display for Output {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Null => formatter.write_str("null"),
            Self::Boolean(value) => value.fmt(formatter),
            Self::Number(number) if number.is_long() => write!(formatter, "\"{number}\""),
            Self::Number(number) => number.fmt(formatter),
            Self::Text(text) => serde_json::Value::from(text.as_str()).fmt(formatter),
        }
    }
}

impl Table {
    /// The field of each column that tests one.
    pub fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        self.columns.iter().map(|column| &column.field)
    }

    /// The number of each row, as the spreadsheet counts.
    pub fn row_numbers(&self) -> impl Iterator<Item = u32> {
        self.rows.iter().map(|row| row.number)
    }

    /// Each different list of tags that a row gives.
    pub fn tag_lists(&self) -> BTreeSet<&[String]> {
        self.rows.iter().map(|row| &row.tags[..]).collect()
    }

    /// Every tag that it can give, the default too.
    pub fn tags(&self) -> Vec<String> {
        let own = self.rows.iter().flat_map(|row| &row.tags).map(String::as_str);
        BTreeSet::from_iter(own.chain([DEFAULT_TAG])).into_iter().map(str::to_owned).collect()
    }

    /// Whether it gives more than tags.
    pub fn has_outputs(&self) -> bool {
        !self.outputs.is_empty()
    }

    /// The name of the workbook's sheet that it was read from.
    pub fn sheet(&self) -> Option<&str> {
        self.sheet.as_deref()
    }

    /// The same table, in which each row gives only its own number, as the output `row`.
    #[must_use]
    pub fn numbered(mut self) -> Self {
        self.outputs = vec!["row".to_owned()];
        for row in &mut self.rows {
            row.outputs = vec![Some(Output::Number(Number::whole(row.number.into())))];
        }
        self
    }

    /// What a row gives, as a JSON object.
    pub(crate) fn value_of(&self, row: &Row) -> String {
        let tags = self.has_tags.then(|| format!("\"tags\":{}", serde_json::Value::from(&row.tags[..])));
        let member = |(name, output): (&String, &Option<Output>)| {
            Some(format!("{}:{}", serde_json::Value::from(name.as_str()), output.as_ref()?))
        };
        let members: Vec<_> =
            tags.into_iter().chain(self.outputs.iter().zip(&row.outputs).filter_map(member)).collect();
        format!("{{{}}}", members.join(","))
    }

    pub(crate) fn count_tests(&self) -> usize {
        let cells = self.rows.iter().flat_map(|row| row.when.iter().zip(&self.columns));
        cells.map(|(place, column)| column.conditions[*place].tests().len()).sum()
    }

    /// What reading a file ensures, and a stored table need not have.
    pub(crate) fn is_sound(&self) -> bool {
        let is_whole = |row: &Row| {
            (row.when.len(), row.outputs.len()) == (self.columns.len(), self.outputs.len())
                && row.when.iter().zip(&self.columns).all(|(place, column)| *place < column.conditions.len())
        };
        self.format == FORMAT
            && self.columns.len() <= MOST_COLUMNS
            && self.fields().all(FieldPath::is_sound)
            && self.rows.iter().all(is_whole)
            && self.count_tests() <= MOST_TESTS
    }
}
