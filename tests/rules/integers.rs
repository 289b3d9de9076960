//! In JavaScript, an integer beyond 2^53 keeps its digits, or the rule fails.

use crate::support::{Output, Scratch, in_stock_wasmtime};

const SCOPE: &str = r#"{"a": 9007199254740993, "b": 9007199254740992, "small": 9007199254740991,
  "deep": [{"id": -123456789012345678901234567890}], "text": "{\"id\": 9007199254740993}", "fraction": 1e300,
  "decimal": 9007199254740993.00}"#;

fn value_of(code: &str) -> Output {
    let scratch = Scratch::new();
    scratch.write("rule.js", code).write("scope.json", SCOPE).write("data.json", r#"{"allowed": [9007199254740993]}"#);
    scratch.run("eval rule.js --scope scope.json --data data.json --value")
}

#[test]
fn a_long_integer_keeps_its_digits_by_every_way_in_and_out() {
    for (code, wanted) in [
        ("[input.a === input.b, input.a == input.b, input.a > input.b]", "[false,false,true]"),
        ("[data.allowed.includes(input.a), data.allowed.includes(input.b)]", "[true,false]"),
        ("[input.a === 9007199254740993n, input.a > 1e15, input.a < 1e18]", "[true,true,true]"),
        ("[input.decimal === input.a, input.decimal == input.b]", "[true,false]"),
        ("[typeof input.a, typeof input.small, typeof input.fraction]", r#"["bigint","number","number"]"#),
        ("[input.deep, input.a + 1n]", r#"[[{"id":-123456789012345678901234567890}],9007199254740994]"#),
        (
            "[`${input.a}`, JSON.stringify(input.deep)]",
            r#"["9007199254740993","[{\"id\":-123456789012345678901234567890}]"]"#,
        ),
        ("JSON.parse(input.text).id === input.a", "true"),
        (r#"JSON.parse('{"id": 1, "id": 9007199254740993, "lone": "\ud800"}').id"#, "9007199254740993"),
        ("JSON.parse(input.text, (_, own) => own)", r#"{"id":9007199254740993}"#),
        ("JSON.parse(JSON.stringify(input)).a === input.a && structuredClone(input).a === input.a", "true"),
        ("export default (input) => ({ id: input.a })", r#"{"id":9007199254740993}"#),
    ] {
        assert_eq!(value_of(code).expect(0, &[]).json().to_string(), wanted, "{code}");
    }
}

#[test]
fn what_would_round_it_fails() {
    for code in ["input.a * 1.5", "Math.max(input.a, 0)"] {
        value_of(code).expect(1, &["error[exception]"]);
    }
    for code in ["input.a === 9007199254740993", "[9_007_199_254_740_993].includes(input.a)", "input.a !== 1e18"] {
        value_of(code).expect(1, &["error[compile]", "2^53", "rule.js:1:"]);
    }
}

#[test]
fn a_package_keeps_them_in_any_wasmtime() {
    let scratch = Scratch::new();
    scratch
        .write("rule.js", "input.a === input.b ? 'same' : String(input.a)")
        .run("build rule.js -o rule.wasm")
        .expect(0, &[]);
    let tags = in_stock_wasmtime(&scratch.path("rule.wasm"), &[(SCOPE.to_owned(), "{}".to_owned())]);
    assert!(tags[0].contains("9007199254740993"), "{tags:?}");
}
