//! The scopes for which two tables answer differently.
//!
//! All scopes are split until each table has one answer for a part, or until the rows that are left of them are alike.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use pointsman_contract::shape::Shape;
use serde_json::Value;

use super::region::{Boxes, Region, Zone};
use super::scopes::{Scopes, axes_for};
use super::search::{Effort, TooHard, halves, upper_half};
use super::side::{Answer, Outcome, Side};
use crate::cells::Tests;
use crate::set::Set;
use crate::table::Table;

/// It keeps the list of changes within reason.
const STEPS_FOR_A_CHANGE: usize = 2_000;
const FEW_ROWS: usize = 16;

/// One kind of scope whose answer changes: those that pass from the same rows to the same rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// Which scopes these are, in words.
    pub scopes: String,
    /// One of those scopes.
    pub example: Value,
    /// The answers before and after. `None` is an error, as a row would compare a value that is missing or of another
    /// kind.
    pub answers: [Option<Answer>; 2],
}

/// How two tables differ.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Difference {
    /// The changes, in the order of the old table's rows.
    pub changes: Vec<Change>,
    /// This is false if it was too hard to prove that there are no other changes.
    pub is_complete: bool,
}

struct Comparison<'a> {
    scopes: &'a Scopes<'a>,
    sides: [Side<'a>; 2],
    /// A number for each row of each table. Two rows have the same number if they fit the same scopes, and answer
    /// alike.
    likeness: [Vec<usize>; 2],
    effort: Effort,
    /// A point of each kind, and the zone that it was found in.
    found: BTreeMap<[Outcome; 2], [Zone; 2]>,
}

struct Part<'a> {
    zone: Zone,
    rows: [Vec<usize>; 2],
    /// Where both tables are known to agree.
    agreed: Vec<&'a Region>,
}

impl Table {
    /// What changes if `new` takes its place, for all scopes or for those that fit a schema.
    pub fn diff(&self, new: &Self, schema: Option<&Shape>) -> Difference {
        let mut tests = Tests::new();
        [self, new].into_iter().for_each(|table| table.add_tests(&mut tests));
        let axes = axes_for(tests, schema);
        let Ok(scopes) = Scopes::new(&axes, schema) else { return Difference::default() };
        let rows = [self, new].map(|table| Boxes::of_rows(&table.cells(&axes)));
        let sides = [Side::new(self, &rows[0], &axes), Side::new(new, &rows[1], &axes)];
        let mut known = IndexSet::new();
        let likeness = sides.each_ref().map(|side| {
            let own = side.rows.iter().enumerate().map(|(row, boxes)| (boxes, side.gist(&[row])));
            own.map(|row| known.insert_full(row).0).collect()
        });
        let effort = Effort::for_rows(self.rows.len() + new.rows.len());
        let mut comparison = Comparison { scopes: &scopes, sides, likeness, effort, found: BTreeMap::new() };
        let is_complete = comparison.search().is_ok();
        // What was found is described even if the search gave up.
        let effort = Effort::for_rows(self.rows.len() + new.rows.len());
        let changes: Vec<_> =
            comparison.found.iter().filter_map(|(kind, zones)| comparison.change(kind, zones, &effort).ok()).collect();
        Difference { is_complete: is_complete && changes.len() == comparison.found.len(), changes }
    }
}

impl<'a> Comparison<'a> {
    fn search(&mut self) -> Result<(), TooHard> {
        let rows = self.sides.each_ref().map(|side| (0..side.rows.len()).collect());
        let mut pending = vec![Part { zone: self.scopes.all.clone(), rows, agreed: Vec::new() }];
        while let Some(mut part) = pending.pop() {
            self.effort.spend_on(&part.zone, 2 * (part.rows[0].len() + part.rows[1].len()))?;
            if !self.effort.narrow(&mut part.zone, &mut part.agreed)? || !self.sift(&mut part) {
                continue;
            }
            let outcomes = [0, 1].map(|side| self.sides[side].outcome(&part.rows[side], &part.zone));
            if let [Some(old), Some(new)] = outcomes {
                self.note([old, new], &part)?;
                continue;
            }
            let (axis, set) = self.split(&part, outcomes.map(|own| own.is_none())).ok_or(TooHard)?;
            let [inside, outside] = halves(part.zone, axis, &set);
            pending.push(Part { zone: outside, rows: part.rows.clone(), agreed: part.agreed.clone() });
            pending.push(Part { zone: inside, ..part });
        }
        Ok(())
    }

    /// How many rows are alike at the start of the two lists, and how many more at their end.
    fn alike(&self, rows: &[Vec<usize>; 2]) -> [usize; 2] {
        let [old, new] = [0, 1].map(|side| rows[side].iter().map(move |row| self.likeness[side][*row]));
        let first = old.clone().zip(new.clone()).take_while(|(old, new)| old == new).count();
        [first, old.skip(first).rev().zip(new.skip(first).rev()).take_while(|(old, new)| old == new).count()]
    }

