//! Finds the parts of a zone that no region covers, or proves that there are none.
//!
//! The problem is as hard as satisfiability, and is solved like that: take off what must go, then split and repeat.

use std::cell::Cell;
use std::ops::ControlFlow;

use pointsman_base::{pace, room};

use super::region::{Region, Relation, Zone};
use pointsman_table_lang::set::{Atom, Set};

/// A region that covers this much of a zone is worth cutting out whole.
const LARGE_SHARE: f64 = 1.0 / 16.0;

/// On a host, a proof lets other work have the core after this many steps, and its tenant pays for them.
const STRETCH: u64 = 1 << 16;
const FUEL_PER_STEP: u64 = 20;

/// It is counted in steps, not time, so that a table gets the same verdict on every machine.
pub(super) struct Effort(Cell<u64>);

/// The effort is used up, and nothing is proved.
#[derive(Debug, Clone, Copy)]
pub(super) struct TooHard;

impl Effort {
    pub(super) fn for_rows(rows: usize) -> Self {
        Self(Cell::new(50_000_000 + 10_000 * rows as u64))
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), TooHard> {
        let left = self.0.get().checked_sub(steps as u64);
        let stretches = self.0.replace(left.unwrap_or(0)) / STRETCH - left.unwrap_or(0) / STRETCH;
        if stretches > 0 {
            pace::give_way();
            room::spend(stretches * STRETCH * FUEL_PER_STEP).map_err(|_| TooHard)?;
        }
        left.map(drop).ok_or(TooHard)
    }

    /// Spends the effort of looking at a zone and so many regions once.
    pub(super) fn spend_on(&self, zone: &Zone, regions: usize) -> Result<(), TooHard> {
        let runs: usize = zone.iter().map(|set| set.runs().len()).sum();
        self.spend(10 * zone.len() + runs + regions * zone.len().div_ceil(8))
    }

    pub(super) fn uncovered(&self, zone: Zone, regions: Vec<&Region>) -> Result<Option<Zone>, TooHard> {
        let mut found = None;
        self.each_uncovered(zone, regions, |zone| {
            found = Some(zone);
            Ok(ControlFlow::Break(()))
        })?;
        Ok(found)
    }

    /// The zones that it visits do not overlap, and together are all that is uncovered.
    pub(super) fn each_uncovered(
        &self,
        zone: Zone,
        regions: Vec<&Region>,
        mut visit: impl FnMut(Zone) -> Result<ControlFlow<()>, TooHard>,
    ) -> Result<(), TooHard> {
        let mut pending = vec![(zone, regions)];
        while let Some((mut zone, mut regions)) = pending.pop() {
            if !self.narrow(&mut zone, &mut regions)? {
                continue;
            }
            let Some((axis, set)) = best_split(&zone, &regions) else {
                if visit(zone)?.is_break() {
                    break;
                }
                continue;
            };
            let [inside, outside] = halves(zone, axis, &set);
            pending.extend([(inside, regions.clone()), (outside, regions)]);
        }
        Ok(())
    }

    /// Takes off the slices of a zone that single regions cover, and keeps the regions that still cut it. A region
    /// covers a slice if it falls short on only one axis. It returns false if nothing is left of the zone.
    pub(super) fn narrow(&self, zone: &mut Zone, regions: &mut Vec<&Region>) -> Result<bool, TooHard> {
        loop {
            self.spend_on(zone, regions.len())?;
            let mut slices = Vec::new();
            let mut cutting = Vec::new();
            for region in regions.iter() {
                match region.relation(zone) {
                    Relation::Apart => {}
                    Relation::Covers => return Ok(false),
                    Relation::Cuts { axes: 1, axis, set } => slices.push((axis, set)),
                    Relation::Cuts { .. } => cutting.push(*region),
                }
            }
            *regions = cutting;
            if slices.is_empty() {
                return Ok(true);
            }
            slices.sort_by_key(|(axis, _)| *axis);
            for same in slices.chunk_by(|left, right| left.0 == right.0) {
                let set = &mut zone[same[0].0];
                *set = set.minus(&Set::of(same.iter().flat_map(|(_, own)| own.shared(set))));
                if set.is_empty() {
                    return Ok(false);
                }
            }
        }
    }

    /// Grows a zone that no region meets, one axis after another, for as long as that holds. `keep` chooses from
    /// what is free on an axis.
    pub(super) fn widen(
        &self,
        mut zone: Zone,
        bounds: &Zone,
        regions: &[&Region],
        keep: impl Fn(usize, &Set, Set) -> Set,
    ) -> Result<Zone, TooHard> {
        for axis in 0..zone.len() {
            self.spend_on(bounds, regions.len())?;
            let is_in_line =
                |region: &&&Region| region.0.iter().all(|(own, set)| *own == axis || set.meets(&zone[*own]));
            let taken = Set::union(regions.iter().filter(is_in_line).filter_map(|region| region.set_on(axis)));
            zone[axis] = keep(axis, &zone[axis], bounds[axis].minus(&taken));
        }
        Ok(zone)
    }
}

/// Splits a zone into its part within a set on one axis, and the rest.
pub(super) fn halves(mut zone: Zone, axis: usize, set: &Set) -> [Zone; 2] {
    let mut inside = zone.clone();
    inside[axis] = zone[axis].and(set);
    zone[axis] = zone[axis].minus(set);
    [inside, zone]
}

/// The best axis and set to split a zone by, given regions that each cut it. It gives `None` if there is no region.
fn best_split(zone: &Zone, regions: &[&Region]) -> Option<(usize, Set)> {
    let sizes: Vec<_> = zone.iter().map(Set::len).collect();
    let mut votes = vec![0; zone.len()];
    let mut largest: Option<(f64, _)> = None;
    for region in regions {
        let mut share = 1.0;
        let mut narrowest: Option<(f64, _, _)> = None;
        for (axis, set) in &region.0 {
            let shared: Atom = set.shared(&zone[*axis]).map(|run| run.end - run.start).sum();
            let own = f64::from(shared) / f64::from(sizes[*axis]);
            share *= own;
            if shared < sizes[*axis] {
                votes[*axis] += 1;
                narrowest = narrowest.filter(|(least, ..)| *least <= own).or(Some((own, *axis, set)));
            }
        }
        largest = largest.filter(|(most, _)| *most >= share).or(Some((share, narrowest?)));
    }
    let (share, (_, axis, set)) = largest?;
    if share >= LARGE_SHARE {
        return Some((axis, Set::clone(set)));
    }
    let axis = (0..zone.len()).max_by_key(|axis| votes[*axis])?;
    Some((axis, upper_half(&zone[axis], regions.iter().filter_map(|region| region.set_on(axis)))))
}

/// The atoms from the middle one of the places where these sets cut another. At least one must.
pub(super) fn upper_half<'a>(whole: &Set, sets: impl Iterator<Item = &'a Set>) -> Set {
    let hull = whole.hull();
    let edges = sets.flat_map(|set| set.within(hull.clone())).flat_map(|run| [run.start, run.end]);
    let mut edges: Vec<_> = edges.filter(|edge| hull.start < *edge && *edge < hull.end).collect();
    let middle = edges.len() / 2;
    Set::run(*edges.select_nth_unstable(middle).1..hull.end)
}
