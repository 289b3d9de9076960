//! `make bench`, or `make bench ONLY=rules`. Each pair is checked for its answer, then timed turn about.

mod canvases;
mod flows;
mod rules;

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

const ROUNDS: usize = 15;
const ROUND: Duration = Duration::from_millis(100);

type Work<'a> = &'a mut dyn FnMut() -> Result<()>;

/// Seconds for one go, over enough goes to fill a round.
fn round(work: Work) -> Result<f64> {
    let (started, mut goes) = (Instant::now(), 0_u32);
    while started.elapsed() < ROUND {
        work()?;
        goes += 1;
    }
    Ok(started.elapsed().as_secs_f64() / f64::from(goes))
}

fn compare(name: &str, bound: Option<f64>, base: Work, measured: Work) -> Result<bool> {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..ROUNDS {
        times[0].push(round(base)?);
        times[1].push(round(measured)?);
    }
    Ok(report(name, bound, times))
}

/// Prints each side's fastest round, as noise only ever adds time. Returns whether their ratio is within the bound.
fn report(name: &str, bound: Option<f64>, times: [Vec<f64>; 2]) -> bool {
    let [base, measured] = times.map(|times| times.into_iter().fold(f64::INFINITY, f64::min));
    let (ratio, show) = (measured / base, Duration::from_secs_f64);
    let bound_text = bound.map_or("-".to_owned(), |bound| bound.to_string());
    println!("| {name} | {:.1?} | {:.1?} | {ratio:.1} | {bound_text} |", show(base), show(measured));
    bound.is_none_or(|bound| ratio <= bound)
}

fn main() -> Result<()> {
    type Group = fn(&pointsman_sandbox::Sandbox) -> Result<Vec<bool>>;
    let (only, sandbox) = (std::env::args().nth(1).unwrap_or_default(), pointsman_sandbox::Sandbox::new()?);
    let groups: [(&str, Group); 3] = [("rules", rules::bench), ("flows", flows::bench), ("canvases", canvases::bench)];
    println!("| Comparison | First | Second | Ratio | Bound |\n|---|---|---|---|---|");
    let mut within = Vec::new();
    for (_, bench) in groups.iter().filter(|(name, _)| name.contains(&only)) {
        within.extend(bench(&sandbox)?);
    }
    ensure!(!within.is_empty(), "the groups are `rules`, `flows` and `canvases`");
    ensure!(!within.contains(&false), "a ratio is over its bound");
    Ok(())
}
