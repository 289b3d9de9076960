use std::time::Duration;

use async_nats::Client;
use pointsman::document::{Document as Flow, Node, Plan, Plugin as Call};
use pointsman::nats::{Action, Connections, Job, Plugin, Server, Service};
use pointsman::{Error, LoadedFlow, Reply};
use serde_json::{Value, json};

use crate::support::{Nats, Process, Scratch, answer, eventually, listen, next};

#[tokio::test]
async fn a_plugin_on_the_makers_sdk_uses_every_command() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let _plugin = nats.python("sdk_plugin.py");
    let client = nats.client().await;
    let mut concluded = listen(&client, "test.concluded").await;
    let job = |id, action| {
        Node::plugin(id, Call::new("sdk", action).body(json!({"raw": "{{$.rate}}"}))).title("Printer").scope("$.order")
    };
    scratch.write("context.json", json!({"rate": 3, "order": {"id": 7}})).write_flow([
        job("all", "do.everything").on("yes", "fail").on("no", "never"),
        job("fail", "fail").on("yes", "never").on("_exception", "jam"),
        job("jam", "jam").key("jam").on("no", "never").on("_exception", "end"),
        Node::void("never"),
        Node::void("end"),
    ]);
    let arguments =
        format!("--nats {} --context context.json --save-header header.json --request-timeout 100s", nats.url);
    let (output, events) = scratch.run_flow(&arguments).await;
    let saved = json!({"op": {"id": 7}, "origin": "plugin:Printer"});
    let report = json!({"body": {"raw": "{{$.rate}}"}, "registry": [], "scope": {"id": 7}, "rate": 3, "saved": saved});
    assert_eq!(
        output.json(),
        json!({"rate": 3, "audit": {"entry": {"by": "sdk"}}, "order": {"id": 7, "report": {"sdk": report}, "jam": {"tray": 2}}})
    );
    assert_eq!((events.entered(), events.failed()), (vec!["all", "end", "fail", "jam"], vec!["fail", "jam"]));
    assert!(events.0.iter().any(|event| event["src"] == "plugin:Printer" && event["detail"]["percent"] == 40));
    assert_eq!(
        [next(&mut concluded).await, next(&mut concluded).await, next(&mut concluded).await],
        ["done", "failure", "failure"]
    );

    let (again, _) = scratch.run_flow(&format!("{arguments} --header header.json")).await;
    assert_eq!(again.json()["order"]["report"]["sdk"]["registry"], json!(["doneAt", "jobId"]));
    assert_eq!(
        pointsman::nats::declared_tags(&client, "sdk", "do.everything").await,
        Ok(Some(vec!["yes".into(), "no".into()]))
    );
}

#[tokio::test]
async fn two_hosts_run_many_jobs_on_one_action_and_never_answer_each_others() {
    let nats = Nats::start();
    let all_started = std::sync::Arc::new(tokio::sync::Barrier::new(100));
    let echo = move |job: Job| {
        let all_started = all_started.clone();
        async move {
            all_started.wait().await;
            job.done(json!([job.get("$.host").await?, job.body])).await
        }
    };
    let _plugin = Plugin::new("p").action(Action::new("echo"), echo).start(&nats.client().await).await.unwrap();
    let host = async |name: &str| {
        let jobs: Vec<_> = (0..50)
            .map(|n| Node::plugin(&n.to_string(), Call::new("p", "echo").body(n.into())).key(&n.to_string()))
            .collect();
        let scratch = Scratch::new();
        let start = jobs.iter().fold(Node::void("s"), |start, job| start.to(&job.uuid));
        scratch.write("context.json", json!({"host": name})).write_flow([start].into_iter().chain(jobs));
        let context =
            scratch.run_flow(&format!("--nats {} --context context.json", nats.url)).await.0.expect(0, &[]).json();
        (0..50).for_each(|n| assert_eq!(context[n.to_string()], json!([name, n])));
    };
    tokio::join!(host("one"), host("two"));
}

#[tokio::test]
async fn a_rust_plugin_has_every_command_and_its_discovery_subjects() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let _service =
        Service::new("db", "db.save").unwrap().start(&client, async |request| Reply::value(request.op)).await.unwrap();
    let plugin = Plugin::new("p").intro("P", "us", "1");
    let plugin = plugin.action(Action::new("work").form(&json!({"type": "object"})), async |job: Job| {
        job.commit("$this.saved", job.call_service("db.save", json!(1), json!({"n": "{{$.n}}"})).await?).await?;
        job.done_at("a.b", job.scope().await?["n"].clone()).await
    });
    let plugin = plugin
        .action(Action::new("break"), async |job: Job| job.next_tags(&["approve"]).await.and(Err(Error::new("broke"))));
    let _plugin =
        plugin.action(Action::new("halt"), async |job: Job| job.stop_run().await).start(&client).await.unwrap();
    let job = |id| Node::plugin(id, Call::new("p", id));
    let nodes = [
        job("work").to("break"),
        job("break").on("approve", "never").on("_exception", "halt"),
        job("halt").to("never"),
        Node::void("never"),
    ];
    let (output, events) = scratch
        .write("n.json", r#"{"n": 2}"#)
        .write_flow(nodes)
        .run_flow(&format!("--nats {} --context n.json", nats.url))
        .await;
    assert_eq!(output.json(), json!({"n": 2, "saved": {"n": 2}, "a": {"b": 2}}));
    assert_eq!(
        (events.entered(), events.failed(), events.status()),
        (vec!["break", "halt", "work"], vec!["break"], &json!("stopped"))
    );
    for (subject, words) in [
        ("@intro", "\"author\":\"us\""),
        ("@settings", "{}"),
        ("@actions", "\"method\":\"halt\""),
        ("work.@form", "object"),
    ] {
        let reply = client.request(format!("inflow.v1.p.{subject}"), "".into()).await.unwrap();
        assert!(String::from_utf8_lossy(&reply.payload).contains(words), "{subject}");
    }
}

