//! From one sheet's cells to a table.

use std::collections::{BTreeMap, HashMap};

use pointsman_base::pace;
use pointsman_table_lang::book::{self, Column, Condition, Literal, Row, Spot, Test};

use super::cell::CellReader;
use super::columns;
use super::headings::{Heading, Headings, Limit, unite_ends};
use super::no_rules::{Layout, hit_in};
use crate::file::{Content, Line, Sheet};
use crate::mistake::Mistake;

/// All that is wrong with a file's cells.
#[derive(Default)]
pub(super) struct Mistakes(pub(super) BTreeMap<Spot, Mistake>);

impl Mistakes {
    /// A cell keeps the first mistake that is found in it.
    pub(super) fn add(&mut self, spot: Spot, mistake: Mistake) {
        match mistake {
            Mistake::In(spot, mistake) => self.add(spot, *mistake),
            mistake => _ = self.0.entry(spot).or_insert(mistake),
        }
    }

    fn note<T>(&mut self, spot: Spot, read: Result<T, Mistake>) -> Option<T> {
        read.map_err(|mistake| self.add(spot, mistake)).ok()
    }
}

pub(super) struct Reader<'r, 'a> {
    cells: CellReader<'r, 'a>,
    sheet: &'a Sheet,
    mistakes: &'r mut Mistakes,
    table: book::Table,
    /// For each of the table's columns, the place of each content among its conditions.
    known: Vec<HashMap<Option<&'a Content>, usize>>,
}

/// Reads the table whose headings are in the row `top`.
pub(super) fn read<'r, 'a>(
    cells: CellReader<'r, 'a>,
    sheet: &'a Sheet,
    top: u32,
    mistakes: &'r mut Mistakes,
) -> book::Table {
    let table = book::Table { sheet: cells.sheet, top, ..book::Table::default() };
    let known_before = mistakes.0.len();
    let mut reader = Reader { cells, sheet, mistakes, table, known: Vec::new() };
    reader.read_hit();
    let headings = reader.read_headings();
    let mut layout = Layout::new(sheet, &headings);
    for (number, line) in reader.body() {
        pace::give_way();
        for column in line.keys().filter(|column| !headings.contains_key(column)) {
            reader.mistakes.add(reader.spot(number, *column), Mistake::NoHeading);
        }
        match layout.is_rule(number, line) {
            Ok(true) => reader.add_row(number, line, &headings),
            Ok(false) => {}
            Err((column, mistake)) => reader.mistakes.add(reader.spot(number, column), mistake),
        }
    }
    if let Some(first) = headings.keys().next().filter(|_| reader.table.rows.is_empty()) {
        reader.mistakes.add(reader.spot(top, *first), Mistake::NoRows);
    }
    reader.doubt_the_rest();
    // A cell that could not be read stands as one that fits anything, which could bring mistakes of its own.
    if reader.mistakes.0.len() == known_before {
        columns::check(&reader.table, sheet, &headings, reader.cells.has_commas)
            .into_iter()
            .for_each(|(spot, why)| reader.mistakes.add(spot, why));
    }
    reader.table
}

