//! Waits with no host: in `run`, under mocks, and in what explains and checks a flow.

use pointsman::document::{Document as Flow, Extrinsic, Node};
use serde_json::{Value, json};

use crate::support::{Events, Host, Nats, Output, Scratch, answer, fan, stamp, unix_milliseconds, wait};

const NOW: &str = "--now 2030-01-01T00:00:00Z";
const NOW_MS: u64 = 1_893_456_000_000;
const HOUR_MS: u64 = 3_600_000;

/// Runs `flow.json` with these answers for its waits.
async fn mocked(scratch: &Scratch, services: Value, arguments: &str) -> (Output, Events) {
    scratch.write("mocks.json", json!({"services": services}));
    scratch.run_flow(&format!("--mock mocks.json {NOW} {arguments}")).await
}

#[test]
fn the_example_passes_its_tests_and_its_checks() {
    let scratch = Scratch::with_copy_of("examples/approval");
    assert!(!scratch.run("test").expect(0, &["7 passed"]).out.contains("no case"));
    scratch.run("check flow.json --strict").expect(0, &[]);
    scratch.write("flow.test.yaml", scratch.read("flow.test.yaml").replace("waited: 3h", "waited: 2h"));
    scratch.run("test").expect(1, &["waited", "2h", "3h"]);
}

#[tokio::test]
async fn a_timer_takes_real_time_within_the_runs_timeout_and_moves_the_instant() {
    let scratch = Scratch::new();
    let flow = |span: &str| [stamp("before").to("w"), wait("w", json!({"for": span})).to("after"), stamp("after")];
    let started = unix_milliseconds();
    let (output, _) = scratch.write_flow(flow("300ms")).run_flow(NOW).await;
    let context = output.expect(0, &["waits for 300ms"]).json();
    assert!(unix_milliseconds() >= started + 300);
    assert_eq!(context["before"], NOW_MS);
    assert!((NOW_MS + 300..NOW_MS + HOUR_MS).contains(&context["after"].as_u64().unwrap()), "{context}");

    let (_, events) = scratch.write_flow(flow("1h")).run_flow("--run-timeout 200ms").await;
    assert!(events.status() == "stopped" && !events.entered().contains(&"after"));
}

#[tokio::test]
async fn only_what_was_chosen_fires() {
    let scratch = Scratch::new();
    let edges = |edges: &[&str]| {
        let node = wait("w", json!({"signal": "s", "for": "48h"}));
        let node = edges.iter().fold(node, |node, tag| if *tag == "else" { node.to(tag) } else { node.on(tag, tag) });
        [node].into_iter().chain(edges.iter().map(|tag| Node::void(tag))).collect::<Vec<_>>()
    };
    for (drawn, answer, taken, has_failed) in [
        (&["yes", "_timeout", "else"][..], json!({"tags": ["yes"]}), Some("yes"), false),
        (&["yes", "_timeout", "else"], json!({"tags": ["other"]}), Some("else"), false),
        (&["yes", "_timeout", "else"], json!({"silent": true}), Some("_timeout"), false),
        (&["yes", "_timeout", "else"], json!({"tags": ["_timeout"]}), Some("_timeout"), false),
        (&["yes", "_timeout", "else"], json!({"tags": ["yes"], "after": "48h"}), Some("yes"), false),
        (&["yes", "_timeout", "else"], json!({"tags": ["yes"], "after": "48h 1ms"}), Some("_timeout"), false),
        (&["yes", "_timeout", "else"], json!({"json": {"ok": true}}), Some("_timeout"), false),
        (&["yes", "_timeout", "else"], json!({"tags": ["Yes"]}), Some("_timeout"), false),
        (&["yes", "_timeout", "else"], json!({"stop": true}), None, false),
        (&["_timeout", "else"], json!({"json": {"ok": true}}), Some("else"), false),
        (&["_timeout", "else"], json!({"error": "no"}), None, true),
        (&["yes", "else"], json!({"silent": true}), None, true),
        (&["yes", "else"], json!({"tags": ["_timeout"], "after": "1s"}), None, true),
        (&["else"], json!({"silent": true}), None, true),
        (&["else", "_exception"], json!({"silent": true}), Some("_exception"), true),
    ] {
        let (_, events) = mocked(scratch.write_flow(edges(drawn)), json!({"pointsman.wait": answer}), "").await;
        let entered: Vec<_> = events.entered().into_iter().filter(|node| *node != "w").collect();
        assert_eq!((entered, !events.failed().is_empty()), (Vec::from_iter(taken), has_failed), "{drawn:?} {answer}");
    }
    scratch.write_flow([wait("w", json!({"signal": "s"})).on("yes", "yes"), Node::void("yes")]);
    let (output, _) = mocked(&scratch, json!({"pointsman.wait": {"tags": ["yse"]}}), "").await;
    output.expect(1, &["the mock's signal is refused", "`yse`", "takes `yes`"]);
}

