//! What a tenant may use, and that it cannot use another's part.

use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, ask, eventually, gated, host_for, once, wait_then};

const QUOTA: (u16, &str) = (429, "quota");

#[tokio::test]
async fn fuel_is_limited_for_each_call_and_for_each_second() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let tenants =
        "[tenants.acme]\nfuel-per-second = 1000\nfuel = 900_000\n[tenants.bolt]\nmemory = '8MiB'\nfuel = 300_000_000";
    let host = host_for(&nats, &scratch, tenants, "--timeout 1m");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    acme.push_js("acme.spin", "1", "for (;;);");
    acme.push_flow("acme.idle", [Node::void("a")]);
    let (status, failure) = acme.ask("POST rules/acme.spin", json!({"scope": 1}));
    assert_eq!((status, &failure["error"]["kind"], &failure["fuel"]), (422, &json!("fuel"), &json!(900_000)));
    // That was a quarter of an hour's worth.
    for line in ["POST rules/acme.spin", "POST flows/acme.idle", "POST flows/acme.idle/runs"] {
        assert!(acme.cannot(line, json!({"scope": 1}), QUOTA).contains("`fuel-per-second`"));
    }
    let refused = ask(&nats.client().await, "rule.acme.spin", json!({"data": 1})).await;
    assert!(refused["error"]["kind"] == "quota" && refused["_next_filter"] == json!(["_exception"]), "{refused}");
    assert_eq!(host.metric(r#"usage_refusals_total{tenant="acme",kind="quota"}"#), 4.0);
    assert_eq!(host.metric(r#"usage_fuel_total{tenant="acme",rule="acme.spin"}"#), 900_000.0);

    bolt.push_js("bolt.spin", "1", "for (;;);");
    bolt.push_flow("bolt.greedy", [Node::code("a", Logic::javascript("new Uint8Array(20e6).length"))]);
    assert_eq!(bolt.ask("POST rules/bolt.spin", json!({"scope": 1})).1["fuel"], 300_000_000);
    assert!(bolt.must("POST flows/bolt.greedy", Value::Null)["errors"].to_string().contains("memory limit of 8.0 MiB"));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_in_debt_waits_and_can_be_stopped_or_let_go_on() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(
        &nats,
        &scratch,
        "[tenants.acme]\nallow-subject = ['svc.wait']\nfuel-per-second = 1000\nfuel = 900_000",
        "",
    );
    let acme = host.tenant("acme");
    let [asked, go] = gated(&nats.client().await).await;
    acme.push_flow("acme.slow", wait_then("7"));
    acme.push_js("acme.spin", "1", "for (;;);");
    let [stopped, patient] = [(); 2].map(|()| acme.must("POST flows/acme.slow/runs", Value::Null));
    once(&asked).await;
    once(&asked).await;
    assert_eq!(acme.tag("acme.spin"), "fuel");
    go.add_permits(2);
    acme.must(&format!("POST runs/{}/stop", stopped["pid"].as_str().unwrap()), Value::Null);
    assert_eq!(acme.result_of(&stopped).await["status"], "stopped");
    assert_eq!(acme.must(&format!("GET runs/{}", patient["pid"].as_str().unwrap()), Value::Null)["status"], "running");
    scratch.write("tenants.toml", "version = 1\n[tenants.acme]");
    assert_eq!(acme.result_of(&patient).await["context"]["last"], 7);
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_past_the_quota_are_refused_or_stay_queued() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let tenants = "[defaults]\nallow-subject = ['svc.wait']\nruns = 2\nqueued = 4\n[tenants.acme]\n[tenants.bolt]";
    let host = host_for(&nats, &scratch, tenants, "");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    let [asked, go] = gated(&nats.client().await).await;
    acme.push_flow("acme.slow", wait_then("1"));
    bolt.push_flow("bolt.quick", [Node::void("a")]);
    let submit =
        |key: usize| acme.ask_with("POST flows/acme.slow/runs", &[&format!("Idempotency-Key: {key}")], Value::Null);
    let mut submitted = Vec::new();
    eventually("the queue's quota", async || match submit(submitted.len()) {
        (202, run) => (submitted.push(run), false).1,
        (status, refusal) => status == 429 && refusal["error"]["message"].as_str().unwrap().contains("`queued`"),
    })
    .await;
    assert!(submitted.len() >= 4);
    assert_eq!(submit(0), (202, submitted[0].clone()));
    once(&asked).await;
    once(&asked).await;
    assert!(acme.cannot("POST flows/acme.slow", Value::Null, QUOTA).contains("may have 2 runs under way"));
    assert_eq!(bolt.result_of(&bolt.must("POST flows/bolt.quick/runs", Value::Null)).await["status"], "completed");
    assert_eq!(asked.available_permits(), 0);

    go.add_permits(100);
    for run in &submitted {
        assert_eq!(acme.result_of(run).await["status"], "completed");
    }
    eventually("there is room again", async || submit(99).0 == 202).await;
}

#[tokio::test]
async fn storage_counts_no_engine_and_removing_makes_room() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[defaults]\nstorage = '30KiB'\n[tenants.acme]\n[tenants.bolt]", "");
    let acme = host.tenant("acme");
    scratch.write("gate.js", "'small'").run("build gate.js --name acme.small -o small.wasm").expect(0, &[]);
    acme.run(&scratch, "push small.wasm").expect(0, &[]);
    let large =
        |version: u32| json!({"version": version.to_string(), "js": format!("'v{version}' // {}", "x".repeat(20_000))});
    acme.must("POST registry/acme.large", large(1));
    assert!(acme.cannot("POST registry/acme.large", large(2), QUOTA).contains("of its 30.0 KiB"));
    scratch.write("large.js", large(2)["js"].as_str().unwrap());
    scratch.run(&format!("push large.js --name acme.large --nats {}", nats.url)).expect(2, &["`storage`"]);
    host.tenant("bolt").must("POST registry/bolt.large", large(1));

    acme.must("DELETE registry/acme.large", Value::Null);
    acme.must("POST registry/acme.large", large(2));
    let storage = acme.must("GET registry", Value::Null)["storage"].take();
    assert!(storage["limit"] == 30 << 10 && (22_000..25_000).contains(&storage["used"].as_u64().unwrap()), "{storage}");
    assert_eq!(Some(host.metric(r#"usage_storage_bytes{tenant="acme"}"#)), storage["used"].as_f64());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_quiet_tenant_is_never_refused_beside_one_that_floods_with_a_thousand_rules() {
    const RULES: usize = 1_000;
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    (0..RULES).for_each(|n| _ = scratch.write(&format!("rules/flood.r{n}.js"), format!("let n = {n}; for (;;);")));
    let host =
        host_for(&nats, &scratch, "[tenants.flood]\nfuel = 20_000_000\n[tenants.quiet]", "--rules rules --timeout 1m");
    let (client, flooder, quiet) = (nats.client().await, nats.client().await, host.tenant("quiet"));
    quiet.push_js("quiet.cheap", "1", "'ok'");
    quiet.push_js("quiet.dear", "1", "for (let n = 0; n < 1e5; n++); 'ok'");
    quiet.push_flow("quiet.orders", [Node::contract("a", Logic::package("quiet.dear")).key("tags")]);
    let [burnt, refused, rounds] = [Cell::new(0), Cell::new(0), Cell::new(0)];
    // Large enough to fill the room for waiting requests, too.
    let call = json!({"data": "x".repeat(30_000)}).to_string();
    let burn = async |n: usize| {
        loop {
            let kind = ask(&flooder, &format!("rule.flood.r{}", n % RULES), &call).await["error"]["kind"].take();
            assert!(kind == "fuel" || kind == "busy", "{kind}");
            let count = if kind == "fuel" { &burnt } else { &refused };
            count.set(count.get() + 1);
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    };
    let go_on_quietly = eventually("the flood has had turns, and refusals", async || {
        rounds.set(rounds.get() + 1);
        for rule in ["quiet.cheap", "quiet.dear"] {
            assert_eq!(ask(&client, &format!("rule.{rule}"), &call).await["_next_filter"], json!(["ok"]), "{rule}");
        }
        assert_eq!(ask(&client, "flow.quiet.orders", "").await["context"], json!({"tags": ["ok"]}));
        tokio::task::block_in_place(|| {
            let name = format!("quiet.new{}", rounds.get());
            quiet.push_js(&name, "1", &format!("'{name}'"));
            assert_eq!(quiet.tag(&name), name);
        });
        burnt.get() > 200 && refused.get() > 3 * RULES && rounds.get() > 10
    });
    tokio::select! { () = go_on_quietly => {}, _ = join_all((0..3 * RULES).map(burn)) => {} }
    let metrics = host.request("GET /metrics", &host.tenant("").token, "").1;
    assert!(!metrics.contains(r#"refusals_total{tenant="quiet""#));
    assert_eq!(metrics.matches(r#"usage_fuel_total{tenant="flood""#).count(), 101);
}
