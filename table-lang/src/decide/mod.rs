//! One call: each table finds its rows in turn, and the last gives the answer.

mod telling;

use std::borrow::Cow;

use indexmap::IndexSet;
use smallvec::SmallVec;

use crate::atoms::{Axis, BROKEN, FILLED, MISSING, NULL, OTHER, atom_of_boolean};
use crate::book::{Book, Condition, DEFAULT_TAG, Outlet, Output, Row, Spot, Subject, Table};
use crate::formula::{Constants, Fault, Machine, Outcome, Surroundings, Value};
use crate::index::Index;
use crate::json::{Json, View};
use crate::number::Number;
use crate::path::FieldPath;
use crate::set::Atom;
use crate::{exact, refusal};

/// A book, made ready for calls.
pub struct Decider {
    book: Book,
    indexes: Vec<Index>,
    /// For each table, the columns that have a formula in some cell.
    computed: Vec<Vec<usize>>,
    constants: Constants,
}

/// The rows that decide a call.
pub struct Decision<'a> {
    decider: &'a Decider,
    scope: Json<'a>,
    data: &'a str,
    read_data: std::cell::OnceCell<Option<Json<'a>>>,
    now: &'a dyn Fn() -> u64,
    machine: Machine<'a>,
    /// The places of the rows that decided, for each table that has run.
    fired: Vec<Vec<usize>>,
}

impl Decider {
    /// It gives `None` for a book that is not sound.
    pub fn new(book: Book) -> Option<Self> {
        book.is_sound().then(|| {
            let computed =
                |table: &Table| (0..table.columns.len()).filter(|at| table.columns[*at].has_formulas()).collect();
            Self {
                indexes: book.tables.iter().map(|table| Index::new(table, book.is_lenient)).collect(),
                computed: book.tables.iter().map(computed).collect(),
                constants: Constants::of(&book.nodes),
                book,
            }
        })
    }

    /// The book that it decides by.
    pub fn book(&self) -> &Book {
        &self.book
    }

    /// Runs every table on a scope. `now` gives the call's instant, in nanoseconds since 1970.
    pub fn decide<'a>(
        &'a self,
        scope: &'a str,
        data: &'a str,
        now: &'a dyn Fn() -> u64,
    ) -> Result<Decision<'a>, Fault> {
        let mut decision = Decision {
            decider: self,
            scope: Json::read(scope).map_err(|why| Fault::new(format!("the scope is not JSON: {why}")))?,
            data,
            read_data: std::cell::OnceCell::new(),
            now,
            machine: Machine::new(&self.book.nodes, &self.constants, u64::MAX),
            fired: Vec::with_capacity(self.indexes.len()),
        };
        for table in 0..self.indexes.len() {
            let rows = decision.rows_of(table)?;
            decision.fired.push(rows);
        }
        Ok(decision)
    }
}

fn atom_of_json(axis: &Axis, json: &Json) -> Atom {
    match json.view() {
        View::Null => NULL,
        View::Boolean(value) => atom_of_boolean(value),
        View::Number(text) => match Number::of_json(text) {
            Some(number) => axis.atom_of_number(number),
            None if axis.is_strict => BROKEN,
            None => OTHER,
        },
        View::Text(text) => text.map_or(OTHER, |text| axis.atom_of(&text)),
        // No cell tells an empty list or object from another.
        View::List | View::Object => FILLED,
    }
}

fn atom_of_value(axis: &Axis, value: Outcome) -> Atom {
    match value {
        Ok(Value::Blank) => MISSING,
        Ok(Value::Null) => NULL,
        Ok(Value::Boolean(value)) => atom_of_boolean(value),
        Ok(Value::Number(number)) => axis.atom_of_number(exact::nearest(&number)),
        Ok(Value::List(_) | Value::Object) => FILLED,
        Ok(other) => other.text().map_or(BROKEN, |text| axis.atom_of(&text)),
        Err(fault) if fault.is_missing() => MISSING,
        Err(_) => BROKEN,
    }
}

