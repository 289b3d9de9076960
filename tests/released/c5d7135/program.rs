//! A program written against c5d7135. It is frozen: every later release must build and run it as it is.
#![allow(clippy::unwrap_used, clippy::expect_used, deprecated, reason = "a frozen test")]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use pointsman_flow::run::Status;
use pointsman_flow::{EventKind, Extrinsic, Flow, JsonPath, Logic, Node, Plan, Plugin as PluginNode};
use pointsman_hooks::{Canvas, Checker, Compiler, Drawing, Palette, Severity};
use pointsman_nats::host::{Config, Host, Publisher};
use pointsman_nats::{Action, Connections, Job, LoadedFlow, Mocks, Plugin, Reply, Request, Server, Service};
use pointsman_sandbox::testing::{self, RuleSuite, Suite};
use pointsman_sandbox::{
    Call, Ceilings, Context, ErrorKind, Field, FieldType, Language, Limits, Lookup, Manifest, Options, Package,
    PublicKey, Rule, Sandbox, SecretKey, Source, parse_instant,
};
use serde_json::{Value, json};

const GATE: &str = "input.total > data.limit ? 'review' : 'ship'";
const ORDER: &str = r#"{"total": 900}"#;
const LIMITS: &str = r#"{"limit": 500}"#;

fn no_packages(_flow: &str, name: &str) -> Result<Rule, String> {
    Err(format!("no `{name}`"))
}

struct Answer;

impl Context for Answer {
    fn get(&self, _path: &str) -> Lookup {
        Lookup::Found { json: "42".to_owned(), steps: 1 }
    }
}

#[test]
fn rules_load_and_answer() {
    let mut options = Options::default();
    options.limits = Limits::default();
    options.limits.fuel = Some(5_000_000);
    options.on_compile = |_note| {};
    let sandbox = Sandbox::with_options(options).unwrap();
    assert_eq!(sandbox.limits().fuel, Some(5_000_000));

    let call = Call::new(ORDER).data(LIMITS).seed(7).instant(parse_instant("2030-01-02T03:04:05Z").unwrap());
    let gate = sandbox.load(&Source::javascript(GATE)).unwrap();
    let evaluation = gate.tags(&call);
    assert!(evaluation.fuel > 0 && evaluation.memory > 0 && evaluation.logs.is_empty());
    assert_eq!(evaluation.outcome.unwrap(), ["review"]);
    assert_eq!(gate.possible_tags().unwrap(), ["review", "ship"]);
    assert!(gate.digest().starts_with("sha256:"));

    let policy = Source::new(Language::Rego, "gate.rego", "package gate\nnext := data.lib.over")
        .module("lib.rego", "package lib\nover := input.total - data.limit")
        .result("next")
        .strict(true);
    assert_eq!((policy.language(), policy.modules().count()), (Language::Rego, 2));
    let evaluation = sandbox.load(&policy).unwrap().value(&call.clone().coverage());
    assert!(evaluation.coverage.iter().any(|line| (line.module, line.line, line.reached) == (1, 2, true)));
    assert_eq!(evaluation.outcome.unwrap().as_deref(), Some("400"));

    let asks = sandbox.load(&Source::javascript("_get('$.a')")).unwrap();
    assert_eq!(asks.value(&call.clone().context(Arc::new(Answer))).outcome.unwrap().as_deref(), Some("42"));

    let mut ceilings = Ceilings::default();
    ceilings.fuel = Some(10);
    assert_eq!(gate.tags(&call.ceilings(ceilings)).outcome.unwrap_err().kind, ErrorKind::Fuel);
    let error = sandbox.load(&Source::rego("tags := nope(1)")).unwrap_err();
    let place = error.place.unwrap();
    assert_eq!((error.kind, place.file.as_str(), place.line, place.column), (ErrorKind::Compile, "rule.rego", 1, 9));
}

