//! Sets of atoms.

use std::ops::Range;

use smallvec::SmallVec;

/// The number of an atom on its axis.
pub type Atom = u32;

/// A set of atoms, kept as the rising starts and ends of its runs. No two runs touch, so equal sets are written alike.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Set(Edges);

/// Most sets have a run or two, and a proof makes and compares millions.
type Edges = SmallVec<[Atom; 4]>;

impl Set {
    /// The atoms of these runs, which may overlap.
    pub fn of(runs: impl IntoIterator<Item = Range<Atom>>) -> Self {
        let mut runs: Vec<_> = runs.into_iter().filter(|run| !run.is_empty()).collect();
        runs.sort_unstable_by_key(|run| run.start);
        let mut edges = Edges::new();
        for run in runs {
            match edges.last_mut() {
                Some(end) if *end >= run.start => *end = run.end.max(*end),
                _ => edges.extend([run.start, run.end]),
            }
        }
        Self(edges)
    }

    /// The atoms of one run.
    pub fn run(run: Range<Atom>) -> Self {
        Self::of([run])
    }

    /// These atoms.
    pub fn of_atoms(atoms: impl IntoIterator<Item = Atom>) -> Self {
        Self::of(atoms.into_iter().map(|atom| atom..atom + 1))
    }

    /// The atoms that any of these sets has.
    pub fn union<'a>(sets: impl IntoIterator<Item = &'a Self>) -> Self {
        Self::of(sets.into_iter().flat_map(Self::runs))
    }

    /// Its runs, from the lowest.
    pub fn runs(&self) -> impl ExactSizeIterator<Item = Range<Atom>> {
        self.0.as_chunks().0.iter().map(|[start, end]| *start..*end)
    }

    /// Its atoms, from the lowest.
    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.runs().flatten()
    }

    /// Whether it has no atom.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many atoms it has.
    pub fn len(&self) -> u32 {
        self.runs().map(|run| run.end - run.start).sum()
    }

    /// The range from the set's first atom to its last.
    pub fn hull(&self) -> Range<Atom> {
        self.0.first().zip(self.0.last()).map_or(0..0, |(start, end)| *start..*end)
    }

    /// Odd for an atom that it has.
    fn edges_up_to(&self, atom: Atom) -> usize {
        self.0.partition_point(|edge| *edge <= atom)
    }

    /// Whether it has this atom.
    pub fn has(&self, atom: Atom) -> bool {
        self.edges_up_to(atom) % 2 == 1
    }

    /// Its runs, cut to a range.
    pub fn within(&self, range: Range<Atom>) -> impl Iterator<Item = Range<Atom>> {
        let later = self.0[self.edges_up_to(range.start) / 2 * 2..].as_chunks().0.iter();
        later
            .take_while(move |[start, _]| *start < range.end)
            .map(move |[start, end]| range.start.max(*start)..range.end.min(*end))
    }

    /// The runs that both have. It costs little if either set is small.
    pub fn shared<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = Range<Atom>> {
        let (small, large) = if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        small.runs().flat_map(|run| large.within(run))
    }

    /// Whether the two share an atom.
    pub fn meets(&self, other: &Self) -> bool {
        if self.0.spilled() || other.0.spilled() {
            return self.shared(other).next().is_some();
        }
        self.runs().any(|own| other.runs().any(|run| own.start < run.end && run.start < own.end))
    }

    /// Whether it has every atom of the other.
    pub fn covers(&self, other: &Self) -> bool {
        if self.0.spilled() {
            return other.runs().all(|run| self.within(run.clone()).next() == Some(run));
        }
        other.runs().all(|run| self.runs().any(|own| own.start <= run.start && run.end <= own.end))
    }

    /// The atoms that both have.
    pub fn and(&self, other: &Self) -> Self {
        Self(self.shared(other).flat_map(|run| [run.start, run.end]).collect())
    }

    /// The atoms that either has.
    pub fn or(&self, other: &Self) -> Self {
        Self::union([self, other])
    }

    /// Its atoms that the other lacks.
    pub fn minus(&self, other: &Self) -> Self {
        let outside: Edges = [0].into_iter().chain(other.0.iter().copied()).chain([Atom::MAX]).collect();
        self.and(&Self(if outside[1] == 0 { outside[2..].into() } else { outside }))
    }
}
