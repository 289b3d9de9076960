//! What a package says of itself holds wherever it runs.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, ask, in_stock_wasmtime, stored_by};

const GATE: &str = "input.total > data.limit ? 'review' : 'ship'";

/// The data of a call with an order of 900, and its tag or the kind of its error. `limit` is 500 by default.
fn calls() -> [(Value, &'static str); 9] {
    [
        (json!({"region": "eu"}), "review"),
        (json!({"region": "eu", "limit": null}), "review"),
        (json!({"region": "eu", "limit": ""}), "review"),
        (json!({"region": "eu", "limit": 1000, "other": 1}), "ship"),
        (json!({"region": "eu", "limit": "1000"}), "ship"),
        (json!({"region": "eu", "limit": "1,000"}), "input"),
        (json!({"region": "eu", "limit": [500]}), "input"),
        (json!({"region": "mars"}), "input"),
        (json!({"limit": 500}), "input"),
    ]
}

fn gate_node(package: &str, data: &Value) -> [Node; 3] {
    let logic = data
        .as_object()
        .unwrap()
        .iter()
        .fold(Logic::package(package), |logic, (name, value)| logic.data(name, value.clone()));
    [Node::contract("gate", logic).on("review", "review").on("ship", "ship"), Node::void("review"), Node::void("ship")]
}

#[tokio::test]
async fn fields_apply_under_every_command_and_in_a_stock_wasmtime() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let policy = "tags := \"review\" if input.total > data.limit\nelse := \"ship\"";
    scratch
        .write("js.js", GATE)
        .write("rego.rego", policy)
        .write("order.json", r#"{"total": 900}"#)
        .write("rules/.keep", "");
    scratch.write("fields.yaml", "- {name: region, type: string, required: true, choices: [eu, us]}");
    for source in ["js.js", "rego.rego"] {
        let name = source.split('.').next().unwrap();
        scratch
            .run(&format!("build {source} -o rules/{name}.wasm --field limit:number=500 --fields fields.yaml"))
            .expect(0, &[]);
    }
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    for name in ["js", "rego"] {
        let package = format!("rules/{name}.wasm");
        for (data, wanted) in calls() {
            let is_refused = wanted == "input";
            let eval = scratch
                .write("data.json", &data)
                .run(&format!("eval {package} --scope order.json --data data.json --json"))
                .json();
            let served = ask(&client, &format!("rule.{name}"), json!({"data": {"total": 900}, "op": data})).await;
            let answers = match is_refused {
                true => [&eval["error"]["kind"], &served["error"]["kind"]],
                false => [&eval["tags"][0], &served["_next_filter"][0]],
            };
            assert_eq!(answers, [wanted; 2], "{name} {data}");

            let mut case = json!({"name": "a", "scope": {"total": 900}, "data": data});
            case[if is_refused { "error" } else { "tags" }] = if is_refused { json!(wanted) } else { json!([wanted]) };
            scratch
                .write("a.test.json", json!({"rule": package, "cases": [case]}))
                .run("test a.test.json")
                .expect(0, &["1 passed"]);

            let (_, events) = scratch.write_flow(gate_node(&package, &data)).run_flow("--context order.json").await;
            assert_eq!(events.entered().get(1).copied(), Some(wanted).filter(|_| !is_refused), "{name} {data}");
            assert_eq!(events.error_of("gate").starts_with("input: the field"), is_refused, "{name} {data}");
            scratch
                .run("check flow.json")
                .expect(is_refused.into(), if is_refused { &["error[bad-field]"] } else { &[] });
        }
        let stock = in_stock_wasmtime(
            &scratch.path(&package),
            &calls().map(|(data, _)| (scratch.read("order.json"), data.to_string())),
        );
        assert_eq!(stock, calls().map(|(_, wanted)| wanted.replace("input", "trap")));
    }
}

#[test]
fn fields_apply_to_another_toolchains_component_and_leave_other_members_alone() {
    let scratch = Scratch::with_copy_of("guest-rules/examples");
    scratch
        .write("scope", r#"{"kilograms": 48}"#)
        .run("build shipping.wasm -o a.wasm --field freight_from:number=50")
        .expect(0, &[]);
    scratch.run("eval a.wasm --scope scope").expect(0, &["[\"post\"]"]);

    scratch
        .write("echo.rego", "tags := json.marshal(data)")
        .write("data", r#" { "id" : 90071992547409931, "n": "7" } "#);
    scratch
        .run("build echo.rego -o echo.wasm --field n:integer --field on:boolean=true --field z:string=0")
        .expect(0, &[]);
    assert_eq!(
        scratch.run("eval echo.wasm --data data").json()[0],
        r#"{"id":90071992547409931,"n":7,"on":true,"z":"0"}"#
    );
    scratch.write("data", "[1]").run("eval echo.wasm --data data").expect(2, &["must be an object"]);
    scratch.run("build echo.rego -o bad.wasm --field n:number=many").expect(2, &["in a default"]);
}

#[tokio::test]
async fn a_default_shows_in_explain_and_outlives_a_replay_with_source() {
    let scratch = Scratch::new();
    scratch.write("gate.js", GATE).write("order.json", r#"{"total": 900}"#);
    scratch.run("build gate.js -o gate.wasm --field limit:number=500").expect(0, &[]);
    scratch.write_flow(gate_node("gate.wasm", &json!({"limt": 2000})));
    scratch.run("check flow.json --strict").expect(1, &["warning[unknown-field]", "did you mean `limit`?"]);
    scratch.run_flow("--context order.json --record runs.jsonl").await;
    scratch.run("explain runs.jsonl").expect(0, &["data.limit"]);
    scratch.run("replay runs.jsonl --with gate.js").expect(0, &[]);
}

#[test]
fn an_entrys_defaults_apply_in_its_tests() {
    let scratch = Scratch::new();
    let entry = json!({"fields": [{"name": "limit", "type": "number", "default": "500"}], "ports": ["review", "ship"], "lang": "js", "source": GATE});
    scratch
        .write("gate.json", entry)
        .write("gate.test.yaml", "rule: gate.json\ncases: [{name: a, scope: {total: 900}, tags: [review]}]");
    scratch.run("test").expect(0, &["1 passed"]);
}

#[tokio::test]
async fn a_packages_language_decides_which_numbers_are_exact() {
    let scratch = Scratch::new();
    scratch.write("next.rego", "tags := input.n + 1").write("same.js", "input.id");
    scratch.write("context.json", r#"{"n": 9007199254740992, "id": 9007199254740993}"#);
    scratch.run("build next.rego -o next.wasm").expect(0, &[]);
    scratch.run("build same.js -o same.wasm").expect(0, &[]);
    let code = |id: &str, package| Node::code(id, Logic::package(package)).key(id);
    scratch.write_flow([code("n", "next.wasm").to("id"), code("id", "same.wasm")]);
    let (output, _) = scratch.run_flow("--context context.json").await;
    assert_eq!(output.json().to_string(), r#"{"n":9007199254740993,"id":9007199254740993}"#);
}

#[test]
fn a_rebuild_keeps_the_limits_that_no_flag_changes() {
    let scratch = Scratch::new();
    scratch.write("a.js", "for (;;);").run("build a.js -o a.wasm --fuel 1000000").expect(0, &[]);
    scratch.run("build a.wasm -o b.wasm --timeout 100s").expect(0, &[]);
    assert_eq!(
        scratch.run("inspect b.wasm --json").json()["limits"],
        json!({"fuel": 1_000_000, "timeout_ms": 100_000})
    );
}

#[test]
fn a_released_engines_scope_is_cut_only_where_that_is_safe() {
    let scratch = stored_by("c5d7135");
    let fuel = |scope: Value| {
        scratch.write("scope", scope).run("eval starter/packages/gate.wasm --scope scope --json").json()["fuel"].clone()
    };
    assert_eq!(fuel(json!({"total": 900, "lines": vec![1; 1000]})), fuel(json!({"total": 900})));

    // With source of the same length, it is just what that release would have built.
    let mut package = std::fs::read(scratch.path("starter/packages/gate.wasm")).unwrap();
    let sly = "const { g } = { g() { return super.valueOf() } }; !!g().input.blocked;//";
    let comment = package.windows(10).position(|bytes| bytes == b"// `input`").unwrap();
    let ending = package.windows(13).position(|bytes| bytes == b"\\ninput.total").unwrap();
    package[comment..][..sly.len()].copy_from_slice(sly.as_bytes());
    package[ending..][..2].copy_from_slice(b"  ");
    std::fs::write(scratch.path("sly.wasm"), package).unwrap();
    scratch
        .write("scope", json!({"blocked": true}))
        .run("eval sly.wasm --scope scope")
        .expect(0, &["[\"true\"]", "outdated"]);
}
