//! Holding, releasing, trying and taking back.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{Backend, Host, Nats, Scratch, Tenant, ask, eventually, gated, host_for, once, wait_then};

fn trial_of(tenant: &Tenant, name: &str) -> Value {
    tenant.must(&format!("GET registry/{name}"), Value::Null)["names"][0]["trial"].take()
}

async fn tally_becomes(tenant: &Tenant<'_>, name: &str, calls: u64) -> Value {
    let counted = |tally: &Value| tally["live"]["calls"].as_u64().unwrap() + tally["trial"]["calls"].as_u64().unwrap();
    eventually("the hosts have added their counts", async || counted(&trial_of(tenant, name)["tally"]) >= calls).await;
    trial_of(tenant, name)["tally"].take()
}

#[tokio::test]
async fn each_command_does_the_same_over_nats_and_over_http() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    for (name, is_over_nats) in [("acme.n", true), ("acme.h", false)] {
        let way = |arguments: &str| match is_over_nats {
            true => scratch.run(&format!("{arguments} --nats {}", nats.url)),
            false => acme.run(&scratch, arguments),
        };
        let run = |arguments: &str, status: i32, said: &str, tag: &str| {
            way(&arguments.replace("NAME", name)).expect(status, &[&said.replace("NAME", name)]);
            assert_eq!(acme.tag(name), tag, "after `{arguments}`");
        };
        (1..=4).for_each(|version| _ = scratch.write(&format!("v{version}.js"), format!("'v{version}'")));
        run("push v1.js --name NAME --version 1 --hold", 0, "NAME@1 sha256:", "not_found");
        run("release NAME@1 --share 50", 2, "needs another version that is live", "not_found");
        run("release NAME@1", 0, "NAME@1 is live", "v1");
        run("rollback NAME", 2, "no earlier version", "v1");
        run("push v2.js --name NAME --version 2", 0, "", "v2");
        run("push v1.js --name NAME --version 1", 0, "nothing has changed", "v2");
        run("push v3.js --name NAME --version 1", 2, "never changes", "v2");
        run("push v3.js --name NAME --version 3 --hold", 0, "", "v2");
        run("release NAME@9", 2, "`NAME@9` is not in the registry", "v2");
        run("release NAME@3 --share 100", 0, "NAME@2 is live, and NAME@3 has 100% of the calls", "v3");
        run("rollback NAME", 0, "NAME@2 is live\n", "v2");
        run("release NAME@3 --share 100", 0, "", "v3");
        run("push v4.js --name NAME --version 4", 0, "", "v4");
        run("release NAME@3", 0, "", "v3");
        run("release NAME@3", 0, "nothing has changed", "v3");
        run("list NAME", 0, "4  previous", "v3");
        run("remove NAME@4", 0, "NAME@3 is live", "v3");
        run("rollback NAME", 0, "NAME@2 is live", "v2");
        run("remove NAME@2", 0, "NAME@1 is live", "v1");
        run("push v2.js --name NAME --version 2 --hold", 0, "", "v1");
        run("push v1.js --name NAME --version 4", 2, "never changes", "v1");
        let listed = way(&format!("list {name} --json")).json()["names"][0].take();
        let versions: Vec<_> = listed["versions"].as_array().unwrap().iter().map(|one| &one["version"]).collect();
        assert_eq!((&listed["live"], json!(versions)), (&json!("1"), json!(["1", "3", "2"])));
        let pinned = |version: &str| {
            acme.ask_with(
                &format!("POST rules/{name}"),
                &[&format!("Pointsman-Version: {version}")],
                json!({"scope": 1}),
            )
        };
        assert_eq!([&pinned("3").1["tags"][0], &pinned("3").1["version"]], ["v3", "3"]);
        assert_eq!([pinned("4").0, pinned("a b").0], [404, 400]);
        run("remove NAME", 0, "no version of NAME is live", "not_found");
        assert_eq!(pinned("3").0, 404);
        run("list NAME", 2, "not in the registry", "not_found");
    }
}

