//! One of two tables that are compared.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use super::region::{Boxes, Region, Relation, Zone};
use super::search::{Effort, TooHard};
use super::sieve::Sieve;
use crate::cells::Axes;
use crate::set::Set;
use crate::table::{DEFAULT_TAG, Hit, Output, Table};

/// What a table gives for a scope.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Answer {
    /// The numbers of the rows that decide.
    pub rows: Vec<u32>,
    /// Their tags, or the default.
    pub tags: Vec<String>,
    /// What is given in place of tags if a value is asked for, as JSON.
    pub value: String,
}

/// The places of the rows that decide, or `None` if the call fails.
pub(super) type Outcome = Option<Vec<usize>>;

/// An answer without what makes no difference: the order of tags and of columns, and which row it came from.
pub(super) type Gist<'a> = (BTreeSet<&'a str>, Vec<BTreeMap<&'a str, &'a Output>>);

pub(super) struct Side<'a> {
    pub(super) table: &'a Table,
    pub(super) rows: &'a [Boxes],
    stops: Sieve<'a>,
}

impl<'a> Side<'a> {
    pub(super) fn new(table: &'a Table, rows: &'a [Boxes], axes: &Axes) -> Self {
        Self { table, rows, stops: Sieve::new(axes, rows.iter().map(|row| &row.stops).collect()) }
    }

    pub(super) fn is_first_hit(&self) -> bool {
        self.table.hit == Hit::First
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

    fn tags(&self, rows: &[usize]) -> impl Iterator<Item = &'a str> {
        let own = rows.iter().flat_map(|row| &self.table.rows[*row].tags).map(String::as_str);
        own.chain(rows.is_empty().then_some(DEFAULT_TAG))
    }

    pub(super) fn gist(&self, rows: &[usize]) -> Gist<'a> {
        let outputs = |row: &usize| -> BTreeMap<_, _> {
            let named = self.table.outputs.iter().zip(&self.table.rows[*row].outputs);
            named.filter_map(|(name, output)| Some((name.as_str(), output.as_ref()?))).collect()
        };
        (self.tags(rows).collect(), rows.iter().map(outputs).filter(|own| !own.is_empty()).collect())
    }

    pub(super) fn answer(&self, rows: &[usize]) -> Answer {
        let mut values: Vec<_> = rows.iter().map(|row| self.table.value_of(&self.table.rows[*row])).collect();
        let value = match self.table.hit {
            Hit::First => values.pop().unwrap_or_else(|| format!(r#"{{"tags":["{DEFAULT_TAG}"]}}"#)),
            _ => format!("[{}]", values.join(",")),
        };
        let tags = IndexSet::<_>::from_iter(self.tags(rows)).into_iter().map(str::to_owned).collect();
        Answer { rows: rows.iter().map(|row| self.table.rows[*row].number).collect(), tags, value }
    }
}
