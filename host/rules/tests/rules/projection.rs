//! Projected scopes, against whole ones.

use std::time::Duration;

use fastrand::Rng;
use pointsman_rules::{Call, Source};
use serde_json::{Value, json};

use crate::{PLAIN, SANDBOX, js, sandbox_with};

const DATA: &str = r#"{"key": "b", "maker": "constructor"}"#;

/// Each name, and what it can stand for. A form that names others is not used at the greatest depth.
type Grammar = [(&'static str, &'static [&'static str])];

const SCOPE: &Grammar = &[
    ("scope", &["«object»", "«object»", "«object»", "«object»", "«object»", "«value»"]),
    (
        "object",
        &[
            "{}",
            "{«key»: «value»}",
            r#"{"a": «object», "b": «value», «key»: «value»}"#,
            r#"{ «key» : «value» ,"c":«object», «key»:«value»}"#,
        ],
    ),
    (
        "key",
        &[
            r#""a""#,
            r#""b""#,
            r#""c""#,
            r#""\u0061""#,
            r#""length""#,
            r#""__proto__""#,
            r#""0""#,
            r#""/a/gi""#,
            r#""/a/ig""#,
            r#""\ufffd""#,
            r#""null""#,
        ],
    ),
    (
        "value",
        &["1", "null", r#""b""#, "true", "70000000000000000000001", "-0.0", r#"[1, {"a": 2}]"#, "«object»", "«object»"],
    ),
];

const JAVASCRIPT: &Grammar = &[
    (
        "rule",
        &[
            "const attempt = (f) => { try { return f() } catch (e) { return String(e) } };\n[attempt(() => { «body» }), attempt(() => «path»)]",
        ],
    ),
    (
        "body",
        &[
            "return input.a",
            "return «term»",
            "return «term»",
            "«statement»; return «term»",
            "«statement»; «statement»; return [«term», «path»]",
            "return «global»?.input",
            "return «maker»('return input')()",
        ],
    ),
    (
        "path",
        &["input.a", "input.b", "input«step»", "input«step»«step»", "(input«step»)«step»", "input«step»«step»«step»"],
    ),
    (
        "step",
        &[
            ".a",
            ".a",
            ".b",
            "?.b",
            ".c",
            "['c']",
            "?.['a']",
            ".\\u0061",
            ".length",
            "[0]",
            "['0']",
            "[`b`]",
            "[data.key]",
            "[/a/ig]",
            "[/a/gi]",
            "[null]",
            "['\\ud800']",
            "[0x0]",
            "[0n]",
            "[['a']]",
            ".__proto__",
            ".valueOf()",
            "?.['val' + 'ueOf']()",
        ],
    ),
    (
        "term",
        &[
            "input.b",
            "«path»",
            "«path»",
            "typeof «path»",
            "[«term», «term»]",
            "(«term» ? «term» : «term»)",
            "(«term» ?? «term»)",
            "(«term», «term»)",
            "`${«path»}`",
            "«path» + 1",
            "'b' in «path»",
            "({...«path»})",
            "({[«path»]: 1})",
            "JSON.stringify(«path»)",
            "JSON.stringify(«path», ['a', 'constructor'])",
            "Object.keys(«path» ?? {})",
            "Object.entries(«path» ?? {}).length",
            "«path»?.hasOwnProperty('b')",
            "(«path»?.propertyIsEnumerable)('a')",
            "(0, «path».hasOwnProperty)('a')",
            "«path».hasOwnProperty.call(«path», 'b')",
            "(«path»).hasOwnProperty`a`",
            "new Set(«path»).size",
            "(({a, ...rest}) => [a, rest])(«path»)",
            "(({'b': x = «term», 0: y}) => [x, y])(«path»)",
            "((input) => input.b)(«path»)",
            "(function () { return arguments[0].b })(«path»)",
            "[«path»].map((each) => each?.c)",
        ],
    ),
    (
        "statement",
        &[
            "delete input.b",
            "input.a = «term»",
            "input.a.b = «term»",
            "input.c.f = {}.valueOf; input.b = input.c.f()",
            "input.c.f = function () { return this }; input.b = input.c.f()",
            "input.c = input.a; input.c.b++",
            "for (const key in «path») input.b = key",
            "for (input.a.b of [«term»]);",
            "({b: input.b} = «path»)",
            "({b: input.b, constructor} = () => 1); input.b = constructor('return input')()",
            "with («path») input.b = typeof a",
            "switch («term») { case 1: input.b = «term» }",
            "input.b = 1 <!--input.c\n",
            "Error.prepareStackTrace = (_, frames) => frames[0].«frame»; input.b = new Error().stack",
            "Object.defineProperty(Object.prototype, 'a', {get() { return this }})",
            "({}).__proto__.__defineGetter__('c', {}.valueOf)",
        ],
    ),
    ("frame", &["getFunction()", "getThis()?.input"]),
    (
        "global",
        &[
            "this",
            "globalThis",
            "(function () { return this })()",
            "({ f() { return super.valueOf() } }).f.call()",
            "(({ f }) => f())({ f() { return super.valueOf() } })",
            "(({ f }) => f())({ f() { return (() => super.valueOf())() } })",
            "[0].map(function () { return this })[0]",
            "(0, eval)('this')",
            "(() => { { let eval } return eval('this') })()",
            "_exact()",
            "«maker»('return this')()",
        ],
    ),
    (
        "maker",
        &[
            "Function",
            "«function»«constructor»",
            "«function»«constructor»",
            "constructor«constructor»",
            "(({constructor}) => constructor)(«function»)",
            "(({'constructor': make}) => make)(«function»)",
            "(({[data.maker]: make}) => make)(«function»)",
            "Reflect.get(«function», data.maker)",
            "Object.getOwnPropertyDescriptor(Object.getPrototypeOf(«function»), data.maker).value",
            "(class extends Object {})«constructor»",
        ],
    ),
    ("function", &["(() => 1)", "[].map", "Date", "input.toString", "Object.keys", "_get"]),
    (
        "constructor",
        &[
            ".constructor",
            ".\\u0063onstructor",
            "['constructor']",
            "[`constructor`]",
            "[data.maker]",
            "[['constructor']]",
            "?.constructor",
        ],
    ),
];

const REGO: &Grammar = &[
    (
        "rule",
        &[
            "import input.c as alias\nimport input as whole\nother := input.a.b\nfirst(x) := x.a\nmembers[k] := v if v := input.a[k]\n\
        kind := 1 if input.a.b == 1\nkind := 2 if input.a.b == \"b\"\ndefault kind := 0\n«heads»\ntags := [[x | «body»], [x | «body»]]",
        ],
    ),
    ("heads", &["", "unused := «path»", "nested.deep.rule := input.c.a"]),
    (
        "path",
        &[
            "input.a",
            "input.b",
            "input«step»",
            "input«step»«step»",
            "input«step»«step»«step»",
            "alias«step»",
            "whole«step»",
            "input",
        ],
    ),
    (
        "step",
        &[
            ".a",
            ".a",
            ".b",
            ".c",
            "[\"c\"]",
            "[\"\\u0061\"]",
            "[0]",
            "[\"0\"]",
            "[_]",
            "[data.key]",
            "[null]",
            "[lower(\"A\")]",
            "[input.b]",
        ],
    ),
    (
        "body",
        &[
            "x := input.b",
            "x := «term»",
            "x := «term»",
            "«test»; x := «term»",
            "some x, _ in «path»",
            "walk(«path», x)",
            "x := «term» with input.a.b as 7",
            "x := «term» with input.a as input.c",
            "x := «term» with input as input.c",
            "{\"a\": x} = «path»",
            "[x, _] = «path»",
        ],
    ),
    (
        "term",
        &[
            "other",
            "kind",
            "members",
            "«path»",
            "«path»",
            "count(«path»)",
            "first(«path»)",
            "object.get(«path», \"b\", 0)",
            "object.get(«path», [\"a\", \"b\"], 0)",
            "{\"k\": «path»}.k.a",
            "json.marshal(«path»)",
            "type_name(«path»)",
            "[y | y := «path»]",
        ],
    ),
    (
        "test",
        &[
            "input.a",
            "«path»",
            "not input.a.c",
            "«path» == «path»",
            "«path» != {}",
            "every y in input.a { y != input.b }",
            "1 in «path»",
        ],
    ),
];

fn generate(grammar: &Grammar, name: &str, depth: usize, random: &mut Rng) -> String {
    let (_, forms) = grammar.iter().find(|(own, _)| *own == name).unwrap();
    let allowed: Vec<_> = forms.iter().filter(|form| depth > 0 || !form.contains('«')).collect();
    let parts = random.choice(allowed).unwrap().split(['«', '»']).enumerate();
    let expand = |(at, part): (usize, &str)| {
        if at % 2 == 0 { part.to_owned() } else { generate(grammar, part, depth.saturating_sub(1), random) }
    };
    parts.map(expand).collect()
}

/// `PROJECTION_RULES` asks for a longer run.
fn compare(grammar: &Grammar, source: fn(&str) -> Source, seed: u64) {
    let count = std::env::var("PROJECTION_RULES").map_or(1_000, |count| count.parse().unwrap());
    let mut random = Rng::with_seed(seed);
    let mut projected = 0;
    for _ in 0..count {
        let text = generate(grammar, "rule", 6, &mut random);
        let [Ok(fast), Ok(plain)] = [&SANDBOX, &PLAIN].map(|sandbox| sandbox.load(&source(&text))) else { continue };
        projected += usize::from(fast.reads().is_some());
        for _ in 0..5 {
            let scope = generate(SCOPE, "scope", 7, &mut random);
            let call = Call::new(&scope).data(DATA);
            assert_eq!(fast.value(&call).outcome, plain.value(&call).outcome, "{text}\n{scope}");
        }
    }
    assert!(projected > count / 8, "only {projected} rules were projected, so little was tested");
}

#[test]
fn no_script_can_tell_that_its_scope_was_cut() {
    compare(JAVASCRIPT, Source::javascript, 3);
}

#[test]
fn no_module_can_tell_that_its_scope_was_cut() {
    let as_module = |script: &str| {
        let (helper, result) = script.split_once('\n').unwrap();
        Source::javascript(&format!("{helper}\nexport default function (input, data) {{ return {result} }}"))
    };
    compare(JAVASCRIPT, as_module, 5);
}

#[test]
fn no_policy_can_tell_that_its_scope_was_cut() {
    compare(REGO, Source::rego, 4);
}

/// What the analysis takes on trust of the engine. It is asked which names it allows, so the two cannot drift apart.
#[test]
fn no_allowed_name_leads_to_the_global_object_or_makes_code() {
    let roomy = sandbox_with(|options| {
        options.limits.fuel = Some(10_000_000_000);
        options.limits.timeout = Some(Duration::from_secs(100));
    });
    let value = |script: &str, data: Value| -> Value {
        roomy
            .load(&Source::javascript(script))
            .unwrap()
            .value(&Call::new("{}").data(&data.to_string()))
            .outcome
            .unwrap()
            .unwrap()
            .parse()
            .unwrap()
    };
    let allowed = |names: Value, usage: fn(&Value) -> String| -> Value {
        names
            .as_array()
            .unwrap()
            .iter()
            .filter(|name| js(&format!("input.a; {}", usage(name))).reads().is_some())
            .cloned()
            .collect()
    };
    let walk = "
        const names = (value) => (value === null ? [] : [...Object.getOwnPropertyNames(value), ...names(Object.getPrototypeOf(value))]);
        const made = [{}, [], '', 1, 1n, true, /a/, /(?<a>a)/d.exec('a'), () => 1, function () {}, async () => 1, function* () {}, async function* () {},
            (async () => 1)(), (function* () {})(), (async function* () {})(), (function () { return arguments })(), new Error(), new Map().keys(),
            new Set().keys(), [].keys(), [].keys().map(String), 'a'.matchAll(/a/g), Object.keys, Object.values, Object.entries, Object.hasOwn];
        const globals = data.globals ?? names(globalThis);
        const seen = new Set([...made, ...globals.map((name) => globalThis[name])].map(Object));
        const allowed = data.members && new Set(data.members);
        const met = new Set();
        for (const value of seen) {
            for (const name of names(value).filter((name) => allowed?.has(name) ?? true)) {
                met.add(name);
                try { const inner = value[name]; if (Object(inner) === inner) seen.add(inner) } catch {}
            }
        }
        const open = [globalThis, eval, _exact, Reflect, Object, ...made.filter((each) => typeof each === 'function').map((each) => each.constructor)];
        ({ globals, members: [...met], reached: open.filter((each) => seen.has(each)).length })";
    let all = value(walk, json!({}));
    assert!(all["reached"].as_u64() > Some(5));
    let globals = allowed(all["globals"].clone(), |name| format!("typeof {}", name.as_str().unwrap()));
    let members = allowed(all["members"].clone(), |name| format!("data[{name}]"));
    assert!(globals.as_array().unwrap().len() >= 30 && members.as_array().unwrap().len() > 300);
    assert_eq!(value(walk, json!({"globals": globals, "members": members}))["reached"], 0);
}

#[test]
fn what_a_rule_does_not_read_costs_no_fuel_but_is_still_checked() {
    let small = json!({"a": {"b": "x"}}).to_string();
    let large = json!({"rest": vec![1; 5_000], "a": {"b": "x", "c": vec![1; 5_000]}}).to_string();
    for source in [Source::javascript("input.a.b.toLowerCase()"), Source::rego("tags := lower(input.a.b)")] {
        let [fast, plain] = [&SANDBOX, &PLAIN].map(|sandbox| sandbox.load(&source).unwrap());
        assert_eq!(fast.tags(&Call::new(&large)), fast.tags(&Call::new(&small)));
        for unread in ["[1,]", "01", "1e999", "1e-999", r#""\ud800""#, r#"{"\udc00": 1}"#, "\"\t\"", r#""\x""#] {
            let scope = format!(r#"{{"a": {{"b": "x"}}, "rest": {unread}}}"#);
            assert_eq!(fast.tags(&Call::new(&scope)).outcome, plain.tags(&Call::new(&scope)).outcome, "{unread}");
        }
        assert!(
            fast.tags(&Call::new(r#"{"a": {"b": "x"}, "rest": [1,]}"#))
                .outcome
                .unwrap_err()
                .message
                .contains("is not JSON")
        );
    }
}
