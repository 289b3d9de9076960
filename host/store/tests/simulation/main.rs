//! The store under every fault that JetStream has been seen to have, and some more, on a clock of our own.
//!
//! Each seed is one history: clients submit, repeat, ask, signal and stop, while hosts take, save, leave, ring and mend. Calls are
//! carried out in any order. Writes fail, land late or land twice; purges come undone; the store fills; tickets and
//! streams are lost; and any task may die between two calls. Then the faults end, and every run must have ended once.
//! No signal may be taken twice, be passed over, or leave its run asleep.
//! `SEEDS=100000` runs that many histories.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod actors;
mod history;
mod model;
mod signals;

use history::Tally;

/// In each, a run is written again from before it took some signals, after its journal was lost.
#[test]
fn a_run_whose_signals_are_gone_goes_on() {
    for seed in [30_519, 61_766] {
        assert!(history::play(seed).contains_key("journals lost"));
    }
}

#[test]
fn no_run_is_lost_stuck_or_finished_twice() {
    let seeds: u64 = std::env::var("SEEDS").map_or(2_000, |seeds| seeds.parse().unwrap());
    let threads = std::thread::available_parallelism().unwrap().get();
    let share = |first| (first..seeds).step_by(threads).map(history::play).collect::<Vec<_>>();
    let mut total = Tally::new();
    std::thread::scope(|scope| {
        let players: Vec<_> = (0..threads as u64).map(|first| scope.spawn(move || share(first))).collect();
        for (what, count) in players.into_iter().flat_map(|player| player.join().unwrap()).flatten() {
            *total.entry(what).or_default() += count;
        }
    });
    println!("{seeds} seeds: {total:?}");
    for what in [
        "acknowledged",
        "takeovers",
        "deaths",
        "late calls",
        "repeated writes",
        "purges undone",
        "writes without room",
        "given up",
        "tickets lost",
        "journals lost",
        "journals rewritten",
        "pids used again",
        "stopped",
        "naps",
        "deadlines",
        "signals taken",
        "signals kept past a deadline",
        "signals repeated",
        "signals too late",
        "signals too many",
        "timers lost",
    ] {
        assert!(total.contains_key(what), "the simulation never had {what}");
    }
}
