//! What a release stored opens whole today.

use std::process::Command;

use serde_json::{Value, json};

use crate::support::{Host, Nats, Output, Scratch, answer, ask, repository, result_of};

fn stored_by_c5d7135() -> Scratch {
    let scratch = Scratch::new();
    let archive = repository("tests/released/c5d7135/stored.tar.xz");
    Output::of(Command::new("tar").arg("-xJf").arg(archive).current_dir(scratch.path(""))).expect(0, &[]);
    scratch
}

#[test]
fn its_signed_packages_verify_and_answer() {
    let scratch = stored_by_c5d7135();
    scratch.write("scope", r#"{"total": 900, "orders": 5}"#).write("data", r#"{"limit": 500, "known_after": 3}"#);
    for (name, tag, code) in [("gate", "review", "input.total >"), ("customer", "known", "input.orders >=")] {
        let package = format!("starter/packages/{name}.wasm --trust starter/team.key.pub");
        scratch.run(&format!("inspect {package} --source")).expect(0, &["signature valid", code]);
        assert_eq!(scratch.run(&format!("eval {package} --scope scope --data data")).json(), json!([tag]));
    }
}

#[test]
fn its_packages_are_called_outdated_and_the_offered_command_rebuilds_them() {
    let scratch = stored_by_c5d7135();
    scratch.write("scope", r#"{"total": 900, "orders": 5}"#).write("data", r#"{"limit": 500, "known_after": 3}"#);
    for (name, tag) in [("gate", "review"), ("customer", "known")] {
        let package = format!("starter/packages/{name}.wasm");
        let inspect = || scratch.run(&format!("inspect {package} --json")).expect(0, &[]).json();
        let eval = || scratch.run(&format!("eval {package} --scope scope --data data")).expect(0, &[tag]);
        let (before, warning) = (inspect(), eval().err);
        let offered = warning.lines().find_map(|line| line.split_once(": pointsman ")).unwrap().1;
        scratch.run(offered).expect(0, &["the new package is unsigned"]);

        let after = inspect();
        assert_eq!([&before["engine"], &after["engine"]], ["outdated", "built-in"]);
        for fact in ["name", "version", "language", "tags", "fields", "limits"] {
            assert_eq!(before[fact], after[fact], "{fact}");
        }
        assert!(!eval().err.contains("outdated"));
    }
}

#[test]
fn its_tests_pass_and_its_flow_runs_on_its_mocks() {
    let scratch = stored_by_c5d7135();
    scratch.run("test starter").expect(0, &["flow.test.yaml", "customer.test.yaml", "gate.test.yaml", " 0 failed"]);
    let run = scratch.run("run starter/flow.json --context starter/context.json --mock starter/mocks.json");
    assert_eq!(run.expect(0, &[]).json()["order"]["risk"], json!({"score": 12}));
}

#[test]
fn its_records_are_explained_and_replayed() {
    let scratch = stored_by_c5d7135();
    scratch.run("explain starter/runs.jsonl").expect(0, &["Large order?"]);
    let counts = &scratch.run("replay starter/runs.jsonl --json").expect(0, &[]).json()["counts"];
    assert_eq!([&counts["replayed"], &counts["same"]], [2, 2]);
}

#[tokio::test]
async fn its_finished_running_and_queued_runs_all_end_with_their_context() {
    let scratch = stored_by_c5d7135();
    let nats = Nats::with_config(&format!("jetstream {{ store_dir: {:?} }}", scratch.path("store")));
    let client = nats.client().await;
    answer(&client, "svc.slow", async |client, message| {
        client.publish(message.reply.unwrap(), "{}".into()).await.unwrap();
    })
    .await;
    let lasting = "--keep-results 87600h --run-timeout 87600h --takeover-after 2s";
    let _host = Host::start(&scratch, &format!("--nats {} {lasting}", nats.url));

    let pids: Vec<Value> = serde_json::from_str(&scratch.read("runs.json")).unwrap();
    let mut numbers = Vec::new();
    for pid in &pids {
        let result = result_of(&client, pid).await;
        assert_eq!([&result["status"], &result["errors"]], [&json!("completed"), &json!([])], "{result}");
        assert!(result["context"]["total"] == 900 && !result["context"]["done"].is_null(), "{result}");
        numbers.push(result["context"]["n"].as_u64().unwrap());
    }
    assert_eq!(numbers, Vec::from_iter(numbers[0]..numbers[0] + 8));

    let question = json!({"data": {"total": 900}, "op": {"limit": 500}});
    assert_eq!(ask(&client, "rule.gate", question).await["_next_filter"], json!(["review"]));
    assert_eq!(ask(&client, "flow.slow", json!({"total": 900})).await["status"], "completed");
    assert!(scratch.read("host.log").contains("its engine is outdated"));
}
