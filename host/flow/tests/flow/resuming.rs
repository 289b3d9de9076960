//! Runs that parked inside a GoTo.

use pointsman_flow::run::Settings;
use pointsman_flow::{Flow, Node, Plan, Run};
use serde_json::{Value, json};

use crate::{Driver, flow, replies, says};

const STOP: &str = r#"{"_cmd": "stop"}"#;

/// It parks at `ask` beside a branch that finishes, and ends at `verdict`.
fn approval() -> Flow {
    let join = Node::void("both").depends(["ask", "note"]).to("verdict");
    let verdict = says("verdict", "yes").to("beyond");
    let nodes = [Node::void("in").to("note").to("ask"), Node::void("note").to("both"), replies("ask", STOP).to("both")];
    flow("approval", nodes.into_iter().chain([join, verdict, Node::void("beyond")]))
}

fn call(id: &str, then: &str) -> Node {
    Node::goto(id, "approval", "in", "verdict").on("yes", then)
}

fn schedule_of(driver: &Driver) -> Value {
    driver.run.header()["_sched"].clone()
}

fn parked(flows: &[Flow]) -> Value {
    schedule_of(&Driver::new(flows.to_vec(), json!({}), |_| ()).finish())
}

fn resumed(flows: &[Flow], schedule: &Value, start: &str) -> Driver {
    let resume =
        |settings: &mut Settings| (settings.starts, settings.resume) = (vec![start.into()], Some(schedule.clone()));
    Driver::new(flows.to_vec(), json!({}), resume).finish()
}

fn refusal(flows: &[Flow], schedule: &Value, start: &str) -> String {
    let mut settings = Settings::default();
    settings.starts = vec![start.into()];
    settings.resume = Some(schedule.clone());
    Run::new(Plan::new(flows.to_vec()).unwrap().into(), json!({}), settings, 0).unwrap_err().to_string()
}

#[test]
fn it_returns_through_each_goto_and_not_to_an_outer_node_of_the_same_id() {
    let middle = flow("middle", [call("inner", "last"), says("last", "ok")]);
    let outer = [
        Node::goto("outer", "middle", "inner", "last").on("ok", "done").on("no", "both"),
        Node::void("done"),
        says("both", "a"),
    ];
    let flows = [flow("f", outer), middle, approval()];
    assert_eq!(resumed(&flows, &parked(&flows), "both").entered(), "both verdict last done");
}

#[test]
fn a_goto_into_its_own_flow_returns_too() {
    let nodes = [
        Node::goto("call", "", "ask", "end").to("done"),
        replies("ask", STOP).to("end"),
        says("end", "a"),
        Node::void("done"),
    ];
    let flows = [flow("f", nodes)];
    assert_eq!(resumed(&flows, &parked(&flows), "end").entered(), "end done");
}

#[test]
fn of_two_calls_of_one_flow_the_one_that_parked_goes_on() {
    let flows = [flow("f", [call("first", "second"), call("second", "done"), Node::void("done")]), approval()];
    let again = resumed(&flows, &parked(&flows), "both");
    assert_eq!(again.entered(), "both verdict second in note ask");
    assert_eq!(resumed(&flows, &schedule_of(&again), "both").entered(), "both verdict done");
}

#[test]
fn two_calls_that_both_parked_must_be_told_apart() {
    let nodes =
        [Node::void("s").to("a").to("b"), call("a", "done"), call("b", "done"), Node::void("done").depends(["a", "b"])];
    let flows = [flow("f", nodes), approval()];
    let both = parked(&flows);
    assert!(refusal(&flows, &both, "both").ends_with("start at `>a>both` or `>b>both`"));
    let one = resumed(&flows, &both, ">b>both");
    assert_eq!(one.entered(), "both verdict");
    assert_eq!(resumed(&flows, &schedule_of(&one), "both").entered(), "both verdict done");
}

#[test]
fn a_schedule_that_does_not_say_where_it_parked_resumes_if_only_one_call_fits() {
    let blank = json!({"flowSig": "another engine's"});
    let flows = [flow("f", [call("call", "done"), Node::void("done")]), approval()];
    assert_eq!(resumed(&flows, &blank, "verdict").entered(), "verdict done");
    assert!(refusal(&flows, &blank, "beyond").contains("has no node `beyond`"));
    let twice = [flow("f", [call("first", "second"), call("second", "done"), Node::void("done")]), approval()];
    assert!(refusal(&twice, &blank, "verdict").contains("has no node `verdict`"));
}
