//! What the registry stores, frees, and gives to other commands.

use async_nats::Client;
use pointsman::author::Built;
use pointsman::canvas::{Compiler, Palette};
use pointsman::document::{Logic, Node};
use pointsman::server::registry::{Operator, Upload};
use pointsman::{Manifest, Sandbox, Source};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, ask, eventually, gated, host_for, jetstream, once, stored_by, wait_then};

async fn stored_bytes(client: &Client, stream: &str) -> u64 {
    jetstream(client, &format!("STREAM.INFO.{stream}"), Value::Null).await["state"]["bytes"].as_u64().unwrap()
}

async fn has_object(client: &Client, pushed: &Value) -> bool {
    let objects = async_nats::jetstream::new(client.clone()).get_object_store("pointsman-objects").await.unwrap();
    objects.info(pushed["digest"].as_str().unwrap()).await.is_ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn two_hundred_packages_share_their_engines() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let (sandbox, operator) = (Sandbox::new().unwrap(), Operator::new(&client, None, None).unwrap());
    let compiler = Compiler::new(Palette::default());
    let mut packages = Vec::new();
    for n in 0..200 {
        let source = if n % 2 == 0 {
            Source::javascript(&format!("'t{n}'"))
        } else {
            Source::rego(&format!("tags := [\"t{n}\"]"))
        };
        let package = sandbox.package(&source, &Manifest::new(&format!("r{n}"), "1")).unwrap();
        let upload = Upload::of_built(Built::Rule(package)).unwrap();
        let pushed = operator.push(&format!("r{n}"), &upload, &sandbox, &compiler).await.unwrap();
        packages.push([format!("r{n}@{}", pushed.version), pushed.digest]);
    }
    let bytes =
        stored_bytes(&client, "OBJ_pointsman-objects").await + stored_bytes(&client, "POINTSMAN_REGISTRY").await;
    println!("200 packages take {bytes} bytes");
    assert!(bytes < 5_000_000, "{bytes}");
    let _host = Host::start(&scratch, &format!("--nats {}", nats.url));
    for n in [0, 1, 98, 99] {
        let reply = ask(&client, &format!("rule.r{n}"), json!({"data": 1})).await;
        assert_eq!([&reply["_next_filter"][0], &reply["digest"]], [&format!("t{n}"), &packages[n][1]]);
    }
}

#[tokio::test]
async fn a_refused_push_leaves_nothing_and_spends_no_version() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = Host::start(
        &scratch,
        &format!("--nats {} --jwt-secret a-secret-of-32-bytes-or-more-for-tests --max-source 100", nats.url),
    );
    let (admin, client) = (host.tenant(""), nats.client().await);
    scratch
        .write("rules/open.js", "'open")
        .run(&format!("push rules/open.js --nats {}", nats.url))
        .expect(1, &["rules/open.js:1"]);
    scratch.write("gate.js", format!("'long' // {}", "x".repeat(200)));
    scratch
        .run(&format!("push gate.js --version 1 --nats {}", nats.url))
        .expect(2, &["a host refuses it", "--max-source"]);
    assert!(
        admin.cannot("POST registry/gate", json!({"version": "1", "js": "\n'open"}), (422, "compile")).contains(":2:1")
    );
    admin.cannot("POST registry/gate", json!({"version": "1", "js": "\n"}), (422, "compile"));
    admin.cannot("POST registry/gate", json!({"version": "1", "package": "AGFzbQ=="}), (422, "component"));
    assert_eq!(
        stored_bytes(&client, "OBJ_pointsman-objects").await + stored_bytes(&client, "POINTSMAN_REGISTRY").await,
        0
    );
    admin.push_js("gate", "1", "'short'");
    assert_eq!(admin.tag("gate"), "short");
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_removed_is_freed_once_no_flow_or_run_needs_it() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let start = || {
        host_for(
            &nats,
            &scratch,
            "[tenants.acme]\nallow-subject = ['svc.wait']\n[tenants.bolt]",
            "--takeover-after 1s --keep-results 5s",
        )
    };
    let first = start();
    let client = nats.client().await;
    let [asked, go] = gated(&client).await;
    let acme = first.tenant("acme");
    let [idle, twin, pinned, followed, in_a_run] = ["idle", "twin", "pinned", "followed", "running"]
        .map(|name| acme.push_js(&format!("acme.{name}"), "1", &format!("'{name}'")));
    first.tenant("bolt").push_js("bolt.twin", "1", "'twin'");
    let nodes = [
        Node::contract("a", Logic::package("acme.pinned@1")).key("a").to("b"),
        Node::contract("b", Logic::package("acme.followed")).key("b"),
    ];
    let flow = acme.push_flow("acme.orders", &nodes);
    let [wait, _] = wait_then("");
    acme.push_flow("acme.slow", [wait, Node::contract("last", Logic::package("acme.running")).key("last")]);
    let run = acme.must("POST flows/acme.slow/runs", Value::Null);
    once(&asked).await;
    for name in ["slow", "idle", "twin", "running"] {
        acme.run(&scratch, &format!("remove acme.{name}")).expect(0, &[]);
    }
    for name in ["pinned", "followed"] {
        acme.run(&scratch, &format!("remove acme.{name}")).expect(0, &["is kept, and still runs, in `acme.orders@"]);
        assert_eq!(acme.tag(&format!("acme.{name}")), "not_found");
    }
    acme.cannot("POST registry/acme.newer", json!({"flow": {"nodes": nodes}}), (422, "compile"));
    eventually("the idle one is freed", async || !has_object(&client, &idle).await).await;
    drop(first);

    // A host that has nothing in memory shows what is left.
    let heir = start();
    let acme = heir.tenant("acme");
    assert_eq!(
        acme.must("POST flows/acme.orders", Value::Null)["context"],
        json!({"a": ["pinned"], "b": ["followed"]})
    );
    go.add_permits(2);
    assert_eq!(acme.result_of(&run).await["context"], json!({"none": {}, "last": ["running"]}));
    acme.must("DELETE registry/acme.orders", Value::Null);
    for pushed in [&pinned, &followed, &in_a_run, &flow] {
        eventually("all is freed", async || !has_object(&client, pushed).await).await;
    }
    assert!(has_object(&client, &twin).await && heir.tenant("bolt").tag("bolt.twin") == "twin");
    acme.push_js("acme.idle", "1", "'idle'");
    assert!(has_object(&client, &idle).await && acme.tag("acme.idle") == "idle");
}

