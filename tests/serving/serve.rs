use async_nats::Client;
use futures_util::future::join_all;
use pointsman::Reply;
use pointsman::document::{Extrinsic, Logic, Node};
use pointsman::nats::{Action, Job, Plugin, Service};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, ask, eventually};

async fn tags(client: &Client, rule: &str) -> Value {
    ask(client, &format!("rule.{rule}"), r#"{"data": {"n": 9}, "op": {"limit": 5}}"#).await["_next_filter"].clone()
}

async fn becomes(client: &Client, rule: &str, tag: &str) {
    eventually(&format!("`{rule}` gives `{tag}`"), async || tags(client, rule).await == json!([tag])).await;
}

#[tokio::test]
async fn rules_and_flows_need_only_core_nats() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/over.js", "input.n > data.limit ? 'over' : 'under'");
    let call =
        Node::extrinsic("own", Extrinsic::new("pointsman.rule.over").op("limit", 5)).key("verdict").on("over", "p");
    scratch.write_flow([call, Node::plugin("p", pointsman::document::Plugin::new("p", "call"))]);
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules --flows .", nats.url));
    let client = nats.client().await;
    let call_out = async |job: Job| job.call_service("internal", json!(1), json!({})).await.map(drop);
    let _plugin = Plugin::new("p").action(Action::new("call"), call_out).start(&client).await.unwrap();

    let reply = ask(&client, "rule.over", r#"{"data": {"n": 9}, "op": {"limit": 5}}"#).await;
    assert!(
        reply["_next_filter"] == json!(["over"])
            && reply["fuel"].is_u64()
            && reply["digest"].as_str().unwrap().starts_with("sha256:")
    );
    let run = ask(&client, "flow.main", r#"{"n": 9}"#).await;
    assert_eq!((&run["status"], &run["context"]["verdict"]["digest"]), (&json!("failed"), &reply["digest"]));
    assert!(run["errors"][0]["msg"].as_str().unwrap().contains("--allow-action"), "{run}");

    let info: Value =
        serde_json::from_slice(&client.request("$SRV.INFO.pointsman", "".into()).await.unwrap().payload).unwrap();
    assert!(info["endpoints"].to_string().contains("pointsman.rule.>"), "{info}");
    assert!(ask(&client, "submit.main", "{}").await["error"]["message"].as_str().unwrap().contains("needs JetStream"));
    scratch.run(&format!("push rules/over.js --nats {}", nats.url)).expect(2, &["needs JetStream"]);
}

#[tokio::test]
async fn bad_messages_are_refused_and_the_host_stays_up() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/ok.js", "'ok'").write_flow([Node::void("a")]);
    let host = Host::start(&scratch, &format!("--nats {} --rules rules --flows . --max-input 500KiB", nats.url));
    let client = nats.client().await;
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    for (subject, payload, kind) in [
        ("rule.ok", "{".to_owned(), "input"),
        ("rule.ok", "[1, 2]".to_owned(), "input"),
        ("rule.ok", "{}".to_owned(), "input"),
        ("rule.ok", format!("{{\"data\": {deep}}}"), "limit"),
        ("rule.ok", json!({"data": "x".repeat(900_000)}).to_string(), "limit"),
        ("rule.absent", "{}".to_owned(), "not_found"),
        ("flow.main", deep.clone(), "input"),
        ("flow.absent", "{}".to_owned(), "not_found"),
    ] {
        let reply = ask(&client, subject, payload).await;
        assert_eq!(reply["error"]["kind"], kind, "{subject}: {reply}");
        assert_eq!(reply["_next_filter"] == json!(["_exception"]), subject.starts_with("rule"));
    }
    assert_eq!(tags(&client, "ok").await, json!(["ok"]));
    assert_eq!([host.metric("errors_total{kind=\"limit\"}"), host.metric("evaluations_total")], [2.0, 3.0]);
    assert_eq!(
        ["GET /healthz", "GET /readyz", "POST /engine"].map(|line| host.request(line, "", "").0),
        [200, 200, 404]
    );
}

#[tokio::test]
async fn a_broken_file_leaves_the_last_good_one_even_after_it_is_evicted() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/a.js", "'one'").write("rules/b.js", "'other'");
    let host = Host::start(&scratch, &format!("--nats {} --rules rules --max-loaded 1", nats.url));
    let client = nats.client().await;
    scratch.write("rules/a.js", "'two'");
    becomes(&client, "a", "two").await;
    scratch.write("rules/a.js", "'unclosed");
    eventually("the refusal", async || host.metric("refused_loads_total") > 0.0).await;
    assert_eq!([tags(&client, "b").await, tags(&client, "a").await], [json!(["other"]), json!(["two"])]);
    assert!(scratch.read("host.log").lines().all(|line| line.parse::<Value>().is_ok()));
    std::fs::remove_file(scratch.path("rules/a.js")).unwrap();
    becomes(&client, "a", "_exception").await;
}

