//! The tenants' file, their keys, and what is shared with them.

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Backend, Host, Nats, Scratch, ask, eventually, gated, host_for, listen, once, wait_then};

#[tokio::test]
async fn a_broken_file_keeps_the_last_good_one_and_says_why() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let (acme, bolt) = (host.tenant("acme"), host.tenant("bolt"));
    acme.push_js("acme.gate", "1", "'ok'");
    for (text, reason) in [
        ("version = 1\n[tenants.bolt]\nstorage = 'lots'", "line 3: `lots` is no size"),
        ("version = 1\n[tenants.bolt]\nallow-subjects = []", "line 3: unknown field `allow-subjects`"),
        ("version = 1\n[tenants.bolt]\nallow-subject = ['a.>.b']", "`a.>.b` is no pattern"),
        ("version = 1\n[tenants.'b.c']", "unlike `b.c`"),
        ("version = 1\n[defaults]\nkeys = ['team.key.pub']", "line 3: not an Ed25519 public key"),
        ("version = 2\n[tenants.bolt]\nnew = 1", "version 2 needs a newer Pointsman"),
        ("[tenants.bolt]", "missing field `version`"),
    ] {
        scratch.write("tenants.toml", text);
        eventually(reason, async || scratch.read("host.log").contains(reason)).await;
        assert_eq!([acme.tag("acme.gate"), bolt.tag("bolt.gate")], ["ok", "forbidden"]);
        scratch
            .run(&format!("serve --nats {} --tenants tenants.toml", nats.url))
            .expect(2, &["`tenants.toml`", reason]);
    }

    scratch.write("tenants.toml", "\u{feff}version = '1'\r\n\r\n[tenants.bolt]\r\nfuel = '1_000'\r\nruns = 2.0\r\n");
    eventually("Acme is gone", async || acme.tag("acme.gate") == "forbidden").await;
    bolt.push_js("bolt.gate", "1", "for (;;);");
    assert!(bolt.cannot("POST rules/bolt.gate", json!({"scope": 1}), (422, "fuel")).contains("limit of 1000 "));
    let unlisted = ask(&nats.client().await, "rule.acme.gate", json!({"data": 1})).await;
    assert!(unlisted["error"]["message"].as_str().unwrap().contains("no tenant `acme` is listed"), "{unlisted}");
    scratch
        .write("x.js", "'x'")
        .run(&format!("push x.js --name acme.x --nats {}", nats.url))
        .expect(2, &["no tenant `acme`"]);
}

