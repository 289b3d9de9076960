//! The built-in palette: one way to read a path and to compare, and forms that are sure to throw.

use serde_json::{Value, json};

use crate::support::{Scratch, fan};

/// The port that each node takes, with each on its own scope. One run does them all.
async fn ports_taken(nodes: &[(&str, Value, Value)]) -> Vec<String> {
    let scratch = Scratch::new();
    let mut canvas = vec![json!({"id": "start", "type": "startNode"})];
    let mut edges = Vec::new();
    for (index, (kind, form, _)) in nodes.iter().enumerate() {
        let mut form = form.clone();
        form["scope"] = format!("$.cases[{index}]").into();
        form["key"] = "taken".into();
        canvas.push(json!({"id": index, "type": kind, "data": form}));
        edges.push(json!({"source": "start", "target": index}));
    }
    scratch.write("context.json", json!({"cases": nodes.iter().map(|(.., scope)| scope.clone()).collect::<Value>()}));
    let (output, _) =
        scratch.write("flow.json", json!({"nodes": canvas, "edges": edges})).run_flow("--context context.json").await;
    let taken = |scope: &Value| scope["taken"][0].as_str().unwrap_or("_exception").to_owned();
    output.json()["cases"].as_array().unwrap().iter().map(taken).collect()
}

