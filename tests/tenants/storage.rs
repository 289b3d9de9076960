//! All that JetStream holds for a tenant counts to its share, and is freed when nothing needs it.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, Tenant, bytes_in, eventually, host_for, jetstream, wait};

const QUOTA: (u16, &str) = (429, "quota");
const MIB: u64 = 1 << 20;
const SMALL_SERVER: &str = "jetstream { store_dir: store, max_file_store: 64MB }";

fn stored(tenant: &Tenant, part: &str) -> u64 {
    tenant.usage()["stored"][part].as_u64().unwrap()
}

fn text(bytes: usize) -> Value {
    json!({"text": "x".repeat(bytes)})
}

/// Submits until it is refused, which must be for its storage.
fn fill(tenant: &Tenant, flow: &str, context: &Value) -> Vec<Value> {
    let submit = || match tenant.ask(&format!("POST flows/{flow}/runs"), context.clone()) {
        (202, run) => Some(run),
        (status, refusal) => {
            assert!(status == 429 && refusal["error"]["kind"] == "quota", "{refusal}");
            assert!(refusal["error"]["message"].as_str().unwrap().contains("`storage`"), "{refusal}");
            None
        }
    };
    std::iter::from_fn(submit).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn with_only_names_in_the_file_no_tenant_fills_a_small_store_through_any_host() {
    let (nats, scratch) = (Nats::with_config(SMALL_SERVER), Scratch::new());
    let hosts = [(); 2].map(|()| host_for(&nats, &scratch, "[tenants.acme]\n[tenants.bolt]", ""));
    let (acme, bolt) = (hosts[0].tenant("acme"), hosts[0].tenant("bolt"));
    let share = acme.usage()["storage"]["limit"].as_u64().unwrap();
    assert!((6 * MIB..=8 * MIB).contains(&share), "{share}");
    assert_eq!(hosts[1].metric(r#"usage_storage_limit_bytes{tenant="acme"}"#), share as f64);
    acme.push_flow("acme.keep", [Node::void("a")]);
    bolt.push_flow("bolt.keep", [Node::void("a")]);

    let mut runs = Vec::new();
    eventually("results take the share", async || {
        runs.extend(fill(&acme, "acme.keep", &text(700_000)));
        stored(&acme, "results") > share - MIB
    })
    .await;
    for run in &runs {
        assert_eq!(acme.result_of(run).await["context"], text(700_000));
    }
    // The account is in the store, so it holds on another host, and on one that starts now.
    let elsewhere = hosts[1].tenant("acme");
    // Either host may have stored the last result.
    for tenant in [&acme, &elsewhere] {
        eventually("each host knows", async || stored(tenant, "results") >= 700_000 * runs.len() as u64).await;
    }
    let fresh = host_for(&nats, &scratch, "[tenants.acme]\n[tenants.bolt]", "");
    for tenant in [&elsewhere, &fresh.tenant("acme")] {
        tenant.cannot("POST flows/acme.keep/runs", text(MIB as usize), QUOTA);
    }
    let really = bytes_in(&nats.client().await, "OBJ_pointsman-results").await;
    assert!(really.abs_diff(stored(&acme, "results")) < really / 20, "{really} {}", acme.usage());

    acme.push_js("acme.mended", "1", "'a small registry can still be pushed to'");
    assert_eq!(bolt.result_of(&bolt.must("POST flows/bolt.keep/runs", text(2_000_000))).await["status"], "completed");
    assert_eq!(hosts[0].readiness().0, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_size_of_a_cluster_or_an_account_is_found_or_given() {
    let scratch = Scratch::new();
    let store_size = async |nats: &Nats, flags: &str, expected: std::ops::RangeInclusive<u64>| {
        let host = host_for(nats, &scratch, "[tenants.acme]", flags);
        let size = || host.tenant("").must("GET usage", Value::Null)["host"]["store"].as_u64().unwrap();
        eventually("the size is known", async || expected.contains(&size())).await;
        let streams = jetstream(&nats.client().await, "STREAM.NAMES", Value::Null).await;
        assert_eq!(streams["total"], 11, "{streams}");
    };
    let cluster = Nats::cluster_of([SMALL_SERVER; 3]);
    store_size(&cluster[0], "", 45 * MIB..=64 * MIB).await;
    let accounts =
        "accounts { A { jetstream: { max_file: 40MB }, users: [{ user: a, password: a }] } }\nno_auth_user: a";
    let nats = Nats::with_config(&format!("jetstream {{ store_dir: store }}\n{accounts}"));
    store_size(&nats, "", 40 * MIB..=40 * MIB).await;
    store_size(&nats, "--store-size 16MiB", 16 * MIB..=16 * MIB).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_that_grow_wait_for_room_and_none_is_lost() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nstorage = '2MiB'\n[tenants.bolt]", "--fuel 2000000000");
    let (acme, client) = (host.tenant("acme"), nats.client().await);
    let grows = |bytes: usize| Node::code("a", Logic::javascript(&format!("'x'.repeat({bytes})"))).key("text");
    acme.push_flow("acme.grows", [wait("w", json!({"signal": "go"})).to("a"), grows(400_000)]);
    acme.push_flow("acme.vast", [grows(4_000_000)]);
    let never = acme.result_of(&acme.must("POST flows/acme.vast/runs", Value::Null)).await;
    assert!(never["status"] == "failed" && never["errors"].to_string().contains("`storage`"), "{never}");

    let runs = [(); 20].map(|()| acme.must("POST flows/acme.grows/runs", Value::Null));
    for run in &runs {
        acme.must(&format!("POST runs/{}/signals/go", run["pid"].as_str().unwrap()), Value::Null);
    }
    let count =
        |status: &str| acme.must(&format!("GET runs?status={status}"), Value::Null)["runs"].as_array().unwrap().len();
    eventually("as many as fit have ended", async || count("completed") == 7 && count("running") == 13).await;
    acme.cannot("POST flows/acme.grows/runs", Value::Null, QUOTA);
    assert!(bytes_in(&client, "POINTSMAN_RESULTS").await <= 3 * MIB);

    scratch.write("tenants.toml", "version = 1\n[tenants.acme]\nstorage = '20MiB'");
    for run in &runs {
        assert_eq!(acme.result_of(run).await["context"]["text"].as_str().unwrap().len(), 400_000);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn waiting_runs_and_signals_count_until_they_end_and_results_until_they_expire() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let start = || host_for(&nats, &scratch, "[tenants.acme]\nstorage = '2MiB'", "--keep-results 2s");
    let host = start();
    let acme = host.tenant("acme");
    acme.push_flow(
        "acme.approval",
        [wait("w", json!({"signal": "go"})).to("v"), wait("v", json!({"signal": "later"}))],
    );
    let runs = [(); 3].map(|()| acme.must("POST flows/acme.approval/runs", text(200_000)));
    let signal = |run: &Value, name: &str| format!("POST runs/{}/signals/{name}", run["pid"].as_str().unwrap());
    eventually("only what is there counts", async || (600_000..650_000).contains(&stored(&acme, "runs"))).await;
    let early = |number: usize| acme.ask(&signal(&runs[0], "later"), json!({"n": number, "text": "x".repeat(200_000)}));
    let refusal = (0..).map(early).find(|(status, _)| *status != 200).unwrap().1;
    assert!(refusal["error"]["message"].as_str().unwrap().contains("`storage`"), "{refusal}");
    assert_eq!(early(0).1["error"]["kind"], "conflict", "a repeat is known for one");
    acme.must(&signal(&runs[1], "go"), text(250_000));

    // By now the account has expired as a result does, so the new host has to measure.
    drop(host);
    let client = nats.client().await;
    eventually("the account expires", async || bytes_in(&client, "POINTSMAN_RESULTS").await == 0).await;
    let host = start();
    let acme = host.tenant("acme");
    eventually("it is measured", async || (3 * MIB / 2..3 * MIB).contains(&stored(&acme, "runs"))).await;
    runs.iter().for_each(|run| _ = acme.must(&format!("POST runs/{}/stop", run["pid"].as_str().unwrap()), Value::Null));
    eventually("all is freed", async || stored(&acme, "runs") + stored(&acme, "results") == 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_flows_that_runs_began_with_count_and_stay_only_while_a_run_has_them() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let start = || host_for(&nats, &scratch, "[tenants.acme]\nstorage = '2MiB'", "--keep-results 5s");
    let (host, client) = (start(), nats.client().await);
    let acme = host.tenant("acme");
    let mut large = wait("w", json!({"signal": "go"})).to("a");
    large.meta.insert("notes".into(), "x".repeat(500_000).into());
    acme.push_flow("acme.lib", [large, Node::code("a", Logic::javascript("7")).key("a")]);
    let edit = |number: usize| {
        acme.push_flow("acme.main", [Node::goto(&format!("edit{number}"), "acme.lib", "w", "")]);
        acme.ask("POST flows/acme.main/runs", Value::Null)
    };
    let runs = Vec::from_iter((0..).map(edit).take_while(|(status, _)| *status == 202).map(|(_, run)| run));
    assert_eq!(runs.len(), 4);
    let go = |tenant: &Tenant, run: &Value| {
        tenant.must(&format!("POST runs/{}/signals/go", run["pid"].as_str().unwrap()), Value::Null)
    };
    runs[1..].iter().for_each(|run| _ = go(&acme, run));
    for name in ["main", "lib"] {
        acme.must(&format!("DELETE registry/acme.{name}"), Value::Null);
    }
    let objects = async || bytes_in(&client, "OBJ_pointsman-objects").await;
    eventually("only the waiting run's is left", async || objects().await < 600_000).await;

    drop(host);
    let host = start();
    go(&host.tenant("acme"), &runs[0]);
    assert_eq!(host.tenant("acme").result_of(&runs[0]).await["context"]["a"], 7);
    eventually("that is freed too", async || objects().await == 0).await;
}

#[tokio::test]
async fn short_flows_that_lead_to_a_long_one_cannot_fill_the_hosts_disk() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nstorage = '2MiB'", "");
    let acme = host.tenant("acme");
    let mut long = Node::void("a");
    long.meta.insert("notes".into(), "x".repeat(500_000).into());
    acme.push_flow("acme.long", [long]);
    let short = || [Node::goto("a", "acme.long", "a", "")];
    (0..4).for_each(|number| _ = acme.push_flow(&format!("acme.short{number}"), short()));
    assert!(acme.cannot("POST registry/acme.more", json!({"flow": {"nodes": short()}}), QUOTA).contains("`storage`"));
    assert_eq!(acme.must("POST flows/acme.short3", Value::Null)["status"], "completed");
    acme.must("DELETE registry/acme.short0", Value::Null);
    acme.must("DELETE registry/acme.short1", Value::Null);
    acme.push_flow("acme.more", short());
}
