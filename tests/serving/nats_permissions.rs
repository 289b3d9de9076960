//! No client can do more than its rights allow.

use async_nats::{Client, ConnectOptions, HeaderMap};
use futures_util::{FutureExt, StreamExt};
use pointsman::Reply;
use pointsman::Sandbox;
use pointsman::document::{Extrinsic, Logic, Node, Plugin as PluginNode};
use pointsman::nats::{Action, Connections, Job, Plugin, Server, Service};
use pointsman::server::Config;
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, answer, ask, eventually, listen, next, repository, result_of};

const USERS: [&str; 6] = ["host", "pusher", "backup", "risk", "shop", "billing"];

fn url_of(nats: &Nats, user: &str) -> String {
    format!("nats://{user}:secret-{user}@{}", nats.address)
}

async fn connect(nats: &Nats, user: &str) -> Client {
    Server::new(&url_of(nats, user)).connect().await.unwrap()
}

fn write_orders(scratch: &Scratch) {
    let own_rule = Node::extrinsic("gate", Extrinsic::new("pointsman.rule.gate")).key("gate").on("yes", "risk");
    let flow = json!({"uuid": "orders", "nodes": [own_rule, Node::extrinsic("risk", Extrinsic::new("svc.risk.eu")).key("risk")]});
    scratch.write("flows/orders.json", flow).write("rules/gate.js", "'yes'");
}

async fn submit(client: &Client, headers: &[(&str, &str)], context: Value) -> Value {
    let mut all = HeaderMap::new();
    headers.iter().for_each(|(name, value)| all.append(*name, *value));
    let request = async_nats::Request::new().headers(all).payload(context.to_string().into()).timeout(None);
    let reply = client.send_request("pointsman.submit.orders", request).await.unwrap();
    serde_json::from_slice::<Value>(&reply.payload).unwrap()["pid"].clone()
}

