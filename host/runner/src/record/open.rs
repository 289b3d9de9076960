//! Writing a record as its run goes on. A durable run's checkpoints carry it from host to host.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use pointsman_base::json;
use pointsman_flow::run::{Answer, Input, Origin, PeerCall, Response, Stop, Ticket};
use pointsman_flow::{Event, EventKind, Plan, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::format::{Asked, Course, FORMAT, Heard, Record, Terms, Timeout, What};
use super::route::Route;
use crate::fingerprint::{question, told};
use crate::loaded::Evaluated;
use crate::outside::Moment;

/// The record of a run that is under way.
#[derive(Debug, Serialize, Deserialize)]
pub struct OpenRecord {
    pub(super) record: Record,
    /// The record's context, as text, which takes far less memory. Format 1 has it in the record.
    #[serde(default)]
    first_context: Option<Box<RawValue>>,
    pub(super) route: Route,
    pub(super) moves: u64,
    /// Each open call's place in the record. A ticket outlives a takeover.
    pub(super) calls: HashMap<Ticket, usize>,
    pub(super) is_taken_over: bool,
    /// The size of the texts in its answers.
    #[serde(skip)]
    heard_bytes: usize,
}

fn bytes_of(input: &Input) -> usize {
    match input {
        Input::Reply(text) | Input::Command(_, text) | Input::Failed(_, text) => text.len(),
        Input::Http(reply) => reply.body.len(),
        _ => 0,
    }
}

impl OpenRecord {
    /// Begins a run's record. `rules` is the digest of its setup.
    pub(crate) fn begin(run: &Run, plan: &Plan, rules: String) -> Self {
        let settings = run.settings();
        let mut terms = Terms::of(settings);
        if plan.default_start().is_ok_and(|start| settings.starts == [start]) {
            terms.starts.clear();
        }
        let record = Record {
            format: FORMAT,
            pid: settings.pid.clone(),
            flow: plan.id().to_owned(),
            instant: SystemTime::UNIX_EPOCH + Duration::from_nanos(settings.instant),
            seed: settings.seed,
            rules,
            context: Value::Null,
            terms,
            calls: Vec::new(),
            answers: Vec::new(),
            timeouts: Vec::new(),
            course: Course::default(),
            call: None,
        };
        let first_context = to_raw_value(run.context()).ok();
        Self {
            record,
            first_context,
            route: Route::default(),
            moves: 0,
            calls: HashMap::new(),
            is_taken_over: false,
            heard_bytes: 0,
        }
    }

    /// The digest of its setup.
    #[cfg(feature = "live")]
    pub(crate) fn rules(&self) -> &str {
        &self.record.rules
    }

    /// About the memory that it takes.
    #[cfg(feature = "live")]
    pub(crate) fn bytes(&self) -> usize {
        const PER_ENTRY: usize = 512;
        let entries = self.record.calls.len() + self.record.answers.len() + self.moves as usize;
        self.first_context.as_ref().map_or(0, |text| text.get().len()) + self.heard_bytes + PER_ENTRY * entries
    }

    /// About the memory that finishing it takes, for which its first context is parsed.
    #[cfg(feature = "live")]
    pub(crate) fn bytes_to_finish(&self) -> usize {
        2 * self.bytes() + 2 * self.first_context.as_ref().map_or(0, |text| json::parsed_size(text.get().as_bytes()))
    }

    /// Another host goes on with it, under its own setup. Returns how many moves the run has made.
    #[cfg(feature = "live")]
    pub(crate) fn take_over(&mut self, rules: String, run: &Run) -> u64 {
        self.record.terms.tolerates_failures = Some(run.settings().tolerates_failures);
        self.record.rules = rules;
        self.is_taken_over = true;
        let heard = |heard: &Heard| if let What::Answer { input, .. } = &heard.what { bytes_of(input) } else { 0 };
        self.heard_bytes = self.record.answers.iter().map(heard).sum();
        self.moves
    }

    pub(crate) fn saw(&mut self, event: &Event) {
        self.moves += u64::from(event.kind == EventKind::Enter);
        self.route.follow(&self.record.flow, event);
    }

    pub(crate) fn evaluated(&mut self, origin: Origin, evaluated: &Evaluated) {
        self.moves += 1;
        if let (Some(question), Answer::Failed(message)) = (evaluated.timed_out_on.clone(), &evaluated.answer) {
            self.record.timeouts.push(Timeout { origin, question, message: message.clone(), fuel: evaluated.fuel });
        }
    }

    pub(crate) fn asked(&mut self, call: &PeerCall) {
        self.calls.entry(call.ticket).or_insert_with(|| {
            let origin = call.origin.clone();
            let subject = call.subject.clone();
            let signal = call.wait.as_ref().and_then(|wait| wait.signal.clone());
            self.record.calls.push(Asked {
                origin,
                subject,
                is_job: call.job.is_some(),
                question: question(call),
                signal,
            });
            self.record.calls.len() - 1
        });
    }

    pub(crate) fn heard(&mut self, at: Moment, ticket: Ticket, input: Input, response: &Response) {
        let Some(&call) = self.calls.get(&ticket) else { return };
        if std::mem::take(&mut self.is_taken_over) {
            self.record.answers.push(Heard { at, what: What::Takeover });
        }
        self.heard_bytes += bytes_of(&input);
        self.record.answers.push(Heard { at, what: What::Answer { call, told: told(&input, response), input } });
    }

    pub(crate) fn stopped(&mut self, at: Moment, why: &Stop) {
        self.record.answers.push(Heard { at, what: What::Stop(why.clone()) });
    }

    /// Forgets a call that can hear no more.
    pub(crate) fn ended(&mut self, ticket: Ticket) {
        self.calls.remove(&ticket);
    }

    /// The record of the run as far as it has got. It has no status.
    pub fn so_far(self) -> Record {
        let first = self.first_context.and_then(|text| json::parse(text.get()).ok());
        let course = Course { route: self.route.decisions, ..Course::default() };
        Record { context: first.unwrap_or(self.record.context), course, ..self.record }
    }

    pub(crate) fn finish(self, run: &Run) -> Record {
        let mut record = self.so_far();
        record.course = Course::of(run, &record.context, std::mem::take(&mut record.course.route));
        record
    }
}
