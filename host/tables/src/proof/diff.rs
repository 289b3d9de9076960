//! What changes if one table takes the place of another, through all of their sheets.

use std::collections::{BTreeSet, HashMap};

use pointsman_contract::shape::Shape;
use pointsman_table_lang::book::{Book, Subject};
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::set::Set;
use pointsman_table_lang::text::bare_name;

use super::comparison::{Change, Difference, compare};
use super::links::Links;
use super::region::{Boxes, Region};
use super::scopes::Scopes;
use super::search::TooHard;
use super::side::Side;
use super::stages::{MOST_TOPICS, Stages};
use super::topics::{Tests, Topic, axes_for};
use crate::Table;

impl Table {
    /// What changes if `new` takes its place, for all scopes or for those that fit a schema.
    pub fn diff(&self, new: &Self, schema: Option<&Shape>) -> Difference {
        difference([&self.0, &new.0], schema).unwrap_or_default()
    }
}

/// The old book's spelling for each field that the new one tests, where each book has just one that finds it.
fn spellings([old, new]: [&Book; 2]) -> HashMap<&FieldPath, &FieldPath> {
    let [mut old, new] = [old, new].map(|book| {
        let mut by_bare_name = HashMap::<_, BTreeSet<_>>::new();
        let subjects = book.tables.iter().flat_map(|table| &table.columns).map(|column| &column.subject);
        for path in subjects.filter_map(|own| if let Subject::Field(path) = own { Some(path) } else { None }) {
            by_bare_name.entry(path.bare_keys()).or_default().insert(path);
        }
        by_bare_name.retain(|_, paths| paths.len() == 1);
        by_bare_name
    });
    new.into_iter()
        .filter_map(|(name, mut paths)| Some((paths.pop_first()?, old.remove(&name)?.pop_first()?)))
        .collect()
}

/// The earlier sheets whose answers go into a formula, or come of one.
fn unproved(stages: &Stages) -> BTreeSet<usize> {
    let columns = stages.all.iter().flat_map(|stage| stage.topics.iter().zip(&stage.table.columns));
    let tested = columns.filter_map(|(topic, column)| match (topic, &column.subject) {
        (Topic::Formula(..), Subject::Output(own)) => Some(own.table),
        _ => None,
    });
    stages.book.tables_read_by_formulas().chain(tested).collect()
}

fn difference(books: [&Book; 2], schema: Option<&Shape>) -> Result<Difference, TooHard> {
    let spellings = if books[1].is_lenient { HashMap::new() } else { spellings(books) };
    let stages = [Stages::new(books[0], &HashMap::new())?, Stages::new(books[1], &spellings)?];
    let mut tests = Tests::new();
    stages.iter().for_each(|own| own.add_tests(&mut tests));
    if tests.len() > MOST_TOPICS {
        return Err(TooHard);
    }
    let axes = axes_for(tests, schema.is_some(), books.iter().any(|book| !book.is_lenient));
    let mut scopes = Scopes::new(&axes, schema)?;
    stages.iter().for_each(|own| scopes.limit_outputs(own));
    let mut rows =
        stages.each_ref().map(|own| Vec::from_iter((0..own.all.len()).map(|stage| scopes.rows_of(own, stage))));
    let mut fails = [Vec::new(), Vec::new()];
    for side in 0..2 {
        for (stage, rows) in stages[side].all.iter().zip(&rows[side]).rev().skip(1).rev() {
            let links = Links::of(stage, rows, &scopes)?;
            fails[side].extend(links.fails);
            scopes.impossible.extend(links.impossible);
        }
    }
    // Where an earlier sheet fails, the last is as if its first row did.
    let never = Region::of([(0, Set::default())]);
    for (rows, fails) in rows.iter_mut().zip(fails) {
        let failing = fails.into_iter().map(|stops| Boxes { fits: never.clone(), stops });
        if let Some(last) = rows.last_mut() {
            last.splice(..0, failing);
        }
    }
    let last = books.map(|book| book.tables.len() - 1);
    let name = |side: usize, stage: usize| books[side].name_of(stage).map(bare_name);
    let same_sheet = |old: usize| Some([old, (0..last[1]).find(|new| name(1, *new) == name(0, old))?]);
    let mut all = Difference { changes: Vec::new(), is_complete: true };
    for pair in unproved(&stages[0]).into_iter().filter_map(same_sheet).chain([last]) {
        let sides = [0, 1].map(|side| Side::new(&stages[side], pair[side], &rows[side][pair[side]], &axes));
        let Difference { changes, is_complete } = compare(&scopes, sides);
        let sheet = books[0].name_of(pair[0]).filter(|_| pair != last).map(str::to_owned);
        all.changes.extend(changes.into_iter().map(|change| Change { sheet: sheet.clone(), ..change }));
        all.is_complete &= is_complete;
    }
    Ok(all)
}
