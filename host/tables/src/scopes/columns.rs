//! Which field each column of a spreadsheet of scopes is, and what its cells hold.

use std::collections::BTreeMap;

use pointsman_base::Place;
use pointsman_base::json::{self, excerpt};
use pointsman_contract::shape::{Shape, Types};
use pointsman_table_lang::book::Spot;
use pointsman_table_lang::path::FieldPath;
use pointsman_table_lang::text::{bare_name, yes_or_no};
use serde_json::Value;

use super::nesting::Nesting;
use crate::Error;
use crate::file::errors::unreadable;
use crate::file::{Content, Line};
use crate::values::{self, Notation};

/// A row that starts with one of these adds up the others, and would count each of them twice.
const TOTALS: [&str; 6] = ["total", "totals", "grandtotal", "subtotal", "sum", "summe"];

/// What is known of the fields that some rules read.
pub struct Wanted<'a> {
    /// The keys that lead to each field. Of two that are spelt alike, the first counts.
    pub fields: Vec<Vec<String>>,
    /// Whether the rules can read no others.
    pub is_complete: bool,
    /// What the rules' schemas say.
    pub shapes: Vec<&'a Shape>,
    /// The rules' sources.
    pub sources: Vec<&'a str>,
}

struct Column {
    field: FieldPath,
    holds: Holds,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    /// A schema says so, which keeps a postcode from becoming a number.
    Text,
    /// `Yes` and `No` stand for `true` and `false`. To a script, the text `No` would be true.
    Truths,
    Anything,
}

pub(super) struct Columns<'a> {
    file: &'a str,
    by_place: BTreeMap<u32, Column>,
    nesting: Nesting,
    last_heading: u32,
    notation: Notation,
    pub(super) notes: Vec<String>,
}

fn is_like(left: &[String], right: &[String]) -> bool {
    left.iter().zip(right).all(|(left, right)| bare_name(left) == bare_name(right))
}

impl Wanted<'_> {
    pub(super) fn is_known(&self) -> bool {
        self.is_complete && !self.fields.is_empty()
    }

    /// The keys of the field that a heading names, as the rules spell them. It may lie within one that they read whole.
    pub(super) fn field_for(&self, heading: &str) -> Option<Vec<String>> {
        let FieldPath(mut keys) = FieldPath::parse(heading)?;
        let field = self.fields.iter().find(|field| is_like(field, &keys))?;
        keys.iter_mut().zip(field).for_each(|(key, spelt)| key.clone_from(spelt));
        Some(keys)
    }

    /// `first` are the first cells of the field's column.
    fn holds(&self, keys: &[String], first: &[&str]) -> Holds {
        let member = |shape: &'_ Shape| {
            keys.iter().try_fold(shape, |shape, key| shape.members.get(key)).map(|found| found.types)
        };
        let types = Vec::from_iter(self.shapes.iter().filter_map(|shape| member(shape)));
        let is_expected = |word: &&str| {
            let spellings = [word, &*word.to_lowercase()].map(|word| [format!("'{word}'"), format!("\"{word}\"")]);
            self.sources.iter().any(|source| spellings.as_flattened().iter().any(|quoted| source.contains(quoted)))
        };
        if types.iter().any(|types| types.allows(Types::TEXT) && !types.allows(Types::INTEGER)) {
            Holds::Text
        } else if types.iter().any(|types| types.allows(Types::BOOLEAN) && !types.allows(Types::TEXT))
            || !first.is_empty() && first.iter().all(|cell| yes_or_no(cell).is_some()) && !first.iter().any(is_expected)
        {
            Holds::Truths
        } else {
            Holds::Anything
        }
    }
}

