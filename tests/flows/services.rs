use std::sync::Arc;
use std::time::Duration;

use pointsman::document::{Extrinsic, Logic, Node};
use pointsman::nats::{Server, Service};
use pointsman::{Reply, Request};
use serde_json::json;
use tokio::sync::{Barrier, Notify};

use crate::support::{Nats, Scratch, answer, eventually};

const PATIENT: Duration = Duration::from_secs(100);

fn ask(id: &str) -> Node {
    Node::extrinsic(id, Extrinsic::new(&format!("svc.{id}")).timeout(PATIENT)).key(id)
}

#[tokio::test]
async fn a_service_on_nats_py_routes_a_flow_and_gets_the_headers() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    let _service = nats.python("service.py");
    let decide =
        Node::extrinsic("d", Extrinsic::new("svc.decide").op("limit", "{{$.limit}}").timeout(PATIENT)).scope("$.order");
    scratch.write_flow([decide.on("review", "review").on("ship", "ship"), Node::void("review"), Node::void("ship")]);
    scratch.write("context.json", json!({"limit": 500, "order": {"total": 900}}));
    let (output, events) = scratch
        .run_flow(&format!("--nats {} --context context.json --meta tenant=a --meta flowId=mine", nats.url))
        .await;
    let headers = &output.json()["order"]["headers"];
    assert_eq!(events.entered(), ["d", "review"]);
    assert_eq!(json!([headers["tenant"], headers["flowId"], headers["pid"]]), json!(["a", "mine", events.0[0]["pid"]]));
    assert!(headers["Idempotency-Key"].is_string() && headers["contextId"].is_string());
}

#[tokio::test]
async fn branches_overlap_and_a_rust_service_gets_its_parameters() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    // Neither request is answered until both have come.
    let both = Arc::new(Barrier::new(2));
    let handler = move |request: Request| {
        let both = both.clone();
        async move {
            both.wait().await;
            Reply::value(json!({"name": request.parameter("NAME"), "on": request.recv_subject(), "_cmd": "stop"}))
        }
    };
    let client = Server::new(&nats.url).connect().await.unwrap();
    let _service = Service::new("any", "svc.{NAME}").unwrap().queue_group("q").start(&client, handler).await.unwrap();
    scratch.write_flow([
        Node::void("s").to("a").to("b"),
        ask("a").to("j"),
        ask("b").to("j"),
        Node::void("j").depends(["a", "b"]),
    ]);
    let (output, events) = scratch.run_flow(&format!("--nats {}", nats.url)).await;
    assert_eq!(output.json(), json!({"a": {"name": "a", "on": "svc.a"}, "b": {"name": "b", "on": "svc.b"}}));
    assert_eq!(events.entered(), ["a", "b", "j"]);
}

#[tokio::test]
async fn a_bad_service_fails_its_own_node_with_a_named_cause() {
    let nats = Nats::with_config("max_payload: 4096");
    let scratch = Scratch::new();
    let client = nats.client().await;
    answer(&client, "svc.silent", async |_, _| ()).await;
    answer(&client, "svc.binary", async |client, message| {
        client.publish(message.reply.unwrap(), vec![0xff].into()).await.unwrap()
    })
    .await;
    answer(&client, "svc.twice", async |client, message| {
        for text in ["1", "2"] {
            client.publish(message.reply.clone().unwrap(), text.into()).await.unwrap();
        }
    })
    .await;
    let _panics =
        Service::new("p", "svc.panics").unwrap().start(&client, async |_| panic!("on purpose")).await.unwrap();
    let silent = Node::extrinsic("silent", Extrinsic::new("svc.silent").timeout(Duration::from_millis(200)));
    let large = Node::extrinsic("large", Extrinsic::new("svc.twice").op("padding", "x".repeat(2_000)));
    let forbidden = Node::extrinsic("forbidden", Extrinsic::new("other.subject"));
    let bad = [silent, large, forbidden, ask("absent"), ask("binary"), ask("panics")]
        .map(|node| node.on("approve", "approve"));
    let start = bad.iter().fold(Node::void("s").to("twice"), |start, node| start.to(&node.uuid));
    scratch.write_flow([start, ask("twice"), Node::void("approve")].into_iter().chain(bad));
    let (output, events) = scratch.run_flow(&format!("--nats {} --allow-subject svc.>", nats.url)).await;
    for (node, cause) in [
        ("silent", "`svc.silent`: timeout"),
        ("absent", "`svc.absent`: no responders"),
        ("large", "`max_payload` is 4096"),
        ("binary", "not UTF-8"),
        ("panics", "failed: the handler panicked (code 500)"),
        ("forbidden", "--allow-subject"),
    ] {
        assert!(events.error_of(node).contains(cause), "{node}: {}", events.error_of(node));
    }
    assert!(!events.entered().contains(&"approve"));
    assert_eq!((output.status, events.status(), &output.json()["twice"]), (1, &json!("failed"), &json!(1)));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_rides_out_a_restart_of_the_server() {
    let mut nats = Nats::start();
    let scratch = Scratch::new();
    let client = nats.client().await;
    let asked = Arc::new(Notify::new());
    let tell = asked.clone();
    answer(&client, "svc.poll", move |_, _| {
        tell.notify_one();
        async {}
    })
    .await;
    let poll = Node::extrinsic("poll", Extrinsic::new("svc.poll").timeout(Duration::from_millis(300)))
        .on("_exception", "pause")
        .on("up", "done");
    let pause = Node::code("pause", Logic::javascript("for (let n = 0; n < 1e5; n++); ({})")).to("poll");
    scratch.write_flow([poll, pause, Node::void("done")]);
    let arguments = format!("--nats {} --start poll --node-limit 20000 --max-run-fuel 999999999999 -q", nats.url);
    let restart = async {
        asked.notified().await;
        nats.restart();
        let service =
            Service::new("poll", "svc.poll").unwrap().start(&nats.client().await, async |_| Reply::route(["up"])).await;
        eventually("the run ends", async || scratch.read("events.jsonl").contains("proc.finish")).await;
        service
    };
    let ((_, events), _service) = tokio::join!(scratch.run_flow(&arguments), restart);
    assert!(events.entered().contains(&"done") && events.failed().contains(&"poll"));
}
