//! The scheduler, through a driver that needs neither rules nor NATS.
#![allow(clippy::unwrap_used, clippy::panic, reason = "test helpers")]

mod costs;
mod documents;
mod paths;
mod properties;
mod resuming;
mod scheduling;

use std::sync::Arc;

use pointsman_flow::run::{Answer, Input, PeerCall, Settings, Step};
use pointsman_flow::{Body, Event, EventKind, Extrinsic, Flow, Logic, Node, Plan, Run};
use serde_json::Value;

/// A contract that gives these comma-separated tags, or fails on `!`.
fn says(id: &str, tags: &str) -> Node {
    Node::contract(id, Logic::javascript(tags))
}

/// A code node that gives this JSON, or fails on `!`.
fn gives(id: &str, json: &str) -> Node {
    Node::code(id, Logic::javascript(json))
}

/// An extrinsic whose service replies with this text.
fn replies(id: &str, text: &str) -> Node {
    Node::extrinsic(id, Extrinsic::new("svc").op("reply", text))
}

fn flow(id: &str, nodes: impl IntoIterator<Item = Node>) -> Flow {
    nodes.into_iter().fold(Flow::new(id), Flow::node)
}

struct Driver {
    plan: Arc<Plan>,
    run: Run,
    events: Vec<Event>,
    waiting: Vec<PeerCall>,
    requests: Vec<Value>,
}

impl Driver {
    fn new(flows: impl IntoIterator<Item = Flow>, context: Value, change: impl FnOnce(&mut Settings)) -> Self {
        let plan = Arc::new(Plan::new(flows).unwrap());
        let mut settings = Settings::default();
        change(&mut settings);
        let run = Run::new(plan.clone(), context, settings, 0).unwrap();
        Self { plan, run, events: Vec::new(), waiting: Vec::new(), requests: Vec::new() }
    }

    /// One step; when only calls are left, `choice` picks the one to answer. False at the end.
    fn step(&mut self, choice: usize) -> bool {
        match self.run.next(0) {
            Some(Step::Event(event)) => self.events.push(event),
            Some(Step::Evaluate(work)) => {
                let Body::Rule(rule) = self.plan.nodes().nth(work.node).unwrap().1.body() else { panic!() };
                let answer = match rule.logic_rule.as_str() {
                    "!" => Answer::Failed("broken".into()),
                    tags if work.wants_tags => {
                        Answer::Tags(tags.split(',').filter(|tag| *tag != "-").map(String::from).collect())
                    }
                    "input" => Answer::Value(Some(work.scope.clone())),
                    json => Answer::Value(Some(json.into())),
                };
                self.run.evaluated(work.ticket, answer, 10, &[], 0);
            }
            Some(Step::Call(call)) => {
                self.waiting.push(call);
                self.waiting.sort_by_key(|call| call.ticket);
            }
            Some(_) => {}
            None if self.run.status().is_some() => return false,
            None => {
                let call = self.waiting.remove(choice % self.waiting.len());
                let request: Value = call.payload.parse().unwrap();
                let input = match request["op"]["reply"].as_str().unwrap_or_default() {
                    "!" => Input::Failed(pointsman_flow::run::Cause::Timeout, "silent".into()),
                    text => Input::Reply(text.into()),
                };
                self.requests.push(request);
                self.run.feed(call.ticket, &input, 0);
            }
        }
        true
    }

    fn finish(mut self) -> Self {
        while self.step(0) {}
        self
    }

    fn nodes(&self, kind: EventKind, keep: impl Fn(&Value) -> bool) -> String {
        let events = self.events.iter().filter(|event| event.kind == kind && keep(&event.detail));
        events.map(|event| event.node.as_str()).collect::<Vec<_>>().join(" ")
    }

    fn entered(&self) -> String {
        self.nodes(EventKind::Enter, |_| true)
    }

    fn failed(&self) -> String {
        self.nodes(EventKind::Exit, |detail| detail["status"] == "error")
    }

    fn logs(&self, category: &str) -> Vec<&Event> {
        self.events.iter().filter(|event| event.detail["category"] == category).collect()
    }
}

fn run(nodes: impl IntoIterator<Item = Node>, context: Value) -> Driver {
    Driver::new([flow("f", nodes)], context, |_| ()).finish()
}