#[tokio::test]
async fn run_check_and_test_find_names_in_the_registry() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    acme.push_js("acme.gate", "1", "'one'");
    scratch.write("two.js", "'two'").run("build two.js --name acme.gate --version 2 -o two.wasm").expect(0, &[]);
    scratch.write("acme.sub.json", json!({"nodes": [Node::contract("start", Logic::package("two.wasm")).key("path")]}));
    for file in ["two.wasm", "acme.sub.json"] {
        acme.run(&scratch, &format!("push {file}")).expect(0, &[]);
    }
    std::fs::remove_file(scratch.path("two.wasm")).unwrap();
    let [bare, pinned] = [("bare", "acme.gate"), ("pinned", "acme.gate@1")]
        .map(|(id, name)| Node::contract(id, Logic::package(name)).key(id));
    scratch.write_flow([bare.to("pinned"), pinned.to("sub"), Node::goto("sub", "acme.sub", "start", "")]);
    scratch.write("flow.test.json", json!({"cases": [{"name": "flow", "context": {}, "values": {"$.bare": ["two"]}}]}));
    scratch.write("old.test.json", json!({"rule": "acme.gate@1", "cases": [{"name": "rule", "tags": ["one"]}]}));

    for way in [format!("--nats {}", nats.url), format!("--url {} --bearer {}", host.http, acme.token)] {
        let run = |arguments: &str| scratch.run(&format!("{arguments} {way}"));
        assert_eq!(
            run("run flow.json --record runs.jsonl").expect(0, &[]).json(),
            json!({"bare": ["two"], "pinned": ["one"], "path": ["two"]})
        );
        assert_eq!(run("run acme.sub").expect(0, &[]).json(), json!({"path": ["two"]}));
        run("check flow.json").expect(0, &[]);
        run("test").expect(0, &["2 passed"]);
        scratch.write("other.json", json!({"nodes": [Node::contract("a", Logic::package("acme.gate@7"))]}));
        run("check other.json").expect(1, &["`acme.gate@7`", "no registry that has it"]);
    }
    scratch.run("run flow.json").expect(2, &["acme.sub"]);
    let empty = Nats::with_jetstream();
    scratch.run(&format!("list --nats {}", empty.url)).expect(0, &["nothing is pushed"]);
    scratch.run(&format!("check flow.json --nats {}", empty.url)).expect(1, &["acme.sub"]);
    assert_eq!(jetstream(&empty.client().await, "INFO", Value::Null).await["streams"], 0);
    scratch.run("replay runs.jsonl").expect(0, &["2 replayed: 2 the same"]);
    scratch.run("to-test runs.jsonl -o kept/run.test.json").expect(0, &["1 passed"]);
}

#[tokio::test]
async fn what_c5d7135_pushed_is_listed_released_and_rolled_back_to() {
    let scratch = stored_by("c5d7135");
    let nats = Nats::with_config(&format!("jetstream {{ store_dir: {:?} }}", scratch.path("store")));
    let host = host_for(&nats, &scratch, "[tenants.acme]", "--keep-results 87600h");
    let admin = host.tenant("");
    let names = admin.run(&scratch, "list --json").json()["names"].take();
    let live =
        |name: &str| names.as_array().unwrap().iter().find(|listed| listed["name"] == name).unwrap()["live"].clone();
    assert!(live("slow").is_string());
    let call = || admin.must("POST rules/gate", json!({"scope": {"total": 900}, "data": {"limit": 500}}));
    let before = call();
    assert_eq!([&before["tags"][0], &before["version"]], [&json!("review"), &live("gate")]);
    admin.push_js("gate", "next", "'next'");
    assert_eq!(admin.tag("gate"), "next");
    admin.run(&scratch, "rollback gate").expect(0, &[]);
    assert_eq!(call(), before);
    admin.run(&scratch, "check slow").expect(0, &[]);
    admin.run(&scratch, "remove slow").expect(0, &[]);
    admin.cannot("POST flows/slow", Value::Null, (404, "not_found"));
}
