//! The work of a push is bounded, charged to its tenant, and holds up no other's.

use base64::prelude::{BASE64_STANDARD, Engine};
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, eventually, host_for, repository};

const QUOTA: (u16, &str) = (429, "quota");

/// Each of its rules takes some tens of millions of fuel to compile.
fn slow_flow(rules: usize) -> Value {
    let node = |at: usize| {
        let rule = format!("let x = {rules}{at}; for (let i = 0; i < 1e5; i++) x += i; export default () => x");
        Node::code(&format!("n{at}"), Logic::javascript(&rule))
    };
    json!({"flow": {"nodes": Vec::from_iter((0..rules).map(node))}})
}

fn pushing_fuel(host: &Host, tenant: &str) -> f64 {
    host.metric_if_shown(&format!(r#"usage_fuel_total{{tenant="{tenant}",push="(all)"}}"#)).unwrap_or_default()
}

/// The processes that it has started, and that have not ended.
fn compilers(host: &Host) -> usize {
    let threads = std::fs::read_dir(format!("/proc/{}/task", host.process.0.id())).unwrap().flatten();
    let children = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("children")).ok());
    children.map(|pids| pids.split_whitespace().count()).sum()
}

#[tokio::test]
async fn compiling_has_a_bound_and_costs_its_tenant_fuel() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let tenants = "[tenants.acme]\npush-fuel = 300_000_000\n[tenants.bolt]\nfuel-per-second = 1000";
    let host = host_for(&nats, &scratch, tenants, "--timeout 1m");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    assert!(acme.cannot("POST registry/acme.many", slow_flow(5_000), QUOTA).contains("`push-fuel`"));
    assert!((300e6..400e6).contains(&pushing_fuel(&host, "acme")));
    acme.must("POST registry/acme.few", slow_flow(2));

    bolt.push_js("bolt.gate", "1", "'ship'");
    bolt.must("POST registry/bolt.slow", slow_flow(1));
    assert!(bolt.cannot("POST registry/bolt.gate", json!({"js": "'other'"}), QUOTA).contains("`fuel-per-second`"));
    assert_eq!(bolt.tag("bolt.gate"), "quota");
}

#[tokio::test]
async fn the_refusal_of_a_flow_shows_only_its_first_problems() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let node = json!({"uuid": "a", "type": "voidNodeType", "next": vec![json!({"nodeId": "nowhere"}); 5_000]});
    let (_, refusal) = host.tenant("acme").ask("POST registry/acme.lost", json!({"flow": {"nodes": [node]}}));
    assert!(refusal["error"]["message"].as_str().unwrap().ends_with("and 4900 more"), "{refusal}");
}

#[tokio::test]
async fn the_search_for_what_was_meant_is_a_part_of_a_pushs_work() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\npush-fuel = 100_000_000", "");
    let lost = |at: usize| Node::void(&format!("node_number_{at}")).to(&format!("node_numbr_{at}"));
    let flow = |count: usize| json!({"flow": {"nodes": Vec::from_iter((0..count).map(lost))}});
    let acme = host.tenant("acme");
    assert!(acme.cannot("POST registry/acme.lost", flow(20), (422, "compile")).contains("did you mean"));
    assert!(acme.cannot("POST registry/acme.lost", flow(5_000), QUOTA).contains("`push-fuel`"));
}

#[tokio::test]
async fn compiling_ends_when_its_client_leaves_and_nothing_is_stored() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\npush-fuel = 9_000_000_000_000", "--timeout 1m");
    let acme = host.tenant("acme");
    let client = acme.send("POST registry/acme.many", &slow_flow(3_000).to_string());
    eventually("it is being compiled", async || acme.usage()["loaded"].as_u64() > Some(1 << 20)).await;
    drop(client);
    // A tenant's pushes take turns, so this one is answered after the first has ended.
    acme.push_js("acme.gate", "1", "'ship'");
    assert!(pushing_fuel(&host, "acme") < 20e9, "all of it would take over 100e9");
    assert_eq!(acme.must("GET registry", Value::Null)["names"].as_array().unwrap().len(), 1);
}

/// A component that takes a long while to compile, and has no export.
fn slow_component() -> Vec<u8> {
    fn number(value: usize) -> Vec<u8> {
        if value < 128 { vec![value as u8] } else { [vec![value as u8 | 128], number(value >> 7)].concat() }
    }
    const FUNCTIONS: usize = 3_000;
    let sized = |bytes: &[u8]| [&number(bytes.len()), bytes].concat();
    let section = |id: u8, parts: &[&[u8]]| [vec![id], sized(&parts.concat())].concat();
    // If its argument is not zero, it is squared and three is added; and that many times over.
    let step = b"\x20\0\x04\x40\x20\0\x20\0\x6c\x41\x03\x6a\x21\0\x0b";
    let body = sized(&[&b"\0"[..], &step.repeat(500), b"\x20\0\x0b"].concat());
    let types = section(1, &[b"\x01\x60\x01\x7f\x01\x7f"]);
    let functions = section(3, &[&number(FUNCTIONS), &[0; FUNCTIONS]]);
    let code = section(10, &[&number(FUNCTIONS), &body.repeat(FUNCTIONS)]);
    [b"\0asm\x0d\0\x01\0".to_vec(), section(1, &[b"\0asm\x01\0\0\0", &types, &functions, &code])].concat()
}

#[tokio::test]
async fn one_tenants_component_holds_up_no_others_and_its_compiler_ends_with_its_client() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\n[tenants.bolt]", "");
    let slow = json!({"package": BASE64_STANDARD.encode(slow_component())});
    let client = host.tenant("acme").send("POST registry/acme.slow", &slow.to_string());
    eventually("it is being compiled", async || compilers(&host) == 1).await;
    // A section of its own keeps it out of the cache.
    let mut small = std::fs::read(repository("guest-rules/examples/shipping.wasm")).unwrap();
    small.extend([0, 33, 32].into_iter().chain(pointsman::fresh_settings().pid.bytes()));
    host.tenant("bolt").must("POST registry/bolt.shipping", json!({"package": BASE64_STANDARD.encode(small)}));
    assert_eq!(compilers(&host), 1);
    drop(client);
    eventually("its compiler has ended", async || compilers(&host) == 0 && pushing_fuel(&host, "acme") > 0.0).await;
    assert!(!scratch.read("host.log").contains("does not export"));
}
