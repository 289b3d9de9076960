//! The studio's screens for flows, in Chromium: a canvas of 500 steps, and the first pages of 100,000 waiting runs.

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use async_nats::HeaderMap;
use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman::nats::{Connections, Server};
use pointsman::server::{Config, Grant, Host, new_secret};
use pointsman::{Sandbox, Value, json};

use crate::peers::Process;
use crate::servers::{IN_FLIGHT, once_up, start_nats};
use crate::timing::{Target, report};
use crate::waits::{messages_in, until_no_run_is_queued};

/// So many runs wait for the approver. They lie evenly among the others, which wait for a thousand other people.
const HERS: usize = 25;

/// Comparisons in columns of five, each of which leads to two in the next column.
fn canvas(steps: usize) -> Value {
    let node = |n: usize| {
        let data = json!({"title": format!("Step {n}"), "field": "total", "value": n});
        json!({"id": n, "type": "op_gt", "position": {"x": n / 5 % 25 * 270, "y": (n % 5 + n / 125 * 5) * 150}, "data": data})
    };
    let ends = (0..steps).flat_map(|n| [(n, "true", n + 5), (n, "false", n + 6)]).filter(|(.., to)| *to < steps);
    let edges = ends.map(
        |(from, port, to)| json!({"id": format!("{from}-{port}"), "source": from, "sourceHandle": port, "target": to}),
    );
    json!({"nodes": Vec::from_iter((0..steps).map(node)), "edges": Vec::from_iter(edges)})
}

fn config(secret: &str) -> Config {
    let mut config = Config::default();
    (config.http, config.jwt_secret) = (Some(([127, 0, 0, 1], 0).into()), Some(secret.to_owned()));
    config
}

fn address(host: &Host, secret: &str) -> Result<String> {
    let mut grant = Grant::default();
    grant.sub = Some("cfo".to_owned());
    Ok(format!("http://{}/studio/#token={}", host.http_address().context("no address")?, grant.sign(secret)?))
}

async fn start(sandbox: &Sandbox, url: &str, folder: &Path, secret: &str) -> Result<Host> {
    let (server, mut config) = (Server::new(url), config(secret));
    config.flow_folders.push(folder.join("flows"));
    Ok(Host::start(&server, Connections::open(server.clone()).await?, sandbox.clone(), config).await?)
}

/// A server and a host on which so many runs wait.
async fn site(sandbox: &Sandbox, folder: &Path, secret: &str, runs: usize) -> Result<(Process, String, Host)> {
    let (nats, url) = start_nats(Some(&folder.join(format!("store-{runs}"))))?;
    let client = once_up(async || Server::new(&url).connect().await).await?;
    let host = start(sandbox, &url, folder, secret).await?;
    let submit = async |number: usize| {
        let who =
            if (number + 1).is_multiple_of(runs / HERS) { "cfo".to_owned() } else { format!("m{}", number % 1_000) };
        let mut headers = HeaderMap::new();
        headers.insert("Pointsman-Ref", number.to_string());
        let context = json!({"who": who, "kind": "hotel", "amount": 9_000, "note": "x".repeat(150)}).to_string();
        let reply = client.request_with_headers("pointsman.submit.claims", headers, context.into()).await?;
        ensure!(reply.payload.starts_with(br#"{"pid""#), "{reply:?}");
        Ok(())
    };
    stream::iter(0..runs).map(submit).buffered(IN_FLIGHT).try_collect::<()>().await?;
    until_no_run_is_queued(&client).await?;
    ensure!(messages_in(&client, "TIMERS").await? == runs, "not all runs are waiting");
    Ok((nats, url, host))
}

fn in_browser(part: &str, addresses: &[String]) -> Result<HashMap<String, f64>> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("../studio/tools/bench-flows.mjs");
    let output = Command::new("node").arg(script).arg(part).args(addresses).stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the browser's part failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn report_all(measured: &HashMap<String, f64>, rows: &[(&str, &str, Target)]) -> Result<()> {
    for (name, title, target) in rows {
        let of = |size: &str| measured.get(&format!("{name} {size}")).copied().context("a figure is missing");
        report(title, *target, [of("small")?, of("large")?]);
    }
    Ok(())
}

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let (folder, secret, twice) = (tempfile::tempdir()?, new_secret()?, Target::AtMost(2.0));
    let (folder, runtime) = (folder.path(), tokio::runtime::Runtime::new()?);
    for (name, steps) in [("small", 20), ("large", 500)] {
        std::fs::write(folder.join(format!("{name}.json")), canvas(steps).to_string())?;
    }
    let mut on_folder = config(&secret);
    on_folder.studio_folder = Some(folder.to_owned());
    let studio = runtime.block_on(Host::start_standalone(sandbox.clone(), on_folder))?;
    let rows = [
        ("move", "One move of a drag on the canvas: among 20 steps; among 500", twice),
        ("drag", "A drag of a second, with its start and its drop: among 20; among 500", twice),
        ("overview", "One move with the whole flow in sight: among 20; among 500", twice),
    ];
    report_all(&in_browser("canvas", &[address(&studio, &secret)?])?, &rows)?;

    let wait = json!({"subject": "pointsman.wait", "op": {"signal": "decision", "from": "{{$.who}}"}});
    let next = json!([{"nodeId": "end", "tags": ["approve"]}, {"nodeId": "end", "tags": ["reject"]}]);
    let nodes = json!([{"uuid": "wait", "type": "extrinsicNodeType", "extrinsic": wait, "next": next}, {"uuid": "end", "type": "voidNodeType"}]);
    std::fs::create_dir(folder.join("flows"))?;
    std::fs::write(folder.join("flows/claims.json"), json!({"uuid": "claims", "nodes": nodes}).to_string())?;
    let (_few_nats, _, few) = runtime.block_on(site(sandbox, folder, &secret, 100))?;
    let (_many_nats, url, many) = runtime.block_on(site(sandbox, folder, &secret, 100_000))?;
    let rows = [
        ("runs", "The first page of Runs: 100 waiting runs; 100,000", twice),
        ("approvals", "The first page of Approvals, of which 25 are hers: the same", twice),
        ("activity request", "The request for that page of Runs, alone: the same", Target::None),
        ("approvals request", "The request for that page of Approvals, alone: the same", Target::None),
    ];
    report_all(&in_browser("pages", &[address(&few, &secret)?, address(&many, &secret)?])?, &rows)?;

    runtime.block_on(many.drain(Duration::from_secs(5)));
    let (fresh, started) = (runtime.block_on(start(sandbox, &url, folder, &secret))?, Instant::now());
    in_browser("all", &[address(&fresh, &secret)?])?;
    println!("| A host that has just started finds all 25 among 100,000 | | {:.0?} | | |", started.elapsed());
    Ok(())
}
