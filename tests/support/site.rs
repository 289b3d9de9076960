//! Two hosts with tenants, and a look at all that their server holds.

use std::collections::BTreeSet;

use async_nats::Client;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::{Host, Nats, Scratch, host_for, jetstream};

pub(crate) const SECRET: &str = "a-secret-of-32-bytes-or-more-for-tests";

/// Its folder has a copy of `examples/expenses`.
pub(crate) struct Site {
    pub(crate) hosts: [Host; 2],
    pub(crate) nats: Nats,
    pub(crate) scratch: Scratch,
    tenants: String,
    arguments: String,
}

impl Site {
    pub(crate) fn start(tenants: &str, arguments: &str) -> Self {
        Self::on(Nats::with_jetstream(), Scratch::with_copy_of("examples/expenses"), tenants, arguments)
    }

    pub(crate) fn on(nats: Nats, scratch: Scratch, tenants: &str, arguments: &str) -> Self {
        let hosts = [(); 2].map(|()| host_for(&nats, &scratch, tenants, arguments));
        Self { hosts, nats, scratch, tenants: tenants.to_owned(), arguments: arguments.to_owned() }
    }

    pub(crate) fn another_host(&self) -> Host {
        host_for(&self.nats, &self.scratch, &self.tenants, &self.arguments)
    }

    /// Kills the hosts and the server, and starts them again.
    pub(crate) async fn restart(&mut self) {
        self.hosts.iter().for_each(|host| host.process.signal("KILL"));
        self.nats.restart();
        self.hosts = [(); 2].map(|()| self.another_host());
        for host in &self.hosts {
            host.becomes_ready().await;
        }
    }

    /// Pushes the example's workbook as `acme.policy@1`, and its flow as `acme.claims@1`.
    pub(crate) fn push_expenses(&self) {
        let mut flow: Value = self.scratch.read("flow.json").replace("policy.xlsx", "acme.policy").parse().unwrap();
        flow.as_object_mut().unwrap().retain(|name, _| name == "nodes");
        let acme = self.hosts[0].tenant("acme");
        acme.run(&self.scratch, "push policy.xlsx --name acme.policy --version 1").expect(0, &[]);
        acme.must("POST registry/acme.claims", json!({"version": "1", "flow": flow}));
    }
}

/// A 2.9 server that was killed can show a deleted message that it counts nowhere. Deleting that again would make it
/// miscount the rest.
async fn is_ghost(client: &Client, stream: &str, subject: &Value) -> bool {
    let info = async || jetstream(client, &format!("STREAM.INFO.{stream}"), json!({"subjects_filter": subject})).await;
    client.server_info().version.starts_with("2.9.") && info().await["state"]["subjects"].is_null()
}

/// The streams that have this text in a message's subject, headers or body.
pub(crate) async fn streams_with(client: &Client, text: &str) -> BTreeSet<String> {
    let (names, mut found) = (jetstream(client, "STREAM.NAMES", Value::Null).await, BTreeSet::new());
    for stream in names["streams"].as_array().unwrap().iter().map(|name| name.as_str().unwrap()) {
        let mut next = 1;
        loop {
            let which = json!({"seq": next, "next_by_subj": ">"});
            let reply = jetstream(client, &format!("STREAM.MSG.GET.{stream}"), which).await;
            let Some(revision) = reply["message"]["seq"].as_u64() else {
                // The stream has no further message, or was only a host's probe for room.
                assert!([10_037, 10_059].contains(&reply["error"]["err_code"].as_u64().unwrap()), "{reply}");
                break;
            };
            let part = |name: &str| BASE64_STANDARD.decode(reply["message"][name].as_str().unwrap_or("")).unwrap();
            let parts = [reply["message"]["subject"].to_string().into_bytes(), part("hdrs"), part("data")];
            let has_it = parts.iter().any(|bytes| String::from_utf8_lossy(bytes).contains(text));
            if has_it && !is_ghost(client, stream, &reply["message"]["subject"]).await {
                // This shows if the test fails.
                println!("`{text}` is in {}, at revision {revision}", reply["message"]["subject"]);
                found.insert(stream.to_owned());
            }
            next = revision + 1;
        }
    }
    found
}
