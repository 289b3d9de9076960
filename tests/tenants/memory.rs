//! All that a host holds for a tenant counts to its share, and the host stays within its budget.

use std::sync::atomic::{AtomicBool, Ordering};

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, Tenant, eventually, host_for, size, wait};

const QUOTA: (u16, &str) = (429, "quota");
const MIB: u64 = 1 << 20;

fn code(id: &str, source: &str) -> Node {
    Node::code(id, Logic::javascript(source))
}

/// A rule whose top level leaves about 900 kB.
fn heavy_rule(number: usize) -> String {
    format!("const table = new Uint8Array(900000).fill(1); export default () => `r${{{number} * table[0]}}`")
}

fn chain(count: usize) -> Vec<Node> {
    let node = |at: usize| code(&format!("n{at}"), &heavy_rule(at)).key("last");
    (0..count).map(|at| if at + 1 < count { node(at).to(&format!("n{}", at + 1)) } else { node(at) }).collect()
}

/// JSON that takes a hundred times its length, parsed.
fn dense(items: usize) -> String {
    format!("{{\"rows\":[{}0]}}", "[0],".repeat(items))
}

fn memory_of(tenant: &Tenant, part: &str) -> u64 {
    tenant.usage().pointer(part).unwrap().as_u64().unwrap()
}

