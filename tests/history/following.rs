//! The latest runs, and the stream that follows one.

use std::io::{BufRead, BufReader};
use std::net::TcpStream;
use std::time::{Duration, SystemTime};

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Site, Tenant, eventually, wait};

/// The ids of all pages.
fn listed(tenant: &Tenant, query: &str) -> Vec<String> {
    tenant.entries(&format!("activity?{query}")).iter().map(|own| own["id"].as_str().unwrap().to_owned()).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn each_run_is_listed_once_with_the_latest_first_however_it_lies_among_those_of_others() {
    let site = Site::start("[tenants.acme]\n[tenants.bolt]", "");
    let tenants = ["acme", "bolt"].map(|name| (name, site.hosts[0].tenant(name)));
    for (name, tenant) in &tenants {
        tenant.push_flow(&format!("{name}.waiting"), [wait("w", json!({"signal": "s"}))]);
        tenant.push_flow(&format!("{name}.completed"), [Node::code("a", Logic::javascript("({})"))]);
        tenant.push_flow(&format!("{name}.failed"), [Node::code("a", Logic::javascript("nothing"))]);
    }
    let (mut dice, mut own, mut middle) = (fastrand::Rng::with_seed(35), Vec::new(), SystemTime::now());
    for number in 0..90 {
        // Acme's runs come both side by side and far apart.
        let (name, tenant) = &tenants[usize::from(number % 30 > 11 && dice.u8(..8) > 0)];
        let status = ["waiting", "completed", "failed"][dice.usize(..3)];
        let (line, has_reference) = (format!("POST flows/{name}.{status}/runs"), dice.bool());
        let run = if has_reference { tenant.must_under("R", &line, json!({})) } else { tenant.must(&line, json!({})) };
        let pid = run["pid"].as_str().unwrap().to_owned();
        let is_listed = || tenant.get(&format!("activity?status={status}&limit=1"))["entries"][0]["id"] == pid;
        eventually("it is listed as it ends up", async || is_listed()).await;
        if has_reference && status != "waiting" {
            let has_entry = async || {
                !crate::support::streams_with(&site.nats.client().await, &pid).await.contains("POINTSMAN_INDEX")
            };
            eventually("its note has made way for its entry", has_entry).await;
        }
        own.extend((*name == "acme").then_some((pid, status, number)));
        middle = if number == 45 { SystemTime::now() } else { middle };
    }
    let acme = site.hosts[1].tenant("acme");
    let expected = |is_wanted: &dyn Fn(&str, usize) -> bool| {
        Vec::from_iter(
            own.iter().rev().filter(|(_, status, number)| is_wanted(status, *number)).map(|own| own.0.clone()),
        )
    };
    for limit in [1, 7, 200] {
        assert_eq!(listed(&acme, &format!("limit={limit}")), expected(&|_, _| true));
    }
    for wanted in ["waiting", "completed", "failed"] {
        assert_eq!(listed(&acme, &format!("limit=4&status={wanted}")), expected(&|status, _| status == wanted));
        assert_eq!(listed(&acme, &format!("name=acme.{wanted}")), expected(&|status, _| status == wanted));
    }
    let middle = humantime::format_rfc3339_micros(middle);
    assert_eq!(listed(&acme, &format!("limit=5&since={middle}")), expected(&|_, number| number > 45));
    assert_eq!(listed(&acme, &format!("limit=5&until={middle}")), expected(&|_, number| number <= 45));
    let narrow = site.hosts[1].holder(json!({"tenant": "acme", "names": ["acme.failed"]}));
    assert_eq!(listed(&narrow, ""), expected(&|status, _| status == "failed"));
    assert_eq!(listed(&site.hosts[1].tenant(""), "").len(), 90);
    assert!(listed(&acme, "name=bolt.waiting").is_empty());
    acme.cannot("GET activity?after=7", Value::Null, (400, "input"));
}

/// The data of each event, until the stream ends.
fn events(stream: TcpStream) -> impl Iterator<Item = Value> {
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let lines = BufReader::new(stream).lines().map(Result::unwrap).take_while(|line| line != "0");
    lines.filter_map(|line| line.strip_prefix("data: ")?.parse().ok())
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_tells_each_time_that_a_run_gets_further_and_ends_with_the_run_or_the_token() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    acme.push_flow(
        "acme.two",
        [wait("first", json!({"signal": "a"})).to("second"), wait("second", json!({"signal": "b"}))],
    );
    let pid = acme.waiting(&acme.must("POST flows/acme.two/runs", json!({}))).await;
    let follow = |who: &str| {
        events(site.hosts[1].person(who).send_with(
            &format!("GET runs/{pid}/events"),
            "Accept: text/event-stream\r\n",
            "",
        ))
    };
    let (mut stays, mut leaves) = (follow("ana"), follow("leaver"));
    assert_eq!([stays.next(), leaves.next()].map(|event| event.unwrap()["waits"][0]["node"].take()), ["first"; 2]);

    acme.must("POST revocations", json!({"sub": "leaver"}));
    assert_eq!(Vec::from_iter(leaves.map(|mut event| event["kind"].take())), ["unauthorized"]);
    acme.must(&format!("POST runs/{pid}/signals/a"), json!({}));
    assert!(stays.any(|event| event["waits"][0]["node"] == "second"));
    acme.must(&format!("POST runs/{pid}/signals/b"), json!({}));
    assert_eq!(stays.last().unwrap()["status"], "completed");
    let narrow = site.hosts[1].holder(json!({"tenant": "acme", "names": ["acme.other"]}));
    narrow.cannot(&format!("GET runs/{pid}/events"), Value::Null, (404, "not_found"));
}

#[tokio::test(flavor = "multi_thread")]
async fn the_drawing_of_a_shared_flow_has_only_the_steps_that_ran_and_their_neighbours() {
    let site = Site::start("[tenants.acme]\nshared = ['vetting']", "");
    let (acme, admin) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant(""));
    let gate = Node::contract("gate", Logic::javascript("'go'")).on("go", "done").on("stop", "beside");
    admin.push_flow("vetting", [gate, Node::void("done"), Node::void("beside").to("beyond"), Node::void("beyond")]);
    let pid = acme.must_under("R", "POST flows/vetting", json!({}))["pid"].take();
    let path = format!("history/{}?drawing=true", pid.as_str().unwrap());
    let [own, operators] = [&acme, &admin].map(|caller| caller.get(&path)["drawing"].take());
    let titles =
        |drawing: &Value| Vec::from_iter(drawing["nodes"].as_array().unwrap().iter().map(|own| own["title"].clone()));
    assert_eq!(titles(&own), ["gate", "done", "beside", ""]);
    assert_eq!(titles(&operators), ["gate", "done", "beside", "beyond"]);
    assert!(own["case"].is_null() && operators["case"]["visited"] == json!(["gate", "done"]));
}
