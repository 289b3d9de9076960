use pointsman_flow::subject::{ServiceRegistry, Topic};
use pointsman_flow::{Extrinsic, Flow, Logic, Node, Plan, Plugin};
use serde_json::json;

use crate::{flow, run};

#[test]
fn a_flow_reads_the_same_however_it_was_saved() {
    let clean = r#"{"uuid": "f", "nodes": [{"uuid": "e", "type": "extrinsicNodeType", "next": [{"nodeId": "e", "active": -1}],
        "extrinsic": {"subject": "s", "request_timeout_sec": 3}}]}"#;
    let messy = r#"{"uuid": "f", "info": null, "extra": 1, "nodes": [{"uuid": "e", "type": "extrinsicNodeType", "title": null, "meta": null,
        "depends": null, "code": null, "next": [{"nodeId": "e", "flowId": "", "tags": [""], "active": "-1", "meta": null}],
        "extrinsic": {"subject": "s", "op": null, "request_timeout_sec": "3", "infra_isolated": null}}]}"#;
    assert_eq!(Flow::parse(&format!("\u{feff}{}", messy.replace('\n', "\r\n"))).unwrap(), Flow::parse(clean).unwrap());
}

#[test]
fn a_malformed_flow_names_the_place() {
    let error =
        Flow::parse("{\"nodes\": [{\"uuid\": \"a\",\n \"type\": \"voidNodeType\", \"next\": [{\"tags\": \"x\"}]}]}")
            .unwrap_err();
    assert_eq!(
        error.to_string(),
        "nodes[0].next[0].tags: invalid type: string \"x\", expected a sequence at line 2 column 46"
    );
    assert!(Flow::parse(&"[".repeat(100_000)).unwrap_err().to_string().contains("128 levels"));
}

#[test]
fn every_problem_is_reported_at_once() {
    let mut void_with_rule = Node::contract("v", Logic::javascript("'a'"));
    void_with_rule.kind = pointsman_flow::NodeType::Void;
    let mut bare_contract = Node::code("c", Logic::javascript("1"));
    bare_contract.kind = pointsman_flow::NodeType::Contract;
    let nodes = [
        Node::void("review").title("Check").to("reveiw"),
        Node::void("review"),
        void_with_rule,
        bare_contract,
        Node::extrinsic("sys", Extrinsic::new("$SYS.REQ").op("a", "{{$.a[}}")),
        Node::extrinsic("wild", Extrinsic::new("svc.*")),
        Node::extrinsic("fine", Extrinsic::new("pointsman.rule.gate")),
        Node::plugin("p", Plugin::new("a.b", "inflow.x")),
        Node::goto("g", "absent", "a", ""),
    ];
    let problems = Plan::new([flow("f", nodes)]).unwrap_err();
    let found: Vec<_> = problems.0.iter().map(|problem| format!("{} {}", problem.node, problem.code)).collect();
    let expected = "review duplicate-node, review dangling-edge, v bad-node, c bad-node, sys bad-subject, sys bad-path, \
        wild bad-subject, p bad-subject, p bad-subject, g dangling-edge";
    assert_eq!(found.join(", "), expected);
    let dangling =
        "node `review` (Check): an edge leads nowhere: the flow `f` has no node `reveiw`; did you mean `review`?";
    assert_eq!(problems.0[1].to_string(), dangling);
}

#[test]
fn a_request_carries_the_node_without_its_credentials() {
    let mut call = Extrinsic::new("svc").account("billing");
    call.infra_isolated.seed = "SECRET".into();
    call.infra_isolated.cred = "SECRET".into();
    call.infra_isolated.url = "nats://user:SECRET@127.0.0.1:1".into();
    assert!(!format!("{call:?}").contains("SECRET"));
    let request = &run([Node::extrinsic("e", call).on("a", "n"), Node::void("n")], json!({})).requests[0];
    assert!(!request.to_string().contains("SECRET"));
    assert_eq!(
        (&request["node"]["next"][0]["tags"], &request["node"]["extrinsic"]["request_timeout_sec"]),
        (&json!(["a"]), &json!(0))
    );
}

#[test]
fn a_registry_fills_parameters_and_refuses_what_is_not_plain() {
    let mut registry = ServiceRegistry::default();
    registry.insert("save", Topic::new("svc.save.{TABLE}").unwrap());
    assert_eq!(registry.topic("save").unwrap().pattern(), "svc.save.*");
    assert_eq!(registry.resolve("save", &[("TABLE", "orders")]).unwrap(), "svc.save.orders");
    for bad in ["a b", "*", "a.>", "", "a\r\nPUB x"] {
        assert!(registry.resolve("save", &[("TABLE", bad)]).is_err(), "{bad}");
    }
    assert_eq!(registry.resolve("save", &[]).unwrap_err().to_string(), "`svc.save.{TABLE}` needs a value for `TABLE`");
    assert!(registry.resolve("safe", &[]).unwrap_err().to_string().ends_with("did you mean `save`?"));
}