#[tokio::test]
async fn a_wait_that_cannot_be_had_fails_and_does_not_go_on() {
    let scratch = Scratch::new();
    scratch.write("context.json", json!({"soon": "later", "nothing": null, "dotted": "a.b"}));
    for (op, arguments, why) in [
        (json!({"for": "{{$.soon}}"}), "", "`later` is no duration"),
        (json!({"for": "{{$.absent}}"}), "", "`{}` is no duration"),
        (json!({"until": "{{$.soon}}"}), "", "`later` is no instant"),
        (json!({"for": "1s", "signal": "{{$.nothing}}"}), "", "`null` cannot name a signal"),
        (json!({"signal": "{{$.dotted}}"}), "", "`a.b` cannot name a signal"),
        (json!({"for": "367d"}), "", "limit of 366d on a wait (--max-wait)"),
        (json!({"until": "9999-01-01T00:00:00Z"}), "", "limit of 366d"),
        (json!({"for": "2h"}), "--max-wait 1h", "limit of 1h"),
        (json!({"signal": "silent"}), "--max-wait 1h", "no signal `silent` came before the limit of 1h"),
        (json!({"signal": "silnet"}), "", "no mock answers `pointsman.wait.silnet`"),
    ] {
        scratch.write_flow([wait("w", op).to("next"), Node::void("next")]);
        let answers = json!({"pointsman.wait.silent": {"silent": true}});
        let (_, events) = mocked(&scratch, answers, &format!("--context context.json {arguments}")).await;
        assert!(events.error_of("w").contains(why) && events.entered() == ["w"], "{}", events.error_of("w"));
    }
}

#[tokio::test]
async fn waits_work_side_by_side_before_a_join_in_a_goto_and_at_many_locations() {
    let scratch = Scratch::new();
    let inner = wait("inner", json!({"signal": "go", "for": "3h"}));
    scratch
        .write("sub.json", json!(Flow::new("sub").node(inner)))
        .write("context.json", json!({"lines": [{"id": 1}, {"id": 2}]}));
    scratch.write_flow([
        Node::void("start").to("long").to("short").to("call").to("each"),
        wait("long", json!({"until": "2030-01-01T12:00:00+02:00"})).to("join"),
        wait("short", json!({"for": "1h"})).to("first"),
        stamp("first").to("join"),
        Node::goto("call", "sub", "inner", "inner").on("yes", "wrong").on("_timeout", "third"),
        stamp("third").to("join"),
        wait("each", json!({"signal": "line-{{$this.id}}"})).scope("$.lines[*]").to("fourth"),
        stamp("fourth").to("join"),
        stamp("join").depends(["long", "first", "third", "fourth"]),
        Node::void("wrong"),
    ]);
    let answers = json!({
        "pointsman.wait.line-1": {"json": "a", "after": "2h"},
        "pointsman.wait.line-2": {"json": "b", "after": "2h"},
    });
    let (output, events) = mocked(&scratch, answers, "--flow sub.json --context context.json").await;
    let context = output.expect(0, &[]).json();
    let hours = ["first", "third", "fourth", "join"].map(|id| (context[id].as_u64().unwrap() - NOW_MS) / HOUR_MS);
    assert_eq!((hours, events.entered().contains(&"wrong")), ([1, 3, 4, 10], false));
    assert_eq!(context["lines"], json!([{"id": 1, "each": "a"}, {"id": 2, "each": "b"}]));
}

