//! Each parser that runs outside the sandbox, on a large input of real users and on one of ten times the size.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use pointsman::Sandbox;
use pointsman_fuzz::{PARSERS, Parser};

use crate::timing::{Target, report};

const ROUNDS: usize = 5;

/// Prints the seconds and the bytes that one parse takes. It has a process of its own, with no freed memory to use again.
pub(crate) fn measure(name: &str, small: &str, file: &str) -> Result<()> {
    let parse = Parser::named(name)?.parse;
    // What is set up once in a process is not the input's doing.
    parse(&std::fs::read(small)?)?;
    let input = std::fs::read(file)?;
    std::fs::write("/proc/self/clear_refs", "5")?;
    let own = |figure| crate::memory::bytes(std::process::id(), figure);
    let (before, started) = (own("VmRSS")?, Instant::now());
    parse(&input)?;
    println!("{} {}", started.elapsed().as_secs_f64(), own("VmHWM")?.saturating_sub(before));
    Ok(())
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for parser in &PARSERS {
        let (usual, items) = parser.usual;
        let [small, files @ ..] = &[3, usual, 10 * usual].map(|count| (count, folder.path().join(count.to_string())));
        for (count, file) in files.iter().chain([small]) {
            std::fs::write(file, (parser.pack)(&(parser.sample)(*count)?)?)?;
        }
        let (mut seconds, mut memory) = ([f64::INFINITY; 2], [0.0; 2]);
        for side in [0, 1].repeat(ROUNDS) {
            let mut command = Command::new(std::env::current_exe()?);
            let output = command.args(["parse", parser.name]).args([&small.1, &files[side].1]).output()?;
            ensure!(output.status.success(), "{}: {}", parser.name, String::from_utf8_lossy(&output.stderr));
            let (time, size) = str::from_utf8(&output.stdout)?.trim().split_once(' ').context("it gave no figures")?;
            seconds[side] = seconds[side].min(time.parse()?);
            memory[side] = size.parse::<f64>()? / f64::from(1 << 20);
        }
        let name =
            format!("`{}`, {usual} {items}; ten times that ({:.1}; {:.1} MiB)", parser.name, memory[0], memory[1]);
        report(&name, Target::AtMost(15.0), seconds);
    }
    Ok(())
}
