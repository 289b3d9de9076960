//! One tenant tries every route, subject and command on all that is another's.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_nats::{Client, HeaderMap};
use pointsman::document::{Edge, Extrinsic, Logic, Node, Plugin as PluginNode};
use pointsman::nats::{Action, Job, Plugin, Server};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, Tenant, answer, eventually, repository};

/// This word is in everything that is Bolt's, and Acme never says it itself.
const MARK: &str = "hushhush";
/// Acme's lists are as wide as a careless operator would make them, short of naming Bolt's services.
const TENANTS: &str = r#"
version = 1
[tenants.acme]
allow-subject = ["svc.acme.>", "pointsman.>", "inflow.cpu.common.>"]
shared = ["lent"]
[tenants.bolt]
allow-subject = ["svc.bolt.>", "inflow.cpu.bolt.>"]
allow-account = ["vault"]
"#;

/// What Bolt has. Each has a twin that does not exist, and Acme must not be able to tell them apart.
struct Bolts {
    digest: String,
    finished: String,
    waiting: String,
    calls: Arc<AtomicUsize>,
}

fn absent_twin(text: &str) -> String {
    match text.split_once([':', '.']) {
        Some(("sha256", _)) => format!("sha256:{}", "0".repeat(64)),
        Some((tenant, rest)) => format!("{tenant}.{}", "z".repeat(rest.len())),
        None => "z".repeat(text.len()),
    }
}

/// Tries something on a name and on its twin, and gives what came of the first.
async fn learns_nothing(name: &str, attempt: impl AsyncFn(&str) -> String) -> String {
    let twin = absent_twin(name);
    let (real, absent) = (attempt(name).await, attempt(&twin).await);
    assert!(!real.contains(MARK), "{real}");
    assert_eq!(real.replace(name, "?"), absent.replace(&twin, "?"));
    real
}

async fn set_up_bolt(host: &Host, operator: &Client) -> Bolts {
    let calls = Arc::new(AtomicUsize::new(0));
    for subject in ["svc.bolt.>", "inflow.cpu.bolt.>"] {
        let calls = Arc::clone(&calls);
        answer(operator, subject, move |_, _| std::future::ready(_ = calls.fetch_add(1, Ordering::SeqCst))).await;
    }
    let (bolt, admin) = (host.tenant("bolt"), host.tenant(""));
    bolt.push_js("bolt.gate", "1", &format!("'{MARK}-old'"));
    let digest = bolt.push_js("bolt.gate", "2", &format!("'{MARK}'"))["digest"].as_str().unwrap().to_owned();
    bolt.push_js(&format!("bolt.{MARK}"), "1", "'named'");
    bolt.push_flow("bolt.orders", [Node::contract("start", Logic::package("bolt.gate")).key("tags")]);
    bolt.push_flow(
        "bolt.slow",
        [Node::extrinsic("start", Extrinsic::new("svc.bolt.slow").timeout(Duration::from_secs(900)))],
    );
    admin.push_js("private", "1", &format!("'{MARK}'"));
    admin.push_flow("internal", [Node::code("start", Logic::javascript(&format!("'{MARK}'"))).key("k")]);
    admin.push_js("lent", "1", "'lent'");

    let submit = |flow: &str| {
        bolt.ask_with(&format!("POST flows/{flow}/runs"), &["Idempotency-Key: 1"], json!({"note": MARK})).1
    };
    let finished = bolt.result_of(&submit("bolt.orders")).await;
    assert_eq!(finished["context"]["tags"], json!([MARK]));
    let waiting = submit("bolt.slow");
    eventually("Bolt's run calls its service", async || calls.load(Ordering::SeqCst) == 1).await;
    let pid = |run: &Value| run["pid"].as_str().unwrap().to_owned();
    Bolts { digest, finished: pid(&finished), waiting: pid(&waiting), calls }
}

/// An author's operation may look a name up in the registry, but only among the caller's own.
async fn try_as_an_author(acme: &Tenant<'_>, route: &str) {
    for name in ["bolt.gate", "bolt.orders", "private", "internal"] {
        let attempt = async |name: &str| {
            let flow = json!({"nodes": [Node::contract("a", Logic::package(name))]}).to_string();
            let test = json!({"rule": name, "cases": [{"name": "a", "tags": ["a"]}]}).to_string();
            let bodies = [
                json!({"paths": name}),
                json!({"old": name, "new": name}),
                json!({"files": {"flow.json": flow}}),
                json!({"files": {"a.test.json": test}}),
            ];
            format!("{:?}", bodies.map(|body| acme.ask(&format!("POST {route}"), body)))
        };
        learns_nothing(name, attempt).await;
    }
}

