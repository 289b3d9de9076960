//! From a sheet's cells to a table, or to all that is wrong with them.

use std::collections::{BTreeMap, HashMap};

use pointsman_base::{ErrorKind, Finding};

use super::errors;
use super::headings::Heading;
use super::mistake::Mistake;
use super::sheet::{Content, Line, Place, Sheet, name_of, trim};
use super::values::Notation;
use crate::Error;
use crate::table::{Column, Condition, FORMAT, Hit, MOST_CELLS, MOST_COLUMNS, MOST_TESTS, Row, Table, Test};

const SHOWN_MISTAKES: usize = 20;
const SHOWN_BYTES: usize = 60;

/// The headings, by column.
type Headings = BTreeMap<u32, Heading>;

struct Reader<'a> {
    sheet: &'a Sheet,
    notation: &'a Notation,
    table: Table,
    /// For each of the table's columns, where each text first stands and its place among the conditions.
    known: Vec<HashMap<Option<&'a Content>, (Place, usize)>>,
    mistakes: BTreeMap<Place, Mistake>,
}

pub(super) fn read(file: &str, sheet: &Sheet) -> Result<Table, Error> {
    let top = sheet.heading_row().ok_or_else(|| errors::no_headings(file))?;
    let width = sheet.lines[&top].len();
    let cells = width * sheet.lines.range(top..).count();
    for (count, limit, what) in [(width, MOST_COLUMNS, "columns"), (cells, MOST_CELLS, "cells")] {
        if count > limit {
            return Err(errors::too_many(file, limit, what));
        }
    }
    let notation = Notation { may_group_with_points: sheet.has_semicolons.into() };
    let mut reader = Reader::read(sheet, &notation, top);
    // A decimal comma casts doubt on the points before it too.
    if notation.may_group_with_points.get() != sheet.has_semicolons {
        reader = Reader::read(sheet, &notation, top);
    }
    if !reader.mistakes.is_empty() {
        return Err(reader.error(file));
    } else if reader.table.count_tests() > MOST_TESTS {
        return Err(errors::too_many(file, MOST_TESTS, "values in its cells"));
    }
    Ok(reader.table)
}

impl<'a> Reader<'a> {
    fn read(sheet: &'a Sheet, notation: &'a Notation, top: u32) -> Self {
        let table = Table {
            format: FORMAT,
            hit: Hit::First,
            columns: Vec::new(),
            has_tags: false,
            outputs: Vec::new(),
            rows: Vec::new(),
            sheet: sheet.name.clone(),
        };
        let mut reader = Self { sheet, notation, table, known: Vec::new(), mistakes: BTreeMap::new() };
        let top_line = &sheet.lines[&top];
        sheet.lines.range(..top).for_each(|(row, line)| reader.read_title(*row, line));
        let mut headings = Headings::new();
        top_line.iter().for_each(|(column, content)| reader.add_heading(&mut headings, (top, *column), content));
        // Headings may be repeated for each page.
        for (number, line) in sheet.lines.range(top..).filter(|(_, line)| *line != top_line) {
            reader.add_row(*number, line, &headings);
        }
        if let Some(first) = headings.keys().next().filter(|_| reader.table.rows.is_empty()) {
            reader.mistakes.entry((top, *first)).or_insert(Mistake::NoRows);
        }
        reader.check_orders();
        reader
    }

    fn note<T>(&mut self, place: Place, read: Result<T, Mistake>) -> Option<T> {
        read.map_err(|mistake| self.mistakes.insert(place, mistake)).ok()
    }

    fn read_title(&mut self, row: u32, line: &Line) {
        for (column, content) in line {
            if let Some(name) = content.text().to_lowercase().strip_prefix("hit:") {
                let hit = trim(name).parse().map_err(|_| Mistake::BadHit);
                self.table.hit = self.note((row, *column), hit).unwrap_or_default();
            }
        }
    }

    fn add_heading(&mut self, headings: &mut Headings, place: Place, content: &Content) {
        let heading = Heading::read(content).and_then(|heading| {
            let is_second = heading.is_output() && headings.values().any(|own| *own == heading);
            if is_second { Err(Mistake::SecondOutput) } else { Ok(heading) }
        });
        let heading = self.note(place, heading).unwrap_or(Heading::Notes);
        match &heading {
            Heading::Field(field) => {
                self.table.columns.push(Column { field: field.clone(), conditions: Vec::new() });
                self.known.push(HashMap::new());
            }
            Heading::Tags => self.table.has_tags = true,
            Heading::Output(name) => self.table.outputs.push(name.clone()),
            Heading::Notes => {}
        }
        headings.insert(place.1, heading);
    }

