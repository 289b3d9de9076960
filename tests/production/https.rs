//! HTTPS, as curl and the command itself find it.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use crate::support::{Host, Nats, Output, SECRET, Scratch, admin, certificate, eventually};

#[tokio::test]
async fn a_new_certificate_is_taken_up_and_a_broken_one_is_not() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    ["old", "new"].iter().for_each(|age| certificate(&scratch, &format!("{age}.pem"), &format!("{age}.key")));
    scratch
        .write("cert.pem", scratch.read("old.pem"))
        .write("key.pem", scratch.read("old.key"))
        .write("gate.js", "'yes'");
    let flags = format!("--nats {} --jwt-secret {SECRET} --https-cert cert.pem --https-key key.pem", nats.url);
    let host = Host::start(&scratch, &flags);
    let (url, token) = (format!("https://{}", host.http), admin());
    let curl = |flags: &str| {
        let mut curl = Command::new("curl");
        curl.args(flags.split(' ')).args(["-s", "--oauth2-bearer", &token, "--json", r#"{"scope": {}}"#]);
        Output::of(curl.arg(format!("{url}/v1/rules/gate")).current_dir(scratch.path(""))).out.contains(r#"["yes"]"#)
    };
    // Neither a handshake that never ends nor plain HTTP keeps anyone out, and the latter gets no reply in plain text.
    let (_silent, mut plain, mut said) =
        (TcpStream::connect(&host.http), TcpStream::connect(&host.http).unwrap(), Vec::new());
    _ = plain.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").and_then(|()| plain.read_to_end(&mut said));
    assert!(!said.starts_with(b"HTTP"));
    Output::of(scratch.command(&format!("push gate.js --url {url} --bearer {token}")).env("SSL_CERT_FILE", "old.pem"))
        .expect(0, &[]);
    assert_eq!(
        ["--cacert old.pem", "--cacert old.pem --tls-max 1.2", "--cacert new.pem"].map(curl),
        [true, true, false]
    );

    scratch.write("cert.pem", scratch.read("new.pem"));
    eventually("half a renewal is refused", async || scratch.read("host.log").contains("is not the key of")).await;
    assert!(curl("--cacert old.pem"));
    scratch.write("key.pem", scratch.read("new.key"));
    eventually("the new certificate is used", async || curl("--cacert new.pem")).await;
    assert!(!curl("--cacert old.pem"));
}

#[test]
fn a_host_never_falls_back_on_plain_http() {
    let scratch = Scratch::new();
    ["a", "b"].iter().for_each(|name| certificate(&scratch, &format!("{name}.pem"), &format!("{name}.key")));
    for (flags, why) in [
        ("--https-cert a.pem", "go together"),
        ("--https-key a.key", "go together"),
        ("--https-cert none.pem --https-key a.key", "none.pem"),
        ("--https-cert a.key --https-key a.key", "holds no certificate"),
        ("--https-cert a.pem --https-key a.pem", "holds no private key"),
        ("--https-cert a.pem --https-key b.key", "is not the key of"),
    ] {
        scratch.run(&format!("serve --standalone --http 0 --jwt-secret {SECRET} {flags}")).expect(2, &[why]);
    }
}
