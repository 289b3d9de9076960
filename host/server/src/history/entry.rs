//! An entry as it is stored: a line of JSON, the heading, and then its record.

use pointsman_flow::spans::instant_text;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::wish::Wish;
use crate::durable::RunStatus;
use crate::registry::Kind;

const FORMAT: u32 = 1;
/// What follows its tenant in the id of a call, before its entry's revision.
const CALL: &str = "call-";

/// One call or run.
#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[non_exhaustive]
pub struct HistoryEntry {
    /// A run's is its pid.
    pub id: String,
    /// The rule that was called, or the flow that ran.
    pub name: String,
    /// Which of the two it is.
    pub kind: Kind,
    /// Its version, if it has one.
    pub version: Option<String>,
    /// The caller's own reference.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    /// How it stands. A call has `completed` or `failed`.
    pub status: RunStatus,
    /// When it began, in RFC 3339. That is not known of a run that an earlier release took in.
    pub at: Option<String>,
    /// Its record, if that was asked for, as a line of a file of records has it. There is none of a run that has not
    /// begun, of one that was too large, or of what uses a rule or a flow that the caller may not read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Object, required = false)]
    pub record: Option<Box<RawValue>>,
}

/// What is known of a call or a run without its record. A note is one too.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Heading {
    pub(super) format: u32,
    /// A call has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pid: Option<String>,
    /// Tells apart the durable runs that have had one pid.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) run: Option<String>,
    pub(crate) name: String,
    pub(super) version: Option<String>,
    pub(crate) reference: Option<String>,
    pub(super) status: RunStatus,
    /// When it began, in Unix milliseconds, or 0 if that is not known.
    pub(super) at: u64,
    /// The revisions of its record's pieces, if that is not in the entry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) pieces: Vec<u64>,
}

/// Leads from a pid to its entry.
#[derive(Serialize, Deserialize)]
pub(crate) struct Pointer {
    format: u32,
    pub(crate) key: String,
    pub(super) revision: u64,
    pub(super) run: Option<String>,
}

impl Pointer {
    pub(super) fn encode(key: &str, revision: u64, heading: &Heading) -> Vec<u8> {
        serde_json::to_vec(&Self { format: FORMAT, key: key.to_owned(), revision, run: heading.run.clone() })
            .unwrap_or_default()
    }

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes).ok().filter(|pointer: &Self| pointer.format == FORMAT)
    }
}

/// The revision of the entry that a call's id names. `prefix` is its tenant's.
pub(super) fn revision_in(id: &str, prefix: &str) -> Option<u64> {
    id.strip_prefix(prefix)?.strip_prefix(CALL)?.parse().ok()
}

impl Heading {
    pub(crate) fn new(
        pid: Option<&str>,
        (name, version): (&str, Option<&str>),
        wish: Option<&Wish>,
        status: RunStatus,
        at: u64,
    ) -> Self {
        let (pid, version) = (pid.map(str::to_owned), version.map(str::to_owned));
        let reference = wish.and_then(|wish| wish.reference.clone());
        Self {
            format: FORMAT,
            pid,
            run: None,
            name: name.to_owned(),
            version,
            reference,
            status,
            at,
            pieces: Vec::new(),
        }
    }

    pub(super) fn encode(&self, body: &[u8]) -> Vec<u8> {
        [&serde_json::to_vec(self).unwrap_or_default()[..], b"\n", body].concat()
    }

    /// Also gives what follows the heading. An entry of a later release gives `None`, and is passed over.
    pub(crate) fn decode(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let heading = serde_json::from_slice(&bytes[..end]).ok().filter(|heading: &Self| heading.format == FORMAT)?;
        Some((heading, &bytes[end + 1..]))
    }

    /// `prefix` is its tenant's, and `revision` its entry's.
    pub(super) fn id(&self, prefix: &str, revision: u64) -> String {
        self.pid.clone().unwrap_or_else(|| format!("{prefix}{CALL}{revision}"))
    }

    pub(super) fn listed(&self, id: &str) -> HistoryEntry {
        HistoryEntry {
            id: id.to_owned(),
            name: self.name.clone(),
            kind: if self.pid.is_some() { Kind::Flow } else { Kind::Rule },
            version: self.version.clone(),
            reference: self.reference.clone(),
            status: self.status,
            at: (self.at > 0).then(|| instant_text(self.at)),
            record: None,
        }
    }
}
