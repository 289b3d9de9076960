//! Nodes that try again.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pointsman::document::{Extrinsic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{Events, Host, Nats, Scratch, answer, ask, result_of, retried, stamp, waits_of};

fn service(retry: Value) -> Node {
    retried(Node::extrinsic("call", Extrinsic::new("svc.a").timeout(Duration::from_secs(1))).key("out"), retry)
}

fn with_ends(call: Node) -> [Node; 3] {
    [call.to("ok").on("_exception", "bad"), stamp("ok"), Node::void("bad")]
}

fn delays_in(events: &Events) -> Vec<u64> {
    events.0.iter().filter_map(|event| event["detail"]["delayMs"].as_u64()).collect()
}

/// `svc.a` is silent, then answers with an error, then crashes, and then works. Gives each request's key and payload.
async fn flaky(client: &async_nats::Client) -> Arc<Mutex<Vec<(String, Vec<u8>)>>> {
    let requests = Arc::<Mutex<Vec<_>>>::default();
    let own = Arc::clone(&requests);
    answer(client, "svc.a", move |client, message| {
        let mut requests = own.lock().unwrap();
        let key = message.headers.as_ref().unwrap().get("Idempotency-Key").unwrap().to_string();
        requests.push((key, message.payload.to_vec()));
        let (attempt, inbox) = (requests.len(), message.reply.unwrap());
        async move {
            let crash = [("Nats-Service-Error".parse().unwrap(), "down".parse().unwrap())];
            match attempt {
                1 => Ok(()),
                2 => client.publish(inbox, r#"{"error": "locked"}"#.into()).await,
                3 => client.publish_with_headers(inbox, crash.into_iter().collect(), "".into()).await,
                _ => client.publish(inbox, r#"{"n": 1}"#.into()).await,
            }
            .unwrap();
        }
    })
    .await;
    requests
}

#[tokio::test(flavor = "multi_thread")]
async fn every_attempt_is_the_same_request_and_shows_in_events_explain_and_graph() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let requests = flaky(&nats.client().await).await;
    scratch.write_flow(with_ends(service(json!({"attempts": "9", "delay": "10ms"}))));
    let (output, events) = scratch.run_flow(&format!("--nats {} --record runs.jsonl", nats.url)).await;
    let context = output.expect(0, &["attempt 1 of 9 failed", "no reply", "locked", "down", "attempt 4 of 9"]).json();
    assert_eq!((&context["out"], events.entered()), (&json!({"n": 1}), vec!["call", "ok"]));
    let requests = requests.lock().unwrap();
    assert!(requests.len() >= 4 && BTreeSet::from_iter(requests.iter()).len() == 1, "{requests:?}");

    scratch.run("explain runs.jsonl").expect(0, &["svc.a, attempt 1", "svc.a, attempt 4", "an error: down", "waited"]);
    scratch.run("graph flow.json").expect(0, &["up to 9 attempts"]);
    scratch.run("graph flow.json --events events.jsonl").expect(0, &[&format!("{} attempts", requests.len())]);
    scratch.run("to-test runs.jsonl -o flow.test.yaml").expect(0, &[]);
    scratch.run("test").expect(0, &["1 passed"]);
}

#[tokio::test]
async fn delays_grow_to_their_limit_with_jitter_and_only_the_last_failure_counts() {
    let scratch = Scratch::new();
    scratch.write_flow(with_ends(service(json!({"attempts": 6, "delay": "1m", "factor": 3, "max_delay": "20m"}))));
    scratch.write("mocks.json", json!({"services": {"svc.a": {"error": "locked"}}}));
    let mut all = BTreeSet::new();
    for seed in 0..3 {
        let (output, events) =
            scratch.run_flow(&format!("--mock mocks.json --seed {seed} --save-header header.json")).await;
        assert_eq!((output.json(), events.entered()), (json!({"out": {"error": "locked"}}), vec!["bad", "call"]));
        assert!(events.error_of("call").ends_with("locked (attempt 6 of 6)"));
        assert_eq!(scratch.read("header.json").parse::<Value>().unwrap()["_errors"]["count"], 1);
        let delays = delays_in(&events);
        let is_near = |(delay, minutes): (&u64, u64)| (minutes * 48_000..=minutes * 60_000).contains(delay);
        assert!(delays.len() == 5 && delays.iter().zip([1, 3, 9, 20, 20]).all(is_near), "{delays:?}");
        all.extend(delays);
    }
    assert_eq!(all.len(), 15);
}

#[tokio::test]
async fn what_chose_a_route_or_was_refused_is_not_repeated_and_each_location_has_its_own_attempts() {
    let scratch = Scratch::new();
    let job = retried(Node::plugin("call", Plugin::new("p", "a")).key("out"), json!({"attempts": 3}));
    let each = service(json!({"attempts": 2})).scope("$.lines[*]");
    let [failure, success] = [json!({"error": "x", "json": {"n": 0}}), json!({"json": {"n": 1}})];
    let jobs = |jobs: Value| json!({"plugins": {"inflow.cpu.p.a": {"jobs": jobs}}});
    let replies = |replies: Value| json!({"services": {"svc.a": replies}});
    scratch.write("context.json", json!({"lines": [{}, {}]}));
    for (node, mocks, pauses, end) in [
        (&job, jobs(json!([{"crash": "x"}, {"silent": true}, success])), 2, "ok"),
        (&job, jobs(json!([failure, success])), 1, "ok"),
        (&job, jobs(json!([{"json": {"error": "as older SDKs say it"}}, success])), 1, "ok"),
        (&job, jobs(json!([failure])), 2, "bad"),
        (&job, jobs(json!([[["nonsense", ""]], success])), 0, "bad"),
        (&job, json!({}), 2, "bad"),
        (&each, replies(json!([{"silent": true}, success, {"silent": true}, success])), 2, "ok"),
        (&each, replies(json!([{"tags": ["_exception"], "json": {"error": "busy"}}, success])), 1, "ok"),
        (&each, replies(json!([{"tags": ["_exception"]}, success])), 0, "bad"),
        (&each, replies(json!([{"tags": ["declined"], "json": {"error": "no funds"}}])), 0, "bad"),
    ] {
        scratch.write_flow(with_ends(node.clone())).write("mocks.json", &mocks);
        let (_, events) = scratch.run_flow("--mock mocks.json --context context.json").await;
        assert!(delays_in(&events).len() == pauses && events.entered().contains(&end), "{mocks}");
        assert_eq!(events.entered().len(), 2, "{mocks}");
    }
    let nats = Nats::start();
    let (_, events) =
        scratch.run_flow(&format!("--nats {} --allow-subject other --context context.json", nats.url)).await;
    assert!(delays_in(&events).is_empty() && events.error_of("call").contains("not on the operator's list"));
}

#[test]
fn a_malformed_retry_is_refused_and_an_editors_own_is_left_alone() {
    let scratch = Scratch::new();
    for (retry, status, text) in [
        (json!({"delay": "1 fortnight"}), 1, "bad-duration"),
        (json!({"attempts": 0}), 1, "from 1 to 10000"),
        (json!({"attempts": 2.5}), 1, "whole number"),
        (json!({"attempts": 2, "factor": 0.5}), 1, "at least 1"),
        (json!({"attempts": 2, "maxDelay": "1m"}), 1, "did you mean `max_delay`"),
        (json!({"max": 3}), 0, "retry-ignored"),
        (json!(3), 0, "retry-ignored"),
    ] {
        scratch.write_flow([service(retry)]).run("check flow.json").expect(status, &[text]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_long_pause_leaves_its_host_and_another_goes_on_with_the_same_key() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let requests = flaky(&client).await;
    scratch.write_flow(with_ends(service(json!({"attempts": 9, "delay": "2500ms", "factor": 1}))));
    let start =
        || Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 2s --run-timeout 6s", nats.url));
    let first = start();
    let pid = ask(&client, "submit.main", "{}").await["pid"].clone();
    let waits = waits_of(&client, &pid).await;
    assert!(
        waits[0]["node"] == "call" && waits[0]["attempt"].as_u64() >= Some(2) && waits[0]["until"].is_string(),
        "{waits}"
    );
    drop(first);
    let _second = start();
    let result = result_of(&client, &pid).await;
    assert_eq!((&result["context"]["out"], &result["errors"]), (&json!({"n": 1}), &json!([])), "{result}");
    assert_eq!(BTreeSet::from_iter(requests.lock().unwrap().iter()).len(), 1);
}
