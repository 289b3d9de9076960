//! `infra_isolated`, against a server in operator mode with two accounts.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use nkeys::KeyPair;
use pointsman::Reply;
use pointsman::document::{Extrinsic, Node};
use pointsman::nats::{Server, Service};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch};

fn jwt(issuer: &KeyPair, subject: &KeyPair, mut claims: Value) -> String {
    claims["version"] = 2.into();
    let body = json!({"iat": 1, "jti": subject.public_key(), "iss": issuer.public_key(), "sub": subject.public_key(), "nats": claims});
    let signed = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), body]
        .map(|part| BASE64_URL_SAFE_NO_PAD.encode(part.to_string()))
        .join(".");
    format!("{signed}.{}", BASE64_URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// A line for the server's resolver, and a user's creds file.
fn account(operator: &KeyPair) -> (String, String) {
    let account = KeyPair::new_account();
    let user = KeyPair::new_user();
    let limits = json!({"subs": -1, "data": -1, "payload": -1, "conn": -1});
    let preload = format!(
        "{}: {}\n",
        account.public_key(),
        jwt(operator, &account, json!({"type": "account", "limits": limits}))
    );
    let token = jwt(&account, &user, json!({"type": "user", "subs": -1, "data": -1, "payload": -1}));
    let block = |name: &str, text: &str| format!("-----BEGIN {name}-----\n{text}\n------END {name}------\n\n");
    (preload, block("NATS USER JWT", &token) + &block("USER NKEY SEED", &user.seed().unwrap()))
}

#[tokio::test]
async fn each_node_is_heard_in_its_own_account_and_no_credential_leaks() {
    let operator = KeyPair::new_operator();
    let [(preload_main, main), (preload_billing, billing)] = [(); 2].map(|()| account(&operator));
    let operator = jwt(&operator, &operator, json!({"type": "operator"}));
    let nats = Nats::with_config(&format!(
        "operator: {operator}\nresolver: MEMORY\nresolver_preload: {{\n{preload_main}{preload_billing}}}"
    ));
    let mut services = Vec::new();
    for (name, creds) in [("main", &main), ("billing", &billing)] {
        let mut server = Server::new(&nats.url);
        server.creds = Some(creds.clone());
        let echo = move |request: pointsman::Request| async move {
            Reply::value(json!({"account": name, "node": request.node}))
        };
        services
            .push(Service::new("who", "svc.who").unwrap().start(&server.connect().await.unwrap(), echo).await.unwrap());
    }

    let cred = BASE64_STANDARD.encode(&billing);
    let stranger = BASE64_STANDARD.encode(account(&KeyPair::new_operator()).1);
    let unlisted = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let elsewhere = format!("nats://{}", unlisted.local_addr().unwrap());
    let nodes = [
        ("own", "inflow", "", ""),
        ("inline", "billing", &*cred, ""),
        ("configured", "books", "", ""),
        ("borrowing", "billing", "", ""),
        ("rejected", "billing", &stranger, ""),
        ("unlisted", "billing", &cred, &*elsewhere),
    ]
    .map(|(id, name, cred, url)| {
        let mut call = Extrinsic::new("svc.who").account(name);
        call.infra_isolated.cred = cred.into();
        call.infra_isolated.url = url.into();
        Node::extrinsic(id, call).scope(&format!("$.{id}"))
    });
    let scratch = Scratch::new();
    let start = nodes.iter().fold(Node::void("s"), |start, node| start.to(&node.uuid));
    scratch.write("main.creds", &main).write("billing.creds", &billing).write_flow([start].into_iter().chain(nodes));
    let (output, events) =
        scratch.run_flow(&format!("--nats {} --creds main.creds --account books=billing.creds", nats.url)).await;

    let context = output.json();
    assert_eq!(["own", "inline", "configured"].map(|node| &context[node]["account"]), ["main", "billing", "billing"]);
    for (node, cause) in
        [("borrowing", "has no credentials"), ("rejected", "authorization"), ("unlisted", "--allow-url")]
    {
        assert!(events.error_of(node).contains(cause), "{node}: {}", events.error_of(node));
    }
    unlisted.set_nonblocking(true).unwrap();
    assert!(unlisted.accept().is_err(), "an unlisted server was dialled");
    let everything = [output.out, output.err, scratch.read("events.jsonl")].concat();
    assert!(
        billing.lines().filter(|line| line.len() > 40).chain([&cred[..60]]).all(|secret| !everything.contains(secret))
    );
}

#[tokio::test]
async fn user_and_password_work_in_a_url_and_as_flags() {
    let nats = Nats::with_config(r#"authorization { user: ada, password: "p@ss" }"#);
    let url = format!("nats://ada:p%40ss@{}", nats.address);
    let client = Server::new(&url).connect().await.unwrap();
    let _service = Service::new("s", "svc").unwrap().start(&client, async |_| Reply::empty()).await.unwrap();
    let scratch = Scratch::new();
    scratch.write_flow([Node::extrinsic("e", Extrinsic::new("svc"))]);
    for arguments in [format!("--nats {url}"), format!("--nats {} --user ada --password p@ss", nats.url)] {
        scratch.run_flow(&arguments).await.0.expect(0, &[]);
    }
    scratch.run(&format!("run flow.json --nats {}", nats.url)).expect(2, &["authorization"]);
}
