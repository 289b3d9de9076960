//! What flows, plugins and backends that were made for Inflowenger count on.

use std::time::Duration;

use pointsman::document::{Document as Flow, Extrinsic, Logic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{Backend, Events, Nats, Scratch, answer, fan};

fn warnings(events: &Events) -> Vec<&Value> {
    events.0.iter().filter(|event| event["level"] == "warn").map(|event| &event["detail"]).collect()
}

#[tokio::test]
async fn a_plugin_reads_its_own_last_output_under_a_key() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let _plugin = nats.python("sdk_plugin.py");
    scratch.write_flow([Node::plugin("chat", Plugin::new("sdk", "chat")).key("llm")]);
    let mut context = json!({"messages": "the user's own", "topic": "rates"});
    for (before, messages) in [(None, 1), (None, 2), (Some("no object"), 1)] {
        before.inspect(|before| context["llm"] = json!(before));
        context = scratch
            .write("context.json", &context)
            .run_flow(&format!("--nats {} --context context.json", nats.url))
            .await
            .0
            .json();
        assert_eq!(
            context,
            json!({"messages": "the user's own", "topic": "rates", "llm": {"messages": vec!["rates"; messages]}})
        );
    }
}

#[tokio::test]
async fn a_rego_code_node_that_names_no_result_gives_all_its_rules() {
    let scratch = Scratch::new();
    let rules = "base = 4\nsmall if base < 5\nlarge if base > 5\ndouble(n) := 2 * n\npair = [double(base), data.step]";
    for (source, value) in [
        (rules.to_owned(), json!({"base": 4, "pair": [8, 3], "small": true})),
        (format!("package a.b\n{rules}"), json!({"base": 4, "pair": [8, 3], "small": true})),
        (format!("{rules}\ntags := 1"), json!(1)),
    ] {
        scratch.write_flow([Node::code("n", Logic::rego(&source).data("step", 3)).key("out")]);
        assert_eq!(scratch.run_flow("").await.0.json()["out"], value);
        scratch.run("check flow.json --strict").expect(0, &[]);
    }
    // A contract has nothing to route by, and a result that is named must exist.
    scratch.write_flow([Node::code("a", Logic::rego(rules)).to("b"), Node::contract("b", Logic::rego(rules))]);
    scratch.run("run flow.json").expect(2, &["node `b`", "`tags`"]);
    scratch
        .write_flow([Node::code("a", Logic::rego(rules).result("piar"))])
        .run("run flow.json")
        .expect(2, &["`pair`"]);
}

#[tokio::test]
async fn a_run_that_parked_in_a_goto_resumes_there_and_returns() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    // As a backend does, it keeps the `next` of the node that it parks.
    answer(&client, "svc.park", async |client, message| {
        let request: Value = serde_json::from_slice(&message.payload).unwrap();
        let reply = json!({"_cmd": "stop", "resume_at": request["node"]["next"][0]["nodeId"]});
        client.publish(message.reply.unwrap(), reply.to_string().into()).await.unwrap();
    })
    .await;
    answer(&client, "svc.tell", async |client, message| {
        client.publish(message.reply.unwrap(), "".into()).await.unwrap()
    })
    .await;
    let approval = Flow::new("approval")
        .node(Node::extrinsic("ask", Extrinsic::new("svc.park")).to("verdict"))
        .node(Node::contract("verdict", Logic::javascript("'yes'")).to("beyond"))
        .node(Node::void("beyond"));
    scratch.write("approval.json", json!(approval));
    for (end, tag, resumed) in [("verdict", "yes", &["join", "tell", "verdict"][..]), ("ask", "any", &["join", "tell"])]
    {
        scratch.write_flow([
            Node::void("start").to("prepare").to("call"),
            Node::void("prepare").to("join"),
            Node::goto("call", "approval", "ask", end).on(tag, "join"),
            Node::void("join").depends(["prepare", "call"]).to("tell"),
            Node::extrinsic("tell", Extrinsic::new("svc.tell")),
        ]);
        let common = format!("--flow approval.json --nats {} --record runs.jsonl", nats.url);
        let parked = scratch.run_flow(&format!("{common} --save-header header.json")).await.0.json();
        let start = parked["resume_at"].as_str().unwrap();
        let (_, events) = scratch.run_flow(&format!("{common} --resume header.json --start {start}")).await;
        assert_eq!((&events.entered()[..], events.failed()), (resumed, vec![]), "{end}");
    }
    assert_eq!(scratch.run("replay runs.jsonl --json").expect(0, &[]).json()["counts"]["same"], 4);
}