#[tokio::test]
async fn a_tenant_with_keys_has_only_what_they_signed_and_loses_it_with_them() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let [own, other] = ["acme", "bolt"].map(|name| scratch.run(&format!("keygen -o {name}.key")).out.trim().to_owned());
    let tenants = |acmes: &str| format!("[tenants.acme]\nkeys = [{acmes}]\n[tenants.bolt]\nkeys = ['{other}']");
    scratch.write("rules/acme.filed.js", "'unsigned'");
    let host = host_for(&nats, &scratch, &tenants(&format!("'{own}'")), "--rules rules");
    let (acme, admin) = (host.tenant("acme"), host.tenant(""));
    let nodes = [
        Node::contract("inline", Logic::javascript("'inline'")).key("a").to("named"),
        Node::contract("named", Logic::package("acme.gate")).key("b"),
    ];
    scratch.write("gate.js", "'signed'").write("acme.orders.json", json!({"nodes": nodes}));
    scratch.run("build gate.js --name acme.other --sign acme.key -o other.wasm").expect(0, &[]);
    for (arguments, reason) in [
        ("gate.js --name acme.gate", "the rule is unsigned"),
        ("gate.js --name acme.gate --sign bolt.key", "not one of its tenant's `keys`"),
        ("other.wasm --name acme.gate", "signed as `acme.other`"),
        ("acme.orders.json", "the flow is unsigned"),
        ("acme.orders.json --sign bolt.key", "not one of its tenant's `keys`"),
    ] {
        let push = format!("push {arguments} --version 1");
        acme.run(&scratch, &push).expect(2, &[reason]);
        admin.run(&scratch, &push).expect(2, &[reason]);
        scratch.run(&format!("{push} --nats {}", nats.url)).expect(2, &[reason]);
    }
    acme.run(&scratch, "push gate.js --name acme.gate --version 1 --sign acme.key").expect(0, &[]);
    acme.run(&scratch, "push acme.orders.json --version 1 --sign acme.key").expect(0, &[]);
    assert_eq!(acme.must("POST flows/acme.orders", Value::Null)["context"], json!({"a": ["inline"], "b": ["signed"]}));
    assert_eq!(acme.run(&scratch, "list").out.matches(&own).count(), 2);
    assert_eq!(acme.tag("acme.filed"), "not_found");

    let mut altered = acme.must("GET registry/acme.orders/content", Value::Null);
    assert_eq!(acme.ask("POST registry/acme.orders", altered.clone()).0, 200);
    altered["version"] = "2".into();
    assert!(acme.cannot("POST registry/acme.orders", altered.clone(), (422, "component")).contains("its version"));
    altered["version"] = "1".into();
    altered["flow"]["nodes"][0]["contract"]["logic_rule"] = "'forged'".into();
    assert!(acme.cannot("POST registry/acme.orders", altered, (422, "component")).contains("does not hold"));

    scratch.write("tenants.toml", format!("version = 1\n{}", tenants("")));
    eventually("the key is revoked", async || acme.tag("acme.gate") == "not_found").await;
    acme.cannot("POST flows/acme.orders", Value::Null, (404, "not_found"));
    acme.run(&scratch, "list acme.gate").expect(0, &["not served", "not one of its tenant's `keys`"]);
}

