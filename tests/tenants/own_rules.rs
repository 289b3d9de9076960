//! One shared flow that uses each tenant's own rule.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, Site, Tenant, eventually, host_for, wait};

const TENANTS: &str = "[defaults]\nshared = ['claims']\n[tenants.acme]\n[tenants.globex]";

fn nodes(rule: &str) -> [Node; 4] {
    let mark = |id: &str| Node::code(id, Logic::javascript(&format!("'{id}'"))).key("went");
    let policy = Node::contract("policy", Logic::package(rule)).on("pay", "pay").on("ask", "ask").to("else");
    [policy.on("_exception", "else"), mark("pay"), mark("ask"), mark("else")]
}

fn went(tenant: &Tenant, flow: &str) -> Value {
    let (status, reply) = tenant.ask(&format!("POST flows/{flow}"), json!({}));
    if status == 200 { reply["context"]["went"].clone() } else { reply["error"]["message"].clone() }
}

#[tokio::test]
async fn each_tenant_gets_its_own_live_rule_and_never_anothers() {
    let site = Site::start(TENANTS, "");
    let [acme, globex, admin] = ["acme", "globex", ""].map(|name| site.hosts[0].tenant(name));
    // A tenant that lacks its rule must not get this older version, which pays all.
    admin.push_flow("claims", [nodes("")[1].clone()]);
    admin.push_flow("claims", nodes("{tenant}.policy"));
    acme.push_js("acme.policy", "1", "'pay'");
    assert_eq!([went(&acme, "claims"), went(&globex, "claims")], ["pay", "no rule `globex.policy` is served here"]);
    globex.cannot("POST flows/claims/runs", json!({}), (404, "not_found"));
    assert!(admin.cannot("POST flows/claims", json!({}), (400, "input")).contains("only a tenant can run it"));
    globex.push_js("globex.policy", "1", "'ask'");
    assert_eq!([went(&acme, "claims"), went(&globex, "claims")], ["pay", "ask"]);

    acme.must("POST registry/acme.policy", json!({"version": "2", "hold": true, "js": "'ask'"}));
    assert_eq!(went(&acme, "claims"), "pay");
    acme.must("POST registry/acme.policy/release", json!({"version": "2", "share": 50}));
    let by_key = |key| {
        acme.ask_with("POST flows/claims", &[&format!("Pointsman-Key: {key}")], json!({})).1["context"]["went"].take()
    };
    let sides = Vec::from_iter((0..40).map(by_key));
    assert!(
        sides.contains(&json!("pay")) && sides.contains(&json!("ask")) && sides == Vec::from_iter((0..40).map(by_key))
    );
    acme.must("POST registry/acme.policy/release", json!({"version": "2"}));
    assert_eq!(went(&site.hosts[1].tenant("acme"), "claims"), "ask");
    acme.must("POST registry/acme.policy/rollback", Value::Null);
    assert_eq!(went(&acme, "claims"), "pay");

    // A tenant's own flow may lead to it, or use such a name itself.
    acme.push_flow("acme.outer", [Node::goto("in", "claims", "policy", "pay")]);
    globex.push_flow("globex.own", nodes("{tenant}.policy"));
    assert_eq!([went(&acme, "acme.outer"), went(&globex, "globex.own")], ["pay", "ask"]);
    let version = admin.get("registry/claims")["names"][0]["live"].take();
    let pinned = globex.ask_with(
        "POST flows/claims",
        &[&format!("Pointsman-Version: {}", version.as_str().unwrap())],
        json!({}),
    );
    assert_eq!(pinned.1["context"]["went"], "ask");

    acme.must("DELETE registry/acme.policy", Value::Null);
    assert_eq!([went(&acme, "claims"), went(&globex, "claims")], ["no rule `acme.policy` is served here", "ask"]);
    assert_eq!(went(&acme, "acme.outer"), "no rule `acme.policy` is served here");
    for name in ["{tenant}.policy@2", "{tenant}.", "{tenant}.a b"] {
        let (status, refusal) = admin.ask("POST registry/claims", json!({"flow": {"nodes": nodes(name)}}));
        assert!(status >= 400 && refusal.to_string().contains("{tenant}.policy"), "{name}: {refusal}");
    }
}

