//! Events, and the ledger of errors.

use serde_json::{Value, json};

use super::{Cause, Run};
use crate::context::Author;
use crate::path::Location;
use crate::{Body, Event, EventKind, Level, NodeType};

const LEDGER_ITEMS: usize = 100;
const LONGEST_MESSAGE: usize = 4096;

/// The numbers that Inflowenger gives to errors.
#[derive(Debug, Clone, Copy)]
pub(super) enum Code {
    StoppedByUser = 11,
    StoppedByCommand = 12,
    Timeout = 13,
    Failed = 14,
    NoResponder = 15,
    Internal = 16,
    BackendSilent = 19,
    BadRequest = 21,
    NodeLimit = 22,
    BadNode = 24,
}

#[derive(Debug, Clone)]
pub(super) struct Failure {
    pub(super) code: Code,
    /// `node` if the flow's author can mend it, else `system`.
    kind: &'static str,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn node(code: Code, mut message: String) -> Self {
        message.truncate(message.floor_char_boundary(LONGEST_MESSAGE));
        Self { code, kind: "node", message }
    }

    pub(super) fn system(code: Code, message: String) -> Self {
        Self { kind: "system", ..Self::node(code, message) }
    }

    pub(super) fn of_call(cause: Cause, message: &str) -> Self {
        match cause {
            Cause::NoResponder => Self::system(Code::NoResponder, message.to_owned()),
            Cause::Timeout | Cause::Idle => Self::system(Code::Timeout, message.to_owned()),
            Cause::Refused => Self::node(Code::BadRequest, message.to_owned()),
            Cause::Crashed => Self::system(Code::Failed, message.to_owned()),
            Cause::Connection => Self::system(Code::Internal, message.to_owned()),
        }
    }
}

impl Run {
    pub(super) fn emit(&mut self, kind: EventKind, level: Level, node: Option<usize>, detail: Value) {
        self.emit_from("rt".to_owned(), kind, level, node, detail);
    }

    /// A log event from the node's own rule, service or plugin.
    pub(super) fn log_as(&mut self, node: usize, level: Level, detail: Value) {
        self.emit_from(self.source_of(Some(node)), EventKind::Log, level, Some(node), detail);
    }

    pub(super) fn record(&mut self, node: Option<usize>, location: Option<&Location>, failure: &Failure) {
        let src = self.source_of(node);
        let code = failure.code as u8;
        self.state.counts.errors += 1;
        if self.state.errors.len() < LEDGER_ITEMS {
            let (flow, id) = self.ids(node);
            let flow = if node.is_some() { &flow } else { self.plan.id() };
            let mut item = json!({"ts": self.now, "kind": failure.kind, "flow": flow, "node": id, "src": src, "code": code, "msg": failure.message});
            if let Some(location) = location.filter(|location| !location.0.is_empty()) {
                item["loc"] = location.excerpt().into();
            }
            self.state.errors.push(item);
        }
        self.emit_from(
            src,
            EventKind::Log,
            Level::Error,
            node,
            json!({"msg": failure.message, "code": code, "kind": failure.kind}),
        );
    }

    pub(super) fn reference(&self, node: usize) -> Value {
        let (flow, node) = self.ids(Some(node));
        json!({"flow": flow, "node": node})
    }

    fn ids(&self, node: Option<usize>) -> (String, String) {
        node.map(|node| (self.plan.flow_of(node).uuid.clone(), self.plan.node(node).uuid.clone())).unwrap_or_default()
    }

    fn source_of(&self, node: Option<usize>) -> String {
        let Some(number) = node else { return "rt".to_owned() };
        let node = self.plan.node(number);
        match node.body() {
            Body::Rule(_) if node.kind == NodeType::Contract => "contract".to_owned(),
            Body::Rule(_) if self.plan.nodes[number].author == Author::Rego => "rego".to_owned(),
            Body::Rule(_) => "js".to_owned(),
            Body::Extrinsic(_) | Body::Wait(_) => format!("extrinsic:{}", node.label()),
            Body::Plugin(_) => format!("plugin:{}", node.label()),
            Body::None | Body::Goto(_) => "rt".to_owned(),
        }
    }

    fn emit_from(&mut self, src: String, kind: EventKind, level: Level, node: Option<usize>, detail: Value) {
        let (flow, node) = self.ids(node);
        let pid = self.state.settings.pid.clone();
        let seq = self.state.counts.events;
        self.state.counts.events += 1;
        self.state.events.push_back(Event { v: 1, pid, seq, ts: self.now, kind, level, src, flow, node, detail });
    }
}
