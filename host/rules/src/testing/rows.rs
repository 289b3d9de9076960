//! Which of a table's rows a suite's cases have reached.

use std::collections::BTreeSet;

/// A sentence. Rows that follow each other in the table are named as one run.
pub(super) fn note(name: &str, rows: &[u32], reached: &BTreeSet<u32>) -> String {
    let runs = rows
        .split(|row| reached.contains(row))
        .flat_map(|run| run.chunk_by(|row, next| row.checked_add(1) == Some(*next)));
    let in_words = |run: &[u32]| match run {
        [first, _, .., last] => format!("{first} to {last}"),
        few => Vec::from_iter(few.iter().map(u32::to_string)).join(", "),
    };
    let missed: Vec<_> = runs.map(in_words).collect();
    let count = format!("{name}: {} of {} rows reached", reached.len(), rows.len());
    match rows.len().saturating_sub(reached.len()) {
        0 => count,
        1 => format!("{count}; no case reached row {}", missed.join(", ")),
        _ => format!("{count}; no case reached rows {}", missed.join(", ")),
    }
}