#[tokio::test]
async fn the_manuals_configuration_keeps_clients_apart() {
    let manual = std::fs::read_to_string(repository("docs/operating.md")).unwrap();
    let config = manual.split("```conf\n").nth(1).unwrap().split("```").next().unwrap();
    let passwords = USERS.map(|user| (format!("{}_PASSWORD", user.to_uppercase()), format!("secret-{user}")));
    let [nats, empty] = [(); 2].map(|()| Nats::with_environment(config, passwords.to_vec()));
    let scratch = Scratch::new();
    write_orders(&scratch);
    let _host = Host::start(&scratch, &format!("--nats {} --request-timeout 100s", url_of(&nats, "host")));
    for file in ["rules/gate.js", "flows/orders.json"] {
        scratch
            .run(&format!("push {file} --nats {} --inbox-prefix _INBOX.pusher", url_of(&nats, "pusher")))
            .expect(0, &[]);
    }
    let run_as = |user: &str, command: &str, nats: &Nats| {
        scratch.run(&format!("{command} --nats {} --inbox-prefix _INBOX.{user}", url_of(nats, user)))
    };
    run_as("pusher", "backup refused", &nats).expect(2, &["may this user publish there?"]);
    run_as("backup", "backup copy", &nats).expect(0, &[]);
    run_as("backup", "restore copy", &empty).expect(0, &[]);

    // Everyone but the shop listens to all that the server lets them, and the service answers too.
    let shop = connect(&nats, "shop").await;
    let billing = connect(&nats, "billing").await;
    let risk = connect(&nats, "risk").await;
    let mut overheard = Vec::new();
    for client in [&billing, &risk, &connect(&nats, "pusher").await] {
        for subject in [">", "_INBOX.>", "_INBOX.pointsman.>", "_R_.>", "pointsman.>", "inflow.>", "$JS.>"] {
            overheard.push(client.subscribe(subject).await.unwrap());
        }
        client.flush().await.unwrap();
    }
    let score = async |_| Reply::value(json!({"score": 3}));
    let _service = Service::new("risk", "svc.risk.{REGION}").unwrap().start(&risk, score).await.unwrap();

    let order = json!({"card": "SHOP-SECRET"});
    eventually("the flow is served", async || ask(&shop, "flow.orders", &order).await["context"]["risk"]["score"] == 3)
        .await;
    assert_eq!(ask(&shop, "rule.gate", json!({"data": order})).await["_next_filter"], json!(["yes"]));
    let same_id = ("Nats-Msg-Id", "order-17");
    let pid = submit(&shop, &[same_id], order.clone()).await;
    let plain_pid = submit(&shop, &[], order.clone()).await;
    let result = result_of(&shop, &pid).await;
    assert_eq!((&result["context"]["card"], &result["errors"]), (&order["card"], &json!([])));
    assert_eq!(submit(&shop, &[same_id], json!({})).await, pid);

    // Neither the shop's id, nor its name in the server's header, nor its very pid opens its run.
    let forged = ("Nats-Request-Info", r#"{"acc":"SHOP"}"#);
    for headers in [&[same_id][..], &[same_id, forged], &[same_id, forged, forged]] {
        let own = submit(&billing, headers, json!({"card": "own"})).await;
        assert!(own.is_string() && own != pid, "{headers:?}");
    }
    for verb in ["status", "stop"] {
        assert_eq!(ask(&billing, &format!("{verb}.{}", pid.as_str().unwrap()), "").await["error"]["kind"], "not_found");
    }
    let own = submit(&billing, &[], json!({})).await;
    assert_ne!(own.as_str().unwrap()[..8], plain_pid.as_str().unwrap()[..8], "one pid tells of the next");

    let stored = format!("pointsman.store.result.{}", pid.as_str().unwrap());
    let mut shops_inbox = listen(&shop, "_INBOX.shop").await;
    for (client, reply) in
        [&billing, &risk].into_iter().flat_map(|client| [(client, &*stored), (client, "_INBOX.shop")])
    {
        client.publish(reply.to_owned(), "{}".into()).await.unwrap();
        client.publish_with_reply("pointsman.submit.orders", reply.to_owned(), "{}".into()).await.unwrap();
    }
    result_of(&billing, &submit(&billing, &[], json!({})).await).await;
    assert_eq!(result_of(&shop, &pid).await, result);
    assert!(shops_inbox.next().now_or_never().is_none());
    let mut heard = futures_util::stream::select_all(overheard);
    let mut count = 0;
    while let Some(message) = heard.next().now_or_never().flatten() {
        assert!(!String::from_utf8_lossy(&message.payload).contains("SHOP-SECRET"), "{}", message.subject);
        count += 1;
    }
    assert!(count > 0, "billing hears its own requests");
}

#[tokio::test]
async fn a_host_replies_only_to_inboxes() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    write_orders(&scratch);
    let arguments = format!("--nats {} --rules rules --flows flows --allow-reply mine.> --allow-reply $JS.>", nats.url);
    let host = Host::start(&scratch, &arguments);
    let client = nats.client().await;
    let mut everything = listen(&client, "_INBOX.pointsman.>").await;
    let pid = submit(&client, &[], json!({"n": 1})).await;
    let result = result_of(&client, &pid).await;
    let hosts_inbox = loop {
        let subject =
            everything.next().now_or_never().flatten().expect("the host has a prefix of its own").subject.to_string();
        if subject.contains("host-only") {
            break subject;
        }
    };

    let refused = [
        format!("pointsman.store.result.{}", pid.as_str().unwrap()),
        "pointsman.hosts.stop".to_owned(),
        "$JS.API.STREAM.DELETE.POINTSMAN_RESULTS".to_owned(),
        "inflow.req.context.set.c1".to_owned(),
        "billing.refund".to_owned(),
        format!("svc.save.{}", "a".repeat(22)),
        format!("{hosts_inbox}.x"),
    ];
    let doors = [
        "pointsman.rule.gate",
        "pointsman.flow.orders",
        "pointsman.submit.orders",
        "pointsman.status.x",
        "pointsman.stop.x",
        "$SRV.PING",
        "$SRV.STATS",
    ];
    let mut listeners = Vec::new();
    for reply in &refused {
        listeners.push(listen(&client, reply).await);
        for door in doors {
            client.publish_with_reply(door, reply.clone(), r#"{"data": {}}"#.into()).await.unwrap();
        }
    }
    let all = (refused.len() * doors.len()) as f64;
    eventually("each is refused", async || host.metric_if_shown("errors_total{kind=\"reply\"}") == Some(all)).await;
    assert_eq!(result_of(&client, &pid).await, result);
    assert!(listeners.iter_mut().all(|listener| listener.next().now_or_never().is_none()));
    assert_eq!(scratch.read("host.log").matches("--allow-reply").count(), 1);

    for prefix in ["_INBOX_shop", "shop.replies"] {
        let client = ConnectOptions::new().custom_inbox_prefix(prefix).connect(&nats.url).await.unwrap();
        assert_eq!(ask(&client, "rule.gate", json!({"data": {}})).await["_next_filter"], json!(["yes"]), "{prefix}");
    }
    let mut listed = listen(&client, "mine.1").await;
    client.publish_with_reply("pointsman.rule.gate", "mine.1", r#"{"data": {}}"#.into()).await.unwrap();
    assert!(next(&mut listed).await.contains("yes"));
}

#[tokio::test]
async fn a_plugin_cannot_aim_the_answer_to_a_command() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    answer(&client, "inflow.cpu.sly.work", async |client, message| {
        client.publish(message.reply.unwrap(), r#"{"jobId": "j"}"#.into()).await.unwrap();
        client
            .publish_with_reply("inflow.cpu.sly.j.context/current", "pointsman.store.result.x", "".into())
            .await
            .unwrap();
        _ = client.request("inflow.cpu.sly.j.progress", r#"{"progress": 100}"#.into()).await;
    })
    .await;
    let mut store = listen(&client, "pointsman.store.>").await;
    scratch.write_flow([Node::plugin("job", PluginNode::new("sly", "work"))]);
    let (_, events) = scratch.run_flow(&format!("--nats {}", nats.url)).await;
    assert!(events.error_of("job").contains("no inbox"));
    listen(&client, "done").await;
    assert!(store.next().now_or_never().is_none());
}

#[tokio::test(flavor = "multi_thread")]
async fn an_embedded_host_keeps_plugins_from_its_services() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let server = Server::new(&nats.url);
    let client = nats.client().await;
    let _service = Service::new("db", "db.drop").unwrap().start(&client, async |_| Reply::empty()).await.unwrap();
    let call = async |job: Job| job.call_service("db.drop", json!({}), json!({})).await.map(drop);
    let _plugin = Plugin::new("p").action(Action::new("work"), call).start(&client).await.unwrap();
    let nodes =
        [Node::plugin("job", PluginNode::new("p", "work")).to("next"), Node::code("next", Logic::javascript("({})"))];
    scratch.write("flows/f.json", json!({"nodes": nodes}));
    let mut config = Config::default();
    config.flow_folders.push(scratch.path("flows"));
    let connections = Connections::open(server.clone()).await.unwrap();
    let _host = pointsman::server::Host::start(&server, connections, Sandbox::new().unwrap(), config).await.unwrap();
    let result = ask(&client, "flow.f", "").await;
    assert!(result["errors"][0]["msg"].as_str().unwrap_or_default().contains("not on the operator's list"), "{result}");
}
