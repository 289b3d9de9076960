//! For a host that keeps runs: saving only what has changed, and packing a context away while its run waits.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use pointsman_base::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::machine::Run;
use super::state::{Counts, Frame, Spot, State, Visit};
use super::work::{Status, Ticket};
use crate::Event;
use crate::context::measure;
use crate::path::Location;
use crate::written::Written;

/// What of a run is saved already.
#[derive(Debug)]
pub struct Mark {
    /// Whether each pass had its request.
    passes: BTreeMap<Ticket, bool>,
    visits: HashSet<(usize, u64)>,
    errors: usize,
}

/// What has changed in a run's state since a [`Mark`]. Checkpoints store it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Changes {
    writes: Vec<(Location, Value)>,
    context_bytes: usize,
    ended: Vec<Ticket>,
    /// A visit that was saved before comes without the lines of its locations.
    begun: Vec<(Ticket, Visit)>,
    errors: Vec<Value>,
    #[serde(default)]
    instant: u64,
    // The rest is as large as the flow, whatever the data.
    frames: Vec<Frame>,
    queue: VecDeque<Spot>,
    events: VecDeque<Event>,
    attempts: BTreeMap<usize, u64>,
    registry: Map<String, Value>,
    counts: Counts,
    status: Option<Status>,
}

fn name_of(visit: &Visit) -> (usize, u64) {
    (visit.spot.node, visit.attempt)
}

impl Mark {
    /// Marks all of the run's present state as saved.
    pub fn new(run: &mut Run) -> Self {
        let state = &mut run.state;
        state.context.written = Some(Written::default());
        Self {
            passes: state.active.iter().map(|(ticket, visit)| (*ticket, visit.request.is_some())).collect(),
            visits: state.active.values().map(name_of).collect(),
            errors: state.errors.len(),
        }
    }

    /// Returns what has changed, and moves the mark past it.
    pub fn advance(&mut self, run: &mut Run) -> Changes {
        let written = run.state.context.written.take().unwrap_or_default();
        let before = std::mem::replace(self, Self::new(run));
        let state = &run.state;
        let is_new = |(ticket, _): &(&Ticket, &Visit)| before.passes.get(ticket) != self.passes.get(ticket);
        let copy = |(ticket, visit): (&Ticket, &Visit)| {
            let mut visit = visit.clone();
            if before.visits.contains(&name_of(&visit)) {
                visit.later_locations.lines = Arc::default();
            }
            (*ticket, visit)
        };
        Changes {
            writes: written.values_in(&state.context.root),
            context_bytes: state.context.bytes,
            ended: before.passes.keys().filter(|ticket| !self.passes.contains_key(ticket)).copied().collect(),
            begun: state.active.iter().filter(is_new).map(copy).collect(),
            errors: state.errors.iter().skip(before.errors).cloned().collect(),
            instant: state.settings.instant,
            frames: state.frames.clone(),
            queue: state.queue.clone(),
            events: state.events.clone(),
            attempts: state.attempts.clone(),
            registry: state.registry.clone(),
            counts: state.counts.clone(),
            status: state.status,
        }
    }
}

impl Changes {
    /// Brings the state that was saved at the mark up to date.
    pub fn apply_to(mut self, state: &mut State) {
        for (location, value) in self.writes {
            state.context.redo(&location, value);
        }
        for (_, visit) in &mut self.begun {
            if let Some(saved) = state.active.values().find(|saved| name_of(saved) == name_of(visit)) {
                visit.later_locations.lines = Arc::clone(&saved.later_locations.lines);
            }
        }
        self.ended.iter().for_each(|ticket| _ = state.active.remove(ticket));
        state.active.extend(self.begun);
        state.errors.extend(self.errors);
        state.context.bytes = self.context_bytes;
        state.settings.instant = state.settings.instant.max(self.instant);
        state.frames = self.frames;
        state.queue = self.queue;
        state.events = self.events;
        state.attempts = self.attempts;
        state.registry = self.registry;
        state.counts = self.counts;
        state.status = self.status;
    }
}

/// A context as text, which takes up to fifty times less memory.
#[derive(Debug)]
pub struct Packed(Box<str>);

impl Packed {
    /// Leaves the run without a context. It must take no step until it has it back.
    pub fn take_from(run: &mut Run) -> Self {
        let root = std::mem::take(&mut run.state.context.root);
        Self(serde_json::to_string(&root).unwrap_or_default().into())
    }

    /// Gives the run its context back.
    pub fn return_to(self, run: &mut Run) -> Result<(), Error> {
        pointsman_base::json::make_room_for(self.0.as_bytes())?;
        let mut parser = serde_json::Deserializer::from_str(&self.0);
        // The context was within the run's own limit on depth.
        parser.disable_recursion_limit();
        run.state.context.root = Arc::new(Value::deserialize(&mut parser).map_err(Error::input)?);
        Ok(())
    }
}

/// About the length of the run's context as JSON.
pub fn context_bytes(run: &Run) -> usize {
    run.state.context.bytes
}

/// About the memory that the run takes beside its context.
pub fn other_bytes(run: &Run) -> usize {
    const PER_ENTRY: usize = 1 << 10;
    let State { active, errors, frames, queue, attempts, registry, .. } = &run.state;
    // A request is kept for a retry, and once more until it is sent.
    let of_visit =
        |visit: &Visit| visit.later_locations.lines.len() + 2 * visit.request.as_ref().map_or(0, String::len);
    let texts =
        active.values().map(of_visit).chain(errors.iter().chain(registry.values()).map(|value| measure(value).bytes));
    texts.map(|bytes| bytes + PER_ENTRY).sum::<usize>() + PER_ENTRY * frames.len() + 64 * (queue.len() + attempts.len())
}

/// Whether work was broken off because [`pace::is_ended`](pointsman_base::pace::is_ended). The run must be stopped.
pub fn is_interrupted(run: &Run) -> bool {
    run.is_interrupted && run.state.status.is_none()
}
