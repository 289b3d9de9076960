//! Spans, as OpenTelemetry's own messages decode them.

use std::collections::BTreeSet;

use pointsman::document::{Extrinsic, Logic, Node};
use serde_json::{Value, json};

use crate::support::{
    Endpoint, Host, Nats, Process, SECRET, Scratch, answer, ask, eventually, free_port, reply, repository, venv, wait,
};

const TRACE: &str = "0af7651916cd43dd8448eb211c80319c";
const CALLER: &str = "b7ad6b7169203331";

struct Traced {
    host: Host,
    nats: Nats,
    service: Endpoint,
    _collector: Process,
    scratch: Scratch,
}

impl Traced {
    /// `variables` are the host's, without `OTEL_`, besides the collector's address.
    fn start(variables: &str) -> Self {
        let (nats, scratch, port) = (Nats::with_jetstream(), Scratch::new(), free_port());
        scratch
            .write("spans.jsonl", "")
            .write("tenants.toml", "version = 1\n[tenants.acme]\nallow-subject = ['svc.>']");
        let _collector = Process::ready(
            venv("python").arg(repository("tests/peers/collector.py")).arg(&port).current_dir(scratch.path("")),
        );
        let service =
            Endpoint::start(|asked| reply(if asked.line == "POST /bad" { 400 } else { 200 }, "", "\"private\""));
        let mut command = scratch.command(&format!(
            "serve --http 0 --nats {} --jwt-secret {SECRET} --tenants tenants.toml --on-finish app.done \
             --endpoint svc.bad={1}/bad --endpoint svc.good={1}/private --endpoint app.done={1}/done",
            nats.url, service.url
        ));
        command.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://127.0.0.1:{port}"));
        command.envs(
            variables
                .split_whitespace()
                .filter_map(|pair| pair.split_once('='))
                .map(|(name, value)| (format!("OTEL_{name}"), value)),
        );
        Self { host: Host::of(&scratch, &mut command), nats, service, _collector, scratch }
    }

    /// A host exports what is left as it drains.
    fn spans(&mut self) -> Vec<Value> {
        self.host.process.signal("TERM");
        assert!(self.host.process.0.wait().unwrap().success());
        self.scratch.read("spans.jsonl").lines().map(|line| line.parse().unwrap()).collect()
    }
}

fn call(id: &str) -> Node {
    Node::extrinsic(id, Extrinsic::new(&format!("svc.{id}"))).key(id)
}

/// The names from a span up to its root.
fn lineage(spans: &[Value], span: &Value) -> String {
    let parent = |span: &&Value| spans.iter().find(|other| other["id"] == span["parent"]);
    Vec::from_iter(std::iter::successors(Some(span), parent).map(|span| span["name"].as_str().unwrap())).join(" < ")
}

#[tokio::test]
async fn one_trace_leads_from_the_request_through_a_wait_to_each_call_and_has_no_data() {
    let mut traced =
        Traced::start("SERVICE_NAME=claims EXPORTER_OTLP_HEADERS=x-team=finance EXPORTER_OTLP_COMPRESSION=gzip");
    answer(&traced.nats.client().await, "svc.nats", async |client, request| {
        let parent = request.headers.unwrap().get("traceparent").unwrap().to_string();
        client.publish(request.reply.unwrap(), json!(parent).to_string().into()).await.unwrap();
    })
    .await;
    let acme = traced.host.tenant("acme");
    let throws = Node::code("rule", Logic::javascript("throw new Error(input.iban)")).on("_exception", "good");
    let ask = wait("ask", json!({"signal": "go"})).to("nats");
    acme.push_flow("acme.main", [throws, call("good").to("ask"), ask, call("nats").to("bad"), call("bad")]);
    let headers = [&format!("traceparent: 00-{TRACE}-{CALLER}-01"), "tracestate: shop=1", "Pointsman-Ref: private"];
    let submitted = acme.ask_with("POST flows/acme.main/runs", &headers, json!({"iban": "private"})).1;
    let pid = acme.waiting(&submitted).await;
    acme.must(&format!("POST runs/{pid}/signals/go"), json!({"note": "private"}));
    let (result, token) = (acme.result_of(&submitted).await, acme.token.clone());
    acme.get("history?ref=private");
    traced.service.hears(|asked| asked.line == "POST /done").await;
    traced.host.readiness();

    let all = traced.spans();
    assert!(
        all.iter().all(|span| span["service"] == "claims" && span["sent"] == json!(["/v1/traces", "finance", "gzip"]))
    );
    assert!(
        ["private", &token, &traced.service.url[7..], "readyz"]
            .iter()
            .all(|text| !json!(all).to_string().contains(text))
    );
    let spans = Vec::from_iter(all.into_iter().filter(|span| span["trace"] == TRACE));
    let describe =
        |span: &Value| format!("{}{}", if span["failed"] == true { "! " } else { "" }, lineage(&spans, span));
    let (request, run) = ("POST /v1/flows/{id}/runs", "run acme.main < POST /v1/flows/{id}/runs");
    let in_run = [
        "! node rule",
        "node good",
        "call svc.good < node good",
        "node ask",
        "node nats",
        "call svc.nats < node nats",
        "! node bad",
        "! call svc.bad < node bad",
    ];
    let others = [request.to_owned(), run.to_owned(), format!("! {run}"), format!("call app.done < {request}")];
    let wanted = BTreeSet::from_iter(in_run.map(|start| format!("{start} < {run}")).into_iter().chain(others));
    assert_eq!(BTreeSet::from_iter(spans.iter().map(describe)), wanted);

    let named = |name: &str| spans.iter().find(|span| span["name"] == name).unwrap();
    let header = |name: &str| format!("00-{TRACE}-{}-01", named(name)["id"].as_str().unwrap());
    assert_eq!([&named(request)["parent"], &named(request)["kind"]], [CALLER, "SPAN_KIND_SERVER"]);
    assert_eq!(named(request)["attributes"]["http.response.status_code"], 202);
    assert_eq!(named("run acme.main")["attributes"]["pointsman.pid"], pid);
    assert_eq!(result["context"]["nats"], header("call svc.nats"));
    for (asked, name) in traced.service.asked().iter().zip(["call svc.good", "call svc.bad", "call app.done"]) {
        assert_eq!([&asked.headers["traceparent"], &asked.headers["tracestate"]], [&header(name), "shop=1"]);
    }
    let [node, call] = ["node good", "call svc.good"].map(|name| [0, 1].map(|end| named(name)["times"][end].as_u64()));
    assert!([node[0], call[0], call[1], node[1]].is_sorted());
}