/// The routes are read off the OpenAPI document, so that none that is added later is left out.
async fn try_every_route(acme: &Tenant<'_>, bolts: &Bolts) {
    let document = acme.must("GET openapi.json", Value::Null);
    let bodies =
        [Value::Null, json!({"scope": {}}), json!({"version": "9", "js": "'stolen'"}), json!({"version": "1"})];
    let mut tried = 0;
    for (path, item) in document["paths"].as_object().unwrap() {
        if let Some(route) = path.strip_prefix("/v1/").filter(|route| route.starts_with("author/")) {
            try_as_an_author(acme, route).await;
            tried += 1;
        }
        let Some((before, rest)) = path.trim_start_matches("/v1/").split_once('{') else { continue };
        let (parameter, after) = rest.split_once('}').unwrap();
        let after = after.replace("{name}", "decision");
        let names = match parameter {
            _ if parameter == "pid" || before == "history/" => vec![&*bolts.finished, &bolts.waiting],
            _ if before == "plugins/" => vec!["bolt"],
            _ => vec!["bolt.gate", "bolt.orders", "private", "internal"],
        };
        let methods = item.as_object().unwrap().keys().filter(|key| *key != "parameters");
        for (method, name) in methods.flat_map(|method| names.iter().map(move |name| (method.to_uppercase(), name))) {
            for (body, headers) in
                bodies.iter().zip([&[][..], &["Pointsman-Version: 1", "tenant: bolt"], &[], &["Idempotency-Key: 1"]])
            {
                let attempt = async |name: &str| {
                    let (status, reply) =
                        acme.ask_with(&format!("{method} {before}{name}{after}"), headers, body.clone());
                    assert!([403, 404].contains(&status), "{method} {path} {name}: {status} {reply}");
                    format!("{status} {reply}")
                };
                learns_nothing(name, attempt).await;
            }
        }
        tried += 1;
    }
    assert_eq!(tried + 12, document["paths"].as_object().unwrap().len());
    assert!(acme.get("me")["tenant"] == "acme" && !acme.get("me").to_string().contains("bolt"));
    for line in ["GET folder", "GET folder/files?path=records.jsonl", "POST folder/files"] {
        acme.cannot(line, Value::Null, (404, "not_found"));
    }
    for listing in ["audit?", "activity?", "activity?name=bolt.slow", "history?", "history?name=bolt.orders"] {
        assert!(!acme.ask(&format!("GET {listing}"), Value::Null).1["entries"].to_string().contains("bolt"));
    }
    assert_eq!(acme.get("peers"), json!({"services": [], "plugins": ["common"]}));
    assert_eq!(acme.get("approvals")["approvals"], json!([]));
    let usage = acme.must("GET usage", Value::Null);
    assert!(usage["tenants"][0]["tenant"] == "acme" && !usage.to_string().contains("bolt") && usage["host"].is_null());
    for query in ["", "?flow=bolt.slow", "?status=running", "?status=completed&after=acme.z"] {
        assert!(!acme.must(&format!("GET runs{query}"), Value::Null).to_string().contains("bolt"));
    }
    for name in [
        "acme.x%2F..%2Fbolt.gate",
        "acme..bolt.gate",
        "acme.*",
        "acme.%3E",
        "acme.hushhush",
        "acme.gate",
        "acmebolt.gate",
    ] {
        let (status, reply) = acme.ask(&format!("POST rules/{name}"), json!({"scope": {}}));
        assert!(status >= 400 && !reply.to_string().contains("did you mean"), "{reply}");
    }
    // What is shared may be called, and no more.
    assert_eq!(acme.tag("lent"), "lent");
    for line in
        ["GET registry/lent", "GET registry/lent/content", "DELETE registry/lent", "POST registry/lent/rollback"]
    {
        acme.cannot(line, Value::Null, (403, "forbidden"));
    }
}

async fn try_every_command(acme: &Tenant<'_>, scratch: &Scratch) {
    scratch.write("mine.js", "'stolen'");
    let commands = [
        "push mine.js --name NAME",
        "list NAME",
        "release NAME@1",
        "release NAME@1 --shadow",
        "rollback NAME",
        "remove NAME",
        "remove NAME@1",
        "run NAME",
        "check NAME",
        "run uses.json",
        "check uses.json",
        "test uses.test.json",
    ];
    for (command, name) in
        commands.iter().flat_map(|command| ["bolt.gate", "bolt.orders", "private"].map(|name| (command, name)))
    {
        let attempt = async |name: &str| {
            scratch.write("uses.json", json!({"nodes": [Node::contract("a", Logic::package(name))]}));
            scratch.write("uses.test.json", json!({"rule": name, "cases": [{"name": "a", "tags": []}]}));
            let output = acme.run(scratch, &command.replace("NAME", name));
            assert_ne!(output.status, 0, "{output:?}");
            (output.out + &output.err).lines().filter(|line| line.contains(name)).collect()
        };
        assert!(learns_nothing(name, attempt).await.contains("not this tenant's"), "{command} {name}");
    }
    assert!(!acme.run(scratch, "list --json").expect(0, &[]).out.contains("bolt"));
}

