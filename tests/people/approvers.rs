//! Waits that say who may answer.

use serde_json::{Value, json};

use crate::support::{Scratch, Site, eventually, signal, wait};

const FORBIDDEN: (u16, &str) = (403, "forbidden");

#[tokio::test(flavor = "multi_thread")]
async fn only_the_people_and_groups_that_a_wait_names_can_end_it_and_history_says_who_did() {
    let site = Site::start("[tenants.acme]", "");
    let (acme, host) = (site.hosts[0].tenant("acme"), &site.hosts[1]);
    let manager = wait("manager", json!({"signal": "manager", "from": "{{$.manager}}"})).to("cfo");
    acme.push_flow("acme.claims", [manager, wait("cfo", json!({"signal": "cfo", "from": ["cleo", "finance"]}))]);
    let submitted = acme.must("POST flows/acme.claims/runs", json!({"manager": "mia"}));
    let pid = acme.waiting(&submitted).await;
    assert_eq!(acme.get(&format!("runs/{pid}"))["waits"][0]["from"], json!(["mia"]));

    let [to_manager, to_cfo] = ["manager", "cfo"].map(|name| format!("POST runs/{pid}/signals/{name}"));
    let claimant = host.holder(json!({"tenant": "acme", "sub": "ana", "groups": ["sales"]}));
    for line in [&to_manager, &to_cfo] {
        for stranger in [&claimant, &acme, &host.tenant("")] {
            assert!(stranger.cannot(line, json!({"sub": "mia", "by": "cleo"}), FORBIDDEN).contains("may answer"));
        }
    }
    let client = site.nats.client().await;
    assert_eq!(signal(&client, &json!(pid), "manager", "{}", "").await["error"]["kind"], "forbidden");
    let forged =
        async_nats::HeaderMap::from_iter([("Pointsman-Sender".parse().unwrap(), r#"{"sub":"mia"}"#.parse().unwrap())]);
    let reply = client.request_with_headers(format!("pointsman.signal.{pid}.manager"), forged, "{}".into()).await;
    assert!(String::from_utf8_lossy(&reply.unwrap().payload).contains("forbidden"));

    // The second answer comes before its wait has begun.
    host.holder(json!({"tenant": "acme", "sub": "finn", "groups": ["finance"]})).must(&to_cfo, json!({"ok": 2}));
    host.person("mia").must(&to_manager, json!({"ok": 1}));
    assert_eq!(acme.result_of(&submitted).await["context"], json!({"manager": {"ok": 1}, "cfo": {"ok": 2}}));
    let steps = acme.get(&format!("history/{pid}"))["steps"].take();
    assert_eq!([&steps[0]["answered_by"], &steps[1]["answered_by"]], ["mia", "finn"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_that_came_early_from_the_wrong_person_ends_no_wait_and_nobody_is_no_licence() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    let second = wait("second", json!({"signal": "second", "from": "{{$.first.next}}"}));
    acme.push_flow("acme.claims", [wait("first", json!({"signal": "first"})).to("second"), second]);
    let submitted = acme.must("POST flows/acme.claims/runs", json!({}));
    let pid = acme.waiting(&submitted).await;
    site.hosts[1].person("ana").must(&format!("POST runs/{pid}/signals/second"), json!({"by": "ana"}));
    acme.must(&format!("POST runs/{pid}/signals/first"), json!({"next": "mia"}));
    eventually("it goes on", async || acme.get(&format!("runs/{pid}"))["waits"][0]["node"] == "second").await;
    site.hosts[1].person("mia").must(&format!("POST runs/{pid}/signals/second"), json!({"by": "mia"}));
    assert_eq!(acme.result_of(&submitted).await["context"]["second"]["by"], "mia");

    for nobody in [json!({}), json!({"next": null}), json!({"next": ""}), json!({"next": []})] {
        let submitted = acme.must("POST flows/acme.claims/runs", json!({}));
        acme.must(&format!("POST runs/{}/signals/first", submitted["pid"].as_str().unwrap()), nobody);
        assert_eq!(acme.result_of(&submitted).await["status"], "failed");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_holds_for_a_run_in_the_memory_of_another_host() {
    let site = Site::start("[tenants.acme]", "");
    let acme = site.hosts[0].tenant("acme");
    acme.push_flow("acme.claims", [wait("cfo", json!({"signal": "cfo", "from": "cleo"}))]);
    let mut events = crate::support::listen(&site.nats.client().await, "inflow.event.log").await;
    let mut running = acme.send("POST flows/acme.claims", "{}");
    let event: Value = crate::support::next(&mut events).await.parse().unwrap();
    let line = format!("POST runs/{}/signals/cfo", event["pid"].as_str().unwrap());
    site.hosts[1].person("ana").cannot(&line, json!({"by": "ana"}), FORBIDDEN);
    site.hosts[1].person("cleo").must(&line, json!({"by": "cleo"}));
    let mut reply = [0; 1_000];
    let length = std::io::Read::read(&mut running, &mut reply).unwrap();
    assert!(String::from_utf8_lossy(&reply[..length]).contains(r#""by":"cleo""#));
}

#[test]
fn the_palette_has_it_and_check_finds_a_list_that_names_nobody() {
    let scratch = Scratch::new();
    for (from, expected) in [(json!(["cleo"]), json!(["cleo"])), (json!(""), json!(""))] {
        scratch.write("canvas.json", crate::support::fan("approval", json!({"from": from}), &["approve", "reject"]));
        let flow = scratch.run("compile canvas.json").expect(0, &[]).json();
        assert_eq!(flow["nodes"][0]["extrinsic"]["op"].get("from").unwrap_or(&json!("")), &expected);
    }
    for (op, cause) in [
        (json!({"signal": "a", "from": []}), "names nobody"),
        (json!({"signal": "a", "form": "cleo"}), "`from`"),
        (json!({"for": "1h", "from": "cleo"}), "needs `signal`"),
    ] {
        scratch.write_flow([wait("a", op)]).run("check flow.json").expect(1, &[cause]);
    }
}