#[tokio::test]
async fn a_plugin_may_take_longer_to_accept_than_a_service_may_to_answer() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    answer(&client, "inflow.cpu.slow.work", async |client, message| {
        tokio::time::sleep(Duration::from_millis(300)).await;
        client.publish(message.reply.unwrap(), r#"{"jobId": "j"}"#.into()).await.unwrap();
        _ = client.request("inflow.cpu.slow.j.progress", r#"{"progress": 100}"#.into()).await;
    })
    .await;
    scratch.write_flow([Node::plugin("job", Plugin::new("slow", "work"))]);
    scratch.run_flow(&format!("--nats {} --request-timeout 1ms", nats.url)).await.0.expect(0, &[]);
}

#[tokio::test]
async fn continue_on_error_goes_on_to_the_other_locations() {
    let scratch = Scratch::new();
    scratch.write("context.json", json!({"items": [{"o": {"n": 1}}, {}, {"o": {"n": 3}}]}));
    for (goes_on, last, entered) in [(false, json!(null), vec!["each"]), (true, json!(3), vec!["each", "next"])] {
        let mut each = Node::code("each", Logic::javascript("input.o.n")).scope("$.items[*]").key("n").to("next");
        each.meta.insert("continue_on_error".into(), goes_on.into());
        let (output, events) = scratch.write_flow([each, Node::void("next")]).run_flow("--context context.json").await;
        assert_eq!((output.status, &output.json()["items"][2]["n"]), (1, &last));
        assert_eq!((events.entered(), events.failed()), (entered, vec!["each"]));
    }
}

#[tokio::test]
async fn a_palette_entry_can_be_a_plugin() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let _plugin = nats.python("sdk_plugin.py");
    let fields =
        "fields: [{name: method, default: do.everything}, {name: body, type: object}, {name: exits, type: array}]";
    scratch.write(
        "palette/printer.yaml",
        format!("plugin: sdk\naction: '{{method}}'\nbody_from: body\nidle_min: '2'\n{fields}\nports_from: $.exits[*]"),
    );
    scratch.write("flow.json", fan("printer", json!({"body": {"tray": 2}, "exits": ["yes", "no"]}), &["yes", "no"]));
    let (output, events) =
        scratch.run_flow(&format!("--palette palette --nats {} --request-timeout 100s", nats.url)).await;
    assert_eq!(events.entered(), ["n", "yes"]);
    assert_eq!(
        output.json()["report"]["sdk"]["body"],
        json!({"tray": 2, "method": "do.everything", "exits": ["yes", "no"]})
    );
    assert_eq!(scratch.run("compile flow.json --palette palette").json()["nodes"][0]["plugin"]["idle_min"], 2);
    scratch.write("mocks.json", json!({"plugins": {">": {}}}));
    assert!(scratch.run_flow("--palette palette --mock mocks.json").await.1.error_of("n").contains("must route"));

    scratch
        .write("flow.json", fan("printer", json!({"method": "a b"}), &[]))
        .run("compile flow.json --palette palette")
        .expect(1, &["whitespace"]);
    scratch.write("bad/a.yaml", "plugin: sdk").write("bad/b.yaml", "plugin: sdk\naction: a\nbody_from: absent");
    scratch.run("palette --palette bad").expect(2, &["both `plugin` and `action`", "no field of type `object`"]);
}

