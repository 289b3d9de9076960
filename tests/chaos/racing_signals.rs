//! Signals that race deadlines while hosts and servers die. `make chaos` runs these at full size.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::Client;
use futures_util::{StreamExt, stream};
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, answer, eventually, nothing_is_left, result_of, route, signal, size, wait};

const SIGNALS_PER_RUN: usize = 3;
const DEADLINE_MS: u64 = 600;

/// Runs that wait again and again, and note each signal and each deadline, until they have all their signals.
struct Races {
    scratch: Scratch,
    client: Client,
    url: String,
    acknowledged: AtomicUsize,
    finishes: Arc<Mutex<HashMap<String, usize>>>,
}

impl Races {
    async fn new(url: String) -> Self {
        let scratch = Scratch::new();
        let note = |id: &str, source: &str| Node::code(id, Logic::javascript(source)).key(id);
        let is_done = Logic::javascript(&format!("input.heard.length < {SIGNALS_PER_RUN} ? 'again' : 'done'"));
        scratch.write_flow([
            Node::void("start").to("w"),
            wait("w", json!({"signal": "s", "for": format!("{DEADLINE_MS}ms")}))
                .on("yes", "heard")
                .on("_timeout", "missed"),
            note("heard", "[...(input.heard ?? []), input.w.n]").to("more"),
            note("missed", "(input.missed ?? 0) + 1").to("w"),
            Node::contract("more", is_done).on("again", "w"),
        ]);
        let client = async_nats::connect(url.split(',').collect::<Vec<_>>()).await.unwrap();
        let finishes = Arc::<Mutex<HashMap<_, _>>>::default();
        let own = Arc::clone(&finishes);
        answer(&client, "inflow.event.log", move |_, message| {
            let event: Value = serde_json::from_slice(&message.payload).unwrap();
            *own.lock().unwrap().entry(event["pid"].to_string()).or_default() +=
                usize::from(event["kind"] == "proc.finish");
            async {}
        })
        .await;
        Self { scratch, client, url, acknowledged: AtomicUsize::new(0), finishes }
    }

    fn host(&self) -> Host {
        let arguments = format!("--nats {} --flows . --takeover-after 3s --node-limit 5000 --timeout 1m", self.url);
        Host::start(&self.scratch, &arguments)
    }

    async fn after_signals(&self, count: usize) {
        eventually("more signals are taken", async || self.acknowledged.load(Ordering::Relaxed) >= count).await;
    }

    /// Each request is repeated with its id until it is acknowledged, as a careful client would.
    async fn one_run(&self, order: usize) -> Value {
        let mut pid = Value::Null;
        eventually("a run is acknowledged", async || {
            let id = [(async_nats::header::NATS_MESSAGE_ID, order.to_string().parse().unwrap())];
            let reply =
                self.client.request_with_headers("pointsman.submit.main", id.into_iter().collect(), "".into()).await;
            pid = reply
                .map_or(Value::Null, |reply| serde_json::from_slice::<Value>(&reply.payload).unwrap()["pid"].take());
            pid.is_string()
        })
        .await;
        for n in 0..SIGNALS_PER_RUN {
            // Spread around the deadline.
            tokio::time::sleep(Duration::from_millis(DEADLINE_MS - 60 + (order * 37 + n * 53) as u64 % 160)).await;
            eventually("a signal is acknowledged", async || {
                let reply = signal(&self.client, &pid, "s", &route("yes", json!({"n": n})), &n.to_string()).await;
                assert_ne!(reply["error"]["kind"], "conflict", "the run ended without a signal that it needs");
                reply["pid"] == pid
            })
            .await;
            self.acknowledged.fetch_add(1, Ordering::Relaxed);
        }
        result_of(&self.client, &pid).await
    }

    async fn each_signal_ends_one_wait(&self, name: &str, runs: usize) {
        let started = Instant::now();
        let results: Vec<_> =
            stream::iter(0..runs).map(|order| self.one_run(order)).buffer_unordered(32).collect().await;
        nothing_is_left(&self.client).await;
        for result in &results {
            let found =
                json!([result["status"], result["errors"], result["context"]["heard"], result["unused_signals"]]);
            assert_eq!(found, json!(["completed", [], Vec::from_iter(0..SIGNALS_PER_RUN), null]), "{result}");
        }
        assert!(self.finishes.lock().unwrap().values().all(|times| *times <= 1));
        let deadlines: u64 = results.iter().filter_map(|result| result["context"]["missed"].as_u64()).sum();
        assert!(deadlines > 0, "no deadline won");
        let signals = runs * SIGNALS_PER_RUN;
        println!(
            "{name}: {runs} runs in {:.0?}; {signals} signals ended a wait each, and {deadlines} deadlines",
            started.elapsed()
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_hear_each_signal_once_through_killed_and_paused_hosts_and_a_server_restart() {
    let mut nats = Nats::with_jetstream();
    let runs = size(100, 1_000);
    let races = Races::new(nats.url.clone()).await;
    let mut hosts = [races.host(), races.host()];
    let faults = async {
        for round in 1..=size(1, 4) {
            races.after_signals(round * runs / 4).await;
            hosts[0].process.signal("KILL");
            hosts[0] = races.host();
        }
        races.after_signals(runs * 3 / 2).await;
        hosts[1].process.signal("STOP");
        // The length of the pause is the fault itself. It outlasts the host's hold on its runs, if it has any.
        tokio::time::sleep(Duration::from_secs(5)).await;
        hosts[1].process.signal("CONT");
        races.after_signals(runs * 2).await;
        nats.restart();
    };
    tokio::join!(races.each_signal_ends_one_wait("kill, pause and restart", runs), faults);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_hear_each_signal_once_through_the_loss_of_one_server_of_three() {
    let mut cluster = Nats::cluster();
    let runs = size(60, 1_000);
    let races = Races::new(cluster.iter().map(|nats| nats.url.as_str()).collect::<Vec<_>>().join(",")).await;
    let _hosts = [races.host(), races.host()];
    let faults = async {
        races.after_signals(runs).await;
        let timers = async_nats::jetstream::new(races.client.clone()).get_stream("POINTSMAN_TIMERS").await.unwrap();
        let leader = timers.cached_info().cluster.clone().unwrap().leader.unwrap();
        for nats in &mut cluster {
            if nats.client().await.server_info().server_name == leader {
                nats.kill();
            }
        }
    };
    tokio::join!(races.each_signal_ends_one_wait("the timers' leading server of three lost", runs), faults);
}
