//! `serve --record`, with peers whose timing decides the route.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use futures_util::{StreamExt, stream};
use pointsman::document::{Extrinsic, Logic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, answer, ask, eventually, result_of};

#[tokio::test(flavor = "multi_thread")]
async fn races_between_answers_and_rules_repeat_exactly() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let call = |id: &str| Node::extrinsic(id, Extrinsic::new(&format!("svc.{id}"))).key("last");
    let note = "for (let n = 0; n < 3000; n++); (input.seen ?? '') + (input.last ?? '-')";
    let again = Logic::javascript("input.seen.length < 8 ? 'again' : input.last ?? 'none'");
    scratch.write_flow([
        Node::void("start").to("a").to("b").to("note"),
        call("a").to("c"),
        call("b"),
        call("c"),
        Node::code("note", Logic::javascript(note)).key("seen").to("hop"),
        Node::void("hop").to("again"),
        Node::contract("again", again).on("again", "note").on("a", "end"),
        Node::void("end"),
    ]);
    let client = nats.client().await;
    let turn = AtomicUsize::new(0);
    answer(&client, "svc.*", move |client, message| {
        let delay = Duration::from_millis((turn.fetch_add(1, Relaxed) * 7919 % 13) as u64);
        async move {
            tokio::time::sleep(delay).await;
            _ = client.publish(message.reply.unwrap(), json!(message.subject[4..]).to_string().into()).await;
        }
    })
    .await;
    let _hosts =
        [(); 2].map(|()| Host::start(&scratch, &format!("--nats {} --flows . --record log/runs.jsonl", nats.url)));
    let run = async |n: usize| match n % 4 {
        0 => result_of(&client, &ask(&client, "submit.main", "{}").await["pid"]).await,
        _ => ask(&client, "flow.main", "{}").await,
    };
    let results: Vec<_> = stream::iter(0..120).map(run).buffered(3).collect().await;
    assert!(results.iter().map(|result| result["context"].to_string()).collect::<HashSet<_>>().len() > 1);

    eventually("every run is recorded", async || scratch.read("log/runs.jsonl").matches('\n').count() == 120).await;
    scratch.run("replay log/runs.jsonl").expect(0, &["120 replayed: 120 the same"]);
    scratch.run("replay log/runs.jsonl --with flow.json --strict").expect(0, &["120 the same"]);
    let pid = results[1]["pid"].as_str().unwrap();
    scratch
        .run(&format!("explain log/runs.jsonl --pid {pid}"))
        .expect(0, &[&results[1]["context"]["seen"].to_string()]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_follows_its_run_through_a_takeover_and_a_stop() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    scratch.write("rule.js", "'go'").run("build rule.js -o rule.wasm").expect(0, &[]);
    scratch.write_flow([
        Node::contract("rule", Logic::package("rule.wasm")).on("go", "job"),
        Node::plugin("job", Plugin::new("p", "work")).on("first", "never").to("wait"),
        Node::extrinsic("wait", Extrinsic::new("svc.wait").timeout(Duration::from_secs(600))),
        Node::void("never"),
    ]);
    let client = nats.client().await;
    let jobs = AtomicUsize::new(0);
    let waits = Arc::new(AtomicUsize::new(0));
    answer(&client, "inflow.cpu.p.work", move |client, message| {
        let job = jobs.fetch_add(1, Relaxed);
        let commands = match job {
            0 => [("next_tags", "first"), ("commit", r#"{"details": {"committed": 1}}"#)],
            _ => [("context/current", ""), ("progress", r#"{"progress": 100}"#)],
        };
        async move {
            _ = client.publish(message.reply.unwrap(), json!({"jobId": format!("j{job}")}).to_string().into()).await;
            for (name, payload) in commands {
                client.request(format!("inflow.cpu.p.j{job}.{name}"), payload.into()).await.unwrap();
            }
            // Its event follows a checkpoint that holds the commands before it.
            _ = client.request(format!("inflow.cpu.p.j{job}.progress"), r#"{"progress": 7}"#.into()).await;
        }
    })
    .await;
    let waiting = Arc::clone(&waits);
    answer(&client, "svc.wait", move |_, _| std::future::ready(_ = waiting.fetch_add(1, Relaxed))).await;
    let mut events = client.subscribe("inflow.event.log").await.unwrap();
    let host = |folder: &str| {
        Host::start(
            &scratch,
            &format!("--nats {} --flows . --takeover-after 2s --record {folder}/runs.jsonl", nats.url),
        )
    };

    let first = host("first");
    let pid = ask(&client, "submit.main", "{}").await["pid"].clone();
    while serde_json::from_slice::<Value>(&events.next().await.unwrap().payload).unwrap()["detail"]["percent"] != 7 {}
    drop(first);
    let _second = host("second");
    eventually("the run waits", async || waits.load(Relaxed) > 0).await;
    ask(&client, &format!("stop.{}", pid.as_str().unwrap()), "").await;
    assert_eq!(result_of(&client, &pid).await["context"]["committed"], 1);

    eventually("the run is recorded", async || scratch.read("second/runs.jsonl").ends_with('\n')).await;
    assert_eq!(scratch.read("first/runs.jsonl"), "");
    scratch.run("replay second/runs.jsonl").expect(0, &["1 the same"]);
    scratch.run("explain second/runs.jsonl").expect(0, &["stopped", "$.committed"]);
    scratch.run("to-test second/runs.jsonl").expect(2, &["stopped from outside"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_record_that_cannot_be_written_is_told_and_costs_no_run() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write_flow([Node::code("a", Logic::javascript("1")).key("a")]);
    let host = Host::start(&scratch, &format!("--nats {} --flows . --record log/runs.jsonl", nats.url));
    let client = nats.client().await;
    ask(&client, "flow.main", "{}").await;
    std::fs::rename(scratch.path("log"), scratch.path("rotated")).unwrap();
    ask(&client, "flow.main", "{}").await;
    scratch.run("replay rotated/runs.jsonl log/runs.jsonl").expect(0, &["2 the same"]);

    std::fs::remove_dir_all(scratch.path("log")).unwrap();
    scratch.write("log", "");
    assert_eq!(ask(&client, "flow.main", "{}").await["context"]["a"], 1);
    assert_eq!(host.metric("errors_total{kind=\"record\"}"), 1.0);
    assert!(scratch.read("host.log").contains("a run is not recorded"));
}
