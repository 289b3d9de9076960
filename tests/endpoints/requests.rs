//! What an endpoint is sent, who may reach it, and what nobody else sees of it.

use std::time::Duration;

use pointsman::document::{Extrinsic, Node, Plugin};
use serde_json::{Value, json};

use crate::support::{
    Endpoint, Host, Nats, Output, Process, SECRET, Scratch, Site, answer, certificate, free_port, host_for, listen,
    reply, repository, retried, streams_with, venv,
};

fn call(id: &str, subject: &str) -> Node {
    Node::extrinsic(id, Extrinsic::new(subject).op("for", "{{$.who}}")).key(id)
}

fn new_secret(scratch: &Scratch) -> String {
    scratch.run("secret --webhook").expect(0, &["whsec_"]).out.trim().to_owned()
}

#[tokio::test]
async fn an_endpoint_gets_what_a_service_on_nats_does_over_one_connection() {
    let (nats, scratch, endpoint) = (Nats::start(), Scratch::new(), Endpoint::start(|_| reply(200, "", "")));
    let client = nats.client().await;
    answer(&client, "svc.a", async |client, request| {
        let names = request.headers.iter().flat_map(|all| all.iter()).map(|(name, _)| name.to_string().to_lowercase());
        let heard = json!({"body": serde_json::from_slice::<Value>(&request.payload).unwrap(), "names": Value::from_iter(names)});
        client.publish(request.reply.unwrap(), heard.to_string().into()).await.unwrap();
    })
    .await;
    scratch.write("context.json", json!({"who": "Zoë", "lines": vec![json!({}); 20]})).write_flow([call("a", "svc.a")]);
    let arguments = "--context context.json --meta team=Zürich --meta Content-Length=1 --meta webhook-id=mine";
    let over_nats = scratch.run_flow(&format!("{arguments} --nats {}", nats.url)).await.0.json()["a"].take();

    // The most exact pattern counts, in whichever order they are given.
    let mapped = format!("--endpoint >={0}/all --endpoint svc.*={0}/pay?v=2 --endpoint svc.>={0}/wide", endpoint.url);
    scratch.run_flow(&format!("{arguments} {mapped}")).await.0.expect(0, &[]);
    let asked = endpoint.asked().remove(0);
    assert_eq!((asked.line.as_str(), &asked.body), ("POST /pay?v=2", &over_nats["body"]));
    let names = over_nats["names"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
    assert_eq!(Vec::from_iter(names.filter(|name| !asked.headers.contains_key(*name))), ["webhook-id"]);
    assert_eq!(
        ["team", "subject", "content-type"].map(|name| &asked.headers[name]),
        ["Zürich", "svc.a", "application/json"]
    );

    scratch.write_flow([call("a", "svc.a").scope("$.lines[*]")]).run_flow(&format!("{arguments} {mapped}")).await;
    assert_eq!(Vec::from_iter(endpoint.asked()[1..].iter().map(|asked| asked.connection)), [1; 20]);
}

#[tokio::test]
async fn standard_webhooks_own_library_verifies_a_tenants_request_over_tls() {
    let (nats, scratch, port) = (Nats::with_jetstream(), Scratch::new(), free_port());
    let secrets = [(); 3].map(|()| new_secret(&scratch));
    certificate(&scratch, "cert.pem", "key.pem");
    let mut service = venv("python");
    service.arg(repository("tests/peers/signed_service.py")).arg(&port).args(&secrets).current_dir(scratch.path(""));
    let _service = Process::ready(&mut service);
    let ([old, new, own], url) = (&secrets, format!("https://127.0.0.1:{port}/"));
    let settings =
        format!("endpoint = ['svc.all={url}', 'svc.own={url}']\nwebhook-secret = ['{old}', '{new}', 'svc.own={own}']");
    scratch
        .write("host.toml", settings)
        .write("tenants.toml", "version = 1\n[tenants.acme]\nallow-subject = ['svc.>']");
    let arguments =
        format!("serve --http 0 --nats {} --jwt-secret {SECRET} --tenants tenants.toml --config host.toml", nats.url);
    let host = Host::of(&scratch, scratch.command(&arguments).env("SSL_CERT_FILE", "cert.pem"));
    let acme = host.tenant("acme");
    acme.push_flow("acme.main", [call("all", "svc.all").to("own"), call("own", "svc.own")]);
    let result = acme.result_of(&acme.must("POST flows/acme.main/runs", json!({"who": "Zoë"}))).await;
    let [all, own] = ["all", "own"].map(|node| &result["context"][node]);
    assert_eq!([&all["verified"], &own["verified"]], [&json!([true, true, false]), &json!([false, false, true])]);
    assert!(all["id"].as_str().unwrap().starts_with("acme%2E") && all["id"] != own["id"] && all["port"] == own["port"]);

    scratch.write_flow([call("all", "svc.all")]);
    let (_, untrusted) = scratch.run_flow(&format!("--endpoint svc.all={url}")).await;
    assert!(untrusted.error_of("all").contains("certificate"), "{}", untrusted.error_of("all"));
}

#[tokio::test]
async fn no_header_or_address_reaches_a_log_an_event_a_record_or_the_store() {
    let endpoint = Endpoint::start(|asked| {
        let echo = json!({"error": format!("{} is wrong for {}", asked.headers["authorization"], asked.line)});
        let echo = echo.to_string().replace('/', "\\/");
        match asked.headers["subject"].as_str() {
            "svc.garbled" => reply(200, "", format!("<p>{echo}")),
            "svc.polite" => reply(200, "", echo),
            _ => reply(401, "", echo),
        }
    });
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let (client, secret) = (nats.client().await, new_secret(&scratch));
    let mut events = listen(&client, "inflow.event.log").await;
    let (url, down) = (&endpoint.url, format!("http://127.0.0.1:{}", free_port()));
    scratch.write(
        "host.toml",
        format!(
            "endpoint = ['svc.>={url}/hook/T0PSECRET?key=querysecret', 'down={down}/T0PSECRET']\n\
             endpoint-header = 'svc.>=Authorization: Bearer headsecret/tailsecret'\nwebhook-secret = '{secret}'"
        ),
    );
    let host =
        host_for(&nats, &scratch, "", "--config host.toml --record runs.jsonl --log-level trace --on-finish svc.done");
    let (admin, then) = (host.tenant(""), |node: Node, next| node.on("_exception", next));
    admin.push_flow(
        "main",
        [
            then(call("a", "svc.a"), "b"),
            then(call("b", "svc.garbled"), "p"),
            then(call("p", "svc.polite"), "c"),
            call("c", "down"),
        ],
    );
    let result = admin.result_of(&admin.must_under("R", "POST flows/main/runs", json!({}))).await;
    assert_eq!(endpoint.asked()[0].headers["authorization"], "Bearer headsecret/tailsecret");
    assert!(result["errors"][0]["msg"].as_str().unwrap().contains(r#"HTTP 401: {"error":"[hidden]"#), "{result}");
    crate::support::eventually("the log has the notice's failure", async || {
        scratch.read("host.log").contains("not told yet")
    })
    .await;
    let mut seen = [result.to_string(), scratch.read("host.log"), scratch.read("runs.jsonl")].concat();
    while !seen.contains("proc.finish") {
        seen += &crate::support::next(&mut events).await;
    }
    for hidden in ["headsecret", "tailsecret", "querysecret", "T0PSECRET", &url[7..], &down[7..], &secret[6..]] {
        assert!(!seen.contains(hidden) && streams_with(&client, hidden).await.is_empty(), "{hidden} in {seen}");
    }
}

#[test]
fn a_mistake_in_the_flags_is_refused_without_repeating_a_secret() {
    let scratch = Scratch::new();
    scratch.write_flow([Node::void("a")]);
    for (flags, why) in [
        ("--endpoint http://x/hunter2", "SUBJECT=URL"),
        ("--endpoint http://x/?hunter2=1", "needs a subject"),
        ("--endpoint a=x/hunter2", "must be a URL"),
        ("--endpoint a=ftp://x/hunter2", "must be a URL"),
        ("--endpoint a=http://x:99999/hunter2", "must be a URL"),
        ("--endpoint a=http://me:hunter2@x/", "`Authorization` instead"),
        ("--endpoint a=http://x --endpoint a=http://y", "two endpoints"),
        ("--endpoint pointsman.rule.>=http://x", "reserved"),
        ("--endpoint svc.pay=http://x --endpoint-header svc.pai=Key:hunter2", "`svc.pay`"),
        ("--endpoint a=http://x --endpoint-header Key:hunter2", "SUBJECT=NAME: VALUE"),
        ("--endpoint a=http://x --endpoint-header a=Idempotency-Key:hunter2", "cannot be given"),
        ("--webhook-secret hunter2", "`whsec_`"),
        ("--webhook-secret=", "is empty"),
    ] {
        for command in ["run flow.json", &format!("serve --standalone --jwt-secret {SECRET} --http 0")] {
            let Output { err, .. } = scratch.run(&format!("{command} {flags}")).expect(2, &[why]);
            assert!(!err.contains("hunter2"), "{err}");
        }
    }
    let misspelt = format!("run flow.json --endpoint svc.pai=http://x --nats 127.0.0.1:{}", free_port());
    scratch.write_flow([call("pay", "svc.pay")]).run(&misspelt).expect(2, &["no --endpoint fits the node `pay`"]);
}

#[tokio::test]
async fn the_lists_of_subjects_hold_with_nats_and_without() {
    let endpoint = Endpoint::start(|asked| reply(200, "", json!(asked.headers.get("tenant"))));
    let flags = format!("--endpoint >={} --allow-subject svc.> --allow-subject pointsman.rule.>", endpoint.url);
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let nodes = [call("a", "svc.acme.a").to("b"), call("b", "svc.b").to("c"), call("c", "other")];
    scratch.write_flow(nodes.clone()).write("rules/gate.js", "'own'");
    scratch.write("flows/main.json", scratch.read("flow.json"));
    let tenants = "[tenants.acme]\nallow-subject = ['svc.acme.>']";
    let host = host_for(&nats, &scratch, tenants, &format!("{flags} --flows flows --rules rules"));
    let alone = Host::start(
        &scratch,
        &format!("--standalone --jwt-secret {SECRET} --tenants tenants.toml {flags} --flows flows"),
    );
    let refusal = "`other` is not on the operator's list (--allow-subject)";
    assert_eq!(scratch.run_flow(&flags).await.1.error_of("c"), refusal);
    for host in [&host, &alone] {
        assert_eq!(host.tenant("").must("POST flows/main", json!({}))["errors"][0]["msg"], refusal);
    }
    host.tenant("acme").push_flow("acme.main", &nodes);
    scratch.write("flows/acme.json", json!({"uuid": "acme.filed", "nodes": nodes}));
    crate::support::eventually("the file is served", async || {
        alone.tenant("acme").ask("POST flows/acme.filed", json!({})).0 == 200
    })
    .await;
    for (host, flow) in [(&host, "main"), (&alone, "filed")] {
        let result = host.tenant("acme").must(&format!("POST flows/acme.{flow}"), json!({}));
        assert_eq!(result["context"], json!({"a": "acme"}));
        assert_eq!(result["errors"][0]["msg"], "`svc.b` is not on the tenant's list (`allow-subject`)");
    }
    // Neither the host's own rules nor another account's subjects go to an endpoint, however wide its pattern is.
    let isolated = Node::extrinsic("b", Extrinsic::new("svc.isolated").account("bank"));
    host.tenant("").push_flow("own", [call("a", "pointsman.rule.gate").on("own", "b"), isolated]);
    assert!(host.tenant("").must("POST flows/own", json!({}))["errors"][0]["msg"].as_str().unwrap().contains("`bank`"));
    assert!(endpoint.asked().iter().all(|asked| ["svc.acme.a", "svc.b"].contains(&asked.headers["subject"].as_str())));
}

#[tokio::test]
async fn a_plugins_own_call_goes_to_an_endpoint_too() {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let _plugin = nats.python("sdk_plugin.py");
    let endpoint = Endpoint::start(|asked| reply([200, 403][asked.number], "", json!({"by": asked.headers["origin"]})));
    let job = Node::plugin("job", Plugin::new("sdk", "do.everything")).title("Printer").on("yes", "end");
    scratch.write_flow([job, Node::void("end")]);
    let arguments = format!("--nats {} --endpoint db.save={} --request-timeout 100s", nats.url, endpoint.url);
    assert_eq!(scratch.run_flow(&arguments).await.0.json()["report"]["sdk"]["saved"], json!({"by": "plugin:Printer"}));
    assert!(scratch.run_flow(&arguments).await.1.error_of("job").starts_with("`db.save` answered HTTP 403"));
}

#[tokio::test]
async fn another_host_repeats_a_killed_ones_request_under_its_key() {
    let endpoint = Endpoint::writing(|asked, stream| match asked.number {
        0 => std::io::Write::write_all(stream, &reply(503, "Retry-After: 2\r\n", "")),
        1 => Ok(()),
        _ => std::io::Write::write_all(stream, &reply(200, "", json!({"tags": ["paid"]}))),
    });
    let site = Site::start("", &format!("--endpoint svc.pay={} --takeover-after 1s", endpoint.url));
    let pay = Node::extrinsic("pay", Extrinsic::new("svc.pay").timeout(Duration::from_secs(100))).on("paid", "end");
    site.hosts[0].tenant("").push_flow("main", [retried(pay, json!({"delay": "1ms"})), Node::void("end")]);
    let submitted = site.hosts[0].tenant("").must_under("R", "POST flows/main/runs", json!({}));
    endpoint.hears(|asked| asked.number == 1).await;
    site.hosts.iter().for_each(|host| host.process.signal("KILL"));
    let heir = site.another_host();
    assert_eq!(heir.tenant("").result_of(&submitted).await["status"], "completed");
    let keys = Vec::from_iter(endpoint.asked().iter().map(|asked| asked.headers["idempotency-key"].clone()));
    assert_eq!(keys, [keys[0].as_str(); 3]);
    assert!(
        heir.tenant("")
            .get(&format!("history/{}", submitted["pid"].as_str().unwrap()))
            .to_string()
            .contains("HTTP 503")
    );
}
