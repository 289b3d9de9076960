use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use pointsman::document::{Extrinsic, Logic, Node, Plugin};
use pointsman::{Error, ErrorKind, Flow, Mocks, Reply, Request, Status, Topic, fresh_settings, json};

use crate::{Folder, risk_check};

#[test]
fn a_function_is_a_service() {
    let score = |request: Request| {
        let seen =
            json!([request.parameter("REGION"), request.op["who"], request.data["total"], request.recv_subject()]);
        assert!(request.header("Idempotency-Key").is_some());
        Reply::route(["low"]).with(json!({"seen": seen}))
    };
    let flow = Folder::new().flow(risk_check()).service("svc.risk.{REGION}", score).unwrap();
    let run = flow.run(json!({"name": "Ada", "total": 9})).unwrap();
    assert_eq!(run.context()["risk"], json!({"seen": ["eu", "Ada", 9, "svc.risk.eu"]}));
    assert_eq!((run.context()["went"].as_str(), run.errors()), (Some("ship"), &[][..]));
}

#[test]
fn the_closest_topic_answers_and_then_the_mocks() {
    let mocks = Mocks::parse(r#"{"services": {"svc.>": {"tags": ["_exception"]}}}"#).unwrap();
    let mocked = Folder::new().flow(risk_check()).mocks(mocks);
    let exact = mocked.clone().service("svc.risk.eu", |_| Reply::route(["high"])).unwrap();
    let both = exact.clone().service("svc.risk.{REGION}", |_| Reply::route(["low"])).unwrap();
    let replaced = both.clone().service("svc.risk.eu", |_| Reply::route(["low"])).unwrap();
    let went = [mocked, exact, both, replaced].map(|flow| flow.run(json!({})).unwrap().context()["went"].clone());
    assert_eq!(went, ["review", "hold", "hold", "ship"]);
}

#[test]
fn a_service_that_breaks_or_is_missing_never_approves() {
    let flow = Folder::new().flow(risk_check());
    for (flow, said) in [
        (flow.clone().service("svc.risk.eu", |_| panic!("no database")).unwrap(), "the handler panicked"),
        (flow.clone().service("svc.risk.eu", |_| Reply::error("no database")).unwrap(), "no database"),
        (flow.clone().service("svc.risk.us", |_| Reply::route(["low"])).unwrap(), "did you mean `svc.risk.us`"),
    ] {
        let run = flow.run(json!({})).unwrap();
        assert_eq!(run.context()["went"], "review");
        assert!(run.errors()[0]["msg"].as_str().unwrap().contains(said), "{:?}", run.errors());
    }
}

#[test]
fn a_plugin_needs_a_mock() {
    let flow = Folder::new().flow([Node::plugin("job", Plugin::new("stock", "count")).key("stock")]);
    assert!(flow.run(json!({})).unwrap().errors()[0]["msg"].as_str().unwrap().contains("this run has no NATS"));
    let mocks = Mocks::parse(r#"{"plugins": {"inflow.cpu.stock.count": {"json": {"left": 2}}}}"#).unwrap();
    assert_eq!(flow.mocks(mocks).run(json!({})).unwrap().context()["stock"]["left"], 2);
}

#[test]
fn a_caller_can_answer_in_any_order_and_a_late_answer_is_a_timeout() {
    let ask = |name: &str| Node::extrinsic(name, Extrinsic::new(&format!("svc.{name}"))).key(name);
    let flow = Folder::new().flow([Node::void("start").to("a").to("b").to("c"), ask("a"), ask("b"), ask("c")]);
    let ready = flow.start(json!({}), fresh_settings()).unwrap();
    let mut run = ready.in_process(vec![Topic::new("svc.{NAME}").unwrap()], &Mocks::default());
    let [a, b, c] = run.advance(drop).try_into().unwrap();
    let limit = a.id.timeout();
    run.answer(c.id, Ok(Reply::value(json!(3))), Duration::ZERO);
    run.answer(a.id, Ok(Reply::value(json!(1))), limit);
    assert!(run.advance(drop).is_empty() && !run.is_over());
    run.answer(b.id, Err(Error::new("broken")), Duration::ZERO);
    run.advance(drop);
    let (run, _) = run.finish();
    let messages: Vec<_> = run.errors().iter().map(|error| &error["msg"]).collect();
    assert_eq!(messages, ["`svc.a`: timeout: no reply in 5s", "`svc.b` failed: broken"]);
    assert_eq!((run.context(), run.status()), (&json!({"c": 3}), Some(Status::Failed)));
}

#[test]
fn a_run_that_has_ended_calls_nothing() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = Arc::clone(&calls);
    let nodes = [
        Node::void("start").to("pay").to("spin"),
        Node::extrinsic("pay", Extrinsic::new("svc.pay")),
        Node::void("spin").to("spin"),
    ];
    let pay = move |_| Reply::value(counted.fetch_add(1, Ordering::Relaxed).into());
    let flow = Folder::new().flow(nodes).service("svc.pay", pay).unwrap();
    let run = flow.run(json!({})).unwrap();
    assert!(run.errors()[0]["msg"].as_str().unwrap().contains("500 node visits (Settings::node_limit)"));
    let mut settings = fresh_settings();
    settings.timeout = Duration::ZERO;
    let (late, _) = flow.finish(flow.start(json!({}), settings).unwrap(), drop);
    assert_eq!([run.status(), late.status()], [Some(Status::Failed), Some(Status::Stopped)]);
    assert_eq!(calls.load(Ordering::Relaxed), 0);
}

#[test]
fn a_canvas_loads_like_a_flow_however_it_was_saved() {
    let folder = Folder::new();
    let canvas = r#"{"nodes": [{"id": "big", "type": "op_gt", "data": {"field": "total", "value": "500", "key": "big"}}],
        "edges": []}"#;
    let flow = Flow::load(folder.write("Orders.JSON", format!("\u{feff}{}", canvas.replace('\n', "\r\n")))).unwrap();
    assert_eq!(flow.run(json!({"total": 900})).unwrap().context()["big"], json!(["true"]));
    assert_eq!(flow.loaded().plan().id(), "Orders");
}

