use std::time::Duration;

use pointsman_rules::{Call, Ceilings, ErrorKind, Limits, Source};

use crate::{SANDBOX, js, sandbox_with, tags};

#[track_caller]
fn assert_refused(change: fn(&mut Limits), source: &str, scope: &str, kind: ErrorKind, words: &str) {
    let sandbox = sandbox_with(|options| change(&mut options.limits));
    let error =
        sandbox.load(&Source::javascript(source)).and_then(|rule| rule.tags(&Call::new(scope)).outcome).unwrap_err();
    assert_eq!(error.kind, kind, "{error}");
    assert!(error.message.contains(words), "{error}");
    let next = sandbox.load(&Source::javascript("'ok'")).unwrap();
    assert_eq!(next.tags(&Call::new("{}")).outcome.unwrap(), ["ok"]);
}

#[test]
fn no_rule_can_catch_a_limit_and_the_next_call_works() {
    let caught = |body: &str| format!("try {{ {body} }} catch {{ 'caught' }} finally {{ 'finally' }}");
    assert_refused(
        |limits| limits.fuel = Some(99_999),
        &caught("for (;;);"),
        "{}",
        ErrorKind::Fuel,
        "99999 (Limits::fuel)",
    );
    assert_refused(|_| (), &caught("new ArrayBuffer(2 ** 27)"), "{}", ErrorKind::Memory, "64.0 MiB (Limits::memory)");
    assert_refused(|_| (), &caught("new ArrayBuffer(2 ** 31 - 1)"), "{}", ErrorKind::Memory, "Limits::memory");
    assert_refused(|_| (), &caught("(function f() { f() })()"), "{}", ErrorKind::Stack, "Limits::stack");
    assert_refused(
        |limits| limits.stack = 32 << 20,
        &caught("(function f() { f() })()"),
        "{}",
        ErrorKind::Stack,
        "engine's",
    );
    assert_refused(|_| (), &caught("JSON.parse('['.repeat(1e5))"), "{}", ErrorKind::Stack, "Limits::stack");
    let slow = |limits: &mut Limits| (limits.fuel, limits.timeout) = (Some(u64::MAX), Some(Duration::from_millis(300)));
    assert_refused(slow, &caught("for (;;);"), "{}", ErrorKind::Timeout, "300ms (Limits::timeout)");
}

#[test]
fn sizes_are_limited_by_name() {
    assert_refused(|limits| limits.input = 8, "'a'", r#"{"a": 1234}"#, ErrorKind::Limit, "8 B (Limits::input)");
    assert_refused(|limits| limits.source = 4, "'abcd'", "{}", ErrorKind::Limit, "Limits::source");
    assert_refused(|_| (), "Array(257).fill('a')", "{}", ErrorKind::Limit, "256 (Limits::tags)");
    assert_refused(|_| (), "'a'.repeat(257)", "{}", ErrorKind::Limit, "Limits::tag_size");
    assert_refused(|_| (), "'a'", "{'a': 1}", ErrorKind::Input, "line 1 column 2");
    assert_eq!(js("Array(256).fill('a'.repeat(256))").tags(&Call::new("{}")).outcome.unwrap().len(), 256);
}

#[test]
fn a_scope_may_nest_128_levels_and_no_more() {
    let nested = |levels| format!("{}\"[[[\"{}", "[".repeat(levels), "]".repeat(levels));
    for source in [Source::javascript("input"), Source::rego("tags := input")] {
        let rule = SANDBOX.load(&source).unwrap();
        assert_eq!(rule.value(&Call::new(&nested(128))).outcome, Ok(Some(nested(128))));
        assert_eq!(rule.value(&Call::new(&nested(129))).outcome.unwrap_err().kind, ErrorKind::Limit);
    }
}

#[test]
fn a_thousand_calls_deep_is_within_the_limit() {
    assert_eq!(
        js("const f = n => n && 1 + f(n - 1); String(f(1200))").tags(&Call::new("{}")).outcome.unwrap(),
        ["1200"]
    );
}

#[test]
fn a_ceiling_is_exact_and_only_lowers() {
    let under = |fuel| {
        let mut ceilings = Ceilings::default();
        ceilings.fuel = Some(fuel);
        Call::new("{}").ceilings(ceilings)
    };
    let rule = js("'a'");
    let needed = rule.tags(&Call::new("{}")).fuel;
    assert!(rule.tags(&under(needed)).outcome.is_ok());
    assert_eq!(rule.tags(&under(needed - 1)).outcome.unwrap_err().kind, ErrorKind::Fuel);
    assert_eq!(js("for (;;);").tags(&under(u64::MAX)).fuel, 100_004_000);
}

#[test]
fn a_large_scope_does_not_starve_a_small_rule() {
    let scope =
        format!(r#"{{"tag": "a", "lines": [{}0]}}"#, r#"{"sku": "abc", "n": 1.5, "on": [1, 2]},"#.repeat(50_000));
    for source in [Source::javascript("input.tag"), Source::rego("tags := input.tag")] {
        assert_eq!(tags(&source, &scope).unwrap(), ["a"]);
    }
}

#[test]
fn logs_survive_a_trap_and_are_cut_with_a_note() {
    let logs = js("for (;;) console.log('x'.repeat(999))").tags(&Call::new("{}")).logs;
    assert_eq!(logs.len(), 67);
    assert_eq!(logs[66], "(the log was cut at its limit of 64.0 KiB, Limits::logs)");
}
