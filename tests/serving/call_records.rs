//! Records of direct calls.

use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, ask, host_for};

fn records_of(mut host: Host, scratch: &Scratch) -> Vec<Value> {
    host.process.signal("TERM");
    host.process.0.wait().unwrap();
    scratch.read("calls.jsonl").lines().map(|line| line.parse().unwrap()).collect()
}

#[tokio::test]
async fn calls_are_explained_replayed_with_a_change_and_made_into_tests() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nfuel = 500_000", "--record calls.jsonl --record-calls");
    let acme = host.tenant("acme");
    let gate = "console.log('at', Date.now(), Math.random()); while (input.spin); input.total > data.limit ? 'review' : 'ship'";
    acme.push_js("acme.gate", "1", gate);
    scratch
        .write("luck.js", "[input, Math.random()]")
        .run("build luck.js --name acme.luck -o luck.wasm")
        .expect(0, &[]);
    acme.run(&scratch, "push luck.wasm").expect(0, &[]);
    let logs: Vec<_> = [(900, 500), (700, 600), (100, 500)]
        .map(|(total, limit)| {
            acme.must(
                "POST rules/acme.gate",
                json!({"scope": {"total": total}, "data": {"limit": limit}, "logs": true}),
            )["logs"][0]
                .clone()
        })
        .into();
    acme.cannot("POST rules/acme.gate", json!({"scope": {"spin": true}}), (422, "fuel"));
    ask(&nats.client().await, "rule.acme.gate", "{\"data\": { \"total\" : 1 }, \"op\": { \"limit\": 2 }}").await;
    let lucky = acme.must("POST rules/acme.luck", json!({"scope": 7, "want": "value"}))["value"][1].to_string();
    acme.must("POST registry/acme.none", json!({"rego": "tags := input.none"}));
    acme.must("POST rules/acme.none", json!({"scope": null, "want": "value"}));
    let records = records_of(host, &scratch);
    assert_eq!(
        records[0]["call"],
        json!({"data": {"limit": 500}, "wants_tags": true, "version": "1", "tenant": "acme", "kept": "text"})
    );

    scratch.run("replay calls.jsonl").expect(0, &["7 replayed: 7 the same"]);
    let explained = scratch
        .run("explain calls.jsonl --where total=700")
        .expect(0, &["Call ", "data.limit", "600", "[review]", logs[1].as_str().unwrap()]);
    assert!(!explained.out.contains("warning") && explained.err.is_empty(), "{explained:?}");
    scratch.run(&format!("explain calls.jsonl --pid {}", records[5]["pid"].as_str().unwrap())).expect(0, &[&lucky]);
    scratch.write("acme.gate.js", gate.replace("> data.limit", "> data.limit + 200"));
    scratch
        .run("replay calls.jsonl --with acme.gate.js")
        .expect(1, &["5 replayed: 4 the same", "`acme.gate`: was [review]; now [ship]"]);
    for (number, record) in records.iter().enumerate().filter(|(_, record)| record["call"]["error"].is_null()) {
        scratch
            .run(&format!("to-test calls.jsonl --pid {} -o t/{number}.test.json", record["pid"].as_str().unwrap()))
            .expect(0, &["1 passed"]);
    }
    scratch.run("to-test calls.jsonl --where spin=true -o t/spin.test.json").expect(0, &["1 passed"]);
    scratch
        .run("to-test calls.jsonl --where total=700 --rule acme.gate.js -o t/changed.test.json")
        .expect(1, &["review", "ship"]);
}

#[tokio::test]
async fn what_is_blanked_is_nowhere_and_a_replay_says_if_it_mattered() {
    let scratch = Scratch::new();
    scratch
        .write("rules/card.js", "input.check ? (input.cards[0].number ? 'has' : 'lacks') : 'skip'")
        .write("rules/echo.js", "input.cards");
    let blanks = "--blank $.cards[*].number --blank key";
    let host = Host::start(
        &scratch,
        &format!(
            "--standalone --jwt-secret a-secret-of-32-bytes-or-more-for-tests --rules rules --record calls.jsonl --record-calls 100 {blanks}"
        ),
    );
    let admin = host.tenant("");
    for (rule, check, want) in [("card", false, "tags"), ("card", true, "tags"), ("echo", false, "value")] {
        let scope = json!({"check": check, "cards": [{"number": "4111-secret"}, {"number": "5500-secret"}]});
        admin.must(&format!("POST rules/{rule}"), json!({"scope": scope, "data": {"key": "api-secret"}, "want": want}));
    }
    let records = records_of(host, &scratch);
    assert!(
        !scratch.read("calls.jsonl").contains("secret") && records[1]["outcome"]["route"][0]["tags"] == json!(["has"])
    );
    assert_eq!(records[0]["context"]["cards"], json!([{"number": null}, {"number": null}]));
    let counts =
        scratch.run("replay calls.jsonl --json").expect(1, &["values that were blanked"]).json()["counts"].take();
    assert_eq!(["same", "unanswered", "route_changed", "blanked"].map(|name| &counts[name]), [1, 2, 0, 3]);
    scratch.run("to-test calls.jsonl").expect(2, &["values that were blanked"]);
}

#[tokio::test]
async fn calls_are_recorded_only_if_asked_for_and_then_by_the_sample() {
    for (flag, expected) in [("", 0..1), ("--record-calls 10%", 8..80)] {
        let scratch = Scratch::new();
        let arguments = format!(
            "--standalone --jwt-secret a-secret-of-32-bytes-or-more-for-tests --rules . --record calls.jsonl {flag}"
        );
        let host = Host::start(scratch.write("gate.js", "'ok'"), &arguments);
        (0..400).for_each(|_| assert_eq!(host.tenant("").tag("gate"), "ok"));
        assert!(expected.contains(&records_of(host, &scratch).len()));
    }
    Scratch::new().run("serve --record-calls").expect(2, &["needs --record"]);
}