impl Surroundings for Decision<'_> {
    fn field(&self, path: &FieldPath) -> Outcome {
        Value::at(&self.scope, path, "the scope")
    }

    fn data(&self, path: &FieldPath) -> Outcome {
        let data = self.read_data.get_or_init(|| Json::read(self.data).ok());
        Value::at(data.as_ref().ok_or_else(|| Fault::new("the data is not JSON"))?, path, "the rule's data")
    }

    fn output(&self, outlet: Outlet) -> Outcome {
        let book = &self.decider.book;
        let table = &book.tables[outlet.table];
        let rows = self.fired[outlet.table].iter().map(|row| &table.rows[*row]);
        let mut values = Vec::new();
        for row in rows {
            match outlet.output {
                Some(at) => values.push(row.outputs[at].as_ref().map_or(Ok(Value::Blank), |own| self.value_of(own))),
                None => values.extend(self.tags_of(row)?.iter().map(|tag| Ok(Value::written(tag)))),
            }
        }
        match values.first() {
            _ if table.takes_all || values.len() > 1 => Ok(Value::list(values)),
            None | Some(Ok(Value::Blank)) => Err(refusal::nothing_from(book, outlet, &self.fired[outlet.table])),
            Some(only) => only.clone(),
        }
    }

    fn now(&self) -> Option<u64> {
        Some((self.now)())
    }
}

impl<'a> Decision<'a> {
    fn atom_of(&self, subject: &Subject, axis: &Axis) -> Atom {
        let Subject::Field(path) = subject else { return atom_of_value(axis, self.subject(subject)) };
        let mut json = &self.scope;
        for key in &path.0 {
            match json.member(key, axis.is_strict) {
                Ok(Some(member)) => json = member,
                // The field may be in each item, and is then neither missing nor one value.
                Ok(None) if axis.is_strict && json.is_list() && FieldPath::index_of(key).is_none() => return BROKEN,
                Ok(None) => return MISSING,
                Err(_) => return BROKEN,
            }
        }
        atom_of_json(axis, json)
    }

    fn subject(&self, subject: &Subject) -> Outcome {
        match subject {
            Subject::Field(path) => self.field(path),
            Subject::Output(outlet) => self.machine.output(*outlet, self),
            Subject::Formula(formula) => self.machine.value(*formula, self),
        }
    }

    fn rows_of(&self, place: usize) -> Result<Vec<usize>, Fault> {
        let Decider { book, indexes, computed, .. } = self.decider;
        let (table, index) = (&book.tables[place], &indexes[place]);
        let atom = |(column, axis): &(usize, Axis)| self.atom_of(&table.columns[*column].subject, axis);
        let atoms: SmallVec<[Atom; 16]> = index.axes.iter().map(atom).collect();
        let mut found = Vec::new();
        index.search(&atoms, |row, failing| {
            let computed = self.by_formulas(table, &table.rows[row], &computed[place]);
            if matches!(computed, Ok(false)) {
                return false;
            }
            found.push((row, failing, computed.err()));
            !table.takes_all
        });
        found.sort_unstable_by_key(|(row, ..)| *row);
        found.dedup_by_key(|(row, ..)| *row);
        found.truncate(if table.takes_all { usize::MAX } else { 1 });
        let checked = |(row, failing, fault): (usize, Option<usize>, Option<Fault>)| {
            let Some(axis) = failing else { return fault.map_or(Ok(row), Err) };
            let row = &table.rows[row];
            let tests = |at: &usize| {
                index.places[*at] == axis && table.columns[*at].conditions[row.when[*at]] != Condition::ANY
            };
            let column = (0..table.columns.len()).find(tests).unwrap_or_default();
            Err(refusal::of_cell(table, row, column, atoms[axis], self.subject(&table.columns[column].subject)))
        };
        found.into_iter().map(checked).collect()
    }

