//! All that a replay shows of each visit.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use pointsman_base::json;
use pointsman_flow::peers::crash;
use pointsman_flow::run::{Answer, Evaluate, Input, Origin, PeerCall};
use pointsman_flow::spans::{duration_text, instant_text};
use pointsman_flow::wait::WaitFor;
use pointsman_flow::{Change, Event, EventKind, Level};
use pointsman_rules::{Call, Rule, SheetAccount, table};

use serde_json::Value;

use super::values::{Detail, Lister, Rows};
use crate::fingerprint::asked_parts;
use crate::loaded::{Evaluated, LoadedFlow};
use crate::meter::Meter;
use crate::record::route::{text, texts};

/// Categories of log event.
const BYTES_PER_STEP: usize = 1 << 10;
const OF_WAITS: [&str; 3] = ["wait", "wait.end", "retry.attempt"];

/// One visit of a node.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Visit {
    /// The node's place in the plan.
    pub node: usize,
    /// There is one pass for each location of the node's scope.
    pub passes: Vec<Pass>,
    /// The tags that the node named, if any.
    pub tags: Option<Vec<String>>,
    /// The edges that were taken, and then those that were pruned.
    pub edges: Vec<Edge>,
    /// What its rule, its plugin and the engine logged.
    pub logs: Vec<(Level, String)>,
    /// What it did to the context.
    pub changes: Vec<Change>,
    /// Why it failed.
    pub error: Option<String>,
}

/// One evaluation, request, job or wait.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Pass {
    /// A rule's place in the context, or the subject that was asked.
    pub place: String,
    /// A rule's scope, or the request.
    pub given: Rows,
    /// A rule's `data`, and what it read with `_get`.
    pub extra: Rows,
    /// The fuel that a rule used.
    pub fuel: Option<u64>,
    /// What each sheet of a decision table did.
    pub sheets: Vec<SheetAccount>,
    /// What came from outside.
    pub answers: Vec<String>,
    /// Which attempt it is, from 1, if its pass was repeated.
    pub attempt: Option<u32>,
    /// How long a wait took, or the pause after an attempt, and when it ended.
    pub waited: Option<String>,
    /// Who sent the signal that ended a wait, if that is known.
    pub answered_by: Option<String>,
    /// Whether it is a wait, and then `place` says what for.
    pub is_wait: bool,
}

/// An edge that a visit chose, or did not.
#[derive(Debug)]
#[non_exhaustive]
pub struct Edge {
    /// The target's place in the plan.
    pub to: usize,
    /// The tags that the edge carries.
    pub tags: Vec<String>,
    /// Whether the edge was taken. If not, it was pruned.
    pub is_taken: bool,
}

#[derive(Debug, Default)]
struct Lookups(Mutex<Vec<(String, Value)>>);

impl Meter for Lookups {
    fn looked_up(&self, path: &str, json: &str) {
        let mut lookups = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if lookups.last().is_none_or(|(last, _)| last != path) {
            lookups.push((path.to_owned(), pointsman_base::json::parse(json).unwrap_or_default()));
        }
    }
}

pub(crate) struct Trace {
    flow: LoadedFlow,
    detail: Detail,
    numbers: HashMap<(String, String), usize>,
    visits: Vec<Visit>,
    /// Where each visit stands, by its node's number and its attempt.
    attempts: HashMap<(usize, u64), usize>,
    /// Events name only a node: they are of the visit of it that last had something to do.
    latest: HashMap<usize, usize>,
    events: Vec<Event>,
    lookups: Arc<Lookups>,
    data: Value,
    /// About the memory that all this takes. It is counted only on a host, which may refuse it.
    bytes: usize,
}

/// The texts in a rule's `data`, where a palette node names the fields that it tests.
fn texts_in<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(items) => items.iter().for_each(|item| texts_in(item, found)),
        Value::Object(members) => members.values().for_each(|member| texts_in(member, found)),
        _ => {}
    }
}

fn terms_of(wait: &PeerCall) -> String {
    let request: Value = json::parse(&wait.payload).unwrap_or_default();
    request["op"].as_object().map(|op| WaitFor::of_op(op).describe()).unwrap_or_default()
}

