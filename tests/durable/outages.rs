//! Servers that die, freeze, forget and remember too much.

use std::time::Duration;

use async_nats::Client;
use futures_util::future::join_all;
use futures_util::{FutureExt, StreamExt, stream};
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Backend, Host, Nats, Output, Process, Scratch, admin, ask, eventually, gated, jetstream, listen, nothing_is_left,
    once, result_of, submit_as, wait_then,
};

fn for_backend(pid: &str) -> String {
    json!({"pid": pid, "flow": {"flowId": "f", "get_flow": "svc.wait"}, "context": {"get": "g", "update": "u"}})
        .to_string()
}

async fn completes(client: &Client) {
    let mut pid = Value::Null;
    eventually("a submit is accepted", async || {
        pid = tokio::time::timeout(Duration::from_secs(5), ask(client, "submit.main", "{}")).await.unwrap_or_default()
            ["pid"]
            .take();
        pid.is_string()
    })
    .await;
    assert_eq!(result_of(client, &pid).await["status"], "completed");
}

#[tokio::test]
async fn a_result_outranks_whatever_of_its_run_comes_back() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    go.add_permits(100);
    let _host = Host::start(scratch.write_flow(wait_then("Math.random()")), &format!("--nats {} --flows .", nats.url));
    let mut writes = stream::select(
        listen(&client, "pointsman.store.run.*").await,
        listen(&client, "pointsman.store.queue.>").await,
    );
    let pid = submit_as(&client, "order-7").await["pid"].clone();
    let result = result_of(&client, &pid).await;
    let written: Vec<_> = std::iter::from_fn(|| writes.next().now_or_never().flatten()).collect();
    drop(writes);
    assert_eq!(written.len(), 5, "the submission, its ticket, the claim, a checkpoint and the end");
    for count in 1..=written.len() {
        nothing_is_left(&client).await;
        for write in &written[..count] {
            client.request(write.subject.clone(), write.payload.clone()).await.unwrap();
        }
        assert_eq!(ask(&client, &format!("status.{}", pid.as_str().unwrap()), "").await, result);
        assert_eq!(submit_as(&client, "order-7").await["pid"], pid);
    }
    nothing_is_left(&client).await;
    assert_eq!((result_of(&client, &pid).await, asked.available_permits()), (result, 1));

    // A submission that lands after its submit has timed out has no ticket.
    let late = String::from_utf8_lossy(&written.iter().find(|write| write.subject.contains(".run.")).unwrap().payload)
        .replace(pid.as_str().unwrap(), "late");
    client.request("pointsman.store.run.late", late.into()).await.unwrap();
    assert_eq!(result_of(&client, &json!("late")).await["status"], "completed");
}

#[tokio::test(flavor = "multi_thread")]
async fn finished_runs_stay_finished_when_the_server_is_killed() {
    let mut nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, _] = gated(&client).await;
    let quick =
        pointsman::document::Document::new("quick").node(Node::code("a", Logic::javascript("Math.random()")).key("a"));
    scratch.write_flow(wait_then("1")).write("quick.json", json!(quick));
    let host = Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 2s", nats.url));
    // A run that stays keeps the server from dropping the files that the others were in.
    let staying = ask(&client, "submit.main", "{}").await["pid"].clone();
    once(&asked).await;
    let run = async |_| result_of(&client, &ask(&client, "submit.quick", "{}").await["pid"]).await;
    let results: Vec<_> = stream::iter(0..200).map(run).buffered(16).collect().await;
    nats.restart();
    let client = nats.client().await;
    eventually("the stop gets through", async || {
        ask(&client, &format!("stop.{}", staying.as_str().unwrap()), "").await["pid"] == staying
    })
    .await;
    nothing_is_left(&client).await;
    for result in &results {
        assert_eq!(&result_of(&client, &result["pid"]).await, result);
    }
    assert_eq!(host.metric("runs_total{status=\"completed\"}"), 200.0);
}

