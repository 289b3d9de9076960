//! Every way in which a decider can fail or answer oddly, and the edges that then fire.

use std::time::Duration;

use pointsman::document::{Extrinsic, Logic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{Backend, Events, Host, Nats, Scratch, ask};

const TAGS: &str = r#"{"_cmd": "next_tags", "_next_filter""#;

#[derive(Clone, Copy)]
enum Then {
    /// It succeeds, and takes these edges.
    Takes(&'static [&'static str]),
    /// It fails with these words, and takes only `_exception`.
    Fails(&'static str),
    /// It names `_exception` itself, which is a failure only if it has no such edge.
    Excepts,
}

use Then::{Excepts, Fails, Takes};

const EVERY_BRANCH: Then = Takes(&["approve", "else", "reject"]);

/// A decider, given its node's id, and the answer that mocks it.
struct Decider(Box<dyn Fn(&str) -> Node>, Option<Value>);

fn rule(logic: Logic) -> Decider {
    Decider(Box::new(move |id| Node::contract(id, logic.clone())), None)
}

fn js(source: &str) -> Decider {
    rule(Logic::javascript(source))
}

fn service(how: &'static str, text: &str, mock: Value) -> Decider {
    let text = text.to_owned();
    let wait = Duration::from_millis(if how == "silence" { 200 } else { 100_000 });
    let call = move |id: &str| Extrinsic::new(&format!("svc.{id}")).op("how", how).op("text", &*text).timeout(wait);
    Decider(Box::new(move |id| Node::extrinsic(id, call(id))), Some(mock))
}

fn reply(text: &str) -> Decider {
    service("reply", text, json!({"text": text}))
}

/// A job on the SDK. Its mock is the commands that the SDK sends for those steps.
fn job(steps: Value) -> Decider {
    let command = |step: &Value| match (step[0].as_str().unwrap(), &step[1]) {
        ("tags", tags) => json!(["next_tags", serde_json::from_value::<Vec<String>>(tags.clone()).unwrap().join(",")]),
        ("call", op) => json!(["request/svc.svc.relayed", {"op": op}]),
        ("done", details) => json!(["progress", {"progress": 100, "details": details}]),
        (_, message) => json!(["progress", {"progress": 100, "error": {"code": 0, "message": message}}]),
    };
    let mock: Value = steps.as_array().unwrap().iter().map(command).collect();
    let ends = mock.as_array().unwrap().iter().any(|command| command[0] == "progress");
    let call =
        Plugin::new("sdk", "work").body(json!({"steps": steps})).idle(Duration::from_secs(if ends { 100 } else { 1 }));
    Decider(Box::new(move |id| Node::plugin(id, call.clone())), Some(mock))
}

fn table() -> Vec<(Decider, Then)> {
    let crash = |words: &str| json!({"crash": words});
    let approve = format!(r#"{TAGS}: ["approve"]}}"#);
    let handshake = |plugin: &'static str| Box::new(move |id: &str| Node::plugin(id, Plugin::new(plugin, id)));
    vec![
        (js("'approve'"), Takes(&["approve"])),
        (js("'Approve'"), Takes(&["else"])),
        (js("[]"), Takes(&["else"])),
        (js("'_exception'"), Excepts),
        (js("['_exception', 'undrawn']"), Excepts),
        (js("throw new Error('no rate')"), Fails("no rate")),
        (js("null"), Fails("result")),
        (js("['approve', 1]"), Fails("result")),
        (js("new Promise(() => {})"), Fails("never settles")),
        (js("(function f() { f() })()"), Fails("stack")),
        (js("for (;;);"), Fails("fuel")),
        (rule(Logic::rego("tags := \"approve\" if input.missing")), Takes(&["else"])),
        (rule(Logic::rego("tags := \"approve\"\ntags := \"reject\"")), Fails("exception")),
        (rule(Logic::package("needs-limit.wasm")), Fails("input: the field `limit` is required")),
        //
        (reply(&approve), Takes(&["approve"])),
        (reply(&format!("{TAGS}: null}}")), Takes(&["else"])),
        (reply(&format!(r#"{TAGS}: ["reject"], "error": "over the limit"}}"#)), Takes(&["reject"])),
        (reply(r#"{"_cmd": "stop"}"#), Takes(&[])),
        (reply(""), EVERY_BRANCH),
        (reply(r#"{"score": 3, "error": null}"#), EVERY_BRANCH),
        (reply(&format!(r#"{TAGS}: "approve"}}"#)), EVERY_BRANCH),
        (reply(&format!(r#"{TAGS}: ["_exception"]}}"#)), Excepts),
        (reply(r#"{"error": "db down"}"#), Fails("db down")),
        (reply(r#"{"error": {"message": "db down"}, "status": 500}"#), Fails("db down")),
        (reply(&format!(r#"{TAGS}: null, "error": "db down"}}"#)), Fails("db down")),
        (reply("<h1>502 Bad Gateway</h1>"), Fails("not JSON")),
        (service("raise", "db down", crash("db down")), Fails("db down")),
        (service("service_error", "busy", crash("busy (code 503)")), Fails("failed: busy (code 503)")),
        (service("error_with_body", &approve, crash("half done")), Fails("half done")),
        (service("silence", "", json!({"silent": true})), Fails("svc.")),
        (Decider(Box::new(|id| Node::extrinsic(id, Extrinsic::new("nobody"))), None), Fails("`nobody`")),
        //
        (job(json!([["tags", ["approve"]], ["done", {}]])), Takes(&["approve"])),
        (job(json!([["tags", []], ["done", {}]])), Takes(&["else"])),
        (job(json!([["done", {}]])), EVERY_BRANCH),
        (job(json!([["tags", ["_exception"]], ["done", {}]])), Excepts),
        (job(json!([["raise", "no token"]])), Fails("no token")),
        (job(json!([["error", "no token"]])), Fails("no token")),
        (job(json!([["done", {"error": "no token"}]])), Fails("no token")),
        (job(json!([["tags", []], ["done", {"error": "no token"}]])), Fails("no token")),
        (job(json!([["tags", ["reject"]], ["error", "no token"]])), Fails("no token")),
        (job(json!([["tags", ["approve"]], ["raise", "no token"]])), Fails("no token")),
        (job(json!([["tags", ["approve"]]])), Fails("inflow.cpu.sdk.work")),
        (
            job(json!([["tags", ["approve"]], ["call", {"how": "raise", "text": "db down"}], ["done", {}]])),
            Fails("db down"),
        ),
        (Decider(handshake("micro"), Some(crash("no licence"))), Fails("no licence")),
        (Decider(handshake("absent"), None), Fails("inflow.cpu.absent")),
    ]
}

/// Each row twice: as `a<row>`, which has an `_exception` edge, and as `b<row>`, which has none.
fn deciders(table: &[(Decider, Then)]) -> impl Iterator<Item = (String, &Decider, Then)> {
    let rows = table.iter().enumerate();
    rows.flat_map(|(row, (decider, then))| ["a", "b"].map(|side| (format!("{side}{row}"), decider, *then)))
}

fn write_flow_and_mocks(scratch: &Scratch, table: &[(Decider, Then)]) {
    let mut start = Node::void("start");
    let mut nodes = Vec::new();
    let mut mocks =
        json!({"services": {"svc.relayed": {"crash": "db down"}}, "plugins": {"inflow.cpu.sdk.work": {"jobs": []}}});
    for (id, Decider(make, mock), _) in deciders(table) {
        let mut node = make(&id).key(&id).to(&format!("{id} else"));
        for tag in ["approve", "reject"].into_iter().chain(id.starts_with('a').then_some("_exception")) {
            node = node.on(tag, &format!("{id} {tag}"));
        }
        match (mock.clone(), &node.extrinsic, &node.plugin) {
            (Some(mock), Some(call), _) => mocks["services"][&call.subject] = mock,
            (Some(mock), _, Some(job)) if job.request == id => {
                mocks["plugins"][format!("{}.{id}", job.subject_prefix)] = mock
            }
            (Some(mock), ..) => mocks["plugins"]["inflow.cpu.sdk.work"]["jobs"].as_array_mut().unwrap().push(mock),
            (None, ..) => {}
        }
        start = start.to(&id);
        nodes.extend(node.next.iter().map(|edge| Node::void(&edge.node_id)));
        nodes.push(node);
    }
    scratch.write("mocks.json", mocks).write_flow([start].into_iter().chain(nodes));
}

fn mismatches(events: &Events, table: &[(Decider, Then)]) -> Vec<String> {
    let mismatch = |(id, _, then): (String, _, Then)| {
        let exception = if id.starts_with('a') { &["_exception"][..] } else { &[] };
        let (edges, words) = match then {
            Takes(edges) => (edges.to_vec(), None),
            Fails(words) => (exception.to_vec(), Some(words)),
            Excepts => (exception.to_vec(), exception.is_empty().then_some("_exception")),
        };
        let fired: Vec<_> =
            events.entered().into_iter().filter_map(|node| node.strip_prefix(&format!("{id} "))).collect();
        let error = events.error_of(&id);
        let is_right = fired == edges && words.map_or(error.is_empty(), |words| error.contains(words));
        (!is_right).then(|| format!("{id}: fired {fired:?} with the error `{error}`, not {edges:?} with {words:?}"))
    };
    deciders(table).filter_map(mismatch).collect()
}

#[tokio::test]
async fn the_same_edges_fire_live_mocked_and_replayed() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let table = table();
    let _peers = nats.python("deciders.py");
    scratch.write("rule.js", "input.total > data.limit ? 'reject' : 'approve'");
    scratch.run("build rule.js -o needs-limit.wasm --field limit:number").expect(0, &[]);
    write_flow_and_mocks(&scratch, &table);
    for world in [format!("--nats {} --request-timeout 100s", nats.url), "--mock mocks.json".to_owned()] {
        let (_, events) = scratch.run_flow(&format!("{world} --timeout 100s --record runs.jsonl")).await;
        assert_eq!(mismatches(&events, &table), [""; 0], "{world}");
        scratch.run("to-test runs.jsonl --flow flow.json -o again.test.json").expect(0, &["1 passed"]);
        assert!(scratch.read("again.test.json").contains("busy (code 503)"));
        std::fs::remove_file(scratch.path("again.test.json")).unwrap();
    }
    assert_eq!(scratch.run("replay runs.jsonl --json").expect(0, &[]).json()["counts"]["same"], 2);
    scratch.run("explain runs.jsonl").expect(0, &["an error: busy (code 503)"]);
}

#[tokio::test]
async fn a_backend_that_fails_never_passes_for_an_empty_context_or_a_stored_update() {
    for nats in [Nats::start(), Nats::with_jetstream()] {
        let scratch = Scratch::new();
        let _peers = nats.python("deciders.py");
        let gate = Node::contract("start", Logic::javascript("input.total > 500 ? 'review' : 'ship'"));
        let nodes = [gate.on("review", "review").on("ship", "ship"), Node::void("review"), Node::void("ship")];
        let mut backend = Backend::start(&nats, &scratch, json!({"f": nodes}), "").await;
        let routed = &["review", "start"][..];
        for (flow, get, update, entered, words) in [
            ("", "context", "accepted", routed, ""),
            ("", "context", "crash", routed, "disk full"),
            ("", "context", "error", routed, "disk full"),
            ("", "context", "envelope", routed, "disk full"),
            ("", "context", "unescaped", routed, "is full"),
            ("", "context", "stub", routed, "not implemented"),
            ("", "crash", "accepted", &[], "disk full"),
            ("", "error", "accepted", &[], "disk full"),
            ("", "envelope", "accepted", &[], "disk full"),
            ("", "stub", "accepted", &[], "not implemented"),
            ("", "bare", "accepted", &[], "as a string"),
            ("", "list", "accepted", &[], "the context is malformed"),
            ("crash", "context", "accepted", &[], "disk full"),
            ("error", "context", "accepted", &[], "disk full"),
        ] {
            let mut request =
                json!({"context": {"get": format!("backend.{get}"), "update": format!("backend.{update}")}});
            if !flow.is_empty() {
                request["flow"] = json!({"flowId": flow, "get_flow": "backend.{flowId}"});
            }
            let events = backend.run("f", request).await;
            let row = [flow, get, update];
            let end = &events.0.last().unwrap()["detail"];
            assert_eq!(events.entered(), entered, "{row:?}");
            assert_eq!(end["status"], if words.is_empty() { "completed" } else { "failed" }, "{row:?}");
            assert!(end["error"].as_str().unwrap_or_default().contains(words), "{row:?}: {end}");
        }
    }
}

#[tokio::test]
async fn the_hosts_own_errors_are_counted_where_nats_tools_look() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/gate.js", "input.order.total > 500");
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    for (subject, scope) in [("rule.gate", json!({"order": {}})), ("rule.gate", json!({})), ("rule.absent", json!({}))]
    {
        assert_eq!(ask(&client, subject, json!({"data": scope})).await["_cmd"], "next_tags");
    }
    ask(&client, "flow.absent", "").await;

    let discover = async |subject: String| client.request(subject, "".into()).await.unwrap().payload;
    let ping: async_nats::service::PingResponse = serde_json::from_slice(&discover("$SRV.PING".into()).await).unwrap();
    let info: async_nats::service::Info =
        serde_json::from_slice(&discover("$SRV.INFO.pointsman".into()).await).unwrap();
    let stats: async_nats::service::Stats =
        serde_json::from_slice(&discover(format!("$SRV.STATS.pointsman.{}", ping.id)).await).unwrap();
    let counts = |name: &str| {
        let own = stats.endpoints.iter().find(|endpoint| endpoint.name == name).unwrap();
        (own.requests, own.errors, own.last_error.as_ref().map(|error| error.status.as_str()))
    };
    assert_eq!(info.endpoints.len(), 6);
    assert_eq!(
        ["rule", "flow", "stop"].map(counts),
        [(3, 2, Some("not_found")), (1, 1, Some("not_found")), (0, 0, None)]
    );
}
