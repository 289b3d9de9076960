//! The index of a table's rows: a tree that leads from a scope's atoms to the few rows that it may fit.
//!
//! A branch cuts one field's atoms in two. Its rows go below the cut, above it, or, if they reach over it, to a third
//! child that is always searched. No piece is copied, so the tree grows only as the table does.
//!
//! A branch is `[first row, field, cut, below, above, across]`, and a leaf `[first row, -1, its end, rows…]`. Place 0
//! stands for no child, and holds the number of rows.

use std::ops::Range;

use crate::cells::Cells;
use crate::set::Atom;

const LEAF: i32 = -1;
const MOST_IN_A_LEAF: usize = 2;
const DEEPEST: usize = 64;
/// Bounds what taking rows apart adds: 200,000 pieces, or fewer of a wide table.
const SPARE_HULLS: usize = 1_600_000;

/// A row, or a part of one, by the least range of each field that holds it.
#[derive(Clone)]
struct Piece {
    row: i32,
    hulls: Vec<Range<Atom>>,
}

#[derive(Clone, Copy)]
struct Cut {
    field: usize,
    at: Atom,
}

/// `lengths` are those of the axes.
pub(super) fn build(cells: &Cells, lengths: &[Atom]) -> Vec<i32> {
    let mut spare = SPARE_HULLS / lengths.len().max(8);
    let pieces = (0..).zip(&cells.rows).flat_map(|(row, tested)| pieces_of(row, tested, cells, lengths, &mut spare));
    let mut tree = vec![cells.rows.len() as i32];
    add(&mut tree, pieces.collect(), 0);
    tree
}

/// A list of scattered values would reach over most cuts. So a row is taken apart at its most scattered cell, for
/// as long as there are `spare` pieces.
fn pieces_of(row: i32, tested: &[usize], cells: &Cells, lengths: &[Atom], spare: &mut usize) -> Vec<Piece> {
    let mut whole = Piece { row, hulls: lengths.iter().map(|length| 0..*length).collect() };
    let sets = tested.iter().map(|cell| &cells.judged[*cell]).map(|(field, judged)| (*field, &judged.holds));
    let sets: Vec<_> = sets.filter(|(_, set)| !set.is_empty()).collect();
    sets.iter().for_each(|(field, set)| whole.hulls[*field] = set.hull());
    let spread = sets.into_iter().map(|(field, set)| (set.hull().len() / set.len() as usize, field, set));
    let Some((2.., field, set)) = spread.max_by_key(|(spread, ..)| *spread) else { return vec![whole] };
    let Some(left) = spare.checked_sub(set.runs().len()) else { return vec![whole] };
    *spare = left;
    let piece = |run| {
        let mut piece = whole.clone();
        piece.hulls[field] = run;
        piece
    };
    set.runs().map(piece).collect()
}

/// The pieces are in the order of their rows. Returns the node's place.
fn add(tree: &mut Vec<i32>, pieces: Vec<Piece>, depth: usize) -> i32 {
    let Some(first) = pieces.first() else { return 0 };
    let place = tree.len();
    let can_branch = pieces.len() > MOST_IN_A_LEAF && depth < DEEPEST;
    let Some(cut) = can_branch.then(|| best_cut(&pieces)).flatten() else {
        tree.extend([first.row, LEAF, (place + 3 + pieces.len()) as i32]);
        tree.extend(pieces.iter().map(|piece| piece.row));
        return place as i32;
    };
    tree.extend([first.row, cut.field as i32, cut.at as i32, 0, 0, 0]);
    let mut children: [Vec<_>; 3] = Default::default();
    pieces.into_iter().for_each(|piece| children[cut.side_of(&piece)].push(piece));
    for (side, child) in children.into_iter().enumerate() {
        tree[place + 3 + side] = add(tree, child, depth + 1);
    }
    place as i32
}

impl Cut {
    fn side_of(self, piece: &Piece) -> usize {
        match &piece.hulls[self.field] {
            hull if hull.end <= self.at => 0,
            hull if hull.start >= self.at => 1,
            _ => 2,
        }
    }

    /// How many pieces a search still has before it, on average, times twice their number. `None` if it parts none.
    fn cost(self, pieces: &[Piece]) -> Option<u64> {
        let mut counts = [0_u64; 3];
        pieces.iter().for_each(|piece| counts[self.side_of(piece)] += 1);
        let [below, above, across] = counts;
        let all = pieces.len() as u64;
        // Scopes are taken to fall on each side as the rows do.
        let cost = 2 * across * all + below * (2 * below + across) + above * (2 * above + across);
        (!counts.contains(&all)).then_some(cost)
    }
}

fn best_cut(pieces: &[Piece]) -> Option<Cut> {
    let medians = |field: usize| {
        let hulls = || pieces.iter().map(move |piece| &piece.hulls[field]);
        let (least, most) = (hulls().map(|hull| hull.start).min(), hulls().map(|hull| hull.end).max());
        let starts = hulls().map(|hull| hull.start).filter(|start| Some(*start) != least).collect();
        let ends = hulls().map(|hull| hull.end).filter(|end| Some(*end) != most).collect();
        [starts, ends].into_iter().filter_map(median).map(move |at| Cut { field, at })
    };
    let cuts = (0..pieces[0].hulls.len()).flat_map(medians);
    cuts.filter_map(|cut| Some((cut.cost(pieces)?, cut))).min_by_key(|(cost, _)| *cost).map(|(_, cut)| cut)
}

fn median(mut atoms: Vec<Atom>) -> Option<Atom> {
    let middle = atoms.len().checked_sub(1)? / 2;
    Some(*atoms.select_nth_unstable(middle).1)
}
