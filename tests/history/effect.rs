//! What a change would do to the decisions in a host's history.

use std::io::{BufRead, BufReader};

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use super::claim;
use crate::support::{Site, eventually, every_kind, files_in};

fn totals(effects: &Value, name: &str) -> String {
    let output = effects["outputs"].as_array().unwrap().iter().find(|output| output["name"] == name).unwrap();
    ["before", "after", "difference", "changed"].map(|member| output[member].to_string()).join(" ")
}

#[tokio::test(flavor = "multi_thread")]
async fn it_counts_routes_and_money_in_calls_and_in_runs_that_have_ended_or_still_wait() {
    let site = Site::start("[tenants.acme]\n[tenants.globex]", "");
    site.push_expenses();
    let (acme, scratch) = (site.hosts[0].tenant("acme"), &site.scratch);
    acme.run(scratch, "effect acme.policy new-policy.xlsx").expect(2, &["found no past decision"]);
    acme.must_under("1", "POST rules/acme.policy", json!({"scope": claim("meal", 180)}));
    acme.must_under("2", "POST flows/acme.claims", claim("meal", 130));
    acme.result_of(&acme.must_under("3", "POST flows/acme.claims/runs", claim("travel", 4_000))).await;
    acme.waiting(&acme.must_under("4", "POST flows/acme.claims/runs", claim("travel", 6_000))).await;
    acme.push_js("acme.other", "1", "'pay'");
    acme.push_flow("acme.others", [Node::contract("policy", Logic::package("acme.other"))]);
    acme.must_under("5", "POST flows/acme.others", claim("meal", 180));
    acme.must_under("6", "POST rules/acme.other", json!({"scope": claim("meal", 180)}));
    acme.entries("history?");

    let other_host = site.hosts[1].tenant("acme");
    let effects = other_host.run(scratch, "effect acme.policy new-policy.xlsx --json").expect(1, &[]).json();
    let route = &effects["routes"][0];
    assert_eq!(json!([effects["decisions"], effects["route_changed"], effects["warnings"]]), json!([4, 1, []]));
    assert_eq!(json!([route["before"], route["after"], route["examples"][0]["ref"]]), json!([["pay"], ["cfo"], "3"]));
    assert_eq!(totals(&effects, "refund"), "10224 10200 -24 2");
    acme.run(scratch, "push new-policy.xlsx --name acme.policy --version 2 --hold").expect(0, &[]);
    assert_eq!(acme.must("POST registry/acme.policy/effect", json!({"version": "2", "since": "1h"})), effects);
    acme.run(scratch, "effect acme.policy acme.policy@2").expect(1, &["refund: 10224 → 10200 (-24)"]);
    acme.run(scratch, "effect acme.policy acme.policy@1").expect(0, &["4 decisions: 0 changed route"]);

    let line = "POST registry/acme.policy/effect";
    acme.cannot(line, json!({"version": "2", "until": "1h"}), (404, "not_found"));
    acme.cannot(line, json!({"version": "9"}), (404, "not_found"));
    acme.cannot(line, json!({"files": {"a.js": "1 +"}}), (422, "compile"));
    for bad in [json!({}), json!({"version": "2", "since": "soon"}), json!({"version": "2", "data": {}})] {
        acme.cannot(line, bad, (400, "input"));
    }
    site.hosts[0].tenant("globex").cannot(line, json!({"version": "2"}), (403, "forbidden"));
    // Past scopes are not for an editor to see, but she may bring her own.
    let editor = site.hosts[0].holder(json!({"tenant": "acme", "roles": ["edit"]}));
    editor.cannot(line, json!({"version": "2"}), (403, "forbidden"));
    let own = json!({"version": "2", "scopes": "last-month.csv", "files": files_in(scratch, "", &["last-month.csv"])});
    let local = scratch.run("effect policy.xlsx new-policy.xlsx last-month.csv --json").expect(1, &[]).json();
    assert_eq!(editor.must(line, own), local);
}

#[test]
fn the_draft_may_be_any_kind_of_rule() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    acme.push_js("acme.gate", "1", "input.total > 1000 ? 'review' : 'ship'");
    for total in [100, 700, 900, 2_000] {
        acme.must_under("R", "POST rules/acme.gate", json!({"scope": {"total": total}}));
    }
    for sample in every_kind(&site.scratch) {
        let effects = acme.run(&site.scratch, &format!("effect acme.gate {}/{} --json", sample.name, sample.path));
        let effects = effects.expect(1, &[]).json();
        let counts = ["decisions", "route_changed", "outputs_changed"].map(|name| effects[name].as_u64().unwrap());
        assert_eq!(counts, [4, 2, 0], "{}: {effects}", sample.name);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_tells_its_progress_costs_its_tenant_fuel_and_stops_when_its_caller_hangs_up() {
    let site = Site::start("[tenants.acme]\nfuel-per-second = 20_000_000", "");
    let (host, acme) = (&site.hosts[0], site.hosts[0].tenant("acme"));
    acme.push_js("acme.gate", "1", "'ok'");
    for n in 0..300 {
        acme.must_under("R", "POST rules/acme.gate", json!({"scope": n}));
    }
    // At the tenant's rate, all of this would take minutes.
    let slow = json!({"files": {"slow.js": "for (let n = 0; n < 2e5; n++); 'ok'"}}).to_string();
    let asking = acme.send_with("POST registry/acme.gate/effect", "Accept: application/x-ndjson\r\n", &slow);
    let lines = BufReader::new(asking).lines().filter_map(|line| line.unwrap().parse::<Value>().ok());
    let mut progress = lines.filter(Value::is_object).map(|mut line| line["progress"].take());
    let reached = progress.find(|progress| progress["decisions"].as_u64().unwrap() > 1).unwrap();
    assert!(reached["decisions"].as_u64() < Some(300) && reached["share"].as_f64().is_some(), "{reached}");
    assert_eq!(acme.tag("acme.gate"), "ok");
    drop(progress);

    // A tenant has one at a time, so the next can end only if that has stopped.
    let quick = acme.must("POST registry/acme.gate/effect", json!({"files": {"quick.js": "'no'"}}));
    assert_eq!(quick["route_changed"], 300);
    let fuel = r#"usage_fuel_total{tenant="acme",push="(effects)"}"#;
    eventually("it is charged", async || host.metric_if_shown(fuel).is_some_and(|fuel| (2e7..1e9).contains(&fuel)))
        .await;
}
