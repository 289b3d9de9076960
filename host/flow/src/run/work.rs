//! What a run asks of its driver, and what the driver feeds back.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::http::HttpReply;
use crate::caps::Caps;
use crate::context::{Fault, Resolved};
use crate::path::{Budget, Location};
use crate::{Account, Answers, Event, JsonPath, RuleLimits};

/// Names one pass of one visit of a node. It is the same after a restore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ticket(pub(super) u64);

/// What [`Run::next`](super::Run::next) hands out.
#[derive(Debug)]
#[non_exhaustive]
pub enum Step {
    /// An event, which the driver is to pass on.
    Event(Event),
    /// Evaluate a rule, and feed the result to [`Run::evaluated`](super::Run::evaluated). No other
    /// node starts until then.
    Evaluate(Evaluate),
    /// Send a request or start a job, and [`feed`](super::Run::feed) what comes of it.
    Call(PeerCall),
    /// This call is over. A job's plugin is told the conclusion.
    End(Ticket, Conclusion),
}

/// Which pass a piece of work is, in terms that hold from one run to another.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Origin {
    /// The flow's id.
    pub flow: String,
    /// The node's id.
    pub node: String,
    /// Which visit of the node it is, counted from 1.
    pub attempt: u64,
    /// Which location of the node's scope it is, counted from 0.
    pub pass: usize,
    /// How often the pass has failed before.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retries: u32,
    /// Whether this is the pause after the last of those failures.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_pause: bool,
}

fn is_zero(count: &u32) -> bool {
    *count == 0
}

/// A rule to evaluate.
#[derive(Debug)]
#[non_exhaustive]
pub struct Evaluate {
    /// The driver hands this back with the result.
    pub ticket: Ticket,
    /// The pass.
    pub origin: Origin,
    /// The node's place in [`Plan::nodes`](crate::Plan::nodes).
    pub node: usize,
    /// A contract wants tags, and a code node wants a value.
    pub wants_tags: bool,
    /// The rule's scope, as JSON.
    pub scope: String,
    /// The rule's data, as JSON.
    pub data: Arc<str>,
    /// This pass's own seed.
    pub seed: u64,
    /// What the flow lowers the limits to.
    pub limits: RuleLimits,
    /// Answers `_get`. Drop it before feeding the result, or the next write copies the context.
    pub reader: Reader,
}

/// The context as one pass sees it.
#[derive(Debug, Clone)]
pub struct Reader {
    pub(super) root: Arc<Value>,
    pub(super) this: Location,
    pub(super) caps: Caps,
}

/// Why a [`Reader`] has no answer.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ReadError {
    /// The cause.
    pub message: String,
    /// Whether the search went past a cap. If not, the path is malformed.
    pub is_over_cap: bool,
}

impl Reader {
    /// Where in the context the scope is.
    pub fn location(&self) -> String {
        self.this.short()
    }

    /// The value at a JSONPath as a placeholder would give it, and how many values were looked at.
    pub fn get(&self, path: &str) -> Result<(Value, u64), ReadError> {
        self.resolve(path).map(|(resolved, steps)| (resolved.into_value(), steps))
    }

    /// The same, as JSON.
    pub fn get_json(&self, path: &str) -> Result<(String, u64), ReadError> {
        self.resolve(path).map(|(resolved, steps)| (resolved.json(), steps))
    }

    fn resolve(&self, path: &str) -> Result<(Resolved<'_>, u64), ReadError> {
        let mut budget = Budget::under(&self.caps);
        let path = JsonPath::parse(path).map_err(Fault::Node);
        match path.and_then(|path| Resolved::new(&self.root, &path, &self.this, &self.caps, &mut budget)) {
            Ok(resolved) => Ok((resolved, budget.steps())),
            // Its steps go uncounted, so a rule must not get to try again.
            Err(fault) => {
                let is_over_cap = budget.steps() > 0 || !matches!(fault, Fault::Node(_));
                Err(ReadError { message: fault.to_string(), is_over_cap })
            }
        }
    }
}

/// What a rule gave.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// A contract's tags.
    Tags(Vec<String>),
    /// The tags of a contract that writes its outputs, and those as JSON.
    Outputs(Vec<String>, Option<String>),
    /// A code node's value as JSON, unless it is undefined.
    Value(Option<String>),
    /// Why it gave nothing.
    Failed(String),
}

/// A request: an extrinsic's, a job's handshake, or one made for a plugin. Or else a wait.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct PeerCall {
    /// The driver hands this back with the outcome.
    pub ticket: Ticket,
    /// The pass.
    pub origin: Origin,
    /// The subject that the request goes to.
    pub subject: String,
    /// The request, as JSON.
    pub payload: String,
    /// Names and values, all checked.
    pub headers: Vec<(String, String)>,
    /// How long to wait for the reply.
    pub timeout: Duration,
    /// Whose connection to use.
    pub account: Account,
    /// Present if it starts a job.
    pub job: Option<JobTerms>,
    /// Present if nothing is sent, and the driver itself answers with [`Input::Woke`].
    pub wait: Option<Wait>,
    /// Present if it waits for a signal. The driver passes over any that these do not admit.
    pub answers: Option<Arc<Answers>>,
}