#[test]
fn packages_are_built_signed_and_tested() {
    let sandbox = Sandbox::new().unwrap();
    let mut manifest = Manifest::new("gate", "1.0.0");
    manifest.tags = Some(vec!["review".to_owned(), "ship".to_owned()]);
    manifest.fields.push(Field::new("limit", FieldType::Number));
    let unsigned = sandbox.package(&Source::javascript(GATE), &manifest).unwrap();
    let key = SecretKey::from_pem(&SecretKey::generate().unwrap().to_pem().unwrap()).unwrap();
    let public: PublicKey = key.public().to_pem().unwrap().parse().unwrap();
    let signed = Package::read(&unsigned).unwrap().signed(&key).unwrap();

    let package = Package::read(&signed).unwrap();
    package.check_trust(&[public]).unwrap();
    assert_eq!(package.signer().unwrap(), Some(public));
    assert_eq!(package.manifest().unwrap().name, "gate");
    assert!(package.imports().is_empty() && package.source().is_some());
    assert_eq!(sandbox.load_package(&signed).unwrap().digest(), package.digest());

    let folder = tempfile::tempdir().unwrap();
    let (rule, tests) = (folder.path().join("gate.wasm"), folder.path().join("gate.test.yaml"));
    std::fs::write(&rule, &signed).unwrap();
    std::fs::write(&tests, format!("cases: [{{name: large, scope: {ORDER}, data: {LIMITS}, tags: [review]}}]"))
        .unwrap();
    assert!(sandbox.load_file(&rule).unwrap().manifest().is_some());
    testing::check(&tests).unwrap();
    let suite = RuleSuite::load(&tests, &sandbox).unwrap();
    assert_eq!(suite.cases(), ["large"]);
    assert!(suite.run(0).mismatches.is_empty());
}

fn orders() -> Flow {
    Flow::new("orders")
        .node(Node::contract("gate", Logic::javascript(GATE).data("limit", 500)).scope("$.order").on("review", "risk"))
        .node(Node::extrinsic("risk", Extrinsic::new("svc.risk")).key("risk").on("low", "reserve"))
        .node(Node::plugin("reserve", PluginNode::new("warehouse", "reserve")).key("stock").to("sum"))
        .node(Node::code("sum", Logic::rego("sum := input.risk.score + 1").result("sum")).key("sum"))
}

