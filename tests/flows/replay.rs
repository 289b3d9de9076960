//! Records, and what `replay` makes of them.

use pointsman::document::{Extrinsic, Logic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{Output, Scratch, repository};

fn gate(limit: u32) -> Node {
    let rule = Logic::javascript(&format!("input.total > {limit} ? 'review' : 'ship'"));
    Node::contract("gate", rule).on("review", "review").on("ship", "ship")
}

fn with_ends(nodes: impl IntoIterator<Item = Node>) -> impl Iterator<Item = Node> {
    nodes.into_iter().chain([Node::void("review"), Node::void("ship")])
}

fn record_totals(scratch: &Scratch, totals: &[u32], arguments: &str) {
    for total in totals {
        scratch.write("context.json", json!({"total": total}));
        scratch.run(&format!("run flow.json --context context.json --record runs.jsonl {arguments}")).expect(0, &[]);
    }
}

fn replay(scratch: &Scratch, arguments: &str, status: i32) -> Value {
    scratch.run(&format!("replay runs.jsonl --json {arguments}")).expect(status, &[]).json()
}

fn lines_of(group: &Value) -> Vec<u64> {
    group["examples"].as_array().unwrap().iter().map(|example| example["line"].as_u64().unwrap()).collect()
}

#[test]
fn a_changed_limit_shows_which_runs_it_reroutes() {
    let scratch = Scratch::new();
    scratch.write_flow(with_ends([gate(500)]));
    scratch.run("run flow.json").expect(0, &[]);
    assert!(!scratch.path("pointsman-rules").exists());
    record_totals(&scratch, &[100, 600, 700, 800, 900, 2000], "");
    assert_eq!(std::fs::read_dir(scratch.path("pointsman-rules")).unwrap().count(), 1);

    scratch.write_flow(with_ends([gate(1000)]));
    scratch.run("replay runs.jsonl").expect(0, &["6 replayed: 6 the same"]);
    let report = replay(&scratch, "--with flow.json", 1);
    assert_eq!([&report["counts"]["same"], &report["counts"]["route_changed"]], [2, 4]);
    let [group] = &report["route_changed"].as_array().unwrap()[..] else { panic!("{report}") };
    let told = json!([group["node"], group["old"]["tags"], group["new"]["tags"], group["new"]["to"], group["runs"]]);
    assert_eq!((told, lines_of(group)), (json!(["gate", ["review"], ["ship"], ["ship"], 4]), vec![2, 3, 4]));
    assert_eq!(replay(&scratch, "--with flow.json --jobs 1", 1), report);
    let words = ["4  in main, `gate`: was [review] to review; now [ship] to ship", "runs.jsonl:2", r#"{"total":600}"#];
    scratch.run("replay runs.jsonl --with flow.json").expect(1, &words);

    assert_eq!(replay(&scratch, "--with flow.json --where total=2000", 0)["counts"]["replayed"], 1);
    assert_eq!(replay(&scratch, "--since 1h", 0)["counts"]["replayed"], 6);
    scratch.run("replay runs.jsonl --until 2001-01-01").expect(2, &["no record that matches"]);
}

#[test]
fn a_rule_in_any_form_can_be_the_change() {
    let scratch = Scratch::new();
    scratch
        .write("limit.js", "input.total > 500 ? 'review' : 'ship'")
        .run("build limit.js -o limit.wasm")
        .expect(0, &[]);
    scratch.write_flow(with_ends([Node::contract("gate", Logic::package("limit.wasm"))
        .on("review", "review")
        .on("ship", "ship")]));
    record_totals(&scratch, &[100, 600], "");

    scratch.write("limit.js", "'ship'").run("build limit.js -o limit.wasm").expect(0, &[]);
    scratch.write("gate.rego", "tags := [\"ship\"]").write("other.js", "'ship'");
    assert_eq!(replay(&scratch, "", 0)["counts"]["same"], 2);
    for change in ["limit.js", "limit.wasm", "gate.rego", "gate=other.js", "main:gate=limit.wasm", "flow.json"] {
        assert_eq!(lines_of(&replay(&scratch, &format!("--with {change}"), 1)["route_changed"][0]), [2], "{change}");
    }
    scratch.run("replay runs.jsonl --with other.js").expect(2, &["no record has a rule, rule node or package `other`"]);
    scratch.write("gate.js", "if (").run("replay runs.jsonl --with gate.js").expect(2, &["--with", "gate"]);
}

#[test]
fn a_flow_replaces_only_the_one_that_it_is() {
    let scratch = Scratch::new();
    let write = |name: &str, id: &str, limit| {
        scratch.write(name, json!({"uuid": id, "nodes": with_ends([gate(limit)]).collect::<Vec<_>>()}));
    };
    write("flow.json", "orders", 500);
    write("nameless.json", "", 1000);
    write("stranger.json", "stranger", 1000);
    record_totals(&scratch, &[600], "");
    assert_eq!(replay(&scratch, "--with nameless.json", 1)["counts"]["route_changed"], 1);
    scratch.run("replay runs.jsonl --with stranger.json").expect(2, &["no record has a flow `stranger`"]);

    write("flow.json", "refunds", 500);
    record_totals(&scratch, &[600], "");
    scratch.run("replay runs.jsonl --with nameless.json").expect(2, &["has no id", "`orders`", "`refunds`"]);
    assert_eq!(lines_of(&replay(&scratch, "--with refunds=stranger.json", 1)["route_changed"][0]), [2]);
}

#[test]
fn what_the_record_cannot_answer_is_never_guessed() {
    let scratch = Scratch::new();
    let flow = |limit, score: &str, subject: &str| {
        let score = Node::code("score", Logic::javascript(score)).key("score").to("gate");
        scratch.write_flow([
            score,
            gate(limit),
            Node::extrinsic("review", Extrinsic::new(subject)),
            Node::void("ship"),
        ]);
    };
    flow(500, "1", "svc.review");
    scratch.write("mocks.json", json!({"services": {"svc.review": {"json": {"ok": true}}}}));
    record_totals(&scratch, &[100, 600], "--mock mocks.json");

    for (limit, score, subject, line, rerouted, why) in [
        (50, "1", "svc.review", 1, 1, "did not ask `svc.review` here"),
        (500, "2", "svc.review", 2, 0, "asked `svc.review` something else"),
        (500, "1", "svc.other", 2, 0, "did not ask `svc.other` here"),
    ] {
        flow(limit, score, subject);
        let report = replay(&scratch, "--with flow.json", 1);
        assert_eq!([&report["counts"]["unanswered"], &report["counts"]["route_changed"]], [1, rerouted], "{report}");
        assert_eq!(lines_of(&report["unanswered"][0]), [line]);
        scratch.run("replay runs.jsonl --with flow.json").expect(1, &["cannot answer", why]);
    }
}

#[test]
fn a_request_is_the_same_whatever_the_order_of_its_members() {
    let scratch = Scratch::new();
    let flow = |[first, second]: [&str; 2]| {
        scratch.write_flow([Node::extrinsic("ask", Extrinsic::new("svc.a").op(first, 1).op(second, 1)).title(first)]);
    };
    flow(["a", "b"]);
    scratch.write("mocks.json", json!({"services": {"svc.a": {}}}));
    record_totals(&scratch, &[1], "--mock mocks.json");
    for (members, status) in [(["b", "a"], 0), (["a", "c"], 1)] {
        flow(members);
        assert_eq!(replay(&scratch, "--with flow.json", status)["counts"]["unanswered"], status);
    }
}

#[test]
fn a_job_that_would_read_other_values_is_not_guessed_either() {
    let scratch = Scratch::new();
    let flow = |read: &str, unread: &str| {
        let write = |id: &str, value| Node::code(id, Logic::javascript(value)).key(id);
        let job = Node::plugin("job", Plugin::new("stock", "reserve"));
        scratch.write_flow([write("read", read).to("unread"), write("unread", unread).to("job"), job]);
    };
    flow("1", "1");
    let script = json!([["context/path", "$.read"], ["progress", {"progress": 100}]]);
    scratch.write("mocks.json", json!({"plugins": {">": script}}));
    record_totals(&scratch, &[1], "--mock mocks.json");

    flow("2", "1");
    scratch.run("replay runs.jsonl --with flow.json").expect(1, &["`job`", "read other values"]);
    flow("1", "2");
    scratch.run("replay runs.jsonl --with flow.json").expect(0, &["1 changed context only", "$.unread", "1 → 2"]);
    scratch.run("replay runs.jsonl --with flow.json --strict").expect(1, &[]);
}

#[test]
fn the_clock_the_seed_the_limits_and_every_ending_repeat() {
    let scratch = Scratch::new();
    let code = |source| Node::code("a", Logic::javascript(source)).key("a");
    let void_loop = || vec![Node::void("a").to("b"), Node::void("b").to("c"), Node::void("c").to("b")];
    let runs = [
        (vec![code("[Date.now(), Math.random()]")], "--seed 7", 0),
        (vec![code("for (let n = 0; n < 1e4; n++); 1")], "--fuel 20000", 1),
        (vec![code("for (;;);")], "--fuel 1000000000000000 --timeout 50ms", 1),
        (vec![code("null.x").to("b"), Node::void("b")], "--stop-on-error", 1),
        (vec![code("1").to("b"), Node::void("b")], "--start b", 0),
        (void_loop(), "--node-limit 9", 1),
        (void_loop(), "--node-limit 1000000000 --run-timeout 30ms", 1),
    ];
    for (nodes, arguments, status) in &runs {
        let command = format!("run flow.json -q --record runs.jsonl {arguments}");
        scratch.write_flow(nodes.clone()).run(&command).expect(*status, &[]);
    }
    assert_eq!(replay(&scratch, "", 0)["counts"]["same"], runs.len());
}

#[test]
fn a_record_that_does_not_repeat_fails() {
    let scratch = Scratch::new();
    scratch.write_flow(with_ends([gate(500).key("tags")]));
    record_totals(&scratch, &[600], "");
    let record: Value = scratch.read("runs.jsonl").parse().unwrap();
    for (pointer, value, count) in [
        ("/context/total", json!(1), "route_changed"),
        ("/outcome/status", json!("failed"), "route_changed"),
        ("/outcome/changes/0/new", json!(null), "context_changed"),
        ("/outcome/changes", json!(null), "context_changed"),
        ("/outcome/fuel", json!(1), "fuel_changed"),
    ] {
        let mut altered = record.clone();
        *altered.pointer_mut(pointer).unwrap() = value;
        assert_eq!(replay(scratch.write("runs.jsonl", altered), "", 1)["counts"][count], 1, "{pointer}");
        scratch.run("explain runs.jsonl").expect(1, &["this is not how the run went"]);
    }
}

#[test]
fn a_line_cut_anywhere_costs_only_that_record() {
    let scratch = Scratch::new();
    scratch
        .write_flow(with_ends([gate(500)]))
        .write("context.json", r#"{"total": -1.5e3, "name": "Åse \"\u0007", "b": true}"#);
    let run = || scratch.run("run flow.json --context context.json --record runs.jsonl").expect(0, &[]);
    run();
    let whole = std::fs::read(scratch.path("runs.jsonl")).unwrap();
    let cuts: Vec<_> = (1..whole.len() - 1).map(|length| &whole[..length]).collect();
    std::fs::write(scratch.path("runs.jsonl"), [whole.clone(), cuts.join(&b'\n')].concat()).unwrap();
    run();
    let counts = &replay(&scratch, "", 0)["counts"];
    assert_eq!([&counts["same"], &counts["cut"]], [2, cuts.len()]);
    scratch.run("explain runs.jsonl").expect(0, &["runs.jsonl:2 is cut off", "the last of 2 records"]);
}

#[test]
fn files_that_are_not_what_they_should_be_are_named() {
    let scratch = Scratch::new();
    scratch.write_flow(with_ends([gate(500)]));
    record_totals(&scratch, &[600], "");
    let line = scratch.read("runs.jsonl");
    let flow = scratch.read("flow.json");
    scratch.write(
        "runs.jsonl",
        format!("\u{feff}{0}\r\n\r\n{0}", line.trim_end().replace("\"calls\":[]", "\"calls\":null")),
    );
    let from_stdin =
        Output::of(scratch.command("replay -").stdin(std::fs::File::open(scratch.path("runs.jsonl")).unwrap()));
    from_stdin.expect(0, &["2 the same"]);

    let stray = r#""answers":[{"at":{"moves":0,"idle":true},"what":{"answer":{"call":3,"input":{"reply":""}}}}]"#;
    for (old, new, why) in [
        ("{\"format\":1", "{\"format\":2", "format 2 needs a newer Pointsman"),
        ("\"seed\":", "\"seed\":\"x\",\"was\":", "seed: invalid type"),
        ("\"answers\":[]", stray, "answers[0]"),
        ("sha256:", "sha256:../", "is no digest"),
    ] {
        scratch.write("runs.jsonl", line.replace(old, new) + &line);
        scratch.run("replay runs.jsonl").expect(2, &["runs.jsonl:1", why, "1 the same"]);
    }
    scratch.write("runs.jsonl", "").run("replay runs.jsonl").expect(2, &["found no record"]);
    scratch.run("run flow.json --record flow.json").expect(2, &["something other than records"]);
    assert_eq!(scratch.read("flow.json"), flow);
    scratch.write("elsewhere/runs.jsonl", &line).run("replay elsewhere/runs.jsonl").expect(2, &["keep the folder"]);
    let setup = std::fs::read_dir(scratch.path("pointsman-rules")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(&setup, std::fs::read_to_string(&setup).unwrap().replace("> 500", "> 900")).unwrap();
    scratch.write("runs.jsonl", &line).run("replay runs.jsonl").expect(2, &["was altered"]);
}

#[test]
fn no_credential_is_recorded() {
    let scratch = Scratch::new();
    let account =
        json!({"account": "a", "cred": "SECRET-1", "seed": "SECRET-2", "url": "nats://u:SECRET-3@127.0.0.1:1"});
    let node =
        json!({"uuid": "a", "type": "extrinsicNodeType", "extrinsic": {"subject": "svc.a", "infra_isolated": account}});
    scratch.write("flow.json", json!({"nodes": [node]})).write("header.json", json!({"token": "SECRET-4"}));
    scratch.write("mocks.json", json!({"services": {"svc.a": {"json": {"ok": 1}}}}));
    record_totals(&scratch, &[1], "--mock mocks.json --meta Authorization=SECRET-5 --header header.json");
    let kept = std::fs::read_dir(scratch.path("pointsman-rules")).unwrap().map(|file| file.unwrap().path());
    let all: String =
        kept.chain([scratch.path("runs.jsonl")]).map(|path| std::fs::read_to_string(path).unwrap()).collect();
    assert!(all.contains("127.0.0.1:1") && !all.contains("SECRET"), "{all}");
    for arguments in ["", "--with flow.json"] {
        assert_eq!(replay(&scratch, arguments, 0)["counts"]["same"], 1);
    }
}

#[test]
fn a_record_becomes_a_test_that_holds_the_flow_to_it() {
    let scratch = Scratch::new();
    let flow = |limit| {
        let ask = Node::extrinsic("ask", Extrinsic::new("svc.a")).scope("$.lines[*]").to("job");
        let job = Node::plugin("job", Plugin::new("stock", "reserve")).scope("$.lines[*]").key("job").to("luck");
        let luck = Node::code("luck", Logic::javascript("[Math.random(), Date.now()]")).key("it's").to("gone");
        scratch.write_flow(with_ends([
            ask,
            job,
            luck,
            Node::extrinsic("gone", Extrinsic::new("svc.b")).on("_exception", "gate"),
            gate(limit),
        ]));
    };
    flow(500);
    let answers = [json!({"json": {"n": 9_007_199_254_740_993_u64}}), json!({"text": "plain"})];
    scratch.write("mocks.json", json!({"services": {"svc.a": answers}, "plugins": {">": {"jobs": answers}}}));
    scratch.write("context.json", json!({"total": 600, "lines": [{}, {}]}));
    let run = scratch.run("run flow.json --context context.json --mock mocks.json --seed 5 --record runs.jsonl");
    assert_eq!(run.expect(1, &[]).json()["lines"][1]["job"], "plain");

    scratch.run("to-test runs.jsonl --flow flow.json -o tests/live.test.json --name big").expect(0, &["ok    big"]);
    scratch.run("to-test runs.jsonl -o tests/frozen.test.json").expect(0, &["frozen.flow.json"]);
    scratch.run("to-test runs.jsonl -o tests/live.test.json").expect(2, &["is there already"]);
    scratch.run("to-test runs.jsonl -o case.json").expect(2, &["*.test.json"]);
    flow(1000);
    scratch.run("test").expect(1, &["1 passed, 1 failed", "visited nodes"]);
}

#[test]
fn records_of_format_1_still_replay() {
    let records = repository("tests/stored/records-1/runs.jsonl");
    let report = Output::of(Scratch::new().command("replay --json").arg(records)).expect(1, &[]).json();
    assert_eq!(["replayed", "same", "route_changed"].map(|name| &report["counts"][name]), [5, 3, 2]);
    // In those two, a node failed and nothing handled that.
    let change = &report["route_changed"][0];
    assert_eq!(
        json!([change["old"], change["new"], change["runs"]]),
        json!([{"status": "completed"}, {"status": "failed"}, 2])
    );
}
