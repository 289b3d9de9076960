//! What a file's tables say, apart from how it was saved. Packages and registries store this as JSON, so members may
//! only be added.

use serde::{Deserialize, Deserializer, Serialize};

use crate::formula::{self, Id, Node};
use crate::number::Number;
use crate::path::FieldPath;
pub use crate::terms::{Comparison, Literal, Outlet, Spot, letters_of};

/// The tag of a scope that no row fits.
pub const DEFAULT_TAG: &str = "default";
/// The version of this format.
pub const FORMAT: u32 = 2;
/// The most columns of one table.
pub const MOST_COLUMNS: usize = 256;
/// The most sheets of one workbook.
pub const MOST_SHEETS: usize = 256;
/// The most tests in all of a book's lists together. A workbook or a package can repeat a long list at no cost to its
/// size.
pub const MOST_TESTS: usize = 4_000_000;

/// The tables of one file. They run in order, and the last gives the answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Book {
    /// The version of the format.
    pub format: u32,
    /// The names of a workbook's sheets. A text file has none.
    pub sheets: Vec<String>,
    /// There is at least one.
    pub tables: Vec<Table>,
    /// The parts of all its formulas.
    pub nodes: Vec<Node>,
    /// Whether its tests are those of the palette, where a key must be spelt exactly, and where a value that is missing
    /// or of another kind is only unequal. That is what a table of format 1 means.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_lenient: bool,
}

/// A decision table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    /// The place of its sheet among the book's.
    pub sheet: usize,
    /// The number of the row of its headings, or 0 if that is not known.
    pub top: u32,
    /// Whether every row that fits decides, and not only the first.
    pub takes_all: bool,
    /// The columns that test something.
    pub columns: Vec<Column>,
    /// Whether it has a column of tags.
    pub has_tags: bool,
    /// The names of its other outputs.
    pub outputs: Vec<String>,
    /// Its rows, from the top.
    pub rows: Vec<Row>,
}

/// A column that tests something.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// What it tests.
    pub subject: Subject,
    /// Its heading, as it was written.
    pub heading: String,
    /// Its place in its sheet, counted from 0.
    pub at: u32,
    /// Each different cell, once.
    pub conditions: Vec<Condition>,
    /// How each of those was written.
    pub written: Vec<String>,
    /// Whether a schema lets its field be missing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_missing: bool,
    /// Whether a schema lets its field be null.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub may_be_null: bool,
}

/// What a column tests.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A field of the scope.
    Field(FieldPath),
    /// What an earlier table gave.
    Output(Outlet),
    /// The result of a formula.
    Formula(Id),
}

/// One rule of a table.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Row {
    /// The row's number, as the spreadsheet counts.
    pub number: u32,
    /// Where each of the row's cells is in its column's `conditions`.
    pub when: Vec<usize>,
    /// The tags that it gives.
    pub tags: Vec<String>,
    /// A formula that chooses one of `tags`, in place of giving them all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub choice: Option<Id>,
    /// The row's value for each of the table's outputs.
    pub outputs: Vec<Option<Output>>,
}

/// What one cell asks of its column's subject.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Condition {
    /// One of the tests must hold.
    Is(#[serde(deserialize_with = "with_no_spare_room")] Vec<Test>),
    /// One of the tests must hold, and any text that no cell names is an error. That is for a word such as `other`,
    /// which may be meant for those too.
    IsOnly(Vec<Test>),
    /// None of the tests may hold. With no tests, anything fits.
    Not(#[serde(deserialize_with = "with_no_spare_room")] Vec<Test>),
    /// The subject must compare in this way with the result of a formula.
    Against(Comparison, Id),
}

/// Most lists have one test, for which a vector would take the room of four. An engine holds on to all of that.
fn with_no_spare_room<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Test>, D::Error> {
    Box::<[Test]>::deserialize(deserializer).map(Vec::from)
}

/// One item of a cell's list.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    /// The subject is this value.
    #[serde(rename = "=")]
    Equal(Literal),
    /// A range from low to high, whose two ends are of one kind.
    #[serde(rename = "..")]
    Range(Option<End>, Option<End>),
}

/// A range's end, and whether that value is within it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct End(pub Literal, pub bool);

/// What a row gives under one heading.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Output {
    /// JSON's null.
    Null,
    /// A boolean.
    Boolean(bool),
    /// A number.
    Number(Number),
    /// A text, or a date as text.
    Text(String),
    /// The result of a formula.
    Formula(Id),
}

impl Condition {
    /// The condition of an empty cell.
    pub const ANY: Self = Self::Not(Vec::new());

    /// The items of its list.
    pub fn tests(&self) -> &[Test] {
        if let Self::Is(tests) | Self::IsOnly(tests) | Self::Not(tests) = self { tests } else { &[] }
    }
}

impl Test {
    /// The values that it names.
    pub fn literals(&self) -> impl Iterator<Item = &Literal> {
        let both = match self {
            Self::Equal(literal) => [Some(literal), None],
            Self::Range(low, high) => [low, high].map(|end| end.as_ref().map(|End(literal, _)| literal)),
        };
        both.into_iter().flatten()
    }

    /// Whether it is a range of texts.
    pub fn orders_text(&self) -> bool {
        matches!(self, Self::Range(..)) && self.literals().any(|end| matches!(end, Literal::Text(_)))
    }

    /// Such a test and one that orders text cannot be of one field: each would cut across the other's atoms.
    pub fn is_by_value(&self) -> bool {
        self.literals().any(|literal| matches!(literal, Literal::Number(_) | Literal::Date(_)))
    }
}

