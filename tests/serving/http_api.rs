//! The HTTP API.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::Algorithm::{HS256, HS384};
use pointsman::document::{Extrinsic, Logic, Node, Plugin as PluginNode};
use pointsman::nats::{Action, Job, Plugin};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Output, Scratch, answer, ask, eventually, fan, host_for, listen, token, venv};

/// A schema cannot say which scope a rule fails on, or which files make a rule. Deleting gets a name of its own, so that
/// the other routes still find theirs.
const SCHEMATHESIS: &str = r#"
[checks.positive_data_acceptance]
expected-statuses = ["2xx", 403, 404, 409, 422]
[[operations]]
include-name = "POST /v1/registry/{name}"
checks.positive_data_acceptance.expected-statuses = ["2xx", 400, 403, 404, 409, 422]
[[operations]]
include-path-regex = "^/v1/(author/|history$|activity|approvals|plugins/|revocations|registry/.*/effect|rules/.*/batch)"
checks.positive_data_acceptance.expected-statuses = ["2xx", 400, 403, 404, 422]
[[operations]]
include-name = "DELETE /v1/registry/{name}"
parameters = { "path.name" = "acme.other" }
[[operations]]
include-name = "DELETE /v1/tenants/{name}"
parameters = { "path.name" = "other" }
"#;
const PARENT: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[tokio::test]
async fn both_doors_give_the_same_tags_values_logs_and_failures() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host =
        Host::start(&scratch, &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests", nats.url));
    let (admin, client) = (host.tenant(""), nats.client().await);
    admin.push_js("echo", "1", "console.log('got', data.n); if (input.fail) throw Error('no'); input.out");
    for (scope, want, status, member, expected) in [
        (json!({"out": "a"}), "tags", 200, "tags", json!(["a"])),
        (json!({"out": {"id": 7}}), "value", 200, "value", json!({"id": 7})),
        (json!({"out": 7}), "tags", 422, "error", json!("result")),
        (json!({"fail": 1}), "value", 422, "error", json!("exception")),
    ] {
        let (given, by_http) =
            admin.ask("POST rules/echo", json!({"scope": scope, "data": {"n": 1}, "want": want, "logs": true}));
        let by_nats =
            ask(&client, "rule.echo", json!({"data": scope, "op": {"n": 1}, "want": want, "logs": true})).await;
        assert_eq!((given, by_http[member].get("kind").unwrap_or(&by_http[member])), (status, &expected));
        assert_eq!([&by_http["logs"], &by_http["version"]], [&json!(["got 1"]), &json!("1")]);
        ["value", "error", "logs", "fuel", "version"]
            .iter()
            .for_each(|member| assert_eq!(by_http[member], by_nats[member]));
        assert_eq!(
            by_nats["_next_filter"],
            if status == 200 { by_http["tags"].clone() } else { json!(["_exception"]) }
        );
    }
    admin.must("POST registry/exact", json!({"rego": "tags := input.id"}));
    let exact = admin.must("POST rules/exact", json!({"scope": {"id": u64::MAX}, "want": "value"}));
    assert_eq!(exact["value"], u64::MAX);
    let undefined = admin.must("POST rules/exact", json!({"scope": {}, "want": "value"}));
    assert_eq!(Vec::from_iter(undefined.as_object().unwrap().keys()), ["fuel", "version", "digest"]);

    admin.push_flow("orders", [Node::code("a", Logic::javascript("'x'.repeat(input.n)")).key("text")]);
    let run = admin.must("POST flows/orders", json!({"n": 2}));
    assert!(run["context"]["text"] == "xx" && run["fuel"].as_u64() > Some(0), "{run}");
    // More than NATS could carry.
    let large = "x".repeat(2_000_000);
    let submit = |key: &str| {
        admin.ask_with("POST flows/orders/runs", &[&format!("Idempotency-Key: {key}")], json!({"n": 1, "large": large}))
    };
    let (status, submitted) = submit("a");
    assert!(status == 202 && submit("a").1 == submitted && submit("b").1 != submitted);
    // Some clients send a header in Latin-1.
    let in_latin_1 = [0xe8, 0xe9].map(|letter: u8| {
        let mut stream = std::net::TcpStream::connect(&host.http).unwrap();
        write!(stream, "POST /v1/flows/orders/runs HTTP/1.0\r\nAuthorization: Bearer {}\r\n", admin.token).unwrap();
        stream.write_all(&[b"Idempotency-Key: caf", &[letter][..], b"\r\n\r\n"].concat()).unwrap();
        std::io::read_to_string(stream).unwrap().split_once(r#"{"pid""#).unwrap().1.to_owned()
    });
    assert_ne!(in_latin_1[0], in_latin_1[1]);
    assert_eq!(admin.result_of(&submitted).await["context"]["large"], large);
}

#[tokio::test]
async fn a_bad_token_name_or_size_is_refused_before_the_body_is_read() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "--max-body 1KiB --max-component 2MiB");
    let acme = host.tenant("acme");
    acme.push_js("acme.gate", "1", "'ok'");
    // No byte of the body is ever sent.
    let without_body = |path: &str, token: &str, length: usize| {
        let mut stream = std::net::TcpStream::connect(&host.http).unwrap();
        write!(stream, "POST /v1/{path} HTTP/1.0\r\nAuthorization: Bearer {token}\r\nContent-Length: {length}\r\n\r\n")
            .unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        let body: Value = reply.split_once("\r\n\r\n").unwrap().1.parse().unwrap();
        format!("{} {} {}", &reply[9..12], body["error"]["kind"].as_str().unwrap(), body["error"]["message"])
    };
    let expired =
        scratch.run("token --tenant acme --jwt-secret a-secret-of-32-bytes-or-more-for-tests --expires-in 0s").out;
    let claims = json!({"tenant": "acme"});
    for bad in [
        "",
        "x.y.z",
        expired.trim(),
        &token(HS256, "other", claims.clone()),
        &token(HS384, "a-secret-of-32-bytes-or-more-for-tests", claims),
        &token(HS256, "a-secret-of-32-bytes-or-more-for-tests", json!({"admin": false, "tenant": ["acme"]})),
    ] {
        assert!(without_body("rules/acme.gate", bad, 9).starts_with("401 unauthorized"), "{bad}");
    }
    assert!(
        without_body(
            "rules/acme.gate",
            &token(HS256, "a-secret-of-32-bytes-or-more-for-tests", json!({"tenant": ""})),
            9
        )
        .starts_with("403")
    );
    let own = scratch.run("token --tenant acme --jwt-secret a-secret-of-32-bytes-or-more-for-tests").out;
    for (path, length, expected) in [
        ("rules/acme.gate", 1_025, "413 limit \"the body is larger than the limit of 1.0 KiB (--max-body)"),
        ("flows/acme.orders/runs", 1_025, "413 limit"),
        ("registry/acme.gate", 4 << 20, "413 limit \"the body is larger than the limit of 3.0 MiB (--max-component)"),
        ("rules/acme.a%20b", 9, "400 input"),
        ("rules/acme.%ff", 9, "400 input"),
        ("flows/acme..orders", 9, "400 input"),
        ("registry/acme.*", 9, "400 input"),
        ("rules/bolt.gate", 9, "403 forbidden"),
        ("nothing/here", 9, "404 not_found"),
    ] {
        let refusal = without_body(path, own.trim(), length);
        assert!(refusal.starts_with(expected), "{path}: {refusal}");
    }
    for body in [json!({}), json!([1]), json!({"scope": 1, "date": {}}), json!({"scope": 1, "want": "all"})] {
        acme.cannot("POST rules/acme.gate", body, (400, "input"));
    }
    acme.cannot("DELETE registry/acme.gate?verison=1", Value::Null, (400, "input"));
    acme.cannot("PUT rules/acme.gate", Value::Null, (405, "input"));
    assert_eq!(host.metric("evaluations_total"), 0.0);
    assert_eq!(host.request("POST /v1/rules/acme.gate", &acme.token, "\u{feff}{\"scope\": null}\r\n").0, 200);
    assert!(!scratch.read("host.log").contains(&acme.token));
    scratch.write("gate.js", "'x'").run("build gate.js -o gate.wasm").expect(0, &[]);
    scratch.run(&format!("push gate.wasm --url {} --bearer wrong", host.http)).expect(2, &["no signed JWT"]);
}

