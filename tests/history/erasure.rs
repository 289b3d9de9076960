//! Erasing a reference, a run and a tenant.

use std::collections::BTreeSet;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt};
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Site, Tenant, eventually, gated, listen, nothing_is_left, once, streams_with, wait, wait_then};

const TENANTS: &str = "[defaults]\nallow-subject = ['svc.>']\n[tenants.acme]\n[tenants.globex]";
const NOT_FOUND: (u16, &str) = (404, "not_found");

fn push_claims(caller: &Tenant, tenant: &str) {
    caller.push_js(&format!("{tenant}.gate"), "1", "input.waits ? 'wait' : 'done'");
    let gate = Node::contract("gate", Logic::package(&format!("{tenant}.gate"))).on("wait", "first");
    let waits = [wait("first", json!({"signal": "first"})).to("second"), wait("second", json!({"signal": "second"}))];
    caller.push_flow(&format!("{tenant}.claims"), Vec::from_iter([gate].into_iter().chain(waits)));
}

/// Leaves a marker in calls and runs of every size and state, and gives the durable runs' pids. The marker is their
/// reference too.
async fn leave_traces(caller: &Tenant<'_>, tenant: &str, marker: &str) -> Vec<String> {
    let mut pids = Vec::new();
    for padding in [0, 1_200_000] {
        let context =
            |waits: bool| json!({"name": marker, "waits": waits, "padding": "x".repeat(padding), "again": marker});
        caller.must_under(marker, &format!("POST rules/{tenant}.gate"), json!({"scope": context(false)}));
        caller.must_under(marker, &format!("POST flows/{tenant}.claims"), context(false));
        let submit = |waits| caller.must_under(marker, &format!("POST flows/{tenant}.claims/runs"), context(waits));
        pids.push(caller.result_of(&submit(false)).await["pid"].as_str().unwrap().to_owned());
        let pid = caller.waiting(&submit(true)).await;
        caller.must(&format!("POST runs/{pid}/signals/second"), json!({"by": marker}));
        pids.push(pid);
    }
    let has_all = async || caller.entries(&format!("history?ref={marker}")).len() == 8;
    eventually("history has them all", has_all).await;
    pids
}

fn places() -> BTreeSet<String> {
    let streams = ["HISTORY", "INDEX", "RESULTS", "RUNS", "SIGNALS"].map(|name| format!("POINTSMAN_{name}"));
    streams.into_iter().chain(["OBJ_pointsman-results".to_owned()]).collect()
}

/// A server that is killed can bring back what was only deleted, so this looks again after that.
async fn is_in_no_stream(site: &mut Site, marker: &str) {
    assert_eq!(streams_with(&site.nats.client().await, marker).await, BTreeSet::new());
    site.restart().await;
    let client = site.nats.client().await;
    eventually("it is in no stream after a restart", async || streams_with(&client, marker).await.is_empty()).await;
    assert!(!site.scratch.read("host.log").contains(marker));
}