    /// Drops from a part the rows that cannot matter in it. It returns false if the tables agree on all of the part.
    fn sift(&self, Part { zone, rows, agreed }: &mut Part<'a>) -> bool {
        self.sides.iter().zip(&mut *rows).for_each(|(side, rows)| side.sift(rows, zone));
        let [first, _] = self.alike(rows);
        let [old, new] = &self.sides;
        if old.table.hit == new.table.hit && rows.iter().all(|own| own.len() == first) {
            return false;
        }
        let known = agreed.len();
        if old.is_first_hit() && new.is_first_hit() {
            agreed.extend(rows[0].drain(..first).map(|row| &old.rows[row].stops));
            rows[1].drain(..first);
        }
        !agreed[known..].iter().copied().chain(&self.scopes.impossible).any(|region| region.covers(zone))
    }

    /// Along the rows that differ, if any of them still cuts the zone: outside those, the tables agree.
    fn split(&self, Part { zone, rows, .. }: &Part, is_open: [bool; 2]) -> Option<(usize, Set)> {
        let [first, last] = self.alike(rows);
        let differing =
            || (0..2).flat_map(|side| rows[side][first..rows[side].len() - last].iter().map(move |row| (side, *row)));
        let open = (0..2).filter(|side| is_open[*side]).flat_map(|side| rows[side].iter().map(move |row| (side, *row)));
        let (axis, set) = differing().chain(open).find_map(|(side, row)| self.sides[side].cut_by(row, zone))?;
        let others: Vec<_> =
            differing().filter_map(|(side, row)| self.sides[side].rows[row].stops.set_on(axis)).collect();
        // One row at a time would take the square of their number.
        Some((
            axis,
            if others.len() > FEW_ROWS {
                upper_half(&zone[axis], others.into_iter().chain([set]))
            } else {
                set.clone()
            },
        ))
    }

    fn note(&mut self, outcomes: [Outcome; 2], part: &Part) -> Result<(), TooHard> {
        let [old, new] = [0, 1].map(|side| outcomes[side].as_ref().map(|rows| self.sides[side].gist(rows)));
        let known = self.found.get(&outcomes).map(|[point, _]| self.scopes.usualness(point));
        if old == new || known == Some(part.zone.len()) {
            return Ok(());
        }
        let Some(point) = self.scopes.find_point(&part.zone, &part.agreed, &self.effort)? else { return Ok(()) };
        if Some(self.scopes.usualness(&point)) > known {
            self.effort.spend(STEPS_FOR_A_CHANGE)?;
            self.found.insert(outcomes, [point, part.zone.clone()]);
        }
        Ok(())
    }

    fn change(
        &self,
        outcomes: &[Outcome; 2],
        [point, found_in]: &[Zone; 2],
        effort: &Effort,
    ) -> Result<Change, TooHard> {
        let scopes = self.describe(outcomes, point, found_in, effort);
        Ok(Change {
            scopes: scopes.unwrap_or_else(|TooHard| format!("for instance {}", self.scopes.describe(point))),
            example: self.scopes.example(point)?,
            answers: [0, 1].map(|side| outcomes[side].as_ref().map(|rows| self.sides[side].answer(rows))),
        })
    }

    /// Describes the widest zone around the point that holds only such scopes.
    fn describe(
        &self,
        outcomes: &[Outcome; 2],
        point: &Zone,
        found_in: &Zone,
        effort: &Effort,
    ) -> Result<String, TooHard> {
        let fails = outcomes.contains(&None);
        let mut bounds = if fails { found_in.clone() } else { self.scopes.all.clone() };
        let deciding = || self.sides.iter().zip(outcomes).filter_map(|(side, rows)| Some((side, rows.as_ref()?)));
        for (side, rows) in deciding() {
            bounds = rows.iter().try_fold(bounds, |zone, row| side.rows[*row].fits.within(&zone)).ok_or(TooHard)?;
        }
        let mut rivals: Vec<_> = self.scopes.impossible.iter().collect();
        for (side, rows) in deciding() {
            rivals.extend(side.rivals(rows, &bounds, effort)?);
        }
        let zone = effort.widen(point.clone(), &bounds, &rivals, |_, _, free| free)?;
        let region = Region::of(zone.iter().cloned().enumerate());
        rivals.push(&region);
        let is_all = !fails && effort.uncovered(bounds, rivals)?.is_none();
        Ok(format!("{}{}", if is_all { "" } else { "for instance " }, self.scopes.describe(&zone)))
    }
}
