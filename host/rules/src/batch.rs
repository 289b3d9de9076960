//! Many calls at once, on as many cores as they are worth.

use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use pointsman_base::lock;

/// Starting a thread pays only if it then has this much to do.
const WORK_PER_THREAD: Duration = Duration::from_micros(500);
/// The sandbox keeps no more instances of an engine than this.
const MOST_THREADS: usize = 32;
/// With small pieces, the threads end together even if one starts late.
const PIECES_PER_THREAD: usize = 32;

/// What `work` gives for each item, in their order. With no `most_threads`, there is at most one for each core.
///
/// The threads end with the work. A pool that stayed would be the embedder's to set up, and a forked child would wait on it for ever.
pub fn spread<I: Sync, T: Send>(
    items: &[I],
    most_threads: Option<NonZeroUsize>,
    work: impl Fn(&I) -> T + Sync,
) -> Vec<T> {
    let started = Instant::now();
    let mut results = Vec::with_capacity(items.len());
    // The first items show what the rest will cost.
    while let Some(item) = items.get(results.len()).filter(|_| started.elapsed() < WORK_PER_THREAD / 8) {
        results.push(work(item));
    }
    let rest = &items[results.len()..];
    let worth = started.elapsed().div_duration_f64(WORK_PER_THREAD) * rest.len() as f64 / results.len().max(1) as f64;
    let most = || most_threads.or_else(|| thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = if worth < 2.0 { 1 } else { most().min(worth as usize).min(rest.len()).min(MOST_THREADS) };
    let size = rest.len().div_ceil(threads * PIECES_PER_THREAD).max(1);
    let mut pieces = Vec::from_iter(rest.chunks(size).map(|items| (items, Vec::new())));
    let waiting = Mutex::new(pieces.iter_mut());
    let next = || lock(&waiting).next();
    let help = || {
        while let Some((items, results)) = next() {
            *results = items.iter().map(&work).collect();
        }
    };
    thread::scope(|scope| {
        // If a thread cannot start, the others do its part.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, help)));
        help();
    });
    results.extend(pieces.into_iter().flat_map(|(_, results)| results));
    results
}