#[tokio::test]
async fn every_kind_of_node_reads_and_compares_alike() {
    let scope = json!({"labels": {"a.b/c": true, "2024": "x", "007": "y"}, "lines": [{"n": 500}], "code": "2.10",
        "id": 9007199254740993_u64, "none": null, "pair": {"a": [1]}});
    let rows = [
        (r#"labels["a.b/c"]"#, json!("true"), "value", true),
        ("$['labels']['a.b/c']", json!(true), "value", true),
        ("labels.2024", json!("x"), "value", true),
        ("labels.007", json!("y"), "value", true),
        ("lines[0].n", json!("500.0"), "value", true),
        (" lines.0.n ", json!(500), "text", true),
        ("lines.length", json!(1), "value", false),
        ("code", json!("2.1"), "value", true),
        ("code", json!("2.1"), "text", false),
        ("code", json!("2.10"), "text", true),
        ("id", json!(9007199254740992_u64), "value", false),
        ("id", json!("9007199254740993"), "text", true),
        ("none", json!(null), "value", true),
        ("none", json!("null"), "text", false),
        ("absent", json!(null), "value", false),
        ("pair", json!({"a": ["1"]}), "value", true),
    ];
    let mut nodes = Vec::new();
    let mut wanted = Vec::new();
    for (field, value, how, is_same) in &rows {
        let test = json!({"op": "eq", "field": field, "value": value, "as": how});
        for (kind, form, ports) in [
            ("op_eq", test.clone(), ["false", "true"]),
            ("op_ne", test.clone(), ["true", "false"]),
            ("op_in", json!({"field": field, "value": [value], "as": how}), ["false", "true"]),
            ("op_any", json!({"conditions": [test]}), ["false", "true"]),
            (
                "switch",
                json!({"field": field, "cases": [{"value": value, "tag": "hit"}], "as": how}),
                ["default", "hit"],
            ),
            ("decision_table", json!({"rows": [{"when": [test], "tags": ["hit"]}]}), ["default", "hit"]),
            ("policy_gate", json!({"allow": [{*field: value}], "as": how}), ["deny", "allow"]),
            (
                "policy_gate",
                json!({"allow": [{"none": null}], "deny": [{*field: value}], "as": how}),
                ["allow", "deny"],
            ),
        ] {
            nodes.push((kind, form, scope.clone()));
            wanted.push(ports[usize::from(*is_same)]);
        }
    }
    for ((taken, wanted), (kind, form, _)) in ports_taken(&nodes).await.iter().zip(wanted).zip(&nodes) {
        assert_eq!(taken, wanted, "{kind} {form}");
    }
}

#[tokio::test]
async fn patterns_dates_and_text_are_read_as_node_and_iso_8601_do() {
    let matches = |pattern: &str, text: &str, port| ("op_matches", json!({"value": pattern}), json!(text), port);
    let at_ten = |time: &str, port| {
        let bounds = [("after", "2031-03-08T09:59:59.999999Z"), ("before", "2031-03-08T10:00:00.000001Z")];
        (
            "op_all",
            json!({"conditions": bounds.map(|(op, value)| json!({"op": op, "field": "v", "value": value}))}),
            json!(time),
            port,
        )
    };
    let rows = [
        matches(r"^\p{L}+$", "Malmö", "true"),
        matches(r"^\p{L}+$", "p{L}", "false"),
        matches(r"^\p{Script=Greek}+\-\d$", "αβ-1", "true"),
        matches(r"^.$", "😀", "true"),
        matches(r"^\w+\@[\w-.]+$", "a@b-c.d", "true"),
        matches(r"^a{$", "a{", "true"),
        matches(r"^\\-$", r"\-", "true"),
        matches(r"\p{Letters}", "p{Letters}", "_exception"),
        at_ten("2031-03-08T11:00:00.000+0100", "true"),
        at_ten("2031-03-08T12:00+02", "true"),
        at_ten("2031-03-08T04:30:00,0-05:30", "true"),
        at_ten("2031-03-08T09:00−01:00", "true"),
        at_ten("2031-03-08 11:00:00 +0100", "true"),
        at_ten("20310308T100000Z", "true"),
        at_ten("2031-03-08T10", "true"),
        at_ten("2031-03-07T24:00-10", "true"),
        at_ten("2031-03-08T10:00+0100", "false"),
        at_ten("2031-03-08T10:00+2500", "_exception"),
        at_ten("2031-03-08T24:01Z", "_exception"),
        at_ten("2031-13-08", "_exception"),
        at_ten("2031-0308", "_exception"),
        ("op_before", json!({"value": "1969-12-31T23:59:59.5Z"}), json!("1969-12-31T23:59:59.25Z"), "true"),
        ("op_gt", json!({"value": "2.1"}), json!("2.10"), "false"),
        ("op_gt", json!({"value": "2.1", "as": "text"}), json!("2.10"), "true"),
        ("op_between", json!({"min": "A10", "max": "A20", "as": "text"}), json!("A15"), "true"),
        ("op_contains", json!({"value": "2.1", "as": "text"}), json!(["2.10"]), "false"),
        ("op_eq", json!({"value": "2.1", "as": ""}), json!("2.10"), "true"),
    ];
    let node = |(kind, form, value, _): &(&'static str, Value, Value, _)| {
        let mut form = form.clone();
        form["field"] = "v".into();
        (*kind, form, json!({"v": value}))
    };
    for (taken, row) in ports_taken(&rows.each_ref().map(node)).await.iter().zip(&rows) {
        assert_eq!(taken, row.3, "{row:?}");
    }
}

#[test]
fn check_and_compile_refuse_a_form_that_is_sure_to_throw() {
    let scratch = Scratch::new();
    let sound = json!({"op": "exists", "field": "a"});
    let within = |test: Value| json!({"conditions": [sound, {"op": "any", "conditions": [test]}]});
    for (kind, form, words) in [
        ("op_all", within(json!({"op": "greater"})), "in `conditions[1].conditions[0]`, `op` is \"greater\""),
        ("op_all", within(json!({"op": "eq", "field": "a", "vlaue": 1})), "`value` is missing"),
        ("op_all", within(json!({"op": "eq", "feild": "a", "value": 1})), "`field` must name a field"),
        ("op_all", within(json!({"op": "gt", "field": "a", "value": "many"})), "must be a number"),
        ("op_all", within(json!({"op": "in", "field": "a", "value": "x"})), "must be a list"),
        ("op_all", within(json!({"op": "eq", "field": "a", "value": 1, "as": "txet"})), "`as` is"),
        ("op_all", within(json!(null)), "which is no operator"),
        ("op_any", json!({"conditions": []}), "a list with something in it"),
        ("op_exists", json!({"field": "a[*]"}), "is no path"),
        ("op_matches", json!({"field": "a", "value": "("}), "expecting ')'"),
        ("op_after", json!({"field": "a", "value": "01/02/2030"}), "must be a date"),
        ("op_between", json!({"field": "a", "min": 2, "max": 1}), "`min` is greater"),
        (
            "decision_table",
            json!({"rows": [{"when": [], "tags": []}, {"wehn": [], "tags": ["a"]}]}),
            "in `rows[1]`, `when` is missing",
        ),
        ("decision_table", json!({"rows": [{"when": [], "tag": "a"}]}), "`tags` is missing"),
        ("switch", json!({"field": "a", "cases": [{"value": 1, "tags": ["a"]}]}), "in `cases[0]`, `tag` is missing"),
        ("policy_gate", json!({"allow": [], "deny": [{"a..b": 1}]}), "in `deny[0]`, `a..b` is no path"),
        ("policy_gate", json!({"allow": [], "deny": ["mallory"]}), "an object of fields"),
    ] {
        scratch.write("canvas.json", fan(kind, form, &["_exception"]));
        scratch.run("check canvas.json").expect(1, &["error[bad-field]", words]);
        assert_eq!(scratch.run("compile canvas.json").expect(1, &["node `n`", words]).out, "");
    }

    // A flow that was edited after it was compiled is judged too.
    let flow = scratch
        .write("canvas.json", fan("op_all", within(sound.clone()), &["true", "false"]))
        .run("compile canvas.json");
    scratch.write("flow.json", &flow.out).run("check flow.json --strict").expect(0, &[]);
    scratch
        .write("flow.json", flow.out.replace("\"op\": \"any\"", "\"op\": \"one\""))
        .run("check flow.json")
        .expect(1, &["\"one\""]);
}

#[tokio::test]
async fn long_lists_fit_in_the_default_fuel() {
    let roles = |count: usize| (0..count).map(|number| format!("role {number}"));
    let rules: Value = roles(5_000).map(|role| json!({"user.role": role})).collect();
    let rows: Value = roles(2_000)
        .map(|role| json!({"when": [{"op": "eq", "field": "user.role", "value": role}], "tags": ["hit"]}))
        .collect();
    let scope = json!({"user": {"role": "role 1999"}});
    let nodes = [
        ("policy_gate", json!({"allow": [{"user.role": roles(20_000).rev().collect::<Value>()}]}), scope.clone()),
        ("policy_gate", json!({"allow": rules, "deny": rules}), json!({})),
        ("decision_table", json!({"rows": rows}), scope),
    ];
    assert_eq!(ports_taken(&nodes).await, ["allow", "deny", "hit"]);
}
