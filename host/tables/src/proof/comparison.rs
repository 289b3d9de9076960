//! The scopes for which two tables answer differently.
//!
//! All scopes are split until each table has one answer for a part, or until the rows that are left of them are alike.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use pointsman_table_lang::set::Set;
use serde_json::Value;

use super::pairs::partners;
use super::region::{Region, Zone};
use super::scopes::Scopes;
use super::search::{Effort, TooHard, halves, upper_half};
use super::side::{Answer, Outcome, Side};

/// It keeps the list of changes within reason.
const STEPS_FOR_A_CHANGE: usize = 2_000;
const FEW_ROWS: usize = 16;
/// A row fails where fields are missing, and there it meets most others. So the search around one row takes a look at
/// the whole table, and only this many rows get a search of their own.
const MOST_LONE_ROWS: usize = 1_000;
/// The likeness of a row that only one table has, once all its scopes have been searched.
const SEARCHED: usize = usize::MAX;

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
    found: BTreeMap<[Outcome; 2], Sighting<'a>>,
}

/// A point of one kind of change.
struct Sighting<'a> {
    point: Zone,
    /// For a change to or from an error, a zone that is all of that kind, but for what lies in these regions.
    around: Option<(Zone, Vec<&'a Region>)>,
}

struct Part<'a> {
    zone: Zone,
    rows: [Vec<usize>; 2],
    /// Where both tables are known to agree, or the search has been already.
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
        comparison.found.iter().filter_map(|(kind, seen)| comparison.change(kind, seen, &effort).ok()).collect();
    Difference { is_complete: is_complete && changes.len() == comparison.found.len(), changes }
}

impl<'a> Comparison<'a> {
    /// An edit to a row matters only in a small part of all scopes, which few other rows reach. So those parts are
    /// searched first, from the top, and then the row counts as unchanged.
    fn search_all(&mut self, partners: &[[usize; 2]]) -> Result<(), TooHard> {
        let is_same_hit = self.sides[0].is_first_hit() == self.sides[1].is_first_hit();
        let is_alike = |pair: [usize; 2]| self.likeness[0][pair[0]] == self.likeness[1][pair[1]];
        let zones = |pair| if is_alike(pair) { Some(Vec::new()) } else { self.where_they_differ(pair) };
        let pairs = partners.iter().filter_map(|pair| Some((*pair, zones(*pair)?)));
        let pairs = Vec::from_iter(pairs.take_while(|_| is_same_hit));
        let ends = self.sides.each_ref().map(|side| side.rows.len());
        let has_few_lone_rows = is_same_hit && ends[0] + ends[1] - 2 * pairs.len() <= MOST_LONE_ROWS;
        let mut starts = [0, 0];
        for (number, (pair, zones)) in (usize::MAX / 2..).zip(pairs) {
            if has_few_lone_rows {
                self.search_lone_rows(starts, pair)?;
            }
            starts = pair.map(|row| row + 1);
            zones.into_iter().try_for_each(|zone| self.search_in(zone))?;
            if self.likeness[0][pair[0]] != self.likeness[1][pair[1]] {
                // A number of their own keeps these from passing for other rows that are like one of them.
                (self.likeness[0][pair[0]], self.likeness[1][pair[1]]) = (number, number);
            }
        }
        if has_few_lone_rows {
            self.search_lone_rows(starts, ends)?;
        }
        self.search_in(self.scopes.all.clone())
    }

    /// Searches all the scopes of some rows that have no partner.
    fn search_lone_rows(&mut self, starts: [usize; 2], ends: [usize; 2]) -> Result<(), TooHard> {
        for (side, row) in (0..2).flat_map(|side| (starts[side]..ends[side]).map(move |row| (side, row))) {
            if let Some(zone) = self.sides[side].rows[row].stops.within(&self.scopes.all) {
                self.search_in(zone)?;
            }
            self.likeness[side][row] = SEARCHED;
        }
        Ok(())
    }