#[tokio::test]
async fn a_customer_can_upload_rego_a_package_and_a_canvas_by_hand() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    scratch.write("gate.js", "'packaged'").run("build gate.js --version 3 -o gate.wasm").expect(0, &[]);
    let package = BASE64_STANDARD.encode(std::fs::read(scratch.path("gate.wasm")).unwrap()).replace("AAAA", "AA\nAA");
    assert_eq!(acme.must("POST registry/acme.wasm", json!({"package": package}))["version"], "3");
    acme.must("POST registry/acme.rego", json!({"rego": "package p\ntags contains \"rego\""}));
    assert_eq!([acme.tag("acme.wasm"), acme.tag("acme.rego")], ["packaged", "rego"]);
    let flow = json!({"nodes": [Node::contract("a", Logic::package("g.wasm")).key("a")]});
    assert!(
        acme.cannot("POST registry/acme.f", json!({"flow": flow}), (422, "component")).contains("cannot name a path")
    );
    acme.must("POST registry/acme.f", json!({"flow": flow, "packages": {"g.wasm": package}}));
    assert_eq!(acme.must("POST flows/acme.f", Value::Null)["context"], json!({"a": ["packaged"]}));
    acme.must(
        "POST registry/acme.c",
        json!({"flow": fan("op_gt", json!({"field": "n", "value": 1}), &["true", "false"])}),
    );
    assert_eq!(acme.must("POST flows/acme.c", json!({"n": 2}))["errors"], json!([]));
    assert!(
        acme.cannot("POST registry/acme.x", json!({"js": "1", "flow": flow}), (400, "input")).contains("exactly one")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_traceparent_reaches_every_service_and_plugin() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(
        &nats,
        &scratch,
        "[tenants.acme]\nallow-subject = ['svc.>', 'inflow.cpu.p.>']\nallow-action = ['svc.>']",
        "--allow-action svc.>",
    );
    let (acme, client) = (host.tenant("acme"), nats.client().await);
    let seen = Arc::new(Mutex::new(Vec::new()));
    let own = Arc::clone(&seen);
    answer(&client, "svc.>", move |client, message| {
        own.lock().unwrap().push(message.headers.clone().unwrap());
        async move { client.publish(message.reply.unwrap(), "{}".into()).await.unwrap() }
    })
    .await;
    let relay = async |job: Job| job.call_service("svc.relayed", json!(1), json!({})).await.map(drop);
    let _plugin = Plugin::new("p").action(Action::new("relay"), relay).start(&client).await.unwrap();
    let mut handshakes = listen(&client, "inflow.cpu.p.relay").await;
    acme.push_flow(
        "acme.f",
        [Node::extrinsic("a", Extrinsic::new("svc.a")).to("b"), Node::plugin("b", PluginNode::new("p", "relay"))],
    );

    let headers = [&format!("Traceparent: {PARENT}"), "tracestate: a=1"];
    acme.ask_with("POST flows/acme.f", &headers, Value::Null);
    acme.result_of(&acme.ask_with("POST flows/acme.f/runs", &headers, Value::Null).1).await;
    let on_nats = [("traceparent", PARENT), ("tracestate", "a=1")]
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    client
        .request_with_headers("pointsman.flow.acme.f", async_nats::HeaderMap::from_iter(on_nats), "".into())
        .await
        .unwrap();
    let mut all = std::mem::take(&mut *seen.lock().unwrap());
    for _ in 0..3 {
        all.push(futures_util::StreamExt::next(&mut handshakes).await.unwrap().headers.unwrap());
    }
    assert_eq!(all.len(), 9);
    for headers in all {
        assert_eq!(
            ["traceparent", "tracestate", "tenant"].map(|name| headers.get(name).unwrap().as_str()),
            [PARENT, "a=1", "acme"]
        );
    }
    acme.ask_with("POST flows/acme.f", &["traceparent: 00-none", "tracestate: a=1"], Value::Null);
    assert!(
        seen.lock().unwrap().iter().all(|headers| headers.get("traceparent").or(headers.get("tracestate")).is_none())
    );
}

