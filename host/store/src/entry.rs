//! What is stored: a line of JSON, the header, and then bytes that only a host reads.

use serde::{Deserialize, Serialize};

use crate::streams::{Fault, Message};

const FORMAT: u32 = 2;
/// About what an entry takes beside its body.
pub(crate) const ENTRY_BYTES: u64 = 640;

/// Which run an entry or a ticket belongs to.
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
    /// The entry holds all of the run's state.
    Checkpoint,
    /// What has changed since the entry before.
    Changes,
    /// The entry only gives the run a new owner, or takes its owner away.
    Nothing,
    /// The run has left its host to wait. The body is for those who ask how it stands.
    Nap,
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
    /// How often the run was taken over since a node last finished.
    pub(crate) takeovers: u32,
    /// New for each entry, so that a writer who got no answer can see whether it landed.
    pub(crate) write: String,
    pub(crate) holds: Holds,
    /// What is too large for a message is cut into pieces, and counts only with its last.
    pub(crate) piece: usize,
    pub(crate) pieces: usize,
    /// How often the run has left its host to wait. Only a ticket with the same count can take it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) naps: u64,
    /// The last of those, until the next checkpoint.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) nap: Option<Nap>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) mail: Mail,
    /// About what the journal takes from its submission or its last checkpoint on. It is 0 where release e5767cc wrote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) bytes: u64,
}

/// Times are Unix milliseconds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Nap {
    pub(crate) since: u64,
    pub(crate) until: u64,
    /// Whether a signal ends it.
    pub(crate) listens: bool,
    pub(crate) group: String,
    /// No entry before this revision is needed, so that reading need not search all other runs' journals.
    pub(crate) start: u64,
}

/// How far a run has got with its signals.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mail {
    /// Drawn by its first signal, and again if they were all lost, as revisions may then start over.
    pub(crate) chain: String,
    /// The revision of the last that it has read.
    pub(crate) read: u64,
    /// The revisions of those that it has read, and not taken.
    pub(crate) kept: Vec<u64>,
    pub(crate) taken: u64,
}

/// Names one stored signal.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Stamp {
    pub(crate) chain: String,
    pub(crate) revision: u64,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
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

impl Mail {
    /// How many it has read.
    pub(crate) fn count(&self) -> u64 {
        self.taken + self.kept.len() as u64
    }

    fn has_read(&self, signal: &Stamp) -> bool {
        signal.chain == self.chain && signal.revision <= self.read
    }

    pub(crate) fn has_taken(&self, signal: &Stamp) -> bool {
        self.has_read(signal) && !self.kept.contains(&signal.revision)
    }
}

impl Header {
    pub(crate) fn new(run: Identity) -> Self {
        let (owner, write, naps, nap, mail) = Default::default();
        Self {
            format: FORMAT,
            run,
            owner,
            takeovers: 0,
            write,
            holds: Holds::Nothing,
            piece: 0,
            pieces: 1,
            naps,
            nap,
            mail,
            bytes: 0,
        }
    }

    pub(crate) fn is_waiting(&self) -> bool {
        self.holds == Holds::Nap && self.is_last_piece()
    }

    pub(crate) fn wakes_for(&self, signal: &Stamp) -> bool {
        self.nap.as_ref().is_some_and(|nap| nap.listens) && !self.mail.has_read(signal)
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
    /// Whether it is the result that an erasure leaves, which no longer says which flow ran.
    pub(crate) fn is_erased(&self) -> bool {
        self.header.holds == Holds::Result && self.header.run.flow.is_empty() && self.body.is_empty()
    }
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
    /// An era that is no later than the one in which the run's journal was begun.
    pub(crate) era: String,
    #[serde(default, skip_serializing_if = "is_default")]
    naps: u64,
    /// When its timer is due.
    #[serde(default, skip_serializing_if = "is_default")]
    due: u64,
    /// The group of its timer.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) group: String,
}

impl Ticket {
    /// The ticket that can take a run whose journal ends with this header.
    pub(crate) fn of(header: &Header, era: String) -> Self {
        let (due, group) = header.nap.as_ref().map(|nap| (nap.until, nap.group.clone())).unwrap_or_default();
        Self { format: FORMAT, run: header.run.clone(), era, naps: header.naps, due, group }
    }

    pub(crate) fn is_for(&self, header: &Header) -> bool {
        self.run.id == header.run.id && self.naps == header.naps
    }

    /// Tells apart all tickets. A run gets another each time that it has waited.
    pub fn name(&self) -> String {
        if self.naps == 0 { self.run.id.clone() } else { format!("{}-{}", self.run.id, self.naps) }
    }

    /// When to ring it, in Unix milliseconds, if it is a timer.
    pub fn due(&self) -> u64 {
        self.due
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
