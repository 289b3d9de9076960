//! The one loop that drives a run, whatever stands for the outside world.

use std::sync::Arc;
use std::time::SystemTime;

use pointsman_flow::run::{Call, Conclusion, Evaluate, Input, Origin, Response, Settings, State, Step, Stop, Ticket};
use pointsman_flow::{Event, EventKind, NodeType, Problems, Run};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::LoadedFlow;
use crate::loaded::{Evaluated, Meter};
use crate::record::Tape;

/// The default settings, with a new pid, the present instant and a random seed.
pub fn fresh_settings() -> Settings {
    let mut settings = Settings::default();
    settings.pid = unique_id();
    settings.instant = u64::try_from(since_1970().as_nanos()).unwrap_or_default();
    // Short enough to survive in any JSON reader.
    settings.seed = fastrand::u64(..1 << 53);
    settings
}

/// Knowing one tells nothing of another, as a pid, a job's id or an inbox is all that guards what it names.
pub(crate) fn unique_id() -> String {
    uuid::Uuid::new_v4().simple().to_string()
}

fn since_1970() -> std::time::Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

pub(crate) fn now() -> u64 {
    u64::try_from(since_1970().as_millis()).unwrap_or_default()
}

pub(crate) enum Arrival {
    Input(Ticket, Input),
    Stop(Stop),
    /// In a replay: here another host went on from a checkpoint.
    Takeover,
}

/// A point at which a run can hear from outside. Records store these.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// Nodes entered and rules evaluated so far.
    pub(crate) moves: u64,
    /// Whether the run had nothing else to do.
    pub(crate) idle: bool,
}

pub(crate) trait Outside {
    fn begin(&mut self, call: Call);

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion);

    /// What the run made of the last input.
    fn respond(&mut self, ticket: Ticket, response: Response);

    /// Asked after each move, and whenever the run has nothing else to do. Inputs enter at no other
    /// point, so their order and these points are all that a run's course depends on.
    fn poll(&mut self, moment: Moment) -> Option<Arrival>;
}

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
    pub(crate) tape: Option<Box<Tape>>,
    meter: Option<Arc<dyn Meter>>,
}

impl LoadedFlow {
    /// Sets up a run. Fails if a start node is unknown, a header is malformed or the context is too large.
    pub fn start(&self, context: Value, settings: Settings) -> Result<ReadyRun, Problems> {
        Run::new(Arc::clone(&self.plan), context, settings, now()).map(|run| self.ready(run))
    }

    pub(crate) fn restore(&self, state: State) -> Result<ReadyRun, Problems> {
        Run::restore(Arc::clone(&self.plan), state).map(|run| self.ready(run))
    }

    fn ready(&self, run: Run) -> ReadyRun {
        ReadyRun { flow: self.clone(), run, evaluation: None, moves: 0, tape: None, meter: None }
    }
}

impl ReadyRun {
    /// Whether it could get to a service or a plugin.
    pub fn needs_nats(&self) -> bool {
        self.run.reachable().any(|node| matches!(node.kind, NodeType::Extrinsic | NodeType::Plugin))
    }

    pub(crate) fn flow_id(&self) -> &str {
        self.flow.plan.id()
    }

    pub(crate) fn metered(self, meter: Arc<dyn Meter>) -> Self {
        Self { meter: Some(meter), ..self }
    }

    /// Blocks while it evaluates.
    pub(crate) fn step(&mut self, outside: &mut dyn Outside) -> Progress {
        if let Some(work) = self.evaluation.take() {
            let ticket = work.ticket;
            let origin = work.origin.clone();
            let evaluated = self.flow.evaluate(work, self.run.settings().instant, self.meter.as_ref());
            self.conclude(ticket, origin, evaluated, outside);
            return Progress::Stepped;
        }
        match self.run.next(now()) {
            Some(Step::Event(event)) => {
                self.tape.iter_mut().for_each(|tape| tape.saw(&event));
                if event.kind == EventKind::Enter {
                    self.moved(outside);
                }
                return Progress::Event(event);
            }
            Some(Step::Evaluate(work)) => {
                self.evaluation = Some(work);
                return Progress::AboutToEvaluate;
            }
            Some(Step::Call(call)) => {
                self.tape.iter_mut().for_each(|tape| tape.asked(&call));
                outside.begin(call);
            }
            Some(Step::End(ticket, conclusion)) => outside.end(ticket, conclusion),
            None if self.run.status().is_some() || !self.listen(outside, true) => return Progress::Idle,
            _ => {}
        }
        Progress::Stepped
    }

    pub(crate) fn conclude(&mut self, ticket: Ticket, origin: Origin, evaluated: Evaluated, outside: &mut dyn Outside) {
        if let Some(tape) = &mut self.tape {
            tape.evaluated(origin, &evaluated);
        }
        self.run.evaluated(ticket, evaluated.answer, evaluated.fuel, &evaluated.logs, now());
        self.moved(outside);
    }

    pub(crate) fn stop(&mut self, why: &Stop) {
        self.stop_at(Moment { moves: self.moves, idle: false }, why);
    }

    fn stop_at(&mut self, moment: Moment, why: &Stop) {
        if let (Some(tape), None) = (&mut self.tape, self.run.status()) {
            tape.stopped(moment, why);
        }
        self.evaluation = None;
        self.run.stop(why, now());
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
                if let Some(tape) = &mut self.tape {
                    tape.heard(moment, ticket, input, &response);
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