#[tokio::test]
async fn what_can_never_be_loaded_is_refused_at_the_push_and_what_can_makes_way() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[defaults]\nmemory-share = '24MiB'\n[tenants.acme]\n[tenants.bolt]", "");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    let why = acme.cannot("POST registry/acme.big", json!({"flow": {"nodes": chain(40)}}), QUOTA);
    assert!(why.contains("`memory-share`") && why.contains("up to 12.0 MiB"), "{why}");
    assert_eq!(acme.must("GET registry", Value::Null)["names"], json!([]));
    let upload = format!("{{\"flow\":{{\"nodes\":[{{\"uuid\":\"a\",\"meta\":{}}}]}}}}", dense(100_000));
    assert!(
        matches!(acme.ask_with_text("POST registry/acme.big", &upload), (429, why) if why.contains("memory-share"))
    );

    bolt.push_js("bolt.own", "1", &heavy_rule(99));
    let bolts = memory_of(&bolt, "/loaded");
    (0..40).for_each(|number| _ = acme.push_js(&format!("acme.r{number}"), "1", &heavy_rule(number)));
    (0..40).for_each(|number| assert_eq!(acme.tag(&format!("acme.r{number}")), format!("r{number}")));
    assert!((12 * MIB..=24 * MIB).contains(&memory_of(&acme, "/loaded")), "{}", acme.usage());
    assert_eq!(memory_of(&bolt, "/loaded"), bolts);
    assert_eq!(host.metric(r#"usage_memory_limit_bytes{tenant="acme"}"#), (24 * MIB) as f64);
    assert!(host.metric(r#"usage_memory_bytes{tenant="acme"}"#) >= (12 * MIB) as f64);

    (0..40).for_each(|number| _ = acme.must(&format!("DELETE registry/acme.r{number}"), Value::Null));
    eventually("what was removed is unloaded", async || memory_of(&acme, "/memory/used") < MIB).await;
}

#[tokio::test]
async fn a_stored_flow_that_no_longer_fits_is_refused_and_no_older_version_answers_for_it() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    host.tenant("acme").push_flow("acme.orders", chain(1));
    host.tenant("acme").push_flow("acme.orders", chain(20));
    drop(host);
    let host = host_for(&nats, &scratch, "[tenants.acme]\nmemory-share = '16MiB'", "");
    let acme = host.tenant("acme");
    for _ in 0..2 {
        assert!(acme.cannot("POST flows/acme.orders", Value::Null, QUOTA).contains("`memory-share`"));
    }
    scratch.write("tenants.toml", "version = 1\n[tenants.acme]");
    eventually("it fits again", async || acme.ask("POST flows/acme.orders", Value::Null).1["context"]["last"] == "r19")
        .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_lack_of_memory_takes_no_exception_edge_and_a_durable_run_waits_for_room() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nmemory-share = '64MiB'", "--timeout 1m --fuel 2000000000");
    let acme = host.tenant("acme");
    let guarded =
        |source: &str| [code("a", source).key("a").on("_exception", "b"), code("b", "true").key("has_failed")];
    acme.push_flow("acme.greedy", guarded("new Uint8Array(40e6).length"));
    acme.push_flow("acme.vast", guarded("Array(200000).fill([0])"));
    acme.push_flow("acme.idle", [wait("w", json!({"for": "1h"}))]);
    acme.push_js("acme.greedy-rule", "1", "new Uint8Array(40e6); 'ok'");

    assert!(acme.cannot("POST flows/acme.vast", Value::Null, QUOTA).contains("by itself"));
    let never = acme.result_of(&acme.must("POST flows/acme.vast/runs", Value::Null)).await;
    assert!(never["status"] == "failed" && never["errors"].to_string().contains("`memory-share`"), "{never}");
    assert_eq!(never["context"], json!({}));
    let too_large = acme.ask_with_text("POST flows/acme.idle/runs", &dense(200_000));
    assert!(too_large.0 == 429 && too_large.1.contains("`memory-share`"), "{too_large:?}");

    // These wait in memory, and leave the greedy rule too little.
    let context = json!({"text": "x".repeat(7_000_000)}).to_string();
    let mut held = Vec::new();
    for runs in 1..=2 {
        held.push(acme.send("POST flows/acme.idle", &context));
        eventually("it waits", async || memory_of(&acme, "/runs/used") == runs).await;
    }
    eventually("they rest", async || (26_000_000..32 * MIB).contains(&memory_of(&acme, "/memory/used"))).await;
    assert_eq!(acme.tag("acme.greedy-rule"), "quota");
    acme.cannot("POST flows/acme.greedy", Value::Null, QUOTA);
    let submitted = acme.must("POST flows/acme.greedy/runs", Value::Null);
    eventually("it is put off", async || host.metric_if_shown(r#"errors_total{kind="put_off"}"#) >= Some(2.0)).await;
    let pids: Value = host.request("GET /engine/ps", &host.tenant("").token, "").1.parse().unwrap();
    for pid in pids["data"].as_array().unwrap().iter().filter(|pid| **pid != submitted["pid"]) {
        acme.must(&format!("POST runs/{}/stop", pid.as_str().unwrap()), Value::Null);
    }
    drop(held);
    let result = acme.result_of(&submitted).await;
    assert_eq!([&result["status"], &result["context"]], [&json!("completed"), &json!({"a": 40_000_000})]);
    // One stopped run makes room for the durable one, so the other may still hold its context.
    eventually("all is given back", async || memory_of(&acme, "/memory/used") < 8 * MIB).await;
    assert_eq!(acme.tag("acme.greedy-rule"), "ok");
}

/// Takes memory in each way that there is, again and again. It returns the runs that were acknowledged.
fn flood(tenant: &Tenant, name: &str, large_run: &Value) -> Vec<Value> {
    let text = json!({"text": "x".repeat(6_000_000)}).to_string();
    let upload = format!("{{\"flow\":{{\"nodes\":[{{\"uuid\":\"a\",\"meta\":{}}}]}}}}", dense(1_000_000));
    let (rows, flow) = (dense(200_000), json!({"flow": {"nodes": chain(400)}}).to_string());
    let (mut open, mut acknowledged) = (Vec::new(), Vec::new());
    for _ in 0..size(2, 8) {
        open.push(tenant.send(&format!("POST registry/{name}.big"), &flow));
        open.push(tenant.send(&format!("POST registry/{name}.dense"), &upload));
        for _ in 0..8 {
            open.push(tenant.send(&format!("POST rules/{name}.greedy"), r#"{"scope": 1}"#));
            open.push(tenant.send(&format!("POST rules/{name}.wordy"), r#"{"scope": 1, "want": "value"}"#));
            open.push(tenant.send(&format!("POST flows/{name}.grows"), ""));
            open.push(tenant.send(&format!("GET runs/{}", large_run["pid"].as_str().unwrap()), ""));
        }
        for body in [&rows, &text, &rows, &text] {
            open.push(tenant.send(&format!("POST flows/{name}.pause"), body));
            let (status, reply) = tenant.ask_with_text(&format!("POST flows/{name}.keep/runs"), body);
            assert!([202, 429].contains(&status), "{status} {reply}");
            acknowledged.extend((status == 202).then(|| reply.parse::<Value>().unwrap()));
        }
    }
    acknowledged
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_under_a_real_cap_stays_within_its_budget_and_goes_on_serving_a_quiet_tenant() {
    const GREEDY: [&str; 3] = ["a", "b", "c"];
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let tenants = "[tenants.a]\n[tenants.b]\n[tenants.c]\n[tenants.quiet]";
    // This one compiles the engines.
    let uncapped = host_for(&nats, &scratch, tenants, "");
    let cap = 1_000;
    let arguments = uncapped.arguments();
    drop(uncapped);
    let mut command = std::process::Command::new("sh");
    command.current_dir(scratch.path("")).arg("-c").arg(format!("ulimit -d {}; exec \"$@\"", cap * 1024)).arg("sh");
    let host = Host::of(&scratch, command.args(arguments).args(["--timeout", "1m", "--fuel", "2000000000"]));
    let budget = host.metric("memory_budget_bytes") as u64 / MIB;
    assert!((500..750).contains(&budget), "{budget}");

    let quiet = host.tenant("quiet");
    quiet.push_js("quiet.gate", "1", "'ship'");
    quiet.push_flow("quiet.orders", [code("a", "1").key("a")]);
    let mut large_runs = Vec::new();
    for name in GREEDY {
        let tenant = host.tenant(name);
        tenant.push_js(&format!("{name}.greedy"), "1", "new Uint8Array(55e6).fill(1); 'ok'");
        tenant.push_js(&format!("{name}.wordy"), "1", "'x'.repeat(6e6)");
        tenant.push_flow(&format!("{name}.keep"), [Node::void("a")]);
        tenant.push_flow(&format!("{name}.pause"), [wait("w", json!({"for": "3s"}))]);
        tenant.push_flow(
            &format!("{name}.grows"),
            [code("a", "Array(150000).fill([0])").key("a").to("w"), wait("w", json!({"for": "3s"}))],
        );
        large_runs.push(tenant.must(&format!("POST flows/{name}.keep/runs"), json!({"text": "x".repeat(8_000_000)})));
        tenant.result_of(&large_runs[large_runs.len() - 1]).await;
    }
    let is_over = AtomicBool::new(false);
    let acknowledged = std::thread::scope(|threads| {
        threads.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                assert_eq!(quiet.tag("quiet.gate"), "ship");
                assert_eq!(quiet.must("POST flows/quiet.orders", Value::Null)["context"]["a"], 1);
                quiet.must("POST flows/quiet.orders/runs", Value::Null);
                std::thread::sleep(std::time::Duration::from_millis(50));
            }
        });
        let host = &host;
        let floods = GREEDY
            .iter()
            .zip(&large_runs)
            .map(|(name, run)| threads.spawn(move || flood(&host.tenant(name), name, run)));
        let outcomes = Vec::from_iter(Vec::from_iter(floods).into_iter().map(|flood| flood.join()));
        is_over.store(true, Ordering::Relaxed);
        Vec::from_iter(outcomes.into_iter().flat_map(Result::unwrap))
    });
    let admin = host.tenant("");
    for run in &acknowledged {
        let line = format!("GET runs/{}", run["pid"].as_str().unwrap());
        eventually("an acknowledged run completes", async || {
            admin.ask_with_text(&line, "").1.contains(r#""status":"completed""#)
        })
        .await;
    }
    let refusals = GREEDY.map(|name| host.metric(&format!(r#"usage_refusals_total{{tenant="{name}",kind="quota"}}"#)));
    let peak = host.process.mebibytes("VmHWM") as u64;
    println!("budget {budget} MiB, peak {peak} MiB, {} acknowledged, refusals {refusals:?}", acknowledged.len());
    assert!(refusals.iter().all(|count| *count > 0.0) && peak > budget / 3, "the flood was too small");
    assert!(peak <= budget + budget / 4);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_large_signal_is_read_once_however_many_waits_might_take_it() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    let ask = |at: usize| {
        let next = if at < 2_000 { format!("w{}", at + 1) } else { "end".to_owned() };
        wait(&format!("w{at}"), json!({"signal": "{{$.name}}"})).on("approve", "end").to(&next)
    };
    acme.push_flow("acme.asks", Vec::from_iter((0..=2_000).map(ask).chain([Node::void("end")])));
    let run = acme.must("POST flows/acme.asks/runs", json!({"name": "go"}));
    let signal = format!("POST runs/{}/signals/go", run["pid"].as_str().unwrap());
    let before = host.process.mebibytes("VmHWM");
    let strays = Vec::from_iter((0..17).map(|number| format!("other{number}")));
    assert!(acme.cannot(&signal, json!({"tags": strays}), (400, "input")).contains("over 16 tags"));
    acme.must(&signal, json!({"tags": ["approve"], "text": "x".repeat(250_000)}));
    assert_eq!(acme.result_of(&run).await["status"], "completed");
    assert!(host.process.mebibytes("VmHWM") < before + 100, "a copy for each wait would take 500 MiB");
}
