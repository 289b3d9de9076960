use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One entry of a run's event stream.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The format's version, 1.
    pub v: u32,
    /// The run's id.
    pub pid: String,
    /// Counts from 0 in each run, without gaps.
    pub seq: u64,
    /// When it happened, in Unix milliseconds.
    pub ts: u64,
    /// What happened.
    pub kind: EventKind,
    /// How much it matters.
    pub level: Level,
    /// `rt`, `js`, `rego`, `contract`, `plugin:<title>` or `extrinsic:<title>`.
    pub src: String,
    /// The flow, if it is about a node.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub flow: String,
    /// The node, if it is about one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub node: String,
    /// Depends on the kind.
    pub detail: Value,
}

/// The kinds of [`Event`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EventKind {
    /// The first event.
    #[serde(rename = "proc.start")]
    Start,
    /// A visit begins.
    #[serde(rename = "node.enter")]
    Enter,
    /// Edges were taken and pruned.
    #[serde(rename = "edge.select")]
    Select,
    /// A GoTo moves control.
    #[serde(rename = "flow.jump")]
    Jump,
    /// A visit ends.
    #[serde(rename = "node.exit")]
    Exit,
    /// A message.
    #[serde(rename = "log")]
    Log,
    /// The last event.
    #[serde(rename = "proc.finish")]
    Finish,
}

/// The levels of an [`Event`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    /// Protocol detail.
    Debug,
    /// The ordinary course.
    Info,
    /// Probably not what the author meant.
    Warn,
    /// A failure.
    Error,
}