async fn try_every_subject(client: &Client, operator: &Client, bolts: &Bolts) {
    let info: Value =
        serde_json::from_slice(&operator.request("$SRV.INFO.pointsman", "".into()).await.unwrap().payload).unwrap();
    let endpoints = info["endpoints"].as_array().unwrap().iter().map(|endpoint| endpoint["subject"].as_str().unwrap());
    let names = ["bolt.gate", "bolt.orders", "private", &bolts.finished, &bolts.waiting];
    let mut subjects: Vec<_> = endpoints.flat_map(|subject| names.map(|name| subject.replace('>', name))).collect();
    assert_eq!(subjects.len(), 30);
    subjects.extend(["signal", "hosts.signal"].map(|verb| format!("pointsman.{verb}.{}.s", bolts.waiting)));
    let others = [
        "svc.bolt.slow",
        "pointsman.hosts.stop",
        "pointsman.hosts.reload",
        "$SRV.STATS",
        "$JS.API.STREAM.INFO.POINTSMAN_REGISTRY",
    ];
    subjects.extend(others.map(str::to_owned));
    let ask = async |subject: String| {
        let headers = HeaderMap::from_iter([("tenant".parse().unwrap(), "bolt".parse().unwrap())]);
        let reply = client.request_with_headers(subject, headers, r#"{"data": {}}"#.into()).await;
        reply.map_or_else(|why| why.to_string(), |reply| String::from_utf8_lossy(&reply.payload).into_owned())
    };
    for subject in subjects {
        let reply = ask(subject.clone()).await;
        assert!(reply.contains("no responders") || reply.contains("not enabled"), "{subject}: {reply}");
    }
    for verb in ["status", "stop"] {
        let reply = ask(format!("pointsman.{verb}.acme.{}", bolts.waiting.trim_start_matches("bolt."))).await;
        assert!(reply.contains("not_found"), "{reply}");
    }
    let mistaken = ask(format!("pointsman.rule.acme.{MARK}")).await;
    assert!(mistaken.contains("not_found") && !mistaken.contains("bolt"), "{mistaken}");
}

async fn try_every_way_in_a_flow(acme: &Tenant<'_>, operator: &Client, bolts: &Bolts) {
    let refused = async |name: &str, node: fn(&str) -> Node| {
        let attempt = async |name: &str| {
            let (status, reply) = acme.ask("POST registry/acme.thief", json!({"flow": {"nodes": [node(name)]}}));
            assert!([403, 422].contains(&status), "{name}: {status} {reply}");
            reply.to_string()
        };
        learns_nothing(name, attempt).await;
    };
    for name in ["bolt.gate", "private", &bolts.digest] {
        refused(name, |name| Node::contract("a", Logic::package(name))).await;
    }
    refused("bolt.gate", |name| Node::code("a", Logic::package(&format!("{name}@1")))).await;
    for name in ["bolt.orders", "internal"] {
        refused(name, |name| Node::goto("a", name, "start", "")).await;
        refused(name, |name| Node::void("a").edge(Edge::to("start").in_flow(name))).await;
    }
    let as_bolts = json!({"flow": {"uuid": "bolt.orders", "nodes": [Node::void("a")]}});
    acme.cannot("POST registry/acme.thief", as_bolts, (400, "input"));

    let relay = async |job: Job| job.call_service("svc.bolt.slow", json!(1), json!({})).await.map(drop);
    let _plugin = Plugin::new("common").action(Action::new("relay"), relay).start(operator).await.unwrap();
    let call = |subject: &str| Node::extrinsic("a", Extrinsic::new(subject)).key("got");
    for (node, key) in [
        (call("svc.bolt.slow"), "allow-subject"),
        (call("pointsman.rule.bolt.gate"), "shared"),
        (call("pointsman.rule.private"), "shared"),
        (Node::plugin("a", PluginNode::new("bolt", "act")), "allow-subject"),
        (Node::plugin("a", PluginNode::new("common", "relay")), "allow-action"),
        (Node::extrinsic("a", Extrinsic::new("svc.acme.own").account("vault")), "allow-account"),
    ] {
        acme.push_flow("acme.caller", [node]);
        let submitted = acme.must("POST flows/acme.caller/runs", json!({}));
        for result in [acme.must("POST flows/acme.caller", json!({})), acme.result_of(&submitted).await] {
            let text = result.to_string();
            assert!(text.contains(&format!("tenant's list (`{key}`)")) && !text.contains(MARK), "{result}");
        }
    }
    for subject in ["flow.bolt.orders", "submit.bolt.orders", &format!("stop.{}", bolts.waiting), "hosts.stop"] {
        let nodes = [call(&format!("pointsman.{subject}"))];
        assert!(
            acme.cannot("POST registry/acme.caller", json!({"flow": {"nodes": nodes}}), (422, "compile"))
                .contains("reserved")
        );
    }
}

async fn try_to_pass_for_bolt(acme: &Tenant<'_>, client: &Client, operator: &Client) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let own = Arc::clone(&seen);
    answer(operator, "svc.acme.own", move |client, message| {
        let headers = message.headers.iter().flat_map(|headers| headers.iter());
        let claims = headers.filter(|(name, _)| name.to_string().eq_ignore_ascii_case("tenant"));
        own.lock().unwrap().extend(claims.flat_map(|(_, values)| values).map(ToString::to_string));
        async move { client.publish(message.reply.unwrap(), "{}".into()).await.unwrap() }
    })
    .await;
    let mut node = Node::extrinsic("a", Extrinsic::new("svc.acme.own").op("tenant", "bolt"));
    node.meta.insert("tenant".into(), "bolt".into());
    acme.push_flow("acme.own", [node]);
    let forged = json!({"tenant": "bolt", "meta": {"tenant": "bolt"}});
    assert_eq!(acme.ask_with("POST flows/acme.own", &["tenant: bolt"], forged.clone()).0, 200);
    let headers =
        HeaderMap::from_iter(["tenant", "Tenant"].map(|name| (name.parse().unwrap(), "bolt".parse().unwrap())));
    client.request_with_headers("pointsman.flow.acme.own", headers, forged.to_string().into()).await.unwrap();
    assert_eq!(*seen.lock().unwrap(), ["acme", "acme"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tenant_reads_changes_calls_and_learns_nothing_of_anothers() {
    let manual = std::fs::read_to_string(repository("docs/tenants.md")).unwrap();
    let config = manual.split("```conf\n").nth(1).unwrap().split("```").next().unwrap();
    let passwords = ["HOST", "ACME"].map(|user| (format!("{user}_PASSWORD"), "secret".to_owned()));
    let nats = Nats::with_environment(config, passwords.into());
    let url_of = |user: &str| format!("nats://{user}:secret@{}", nats.address);
    let scratch = Scratch::new();
    let rights =
        format!("--account vault={} --allow-action svc.> --record records.jsonl --record-calls", url_of("host"));
    let arguments = format!(
        "--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --tenants tenants.toml {rights}",
        url_of("host")
    );
    let host = Host::start(scratch.write("tenants.toml", TENANTS), &arguments);
    let operator = Server::new(&url_of("host")).connect().await.unwrap();
    let client = Server::new(&url_of("acme")).connect().await.unwrap();
    let bolts = set_up_bolt(&host, &operator).await;
    let (acme, bolt, admin) = (host.tenant("acme"), host.tenant("bolt"), host.tenant(""));
    let all_of_bolts = || {
        let runs = [&bolts.finished, &bolts.waiting].map(|pid| bolt.must(&format!("GET runs/{pid}"), Value::Null));
        let metrics = host.request("GET /metrics", &admin.token, "").1;
        // What it holds and stores sinks by itself, as the host takes stock.
        let is_steady = |line: &&str| line.contains("_total{") || line.contains("_registry_bytes{");
        let usage = BTreeSet::from_iter(
            metrics.lines().filter(|line| line.contains("bolt")).filter(is_steady).map(str::to_owned),
        );
        let operators =
            ["private", "internal", "lent"].map(|name| admin.must(&format!("GET registry/{name}"), Value::Null));
        (bolt.must("GET registry", Value::Null)["names"].take(), runs, usage, operators)
    };
    let before = all_of_bolts();
    assert!(before.1[1]["status"] == "running" && !before.2.is_empty());

    try_every_route(&acme, &bolts).await;
    try_every_command(&acme, &scratch).await;
    try_every_subject(&client, &operator, &bolts).await;
    try_every_way_in_a_flow(&acme, &operator, &bolts).await;
    try_to_pass_for_bolt(&acme, &client, &operator).await;
    for line in ["POST /engine", &format!("POST /ps/stop/{}", bolts.waiting), "GET /engine/ps"] {
        assert_eq!(host.request(line, &acme.token, "{}").0, 401);
    }
    for line in [
        "GET /metrics",
        "GET /readyz",
        "GET /v1/registry",
        "GET /v1/openapi.json",
        "GET /records.jsonl",
        "GET /v1/../records.jsonl",
    ] {
        let text = host.request(line, &acme.token, "").1;
        assert!(!text.contains("bolt") && !text.contains(MARK), "{line}: {text}");
    }

    assert_eq!(all_of_bolts(), before);
    assert_eq!((bolts.calls.load(Ordering::SeqCst), bolt.tag("bolt.gate")), (1, json!(MARK)));
    assert!(scratch.read("records.jsonl").contains(MARK));
}
