//! A run's cost against the work in it.

use std::time::Instant;

use anyhow::{Result, ensure};
use pointsman::document::{Document, Extrinsic, Logic, Node, Plan};
use pointsman::{LoadedFlow, Mocks, Sandbox, Status};
use serde_json::{Value, json};

use crate::peers;
use crate::timing::{ROUNDS, Target, compare, compare_rounds, round};
use crate::workloads::{self, TAG};

fn load(nodes: impl Iterator<Item = Node>, sandbox: &Sandbox) -> Result<LoadedFlow> {
    let plan = Plan::new([nodes.fold(Document::new("bench"), Document::node)])?;
    Ok(LoadedFlow::load(plan, sandbox, &mut |_, name| Err(pointsman::Error::input(name)))?)
}

fn run(flow: &LoadedFlow, context: Value, on_event: impl FnMut(pointsman::Event)) -> Result<pointsman::Run> {
    let mut settings = pointsman::fresh_settings();
    settings.node_limit = u64::MAX;
    let mocks = Mocks::parse(r#"{"services": {"svc": {"json": 1}}}"#)?;
    let run = flow.start(context, settings)?.with_mocks(&mocks, on_event);
    ensure!(run.status() == Some(Status::Completed) && run.errors().is_empty(), "the run failed: {:?}", run.errors());
    Ok(run)
}

fn chain(length: usize, node: impl Fn(&str) -> Node) -> impl Iterator<Item = Node> {
    (0..length).map(move |n| node(&n.to_string()).to(&(n + 1).to_string())).chain([Node::void(&length.to_string())])
}

fn count(id: &str) -> Node {
    Node::code(id, Logic::javascript("(input.n ?? 0) + 1")).scope("$.small").key("n")
}

fn ask(id: &str) -> Node {
    Node::extrinsic(id, Extrinsic::new("svc")).scope("$.small").key("n")
}

pub(crate) fn bench(sandbox: &Sandbox) -> Result<()> {
    let tenfold = |name: &str, work: &dyn Fn(usize) -> Result<pointsman::Run>| {
        compare(&format!("{name}: 1,000; 10,000"), Target::AtMost(12.0), &mut || work(1_000).map(drop), &mut || {
            work(10_000).map(drop)
        })
    };
    let fan = |width: usize| {
        let ids: Vec<_> = (0..width).map(|n| n.to_string()).collect();
        let ends = [
            ids.iter().fold(Node::void("fork"), |fork, id| fork.to(id)),
            Node::void("join").depends(ids.iter().map(String::as_str)),
        ];
        load(ids.iter().map(|id| ask(id).to("join")).chain(ends), sandbox)
    };
    let over_lines = load([count("each").scope("$.lines[*]")].into_iter(), sandbox)?;
    tenfold("Load and run a chain of rules", &|nodes| run(&load(chain(nodes, count), sandbox)?, json!({}), drop))?;
    tenfold("Load and run a fan of mocked services into a join", &|nodes| run(&fan(nodes)?, json!({}), drop))?;
    tenfold("One rule over a scope's locations", &|lines| {
        run(&over_lines, json!({"lines": vec![json!({}); lines]}), drop)
    })?;
    beside_a_large_context(sandbox)?;
    ten_decisions(sandbox)
}

fn ten_decisions(sandbox: &Sandbox) -> Result<()> {
    let [workload, ..] = workloads::all();
    let mut node = peers::Script::node()?;
    let gate =
        |id: &str| Node::contract(id, Logic::javascript(workload.javascript).data("threshold", 10_000)).key("tags");
    let flow = load(chain(10, gate), sandbox)?;
    let mut ours = || {
        ensure!(run(&flow, workload.scope.parse()?, drop)?.context()["tags"] == json!([TAG]), "a wrong answer");
        Ok(())
    };
    let mut zen = || node.round("ZEN, function nodes", workload.javascript, &workload.scope, 10);
    compare_rounds(
        "A 10-node flow: ours; ZEN, function nodes",
        Target::None,
        ROUNDS,
        &mut || round(&mut ours),
        &mut zen,
    )
}

/// From the first event to the last, which leaves out taking the context in and letting it go.
fn beside_a_large_context(sandbox: &Sandbox) -> Result<()> {
    const NODES: u32 = 2_000;
    let flow = load(chain(NODES as usize, count), sandbox)?;
    let per_node = |rows: usize| -> Result<_> {
        let mut stamps = Vec::new();
        let context = json!({"large": vec![json!({"text": "x".repeat(88)}); rows]});
        ensure!(run(&flow, context, |_| stamps.push(Instant::now()))?.context()["small"]["n"] == NODES);
        Ok(((stamps[stamps.len() - 1] - stamps[0]) / NODES).as_secs_f64())
    };
    let name = "A node with a small scope: empty context; 10 MB context";
    compare_rounds(name, Target::AtMost(1.5), ROUNDS, &mut || per_node(0), &mut || per_node(100_000))
}
