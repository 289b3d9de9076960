//! Every case of `cases/`, through the binary.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use async_nats::{Client, Message};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::{Nats, Scratch, answer};

fn cases(text: &str) -> Vec<Value> {
    more_than(30, text)
}

fn more_than(count: usize, text: &str) -> Vec<Value> {
    let cases: Vec<Value> = text.lines().map(|line| line.parse().unwrap()).collect();
    assert!(cases.len() > count);
    cases
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn arguments(case: &Value) -> String {
    items(&case["args"]).map(|argument| format!(" {}", argument.as_str().unwrap())).collect()
}

fn check_rule(case: &Value, packaged: bool) {
    let name = &case["name"];
    let scratch = Scratch::new();
    let mut rule = format!("rule.{}", case["lang"].as_str().unwrap());
    scratch.write(&rule, case["code"].as_str().unwrap());
    for (index, module) in items(&case["modules"]).enumerate() {
        scratch.write(&format!("{index}.rego"), module.as_str().unwrap());
        rule += &format!(" {index}.rego");
    }
    rule.extend(case["result"].as_str().map(|result| format!(" --result {result}")));
    if packaged {
        let built = scratch.run(&format!("build {rule} -o rule.wasm"));
        if built.status == 1 && case.get("error").is_some() {
            built.expect(1, &["error[compile]"]);
            return;
        }
        rule = "rule.wasm".into();
    }
    for input in ["scope", "data"] {
        scratch.write(input, case.get(input).unwrap_or(&json!({})));
    }
    let (wanted, flag) = if case.get("value").is_some() { ("value", "--value") } else { ("tags", "") };
    let output = scratch.run(&format!("eval {rule} --json --scope scope --data data {flag} {}", arguments(case)));
    match case["error"].as_array() {
        Some(kinds) => {
            let kind = &output.json()["error"]["kind"];
            assert!(
                output.status == 1 && kind.is_string() && (kinds.is_empty() || kinds.contains(kind)),
                "{name}: {output:?}"
            );
        }
        None => assert_eq!((output.status, &output.json()[wanted]), (0, &case[wanted]), "{name}: {output:?}"),
    }
}

#[test]
fn rules_from_source() {
    cases(include_str!("../cases/rules.jsonl")).iter().for_each(|case| check_rule(case, false));
}

#[test]
fn rules_packaged() {
    cases(include_str!("../cases/rules.jsonl")).iter().for_each(|case| check_rule(case, true));
}

#[test]
fn rego_answers_as_opa_does() {
    cases(include_str!("../cases/rego.jsonl")).iter().for_each(|case| check_rule(case, false));
}

/// Each case is a few files and one command, with every outcome that is right.
fn check_commands(cases: &str) {
    for case in more_than(20, cases) {
        let scratch = if case["npm"] == true { Scratch::new().with_npm_packages() } else { Scratch::new() };
        for (name, content) in case["files"].as_object().unwrap() {
            match content["base64"].as_str() {
                Some(bytes) => std::fs::write(scratch.path(name), BASE64_STANDARD.decode(bytes).unwrap()).unwrap(),
                None => _ = scratch.write(name, content.as_str().unwrap()),
            }
        }
        let output = scratch.run(&Vec::from_iter(items(&case["argv"]).filter_map(Value::as_str)).join(" "));
        let names = |text: &Value| [&output.out, &output.err].iter().any(|said| said.contains(text.as_str().unwrap()));
        let is_right = |(kind, right): (&String, &Value)| match kind.as_str() {
            "refused" => output.status != 0 && items(right).any(names),
            "out" => output.status == 0 && output.json() == *right,
            "varied" => output.status == 0 && HashSet::<&str>::from_iter(output.out.lines()).len() > 1,
            _ => output.status == 0,
        };
        assert!(case["right"].as_object().unwrap().iter().any(is_right), "{}: {output:?}", case["name"]);
    }
}

#[test]
fn commands_give_the_right_answer_or_refuse() {
    check_commands(include_str!("../cases/commands.jsonl"));
}

#[test]
fn tables_give_the_right_answer_or_refuse() {
    check_commands(include_str!("../cases/tables.jsonl"));
}

/// Each request by subject, and each answer that a plugin got under `answers`.
type Heard = Arc<Mutex<Vec<(String, Value)>>>;

async fn play_service(client: Client, message: Message, reply: Value, heard: Heard) {
    heard.lock().unwrap().push((message.subject.to_string(), serde_json::from_slice(&message.payload).unwrap()));
    let text = reply["text"].as_str().map_or_else(|| reply["json"].to_string(), str::to_owned);
    client.publish(message.reply.unwrap(), text.into()).await.unwrap();
}

async fn play_plugin(client: Client, message: Message, script: Value, heard: Heard) {
    client.publish(message.reply.unwrap(), r#"{"jobId": "job"}"#.into()).await.unwrap();
    for step in items(&script) {
        let command = step[0].as_str().unwrap();
        let payload = step[1].as_str().map_or_else(|| step[1].to_string(), str::to_owned);
        let reply = client.request(format!("inflow.cpu.p1.job.{command}"), payload.into()).await.unwrap();
        if command.contains('/') {
            heard.lock().unwrap().push(("answers".into(), serde_json::from_slice(&reply.payload).unwrap()));
        }
    }
}

async fn check_flow(case: &Value, mocked: bool) {
    let name = &case["name"];
    let expected = &case["expect"];
    let scratch = Scratch::new();
    let heard = Heard::default();
    scratch.write("flow.json", &case["flow"]).write("context.json", &case["context"]);
    let mut arguments = format!("--start start --context context.json {}", arguments(case));
    for (index, flow) in items(&case["flows"]).enumerate() {
        scratch.write(&format!("{index}.json"), flow);
        arguments += &format!(" --flow {index}.json");
    }
    let nats = (!mocked && (case["services"].is_object() || case["plugins"].is_object())).then(Nats::start);
    if let Some(nats) = &nats {
        let client = nats.client().await;
        for (subject, reply) in case["services"].as_object().into_iter().flatten() {
            let reply = reply.clone();
            let heard = heard.clone();
            answer(&client, subject, move |client, message| {
                play_service(client, message, reply.clone(), heard.clone())
            })
            .await;
        }
        for (subject, script) in case["plugins"].as_object().into_iter().flatten() {
            let script = script.clone();
            let heard = heard.clone();
            answer(&client, subject, move |client, message| {
                play_plugin(client, message, script.clone(), heard.clone())
            })
            .await;
        }
        arguments += &format!(" --nats {}", nats.url);
    } else if mocked {
        scratch.write("mocks.json", json!({"services": case["services"], "plugins": case["plugins"]}));
        arguments += " --mock mocks.json";
    }

    let (output, events) = scratch.run_flow(&arguments).await;
    let actual = json!([events.status(), events.entered(), events.exited(), events.failed(), output.json()]);
    assert_eq!(
        actual,
        json!([expected["status"], expected["ran"], expected["ran"], expected["failed"], expected["context"]]),
        "{name}"
    );
    assert_eq!(
        output.status,
        i32::from(expected["status"] != "completed" || expected["failed"] != json!([])),
        "{name}"
    );
    assert!(events.0.iter().enumerate().all(|(seq, event)| event["seq"] == seq), "{name}");
    if nats.is_some() {
        let heard = heard.lock().unwrap();
        let on =
            |subject: &str| heard.iter().filter(|(own, _)| own == subject).map(|(_, body)| body).collect::<Vec<_>>();
        assert_eq!(on("answers"), items(&expected["answers"]).collect::<Vec<_>>(), "{name}");
        for (subject, bodies) in expected["requests"].as_object().into_iter().flatten() {
            let fields = |body: &Value| {
                Value::from_iter(
                    bodies[0].as_object().unwrap().keys().map(|field| (field.clone(), body[field].clone())),
                )
            };
            assert_eq!(&Value::from_iter(on(subject).into_iter().map(fields)), bodies, "{name}");
        }
    }
}

#[tokio::test]
async fn flows_against_nats() {
    for case in cases(include_str!("../cases/flows.jsonl")) {
        check_flow(&case, false).await;
    }
}

#[tokio::test]
async fn flows_against_mocks() {
    for case in cases(include_str!("../cases/flows.jsonl")) {
        check_flow(&case, true).await;
    }
}
