//! What is refused as it is written or pushed, and still served if a registry already holds it.

use serde_json::{Value, json};

use crate::support::{Nats, Scratch, host_for};

fn gate() -> Value {
    json!({"uuid": "f", "info": {}, "nodes": [
        {"uuid": "gate", "type": "ruleNodeType", "meta": {},
         "contract": {"lang": "js", "logic_rule": "input.total > data.limit ? 'large' : 'small'"},
         "next": [{"nodeId": "end"}]},
        {"uuid": "end", "type": "voidNodeType"}]})
}

fn with(place: &str, member: &str, value: Value) -> Value {
    let mut flow = gate();
    flow.pointer_mut(place).unwrap()[member] = value;
    flow
}

#[test]
fn a_near_miss_of_a_member_is_refused_and_other_members_pass() {
    let scratch = Scratch::new();
    for (place, member, value, meant) in [
        ("/nodes/0/contract", "condition", json!({"limit": 5}), "`conditions`"),
        ("/nodes/0/next/0", "tag", json!(["large"]), "`tags`"),
        ("/nodes/0/next/0", "Tags", json!(["large"]), "`tags`"),
        ("/nodes/0", "depend", json!(["end"]), "`depends`"),
        ("/nodes/0", "scopes", json!("$.order"), "`scope`"),
        ("/nodes/0", "retry", json!({"attempts": 5}), "`meta`"),
        ("/nodes/0", "conditions", json!({"limit": 5}), "`contract`"),
        ("/nodes/0/meta", "mustRoute", json!(true), "`must_route`"),
        ("/nodes/0/meta", "continue_on_errors", json!(true), "`continue_on_error`"),
        ("/info", "limit", json!({"fuel": 5}), "`limits`"),
    ] {
        scratch.write("flow.json", with(place, member, value));
        for command in ["check", "run"] {
            let output = scratch.run(&format!("{command} flow.json"));
            let said = output.out + &output.err;
            assert!(output.status != 0 && said.contains(member) && said.contains(meant), "{command}: {said}");
        }
    }
    for place in ["", "/info", "/nodes/0", "/nodes/0/meta", "/nodes/0/contract", "/nodes/0/next/0"] {
        for member in ["position", "description", "text", "note", "name", "date", "x"] {
            scratch.write("flow.json", with(place, member, json!("ours"))).run("check flow.json").expect(0, &[]);
        }
    }
}

#[test]
fn a_duration_is_read_in_any_spelling_that_has_one_meaning() {
    let scratch = Scratch::new();
    let pause = |span: &str| json!({"uuid": "f", "nodes": [crate::support::wait("w", json!({"for": span}))]});
    for (span, waited) in [
        ("PT5M", "5min"),
        ("5m", "300s"),
        ("48H", "2d"),
        ("P1DT12H", "36h"),
        ("P2W", "14d"),
        ("1D 30Min", "1470m"),
        ("PT0,5S", "500ms"),
    ] {
        scratch.write("flow.json", pause(span));
        scratch
            .write("flow.test.json", json!({"cases": [{"name": span, "waited": waited}]}))
            .run("test")
            .expect(0, &[]);
    }
    for span in ["5M", "1h 5M", "5 M"] {
        scratch.write("flow.json", pause(span)).run("check flow.json").expect(1, &["minutes or months"]);
    }
    scratch
        .write("flow.json", pause("{{$.span}}"))
        .write("context.json", json!({"span": "5M"}))
        .write("mocks.json", "{}");
    scratch.run("run flow.json --context context.json --mock mocks.json").expect(1, &["minutes or months"]);
    scratch.run("run flow.json --run-timeout 5M").expect(2, &["minutes or months"]);
}

#[test]
fn check_warns_of_a_service_that_could_fire_every_branch() {
    let scratch = Scratch::new();
    let mut flow = json!({"uuid": "f", "nodes": [
        {"uuid": "risk", "type": "extrinsicNodeType", "extrinsic": {"subject": "svc.risk"},
         "next": [{"nodeId": "pay", "tags": ["low"]}, {"nodeId": "stop", "tags": ["high"]}]},
        {"uuid": "pay", "type": "voidNodeType"}, {"uuid": "stop", "type": "voidNodeType"}]});
    scratch
        .write("flow.json", &flow)
        .run("check flow.json --strict")
        .expect(1, &["may-fire-every-branch", "must_route"]);
    flow["nodes"][0]["meta"] = json!({"must_route": true});
    scratch.write("flow.json", &flow).run("check flow.json --strict").expect(0, &[]);
}

#[test]
fn a_push_is_refused_for_each_kind_of_mistake() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    let of_acme = |mut flow: Value| json!({"flow": {"nodes": flow["nodes"].take()}});
    let mistyped = r#"tags := ["embargo"] if startswith(input.country, ["AQ"])"#;
    let in_a_node = json!({"lang": "opa", "logic_rule": mistyped});
    for (upload, said) in [
        (json!({"rego": mistyped}), "startswith"),
        (json!({"js": "input.id === 9007199254740993"}), "9007199254740993n"),
        (of_acme(with("/nodes/0", "contract", in_a_node)), "startswith"),
        (of_acme(with("/nodes/0/next/0", "tag", json!(["large"]))), "`tags`"),
        (of_acme(with("/nodes/0/meta", "mustroute", json!(true))), "`must_route`"),
        (of_acme(json!({"nodes": [crate::support::wait("w", json!({"for": "5M"}))]})), "minutes or months"),
    ] {
        let (status, reply) = acme.ask("POST registry/acme.x", upload);
        assert!((400..500).contains(&status) && reply["error"]["message"].as_str().unwrap().contains(said), "{reply}");
    }
}
