//! Submitted runs, which outlive their host.

use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt};
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Host, Nats, Scratch, ask, change_stream, eventually, gated, listen, once, result_of, submit_as, wait_then,
};

#[tokio::test]
async fn a_run_keeps_its_version_and_its_large_context_across_a_takeover() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let grow = Node::code("grow", Logic::javascript("'x'.repeat(2e6)")).key("large").to("wait");
    let [asked, go] = gated(&client).await;
    scratch.write_flow([grow].into_iter().chain(wait_then("'old ' + input.large.length")));
    let arguments = format!("--nats {} --flows . --takeover-after 1s --fuel 900000000 --timeout 1m", nats.url);
    let first = Host::start(&scratch, &arguments);
    let pid = ask(&client, "submit.main", "{}").await["pid"].clone();
    once(&asked).await;
    assert_eq!(ask(&client, &format!("status.{}", pid.as_str().unwrap()), "").await["status"], "running");
    drop(first);
    scratch.write_flow(wait_then("'new'"));
    let _second = Host::start(&scratch, &arguments);
    go.add_permits(100);

    let result = result_of(&client, &pid).await;
    let objects = async_nats::jetstream::new(client)
        .get_object_store(result["object"]["bucket"].as_str().unwrap())
        .await
        .unwrap();
    let mut object = objects.get(result["object"]["name"].as_str().unwrap()).await.unwrap();
    let mut text = String::new();
    tokio::io::AsyncReadExt::read_to_string(&mut object, &mut text).await.unwrap();
    assert_eq!(text.parse::<Value>().unwrap()["done"]["context"]["last"], "old 2000000");
}

#[tokio::test]
async fn duplicates_are_dropped_any_host_can_stop_a_run_and_results_expire() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, _] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let _hosts = [(); 2].map(|()| Host::start(&scratch, &format!("--nats {} --flows . --keep-results 5s", nats.url)));
    let submit = async || submit_as(&client, "order-7").await["pid"].clone();
    let pids = join_all([submit(), submit(), submit()]).await;
    once(&asked).await;
    let pid = pids[0].as_str().unwrap();
    assert_eq!(ask(&client, &format!("stop.{pid}"), "").await, json!({"pid": pid}));
    assert_eq!(result_of(&client, &pids[0]).await["status"], "stopped");
    assert_eq!([&pids[1], &pids[2], &submit().await], [pid; 3]);
    eventually("the result expires", async || {
        ask(&client, &format!("status.{pid}"), "").await["error"]["kind"] == "not_found"
    })
    .await;
    assert_eq!(asked.available_permits(), 0);
}

#[tokio::test]
async fn a_full_queue_refuses_a_submit_but_not_the_repeat_of_one() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let pid = submit_as(&client, "order-7").await["pid"].clone();
    once(&asked).await;
    change_stream(&client, "POINTSMAN_QUEUE", json!({"max_msgs": 1})).await;
    host.becomes_unready("queue_full").await;
    assert_eq!(submit_as(&client, "order-8").await["error"]["kind"], "busy");
    assert_eq!(submit_as(&client, "order-7").await["pid"], pid);
    go.add_permits(2);
    assert_eq!(result_of(&client, &pid).await["status"], "completed");
    host.becomes_ready().await;
    assert_eq!(result_of(&client, &submit_as(&client, "order-8").await["pid"]).await["status"], "completed");
}

#[tokio::test]
async fn a_run_that_keeps_killing_hosts_ends_as_failed() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, _] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let start = || Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 1s", nats.url));
    let mut host = start();
    let pid = ask(&client, "submit.main", "{}").await["pid"].clone();
    for _ in 0..6 {
        once(&asked).await;
        drop(host);
        host = start();
    }
    let result = result_of(&client, &pid).await;
    assert!(
        result["status"] == "failed" && result["errors"][0]["msg"].as_str().unwrap().contains("fell silent"),
        "{result}"
    );
}

#[tokio::test]
async fn sigterm_finishes_what_is_under_way_and_hands_back_the_rest() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let start = |drain: &str| {
        Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 10m --drain-timeout {drain}", nats.url))
    };
    let mut host = start("1m");
    let (run, ()) = tokio::join!(ask(&client, "flow.main", "{}"), async {
        once(&asked).await;
        host.process.signal("TERM");
        eventually("it is not ready", async || host.request("GET /readyz", "", "").0 == 503).await;
        go.add_permits(1);
    });
    assert!(run["status"] == "completed" && host.process.0.wait().unwrap().success());

    let mut host = start("1ms");
    let pid = ask(&client, "submit.main", "{}").await["pid"].clone();
    once(&asked).await;
    host.process.signal("TERM");
    assert!(host.process.0.wait().unwrap().success());
    let next = start("1ms");
    go.add_permits(2);
    assert_eq!((&result_of(&client, &pid).await["status"], next.metric("takeovers_total")), (&json!("completed"), 0.0));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_paused_host_cannot_end_a_run_that_another_has_taken_a_different_way() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    let mut quotes = listen(&client, "svc.quote").await;
    let mut quote_asked =
        async || tokio::time::timeout(Duration::from_secs(120), quotes.next()).await.unwrap().unwrap().reply.unwrap();
    let quote = Node::extrinsic("quote", Extrinsic::new("svc.quote").timeout(Duration::from_secs(100)));
    let gate = Node::contract("gate", Logic::javascript("input.quote")).on("dear", "wait");
    scratch.write_flow([quote.key("quote").to("gate"), gate].into_iter().chain(wait_then("'asked'")));
    let arguments = format!("--nats {} --flows . --takeover-after 1s", nats.url);
    let first = Host::start(&scratch, &arguments);
    let pid = ask(&client, "submit.main", "{}").await["pid"].take();
    let to_the_first = quote_asked().await;
    first.process.signal("STOP");
    client.publish(to_the_first, r#""cheap""#.into()).await.unwrap();

    let _second = Host::start(&scratch, &arguments);
    client.publish(quote_asked().await, r#""dear""#.into()).await.unwrap();
    once(&asked).await;
    first.process.signal("CONT");
    eventually("the first host has let go", async || first.metric("runs_under_way") == 0.0).await;
    let mut journal = listen(&client, "pointsman.store.run.*").await;
    go.add_permits(1);
    let context = result_of(&client, &pid).await["context"].take();
    assert_eq!([&context["quote"], &context["last"]], ["dear", "asked"]);
    // The first host may also have noticed its loss in time. What makes it certain is that the end is in the journal.
    let mut entries = std::iter::from_fn(|| journal.next().now_or_never().flatten());
    assert!(entries.any(|entry| String::from_utf8_lossy(&entry.payload).contains("asked")));
}
