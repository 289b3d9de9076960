//! The one loop that drives a run, whatever stands for the outside world.

use std::sync::Arc;

use pointsman_base::pace;
use pointsman_flow::peers::HttpServices;
use pointsman_flow::run::{Answer, Evaluate, Origin, Settings, Step, Stop, Ticket, saving};
use pointsman_flow::{Body, Event, EventKind, Node, Plan, Problems, Run};
use serde_json::Value;

use crate::clock::now;
use crate::loaded::{Evaluated, LoadedFlow};
use crate::meter::Meter;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::{OpenRecord, Record};

pub(crate) enum Progress {
    Event(Event),
    /// The next step is an evaluation, which may take a while.
    AboutToEvaluate,
    Stepped,
    /// The run waits for the outside, or is over.
    Idle,
}

/// A run that has not taken its first step. Choose what answers its services and plugins.
#[derive(Debug)]
pub struct ReadyRun {
    pub(crate) flow: LoadedFlow,
    pub(crate) run: Run,
    pub(crate) evaluation: Option<Evaluate>,
    pub(crate) moves: u64,
    pub(crate) recording: Option<Box<OpenRecord>>,
    pub(crate) meter: Option<Arc<dyn Meter>>,
}

impl LoadedFlow {
    /// Sets up a run. Fails if a start node is unknown, a header is malformed or the context is too large.
    pub fn start(&self, context: Value, settings: Settings) -> Result<ReadyRun, Problems> {
        Run::new(Arc::clone(&self.plan), context, settings, now()).map(|run| self.ready(run))
    }

    pub(crate) fn ready(&self, run: Run) -> ReadyRun {
        ReadyRun { flow: self.clone(), run, evaluation: None, moves: 0, recording: None, meter: None }
    }
}

impl ReadyRun {
    /// The first node that the run could get to which needs NATS: it calls a plugin, or a service that `http` does not have.
    pub fn first_on_nats(&self, http: &impl HttpServices) -> Option<&Node> {
        let goes_by_http = |node: &Node| match node.body() {
            Body::Extrinsic(call) => call.infra_isolated.is_hosts_own() && http.has(&call.subject),
            _ => false,
        };
        self.run.reachable().find(|node| node.calls_a_peer() && !goes_by_http(node))
    }

    /// Its flows.
    pub fn plan(&self) -> &Plan {
        &self.flow.plan
    }

    /// Its settings, with the start nodes filled in.
    pub fn settings(&self) -> &Settings {
        self.run.settings()
    }

    /// Has it recorded. `rules` is the digest of its setup.
    pub(crate) fn begin_record(&mut self, rules: String) {
        self.recording = Some(Box::new(OpenRecord::begin(&self.run, self.plan(), rules)));
    }

    /// The run that is over, with its record if one was asked for.
    pub(crate) fn into_parts(self) -> (Run, Option<Record>) {
        let record = self.recording.map(|recording| recording.finish(&self.run));
        (self.run, record)
    }

    /// Takes one step. It blocks while it evaluates a rule.
    pub(crate) fn step(&mut self, outside: &mut dyn Outside) -> Progress {
        if let Some(work) = self.evaluation.take() {
            let ticket = work.ticket;
            let origin = work.origin.clone();
            let evaluated = self.flow.evaluate(work, self.run.settings().instant, self.meter.as_ref());
            // A rule that was broken off has not failed, and must not take its `_exception` edges.
            if matches!(evaluated.answer, Answer::Failed(_)) && pace::is_ended() {
                self.await_stop(outside);
            } else {
                self.conclude(ticket, origin, evaluated, outside);
            }
            return Progress::Stepped;
        }
        match self.run.next(now()) {
            Some(Step::Event(event)) => {
                self.recording.iter_mut().for_each(|recording| recording.saw(&event));
                if event.kind == EventKind::Enter {
                    self.moved(outside);
                }
                if saving::is_interrupted(&self.run) {
                    self.await_stop(outside);
                }
                return Progress::Event(event);
            }
            Some(Step::Evaluate(work)) => {
                self.evaluation = Some(work);
                return Progress::AboutToEvaluate;
            }
            Some(Step::Call(call)) => {
                self.recording.iter_mut().for_each(|recording| recording.asked(&call));
                outside.begin(call);
            }
            Some(Step::End(ticket, conclusion)) => {
                self.recording.iter_mut().for_each(|recording| recording.ended(ticket));
                outside.end(ticket, conclusion);
            }
            None if saving::is_interrupted(&self.run) => self.await_stop(outside),
            None if self.run.status().is_some() || !self.listen(outside, true) => return Progress::Idle,
            _ => {}
        }
        Progress::Stepped
    }

    pub(crate) fn conclude(&mut self, ticket: Ticket, origin: Origin, evaluated: Evaluated, outside: &mut dyn Outside) {
        if let Some(recording) = &mut self.recording {
            recording.evaluated(origin, &evaluated);
        }
        self.run.evaluated(ticket, evaluated.answer, evaluated.fuel, &evaluated.logs, now());
        self.moved(outside);
    }

    /// Has it end at its first step, with events and a status like any other run.
    pub fn stop(&mut self, why: &Stop) {
        self.stop_at(Moment { moves: self.moves, idle: false }, why);
    }

    fn stop_at(&mut self, moment: Moment, why: &Stop) {
        if let (Some(recording), None) = (&mut self.recording, self.run.status()) {
            recording.stopped(moment, why);
        }
        self.evaluation = None;
        self.run.stop(why, now());
    }

    /// Waits for the stop of a run whose work was broken off. That stop is on the way, behind anything that came
    /// before.
    fn await_stop(&mut self, outside: &mut dyn Outside) {
        while self.run.status().is_none() && self.listen(outside, false) {}
        self.stop(&Stop::User);
    }

    fn moved(&mut self, outside: &mut dyn Outside) {
        self.moves += 1;
        self.listen(outside, false);
    }

    fn listen(&mut self, outside: &mut dyn Outside, idle: bool) -> bool {
        let moment = Moment { moves: self.moves, idle };
        match outside.poll(moment) {
            Some(Arrival::Input(ticket, input)) => {
                let response = self.run.feed(ticket, &input, now());
                if let Some(recording) = &mut self.recording {
                    recording.heard(moment, ticket, input, &response);
                }
                outside.respond(ticket, response);
            }
            Some(Arrival::Stop(why)) => self.stop_at(moment, &why),
            Some(Arrival::Takeover) => {
                self.run.forget_jobs();
                self.listen(outside, idle);
            }
            None => return false,
        }
        true
    }
}