#[tokio::test]
async fn a_share_goes_by_its_key_on_every_host_and_only_grows() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let hosts = [(); 2].map(|()| host_for(&nats, &scratch, "[tenants.acme]", ""));
    let [acme, again] = hosts.each_ref().map(|host| host.tenant("acme"));
    acme.push_js("acme.gate", "1", "'old'");
    acme.must("POST registry/acme.gate", json!({"version": "2", "hold": true, "js": "input.fail ? nothing : 'new'"}));
    acme.push_flow(
        "acme.orders",
        ["a", "b"]
            .map(|id| Node::contract(id, Logic::package("acme.gate")).key(id))
            .into_iter()
            .chain([Node::void("s").to("a").to("b")])
            .collect::<Vec<_>>(),
    );
    let share = async |percent: u32| {
        acme.must("POST registry/acme.gate/release", json!({"version": "2", "share": percent}));
        assert_eq!(trial_of(&again, "acme.gate")["share"], f64::from(percent));
    };
    let with_key = |tenant: &Tenant, line: &str, key: usize| {
        tenant.ask_with(line, &[&format!("Pointsman-Key: user-{key}")], json!({"scope": {}})).1
    };
    let new_ones = |tenant: &Tenant| -> Vec<usize> {
        (0..300).filter(|key| with_key(tenant, "POST rules/acme.gate", *key)["version"] == "2").collect()
    };
    share(10).await;
    let tenth = new_ones(&acme);
    assert!((15..=45).contains(&tenth.len()), "{}", tenth.len());
    assert_eq!(new_ones(&again), tenth);
    share(50).await;
    let half = new_ones(&acme);
    assert!((120..=180).contains(&half.len()) && tenth.iter().all(|key| half.contains(key)));

    let client = nats.client().await;
    let headers = async_nats::HeaderMap::from_iter([(
        "Pointsman-Key".parse().unwrap(),
        format!("user-{}", tenth[0]).parse().unwrap(),
    )]);
    let failed = client
        .request_with_headers("pointsman.rule.acme.gate", headers, r#"{"data": {"fail": 1}}"#.into())
        .await
        .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&failed.payload).unwrap()["version"], "2");
    for key in 0..20 {
        let tags = json!([if half.contains(&key) { "new" } else { "old" }]);
        assert_eq!(
            with_key(&acme, "POST flows/acme.orders", key)["context"],
            json!({"scope": {}, "a": tags, "b": tags})
        );
    }
    let new_calls = 2 * tenth.len() + half.len() + 1 + 2 * half.iter().filter(|key| **key < 20).count();
    let tally = tally_becomes(&acme, "acme.gate", 941).await;
    assert_eq!(
        [&tally["trial"], &tally["live"]],
        [&json!({"calls": new_calls, "errors": 1}), &json!({"calls": 941 - new_calls, "errors": 0})]
    );
    let unkeyed = (0..200).filter(|_| acme.tag("acme.gate") == "new").count();
    assert!((40..160).contains(&unkeyed), "{unkeyed}");
}

