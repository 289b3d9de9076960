//! Signals to a host's runs, by each door.

use std::time::Duration;

use futures_util::future::join_all;
use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Host, Nats, Scratch, answer, ask, eventually, gated, host_for, nothing_is_left, once, result_of, route, signal,
    stamp, wait, waits_of,
};

fn gate() -> Node {
    Node::extrinsic("gate", Extrinsic::new("svc.wait").timeout(Duration::from_secs(100))).scope("$.none")
}

/// Adds the body of each signal `s` to the list `all`, until one names `done`.
fn collector() -> [Node; 3] {
    let add = Node::code("add", Logic::javascript("[...(input.all ?? []), input.w.n]")).key("all").to("w");
    [wait("w", json!({"signal": "s"})).on("more", "add").on("done", "end"), add, Node::void("end")]
}

#[tokio::test(flavor = "multi_thread")]
async fn early_signals_are_kept_in_order_up_to_the_limit_and_repeats_are_dropped() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    let never = wait("never", json!({"signal": "other"}));
    scratch.write_flow([gate().to("w").on("_exception", "never"), never].into_iter().chain(collector()));
    let _hosts = [(); 2].map(|()| Host::start(&scratch, &format!("--nats {} --flows .", nats.url)));
    let pid = ask(&client, "submit.main", "{}").await["pid"].take();
    once(&asked).await;
    let send = async |n: usize| signal(&client, &pid, "s", &route("more", json!({"n": n})), &n.to_string()).await;
    for n in 0..99 {
        assert_eq!(join_all([send(n), send(n), send(n / 2)]).await, vec![json!({"pid": pid}); 3]);
    }
    // The same id under another name is another signal.
    assert_eq!(signal(&client, &pid, "other", "", "0").await["pid"], pid);
    assert_eq!((send(99).await["error"]["kind"].take(), send(5).await["pid"].take()), (json!("limit"), pid.clone()));
    go.add_permits(1);
    waits_of(&client, &pid).await;
    assert_eq!([send(99).await, send(0).await].map(|reply| reply["pid"].is_string()), [true; 2]);

    let done = async |id: &str| signal(&client, &pid, "s", &route("done", json!({})), id).await;
    done("last").await;
    let result = result_of(&client, &pid).await;
    assert_eq!((&result["context"]["all"], &result["unused_signals"]), (&(0..100).collect(), &json!(["other"])));
    assert_eq!(
        (done("last").await["pid"].take(), done("new").await["error"]["kind"].take()),
        (pid.clone(), json!("conflict"))
    );
    nothing_is_left(&client).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_time_of_sending_settles_a_race_however_late_the_run_is_taken() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    scratch.write("blocker.json", json!({"uuid": "blocker", "nodes": [gate()]}));
    scratch.write_flow([
        wait("first", json!({"signal": "s", "for": "{{$.span}}"})).to("won").on("_timeout", "second"),
        wait("second", json!({"signal": "s"})),
        stamp("won"),
    ]);
    let _host = Host::start(&scratch, &format!("--nats {} --flows . --max-runs 1", nats.url));
    let mut pids = Vec::new();
    for _ in 0..2 {
        pids.push(ask(&client, "submit.main", json!({"span": "6s"})).await["pid"].take());
        waits_of(&client, pids.last().unwrap()).await;
    }
    let deadline = crate::support::unix_milliseconds() + 6_000;
    // With the only place taken, both runs hear of their signal and their deadline at once.
    ask(&client, "submit.blocker", "{}").await;
    once(&asked).await;
    signal(&client, &pids[0], "s", "\"in time\"", "").await;
    crate::support::clock_passes(deadline).await;
    signal(&client, &pids[1], "s", "\"late\"", "").await;
    go.add_permits(1);
    let [early, late] = [result_of(&client, &pids[0]).await, result_of(&client, &pids[1]).await]
        .map(|mut result| result["context"].take());
    assert!(early["first"] == "in time" && early["won"].is_u64(), "{early}");
    assert_eq!(late, json!({"span": "6s", "second": "late"}));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_reaches_a_run_that_is_busy_in_another_branch_durable_or_not() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let tell = Node::extrinsic("tell", Extrinsic::new("svc.tell"));
    scratch.write_flow([
        Node::void("start").to("gate").to("w"),
        gate(),
        wait("w", json!({"signal": "s"})).to("tell"),
        tell,
    ]);
    // So no beat comes to the rescue.
    let _hosts = [(); 3].map(|()| Host::start(&scratch, &format!("--nats {} --flows . --takeover-after 1h", nats.url)));
    let [_, go] = gated(&client).await;
    answer(&client, "svc.wait", |client, message| async move {
        let pid = json!(message.headers.unwrap().get("pid").unwrap().as_str());
        assert_eq!(signal(&client, &pid, "s", "7", "").await["pid"], pid);
    })
    .await;
    answer(&client, "svc.tell", move |client, message| {
        go.add_permits(1);
        async move { client.publish(message.reply.unwrap(), "".into()).await.unwrap() }
    })
    .await;
    for _ in 0..5 {
        assert_eq!(ask(&client, "flow.main", "{}").await["context"]["w"], 7);
        assert_eq!(result_of(&client, &ask(&client, "submit.main", "{}").await["pid"]).await["context"]["w"], 7);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bad_signal_is_refused_and_leaves_its_run_waiting() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write_flow([wait("w", json!({"signal": "s"}))]);
    let run = |arguments: &str| scratch.run(&format!("{arguments} --nats {}", nats.url));
    run("runs").expect(0, &["no such runs"]);
    run("signal abc s").expect(2, &["no host answers"]);
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let pid = ask(&client, "submit.main", "{}").await["pid"].take();
    for (pid, name, body, kind) in [
        (&pid, "s", r#"{"by": ops}"#.to_owned(), "input"),
        (&pid, "s", "x".repeat(300_000), "limit"),
        (&pid, &"n".repeat(129), String::new(), "input"),
        (&json!("unknown"), "s", String::new(), "not_found"),
    ] {
        assert_eq!(signal(&client, pid, name, &body, "").await["error"]["kind"], kind, "{name}");
    }
    assert_eq!(ask(&client, "signal.bare", "").await["error"]["kind"], "input");
    let named = pid.as_str().unwrap();
    run(&format!("signal {named} s --json nonsense")).expect(2, &["--json is not JSON"]);
    run(&format!("signal {named} a.b")).expect(2, &["cannot name a signal"]);
    run("signal unknown s").expect(2, &["no run `unknown`"]);
    assert_eq!(waits_of(&client, &pid).await, json!([{"node": "w", "signal": "s", "until": null}]));
    signal(&client, &pid, "s", "\u{feff}{\"id\": 12345678901234567890123}\r\n", "").await;
    assert_eq!(result_of(&client, &pid).await["context"].to_string(), r#"{"w":{"id":12345678901234567890123}}"#);
}

#[tokio::test(flavor = "multi_thread")]
async fn tenants_signal_and_list_only_their_own_and_their_waiting_runs_count() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let host = host_for(&nats, &scratch, "[tenants.acme]\nqueued = 3\n[tenants.globex]", "");
    let [acme, globex, admin] = ["acme", "globex", ""].map(|name| host.tenant(name));
    acme.push_flow("acme.f", [Node::void("start").to("w")].into_iter().chain(collector()).collect::<Vec<_>>());
    let pids = [(); 3].map(|()| acme.must("POST flows/acme.f/runs", json!({}))["pid"].take());
    join_all(pids.iter().map(|pid| waits_of(&client, pid))).await;
    // A count that missed them would let the next one in. Once the second count has begun, the first is in force.
    crate::support::after_jetstream_requests(&client, 2, &["STREAM.INFO.POINTSMAN_TIMERS", "subjects_filter", "acme"])
        .await;
    acme.cannot("POST flows/acme.f/runs", json!({}), (429, "quota"));

    let pid = pids[0].as_str().unwrap();
    let foreign = globex.cannot(&format!("POST runs/{pid}/signals/s"), json!({}), (404, "not_found"));
    assert_eq!(
        foreign.replace(pid, "globex.x"),
        globex.cannot("POST runs/globex.x/signals/s", json!({}), (404, "not_found"))
    );
    assert_eq!(globex.must("GET runs", Value::Null), json!({"runs": [], "next": null}));
    let page = acme.must("GET runs?status=waiting&flow=acme.f&limit=2", Value::Null);
    let rest = admin.must(&format!("GET runs?after={}", page["next"].as_str().unwrap()), Value::Null);
    assert_eq!([&page, &rest].map(|page| page["runs"].as_array().unwrap().len()), [2, 1]);
    acme.run(&scratch, "runs --status waiting").expect(0, &[pid, "for `s`"]);

    for _ in 0..2 {
        let body = route("more", json!({"n": 1})).parse().unwrap();
        assert_eq!(
            acme.ask_with(&format!("POST runs/{pid}/signals/s"), &["Idempotency-Key: a"], body),
            (200, json!({"pid": pid}))
        );
        acme.run(&scratch, &format!(r#"signal {pid} s --tags more --json {{"n":2}} --id b"#)).expect(0, &[]);
    }
    acme.run(&scratch, &format!("signal {pid} s --tags done")).expect(0, &[]);
    assert_eq!(result_of(&client, &pids[0]).await["context"]["all"], json!([1, 2]));
    acme.cannot(&format!("POST runs/{pid}/signals/s"), json!({}), (409, "conflict"));
    eventually("there is room again", async || acme.ask("POST flows/acme.f/runs", json!({})).0 == 202).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standalone_hosts_run_waits_in_memory() {
    let scratch = Scratch::new();
    scratch.write_flow([wait("w", json!({"signal": "s", "for": "50ms"})).on("_timeout", "late"), stamp("late")]);
    let host = Host::start(&scratch, "--standalone --flows . --jwt-secret a-secret-of-32-bytes-or-more-for-tests");
    assert!(host.tenant("").must("POST flows/main", json!({}))["context"]["late"].is_u64());
    host.tenant("").cannot("POST runs/x/signals/s", json!({}), (404, "not_found"));
}
