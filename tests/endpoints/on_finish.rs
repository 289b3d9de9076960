//! The application hears of every durable run's end.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Asked, Endpoint, Host, Nats, SECRET, Scratch, Site, Tenant, after_jetstream_requests, answer, bytes_in,
    change_stream, eventually, host_for, jetstream, reply, streams_with, wait,
};

const TENANTS: &str = "[tenants.acme]\non-finish = 'hooks.acme'\n[tenants.globex]";

/// It fails, waits or completes, as its context says.
fn push_flow(owner: &Tenant, id: &str) {
    let gate = Node::contract("gate", Logic::javascript("input.fail ? null.x : input.wait ? 'wait' : 'end'"));
    owner.push_flow(
        id,
        [gate.on("wait", "wait").on("end", "end"), wait("wait", json!({"signal": "go"})), Node::void("end")],
    );
}

/// An application that refuses what is sent to `/acme` until its switch is set.
fn application() -> (Endpoint, Arc<AtomicBool>) {
    let is_up = Arc::<AtomicBool>::default();
    let switch = Arc::clone(&is_up);
    let takes = move |asked: &Asked| asked.line != "POST /acme" || is_up.load(Ordering::Relaxed);
    (Endpoint::start(move |asked| reply(if takes(asked) { 200 } else { 503 }, "", "<p>Thanks")), switch)
}

fn flags(application: &Endpoint) -> String {
    format!("--endpoint hooks.all={0}/all --endpoint hooks.acme={0}/acme --on-finish hooks.all", application.url)
}

async fn notice_of(application: &Endpoint, submitted: &Value) -> Asked {
    application.hears(|asked| asked.body["pid"] == submitted["pid"]).await
}

async fn all_are_acknowledged(nats: &Nats) {
    let client = nats.client().await;
    eventually("no notice is left", async || bytes_in(&client, "POINTSMAN_NOTICES").await == 0).await;
}

fn is_alarmed(host: &Host) -> bool {
    host.metric("alarm{name=\"on_finish_fails\"}") == 1.0
}

#[tokio::test]
async fn each_way_to_end_is_told_once_and_to_the_right_application() {
    let (application, is_up) = application();
    is_up.store(true, Ordering::Relaxed);
    let site = Site::start(TENANTS, &flags(&application));
    let [acme, globex, admin] = ["acme", "globex", ""].map(|name| site.hosts[0].tenant(name));
    [(&acme, "acme.main"), (&globex, "globex.main"), (&admin, "main")]
        .iter()
        .for_each(|(owner, id)| push_flow(owner, id));
    acme.must("POST flows/acme.main", json!({}));

    let completed =
        acme.must_under("Zoë's claim", "POST flows/acme.main/runs", json!({"id": 12345678901234567890_u64}));
    let told = notice_of(&application, &completed).await;
    let context = json!({"id": 12345678901234567890_u64});
    let wanted = json!({
        "pid": completed["pid"], "ref": "Zoë's claim", "flow": "acme.main", "status": "completed", "context": context,
        "errors": [],
    });
    assert_eq!((told.line.as_str(), told.headers["tenant"].as_str(), &told.body), ("POST /acme", "acme", &wanted));
    assert_eq!(acme.get(&format!("runs/{}", completed["pid"].as_str().unwrap()))["status"], "completed");

    let failed = globex.must("POST flows/globex.main/runs", json!({"fail": true}));
    let told = notice_of(&application, &failed).await;
    assert_eq!(
        (told.line.as_str(), &told.body["status"], &told.body["ref"]),
        ("POST /all", &json!("failed"), &json!(null))
    );
    assert_eq!(told.body["errors"], globex.result_of(&failed).await["errors"]);

    let stopped = admin.must_under("S", "POST flows/main/runs", json!({"wait": true}));
    admin.must(&format!("POST runs/{}/stop", admin.waiting(&stopped).await), Value::Null);
    let told = notice_of(&application, &stopped).await;
    assert_eq!([&told.body["status"], &told.body["ref"]], ["stopped", "S"]);
    assert!(!told.headers.contains_key("tenant"));

    // It is larger than a message, and so is stored in pieces.
    let large = json!({"text": "é".repeat(1 << 20)});
    assert_eq!(
        notice_of(&application, &admin.must("POST flows/main/runs", large.clone())).await.body["context"],
        large
    );

    let lost = acme.must_under("L", "POST flows/acme.main/runs", json!({"wait": true}));
    acme.waiting(&lost).await;
    jetstream(&site.nats.client().await, "STREAM.DELETE.POINTSMAN_RUNS", Value::Null).await;
    let told = notice_of(&application, &lost).await.body;
    assert_eq!([&told["status"], &told["ref"], &told["flow"]], ["failed", "L", "acme.main"]);

    all_are_acknowledged(&site.nats).await;
    let keys =
        BTreeSet::from_iter(application.asked().into_iter().map(|asked| asked.headers["idempotency-key"].clone()));
    assert_eq!((keys.len(), application.asked().len()), (5, 5));
}