#[tokio::test]
async fn a_request_is_sampled_with_all_of_its_run_or_not_at_all() {
    let mut traced = Traced::start("TRACES_SAMPLER=parentbased_traceidratio TRACES_SAMPLER_ARG=0.25");
    let client = traced.nats.client().await;
    traced.host.tenant("").push_flow("main", [call("good")]);
    for _ in 0..200 {
        assert_eq!(ask(&client, "flow.main", "{}").await["status"], "completed");
    }
    let spans = traced.spans();
    let counts = ["pointsman.flow", "run main", "node good", "call svc.good"].map(|name| {
        spans.iter().filter(|span| span["name"] == name && lineage(&spans, span).ends_with("pointsman.flow")).count()
    });
    let sampled = traced.service.asked().iter().filter(|asked| asked.headers["traceparent"].ends_with("-01")).count();
    assert!(counts == [sampled; 4] && (10..100).contains(&sampled), "{counts:?} of {sampled}");
    assert_eq!(spans[0]["service"], "pointsman");
}

#[tokio::test]
async fn a_host_that_exports_nothing_serves_and_passes_its_callers_trace_on_as_it_is() {
    let parent = format!("00-{TRACE}-{CALLER}-01");
    for variables in
        ["SDK_DISABLED=true", "TRACES_EXPORTER=none", "EXPORTER_OTLP_ENDPOINT=", "EXPORTER_OTLP_PROTOCOL=grpc"]
    {
        let mut traced = Traced::start(variables);
        traced.host.tenant("").push_flow("main", [call("good")]);
        traced.host.tenant("").ask_with("POST flows/main", &[&format!("traceparent: {parent}")], json!({}));
        assert_eq!((&traced.service.asked()[0].headers["traceparent"].clone(), traced.spans().len()), (&parent, 0));
        assert_eq!(traced.scratch.read("host.log").contains("set it to `http/protobuf`"), variables.ends_with("grpc"));
    }
}

#[tokio::test]
async fn a_collector_that_is_down_is_logged_and_delays_nothing() {
    let hanging = Endpoint::writing(|_, _| Ok(()));
    let variables = "EXPORTER_OTLP_PROTOCOL=http/json BSP_SCHEDULE_DELAY=10 EXPORTER_OTLP_TIMEOUT=300";
    let mut traced = Traced::start(&format!("EXPORTER_OTLP_TRACES_ENDPOINT={}/in {variables}", hanging.url));
    traced.host.tenant("").push_js("gate", "1", "'yes'");
    let export = hanging.hears(|asked| asked.line == "POST /in").await.body;
    assert_eq!(export["resourceSpans"][0]["scopeSpans"][0]["spans"][0]["name"], "POST /v1/registry/{name}");
    assert_eq!(traced.host.tenant("").tag("gate"), "yes");
    eventually("the failure is counted", async || {
        traced.host.metric_if_shown("errors_total{kind=\"traces\"}").is_some()
    })
    .await;
    assert!(traced.spans().is_empty());
    assert_eq!(traced.scratch.read("host.log").matches("spans are not exported").count(), 1);
}
