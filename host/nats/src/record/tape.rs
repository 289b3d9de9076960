//! The record of a run that is under way. A durable run's checkpoints carry it from host to host.

use std::collections::HashMap;
use std::time::{Duration, SystemTime};

use pointsman_flow::run::{Answer, Call, Input, Origin, Response, Stop, Ticket};
use pointsman_flow::{Change, Event, EventKind, Run};
use serde::{Deserialize, Serialize};

use super::route::Route;
use super::{Asked, FORMAT, Heard, Outcome, Record, Terms, Timeout, What, question, told};
use crate::ReadyRun;
use crate::loaded::Evaluated;
use crate::stepper::Moment;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Tape {
    record: Record,
    route: Route,
    moves: u64,
    /// Each call's place in the record. A ticket outlives a takeover.
    calls: HashMap<Ticket, usize>,
    is_taken_over: bool,
}

impl Tape {
    pub(super) fn begin(ready: &mut ReadyRun, rules: String) {
        let settings = ready.run.settings();
        let plan = ready.flow.plan();
        let is_own_start = plan.default_start().is_ok_and(|start| settings.starts == [start]);
        let terms = Terms {
            starts: if is_own_start { Vec::new() } else { settings.starts.clone() },
            resume: settings.resume.clone(),
            timeout_ms: u64::try_from(settings.timeout.as_millis()).unwrap_or(u64::MAX),
            node_limit: settings.node_limit,
            stop_on_error: settings.stop_on_error,
            skip_lone_start: settings.skip_lone_start,
            caps: settings.caps,
        };
        let record = Record {
            format: FORMAT,
            pid: settings.pid.clone(),
            flow: plan.id().to_owned(),
            instant: SystemTime::UNIX_EPOCH + Duration::from_nanos(settings.instant),
            seed: settings.seed,
            rules,
            context: ready.run.context().clone(),
            terms,
            calls: Vec::new(),
            answers: Vec::new(),
            timeouts: Vec::new(),
            outcome: Outcome::default(),
        };
        let tape = Self { record, route: Route::default(), moves: 0, calls: HashMap::new(), is_taken_over: false };
        ready.tape = Some(Box::new(tape));
    }

    pub(super) fn go_on(mut self: Box<Self>, ready: &mut ReadyRun, rules: String) {
        self.record.rules = rules;
        self.is_taken_over = true;
        ready.moves = self.moves;
        ready.tape = Some(self);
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

    pub(crate) fn asked(&mut self, call: &Call) {
        self.calls.entry(call.ticket).or_insert_with(|| {
            let origin = call.origin.clone();
            let subject = call.subject.clone();
            self.record.calls.push(Asked { origin, subject, is_job: call.job.is_some(), question: question(call) });
            self.record.calls.len() - 1
        });
    }

    pub(crate) fn heard(&mut self, at: Moment, ticket: Ticket, input: Input, response: &Response) {
        let Some(&call) = self.calls.get(&ticket) else { return };
        if std::mem::take(&mut self.is_taken_over) {
            self.record.answers.push(Heard { at, what: What::Takeover });
        }
        self.record.answers.push(Heard { at, what: What::Answer { call, told: told(&input, response), input } });
    }

    pub(crate) fn stopped(&mut self, at: Moment, why: &Stop) {
        self.record.answers.push(Heard { at, what: What::Stop(why.clone()) });
    }

    pub(crate) fn finish(self, run: &Run) -> Record {
        Record { outcome: Outcome::of(run, &self.record.context, self.route), ..self.record }
    }
}

impl Outcome {
    pub(super) fn of(run: &Run, first: &serde_json::Value, route: Route) -> Self {
        let mut changes = Change::between(first, run.context());
        // The first context has these.
        changes.iter_mut().for_each(|change| change.old = None);
        Self { status: run.status(), fuel: run.fuel(), route: route.decisions, changes }
    }
}
