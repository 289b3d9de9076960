//! Schemas of scopes and of contexts, through the commands.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Output, Scratch, fan, repository, venv};

fn order() -> Value {
    json!({"type": "object", "required": ["total"], "properties": {"total": {"type": "number"}, "id": {"type": "string"}}})
}

const RULES: [(&str, &str); 3] = [
    ("gate.js", "input.total > 500 ? 'review' : 'ship'"),
    (
        "gate.ts",
        "import { isLarge } from './large'; export default (order: any) => (isLarge(order) ? 'review' : 'ship')",
    ),
    ("gate.rego", "default tags := \"ship\"\ntags := \"review\" if input.total > 500"),
];

fn with_rules() -> Scratch {
    let scratch = Scratch::new();
    RULES.iter().for_each(|(name, text)| _ = scratch.write(name, text));
    scratch.write("large.ts", "type Order = any;\nexport const isLarge = (order: Order) => order.total > 500;");
    scratch.write("order.json", order());
    scratch
}

#[test]
fn a_misspelling_stops_each_command_before_anything_runs() {
    let scratch = with_rules();
    for (rule, file, place) in
        [("gate.js", "gate.js", ":1:7"), ("gate.ts", "large.ts", ":2:48"), ("gate.rego", "gate.rego", ":2:27")]
    {
        scratch.write(file, scratch.read(file).replace(".total", ".totl"));
        let wanted = ["no `totl` in the scope; did you mean `total`?", &format!("{file}{place}")];
        scratch.run(&format!("eval {rule} --scope-schema order.json")).expect(1, &wanted);
        scratch.run(&format!("build {rule} --scope-schema order.json -o gate.wasm")).expect(1, &wanted);
        let test =
            format!("rule: {rule}\nscope_schema: order.json\ncases: [{{name: a, scope: {{total: 1}}, tags: [ship]}}]");
        scratch.write("a.test.yaml", test).run("test").expect(1, &wanted);
    }
    assert!(!scratch.path("gate.wasm").exists());
}

#[tokio::test]
async fn a_broken_scope_takes_the_exception_and_not_the_else() {
    let scratch = with_rules();
    let gate = Node::contract("gate", Logic::package("gate.wasm"))
        .on("review", "review")
        .on("ship", "ship")
        .on("_exception", "mend");
    scratch.write_flow([gate, Node::void("review"), Node::void("ship"), Node::void("mend")]);
    for (rule, _) in RULES {
        scratch.run(&format!("build {rule} -o gate.wasm")).expect(0, &[]);
        scratch.run("eval gate.wasm --scope-schema order.json").expect(2, &["fixed when a package is built"]);
        scratch.run("build gate.wasm --scope-schema order.json -o gate.wasm").expect(0, &[]);
        let kept = json!({"type": ["object"], "members": {"total": {"type": ["number"], "required": true}}});
        assert_eq!(scratch.run("inspect gate.wasm --json").json()["scope"], kept);
        for (context, node) in
            [(json!({"total": 900, "id": 1}), "review"), (json!({"total": "9"}), "mend"), (json!({}), "mend")]
        {
            let (_, events) = scratch.write("context.json", &context).run_flow("--context context.json").await;
            assert_eq!(events.entered(), ["gate", node], "{rule} {context}");
            assert_eq!(events.error_of("gate").starts_with("input: the scope's `total` is "), node == "mend");
        }
    }
}