#[test]
fn flows_are_compiled_checked_drawn_and_mocked() {
    let sandbox = Sandbox::new().unwrap();
    let compiler = Compiler::new(Palette::built_in().unwrap())
        .hook("notify", |node| Ok(Node::extrinsic(&node.id, Extrinsic::new("svc.notify")).key("sent")));
    let canvas = Canvas::parse(r#"{"nodes": [{"id": "n", "type": "notify", "data": {}}], "edges": []}"#).unwrap();
    let flows = [compiler.compile(&canvas.or_id("notes")).unwrap()];
    assert_eq!(Flow::parse(&json!(flows[0]).to_string()).unwrap().uuid, "notes");
    let findings = Checker::new(&flows).check(&sandbox, &mut no_packages);
    assert!(findings.iter().all(|finding| finding.level != Severity::Error));
    assert!(Drawing::of_flows(&flows).mermaid().contains("flowchart"));

    let flow = LoadedFlow::new(Plan::new(flows).unwrap(), &sandbox, &mut no_packages).unwrap();
    let mocks = Mocks::parse(r#"{"services": {"svc.notify": {"json": {"id": 3}}}}"#).unwrap();
    let mut events = Vec::new();
    let ready = flow.start(json!({}), pointsman_nats::fresh_settings()).unwrap();
    let run = ready.with_mocks(&mocks, |event| events.push(event));
    assert_eq!(run.status(), Some(Status::Completed));
    assert_eq!(JsonPath::parse("$.sent.id").unwrap().find(run.context()), Some(&json!(3)));
    assert_eq!(events[0].kind, EventKind::Start);
}

struct NatsServer(Child);

impl Drop for NatsServer {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

fn start_nats(store: &Path) -> (NatsServer, Server) {
    let mut command = Command::new("nats-server");
    command.args(["-a", "127.0.0.1", "-p", "-1", "-js", "-sd"]).arg(store).stderr(Stdio::piped());
    let mut process = NatsServer(command.spawn().expect("nats-server is on PATH"));
    let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map_while(Result::ok);
    let address = lines.find_map(|line| Some(line.split_once("client connections on ")?.1.to_owned())).unwrap();
    std::thread::spawn(move || lines.count());
    (process, Server::new(&format!("nats://{address}")))
}

#[tokio::test(flavor = "multi_thread")]
async fn services_plugins_and_a_host_talk_over_nats() {
    let store = tempfile::tempdir().unwrap();
    let (_process, server) = start_nats(store.path());
    let client = server.connect().await.unwrap();
    let score = async |_: Request| Reply::route(["low"]).with(json!({"score": 3}));
    let _service = Service::new("risk", "svc.risk").unwrap().start(&client, score).await.unwrap();
    let reserve = async |job: Job| job.done(json!({"items": 2})).await;
    let _plugin = Plugin::new("warehouse").action(Action::new("reserve"), reserve).start(&client).await.unwrap();

    let sandbox = Sandbox::new().unwrap();
    let connections = Connections::open(server.clone()).await.unwrap();
    let flow = LoadedFlow::new(Plan::new([orders()]).unwrap(), &sandbox, &mut no_packages).unwrap();
    let ready = flow.start(json!({"order": {"total": 900}}), pointsman_nats::fresh_settings()).unwrap();
    let run = ready.live(&connections).finish(|_event| {}).await.unwrap();
    assert_eq!([&run.context()["stock"]["items"], &run.context()["sum"]], [2, 4]);

    Publisher::new(&client, None).push_source("gate", Some("1.0.0"), Source::javascript(GATE)).await.unwrap();
    let host = Host::start(&server, connections, sandbox, Config::default()).await.unwrap();
    let question = format!(r#"{{"data": {ORDER}, "op": {LIMITS}}}"#);
    let request = async_nats::Request::new().payload(question.into()).timeout(Some(Duration::from_secs(120)));
    let reply = client.send_request("pointsman.rule.gate", request).await.unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&reply.payload).unwrap()["_next_filter"], json!(["review"]));
    host.drain(Duration::from_secs(1)).await;
}

fn pointsman(folder: &Path, arguments: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pointsman"));
    let output = command.args(arguments.split(' ')).current_dir(folder).stdin(Stdio::null()).output().unwrap();
    (output.status.code(), String::from_utf8(output.stdout).unwrap())
}

#[test]
fn every_command_still_has_every_flag() {
    for line in include_str!("flags.txt").lines() {
        let (command, flags) = line.split_once(':').unwrap();
        let (status, help) = pointsman(Path::new("."), &format!("{command} --help"));
        assert_eq!(status, Some(0), "{command}");
        let words: Vec<_> = help.split(|sign: char| !sign.is_ascii_alphanumeric() && sign != '-').collect();
        for flag in flags.split_whitespace() {
            assert!(words.contains(&flag), "`{command}` has lost `{flag}`");
        }
    }
}

#[test]
fn commands_give_the_same_output_and_status() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("order.json"), ORDER).unwrap();
    std::fs::write(folder.path().join("limits.json"), LIMITS).unwrap();
    for (arguments, status, output) in [
        ("init", 0, ""),
        ("eval gate.js --scope order.json --data limits.json", 0, "[\"review\"]\n"),
        ("eval gate.js --each order.json --data limits.json --jobs 2 --json", 0, "{\"tags\":[\"review\"],\"fuel\":"),
        ("eval customer.rego --result data.customer.tags --strict --value", 0, "[\"unknown\"]\n"),
        ("eval gate.js --fuel 10 --json", 1, "{\"error\":{\"kind\":\"fuel\""),
        ("eval missing.js", 2, ""),
        ("keygen -o team.key", 0, "ed25519:"),
        ("build customer.rego -o c.wasm --name c --version 1.0.0 --tags known,unknown --sign team.key", 0, ""),
        ("inspect c.wasm --json --trust team.key.pub", 0, "\"signature\":\"valid\""),
        ("eval c.wasm --trust team.key.pub", 0, "[\"unknown\"]\n"),
        ("test --junit report.xml", 0, "passed, 0 failed"),
        ("check flow.json", 0, ""),
        ("graph flow.json", 0, "flowchart"),
        ("run flow.json --context context.json --mock mocks.json --record runs.jsonl", 0, "\"score\""),
        ("explain runs.jsonl", 0, "Fraud risk"),
        ("replay runs.jsonl --json", 0, "\"same\": 1"),
        ("palette --json", 0, "op_gt"),
        ("completions bash", 0, "pointsman"),
    ] {
        let (actual_status, actual) = pointsman(folder.path(), arguments);
        assert!(actual_status == Some(status) && actual.contains(output), "{arguments}: {actual_status:?} {actual}");
    }
}
