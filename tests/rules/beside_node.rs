//! The same modules in Node and in Pointsman, on generated scopes. `NODE_CASES=20` makes that many times more of them.

use std::process::Command;

use serde_json::Value;

use crate::support::{Output, Scratch};

fn compare(rule: &str, count: usize) {
    let count = count * std::env::var("NODE_CASES").map_or(1, |times| times.parse().unwrap());
    let scratch = Scratch::with_copy_of("tests/beside-node").with_npm_packages();
    let mut node = Command::new("node");
    node.args(["answer.mjs", rule, &count.to_string()])
        .env("TZ", "UTC")
        .env("LC_ALL", "en_US")
        .current_dir(scratch.path(""));
    let wanted = Output::of(&mut node).expect(0, &[]).out;
    scratch.run(&format!("build {rule} -o rule.wasm")).expect(0, &[]);
    let given = scratch.run("eval rule.wasm --each scopes.jsonl --value").out;

    let parse = |line: &str| line.parse::<Value>().unwrap();
    let scopes = scratch.read("scopes.jsonl");
    let differences: Vec<_> = (scopes.lines().zip(wanted.lines().zip(given.lines())))
        .filter(|(_, (wanted, given))| parse(wanted) != parse(given))
        .map(|(scope, (wanted, given))| format!("{scope}\nNode: {wanted}\nours: {given}"))
        .collect();
    assert!(
        differences.is_empty(),
        "{} differ, such as\n{}",
        differences.len(),
        differences[..differences.len().min(5)].join("\n")
    );
    assert_eq!([wanted.lines().count(), given.lines().count()], [count; 2]);
}

#[test]
fn every_zone_has_nodes_offsets_and_names_around_its_changes_of_clock() {
    compare("zones.mjs", 2_000);
}

#[test]
fn options_give_nodes_layouts() {
    compare("layouts.mjs", 3_000);
}

#[test]
fn numbers_are_shown_and_texts_ordered_as_in_node() {
    compare("numbers-and-order.mjs", 3_000);
}

#[test]
fn luxon_dayjs_and_date_fns_answer_as_in_node() {
    compare("date-packages.mjs", 430);
}

#[test]
fn zod_big_decimal_lodash_and_json_logic_answer_as_in_node() {
    compare("order-packages.mjs", 200);
}

#[test]
fn urls_base64_and_clones_are_as_in_node() {
    compare("web.mjs", 2_000);
}
