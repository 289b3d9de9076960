//! A call or a run has a fresh seed unless it is given one, and says which it had.

use pointsman::document::{Logic, Node};
use serde_json::{Value, json};

use crate::support::Scratch;

#[test]
fn each_call_has_its_own_seed_which_repeats_it() {
    let scratch = Scratch::new();
    scratch
        .write("r.js", "Math.random()")
        .write("r.rego", r#"tags := rand.intn("x", 1000000000)"#)
        .write("scopes", "{}\n{}\n");
    for rule in ["r.js", "r.rego"] {
        let lines = scratch.run(&format!("eval {rule} --value --json --each scopes")).expect(0, &[]).out;
        let calls: Vec<Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
        assert_ne!(calls[0]["value"], calls[1]["value"]);
        assert_eq!(scratch.run(&format!("eval {rule} --value --seed {}", calls[1]["seed"])).json(), calls[1]["value"]);
    }
}

#[test]
fn each_run_has_its_own_and_a_test_has_0() {
    let scratch = Scratch::new();
    scratch.write_flow([Node::code("draw", Logic::javascript("Math.random()")).key("n")]);
    let first = scratch.run("run flow.json").expect(0, &[]);
    assert_ne!(first.json(), scratch.run("run flow.json").json());
    let seed = first.err.split_once("--seed ").unwrap().1.split_whitespace().next().unwrap();
    assert_eq!(first.json(), scratch.run(&format!("run flow.json --seed {seed}")).json());

    let at_0 = scratch.run("run flow.json --seed 0").json();
    scratch.write("flow.test.json", json!({"cases": [{"name": "drawn", "values": {"$.n": at_0["n"]}}]}));
    scratch.run("test").expect(0, &["1 passed"]);
}
