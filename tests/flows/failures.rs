//! A failure never takes the way of a success.

use serde_json::{Value, json};

use crate::support::Scratch;

/// The status, the nodes behind `pay` that ran, and the exit status.
async fn after(pay: Value, mocks: Value, others: &[Value]) -> Value {
    let mut node = json!({"uuid": "pay", "type": "extrinsicNodeType", "key": "payment", "extrinsic": {"subject": "svc.pay"},
        "next": [{"nodeId": "paid"}]});
    node.as_object_mut().unwrap().extend(pay.as_object().unwrap().clone());
    let mut nodes =
        vec![node, json!({"uuid": "start", "type": "voidNodeType", "next": [{"nodeId": "pay"}, {"nodeId": "other"}]})];
    nodes.extend(others.iter().cloned());
    for id in ["paid", "by-hand", "other"] {
        if !others.iter().any(|node| node["uuid"] == id) {
            nodes.push(json!({"uuid": id, "type": "voidNodeType"}));
        }
    }
    let scratch = Scratch::new();
    scratch.write("flow.json", json!({"uuid": "f", "nodes": nodes})).write("mocks.json", mocks);
    let (output, events) = scratch.run_flow("--mock mocks.json --start start").await;
    assert!(events.entered().contains(&"other"), "the other branch did not finish");
    let behind: Vec<_> = events.entered().into_iter().filter(|node| ["paid", "by-hand"].contains(node)).collect();
    json!([events.status(), behind, output.status])
}

fn plugin() -> Value {
    json!({"type": "pluginNodeType", "extrinsic": null, "plugin": {"subject_prefix": "inflow.cpu.bank", "request": "pay"}})
}

/// Each is what makes `pay` a kind of node, and the mocks that make it fail.
fn ways_to_fail() -> Vec<(Value, Value)> {
    let service = |answer: Value| (json!({}), json!({"services": {"svc.pay": answer}}));
    let job = |script: Value| (plugin(), json!({"plugins": {"inflow.cpu.bank.pay": script}}));
    let code = json!({"type": "codeNodeType", "extrinsic": null, "code": {"lang": "js", "logic_rule": "null.x"}});
    vec![
        service(json!({"crash": "bank down"})),
        service(json!({"silent": true})),
        service(json!({"error": "bank down"})),
        service(json!({"json": {"error": {"code": 503}, "reference": 7}})),
        service(json!({"text": r#"{"error": "a "quoted" cause"}"#})),
        service(json!({"tags": ["undrawn"], "json": {"error": "bank down"}})),
        job(json!({"error": "bank down"})),
        job(json!([["progress", {"progress": 100, "details": {"error": "bank down"}}]])),
        job(json!([["next_tags", "done"], ["progress", {"progress": 100, "error": {"message": "bank down"}}]])),
        (code, json!({})),
    ]
}

#[tokio::test]
async fn a_step_that_fails_goes_on_only_as_its_author_says() {
    for (kind, mocks) in ways_to_fail() {
        let with = |members: Value| {
            Value::from_iter([&kind, &members].map(|own| own.as_object().unwrap().clone()).into_iter().flatten())
        };
        let both = json!([{"nodeId": "paid"}, {"nodeId": "by-hand", "tags": ["_exception"]}]);
        for (members, wanted) in [
            (json!({}), json!(["failed", [], 1])),
            (json!({"meta": {"retry": {"attempts": 2}}}), json!(["failed", [], 1])),
            (json!({"next": both}), json!(["completed", ["by-hand"], 1])),
            (json!({"next": both, "meta": {"continue_on_error": true}}), json!(["completed", ["by-hand"], 1])),
            (json!({"meta": {"continue_on_error": true}}), json!(["completed", ["paid"], 1])),
        ] {
            assert_eq!(after(with(members.clone()), mocks.clone(), &[]).await, wanted, "{members} {mocks}");
        }
    }
}

#[tokio::test]
async fn an_answer_that_only_looks_like_an_error_is_none() {
    for answer in [
        json!({"json": {"error": null}}),
        json!({"json": {"error": false}}),
        json!({"json": {"error": ""}}),
        json!({"text": "OK"}),
    ] {
        let mocks = json!({"services": {"svc.pay": answer}});
        assert_eq!(after(json!({}), mocks, &[]).await, json!(["completed", ["paid"], 0]), "{answer}");
    }
    let declined = json!({"services": {"svc.pay": {"tags": ["declined"], "json": {"error": "no funds"}}}});
    let edges = json!({"next": [{"nodeId": "paid"}, {"nodeId": "by-hand", "tags": ["declined"]}]});
    assert_eq!(after(edges, declined, &[]).await, json!(["completed", ["by-hand"], 0]));
}

#[tokio::test]
async fn a_join_does_not_bypass_a_step_that_failed() {
    let other = json!({"uuid": "other", "type": "voidNodeType", "next": [{"nodeId": "paid"}]});
    let join = json!({"uuid": "paid", "type": "voidNodeType", "depends": ["pay", "other"]});
    for pay in [json!({}), json!({"next": []})] {
        let mocks = json!({"services": {"svc.pay": {"crash": "bank down"}}});
        assert_eq!(after(pay, mocks, &[other.clone(), join.clone()]).await, json!(["failed", [], 1]));
    }
}

#[tokio::test]
async fn a_decider_that_may_fail_still_takes_no_else() {
    let edges = json!([{"nodeId": "paid"}, {"nodeId": "by-hand", "tags": ["risky"]}]);
    let pay = json!({"next": edges, "meta": {"continue_on_error": true}});
    assert_eq!(after(pay, json!({"services": {"svc.pay": {"crash": "down"}}}), &[]).await, json!(["failed", [], 1]));
}
