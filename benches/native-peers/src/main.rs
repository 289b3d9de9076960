//! Times one round of a peer for each line of standard input, and prints the seconds for one call.
//!
//! Each peer is prepared once, keeps its state and has no limits. A call goes from the scope's JSON text to tags.

mod cedar;
mod rego;
mod zen;

use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use serde::Deserialize;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Job {
    peer: String,
    source: String,
    scope: String,
    data: String,
    tags: Vec<String>,
    round_ms: u64,
}

/// Gives the tags for a scope.
type Peer = Box<dyn FnMut(&str) -> Result<Vec<String>>>;

fn prepare(job: &Job) -> Result<Peer> {
    match job.peer.as_str() {
        "regorus, VM" => rego::machine(job),
        "regorus, interpreter" => rego::interpreter(job),
        "Cedar" => cedar::policies(job),
        "ZEN, expression" => zen::expression(job),
        "ZEN, decision table" => zen::table(job),
        other => bail!("there is no peer `{other}`"),
    }
}

fn main() -> Result<()> {
    let mut prepared: Option<(String, Peer)> = None;
    for line in std::io::stdin().lines() {
        let line = line?;
        let job: Job = serde_json::from_str(&line)?;
        let mut peer =
            prepared.take().filter(|(known, _)| *known == line).map_or_else(|| prepare(&job), |own| Ok(own.1))?;
        let (started, mut calls) = (Instant::now(), 0_u32);
        while started.elapsed() < Duration::from_millis(job.round_ms) {
            ensure!(peer(&job.scope)? == job.tags, "{} gives a wrong answer", job.peer);
            calls += 1;
        }
        println!("{}", started.elapsed().as_secs_f64() / f64::from(calls));
        prepared = Some((line, peer));
    }
    Ok(())
}
