//! Submitted runs, which outlive their host.

use std::sync::Arc;
use std::time::Duration;

use async_nats::Client;
use futures_util::StreamExt;
use futures_util::future::join_all;
use pointsman_flow::{Extrinsic, Logic, Node};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::support::{Host, Nats, Scratch, answer, ask, eventually, result_of};

/// A service that says when it is asked, and answers each request once it is let.
async fn gated(client: &Client) -> [Arc<Semaphore>; 2] {
    let gates = [(); 2].map(|()| Arc::new(Semaphore::new(0)));
    let own = gates.clone();
    answer(client, "svc.wait", move |client, message| {
        let [asked, go] = own.clone();
        async move {
            asked.add_permits(1);
            go.acquire().await.unwrap().forget();
            client.publish(message.reply.unwrap(), "{}".into()).await.unwrap();
        }
    })
    .await;
    gates
}

async fn once(asked: &Semaphore) {
    eventually("the service is asked", async || asked.forget_permits(1) == 1).await;
}

async fn submit_the_same(client: &Client) -> Value {
    let headers = async_nats::HeaderMap::from_iter([(async_nats::header::NATS_MESSAGE_ID, "order-7".parse().unwrap())]);
    let reply = client.request_with_headers("pointsman.submit.main", headers, "{}".into()).await.unwrap();
    serde_json::from_slice(&reply.payload).unwrap()
}

fn wait_then(source: &str) -> [Node; 2] {
    let wait = Extrinsic::new("svc.wait").timeout(Duration::from_secs(100));
    [
        Node::extrinsic("wait", wait).scope("$.none").to("last"),
        Node::code("last", Logic::javascript(source)).key("last"),
    ]
}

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
    let submit = async || submit_the_same(&client).await["pid"].clone();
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
async fn a_duplicate_that_was_stored_by_a_dying_host_neither_runs_nor_hides_the_result() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    go.add_permits(100);
    scratch.write_flow(wait_then("1"));
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let mut writes = client.subscribe("pointsman.store.run.>").await.unwrap();
    let pid = submit_the_same(&client).await["pid"].clone();
    let queued = writes.next().await.unwrap();
    let result = result_of(&client, &pid).await;
    once(&asked).await;

    let jetstream = async_nats::jetstream::new(client.clone());
    let runs = jetstream.get_stream("POINTSMAN_RUNS").await.unwrap();
    let no_record_is_left =
        async || eventually("the record goes", async || runs.get_info().await.unwrap().state.messages == 0).await;
    for is_submitted_again in [true, false] {
        no_record_is_left().await;
        let mut duplicate: Value = serde_json::from_slice(&queued.payload).unwrap();
        duplicate["id"] = json!(format!("duplicate-{is_submitted_again}"));
        jetstream.publish(queued.subject.clone(), duplicate.to_string().into()).await.unwrap().await.unwrap();
        if is_submitted_again {
            assert_eq!(submit_the_same(&client).await["pid"], pid);
            no_record_is_left().await;
            assert_eq!(asked.available_permits(), 0, "it ran twice");
        }
        assert_eq!(ask(&client, &format!("status.{}", pid.as_str().unwrap()), "").await, result);
    }
    no_record_is_left().await;
}

#[tokio::test]
async fn a_full_queue_refuses_a_submit_and_never_takes_back_its_acknowledged_duplicate() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let _host = Host::start(&scratch, &format!("--nats {} --flows . --max-runs 1", nats.url));
    ask(&client, "submit.main", "{}").await;
    once(&asked).await;
    let jetstream = async_nats::jetstream::new(client.clone());
    let runs = jetstream.get_stream("POINTSMAN_RUNS").await.unwrap();
    let roomy = jetstream.get_stream("POINTSMAN_QUEUE").await.unwrap().cached_info().config.clone();
    jetstream.update_stream(async_nats::jetstream::stream::Config { max_messages: 1, ..roomy.clone() }).await.unwrap();
    let mut writes = client.subscribe("pointsman.store.run.>").await.unwrap();
    assert_eq!(submit_the_same(&client).await["error"]["kind"], "busy");
    assert_eq!(runs.get_info().await.unwrap().state.messages, 1);

    // The same again, but the queue has room for a duplicate that comes just before the refused record is removed.
    let refused = writes.next().await.unwrap();
    let stored = jetstream.publish(refused.subject.clone(), refused.payload).await.unwrap().await.unwrap();
    jetstream.update_stream(roomy).await.unwrap();
    let pid = submit_the_same(&client).await["pid"].clone();
    runs.purge().filter(refused.subject.as_str()).sequence(stored.sequence + 1).await.unwrap();
    go.add_permits(2);
    assert_eq!(result_of(&client, &pid).await["status"], "completed");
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
