//! One of two tables that are compared.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use pointsman_table_lang::book::{DEFAULT_TAG, Row, Table};
use pointsman_table_lang::set::Set;

use super::formulas;
use super::region::{Boxes, Region, Relation, Zone};
use super::search::{Effort, TooHard};
use super::sieve::Sieve;
use super::stages::{Given, Stages};
use super::topics::{Axes, Identity};

/// What a table gives for a scope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    /// The numbers of the rows that decide.
    pub rows: Vec<u32>,
    /// Their tags, or the default.
    pub tags: Vec<String>,
    /// What is given in place of tags if a value is asked for, as JSON. A formula stands there as its text.
    pub value: String,
}

/// The places of the rows that decide, or `None` if the call fails.
pub(super) type Outcome = Option<Vec<usize>>;

/// An answer without what makes no difference: the order of tags and of columns, and which row it came from.
pub(super) type Gist<'a> = (BTreeSet<&'a str>, BTreeSet<Identity>, Vec<Vec<(&'a str, Given<'a>)>>);

pub(super) struct Side<'a> {
    stages: &'a Stages<'a>,
    table: &'a Table,
    /// First come the regions in which an earlier sheet fails, as rows that fail, and then the table's own rows.
    pub(super) rows: &'a [Boxes],
    pub(super) stops: Sieve<'a>,
}

impl<'a> Side<'a> {
    pub(super) fn new(stages: &'a Stages<'a>, stage: usize, rows: &'a [Boxes], axes: &Axes) -> Self {
        let stops = Sieve::new(axes, rows.iter().map(|row| &row.stops).collect());
        Self { stages, table: &stages.book.tables[stage], rows, stops }
    }

    pub(super) fn is_first_hit(&self) -> bool {
        !self.table.takes_all
    }

    /// Keeps the rows that may have a part in some answer within a zone.
    pub(super) fn sift(&self, rows: &mut Vec<usize>, zone: &Zone) {
        rows.retain(|row| self.rows[*row].stops.meets(zone));
        if self.is_first_hit()
            && let Some(last) = rows.iter().position(|row| self.rows[*row].stops.covers(zone))
        {
            rows.truncate(last + 1);
        }
    }

    /// An axis and a set there that tell some scopes of a zone from others, for this row.
    pub(super) fn cut_by(&self, row: usize, zone: &Zone) -> Option<(usize, &'a Set)> {
        let Boxes { stops, fits } = &self.rows[row];
        [stops, fits].into_iter().find_map(|region| match region.relation(zone) {
            Relation::Cuts { axis, set, .. } => Some((axis, set)),
            _ => None,
        })
    }

    /// What the sifted rows give, if that is the same for all of a zone.
    pub(super) fn outcome(&self, rows: &[usize], zone: &Zone) -> Option<Outcome> {
        let tried = &rows[..if self.is_first_hit() { rows.len().min(1) } else { rows.len() }];
        let mut boxes = tried.iter().map(|row| &self.rows[*row]);
        if boxes.clone().any(|own| own.stops.covers(zone) && !own.fits.meets(zone)) {
            return Some(None);
        }
        boxes.all(|own| own.fits.covers(zone)).then(|| Some(tried.to_vec()))
    }

    /// The regions in a zone where other rows than these have a say.
    pub(super) fn rivals(&self, rows: &[usize], zone: &Zone, effort: &Effort) -> Result<Vec<&'a Region>, TooHard> {
        let count = rows.first().filter(|_| self.is_first_hit()).map_or(self.rows.len(), |first| *first);
        let mut places = self.stops.meeting(zone, count, effort)?;
        places.retain(|place| rows.binary_search(place).is_err());
        Ok(self.stops.at(&places))
    }

    fn own(&self, rows: &[usize]) -> impl Iterator<Item = &'a Row> {
        let (table, before) = (self.table, self.rows.len() - self.table.rows.len());
        rows.iter().filter_map(move |row| table.rows.get(row.checked_sub(before)?))
    }

    fn tags(&self, rows: &[usize]) -> impl Iterator<Item = &'a str> {
        self.own(rows).flat_map(|row| &row.tags).map(String::as_str).chain(rows.is_empty().then_some(DEFAULT_TAG))
    }

    pub(super) fn gist(&self, rows: &[usize]) -> Gist<'a> {
        let outputs = |row: &'a Row| {
            let named = self.table.outputs.iter().zip(&row.outputs);
            let mut all =
                Vec::from_iter(named.filter_map(|(name, own)| Some((name.as_str(), self.stages.given(own.as_ref()?)))));
            all.sort_unstable_by_key(|(name, _)| *name);
            all
        };
        let choices = self.own(rows).filter_map(|row| row.choice).map(|id| self.stages.identity(id));
        (
            self.tags(rows).collect(),
            choices.collect(),
            self.own(rows).map(outputs).filter(|own| !own.is_empty()).collect(),
        )
    }

    pub(super) fn answer(&self, rows: &[usize]) -> Answer {
        let shown = |id| format!("={}", formulas::shown(self.stages.book, id));
        let value = |row: &Row| {
            let outputs = row.outputs.iter().map(|own| {
                Some(own.as_ref()?.json().unwrap_or_else(|id| serde_json::Value::from(shown(id)).to_string()))
            });
            self.table.value_of(&row.choice.map_or_else(|| row.tags.clone(), |id| vec![shown(id)]), outputs)
        };
        Answer {
            rows: self.own(rows).map(|row| row.number).collect(),
            tags: IndexSet::<_>::from_iter(self.tags(rows)).into_iter().map(str::to_owned).collect(),
            value: self.table.joined(self.own(rows).map(value).collect()),
        }
    }
}
