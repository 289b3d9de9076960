//! NATS as operators set it up: clusters, leaf nodes, small messages, and hosts that disagree.

use futures_util::future::join_all;
use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Host, Nats, Scratch, admin, ask, eventually, free_port, gated, jetstream, nothing_is_left, once, result_of,
    submit_as, wait_then,
};

const JETSTREAM: &str = "jetstream { store_dir: store }";

#[tokio::test]
async fn a_run_that_outgrows_a_small_max_payload_finishes_and_leaves_no_debris() {
    let nats = Nats::with_config(&format!("{JETSTREAM}\nmax_payload: 65536"));
    let scratch = Scratch::new();
    let client = nats.client().await;
    gated(&client).await[1].add_permits(10);
    let grow = Node::code("grow", Logic::javascript("'x'.repeat(input.n)")).key("large").to("wait");
    scratch.write_flow([grow].into_iter().chain(wait_then("input.large.length")));
    scratch.write("r.js", "'a'").run("build r.js -o r.wasm").expect(0, &[]);
    scratch.run(&format!("push r.wasm --nats {}", nats.url)).expect(0, &[]);
    let _host = Host::start(&scratch, &format!("--nats {} --flows . --fuel 900000000 --timeout 1m", nats.url));
    assert_eq!(ask(&client, "rule.r", r#"{"data": 1}"#).await["_next_filter"], json!(["a"]));
    for (size, fits) in [(50_000, true), (80_000, false), (800_000, false)] {
        let result = result_of(&client, &ask(&client, "submit.main", json!({"n": size})).await["pid"]).await;
        assert!(result["status"] == "completed" && result["object"].is_null() == fits, "{result}");
        assert_eq!(result["context"]["last"], if fits { json!(size) } else { Value::Null });
    }
    nothing_is_left(&client).await;
    let streams = jetstream(&client, "STREAM.LIST", Value::Null).await;
    let consumers =
        streams["streams"].as_array().unwrap().iter().map(|stream| stream["state"]["consumer_count"].as_u64().unwrap());
    assert_eq!((consumers.len(), consumers.sum::<u64>()), (11, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_cluster_has_durable_runs_on_a_server_without_jetstream_and_gives_every_duplicate_its_pid() {
    let cluster = Nats::cluster_of([JETSTREAM, JETSTREAM, JETSTREAM, ""]);
    let scratch = Scratch::new();
    let client = cluster[3].client().await;
    eventually("JetStream is up", async || jetstream(&client, "INFO", Value::Null).await["limits"].is_object()).await;
    let [asked, _] = gated(&client).await;
    scratch.write_flow(wait_then("1"));
    let hosts = [3, 0].map(|n| {
        Host::start(
            &scratch,
            &format!(
                "--nats {} --flows . --jwt-secret a-secret-of-32-bytes-or-more-for-tests --request-timeout 100s",
                cluster[n].url
            ),
        )
    });
    for host in &hosts {
        host.becomes_ready().await;
    }
    assert_eq!(jetstream(&client, "STREAM.INFO.POINTSMAN_RUNS", Value::Null).await["config"]["num_replicas"], 3);
    let request =
        json!({"pid": "p", "flow": {"flowId": "f", "get_flow": "svc.wait"}, "context": {"get": "g", "update": "u"}});
    assert_eq!(hosts[0].request("POST /engine", &admin(), &request.to_string()).0, 200);
    once(&asked).await;
    assert_eq!(ask(&client, "status.p", "").await["status"], "running");

    for order in (0..10).map(|order: u32| order.to_string()) {
        let replies = join_all((0..16).map(|_| submit_as(&client, &order))).await;
        assert!(replies.iter().all(|reply| reply["pid"].is_string() && *reply == replies[0]), "{replies:?}");
        once(&asked).await;
    }
    assert_eq!(asked.available_permits(), 0);
}

#[tokio::test]
async fn a_leaf_node_has_durable_runs_on_its_own_jetstream_or_in_its_hubs_domain() {
    let port = format!("127.0.0.1:{}", free_port());
    let hub = Nats::with_config(&format!(
        "jetstream {{ store_dir: store, domain: hub }}\nleafnodes {{ listen: \"{port}\" }}"
    ));
    let remote = format!("server_name: leaf\nleafnodes {{ remotes: [{{url: \"nats://{port}\"}}] }}");
    for (own, arguments, streams_on_hub) in
        [("jetstream { store_dir: store, domain: edge }", "", 0), ("", "--js-domain hub", 11)]
    {
        let leaf = Nats::with_config(&format!("{own}\n{remote}"));
        let scratch = Scratch::new();
        let client = leaf.client().await;
        eventually("the leaf is linked", async || client.request("$JS.hub.API.INFO", "".into()).await.is_ok()).await;
        scratch
            .write_flow([Node::void("a")])
            .run(&format!("push flow.json --nats {} {arguments}", leaf.url))
            .expect(0, &[]);
        let _host = Host::start(&scratch, &format!("--nats {} {arguments}", leaf.url));
        assert_eq!(result_of(&client, &ask(&client, "submit.main", "{}").await["pid"]).await["status"], "completed");
        assert_eq!(jetstream(&hub.client().await, "INFO", Value::Null).await["streams"], streams_on_hub);
    }
}

#[test]
fn a_host_whose_user_may_not_ask_jetstream_is_ready() {
    let user = r#"{user: a, password: a, permissions { publish { deny: "$JS.>" } }}"#;
    let nats = Nats::with_config(&format!("{JETSTREAM}\nauthorization {{ users: [{user}] }}\nno_auth_user: a"));
    let scratch = Scratch::new();
    assert_eq!(Host::start(&scratch, &format!("--nats {}", nats.url)).readiness().0, 200);
    assert!(scratch.read("host.log").contains("there is no JetStream"));
}

#[tokio::test]
async fn a_starting_host_lengthens_shared_times_and_shortens_them_only_when_told_to() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let client = nats.client().await;
    for (arguments, keeps, waits, warnings) in [
        ("--keep-results 100s --takeover-after 10s", 100_u64, 10_u64, 0),
        ("--keep-results 1s --takeover-after 1s", 100, 10, 3),
        ("--keep-results 200s --takeover-after 20s", 200, 20, 3),
        ("--keep-results 2s --takeover-after 1s --shorten-shared-settings", 2, 1, 3),
    ] {
        let _host = Host::start(&scratch, &format!("--nats {} {arguments}", nats.url));
        for stream in ["POINTSMAN_RESULTS", "OBJ_pointsman-results"] {
            assert_eq!(
                jetstream(&client, &format!("STREAM.INFO.{stream}"), Value::Null).await["config"]["max_age"],
                keeps * 1_000_000_000
            );
        }
        let consumer = jetstream(&client, "CONSUMER.INFO.POINTSMAN_QUEUE.hosts", Value::Null).await;
        assert_eq!(consumer["config"]["ack_wait"], waits * 1_000_000_000);
        assert_eq!(scratch.read("host.log").matches("--shorten-shared-settings").count(), warnings);
    }
}
