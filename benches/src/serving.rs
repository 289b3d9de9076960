//! The Rego threshold rule behind `pointsman.rule.<name>`, against OPA's server, on loopback.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::StreamExt;
use futures_util::future::join_all;
use pointsman::Sandbox;
use pointsman::nats::{Client, Connections, Server};
use pointsman::server::{Config, Host};

use crate::peers::{Opa, Process};
use crate::servers::{IN_FLIGHT, ROUNDS, once_up, round, start_nats, start_opa};
use crate::timing::{Target, report};
use crate::workloads::{self, DATA, TAG};

const GREEDY_RULES: usize = 64;
const PROBES: usize = 1_000;
const BETWEEN_PROBES: Duration = Duration::from_millis(5);
const FLOOR: &str = "bench.floor";

pub(crate) fn host(sandbox: Sandbox, url: &str, rules: &str) -> Result<()> {
    let server = Server::new(url);
    let mut config = Config::default();
    config.rule_folders.push(rules.into());
    tokio::runtime::Runtime::new()?.block_on(async {
        let _host = Host::start(&server, Connections::open(server.clone()).await?, sandbox, config).await?;
        // The floor: the same trip, with no rule and no thread for one.
        let client = server.connect().await?;
        let mut requests = client.subscribe(FLOOR).await?;
        while let Some(inbox) = requests.next().await.and_then(|request| request.reply) {
            client.publish(inbox, format!("[\"{TAG}\"]").into()).await?;
        }
        Ok(())
    })
}

/// The 99th percentile of a rule that is asked at a steady rate, in seconds.
async fn probe(client: &Client, envelope: &str) -> Result<f64> {
    let mut latencies = Vec::new();
    for _ in 0..PROBES {
        tokio::time::sleep(BETWEEN_PROBES).await;
        let asked = Instant::now();
        let reply = client.request("pointsman.rule.gate", envelope.to_owned().into()).await?;
        latencies.push(asked.elapsed());
        ensure!(String::from_utf8_lossy(&reply.payload).contains(&format!("[\"{TAG}\"]")), "a refusal");
    }
    latencies.sort();
    Ok(latencies[PROBES * 99 / 100].as_secs_f64())
}

/// Keeps four calls of each greedy rule waiting, for ever.
async fn burn(client: &Client) {
    let call = async |n: usize| {
        loop {
            _ = client.request(format!("pointsman.rule.greedy{}", n % GREEDY_RULES), r#"{"data": 1}"#.into()).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    join_all((0..4 * GREEDY_RULES).map(call)).await;
}

pub(crate) fn bench(_: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let rules = tempfile::tempdir()?;
    std::fs::write(rules.path().join("gate.rego"), workload.rego)?;
    for n in 0..GREEDY_RULES {
        std::fs::write(rules.path().join(format!("greedy{n}.js")), format!("let n = {n}; for (;;);"))?;
    }
    let opa = Opa::new(&workload, None)?;
    let (_nats, url) = start_nats(None)?;
    let (_opa, post) = start_opa(&opa, &workload)?;
    let envelope = format!(r#"{{"data":{},"op":{DATA}}}"#, workload.scope);

    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let mut clients = vec![once_up(async || Server::new(&url).connect().await).await?; IN_FLIGHT];
        let _host = Process(Command::new(std::env::current_exe()?).args(["host", &url]).arg(rules.path()).spawn()?);
        let ask_host = async |client: &mut Client| {
            Ok(client.request("pointsman.rule.gate", envelope.clone().into()).await?.payload.to_vec())
        };
        let ask_floor =
            async |client: &mut Client| Ok(client.request(FLOOR, envelope.clone().into()).await?.payload.to_vec());
        once_up(async || ask_floor(&mut clients[0]).await).await?;
        let mut streams = post.connect(IN_FLIGHT).await?;
        let mut best = [[f64::INFINITY; 3]; 2];
        for _ in 0..ROUNDS {
            let ours = round(&mut clients, ask_host).await?;
            let opa = round(&mut streams, async |stream| post.send(stream).await).await?;
            for (side, figures) in [ours, opa, round(&mut clients, ask_floor).await?].into_iter().enumerate() {
                (0..2).for_each(|figure| best[figure][side] = best[figure][side].min(figures[figure]));
            }
        }
        let [[ours, opa, floor], [our_p99, opa_p99, _]] = best;
        report("16 in flight, time for a request: ours over NATS; OPA's server", Target::AtLeast(2.0), [ours, opa]);
        report("16 in flight, time for a request: a fixed reply over NATS; ours", Target::None, [floor, ours]);
        report("16 in flight, p99: ours over NATS; OPA's server", Target::AtLeast(1.0), [our_p99, opa_p99]);

        let idle = probe(&clients[0], &envelope).await?;
        let greedy = Server::new(&url).connect().await?;
        let crowded = tokio::select! {
            p99 = probe(&clients[0], &envelope) => p99?,
            () = burn(&greedy) => f64::INFINITY,
        };
        report("p99 over NATS: on an idle host; beside 64 greedy rules", Target::AtMost(5.0), [idle, crowded]);
        Ok(())
    })
}