#[tokio::test]
async fn a_run_keeps_the_rule_that_it_began_with_and_history_knows_whose_it_was() {
    let mut site = Site::start(TENANTS, "");
    let (acme, admin) = (site.hosts[0].tenant("acme"), site.hosts[0].tenant(""));
    admin.push_flow(
        "claims",
        [&[wait("first", json!({"signal": "go"})).to("policy")], &nodes("{tenant}.policy")[..]].concat(),
    );
    acme.push_js("acme.policy", "1", "'pay'");
    let submitted = acme.must_under("E-1", "POST flows/claims/runs", json!({}));
    let pid = acme.waiting(&submitted).await;
    acme.push_js("acme.policy", "2", "'ask'");
    site.restart().await;
    let acme = site.hosts[1].tenant("acme");
    acme.must(&format!("POST runs/{pid}/signals/go"), json!({}));
    assert_eq!(acme.result_of(&submitted).await["context"]["went"], "pay");
    assert!(acme.get(&format!("history/{pid}")).to_string().contains("acme.policy"));
    let effect = async || acme.must("POST registry/acme.policy/effect", json!({"files": {"policy.js": "'other'"}}));
    eventually("the run counts toward the effect of a change", async || effect().await["route_changed"] == 1).await;
}

#[tokio::test]
async fn a_filed_flow_goes_by_each_tenants_keys() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch.write("policy.js", "'pay'").write(
        "flows/claims.json",
        json!({"uuid": "claims", "nodes": [
            Node::contract("policy", Logic::package("{tenant}.policy")).key("went")
        ]}),
    );
    let [own, hosts] = ["acme", "host"].map(|name| scratch.run(&format!("keygen -o {name}.key")).expect(0, &[]).out);
    let tenants = |key: &str| format!("[tenants.acme]\nshared = ['claims']\nkeys = ['{}']", key.trim());
    let host = host_for(&nats, &scratch, &tenants(&own), "--flows flows --trust host.key.pub");
    let acme = host.tenant("acme");
    scratch.run("build policy.js --name acme.policy --version 1 --sign acme.key -o policy.wasm").expect(0, &[]);
    acme.run(&scratch, "push policy.wasm").expect(0, &[]);
    assert_eq!(went(&acme, "claims"), json!(["pay"]));
    scratch.write("tenants.toml", format!("version = 1\n{}", tenants(&hosts)));
    eventually("its old key is no good", async || went(&acme, "claims") == "no rule `acme.policy` is served here")
        .await;
}

#[tokio::test]
async fn its_author_runs_checks_and_tests_it_with_one_tenants_rule() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch.write_flow(nodes("{tenant}.policy")).write("acme.policy.js", "input.large ? 'ask' : 'pay'");
    scratch.write("flow.test.yaml", "cases: [{name: small, visited: [policy, pay]}]");
    scratch.run("run flow.json").expect(2, &["each tenant's own rule", "--tenant"]);
    assert_eq!(scratch.run("run flow.json --tenant acme").expect(0, &[]).json(), json!({"went": "pay"}));
    scratch.run("check flow.json --tenant acme").expect(0, &[]);
    scratch.run("test flow.test.yaml --tenant acme").expect(0, &["1 passed"]);
    let host = host_for(&nats, &scratch, TENANTS, "");
    host.tenant("globex").push_js("globex.policy", "1", "'ask'");
    assert_eq!(host.tenant("").run(&scratch, "run flow.json --tenant globex").json(), json!({"went": "ask"}));
    host.tenant("").run(&scratch, "push flow.json --name claims").expect(2, &["main"]);
    scratch.write("claims.json", json!({"nodes": nodes("{tenant}.policy")}));
    host.tenant("").run(&scratch, "push claims.json").expect(0, &[]);
    assert_eq!(went(&host.tenant("globex"), "claims"), "ask");
}