    fn search_in(&mut self, zone: Zone) -> Result<(), TooHard> {
        let mut part = Part { zone, rows: Default::default(), agreed: Vec::new() };
        for ((side, likeness), rows) in self.sides.iter().zip(&self.likeness).zip(&mut part.rows) {
            let meeting = side.stops.meeting(&part.zone, side.rows.len(), &self.effort)?;
            let searched: Vec<_>;
            (searched, *rows) = meeting.into_iter().partition(|row| likeness[*row] == SEARCHED);
            part.agreed.extend(side.stops.at(&searched));
        }
        self.search(part)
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
            let has_many = |side: usize| self.sides[side].is_first_hit() && part.rows[side].len() > FEW_ROWS;
            match outcomes {
                [Some(old), Some(new)] => self.note([old, new], &part.zone, |_| Ok(part.agreed))?,
                [None, Some(new)] if has_many(0) => self.try_each_row(0, &new, &part)?,
                [Some(old), None] if has_many(1) => self.try_each_row(1, &old, &part)?,
                _ => {
                    let (axis, set) = self.split(&part, outcomes.map(|own| own.is_none())).ok_or(TooHard)?;
                    let [inside, outside] = halves(part.zone, axis, &set);
                    pending.push(Part { zone: outside, rows: part.rows.clone(), agreed: part.agreed.clone() });
                    pending.push(Part { zone: inside, ..part });
                }
            }
        }
        Ok(())
    }

    /// Where the other table has one outcome throughout, a single point is enough for each row of this one. To split
    /// the part until both are settled would trace every row's outline.
    fn try_each_row(&mut self, side: usize, settled: &Outcome, part: &Part<'a>) -> Result<(), TooHard> {
        let beside = |own: Outcome| if side == 0 { [own, settled.clone()] } else { [settled.clone(), own] };
        let rows = self.sides[side].rows;
        for row in &part.rows[side] {
            let fits = rows[*row].fits.within(&part.zone).map(|zone| (Some(vec![*row]), zone));
            let fails = settled.iter().flat_map(|_| rows[*row].failing_in(&part.zone)).map(|zone| (None, zone));
            for (own, zone) in fits.into_iter().chain(fails) {
                self.effort.spend_on(&zone, 1)?;
                self.note(beside(own), &zone, |all| {
                    let stops = &all.sides[side].stops;
                    Ok([&part.agreed[..], &stops.at(&stops.meeting(&zone, *row, &all.effort)?)].concat())
                })?;
            }
        }
        self.note(beside(Some(Vec::new())), &part.zone, |all| {
            Ok([&part.agreed[..], &all.sides[side].stops.at(&part.rows[side])].concat())
        })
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
        // A table with one row left is settled in a few cuts, however many the other has.
        let mut nearly_settled =
            (0..2).filter(|side| is_open[*side] && rows[*side].len() == 1 && rows[1 - side].len() > FEW_ROWS);
        if let Some((axis, set)) = nearly_settled.find_map(|side| self.sides[side].cut_by(rows[side][0], zone)) {
            return Some((axis, set.clone()));
        }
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

    /// Keeps a point of a zone that has these outcomes, as all do that are in none of the regions that `except` gives.
    fn note(
        &mut self,
        outcomes: [Outcome; 2],
        zone: &Zone,
        except: impl FnOnce(&Self) -> Result<Vec<&'a Region>, TooHard>,
    ) -> Result<(), TooHard> {
        let known = self.found.get(&outcomes).map(|seen| self.scopes.usualness(&seen.point));
        let gist = |side: usize| outcomes[side].as_ref().map(|rows| self.sides[side].gist(rows));
        if known >= Some(self.scopes.usualness(zone)) || gist(0) == gist(1) {
            return Ok(());
        }
        let mut except = except(self)?;
        let Some(point) = self.scopes.find_point(zone, &except, &self.effort)? else { return Ok(()) };
        if Some(self.scopes.usualness(&point)) > known {
            self.effort.spend(STEPS_FOR_A_CHANGE)?;
            except.retain(|region| region.meets(zone));
            let around = outcomes.contains(&None).then(|| (zone.clone(), except));
            self.found.insert(outcomes, Sighting { point, around });
        }
        Ok(())
    }

    fn change(
        &self,
        outcomes: &[Outcome; 2],
        seen @ Sighting { point, .. }: &Sighting,
        effort: &Effort,
    ) -> Result<Change, TooHard> {
        let (lead, zone) =
            self.widest(outcomes, seen, effort).unwrap_or_else(|TooHard| ("for instance ", point.clone()));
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
        Sighting { point, around }: &Sighting,
        effort: &Effort,
    ) -> Result<(&'static str, Zone), TooHard> {
        let (mut bounds, mut rivals) = around.clone().unwrap_or_else(|| (self.scopes.all.clone(), Vec::new()));
        let deciding = || self.sides.iter().zip(outcomes).filter_map(|(side, rows)| Some((side, rows.as_ref()?)));
        for (side, rows) in deciding() {
            bounds = rows.iter().try_fold(bounds, |zone, row| side.rows[*row].fits.within(&zone)).ok_or(TooHard)?;
        }
        rivals.extend(&self.scopes.impossible);
        for (side, rows) in deciding() {
            rivals.extend(side.rivals(rows, &bounds, effort)?);
        }
        let zone = effort.widen(point.clone(), &bounds, &rivals, |_, _, free| free)?;
        let region = Region::of(zone.iter().cloned().enumerate());
        rivals.push(&region);
        let is_all = around.is_none() && effort.uncovered(bounds, rivals)?.is_none();
        Ok((if is_all { "" } else { "for instance " }, zone))
    }
}