#[test]
fn a_flow_that_does_not_load_says_what_kind_of_fault_and_in_which_file() {
    let folder = Folder::new();
    folder.write("junk.wasm", "junk");
    let packaged = json!({"nodes": [{"uuid": "a", "type": "ruleNodeType", "contract": {"lang": "wasm", "logic_rule": "junk.wasm"}}]});
    for (path, kind, said) in [
        (folder.path("absent.json"), ErrorKind::Input, "absent.json`: "),
        (folder.write("cut.json", "{\"nodes\": ["), ErrorKind::Input, "cut.json`: EOF"),
        (folder.write_flow("edge.json", [Node::void("a").to("b")]), ErrorKind::Input, "edge.json`: node `a`"),
        (
            folder.write_flow("rule.json", [Node::code("a", Logic::javascript("1 +"))]),
            ErrorKind::Compile,
            "logic_rule:1:",
        ),
        (folder.write("package.json", packaged.to_string()), ErrorKind::Component, "node `a`: `junk.wasm`"),
    ] {
        let error = Flow::load(path).unwrap_err();
        assert!(error.kind == kind && error.message.contains(said) && !error.is_transient(), "{error:?}");
    }
}

#[test]
fn waits_and_retries_take_real_time_unless_there_are_mocks() {
    let wait = |span: &str| Node::extrinsic("wait", Extrinsic::new("pointsman.wait").op("for", span)).to("call");
    let mut call = Node::extrinsic("call", Extrinsic::new("svc.a")).key("calls");
    call.meta.insert("retry".to_owned(), json!({"attempts": 3, "delay": "5ms"}));
    let flaky = |flow: Flow| {
        let calls = AtomicUsize::new(0);
        let answer = move |_| match calls.fetch_add(1, Ordering::Relaxed) {
            0 | 1 => Reply::error("not yet"),
            earlier => Reply::value(json!(earlier + 1)),
        };
        flow.service("svc.a", answer).unwrap()
    };
    let started = std::time::Instant::now();
    let run = flaky(Folder::new().flow([wait("100ms"), call.clone()])).run(json!({})).unwrap();
    assert!(run.context()["calls"] == 3 && started.elapsed() >= Duration::from_millis(100));
    let mocked = Folder::new().flow([wait("300d"), call]).mocks(Mocks::parse("{}").unwrap());
    assert_eq!(flaky(mocked).run(json!({})).unwrap().context()["calls"], 3);

    let deaf = Folder::new().flow([Node::extrinsic("wait", Extrinsic::new("pointsman.wait").op("signal", "s"))]);
    assert!(deaf.run(json!({})).unwrap().errors()[0]["msg"].as_str().unwrap().contains("none can reach"));
}