#[test]
fn a_reference_stays_within_the_given_files() {
    let scratch = with_rules();
    scratch.write("schemas/scope.yaml", "\u{feff}$ref: ../order.json#\r\n").write("scope.json", r#"{"total": null}"#);
    let eval = "eval gate.js --scope scope.json --scope-schema schemas/scope.yaml";
    scratch.run(eval).expect(2, &["scope.yaml", "`../order.json#` leads to nothing in the files that were given"]);
    scratch
        .run(&format!("{eval} --scope-schema order.json"))
        .expect(2, &["`total` is null, but its schema says a number"]);
}

#[test]
fn check_holds_each_node_against_the_contexts_schema() {
    let scratch = with_rules();
    scratch.write("gate.js", "input.totl > 500");
    let schema = json!({"properties": {"orders": {"type": "array", "items": order()}}});
    let nodes = [
        Node::code("writes", Logic::javascript("input.total * 2")).scope("$.orders[*]").key("gross"),
        Node::code("sound", Logic::javascript("input.gross.any + input.total")).scope("$.orders[?@.id]"),
        Node::code("named", Logic::package("gate.js")).scope("$.orders[0]"),
        Node::code("inline", Logic::javascript("input.orders[0].idd")),
        Node::code("astray", Logic::javascript("input.total")).scope("$.ordres[0]"),
        Node::code("unknown", Logic::javascript("input.totl")).scope("$..orders"),
    ];
    let mut flow: Value = scratch.write_flow(nodes).read("flow.json").parse().unwrap();
    let findings =
        |flow: &Value| {
            let all = scratch.write("flow.json", flow).run("check flow.json --json").expect(1, &[]).json();
            let ours = all
                .as_array()
                .unwrap()
                .iter()
                .filter(|finding| finding["level"] != "warning" && finding["code"] != "tags-unknown");
            Vec::from_iter(ours.map(|finding| {
                format!("{} {} {}", finding["code"], finding["node"], finding["message"]).replace('"', "")
            }))
        };
    for given in [schema.clone(), json!("context.json")] {
        flow["info"] = json!({"context_schema": given});
        scratch.write("context.json", &schema);
        assert_eq!(
            findings(&flow),
            [
                "unknown-member named gate.js:1:7: no `totl` in the scope; did you mean `total`?",
                "unknown-member inline logic_rule:1:17: no `idd` in the scope's `orders[*]`; did you mean `id`?",
                "unknown-member astray in its scope, no `ordres` in the context; did you mean `orders`?",
                "reads-unchecked unknown its scope cannot be followed in the schema, so what it reads is not checked",
            ]
        );
    }
    flow["info"] = json!({"context_schema": {"type": "thing"}});
    assert!(findings(&flow)[0].starts_with("bad-schema"));

    let mut canvas = fan("op_gt", json!({"field": "orders[0].totl", "value": 1}), &["true", "false"]);
    canvas["info"] = json!({"context_schema": schema});
    assert_eq!(findings(&canvas), ["unknown-member n no `totl` in the context's `orders[*]`; did you mean `total`?"]);
}

#[test]
fn any_index_in_a_forms_field_stands_for_an_item() {
    let scratch = Scratch::new();
    let lines = json!({"type": "array", "items": {"properties": {"sku": {}}}});
    let check = |field: &str| {
        let mut canvas = fan("op_exists", json!({"field": field}), &["true", "false"]);
        canvas["info"] = json!({"context_schema": {"properties": {"lines": lines}}});
        scratch.write("canvas.json", canvas).run("check canvas.json --strict")
    };
    check("lines[70000].sku").expect(0, &["no mistake found"]);
    check("lines[70000].skew").expect(1, &["no `skew`"]);
}

/// `SCHEMA_SEEDS=500` compares more.
#[test]
fn a_scope_fits_a_generated_schema_only_if_another_validator_agrees() {
    let scratch = Scratch::new();
    scratch.write("whole.js", "typeof JSON.stringify(input)");
    let seeds = std::env::var("SCHEMA_SEEDS").unwrap_or("20".to_owned());
    let made = Output::of(venv("python").arg(repository("tests/peers/schema_verdicts.py")).arg(seeds)).expect(0, &[]);
    let mut counts = [0; 2];
    for case in made.out.lines().map(|line| line.parse::<Value>().unwrap()) {
        let scopes = case["scopes"].as_array().unwrap();
        scratch.write("schema.json", &case["schema"]);
        scratch.write("scopes", scopes.iter().map(|scope| format!("{scope}\n")).collect::<String>());
        let output = scratch.run("eval whole.js --scope-schema schema.json --each scopes --json");
        assert_eq!(output.out.lines().count(), scopes.len(), "{output:?}");
        for (at, answer) in output.out.lines().enumerate() {
            let (name, fits) =
                (scopes[at].as_object().unwrap().keys().next().unwrap(), answer.starts_with(r#"{"tags"#));
            assert_eq!(case["fits"][at], fits, "{} under {}: {answer}", scopes[at], case["schema"]["properties"][name]);
            counts[usize::from(fits)] += 1;
        }
    }
    assert!(counts.iter().all(|count| *count > 500), "{counts:?}");
}

#[test]
fn what_is_said_of_a_member_that_is_read_is_checked_or_refused_by_keyword() {
    let scratch = with_rules();
    let with = |total: Value| json!({"properties": {"total": total, "id": {"format": "duration", "pattern": "(?=a)"}}});
    scratch.write("scope.json", json!({"total": 905, "id": "unread"}));
    for (rule, _) in RULES {
        scratch.write("order.json", with(json!({"multipleOf": 10})));
        scratch.run(&format!("build {rule} --scope-schema order.json -o gate.wasm")).expect(0, &[]);
        scratch.run("eval gate.wasm --scope scope.json").expect(2, &["error[input]", "`total`"]);
        let calls = ["900", "905"].map(|total| (format!(r#"{{"total": {total}}}"#), "{}".to_owned()));
        let outside = crate::support::in_stock_wasmtime(&scratch.path("gate.wasm"), &calls);
        assert!(outside[0].contains("review") && outside[1] == "trap", "{outside:?}");
    }
    for (total, keyword) in [
        (json!({"format": "duration"}), "`duration`"),
        (json!({"pattern": "(?=a)"}), "`pattern`"),
        (json!({"$dynamicRef": "#a"}), "`$dynamicRef`"),
        (json!({"allOf": [{}], "unevaluatedProperties": false}), "`unevaluatedProperties`"),
    ] {
        scratch.write("order.json", with(total)).run("eval gate.js --scope-schema order.json").expect(2, &[keyword]);
    }
}
