//! The audit trail.

use serde_json::{Value, json};

use crate::support::{Output, Site, size};

fn outline(entries: &[Value]) -> Vec<String> {
    let parts = |entry: &Value| {
        ["who", "action", "name", "version", "comment"].map(|name| entry[name].as_str().unwrap_or("-").to_owned())
    };
    entries.iter().map(|entry| parts(entry).join(" ")).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn it_has_every_change_by_either_door_in_order_and_shows_a_tenant_only_its_own() {
    let mut site = Site::start("[tenants.acme]\n[tenants.globex]", "");
    let (ana, ben) = (site.hosts[0].person("ana"), site.hosts[1].person("ben"));
    let by_nats = |arguments: &str| {
        Output::of(site.scratch.command(&format!("{arguments} --nats {}", site.nats.url)).env("USER", "ops"))
            .expect(0, &[])
    };
    ana.run(&site.scratch, "push policy.xlsx --name acme.policy --version 1 -m first").expect(0, &[]);
    by_nats("push new-policy.xlsx --name acme.policy --version 2 --hold");
    site.hosts[1].tenant("globex").push_js("globex.gate", "1", "'ok'");
    ben.must("POST registry/acme.policy/release", json!({"version": "2", "share": 10}));
    by_nats("release acme.policy@2 -m all");
    // What changes nothing, or is refused, is no change.
    ben.must("POST registry/acme.policy/release", json!({"version": "2"}));
    ben.cannot("POST registry/acme.policy", json!({"version": "2", "js": "1"}), (409, "conflict"));
    ana.must("POST registry/acme.policy/rollback", json!({"comment": "too dear"}));
    by_nats("remove acme.policy@2");
    ben.run(&site.scratch, "push new-policy.xlsx --name acme.policy --version 2 --hold").expect(0, &[]);
    ben.must("DELETE registry/acme.policy?version=2&comment=again", Value::Null);
    ben.must("POST revocations", json!({"sub": "cleo", "comment": "has left"}));
    ben.must("DELETE history?ref=Cleo&comment=asked", Value::Null);
    let expected = [
        "ana push acme.policy 1 first",
        "nats:ops push acme.policy 2 -",
        "ben release acme.policy 2 -",
        "nats:ops release acme.policy 2 all",
        "ana rollback acme.policy 2 too dear",
        "nats:ops remove acme.policy 2 -",
        "ben push acme.policy 2 -",
        "ben remove acme.policy 2 again",
        "ben revoke cleo - has left",
        "ben erase - - asked",
    ];
    let entries = ana.entries("audit?limit=3");
    assert_eq!(outline(&entries), expected);
    assert!(entries.iter().map(|entry| humantime::parse_rfc3339(entry["at"].as_str().unwrap()).unwrap()).is_sorted());
    assert_eq!(outline(&ben.entries("audit?name=acme.policy")), expected[..8]);
    let globex = site.hosts[0].tenant("globex");
    assert_eq!(outline(&globex.entries("audit?")), ["- push globex.gate 1 -"]);
    assert_eq!(globex.get("audit?name=acme.policy")["entries"], json!([]));
    assert_eq!(by_nats("audit --json").json()["entries"], json!(site.hosts[0].tenant("").entries("audit?")));
    ana.run(&site.scratch, "audit acme.policy").expect(0, &["ana  rollback  acme.policy@2  (1 is live)  too dear"]);
    for query in ["nam=x", "after=x", "limit=0"] {
        ana.cannot(&format!("GET audit?{query}"), Value::Null, (400, "input"));
    }
    ana.cannot("POST registry/acme.x", json!({"js": "1", "comment": "x".repeat(2_001)}), (400, "input"));

    site.restart().await;
    assert_eq!(site.hosts[1].tenant("acme").entries("audit?"), entries);
}

#[test]
fn of_releases_that_race_on_two_hosts_each_that_changed_something_has_its_entry() {
    let site = Site::start("[tenants.acme]", "");
    for version in 0..4 {
        site.hosts[0].tenant("acme").push_js("acme.gate", &version.to_string(), &format!("'v{version}'"));
    }
    let race = |racer: usize| {
        let person = site.hosts[racer % 2].person(&racer.to_string());
        let release = json!({"version": racer.to_string()});
        (0..size(8, 100))
            .filter(|_| person.ask("POST registry/acme.gate/release", release.clone()).1["changed"] == true)
            .count()
    };
    let changes = std::thread::scope(|scope| {
        [0, 1, 2, 3].map(|racer| scope.spawn(move || race(racer))).map(|racer| racer.join().unwrap())
    });
    let entries = site.hosts[0].tenant("acme").entries("audit?").split_off(4);
    assert_eq!(["0", "1", "2", "3"].map(|racer| entries.iter().filter(|entry| entry["who"] == racer).count()), changes);
    assert_eq!(
        site.hosts[1].tenant("acme").tag("acme.gate"),
        format!("v{}", entries.last().unwrap()["who"].as_str().unwrap())
    );
}
