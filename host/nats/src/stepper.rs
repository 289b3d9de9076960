//! The one loop that drives a run, whatever stands for the outside world.

use std::sync::Arc;
use std::time::SystemTime;

use pointsman_flow::run::{Call, Conclusion, Evaluate, Input, Response, Settings, State, Step, Stop, Ticket};
use pointsman_flow::{Event, NodeType, Problems, Run};
use serde_json::Value;

use crate::LoadedFlow;
use crate::loaded::Meter;

/// The default settings, with a new pid, the present instant and a random seed.
pub fn fresh_settings() -> Settings {
    let mut settings = Settings::default();
    settings.pid = unique_id();
    settings.instant = u64::try_from(since_1970().as_nanos()).unwrap_or_default();
    // Short enough to survive in any JSON reader.
    settings.seed = fastrand::u64(..1 << 53);
    settings
}

pub(crate) fn unique_id() -> String {
    nuid::next().to_string()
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
}

pub(crate) trait Outside {
    fn begin(&mut self, call: Call);

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion);

    /// What the run made of the last input.
    fn respond(&mut self, ticket: Ticket, response: Response);

    /// Asked after each evaluation, and whenever the run has nothing else to do. Inputs enter at
    /// no other point, so their order and these points are all that a run's course depends on.
    fn poll(&mut self, is_idle: bool) -> Option<Arrival>;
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
    flow: LoadedFlow,
    pub(crate) run: Run,
    evaluation: Option<Evaluate>,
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
        ReadyRun { flow: self.clone(), run, evaluation: None, meter: None }
    }
}

impl ReadyRun {
    /// Whether it could get to a service or a plugin.
    pub fn needs_nats(&self) -> bool {
        let mut nodes = self.flow.plan.reachable(self.run.settings().starts.iter().map(String::as_str));
        nodes.any(|node| matches!(node.kind, NodeType::Extrinsic | NodeType::Plugin))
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
            let (answer, fuel, logs) = self.flow.evaluate(work, self.run.settings().instant, self.meter.as_deref());
            self.run.evaluated(ticket, answer, fuel, &logs, now());
            self.listen(outside, false);
            return Progress::Stepped;
        }
        match self.run.next(now()) {
            Some(Step::Event(event)) => return Progress::Event(event),
            Some(Step::Evaluate(work)) => {
                self.evaluation = Some(work);
                return Progress::AboutToEvaluate;
            }
            Some(Step::Call(call)) => outside.begin(call),
            Some(Step::End(ticket, conclusion)) => outside.end(ticket, conclusion),
            None if self.run.status().is_some() || !self.listen(outside, true) => return Progress::Idle,
            _ => {}
        }
        Progress::Stepped
    }

    pub(crate) fn stop(&mut self, why: &Stop) {
        self.evaluation = None;
        self.run.stop(why, now());
    }

    fn listen(&mut self, outside: &mut dyn Outside, is_idle: bool) -> bool {
        match outside.poll(is_idle) {
            Some(Arrival::Input(ticket, input)) => outside.respond(ticket, self.run.feed(ticket, &input, now())),
            Some(Arrival::Stop(why)) => self.stop(&why),
            None => return false,
        }
        true
    }
}
