//! The list of what waits for a person, and answers that name their wait.

use std::collections::BTreeSet;
use std::time::Duration;

use pointsman::document::{Extrinsic, Node};
use serde_json::{Value, json};

use crate::support::{Site, Tenant, answer, eventually, wait};

const OVER: (u16, &str) = (409, "conflict");

fn choice(id: &str, op: Value) -> Node {
    wait(id, op).on("approve", "end").on("reject", "end")
}

/// All her approvals, by their references, read a few at a time.
fn hers(person: &Tenant) -> Vec<Value> {
    let (mut all, mut after) = (Vec::new(), Some(String::new()));
    while let Some(place) = after {
        let page = person.get(&format!("approvals?limit=2&after={place}"));
        all.extend(page["approvals"].as_array().unwrap().iter().cloned());
        after = page["next"].as_str().map(str::to_owned);
    }
    all
}

fn references(person: &Tenant) -> String {
    Vec::from_iter(hers(person).iter().map(|own| own["ref"].as_str().unwrap())).join(" ")
}

fn line(approval: &Value) -> String {
    let [pid, signal, wait] = ["pid", "signal", "wait"].map(|name| approval[name].as_str().unwrap());
    format!("POST runs/{pid}/signals/{signal}?wait={wait}")
}

#[tokio::test(flavor = "multi_thread")]
async fn a_person_is_shown_only_what_she_may_answer_and_only_the_scope_of_its_wait() {
    let site = Site::start("[tenants.acme]\n[tenants.bolt]", "");
    let named = || [choice("ask", json!({"signal": "s", "from": "{{$.from}}"})).scope("$.claim"), Node::void("end")];
    let (acme, bolt) = (site.hosts[0].tenant("acme"), site.hosts[0].tenant("bolt"));
    acme.push_flow("acme.named", named());
    bolt.push_flow("bolt.named", named());
    acme.push_flow("acme.open", [choice("ask", json!({"signal": "s"})), Node::void("end")]);
    acme.push_flow("acme.webhook", [wait("paid", json!({"signal": "paid"}))]);
    let crowd = Vec::from_iter((0..40).map(|number| format!("person-{number}")));
    for (reference, tenant, flow, from) in [
        ("mia", &acme, "acme.named", json!("mia")),
        ("other", &acme, "acme.named", json!("max")),
        ("webhook", &acme, "acme.webhook", json!(null)),
        ("group", &acme, "acme.named", json!(["cleo", "finance"])),
        ("bolts", &bolt, "bolt.named", json!("mia")),
        ("crowd", &acme, "acme.named", json!(crowd)),
        ("open", &acme, "acme.open", json!(null)),
    ] {
        let context = json!({"from": from, "claim": {"amount": 9}, "salary": "hidden"});
        tenant.waiting(&tenant.must_under(reference, &format!("POST flows/{flow}/runs"), context)).await;
    }

    // This host was not there when they began to wait.
    let host = site.another_host();
    let holder = |mut claims: Value| {
        (claims["tenant"], claims["roles"]) = (json!("acme"), json!(["signal"]));
        host.holder(claims)
    };
    assert_eq!(references(&holder(json!({"sub": "mia", "groups": ["finance"]}))), "mia group open");
    assert_eq!(references(&holder(json!({"sub": "person-39"}))), "crowd open");
    assert_eq!(references(&holder(json!({"sub": "mia", "names": ["acme.named"]}))), "mia");
    assert_eq!(references(&holder(json!({"groups": ["finance"]}))), "group");
    assert_eq!(references(&holder(json!({}))), "");
    assert_eq!(references(&host.holder(json!({"admin": true, "sub": "mia"}))), "mia bolts open");

    let (mia, max) = (holder(json!({"sub": "mia"})), holder(json!({"sub": "max"})));
    let first = hers(&mia).remove(0);
    assert_eq!(json!([first["facts"], first["choices"]]), json!([{"amount": 9}, ["approve", "reject"]]));
    // Neither refusal uses up the one answer that the wait takes.
    max.cannot(&line(&first), json!({"tags": ["approve"]}), (403, "forbidden"));
    mia.cannot(&line(&first), json!({"tags": ["aprove"]}), (400, "input"));
    mia.cannot(&line(&first).replace("?wait", "?wiat"), json!({"tags": ["approve"]}), (400, "input"));
    mia.must(&line(&first), json!({"tags": ["approve"]}));
    assert_eq!(acme.result_of(&first).await["status"], "completed");
    assert_eq!(references(&mia), "open");
    mia.cannot(&line(&first), json!({"tags": ["reject"]}), OVER);
}