#[tokio::test]
async fn a_standalone_host_serves_its_folders_with_no_nats() {
    let scratch = Scratch::new();
    scratch
        .write("tenants.toml", "version = 1\n[tenants.acme]\nallow-subject = ['svc.>']")
        .write("rules/acme.gate.js", "'one'");
    let nodes = [
        Node::contract("a", Logic::package("acme.gate")).key("a").to("b"),
        Node::extrinsic("b", Extrinsic::new("svc.x")),
    ];
    scratch.write("flows/acme.orders.json", json!({"nodes": nodes}));
    scratch.run("build rules/acme.gate.js --version 3 -o rules/acme.built.wasm").expect(0, &[]);
    scratch.run("serve --standalone --http 0").expect(2, &["--jwt-secret"]);
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments = "--standalone --jwt-secret a-secret-of-32-bytes-or-more-for-tests --tenants tenants.toml --rules rules --flows flows";
    let mut host = Host::start(&scratch, &format!("{arguments} --nats {}", server.local_addr().unwrap()));
    let acme = host.tenant("acme");
    let run = acme.must("POST flows/acme.orders", Value::Null);
    assert!(
        run["context"] == json!({"a": ["one"]})
            && run["errors"].to_string().contains("has no endpoint (--endpoint), and there is no NATS"),
        "{run}"
    );
    for line in ["POST flows/acme.orders/runs", "GET runs/acme.1", "GET registry", "POST registry/acme.gate/rollback"] {
        assert!(acme.cannot(line, Value::Null, (400, "no_jetstream")).contains("standalone"));
    }
    let pinned = |header| acme.ask_with("POST rules/acme.built", &[header], json!({"scope": 1})).0;
    assert_eq!(["Pointsman-Version: 3", "Pointsman-Version: 4"].map(pinned), [200, 404]);
    scratch.write("rules/acme.gate.js", "'two'");
    eventually("the flow follows", async || {
        acme.must("POST flows/acme.orders", Value::Null)["context"]["a"][0] == "two"
    })
    .await;
    assert_eq!((host.readiness().0, acme.tag("acme.gate")), (200, json!("two")));
    host.process.signal("TERM");
    assert!(host.process.0.wait().unwrap().success());
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
}

