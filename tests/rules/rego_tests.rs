//! `pointsman test` on Rego's own tests.

use crate::support::Scratch;

const POLICY: &str = r#"package gate

tags contains "large" if {
    input.total > data.limits.total
}

tags contains "late" if {
    time.now_ns() > 5
    input.late
}
"#;

fn with_tests(tests: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("policy/gate.rego", POLICY).write("policy/limits/data.json", r#"{"total": 500}"#);
    scratch.write("policy/gate_test.rego", format!("package gate_test\nimport data.gate\n{tests}"));
    scratch
}

#[test]
fn tests_see_the_data_files_and_can_replace_anything() {
    let scratch = with_tests(
        r#"test_files if gate.tags == {"large"} with input.total as 900
        test_data if gate.tags == set() with input.total as 900 with data.limits.total as 1000
        test_builtin if gate.tags == set() with input.late as true with time.now_ns as 1
        test_network if http.send({}).body == 7 with http.send as seven
        seven(_) := {"body": 7}"#,
    );
    let report = ["data.gate_test.test_files", "4 passed, 0 failed", "3 of 5 lines reached; not 7, 9"];
    scratch.run("test policy --junit report.xml").expect(0, &report);
    assert_eq!(scratch.read("report.xml").matches("<testcase ").count(), 4);
    scratch.run("test policy --filter builtin").expect(0, &["1 passed"]);
}

#[test]
fn a_test_fails_unless_it_is_true() {
    let scratch = with_tests(
        r#"test_undefined if { print("total", input.total); gate.tags == {"large"} }
        test_false := false
        test_text := "true"
        test_conflict := x if some x in [true, false]
        test_network if http.send({})
        test_fuel if not count({[a, b] | some a in numbers.range(1, 9000); some b in numbers.range(1, 9000)}) > 0"#,
    );
    scratch
        .run("test policy")
        .expect(1, &["0 passed, 6 failed", "log: total <undefined>", "conflict", "`http.send`", "error `"]);
}

#[test]
fn each_definition_and_each_case_counts() {
    let scratch = with_tests(
        r#"test_twice if true
        test_twice if false
        test_cases[name] if { some name, total in {"high": 900, "low": 1}; gate.tags == {"large"} with input.total as total }
        todo_test_later if false"#,
    );
    let report = [
        "FAIL  data.gate_test.test_twice#01",
        r#"the case ["low"]"#,
        "todo_test_later` is skipped",
        "1 passed, 2 failed",
    ];
    assert!(!scratch.run("test policy").expect(1, &report).out.contains("high"));
}

#[test]
fn a_policy_that_does_not_compile_fails_and_says_where() {
    let scratch = with_tests("test_old { true }");
    scratch.run("test policy").expect(1, &["gate_test.rego:3", "--v0-compatible"]);
    scratch.write("policy/gate.rego", "package gate\nallow { true }");
    scratch.run("test policy --v0-compatible").expect(0, &["1 passed, 0 failed"]);
}

#[test]
fn a_module_brings_its_tests_and_they_run_beside_test_files() {
    let scratch = with_tests("test_none if gate.tags == set()");
    scratch.run("test policy/gate.rego").expect(0, &["1 passed"]);
    scratch.write("rule.js", "'a'").write("rule.test.yaml", "version: 1\ncases: [{name: one, tags: [a]}]");
    scratch.run("test").expect(0, &["2 passed"]);
}
