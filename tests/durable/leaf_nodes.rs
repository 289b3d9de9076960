//! Servers that are linked as leaf nodes, and servers that limit pulls.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, answer, eventually, free_port, host_for, jetstream, wait};

/// A hub with JetStream in the domain `hub`, and a leaf node with these settings. Returns once they are linked.
async fn linked(leaf: &str) -> (Nats, Nats) {
    let link = format!("127.0.0.1:{}", free_port());
    let both = "max_payload: 32KB";
    let hub = Nats::with_config(&format!(
        "{both}\nserver_name: hub\njetstream {{ store_dir: store, domain: hub }}\nleafnodes {{ listen: \"{link}\" }}"
    ));
    let leaf = Nats::with_config(&format!(
        "{both}\nserver_name: leaf\n{leaf}\nleafnodes {{ remotes: [{{ url: \"nats://{link}\" }}] }}"
    ));
    let client = leaf.client().await;
    eventually("they are linked", async || client.request("$JS.hub.API.INFO", "".into()).await.is_ok()).await;
    (hub, leaf)
}

#[tokio::test(flavor = "multi_thread")]
async fn each_of_two_domains_in_one_account_has_a_store_of_its_own() {
    let (hub, leaf) = linked("jetstream { store_dir: store, domain: edge }").await;
    let scratch = Scratch::new();
    let tenants = "[tenants.acme]\nallow-subject = ['svc.pay']";
    // One is told its domain, and the other has that of its own server.
    let hosts = [host_for(&hub, &scratch, tenants, "--js-domain hub"), host_for(&leaf, &scratch, tenants, "")];
    let (client, calls) = (leaf.client().await, Arc::new(AtomicUsize::new(0)));
    let counted = Arc::clone(&calls);
    answer(&client, "svc.pay", move |client, message| {
        counted.fetch_add(1, Ordering::SeqCst);
        async move { client.publish(message.reply.unwrap(), "{}".into()).await.unwrap() }
    })
    .await;
    for (host, place) in hosts.iter().zip(["hub", "edge"]) {
        let large = Node::code("a", Logic::javascript(&format!("'{place}'.repeat(20000)"))).key("text");
        let pay = Node::extrinsic("p", Extrinsic::new("svc.pay")).to("w");
        host.tenant("acme").push_flow("acme.pay", [pay, wait("w", json!({"for": "1s"})).to("a"), large]);
    }
    for (host, place) in hosts.iter().zip(["hub", "edge"]) {
        let acme = host.tenant("acme");
        for run in [(); 5].map(|()| acme.must("POST flows/acme.pay/runs", Value::Null)) {
            assert_eq!(acme.result_of(&run).await["context"]["text"], place.repeat(20_000));
        }
    }
    assert_eq!(calls.load(Ordering::SeqCst), 10);
    for host in &hosts {
        assert_eq!(host.tenant("acme").must("GET runs", Value::Null)["runs"].as_array().unwrap().len(), 5);
    }
    scratch
        .write("gate.js", "'ship'")
        .run(&format!("push gate.js --name acme.gate --nats {}", leaf.url))
        .expect(0, &[]);
    assert_eq!(hosts.each_ref().map(|host| host.tenant("acme").tag("acme.gate")), ["not_found", "ship"]);

    let (new_hub, new_leaf) = linked("").await;
    scratch.run(&format!("backup copy --js-domain hub --nats {}", leaf.url)).expect(0, &[]);
    scratch.run(&format!("restore copy --js-domain hub --nats {}", new_leaf.url)).expect(0, &[]);
    let heir = host_for(&new_hub, &scratch, tenants, "");
    let listed = heir.tenant("acme").get("runs")["runs"].take();
    assert_eq!(heir.tenant("acme").result_of(&listed[4]).await["context"]["text"], "hub".repeat(20_000));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_store_that_was_made_without_its_domain_in_its_names_keeps_them() {
    let (mut nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    host.tenant("acme").push_flow("acme.approval", [wait("w", json!({"signal": "go"}))]);
    let run = host.tenant("acme").must("POST flows/acme.approval/runs", json!({"claim": 7}));
    drop(host);
    nats.reconfigure("jetstream { store_dir: store, domain: hub }");
    nats.restart();
    let host =
        host_for(&nats, &scratch, "[tenants.acme]", "--js-domain hub --takeover-after 1s --shorten-shared-settings");
    host.tenant("acme").must(&format!("POST runs/{}/signals/go", run["pid"].as_str().unwrap()), Value::Null);
    assert_eq!(host.tenant("acme").result_of(&run).await["context"]["claim"], 7);
    assert_eq!(jetstream(&nats.client().await, "STREAM.NAMES", Value::Null).await["total"], 11);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_list_that_is_longer_than_a_message_is_whole_behind_a_leaf_node_and_keeps_the_link() {
    const RUNS: usize = 400;
    let (hub, leaf) = linked("").await;
    let scratch = Scratch::new();
    let host = host_for(&leaf, &scratch, "[tenants.acme]", "--js-domain hub");
    let acme = host.tenant("acme");
    acme.push_flow("acme.pause", [wait("w", json!({"for": "48h"}))]);
    (0..RUNS).for_each(|_| _ = acme.must("POST flows/acme.pause/runs", Value::Null));
    eventually("all wait", async || host.metric("runs_asleep") == RUNS as f64).await;
    let (mut listed, mut after) = (0, json!(""));
    while let Some(last) = after.as_str() {
        let mut page = acme.must(&format!("GET runs?status=waiting&limit=1000&after={last}"), Value::Null);
        listed += page["runs"].as_array().unwrap().len();
        after = page["next"].take();
    }
    assert_eq!(listed, RUNS);
    eventually("they are measured", async || {
        (RUNS as u64 * 2_000..RUNS as u64 * 4_500).contains(&acme.usage()["stored"]["runs"].as_u64().unwrap())
    })
    .await;
    assert!(![hub.log(), leaf.log()].concat().contains("aximum"), "{}", leaf.log());
}

#[tokio::test(flavor = "multi_thread")]
async fn timers_fire_where_pulls_must_be_small_and_pulls_that_keep_failing_raise_an_alarm() {
    let (nats, scratch) =
        (Nats::with_config("jetstream { store_dir: store, limits { max_request_batch: 5 } }"), Scratch::new());
    let (host, client) = (host_for(&nats, &scratch, "[tenants.acme]", ""), nats.client().await);
    let acme = host.tenant("acme");
    acme.push_flow("acme.pause", [wait("w", json!({"for": "1s"}))]);
    for run in [(); 20].map(|()| acme.must("POST flows/acme.pause/runs", Value::Null)) {
        assert_eq!(acme.result_of(&run).await["status"], "completed");
    }
    assert_eq!(host.readiness().0, 200);

    let mut config = jetstream(&client, "CONSUMER.INFO.POINTSMAN_TIMERS.clocks", Value::Null).await["config"].take();
    for (longest_pull, is_sound) in [(1_000_000, false), (0, true)] {
        config["max_expires"] = longest_pull.into();
        let update = json!({"stream_name": "POINTSMAN_TIMERS", "config": config});
        let updated = jetstream(&client, "CONSUMER.DURABLE.CREATE.POINTSMAN_TIMERS.clocks", update).await;
        assert!(updated["error"].is_null(), "{updated}");
        if is_sound { host.becomes_ready().await } else { host.becomes_unready("pulls_fail").await }
    }
}
