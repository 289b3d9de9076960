//! The scheduler, for those who write a driver.
//!
//! Call [`Run::next`] until it gives nothing, do the work that it handed out, and feed back each
//! outcome. Every call takes the time, in Unix milliseconds, to stamp events with and to begin waits at.

mod charges;
mod goto;
mod http;
mod job;
mod joins;
mod ledger;
mod machine;
mod open_waits;
mod passes;
mod reply;
mod resume;
mod retries;
pub mod saving;
mod settings;
mod starts;
mod state;
mod visits;
mod waits;
mod work;

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use pointsman_base::json;
use serde_json::{Map, Value, json};

pub use http::HttpReply;
pub use machine::Run;
pub use open_waits::OpenWait;
pub use settings::Settings;
pub use state::State;

pub use work::{
    Answer, Cause, Clock, Conclusion, Evaluate, Input, JobTerms, Origin, PeerCall, ReadError, Reader, Response, Status,
    Step, Stop, Ticket, Wait, Woke,
};

pub use crate::caps::Caps;
use crate::context::Context;
use crate::spans::NANOSECONDS_PER_MS;
use crate::{Body, EXCEPTION, EventKind, Level, Node, Plan, Problem, Problems, subject};
use ledger::{Code, Failure};
use state::Frame;

impl Run {
    /// Starts a run. Fails if a start node is unknown, a header is malformed or the context is too large.
    pub fn new(plan: Arc<Plan>, context: Value, mut settings: Settings, now: u64) -> Result<Self, Problems> {
        let refuse = |code, why: String| Problems::from(Problem::new(code, plan.id(), why));
        if settings.starts.is_empty() {
            settings.starts.push(plan.default_start()?.to_owned());
        }
        let headers = settings.headers(plan.id());
        headers
            .iter()
            .try_for_each(|(name, value)| subject::check_header(name, value))
            .map_err(|why| refuse("bad-run", why.0))?;
        let context = Context::new(context, &settings.caps).map_err(|why| refuse("bad-run", why.to_string()))?;
        let state = State {
            format: state::FORMAT,
            registry: settings.header.get("_registry").and_then(Value::as_object).cloned().unwrap_or_default(),
            settings,
            context,
            frames: vec![Frame::default()],
            queue: VecDeque::new(),
            active: BTreeMap::new(),
            ready: VecDeque::new(),
            events: VecDeque::new(),
            attempts: BTreeMap::new(),
            errors: Vec::new(),
            counts: state::Counts::default(),
            started_at: now,
            slept: 0,
            status: None,
        };
        let mut run = Self::of(plan, state);
        // Its waits go on from its instant, which need not be the present.
        run.clock = Clock::Ahead((run.state.settings.instant / NANOSECONDS_PER_MS).wrapping_sub(now).cast_signed());
        run.start()?;
        Ok(run)
    }

    fn of(plan: Arc<Plan>, state: State) -> Self {
        Self {
            plan,
            now: state.started_at,
            clock: Clock::Ahead(0),
            state,
            evaluating: None,
            ended_calls: VecDeque::new(),
            entries: Vec::new(),
            request_bytes: 0,
            is_interrupted: false,
        }
    }

    /// Goes on from a saved state. The work that was under way is handed out again, with the same tickets.
    pub fn restore(plan: Arc<Plan>, mut state: State) -> Result<Self, Problems> {
        if !(1..=state::FORMAT).contains(&state.format) {
            let why = format!("the run was saved in format {}, which needs a newer Pointsman", state.format);
            return Err(Problem::new("bad-run", plan.id(), why).into());
        }
        state.format = state::FORMAT;
        state.ready = state.active.keys().copied().collect();
        let mut run = Self::of(plan, state);
        run.forget_jobs();
        Ok(run)
    }

    /// Every job under way waits for its handshake again.
    pub fn forget_jobs(&mut self) {
        self.state.active.values_mut().for_each(|visit| visit.job = None);
    }

    /// From now on, each write is followed by a log event of the category `context`, with its `changes`.
    pub fn report_changes(&mut self) {
        self.state.context.journal = Some(Vec::new());
    }

    /// The nodes that a new run could get to, whatever its deciders say.
    pub fn reachable(&self) -> impl Iterator<Item = &Node> {
        self.plan.nodes_reached_from(self.entries.clone())
    }

    /// What to save, for [`Run::restore`].
    pub fn state(&self) -> &State {
        &self.state
    }

    /// The next thing to do. With none, the run is over or waits to be fed.
    pub fn next(&mut self, now: u64) -> Option<Step> {
        self.now = now;
        loop {
            if let Some((ticket, conclusion)) = self.ended_calls.pop_front() {
                return Some(Step::End(ticket, conclusion));
            } else if let Some(event) = self.state.events.pop_front() {
                return Some(Step::Event(event));
            } else if self.is_interrupted {
                return None;
            } else if let Some(ticket) = self.state.ready.pop_front() {
                match self.work(ticket) {
                    Some(work) => return Some(work),
                    None => continue,
                }
            } else if self.state.status.is_some() || self.evaluating.is_some() {
                return None;
            } else if let Some(spot) = self.state.queue.pop_front() {
                self.enter(spot);
            } else if self.state.active.is_empty() {
                self.give_up_joins();
                let failure = self.state.counts.unhandled.map(|node| {
                    let node = &self.plan.node(node).uuid;
                    Failure::node(
                        Code::Failed,
                        format!("the node `{node}` failed, and no `{EXCEPTION}` edge took that"),
                    )
                });
                self.finish(if failure.is_some() { Status::Failed } else { Status::Completed }, failure.as_ref());
            } else {
                return None;
            }
        }
    }