    /// Whether a row's tests with formulas hold. One that rules the row out excuses another that fails.
    fn by_formulas(&self, table: &Table, row: &Row, columns: &[usize]) -> Result<bool, Fault> {
        let mut verdict = Ok(true);
        for at in columns {
            let column = &table.columns[*at];
            let Condition::Against(comparison, formula) = column.conditions[row.when[*at]] else { continue };
            let holds = match self.subject(&column.subject) {
                Ok(own) => self.machine.value(formula, self).and_then(|other| own.compares(comparison, &other)),
                Err(why) if why.is_missing() => Err(refusal::of_cell(table, row, *at, MISSING, Err(why))),
                Err(why) => Err(why),
            };
            match holds {
                Ok(true) => {}
                Ok(false) => return Ok(false),
                Err(why) => {
                    verdict = verdict.and(Err(why.at(Spot { sheet: table.sheet, row: row.number, column: column.at })))
                }
            }
        }
        verdict
    }

    fn value_of(&self, output: &Output) -> Outcome {
        match output {
            Output::Null => Ok(Value::Null),
            Output::Boolean(value) => Ok(Value::Boolean(*value)),
            Output::Number(number) => Value::number(exact::of(number)),
            Output::Text(text) => Ok(Value::written(text)),
            Output::Formula(formula) => self.machine.value(*formula, self),
        }
    }

    fn json_of(&self, output: &Output) -> Result<Option<String>, Fault> {
        output.json().map(Some).or_else(|formula| {
            let json = self.machine.value(formula, self)?.json();
            json.map_err(|why| self.decider.book.nodes[formula].spot().into_iter().fold(why, Fault::at))
        })
    }

    fn tags_of<'r>(&self, row: &'r Row) -> Result<&'r [String], Fault> {
        let Some(choice) = row.choice else { return Ok(&row.tags) };
        let value = self.machine.value(choice, self)?;
        let chosen = if let Value::Boolean(value) = value { Cow::Owned(value.to_string()) } else { value.text()? };
        let tag = row.tags.iter().find(|tag| **tag == chosen);
        tag.map(std::slice::from_ref).ok_or_else(|| Fault::new("a formula gives a tag that it does not name"))
    }

    fn last(&self) -> (&'a Table, impl Iterator<Item = &'a Row>) {
        let table = &self.decider.book.tables[self.fired.len() - 1];
        (table, self.fired[self.fired.len() - 1].iter().map(|row| &table.rows[*row]))
    }

    /// The tags to follow. It fails if an output cannot be worked out, so that no route is taken whose value is
    /// lacking.
    pub fn tags(&self) -> Result<Vec<String>, Fault> {
        let (table, rows) = self.last();
        let mut tags = Vec::new();
        let mut is_default = true;
        for row in rows {
            let mut formulas = row.outputs.iter().flatten().filter(|own| matches!(own, Output::Formula(_)));
            formulas.try_for_each(|output| self.json_of(output).map(drop))?;
            tags.extend(self.tags_of(row)?);
            is_default = false;
        }
        Ok(match tags {
            _ if is_default => vec![DEFAULT_TAG.to_owned()],
            _ if table.takes_all => IndexSet::<_>::from_iter(tags).into_iter().cloned().collect(),
            _ => tags.into_iter().cloned().collect(),
        })
    }

    /// The outputs of the rows that decide, as JSON.
    pub fn value(&self) -> Result<String, Fault> {
        let (table, rows) = self.last();
        let value = |row: &Row| {
            let outputs = row.outputs.iter().map(|output| output.as_ref().map_or(Ok(None), |own| self.json_of(own)));
            Ok(table.value_of(self.tags_of(row)?, outputs.collect::<Result<Vec<_>, _>>()?.into_iter()))
        };
        Ok(table.joined(rows.map(value).collect::<Result<_, Fault>>()?))
    }
}
