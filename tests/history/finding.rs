//! What history keeps, and finding it.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use super::claim;
use crate::support::{Site, bytes_in, eventually, streams_with};

fn outline(entries: &[Value]) -> Vec<String> {
    let parts =
        |entry: &Value| ["name", "version", "ref", "status"].map(|name| entry[name].as_str().unwrap_or("-").to_owned());
    entries.iter().map(|entry| parts(entry).join(" ")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_reference_finds_its_calls_and_runs_whichever_door_they_came_by() {
    let mut site = Site::start("[tenants.acme]\n[tenants.globex]", "--keep-results 2s");
    site.push_expenses();
    let (acme, other_host) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant("acme"));
    acme.must_under("4711", "POST rules/acme.policy", json!({"scope": claim("meal", 50)}));
    assert_eq!(acme.ask_with("POST rules/acme.policy", &["pointsman-ref: 4711"], json!({"scope": {}})).0, 422);
    acme.must_under("4711", "POST flows/acme.claims", claim("meal", 50));
    let submitted = acme.must_under("4711", "POST flows/acme.claims/runs", claim("travel", 9_000));
    let pid = acme.waiting(&submitted).await;
    let headers = async_nats::HeaderMap::from_iter([("Pointsman-Ref".parse().unwrap(), "4711".parse().unwrap())]);
    let (client, question) = (site.nats.client().await, json!({"data": claim("gift", 5)}).to_string());
    client.request_with_headers("pointsman.rule.acme.policy", headers, question.into()).await.unwrap();
    acme.must("POST rules/acme.policy", json!({"scope": claim("meal", 50)}));
    let odd = "Müller & Söhne/>.* 1";
    acme.must_under(odd, "POST rules/acme.policy", json!({"scope": claim("meal", 50)}));
    let globex = site.hosts[1].tenant("globex");
    globex.push_js("globex.gate", "7", "'ok'");
    globex.must_under("4711", "POST rules/globex.gate", json!({"scope": 1}));

    let mut expected = [
        "acme.policy 1 4711 completed",
        "acme.policy 1 4711 failed",
        "acme.claims 1 4711 completed",
        "acme.claims 1 4711 waiting",
        "acme.policy 1 4711 completed",
    ];
    eventually("all are there", async || outline(&other_host.entries("history?ref=4711")) == expected).await;
    assert_eq!(acme.entries("history?ref=4711")[3]["id"], pid);
    assert_eq!(acme.entries("history?ref=4711&limit=2").len(), 5);
    assert_eq!(
        outline(&acme.entries("history?ref=M%C3%BCller+%26+S%C3%B6hne/%3E.*+1")),
        [format!("acme.policy 1 {odd} completed")]
    );
    for (query, count) in [
        ("", 6),
        ("ref=47", 0),
        ("name=acme.claims", 2),
        ("since=1h", 6),
        ("until=1h", 0),
        ("since=2099-01-01", 0),
        ("ref=&name=", 6),
    ] {
        assert_eq!(acme.entries(&format!("history?{query}")).len(), count, "{query}");
    }
    for query in ["reff=1", "since=soon", "after=1", "limit=0", "ref=%0A", "name=acme.*"] {
        acme.cannot(&format!("GET history?{query}"), Value::Null, (400, "input"));
    }
    let long = format!("Pointsman-Ref: {}", "x".repeat(257));
    assert_eq!(acme.ask_with("POST rules/acme.policy", &[&long], json!({"scope": {}})).0, 400);

    let own = globex.entries("history?ref=4711");
    assert_eq!(outline(&own), ["globex.gate 7 4711 completed"]);
    let id = own[0]["id"].as_str().unwrap();
    for id in [id, &id.replace("globex", "acme")] {
        acme.cannot(&format!("GET history/{id}"), Value::Null, (404, "not_found"));
    }
    acme.cannot("GET history?tenant=globex", Value::Null, (403, "forbidden"));
    let admin = site.hosts[0].tenant("");
    assert_eq!(["", "&tenant=globex"].map(|more| admin.entries(&format!("history?ref=4711{more}")).len()), [6, 1]);
    acme.run(&site.scratch, "history --ref 4711").expect(0, &[&format!("{pid}  acme.claims@1  waiting  4711")]);

    // History outlasts the result, the hosts and the server.
    acme.must(&format!("POST runs/{pid}/signals/cfo"), json!({"tags": ["approve"]}));
    eventually("the result has expired", async || acme.ask(&format!("GET runs/{pid}"), Value::Null).0 == 404).await;
    site.restart().await;
    expected[3] = "acme.claims 1 4711 completed";
    assert_eq!(outline(&site.hosts[1].tenant("acme").entries("history?ref=4711")), expected);
}

#[tokio::test(flavor = "multi_thread")]
async fn it_keeps_a_tenants_share_of_other_calls_without_what_is_blanked_and_only_for_its_time() {
    let tenants = "[tenants.acme]\nkeep-calls = '50%'\n[tenants.globex]\nkeep-calls = 100";
    let site = Site::start(tenants, "--keep-history 8s --blank $.card");
    let (acme, globex) = (site.hosts[0].tenant("acme"), site.hosts[0].tenant("globex"));
    acme.push_js("acme.gate", "1", "'ok'");
    globex.push_flow("globex.flow", [Node::code("a", Logic::javascript("1"))]);
    for _ in 0..100 {
        acme.must("POST rules/acme.gate", json!({"scope": {"card": "CARD-NUMBER", "name": "HOLDER"}}));
    }
    let kept = acme.entries("history?").len();
    assert!((20..=80).contains(&kept), "{kept}");
    globex.must("POST flows/globex.flow", json!({}));
    assert_eq!(globex.entries("history?")[0]["ref"], Value::Null);
    let client = site.nats.client().await;
    assert!(!streams_with(&client, "HOLDER").await.is_empty() && streams_with(&client, "CARD-NUMBER").await.is_empty());
    eventually("it has expired", async || {
        acme.entries("history?").is_empty() && acme.usage()["stored"]["history"] == 0
    })
    .await;
    assert!(streams_with(&client, "HOLDER").await.is_empty());
}

#[tokio::test(flavor = "multi_thread")]
async fn past_a_tenants_share_its_oldest_goes_and_nothing_is_refused() {
    let site = Site::start("[defaults]\nstorage = '512KiB'\n[tenants.acme]\n[tenants.globex]", "");
    let (acme, globex) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant("globex"));
    globex.push_js("globex.gate", "1", "'ok'");
    globex.must_under("first", "POST rules/globex.gate", json!({"scope": 1}));
    acme.push_js("acme.gate", "1", "'ok'");
    acme.push_flow("acme.flow", [Node::contract("a", Logic::package("acme.gate"))]);
    for n in 0..400 {
        site.hosts[n % 2].tenant("acme").must_under(
            &n.to_string(),
            "POST rules/acme.gate",
            json!({"scope": "x".repeat(4_000)}),
        );
    }
    let count = |reference: &str| acme.entries(&format!("history?ref={reference}")).len();
    eventually("the oldest has gone", async || [count("0"), count("250"), count("399")] == [0, 0, 1]).await;
    eventually("about a share is left", async || (70..130).contains(&acme.entries("history?").len())).await;
    let usage = acme.usage();
    assert!((300_000..=512 << 10).contains(&usage["stored"]["history"].as_u64().unwrap()), "{usage}");
    assert_eq!(acme.result_of(&acme.must("POST flows/acme.flow/runs", json!({}))).await["status"], "completed");
    acme.push_js("acme.gate", "2", "'still'");
    assert_eq!(globex.entries("history?ref=first").len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_flows_that_only_records_need_refuse_no_run_and_the_oldest_go() {
    let site = Site::start("[tenants.acme]\nstorage = '1MiB'", "");
    let (acme, client) = (site.hosts[0].tenant("acme"), site.nats.client().await);
    let mut large = Node::contract("a", Logic::package("acme.gate"));
    large.meta.insert("notes".into(), "x".repeat(200_000).into());
    acme.push_js("acme.gate", "0", "'v0'");
    acme.push_flow("acme.claims", [large]);
    // The records of each release need a copy of the flow.
    let run = |version: u32| {
        acme.push_js("acme.gate", &version.to_string(), &format!("'v{version}'"));
        acme.must_under("R", "POST flows/acme.claims", json!({}))["pid"].as_str().unwrap().to_owned()
    };
    let pids = Vec::from_iter((1..=8).map(run));
    eventually("all are kept", async || acme.entries("history?ref=R").len() == pids.len()).await;
    assert_eq!(acme.result_of(&acme.must("POST flows/acme.claims/runs", json!({}))).await["status"], "completed");

    eventually("the oldest go", async || bytes_in(&client, "OBJ_pointsman-objects").await < 1_100_000).await;
    let explained = |pid: &str| acme.get(&format!("history/{pid}"));
    assert_eq!(explained(&pids[7])["steps"][0]["tags"], json!(["v8"]));
    assert_eq!(acme.entries("history?ref=R").len(), pids.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_are_answered_while_the_server_is_away_and_are_kept_once_it_is_back() {
    let mut site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    acme.push_js("acme.gate", "1", "'ok'");
    assert_eq!(acme.tag("acme.gate"), "ok");
    site.nats.kill();
    site.hosts[0].becomes_unready("nats_away").await;
    for n in 0..20 {
        assert_eq!(acme.must_under("away", "POST rules/acme.gate", json!({"scope": n}))["tags"][0], "ok");
    }
    site.nats.restart();
    site.hosts[0].becomes_ready().await;
    eventually("each is there once", async || acme.entries("history?ref=away").len() == 20).await;
}
