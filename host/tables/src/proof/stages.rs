//! A book's tables as a proof sees them: each column tests one topic, with no formula in any cell.

use std::borrow::Cow;
use std::collections::HashMap;

use indexmap::IndexMap;
use pointsman_table_lang::atoms::{Axis, MISSING, NULL, atom_of_boolean};
use pointsman_table_lang::book::{
    Book, Column, Comparison, Condition, End, Literal, Outlet, Output, Row, Subject, Table, Test,
};
use pointsman_table_lang::cells::{Cells, Judge};
use pointsman_table_lang::number::Number;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::set::{Atom, Set};

use super::formulas;
use super::search::TooHard;
use super::topics::{Axes, Identity, Tests, Topic, identity_of};

/// A proof looks at every topic in each of its steps.
pub(super) const MOST_TOPICS: usize = 512;

pub(super) struct Stages<'a> {
    pub(super) book: &'a Book,
    /// The identity of each part of its formulas.
    identities: Vec<Identity>,
    pub(super) all: Vec<Stage<'a>>,
}

pub(super) struct Stage<'a> {
    /// The book's table, with a further column for each comparison with a formula.
    pub(super) table: Cow<'a, Table>,
    /// The topic of each column.
    pub(super) topics: Vec<Topic>,
    /// Its outputs that later sheets test, with the test that each row's value would pass.
    pub(super) outlets: IndexMap<Topic, Vec<Test>>,
}

/// What a row gives under one heading, apart from where that stands.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Given<'a> {
    Constant(&'a Output),
    Formula(Identity),
}

/// The same comparison, of a difference with 0.
fn against_zero(Comparison([below, at, above]): Comparison) -> Condition {
    let zero = Literal::Number(Number::default());
    let end = || Some(End(zero.clone(), false));
    let tests = [(below, Test::Range(None, end())), (at, Test::Equal(zero.clone())), (above, Test::Range(end(), None))];
    Condition::Is(tests.into_iter().filter_map(|(is_allowed, test)| is_allowed.then_some(test)).collect())
}

/// The constant that a row gives, if it is one.
fn constant_of(row: &Row, output: Option<usize>) -> Option<Literal> {
    match output.map(|at| &row.outputs[at]) {
        None if row.choice.is_some() || row.tags.len() > 1 => None,
        None => Some(row.tags.first().map_or(Literal::Missing, |tag| Literal::Text(tag.clone()))),
        Some(None) => Some(Literal::Missing),
        Some(Some(Output::Null)) => Some(Literal::Null),
        Some(Some(Output::Boolean(value))) => Some(Literal::Boolean(*value)),
        Some(Some(Output::Number(number))) => Some(Literal::Number(number.clone())),
        Some(Some(Output::Text(text))) => Some(Literal::Text(text.clone())),
        Some(Some(Output::Formula(_))) => None,
    }
}

/// The atom of the value that a row gives.
pub(super) fn atom_of(axis: &Axis, value: &Test) -> Atom {
    match value.literals().next() {
        Some(Literal::Null) => NULL,
        Some(Literal::Boolean(value)) => atom_of_boolean(*value),
        Some(Literal::Number(number)) => axis.atom_of_number(number.clone()),
        Some(Literal::Text(text)) => axis.atom_of(text),
        _ => MISSING,
    }
}

impl<'a> Stages<'a> {
    /// `spellings` has the path to use in place of one that the book has.
    pub(super) fn new(book: &'a Book, spellings: &HashMap<&FieldPath, &FieldPath>) -> Result<Self, TooHard> {
        let mut stages = Self { book, identities: formulas::identities(book), all: Vec::new() };
        let mut known = HashMap::new();
        for table in &book.tables {
            let topic = |column: &Column| match &column.subject {
                Subject::Field(path) => Topic::Field(FieldPath::clone(spellings.get(path).unwrap_or(&path))),
                Subject::Output(outlet) => known.entry(*outlet).or_insert_with(|| stages.outlet(*outlet)).clone(),
                Subject::Formula(id) => Topic::Formula(stages.identities[*id], formulas::shown(book, *id)),
            };
            let mut stage = Stage {
                topics: table.columns.iter().map(topic).collect(),
                table: Cow::Borrowed(table),
                outlets: IndexMap::new(),
            };
            (0..table.columns.len()).try_for_each(|column| stages.add_comparisons(&mut stage, table, column))?;
            stages.all.push(stage);
        }
        Ok(stages)
    }

