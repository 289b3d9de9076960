//! Sharing gives a tenant the live version, from its start, at the tenant's cost.

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, ask, host_for};

const FORBIDDEN: (u16, &str) = (403, "forbidden");

#[tokio::test]
async fn a_shared_flow_is_entered_only_at_its_start_and_left_only_at_an_end() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nshared = ['refund']", "");
    let (acme, admin) = (host.tenant("acme"), host.tenant(""));
    let step = |id: &str| Node::code(id, Logic::javascript("true")).key(id);
    let gate = |id: &str| Node::contract(id, Logic::javascript("input.amount < 100 ? 'ok' : 'no'"));
    admin.push_flow("refund", [gate("gate").on("ok", "pay"), step("pay").to("book"), step("book")]);
    let edge_to =
        |node: &str| json!({"uuid": "a", "type": "voidNodeType", "next": [{"flowId": "refund", "nodeId": node}]});
    let push = |node: Value| json!({"flow": {"nodes": [node]}});
    for (node, reason) in [
        (edge_to("pay"), "only at its start, `gate`"),
        (json!(Node::goto("a", "refund", "pay", "")), "only at its start, `gate`"),
        (json!(Node::goto("a", "refund", "gate", "pay")), "a node that has no edges"),
    ] {
        assert!(acme.cannot("POST registry/acme.f", push(node), FORBIDDEN).contains(reason));
    }
    for node in [json!(Node::goto("a", "refund", "gate", "book")), edge_to("gate")] {
        acme.must("POST registry/acme.f", push(node));
        let paid = [5, 5_000]
            .map(|amount| acme.must("POST flows/acme.f", json!({"amount": amount}))["context"]["book"].take());
        assert_eq!(paid, [json!(true), Value::Null]);
    }
    admin.push_flow("own", [edge_to("pay")]);

    // What was the start lies behind a new gate now.
    admin.push_flow(
        "refund",
        [gate("first").on("ok", "gate"), step("gate").to("book"), step("book")].map(|node| json!(node)),
    );
    acme.cannot("POST flows/acme.f", json!({"amount": 5_000}), (404, "not_found"));
    assert!(acme.must("GET registry/acme.f", Value::Null)["names"][0]["problem"].as_str().unwrap().contains("`first`"));
}

#[tokio::test]
async fn only_the_live_version_of_a_shared_rule_can_be_had() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\nshared = ['risk']", "");
    let (acme, admin) = (host.tenant("acme"), host.tenant(""));
    let mut digests = ["1", "2", "3"]
        .map(|version| admin.push_js("risk", version, &format!("'v{version}'"))["digest"].take())
        .to_vec();
    admin.must("POST registry/risk/rollback", Value::Null);
    digests
        .push(admin.must("POST registry/risk", json!({"version": "4", "hold": true, "js": "'v4'"}))["digest"].take());
    for (version, digest) in (1..).zip(digests) {
        let header = format!("Pointsman-Version: {version}");
        let call =
            |caller: &crate::support::Tenant| caller.ask_with("POST rules/risk", &[&header], json!({"scope": {}})).0;
        assert_eq!([call(&acme), call(&admin)], [if version == 2 { 200 } else { 403 }, 200], "{version}");
        for reference in [&format!("risk@{version}"), digest.as_str().unwrap()] {
            let name = format!("acme.f{version}-{}", reference.len());
            acme.ask(
                &format!("POST registry/{name}"),
                json!({"flow": {"nodes": [Node::contract("a", Logic::package(reference))]}}),
            );
            assert_eq!(acme.ask(&format!("POST flows/{name}"), Value::Null).0 == 200, version == 2, "{reference}");
        }
    }
}

#[tokio::test]
async fn a_shared_rule_that_is_called_as_a_service_costs_the_tenant() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host =
        host_for(&nats, &scratch, "[tenants.acme]\nshared = ['risk']\nallow-subject = ['pointsman.rule.risk']", "");
    host.tenant("").push_js("risk", "1", "'low'");
    host.tenant("acme").push_flow("acme.f", [Node::extrinsic("a", Extrinsic::new("pointsman.rule.risk"))]);
    let calls = || {
        let series = |tenant| format!(r#"usage_evaluations_total{{tenant="{tenant}",rule="risk"}}"#);
        ["acme", ""].map(|tenant| host.metric_if_shown(&series(tenant)))
    };
    assert_eq!(host.tenant("acme").must("POST flows/acme.f", Value::Null)["status"], "completed");
    assert_eq!(calls(), [Some(1.0), None]);
    ask(&nats.client().await, "rule.risk", json!({"data": 1})).await;
    assert_eq!(calls(), [Some(1.0), Some(1.0)]);
}
