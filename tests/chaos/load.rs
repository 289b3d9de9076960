//! Hosts and servers under faults and load. `make chaos` runs these at full size, and prints their figures.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::process::{Child, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use async_nats::Client;
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Host, Nats, SECRET, Scratch, answer, ask, eventually, host_for, jetstream, nothing_is_left, result_of, size,
};

fn resident_mebibytes(process: &Child) -> usize {
    let pages = std::fs::read_to_string(format!("/proc/{}/statm", process.id())).unwrap();
    pages.split(' ').nth(1).unwrap().parse::<usize>().unwrap() / 256
}

#[derive(Default)]
struct Seen {
    requests: usize,
    /// The idempotency keys that were seen, by order and step.
    keys: HashMap<String, HashSet<String>>,
    finishes: HashMap<String, usize>,
}

/// Runs that count their own steps, so that one done twice shows in the context.
struct Orders {
    scratch: Scratch,
    client: Client,
    url: String,
    seen: Arc<Mutex<Seen>>,
    /// Bytes that each context has besides.
    padding: usize,
    keeps_results_for: &'static str,
}

impl Orders {
    async fn new(url: String) -> Self {
        let scratch = Scratch::new();
        let seen = Arc::<Mutex<Seen>>::default();
        let count = |id: &str| Node::code(id, Logic::javascript("(input.steps ?? 0) + 1")).key("steps");
        // A request that a server's death swallows times out, and the flow asks again.
        let call = |id: &str| {
            Node::extrinsic(id, Extrinsic::new(&format!("svc.{id}")).timeout(Duration::from_secs(3))).key(id)
        };
        let retry = |id: &str| {
            Node::code(&format!("retry-{id}"), Logic::javascript("for (let n = 0; n < 2e5; n++); true"))
                .key("retried")
                .to(id)
        };
        let calls =
            [("a", "two"), ("b", "three")].map(|(id, next)| call(id).to(next).on("_exception", &format!("retry-{id}")));
        scratch.write_flow(
            [count("one").to("a"), count("two").to("b"), count("three"), retry("a"), retry("b")]
                .into_iter()
                .chain(calls),
        );

        let client = async_nats::connect(url.split(',').collect::<Vec<_>>()).await.unwrap();
        let on_request = seen.clone();
        let on_event = seen.clone();
        answer(&client, "svc.*", move |client, message| {
            let order = serde_json::from_slice::<Value>(&message.payload).unwrap()["data"]["order"].clone();
            let mut seen = on_request.lock().unwrap();
            let key = message.headers.as_ref().unwrap().get("Idempotency-Key").unwrap().to_string();
            seen.requests += 1;
            seen.keys.entry(format!("{order} {}", message.subject)).or_default().insert(key);
            async move {
                tokio::time::sleep(Duration::from_millis(100)).await;
                _ = client.publish(message.reply.unwrap(), order.to_string().into()).await;
            }
        })
        .await;
        answer(&client, "inflow.event.log", move |_, message| {
            let event: Value = serde_json::from_slice(&message.payload).unwrap();
            *on_event.lock().unwrap().finishes.entry(event["pid"].to_string()).or_default() +=
                usize::from(event["kind"] == "proc.finish");
            async {}
        })
        .await;
        Self { scratch, client, url, seen, padding: 0, keeps_results_for: "1h" }
    }

    fn host(&self) -> Host {
        Host::start(
            &self.scratch,
            &format!(
                "--nats {} --flows . --takeover-after 3s --max-runs 32 --node-limit 5000 --timeout 1m --keep-results {} \
                 --jwt-secret {SECRET}",
                self.url, self.keeps_results_for
            ),
        )
    }

    async fn after_requests(&self, count: usize) {
        eventually("more requests come", async || self.seen.lock().unwrap().requests >= count).await;
    }

    /// Asks until it is acknowledged, as a careful client would.
    async fn submit(&self, order: usize) -> Value {
        let mut pid = Value::Null;
        eventually("a run is acknowledged", async || {
            let request = async_nats::Request::new()
                .payload(json!({"order": order, "padding": "x".repeat(self.padding)}).to_string().into())
                .timeout(Some(Duration::from_secs(3)));
            let headers = ["Nats-Msg-Id", "Pointsman-Ref"]
                .map(|name| (name.parse().unwrap(), order.to_string().parse().unwrap()));
            let headers = async_nats::HeaderMap::from_iter(headers);
            let reply = self.client.send_request("pointsman.submit.main", request.headers(headers)).await;
            pid = reply
                .map_or(Value::Null, |reply| serde_json::from_slice::<Value>(&reply.payload).unwrap()["pid"].clone());
            pid.is_string()
        })
        .await;
        pid
    }

