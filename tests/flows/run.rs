use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Process, Scratch};

#[tokio::test]
async fn the_demo_routes_through_all_five_deciders() {
    let nats = Nats::start();
    let scratch = Scratch::with_copy_of("examples/orders");
    let peers = std::path::Path::new(env!("CARGO_BIN_EXE_pointsman")).with_file_name("examples/demo-peers");
    let _peers = Process::ready(std::process::Command::new(peers).env("NATS_URL", &nats.url));
    scratch.run("build shipping.js -o shipping.wasm").expect(0, &[]);
    for world in [format!("--nats {}", nats.url), "--mock mocks.json".into()] {
        let (output, events) = scratch.run_flow(&format!("--context order.json {world}")).await;
        assert_eq!(events.entered(), ["customer", "freight", "risk", "shipping", "size", "stock"]);
        output.expect(0, &["9007199254740993", "decided [low]\n  → Reserve stock  on [low]\n  ✗ Manual review"]);
    }
    scratch.run("test").expect(0, &["8 passed, 0 failed"]);
}

#[test]
fn what_cannot_run_is_refused_before_any_node_does() {
    let scratch = Scratch::new();
    let refused = |arguments: &str, words: &[&str]| {
        assert_eq!(scratch.run(&format!("run flow.json --events events.jsonl {arguments}")).expect(2, words).out, "");
        assert!(!scratch.path("events.jsonl").exists());
    };
    scratch.write("flow.json", "{\"nodes\": [\n{\"uuid\": \"a\", \"type\": \"rule\"}]}");
    refused("", &["`flow.json`: nodes[0].type: unknown variant `rule`", "line 2"]);
    scratch.write_flow([Node::void("a").to("nowhere"), Node::void("a")]);
    refused("", &["`flow.json`: node `a`: an edge leads nowhere", "has the id of an earlier node"]);
    scratch.write("bad.wasm", "").write_flow([
        Node::contract("a", Logic::javascript("1 +\n+* 2")).to("b"),
        Node::contract("b", Logic::package("bad.wasm")),
    ]);
    refused(
        "",
        &["node `a`: logic_rule:2:2: SyntaxError", "node `b`: `bad.wasm`: this is not a WebAssembly component"],
    );
    scratch.write_flow([Node::void("a"), Node::void("b")]);
    refused("", &["no edge enters `a`, `b`"]);
    refused("--start c", &["has no node `c`"]);
    refused("--start a --meta a:b=c", &["cannot name a header"]);
    scratch.write("mocks.json", r#"{"services": {"svc": {"tag": ["a"]}}}"#);
    refused("--mock mocks.json", &["`mocks.json`", "`svc`", "did you mean `tags`?"]);

    // It accepts the connection, and never speaks.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = silent.local_addr().unwrap();
    scratch.write_flow([Node::extrinsic("e", Extrinsic::new("svc"))]);
    refused(&format!("--nats nats://me:SECRET@{address}"), &[&format!("cannot connect to NATS at `nats://{address}`")]);
}

#[tokio::test]
async fn a_flow_of_rules_gives_the_same_events_every_time() {
    let scratch = Scratch::new();
    let dice = |id| Node::code(id, Logic::javascript("_log(_get('$.a')); [Math.random(), Date.now()]")).key(id);
    scratch.write_flow([Node::void("s").to("a").to("b"), dice("a"), dice("b")]);
    let mut runs = Vec::new();
    for _ in 0..2 {
        let (output, events) = scratch.run_flow("--now 2030-01-02T03:04:05Z --seed 7").await;
        let course: Vec<Value> = events
            .0
            .iter()
            .map(|event| json!([event["kind"], event["node"], event["src"], event["detail"]["msg"]]))
            .collect();
        runs.push((output.json(), course));
    }
    assert_eq!(runs[0], runs[1]);
    let (context, course) = &runs[0];
    assert!(context["a"][0] != context["b"][0] && context["a"][1] == 1893553445000_u64);
    assert!(course.contains(&json!(["log", "b", "js", context["a"].to_string()])));
}

#[tokio::test]
async fn a_node_can_lower_its_limits_and_a_run_times_out() {
    let scratch = Scratch::new();
    let mut spin = Node::code("spin", Logic::javascript("for (;;);"));
    spin.meta.insert("limits".into(), json!({"fuel": "50000"}));
    scratch.write_flow([spin]).run_flow("").await.0.expect(1, &["fuel limit of 50000"]);

    scratch.write_flow([Node::void("a").to("a")]);
    let (output, events) = scratch.run_flow("--start a --node-limit 999999999999 --run-timeout 50ms -q").await;
    assert_eq!((output.status, events.status(), events.entered()), (1, &json!("stopped"), events.exited()));
}

#[tokio::test]
async fn a_parked_run_resumes_through_a_join() {
    let scratch = Scratch::new();
    let count = |id| Node::code(id, Logic::javascript("true")).key(id);
    let approval = Node::extrinsic("approval", Extrinsic::new("svc.approve")).to("join");
    scratch.write_flow([
        Node::void("s").to("prepare").to("approval"),
        count("prepare").to("join"),
        approval,
        count("join").depends(["prepare", "approval"]),
    ]);
    scratch
        .write("mocks.json", json!({"services": {"svc.approve": {"stop": true}}}))
        .write("header.json", json!({"theirs": 1}));
    let (parked, _) = scratch.run_flow("--mock mocks.json --header header.json --save-header header.json").await;
    scratch.write("context.json", parked.expect(0, &["the join never ran"]).out);
    let (resumed, _) =
        scratch.run_flow("--context context.json --resume header.json --start join --save-header header.json").await;
    assert_eq!(resumed.json(), json!({"prepare": true, "join": true}));
    assert_eq!(scratch.read("header.json").parse::<Value>().unwrap()["theirs"], 1);
}
