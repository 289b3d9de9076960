//! The Rego threshold rule as a tenant's, behind `POST /v1/rules/{name}`, and a host with a large registry.

use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman::Sandbox;
use pointsman::canvas::{Compiler, Palette};
use pointsman::nats::Server;
use pointsman::server::registry::{Operator, Upload};
use serde_json::json;

use crate::api::Api;
use crate::peers::Opa;
use crate::servers::{IN_FLIGHT, ROUNDS, Request, once_up, round, start_nats, start_opa};
use crate::timing::{Target, keep_least, report};
use crate::workloads::{self, DATA, TAG};

/// The tenants have a quota, so that its cost is measured too.
const TENANTS: &str = "version = 1\n[tenants.acme]\nfuel-per-second = 100_000_000_000\n[tenants.flood]";
const FLOODING_RULES: usize = 1_000;
/// Within the usual limit on a process's open files.
const FLOODING_CALLERS: usize = 800;
const RULES: usize = 10_000;

async fn against_opa(ours: &Request, opas: &Request) -> Result<()> {
    let mut best = [[f64::INFINITY; 3]; 2];
    let mut streams = [ours.connect(IN_FLIGHT).await?, opas.connect(IN_FLIGHT).await?];
    for _ in 0..ROUNDS {
        for (side, post) in [ours, opas].into_iter().enumerate() {
            keep_least(&mut best[side], round(&mut streams[side], async |stream| post.send(stream).await).await?);
        }
    }
    let [[our_time, our_p99, _], [opas_time, opas_p99, _]] = best;
    report(
        "16 in flight, time for a request: ours over HTTP; OPA's server",
        Target::AtLeast(4.0),
        [our_time, opas_time],
    );
    report("16 in flight, p99: ours over HTTP; OPA's server", Target::AtLeast(1.0), [our_p99, opas_p99]);
    Ok(())
}

/// Measures a shadow with one caller, which leaves a core to spare.
async fn with_a_shadow(api: &Api, call: &Request) -> Result<()> {
    let mut medians = [f64::INFINITY; 2];
    let mut streams = call.connect(1).await?;
    for _ in 0..ROUNDS {
        let [.., alone] = round(&mut streams, async |stream| call.send(stream).await).await?;
        api.must("registry/acme.gate/release", r#"{"version": "2", "shadow": true}"#).await?;
        let [.., shadowed] = round(&mut streams, async |stream| call.send(stream).await).await?;
        let standing = api.must("registry/acme.gate/release", r#"{"version": "2", "shadow": true}"#).await?;
        ensure!(standing.contains(r#""skipped":0"#), "the shadow did not keep up: {standing}");
        api.must("registry/acme.gate/rollback", "").await?;
        keep_least(&mut medians, [alone, shadowed]);
    }
    report("median over HTTP: a rule alone; with a shadow", Target::AtMost(1.1), medians);
    Ok(())
}

/// `round` fails on any refusal.
async fn beside_a_flood(api: &Api, call: &Request) -> Result<()> {
    let mut floods = Vec::new();
    for n in 0..FLOODING_RULES {
        api.must(&format!("registry/flood.r{n}"), &json!({"js": format!("let n = {n}; for (;;);")}).to_string())
            .await?;
        floods.push(api.post(&format!("rules/flood.r{n}"), r#"{"scope": 1}"#)?);
    }
    let flood = async |(first, mut stream)| -> Result<()> {
        for post in floods.iter().cycle().skip(first) {
            post.send(&mut stream).await?;
        }
        Ok(())
    };
    let mut quiet = call.connect(1).await?;
    let mut worst_p99 = async || -> Result<f64> {
        let mut worst = 0.0;
        for _ in 0..2 * ROUNDS {
            worst = round(&mut quiet, async |stream| call.send(stream).await).await?[1].max(worst);
        }
        Ok(worst)
    };
    let idle = worst_p99().await?;
    let callers = call
        .connect(FLOODING_CALLERS)
        .await?
        .into_iter()
        .enumerate()
        .map(|(n, stream)| (n * FLOODING_RULES / FLOODING_CALLERS, stream));
    let crowded = tokio::select! {
        p99 = worst_p99() => p99?,
        ended = try_join_all(callers.map(flood)) => ended.map(|_| f64::INFINITY)?,
    };
    report(
        "p99 over HTTP, with no refusal: on an idle host; beside a tenant that floods with 1,000 rules",
        Target::None,
        [idle, crowded],
    );
    Ok(())
}

async fn with_many_rules(url: &str, tenants: &Path) -> Result<()> {
    let operator = Operator::new(&Server::new(url).connect().await?, None, None)?;
    let (sandbox, compiler) = (Sandbox::new()?, Compiler::new(Palette::built_in()?));
    let push = async |n: usize| {
        let source = format!("input.total > {n} ? 'other' : '{TAG}'");
        let upload: Upload = serde_json::from_value(json!({"js": source, "version": "1"}))?;
        anyhow::Ok(operator.push(&format!("acme.r{n}"), &upload, &sandbox, &compiler).await?)
    };
    stream::iter(0..RULES).map(push).buffer_unordered(IN_FLIGHT).try_collect::<Vec<_>>().await?;
    let mut best = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        let started = Instant::now();
        let api = Api::start(url, tenants)?;
        let ready = started.elapsed().as_secs_f64();
        ensure!(api.must("rules/acme.r9999", r#"{"scope": {"total": 1}}"#).await?.contains(TAG), "a wrong answer");
        keep_least(&mut best, [ready, started.elapsed().as_secs_f64()]);
    }
    let [ready, answered] = best;
    let verdict = if ready <= 10.0 { "met" } else { "**missed**" };
    let name = "10,000 rules in the registry, from a host's start: ready; the last rule has answered";
    println!("| {name} | {ready:.2}s | {answered:.2}s | | ready within 10 s: {verdict} |");
    Ok(())
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let folder = tempfile::tempdir()?;
    let tenants = folder.path().join("tenants.toml");
    std::fs::write(&tenants, TENANTS)?;
    let opa = Opa::new(&workload, None)?;
    let (_nats, url) = start_nats(Some(folder.path()))?;
    let (_opa, opas) = start_opa(&opa, &workload)?;

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        once_up(async || Server::new(&url).connect().await).await?;
        let api = Api::start(&url, &tenants)?;
        for (version, note) in [("1", ""), ("2", "# changed")] {
            let upload =
                json!({"version": version, "hold": version == "2", "rego": format!("{}{note}", workload.rego)});
            api.must("registry/acme.gate", &upload.to_string()).await?;
        }
        let call = api.post("rules/acme.gate", &format!(r#"{{"scope":{},"data":{DATA}}}"#, workload.scope))?;
        against_opa(&call, &opas).await?;
        with_a_shadow(&api, &call).await?;
        beside_a_flood(&api, &call).await?;
        drop(api);
        with_many_rules(&url, &tenants).await
    })
}
