//! The index of a table's rows: a tree that leads from a scope's atoms to the few rows that it may fit.
//!
//! A branch cuts one field's atoms in two. Its rows go below the cut, above it, or, if they reach over it, to a third
//! child that is always searched. No piece is copied, so the tree grows only as the table does.
//!
//! A branch is `[first row, field, cut, below, above, across]`, and a leaf `[first row, -1, its end, pieces…]`. A piece
//! is `[row, its end, whether it is loose]`, and then `[field, from, to]` for each hull that the way there has not
//! proved. Place 0 stands for no child, and holds the number of rows.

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
    hulls: Hulls,
    /// Whether they hold more than the row fits.
    is_loose: bool,
}

type Hulls = Vec<Range<Atom>>;

#[derive(Clone, Copy)]
struct Cut {
    field: usize,
    at: Atom,
}

/// `comparable` are the atoms of each field that all its cells can compare.
pub(super) fn build(cells: &Cells, comparable: &Hulls) -> Vec<i32> {
    let mut spare = SPARE_HULLS / comparable.len().max(8);
    let pieces = (0..).zip(&cells.rows).flat_map(|(row, tested)| pieces_of(row, tested, cells, comparable, &mut spare));
    let mut tree = vec![cells.rows.len() as i32];
    add(&mut tree, pieces.collect(), comparable, 0);
    tree
}

/// A list of scattered values would reach over most cuts. So a row is taken apart at its most scattered cell, for
/// as long as there are `spare` pieces.
fn pieces_of(row: i32, tested: &[usize], cells: &Cells, comparable: &Hulls, spare: &mut usize) -> Vec<Piece> {
    let sets: Vec<_> =
        tested.iter().map(|cell| &cells.judged[*cell]).map(|(field, own)| (*field, &own.holds)).collect();
    let loose = sets.iter().filter(|(_, set)| set.runs().len() != 1).count();
    let mut whole = Piece { row, hulls: comparable.clone(), is_loose: loose > 0 };
    let sets = sets.into_iter().filter(|(_, set)| !set.is_empty());
    sets.clone().for_each(|(field, set)| whole.hulls[field] = set.hull());
    let spread = sets.map(|(field, set)| (set.hull().len() / set.len() as usize, field, set));
    let Some((2.., field, set)) = spread.max_by_key(|(spread, ..)| *spread) else { return vec![whole] };
    let Some(left) = spare.checked_sub(set.runs().len()) else { return vec![whole] };
    *spare = left;
    let piece = |run| {
        let mut piece = Piece { is_loose: loose > 1, ..whole.clone() };
        piece.hulls[field] = run;
        piece
    };
    set.runs().map(piece).collect()
}

/// The pieces are in the order of their rows. `known` is where a scope lies if it gets here. Returns the node's place.
fn add(tree: &mut Vec<i32>, pieces: Vec<Piece>, known: &Hulls, depth: usize) -> i32 {
    let Some(first) = pieces.first() else { return 0 };
    let place = tree.len();
    let can_branch = pieces.len() > MOST_IN_A_LEAF && depth < DEEPEST;
    let Some(cut) = can_branch.then(|| best_cut(&pieces)).flatten() else {
        tree.extend([first.row, LEAF, 0]);
        pieces.iter().for_each(|piece| add_piece(tree, piece, known));
        tree[place + 2] = tree.len() as i32;
        return place as i32;
    };
    tree.extend([first.row, cut.field as i32, cut.at as i32, 0, 0, 0]);
    let mut children: [Vec<_>; 3] = Default::default();
    pieces.into_iter().for_each(|piece| children[cut.side_of(&piece)].push(piece));
    let Range { start, end } = known[cut.field];
    let ranges = [start..end.min(cut.at), start.max(cut.at)..end, start..end];
    let mut known = known.clone();
    for (side, (child, range)) in children.into_iter().zip(ranges).enumerate() {
        known[cut.field] = range;
        tree[place + 3 + side] = add(tree, child, &known, depth + 1);
    }
    place as i32
}

fn add_piece(tree: &mut Vec<i32>, piece: &Piece, known: &Hulls) {
    let place = tree.len();
    tree.extend([piece.row, 0, piece.is_loose.into()]);
    let mut unproved: Vec<_> = (0..)
        .zip(&piece.hulls)
        .zip(known)
        .filter(|((_, hull), known)| known.start < hull.start || hull.end < known.end)
        .collect();
    // The test that most scopes fail comes first.
    unproved.sort_by_key(|((_, hull), known)| hull.len() as u64 * 1_000 / known.len().max(1) as u64);
    tree.extend(unproved.into_iter().flat_map(|((field, hull), _)| [field, hull.start as i32, hull.end as i32]));
    tree[place + 1] = tree.len() as i32;
}

impl Cut {
    fn side_of(self, piece: &Piece) -> usize {
        match &piece.hulls[self.field] {
            hull if hull.end <= self.at => 0,
            hull if hull.start >= self.at => 1,
            _ => 2,
        }
    }

    /// How many pieces a search still has before it after this cut, on average, times twice their number. A cut that
    /// parts none has no cost.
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