#[tokio::test]
async fn a_host_makes_anew_whatever_is_lost_and_no_run_is_left_without_a_result() {
    let mut nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    let host = Host::start(
        scratch.write_flow(wait_then("1")),
        &format!("--nats {} --flows . --max-runs 1 --takeover-after 2s", nats.url),
    );
    for (loss, of_queued) in [
        ("CONSUMER.DELETE.POINTSMAN_QUEUE.hosts", "completed"),
        ("STREAM.DELETE.POINTSMAN_QUEUE", "completed"),
        ("STREAM.DELETE.POINTSMAN_RESULTS", "completed"),
        ("STREAM.DELETE.OBJ_pointsman-objects", "completed"),
        ("STREAM.DELETE.POINTSMAN_RUNS", "failed"),
    ] {
        let running = ask(&client, "submit.main", "{}").await["pid"].clone();
        once(&asked).await;
        let queued = ask(&client, "submit.main", "{}").await["pid"].clone();
        assert_eq!(jetstream(&client, loss, Value::Null).await["success"], true);
        go.add_permits(3);
        assert_eq!(result_of(&client, &running).await["status"], "completed", "{loss}");
        let result = result_of(&client, &queued).await;
        assert!(
            result["status"] == of_queued
                && result["errors"].to_string().contains("was lost") == (of_queued == "failed"),
            "{loss}: {result}"
        );
        completes(&client).await;
        nothing_is_left(&client).await;
        [&asked, &go].iter().for_each(|gate| _ = gate.forget_permits(100));
    }
    nats.restart_empty();
    let client = nats.client().await;
    gated(&client).await[1].add_permits(1);
    completes(&client).await;
    host.becomes_ready().await;
    assert!(scratch.read("host.log").contains("a stream was lost"));
}

#[tokio::test]
async fn a_consumer_that_passes_tickets_over_is_replaced() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let start = || Host::start(scratch.write_flow([Node::void("a")]), &format!("--nats {} --flows .", nats.url));
    drop(start());
    let mut config = jetstream(&client, "CONSUMER.INFO.POINTSMAN_QUEUE.hosts", Value::Null).await["config"].take();
    jetstream(&client, "CONSUMER.DELETE.POINTSMAN_QUEUE.hosts", Value::Null).await;
    config["filter_subject"] = "pointsman.store.queue".into();
    let request = json!({"stream_name": "POINTSMAN_QUEUE", "config": config});
    jetstream(&client, "CONSUMER.DURABLE.CREATE.POINTSMAN_QUEUE.hosts", request).await;
    let _host = start();
    completes(&client).await;
    assert!(scratch.read("host.log").contains("leaves tickets undelivered"));
}

