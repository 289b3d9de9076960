//! A host with 100,000 runs that wait: its memory, its other calls, its signals and its timers.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman::nats::{Client, Connections, Server};
use pointsman::server::{Config, Host};
use pointsman::{Sandbox, Value, json};
use tokio::time::sleep;

use crate::peers::Process;
use crate::servers::{IN_FLIGHT, ROUNDS, once_up, round, start_nats};
use crate::timing::{Target, report};
use crate::workloads::TAG;

const WAITING_RUNS: usize = 100_000;
const PROBES: usize = 500;
const BETWEEN_PROBES: Duration = Duration::from_millis(5);
/// Each flow's last node asks this, and is answered at once.
const NEXT: &str = "bench.next";
const TIMER: Duration = Duration::from_secs(5);

pub(crate) fn host(sandbox: Sandbox, url: &str, folder: &str) -> Result<()> {
    let server = Server::new(url);
    let mut config = Config::default();
    config.rule_folders.push(Path::new(folder).join("rules"));
    config.flow_folders.push(Path::new(folder).join("flows"));
    tokio::runtime::Runtime::new()?.block_on(async {
        let _host = Host::start(&server, Connections::open(server.clone()).await?, sandbox, config).await?;
        std::future::pending().await
    })
}

fn write_files(folder: &Path) -> Result<()> {
    ["rules", "flows"].into_iter().try_for_each(|name| std::fs::create_dir(folder.join(name)))?;
    std::fs::write(folder.join("rules/gate.js"), format!("input.total > 500 ? '{TAG}' : 'other'"))?;
    let next = json!({"uuid": "next", "type": "extrinsicNodeType", "extrinsic": {"subject": NEXT}});
    let wait = |op: Value, tags: &[&str]| {
        let call = json!({"subject": "pointsman.wait", "op": op});
        json!({"uuid": "wait", "type": "extrinsicNodeType", "extrinsic": call, "next": [{"nodeId": "next", "tags": tags}]})
    };
    for (id, nodes) in [
        ("plain", json!([next])),
        ("approval", json!([wait(json!({"signal": "decision", "for": "48h"}), &["approve"]), next])),
        ("timer", json!([wait(json!({"until": "{{$.until}}"}), &[]), next])),
    ] {
        std::fs::write(folder.join(format!("flows/{id}.json")), json!({"uuid": id, "nodes": nodes}).to_string())?;
    }
    Ok(())
}

async fn ask(client: &Client, subject: String, payload: &Value) -> Result<Value> {
    let reply: Value = serde_json::from_slice(&client.request(subject, payload.to_string().into()).await?.payload)?;
    ensure!(reply.get("error").is_none(), "{reply}");
    Ok(reply)
}

async fn submit(client: &Client, flow: &str, context: &Value) -> Result<String> {
    let reply = ask(client, format!("pointsman.submit.{flow}"), context).await?;
    Ok(reply["pid"].as_str().context("no pid")?.to_owned())
}

/// Answers the next run that gets to its last node, and gives that run's context.
async fn next_node(
    client: &Client,
    requests: &mut (impl StreamExt<Item = async_nats::Message> + Unpin),
) -> Result<Value> {
    let request = tokio::time::timeout(Duration::from_secs(60), requests.next()).await?.context("no request")?;
    client.publish(request.reply.context("no inbox")?, "".into()).await?;
    Ok(serde_json::from_slice::<Value>(&request.payload)?["data"].take())
}

