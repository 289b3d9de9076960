//! The Rego threshold on many scopes at once, against OPA on one at a time. The times are for each decision.

use std::time::Instant;

use anyhow::{Result, ensure};
use pointsman::{Call, Sandbox, Source};
use serde_json::json;

use crate::api::Api;
use crate::peers::{Opa, Script, command};
use crate::servers::{self, IN_FLIGHT, ROUNDS, Request, start_nats, start_opa};
use crate::timing::{self, Target, compare_rounds, keep_least, report, timed};
use crate::workloads::{self, DATA, TAG, Workload, check};

/// The scripts in `benches/peers` use the same number.
const SCOPES: usize = 1_000;
const LINES: usize = 500_000;
const TENANTS: &str = "version = 1\n[tenants.acme]\nfuel-per-second = 100_000_000_000";

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let opa = Opa::new(&workload, None)?;
    each_line(&workload, &opa)?;

    let folder = tempfile::tempdir()?;
    let tenants = folder.path().join("tenants.toml");
    std::fs::write(&tenants, TENANTS)?;
    let (_nats, url) = start_nats(Some(folder.path()))?;
    let (_opa, ask_opa) = start_opa(&opa, &workload)?;
    let rule = sandbox.load(&Source::rego(workload.rego))?;
    let calls = vec![Call::new(&workload.scope).data(DATA); SCOPES];
    let mut from_rust = || rule.tags_batch(&calls).into_iter().try_for_each(|answer| check(&answer.outcome?));
    let mut scripts = [Script::python()?, Script::node()?];

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        servers::once_up(async || pointsman::nats::Server::new(&url).connect().await).await?;
        let api = Api::start(&url, &tenants)?;
        api.must("registry/acme.gate", &json!({"rego": workload.rego}).to_string()).await?;
        let body = format!(r#"{{"data":{DATA},"scopes":[{}]}}"#, vec![workload.scope.as_str(); SCOPES].join(","));
        let ask_host = api.post("rules/acme.gate/batch", &body)?;
        let mut streams = ask_opa.connect(IN_FLIGHT).await?;
        let mut best = [f64::INFINITY; 5];
        for _ in 0..ROUNDS {
            let [theirs, ..] = servers::round(&mut streams, async |stream| ask_opa.send(stream).await).await?;
            for _ in 0..ROUNDS {
                let [python, node] =
                    scripts.each_mut().map(|own| own.round("Pointsman, a batch", workload.rego, &workload.scope, 1));
                let [http, rust, python, node] =
                    [one_request(&ask_host).await?, timing::round(&mut from_rust)?, python?, node?]
                        .map(|time| time / SCOPES as f64);
                keep_least(&mut best, [theirs, http, rust, python, node]);
            }
        }
        let [theirs, ours @ ..] = best;
        for (way, ours) in ["in one request", "from Rust", "from Python", "from Node"].into_iter().zip(ours) {
            report(
                &format!("1,000 scopes {way}; OPA's server with 16 in flight"),
                Target::AtLeast(15.0),
                [ours, theirs],
            );
        }
        Ok(())
    })
}

/// The mean time of a request, when one is sent after another.
async fn one_request(request: &Request) -> Result<f64> {
    const REQUESTS: u32 = 10;
    let mut streams = request.connect(1).await?;
    let started = Instant::now();
    for _ in 0..REQUESTS {
        let reply = request.send_until(&mut streams[0], b"}]}").await?;
        ensure!(String::from_utf8(reply)?.matches(TAG).count() == SCOPES, "a wrong answer");
    }
    Ok(started.elapsed().as_secs_f64() / f64::from(REQUESTS))
}

/// Our time runs from the command's start to its end.
fn each_line(workload: &Workload, opa: &Opa) -> Result<()> {
    let lines = opa.file("scopes.jsonl");
    std::fs::write(&lines, format!("{}\n", workload.scope).repeat(LINES))?;
    let expected = format!("[\"{TAG}\"]\n").repeat(LINES);
    let mut eval = command()?;
    eval.arg("eval")
        .arg(opa.file("policy/gate.rego"))
        .arg("--data")
        .arg(opa.file("data.json"))
        .arg("--each")
        .arg(lines);
    let mut all = || {
        ensure!(eval.output()?.stdout == expected.as_bytes(), "a wrong answer");
        Ok(())
    };
    let mut ours = || Ok(timed(&mut all)? / LINES as f64);
    compare_rounds("a line of `eval --each`; `opa bench`", Target::AtLeast(4.0), ROUNDS, &mut ours, &mut || {
        Ok(opa.bench()?[0])
    })
}