#[tokio::test(flavor = "multi_thread")]
async fn schemathesis_finds_no_failure_and_no_mismatch() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]\n[tenants.other]", "");
    let examples = if std::env::var_os("CHAOS").is_some() { "300" } else { "10" };
    // Most names that it makes up are of nothing, so a second pass has names that exist.
    let known = "[parameters]\n'path.name' = 'acme.gate'\n'path.id' = 'acme.orders'\n'path.pid' = 'PID'";
    let signal =
        "[[operations]]\ninclude-path = '/v1/runs/{pid}/signals/{name}'\nparameters = { 'path.name' = 'decision' }";
    for (caller, parameters) in [("", ""), ("acme", known)] {
        let acme = host.tenant("acme");
        acme.push_js("acme.gate", "0.9.0", "console.log(input); input?.fail ? nothing : 'ok'");
        acme.push_flow("acme.orders", [Node::contract("a", Logic::package("acme.gate"))]);
        let run = acme.result_of(&acme.must("POST flows/acme.orders/runs", Value::Null)).await;
        let config = format!("{}\n{SCHEMATHESIS}\n{signal}", parameters.replace("PID", run["pid"].as_str().unwrap()));
        let mut command = venv("schemathesis");
        command.current_dir(scratch.write("schemathesis.toml", config).path(""));
        command.args(["run", &format!("http://{}/v1/openapi.json", host.http), "--checks", "all", "--seed", "1"]);
        command.args([
            "--max-examples",
            examples,
            "--header",
            &format!("Authorization: Bearer {}", host.tenant(caller).token),
        ]);
        let output = Output::of(&mut command).expect(0, &["Tested: 50"]);
        println!("{}", output.out);
    }
}
