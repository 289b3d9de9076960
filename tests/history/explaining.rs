//! Why a call or a run went as it did.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use super::claim;
use crate::support::{Site, eventually, wait};

/// The lines of a step, each after its label.
fn told(step: &Value) -> String {
    let line = |line: &Value| ["label", "path", "text"].map(|name| line[name].as_str().unwrap_or("")).join(" ") + "\n";
    step["lines"].as_array().unwrap().iter().map(line).collect()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_is_explained_while_it_waits_and_after_its_rule_has_been_replaced_and_removed() {
    let mut site = Site::start("[tenants.acme]", "--keep-results 2s");
    site.push_expenses();
    let acme = site.hosts[0].tenant("acme");
    let pid = acme.waiting(&acme.must_under("4711", "POST flows/acme.claims/runs", claim("travel", 5_400))).await;
    acme.run(&site.scratch, "push new-policy.xlsx --name acme.policy --version 2").expect(0, &[]);
    acme.must("DELETE registry/acme.policy?version=1", Value::Null);

    let path = format!("history/{pid}");
    let waiting = site.hosts[1].tenant("acme").get(&path);
    let policy = &waiting["steps"][0];
    assert_eq!(
        json!([waiting["status"], waiting["ref"], waiting["waits"][0]["node"]]),
        json!(["waiting", "4711", "cfo"])
    );
    assert_eq!(json!([policy["rule"], policy["version"], policy["tags"]]), json!(["acme.policy", "1", ["cfo"]]));
    for part in ["5400", "Route", "CfoLimit", "Over the limit by 400", "changed"] {
        assert!(told(policy).contains(part), "{part} in {}", told(policy));
    }
    acme.run(&site.scratch, &format!("history {pid}")).expect(0, &["acme.policy, version 1", "The CFO decides"]);

    site.hosts[1].person("cleo").must(&format!("POST runs/{pid}/signals/cfo"), json!({"tags": ["approve"]}));
    eventually("the result has expired", async || acme.ask(&format!("GET runs/{pid}"), Value::Null).0 == 404).await;
    // A version that nothing needs is freed, and by then the first would have been too.
    acme.push_js("acme.idle", "1", "'FREED'");
    acme.must("DELETE registry/acme.idle", Value::Null);
    let client = site.nats.client().await;
    eventually("that is freed", async || crate::support::streams_with(&client, "FREED").await.is_empty()).await;
    site.restart().await;
    let ended = site.hosts[0].tenant("acme").get(&path);
    assert_eq!(json!([ended["ok"], ended["status"], ended["warnings"]]), json!([true, "completed", []]));
    assert_eq!([&ended["steps"][0], &ended["steps"][1]["answered_by"]], [policy, &json!("cleo")]);
    assert_eq!(ended["steps"][2]["node"], "paid");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_with_no_reference_is_explained_for_as_long_as_its_result_is_kept_and_so_is_a_large_one() {
    let site = Site::start("[tenants.acme]", "--keep-results 6s");
    let (acme, other_host) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant("acme"));
    acme.push_js("acme.gate", "1", "input.text.length > 5 ? 'long' : 'short'");
    acme.push_flow(
        "acme.flow",
        [Node::contract("a", Logic::package("acme.gate")).to("b"), wait("b", json!({"signal": "go"}))],
    );
    let large = json!({"text": "x".repeat(1_500_000)});
    let call = json!({"scope": large});
    acme.must_under("large", "POST rules/acme.gate", call);
    let mut pids = Vec::new();
    for (reference, context, tag) in
        [("large", &large, "long"), ("", &large, "long"), ("", &json!({"text": ""}), "short")]
    {
        let submitted = acme.must_under(reference, "POST flows/acme.flow/runs", context.clone());
        let pid = acme.waiting(&submitted).await;
        assert_eq!(other_host.get(&format!("history/{pid}"))["steps"][0]["tags"][0], tag);
        acme.must(&format!("POST runs/{pid}/signals/go"), json!({}));
        acme.result_of(&submitted).await;
        let ended = other_host.get(&format!("history/{pid}"));
        assert_eq!(
            json!([ended["ok"], ended["steps"][0]["tags"][0], ended["status"]]),
            json!([true, tag, "completed"])
        );
        pids.push(pid);
    }
    eventually("it has gone", async || acme.ask(&format!("GET history/{}", pids[2]), Value::Null).0 == 404).await;
    let entries = acme.entries("history?");
    assert_eq!(entries.len(), 2);
    for entry in entries {
        assert_eq!(
            other_host.get(&format!("history/{}", entry["id"].as_str().unwrap()))["steps"][0]["tags"][0],
            "long"
        );
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn explain_replay_and_to_test_read_history_and_a_change_touches_only_its_names_runs() {
    let site = Site::start("[tenants.acme]\n[tenants.globex]", "");
    site.push_expenses();
    let (acme, globex, scratch) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant("globex"), &site.scratch);
    let paid = acme.must_under("4711", "POST flows/acme.claims", claim("travel", 4_000));
    acme.must_under("4712", "POST rules/acme.policy", json!({"scope": claim("hotel", 3_500)}));
    acme.waiting(&acme.must_under("4713", "POST flows/acme.claims/runs", claim("travel", 9_000))).await;
    // Its node and its file have the other tenant's name.
    globex.must("POST registry/globex.policy", json!({"files": {"acme.policy.js": "'pay'"}}));
    globex.push_flow("globex.claims", [Node::contract("policy", Logic::package("globex.policy"))]);
    globex.must_under("1", "POST flows/globex.claims", claim("travel", 4_000));
    globex.entries("history?");

    acme.run(scratch, "explain --ref 4711").expect(0, &["Expenses policy", "Paid"]);
    acme.run(scratch, "explain --where kind=hotel").expect(0, &["3500"]);
    acme.run(scratch, "explain --ref 4713 -o page.html").expect(0, &[]);
    assert!(scratch.read("page.html").contains("The CFO decides"));
    acme.run(scratch, "explain --ref 0").expect(2, &["no record in history"]);
    let counts = |caller: &crate::support::Tenant, flags: &str, status| {
        let counts = caller.run(scratch, &format!("replay --json {flags}")).expect(status, &[]).json()["counts"].take();
        ["replayed", "route_changed"].map(|name| counts[name].as_u64().unwrap())
    };
    let admin = site.hosts[1].tenant("");
    assert_eq!([counts(&acme, "", 0), counts(&admin, "", 0)], [[3, 0], [4, 0]]);
    assert_eq!(counts(&admin, "--with acme.policy=new-policy.xlsx", 1), [3, 2]);
    admin.run(scratch, "replay --with acme.polcy=new-policy.xlsx").expect(2, &["acme.polcy"]);

    acme.run(scratch, &format!("to-test --pid {} -o kept/paid.test.json", paid["pid"].as_str().unwrap()))
        .expect(0, &[]);
    scratch.run("test kept").expect(0, &["1 passed"]);
    acme.run(scratch, "to-test --ref 4713 -o waiting.test.json").expect(2, &["still under way"]);
    acme.run(scratch, "history --name acme.policy --save calls.jsonl").expect(0, &["1 record"]);
    scratch.run("replay calls.jsonl").expect(0, &["1 the same"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_tenant_learns_the_route_through_a_shared_rule_but_not_its_inside() {
    let site = Site::start("[tenants.acme]\nshared = ['fraud']", "");
    let (acme, admin) = (site.hosts[0].tenant("acme"), site.hosts[1].tenant(""));
    admin.must("POST registry/fraud", json!({"files": {"fraud.csv": "amount,then tags\n> 98765,stop\n-,go"}}));
    acme.push_flow("acme.flow", [Node::contract("a", Logic::package("fraud"))]);
    acme.must_under("R", "POST flows/acme.flow", json!({"amount": 100_000}));
    acme.must_under("R", "POST rules/fraud", json!({"scope": {"amount": 100_000}}));
    let entries = acme.entries("history?ref=R&records=true");
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let path = format!("history/{}?full=true&drawing=true", entry["id"].as_str().unwrap());
        let [own, operators] = [&acme, &admin].map(|caller| caller.get(&path).to_string());
        assert!(own.contains("stop") && !own.contains("98765") && operators.contains("98765"), "{own}");
        acme.cannot(
            &format!("GET {}", path.replace("?full=true&drawing=true", "/files")),
            Value::Null,
            (403, "forbidden"),
        );
        assert_eq!(entry.get("record"), None);
    }
    acme.cannot("POST registry/fraud/effect", json!({"files": {"a.js": "1"}}), (403, "forbidden"));
}
