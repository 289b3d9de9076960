use std::time::{Duration, Instant};

use anyhow::Result;

pub(crate) const ROUNDS: usize = 25;
pub(crate) const ROUND: Duration = Duration::from_millis(40);

pub(crate) type Work<'a> = &'a mut dyn FnMut() -> Result<()>;
/// Does one round, and gives the seconds for one go.
pub(crate) type Round<'a> = &'a mut dyn FnMut() -> Result<f64>;

/// A target for the second time divided by the first.
#[derive(Clone, Copy)]
pub(crate) enum Target {
    None,
    AtMost(f64),
    AtLeast(f64),
}

pub(crate) fn round(work: Work) -> Result<f64> {
    let started = Instant::now();
    let mut goes = 0_u32;
    while started.elapsed() < ROUND {
        work()?;
        goes += 1;
    }
    Ok(started.elapsed().as_secs_f64() / f64::from(goes))
}

/// The seconds for one go of work that is too long for a round.
pub(crate) fn timed(work: Work) -> Result<f64> {
    let started = Instant::now();
    work().map(|()| started.elapsed().as_secs_f64())
}

pub(crate) fn compare(name: &str, target: Target, first: Work, second: Work) -> Result<()> {
    compare_rounds(name, target, ROUNDS, &mut || round(first), &mut || round(second))
}

/// Each side's fastest round counts, as noise only ever adds time.
pub(crate) fn compare_rounds(name: &str, target: Target, rounds: usize, first: Round, second: Round) -> Result<()> {
    let mut fastest = [f64::INFINITY; 2];
    for _ in 0..rounds {
        fastest = [fastest[0].min(first()?), fastest[1].min(second()?)];
    }
    report(name, target, fastest);
    Ok(())
}

pub(crate) fn keep_least<const N: usize>(best: &mut [f64; N], figures: [f64; N]) {
    best.iter_mut().zip(figures).for_each(|(best, figure)| *best = best.min(figure));
}

pub(crate) fn report(name: &str, target: Target, [first, second]: [f64; 2]) {
    let ratio = second / first;
    let show = Duration::from_secs_f64;
    let verdict = |is_met| if is_met { "met" } else { "**missed**" };
    let target = match target {
        Target::None => String::new(),
        Target::AtMost(bound) => format!("at most {bound}: {}", verdict(ratio <= bound)),
        Target::AtLeast(bound) => format!("at least {bound}: {}", verdict(ratio >= bound)),
    };
    println!("| {name} | {:.1?} | {:.1?} | {ratio:.2} | {target} |", show(first), show(second));
}