#[tokio::test(flavor = "multi_thread")]
async fn run_hears_signals_with_a_host_or_without_and_its_record_repeats_them() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let (client, folder, url) = (nats.client().await, scratch.path(""), nats.url.clone());
    answer(&client, "svc.ask", move |client, message| {
        let pid = message.headers.as_ref().unwrap().get("pid").unwrap().to_string();
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_pointsman"));
        command.args(["signal", &pid, "decision", "--tags", "yes, also", "--json", r#"{"by": "ops"}"#, "--nats", &url]);
        command.current_dir(&folder);
        async move {
            // Before the run has got to its wait.
            tokio::task::spawn_blocking(move || Output::of(&mut command).expect(0, &[&pid])).await.unwrap();
            client.publish(message.reply.unwrap(), "".into()).await.unwrap();
        }
    })
    .await;
    scratch.write_flow([
        Node::extrinsic("ask", Extrinsic::new("svc.ask").timeout(std::time::Duration::from_secs(60))).to("nap"),
        wait("nap", json!({"for": "20ms"})).to("w"),
        wait("w", json!({"signal": "decision", "for": "1h"}))
            .on("also", "end")
            .on("yes", "late")
            .on("_timeout", "late"),
        stamp("end"),
        Node::void("late"),
    ]);
    let arguments = format!("--nats {} --record runs.jsonl", nats.url);
    assert_eq!(scratch.run_flow(&arguments).await.0.expect(0, &[]).json()["w"], json!({"by": "ops"}));
    let _host = Host::start(&scratch, &format!("--nats {}", nats.url));
    for _ in 0..4 {
        assert_eq!(scratch.run_flow(&arguments).await.0.expect(0, &[]).json()["w"], json!({"by": "ops"}));
    }

    assert_eq!(scratch.run("replay runs.jsonl --json").expect(0, &[]).json()["counts"]["same"], 5);
    scratch.run("explain runs.jsonl").expect(0, &["(wait)", "for `decision`, at most 1h", "waited   20ms, until 20"]);
    scratch.run("explain runs.jsonl -o run.html").expect(0, &[]);
    assert!(scratch.read("run.html").contains("; waited 20ms"));
    scratch.run("to-test runs.jsonl -o flow.test.yaml").expect(0, &[]);
    scratch.run("test").expect(0, &["passed"]);
    scratch.run("graph flow.json --events events.jsonl").expect(0, &["waits for 20ms", "waited 20ms"]);
    scratch.run("graph flow.json").expect(0, &["waits for decision, at most 1h"]);
}

#[test]
fn check_finds_a_deadline_with_no_edge_and_all_that_is_malformed() {
    let scratch = Scratch::new();
    let check = |node: Node| scratch.write_flow([node.to("a"), Node::void("a")]).run("check flow.json");
    for (op, texts) in [
        (json!({"signal": "s", "for": "1h"}), ["deadline-without-edge", "`_timeout`"]),
        (json!({"for": "two days"}), ["bad-duration", "`two days` is no duration"]),
        (json!({"for": 48}), ["bad-duration", "`48` is no duration"]),
        (json!({"for": "-1h"}), ["bad-duration", "op.for"]),
        (json!({"until": "2030-01-01"}), ["bad-duration", "no instant"]),
        (json!({"for": "1h", "until": "2030-01-01T00:00:00Z"}), ["bad-wait", "not both"]),
        (json!({"for": "1h", "singal": "s"}), ["bad-wait", "did you mean `signal`"]),
        (json!({"signal": "a b"}), ["bad-wait", "cannot name a signal"]),
        (json!({"for": ""}), ["bad-wait", "needs `for`"]),
    ] {
        check(wait("w", op)).expect(1, &texts);
    }
    scratch.run("run flow.json").expect(2, &["needs `for`"]);
    check(wait("w", json!({"for": "1h"})).on("x", "a")).expect(0, &["timer-with-tags"]);
    check(wait("w", json!({"signal": "s", "for": "1h"})).on("_exception", "a")).expect(0, &["deadline-without-edge"]);
    check(wait("w", json!({"for": "{{$.span}}", "signal": null}))).expect(0, &[]);

    // It is the GoTo's edges that a deadline takes.
    scratch.write("sub.json", json!(Flow::new("sub").node(wait("w", json!({"signal": "s", "for": "1h"})))));
    let call = |tag: &str| [Node::goto("call", "sub", "w", "w").on(tag, "a"), Node::void("a")];
    scratch
        .write_flow(call("yes"))
        .run("check flow.json --flow sub.json")
        .expect(1, &["`call`", "deadline-without-edge"]);
    scratch.write_flow(call("_timeout")).run("check flow.json --flow sub.json --strict").expect(0, &[]);
}

#[tokio::test]
async fn the_palette_has_a_delay_and_an_approval_unless_a_folder_has_its_own() {
    let scratch = Scratch::new();
    let approval = |form: Value, ports: &[&str]| scratch.write("flow.json", fan("approval", form, ports));
    approval(json!({"for": "48h", "until": ""}), &["approve", "reject", "_timeout"])
        .run("check flow.json --strict")
        .expect(0, &[]);
    for (answer, taken) in [(json!({"tags": ["reject"]}), "reject"), (json!({"silent": true}), "_timeout")] {
        let (_, events) = mocked(&scratch, json!({"pointsman.wait.decision": answer}), "").await;
        assert!(events.entered().len() == 2 && events.entered().contains(&taken));
    }
    approval(json!({}), &["approve", "reject"]).run("check flow.json --strict").expect(0, &[]);
    approval(json!({"for": "1d"}), &["approve", "reject"]).run("check flow.json").expect(1, &["deadline-without-edge"]);

    let end = json!({"id": "end", "type": "js", "data": {"logic_rule": "Date.now()", "key": "end"}});
    let nodes = json!([{"id": "n", "type": "delay", "data": {"for": "2h"}}, end]);
    scratch.write("flow.json", json!({"nodes": nodes, "edges": [{"source": "n", "target": "end"}]}));
    assert_eq!(mocked(&scratch, json!({}), "").await.0.json()["end"], NOW_MS + 2 * HOUR_MS);
    scratch.write("own/delay.yaml", "ports: [x]\nlang: js\nsource: \"'x'\"");
    assert_eq!(mocked(&scratch, json!({}), "--palette own").await.0.json()["end"], NOW_MS);
}

#[tokio::test]
async fn a_mock_that_is_malformed_is_refused_with_its_place() {
    let scratch = Scratch::new();
    scratch.write_flow([Node::void("a")]);
    for (mocks, why) in [
        (
            json!({"services": {"pointsman.wait": {"after": "soon"}}}),
            "`pointsman.wait`: `after`: `soon` is no duration",
        ),
        (json!({"services": {"pointsman.wait": {"after": "1h", "silent": true}}}), "goes with no `silent`"),
        (json!({"services": {"svc.a": {"after": "1h"}}}), "the key `after` is none of"),
        (json!({"clock": ["noon"]}), "`clock`: `noon` is no instant"),
    ] {
        scratch.write("mocks.json", mocks).run("run flow.json --mock mocks.json").expect(2, &[why]);
    }
}
