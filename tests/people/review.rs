//! A second person for releases.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::Site;

const FORBIDDEN: (u16, &str) = (403, "forbidden");
const TENANTS: &str = "[tenants.acme]\nreview = true\n[tenants.globex]";

#[test]
fn nobody_gives_traffic_to_what_they_stored() {
    let site = Site::start(TENANTS, "");
    let (ana, ben, nobody) = (site.hosts[0].person("ana"), site.hosts[1].person("ben"), site.hosts[1].tenant("acme"));
    let held = |version: &str| json!({"version": version, "js": format!("'v{version}'"), "hold": true});
    assert!(ana.cannot("POST registry/acme.gate", json!({"js": "1"}), FORBIDDEN).contains("`hold`"));
    assert!(nobody.cannot("POST registry/acme.gate", held("1"), FORBIDDEN).contains("`sub`"));
    ana.must("POST registry/acme.gate", held("1"));
    ben.must("POST registry/acme.gate/release", json!({"version": "1"}));

    ana.must("POST registry/acme.gate", held("2"));
    // Having someone else push the same again does not make it theirs.
    ben.must("POST registry/acme.gate", held("2"));
    let admin_ana = site.hosts[1].holder(json!({"admin": true, "sub": "ana"}));
    for how in [json!({"version": "2"}), json!({"version": "2", "share": 1}), json!({"version": "2", "shadow": true})] {
        for caller in [&ana, &admin_ana, &nobody] {
            assert!(caller.cannot("POST registry/acme.gate/release", how.clone(), FORBIDDEN).contains("review"));
        }
    }
    // Nor does a held version take the place of one that is removed.
    ana.must("DELETE registry/acme.gate?version=1", Value::Null);
    assert_eq!(ana.tag("acme.gate"), "not_found");
    ben.must("POST registry/acme.gate/release", json!({"version": "2"}));
    assert_eq!(ana.tag("acme.gate"), "v2");
    site.hosts[0].tenant("globex").push_js("globex.gate", "1", "'no review'");
}

#[test]
fn a_flow_is_no_way_around_it() {
    let site = Site::start(TENANTS, "");
    let (ana, ben) = (site.hosts[0].person("ana"), site.hosts[1].person("ben"));
    ana.must("POST registry/acme.gate", json!({"version": "1", "js": "'anas'", "hold": true}));
    let flow =
        json!({"version": "1", "hold": true, "flow": {"nodes": [Node::contract("a", Logic::package("acme.gate@1"))]}});
    ben.must("POST registry/acme.flow", flow);
    assert!(ana.cannot("POST registry/acme.flow/release", json!({"version": "1"}), FORBIDDEN).contains("acme.gate@1"));
    for route in ["POST flows/acme.flow", "POST flows/acme.flow/runs"] {
        assert_eq!(ben.ask_with(route, &["Pointsman-Version: 1"], json!({})).0, 403);
    }
    site.hosts[0].person("cleo").must("POST registry/acme.flow/release", json!({"version": "1"}));
    assert_eq!(ben.must("POST flows/acme.flow", json!({}))["status"], "completed");
}

#[test]
fn it_holds_over_nats_too() {
    let site = Site::start(TENANTS, "");
    let run = |user: &str, arguments: &str| {
        let mut command = site.scratch.command(&format!("{arguments} --nats {}", site.nats.url));
        crate::support::Output::of(command.env("USER", user))
    };
    run("ana", "push policy.xlsx --name acme.policy --version 1").expect(2, &["`hold`"]);
    run("ana", "push policy.xlsx --name acme.policy --version 1 --hold").expect(0, &[]);
    run("ana", "release acme.policy@1").expect(2, &["someone other than who stored it"]);
    run("ben", "release acme.policy@1").expect(0, &[]);
}
