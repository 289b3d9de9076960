use std::sync::LazyLock;

use pointsman_base::Finding;
use pointsman_flow::{Edge, Extrinsic, Logic, Node, Plugin};
use pointsman_hooks::Checker;
use pointsman_rules::{Manifest, Sandbox, Source};
use serde_json::json;

use crate::flow;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new().unwrap());

fn rule(id: &str, source: &str) -> Node {
    Node::contract(id, Logic::javascript(source))
}

fn gate(id: &str, yes: &str, no: &str) -> Node {
    rule(id, "input.a ? ['yes'] : ['no']").on("yes", yes).on("no", no)
}

fn void(id: &str, targets: &str) -> Node {
    targets.split_whitespace().fold(Node::void(id), Node::to)
}

fn writer(id: &str, scope: &str) -> Node {
    Node::code(id, Logic::javascript("1")).scope(scope).key("k")
}

fn findings(nodes: Vec<Node>) -> Vec<Finding> {
    let mut package = |_: &str, _: &str| {
        let mut manifest = Manifest::new("p", "1");
        manifest.tags = Some(vec!["a".into(), "b".into()]);
        Ok(SANDBOX.load_package(&SANDBOX.package(&Source::javascript("input.tag"), &manifest).unwrap()).unwrap())
    };
    Checker::new(&[flow(nodes)]).plugin_tags("inflow.cpu.p", "known", vec!["a".into()]).check(&SANDBOX, &mut package)
}

#[track_caller]
fn assert_finds(expected: &str, nodes: Vec<Node>) {
    let found = findings(nodes);
    let codes: Vec<_> = found
        .iter()
        .map(|finding| format!("{} {}", finding.code, finding.place.node.as_deref().unwrap_or_default()))
        .collect();
    assert_eq!(codes.join(", "), expected, "{found:#?}");
}

#[test]
fn what_keeps_a_flow_from_running() {
    assert_finds(
        "dangling-edge s, bad-path p, rule-does-not-compile r",
        vec![void("s", "r absent"), rule("r", "1 +").on("a", "p"), writer("p", "$.[")],
    );
}

#[test]
fn unreachable_nodes() {
    assert_finds(
        "unreachable-node orphan, unreachable-node off",
        vec![void("orphan", ""), void("s", "").edge(Edge::to("off").off()), void("off", "")],
    );
    assert_finds("", vec![void("s", "g"), Node::goto("g", "", "sub", "sub"), void("sub", "")]);
}

#[test]
fn a_call_that_never_comes_back_to_its_edges() {
    let calling = |from: &str, end: &str, edge: Edge| {
        vec![void("s", "g a"), Node::goto("g", "", from, end).edge(edge), void("a", "b"), void("b", ""), void("x", "")]
    };
    let is_found = |nodes| findings(nodes).iter().any(|finding| finding.code == "call-never-returns");
    assert!(is_found(calling("a", "", Edge::to("x"))));
    assert!(is_found(calling("b", "a", Edge::to("x"))));
    assert!(!is_found(calling("a", "b", Edge::to("x"))));
    assert!(!is_found(calling("a", "", Edge::to("x").off())));
}

#[test]
fn tags_against_edges() {
    let misspelt = || {
        vec![
            rule("g", "input.a ? 'review' : 'ship'").on("Review", "x").on("ship", "x").on("_exception", "x"),
            void("x", ""),
        ]
    };
    assert_finds("tag-without-edge g, edge-never-fires g", misspelt());
    assert!(findings(misspelt())[1].message.ends_with("did you mean `review`?"));
    assert_finds(
        "",
        vec![rule("g", "input.a ? 'review' : 'ship' /* 'comment' */").on("review", "x").to("x"), void("x", "")],
    );
    let rego = Logic::rego("tags contains \"a\" if input.x == \"b\"");
    assert_finds("edge-never-fires g", vec![Node::contract("g", rego).on("a", "x").on("b", "x"), void("x", "")]);
    assert_finds("tag-without-edge g", vec![Node::contract("g", Logic::package("p.wasm")).on("a", "x"), void("x", "")]);
    assert_finds(
        "edge-never-fires p",
        vec![Node::plugin("p", Plugin::new("p", "known")).must_route().on("a", "x").on("b", "x"), void("x", "")],
    );
    assert_finds(
        "tag-without-edge call",
        vec![Node::goto("call", "", "g", "g").on("true", "x"), rule("g", "input.a > 1"), void("x", "")],
    );
}