#[tokio::test]
async fn pushes_are_heard_after_the_registry_is_lost_and_in_any_order() {
    let mut nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let url = nats.url.clone();
    let _host = Host::start(&scratch, &format!("--nats {url}"));
    let push =
        |file: &str, version: u32| scratch.run(&format!("push {file} --version {version} --nats {url}")).expect(0, &[]);
    let gives = async |client: &Client, version: u32| {
        scratch.write("gate.js", format!("'v{version}'"));
        push("gate.js", version);
        let tags = async || {
            tokio::time::timeout(Duration::from_secs(2), ask(client, "rule.gate", r#"{"data": 1}"#))
                .await
                .unwrap_or_default()
        };
        eventually("the push is served", async || tags().await["_next_filter"][0] == format!("v{version}")).await;
    };
    for version in 1..=3 {
        gives(&nats.client().await, version).await;
    }
    nats.restart_empty();
    let client = nats.client().await;
    gives(&client, 4).await;

    let names = |package: &str| scratch.write_flow([Node::contract("a", Logic::package(package))]);
    names("gate@5");
    push("flow.json", 1);
    names(&format!("sha256:{}", "0".repeat(64)));
    push("flow.json", 2);
    eventually("both are refused", async || scratch.read("host.log").contains("is not in the registry")).await;
    gives(&client, 5).await;
    assert_eq!(ask(&client, "flow.main", "{}").await["status"], "completed");
    let log = scratch.read("host.log");
    crate::support::after_jetstream_requests(&client, 3, &["MSG.GET", "next_by_subj", "registry"]).await;
    assert_eq!(scratch.read("host.log"), log, "it goes on rebuilding");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_was_given_up_in_an_outage_is_not_sent_after_it() {
    let mut nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, _] = gated(&client).await;
    // A stream hears what is sent the moment that the server is back, and answers it.
    jetstream(&client, "STREAM.CREATE.HEARD", json!({"name": "HEARD", "subjects": ["svc.heard.*"]})).await;
    let call = |id: &str, subject: &str, seconds| {
        Node::extrinsic(id, Extrinsic::new(subject).timeout(Duration::from_secs(seconds))).key(id)
    };
    scratch.write_flow([
        call("a", "svc.wait", 2).on("_exception", "b"),
        call("b", "svc.heard.b", 1).on("_exception", "c"),
        call("c", "svc.heard.c", 100),
    ]);
    let host =
        Host::start(&scratch, &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url));
    let mut run =
        Process(scratch.command(&format!("run flow.json --events events.jsonl --nats {}", nats.url)).spawn().unwrap());
    once(&asked).await;
    nats.kill();
    host.becomes_unready("nats_away").await;
    assert_eq!(host.request("POST /engine", &admin(), &for_backend("refused")).0, 503);
    eventually("`b` times out", async || scratch.read("events.jsonl").contains("svc.heard.c")).await;
    nats.restart();
    run.0.wait().unwrap();
    host.becomes_ready().await;
    let client = nats.client().await;
    let heard = jetstream(&client, "STREAM.INFO.HEARD", json!({"subjects_filter": ">"})).await;
    assert_eq!(heard["state"]["subjects"], json!({"svc.heard.c": 1}));
    assert_eq!(ask(&client, "status.refused", "").await["error"]["kind"], "not_found");
}

#[tokio::test]
async fn a_frozen_server_is_noticed_and_a_hung_one_is_passed_over() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let hung = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let urls = format!("nats://{},{}", hung.local_addr().unwrap(), nats.url);
    scratch.write_flow([Node::extrinsic("a", Extrinsic::new("svc.none"))]);
    let run = |_| {
        let mut command = scratch.command(&format!("run flow.json --nats {urls}"));
        tokio::task::spawn_blocking(move || Output::of(&mut command))
    };
    for output in join_all((0..8).map(run)).await {
        output.unwrap().expect(1, &["no responders"]);
    }
    let host = Host::start(&scratch, &format!("--nats {}", nats.url));
    nats.signal("STOP");
    host.becomes_unready("nats_away").await;
    nats.signal("CONT");
    host.becomes_ready().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_acknowledged_run_waits_for_a_package_that_cannot_be_fetched_for_now() {
    let config = |denied: &str| {
        let user = format!("{{user: a, password: a, permissions {{ publish {{ deny: \"{denied}\" }} }} }}");
        format!("jetstream {{ store_dir: store }}\nauthorization {{ users: [{user}] }}\nno_auth_user: a")
    };
    let nats = Nats::with_config(&config("nothing"));
    let scratch = Scratch::new();
    for version in [1, 2] {
        scratch
            .write("gate.js", format!("'v{version}'"))
            .run(&format!("push gate.js --version {version} --nats {}", nats.url))
            .expect(0, &[]);
    }
    let nodes = json!([Node::void("start").to("gate"), Node::contract("gate", Logic::package("gate@1"))]);
    let mut backend = Backend::start(&nats, &scratch, json!({"f": nodes}), "").await;
    let fetch = "$JS.API.STREAM.MSG.GET.OBJ_pointsman-objects";
    nats.reconfigure(&config(fetch));
    let client = nats.client().await;
    eventually("the outage", async || {
        tokio::time::timeout(Duration::from_secs(1), client.request(fetch, "".into())).await.is_err()
    })
    .await;
    let outage = async {
        eventually("the host says so", async || scratch.read("host.log").contains("cannot start for now")).await;
        nats.reconfigure(&config("nothing"));
    };
    let (events, ()) = tokio::join!(backend.run("f", json!({})), outage);
    assert_eq!((events.status(), events.failed()), (&json!("completed"), vec![]));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_pid_is_taken_from_the_moment_that_it_is_accepted() {
    for nats in [Nats::start(), Nats::with_jetstream()] {
        let scratch = Scratch::new();
        let _gates = gated(&nats.client().await).await;
        let host = Host::start(
            &scratch,
            &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --request-timeout 100s", nats.url),
        );
        assert_eq!([(); 2].map(|()| host.request("POST /engine", &admin(), &for_backend("twice")).0), [200, 409]);
    }
}
