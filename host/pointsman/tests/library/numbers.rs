//! No number is rounded in silence, whatever serde_json is built with.

use pointsman::document::{Extrinsic, Logic, Node};
use pointsman::{Call, Flow, Mocks, Rule, Value, json};

use crate::Folder;

const LONG: &str = "123456789012345678901234567890";

fn keeps_digits() -> bool {
    LONG.parse::<Value>().unwrap().to_string().contains(LONG)
}

#[test]
fn a_rule_and_its_packaged_data_are_exact() {
    let folder = Folder::new();
    folder.write("policy/ids/data.json", format!("{{ \"z\": {LONG},\r\n \"a\": [1.50, \"\\u00e9\"] }}"));
    folder.write("policy/ids/data.yaml", "more: 1");
    folder.write("policy/main.rego", "package main\ntags := [data.ids.z, input == data.ids.z, data.ids.more]");
    let rule = Rule::load(folder.path("policy")).unwrap();
    let value = |scope: &str| rule.value(&Call::new(scope)).outcome.unwrap().unwrap();
    assert_eq!(value(LONG), format!("[{LONG},true,1]"));
    assert_eq!(value(&LONG.replace("890", "891")), format!("[{LONG},false,1]"));
    let stored = json!(rule.source().unwrap())["project"]["data"].clone();
    assert_eq!(stored, format!(r#"{{"ids":{{"z":{LONG},"a":[1.50,"é"],"more":1}}}}"#));
}

#[test]
fn a_flow_keeps_64_bit_integers_and_doubles() {
    let flow = Folder::new().flow([Node::code("copy", Logic::rego("tags := input.a")).key("b")]);
    let numbers = json!([u64::MAX, i64::MIN, 0.1 + 0.2, 2.2250738585072014e-30]);
    assert_eq!(flow.run(json!({"a": numbers})).unwrap().context()["b"].to_string(), numbers.to_string());
}

#[test]
fn a_longer_integer_is_kept_or_refused() {
    let folder = Folder::new();
    let mocks = json!({"services": {"svc.id": {"text": format!("{{\"id\": {LONG}}}")}}});
    let from_rule = folder.flow([Node::code("a", Logic::rego(&format!("tags := {{\"id\": {LONG}}}")))]);
    let from_service = folder.flow([Node::extrinsic("a", Extrinsic::new("svc.id"))]);
    for flow in [from_rule, from_service.mocks(Mocks::parse(&mocks.to_string()).unwrap())] {
        let run = flow.run(json!({})).unwrap();
        if keeps_digits() {
            assert_eq!(run.context().to_string(), format!("{{\"id\":{LONG}}}"));
        } else {
            assert_eq!(run.context(), &json!({}));
            assert!(run.errors()[0]["msg"].as_str().unwrap().contains("`exact-json`"), "{:?}", run.errors());
        }
    }
    let in_file = format!(r#"{{"nodes": [{{"uuid": "a", "type": "voidNodeType", "meta": {{"id": -{LONG}}}}}]}}"#);
    assert_eq!(Flow::load(folder.write("long.json", &in_file)).is_ok(), keeps_digits());
    assert!(
        Flow::load(folder.write("text.json", in_file.replace(&format!("-{LONG}"), &format!(r#""\" {LONG}""#)))).is_ok()
    );
}