#[test]
fn an_entry_and_its_test_may_have_upper_case_extensions() {
    let scratch = Scratch::new();
    scratch.write("palette/gate.YAML", "lang: js\nsource: '[\"yes\"]'\nports: ['yes']");
    scratch.write("palette/gate.test.YAML", "version: 1\ncases: []");
    scratch.write("flow.json", fan("gate", json!({}), &["yes"]));
    scratch.run("run flow.json --palette palette").expect(0, &["completed"]);
}

#[test]
fn a_flomorphic_export_is_named_for_what_it_is() {
    let scratch = Scratch::new();
    let patch = json!({"nodes": [{"ref": "a", "kind": "startNode"}, {"ref": "b", "kind": "js"}], "edges": [{"from": "a", "to": "b"}]});
    for export in [patch, json!({"flomorphic": {"kind": "workflow", "version": 1}, "nodes": [], "edges": []})] {
        for command in ["run", "check", "compile", "graph"] {
            scratch
                .write("a.json", &export)
                .run(&format!("{command} a.json"))
                .expect(2, &["FloMorphic", "own backend compiles"]);
        }
    }
}

#[tokio::test]
async fn a_nodes_server_is_matched_by_its_address() {
    let own = Nats::start();
    let other = Nats::start();
    let scratch = Scratch::new();
    for nats in [&own, &other] {
        let address = nats.address.clone();
        answer(&nats.client().await, "svc.who", move |client, message| {
            let reply = json!(address).to_string();
            async move { client.publish(message.reply.unwrap(), reply.into()).await.unwrap() }
        })
        .await;
    }
    let seed = nkeys::KeyPair::new_user().seed().unwrap();
    let spellings = |address: &str| {
        let by_name = address.replace("127.0.0.1", "LOCALHOST");
        [
            address.to_owned(),
            format!("nats://{address}/"),
            format!(" nats://ada:pw@{by_name}"),
            format!("{address},{by_name}"),
        ]
    };
    for (nats, flag) in [
        (&own, String::new()),
        (&other, format!("--allow-url {}", other.url)),
        (&other, format!("--allow-url {}", other.address)),
    ] {
        for url in spellings(&nats.address) {
            let mut call = Extrinsic::new("svc.who").account("books");
            call.infra_isolated.seed = seed.clone();
            call.infra_isolated.url = url.clone();
            scratch.write_flow([Node::extrinsic("n", call).key("who")]);
            assert_eq!(
                scratch.run_flow(&format!("--nats {} {flag}", own.url)).await.0.json()["who"],
                nats.address,
                "{url}"
            );
        }
    }
    assert!(scratch.run_flow(&format!("--nats {}", own.url)).await.1.error_of("n").contains("--allow-url"));
}

#[tokio::test]
async fn a_backends_run_says_what_it_did_not_get() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let mut backend = Backend::start(&nats, &scratch, json!({"f": [Node::void("start")]}), "--node-limit 500").await;
    let events = backend.run("f", json!({"settings": {"proc_node_limit": 500, "proc_timeout": 3600}})).await;
    assert_eq!(warnings(&events), Vec::<&Value>::new());
    let events = backend.run("f", json!({"settings": {"proc_node_limit": 2000, "proc_timeout": 7200}})).await;
    assert_eq!(
        warnings(&events),
        [
            &json!({"msg": "`proc_timeout` asks for 7200s, but this run gets 3600s (--run-timeout)"}),
            &json!({"msg": "`proc_node_limit` asks for 2000, but this run gets 500 (--node-limit)"}),
        ]
    );
    for resume in [json!({"flowSig": "another engine's", "traverse": {"f:start": {"c": 1}}}), json!("nonsense")] {
        let events = backend.run("f", json!({"resume": resume})).await;
        assert_eq!(Vec::from_iter(warnings(&events)[0].as_object().unwrap().keys()), ["msg", "category"]);
    }
}

#[test]
fn an_ill_typed_filter_is_a_bad_path() {
    let scratch = Scratch::new();
    scratch.write_flow([Node::code("n", Logic::javascript("1")).scope("$[?length(@.*) < 3]")]);
    scratch.run("check flow.json").expect(1, &["error[bad-path]", "`count`"]);
}