    fn add_row(&mut self, number: u32, line: &'a Line, headings: &Headings) {
        let strays = line.keys().filter(|column| !headings.contains_key(column));
        self.mistakes.extend(strays.map(|column| ((number, *column), Mistake::NoHeading)));
        let filled =
            || headings.iter().filter(|(column, heading)| **heading != Heading::Notes && line.contains_key(column));
        let has_fields = !self.table.columns.is_empty();
        match filled().next() {
            // Such as the units under the headings.
            Some((column, _))
                if has_fields
                    && self.table.has_tags
                    && filled().all(|(_, heading)| matches!(heading, Heading::Output(_))) =>
            {
                self.mistakes.insert((number, *column), Mistake::TestsNothing);
            }
            Some(_) if filled().any(|(_, heading)| heading.is_output()) => {
                let row = self.row(number, line, headings);
                self.table.rows.push(row);
            }
            // A note or a sum below the table would be a row that answers with nothing.
            Some((column, _)) if headings.values().any(Heading::is_output) => {
                self.mistakes.insert((number, *column), Mistake::GivesNothing);
            }
            _ => {}
        }
    }

    fn row(&mut self, number: u32, line: &'a Line, headings: &Headings) -> Row {
        let mut row = Row { number, when: Vec::new(), tags: Vec::new(), outputs: Vec::new() };
        let notation = self.notation;
        for (column, heading) in headings {
            let (place, content) = ((number, *column), line.get(column));
            match heading {
                Heading::Field(_) => row.when.push(self.condition(row.when.len(), place, content)),
                Heading::Tags => {
                    row.tags.extend(content.and_then(|own| self.note(place, notation.tags(own))).into_iter().flatten())
                }
                Heading::Output(_) => row.outputs.push(content.and_then(|own| self.note(place, notation.output(own))?)),
                Heading::Notes => {}
            }
        }
        row
    }

    /// Reads a cell, and gives its place among the column's conditions.
    fn condition(&mut self, column: usize, place: Place, content: Option<&'a Content>) -> usize {
        if let Some((_, known)) = self.known[column].get(&content) {
            return *known;
        }
        let read = content.map_or(Ok(Condition::ANY), |content| self.notation.condition(content));
        let Some(condition) = self.note(place, read) else { return 0 };
        let conditions = &mut self.table.columns[column].conditions;
        self.known[column].insert(content, (place, conditions.len()));
        conditions.push(condition);
        conditions.len() - 1
    }

    fn check_orders(&mut self) {
        let first_with = |column: usize, is_such: fn(&Test) -> bool| {
            let conditions = &self.table.columns[column].conditions;
            let such = self.known[column].values().filter(|(_, own)| conditions[*own].tests().iter().any(is_such));
            such.map(|(place, _)| *place).min()
        };
        for (column, Column { field, .. }) in self.table.columns.iter().enumerate() {
            let Some(by_text) = first_with(column, Test::orders_text) else { continue };
            let same = self.table.fields().enumerate().filter(|(_, own)| *own == field);
            let by_value = same.filter_map(|(other, _)| first_with(other, Test::is_by_value));
            self.mistakes.extend(by_value.map(|place| (place, Mistake::MixedOrder(name_of(by_text)))));
        }
    }

    fn error(&self, file: &str) -> Error {
        let finding = |(place, mistake): (&Place, &Mistake)| {
            let text = self.sheet.lines[&place.0][&place.1].text();
            let shown = match text.floor_char_boundary(SHOWN_BYTES) {
                0 => "it".to_owned(),
                end => format!("`{}{}`", text[..end].replace('\n', "\\n"), if end < text.len() { "…" } else { "" }),
            };
            let mut cell = pointsman_base::Place::in_file(file);
            (cell.sheet, cell.cell, cell.row) = (self.sheet.name.clone(), Some(name_of(*place)), Some(place.0));
            Finding::error("rule-does-not-compile", format!("{shown} {mistake}"), cell)
        };
        let mut error =
            Error::listing(ErrorKind::Compile, self.mistakes.iter().take(SHOWN_MISTAKES).map(finding).collect());
        let more = self.mistakes.len() - error.findings.len();
        error.message.extend((more > 0).then(|| format!("\nand {more} more")));
        error
    }
}
