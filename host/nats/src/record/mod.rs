//! Records of runs, and running them again. The `pointsman` command is built on this; it is no public API.

mod archive;
mod case;
mod compare;
mod recorder;
mod replay;
mod route;
mod tape;
mod trace;
mod values;

use std::time::{Duration, SystemTime};

use pointsman_flow::run::{Call, Caps, Input, Origin, Response, Settings, Status, Stop};
use pointsman_flow::{Change, json};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use archive::{Archive, Setup};
pub use compare::{Comparison, Rerouted};
pub use recorder::Recorder;
pub use replay::{Replayed, Unanswered};
pub use route::Decision;
pub(crate) use tape::Tape;
pub use trace::{Detail, Edge, Pass, Visit};
pub use values::{Row, Rows};

use crate::stepper::Moment;

const FORMAT: u64 = 1;

/// One run: all that it depended on, and how it went. One line of a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    format: u64,
    /// The run's id.
    pub pid: String,
    /// The id of the flow that ran.
    pub flow: String,
    /// Where the rules' clock stood.
    #[serde(with = "rfc3339")]
    pub instant: SystemTime,
    seed: u64,
    /// The digest of its [`Setup`].
    pub rules: String,
    /// The first context.
    pub context: Value,
    terms: Terms,
    #[serde(deserialize_with = "json::or_default")]
    calls: Vec<Asked>,
    #[serde(deserialize_with = "json::or_default")]
    answers: Vec<Heard>,
    #[serde(deserialize_with = "json::or_default")]
    timeouts: Vec<Timeout>,
    outcome: Outcome,
}

/// The settings that a run's course depends on. Headers are not among them, and may hold secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Terms {
    /// Empty for the flow's own start, so that a changed flow can have another.
    #[serde(deserialize_with = "json::or_default")]
    starts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    resume: Option<Value>,
    timeout_ms: u64,
    node_limit: u64,
    stop_on_error: bool,
    skip_lone_start: bool,
    caps: Caps,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Asked {
    origin: Origin,
    subject: String,
    is_job: bool,
    question: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Heard {
    at: Moment,
    what: What,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum What {
    Answer {
        /// Its place among the calls.
        call: usize,
        input: Input,
        /// A digest of what a plugin learned of the context by this command.
        #[serde(skip_serializing_if = "Option::is_none")]
        told: Option<String>,
    },
    Stop(Stop),
    Takeover,
}

/// An evaluation that the clock ended.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Timeout {
    origin: Origin,
    question: String,
    message: String,
    fuel: u64,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Outcome {
    status: Option<Status>,
    fuel: u64,
    #[serde(deserialize_with = "json::or_default")]
    route: Vec<Decision>,
    /// From the first context to the last.
    #[serde(deserialize_with = "json::or_default")]
    changes: Vec<Change>,
}

/// Why a line is no record.
#[derive(Debug)]
pub enum Unreadable {
    /// Its writer was cut off.
    Cut,
    /// The cause.
    Malformed(String),
}

impl Record {
    /// Reads one line.
    pub fn parse(line: &[u8]) -> Result<Self, Unreadable> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u64,
        }
        let line = line.trim_ascii_end();
        let text = str::from_utf8(line).map_err(|why| format!("it is not UTF-8 text: {why}"));
        let why = match text.clone().and_then(|text| json::parse::<Self>(text).map_err(|why| why.to_string())) {
            Ok(record) if record.format == FORMAT => return record.checked(),
            Ok(_) => String::new(),
            Err(why) => why,
        };
        if let Some(Ok(Versioned { format })) = text.ok().map(json::parse)
            && format != FORMAT
        {
            return Err(Unreadable::Malformed(format!("format {format} needs a newer Pointsman")));
        }
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
        let ends_early = serde_json::from_slice::<IgnoredAny>(line).is_err_and(|error| error.column() >= line.len());
        Err(if line.starts_with(b"{") && ends_early { Unreadable::Cut } else { Unreadable::Malformed(why) })
    }

    fn checked(self) -> Result<Self, Unreadable> {
        let is_stray = |heard: &Heard| matches!(heard.what, What::Answer { call, .. } if call >= self.calls.len());
        match self.answers.iter().position(is_stray) {
            Some(index) => Err(Unreadable::Malformed(format!("answers[{index}] is to a call that it does not have"))),
            None => Ok(self),
        }
    }

    fn was_stopped_from_outside(&self) -> bool {
        self.answers.iter().any(|heard| matches!(heard.what, What::Stop(_)))
    }

    fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        let terms = self.terms.clone();
        let since_1970 = self.instant.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        settings.instant = u64::try_from(since_1970.as_nanos()).unwrap_or(u64::MAX);
        settings.pid = self.pid.clone();
        settings.seed = self.seed;
        settings.caps = terms.caps;
        settings.starts = terms.starts;
        settings.resume = terms.resume;
        settings.node_limit = terms.node_limit;
        settings.stop_on_error = terms.stop_on_error;
        settings.skip_lone_start = terms.skip_lone_start;
        settings.timeout = Duration::from_millis(terms.timeout_ms);
        settings
    }
}

pub(crate) fn fingerprint(parts: &[&str]) -> String {
    let hash = parts.iter().fold(Sha256::new(), |hash, part| hash.chain_update(format!("{}:{part}", part.len())));
    format!("{:x}", hash.finalize()).split_off(32)
}

/// The part of a request that its answer is taken to depend on. The node's own description and a plugin's
/// `_registry` are left out: they change with every edit to the flow, and with every run.
fn asked_parts(call: &Call) -> [(&'static str, Option<Value>); 3] {
    let mut request: Value = json::parse(&call.payload).unwrap_or_else(|_| json!({"data": call.payload}));
    ["data", "op", "body"].map(|name| (name, request.get_mut(name).map(Value::take)))
}

/// The order of an object's members means nothing.
fn canonical(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

fn question(call: &Call) -> String {
    let [data, op, body] = asked_parts(call).map(|(_, part)| part.map(canonical).unwrap_or_default());
    fingerprint(&[&call.subject, &call.account.account, &data, &op, &body])
}

fn told(input: &Input, response: &Response) -> Option<String> {
    match (input, response) {
        (_, Response::Relay(call)) => Some(question(call)),
        (Input::Command(name, _), Response::Reply(reply)) if name.starts_with("context/") => {
            Some(fingerprint(&[&json::parse(reply).map_or_else(|_| reply.clone(), canonical)]))
        }
        _ => None,
    }
}

/// As text, an instant keeps its nanoseconds in any JSON tool.
mod rfc3339 {
    use std::time::SystemTime;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(instant: &SystemTime, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_str(&humantime::format_rfc3339(*instant))
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(parser: D) -> Result<SystemTime, D::Error> {
        pointsman_sandbox::parse_instant(&String::deserialize(parser)?).map_err(serde::de::Error::custom)
    }
}