#[tokio::test]
async fn a_shadow_has_no_effect_and_counts_where_it_differs() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    let chance = "'r' + Math.floor(Math.random() * 1e9) + Date.now()";
    acme.push_js("acme.gate", "1", &format!("input.n == 0 ? {chance} : input.n > 5 ? ['review', 'log'] : 'ship'"));
    let new = format!(
        "input.n == 0 ? {chance} : input.n == 99 ? nothing : input.n == 50 ? _get('$.n') : input.n > 8 ? ['log', 'review'] : 'ship'"
    );
    acme.must("POST registry/acme.gate", json!({"version": "2", "hold": true, "js": new}));
    acme.push_flow("acme.orders", [Node::contract("a", Logic::package("acme.gate")).key("tags")]);
    acme.run(&scratch, "release acme.gate@2 --shadow").expect(0, &["acme.gate@2 is its shadow"]);
    for n in (0..=10).chain([99]) {
        let reply = acme.must("POST rules/acme.gate", json!({"scope": {"n": n}}));
        assert!(reply["version"] == "1" && (n <= 5 || reply["tags"] == json!(["review", "log"])), "{reply}");
    }
    for n in [7, 50] {
        assert_eq!(acme.must("POST flows/acme.orders", json!({"n": n}))["context"]["tags"], json!(["review", "log"]));
    }
    eventually("the shadow is done", async || trial_of(&acme, "acme.gate")["tally"]["skipped"] == 1).await;
    let old = ["log", "review"];
    let differences =
        json!([{"old": old, "new": ["ship"], "calls": 4}, {"old": old, "new": ["_exception"], "calls": 1}]);
    assert_eq!(
        tally_becomes(&acme, "acme.gate", 27).await,
        json!({"live": {"calls": 14, "errors": 0}, "trial": {"calls": 13, "errors": 1}, "different": 5, "differences": differences, "skipped": 1})
    );
    scratch.run(&format!("list acme.gate --nats {}", nats.url)).expect(0, &["4 × [log, review] → [ship]"]);
    assert_eq!(host.metric("evaluations_total"), 14.0);
    // One live failure shows that the shadow's was not counted with it.
    acme.push_js("acme.broken", "1", "throw new Error('no')");
    acme.cannot("POST rules/acme.broken", json!({"scope": {}}), (422, "exception"));
    assert_eq!(host.metric(r#"errors_total{kind="exception"}"#), 1.0);

    acme.must("POST registry/acme.gate/rollback", Value::Null);
    acme.must("POST registry/acme.gate/release", json!({"version": "2", "shadow": true}));
    assert_eq!(trial_of(&acme, "acme.gate")["tally"]["different"], 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_bare_name_follows_its_release_and_a_run_keeps_what_it_began_with() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let start = || host_for(&nats, &scratch, "[tenants.acme]\nallow-subject = ['svc.wait']", "--takeover-after 1s");
    let first = start();
    let [asked, go] = gated(&nats.client().await).await;
    let acme = first.tenant("acme");
    let [wait, _] = wait_then("");
    let nodes = [
        wait,
        Node::contract("last", Logic::package("acme.gate")).key("bare").to("p"),
        Node::contract("p", Logic::package("acme.gate@1")).key("pinned"),
    ];
    assert!(
        acme.push_flow("acme.orders", nodes)["notes"].to_string().contains("not served until `acme.gate` is pushed")
    );
    acme.push_js("acme.gate", "1", "'one'");
    let early = acme.must("POST flows/acme.orders/runs", Value::Null);
    once(&asked).await;
    acme.push_js("acme.gate", "2", "'two'");
    let late = acme.must("POST flows/acme.orders/runs", Value::Null);
    once(&asked).await;
    drop(first);

    let heir = start();
    go.add_permits(10);
    let acme = heir.tenant("acme");
    assert_eq!(acme.result_of(&early).await["context"], json!({"none": {}, "bare": ["one"], "pinned": ["one"]}));
    assert_eq!(acme.result_of(&late).await["context"], json!({"none": {}, "bare": ["two"], "pinned": ["one"]}));
    acme.must("POST registry/acme.gate/rollback", Value::Null);
    assert_eq!(acme.must("POST flows/acme.orders", Value::Null)["context"]["bare"], json!(["one"]));
}

#[tokio::test]
async fn a_flow_can_have_a_share_but_no_shadow_and_a_rule_can_have_its_name() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host =
        Host::start(&scratch, &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url));
    let admin = host.tenant("");
    for (version, source) in [("1", "1"), ("2", "nothing")] {
        let flow = json!({"nodes": [Node::code("a", Logic::javascript(source)).key("n")]});
        admin.must("POST registry/orders", json!({"version": version, "hold": version == "2", "flow": flow}));
    }
    admin.run(&scratch, "release orders@2 --shadow").expect(2, &["cannot be a shadow"]);
    admin.push_js("orders", "2", "'rule'");
    admin.run(&scratch, "release orders@2 --share 100").expect(2, &["both a rule and a flow"]);
    admin.run(&scratch, "release orders@2 --share 100 --kind flow").expect(0, &[]);
    assert_eq!(admin.result_of(&admin.must("POST flows/orders/runs", Value::Null)).await["version"], "2");
    assert_eq!(ask(&nats.client().await, "flow.orders", "").await["version"], "2");
    assert_eq!(
        admin.ask_with("POST flows/orders", &["Pointsman-Version: 1"], Value::Null).1["context"],
        json!({"n": 1})
    );
    let tally = || admin.must("GET registry/orders", Value::Null)["names"][1]["trial"]["tally"].take();
    eventually("the runs are counted", async || tally()["trial"] == json!({"calls": 2, "errors": 2})).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_backends_flow_takes_part_in_trials() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let gate = Node::contract("gate", Logic::package("gate")).on("old", "old").on("new", "new");
    let flows = json!({"f": [Node::void("start").to("gate"), gate, Node::void("old"), Node::void("new")]});
    let mut backend = Backend::start(&nats, &scratch, flows, "").await;
    let run = |arguments: &str| scratch.run(&format!("{arguments} --nats {}", nats.url)).expect(0, &[]);
    scratch.write("gate.js", "'old'").write("next.js", "'new'");
    run("push gate.js");
    run("push next.js --name gate --version 2 --hold");
    run("release gate@2 --shadow");
    assert_eq!(backend.run("f", json!({})).await.entered(), ["gate", "old"]);
    eventually("the difference is counted", async || run("list").out.contains("1 × [old] → [new]")).await;
    run("release gate@2 --share 100");
    assert_eq!(backend.run("f", json!({})).await.entered(), ["gate", "new"]);
}