impl Column {
    /// The tests of all its cells.
    pub fn tests(&self) -> impl Iterator<Item = &Test> {
        self.conditions.iter().flat_map(Condition::tests)
    }

    /// Whether one of its cells compares with a formula.
    pub(crate) fn has_formulas(&self) -> bool {
        self.conditions.iter().any(|own| matches!(own, Condition::Against(..)))
    }
}

impl Output {
    /// Its JSON, or else the formula that works it out.
    pub fn json(&self) -> Result<String, Id> {
        match self {
            Self::Null => Ok("null".to_owned()),
            Self::Boolean(value) => Ok(value.to_string()),
            Self::Number(number) => Ok(number.to_string()),
            Self::Text(text) => Ok(serde_json::Value::from(text.as_str()).to_string()),
            Self::Formula(formula) => Err(*formula),
        }
    }
}

impl Table {
    /// A row's value, which is a JSON object of these tags and of the JSON of each output that it has.
    pub fn value_of(&self, tags: &[impl AsRef<str>], outputs: impl Iterator<Item = Option<String>>) -> String {
        let quoted = |text: &str| serde_json::Value::from(text).to_string();
        let tags = Vec::from_iter(tags.iter().map(|tag| quoted(tag.as_ref())));
        let tags = self.has_tags.then(|| format!("\"tags\":[{}]", tags.join(",")));
        let others = self.outputs.iter().zip(outputs).filter_map(|(name, json)| Some(quoted(name) + ":" + &json?));
        format!("{{{}}}", Vec::from_iter(tags.into_iter().chain(others)).join(","))
    }

    /// The table's value, given that of each row that decides.
    pub fn joined(&self, mut values: Vec<String>) -> String {
        match self.takes_all {
            true => format!("[{}]", values.join(",")),
            false => values.pop().unwrap_or_else(|| format!(r#"{{"tags":["{DEFAULT_TAG}"]}}"#)),
        }
    }

    /// The formulas of its headings and cells.
    pub fn formulas(&self) -> impl Iterator<Item = Id> {
        let of_output = |own: &Output| if let Output::Formula(formula) = own { Some(*formula) } else { None };
        let given =
            self.rows.iter().flat_map(move |row| row.outputs.iter().flatten().filter_map(of_output).chain(row.choice));
        let tested = self.columns.iter().flat_map(|column| {
            let of_cell =
                |own: &Condition| if let Condition::Against(_, formula) = own { Some(*formula) } else { None };
            let heading = if let Subject::Formula(formula) = column.subject { Some(formula) } else { None };
            heading.into_iter().chain(column.conditions.iter().filter_map(of_cell))
        });
        tested.chain(given)
    }

    fn is_whole(&self) -> bool {
        let is_whole = |row: &Row| {
            (row.when.len(), row.outputs.len()) == (self.columns.len(), self.outputs.len())
                && row.when.iter().zip(&self.columns).all(|(place, column)| *place < column.conditions.len())
        };
        self.columns.len() <= MOST_COLUMNS && self.rows.iter().all(is_whole)
    }
}

impl Book {
    /// How many tests its cells have, with each cell counted for each row that has it.
    pub fn count_tests(&self) -> usize {
        let cells =
            self.tables.iter().flat_map(|table| table.rows.iter().flat_map(|row| row.when.iter().zip(&table.columns)));
        cells.map(|(place, column)| column.conditions[*place].tests().len()).sum()
    }

    /// The name of a table's sheet, if it is of a workbook.
    pub fn name_of(&self, table: usize) -> Option<&str> {
        self.sheets.get(self.tables[table].sheet).map(String::as_str)
    }

    /// What a later sheet calls an output, such as `Zone.name`.
    pub fn label_of(&self, Outlet { table, output }: Outlet) -> String {
        let name = output.map_or("tags", |output| &self.tables[table].outputs[output]);
        format!("{}.{name}", self.name_of(table).unwrap_or_default())
    }

    /// Each field of the scope that a heading or a formula names.
    pub fn fields(&self) -> impl Iterator<Item = &FieldPath> {
        let columns = self.tables.iter().flat_map(|table| &table.columns);
        let tested = columns.filter_map(|own| if let Subject::Field(path) = &own.subject { Some(path) } else { None });
        tested.chain(self.nodes.iter().filter_map(|own| if let Node::Field(path) = own { Some(path) } else { None }))
    }

    /// The place of each table whose output a formula reads. A table may come more than once.
    pub fn tables_read_by_formulas(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().filter_map(|own| if let Node::Output(outlet) = own { Some(outlet.table) } else { None })
    }

    /// Whether its parts fit together. That is so for one that was read from a file, but a stored one may be damaged.
    pub fn is_sound(&self) -> bool {
        let exists = |own: Outlet| {
            self.tables.get(own.table).is_some_and(|table| own.output.is_none_or(|at| at < table.outputs.len()))
        };
        let Some(needs) = formula::tables_needed(&self.nodes, exists) else { return false };
        let reads_only_earlier_ones = |(place, table): (usize, &Table)| {
            let is_ready = |column: &Column| match column.subject {
                Subject::Output(outlet) => exists(outlet) && outlet.table < place,
                _ => true,
            };
            table.columns.iter().all(is_ready)
                && table.formulas().all(|id| needs.get(id).is_some_and(|own| *own <= place))
        };
        self.format == FORMAT
            && (1..=MOST_SHEETS).contains(&self.tables.len())
            && self.tables.iter().all(Table::is_whole)
            && self.tables.iter().enumerate().all(reads_only_earlier_ones)
            && self.fields().all(FieldPath::is_sound)
            && self.count_tests() <= MOST_TESTS
    }
}