    /// Each order has one entry, which explains all of its run, on whichever hosts that ran.
    async fn all_are_in_history(&self, host: &Host, runs: usize) {
        host.becomes_ready().await;
        let admin = host.tenant("");
        let has_each_once = async || {
            let mut orders = Vec::from_iter(
                admin
                    .entries("history?limit=1000")
                    .iter()
                    .map(|entry| entry["ref"].as_str().unwrap().parse::<usize>().unwrap()),
            );
            orders.sort_unstable();
            orders == Vec::from_iter(0..runs)
        };
        eventually("history has each run once", has_each_once).await;
        for order in 0..runs {
            let [entry] = &admin.entries(&format!("history?ref={order}"))[..] else { panic!("the order {order}") };
            let explained = admin.get(&format!("history/{}", entry["id"].as_str().unwrap()));
            let last = explained["steps"].as_array().unwrap().last().map(|step| &step["node"]);
            assert_eq!(
                json!([explained["status"], explained["ok"], last]),
                json!(["completed", true, "three"]),
                "{explained}"
            );
        }
    }

    async fn all_end_once(&self, name: &str, runs: usize) {
        let started = Instant::now();
        let (pids, submitted) = tokio::sync::mpsc::unbounded_channel();
        let submit = stream::iter(0..runs).map(|order| self.submit(order)).buffered(16);
        let submit = submit.for_each(move |pid| {
            pids.send(pid).unwrap();
            std::future::ready(())
        });
        let submitted = stream::unfold(submitted, async |mut pids| Some((pids.recv().await?, pids)));
        // Results may expire, so a run that is slow must not keep those behind it from being read.
        let results = submitted.enumerate().map(async |(order, pid)| (order, result_of(&self.client, &pid).await));
        let ((), results): ((), Vec<_>) = tokio::join!(submit, results.buffer_unordered(32).collect());
        nothing_is_left(&self.client).await;
        let seen = self.seen.lock().unwrap();
        for (order, result) in &results {
            let context = &result["context"];
            assert_eq!(
                json!([result["status"], context["steps"], context["a"], context["b"]]),
                json!(["completed", 3, order, order]),
                "{result}"
            );
            let keys = ["a", "b"].map(|step| &seen.keys[&format!("{order} svc.{step}")]);
            let is_right = keys.iter().all(|keys| keys.len() == 1) || context["retried"] == true;
            assert!(is_right, "a retry after a takeover changed its key: {keys:?} {result}");
        }
        assert!(seen.finishes.len() <= runs && seen.finishes.values().all(|times| *times <= 1));
        let finishes = seen.finishes.values().sum::<usize>();
        let repeats = seen.requests - seen.keys.values().map(HashSet::len).sum::<usize>();
        println!(
            "{name}: {runs} runs right in {:.0?}; {repeats} requests repeated with their key; {finishes} finish events seen",
            started.elapsed()
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_outlive_killed_and_paused_hosts_and_a_server_restart() {
    let mut nats = Nats::with_jetstream();
    let runs = size(300, 1_000);
    let orders = Orders::new(nats.url.clone()).await;
    let mut hosts = [orders.host(), orders.host()];
    let faults = async {
        orders.after_requests(runs / 5).await;
        hosts[0].process.signal("KILL");
        hosts[0] = orders.host();
        orders.after_requests(runs / 2).await;
        let takeovers = hosts[0].metric("takeovers_total");
        hosts[1].process.signal("STOP");

        eventually("a takeover", async || hosts[0].metric("takeovers_total") > takeovers).await;
        hosts[1].process.signal("CONT");
        nats.kill();
        for host in &hosts {
            host.becomes_unready("nats_away").await;
        }
        nats.restart();
        for host in &hosts {
            host.becomes_ready().await;
        }
    };
    tokio::join!(orders.all_end_once("kill, pause and restart", runs), faults);
    orders.all_are_in_history(&hosts[1], runs).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_outlive_one_server_of_three() {
    let mut cluster = Nats::cluster();
    let runs = size(150, 1_000);
    let orders = Orders::new(cluster.iter().map(|nats| nats.url.as_str()).collect::<Vec<_>>().join(",")).await;
    let hosts = [orders.host(), orders.host()];
    let faults = async {
        orders.after_requests(runs / 2).await;
        let runs = async_nats::jetstream::new(orders.client.clone()).get_stream("POINTSMAN_RUNS").await.unwrap();
        let leader = runs.cached_info().cluster.clone().unwrap().leader.unwrap();
        for nats in &mut cluster {
            if nats.client().await.server_info().server_name == leader {
                nats.kill();
            }
        }
    };
    tokio::join!(orders.all_end_once("the leading server of three lost", runs), faults);
    orders.all_are_in_history(&hosts[1], runs).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_outlive_a_full_store() {
    let nats = Nats::with_config("jetstream { store_dir: store, max_file_store: 16MB }");
    let orders = Orders { padding: 30_000, keeps_results_for: "15s", ..Orders::new(nats.url.clone()).await };
    let mut hosts = [orders.host(), orders.host()];
    let faults = async {
        for host in &hosts {
            host.becomes_unready("store_full").await;
        }
        hosts[0].process.signal("KILL");
        hosts[0] = orders.host();
    };
    tokio::join!(orders.all_end_once("a store that holds some 350 of them", size(450, 1_000)), faults);
    for host in &hosts {
        host.becomes_ready().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_outlive_the_loss_of_their_queue_and_its_consumer() {
    let nats = Nats::with_jetstream();
    let runs = size(200, 1_000);
    let orders = Orders::new(nats.url.clone()).await;
    let hosts = [orders.host(), orders.host()];
    let faults = async {
        orders.after_requests(runs / 3).await;
        assert_eq!(jetstream(&orders.client, "STREAM.DELETE.POINTSMAN_QUEUE", Value::Null).await["success"], true);
        orders.after_requests(runs).await;
        assert_eq!(
            jetstream(&orders.client, "CONSUMER.DELETE.POINTSMAN_QUEUE.hosts", Value::Null).await["success"],
            true
        );
    };
    tokio::join!(orders.all_end_once("the queue lost, and then its consumer", runs), faults);
    orders.all_are_in_history(&hosts[1], runs).await;
    for host in &hosts {
        host.becomes_ready().await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn no_request_fails_through_a_hundred_reloads() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/r.js", "'0'");
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    let newest = Cell::new(0);
    let requests = Cell::new(0);
    let load =
        stream::repeat(()).take_while(|()| std::future::ready(newest.get() < 100)).for_each_concurrent(4, async |()| {
            let reply = ask(&client, "rule.r", r#"{"data": 1}"#).await;
            newest.set(
                newest
                    .get()
                    .max(reply["_next_filter"][0].as_str().unwrap().parse().unwrap_or_else(|_| panic!("{reply}"))),
            );
            requests.set(requests.get() + 1);
        });
    let reloads = async {
        for version in 1..=100 {
            scratch.write("rules/r.js", format!("'{version}'"));
            eventually("the reload", async || newest.get() == version).await;
        }
    };
    tokio::join!(load, reloads);
    println!("100 reloads: {} requests, none failed", requests.get());
}

#[cfg(target_os = "linux")]
#[tokio::test(flavor = "multi_thread")]
async fn no_request_fails_through_releases_and_rollbacks_on_two_hosts_of_which_one_is_killed() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let start = || host_for(&nats, &scratch, "[tenants.acme]", "");
    let mut hosts = vec![start(), start()];
    let acme = hosts[0].tenant("acme");
    acme.push_js("acme.gate", "1", "'v1'");
    acme.must("POST registry/acme.gate", json!({"version": "2", "hold": true, "js": "'v2'"}));
    acme.push_flow("acme.orders", [Node::contract("a", Logic::package("acme.gate")).key("tags")]);
    let is_done = Arc::new(AtomicBool::new(false));
    let (client, own_is_done) = (nats.client().await, Arc::clone(&is_done));
    let load = tokio::spawn(async move {
        let [answered, repeated] = [AtomicUsize::new(0), AtomicUsize::new(0)];
        let call = async |subject: &str| {
            while !own_is_done.load(Ordering::Relaxed) {
                // What a host had in hand as it was killed gets no reply at all, and any client sends that again.
                let Ok(reply) =
                    tokio::time::timeout(Duration::from_secs(1), ask(&client, subject, r#"{"data": 1}"#)).await
                else {
                    repeated.fetch_add(1, Ordering::Relaxed);
                    continue;
                };
                let tag = reply["_next_filter"][0].as_str().or(reply["context"]["tags"][0].as_str());
                let version = reply["_cmd"].is_string().then(|| format!("v{}", reply["version"].as_str().unwrap()));
                assert!(
                    tag.is_some_and(|tag| tag.starts_with('v') && version.is_none_or(|version| version == tag)),
                    "{reply}"
                );
                answered.fetch_add(1, Ordering::Relaxed);
            }
        };
        join_all(["rule.acme.gate", "rule.acme.gate", "rule.acme.gate", "flow.acme.orders"].map(call)).await;
        [answered, repeated].map(AtomicUsize::into_inner)
    });
    let (rounds, mut slowest) = (size(4, 50), Duration::ZERO);
    for round in 0..rounds {
        if round == rounds / 2 {
            hosts.pop();
        } else if round == rounds / 2 + 1 {
            hosts.push(start());
        }
        for (command, tag) in [
            ("release acme.gate@2 --shadow", "v1"),
            ("release acme.gate@2 --share 100", "v2"),
            ("rollback acme.gate", "v1"),
            ("release acme.gate@2", "v2"),
            ("rollback acme.gate", "v1"),
        ] {
            let started = Instant::now();
            scratch.run(&format!("{command} --nats {}", nats.url)).expect(0, &[]);
            let serves = |host: &Host| {
                let acme = host.tenant("acme");
                acme.tag("acme.gate") == tag
                    && acme.must("POST flows/acme.orders", Value::Null)["context"]["tags"][0] == tag
            };
            eventually("the hosts agree", async || hosts.iter().all(serves)).await;
            slowest = slowest.max(started.elapsed());
        }
    }
    is_done.store(true, Ordering::Relaxed);
    let [answered, repeated] = load.await.unwrap();
    assert!(answered > repeated, "{answered} answered, and {repeated} not");
    for host in &hosts {
        assert_eq!(host.tenant("acme").entries("audit?name=acme.gate").len(), 2 + 5 * rounds);
    }
    println!(
        "{} changes: {answered} requests, none failed, {repeated} died with their host; all agreed within {slowest:.1?}",
        5 * rounds
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn memory_stays_flat_and_answers_right_among_hostile_calls() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let calls = size(10_000, 1_000_000);
    let hostile =
        ["for (;;);", "new Uint8Array(2 ** 28)", "(function f() { f() })()", "Object.prototype.limit = 0; null.x"];
    scratch.write("rules/honest.js", "input.n % 7 > (data.limit ?? 3) ? 'over' : 'under'");
    hostile
        .iter()
        .enumerate()
        .for_each(|(index, source)| _ = scratch.write(&format!("rules/hostile{index}.js"), source));
    let host = Host::start(&scratch, &format!("--nats {} --rules rules --fuel 1000000 --timeout 1m", nats.url));
    let client = nats.client().await;
    let call = async |n: usize| {
        let (rule, tag) = match n % 10 {
            0 => (format!("rule.hostile{}", n / 10 % hostile.len()), "_exception"),
            _ => ("rule.honest".to_owned(), if n % 7 > 3 { "over" } else { "under" }),
        };
        let reply = ask(&client, &rule, json!({"data": {"n": n}})).await;
        assert_eq!(reply["_next_filter"], json!([tag]), "{reply}");
    };
    let started = Instant::now();
    let mut mebibytes = Vec::new();
    for part in [0..calls / 5, calls / 5..calls] {
        stream::iter(part).for_each_concurrent(16, call).await;
        mebibytes.push(resident_mebibytes(&host.process.0));
    }
    println!(
        "{calls} evaluations in {:.0?}: {} MiB resident after a fifth, {} MiB at the end",
        started.elapsed(),
        mebibytes[0],
        mebibytes[1]
    );
    assert!(mebibytes[1] <= mebibytes[0] + 32, "{mebibytes:?}");
}

#[test]
fn replay_streams_in_flat_memory() {
    let scratch = Scratch::new();
    let records = size(20_000, 100_000);
    scratch.run("init").expect(0, &[]);
    scratch.run("run flow.json --context context.json --mock mocks.json --record runs.jsonl").expect(0, &[]);
    let record = scratch.read("runs.jsonl");
    // Each record gets a tag of its own, so that there is no end of groups either.
    scratch.write("customer.rego", r#"tags := [input.name, "unknown"]"#);
    let mut command = scratch.command("replay - --json --jobs 2 --with customer.rego");
    let mut replay = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let started = Instant::now();
    let mut mebibytes = Vec::new();
    let mut input = replay.stdin.take().unwrap();
    for part in [0..records / 5, records / 5..records] {
        part.for_each(|n| input.write_all(record.replace("Ada", &format!("{n:0250}")).as_bytes()).unwrap());
        mebibytes.push(resident_mebibytes(&replay));
    }
    drop(input);
    let report: Value = serde_json::from_slice(&replay.wait_with_output().unwrap().stdout).unwrap();
    println!("{records} records replayed in {:.0?}: {mebibytes:?} MiB after a fifth and at the end", started.elapsed());
    assert_eq!(report["counts"]["route_changed"], records);
    assert!(mebibytes[1] <= mebibytes[0] + 4, "{mebibytes:?}");
}