impl<'a> Reader<'_, 'a> {
    fn spot(&self, row: u32, column: u32) -> Spot {
        Spot { sheet: self.table.sheet, row, column }
    }

    /// The lines below the headings, which may be repeated for each page.
    fn body(&self) -> impl Iterator<Item = (u32, &'a Line)> + use<'a> {
        let top = &self.sheet.lines[&self.table.top];
        self.sheet
            .lines
            .range(self.table.top..)
            .filter(move |(_, line)| *line != top)
            .map(|(number, line)| (*number, line))
    }

    fn read_hit(&mut self) {
        let mut stated = None;
        for (row, line) in self.sheet.lines.range(..=self.table.top) {
            // Among the headings, `hits` may well be a field.
            let cells = line.iter().filter(|(_, own)| *row < self.table.top || own.text().contains(':'));
            for (column, hit) in cells.filter_map(|(column, content)| Some((*column, hit_in(content)?))) {
                let is_in_place = |hit: &bool| *row < self.table.top && stated.is_none_or(|own| own == *hit);
                let hit = hit.and_then(|hit| Some(hit).filter(is_in_place).ok_or(Mistake::BadHit));
                stated = self.mistakes.note(self.spot(*row, column), hit).or(stated);
            }
        }
        self.table.takes_all = stated == Some(true);
    }

    fn read_headings(&mut self) -> Headings {
        let top = self.table.top;
        let mut headings = Headings::new();
        for (column, content) in &self.sheet.lines[&top] {
            let below = Vec::from_iter(self.body().filter_map(|(_, line)| line.get(column)));
            let spot = self.spot(top, *column);
            let is_apart = headings.last_key_value().is_some_and(|(last, _)| *last + 1 < *column);
            let is_late = headings.values().skip_while(|own| !matches!(own, Heading::Test(..))).any(Heading::is_output);
            let heading = self.cells.heading(spot, content, &below, is_late).and_then(|heading| {
                match &heading {
                    own if own.is_output() && headings.values().any(|other| other == own) => Err(Mistake::SecondOutput),
                    // Such a column is most likely the choices of a drop-down.
                    Heading::Test(..) if is_apart && is_late => Err(Mistake::ColumnAside),
                    _ => Ok(heading),
                }
            });
            headings.insert(*column, self.mistakes.note(spot, heading).unwrap_or(Heading::Notes));
        }
        unite_ends(&mut headings);
        for (at, heading) in &headings {
            match heading {
                Heading::Test(subject, _) => {
                    self.table.columns.push(Column {
                        subject: subject.clone(),
                        heading: self.sheet.lines[&top][at].text().to_owned(),
                        at: *at,
                        conditions: Vec::new(),
                        written: Vec::new(),
                        may_be_missing: false,
                        may_be_null: false,
                    });
                    self.known.push(HashMap::new());
                }
                Heading::Tags => self.table.has_tags = true,
                Heading::Output(name) => self.table.outputs.push(name.clone()),
                Heading::Notes => {}
            }
        }
        headings
    }

    /// `default` may be a value, or be meant for all that are not listed. So may `other`, but only in the last row is
    /// that likely. Such a cell fits its own text, and fails on any that no cell names.
    fn doubt_the_rest(&mut self) {
        let book::Table { columns, rows, .. } = &mut self.table;
        for (place, column) in columns.iter_mut().enumerate() {
            for (at, condition) in column.conditions.iter_mut().enumerate() {
                let is_last = rows.last().is_some_and(|row| row.when[place] == at);
                if let Condition::Is(tests) = condition
                    && let [Test::Equal(Literal::Word(word))] = &tests[..]
                    && matches!((word.to_lowercase().as_str(), is_last), ("default" | "rest", _) | ("other", true))
                {
                    *condition = Condition::IsOnly(std::mem::take(tests));
                }
            }
        }
    }

    fn add_row(&mut self, number: u32, line: &'a Line, headings: &Headings) {
        let mut row = Row { number, ..Row::default() };
        for (column, heading) in headings {
            let (spot, content) = (self.spot(number, *column), line.get(column));
            match (heading, content) {
                (Heading::Test(_, limit), _) => row.when.push(self.condition(row.when.len(), spot, content, *limit)),
                (Heading::Tags, Some(content)) => {
                    (row.tags, row.choice) =
                        self.mistakes.note(spot, self.cells.tags(spot, content)).unwrap_or_default();
                }
                (Heading::Output(_), _) => {
                    row.outputs.push(content.and_then(|own| self.mistakes.note(spot, self.cells.output(spot, own))?))
                }
                _ => {}
            }
        }
        self.table.rows.push(row);
    }

    /// Reads a cell, and gives its place among the column's conditions.
    fn condition(&mut self, column: usize, spot: Spot, content: Option<&'a Content>, limit: Option<Limit>) -> usize {
        if let Some(known) = self.known[column].get(&content) {
            return *known;
        }
        let read = match (content, limit) {
            (None, _) => Ok(Condition::ANY),
            (Some(content), None) => self.cells.condition(content),
            (Some(content), Some(limit)) => self.cells.end_of_range(content, limit.comparison, limit.takes_whole_days),
        };
        let Column { conditions, written, .. } = &mut self.table.columns[column];
        self.known[column].extend(read.is_ok().then_some((content, conditions.len())));
        conditions.push(self.mistakes.note(spot, read).unwrap_or(Condition::ANY));
        written.push(content.map_or("", Content::text).to_owned());
        conditions.len() - 1
    }
}
