//! The author's operations, on files that are only in memory.

use pointsman::author::{Answer, Check, Diff, Evaluate, Operation, Test, Workbench, perform};
use pointsman::{ErrorKind, Files, ReadOptions, Sandbox, Severity, Value, json};

const TABLE: &str = "total,then tags\n> 500,review\n<= 500,ship";

fn bench<const N: usize>(files: [(&str, &str); N]) -> Workbench {
    Workbench::new(&Sandbox::new().unwrap(), &Files::in_memory(files).unwrap()).unwrap()
}

fn evaluate(bench: Workbench, request: &Value) -> Value {
    perform("evaluate", &request.to_string(), bench).unwrap().parse().unwrap()
}

#[test]
fn one_loader_reads_a_rule_of_several_files_from_memory() {
    let sandbox = Sandbox::new().unwrap();
    let files = Files::in_memory([
        ("rules/gate.ts", "import limit from '../limit.json'; export default (o: any) => o.total > limit;"),
        ("limit.json", "500"),
    ]);
    let code = sandbox.read(&files.unwrap(), &["rules/gate.ts"], &ReadOptions::default()).unwrap();
    assert_eq!(sandbox.load_code(&code).unwrap().tags_for(&json!({"total": 900}), &json!({})).unwrap(), ["true"]);
}

#[test]
fn a_name_that_leads_out_of_the_files_is_refused() {
    for name in ["../a.js", "/a.js", "a/../../b.js", "", "a\0.js"] {
        assert_eq!(Files::in_memory([(name, "1")]).unwrap_err().kind, ErrorKind::Input, "{name}");
    }
    assert!(Files::in_memory([("a.js", "1"), ("./a.js", "2")]).unwrap_err().message.contains("twice"));
}

#[test]
fn a_failed_call_is_a_result_that_keeps_its_kind_and_place() {
    let evaluated = Evaluate::default().run(&bench([("gate.js", "1;\ninput.a.b")])).unwrap();
    let error = evaluated.error.unwrap();
    let place = error.place.unwrap();
    assert_eq!((error.kind, place.file.as_deref(), place.line), (ErrorKind::Exception, Some("gate.js"), Some(2)));
}

#[test]
fn a_table_names_its_row_and_its_data_cannot_change_the_answer() {
    for data in [json!({}), json!({"$rows": true})] {
        let evaluated =
            evaluate(bench([("t.csv", TABLE)]), &json!({"scope": {"total": 1}, "data": data, "want": "value"}));
        assert_eq!((&evaluated["value"], &evaluated["rows"]), (&json!({"tags": ["ship"]}), &json!([3])), "{data}");
    }
}

#[test]
fn a_schema_among_the_files_is_held_against_the_rule() {
    let schema = r#"{"type": "object", "properties": {"total": {"type": "number"}}}"#;
    let options = ReadOptions { scope_schema: vec!["order.json".into()], ..ReadOptions::default() };
    let bench = bench([("gate.js", "input.totl > 500"), ("order.json", schema)]);
    let checked = Check { options, ..Check::default() }.run(&bench).unwrap();
    assert_eq!(checked.count(Severity::Error), 1);
    assert!(checked.findings[0].message.contains("did you mean `total`?"), "{checked:?}");
    assert_eq!(json!(checked.findings[0].place), json!({"file": "gate.js", "line": 1, "column": 7}));
}

#[test]
fn a_difference_has_an_example_and_both_answers() {
    let bench = bench([("old.csv", TABLE), ("new.csv", "total,then tags\n>= 500,review\n< 500,ship")]);
    let difference = Diff { old: "old.csv".into(), new: "new.csv".into(), ..Diff::default() }.run(&bench).unwrap();
    let [change] = &difference.changes[..] else { panic!("{difference:?}") };
    assert_eq!(change.example, json!({"total": 500}));
    assert!(matches!(&change.new, Answer::Given { tags, rows, .. } if tags == &["review"] && rows == &[2]));
}

#[test]
fn tests_are_found_among_the_files() {
    let cases =
        "cases:\n- {name: right, scope: {total: 1}, tags: [ship]}\n- {name: wrong, scope: {total: 501}, tags: [ship]}";
    let tested = Test::default().run(&bench([("rules/t.csv", TABLE), ("rules/t.test.yaml", cases)])).unwrap();
    assert_eq!((tested.ok, tested.passed, tested.failed), (false, 1, 1));
    assert!(!Test::default().run(&bench([("t.csv", TABLE)])).unwrap().ok);
}

#[test]
fn a_request_that_is_in_doubt_or_misspelt_is_refused() {
    let refusal = |name, request| perform(name, request, bench([("a.js", "1"), ("b.js", "2")])).unwrap_err().message;
    assert!(refusal("evaluate", "{}").contains("`paths`"));
    assert!(refusal("evaluate", r#"{"paths": "a.js", "scoep": 1}"#).contains("`scoep`"));
    assert!(refusal("chek", "{}").contains("did you mean `check`?"));
}