#[tokio::test]
async fn an_edit_to_a_table_that_its_package_hides_is_logged() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/a.csv", "n,then tags\n-,one").run("build rules/a.csv -o rules/a.wasm").expect(0, &[]);
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    let warnings = || scratch.read("host.log").matches("not served, as a built rule has its name").count();
    assert_eq!(warnings(), 1);
    scratch.write("rules/a.csv", "n,then tags\n-,second");
    eventually("another warning", async || warnings() > 1).await;
    assert_eq!(tags(&client, "a").await, json!(["one"]));
    std::fs::remove_file(scratch.path("rules/a.wasm")).unwrap();
    becomes(&client, "a", "second").await;
}

#[tokio::test]
async fn the_order_of_their_paths_never_decides_between_files_of_one_name() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let table = |tag: &str| format!("n,then tags\n-,{tag}");
    scratch.write("rules/a.csv", table("one")).write("rules/a.tsv", table("two").replace(',', "\t"));
    scratch.write("rules/b.csv", table("one")).write("rules/b.js", "'two'");
    scratch.write("rules/c.js", "'one'").write("spare/c.js", "'two'");
    scratch.write("rules/copy.js", "'one'").write("spare/copy.js", "'one'");
    scratch.write("spare/built.js", "'one'").run("build spare/built.js -o rules/built.wasm").expect(0, &[]);
    scratch.write("spare/built.js", "'two'").write("rules/kept.csv", table("one"));
    let host = Host::start(&scratch, &format!("--nats {} --rules rules --rules spare", nats.url));
    let client = nats.client().await;
    for name in ["a", "b", "c"] {
        assert_eq!(tags(&client, name).await, json!(["_exception"]), "{name}");
    }
    for name in ["copy", "built", "kept"] {
        assert_eq!(tags(&client, name).await, json!(["one"]), "{name}");
    }
    assert_eq!(host.metric("refused_loads_total"), 6.0);
    assert!(scratch.read("host.log").contains("a.tsv` claims the same name"));

    scratch.write("rules/kept.tsv", table("two").replace(',', "\t"));
    eventually("the refusal", async || scratch.read("host.log").contains("kept.csv` claims the same name")).await;
    assert_eq!(tags(&client, "kept").await, json!(["one"]));
    for (gone, name) in [("rules/kept.csv", "kept"), ("rules/a.csv", "a")] {
        std::fs::remove_file(scratch.path(gone)).unwrap();
        becomes(&client, name, "two").await;
    }
}

#[tokio::test]
async fn a_changed_copy_of_a_flow_does_not_take_its_id() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write_flow([Node::contract("old", Logic::javascript("'x'")).key("old")]);
    let arguments = format!("--nats {} --flows .", nats.url);
    let host = Host::start(&scratch, &arguments);
    let client = nats.client().await;
    scratch.write("trial.json", scratch.read("flow.json").replace("old", "new"));
    eventually("the refusal", async || scratch.read("host.log").contains("flow.json` claims the same name")).await;
    let run = ask(&client, "flow.main", "{}").await;
    assert!(run["context"].get("old").is_some(), "{run}");

    drop(host);
    let _host = Host::start(&scratch, &arguments);
    assert_eq!(ask(&client, "flow.main", "{}").await["error"]["kind"], "not_found");
    std::fs::remove_file(scratch.path("flow.json")).unwrap();
    eventually("the copy", async || ask(&client, "flow.main", "{}").await["context"].get("new").is_some()).await;
}

#[tokio::test]
async fn the_registry_keeps_versions_and_serves_only_what_is_trusted() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    scratch.run("keygen -o key").expect(0, &[]);
    let push = |tag: &str, build: &str, push: &str| {
        scratch.write("gate.js", format!("'{tag}'")).run(&format!("build gate.js -o gate.wasm {build}")).expect(0, &[]);
        scratch.run(&format!("push gate.wasm --nats {} {push}", nats.url))
    };
    push("one", "--version 1 --sign key", "").expect(0, &["gate@1 sha256:"]);
    push("one", "--version 1 --sign key", "").expect(0, &[]);
    push("changed", "--version 1 --sign key", "").expect(2, &["never changes"]);
    let arguments = format!("--nats {} --trust key.pub", nats.url);
    let host = Host::start(&scratch, &arguments);
    let client = nats.client().await;
    assert_eq!(tags(&client, "gate").await, json!(["one"]));
    push("two", "--version 2 --sign key", "").expect(0, &[]);
    becomes(&client, "gate", "two").await;

    let pinned = Node::contract("pinned", Logic::package("gate@1")).key("pinned").to("local");
    scratch.write_flow([pinned, Node::contract("local", Logic::package("gate.wasm")).key("local")]);
    scratch.run(&format!("push flow.json --nats {}", nats.url)).expect(2, &["not signed by a trusted key"]);
    scratch.run(&format!("push flow.json --sign key --nats {}", nats.url)).expect(0, &["main@"]);
    // A host that is listening refuses these, and with none they are stored.
    let push_untrusted = |status: i32, reasons: [&[&str]; 5]| {
        push("unsigned", "--version 3", "").expect(status, reasons[0]);
        push("renamed", "--version 4 --name other --sign key", "--name gate").expect(status, reasons[1]);
        scratch.run(&format!("push gate.js --nats {}", nats.url)).expect(status, reasons[2]);
        push("old", "--version 1 --sign key", "--version 5").expect(status, reasons[3]);
        scratch
            .write_flow([Node::void("unsigned")])
            .run(&format!("push flow.json --nats {}", nats.url))
            .expect(status, reasons[4]);
    };
    push_untrusted(
        2,
        [
            &["a host refuses it", "unsigned"],
            &["signed as `other`"],
            &["--allow-source"],
            &["signed as version `1`"],
            &["--trust"],
        ],
    );
    drop(host);
    push_untrusted(0, [&[]; 5]);
    let fresh = Host::start(&scratch, &arguments);
    assert_eq!(fresh.metric("refused_loads_total"), 5.0);
    assert_eq!(tags(&client, "gate").await, json!(["two"]));
    assert_eq!(ask(&client, "flow.main", "").await["context"], json!({"pinned": ["one"], "local": ["two"]}));
}