/// A plugin whose job id is the action's name, and whose commands come before its answer, unawaited.
async fn hasty(client: &Client, action: &'static str, commands: Vec<(&'static str, &'static str)>) {
    answer(client, &format!("inflow.cpu.p.{action}"), move |client, message| {
        let commands = commands.clone();
        async move {
            for (command, payload) in commands {
                client.publish(format!("inflow.cpu.p.{action}.{command}"), payload.into()).await.unwrap();
            }
            for _twice in 0..2 {
                client
                    .publish(message.reply.clone().unwrap(), json!({"jobId": action}).to_string().into())
                    .await
                    .unwrap();
            }
        }
    })
    .await;
}

#[tokio::test]
async fn a_bad_plugin_fails_its_own_node_and_leaves_nothing_behind() {
    const DONE: (&str, &str) = ("progress", r#"{"progress": 100}"#);
    let nats = Nats::start();
    let client = nats.client().await;
    hasty(&client, "early", vec![("next_tags", "fine"), DONE, DONE]).await;
    hasty(&client, "vanishes", vec![("next_tags", "approve")]).await;
    hasty(&client, "garbage", vec![("next_tags", "approve"), ("progress", "{oops")]).await;
    hasty(&client, "floods", vec![("context/current", ""); 3_000]).await;
    hasty(&client, "reserved", vec![("request/svc.inflow.req.flow", "{}")]).await;
    hasty(&client, "unanswered", vec![("request/svc.nobody", "{}")]).await;
    answer(&client, "inflow.cpu.p.refuses", async |client, message| {
        client.publish(message.reply.unwrap(), "busy".into()).await.unwrap()
    })
    .await;
    let mut signals = listen(&client, "inflow.plugin.p.proc").await;

    let connections = Connections::open(Server::new(&nats.url)).await.unwrap();
    let sandbox = pointsman::Sandbox::new().unwrap();
    let tasks = || tokio::runtime::Handle::current().metrics().num_alive_tasks();
    let tasks_before = tasks();
    for (action, cause, conclusion) in [
        ("early", "", "done"),
        ("vanishes", "sent nothing for", "long_time_without_command"),
        ("garbage", "`progress` is refused: its payload is malformed", "bad_request"),
        ("floods", "more than 1500 commands", "anomaly_request"),
        ("reserved", "are reserved", "bad_request"),
        ("unanswered", "`nobody`: no responders", "failure"),
        ("refuses", "refused the job: busy", "bad_request"),
        ("not.there", "no responders", "plugin_not_responded"),
    ] {
        let job = Node::plugin("p", Call::new("p", action).idle(Duration::from_millis(300))).on("approve", "approve");
        let plan = Plan::new([Flow::new("f").node(job).node(Node::void("approve"))]).unwrap();
        let flow = LoadedFlow::load(plan, &sandbox, &mut |_, _| unreachable!()).unwrap();
        let live = flow.start(json!({}), pointsman::fresh_settings()).unwrap().live(&connections);
        let run = live.finish(|event| assert_ne!(event.node, "approve", "{action}")).await.unwrap();
        let error = run.errors().first().map_or("", |error| error["msg"].as_str().unwrap());
        assert!(error.contains(cause) && error.is_empty() == cause.is_empty(), "{action}: {error}");
        assert_eq!(next(&mut signals).await.parse::<Value>().unwrap()["conclusion"], conclusion, "{action}");
    }
    eventually("the host's tasks end", async || tasks() <= tasks_before).await;
    let probe = client.request("inflow.cpu.p.job.progress", "".into()).await;
    assert_eq!(probe.unwrap_err().kind(), async_nats::RequestErrorKind::NoResponders, "the host still listens");
}

#[tokio::test]
async fn ctrl_c_stops_the_run_cleanly_and_tells_the_plugin() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    hasty(
        &client,
        "slow",
        vec![("commit", r#"{"commit_on": "$.half", "details": 1}"#), ("progress", r#"{"progress": 50}"#)],
    )
    .await;
    let mut signals = listen(&client, "inflow.plugin.p.proc").await;
    scratch.write("events.jsonl", "").write_flow([Node::plugin("p", Call::new("p", "slow"))]);
    let mut command = scratch.command(&format!("run flow.json -q --events events.jsonl --nats {}", nats.url));
    let mut host = Process(command.stdout(std::fs::File::create(scratch.path("out")).unwrap()).spawn().unwrap());
    eventually("the job is under way", async || scratch.read("events.jsonl").contains("percent")).await;
    host.signal("INT");
    assert_eq!(next(&mut signals).await, r#"{"conclusion":"flow_stop_by_user","jobId":"slow"}"#);
    assert_eq!(host.0.wait().unwrap().code(), Some(1));
    assert_eq!((scratch.events().status(), scratch.events().exited()), (&json!("stopped"), vec!["p"]));
    assert_eq!(scratch.read("out").parse::<Value>().unwrap(), json!({"half": 1}));
}
