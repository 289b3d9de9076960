//! The threshold rule with a larger scope, a second thread, and many other rules.

use anyhow::{Context, Result};
use pointsman::Sandbox;

use crate::timing::{ROUNDS, Round, Target, compare, compare_rounds, report, round};
use crate::workloads;

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let [small, large, .., lines] = workloads::all();
    for ((language, source), (_, heavy)) in small.sources().into_iter().zip(lines.sources()) {
        let (rule, heavy) = (sandbox.load(&source)?, sandbox.load(&heavy)?);
        compare(
            &format!("{language}, one field: of 200 B; of 10 KB"),
            Target::AtMost(3.0),
            &mut || small.call(&rule),
            &mut || large.call(&rule),
        )?;

        let mut before = || round(&mut || small.call(&rule));
        let mut after = || {
            (0..10).try_for_each(|_| lines.call(&heavy))?;
            round(&mut || small.call(&rule))
        };
        // All the rounds before come first, as the question is whether anything lasts.
        let times = [fastest(&mut before)?, fastest(&mut after)?];
        report(&format!("{language}, a small call: before any large one; after some"), Target::AtMost(1.1), times);

        let alone = || round(&mut || small.call(&rule));
        let mut together = || {
            std::thread::scope(|threads| {
                let other = threads.spawn(alone);
                let own = alone()?;
                Ok(1.0 / (1.0 / own + 1.0 / other.join().ok().context("a thread panicked")??))
            })
        };
        compare_rounds(
            &format!("{language}, time for a call: 2 threads; 1"),
            Target::AtLeast(1.7),
            2 * ROUNDS,
            &mut together,
            &mut { alone },
        )?;

        let rules =
            (0..1_000).map(|number| sandbox.load(&small.variant(language, number))).collect::<Result<Vec<_>, _>>()?;
        let mut in_turn = rules.iter().cycle();
        let name = format!("{language}: one rule; 1,000 in turn");
        compare(&name, Target::AtMost(1.3), &mut || small.call(&rule), &mut || {
            small.call(in_turn.next().context("no rules")?)
        })?;

        let output = std::process::Command::new(std::env::current_exe()?).args(["resident", language]).output()?;
        let megabytes: u64 = String::from_utf8(output.stdout)?.trim().parse()?;
        let verdict = if megabytes <= 500 { "met" } else { "**missed**" };
        println!(
            "| {language}, 10,000 rules loaded and called: resident | {megabytes} MB | | | at most 500: {verdict} |"
        );
    }
    Ok(())
}

fn fastest(round: Round) -> Result<f64> {
    (0..ROUNDS).try_fold(f64::INFINITY, |best, _| Ok(best.min(round()?)))
}

pub(crate) fn print_resident(sandbox: &Sandbox, language: &str) -> Result<()> {
    let [small, ..] = workloads::all();
    let rules =
        (0..10_000).map(|number| sandbox.load(&small.variant(language, number))).collect::<Result<Vec<_>, _>>()?;
    rules.iter().try_for_each(|rule| small.call(rule))?;
    println!("{}", crate::memory::bytes(std::process::id(), "VmRSS")? / 1_000_000);
    Ok(())
}
