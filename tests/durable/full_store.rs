//! A store that runs out of room, or refuses a write for good.

use async_nats::Client;
use serde_json::{Value, json};

use crate::support::{
    Host, Nats, Scratch, ask, change_stream, gated, jetstream, nothing_is_left, once, result_of, wait_then,
};

fn account(limits: &str) -> String {
    let accounts = format!("accounts {{ A {{ jetstream {{ {limits} }}, users: [{{user: a, password: a}}] }} }}");
    format!("jetstream {{ store_dir: store }}\n{accounts}\nno_auth_user: a")
}

/// Submits until one is refused.
async fn fill(client: &Client) -> Vec<Value> {
    let mut pids = Vec::new();
    loop {
        let mut reply = ask(client, "submit.main", json!({"padding": "x".repeat(50_000)})).await;
        if reply["pid"].is_null() {
            assert!(reply["error"]["kind"] == "busy" && pids.len() > 20, "after {}: {reply}", pids.len());
            return pids;
        }
        pids.push(reply["pid"].take());
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_full_store_refuses_new_runs_says_so_and_finishes_the_old() {
    for config in [
        "jetstream { store_dir: store, max_file_store: 12MB }".to_owned(),
        account("max_file: 8MB"),
        account("max_file: 24MB, max_bytes_required: true"),
    ] {
        let nats = Nats::with_config(&config);
        let scratch = Scratch::new();
        let client = nats.client().await;
        let [_, go] = gated(&client).await;
        scratch.write_flow(wait_then("1"));
        let host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
        let mut pids = fill(&client).await;
        host.becomes_unready("store_full").await;
        assert!(host.metric("alarm{name=\"store_full\"}") == 1.0 && scratch.read("host.log").contains("store_full"));

        let last = pids.pop().unwrap();
        assert_eq!(ask(&client, &format!("stop.{}", last.as_str().unwrap()), "").await["pid"], last);
        assert_eq!(result_of(&client, &last).await["status"], "stopped");
        go.add_permits(10_000);
        for pid in &pids {
            assert_eq!(result_of(&client, pid).await["context"]["last"], 1, "{config}");
        }
        nothing_is_left(&client).await;
        jetstream(&client, "STREAM.PURGE.POINTSMAN_RESULTS", Value::Null).await;
        host.becomes_ready().await;
        assert_eq!(result_of(&client, &ask(&client, "submit.main", "{}").await["pid"]).await["status"], "completed");
    }
}

#[tokio::test]
async fn a_result_that_can_never_be_stored_fails_its_run_and_leaves_no_chunks() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write_flow(wait_then("'x'.repeat(input.n)"));
    let host = Host::start(&scratch, &format!("--nats {} --flows . --run-timeout 5s --fuel 900000000", nats.url));
    change_stream(&client, "POINTSMAN_RESULTS", json!({"max_msg_size": 5_000})).await;
    change_stream(&client, "OBJ_pointsman-results", json!({"max_bytes": 300_000})).await;
    for (size, words) in [(10_000, "exceeds maximum"), (600_000, "no room")] {
        let pid = ask(&client, "submit.main", json!({"n": size})).await["pid"].clone();
        once(&asked).await;
        go.add_permits(1);
        let result = result_of(&client, &pid).await;
        assert!(
            result["status"] == "failed" && result["errors"][0]["msg"].as_str().unwrap().contains(words),
            "{result}"
        );
    }
    assert_eq!(jetstream(&client, "STREAM.INFO.OBJ_pointsman-results", Value::Null).await["state"]["messages"], 0);
    assert!(host.metric("errors_total{kind=\"store\"}") == 2.0 && scratch.read("host.log").contains("cannot be kept"));
    nothing_is_left(&client).await;
}

#[tokio::test]
async fn an_account_that_needs_max_bytes_and_allows_few_pending_acks_has_runs_and_pushes() {
    let nats = Nats::with_config(&account(
        "max_file: 200MB, max_bytes_required: true, max_ack_pending: 3, disk_max_stream_bytes: 30MB",
    ));
    let scratch = Scratch::new();
    let client = nats.client().await;
    let [_, go] = gated(&client).await;
    go.add_permits(100);
    scratch.write_flow(wait_then("1")).write("r.js", "'a'").run("build r.js -o r.wasm").expect(0, &[]);
    for file in ["r.wasm", "flow.json"] {
        scratch.run(&format!("push {file} --nats {}", nats.url)).expect(0, &[]);
    }
    let host = Host::start(&scratch, &format!("--nats {}", nats.url));
    assert_eq!(host.readiness().0, 200);
    assert_eq!(ask(&client, "rule.r", r#"{"data": 1}"#).await["_next_filter"], json!(["a"]));
    for submitted in futures_util::future::join_all((0..20).map(|_| ask(&client, "submit.main", "{}"))).await {
        assert_eq!(result_of(&client, &submitted["pid"]).await["status"], "completed");
    }
}

#[tokio::test]
async fn an_account_that_allows_too_few_streams_is_an_alarm() {
    let nats = Nats::with_config(&account("max_streams: 2"));
    let scratch = Scratch::new();
    let host = Host::start(scratch.write_flow(wait_then("1")), &format!("--nats {} --flows .", nats.url));
    assert!(
        matches!(host.readiness(), (503, why) if why.starts_with("store_refuses") && why.contains("maximum number of streams"))
    );
    assert!(
        ask(&nats.client().await, "submit.main", "{}").await["error"]["message"]
            .as_str()
            .unwrap()
            .contains("cannot make")
    );
}
