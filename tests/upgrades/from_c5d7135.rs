//! What a release stored opens whole today.

use pointsman::{Field, FieldType, Package, RuleCode};
use serde_json::{Value, json};

use crate::support::{
    Host, LASTING, Output, Scratch, answer, its_runs_end_and_its_registry_is_served, its_starter_passes_and_runs,
    jetstream, nothing_is_left, reopened, repository, result_of, route, signal, stored_by, unpacked, waits_of,
};

#[test]
fn its_signed_packages_verify_and_answer() {
    let scratch = stored_by("c5d7135");
    scratch.write("scope", r#"{"total": 900, "orders": 5}"#).write("data", r#"{"limit": 500, "known_after": 3}"#);
    for (name, tag, code) in [("gate", "review", "input.total >"), ("customer", "known", "input.orders >=")] {
        let package = format!("starter/packages/{name}.wasm --trust starter/team.key.pub");
        scratch.run(&format!("inspect {package} --source")).expect(0, &["signature valid", code]);
        assert_eq!(scratch.run(&format!("eval {package} --scope scope --data data")).json(), json!([tag]));
    }
}

#[test]
fn its_packages_are_called_outdated_and_the_offered_command_rebuilds_them() {
    let scratch = stored_by("c5d7135");
    scratch.write("scope", r#"{"total": 900, "orders": 5}"#).write("data", r#"{"limit": 500, "known_after": 3}"#);
    for (name, tag) in [("gate", "review"), ("customer", "known")] {
        let package = format!("starter/packages/{name}.wasm");
        let inspect = || scratch.run(&format!("inspect {package} --json")).expect(0, &[]).json();
        let eval = || scratch.run(&format!("eval {package} --scope scope --data data")).expect(0, &[tag]);
        let before = inspect();
        let warning = eval().err;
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
    its_starter_passes_and_runs(&stored_by("c5d7135"));
}

#[test]
fn its_records_are_explained_and_replayed() {
    let scratch = stored_by("c5d7135");
    scratch.run("explain starter/runs.jsonl").expect(0, &["Large order?"]);
    let counts = &scratch.run("replay starter/runs.jsonl --json").expect(0, &[]).json()["counts"];
    assert_eq!([&counts["replayed"], &counts["same"]], [2, 2]);
}

#[tokio::test]
async fn its_finished_running_and_queued_runs_all_end_with_their_context() {
    let scratch = stored_by("c5d7135");
    let (nats, client) = reopened(&scratch).await;
    let _host = Host::start(&scratch, &format!("--nats {} {LASTING}", nats.url));
    its_runs_end_and_its_registry_is_served(&scratch, &client).await;
}

/// Its store has none of these, so they are made from one of its records.
#[tokio::test]
async fn its_finished_but_unarchived_runs_and_those_in_objects_end_too() {
    let scratch = stored_by("c5d7135");
    let (nats, client) = reopened(&scratch).await;
    let store = async_nats::jetstream::new(client.clone());
    let pids: Vec<String> = serde_json::from_str(&scratch.read("runs.json")).unwrap();
    let runs = store.get_stream("POINTSMAN_RUNS").await.unwrap();
    let large_result =
        json!({"pid": pids[5], "status": "completed", "context": {"text": "x".repeat(2_000_000)}, "errors": []});
    for (pid, bucket) in [(&pids[3], "pointsman-states"), (&pids[5], "pointsman-results")] {
        let subject = format!("pointsman.store.run.{pid}");
        let mut record: Value =
            serde_json::from_slice(&runs.get_last_raw_message_by_subject(&subject).await.unwrap().payload).unwrap();
        let is_done = bucket == "pointsman-results";
        let own_stage = record["stage"].take();
        let stage = if is_done { json!({"done": large_result}) } else { own_stage };
        store.get_object_store(bucket).await.unwrap().put("large", &mut stage.to_string().as_bytes()).await.unwrap();
        record["object"] = "large".into();
        record["is_done"] = is_done.into();
        store.publish(subject, record.to_string().into()).await.unwrap().await.unwrap();
    }
    let _host = Host::start(&scratch, &format!("--nats {} --keep-results 87600h --takeover-after 2s", nats.url));
    assert_eq!(result_of(&client, &json!(pids[3])).await["context"]["total"], 900);
    let summary = json!({"pid": pids[5], "status": "completed", "errors": [], "object": {"bucket": "pointsman-results", "name": "large"}});
    assert_eq!(result_of(&client, &json!(pids[5])).await, summary);
    nothing_is_left(&client).await;
    assert_eq!(jetstream(&client, "STREAM.INFO.OBJ_pointsman-states", Value::Null).await["state"]["messages"], 0);
}

/// What that release wrote for runs that it got wrong.
fn wrong_runs_of_c5d7135() -> Scratch {
    let scratch = Scratch::with_copy_of("tests/stored/faults-c5d7135");
    for file in std::fs::read_dir(repository("tests/stored/faults-c5d7135/pointsman-rules")).unwrap().flatten() {
        let name = format!("pointsman-rules/{}", file.file_name().display());
        scratch.write(&name, std::fs::read_to_string(file.path()).unwrap());
    }
    // The records' one package is the starter's, with a default added.
    let starter = std::fs::read(stored_by("c5d7135").path("starter/packages/gate.wasm")).unwrap();
    let starter = Package::read(&starter).unwrap();
    let mut manifest = starter.manifest().unwrap().clone();
    let mut limit = Field::new("limit", FieldType::Number);
    limit.default = Some(500.into());
    manifest.fields.push(limit);
    let package = starter.with_manifest(&manifest).unwrap();
    let name = Package::read(&package).unwrap().digest().replace("sha256:", "pointsman-rules/") + ".wasm";
    std::fs::write(scratch.path(&name), package).unwrap();
    scratch
}

#[test]
fn its_records_of_wrong_routes_say_where_todays_answer_differs() {
    wrong_runs_of_c5d7135().run("replay runs.jsonl").expect(
        1,
        &[
            "`gate`: was [ship] to ship; now [review] to review",
            "`risk`: was to review, ship; now failed, to no node",
            "`each`: was to no node; now failed",
            "`policy`: was [allow] to allow; now [deny] to deny",
            "`chat`: the recorded job of `inflow.cpu.llm.run` read other values",
            "5 replayed",
        ],
    );
}

#[test]
fn its_compiled_operators_are_trusted_and_give_todays_answers() {
    let scratch = wrong_runs_of_c5d7135();
    scratch
        .write("context.json", json!({"role": "clerk", "labels": {"a.b/c": true}}))
        .run("keygen -o key")
        .expect(0, &[]);
    scratch.run("run compiled.json --context context.json --trust key.pub").expect(0, &["decided [deny]"]);
    scratch.run("check compiled.json --strict").expect(0, &[]);
}

#[test]
fn a_run_that_it_parked_inside_a_goto_resumes() {
    let scratch = wrong_runs_of_c5d7135();
    let resumed = scratch
        .write("mocks.json", "{}")
        .run("run outer.json --flow inner.json --resume parked.json --start verdict --mock mocks.json");
    resumed.expect(0, &["where it was parked", "→ done"]);
}

/// The store has one run of `examples/approval`, which waits at `approval` and keeps a signal `other` with the id `1`.
#[tokio::test]
async fn a_run_that_waited_in_the_first_format_of_timers_and_signals_goes_on() {
    let scratch = unpacked("tests/stored/waiting-run.tar.xz");
    let (nats, client) = reopened(&scratch).await;
    answer(&client, "svc.payroll", async |client, message| {
        client.publish(message.reply.unwrap(), "1".into()).await.unwrap();
    })
    .await;
    let _host = Host::start(&scratch, &format!("--nats {} --keep-results 87600h --record runs.jsonl", nats.url));
    let pid = json!(scratch.read("pid").trim());
    assert_eq!(waits_of(&client, &pid).await[0]["node"], "approval");
    signal(&client, &pid, "other", "", "1").await;
    signal(&client, &pid, "decision", &route("approve", json!({})), "").await;
    let result = result_of(&client, &pid).await;
    let found = json!([result["status"], result["context"]["payment"], result["unused_signals"]]);
    assert_eq!(found, json!(["completed", 1, ["other"]]), "{result}");
    nothing_is_left(&client).await;
    // Its first rule ran on another engine, so its fuel cannot be confirmed.
    scratch.run("replay runs.jsonl").expect(0, &["1 the same"]);
}

#[test]
fn a_stored_table_of_format_1_still_replays_and_is_still_a_table() {
    let stored = repository("tests/stored/table-1");
    let explained = Output::of(Scratch::new().command("explain").arg(stored.join("runs.jsonl")));
    explained.expect(0, &["decided  row 3", "[abroad, slow]"]);
    let files = std::fs::read_dir(stored.join("pointsman-rules")).unwrap();
    let sources = files
        .filter_map(|file| RuleCode::from_stored(std::fs::read(file.unwrap().path()).unwrap()).ok()?.source().unwrap());
    let tags: Vec<_> = sources.flat_map(|source| pointsman::front_end::table_in(&source).unwrap().tags()).collect();
    assert_eq!(tags, ["abroad", "default", "heavy", "parcel", "slow"]);
}
