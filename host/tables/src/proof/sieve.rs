//! Finds the regions that meet a zone, without looking at each.

use super::region::{Region, Zone};
use super::search::{Effort, TooHard};
use super::topics::Axes;
use pointsman_table_lang::atoms;
use pointsman_table_lang::set::{Atom, Set};

/// An axis is cut into this many buckets. The atoms that every axis has get one each.
const BUCKETS: usize = 256;
const FIXED: usize = atoms::FIXED as usize;

/// A set of regions, with one bit for each.
type Bits = Vec<u64>;

pub(super) struct Sieve<'a> {
    regions: Vec<&'a Region>,
    axes: Vec<Buckets>,
}

struct Buckets {
    atoms_in_each: usize,
    /// The regions that have an atom of each.
    each: Vec<Bits>,
    /// The regions that narrow this axis at all.
    narrowing: Bits,
}

impl Buckets {
    fn of(&self, set: &Set) -> Set {
        let bucket = |atom: Atom| {
            (atom as usize).checked_sub(FIXED).map_or(atom, |rest| (FIXED + rest / self.atoms_in_each) as Atom)
        };
        Set::of(set.runs().map(|run| bucket(run.start)..bucket(run.end - 1) + 1))
    }
}

impl<'a> Sieve<'a> {
    pub(super) fn new(axes: &Axes, regions: Vec<&'a Region>) -> Self {
        let none = vec![0; regions.len().div_ceil(64)];
        let buckets = |length: usize| Buckets {
            atoms_in_each: length.div_ceil(BUCKETS - FIXED),
            each: vec![none.clone(); length.min(BUCKETS)],
            narrowing: none.clone(),
        };
        let mut axes: Vec<_> = axes.values().map(|axis| buckets(axis.len as usize)).collect();
        for (place, region) in regions.iter().enumerate() {
            let mark = |bits: &mut Bits| bits[place / 64] |= 1 << (place % 64);
            for (axis, set) in &region.0 {
                let buckets = &mut axes[*axis];
                mark(&mut buckets.narrowing);
                buckets.of(set).atoms().for_each(|bucket| mark(&mut buckets.each[bucket as usize]));
            }
        }
        Self { regions, axes }
    }

    /// The places of those among the first `count` that meet it.
    pub(super) fn meeting(&self, zone: &Zone, count: usize, effort: &Effort) -> Result<Vec<usize>, TooHard> {
        let mut left = vec![u64::MAX; count.div_ceil(64)];
        for (buckets, set) in self.axes.iter().zip(zone) {
            let own = buckets.of(set);
            // So wide a set would cost much, and rule out little.
            if own.len() as usize > BUCKETS / 4 {
                continue;
            }
            effort.spend((own.len() as usize + 2) * left.len() / 64)?;
            let mut possible: Bits = buckets.narrowing[..left.len()].iter().map(|bits| !bits).collect();
            for bucket in own.atoms() {
                possible.iter_mut().zip(&buckets.each[bucket as usize]).for_each(|(all, one)| *all |= one);
            }
            left.iter_mut().zip(possible).for_each(|(all, one)| *all &= one);
        }
        let words = left.into_iter().enumerate().filter(|(_, bits)| *bits != 0);
        let places = words
            .flat_map(|(word, bits)| (0..64).filter(move |bit| bits >> bit & 1 == 1).map(move |bit| word * 64 + bit));
        let mut places: Vec<_> = places.take_while(|place| *place < count).collect();
        effort.spend_on(zone, places.len())?;
        places.retain(|place| self.regions[*place].meets(zone));
        Ok(places)
    }

    pub(super) fn at(&self, places: &[usize]) -> Vec<&'a Region> {
        places.iter().map(|place| self.regions[*place]).collect()
    }
}
