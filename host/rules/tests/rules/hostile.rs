use pointsman_rules::{Call, ErrorKind};

use crate::{SANDBOX, component};

#[track_caller]
fn assert_refused(bytes: &[u8], kind: ErrorKind, words: &str) {
    let error = SANDBOX.load_package(bytes).and_then(|rule| rule.tags(&Call::new("{}")).outcome).unwrap_err();
    assert_eq!(error.kind, kind, "{error}");
    assert!(error.message.contains(words), "{error}");
}

fn wat(text: &str) -> Vec<u8> {
    wat::parse_str(text).unwrap()
}

#[test]
fn spinning_and_recursing() {
    assert_refused(
        &component("(func $spin (loop (br 0))) (start $spin)", "(i32.const 0)"),
        ErrorKind::Fuel,
        "Limits::fuel",
    );
    assert_refused(&component("", "(loop (br 0)) (i32.const 0)"), ErrorKind::Fuel, "Limits::fuel");
    assert_refused(&component("(func $f (call $f))", "(call $f) (i32.const 0)"), ErrorKind::Stack, "Limits::stack");
    assert_refused(&component("", "unreachable"), ErrorKind::Trap, "unreachable");
    assert_refused(&component("", "(i32.load (i32.const -8))"), ErrorKind::Trap, "out of bounds");
}

#[test]
fn huge_or_many_memories_and_tables() {
    let with = |items: &str| component(items, "(i32.const 0)");
    assert_refused(&with("(memory 65536)"), ErrorKind::Memory, "Limits::memory");
    assert_refused(&with(&"(memory 400)".repeat(3)), ErrorKind::Memory, "Limits::memory");
    assert_refused(&with(&"(memory 1)".repeat(50)), ErrorKind::Component, "memories");
    assert_refused(&with("(table 5000000 funcref)"), ErrorKind::Component, "table");
    assert_refused(&with(&"(table 1 funcref)".repeat(50)), ErrorKind::Component, "tables");
    assert_refused(&component("", "(memory.grow (i32.const 2000))"), ErrorKind::Memory, "Limits::memory");
    assert_refused(
        &component("(table 1 funcref)", "(table.grow (ref.null func) (i32.const 9000000))"),
        ErrorKind::Memory,
        "table",
    );
}

#[test]
fn a_gigantic_result() {
    // A million strings that are all the same mebibyte: a terabyte, from 10 MiB of memory.
    let aliases = r#"(drop (memory.grow (i32.const 160)))
        (loop (i64.store offset=8 (local.get $i) (i64.const 0x0010000000800010))
              (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 8))) (i32.const 8000000))))
        (i64.store (i32.const 0) (i64.const 0x000f424000000008))
        (i32.const 0)"#;
    assert_refused(&component("", aliases), ErrorKind::Limit, "Limits::memory");
    let beyond_memory = r#"(data (i32.const 0) "\08\00\00\00\ff\ff\ff\0f")"#;
    assert_refused(&component(beyond_memory, "(i32.const 0)"), ErrorKind::Trap, "out of bounds");
}

#[test]
fn a_tag_that_is_not_utf_8() {
    let data = r#"(data (i32.const 0) "\08\00\00\00\01\00\00\00\10\00\00\00\02\00\00\00\ff\fe")"#;
    assert_refused(&component(data, "(i32.const 0)"), ErrorKind::Trap, "utf-8");
}

#[test]
fn what_is_not_a_rule() {
    assert_refused(b"hello", ErrorKind::Component, "not a WebAssembly component");
    assert_refused(&wat("(module)"), ErrorKind::Component, "core module");
    assert_refused(&wat("(component)"), ErrorKind::Component, "does not export `evaluate");
    let wrong_type = r#"(component (core module (func (export "f"))) (core instance (instantiate 0))
        (func (export "evaluate") (canon lift (core func 0 "f"))))"#;
    assert_refused(&wat(wrong_type), ErrorKind::Component, "does not export `evaluate");
    assert_refused(
        &wat(r#"(component (import "acme:net/fetch" (instance)))"#),
        ErrorKind::Component,
        "`acme:net/fetch` is refused",
    );
    assert_refused(
        &wat(r#"(component (import "pointsman:rule/host@0.1.0" (instance)))"#),
        ErrorKind::Component,
        "is refused",
    );
    assert_refused(&vec![0; 33 << 20], ErrorKind::Limit, "Limits::component");
}

#[test]
fn every_truncation_is_an_error() {
    let whole = component("", "(i32.const 0)");
    let exports_end = whole.windows(8).rposition(|window| window == b"evaluate").unwrap();
    for length in 0..exports_end {
        assert_eq!(SANDBOX.load_package(&whole[..length]).unwrap_err().kind, ErrorKind::Component, "{length}");
    }
}
