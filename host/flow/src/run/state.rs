//! Everything that a run remembers. Checkpoints store it, so a change needs a new `FORMAT`, or a default.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Settings, Status, Ticket, Wait};
use crate::Event;
use crate::context::Context;
use crate::path::{Location, Locations};

pub(super) const FORMAT: u32 = 2;

/// A run between two steps. It holds no credentials, and only makes sense with the same plan.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct State {
    pub(super) format: u32,
    pub(super) settings: Settings,
    pub(super) context: Context,
    /// The flow itself, then each GoTo's private copy.
    pub(super) frames: Vec<Frame>,
    pub(super) queue: VecDeque<Spot>,
    pub(super) active: BTreeMap<Ticket, Visit>,
    /// Passes whose work is not handed out yet.
    pub(super) ready: VecDeque<Ticket>,
    pub(super) events: VecDeque<Event>,
    pub(super) attempts: BTreeMap<usize, u64>,
    pub(super) registry: Map<String, Value>,
    pub(super) errors: Vec<Value>,
    pub(super) counts: Counts,
    pub(super) started_at: u64,
    /// Milliseconds that it has waited on no host.
    #[serde(default)]
    pub(super) slept: u64,
    pub(super) status: Option<Status>,
}

impl State {
    /// The signals that it waits for, each with its node's number, oldest first.
    pub fn awaited_signals(&self) -> Vec<(usize, Wait)> {
        let awaited = |visit: &Visit| Some((visit.spot.node, visit.wait.clone().filter(|wait| wait.signal.is_some())?));
        self.active.values().filter_map(awaited).collect()
    }

    /// Sets [`Settings::tolerates_failures`], which a state of an earlier release does not have.
    pub fn tolerate_failures(&mut self, tolerates: bool) {
        self.settings.tolerates_failures = tolerates;
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Counts {
    pub(super) events: u64,
    pub(super) visits: u64,
    pub(super) passes: u64,
    pub(super) fuel: u64,
    /// What the host did for it outside its rules, as fuel.
    #[serde(default)]
    pub(super) host_fuel: u64,
    pub(super) errors: u64,
    /// The first node whose failure nothing handled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) unhandled: Option<usize>,
}

/// A node in one copy of its flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Spot {
    pub(super) frame: usize,
    pub(super) node: usize,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Frame {
    pub(super) caller: Option<Spot>,
    /// The copies that GoTo nodes in this one have made.
    pub(super) callees: BTreeMap<usize, usize>,
    /// The GoTo whose edges each end node chooses among.
    pub(super) returns: BTreeMap<usize, Spot>,
    pub(super) finished: BTreeMap<usize, u64>,
    pub(super) joins: BTreeMap<usize, Join>,
    /// The nodes whose edges a `stop` left untaken.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) parked: BTreeSet<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Join {
    pub(super) releases: u64,
    pub(super) waiting_since: Option<u64>,
    /// The dependencies that count, since the last release.
    pub(super) arrived: BTreeSet<usize>,
    /// The dependencies that stopped short of their edge to this join. They count if a resume starts here.
    pub(super) parked: BTreeSet<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Visit {
    pub(super) spot: Spot,
    pub(super) attempt: u64,
    pub(super) entered_at: u64,
    pub(super) pass: usize,
    pub(super) location: Location,
    #[serde(deserialize_with = "Locations::or_list")]
    pub(super) later_locations: Locations,
    /// The first failure of a pass that `continue_on_error` went on from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) earlier_failure: Option<String>,
    /// The request as it was first sent, so that a retry is the same to the byte.
    pub(super) request: Option<String>,
    /// What the pass waits for. With `tries`, that is its next attempt.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) wait: Option<Wait>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) tries: Option<Tries>,
    /// A job does not outlive its host: after a restore it starts again.
    #[serde(skip)]
    pub(super) job: Option<Job>,
}

/// What is kept of a pass that has failed and is being repeated.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Tries {
    /// Every attempt has this one's `Idempotency-Key`.
    pub(super) first: Ticket,
    pub(super) failed: u32,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Job {
    pub(super) id: String,
    pub(super) tags: Option<Vec<String>>,
    pub(super) commands: u32,
}
