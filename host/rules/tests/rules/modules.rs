//! Modules that come as text, and so import nothing.

use std::time::{Duration, SystemTime};

use pointsman_rules::{Call, ErrorKind, Source};

use crate::{PLAIN, SANDBOX, js, tags};

#[test]
fn the_top_level_runs_once_and_no_call_changes_it() {
    let rule = js("let calls = 0, sum = 0; for (let n = 0; n < 100_000; n++) sum += n; console.log('loaded');
                   export default () => `${++calls} ${sum} ${typeof input}`");
    assert_eq!(rule.load_logs(), ["loaded"]);
    for _ in 0..5 {
        let evaluation = rule.tags(&Call::new("{}"));
        assert!(evaluation.fuel < 50_000 && evaluation.logs.is_empty(), "{evaluation:?}");
        assert_eq!(evaluation.outcome.unwrap(), ["1 4999950000 undefined"]);
    }
}

#[test]
fn a_top_level_that_fails_refuses_the_rule() {
    for (top_level, kind, cause) in [
        ("const at = Date.now()", ErrorKind::Compile, "cannot read the clock"),
        ("const at = new Date()", ErrorKind::Compile, "cannot read the clock"),
        ("try { Date() } catch {}", ErrorKind::Compile, "cannot read the clock"),
        ("new Intl.DateTimeFormat().format()", ErrorKind::Compile, "cannot read the clock"),
        ("await null; Math.random()", ErrorKind::Compile, "cannot read a random number"),
        ("input.total", ErrorKind::Exception, "input is not defined"),
        ("await new Promise(() => {})", ErrorKind::Exception, "never settles"),
        ("import './other.js'", ErrorKind::Compile, "`./other.js` did not come with this rule"),
        ("let x = = 1", ErrorKind::Compile, "rule.js:2:9: SyntaxError"),
        ("const kept = new Uint8Array(2 << 20)", ErrorKind::Memory, "top level leaves in memory"),
        ("for (;;);", ErrorKind::Fuel, "as it was compiled"),
        ("(function deeper() { deeper() })()", ErrorKind::Stack, "as it was compiled"),
    ] {
        let error = SANDBOX.load(&Source::javascript(&format!("export default () => 'a';\n{top_level}"))).unwrap_err();
        assert!(error.kind == kind && error.to_string().contains(cause), "{top_level}: {error:?}");
    }
    for text in ["export default 'a'", "export const rule = () => 'a'"] {
        assert!(SANDBOX.load(&Source::javascript(text)).unwrap_err().message.contains("only if it exports a function"));
    }
}

#[test]
fn a_clock_that_the_top_level_kept_gives_each_calls_own_time() {
    let rule = js("const { now } = Date; export default async () => `${now()} ${new Date().getTime()}`");
    for seconds in [1, 2] {
        let call = Call::new("{}").instant(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds));
        assert_eq!(rule.tags(&call).outcome.unwrap(), [format!("{seconds}000 {seconds}000")]);
    }
}

#[test]
fn an_error_is_placed_at_the_name_that_it_is_about() {
    for (body, line, column) in [
        ("const a = o.x;\nconst b = o.y.x;\nreturn b", 3, 15),
        ("if (\n  o.y.x\n) return 'a'", 3, 7),
        ("return {\n  a: o.y,\n  b: o.y.x,\n}", 4, 10),
        ("const net = (o) =>\n  o.y.x;\nreturn net(o)", 3, 7),
        ("const limits = 1;\nreturn limit", 3, 8),
        ("const a = 1;\nconst { x } = o.y", 3, 1),
    ] {
        let error =
            tags(&Source::javascript(&format!("export default function (o) {{\n{body}\n}}")), "{}").unwrap_err();
        let place = error.place.as_ref().unwrap();
        assert_eq!((place.line.unwrap(), place.column.unwrap()), (line, column), "{body}: {error}");
    }
}

#[test]
fn a_script_may_speak_of_exports() {
    assert_eq!(tags(&Source::javascript("return `\nexport default 1`.trim()"), "{}").unwrap(), ["export default 1"]);
}

#[test]
fn tags_are_read_from_the_functions_returns() {
    for (text, expected) in [
        ("export default (order) => order.a ? ['x', 'y'] : 'z'", Some("x y z")),
        (
            "export default async function (o) { if (o.a) return 'x'; o.b.map(() => { return 'no' }); return 'y' }",
            Some("x y"),
        ),
        (
            "function rule(o) { const tags = []; if (o.a) tags.push('x'); return tags }\nexport { rule as default }",
            Some("x"),
        ),
        ("const above = (limit) => (o) => o.n > limit; export default above(5)", Some("false true")),
        (
            "let tag = 'x'; const set = (o) => { tag = o.a }; export default (o) => { tag = 'y'; set(o); return tag }",
            None,
        ),
        ("export default (tag) => { if (!tag) tag = 'x'; return tag }", None),
        ("export default ((o) => 'x').bind(null)", None),
    ] {
        assert_eq!(js(text).possible_tags().map(|tags| tags.join(" ")).as_deref(), expected, "{text}");
    }
}

#[test]
fn a_function_gets_only_what_it_can_read() {
    let scope = r#"{"a": {"b": 1, "c": 2}, "id": 12345678901234567890}"#;
    let getter = "Object.defineProperty(Object.prototype, 'all', { get() { return Object.keys(this) } })";
    for (text, reads) in [
        ("export default (order) => order.a.b".to_owned(), Some("a.b")),
        ("export default ({ a: { b }, id = 1 }) => [b, id]".to_owned(), Some("a.b id")),
        (
            "const last = (list) => list[Object.keys(list).at(-1)]; export default (o) => last(o.a)".to_owned(),
            Some("a"),
        ),
        ("export default ({ a, ...rest }) => rest".to_owned(), None),
        ("export default function (o) { return arguments[0].id }".to_owned(), None),
        ("export default (o) => eval('o.id')".to_owned(), None),
        ("export default (...all) => all[0].id".to_owned(), None),
        ("export default () => _exact().input.id".to_owned(), None),
        ("export default () => typeof globalThis['_ex' + 'act']".to_owned(), Some("")),
        (format!("{getter}; export default (o) => o.a.all"), Some("a")),
        (format!("export default (o) => {{ {getter}; return o.a.all }}"), Some("a.all")),
        ("export default Function('return function f(o) { return String(f.arguments) }')()".to_owned(), Some("")),
    ] {
        let [fast, plain] = [&SANDBOX, &PLAIN].map(|sandbox| sandbox.load(&Source::javascript(&text)).unwrap());
        let shown = fast.reads().map(|paths| Vec::from_iter(paths.iter().map(|path| path.join("."))).join(" "));
        assert_eq!(shown.as_deref(), reads, "{text}");
        assert_eq!(fast.value(&Call::new(scope)).outcome, plain.value(&Call::new(scope)).outcome, "{text}");
    }
    let exact = js("export default () => _exact().input.id").value(&Call::new(scope)).outcome;
    assert_eq!(exact.unwrap().unwrap(), r#""12345678901234567890""#);
}