/// The median and the 99th percentile, in seconds.
async fn probe(mut attempt: impl AsyncFnMut(usize) -> Result<()>) -> Result<[f64; 2]> {
    let mut times = Vec::new();
    for number in 0..PROBES {
        sleep(BETWEEN_PROBES).await;
        let started = Instant::now();
        attempt(number).await?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok([50, 99].map(|rank| times[PROBES * rank / 100].as_secs_f64()))
}

/// Seconds for each call of a rule, and for each durable run that does not wait, in the fastest round of each.
async fn other_calls(client: &Client) -> Result<[f64; 2]> {
    let call = async |client: &mut Client| {
        Ok(client.request("pointsman.rule.gate", r#"{"data": {"total": 900}}"#.into()).await?.payload.to_vec())
    };
    let mut requests = client.subscribe(NEXT).await?;
    let mut fastest = [f64::INFINITY; 2];
    for _ in 0..ROUNDS {
        let [call, ..] = round(&mut vec![client.clone(); IN_FLIGHT], call).await?;
        let started = Instant::now();
        let context = json!({});
        let submits = stream::iter(0..PROBES).map(|_| submit(client, "plain", &context)).buffered(IN_FLIGHT);
        let answer = async {
            for _ in 0..PROBES {
                next_node(client, &mut requests).await?;
            }
            Ok(())
        };
        tokio::try_join!(submits.try_collect::<Vec<_>>(), answer)?;
        until_no_run_is_queued(client).await?;
        fastest = [fastest[0].min(call), fastest[1].min(started.elapsed().as_secs_f64() / PROBES as f64)];
    }
    Ok(fastest)
}

pub(crate) async fn messages_in(client: &Client, stream: &str) -> Result<Value> {
    Ok(ask(client, format!("$JS.API.STREAM.INFO.POINTSMAN_{stream}"), &json!({})).await?["state"]["messages"].take())
}

pub(crate) async fn until_no_run_is_queued(client: &Client) -> Result<()> {
    while messages_in(client, "QUEUE").await? != 0 {
        sleep(BETWEEN_PROBES).await;
    }
    Ok(())
}

/// How late the earliest and the latest timer were, in seconds, while other runs keep beginning to wait.
async fn lateness(client: &Client, context: &Value) -> Result<[f64; 2]> {
    let mut requests = client.subscribe(NEXT).await?;
    let set = async {
        for _ in 0..PROBES {
            let until = humantime::format_rfc3339_millis(SystemTime::now() + TIMER).to_string();
            submit(client, "timer", &json!({"until": until})).await?;
            sleep(2 * BETWEEN_PROBES).await;
        }
        anyhow::Ok(())
    };
    let hear = async {
        let mut range = [f64::INFINITY, f64::NEG_INFINITY];
        for _ in 0..PROBES {
            let context = next_node(client, &mut requests).await?;
            let due = humantime::parse_rfc3339(context["until"].as_str().context("no deadline")?)?;
            let late = due.elapsed().map_or_else(|early| -early.duration().as_secs_f64(), |late| late.as_secs_f64());
            range = [range[0].min(late), range[1].max(late)];
        }
        Ok(range)
    };
    let others = async {
        loop {
            submit(client, "approval", context).await?;
            sleep(BETWEEN_PROBES).await;
        }
    };
    tokio::select! {
        both = async { tokio::try_join!(set, hear) } => Ok(both?.1),
        failed = others => failed,
    }
}

fn megabytes(host: &Process, figure: &str) -> Result<f64> {
    Ok(crate::memory::bytes(host.0.id(), figure)? as f64 / 1e6)
}

fn row(name: &str, figures: [String; 2], target: &str, is_met: bool) {
    println!("| {name} | {} | | {target}: {} |", figures.join(" | "), if is_met { "met" } else { "**missed**" });
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_files(folder.path())?;
    let (_nats, url) = start_nats(Some(&folder.path().join("store")))?;
    let context = json!({"order": {"id": "A-1042", "total": 900, "note": "x".repeat(150)}});
    let milliseconds = |times: [f64; 2]| times.map(|seconds| format!("{:.1}ms", seconds * 1e3));

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let client = once_up(async || Server::new(&url).connect().await).await?;
        let host = Process(Command::new(std::env::current_exe()?).args(["waiting", &url]).arg(folder.path()).spawn()?);
        once_up(async || ask(&client, "pointsman.rule.gate".into(), &json!({"data": {}})).await).await?;
        let alone = other_calls(&client).await?;
        let before = megabytes(&host, "VmRSS")?;
        // The peak so far was that of loading the engines.
        std::fs::write(format!("/proc/{}/clear_refs", host.0.id()), "5")?;

        let submits = stream::iter(0..WAITING_RUNS).map(|_| submit(&client, "approval", &context));
        let pids: Vec<_> = submits.buffered(IN_FLIGHT).try_collect().await?;
        until_no_run_is_queued(&client).await?;
        ensure!(messages_in(&client, "TIMERS").await? == WAITING_RUNS, "not all runs are waiting");
        sleep(TIMER).await;
        let beside = other_calls(&client).await?;
        report("16 in flight, time for a rule's call: no run waits; 100,000 do", Target::None, [alone[0], beside[0]]);
        report(
            "time for a durable run that calls a service: no run waits; 100,000 do",
            Target::None,
            [alone[1], beside[1]],
        );

        let mut requests = client.subscribe(NEXT).await?;
        let approval = json!({"_cmd": "next_tags", "_next_filter": ["approve"]});
        let signal = async |number: usize| {
            // From all over the store, and in no order that would keep its blocks in the server's cache.
            let subject = format!("pointsman.signal.{}.decision", pids[number * 7_919 % WAITING_RUNS]);
            tokio::try_join!(ask(&client, subject, &approval), next_node(&client, &mut requests)).map(drop)
        };
        let times = probe(signal).await?;
        row(
            "from a signal to the next node, as they wait: median; p99",
            milliseconds(times),
            "a median under 50 ms",
            times[0] < 0.05,
        );
        drop(requests);

        let range = lateness(&client, &context).await?;
        let is_on_time = range[0] >= 0.0 && range[1] < 1.0;
        row(
            "how late a timer is, as they wait: least; most",
            milliseconds(range),
            "never early, and within 1 s",
            is_on_time,
        );
        let after = megabytes(&host, "VmHWM")?;
        let resident = [before, after].map(|size| format!("{size:.0} MB"));
        row(
            "the host, resident: no run waits; at most, through all that",
            resident,
            "under 50 MB more",
            after - before < 50.0,
        );
        Ok(())
    })
}
