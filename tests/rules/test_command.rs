use crate::support::{Process, Scratch, eventually};

const GATE: &str = "_log('saw', input.n); input.n > 5 ? 'high' : input.n < 0 ? 'negative' : 'low'";

#[test]
fn failures_show_a_diff_the_logs_and_what_no_case_reached() {
    let scratch = Scratch::new();
    scratch.write("rules/gate.js", GATE).write(
        "rules/gate.test.yaml",
        "cases:
          - {name: right, scope: {n: 9}, tags: [high]}
          - {name: wrong <&>, scope: {n: 1}, tags: [high]}
          - {name: costly, scope: {n: 9}, tags: [high], max_fuel: 10}
          - {name: no error, error: exception}
          - {name: as a value, scope: {n: 9}, value: high}",
    );
    scratch.write(".hidden/x.test.yaml", "not read");
    let wanted = [
        "ok    right",
        "FAIL  wrong <&>",
        "-[\"high\"]\n        +[\"low\"]",
        "log: saw 1",
        "-at most 10",
        "-error `exception`",
    ];
    scratch
        .run("test --junit report.xml")
        .expect(1, &wanted)
        .expect(1, &["no case reached the tag `negative`", "2 passed, 3 failed"]);
    let report = scratch.read("report.xml");
    assert!(
        report.contains(r#"tests="5""#) && report.contains(r#"failures="3""#) && report.contains("wrong &lt;&amp;&gt;"),
        "{report}"
    );
    scratch.run("test rules/gate.js --filter right").expect(0, &["1 passed, 0 failed"]);
    scratch.run("test --filter absent").expect(1, &["no test was found"]);

    let from_cargo_test = pointsman::testing::check(scratch.path("rules/gate.test.yaml")).unwrap_err().to_string();
    assert!(from_cargo_test.contains("tags: expected [\"high\"], got [\"low\"]\nlog: saw 1"), "{from_cargo_test}");
}

#[test]
fn one_format_serves_rego_packages_and_json() {
    let scratch = Scratch::new();
    scratch.write("late.rego", "tags contains \"late\" if {\n\ttime.now_ns() > 1e18\n}\n\ntags contains \"vip\" if {\n\tinput.vip\n\tinput.paid\n}\n");
    scratch.run("build late.rego -o built.wasm --tags late,vip,odd").expect(0, &[]);
    scratch.write(
        "late.test.yaml",
        "\u{feff}now: 2030-01-01T00:00:00Z\r\ncases:\r\n  - name: late\r\n    tags: [late]\r\n",
    );
    scratch.write("built.test.json", r#"{"version": 1.0, "cases": [{"name": "early", "max_fuel": "900000", "now": "1999-01-01T00:00:00Z", "tags": null}]}"#);
    scratch.run("test").expect(0, &["late.rego: 2 of 5 lines reached; not 5, 6, 7", "the tag `odd`", "2 passed"]);
}

#[test]
fn a_flows_case_checks_nodes_and_values_and_reports_edges() {
    let scratch = Scratch::with_copy_of("examples/orders");
    scratch.run("build shipping.js -o shipping.wasm").expect(0, &[]);
    scratch.run("test flow.test.yaml").expect(0, &["no case took the edge `stock` → `backorder` [sold_out]"]);
    scratch.write(
        "flow.test.yaml",
        "cases: [{name: a, context: {order: {total: 1}}, visited: [size], values: {$.order.total: 2}}]",
    );
    let wanted =
        ["failed nodes", "+[\"size\",\"stock\"]", "$.order.total", "no mock answers `inflow.cpu.warehouse.reserve`"];
    scratch.run("test flow.test.yaml").expect(1, &wanted);
}

#[test]
fn a_test_file_that_checks_nothing_is_an_error() {
    let scratch = Scratch::new();
    scratch.run("test").expect(1, &["no test was found"]);
    scratch.write("gate.js", GATE).write("flow.json", r#"{"nodes": [{"uuid": "a", "type": "voidNodeType"}]}"#);
    for (text, words) in [
        ("cases:\n  - name: a\n    tag: [high]", "at line 3, column 5; did you mean `tags`?"),
        ("case: []", "did you mean `cases`?"),
        ("cases: [{name: a, error: fule}]", "did you mean `fuel`?"),
        ("cases: [{name: a, scope: {}}]", "must expect exactly one of"),
        ("cases: [{name: a, tags: []}, {name: a, tags: []}]", "two cases are named `a`"),
        ("cases:", "it has no `cases`"),
        ("version: 2\ncases: []", "needs a newer Pointsman"),
        ("flow: flow.json\ncases: [{name: a, values: {}}]", "must expect something"),
        ("flow: flow.json\ncases: [{name: a, visted: [a]}]", "did you mean `visited`?"),
    ] {
        scratch.write("gate.test.yaml", text).run("test").expect(2, &["`gate.test.yaml`", words]);
    }
}

#[tokio::test]
async fn watch_runs_again_when_a_rule_changes() {
    let scratch = Scratch::new();
    scratch.write("gate.js", "'a'").write("gate.test.yaml", "cases: [{name: a, tags: [b]}]");
    let _watch = Process(
        scratch.command("test --watch").stdout(std::fs::File::create(scratch.path("out")).unwrap()).spawn().unwrap(),
    );
    eventually("the first run", async || scratch.read("out").contains("0 passed, 1 failed")).await;
    scratch.write("gate.js", "'b'");
    eventually("the second run", async || scratch.read("out").contains("1 passed, 0 failed")).await;
}
