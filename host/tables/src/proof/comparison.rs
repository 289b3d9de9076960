//! The scopes for which two tables answer differently.
//!
//! All scopes are split until each table has one answer for a part, or until the rows that are left of them are alike.

use std::collections::{BTreeMap, HashMap, VecDeque};

use indexmap::IndexSet;
use pointsman_table_lang::set::Set;
use serde_json::Value;

use super::region::{Region, Zone};
use super::scopes::Scopes;
use super::search::{Effort, TooHard, halves, upper_half};
use super::side::{Answer, Outcome, Side};

/// It keeps the list of changes within reason.
const STEPS_FOR_A_CHANGE: usize = 2_000;
const FEW_ROWS: usize = 16;

/// One kind of scope whose answer changes: those that pass from the same rows to the same rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The earlier sheet whose answer this is, if it is not the last one's. A formula reads that answer, so what it
    /// means for the last sheet cannot be proved.
    pub sheet: Option<String>,
    /// Which scopes these are, in words.
    pub scopes: String,
    /// One of those scopes, unless it depends on a formula which they are.
    pub example: Option<Value>,
    /// The answers before and after. `None` is an error, as a row would test a value that is missing or of another
    /// kind.
    pub answers: [Option<Answer>; 2],
}

/// How two tables differ.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Difference {
    /// The changes, in the order of the old table's sheets and rows.
    pub changes: Vec<Change>,
    /// This is false if it was too hard to prove that there are no other changes.
    pub is_complete: bool,
}

struct Comparison<'a> {
    scopes: &'a Scopes<'a>,
    sides: [Side<'a>; 2],
    /// A number for each row of each table. Two rows have the same number if there is no need to tell them apart.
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

pub(super) fn compare<'a>(scopes: &'a Scopes<'a>, sides: [Side<'a>; 2]) -> Difference {
    let mut known = IndexSet::new();
    let tests = sides.each_ref().map(|side| Vec::from_iter(side.rows.iter().map(|row| known.insert_full(row).0)));
    let mut known = IndexSet::new();
    let likeness = [0, 1].map(|side| {
        let own = tests[side].iter().enumerate().map(|(row, tests)| (*tests, sides[side].gist(&[row])));
        own.map(|row| known.insert_full(row).0).collect()
    });
    let rows = sides[0].rows.len() + sides[1].rows.len();
    let mut comparison = Comparison { scopes, sides, likeness, effort: Effort::for_rows(rows), found: BTreeMap::new() };
    let is_complete = comparison.search_all(&partners(&tests)).is_ok();
    // What was found is described even if the search gave up.
    let effort = Effort::for_rows(rows);
    let changes: Vec<_> =
        comparison.found.iter().filter_map(|(kind, zones)| comparison.change(kind, zones, &effort).ok()).collect();
    Difference { is_complete: is_complete && changes.len() == comparison.found.len(), changes }
}

/// Pairs many old rows with new ones, so that the pairs are in order in both tables. Rows with the same number come
/// first, and then those that lie between two such pairs.
fn partners(numbers: &[Vec<usize>; 2]) -> Vec<[usize; 2]> {
    let (mut all, mut ends) = (Vec::new(), [numbers[0].len(), numbers[1].len()]);
    for pair in same_in_order(numbers).into_iter().map(Some).chain([None]) {
        let starts = pair.map_or([0, 0], |pair| pair.map(|row| row + 1));
        all.extend((starts[0]..ends[0]).zip(starts[1]..ends[1]).map(<[usize; 2]>::from).chain(pair));
        ends = pair.unwrap_or_default();
    }
    all.sort_unstable();
    all
}

/// The longest chain of pairs with the same number that rises in both tables, from its end to its start.
fn same_in_order([old, new]: &[Vec<usize>; 2]) -> Vec<[usize; 2]> {
    let mut places = HashMap::<usize, VecDeque<usize>>::new();
    new.iter().enumerate().for_each(|(row, number)| places.entry(*number).or_default().push_back(row));
    let pairs = Vec::from_iter(
        old.iter().enumerate().filter_map(|(row, number)| Some([row, places.get_mut(number)?.pop_front()?])),
    );
    // For each length, `ends` has the last pair of the rising chain of that length that ends lowest.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (at, [_, row]) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end][1] < *row);
        before.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        if length == ends.len() { ends.push(at) } else { ends[length] = at }
    }
    std::iter::successors(ends.last().copied(), |at| before[*at]).map(|at| pairs[at]).collect()
}

