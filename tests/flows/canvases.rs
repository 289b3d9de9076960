use pointsman::document::{Logic, Node};
use pointsman::nats::{Action, Plugin};
use serde_json::json;

use crate::support::{Nats, Scratch, fan, repository};

#[test]
fn every_built_in_entry_has_a_test_file_that_passes() {
    let scratch = Scratch::with_copy_of("host/palette");
    let report = scratch.run("test").expect(0, &[" passed, 0 failed"]).out;
    let palette = scratch.run("palette --json").json();
    assert_eq!(palette.as_array().unwrap().len(), 23);
    // These have no rule.
    for entry in
        palette.as_array().unwrap().iter().filter(|entry| entry["type"] != "delay" && entry["type"] != "approval")
    {
        assert!(report.contains(&format!("{}.test.yaml", entry["type"].as_str().unwrap())), "{entry}");
    }
    assert!(!report.contains("no case reached"), "{report}");
    assert_eq!(
        palette[1]["schema"]["properties"]["hit"],
        json!({"type": "string", "title": "Hit policy", "default": "first", "enum": ["first", "all"]})
    );
}

#[tokio::test]
async fn fifty_operators_from_a_folder_each_route() {
    let scratch = Scratch::new();
    for n in 1..=50 {
        let body = match n % 2 {
            0 => format!("lang: js\nsource: \"input.n % {n} == data.rest ? 'hit' : 'miss'\""),
            _ => format!(
                "lang: rego\nsource: |\n  default tags := \"miss\"\n  tags := \"hit\" if input.n % {n} == data.rest"
            ),
        };
        scratch.write(
            &format!("palette/mod_{n}.yaml"),
            format!("fields: [{{name: rest, type: integer, required: true}}]\nports: [hit, miss]\n{body}"),
        );
    }
    for n in 1..=50 {
        scratch
            .write("flow.json", fan(&format!("mod_{n}"), json!({"rest": "0"}), &["hit", "miss"]))
            .write("context.json", r#"{"n": 720}"#);
        let (_, events) = scratch.run_flow("--palette palette --context context.json").await;
        assert_eq!(events.entered(), [if 720 % n == 0 { "hit" } else { "miss" }, "n"], "{n}");
    }
}

#[tokio::test]
async fn a_package_or_a_service_can_be_an_entry() {
    let scratch = Scratch::new();
    scratch
        .write("over.js", "input.n > data.limit ? 'over' : 'under'")
        .write("context.json", r#"{"n": 10}"#)
        .write("out/keep", "");
    scratch.write("palette/save.yaml", "service: save\nfields: [{name: TABLE, required: true}]\nports: [saved]");
    scratch.run("build over.js -o palette/file.wasm --tags over,under --field limit:number=9").expect(0, &[]);
    scratch
        .run("palette --palette palette")
        .expect(0, &["over  over", "fields  limit: number = 9\n  ports   over, under"]);
    scratch
        .write("canvas.json", fan("over", json!({}), &["over", "under"]))
        .run("compile canvas.json --palette palette -o out/flow.json")
        .expect(0, &[]);
    assert!(scratch.read("out/flow.json").contains("\"../palette/file.wasm\""));
    scratch.run("run out/flow.json --context context.json").expect(0, &["→ over"]);

    scratch
        .write("flow.json", fan("save", json!({"TABLE": "orders"}), &["saved"]))
        .write("services.json", json!({"save": "svc.save.{TABLE}"}));
    scratch.write("mocks.json", json!({"services": {"svc.save.orders": {"tags": ["saved"]}}}));
    assert_eq!(
        scratch.run_flow("--palette palette --services services.json --mock mocks.json").await.1.entered(),
        ["n", "saved"]
    );
    scratch.run("compile flow.json --palette palette").expect(1, &["the service `save` is unknown"]);
}

#[tokio::test]
async fn a_palette_rule_takes_exception_on_a_bad_operand_and_sees_only_its_scope() {
    let scratch = Scratch::new();
    scratch.write(
        "flow.json",
        fan("op_gte", json!({"field": "order.total", "value": 500}), &["true", "false", "_exception"]),
    );
    let (_, events) = scratch.run_flow("").await;
    assert_eq!(events.entered(), ["_exception", "n"]);
    assert!(events.error_of("n").contains("`order.total` is missing, but must be a number"));
    scratch
        .write("palette/spy.yaml", "ports: [a]\nlang: js\nsource: _get('$'); 'a'")
        .write("flow.json", fan("spy", json!({}), &["a"]));
    assert!(scratch.run_flow("--palette palette").await.1.error_of("n").contains("`_get` works only"));
}

#[test]
fn a_bad_palette_names_each_file() {
    let scratch = Scratch::new();
    scratch
        .write("p/a.yaml", "prots: [a]")
        .write("p/op_eq.yaml", "ports: [a]\nlang: js\nsource: x")
        .write("p/c.yaml", "ports: [a]\nlang: js");
    scratch.run("palette --palette p").expect(
        2,
        &["a.yaml`: unknown field `prots`", "did you mean `ports`?", "`op_eq` is taken", "c.yaml`: an entry has"],
    );
}

#[tokio::test]
async fn check_passes_the_examples_and_asks_plugins_for_their_tags() {
    let scratch = Scratch::with_copy_of("examples/orders");
    scratch.run("build shipping.js -o shipping.wasm").expect(0, &[]);
    scratch
        .run("check flow.json --strict")
        .expect(0, &["info[tags-unknown]: flow.json: node `risk`", "no mistake found"]);
    let example = repository("examples/canvas");
    assert_eq!(
        scratch.run(&format!("check {0}/canvas.json --palette {0}/palette --json", example.display())).json(),
        json!([])
    );

    let nats = Nats::start();
    let action = Action::new("reserve").outbound("Reserved", &["reserved"]).outbound("Sold out", &["sold-out"]);
    let _plugin = Plugin::new("warehouse").action(action, async |_| Ok(())).start(&nats.client().await).await.unwrap();
    let mut command = scratch.command(&format!("check flow.json --strict --json --nats {}", nats.url));
    let found = tokio::task::spawn_blocking(move || crate::support::Output::of(&mut command))
        .await
        .unwrap()
        .expect(1, &["did you mean `sold-out`?"])
        .json();
    assert_eq!(
        json!([found[0]["level"], found[0]["code"], found[0]["node"]]),
        json!(["warning", "tag-without-edge", "stock"])
    );
}

#[tokio::test]
async fn graph_shows_a_run() {
    let scratch = Scratch::new();
    let count = Node::code("count", Logic::javascript("(input.n ?? 0) + 1")).key("n").to("gate");
    let gate = Node::contract("gate", Logic::javascript("input.n < 3 ? 'again' : input.no.such"))
        .on("again", "count")
        .on("done", "end");
    scratch.write_flow([Node::void("s").to("count"), count, gate, Node::void("end")]).run_flow("").await;
    let wanted =
        ["n2 ==>|\"again ×2\"| n1", "n2 -->|\"done\"| n3", "linkStyle 3 stroke:#b6bcc6", "style n2 stroke:#dc2626"];
    scratch.run("graph flow.json --events events.jsonl").expect(0, &wanted);
    for (file, start) in [("g.svg", "<svg"), ("g.dot", "digraph"), ("g.md", "```mermaid")] {
        scratch.run(&format!("graph flow.json -o {file}")).expect(0, &[]);
        assert!(scratch.read(file).starts_with(start));
    }
    scratch
        .write("events.jsonl", scratch.read("events.jsonl") + "{")
        .run("graph flow.json --events events.jsonl")
        .expect(2, &["`events.jsonl`, line"]);
}
