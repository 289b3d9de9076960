//! No rule, flow or client takes a host from the others.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use pointsman::document::{Document as Flow, Node};
use serde_json::json;

use crate::support::{Host, Nats, Scratch, ask, eventually, gated, listen, result_of, wait_then};

const CALL: &str = r#"{"data": 1}"#;

#[tokio::test(flavor = "multi_thread")]
async fn a_cheap_rule_is_never_refused_beside_64_greedy_ones() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/cheap.js", "'ok'");
    (0..64).for_each(|n| _ = scratch.write(&format!("rules/greedy{n}.js"), format!("let n = {n}; for (;;);")));
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules --timeout 1m", nats.url));
    let client = nats.client().await;
    let [burnt, refused] = [Cell::new(0), Cell::new(0)];
    let burn = async |n: usize| {
        loop {
            let kind = ask(&client, &format!("rule.greedy{}", n % 64), CALL).await["error"]["kind"].take();
            assert!(kind == "fuel" || kind == "busy", "{kind}");
            let count = if kind == "fuel" { &burnt } else { &refused };
            count.set(count.get() + 1);
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    let ask_cheaply = eventually("the greedy ones have had turns, and refusals", async || {
        assert_eq!(ask(&client, "rule.cheap", CALL).await["_next_filter"], json!(["ok"]));
        burnt.get() > 64 && refused.get() > 64
    });
    assert_eq!(ask(&client, "rule.cheap", CALL).await["_next_filter"], json!(["ok"]));
    tokio::select! { () = ask_cheaply => {}, _ = join_all((0..256).map(burn)) => {} }
}

#[tokio::test]
async fn a_rule_that_is_mostly_cheap_gets_all_its_fuel_when_it_needs_it() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/r.rego", r#"tags := [format_int(count(numbers.range(1, input)), 10)]"#);
    let host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    for n in (1..=500).map(|n| if n % 100 == 0 { 200_000 } else { 1 }) {
        let reply = ask(&client, "rule.r", json!({"data": n})).await;
        assert!(
            reply["_next_filter"] == json!([n.to_string()]) && (n == 1 || reply["fuel"].as_u64() > Some(1_000_000)),
            "{reply}"
        );
    }
    // One call that really runs out shows that the quick tries before it were not counted as failures.
    assert!(ask(&client, "rule.r", json!({"data": 100_000_000})).await["error"].is_object());
    let failures = ["fuel", "memory"].map(|kind| host.metric_if_shown(&format!("errors_total{{kind=\"{kind}\"}}")));
    assert_eq!([host.metric("evaluations_total"), failures.into_iter().flatten().sum()], [501.0, 1.0]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_flood_on_one_name_gets_every_refusal_and_other_names_none() {
    const FLOOD: usize = 100_000;
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    scratch.write("rules/flooded.js", "for (let n = 0; n < 1e4; n++); 'a'").write("rules/other.js", "'b'");
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    let flooder = async_nats::ConnectOptions::new().subscription_capacity(FLOOD).connect(&nats.url).await.unwrap();
    for (flooded, other, answer) in [("rule.flooded", "rule.other", "[\"b\"]"), ("status.a", "status.b", "not_found")] {
        let replies = listen(&flooder, "_INBOX.flood").await;
        let is_over = Cell::new(false);
        let flood = async {
            for _ in 0..FLOOD {
                flooder.publish_with_reply(format!("pointsman.{flooded}"), "_INBOX.flood", CALL.into()).await.unwrap();
            }
            let refusals = replies
                .take(FLOOD)
                .filter(|reply| std::future::ready(String::from_utf8_lossy(&reply.payload).contains("busy")));
            let refusals = tokio::time::timeout(Duration::from_secs(120), refusals.count()).await;
            assert!(refusals.expect("some requests got no reply") > 0);
            is_over.set(true);
        };
        let others = eventually("the flood is over", async || {
            let reply = ask(&client, other, CALL).await.to_string();
            assert!(reply.contains(answer), "{reply}");
            is_over.get()
        });
        tokio::join!(flood, others);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_wait_on_one_service_leave_places_for_other_flows_and_a_queued_one_stops_at_once() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("1")).write("quick.json", json!(Flow::new("quick").node(Node::void("a"))));
    let _host = Host::start(&scratch, &format!("--nats {} --flows . --max-runs 16", nats.url));
    let pids: Vec<_> = stream::iter(0..100).then(|n| ask(&client, "submit.main", json!({"n": n}))).collect().await;
    let in_memory = join_all((0..16).map(|_| ask(&client, "flow.main", "{}")));
    let others = async {
        eventually("each kind has its share", async || asked.available_permits() == 2 * 14).await;
        assert_eq!(ask(&client, "flow.quick", "{}").await["status"], "completed");
        assert_eq!(result_of(&client, &ask(&client, "submit.quick", "{}").await["pid"]).await["status"], "completed");

        let last = pids[99]["pid"].as_str().unwrap();
        assert_eq!(ask(&client, &format!("status.{last}"), "").await["status"], "queued");
        ask(&client, &format!("stop.{last}"), "").await;
        let stopped = result_of(&client, &pids[99]["pid"]).await;
        assert_eq!([&stopped["status"], &stopped["context"]], [&json!("stopped"), &json!({"n": 99})]);
        go.add_permits(1_000);
    };
    let (in_memory, ()) = tokio::join!(in_memory, others);
    assert_eq!(in_memory.iter().filter(|reply| reply["error"]["kind"] == "busy").count(), 2);
    for submitted in &pids[..99] {
        assert_eq!(result_of(&client, &submitted["pid"]).await["status"], "completed");
    }
    assert_eq!(asked.available_permits(), 99 + 14);
}