impl<'a> Comparison<'a> {
    /// An edit to a row matters only in a small part of all scopes, which few other rows reach. So those parts are
    /// searched first, and then the row counts as unchanged.
    fn search_all(&mut self, partners: &[[usize; 2]]) -> Result<(), TooHard> {
        let is_same_hit = self.sides[0].is_first_hit() == self.sides[1].is_first_hit();
        for (number, pair) in (usize::MAX / 2..).zip(partners).filter(|_| is_same_hit) {
            if self.likeness[0][pair[0]] == self.likeness[1][pair[1]] {
                continue;
            }
            let Some(zones) = self.where_they_differ(*pair) else { continue };
            for zone in zones {
                let [old, new] =
                    self.sides.each_ref().map(|side| side.stops.meeting(&zone, side.rows.len(), &self.effort));
                self.search(Part { zone, rows: [old?, new?], agreed: Vec::new() })?;
            }
            // A number of their own keeps these from passing for other rows that are like one of them.
            (self.likeness[0][pair[0]], self.likeness[1][pair[1]]) = (number, number);
        }
        let rows = self.sides.each_ref().map(|side| (0..side.rows.len()).collect());
        self.search(Part { zone: self.scopes.all.clone(), rows, agreed: Vec::new() })
    }

    /// The zones outside which two rows do the same, unless their tests differ on several axes.
    fn where_they_differ(&self, pair: [usize; 2]) -> Option<Vec<Zone>> {
        let all = &self.scopes.all;
        let rows = [0, 1].map(|side| &self.sides[side].rows[pair[side]]);
        let sets = |region: &Region| {
            Vec::from_iter(
                all.iter().enumerate().map(|(axis, own)| region.set_on(axis).map_or(own.clone(), |set| set.and(own))),
            )
        };
        let ([old_fits, new_fits], [old, new]) = (rows.map(|row| sets(&row.fits)), rows.map(|row| sets(&row.stops)));
        let unshared = |left: &Set, right: &Set| left.or(right).minus(&left.and(right));
        let changed = (0..all.len())
            .map(|axis| (axis, unshared(&old[axis], &new[axis]).or(&unshared(&old_fits[axis], &new_fits[axis]))));
        let mut zones = match Vec::from_iter(changed.filter(|(_, set)| !set.is_empty()))[..] {
            [] => Vec::new(),
            [(axis, ref set)] => vec![[&old[..axis], std::slice::from_ref(set), &old[axis + 1..]].concat()],
            _ => return None,
        };
        zones.extend((self.sides[0].gist(&pair[..1]) != self.sides[1].gist(&pair[1..])).then_some(old_fits));
        zones.retain(|zone: &Zone| zone.iter().all(|set| !set.is_empty()));
        Some(zones)
    }

    fn search(&mut self, whole: Part<'a>) -> Result<(), TooHard> {
        let mut pending = vec![whole];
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
        if old.is_first_hit() == new.is_first_hit() && rows.iter().all(|own| own.len() == first) {
            return false;
        }
        let known = agreed.len();
        if old.is_first_hit() && new.is_first_hit() {
            let [own, other] = rows;
            for (own, other) in own.drain(..first).zip(other.drain(..first)) {
                let [own, other] = [&old.rows[own].stops, &new.rows[other].stops];
                // Two rows that count as alike may differ where the search has been already.
                agreed.extend([own].into_iter().chain((own != other).then_some(other)));
            }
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
        let (lead, zone) =
            self.widest(outcomes, point, found_in, effort).unwrap_or_else(|TooHard| ("for instance ", point.clone()));
        Ok(Change {
            sheet: None,
            scopes: format!("{lead}{}", self.scopes.describe(&zone)),
            example: self.scopes.example_in(point, &zone)?,
            answers: [0, 1].map(|side| outcomes[side].as_ref().map(|rows| self.sides[side].answer(rows))),
        })
    }

    /// The widest zone around the point that holds only such scopes, and the words that say if there are more of them.
    fn widest(
        &self,
        outcomes: &[Outcome; 2],
        point: &Zone,
        found_in: &Zone,
        effort: &Effort,
    ) -> Result<(&'static str, Zone), TooHard> {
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
        Ok((if is_all { "" } else { "for instance " }, zone))
    }
}