#[tokio::test]
async fn a_strangers_component_is_compiled_apart_under_caps() {
    let nats = Nats::start();
    let scratch = Scratch::with_copy_of("guest-rules/examples");
    let start = |caps: &str| {
        Host::of(
            &scratch,
            scratch
                .command(&format!("serve --http 0 --rules . --nats {} {caps}", nats.url))
                .env("POINTSMAN_CACHE", "cache"),
        )
    };
    for caps in ["--compile-timeout 1ms", "--compile-memory 1MiB"] {
        assert_eq!(start(caps).metric("refused_loads_total"), 1.0);
        assert!(scratch.read("host.log").contains(caps.split(' ').next().unwrap()), "{}", scratch.read("host.log"));
    }
    let _host = start("");
    let reply =
        ask(&nats.client().await, "rule.shipping", json!({"data": {"kilograms": 1}, "op": {"freight_from": 9}})).await;
    assert_eq!(reply["_next_filter"], json!(["post"]));
}

#[tokio::test]
async fn a_rule_that_burns_its_budget_gets_busy_and_starves_no_other() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    scratch.write("rules/hog.js", "for (;;);").write("rules/ok.js", "'ok'");
    let _host = Host::start(&scratch, &format!("--nats {} --rules rules", nats.url));
    let client = nats.client().await;
    let flood = join_all((0..3_000).map(|_| ask(&client, "rule.hog", r#"{"data": 1}"#)));
    let (hogs, honest) = tokio::join!(flood, join_all((0..50).map(|_| tags(&client, "ok"))));
    assert!(honest.iter().all(|tags| *tags == json!(["ok"])));
    let busy = hogs.iter().filter(|reply| reply["error"]["kind"] == "busy").count();
    assert!(busy > 0 && hogs.iter().all(|reply| reply["_next_filter"] == json!(["_exception"])), "{busy}");
}

#[tokio::test]
async fn a_flag_outranks_a_variable_and_that_the_file() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    scratch.write("rules/spin.js", "for (;;);").write(
        "host.toml",
        format!("\u{feff}nats = '{}'\r\nrules = ['rules']\r\nfuel = 1000\r\nallow_source = true", nats.url),
    );
    for (variable, flag, expected) in
        [(None, "", "of 1000 "), (Some("2000"), "", "of 2000 "), (Some("2000"), "--fuel 3000", "of 3000 ")]
    {
        let mut command = scratch.command(&format!("serve --http 0 --config host.toml {flag}"));
        let _host = Host::of(&scratch, command.envs(variable.map(|fuel| ("POINTSMAN_FUEL", fuel))));
        assert!(
            ask(&client, "rule.spin", r#"{"data": 1}"#).await["error"]["message"].as_str().unwrap().contains(expected)
        );
    }
    scratch
        .write("host.toml", "rule = 'rules'")
        .run("serve --config host.toml")
        .expect(2, &["`host.toml`", "did you mean `rules`"]);
    assert!(
        !scratch
            .write("host.toml", "\njwt-secret = SECRET")
            .run("serve --config host.toml")
            .expect(2, &["line 2"])
            .err
            .contains("SECRET")
    );
}

#[tokio::test]
async fn tls_is_used_when_an_authority_is_given() {
    let scratch = Scratch::new();
    crate::support::certificate(&scratch, "cert.pem", "key.pem");
    let nats = Nats::with_config(&format!(
        "tls {{ cert_file: {:?}, key_file: {:?} }}",
        scratch.path("cert.pem"),
        scratch.path("key.pem")
    ));
    let mut server = pointsman::nats::Server::new(&nats.url);
    server.tls_ca = Some(scratch.path("cert.pem"));
    let client = server.connect().await.unwrap();
    let _service =
        Service::new("s", "svc").unwrap().start(&client, async |_| Reply::value(json!({"heard": true}))).await.unwrap();
    scratch
        .write_flow([Node::extrinsic("e", Extrinsic::new("svc"))])
        .run(&format!("serve --nats {}", nats.url))
        .expect(2, &["cannot connect"]);
    let _host = Host::start(&scratch, &format!("--nats {} --tlsca cert.pem --flows .", nats.url));
    assert_eq!(ask(&client, "flow.main", "{}").await["context"], json!({"heard": true}));
}