#[tokio::test(flavor = "multi_thread")]
async fn an_erased_reference_is_in_no_route_and_no_stream_and_all_else_stays() {
    let mut site = Site::start(TENANTS, "");
    let (acme, other_host) = (site.hosts[0].tenant("acme"), site.hosts[1].person("dpo"));
    push_claims(&acme, "acme");
    let kept = leave_traces(&acme, "acme", "KEPT-MARKER").await;
    let pids = leave_traces(&acme, "acme", "ERASED-MARKER").await;
    assert_eq!(streams_with(&site.nats.client().await, "ERASED-MARKER").await, places());
    let ids = acme.entries("history?ref=ERASED-MARKER");
    for query in ["", "?ref=", "?ref=KEPT-MARKER&nam=x"] {
        acme.cannot(&format!("DELETE history{query}"), Value::Null, (400, "input"));
    }

    other_host.run(&site.scratch, "erase --ref ERASED-MARKER").expect(0, &["erased 6 run(s) and 2 call(s)"]);
    assert_eq!(acme.entries("history?ref=ERASED-MARKER"), [Value::Null; 0]);
    ids.iter().for_each(|entry| {
        _ = acme.cannot(&format!("GET history/{}", entry["id"].as_str().unwrap()), Value::Null, NOT_FOUND)
    });
    for pid in &pids {
        acme.cannot(&format!("GET runs/{pid}"), Value::Null, NOT_FOUND);
        acme.cannot(&format!("POST runs/{pid}/signals/first"), Value::Null, NOT_FOUND);
    }
    assert_eq!(acme.get("runs")["runs"].as_array().unwrap().len(), kept.len());
    is_in_no_stream(&mut site, "ERASED-MARKER").await;

    let acme = site.hosts[0].tenant("acme");
    let last = acme.entries("audit?").pop().unwrap();
    assert_eq!([&last["who"], &last["action"]], ["dpo", "erase"]);
    assert_eq!(acme.entries("history?").len(), 8);
    acme.must(&format!("POST runs/{}/signals/first", kept[3]), json!({}));
    assert_eq!(acme.result_of(&json!({"pid": kept[3]})).await["context"]["second"]["by"], "KEPT-MARKER");
    // The reference can be used again.
    acme.must_under("ERASED-MARKER", "POST rules/acme.gate", json!({"scope": {}}));
    assert_eq!(acme.entries("history?ref=ERASED-MARKER").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_is_erased_while_it_calls_a_service_stores_nothing_more() {
    let mut site = Site::start(TENANTS, "");
    let client = site.nats.client().await;
    let [asked, go] = gated(&client).await;
    let (acme, globex) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant("globex"));
    acme.push_flow("acme.slow", wait_then("input.name"));
    let submit = |name: &str| {
        acme.ask_with("POST flows/acme.slow/runs", &["Idempotency-Key: k"], json!({"none": {}, "name": name})).1
    };
    let submitted = submit("ERASED-MARKER");
    let with_reference =
        acme.must_under("R", "POST flows/acme.slow/runs", json!({"none": {}, "name": "ERASED-MARKER"}));
    let _in_memory =
        acme.send_with("POST flows/acme.slow", "Pointsman-Ref: S\r\n", r#"{"none": {}, "name": "ERASED-MARKER"}"#);
    for _ in 0..3 {
        once(&asked).await;
    }
    for pid in [&submitted, &with_reference].map(|run| run["pid"].as_str().unwrap()) {
        globex.cannot(&format!("DELETE runs/{pid}"), Value::Null, NOT_FOUND);
        assert_eq!(site.hosts[1].tenant("acme").must(&format!("DELETE runs/{pid}"), Value::Null)["runs"], 1);
        acme.cannot(&format!("DELETE runs/{pid}"), Value::Null, NOT_FOUND);
    }
    site.hosts[1].tenant("acme").must("DELETE history?ref=S", Value::Null);
    go.add_permits(4);
    // Its key now starts a new run.
    assert_eq!(submit("NEW"), submitted);
    assert_eq!(acme.result_of(&submitted).await["context"]["last"], "NEW");
    let is_idle = async || site.hosts.iter().all(|host| host.metric("runs_under_way") == 0.0);
    eventually("no run is under way", is_idle).await;
    assert_eq!(acme.entries("history?"), [Value::Null; 0]);
    is_in_no_stream(&mut site, "ERASED-MARKER").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_waiting_run_that_a_killed_server_brings_back_whole_is_removed_again() {
    let mut site = Site::start(TENANTS, "");
    let (acme, client) = (site.hosts[0].tenant("acme"), site.nats.client().await);
    push_claims(&acme, "acme");
    let [mut journal, mut timers] =
        [listen(&client, "pointsman.store.run.*").await, listen(&client, "pointsman.store.timer.>").await];
    let submitted = acme.must("POST flows/acme.claims/runs", json!({"waits": true, "name": "ERASED-MARKER"}));
    let (timer, pid) = (timers.next().await.unwrap(), acme.waiting(&submitted).await);
    let copies = Vec::from_iter(std::iter::from_fn(|| journal.next().now_or_never().flatten()).chain([timer]));
    drop([journal, timers]);
    acme.must(&format!("DELETE runs/{pid}"), Value::Null);
    site.hosts.iter().for_each(|host| host.process.signal("KILL"));
    for copy in copies {
        client.request(copy.subject, copy.payload).await.unwrap();
    }
    assert_eq!(streams_with(&client, "ERASED-MARKER").await, BTreeSet::from(["POINTSMAN_RUNS".to_owned()]));
    site.hosts = [(); 2].map(|()| site.another_host());
    nothing_is_left(&client).await;
    site.hosts[0].tenant("acme").cannot(&format!("GET runs/{pid}"), Value::Null, NOT_FOUND);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_an_erased_tenant_only_the_entry_that_says_so_is_left() {
    let mut site = Site::start(TENANTS, "");
    let (acme, globex) = (site.hosts[0].person("ERASED-MARKER"), site.hosts[1].tenant("globex"));
    push_claims(&acme, "acme");
    push_claims(&globex, "globex");
    acme.must(
        "POST registry/acme.ERASED-MARKER",
        json!({"files": {"a.js": "'ERASED-MARKER'"}, "comment": "ERASED-MARKER"}),
    );
    acme.push_flow("acme.inline", [Node::code("a", Logic::javascript("'ERASED-MARKER'"))]);
    acme.result_of(&acme.must("POST flows/acme.inline/runs", json!({}))).await;
    acme.must("DELETE registry/acme.inline", Value::Null);
    // Each count of a trial replaces the last, and a killed server brings back what was replaced.
    acme.must("POST registry/acme.ERASED-MARKER", json!({"version": "next", "js": "'other'", "hold": true}));
    acme.must("POST registry/acme.ERASED-MARKER/release", json!({"version": "next", "shadow": true}));
    for calls in 1..=2 {
        acme.tag("acme.ERASED-MARKER");
        let counted = || acme.get("registry/acme.ERASED-MARKER")["names"][0]["trial"]["tally"]["different"].take();
        eventually("the call is counted", async || counted() == calls).await;
    }
    leave_traces(&acme, "acme", "ERASED-MARKER").await;
    let kept = leave_traces(&globex, "globex", "KEPT-MARKER").await;
    acme.must("POST revocations", json!({"sub": "ana", "comment": "ERASED-MARKER"}));
    let more = ["POINTSMAN_REGISTRY", "OBJ_pointsman-objects"].map(str::to_owned);
    assert_eq!(
        streams_with(&site.nats.client().await, "ERASED-MARKER").await,
        places().into_iter().chain(more).collect()
    );

    let admin = site.hosts[1].holder(json!({"admin": true, "sub": "dpo"}));
    acme.cannot("DELETE tenants/acme", Value::Null, (403, "forbidden"));
    admin.cannot("DELETE tenants/acne", Value::Null, NOT_FOUND);
    admin.run(&site.scratch, "erase --tenant acme -m left").expect(0, &["with 5 run(s)"]);
    is_in_no_stream(&mut site, "ERASED-MARKER").await;

    let (host, client) = (&site.hosts[0], site.nats.client().await);
    // The pids of the runs that it ended are kept, so that no host takes those up again.
    let with_its_name = BTreeSet::from(["POINTSMAN_REGISTRY", "POINTSMAN_RESULTS"].map(str::to_owned));
    eventually("nothing else names it", async || streams_with(&client, "acme").await == with_its_name).await;
    for name in ["acme.claims", "acme.gate", "acme.inline", "~ref.acme"] {
        eventually(name, async || streams_with(&client, name).await.is_empty()).await;
    }
    // What it had revoked does not come back to life with the loss of its list.
    host.person("ana").cannot("GET usage", Value::Null, (401, "unauthorized"));
    let anew = host.holder(json!({"tenant": "acme", "iat": 1e10}));
    let trail = anew.entries("audit?");
    assert_eq!(
        json!([trail.len(), trail[0]["who"], trail[0]["action"], trail[0]["name"]]),
        json!([1, "dpo", "erase", "acme"])
    );
    assert_eq!(
        json!([anew.get("registry")["names"], anew.get("runs")["runs"], anew.get("history")["entries"]]),
        json!([[], [], []])
    );
    anew.push_js("acme.gate", "1", "'other content'");
    anew.must_under("NEW", "POST rules/acme.gate", json!({"scope": {}}));
    let entry = anew.entries("history?ref=NEW").remove(0);

    // The other tenant had the very same rule.
    let globex = host.tenant("globex");
    globex.must(&format!("POST runs/{}/signals/first", kept[1]), json!({}));
    assert_eq!(globex.result_of(&json!({"pid": kept[1]})).await["status"], "completed");
    assert_eq!(
        [&globex.tag("globex.gate"), &globex.get(&format!("history/{}", kept[0]))["steps"][0]["tags"][0]],
        ["done"; 2]
    );

    // What the new tenant of that name has stored is not taken for a return of the old.
    site.restart().await;
    let anew = site.hosts[0].holder(json!({"tenant": "acme", "iat": 1e10}));
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!(anew.get(&format!("history/{}", entry["id"].as_str().unwrap()))["steps"][0]["tags"][0], "other content");
    assert_eq!(streams_with(&site.nats.client().await, "acme%2Egate").await, ["POINTSMAN_REGISTRY".to_owned()].into());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_admin_must_say_whose_reference_is_meant_if_two_have_it() {
    let site = Site::start(TENANTS, "");
    for name in ["acme", "globex"] {
        let tenant = site.hosts[0].tenant(name);
        tenant.push_js(&format!("{name}.gate"), "1", "'ok'");
        tenant.must_under("4711", &format!("POST rules/{name}.gate"), json!({"scope": 1}));
    }
    let admin = site.hosts[0].tenant("");
    admin.cannot("DELETE history?ref=4711", Value::Null, (409, "conflict"));
    admin.run(&site.scratch, "erase --ref 4711 --of globex").expect(0, &["1 call(s)"]);
    assert_eq!(admin.entries("history?ref=4711")[0]["name"], "acme.gate");
    assert_eq!(admin.must("DELETE history?ref=4711", Value::Null)["calls"], 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn another_host_finishes_an_erasure_whose_own_has_died() {
    let site = Site::start(TENANTS, "");
    let (acme, client) = (site.hosts[0].tenant("acme"), site.nats.client().await);
    push_claims(&acme, "acme");
    leave_traces(&acme, "acme", "ERASED-MARKER").await;
    // The first host waits for the second to hear of the erasure, and is killed meanwhile.
    site.hosts[1].process.signal("STOP");
    let mut alerts = listen(&client, "pointsman.hosts.reload").await;
    let _asking = acme.send("DELETE history?ref=ERASED-MARKER", "");
    crate::support::next(&mut alerts).await;
    site.hosts[0].process.signal("KILL");
    assert!(!streams_with(&client, "ERASED-MARKER").await.is_empty());
    site.hosts[1].process.signal("CONT");
    eventually("it is finished", async || streams_with(&client, "ERASED-MARKER").await.is_empty()).await;
}