impl Trace {
    pub(crate) fn new(flow: &LoadedFlow, detail: Detail) -> Self {
        let ids = flow.plan().nodes().map(|(flow, node)| (flow.to_owned(), node.uuid.clone()));
        Self {
            flow: flow.clone(),
            detail,
            bytes: 0,
            numbers: ids.zip(0..).collect(),
            visits: Vec::new(),
            attempts: HashMap::new(),
            latest: HashMap::new(),
            events: Vec::new(),
            lookups: Arc::default(),
            data: Value::Null,
        }
    }

    fn make_room(&mut self, for_json: impl FnOnce() -> usize) {
        _ = pointsman_base::room::need(|| {
            self.bytes += BYTES_PER_STEP + 8 * for_json();
            self.bytes
        });
    }

    fn number(&self, flow: &str, node: &str) -> Option<usize> {
        self.numbers.get(&(flow.to_owned(), node.to_owned())).copied()
    }

    fn visit(&mut self, origin: &Origin) -> Option<&mut Visit> {
        let node = self.number(&origin.flow, &origin.node)?;
        let index = *self.attempts.get(&(node, origin.attempt))?;
        self.latest.insert(node, index);
        self.visits.get_mut(index)
    }

    pub(crate) fn evaluating(&mut self, work: &Evaluate, instant: u64) -> Arc<dyn Meter> {
        self.make_room(|| work.scope.len() + work.data.len());
        let scope = json::parse(&work.scope).unwrap_or_default();
        let mut given = Lister::new(self.detail);
        let with_defaults = self.flow.rule(work.node).and_then(|rule| rule.data_for(&work.data).ok());
        self.data = json::parse(with_defaults.as_deref().unwrap_or(&work.data)).unwrap_or_default();
        let is_table = self.flow.rule(work.node).is_some_and(Rule::is_table);
        for names in self.flow.rule(work.node).and_then(Rule::reads).into_iter().flatten() {
            given.first("input", &scope, &if is_table { table::keys_in(&scope, names) } else { names });
        }
        let mut fields = Vec::new();
        texts_in(&self.data, &mut fields);
        for names in fields.into_iter().map(|field| field.trim_start_matches("$.").split('.').collect::<Vec<_>>()) {
            if names.first().is_some_and(|name| Value::get(&scope, name).is_some()) {
                given.first("input", &scope, &names);
            }
        }
        given.all("input", &scope);
        let call =
            Call::new(&work.scope).data(&work.data).instant(SystemTime::UNIX_EPOCH + Duration::from_nanos(instant));
        let sheets = self.flow.rule(work.node).and_then(|rule| rule.account_of(&call)).unwrap_or_default();
        let pass = Pass { place: work.reader.location(), given: given.finish(), sheets, ..Pass::default() };
        if let Some(visit) = self.visit(&work.origin) {
            visit.passes.push(pass);
        }
        Arc::clone(&self.lookups) as _
    }

    pub(crate) fn evaluated(&mut self, origin: &Origin, evaluated: &Evaluated) {
        let mut extra = Lister::new(self.detail);
        for (path, value) in std::mem::take(&mut *self.lookups.0.lock().unwrap_or_else(PoisonError::into_inner)) {
            extra.all(&format!("_get({})", Value::from(path)), &value);
        }
        if self.data.as_object().is_some_and(|members| !members.is_empty()) {
            extra.all("data", &self.data);
        }
        if let Some(visit) = self.visit(origin) {
            if let Some(pass) = visit.passes.last_mut() {
                pass.extra = extra.finish();
                pass.fuel = Some(evaluated.fuel);
            }
            // A node without edges has no event that tells its tags.
            if let Answer::Tags(tags) | Answer::Outputs(tags, _) = &evaluated.answer {
                visit.tags = Some(tags.clone());
            }
        }
    }

