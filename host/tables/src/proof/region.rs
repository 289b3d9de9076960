//! Boxes of atoms.

use std::rc::Rc;

use pointsman_table_lang::cells::Cells;
use pointsman_table_lang::set::Set;

/// A set for each axis, none of them empty. It stands for every scope that has one atom from each.
pub(super) type Zone = Vec<Set>;

/// Like a zone, but it leaves out the axes that it does not narrow. The others rise.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Region(pub(super) Vec<(usize, Rc<Set>)>);

/// How a region lies to a zone.
#[derive(Clone, Copy)]
pub(super) enum Relation<'a> {
    Apart,
    Covers,
    /// It covers a part. On `axes` axes it falls short, of which this is the first.
    Cuts {
        axes: usize,
        axis: usize,
        set: &'a Set,
    },
}

impl Region {
    pub(super) fn of(sets: impl IntoIterator<Item = (usize, Set)>) -> Self {
        let mut sets: Vec<_> = sets.into_iter().map(|(axis, set)| (axis, Rc::new(set))).collect();
        sets.sort_by_key(|(axis, _)| *axis);
        Self(sets)
    }

    pub(super) fn relation(&self, zone: &Zone) -> Relation<'_> {
        let mut relation = Relation::Covers;
        for (axis, set) in &self.0 {
            if set.covers(&zone[*axis]) {
                continue;
            }
            match &mut relation {
                _ if !set.meets(&zone[*axis]) => return Relation::Apart,
                Relation::Cuts { axes, .. } => *axes += 1,
                _ => relation = Relation::Cuts { axes: 1, axis: *axis, set },
            }
        }
        relation
    }

    pub(super) fn meets(&self, zone: &Zone) -> bool {
        self.0.iter().all(|(axis, set)| set.meets(&zone[*axis]))
    }

    pub(super) fn covers(&self, zone: &Zone) -> bool {
        self.0.iter().all(|(axis, set)| set.covers(&zone[*axis]))
    }

    pub(super) fn set_on(&self, axis: usize) -> Option<&Set> {
        self.0.iter().find(|(own, _)| *own == axis).map(|(_, set)| &**set)
    }

    /// The part of a zone that lies in it, if any does.
    pub(super) fn within(&self, zone: &Zone) -> Option<Zone> {
        let mut zone = self.meets(zone).then(|| zone.clone())?;
        self.0.iter().for_each(|(axis, set)| zone[*axis] = zone[*axis].and(set));
        Some(zone)
    }

    /// The part that two regions share, if there is any.
    pub(super) fn and(&self, other: &Self) -> Option<Self> {
        let mut sets = self.0.clone();
        for (axis, set) in &other.0 {
            match sets.binary_search_by_key(axis, |(own, _)| *own) {
                Ok(place) => sets[place].1 = Rc::new(sets[place].1.and(set)),
                Err(place) => sets.insert(place, (*axis, Rc::clone(set))),
            }
        }
        sets.iter().all(|(_, set)| !set.is_empty()).then_some(Self(sets))
    }
}

/// A spreadsheet's row, as regions of scopes.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Boxes {
    pub(super) fits: Region,
    /// Where no cell rules it out, so that it either fits or fails.
    pub(super) stops: Region,
}

impl Boxes {
    pub(super) fn of_rows(cells: &Cells) -> Vec<Self> {
        let sets: Vec<_> =
            cells.judged.iter().map(|(axis, own)| (*axis, [own.holds.clone(), own.admits()].map(Rc::new))).collect();
        let region = |row: &[usize], which: usize| {
            Region(row.iter().map(|cell| &sets[*cell]).map(|(axis, both)| (*axis, Rc::clone(&both[which]))).collect())
        };
        cells.rows.iter().map(|row| Self { fits: region(row, 0), stops: region(row, 1) }).collect()
    }

    /// How many sets the regions of `fails` have together.
    pub(super) fn size_of_fails(&self) -> usize {
        self.fits.0.iter().zip(&self.stops.0).filter(|(holds, admits)| holds != admits).count() * self.stops.0.len()
    }

    /// The parts of a zone in which the row fails, with one for each cell that fails there.
    pub(super) fn failing_in(&self, zone: &Zone) -> impl Iterator<Item = Zone> {
        self.stops.within(zone).into_iter().flat_map(|zone| {
            self.fits.0.iter().filter_map(move |(axis, holds)| {
                let failing = (!holds.covers(&zone[*axis])).then(|| zone[*axis].minus(holds))?;
                Some([&zone[..*axis], &[failing], &zone[axis + 1..]].concat())
            })
        })
    }

    /// Where the row fails, with one region for each cell that can fail.
    pub(super) fn fails(&self) -> impl Iterator<Item = Region> {
        let cells = self.fits.0.iter().zip(&self.stops.0).filter(|(holds, admits)| holds != admits);
        cells.filter_map(|((axis, holds), (_, admits))| self.stops.and(&Region::of([(*axis, admits.minus(holds))])))
    }
}
