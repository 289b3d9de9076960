//! `explain`, on a terminal and in Chromium.

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Output, Scratch, repository, venv};

const HOSTILE: &str = "</td></svg><script>alert(1)</script><img src=x>\"'&lt;";

fn recorded(context: &Value) -> Scratch {
    let scratch = Scratch::new();
    let rule =
        "console.log('for', input.name); _get('$.rate'); input.total > data.limit && !input.vip ? 'review' : 'ship'";
    let gate =
        Node::contract("gate", Logic::javascript(rule).data("limit", 500)).title("Large order?").scope("$.order");
    scratch.write_flow([
        gate.key("tags").on("review", "risk").on("ship", "ship"),
        Node::extrinsic("risk", Extrinsic::new("svc.risk")).title("Fraud risk").scope("$.order").to("broken"),
        Node::code("broken", Logic::javascript("throw new Error(input.order.name)")).title(HOSTILE),
        Node::void("ship").title("Ship"),
    ]);
    scratch.write("mocks.json", json!({"services": {"svc.risk": {"json": {"total": 901, HOSTILE: HOSTILE}}}}));
    scratch.write("context.json", context);
    scratch.run("run flow.json --context context.json --mock mocks.json --record runs.jsonl").expect(1, &[]);
    scratch
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_tells(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(words(text).contains(part), "no `{part}` in:\n{text}"));
}

#[test]
fn each_decision_shows_what_it_was_given_and_what_came_of_it() {
    let scratch = recorded(&json!({"rate": 1.5, "order": {"name": "Ada\u{1b}[2J", "total": "900", "lines": [null]}}));
    let told = scratch.run("explain runs.jsonl").expect(0, &[]).out;
    let fuel = &scratch.read("runs.jsonl").parse::<Value>().unwrap()["outcome"]["fuel"];
    let shown = told.lines().filter_map(|line| words(line).strip_prefix("fuel ")?.parse::<u64>().ok());
    assert_eq!(fuel, shown.sum::<u64>());
    assert_tells(
        &told,
        &[
            r#"input.total string "900""#,
            "input.lines[0] null null",
            r#"_get("$.rate") number 1.5 data.limit number 500"#,
            "log for Ada\\u{1b}[2J tags [review] taken Fraud risk on [review] pruned Ship on [ship]",
            r#"changed $.order.tags: nothing → ["review"] Fraud risk"#,
            r#"changed $.order.total: "900" → 901"#,
            "error exception:",
        ],
    );
    assert!(!told.contains('\u{1b}'));
}

#[test]
fn what_a_rule_reads_comes_first_in_a_large_scope() {
    let scratch = Scratch::new();
    scratch.write_flow([Node::contract("gate", Logic::javascript("input.z.total > input.limti"))]);
    scratch.write("context.json", json!({"a": Vec::from_iter(0..100), "z": {"total": 900}}));
    scratch.run("run flow.json --context context.json --record runs.jsonl").expect(0, &[]);
    let told = scratch.run("explain runs.jsonl").expect(0, &[]).out;
    assert_tells(&told, &["given input.limti missing input.z.total number 900 input.a[0]", "78 more", "tags [false]"]);
    assert_tells(&scratch.run("explain runs.jsonl --full").out, &["input.a[99] number 99 fuel"]);
}

#[test]
fn the_page_lights_the_route_and_a_click_shows_a_node() {
    assert!(std::env::var_os("CHROMIUM").is_some(), "CHROMIUM is not set: run the tests with `make test`");
    let scratch = recorded(&json!({"order": {"name": HOSTILE, "total": 900}}));
    let pid = scratch.read("runs.jsonl").parse::<Value>().unwrap()["pid"].to_string();
    scratch.write(
        "runs.jsonl",
        scratch.read("runs.jsonl").replace(&pid, &json!(format!("</title>{HOSTILE}")).to_string()),
    );
    scratch.run("explain runs.jsonl -o run.html").expect(0, &[]);

    let mut browser = venv("python");
    browser.arg(repository("tests/peers/browser.py")).arg(scratch.path("run.html"));
    let page = Output::of(browser.args(["Large order?", "Fraud risk", "Ship", "alert(1)"])).expect(0, &[]).json();
    let seen = |title: &str| page["seen"][title].as_str().unwrap();
    assert_tells(seen("first"), &["Large order? [review] Fraud risk", &format!("{HOSTILE} failed")]);
    assert_tells(
        seen("Large order?"),
        &["input.total number 900", &format!("log for {HOSTILE}"), "pruned Ship", "fuel"],
    );
    assert_tells(seen("Fraud risk"), &["asked svc.risk", "$.order.total: 900 → 901"]);
    assert_tells(seen("Ship"), &["did not get here"]);
    assert_tells(seen("alert(1)"), &[&format!("Error: {HOSTILE}")]);
    assert!(
        ["first", "Fraud risk", "Ship"]
            .iter()
            .all(|title| !seen(title).contains("pruned Ship") && !seen(title).contains("data.limit"))
    );

    let fills = ["Large order?", "Fraud risk", "Ship", HOSTILE].map(|title| page["fills"][title].as_str().unwrap());
    assert_eq!(fills, ["#dcfce7", "#dcfce7", "#ffffff", "#fee2e2"]);
    assert_eq!((&page["title"], &page["requests"]), (&json!(format!("Run </title>{HOSTILE} of main")), &json!(1)));
    assert!(page["elements"].as_array().unwrap().iter().all(|name| name != "script" && name != "img"), "{page}");
}
