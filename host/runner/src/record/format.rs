//! A record as it is stored.

use std::time::{Duration, SystemTime};

use pointsman_base::{ErrorKind, json};
use pointsman_flow::run::{Caps, Input, Origin, Settings, Status, Stop};
use pointsman_flow::{Change, Run};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::route::Decision;
use crate::outside::Moment;

pub(crate) const FORMAT: u64 = 1;

/// One run: all that it depended on, and how it went. One line of a file.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub(crate) format: u64,
    /// The run's id.
    pub pid: String,
    /// The id of the flow that ran.
    pub flow: String,
    /// Where the rules' clock stood.
    #[serde(with = "rfc3339")]
    pub instant: SystemTime,
    pub(crate) seed: u64,
    /// The digest of its [`Setup`](super::Setup).
    pub rules: String,
    /// The first context.
    pub context: Value,
    pub(crate) terms: Terms,
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) calls: Vec<Asked>,
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) answers: Vec<Heard>,
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) timeouts: Vec<Timeout>,
    #[serde(rename = "outcome")]
    pub(crate) course: Course,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) call: Option<DirectCall>,
}

/// The settings that a run's course depends on. Headers are not among them, and may hold secrets.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Terms {
    /// The start nodes. It is empty for the flow's own start, so that a changed flow can have another.
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) starts: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) resume: Option<Value>,
    pub(crate) timeout_ms: u64,
    pub(crate) node_limit: u64,
    pub(crate) stop_on_error: bool,
    /// Absent from earlier releases' records, of which only a backend's would be tolerant today.
    #[serde(default)]
    pub(crate) tolerates_failures: Option<bool>,
    pub(crate) skip_lone_start: bool,
    pub(crate) caps: Caps,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Asked {
    pub(crate) origin: Origin,
    pub(crate) subject: String,
    pub(crate) is_job: bool,
    pub(crate) question: String,
    /// The signal that a wait was for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) signal: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Heard {
    pub(crate) at: Moment,
    pub(crate) what: What,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum What {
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
pub(crate) struct Timeout {
    pub(crate) origin: Origin,
    pub(crate) question: String,
    pub(crate) message: String,
    pub(crate) fuel: u64,
}

/// How a run went.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Course {
    pub(crate) status: Option<Status>,
    pub(crate) fuel: u64,
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) route: Vec<Decision>,
    /// The changes that lead from the first context to the last.
    #[serde(deserialize_with = "json::or_default")]
    pub(crate) changes: Vec<Change>,
}

/// What the record of a call has beyond that of a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct DirectCall {
    pub(crate) data: Value,
    pub(crate) wants_tags: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) version: Option<String>,
    /// The tenant that it was counted to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tenant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) error: Option<ErrorKind>,
    pub(crate) kept: Kept,
}

/// How much of what a call was given its record has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kept {
    /// The call's very text was kept, so its fuel repeats too.
    Text,
    /// The same JSON, spelled another way.
    Values,
    /// Some values are blanked, and the answer is the same without them.
    Enough,
    TooLittle,
}

/// Why a line is no record.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    /// Its writer was cut off.
    #[error("it is cut off")]
    Cut,
    /// The cause.
    #[error("it is no record: {0}")]
    Malformed(String),
}

impl Terms {
    pub(crate) fn of(settings: &Settings) -> Self {
        Self {
            starts: settings.starts.clone(),
            resume: settings.resume.clone(),
            timeout_ms: u64::try_from(settings.timeout.as_millis()).unwrap_or(u64::MAX),
            node_limit: settings.node_limit,
            stop_on_error: settings.stop_on_error,
            tolerates_failures: Some(settings.tolerates_failures),
            skip_lone_start: settings.skip_lone_start,
            caps: settings.caps,
        }
    }
}

impl Course {
    pub(crate) fn of(run: &Run, first: &Value, route: Vec<Decision>) -> Self {
        let mut changes = Change::between(first, run.context());
        // The first context has these.
        changes.iter_mut().for_each(|change| change.old = None);
        Self { status: run.status(), fuel: run.fuel(), route, changes }
    }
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
        let line = pointsman_base::files::bytes_without_mark(line);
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

    /// How its run ended, unless that was still under way.
    pub fn status(&self) -> Option<Status> {
        self.course.status
    }

    /// The fuel that its run used.
    pub fn fuel(&self) -> u64 {
        self.course.fuel
    }

    /// Whether its run had not ended when it was taken.
    pub fn is_under_way(&self) -> bool {
        self.course.status.is_none()
    }

    pub(crate) fn was_stopped_from_outside(&self) -> bool {
        self.answers.iter().any(|heard| matches!(heard.what, What::Stop(_)))
    }

    pub(crate) fn settings(&self) -> Settings {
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
        settings.tolerates_failures = terms.tolerates_failures.unwrap_or(terms.skip_lone_start);
        settings.skip_lone_start = terms.skip_lone_start;
        settings.timeout = Duration::from_millis(terms.timeout_ms);
        settings
    }
}

/// Instants are written as text, so that they keep their nanoseconds in any JSON tool.
mod rfc3339 {
    use std::time::SystemTime;

    use serde::{Deserialize, Deserializer, Serializer};

    pub(crate) fn serialize<S: Serializer>(instant: &SystemTime, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_str(&humantime::format_rfc3339(*instant))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(parser: D) -> Result<SystemTime, D::Error> {
        pointsman_rules::parse_instant(&String::deserialize(parser)?).map_err(serde::de::Error::custom)
    }
}