impl<'a> Columns<'a> {
    /// `first` are the row of headings, and some of the rows below it.
    pub(super) fn new(file: &'a str, first: &[&Line], wanted: &Wanted, has_semicolons: bool) -> Result<Self, Error> {
        let (headings, rows) = first.split_first().ok_or_else(|| unreadable(file, "it has no headings"))?;
        let mut by_place: BTreeMap<u32, Column> = BTreeMap::new();
        for (place, heading) in headings.iter().map(|(place, cell)| (*place, cell.text())) {
            let as_written =
                || FieldPath::parse(heading).filter(|path| !wanted.is_known() && path.is_sound()).map(|path| path.0);
            let Some(keys) = wanted.field_for(heading).or_else(as_written) else { continue };
            let cells = rows.iter().filter_map(|row| Some(row.get(&place)?.text())).filter(|cell| *cell != heading);
            by_place
                .insert(place, Column { holds: wanted.holds(&keys, &Vec::from_iter(cells)), field: FieldPath(keys) });
        }
        let named = by_place.iter().filter_map(|(place, column)| Some((headings.get(place)?.text(), &column.field)));
        let nesting = Nesting::of(&Vec::from_iter(named)).map_err(|why| unreadable(file, why))?;
        let lacking =
            wanted.fields.iter().filter(|field| by_place.values().all(|column| !is_like(&column.field.0, field)));
        let mut notes =
            Vec::from_iter(lacking.map(|field| format!("no column is `{}`, so every scope lacks it", field.join("."))));
        notes.sort();
        notes.dedup();
        let last_heading = headings.keys().last().copied().unwrap_or_default();
        Ok(Self {
            file,
            by_place,
            nesting,
            last_heading,
            notation: Notation { may_group_with_points: has_semicolons.into() },
            notes,
        })
    }

    /// Gives `take` a row's scope, unless the row has none.
    pub(super) fn read(
        &mut self,
        row: u32,
        line: &Line,
        take: &mut dyn FnMut(u32, &str) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let cells =
            Vec::from_iter(self.by_place.iter().filter_map(|(place, column)| Some((*place, column, line.get(place)?))));
        let is_heading = |(_, column, cell): &(u32, &Column, &Content)| {
            FieldPath::parse(cell.text())
                .is_some_and(|path| path.0.len() == column.field.0.len() && is_like(&path.0, &column.field.0))
        };
        // Files that were joined have their headings again.
        if cells.is_empty() || cells.len() == self.by_place.len() && cells.iter().all(is_heading) {
            return Ok(());
        } else if line
            .values()
            .next()
            .is_some_and(|first| TOTALS.contains(&&*bare_name(first.text().trim_end_matches(':'))))
        {
            let note = "a row of totals is left out".to_owned();
            self.notes.extend((!self.notes.contains(&note)).then_some(note));
            return Ok(());
        } else if let Some((place, _)) = line.range(self.last_heading + 1..).next() {
            return Err(self.mistake(
                (row, *place),
                "lies beyond the last heading; in a CSV file, a cell that has the separator needs quotes",
            ));
        }
        let mut scope = Value::Null;
        for (place, column, cell) in cells {
            let value = self
                .value(cell, column.holds)
                .map_err(|why| self.mistake((row, place), format!("`{}` {why}", excerpt(cell.text()))))?;
            self.nesting.put(&mut scope, &column.field, value);
        }
        take(row, &scope.to_string())
    }

    fn mistake(&self, (row, column): (u32, u32), why: impl std::fmt::Display) -> Error {
        let spot = Spot { sheet: 0, row, column };
        let mut place = Place::in_file(self.file);
        (place.cell, place.row) = (Some(spot.to_string()), Some(row));
        Error::input(format!("`{}`, cell {spot}: {why}", self.file)).at(place)
    }

    fn value(&self, cell: &Content, holds: Holds) -> Result<Value, String> {
        let number = |text: &str| json::parse(text).map_err(|why| why.message);
        match cell.check().map_err(|why| why.to_string())? {
            Content::Formula(formula) => {
                let unknown =
                    "is a formula whose result the workbook does not hold; open it in a spreadsheet, and save it";
                self.value(formula.stored.as_ref().ok_or(unknown)?, holds)
            }
            cell if holds == Holds::Text => Ok(cell.text().into()),
            cell if holds == Holds::Truths
                && let Some(truth) = yes_or_no(cell.text()) =>
            {
                Ok(truth.into())
            }
            Content::Number(text) => number(text),
            cell if cell.text().starts_with(['[', '{'])
                && let Ok(value) = json::parse(cell.text()) =>
            {
                Ok(value)
            }
            cell => match self.notation.value(cell.text()).map_err(|why| why.to_string())? {
                values::Value::Null => Ok(Value::Null),
                values::Value::Boolean(boolean) => Ok(boolean.into()),
                values::Value::Number(own) => number(&own.to_string()),
                values::Value::Quoted(text) => Ok(text.into()),
                values::Value::Date(_) | values::Value::Word(_) => Ok(cell.text().into()),
            },
        }
    }
}