/// What a run's waits go by.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Clock {
    /// The time that each call is given, and so many milliseconds more.
    Ahead(i64),
    /// The run's instant, so that time passes only in waits.
    Still,
}

/// What a pass waits for. Times are Unix milliseconds on the run's [`Clock`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Wait {
    /// A signal of this name ends it, if it is sent by `until`.
    pub signal: Option<String>,
    /// When it began.
    pub began: u64,
    /// When it ends at the latest.
    pub until: u64,
    /// This is false if `until` comes only from the limit on all waits.
    pub has_deadline: bool,
    /// The people and groups who may send the signal, unless anyone may.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<Vec<String>>,
}

/// How a wait ended. Records store these.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Woke {
    /// Where the run's instant moves to, in Unix milliseconds.
    pub at: u64,
    /// Milliseconds from its beginning to its signal or its deadline.
    pub after: u64,
    /// The signal's body, unless the deadline came first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    /// Who sent the signal, if that is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
}

impl Wait {
    /// What a signal names it by, if this is its ticket. Its beginning tells apart the runs that have had one pid.
    pub fn id(&self, ticket: Ticket) -> String {
        format!("{}-{}", ticket.0, self.began)
    }

    /// The input that ends the wait by its deadline, for a run that hears of that `now`.
    pub fn expire(&self, now: u64) -> Input {
        Input::Woke(Woke { at: now, after: self.until.saturating_sub(self.began), signal: None, by: None })
    }

    /// The input that ends the wait by a signal, which was sent at the time `sent`.
    pub fn answer(&self, (body, by): (String, Option<String>), sent: u64, now: u64) -> Input {
        Input::Woke(Woke { at: now, after: sent.saturating_sub(self.began), signal: Some(body), by })
    }
}

/// What a driver needs to follow a job.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct JobTerms {
    /// The plugin's id.
    pub plugin: String,
    /// How long it may stay silent.
    pub idle: Duration,
}

/// Something that came from outside for a call. Records store these, so variants may only be added.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Input {
    /// The reply to the request, or to a job's handshake.
    Reply(String),
    /// A job's command: its name after the job id, and its payload.
    Command(String, String),
    /// The call cannot go on.
    Failed(Cause, String),
    /// The wait is over.
    Woke(Woke),
    /// The reply of a service that is called over HTTP.
    Http(HttpReply),
}

impl HttpReply {
    /// Why a call of this subject has failed, if it has.
    pub fn failure(&self, subject: &str) -> Option<(Cause, String)> {
        let cause = if self.may_pass() { Cause::Crashed } else { Cause::Refused };
        (!self.is_success()).then(|| (cause, format!("`{subject}` answered {}", self.summary())))
    }

    /// Its body, or the failure that a run hears of, where a plugin has asked.
    pub fn into_body(self, subject: &str) -> Result<String, Input> {
        self.failure(subject).map_or(Ok(self.body), |(cause, why)| Err(Input::Failed(cause, why)))
    }
}

/// Why a call cannot go on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// Nobody listens on the subject.
    NoResponder,
    /// No reply came in time.
    Timeout,
    /// The job was silent for too long.
    Idle,
    /// What was sent or received is not allowed: too large, not text, or not on the operator's list.
    Refused,
    /// The connection failed.
    Connection,
    /// The peer answered that it failed, as a NATS micro service does.
    Crashed,
}

/// What a driver does after feeding an [`Input`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Response {
    /// Nothing.
    None,
    /// The plugin took the job: follow the commands for this job id.
    Follow(String),
    /// Reply to the command with this.
    Reply(String),
    /// Make this request and reply to the command with its reply. If it gets none, feed the failure.
    Relay(Box<PeerCall>),
}

/// How a job ended, as its plugin is told.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Conclusion {
    /// It finished.
    Done,
    /// The run was stopped from outside.
    FlowStopByUser,
    /// A plugin stopped the run.
    StopCommand,
    /// The run timed out.
    Timeout,
    /// It was silent for too long.
    LongTimeWithoutCommand,
    /// It sent something malformed or forbidden.
    BadRequest,
    /// It sent too many commands.
    AnomalyRequest,
    /// It reported an error, or the run failed.
    Failure,
    /// The host could not go on with it.
    InternalError,
    /// The handshake got no answer.
    PluginNotResponded,
}

/// Why a run is ended from outside.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// Someone asked.
    User,
    /// Its time is up.
    Timeout,
    /// The backend does not answer, as the message says.
    BackendSilent(String),
    /// What it was to run is malformed or missing, as the message says.
    BadRequest(String),
    /// The host cannot go on with it, as the message says.
    Internal(String),
}

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// Nothing was left to do.
    Completed,
    /// A node failed and nothing handled that, or the run went past a limit.
    Failed,
    /// It was stopped, or timed out.
    Stopped,
}

impl std::fmt::Display for Status {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(formatter)
    }
}