    pub(crate) fn asked(&mut self, call: &PeerCall) {
        self.make_room(|| call.payload.len());
        let Origin { retries, is_pause, .. } = call.origin;
        if is_pause {
            if let Some(failed) = self.visit(&call.origin).and_then(|visit| visit.passes.last_mut()) {
                failed.attempt = Some(retries);
            }
            return;
        }
        let place = call.subject.clone();
        let pass = match call.wait {
            Some(_) => Pass { place: terms_of(call), is_wait: true, ..Pass::default() },
            // It asks what the first did.
            None if retries > 0 => Pass { place, attempt: Some(retries + 1), ..Pass::default() },
            None => Pass { place, given: self.rows_of(call), ..Pass::default() },
        };
        if let Some(visit) = self.visit(&call.origin) {
            visit.passes.push(pass);
        }
    }

    fn rows_of(&self, call: &PeerCall) -> Rows {
        let mut given = Lister::new(self.detail);
        for (name, part) in asked_parts(call) {
            let is_empty = |part: &Value| name != "data" && part.as_object().is_some_and(|members| members.is_empty());
            part.iter().filter(|part| !is_empty(part)).for_each(|part| given.all(name, part));
        }
        given.finish()
    }

    pub(crate) fn heard(&mut self, origin: &Origin, input: &Input) {
        let answer = match input {
            Input::Reply(reply) => Some(reply.clone()),
            Input::Http(reply) if reply.is_success() => Some(reply.body.clone()),
            Input::Http(reply) => Some(reply.summary()),
            Input::Command(name, payload) => Some(format!("{name} {payload}")),
            Input::Woke(woke) => woke.signal.clone(),
            _ => Some(crash::words_in(input).map_or_else(|| "nothing".to_owned(), |why| format!("an error: {why}"))),
        };
        let answer = answer.map(|answer| self.detail.fit(answer));
        if let Some(pass) = self.visit(origin).and_then(|visit| visit.passes.last_mut()) {
            pass.answers.extend(answer);
            if let Input::Woke(woke) = input {
                pass.answered_by.clone_from(&woke.by);
                pass.waited = Some(format!("{}, until {}", duration_text(woke.after), instant_text(woke.at)));
            }
        }
    }

    pub(crate) fn saw(&mut self, event: Event) {
        self.make_room(|| event.detail.to_string().len());
        if let Some(node) = self.number(&event.flow, &event.node) {
            self.note(node, &event);
        }
        // A drawing tells of waits and attempts too.
        if event.kind != EventKind::Log || OF_WAITS.contains(&text(&event.detail["category"])) {
            self.events.push(event);
        }
    }

    fn note(&mut self, node: usize, event: &Event) {
        let detail = &event.detail;
        let mut edges = Vec::new();
        for (side, is_taken) in [("taken", true), ("pruned", false)] {
            edges.extend(detail[side].as_array().into_iter().flatten().filter_map(|edge| {
                let to = self.number(text(&edge["flow"]), text(&edge["node"]))?;
                Some(Edge { to, tags: texts(&edge["tags"]).unwrap_or_default(), is_taken })
            }));
        }
        // A lone start node routes without being entered.
        if event.kind == EventKind::Enter || event.kind == EventKind::Select && !self.latest.contains_key(&node) {
            self.latest.insert(node, self.visits.len());
            self.attempts.extend(detail["attempt"].as_u64().map(|attempt| ((node, attempt), self.visits.len())));
            self.visits.push(Visit { node, ..Visit::default() });
        }
        let Some(visit) = self.latest.get(&node).and_then(|index| self.visits.get_mut(*index)) else { return };
        match event.kind {
            EventKind::Select => {
                visit.tags = texts(&detail["reason"]["tags"]);
                visit.edges = edges;
            }
            EventKind::Exit => visit.error = detail["error"].as_str().map(str::to_owned),
            EventKind::Log if detail["category"] == "context" => {
                visit.changes.extend(json::from_value::<Vec<Change>>(&detail["changes"]).unwrap_or_default());
            }
            // The passes tell these.
            EventKind::Log if detail["category"] == "progress" || OF_WAITS.contains(&text(&detail["category"])) => {}
            // The exit tells the error.
            EventKind::Log if matches!(event.level, Level::Info | Level::Warn) => {
                visit.logs.push((event.level, text(&detail["msg"]).to_owned()));
            }
            _ => {}
        }
    }

    pub(crate) fn finish(self) -> (Vec<Visit>, Vec<Event>) {
        (self.visits, self.events)
    }
}
