use pointsman_flow::{Extrinsic, JsonPath, Node};
use serde_json::{Value, json};

use crate::run;

/// What a service would get for this text in `op`, from the scope `$.l[1]`.
fn resolved(text: &str) -> Value {
    let context = r#"{"a b": 1, "$this": 2, "trap": "{{$.l}}", "want": 9007199254740993,
        "l": [{"id": 9007199254740992, "s": "ab"}, {"id": 9007199254740993, "s": "b}}", "n": 1.0}, {"id": 3}]}"#;
    let node = Node::extrinsic("e", Extrinsic::new("svc").op("x", text)).scope("$.l[1]");
    run([node], context.parse().unwrap()).requests[0]["op"]["x"].clone()
}

#[test]
fn selectors_and_filters_follow_the_rfc() {
    for (path, expected) in [
        (r#"$["a b"]"#, json!(1)),
        ("$.l[-1].id", json!(3)),
        ("$.l[::-2].id", json!([3, 9007199254740992_u64])),
        ("$.l[1:].id", json!([9007199254740993_u64, 3])),
        ("$.l[::0]", json!({})),
        ("$..s", json!(["ab", "b}}"])),
        ("$.l[?(@.id == $.want)].s", json!("b}}")),
        ("$.l[?@.id < $this.id && @.s].s", json!("ab")),
        ("$.l[?@.n == 1].s", json!("b}}")),
        ("$.l[?!@.s || @.missing > 0].id", json!(3)),
        ("$.l[?@.s == 'b}}'].s", json!("b}}")),
        ("$.l[?match(@.s, 'a.')].s", json!("ab")),
        ("$.l[?search(@.s, 'b') && length(@.s) == 3].s", json!("b}}")),
        ("$.l[?count(@.*) == 1].id", json!(3)),
        ("$['$this']", json!(2)),
        (" $this['s'] ", json!("b}}")),
    ] {
        assert_eq!(resolved(&format!("{{{{{path}}}}}")), expected, "{path}");
    }
}

#[test]
fn only_placeholders_are_replaced_and_only_once() {
    assert_eq!(resolved("{{$.trap}} and {{$.trap}}"), "{{$.l}} and {{$.l}}");
    assert_eq!(resolved("{{name}} {{$thistle}} {{$5}} {{$.open"), "{{name}} {{$thistle}} {{$5}} {{$.open");
    assert_eq!(resolved("{{{$.l[2].id}}}"), "{3}");
}

#[test]
fn functions_are_typed_as_the_rfc_says() {
    for filter in [
        "length(@) < 3",
        "length(value(@..a)) == length('ab')",
        "count(@.*) == 1",
        "count(@[?match(@.a, 'b')]) > 0",
        "match(@.a[0], $.pattern)",
        "!search(value(@.*), 'a')",
    ] {
        assert!(JsonPath::parse(&format!("$[?{filter}]")).is_ok(), "{filter}");
    }
    for filter in [
        "length(@.*) < 3",
        "length(@..a) < 3",
        "length(@['a','b']) < 3",
        "length(@.a == 1) < 3",
        "count(1) == 1",
        "count(length(@)) == 1",
        "value('a') == 'a'",
        "match(@.*, 'a')",
        "search(@.a, @[1:])",
        "match(@.a, 'a') == true",
        "length(match(@.a, 'a')) == 1",
        "length(@.a)",
        "count(@[?length(@.*) > 1]) == 1",
        "count(@[?in(@, $.a)]) == 1",
    ] {
        assert!(JsonPath::parse(&format!("$[?{filter}]")).is_err(), "{filter}");
    }
}

#[test]
fn a_malformed_or_costly_path_is_refused() {
    for (path, words) in
        [("order", "start with `$`"), ("$.a[", "malformed at character"), ("$[?in(@, $.a)]", "no standard function")]
    {
        assert!(JsonPath::parse(path).unwrap_err().contains(words), "{path}");
    }
    assert!(JsonPath::parse(&format!("$[?{}@{}]", "(".repeat(50), ")".repeat(50))).unwrap_err().contains("levels"));
    let deep = (0..100).fold(json!(1), |inner, _| json!([inner, 0]));
    let driver = run([crate::gives("n", "1").scope("$..*..*..*..*..*..*")], deep);
    assert!(driver.run.errors()[0]["msg"].as_str().unwrap().contains("Caps::matches"));
}
