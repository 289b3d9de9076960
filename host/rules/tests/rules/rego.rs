use pointsman_rules::{Call, ErrorKind, Source};
use serde_json::{Value, json};

use crate::{SANDBOX, tags};

fn value(expression: &str) -> Option<Value> {
    let rule = SANDBOX.load(&Source::rego(&format!("tags := x if {{ {expression} }}"))).unwrap();
    let call = Call::new(r#"{"id": 70000000000000000000001}"#);
    rule.value(&call).outcome.unwrap().map(|json| json.parse().unwrap())
}

/// Each expected value is OPA's.
#[test]
fn builtins_answer_as_in_opa() {
    for (expression, expected) in [
        (r#"count("a😀")"#, json!(2)),
        ("input.id > 70000000000000000000000", json!(true)),
        ("[0.1 + 0.2 == 0.3, 9007199254740993 + 2, 7 / 2]", json!([true, 9007199254740995_u64, 3.5])),
        (r#"sprintf("%d %5.1f %v", [1.5, 2.25, {"a": set()}])"#, json!(r#"%!d(float64=1.5)   2.2 {"a": set()}"#)),
        (
            r#"sprintf("%x %X %.2x %b", [0.5, 19.99, 1234567.891, 2.5])"#,
            json!("0x1p-01 0X1.3FD70A3D70A3DP+04 0x1.2dp+20 5629499534213120p-51"),
        ),
        (
            r#"[yaml.is_valid("a\u001a"), yaml.is_valid(hex.decode("ff")), object.subset([], set())]"#,
            json!([false, false, false]),
        ),
        (r#"sprintf("%+d %+v", [3.3, 3.3])"#, json!("%!d(float64=+3.3) 3.3")),
        (r#"json.patch([1], [{"op": "move", "from": [], "path": ""}])"#, json!([1])),
        (r#"json.patch([1], [{"op": "remove", "path": ""}, {"op": "add", "path": "", "value": 2}])"#, json!(2)),
        (r#"[min({null, 2}), bits.rsh(7, 9007199254740993), net.cidr_contains_matches("x", [])]"#, json!([2, 0, []])),
        ("[1 | some input in [1, 2]]", json!([])),
        (r#"[lower(hex.decode("ff")) == "\ufffd", net.cidr_merge(["10.0.0.1"])]"#, json!([true, ["10.0.0.1/8"]])),
        (r#"yaml.unmarshal("[yes, 010, 1_000]")"#, json!([true, 8, 1000])),
        (r#"to_number("70000000000000000000001") == input.id"#, json!(true)),
        (r#"regex.match(`^\d+$`, "12")"#, json!(true)),
        (r#"regex.match(`^[\d\s]+$`, "١٢")"#, json!(false)),
        (r#"regex.match(`(?i)^\p{L}[a&&b]\b`, "É&x")"#, json!(true)),
        (r#"regex.find_all_string_submatch_n(`(\w)=(\d)`, "a=1 é=2", -1)"#, json!([["a=1", "a", "1"]])),
        (r#"upper("straße")"#, json!("STRAßE")),
        ("time.date(time.add_date(1706659200000000000, 0, 1, 0))", json!([2024, 3, 2])),
        (r#"json.marshal({"a": "<"})"#, json!(r#"{"a":"\u003c"}"#)),
        (r#"semver.compare("v1.2.0", "1.10.0")"#, json!(-1)),
        (r#"urlquery.encode("a b~*")"#, json!("a+b~%2A")),
        ("array.flatten([1, [2, [3]]])", json!([1, 2, [3]])),
        (r#"crypto.sha256("abc")"#, json!("ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad")),
        (r#"crypto.hmac.md5("what do ya want for nothing?", "Jefe")"#, json!("750c783e6ab0b503eaa86e310a5db738")),
        (r#"net.cidr_merge(["10.0.0.0/25", "10.0.0.128/25"])"#, json!(["10.0.0.0/24"])),
        (r#"net.cidr_contains("10.0.0.0/8", "10.1.2.3")"#, json!(true)),
        (r#"net.cidr_intersects("10.0.0.0/8", "11.0.0.0/8")"#, json!(false)),
    ] {
        assert_eq!(value(&format!("x := {expression}")), Some(expected), "{expression}");
    }
    let body = Source::rego("import future.keywords.not\ntags if not { input.a | input.b }");
    assert_eq!(tags(&body, "{}").unwrap(), ["true"]);
    assert_eq!(value("array.flatten([[1]], x)"), Some(json!([1])));
}

#[test]
fn a_token_verifies_only_with_its_key_algorithm_and_claims() {
    let signed = |header: Value| {
        let claims = json!({"aud": "shop", "exp": 2_000_000_000});
        format!(r#"body := concat(".", [base64url.encode_no_pad(`{header}`), base64url.encode_no_pad(`{claims}`)])"#)
    };
    let verify = |header: Value, signature: &str, constraints: &str| {
        let token = format!(r#"concat(".", [body, "{signature}"])"#);
        value(&format!("{}; [x, _, _] := io.jwt.decode_verify({token}, {constraints})", signed(header)))
    };
    let hs256 = json!({"alg": "HS256"});
    let signature = "KQqATWOE8Nj5N500di0FKv2zUPZPMbyDK4AIA_NkP7M";
    assert_eq!(verify(hs256.clone(), signature, r#"{"secret": "k", "aud": "shop", "time": 1e18}"#), Some(json!(true)));
    for wrong in
        [r#"{"secret": "x", "aud": "shop"}"#, r#"{"secret": "k"}"#, r#"{"secret": "k", "aud": "shop", "time": 2e18}"#]
    {
        assert_eq!(verify(hs256.clone(), signature, wrong), Some(json!(false)), "{wrong}");
    }
    assert_eq!(verify(json!({"alg": "none"}), "", r#"{"secret": "k", "aud": "shop"}"#), None);
}

#[test]
fn what_would_answer_wrongly_is_refused_at_its_place() {
    for (text, words, column) in [
        ("tags if { false; http.send({}) }", "`http.send` is not supported", 18),
        ("tags if startswith(\"a\")", "takes 2 argument(s), but is given 1", 9),
        ("tags if { total := 1; totl > 5 }", "did you mean `total`?", 23),
        ("tags := f(1); f(_) := tags", "tags → f → tags", 15),
        ("tags { true }", "use --v0-compatible", 6),
        ("tags if {\tcont(\"é\") }", "did you mean `count`?", 11),
    ] {
        let error = SANDBOX.load(&Source::rego(text)).unwrap_err();
        let place = error.place.as_ref().unwrap();
        assert!(error.message.contains(words), "{error}");
        assert_eq!(
            (error.kind, place.line.unwrap(), place.column.unwrap()),
            (ErrorKind::Compile, 1, column),
            "{error}"
        );
    }
}

#[test]
fn a_conflict_in_a_definition_for_other_input_does_not_matter() {
    let source = Source::rego(
        "f(_) := x if some x in [1, 2]\ntags contains \"a\" if { f(1); input.kind == \"a\"; input.n > 0 }",
    );
    for scope in [r#"{"kind": "b", "n": 1}"#, r#"{"kind": "a"}"#] {
        assert_eq!(tags(&source, scope).unwrap(), [""; 0]);
    }
    assert_eq!(tags(&source, r#"{"kind": "a", "n": 0}"#).unwrap_err().kind, ErrorKind::Exception);
}

/// c5d7135 ran these, and each value is the one that it gave.
#[test]
fn rules_that_opa_would_refuse_and_a_release_ran_still_run() {
    for (text, expected) in [
        ("package p\nother := 1\ntags := data", r#"{"limit":5}"#),
        ("tags := object.get(data, \"limit\", 1)", "5"),
        ("tags := [name | some name, _ in data]", r#"["limit"]"#),
        ("package p\nchosen := data[input]\ntags := chosen", "5"),
        ("package p\nlimit := 9\ntags := data.p[input]", "9"),
        ("f(0) := 1\nf(n) := n * f(n - 1) if n > 0\ntags := f(3)", "6"),
        ("tags := count (input)\na := b\nb := a", "5"),
    ] {
        let value = SANDBOX.load(&Source::rego(text)).unwrap().value(&Call::new(r#""limit""#).data(r#"{"limit": 5}"#));
        assert_eq!(value.outcome.unwrap().unwrap(), expected, "{text}");
    }
}

#[test]
fn a_failing_builtin_is_undefined_unless_strict() {
    for text in ["tags := [lower(input)]", "tags := [trim_space(input)]"] {
        assert_eq!(tags(&Source::rego(text), "1").unwrap(), [""; 0]);
        assert_eq!(tags(&Source::rego(text).strict(true), "1").unwrap_err().kind, ErrorKind::Exception);
    }
}

#[test]
fn data_cannot_answer_in_a_rules_place() {
    let rule = SANDBOX.load(&Source::rego("package gate\ntags := [\"deny\"] if input.bad")).unwrap();
    let error = rule.tags(&Call::new("{}").data(r#"{"gate": {"tags": ["allow"]}}"#)).outcome.unwrap_err();
    assert_eq!(error.message, "`data` has a value where the rule `data.gate.tags` is");
}

#[test]
fn sets_are_sorted_prints_are_logged_and_lines_may_be_long() {
    let text = format!("tags contains t if {{ print(\"n\", 1); some t in [\"b\", \"a\"]; {:?} }}", "x".repeat(5_000));
    let evaluation = SANDBOX.load(&Source::rego(&text)).unwrap().tags(&Call::new("{}"));
    assert_eq!(
        (evaluation.outcome.unwrap(), evaluation.logs),
        (vec!["a".to_owned(), "b".to_owned()], vec!["n 1".to_owned()])
    );
}

#[test]
fn possible_tags_are_read_from_the_syntax_or_unknown() {
    for (text, expected) in [
        ("default tags := [\"a\"]\ntags := [\"b\"] if input.b\nelse := \"c\" if input.c", Some("a b c")),
        ("tags contains \"a\" if input.a\ntags contains \"b\"", Some("a b")),
        ("default tags := false\ntags if input.a", Some("false true")),
        ("tags contains t if some t in input.list", None),
    ] {
        let possible = SANDBOX.load(&Source::rego(text)).unwrap().possible_tags();
        assert_eq!(possible.map(|tags| tags.join(" ")).as_deref(), expected, "{text}");
    }
}
