use pointsman_flow::{Flow, Node, Problems};
use pointsman_hooks::{Canvas, Compiler, Palette};
use serde_json::{Value, json};

fn compile(canvas: Value) -> Result<Flow, Problems> {
    let services = serde_json::from_value(json!({"save": "svc.save.{TABLE}"})).unwrap();
    let compiler = Compiler::new(Palette::built_in().unwrap())
        .services(services)
        .hook("mine", |_| Ok(Node::void("ignored").key("own")));
    compiler.compile(&Canvas::parse(&canvas.to_string()).unwrap())
}

fn edge(source: &str, handle: &str, target: &str) -> Value {
    json!({"id": format!("{source}-{target}"), "source": source, "sourceHandle": handle, "target": target})
}

#[test]
fn every_primitive_type_compiles() {
    let handlers = json!([{"id": "h1", "tags": ["a", "b"]}, {"id": "h2", "name": "named"}]);
    let flow = compile(json!({"id": 7, "title": "T", "view_flow": {
        "nodes": [
            {"id": "s", "type": "startNode", "data": null, "position": {"x": 0}},
            {"id": "r", "type": "contract", "data": {"label": "Rule", "lang": "js", "logic_rule": "'a'", "handlers": handlers,
                "conditions": [{"key": "limit", "value": "500"}, {"key": "", "value": ""}], "scope": "$.o", "key": "k"}},
            {"id": "c", "type": "opa", "data": {"logic_rule": "x := 1", "opa_result": "x", "conditions": {}}},
            {"id": "e", "type": "extrinsic", "data": {"serviceTopic": "save", "timeout": "3", "operationData": {"TABLE": "orders"}}},
            {"id": "p", "type": "pluginNative", "data": {"subject_prefix": "inflow.cpu.x", "request": "a.b", "idle_min": "2"}},
            {"id": "g", "type": "goto", "data": {"goto": {"flowId": "other", "from_nodeId": "in", "end_nodeId": "out"}}},
            {"id": "j", "type": "promissall"},
            {"id": "m", "type": "mine", "data": {"title": "Mine", "key": "theirs"}},
        ],
        "edges": [edge("s", "any", "r"), edge("r", "h1", "c"), edge("r", "h2", "e"), edge("r", "_exception", "p"), edge("r", "", "g"),
            {"source": "r", "sourceHandle": "h1", "target": "m", "data": {"tags": ["own"]}}, edge("c", "", "j"), edge("c", "", "j"), edge("e", "", "j")],
    }}));
    let flow = json!(flow.unwrap());
    let nodes = &flow["nodes"];
    let tags: Value = nodes[1]["next"].as_array().unwrap().iter().map(|edge| edge["tags"].clone()).collect();
    for (actual, expected) in [
        (&flow["uuid"], json!("7")),
        (&tags, json!([["a", "b"], ["named"], ["_exception"], [], ["own"]])),
        (&nodes[1]["next"][0]["meta"], json!({"edgeId": "r-c", "label": "", "edgeHandle": "h1"})),
        (
            &json!([nodes[1]["title"], nodes[1]["scope"], nodes[1]["key"], nodes[1]["contract"]["conditions"]]),
            json!(["Rule", "$.o", "k", {"limit": "500"}]),
        ),
        (&nodes[2]["code"], json!({"lang": "opa", "logic_rule": "x := 1", "opa_result": "x"})),
        (
            &nodes[3]["extrinsic"],
            json!({"subject": "svc.save.orders", "op": {"TABLE": "orders"}, "request_timeout_sec": 3}),
        ),
        (&nodes[4]["plugin"]["idle_min"], json!(2)),
        (&nodes[5]["goto"]["end"], json!({"flowId": "other", "nodeId": "out"})),
        (&nodes[6]["depends"], json!(["c", "e"])),
        (&json!([nodes[7]["uuid"], nodes[7]["title"], nodes[7]["key"]]), json!(["m", "Mine", "own"])),
    ] {
        assert_eq!(actual, &expected);
    }
}

#[test]
fn a_forms_values_are_typed_data_and_never_source() {
    let compiled = |kind: &str, data: Value| {
        let flow = compile(json!({"nodes": [{"id": "n", "type": kind, "data": data}], "edges": null})).unwrap();
        flow.nodes[0].contract.clone().unwrap()
    };
    let plain = compiled("op_gte", json!({"field": "a", "value": "500"}));
    let sly = compiled("op_gte", json!({"field": "'); evil('", "value": 1}));
    assert_eq!((json!(plain.conditions), &plain.logic_rule), (json!({"field": "a", "value": 500}), &sly.logic_rule));
    assert_eq!(
        json!(compiled("op_eq", json!({"field": "a", "value": null})).conditions),
        json!({"field": "a", "value": null})
    );
    assert_eq!(
        json!(compiled("decision_table", json!({"rows": "[]", "hit": null})).conditions),
        json!({"rows": [], "hit": "first"})
    );
}

#[test]
fn every_error_is_reported_at_once_by_id_and_title() {
    let problems = compile(json!({
        "nodes": [
            {"id": "a", "type": "op_gtee", "data": {"title": "Big?"}},
            {"id": "b", "type": "op_gt", "data": {"value": "007"}},
            {"id": "c", "type": "decision_table", "data": {"rows": [], "hits": "all"}},
            {"id": "d", "type": "switch", "data": {"field": "f", "cases": [{"value": 1, "tag": "one"}], "scope": "oops"}},
            {"id": "e", "type": "extrinsic", "data": {"serviceTopic": "save", "TABLE": "a b"}},
        ],
        "edges": [edge("d", "one", "a"), edge("d", "two", "b"), edge("a", "true", "gone"), edge("ghost", "", "a")],
    }));
    assert_eq!(
        problems.unwrap_err().to_string().lines().collect::<Vec<_>>(),
        [
            "the edge `ghost-a` starts at `ghost`, which is no node",
            "node `a` (Big?): the type `op_gtee` is unknown; did you mean `op_gte` or `op_gt` or `op_lte`?",
            "node `b` (Greater than): the field `field` is required",
            "node `b` (Greater than): the field `value` is \"007\", but must be of type \"number\"",
            "node `c` (Decision table): there is no field `hits`; did you mean `hit`?",
            "node `d` (Switch): the edge `d-b` leaves by the handle `two`, but the node has only `default`, `one`",
            "node `e`: `serviceTopic`: `a b` cannot go into a subject: it holds whitespace, `*` or `>`",
            "node `a` (Big?): an edge leads nowhere: the flow `` has no node `gone`",
            "node `d` (Switch): the scope `oops` is no JSONPath: it must start with `$`",
        ]
    );
}
