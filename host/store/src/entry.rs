//! What is stored: a line of JSON, the header, and then bytes that only a host reads.

use serde::{Deserialize, Serialize};

use crate::streams::{Fault, Message};

const FORMAT: u32 = 2;

/// Which run something is of.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub(crate) pid: String,
    /// New for each run that is accepted, as a backend may use a pid again.
    pub(crate) id: String,
    pub(crate) flow: String,
    pub(crate) follows: Follows,
}

/// The result that its pid had when a run was submitted. Any other is the run's own, or a later run's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Follows {
    Nothing,
    Run(String),
    /// Format 1 did not say.
    AnyOther,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Holds {
    Submission,
    /// All of the run's state.
    Checkpoint,
    /// What has changed since the entry before.
    Changes,
    /// Only a new owner, or none.
    Nothing,
    /// The submission before it will never be whole.
    Abandoned,
    Result,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Header {
    format: u32,
    pub(crate) run: Identity,
    /// New for each claim; empty while no host has the run.
    pub(crate) owner: String,
    /// Since a node last finished.
    pub(crate) takeovers: u32,
    /// New for each entry, so that a writer who got no answer can see whether it landed.
    pub(crate) write: String,
    pub(crate) holds: Holds,
    /// What is too large for a message is cut into pieces, and counts only with its last.
    pub(crate) piece: usize,
    pub(crate) pieces: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) revision: u64,
    pub(crate) header: Header,
    pub(crate) body: Vec<u8>,
}

#[derive(Deserialize)]
struct Versioned {
    format: u32,
}

/// Format 1 is one JSON object, which is its own body.
#[derive(Deserialize)]
struct FirstFormat {
    pid: String,
    id: String,
    owner: String,
    write: String,
    takeovers: u32,
    bundle: Option<String>,
    backend: Option<FirstBackend>,
}

#[derive(Deserialize)]
struct FirstBackend {
    flow: FirstFlow,
}

#[derive(Deserialize)]
struct FirstFlow {
    #[serde(rename = "flowId")]
    id: String,
}

impl Identity {
    /// Whether this result leaves the run still to be done.
    pub(crate) fn outlives(&self, result: Option<&Entry>) -> bool {
        result.is_none_or(|result| match &self.follows {
            Follows::Nothing => false,
            Follows::Run(id) => *id == result.header.run.id,
            Follows::AnyOther => self.id != result.header.run.id,
        })
    }
}

impl Header {
    pub(crate) fn new(run: Identity) -> Self {
        let (owner, write) = Default::default();
        Self { format: FORMAT, run, owner, takeovers: 0, write, holds: Holds::Nothing, piece: 0, pieces: 1 }
    }

    pub(crate) fn is_last_piece(&self) -> bool {
        self.piece + 1 == self.pieces
    }

    pub(crate) fn encode(&self, body: &[u8]) -> Vec<u8> {
        [&serde_json::to_vec(self).unwrap_or_default()[..], b"\n", body].concat()
    }
}

impl From<FirstFormat> for Header {
    fn from(old: FirstFormat) -> Self {
        let follows = if old.backend.is_some() { Follows::AnyOther } else { Follows::Nothing };
        let flow = old.backend.map(|backend| backend.flow.id).or(old.bundle).unwrap_or_default();
        let blank = Self::new(Identity { pid: old.pid, id: old.id, flow, follows });
        Self { owner: old.owner, write: old.write, takeovers: old.takeovers, holds: Holds::Checkpoint, ..blank }
    }
}

impl Entry {
    pub(crate) fn decode(Message { revision, mut bytes }: Message) -> Result<Self, Fault> {
        let unreadable = |why| Fault::Lasting(format!("a stored run cannot be read: {why}"));
        let end = bytes.iter().position(|byte| *byte == b'\n').unwrap_or(bytes.len());
        let line = &bytes[..end];
        let header = match serde_json::from_slice::<Versioned>(line).map_err(unreadable)?.format {
            1 => serde_json::from_slice::<FirstFormat>(line).map_err(unreadable)?.into(),
            FORMAT => {
                let header = serde_json::from_slice(line).map_err(unreadable)?;
                bytes.drain(..bytes.len().min(end + 1));
                header
            }
            other => {
                return Err(Fault::Lasting(format!(
                    "a run is stored in format {other}, which needs a newer Pointsman"
                )));
            }
        };
        Ok(Self { revision, header, body: bytes })
    }
}

/// Says that some host must take a run.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ticket {
    format: u32,
    pub(crate) run: Identity,
    /// No later than the one in which its journal was begun.
    pub(crate) era: String,
}

impl Ticket {
    pub(crate) fn new(run: Identity, era: String) -> Self {
        Self { format: FORMAT, run, era }
    }

    /// A message of the queue. If it is no ticket of this format, the error has the pid that format 1 named.
    pub fn decode(bytes: &[u8]) -> Result<Self, Option<String>> {
        let ticket = serde_json::from_slice(bytes).ok().filter(|ticket: &Self| ticket.format == FORMAT);
        ticket.ok_or_else(|| serde_json::from_slice::<(String, String)>(bytes).ok().map(|(pid, _)| pid))
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).unwrap_or_default()
    }

    /// The name by which clients know the run.
    pub fn pid(&self) -> &str {
        &self.run.pid
    }

    /// Tells apart the runs that have had one pid.
    pub fn id(&self) -> &str {
        &self.run.id
    }

    /// The id of the run's flow.
    pub fn flow(&self) -> &str {
        &self.run.flow
    }
}