    /// Takes what came from outside for a call. Anything for a call that is over is ignored.
    pub fn feed(&mut self, ticket: Ticket, input: &Input, now: u64) -> Response {
        self.now = now;
        let plan = Arc::clone(&self.plan);
        match self.state.active.get(&ticket).map(|visit| (plan.node(visit.spot.node).body(), visit.wait.is_some())) {
            Some((_, true)) => self.hear_wait(ticket, input),
            Some((Body::Extrinsic(call), _)) => self.hear_service(ticket, call, input),
            Some((Body::Plugin(job), _)) => return self.hear_plugin(ticket, job, input),
            _ => {}
        }
        Response::None
    }

    /// Ends the run now, unless it is over. Keep calling [`Run::next`] for its last steps.
    pub fn stop(&mut self, why: &Stop, now: u64) {
        self.now = now;
        let (status, conclusion, code, message) = match why {
            Stop::User => {
                (Status::Stopped, Conclusion::FlowStopByUser, Code::StoppedByUser, "the run was stopped".to_owned())
            }
            Stop::Timeout => {
                let message = format!("the run passed its timeout of {:?}", self.state.settings.timeout);
                (Status::Stopped, Conclusion::Timeout, Code::Timeout, message)
            }
            Stop::BackendSilent(why) => (Status::Failed, Conclusion::InternalError, Code::BackendSilent, why.clone()),
            Stop::BadRequest(why) => (Status::Failed, Conclusion::BadRequest, Code::BadRequest, why.clone()),
            Stop::Internal(why) => (Status::Failed, Conclusion::InternalError, Code::Internal, why.clone()),
        };
        self.abort(status, conclusion, None, &Failure::system(code, message));
    }

    /// How it ended, once it has.
    pub fn status(&self) -> Option<Status> {
        self.state.status
    }

    /// Whether a node has failed, and neither an edge nor `continue_on_error` has handled that.
    pub fn has_unhandled_failure(&self) -> bool {
        self.state.counts.unhandled.is_some()
    }

    /// The context as it is now.
    pub fn context(&self) -> &Value {
        &self.state.context.root
    }

    /// Its settings, with the start nodes filled in, and the instant at the end of its last wait.
    pub fn settings(&self) -> &Settings {
        &self.state.settings
    }

    /// When it started, in Unix milliseconds.
    pub fn started_at(&self) -> u64 {
        self.state.started_at
    }

    /// The fuel that its rules have used.
    pub fn fuel(&self) -> u64 {
        self.state.counts.fuel
    }

    /// The first 100 errors, as the header's `_errors.items` has them.
    pub fn errors(&self) -> &[Value] {
        &self.state.errors
    }

    /// The context's header: what it was given, with `_registry`, and at the end `_errors` and `_sched`.
    pub fn header(&self) -> Map<String, Value> {
        let state = &self.state;
        let mut header = state.settings.header.clone();
        json::take_member(&mut header, "_errors");
        if !state.registry.is_empty() {
            header.insert("_registry".to_owned(), state.registry.clone().into());
        }
        if state.status.is_some() {
            if !state.errors.is_empty() {
                let errors = json!({"pid": state.settings.pid, "count": state.counts.errors, "items": state.errors});
                header.insert("_errors".to_owned(), errors);
            }
            header.insert("_sched".to_owned(), self.schedule());
        }
        header
    }

    /// Ends every visit that is under way, and then the run.
    fn abort(&mut self, status: Status, conclusion: Conclusion, at: Option<usize>, failure: &Failure) {
        if self.state.status.is_some() {
            return;
        }
        self.record(at, None, failure);
        for (ticket, visit) in std::mem::take(&mut self.state.active) {
            let is_handed_out = !self.state.ready.contains(&ticket);
            if is_handed_out && self.evaluating != Some(ticket) {
                self.ended_calls.push_back((ticket, conclusion));
            }
            self.exit(visit.spot.node, visit.entered_at, Some(failure));
        }
        self.evaluating = None;
        self.state.ready.clear();
        self.state.queue.clear();
        self.finish(status, Some(failure));
    }

    fn finish(&mut self, status: Status, failure: Option<&Failure>) {
        let mut detail = json!({"status": status, "durationMs": self.now.saturating_sub(self.state.started_at)});
        if let Some(failure) = failure {
            detail["error"] = failure.message.as_str().into();
        }
        self.emit(EventKind::Finish, if status == Status::Failed { Level::Error } else { Level::Info }, None, detail);
        self.state.status = Some(status);
    }
}