#[tokio::test]
async fn an_application_that_is_down_raises_an_alarm_holds_up_nobody_and_misses_nothing() {
    let (application, is_up) = application();
    let mut site = Site::start(TENANTS, &format!("{} --keep-results 2s --request-timeout 2s", flags(&application)));
    let [acme, globex] = ["acme", "globex"].map(|name| site.hosts[0].tenant(name));
    [(&acme, "acme.main"), (&globex, "globex.main")].iter().for_each(|(owner, id)| push_flow(owner, id));
    let submit =
        |number| acme.must_under(&format!("E-{number}"), "POST flows/acme.main/runs", json!({"number": number}));
    let submitted = Vec::from_iter((0..100).map(submit));
    eventually("both hosts raise the alarm", async || site.hosts.iter().all(is_alarmed)).await;
    let (status, alarms) = site.hosts[0].readiness();
    assert!(status == 200 && alarms.contains("on_finish_fails") && !alarms.contains("acme"), "{status} {alarms}");
    assert!(site.scratch.read("host.log").contains(r#""tenant":"acme","why":"`hooks.acme` answered HTTP 503"#));
    notice_of(&application, &globex.must("POST flows/globex.main/runs", json!({}))).await;
    let last = format!("GET runs/{}", submitted[99]["pid"].as_str().unwrap());
    eventually("the results have expired", async || acme.ask(&last, Value::Null).0 == 404).await;
    eventually("only its notices are left", async || site.hosts[0].metric("runs_untold") == 100.0).await;

    site.restart().await;
    eventually("a new host raises the alarm", async || is_alarmed(&site.hosts[0])).await;
    let refused = application.asked().len();
    is_up.store(true, Ordering::Relaxed);
    all_are_acknowledged(&site.nats).await;
    for (number, run) in submitted.iter().enumerate() {
        let told = Vec::from_iter(application.asked().into_iter().filter(|asked| asked.body["pid"] == run["pid"]));
        assert!(told.iter().any(|asked| asked.number >= refused.saturating_sub(2)), "{number} was never taken");
        assert!(told.iter().all(|asked| asked.headers["idempotency-key"] == told[0].headers["idempotency-key"]));
        assert!(
            told.iter()
                .all(|asked| asked.body["context"]["number"] == number && asked.body["ref"] == format!("E-{number}"))
        );
    }
    eventually("the alarm ends", async || !site.hosts.iter().any(is_alarmed)).await;
}

#[tokio::test]
async fn an_application_that_hangs_holds_up_no_other_tenant_and_its_notices_count_as_storage() {
    let hanging = Endpoint::writing(|_, _| Ok(()));
    let (application, _) = application();
    let tenants = "[tenants.acme]\non-finish = 'hooks.hang'\nstorage = '2MiB'\n[tenants.globex]";
    let arguments =
        format!("{} --endpoint hooks.hang={} --request-timeout 1h --keep-results 1s", flags(&application), hanging.url);
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, tenants, &arguments);
    let [acme, globex] = ["acme", "globex"].map(|name| host.tenant(name));
    [(&acme, "acme.main"), (&globex, "globex.main")].iter().for_each(|(owner, id)| push_flow(owner, id));
    (0..100).for_each(|_| _ = acme.must("POST flows/acme.main/runs", json!({})));
    hanging.hears(|asked| asked.number == 63).await;
    notice_of(&application, &globex.must("POST flows/globex.main/runs", json!({}))).await;
    eventually("only the notices count", async || {
        let [runs, results] =
            ["runs", "results"].map(|part| host.metric(&format!("usage_stored_{part}_bytes{{tenant=\"acme\"}}")));
        results == 0.0 && (80_000.0..110_000.0).contains(&runs)
    })
    .await;
    assert_eq!(hanging.asked().len(), 64);
}

#[tokio::test]
async fn every_run_is_told_as_it_ended_though_hosts_and_the_server_are_killed() {
    let application = Endpoint::start(|asked| reply(if asked.number % 5 == 0 { 500 } else { 204 }, "", ""));
    let mut site = Site::start("", &format!("{} --takeover-after 1s --request-timeout 1s", flags(&application)));
    // A host that does it again gets another number, so a notice that lost to the result would show.
    let slow = "let sum = 0; for (let i = 0; i < 3000; i++) sum += i; Date.now() + Math.random()";
    site.hosts[0].tenant("").push_flow("main", [Node::code("a", Logic::javascript(slow)).key("n")]);
    let mut submitted = Vec::new();
    for round in 0..crate::support::size(4, 30) {
        let admin = site.hosts[0].tenant("");
        let submit = || Some(admin.ask("POST flows/main/runs", json!({}))).filter(|(status, _)| *status == 202);
        submitted.extend(std::iter::repeat_with(submit).take(40).flatten().map(|(_, run)| run));
        if round == 2 {
            site.restart().await;
        } else {
            site.hosts.iter().for_each(|host| host.process.signal("KILL"));
            site.hosts = [(); 2].map(|()| site.another_host());
        }
    }
    let (admin, mut results) = (site.hosts[0].tenant(""), BTreeMap::new());
    for run in &submitted {
        results.insert(run["pid"].to_string(), admin.result_of(run).await);
    }
    all_are_acknowledged(&site.nats).await;
    let mut taken = BTreeSet::new();
    for Asked { body, number, .. } in application.asked() {
        let result = &results[&body["pid"].to_string()];
        assert_eq!([&body["status"], &body["context"]], [&result["status"], &result["context"]]);
        taken.extend((number % 5 != 0).then(|| body["pid"].to_string()));
    }
    assert!(taken.len() == results.len() && taken.len() > 100, "{} of {}", taken.len(), results.len());
}

#[tokio::test]
async fn a_notice_that_its_runs_result_does_not_name_is_never_sent() {
    let (application, _) = application();
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let arguments = format!("{} --takeover-after 1s --request-timeout 1s", flags(&application));
    let (host, client) = (host_for(&nats, &scratch, "", &arguments), nats.client().await);
    push_flow(&host.tenant(""), "main");
    let submitted = host.tenant("").must("POST flows/main/runs", json!({"wait": true}));
    let pid = host.tenant("").waiting(&submitted).await;
    // The host stores the notice, and dies before it gets its result in.
    change_stream(&client, "POINTSMAN_RESULTS", json!({"max_bytes": 1 << 20})).await;
    let padding =
        async || client.request(format!("pointsman.store.receipt.{}", fastrand::u64(..)), vec![0; 400].into()).await;
    host.process.signal("STOP");
    client.request("pointsman.store.receipt.pad", vec![0; (1 << 20) - 2_000].into()).await.unwrap();
    while !String::from_utf8_lossy(&padding().await.unwrap().payload).contains("error") {}
    host.process.signal("CONT");
    host.tenant("").ask(&format!("POST runs/{pid}/signals/go"), json!({"n": 1}));
    eventually("the notice is stored", async || bytes_in(&client, "POINTSMAN_NOTICES").await > 0).await;
    drop(host);
    change_stream(&client, "POINTSMAN_RESULTS", json!({"max_bytes": -1})).await;
    assert!(application.asked().is_empty(), "it was told before the result was stored");

    let heir = host_for(&nats, &scratch, "", &arguments);
    assert_eq!(heir.tenant("").result_of(&submitted).await["context"]["wait"], json!({"n": 1}));
    all_are_acknowledged(&nats).await;
    assert_eq!(application.asked().len(), 1);
}

#[tokio::test]
async fn a_host_that_does_not_know_a_tenant_gives_its_notices_to_no_other_application() {
    let (application, is_up) = application();
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let arguments = format!("{} --request-timeout 1s", flags(&application));
    let host = host_for(&nats, &scratch, TENANTS, &arguments);
    push_flow(&host.tenant("acme"), "acme.main");
    notice_of(&application, &host.tenant("acme").must("POST flows/acme.main/runs", json!({}))).await;
    drop(host);
    let stranger = Host::start(&scratch, &format!("--nats {} {arguments}", nats.url));
    after_jetstream_requests(&nats.client().await, 5, &["POINTSMAN_NOTICES", "subjects_filter"]).await;
    assert_eq!(stranger.metric("runs_untold"), 1.0);
    is_up.store(true, Ordering::Relaxed);
    let _heir = host_for(&nats, &scratch, TENANTS, &arguments);
    all_are_acknowledged(&nats).await;
    assert!(application.asked().iter().all(|asked| asked.line == "POST /acme"));
}

#[tokio::test]
async fn an_erasure_takes_the_notices_that_wait() {
    let (application, is_up) = application();
    let site = Site::start(TENANTS, &flags(&application));
    let (client, acme) = (site.nats.client().await, site.hosts[0].tenant("acme"));
    push_flow(&acme, "acme.main");
    let mut pids = Vec::new();
    for mark in ["by-reference", "by-pid", "by-tenant"] {
        let submitted = acme.must_under(&mark[3..], "POST flows/acme.main/runs", json!({"mark": mark}));
        pids.push(notice_of(&application, &submitted).await.body["pid"].as_str().unwrap().to_owned());
    }
    for (who, route, mark) in [
        ("acme", "history?ref=reference".to_owned(), "by-reference"),
        ("acme", format!("runs/{}", pids[1]), "by-pid"),
        ("", "tenants/acme".to_owned(), "by-tenant"),
    ] {
        assert!(streams_with(&client, mark).await.contains("POINTSMAN_NOTICES"));
        site.hosts[1].tenant(who).must(&format!("DELETE {route}"), Value::Null);
        assert_eq!(streams_with(&client, mark).await, BTreeSet::new(), "{mark}");
    }
    is_up.store(true, Ordering::Relaxed);
    all_are_acknowledged(&site.nats).await;
}

#[tokio::test]
async fn a_service_on_nats_is_told_too_until_it_answers_with_no_error() {
    let (nats, scratch) = (Nats::with_config("jetstream { store_dir: store }\nmax_payload: 200000"), Scratch::new());
    let (client, (sender, mut heard)) = (nats.client().await, tokio::sync::mpsc::unbounded_channel());
    let host = host_for(&nats, &scratch, "", "--on-finish app.done");
    push_flow(&host.tenant(""), "main");
    let submitted = host.tenant("").must("POST flows/main/runs", json!({"n": 1}));
    eventually("nobody listens yet", async || host.metric_if_shown("errors_total{kind=\"on_finish\"}").is_some()).await;
    let has_refused = Arc::<AtomicBool>::default();
    answer(&client, "app.done", move |client, request| {
        let said = if has_refused.swap(true, Ordering::Relaxed) { "" } else { r#"{"error": "not now"}"# };
        sender.send(serde_json::from_slice::<Value>(&request.payload).unwrap()).unwrap();
        async move { client.publish(request.reply.unwrap(), said.into()).await.unwrap() }
    })
    .await;
    for _ in 0..2 {
        let told = heard.recv().await.unwrap();
        assert_eq!([&told["pid"], &told["context"]], [&submitted["pid"], &json!({"n": 1})]);
    }
    let large = host.tenant("").must("POST flows/main/runs", json!({"text": "x".repeat(300_000)}));
    let outline = json!({"pid": large["pid"], "ref": null, "flow": "main", "status": "completed", "errors": []});
    assert_eq!(heard.recv().await.unwrap(), outline);
    all_are_acknowledged(&nats).await;
}

#[test]
fn a_host_that_could_never_tell_does_not_start() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch
        .run(&format!("serve --standalone --jwt-secret {SECRET} --on-finish a"))
        .expect(2, &["standalone host has none"]);
    scratch
        .run(&format!("serve --nats {} --on-finish pointsman.stop.x", nats.url))
        .expect(2, &["--on-finish", "reserved"]);
    scratch.write("tenants.toml", "version = 1\n[tenants.acme]\non-finish = 'a.>'");
    scratch.run(&format!("serve --nats {} --tenants tenants.toml", nats.url)).expect(2, &["line 3"]);
    scratch.run(&format!("serve --nats {} --on-finish https://app.example/done", nats.url)).expect(2, &["is no URL"]);
}
