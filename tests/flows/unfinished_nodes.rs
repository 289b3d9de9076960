//! Broken nodes that nobody has finished drawing.

use serde_json::{Value, json};

use crate::support::{Backend, Nats, Scratch};

/// A node, the words that it fails with, and whether the flow goes on past it.
fn broken_nodes() -> Vec<(Value, &'static str, bool)> {
    let code = |body: Value| json!({"type": "codeNodeType", "code": body});
    let goto =
        |flow: &str, node: &str| json!({"type": "gotoNodeType", "goto": {"from": {"flowId": flow, "nodeId": node}}});
    let package = |name: &str| json!({"type": "ruleNodeType", "contract": {"lang": "wasm", "logic_rule": name}});
    vec![
        (code(json!(null)), "needs the body", true),
        (code(json!({"lang": "js", "logic_rule": ""})), "is empty", true),
        (code(json!({"lang": "js", "logic_rule": "let = ("})), "SyntaxError", true),
        (json!({"type": "ruleNodeType", "contract": {"lang": "opa", "logic_rule": "x := 1"}}), "tags", false),
        (json!({"type": "extrinsicNodeType", "extrinsic": {"subject": ""}}), "subject", true),
        (json!({"type": "extrinsicNodeType", "extrinsic": {"subject": "$JS.API.INFO"}}), "reserved", true),
        (
            json!({"type": "extrinsicNodeType", "extrinsic": {"subject": "a", "request_timeout_sec": "soon"}}),
            "malformed",
            true,
        ),
        (
            json!({"type": "pluginNodeType", "plugin": {"subject_prefix": "llm", "request": "run"}}),
            "subject_prefix",
            true,
        ),
        (json!({"type": "voidNodeType", "scope": "order"}), "JSONPath", false),
        (json!({"type": "voidNodeType", "depends": ["nobody"]}), "`depends` leads nowhere", false),
        (json!({"type": ""}), "malformed", false),
        (package("absent@1"), "in the registry", false),
        (goto("", ""), "leads nowhere", false),
        (goto("absent", "a"), "the backend has no flow `absent`", false),
    ]
}

fn flow_with(mut node: Value, tag: &str) -> Value {
    node["uuid"] = json!("draft");
    node["next"] = json!([{"nodeId": "after"}]);
    let edges = json!([{"nodeId": "draft", "tags": ["draft"]}, {"nodeId": "done", "tags": ["done"]},
        {"nodeId": "gone", "tags": ["gone"]}, {"flowId": "absent", "nodeId": "far", "tags": ["far"]}]);
    json!([
        {"uuid": "start", "type": "ruleNodeType", "contract": {"lang": "js", "logic_rule": format!("'{tag}'")}, "next": edges},
        node,
        {"uuid": "done", "type": "voidNodeType"},
        {"uuid": "after", "type": "voidNodeType"},
    ])
}

#[tokio::test]
async fn under_a_backend_a_broken_node_fails_when_it_is_reached() {
    for nats in [Nats::start(), Nats::with_jetstream()] {
        let scratch = Scratch::new();
        let mut flows = json!({});
        for (index, (node, ..)) in broken_nodes().into_iter().enumerate() {
            for tag in ["done", "draft", "gone", "far"] {
                flows[format!("{tag}{index}")] = flow_with(node.clone(), tag);
            }
        }
        flows["edgeless"] = json!([{"uuid": "start", "type": "voidNodeType", "next": "done"}]);
        let mut backend = Backend::start(&nats, &scratch, flows, "--record runs.jsonl").await;
        for (index, (node, words, goes_on)) in broken_nodes().into_iter().enumerate() {
            let events = backend.run(&format!("done{index}"), json!({})).await;
            assert_eq!(
                (events.entered(), events.failed(), events.status()),
                (vec!["done", "start"], vec![], &json!("completed")),
                "{node}"
            );
            let events = backend.run(&format!("draft{index}"), json!({})).await;
            assert!(events.error_of("draft").contains(words), "{node}: {}", events.error_of("draft"));
            assert_eq!(events.entered().contains(&"after"), goes_on, "{node}");
        }
        for target in ["gone", "far"] {
            assert!(backend.run(&format!("{target}0"), json!({})).await.error_of(target).contains("has no node"));
        }
        assert!(backend.run("edgeless", json!({})).await.error_of("start").contains("malformed"));
        let replayed = scratch.run("replay runs.jsonl --json").expect(0, &[]).json();
        assert_eq!(replayed["counts"]["same"], 2 * broken_nodes().len() + 3);
    }
}

#[test]
fn run_and_check_refuse_the_same_nodes_early() {
    let scratch = Scratch::new();
    for (node, ..) in broken_nodes() {
        let mut nodes = flow_with(node, "done");
        nodes[0]["next"].as_array_mut().unwrap().truncate(2);
        scratch.write("flow.json", json!({"nodes": nodes}));
        assert_eq!(scratch.run("run flow.json").status, 2, "{nodes}");
        assert_ne!(scratch.run("check flow.json").status, 0, "{nodes}");
    }
}

#[tokio::test]
async fn on_a_canvas_a_broken_node_that_nothing_leads_to_is_a_warning() {
    let scratch = Scratch::new();
    for (kind, form, words) in [
        ("js", json!({}), "`logic_rule` is empty"),
        ("js", json!({"logic_rule": "let = ("}), "SyntaxError"),
        ("", json!({}), "is unknown"),
        ("op_gt", json!({}), "is required"),
        ("extrinsic", json!({}), "serviceTopic"),
        ("goto", json!({}), "leads nowhere"),
    ] {
        for start in ["startNode", "void"] {
            let nodes = json!([{"id": "draft", "type": kind, "data": form}, {"id": "s", "type": start}, {"id": "done", "type": "void"}]);
            let mut canvas = json!({"nodes": nodes, "edges": [{"source": "s", "target": "done"}]});
            let (output, events) = scratch.write("flow.json", &canvas).run_flow("").await;
            output.expect(0, &["warning", words]);
            assert_eq!(events.entered(), ["done"]);
            assert!(!scratch.run("check flow.json").expect(0, &["warning[", words]).out.contains("error["));
            scratch.run("compile flow.json -o compiled.json").expect(0, &[]);
            scratch.run("run compiled.json --start draft").expect(1, &[words]);
            scratch.run("check flow.json --start draft").expect(1, &[words]);

            canvas["edges"].as_array_mut().unwrap().push(json!({"source": "done", "target": "draft"}));
            scratch.write("flow.json", &canvas).run("run flow.json").expect(2, &[words]);
            scratch.run("check flow.json").expect(1, &["error[", words]);
        }
    }
}
