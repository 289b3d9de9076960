use pointsman_flow::run::{Caps, Status, Stop};
use pointsman_flow::{Edge, EventKind, Level, Node};
use serde_json::{Value, json};

use crate::{Driver, flow, gives, replies, run, says};

const STOP: &str = r#"{"_cmd": "stop"}"#;

fn voids(ids: &str) -> Vec<Node> {
    ids.split(' ').map(Node::void).collect()
}

#[test]
fn every_row_of_the_reply_table() {
    for (reply, entered, failed, written) in [
        (r#"{"_cmd": "next_tags", "_next_filter": ["a"], "v": 1}"#, "e a", "", json!({"v": 1})),
        (r#"{"_cmd": "next_tags", "_next_filter": null}"#, "e else", "", json!({})),
        (r#"{"_cmd": "next_tags"}"#, "e else", "", json!({})),
        (r#"{"_cmd": "next_tags", "_next_filter": ["a", 1]}"#, "e a b else", "", json!({})),
        (r#"{"_cmd": 7, "_next_filter": ["a"]}"#, "e a b else", "", json!({})),
        (STOP, "e", "", json!({})),
        (r#"{"error": "down"}"#, "e", "e", json!({"error": "down"})),
        (r#"{"error": "down", "v": 1}"#, "e", "e", json!({"error": "down", "v": 1})),
        (r#"{"error": "", "v": 1}"#, "e a b else", "", json!({"error": "", "v": 1})),
        (
            r#"{"_cmd": "next_tags", "_next_filter": ["_exception"], "error": "busy"}"#,
            "e",
            "e",
            json!({"error": "busy"}),
        ),
        ("[1]", "e a b else", "", json!([1])),
        (r#"{"error": "no "such" row"}"#, "e", "e", json!(r#"{"error": "no "such" row"}"#)),
        ("", "e a b else", "", Value::Null),
        ("!", "e", "e", Value::Null),
    ] {
        let decider = replies("e", reply).key("k").on("a", "a").on("b", "b").to("else");
        let driver = run([vec![decider], voids("a b else")].concat(), json!({}));
        assert_eq!(
            (&*driver.entered(), &*driver.failed(), &driver.run.context()["k"]),
            (entered, failed, &written),
            "{reply}"
        );
    }
    let linear = run([replies("e", "plain text").to("n"), Node::void("n")], json!({}));
    assert_eq!(
        (&*linear.entered(), &*linear.failed(), linear.run.context()),
        ("e n", "", &json!({"unknow": "plain text"}))
    );
}

#[test]
fn outputs_land_by_scope_and_key() {
    for (node, failed, after) in [
        (gives("n", "7").scope("$.x"), "", json!({"x": 7, "l": [{}]})),
        (gives("n", "7").scope("$.x").key("k"), "n", json!({"x": 1, "l": [{}]})),
        (replies("n", "7").scope("$.x"), "n", json!({"x": 1, "l": [{}]})),
        (gives("n", "7").scope("$.x.y.z"), "n", json!({"x": 1, "l": [{}]})),
        (gives("n", "7").scope("$.l[-1].a"), "", json!({"x": 1, "l": [{"a": {"unknow": 7}}]})),
        (gives("n", "7").scope("$.new[3].a"), "n", json!({"x": 1, "l": [{}]})),
        (gives("n", "7").scope("$.*").key("k"), "n", json!({"x": 1, "l": [{}]})),
    ] {
        let driver = run([node.clone()], json!({"x": 1, "l": [{}]}));
        assert_eq!((&*driver.failed(), driver.run.context()), (failed, &after), "{node:?}");
    }
}

#[test]
fn digits_survive_a_double_but_an_exact_change_is_kept() {
    let before: Value = r#"{"id":9007199254740993,"rate":0.10000000000000000001}"#.parse().unwrap();
    let output = r#"{"id":9007199254740992,"rate":0.1}"#;
    assert_eq!(run([gives("n", output)], before.clone()).run.context(), &before);
    let rego = Node::code("n", pointsman_flow::Logic::rego(output));
    assert_eq!(
        run([rego], before.clone()).run.context().to_string(),
        r#"{"id":9007199254740992,"rate":0.10000000000000000001}"#
    );
    assert_eq!(run([replies("n", output)], before).run.context().to_string(), output);
}

#[test]
fn a_scope_with_many_locations_or_none() {
    let nodes = |scope| [vec![says("g", "a").scope(scope).key("k").on("a", "a").to("else")], voids("a else")].concat();
    let many = run(nodes("$.l[*]"), json!({"l": [{}, {}, {}]}));
    assert_eq!((&*many.entered(), many.run.context()), ("g a", &json!({"l": [{"k": ["a"]}, {}, {}]})));
    assert!(many.events.iter().any(|event| event.level == Level::Warn && event.detail["skipped"] == 2));
    assert_eq!(many.logs("scope.fanout")[0].detail["locations"][2], "$['l'][2]");
    assert_eq!(run(nodes("$.none[*]"), json!({})).entered(), "g else");
}

#[test]
fn a_join_runs_once_in_each_round_of_a_loop() {
    let nodes = [
        Node::void("top").to("a").to("b"),
        replies("a", "").to("j"),
        Node::void("b").to("j").to("j"),
        Node::void("j").depends(["a", "b"]).to("top"),
    ];
    let driver = Driver::new([flow("f", nodes)], json!({}), |settings| {
        settings.starts = vec!["top".into()];
        settings.node_limit = 8;
    })
    .finish();
    assert_eq!(driver.entered(), "a b j top a b j top");
    assert_eq!((driver.run.status(), &driver.run.errors()[0]["code"]), (Some(Status::Failed), &json!(22)));
}

#[test]
fn a_join_counts_a_failed_dependency_only_by_its_edge_and_names_what_never_came() {
    let nodes = |dependency: Node| [Node::void("s").to("a").to("j"), dependency, Node::void("j").depends(["s", "a"])];
    assert_eq!(run(nodes(gives("a", "!")), json!({})).entered(), "a");
    assert_eq!(run(nodes(gives("a", "!").on("_exception", "j")), json!({})).entered(), "a j");
    let refused = run(nodes(says("a", "no").on("yes", "j")), json!({}));
    let gave_up = refused.logs("dep.wait")[1];
    assert_eq!((&*refused.entered(), gave_up.level, &gave_up.detail["pending"]), ("a", Level::Warn, &json!(["a"])));
    assert_eq!(refused.run.status(), Some(Status::Completed));
}

#[test]
fn each_goto_has_its_own_copy_and_is_routed_by_its_end_node() {
    let main = [
        Node::void("s").to("g1").to("g2"),
        Node::goto("g1", "sub", "in", "end").on("yes", "y1").on("no", "never"),
        Node::goto("g2", "sub", "in", "end").on("yes", "y2"),
    ];
    let sub = [
        Node::void("in").to("a").to("b"),
        replies("a", "").to("end"),
        Node::void("b").to("end"),
        says("end", "yes").depends(["a", "b"]),
    ];
    let driver =
        Driver::new([flow("f", [main.to_vec(), voids("y1 y2 never")].concat()), flow("sub", sub)], json!({}), |_| ())
            .finish();
    assert_eq!(driver.entered(), "g1 g2 in in a b a b end y1 end y2");
    let jump = driver.events.iter().find(|event| event.kind == EventKind::Jump).unwrap();
    assert_eq!(jump.detail, json!({"to": {"flow": "sub", "node": "in"}, "ret": {"flow": "sub", "node": "end"}}));
}

#[test]
fn a_crashed_end_node_fires_none_of_its_gotos_branches() {
    let main = flow("f", [Node::goto("g", "sub", "e", "e").on("approve", "ok"), Node::void("ok")]);
    let driver = Driver::new([main, flow("sub", [replies("e", r#"{"error": "down"}"#)])], json!({}), |_| ()).finish();
    assert_eq!((&*driver.entered(), &*driver.failed()), ("g e", "e"));
}

#[test]
fn a_goto_that_reenters_nests_no_deeper() {
    let main = flow("f", [Node::goto("g", "sub", "in", "end").to("back"), Node::void("back")]);
    let sub = [
        Node::void("in").to("again"),
        Node::goto("again", "sub", "end", "end").to("inner"),
        Node::void("end"),
        Node::void("inner"),
    ];
    assert_eq!(Driver::new([main, flow("sub", sub)], json!({}), |_| ()).finish().entered(), "g in again end back");
}

#[test]
fn start_nodes_and_edges_into_other_flows() {
    let entered = |starts: &[&str], skips| {
        let nodes = [gives("a", "1").edge(Edge::to("x").in_flow("other")), Node::void("b")];
        let change = |settings: &mut pointsman_flow::run::Settings| {
            settings.starts = starts.iter().map(|id| id.to_string()).collect();
            settings.skip_lone_start = skips;
        };
        Driver::new([flow("f", nodes), flow("other", voids("x"))], json!({}), change).finish().entered()
    };
    assert_eq!(
        [entered(&["a"], false), entered(&["a"], true), entered(&["b"], false), entered(&["b", "a"], true)],
        ["a x", "x", "", "b a x"]
    );
}

#[test]
fn stop_on_error_prunes_every_edge_and_the_ledger_keeps_the_first_hundred() {
    let nodes = [gives("c", "!").scope("$.o").on("_exception", "h"), Node::void("h")];
    let driver = Driver::new([flow("f", nodes)], json!({}), |settings| settings.stop_on_error = true).finish();
    assert_eq!((&*driver.entered(), &driver.logs("stop.on.error")[0].detail["cause"]), ("c", &json!("broken")));
    let item = json!({"ts": 0, "kind": "node", "flow": "f", "node": "c", "src": "js", "code": 24, "msg": "broken", "loc": "$['o']"});
    assert_eq!(driver.run.header()["_errors"]["items"], json!([item]));

    let errors =
        run([Node::void("s").to("c"), gives("c", "!").on("_exception", "c")], json!({})).run.header()["_errors"]
            .clone();
    assert_eq!((&errors["count"], errors["items"].as_array().unwrap().len()), (&json!(501), 100));
}

#[test]
fn each_cap_fails_the_run_and_leaves_the_context_whole() {
    type Change = fn(&mut Caps);
    let cases: [(Change, &str); 5] = [
        (|caps| caps.passes = 0, "Caps::passes"),
        (|caps| caps.fuel = 9, "Caps::fuel"),
        (|caps| caps.context_bytes = 30, "Caps::context_bytes"),
        (|caps| caps.context_depth = 4, "Caps::context_depth"),
        (|caps| caps.matches = 1, "Caps::matches"),
    ];
    for (change, flag) in cases {
        let nodes =
            [gives("c", r#"{"a": 1, "b": [["xxxxxxxxxxxxxxxxxxxx"]]}"#).scope("$.l[*]").to("n"), Node::void("n")];
        let driver =
            Driver::new([flow("f", nodes)], json!({"l": [{}, {}]}), |settings| change(&mut settings.caps)).finish();
        assert!(driver.events.last().unwrap().detail["error"].as_str().unwrap().contains(flag), "{flag}");
        assert_eq!(
            (driver.run.status(), &*driver.entered(), driver.run.context()),
            (Some(Status::Failed), "c", &json!({"l": [{}, {}]}))
        );
    }
}

#[test]
fn a_stop_closes_the_visits_under_way() {
    let mut driver = Driver::new([flow("f", [replies("e", "").to("n"), Node::void("n")])], json!({}), |_| ());
    while driver.waiting.is_empty() {
        driver.step(0);
    }
    driver.run.stop(&Stop::User, 0);
    let driver = driver.finish();
    assert_eq!((driver.run.status(), &*driver.entered(), &*driver.failed()), (Some(Status::Stopped), "e", "e"));
}

#[test]
fn a_parked_run_resumes_through_a_join_but_never_past_a_gate_that_said_no() {
    let nodes = |gate: &str| {
        let join = Node::void("j").depends(["gate", "park"]).to("done");
        vec![
            Node::void("s").to("gate").to("park"),
            says("gate", gate).on("yes", "j"),
            replies("park", STOP).to("j"),
            join,
            Node::void("done"),
        ]
    };
    let resume = |first: Vec<Node>, second: Vec<Node>| {
        let parked = run(first, json!({}));
        assert_eq!(parked.entered(), "gate park");
        let schedule = parked.run.header()["_sched"].clone();
        assert_eq!(schedule["traverse"]["f:park"], json!({"c": 1, "s": 3}));
        Driver::new([flow("f", second)], json!({}), |settings| {
            settings.starts = vec!["j".into()];
            settings.resume = Some(schedule);
        })
        .finish()
    };
    assert_eq!(resume(nodes("yes"), nodes("yes")).entered(), "j done");
    assert_eq!(resume(nodes("no"), nodes("no")).entered(), "");
    let changed = resume(nodes("yes"), [nodes("yes"), voids("new")].concat());
    assert_eq!((&*changed.entered(), changed.logs("resume")[0].level), ("", Level::Warn));
}

#[test]
fn a_decider_that_goes_on_after_an_error_never_fires_every_branch() {
    let route = r#"{"_cmd": "next_tags", "_next_filter": ["a"]}"#;
    for (answers, entered, errors) in
        [(["!", "", ""], "e handler", 1), (["", "!", "!"], "e handler", 2), (["!", route, "!"], "e a", 1)]
    {
        let mut decider =
            replies("e", "{{$this.reply}}").scope("$.*").on("a", "a").on("_exception", "handler").to("else");
        decider.meta.insert("continue_on_error".into(), "true".into());
        let driver =
            run([vec![decider], voids("a handler else")].concat(), json!(answers.map(|reply| json!({"reply": reply}))));
        assert_eq!(
            (&*driver.entered(), &*driver.failed(), driver.run.errors().len()),
            (entered, "e", errors),
            "{answers:?}"
        );
    }
}
