//! A flow's file that names a rule's source where it could name a package.

use pointsman::document::{Logic, Node};
use serde_json::json;

use crate::support::{Host, Nats, Scratch, ask, eventually};

fn flow_of(scratch: &Scratch, rule: &str) {
    scratch.write_flow([Node::contract("check", Logic::package(rule)).key("tags")]);
}

#[test]
fn editing_a_starters_rule_changes_the_next_run_and_replays() {
    for (flag, rule) in [("", "gate.js"), ("--typescript", "gate.ts")] {
        let scratch = Scratch::new();
        let run = "run flow.json --context context.json --mock mocks.json --record runs.jsonl";
        scratch.run(&format!("init {flag}")).expect(0, &[]);
        assert!(scratch.run(run).expect(0, &[]).json()["order"]["risk"].is_object());
        scratch.write(rule, scratch.read(rule).replace(" > ", " < "));
        scratch.run("replay runs.jsonl").expect(0, &[]);
        scratch.run(&format!("replay runs.jsonl --with {rule}")).expect(1, &["gate"]);
        assert!(scratch.run(run).expect(0, &[]).json()["order"]["risk"].is_null());
    }
}

#[test]
fn check_knows_a_modules_tags_and_a_record_keeps_its_imports() {
    let scratch = Scratch::new();
    scratch.write("limit.json", "5").write("context.json", r#"{"n": 9}"#);
    let rule = "import limit from './limit.json'; enum Tag { Over = 'over' }
                export default (scope: { n: number }) => (scope.n > limit ? Tag.Over : ('under' as const))";
    scratch.write("size.ts", rule);
    scratch.write_flow([
        Node::contract("check", Logic::package("size.ts")).on("ovre", "end").on("under", "end"),
        Node::void("end"),
    ]);
    scratch.run("check flow.json --strict").expect(1, &["edge-never-fires", "did you mean `over`?"]);

    flow_of(&scratch, "size.ts");
    scratch.run("run flow.json --context context.json --record runs.jsonl").expect(0, &["over"]);
    scratch.write("limit.json", "50").run("replay runs.jsonl").expect(0, &[]);
    scratch.run("replay runs.jsonl --with size.ts").expect(0, &[r#""over" → "under""#]);
}

#[tokio::test]
async fn a_pushed_flow_takes_its_sources_along_and_a_registrys_name_stays_one() {
    let nats = Nats::with_jetstream();
    let scratch = Scratch::new();
    let _host = Host::start(&scratch, &format!("--nats {}", nats.url));
    let client = nats.client().await;
    let push = |what: &str| scratch.run(&format!("push {what} --nats {}", nats.url)).expect(0, &[]);
    scratch
        .write("tag.json", r#""from a file""#)
        .write("team.ts", "import tag from './tag.json'; export default () => tag");
    flow_of(&scratch, "team.ts");
    push("flow.json");
    std::fs::remove_file(scratch.path("team.ts")).unwrap();
    assert_eq!(ask(&client, "flow.main", "{}").await["context"]["tags"], json!(["from a file"]));
    scratch.run(&format!("run main --nats {}", nats.url)).expect(0, &["from a file"]);

    scratch.write("other.js", "'from the registry'");
    push("other.js --name team.ts");
    push("flow.json");
    assert_eq!(ask(&client, "flow.main", "{}").await["context"]["tags"], json!(["from the registry"]));
}

#[tokio::test]
async fn a_host_follows_edits_to_a_source_that_a_flows_file_names() {
    let nats = Nats::start();
    let scratch = Scratch::new();
    flow_of(scratch.write("gate.ts", "export default (): string => 'first'"), "gate.ts");
    let _host = Host::start(&scratch, &format!("--nats {} --flows .", nats.url));
    let client = nats.client().await;
    let gives = async |tag: &str| ask(&client, "flow.main", "{}").await["context"]["tags"] == json!([tag]);
    assert!(gives("first").await);
    scratch.write("gate.ts", "export default (): string => 'the second'");
    eventually("the edit is served", async || gives("the second").await).await;
}
