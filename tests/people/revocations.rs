//! Ending a person's tokens, or one token.

use futures_util::{StreamExt, stream};
use pointsman::server::registry::{Operator, Revocation};
use serde_json::{Value, json};

use crate::support::{Host, SECRET, Site, size, streams_with};

const TENANTS: &str = "[tenants.acme]\n[tenants.globex]";

fn new_token(site: &Site, flags: &str) -> String {
    site.scratch.run(&format!("token --jwt-secret {SECRET} {flags}")).expect(0, &[]).out.trim().to_owned()
}

fn is_good(host: &Host, token: &str) -> bool {
    let (status, body) = host.with_token(token).ask("GET usage", Value::Null);
    assert!(status == 200 || status == 401 && body.to_string().contains("revoked"), "{status} {body}");
    status == 200
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revocation_holds_at_once_on_every_host_for_its_own_tenant_and_after_a_restart() {
    let mut site = Site::start(TENANTS, "");
    let [ana, anas_second, ben, bens_second, other_ana, other_cleo, cleo] = [
        "acme --sub ana",
        "acme --sub ana",
        "acme --sub ben",
        "acme --sub ben",
        "globex --sub ana",
        "globex --sub cleo",
        "acme --sub cleo",
    ]
    .map(|flags| new_token(&site, &format!("--tenant {flags}")));
    let undated = site.hosts[0].person("ana").token;
    let mut tokens = vec![ana, anas_second, undated, ben, cleo, other_cleo, bens_second, other_ana];
    assert!(site.hosts.iter().all(|host| tokens.iter().all(|token| is_good(host, token))));

    let acme = site.hosts[0].tenant("acme");
    acme.run(&site.scratch, "revoke --sub ana").expect(0, &["revoked"]);
    acme.run(&site.scratch, &format!("revoke --jti {}", tokens[3])).expect(0, &["revoked"]);
    site.scratch.run(&format!("revoke --sub cleo --nats {}", site.nats.url)).expect(0, &[]);
    tokens.push(new_token(&site, "--tenant acme --sub ana"));
    for has_restarted in [false, true] {
        if has_restarted {
            site.restart().await;
        }
        for host in &site.hosts {
            let found = Vec::from_iter(tokens.iter().map(|token| is_good(host, token)));
            assert_eq!(found, [false, false, false, false, false, false, true, true, true]);
        }
    }

    let acme = site.hosts[1].tenant("acme");
    for bad in [
        json!({}),
        json!({"sub": "a", "jti": "b"}),
        json!({"sub": ""}),
        json!({"jti": tokens[6]}),
        json!({"user": "a"}),
    ] {
        let message = acme.cannot("POST revocations", bad, (400, "input"));
        assert!(!message.contains(&tokens[6]), "{message}");
    }
    let (client, log) = (site.nats.client().await, site.scratch.read("host.log"));
    for secret in tokens.iter().map(|token| token.rsplit('.').next().unwrap()).chain([SECRET]) {
        assert!(streams_with(&client, secret).await.is_empty() && !log.contains(secret));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_new_host_knows_a_long_list_before_it_admits_anyone_and_keeps_it_while_the_server_is_away() {
    let mut site = Site::start(TENANTS, "");
    let (operator, count) = (Operator::new(&site.nats.client().await, None, None).unwrap(), size(300, 10_000));
    let revoke = async |n: usize| {
        operator.revoke(&Revocation { jti: Some(n.to_string()), ..Revocation::default() }).await.unwrap();
    };
    stream::iter(0..count).for_each_concurrent(32, revoke).await;
    let late = site.another_host();
    let tokens = [0, count - 1, count].map(|n| late.holder(json!({"tenant": "acme", "jti": n.to_string()})).token);
    assert_eq!(tokens.each_ref().map(|token| is_good(&late, token)), [false, false, true]);
    site.nats.kill();
    late.becomes_unready("nats_away").await;
    assert_eq!(tokens.each_ref().map(|token| is_good(&late, token)), [false, false, true]);
}
