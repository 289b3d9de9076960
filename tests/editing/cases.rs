//! A test file's cases, changed without harm to the rest of its text.

use serde_json::{Value, json};

use super::Desk;

impl Desk {
    fn change(&self, test: &str, change: Value) -> Value {
        self.ask("cases", &["gate.js", test], change)
    }
}

#[test]
fn cases_are_added_accepted_and_removed_in_any_layout() {
    let block = "# Größe\ncases: # all\n- name: first\n  scope: {n: 1}\n  tags: [small]\n\n# Kept.\n- name: 'zwölf'\n  error: fuel\n  message: \"x\"\n  scope:\n    n: 12 # a dozen\n    code: 007\ndata: {limit: 5}\n";
    let nested = "data: {limit: 5}\ncases:\n  - {name: first, tags: [small], scope: {n: 1}} # one\n  -\n    tags:\n      - wrong\n    name: zwölf\n    scope: {n: 12}";
    let document = json!({"data": {"limit": 5}, "cases": [
        {"name": "first", "scope": {"n": 1}, "tags": ["small"]},
        {"name": "zwölf", "scope": {"n": 12}, "value": "wrong"},
    ]});
    let desk = Desk::new();
    desk.scratch.write("gate.js", "input.n > (data.limit ?? 100) ? 'big' : 'small'");
    for (test, text, kept) in [
        ("gate.test.yaml", block.to_owned(), &["# Größe", "# all", "# Kept.", "# a dozen", "code: 007"][..]),
        ("gate.test.yaml", format!("\u{feff}{}", block.replace('\n', "\r\n")), &["# Kept.\r\n", "\r\n  now: "]),
        ("gate.test.yml", nested.to_owned(), &["data: {limit: 5}\n"]),
        ("gate.test.json", format!("{document:#}"), &["\n  \"data\": {\n"]),
        ("gate.test.json", document.to_string(), &["\"data\":{\"limit\":5}"]),
    ] {
        desk.scratch.write(test, &text);
        let added = json!({"name": "first", "scope": {"n": 50, "note": "a: \"b\"\n# c"}});
        let reply = desk.change(test, json!({"add": added, "accept": ["zwölf"]}));
        assert_eq!(reply["cases"][2]["name"], "first (2)", "{text}: {reply}");
        desk.scratch.run(&format!("test {test}")).expect(0, &["3 passed"]);
        let reply = desk.change(test, json!({"remove": ["first"]}));
        assert_eq!(reply["cases"][1]["scope"], added["scope"], "{text}: {reply}");
        let now = desk.scratch.read(test);
        // It was tried with no data, so the file's own must not reach it.
        assert!(now.contains("[\"small\"]") && kept.iter().all(|part| now.contains(part)), "{now}");
        assert_eq!(desk.change(test, json!({"remove": ["first (2)"]}))["cases"].as_array().unwrap().len(), 1);
        desk.scratch.run(&format!("test {test}")).expect(0, &["1 passed"]);
    }
}

#[test]
fn a_change_that_would_reach_another_case_is_refused() {
    let (desk, text) = (Desk::new(), "cases:\n  - &first {name: a, tags: [x]}\n  - {<<: *first, name: b}\n");
    desk.scratch.write("gate.js", "'y'").write("gate.test.yaml", text);
    for change in [json!({"accept": ["a"]}), json!({"accept": ["b"]}), json!({"remove": ["a"]})] {
        assert!(
            desk.change("gate.test.yaml", change)["error"]["message"].as_str().unwrap().contains("edit it as text")
        );
    }
    assert_eq!(desk.scratch.read("gate.test.yaml"), text);
}

#[test]
fn a_new_file_reads_its_rule_as_the_draft_does_and_holds_the_clock_still() {
    let desk = Desk::new();
    desk.scratch.write("rules/gate.rego", "package gate\nroute := [sprintf(\"%d\", [time.now_ns()])]");
    desk.scratch.write("own.json", r#"{"type": "object"}"#);
    let options = json!({"result": "route", "scope_schema": "own.json"});
    desk.ask("cases", &["rules/gate.rego", "own.json"], json!({"options": options, "add": {"name": "a", "scope": {}}}));
    assert!(desk.scratch.read("rules/gate.test.yaml").starts_with("version: 1\nscope_schema: [\"../own.json\"]\n"));
    desk.scratch.run("test").expect(0, &["1 passed"]);
}
