//! Connections that do nothing, or that one tenant holds, lock nobody else out.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, eventually, host_for, wait};

/// A host that may have 200 files open.
fn host_with_few_files(nats: &Nats, scratch: &Scratch) -> Host {
    let arguments = host_for(nats, scratch, "[tenants.acme]\n[tenants.bolt]", "").arguments();
    let mut command = std::process::Command::new("sh");
    let host = Host::of(
        scratch,
        command.current_dir(scratch.path("")).args(["-c", "ulimit -n 200; exec \"$@\"", "sh"]).args(arguments),
    );
    host.tenant("bolt").push_js("bolt.gate", "1", "'ship'");
    host
}

#[tokio::test]
async fn silent_connections_make_way_at_once_and_are_closed_in_the_end() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_with_few_files(&nats, &scratch);
    let half_a_request = |_| {
        let mut stream = TcpStream::connect(&host.http).unwrap();
        stream.write_all(b"GET /healthz HTTP/1.1\r\nHost: x\r\n").unwrap();
        stream
    };
    let silent = Vec::from_iter((0..400).map(half_a_request));
    assert_eq!(host.tenant("bolt").tag("bolt.gate"), "ship");
    assert!(host.metric(r#"errors_total{kind="connections"}"#) >= 250.0);
    let mut last = &silent[silent.len() - 1];
    last.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
    assert_eq!(last.read(&mut [0]).unwrap(), 0);
}

#[tokio::test]
async fn a_tenant_whose_requests_last_cannot_have_all_connections() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let host = host_with_few_files(&nats, &scratch);
    let acme = host.tenant("acme");
    acme.push_flow("acme.idle", [wait("w", json!({"for": "1h"}))]);
    let _open = Vec::from_iter((0..200).map(|_| acme.send("POST flows/acme.idle", "")));
    eventually("it has all that it may", async || acme.ask("GET runs", Value::Null).1["error"]["kind"] == "busy").await;
    assert_eq!(host.tenant("bolt").tag("bolt.gate"), "ship");
}

#[tokio::test]
async fn every_route_has_the_same_limit_on_bodies_and_the_same_status_for_busy() {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let host = host_for(&nats, &scratch, "", "--max-body 1KiB --max-runs 1 --request-timeout 100s");
    let _backend = crate::support::listen(&nats.client().await, "get.flow").await;
    let post = |line: &str, body: &str| host.request(line, &host.tenant("").token, body);
    for line in ["POST /engine", "POST /v1/flows/f"] {
        assert!(matches!(post(line, &" ".repeat(2_000)), (413, why) if why.contains("--max-body")), "{line}");
    }
    let request = json!({"flow": {"flowId": "f", "get_flow": "get.flow"}, "context": {"get": "g", "update": "u"}});
    assert_eq!([(); 2].map(|()| post("POST /engine", &request.to_string()).0), [200, 429]);
}