    fn outlet(&mut self, outlet: Outlet) -> Topic {
        let (table, label) = (&self.book.tables[outlet.table], self.book.label_of(outlet));
        let constants: Option<Vec<_>> =
            table.rows.iter().map(|row| constant_of(row, outlet.output).map(Test::Equal)).collect();
        let Some(constants) = constants.filter(|_| !table.takes_all) else {
            return Topic::Formula(identity_of(&label), label);
        };
        let stage = &mut self.all[outlet.table];
        // The cells with formulas count by the columns that were added for them.
        let cell = |own: &Condition| (std::mem::discriminant(own), own.tests().to_vec());
        let columns = stage
            .table
            .columns
            .iter()
            .map(|own| (Vec::from_iter(own.conditions.iter().map(cell)), own.may_be_missing, own.may_be_null));
        let rows = Vec::from_iter(stage.table.rows.iter().map(|row| &row.when));
        let topic = Topic::Output(identity_of((&stage.topics, Vec::from_iter(columns), rows, &constants)), label);
        stage.outlets.insert(topic.clone(), constants);
        topic
    }

    fn add_comparisons(&self, stage: &mut Stage, table: &Table, at: usize) -> Result<(), TooHard> {
        let column = &table.columns[at];
        let mut formulas = IndexMap::new();
        for condition in &column.conditions {
            if let Condition::Against(_, id) = condition {
                formulas.entry(self.identities[*id]).or_insert(*id);
            }
        }
        if stage.topics.len() + formulas.len() > MOST_TOPICS {
            return Err(TooHard);
        }
        for (identity, id) in formulas {
            let mut conditions = indexmap::IndexSet::from([Condition::ANY]);
            let place = |own: &Condition| match own {
                Condition::Against(comparison, id) if self.identities[*id] == identity => {
                    conditions.insert_full(against_zero(*comparison)).0
                }
                _ => 0,
            };
            let places = Vec::from_iter(column.conditions.iter().map(place));
            let own = stage.table.to_mut();
            own.rows.iter_mut().for_each(|row| row.when.push(places[row.when[at]]));
            own.columns.push(Column {
                subject: Subject::Formula(id),
                heading: column.heading.clone(),
                at: column.at,
                conditions: conditions.into_iter().collect(),
                written: Vec::new(),
                may_be_missing: false,
                may_be_null: false,
            });
            let labels = [stage.topics[at].label(), formulas::shown(self.book, id)];
            stage.topics.push(Topic::Against(identity_of((&stage.topics[at], identity)), labels));
        }
        Ok(())
    }

    pub(super) fn add_tests<'s>(&'s self, tests: &mut Tests<'s>) {
        for stage in &self.all {
            for (topic, column) in stage.topics.iter().zip(&stage.table.columns) {
                tests.entry(topic.clone()).or_default().extend(column.tests());
            }
            stage.outlets.iter().for_each(|(topic, values)| tests.entry(topic.clone()).or_default().extend(values));
        }
    }

    /// Judges a stage's cells, on axes that must have been made with its tests. `texts` is asked of an axis.
    pub(super) fn cells(&self, stage: usize, axes: &Axes, texts: impl Fn(usize) -> Set) -> Cells {
        let Stage { table, topics, .. } = &self.all[stage];
        let places = Vec::from_iter(topics.iter().filter_map(|topic| axes.get_index_of(topic)));
        table.cells(&places, |place, columns| {
            let axis: &Axis = &axes[place];
            if self.book.is_lenient { Judge::lenient(axis) } else { Judge::strict(axis, columns, &texts(place)) }
        })
    }

    pub(super) fn given(&self, output: &'a Output) -> Given<'a> {
        if let Output::Formula(id) = output { Given::Formula(self.identities[*id]) } else { Given::Constant(output) }
    }

    pub(super) fn identity(&self, id: usize) -> Identity {
        self.identities[id]
    }
}
