//! What runs, and under which name, where only trusted keys may supply rules.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, ask, eventually, fan};

const TRUST: &str = "--trust team.key.pub";

fn with_key() -> Scratch {
    let scratch = Scratch::new();
    scratch.run("keygen -o team.key").expect(0, &[]);
    scratch
}

#[tokio::test]
async fn the_built_in_palette_is_trusted_by_its_content_alone() {
    let nats = Nats::start();
    let scratch = with_key();
    let canvas = fan("op_gt", json!({"field": "n", "value": 1}), &["true", "false"]);
    scratch.write("flow.json", &canvas).write("flows/big.json", &canvas).write("context.json", r#"{"n": 2}"#);
    assert_eq!(scratch.run_flow(&format!("{TRUST} --context context.json")).await.1.entered(), ["n", "true"]);
    assert_eq!(scratch.run(&format!("check flow.json {TRUST} --json")).expect(0, &[]).json(), json!([]));

    // Its source is no rule to serve by name, and a flow's word for it counts for nothing.
    let mut flow = scratch.run("compile flow.json").json();
    let source = flow["nodes"][0]["contract"]["logic_rule"].as_str().unwrap().to_owned();
    flow["nodes"][0]["contract"]["logic_rule"] = format!("{source};'true'").into();
    scratch.write("rules/gate.js", source).write("flow.json", flow);
    scratch.run(&format!("run flow.json {TRUST}")).expect(2, &["--allow-source"]);
    let _host = Host::start(&scratch, &format!("--nats {} {TRUST} --flows flows --rules rules", nats.url));
    let client = nats.client().await;
    assert_eq!(ask(&client, "flow.big", json!({"n": 2})).await["errors"], json!([]));
    assert_eq!(ask(&client, "rule.gate", json!({"data": {}})).await["error"]["kind"], "not_found");
}

#[tokio::test]
async fn unsigned_source_never_takes_a_signed_rules_name() {
    let nats = Nats::with_jetstream();
    let scratch = with_key();
    let push = |arguments: &str| scratch.run(&format!("push {arguments} --nats {}", nats.url)).expect(0, &[]);
    scratch.write("signed.js", "'signed'").write("source.js", "'source'");
    let build = |name: &str, folder: &str| {
        scratch.write(&format!("{folder}/.keep"), "");
        scratch
            .run(&format!("build signed.js --name {name} --version 1 -o {folder}/{name}.wasm --sign team.key"))
            .expect(0, &[]);
    };
    // Source is pushed later, or lies in a folder, which would otherwise outrank the package.
    for name in ["pushed", "filed"] {
        build(name, "built");
        push(&format!("built/{name}.wasm"));
    }
    build("beside", "a");
    // Two packages that differ are both refused, and still keep source from their name.
    build("contested", "a");
    scratch.write("b/contested.js", "'source'");
    scratch.run("build signed.js --name contested --version 2 -o b/contested.wasm --sign team.key").expect(0, &[]);
    scratch.write("b/beside.js", "'source'").write("b/filed.js", "'source'").write("b/free.js", "'source'");
    let arguments = format!("--nats {} {TRUST} --allow-source --rules a --rules b", nats.url);
    let client = nats.client().await;
    push("source.js --name pushed --version 2");
    push("source.js --name beside --version 2");
    scratch.write_flow([Node::contract("gate", Logic::package("pushed@2"))]);
    push("flow.json");
    let host = Host::start(&scratch, &arguments);
    scratch
        .run(&format!("push source.js --name pushed --version 3 --nats {}", nats.url))
        .expect(2, &["a signed rule's name"]);
    push("source.js --name last");

    let tag = async |name: &str| -> Value {
        ask(&client, &format!("rule.{name}"), json!({"data": {}})).await["_next_filter"][0].clone()
    };
    let check = async || {
        eventually("the last push is served", async || tag("last").await == "source").await;
        for (name, wanted) in [("pushed", "signed"), ("filed", "signed"), ("beside", "signed"), ("free", "source")] {
            assert_eq!(tag(name).await, wanted, "{name}");
        }
        assert_eq!(tag("contested").await, "_exception");
        assert_eq!(ask(&client, "flow.main", "").await["error"]["kind"], "not_found");
    };
    check().await;
    drop(host);
    let _fresh = Host::start(&scratch, &arguments);
    check().await;
    assert!(scratch.read("host.log").contains("a signed rule's name"));
}
