//! Many scopes in one request.

use serde_json::{Value, json};

use crate::support::{Nats, Scratch, eventually, host_for};

const RULE: &str = "console.log(input.n); globalThis.calls = (globalThis.calls ?? 0) + 1;
    if (input.n == 7) throw Error('seven'); if (input.n == 300) for (;;); `${input.n * calls + data.more}`";

fn numbered(count: usize) -> Vec<Value> {
    Vec::from_iter((0..count).map(|n| json!({"n": n})))
}

fn results(reply: &Value) -> &[Value] {
    reply["results"].as_array().unwrap()
}

#[tokio::test]
async fn each_scope_gets_what_a_call_of_its_own_would_and_is_charged() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nfuel = 900_000", "");
    let acme = host.tenant("acme");
    acme.push_js("acme.gate", "3", RULE);
    let reply =
        acme.must("POST rules/acme.gate/batch", json!({"scopes": numbered(1_000), "data": {"more": 1}, "logs": true}));
    assert_eq!((results(&reply).len(), &reply["version"]), (1_000, &json!("3")));
    for (n, result) in results(&reply).iter().enumerate() {
        let expected = match n {
            7 => json!([null, "exception"]),
            300 => json!([null, "fuel"]),
            _ => json!([[(n + 1).to_string()], null]),
        };
        assert_eq!(json!([result["tags"], result["error"]["kind"]]), expected);
    }
    let fuel: u64 = results(&reply).iter().map(|result| result["fuel"].as_u64().unwrap()).sum();
    assert_eq!(reply["fuel"], fuel);
    assert_eq!(host.metric(r#"usage_fuel_total{tenant="acme",rule="acme.gate"}"#), fuel as f64);
    assert_eq!(host.metric(r#"usage_evaluations_total{tenant="acme",rule="acme.gate"}"#), 1_000.0);
    for n in [0, 7, 300, 999] {
        let (_, alone) =
            acme.ask("POST rules/acme.gate", json!({"scope": {"n": n}, "data": {"more": 1}, "logs": true}));
        ["tags", "error", "fuel", "logs"]
            .iter()
            .for_each(|member| assert_eq!(results(&reply)[n][member], alone[member]));
    }

    let values =
        acme.must("POST rules/acme.gate/batch", json!({"scopes": numbered(2), "data": {"more": 5}, "want": "value"}));
    assert_eq!(Vec::from_iter(results(&values).iter().map(|result| &result["value"])), ["5", "6"]);
    assert_eq!(acme.must("POST rules/acme.gate/batch", json!({"scopes": []}))["results"], json!([]));
    for (body, cause) in [
        (json!({"scope": {}}), "unknown field `scope`"),
        (json!({"scopes": {"n": 1}}), "expected a list"),
        (json!({"scopes": vec![0; 10_001]}), "at most 10000 scopes"),
        (json!({"scopes": [1, 2], "refs": ["a"]}), "2 `scopes`, but 1 `refs`"),
        (json!({"scopes": [1], "refs": [" "]}), "a reference has"),
    ] {
        assert!(acme.cannot("POST rules/acme.gate/batch", body, (400, "input")).contains(cause), "{cause}");
    }
}

#[tokio::test]
async fn a_batch_is_no_way_around_a_tenants_fuel_or_memory() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let tenants = "[tenants.acme]\nfuel-per-second = 1000\nfuel = 900_000\n[tenants.bolt]\nmemory-share = '24MiB'";
    let host = host_for(&nats, &scratch, tenants, "");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    let kinds = |reply: &Value| Value::from_iter(results(reply).iter().map(|result| result["error"]["kind"].clone()));
    acme.push_js("acme.spin", "1", "for (;;);");
    let reply = acme.must("POST rules/acme.spin/batch", json!({"scopes": [1, 2, 3]}));
    assert_eq!((kinds(&reply), &reply["fuel"]), (json!(["fuel", "quota", "quota"]), &json!(900_000)));
    acme.cannot("POST rules/acme.spin/batch", json!({"scopes": [1]}), (429, "quota"));

    bolt.push_js("bolt.big", "1", "new Uint8Array(input.bytes); 'x'.repeat(input.text)");
    let ask = |scopes: Value| bolt.must("POST rules/bolt.big/batch", json!({"scopes": scopes, "want": "value"}));
    let reply = ask(json!([{"text": 1}, {"bytes": 40e6}, {"text": 2}]));
    assert_eq!((kinds(&reply), &reply["results"][2]["value"]), (json!([null, "quota", null]), &json!("xx")));
    let reply = ask(json!(vec![json!({"text": 3e5}); 100]));
    assert!(kinds(&reply)[0].is_null() && kinds(&reply)[99] == "quota", "{}", kinds(&reply));
}

#[tokio::test]
async fn history_keeps_each_scope_under_its_own_reference() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    acme.push_js("acme.gate", "1", "`n${input.n}`");
    acme.must("POST rules/acme.gate/batch", json!({"scopes": numbered(2), "refs": ["claim-0", "claim-1"]}));
    acme.must_under("month", "POST rules/acme.gate/batch", json!({"scopes": numbered(3)}));
    eventually("all are kept", async || acme.entries("history?ref=month").len() == 3).await;
    let [entry] = &acme.entries("history?ref=claim-1")[..] else { panic!("not one entry") };
    let kept = acme.get(&format!("history/{}", entry["id"].as_str().unwrap()));
    assert_eq!(kept["steps"][0]["tags"], json!(["n1"]));
}
