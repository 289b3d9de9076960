//! Durable runs that leave their host to wait.

use pointsman::document::{Document as Flow, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Backend, Host, Nats, Scratch, ask, eventually, host_for, jetstream, nothing_is_left, result_of, route, signal,
    stamp, status_of, unix_milliseconds, wait, waits_of,
};

fn approval(op: Value) -> [Node; 3] {
    [wait("w", op).on("yes", "yes").on("_timeout", "late"), stamp("yes"), stamp("late")]
}

async fn submit(client: &async_nats::Client, context: Value) -> Value {
    ask(client, "submit.main", context).await["pid"].take()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_waits_holds_no_place_and_no_time_and_any_host_wakes_or_stops_it() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write_flow(approval(json!({"signal": "s", "until": "{{$.until}}"})));
    let arguments =
        format!("--nats {} --flows . --max-runs 1 --run-timeout 3s --max-wait 99y --record runs.jsonl", nats.url);
    let first = Host::start(&scratch, &arguments);
    let mut pids = Vec::new();
    for _ in 0..3 {
        pids.push(submit(&client, json!({"until": "2099-01-01T01:00:00+01:00"})).await);
        waits_of(&client, pids.last().unwrap()).await;
    }
    let submitted = unix_milliseconds();
    let waits = json!([{"node": "w", "signal": "s", "until": "2099-01-01T00:00:00Z"}]);
    assert_eq!(status_of(&client, &pids[0]).await, json!({"pid": pids[0], "status": "waiting", "waits": waits}));
    eventually("the host has none", async || {
        (first.metric("runs_under_way"), first.metric("runs_asleep")) == (0.0, 3.0)
    })
    .await;
    drop(first);
    // The time that a run only waits must not count towards its --run-timeout.
    crate::support::clock_passes(submitted + 3_000).await;

    let second = Host::start(&scratch, &arguments);
    let sent = unix_milliseconds();
    assert_eq!(signal(&client, &pids[0], "s", &route("yes", json!({"by": "ops"})), "").await, json!({"pid": pids[0]}));
    let result = result_of(&client, &pids[0]).await;
    assert_eq!((&result["status"], &result["context"]["w"]), (&json!("completed"), &json!({"by": "ops"})), "{result}");
    assert!(result["context"]["yes"].as_u64().unwrap() >= sent);
    ask(&client, &format!("stop.{}", pids[1].as_str().unwrap()), "").await;
    assert_eq!(result_of(&client, &pids[1]).await["status"], "stopped");

    let listed = |filter: &str| {
        let page = scratch.run(&format!("runs --json {filter} --nats {}", nats.url)).expect(0, &[]).json();
        page["runs"].as_array().unwrap().iter().map(|run| run["pid"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed("--flow main"), [&pids[2], &pids[0], &pids[1]].map(Value::clone));
    assert_eq!([listed("--status waiting"), listed("--status stopped")], [[pids[2].clone()], [pids[1].clone()]]);
    assert_eq!((listed("--flow other").len(), listed("--status queued").len(), listed("--limit 2").len()), (0, 0, 2));
    scratch
        .run(&format!("runs --nats {}", nats.url))
        .expect(0, &["main  waiting  at `w` for `s` until 2099-01-01T00:00:00Z"]);

    scratch.run(&format!("signal {} s --tags yes --nats {}", pids[2].as_str().unwrap(), nats.url)).expect(0, &[]);
    result_of(&client, &pids[2]).await;
    nothing_is_left(&client).await;
    eventually("all are recorded", async || scratch.read("runs.jsonl").lines().count() == 3).await;
    assert_eq!(scratch.run("replay runs.jsonl --json").expect(0, &[]).json()["counts"]["same"], 3);
    assert_eq!(second.metric("takeovers_total"), 0.0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_deadline_is_never_early_and_fires_once_after_every_host_and_the_server_were_down() {
    let (mut nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let count = Node::code("count", Logic::javascript("(input.count ?? 0) + 1")).key("count");
    scratch.write_flow([
        wait("w", json!({"signal": "s", "for": "{{$.span}}"})).on("_timeout", "late"),
        stamp("late").to("count"),
        count,
    ]);
    let arguments = format!("--nats {} --flows . --takeover-after 2s", nats.url);
    let host = Host::start(&scratch, &arguments);
    let mut runs = Vec::new();
    for span in [0, 30, 400, 2_500, 5_000, 9_000] {
        runs.push((unix_milliseconds() + span, submit(&client, json!({"span": format!("{span}ms")})).await));
    }
    let lasting = submit(&client, json!({"span": "1h"})).await;
    waits_of(&client, &lasting).await;
    result_of(&client, &runs[3].1).await;
    drop(host);
    nats.restart();
    // One run comes due while there is no host.
    crate::support::clock_passes(runs[4].0).await;
    let _hosts = [(); 2].map(|()| Host::start(&scratch, &arguments));
    for (earliest, pid) in runs {
        let context = result_of(&client, &pid).await["context"].take();
        assert!(context["count"] == 1 && context["late"].as_u64().unwrap() >= earliest, "{context}");
    }
    assert_eq!(waits_of(&client, &lasting).await[0]["signal"], "s");
}

#[tokio::test(flavor = "multi_thread")]
async fn waits_leave_side_by_side_before_a_join_in_a_goto_and_at_many_locations() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write("sub.json", json!(Flow::new("sub").node(wait("inner", json!({"signal": "same"})))));
    scratch.write_flow([
        Node::void("start").to("outer").to("call").to("each"),
        wait("outer", json!({"signal": "same"})).to("join"),
        Node::goto("call", "sub", "inner", "inner").on("yes", "join"),
        wait("each", json!({"signal": "line-{{$this.id}}"})).scope("$.lines[*]").to("join"),
        stamp("join").depends(["outer", "call", "each"]),
    ]);
    let _hosts = [(); 2].map(|()| Host::start(&scratch, &format!("--nats {} --flows .", nats.url)));
    // So large that its checkpoint has several pieces.
    let pid = submit(&client, json!({"lines": [{"id": 1}, {"id": 2}, {"id": 3}], "large": "x".repeat(300_000)})).await;
    for (name, body, awaited) in [
        ("line-3", "3".to_owned(), "outer same, each line-1, sub:inner same"),
        ("same", "1".to_owned(), "outer same, each line-1, sub:inner same"),
        ("line-1", "1".to_owned(), "each line-1, sub:inner same"),
        ("line-2", "2".to_owned(), "sub:inner same, each line-2"),
        ("same", route("yes", json!({"n": 2})), "sub:inner same"),
    ] {
        let waits = waits_of(&client, &pid).await;
        let words = waits
            .as_array()
            .unwrap()
            .iter()
            .map(|wait| format!("{} {}", wait["node"], wait["signal"]).replace('"', ""));
        assert_eq!(words.collect::<Vec<_>>().join(", "), awaited);
        assert_eq!(signal(&client, &pid, name, &body, "").await["pid"], pid);
    }
    let context = result_of(&client, &pid).await["context"].take();
    assert_eq!(context["lines"], json!([{"id": 1, "each": 1}, {"id": 2, "each": 2}, {"id": 3, "each": 3}]));
    assert!(context["outer"] == 1 && context["inner"]["n"] == 2 && context["join"].is_u64());
    nothing_is_left(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_waiting_run_keeps_its_flow_and_rules_through_releases_and_removals() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let first = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = first.tenant("acme");
    let flow = |key: &str| {
        [wait("w", json!({"signal": "s"})).to("gate"), Node::contract("gate", Logic::package("acme.gate")).key(key)]
    };
    let objects = async || {
        let filter = json!({"subjects_filter": "$O.pointsman-objects.M.>"});
        jetstream(&client, "STREAM.INFO.OBJ_pointsman-objects", filter).await["total"].as_u64().unwrap()
    };
    acme.push_js("acme.gate", "1", "'old'");
    acme.push_js("acme.unused", "1", "'unused'");
    acme.push_flow("acme.f", flow("first"));
    let pid = acme.must("POST flows/acme.f/runs", json!({}))["pid"].take();
    waits_of(&client, &pid).await;
    acme.push_js("acme.gate", "2", "'new'");
    acme.push_flow("acme.f", flow("second"));
    let before = objects().await;
    acme.must("DELETE registry/acme.gate?version=1", Value::Null);
    acme.must("DELETE registry/acme.unused", Value::Null);
    eventually("what nothing needs is freed", async || objects().await < before).await;
    assert_eq!(objects().await, before - 1);
    drop(first);

    let second = host_for(&nats, &scratch, "[tenants.acme]", "");
    second.tenant("acme").must(&format!("POST runs/{}/signals/s", pid.as_str().unwrap()), Value::Null);
    assert_eq!(result_of(&client, &pid).await["context"], json!({"first": ["old"]}));
}

#[tokio::test(flavor = "multi_thread")]
async fn lost_timers_are_set_again_and_a_lost_journal_ends_its_run() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write_flow(approval(json!({"signal": "s", "for": "{{$.span}}"})));
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let [soon, later] = [submit(&client, json!({"span": "5s"})).await, submit(&client, json!({"span": "1h"})).await];
    waits_of(&client, &later).await;
    assert_eq!(jetstream(&client, "STREAM.DELETE.POINTSMAN_TIMERS", Value::Null).await["success"], true);
    assert!(result_of(&client, &soon).await["context"]["late"].is_u64());
    let timers =
        async || jetstream(&client, "STREAM.INFO.POINTSMAN_TIMERS", Value::Null).await["state"]["messages"].take();
    eventually("the other has its timer", async || timers().await == 1).await;
    assert_eq!(jetstream(&client, "STREAM.DELETE.POINTSMAN_RUNS", Value::Null).await["success"], true);
    assert!(result_of(&client, &later).await["errors"][0]["msg"].as_str().unwrap().contains("lost"));
    nothing_is_left(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_allows_few_timers_raises_an_alarm_and_takes_no_more_runs() {
    let nats = Nats::with_config("jetstream { store_dir: store, limits { max_ack_pending: 2 } }");
    let (client, scratch) = (nats.client().await, Scratch::new());
    scratch.write_flow(approval(json!({"signal": "s"})));
    let host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let pids = [submit(&client, json!({})).await, submit(&client, json!({})).await];
    host.becomes_unready("timers_full").await;
    assert_eq!(ask(&client, "submit.main", "{}").await["error"]["kind"], "busy");
    signal(&client, &pids[0], "s", &route("yes", json!({})), "").await;
    host.becomes_ready().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backends_run_waits_too_and_a_broken_wait_is_not_skipped() {
    for nats in [Nats::start(), Nats::with_jetstream()] {
        let scratch = Scratch::new();
        let flow =
            |span: &str| json!([Node::void("start").to("w"), wait("w", json!({"for": span})).to("end"), stamp("end")]);
        let mut backend =
            Backend::start(&nats, &scratch, json!({"sound": flow("300ms"), "broken": flow("soon")}), "").await;
        let events = backend.run("sound", json!({})).await;
        assert_eq!((events.entered(), events.status()), (vec!["end", "w"], &json!("completed")));
        assert!(events.0.iter().zip(0..).all(|(event, number)| event["seq"] == number));
        let events = backend.run("broken", json!({})).await;
        assert!(events.entered() == ["w"] && events.error_of("w").contains("no duration"));
    }
}
