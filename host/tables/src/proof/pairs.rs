//! Which row of a new table stands for which of an old one.

use std::collections::{HashMap, VecDeque};

/// Pairs many old rows with new ones, so that the pairs are in order in both tables. Rows with the same number come
/// first, and then those that lie between two such pairs.
pub(super) fn partners(numbers: &[Vec<usize>; 2]) -> Vec<[usize; 2]> {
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