#[test]
fn where_tags_cannot_be_known_it_says_so_and_guesses_nothing() {
    for decider in [
        rule("g", "input.tags"),
        Node::extrinsic("g", Extrinsic::new("svc")),
        Node::plugin("g", Plugin::new("p", "other")),
    ] {
        let rest = [void("a", "meet j"), void("b", "meet j"), void("meet", ""), void("j", "").depends(["a", "b"])];
        assert_finds(
            "tags-unknown g",
            [decider.must_route().on("a", "a").on("b", "b")].into_iter().chain(rest).collect(),
        );
    }
}

#[test]
fn joins_that_cannot_complete() {
    let join = || void("j", "").depends(["a", "b"]);
    assert_finds(
        "join-cannot-complete j",
        vec![gate("g", "a", "on"), void("on", "b"), void("a", "j"), void("b", "j"), join()],
    );
    assert_finds("join-cannot-complete j", vec![gate("a", "j", "b"), void("b", "j"), join()]);
    assert_finds(
        "join-cannot-complete j",
        vec![rule("g", "'x'").on("x", "a").to("b"), void("a", "j"), void("b", "j"), join()],
    );
    assert_finds("", vec![rule("g", "['x', 'y']").on("x", "a").on("y", "b"), void("a", "j"), void("b", "j"), join()]);
    // The second time round, the gate may take its other branch.
    assert_finds("", vec![void("s", "g"), gate("g", "a", "b"), void("a", "j g"), void("b", "j"), join()]);
    assert_finds(
        "join-cannot-complete j",
        vec![void("s", "g"), gate("g", "a", "b"), void("a", "j"), void("b", "j"), join().to("g")],
    );
}

#[test]
fn parallel_branches_that_meet() {
    let meeting = |fork: Node| vec![fork, void("a", "m"), void("b", "c"), void("c", "m"), void("m", "")];
    assert_finds("runs-twice m", meeting(void("s", "a b")));
    assert_finds("runs-twice m", meeting(rule("g", "['x', 'y']").on("x", "a").on("y", "b")));
    assert_finds("", meeting(gate("g", "a", "b")));
    let either = Logic::rego("tags contains \"x\" if input.n > 1\ntags contains \"y\" if input.n <= 1");
    assert_finds("", meeting(Node::contract("g", either).on("x", "a").on("y", "b")));
    assert_finds("", meeting(writer("w", "").to("a").on("_exception", "b")));
    assert_finds(
        "",
        vec![
            void("s", "a b"),
            void("a", "j"),
            void("b", "j"),
            void("j", "top").depends(["a", "b"]),
            gate("top", "top", "end"),
            void("end", ""),
        ],
    );
}

#[test]
fn parallel_writes() {
    assert_finds("parallel-write b", vec![void("s", "a b"), writer("a", "$.o"), writer("b", "$['o']")]);
    assert_finds("", vec![void("s", "a b"), writer("a", "$.o"), writer("b", "$.p")]);
    assert_finds("", vec![gate("g", "a", "b"), writer("a", ""), writer("b", "")]);
    assert_finds("", vec![writer("a", "").to("b"), writer("b", "")]);
    assert_finds("", vec![void("s", "a b"), writer("a", ""), writer("b", "").depends(["a"])]);
}

#[test]
fn scopes_and_placeholders() {
    assert_finds("routes-over-many g", vec![gate("g", "x", "x").scope("$.lines[*]"), writer("x", "$.lines[*]")]);
    let call = Extrinsic::new("svc")
        .op("fine", "{{$.a}}")
        .op("text", json!(["{{name}}"]))
        .op("deep", json!({"a": ["{{$.a}}"]}));
    assert_finds("nested-placeholder e", vec![Node::extrinsic("e", call)]);
}
