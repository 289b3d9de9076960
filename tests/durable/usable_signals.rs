//! A wait ends only by a signal that it can use, and one decision answers one wait.

use pointsman::document::{Extrinsic, Node};
use serde_json::{Value, json};

use crate::support::{Host, Nats, Scratch, answer, ask, host_for, result_of, route, signal, stamp, wait, waits_of};

fn approval(id: &str, name: &str, next: &str) -> Node {
    wait(id, json!({"signal": name, "for": "3d"})).on("approve", next).on("reject", "no").on("_timeout", "no")
}

fn two_approvals(second: &str) -> Vec<Node> {
    vec![approval("manager", "decision", "cfo"), approval("cfo", second, "paid"), stamp("paid"), stamp("no")]
}

#[tokio::test(flavor = "multi_thread")]
async fn a_signal_that_its_wait_cannot_use_is_refused_with_the_tags_even_if_it_comes_early() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    let host = host_for(&nats, &scratch, "[tenants.acme]", "");
    let acme = host.tenant("acme");
    acme.push_flow("acme.f", two_approvals("cfo"));
    let pid = acme.must("POST flows/acme.f/runs", json!({}))["pid"].take();
    let named = pid.as_str().unwrap();
    waits_of(&client, &pid).await;
    for name in ["decision", "cfo"] {
        for body in ["", "decision=approve", r#"{"by": "ops"}"#, r#"{"tags": []}"#, &route("approved", json!({}))] {
            let error = signal(&client, &pid, name, body, "").await["error"].take();
            assert!(error["kind"] == "input" && error["message"].as_str().unwrap().contains("`approve` or `reject`"));
        }
    }
    let unknown = acme.cannot(&format!("POST runs/{named}/signals/decison"), json!({}), (400, "input"));
    assert!(unknown.contains("`cfo` or `decision`"), "{unknown}");
    acme.run(&scratch, &format!("signal {named} decision --tags Approve")).expect(2, &["`Approve`", "`approve`"]);
    assert_eq!(waits_of(&client, &pid).await[0]["node"], "manager");

    acme.run(&scratch, &format!(r#"signal {named} cfo --json {{"tags":["approve"],"by":"cfo"}}"#)).expect(0, &[]);
    acme.must(&format!("POST runs/{named}/signals/decision"), json!({"tags": ["approve"], "by": "ops"}));
    let context = result_of(&client, &pid).await["context"].take();
    assert_eq!([&context["manager"], &context["cfo"]], [&json!({"by": "ops"}), &json!({"by": "cfo"})]);
    assert!(context["paid"].is_u64() && context["no"].is_null(), "{context}");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_in_memory_refuses_it_too() {
    let (nats, scratch) = (Nats::start(), Scratch::new());
    let client = nats.client().await;
    let ask_for_it = Node::extrinsic("ask", Extrinsic::new("svc.ask")).key("refusals").to("w");
    scratch.write_flow([ask_for_it, approval("w", "decision", "paid"), stamp("paid"), stamp("no")]);
    answer(&client, "svc.ask", |client, message| async move {
        let pid = json!(message.headers.unwrap().get("pid").unwrap().as_str());
        let mut kinds = Vec::new();
        for body in [r#"{"tags": ["aprove"]}"#, r#"{"tags": ["approve"]}"#, r#"{"tags": ["approve"]}"#] {
            kinds.push(signal(&client, &pid, "decision", body, "").await["error"]["kind"].take());
        }
        client.publish(message.reply.unwrap(), json!(kinds).to_string().into()).await.unwrap();
    })
    .await;
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let served = ask(&client, "flow.main", "{}").await["context"].take();
    for context in [served, scratch.run_flow(&format!("--nats {}", nats.url)).await.0.json()] {
        assert!(context["refusals"] == json!(["input", null, "conflict"]) && context["paid"].is_u64(), "{context}");
    }
}

#[test]
fn two_approvals_in_a_row_need_two_names_but_a_reminder_does_not() {
    let scratch = Scratch::new();
    scratch.write_flow(two_approvals("decision"));
    scratch.run("check flow.json").expect(1, &["shared-signal", "`manager`"]);
    scratch.write("mocks.json", "{}").run("run flow.json --mock mocks.json").expect(2, &["one person"]);
    let first = wait("first", json!({"signal": "decision", "for": "1d"})).on("approve", "paid").on("_timeout", "again");
    scratch.write_flow([first, approval("again", "decision", "paid"), stamp("paid"), stamp("no")]);
    scratch.run("check flow.json").expect(0, &[]);
}

/// Here only the context shows that the two names are one.
#[tokio::test(flavor = "multi_thread")]
async fn a_double_click_does_not_answer_the_next_wait() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write_flow(two_approvals("{{$.name}}"));
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let pid = ask(&client, "submit.main", json!({"name": "decision"})).await["pid"].take();
    let click = async |body: &str, id: &str| signal(&client, &pid, "decision", body, id).await["error"]["kind"].take();
    assert_eq!(click(&route("approve", json!({"by": "ops", "n": 1})), "").await, Value::Null);
    crate::support::eventually("it waits again", async || waits_of(&client, &pid).await[0]["node"] == "cfo").await;
    assert_eq!(click(r#"{"n": 1, "tags": ["approve"], "by": "ops"}"#, "").await, "conflict");
    assert_eq!(waits_of(&client, &pid).await[0]["node"], "cfo");
    assert_eq!(click(&route("approve", json!({"by": "ops", "n": 1})), "on purpose").await, Value::Null);
    assert!(result_of(&client, &pid).await["context"]["paid"].is_u64());
}

#[tokio::test(flavor = "multi_thread")]
async fn signals_that_are_kept_for_later_do_not_keep_out_the_awaited_one() {
    let (nats, scratch) = (Nats::with_jetstream(), Scratch::new());
    let client = nats.client().await;
    scratch.write_flow(two_approvals("cfo"));
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let pid = ask(&client, "submit.main", "{}").await["pid"].take();
    waits_of(&client, &pid).await;
    let approve = route("approve", json!({}));
    for id in 0..=100 {
        let kind = signal(&client, &pid, "cfo", &approve, &id.to_string()).await["error"]["kind"].take();
        assert_eq!(kind, if id < 100 { Value::Null } else { json!("limit") });
    }
    assert_eq!(signal(&client, &pid, "decision", &approve, "").await["pid"], pid);
    assert!(result_of(&client, &pid).await["context"]["paid"].is_u64());
}