#[tokio::test(flavor = "multi_thread")]
async fn of_answers_that_race_one_is_taken_and_none_is_left_for_the_next_wait() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    let ask = wait("ask", json!({"signal": "s"})).on("again", "ask").on("approve", "end");
    acme.push_flow("acme.loop", [Node::void("start").to("ask"), ask, Node::void("end")]);
    let pid = acme.waiting(&acme.must_under("R", "POST flows/acme.loop/runs", json!({}))).await;
    let (mia, mut seen) = (site.hosts[1].person("mia"), BTreeSet::new());
    for _ in 0..5 {
        eventually("the next wait is listed", async || hers(&mia).iter().any(|own| !seen.contains(&line(own)))).await;
        let current = line(&hers(&mia)[0]);
        let click = |number: usize| {
            site.hosts[number % 2].person(&format!("p{}", number / 2)).ask(&current, json!({"tags": ["again"]})).0
        };
        let mut statuses = std::thread::scope(|scope| {
            [0, 1, 2, 3, 4, 5].map(|number| scope.spawn(move || click(number))).map(|thread| thread.join().unwrap())
        });
        statuses.sort_unstable();
        assert_eq!(statuses, [200, 409, 409, 409, 409, 409]);
        seen.insert(current);
    }
    eventually("the last wait is listed", async || hers(&mia).iter().any(|own| !seen.contains(&line(own)))).await;
    seen.iter().for_each(|stale| _ = mia.cannot(stale, json!({"tags": ["approve"]}), OVER));
    let steps = acme.get(&format!("history/{pid}"))["steps"].take();
    assert_eq!(steps.as_array().unwrap().iter().filter(|step| step["answered_by"].is_string()).count(), 5);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_that_races_a_signal_for_any_wait_is_acknowledged_only_if_it_decided() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    acme.push_flow("acme.once", [choice("ask", json!({"signal": "s"})), Node::void("end")]);
    let (mia, max) = (site.hosts[0].person("mia"), site.hosts[1].person("max"));
    for round in 0..12 {
        let pid = acme.waiting(&acme.must_under("R", "POST flows/acme.once/runs", json!({}))).await;
        eventually("it is listed", async || hers(&mia).iter().any(|own| own["pid"] == pid)).await;
        let named = line(&hers(&mia)[0]);
        let status = std::thread::scope(|scope| {
            scope.spawn(|| max.ask(&format!("POST runs/{pid}/signals/s"), json!({"tags": ["reject"]})));
            std::thread::sleep(Duration::from_millis(round));
            mia.ask(&named, json!({"tags": ["approve"]})).0
        });
        acme.result_of(&json!({"pid": pid})).await;
        let decider = acme.get(&format!("history/{pid}"))["steps"][0]["answered_by"].take();
        assert_eq!(status, if decider == "mia" { 200 } else { 409 }, "{decider} decided");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn an_answer_ends_its_own_wait_among_several_of_one_name_while_another_branch_is_at_work() {
    let site = Site::start("[tenants.acme]\nallow-subject = ['svc.>']", "");
    answer(&site.nats.client().await, "svc.slow", |_, _| std::future::pending()).await;
    let acme = site.hosts[0].tenant("acme");
    let slow = Node::extrinsic("slow", Extrinsic::new("svc.slow").timeout(Duration::from_secs(200)));
    let [left, right] = ["left", "right"].map(|id| wait(id, json!({"signal": "s", "from": "mia"})));
    acme.push_flow("acme.both", [Node::void("start").to("left").to("right").to("slow"), left, right, slow]);
    let pid = acme.must_under("R", "POST flows/acme.both/runs", json!({}))["pid"].take();
    let mia = site.hosts[1].person("mia");
    eventually("both are listed", async || hers(&mia).len() == 2).await;
    let right = hers(&mia).into_iter().find(|own| own["title"] == "right").unwrap();
    mia.must(&line(&right), json!({}));
    let answered = || {
        let steps = acme.get(&format!("history/{}", pid.as_str().unwrap()))["steps"].take();
        Vec::from_iter(
            steps.as_array().unwrap().iter().filter(|own| own["answered_by"] == "mia").map(|own| own["node"].clone()),
        )
    };
    eventually("it is taken", async || !answered().is_empty()).await;
    assert_eq!(answered(), ["right"]);
    assert_eq!(Vec::from_iter(hers(&mia).iter().map(|own| &own["title"])), ["left"]);
}
