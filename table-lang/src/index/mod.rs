//! Finds the rows that a scope's atoms do not rule out, without looking at each.

mod tree;

use std::ops::Range;

use crate::atoms::Axis;
use crate::book::{Column, Table};
use crate::cells::{Cells, Judge};
use crate::set::{Atom, Set};

/// A table, made ready for calls.
pub(crate) struct Index {
    /// For each different subject, the first column that tests it and its axis.
    pub(crate) axes: Vec<(usize, Axis)>,
    /// The number of each column's axis.
    pub(crate) places: Vec<usize>,
    /// The atoms of each axis for which no cell fails.
    comparable: Vec<Set>,
    cells: Cells,
    tree: Vec<i32>,
}

/// One call's search.
struct Search<'a, F> {
    index: &'a Index,
    atoms: &'a [Atom],
    /// Whether some atom is not comparable. The tree knows where cells hold, but not where they fail.
    may_fail: bool,
    /// Only rows before this one still matter.
    before: i32,
    visit: F,
}

impl Index {
    pub(crate) fn new(table: &Table, is_lenient: bool) -> Self {
        let mut groups = indexmap::IndexMap::<_, Vec<usize>>::new();
        (0..table.columns.len()).for_each(|at| groups.entry(&table.columns[at].subject).or_default().push(at));
        let places = Vec::from_iter(table.columns.iter().filter_map(|column| groups.get_index_of(&column.subject)));
        let axis = |own: &Vec<usize>| {
            let tests = Vec::from_iter(own.iter().flat_map(|column| table.columns[*column].tests()));
            (own[0], Axis::new(&tests, !is_lenient))
        };
        let axes = Vec::from_iter(groups.values().map(axis));
        let judge = |axis: usize, columns: &[&Column]| match is_lenient {
            true => Judge::lenient(&axes[axis].1),
            false => Judge::strict(&axes[axis].1, columns, &axes[axis].1.texts()),
        };
        let cells = table.cells(&places, judge);
        let mut comparable = Vec::from_iter(axes.iter().map(|(_, axis)| axis.all()));
        cells.remove_failing(&mut comparable);
        let tree = tree::build(&cells, &comparable.iter().map(Set::hull).collect::<Vec<Range<Atom>>>());
        Self { axes, places, comparable, cells, tree }
    }

    /// Visits the rows that the atoms do not rule out, in any order and some more than once. It gives each with the
    /// axis of a cell that fails, if there is one. Once `visit` returns true, later rows than that one are passed over.
    pub(crate) fn search(&self, atoms: &[Atom], visit: impl FnMut(usize, Option<usize>) -> bool) {
        let may_fail = !self.comparable.iter().zip(atoms).all(|(set, atom)| set.has(*atom));
        let mut search = Search { index: self, atoms, may_fail, before: self.tree[0], visit };
        search.below(usize::from(!self.cells.rows.is_empty()));
    }
}

impl<F: FnMut(usize, Option<usize>) -> bool> Search<'_, F> {
    fn below(&mut self, mut node: usize) {
        let Index { tree, comparable, .. } = self.index;
        while tree[node] < self.before {
            let Ok(axis) = usize::try_from(tree[node + 1]) else { return self.in_leaf(node) };
            let [below, above, across] = [3, 4, 5].map(|child| tree[node + child] as usize);
            if self.may_fail && !comparable[axis].has(self.atoms[axis]) {
                self.below(below);
                node = above;
            } else {
                node = if (self.atoms[axis] as i32) < tree[node + 2] { below } else { above };
            }
            // The child with the earlier row goes first, as what it finds may spare the other.
            match across {
                0 => {}
                _ if tree[node] < tree[across] => self.below(std::mem::replace(&mut node, across)),
                _ => self.below(across),
            }
        }
    }

    fn in_leaf(&mut self, leaf: usize) {
        let Index { tree, cells, .. } = self.index;
        let mut piece = leaf + 3;
        while piece < tree[leaf + 2] as usize && tree[piece] < self.before {
            let (row, next, is_loose) = (tree[piece] as usize, tree[piece + 1] as usize, tree[piece + 2] != 0);
            let hulls = tree[piece + 3..next].as_chunks().0;
            piece = next;
            let is_within = |[axis, from, to]: &[i32; 3]| (*from..*to).contains(&(self.atoms[*axis as usize] as i32));
            if !self.may_fail && !hulls.iter().all(is_within) {
                continue;
            }
            let mut failing = None;
            if self.may_fail || is_loose {
                let tested = cells.rows[row].iter().map(|cell| &cells.judged[*cell]);
                let mut unmet = tested.filter(|(axis, own)| !own.holds.has(self.atoms[*axis])).peekable();
                failing = unmet.peek().map(|(axis, _)| *axis);
                if !unmet.all(|(axis, own)| own.fails.has(self.atoms[*axis])) {
                    continue;
                }
            }
            if (self.visit)(row, failing) {
                self.before = row as i32;
            }
        }
    }
}
