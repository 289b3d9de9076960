//! Generated graphs, with the outside answering in generated orders.

use std::collections::{BTreeSet, HashMap};

use pointsman_flow::run::saving::{Changes, Mark};
use pointsman_flow::run::{State, Status};
use pointsman_flow::{Edge, EventKind, Flow, Node, Run};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Driver, flow, gives, replies, says};

const NODES: usize = 7;

fn node(index: usize, with_gotos: bool) -> impl Strategy<Value = Node> {
    let target = || (0..NODES).prop_map(|target| format!("n{target}"));
    let tags = prop::sample::subsequence(vec!["a", "b", "_exception"], 0..=2);
    let edge = (target(), tags, prop::bool::weighted(0.1)).prop_map(|(target, tags, is_off)| {
        let edge = tags.into_iter().fold(Edge::to(&target), Edge::tag);
        if is_off { edge.off() } else { edge }
    });
    let id = format!("n{index}");
    let mut bodies = vec![
        Node::void(&id),
        gives(&id, "!"),
        gives(&id, "input").key(&id).scope("$.small"),
        gives(&id, "1").scope("$.list[*]").key(&id),
    ];
    bodies.extend(["a", "a,b", "c", "-", "!"].map(|tags| says(&id, tags)));
    let answers =
        ["!", "", r#"{"error": "x"}"#, r#"{"_cmd": "stop"}"#, r#"{"_cmd": "next_tags", "_next_filter": ["b"]}"#];
    bodies.extend(answers.map(|text| replies(&id, text)));
    bodies.push(replies(&id, &format!(r#"{{"last": {index}}}"#)).scope("$.list[*]"));
    bodies.extend(
        (1..4)
            .filter(|_| with_gotos)
            .map(|step| Node::goto(&id, "f", &format!("n{}", (index + step) % NODES), &format!("n{}", 2 * step))),
    );
    let depends = prop_oneof![4 => Just(Vec::new()), 1 => prop::collection::vec(target(), 1..3)];
    (prop::sample::select(bodies), prop::collection::vec(edge, 0..4), depends).prop_map(|(node, edges, depends)| {
        edges.into_iter().fold(node, Node::edge).depends(depends.iter().map(String::as_str))
    })
}

fn graph(with_gotos: bool) -> impl Strategy<Value = Flow> {
    (0..NODES).map(|index| node(index, with_gotos)).collect::<Vec<_>>().prop_map(|nodes| flow("f", nodes))
}

/// Runs to the end, going through JSON before each step that `restores_at` picks.
fn drive(flow: &Flow, order: &[usize], restores_at: impl Fn(usize) -> bool) -> Driver {
    let mut driver = Driver::new([flow.clone()], json!({"small": {}, "list": [{}, {}]}), |settings| {
        settings.starts = vec!["n0".into(), "n1".into()];
        settings.node_limit = 14;
    });
    for step in 0.. {
        if restores_at(step) {
            let saved = serde_json::to_string(driver.run.state()).unwrap();
            driver.run = Run::restore(driver.plan.clone(), serde_json::from_str(&saved).unwrap()).unwrap();
            driver.waiting.clear();
        }
        if !driver.step(order[driver.requests.len() % order.len()]) {
            break;
        }
    }
    driver
}

/// Those of a failed node, straight from the routing table.
fn allowed_after_failure(node: &Node) -> Vec<&Edge> {
    node.next.iter().filter(|edge| edge.active == 0 && edge.tags.contains(&"_exception".into())).collect()
}

fn taken(detail: &Value) -> Vec<Value> {
    detail["taken"].as_array().unwrap().iter().map(|edge| json!([edge["node"], edge["tags"]])).collect()
}

fn outline(edge: &Edge) -> Value {
    json!([edge.node_id, edge.tags])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn only_drawn_edges_fire(flow in graph(true), order in prop::collection::vec(0..9_usize, 1..9)) {
        let driver = drive(&flow, &order, |_| false);
        let mut arrivals: HashMap<&str, i32> = HashMap::from([("n0", 1), ("n1", 1)]);
        for event in &driver.events {
            if event.kind == EventKind::Enter {
                let left = arrivals.entry(&event.node).or_default();
                *left -= 1;
                prop_assert!(*left >= 0, "{} ran with no edge leading there", event.node);
            } else if event.kind == EventKind::Select {
                // Its own edges, or those of a GoTo that it ends; for a GoTo, also the jump.
                let owners = flow.nodes.iter().filter(|node| driver.plan.chain_of_ends("f", &node.uuid).contains(&("f", &event.node)));
                let mut drawn: Vec<_> = owners.flat_map(|node| &node.next).filter(|edge| edge.active == 0).map(outline).collect();
                drawn.extend(flow.nodes.iter().filter(|node| node.uuid == event.node).flat_map(|node| &node.goto).map(|goto| json!([goto.from.node_id, []])));
                prop_assert!(taken(&event.detail).iter().all(|edge| drawn.contains(edge)), "{event:?}");
                for edge in event.detail["taken"].as_array().unwrap() {
                    *arrivals.entry(edge["node"].as_str().unwrap()).or_default() += 1;
                }
            }
        }
    }

    #[test]
    fn a_failed_node_takes_just_what_the_table_allows(flow in graph(false), order in prop::collection::vec(0..9_usize, 1..9)) {
        let driver = drive(&flow, &order, |_| false);
        let course: Vec<_> = driver.events.iter().filter(|event| event.kind != EventKind::Log).collect();
        for pair in course.windows(2).filter(|pair| pair[0].kind == EventKind::Select && pair[1].detail["status"] == "error") {
            let node = flow.nodes.iter().find(|node| node.uuid == pair[1].node).unwrap();
            prop_assert_eq!(taken(&pair[0].detail), allowed_after_failure(node).into_iter().map(outline).collect::<Vec<_>>());
        }
    }

    #[test]
    fn enters_and_exits_pair_up_and_seq_has_no_gap(flow in graph(true), order in prop::collection::vec(0..9_usize, 1..9)) {
        let driver = drive(&flow, &order, |_| false);
        let mut open: HashMap<&str, i32> = HashMap::new();
        for (seq, event) in (0..).zip(&driver.events) {
            prop_assert_eq!(event.seq, seq);
            prop_assert_eq!(event.kind == EventKind::Start, seq == 0);
            prop_assert_eq!(event.kind == EventKind::Finish, seq + 1 == driver.events.len() as u64);
            let visits = open.entry(&event.node).or_default();
            *visits += i32::from(event.kind == EventKind::Enter) - i32::from(event.kind == EventKind::Exit);
            prop_assert!(*visits >= i32::from(event.kind == EventKind::Select));
        }
        prop_assert_eq!(open.into_values().collect::<BTreeSet<_>>(), BTreeSet::from([0]));
        prop_assert!(matches!(driver.run.status(), Some(Status::Completed | Status::Failed)));
    }

    #[test]
    fn a_saved_state_and_its_changes_add_up_to_the_state(flow in graph(true), steps in prop::collection::btree_set(0..120_usize, 1..40)) {
        let context = json!({"small": {}, "list": [{}, {}, {"a": [1]}], "padding": "x".repeat(200)});
        let mut driver = Driver::new([flow], context, |settings| {
            settings.starts = vec!["n0".into(), "n1".into()];
            settings.node_limit = 14;
        });
        let mut saved: State = serde_json::from_str(&json!(driver.run.state()).to_string()).unwrap();
        let mut mark = Mark::new(&mut driver.run);
        let restored = |state: State, driver: &Driver| json!(Run::restore(driver.plan.clone(), state).unwrap().state()).to_string();
        let mut step = 0;
        while driver.step(step) {
            step += 1;
            if steps.contains(&step) {
                let changes = json!(mark.advance(&mut driver.run)).to_string();
                serde_json::from_str::<Changes>(&changes).unwrap().apply_to(&mut saved);
                prop_assert_eq!(restored(saved.clone(), &driver), restored(driver.run.state().clone(), &driver));
            }
        }
    }

    #[test]
    fn a_restored_run_ends_the_same(flow in graph(true), order in prop::collection::vec(0..9_usize, 1..9), steps in prop::collection::btree_set(0..80_usize, 1..12)) {
        let ending = |driver: Driver| {
            // A request that is sent again is logged again.
            let events = driver.events.iter().filter(|event| event.detail["category"] != "protocol");
            let events: Vec<_> = events.map(|event| json!([event.kind, event.node, event.detail])).collect();
            (driver.run.context().clone(), driver.run.header(), driver.requests, events)
        };
        prop_assert_eq!(ending(drive(&flow, &order, |step| steps.contains(&step))), ending(drive(&flow, &order, |_| false)));
    }
}
