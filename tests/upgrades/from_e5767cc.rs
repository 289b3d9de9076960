//! What the release e5767cc stored opens whole today.

use serde_json::{Value, json};

use crate::support::{
    Host, LASTING, ask, its_runs_end_and_its_registry_is_served, its_starter_passes_and_runs, nothing_is_left,
    reopened, result_of, route, signal, stored_by, unpacked, waits_of,
};

#[test]
fn its_packages_verify_answer_and_rebuild() {
    let scratch = stored_by("e5767cc");
    scratch.write("scope", json!({"total": 900, "orders": 5, "country": "DE", "weight": 3}));
    scratch.write("data", json!({"limit": 500, "known_after": 3}));
    for (package, trust, tag) in [
        ("starter/packages/gate.wasm", "--trust starter/team.key.pub", "review"),
        ("starter/packages/customer.wasm", "--trust starter/team.key.pub", "known"),
        ("more/rates.wasm", "", "parcel"),
        ("more/typed.wasm", "", "heavy"),
    ] {
        assert_eq!(scratch.run(&format!("inspect {package} {trust} --json")).json()["engine"], "outdated");
        scratch.run(&format!("build {package} -o new.wasm")).expect(0, &[]);
        for rule in [&format!("{package} {trust}"), "new.wasm"] {
            assert_eq!(scratch.run(&format!("eval {rule} --scope scope --data data")).json(), json!([tag]), "{rule}");
        }
    }
    assert_eq!(scratch.run("eval more/rates.wasm --scope scope --value").json()["fee"].as_f64(), Some(4.9));
    scratch.run("check more/rates.wasm --strict").expect(0, &[]);
    // The package still takes a missing country for another one, also once it is rebuilt. Its file no longer does.
    scratch.run("build more/rates.wasm -o rates.wasm").expect(0, &[]);
    scratch.run("diff more/rates.wasm rates.wasm").expect(0, &[]);
    scratch.write("scope", json!({"weight": 1}));
    for rule in ["more/rates.wasm", "rates.wasm"] {
        assert_eq!(scratch.run(&format!("eval {rule} --scope scope")).json(), json!(["freight"]));
    }
    let changes = scratch.run("diff more/rates.wasm more/rates.csv --json").expect(1, &[]).json();
    assert_eq!((&changes[0]["new"], changes.get(1)), (&json!({"error": "exception"}), None));
}

#[test]
fn its_tests_pass_and_its_records_replay() {
    let scratch = stored_by("e5767cc");
    its_starter_passes_and_runs(&scratch);
    for (records, count, shown) in [("starter/runs.jsonl", 2, "Large order?"), ("more/calls.jsonl", 1, "parcel")] {
        scratch.run(&format!("explain {records}")).expect(0, &[shown]);
        let counts = &scratch.run(&format!("replay {records} --json")).expect(0, &[]).json()["counts"];
        assert_eq!([&counts["replayed"], &counts["same"]], [count; 2], "{records}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn its_store_is_served_and_its_finished_running_queued_and_waiting_runs_all_end() {
    let scratch = stored_by("e5767cc");
    let (nats, client) = reopened(&scratch).await;
    let host = Host::start(
        &scratch,
        &format!(
            "--nats {} {LASTING} --tenants tenants.toml --jwt-secret a-secret-of-32-bytes-or-more-for-tests",
            nats.url
        ),
    );
    its_runs_end_and_its_registry_is_served(&scratch, &client).await;

    let acme = host.tenant("acme");
    let scope = json!({"scope": {"country": "DE", "weight": 3}});
    let rates = acme.must("POST rules/acme.rates", scope.clone());
    assert_eq!([&rates["tags"][0], &rates["version"]], ["parcel", "1"]);
    assert_eq!(acme.ask_with("POST rules/acme.rates", &["Pointsman-Version: 2"], scope.clone()).1["version"], "2");
    assert_eq!(acme.must("POST rules/acme.typed", scope)["tags"], json!(["heavy"]));

    // That release did not store who made a change.
    let trail = acme.entries("audit?name=acme.rates");
    let changes = trail.iter().map(|entry| json!([entry["who"], entry["action"], entry["version"]]));
    assert_eq!(Value::from_iter(changes.take(2)), json!([[null, "push", "1"], [null, "push", "2"]]));

    // The last of them was sent its second signal before the upgrade.
    let waiting: Vec<Value> = serde_json::from_str(&scratch.read("waiting.json")).unwrap();
    for (pid, signals) in waiting.iter().zip([&["first", "second"][..], &["first"]]) {
        assert_eq!(waits_of(&client, pid).await[0]["signal"], "first");
        assert_eq!(acme.get(&format!("history/{}", pid.as_str().unwrap()))["waits"][0]["signal"], "first");
        for name in signals {
            acme.must(&format!("POST runs/{}/signals/{name}", pid.as_str().unwrap()), json!({"by": name}));
        }
        let result = result_of(&client, pid).await;
        let found = json!([result["status"], result["errors"], result["unused_signals"]]);
        assert_eq!(found, json!(["completed", [], null]), "{result}");
        assert!(result["context"].to_string().contains(r#""by":"first""#), "{result}");
    }
    nothing_is_left(&client).await;
}

/// That release pushed three rules and a flow, each with mistakes that are refused today. The flow has a mistyped
/// policy, misspelt members, a deadline of `100M`, and two waits for one signal before a payment. One run of it waits.
#[tokio::test(flavor = "multi_thread")]
async fn its_store_is_served_even_where_a_push_would_now_be_refused() {
    let scratch = unpacked("tests/stored/faults-e5767cc.tar.xz");
    let (nats, client) = reopened(&scratch).await;
    let _host = Host::start(&scratch, &format!("--nats {} {LASTING} --record runs.jsonl", nats.url));
    let scope =
        r#"{"data": {"country": "AQ", "id": 1234567890123456789, "a": 9007199254740993, "b": 9007199254740992}}"#;
    for (rule, tag) in [("mistyped", "approve"), ("literal", "owner"), ("ids", "other")] {
        assert_eq!(ask(&client, &format!("rule.{rule}"), scope).await["_next_filter"], json!([tag]), "{rule}");
    }

    let new = ask(&client, "submit.careless", "{}").await["pid"].take();
    let approve = route("approve", json!({}));
    for pid in [json!(scratch.read("pid")), new] {
        assert_eq!(waits_of(&client, &pid).await[0]["node"], "manager");
        assert_eq!(signal(&client, &pid, "decision", &approve, "").await["pid"], pid);
        assert_eq!(signal(&client, &pid, "decision", &approve, "").await["error"]["kind"], "conflict");
        assert_eq!(signal(&client, &pid, "decision", &route("approve", json!({"by": "cfo"})), "").await["pid"], pid);
        // Nothing answers the payment.
        let result = result_of(&client, &pid).await;
        assert_eq!(
            json!([result["status"], result["context"]["cfo"], result["context"]["paid"]]),
            json!(["failed", {"by": "cfo"}, null])
        );
    }
    nothing_is_left(&client).await;
    scratch.run("replay runs.jsonl").expect(0, &["1 the same"]);
}