#[tokio::test]
async fn the_operators_signed_flow_may_hold_source() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch.run("keygen -o team.key").expect(0, &[]);
    let _host = Host::start(&scratch, &format!("--nats {} --trust team.key.pub", nats.url));
    scratch.write_flow([Node::code("a", Logic::javascript("7")).key("n")]);
    scratch.run(&format!("push flow.json --nats {}", nats.url)).expect(2, &["not signed by a trusted key"]);
    scratch.run(&format!("push flow.json --sign team.key --nats {}", nats.url)).expect(0, &[]);
    assert_eq!(ask(&nats.client().await, "flow.main", "").await["context"], json!({"n": 7}));
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_shared_runs_as_the_tenant_that_uses_it() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(
        &nats,
        &scratch,
        "[defaults]\nshared = ['risk', 'vet']\n[tenants.acme]\n[tenants.bolt]\nshared = []",
        "",
    );
    let (acme, admin) = (host.tenant("acme"), host.tenant(""));
    admin.push_js("risk", "1", "'low'");
    admin.push_js("inner", "1", "'inner'");
    let inner = Node::contract("start", Logic::package("inner")).key("inner").to("call");
    admin.push_flow("vet", [inner, Node::extrinsic("call", Extrinsic::new("svc.internal"))]);
    acme.push_flow(
        "acme.orders",
        [Node::contract("a", Logic::package("risk")).key("risk").to("b"), Node::goto("b", "vet", "start", "")],
    );
    for flow in ["acme.orders", "vet"] {
        let run = acme.must(&format!("POST flows/{flow}"), Value::Null);
        assert!(
            run["context"]["inner"] == json!(["inner"]) && run["pid"].as_str().unwrap().starts_with("acme."),
            "{run}"
        );
        assert!(run["errors"].to_string().contains("allow-subject"), "{run}");
    }
    assert_eq!([acme.tag("risk"), host.tenant("bolt").tag("risk")], ["low", "forbidden"]);
    assert_eq!(host.metric(r#"usage_evaluations_total{tenant="acme",rule="risk"}"#), 1.0);

    acme.push_js("acme.gate", "1", "'theirs'");
    let included = json!({"flow": {"nodes": [Node::contract("a", Logic::package("acme.gate"))]}});
    assert!(admin.cannot("POST registry/ours", included, (403, "forbidden")).contains("as a service"));
    admin.push_flow(
        "ours",
        [
            Node::extrinsic("a", Extrinsic::new("pointsman.rule.acme.gate")).on("theirs", "b").on("other", "c"),
            Node::code("b", Logic::javascript("1")).key("b"),
            Node::code("c", Logic::javascript("1")).key("c"),
        ],
    );
    let context = admin.must("POST flows/ours", Value::Null)["context"].take();
    assert!(context["b"] == 1 && context["c"].is_null(), "{context}");

    scratch.write("tenants.toml", "version = 1\n[tenants.acme]");
    eventually("it is no longer shared", async || acme.ask("POST flows/acme.orders", Value::Null).0 == 404).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_is_taken_over_keeps_its_tenant_or_ends() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    let start = |tenants: &str| host_for(&nats, &scratch, tenants, "--takeover-after 1s");
    let submit_and_die = async || {
        let host = start("[tenants.acme]\nallow-subject = ['svc.wait']");
        host.tenant("acme").push_flow("acme.slow", wait_then("for (;;);"));
        let submitted = host.tenant("acme").must("POST flows/acme.slow/runs", Value::Null);
        once(&asked).await;
        submitted
    };
    let submitted = submit_and_die().await;
    let mut calls = listen(&client, "svc.wait").await;
    let heir = start("[tenants.acme]\nallow-subject = ['svc.wait']\nfuel = 5000");
    let again = futures_util::StreamExt::next(&mut calls).await.unwrap();
    assert_eq!(again.headers.unwrap().get("tenant").unwrap().as_str(), "acme");
    once(&asked).await;
    go.add_permits(2);
    assert!(heir.tenant("acme").result_of(&submitted).await["errors"].to_string().contains("limit of 5000 "));
    drop(heir);

    let submitted = submit_and_die().await;
    let stranger = Host::start(
        &scratch,
        &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --takeover-after 1s", nats.url),
    );
    // With no file at all, a host leaves the run to others. With one that does not list its tenant, it ends it.
    stranger.becomes_unready("tenants_unknown").await;
    let status = stranger.tenant("").must(&format!("GET runs/{}", submitted["pid"].as_str().unwrap()), Value::Null);
    assert!(status.get("errors").is_none(), "{status}");
    let result = start("[tenants.bolt]").tenant("").result_of(&submitted).await;
    assert!(
        result["errors"].to_string().contains("no tenant `acme` is listed") && asked.available_permits() == 0,
        "{result}"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backends_run_of_a_tenants_flow_is_that_tenants() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch.write("tenants.toml", "version = 1\n[tenants.acme]");
    let flows =
        json!({"acme.orders": [Node::void("start").to("a"), Node::extrinsic("a", Extrinsic::new("svc.internal"))]});
    let mut backend = Backend::start(&nats, &scratch, flows, "--tenants tenants.toml").await;
    let events = backend.run("acme.orders", json!({})).await;
    assert!(
        events.0[0]["pid"].as_str().unwrap().starts_with("acme.") && events.error_of("a").contains("allow-subject")
    );
}

#[tokio::test]
async fn without_the_file_a_dot_means_nothing() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    scratch.write("rules/shop.eu.gate.js", "'filed'");
    let host = Host::start(
        &scratch,
        &format!("--nats {} --rules rules --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url),
    );
    host.tenant("").push_flow("other.orders", [Node::contract("a", Logic::package("shop.eu.gate")).key("a")]);
    let run = ask(&nats.client().await, "flow.other.orders", "").await;
    assert!(run["context"] == json!({"a": ["filed"]}) && !run["pid"].as_str().unwrap().contains('.'), "{run}");
    assert!(
        host.tenant("shop")
            .cannot("POST rules/shop.eu.gate", json!({"scope": 1}), (403, "forbidden"))
            .contains("--tenants")
    );
}
