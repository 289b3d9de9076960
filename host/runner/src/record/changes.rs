//! Saving only what an open record has gained.

use std::collections::HashMap;

use pointsman_flow::run::Ticket;
use serde::{Deserialize, Serialize};

use super::format::{Asked, Heard, Timeout};
use super::open::OpenRecord;
use super::route::Route;

/// How many calls, answers, timeouts and decisions of an open record are saved already.
#[derive(Debug, Clone, Copy)]
pub struct RecordMark([usize; 4]);

/// What an open record has gained since a [`RecordMark`]. Checkpoints store it.
#[derive(Debug, Serialize, Deserialize)]
pub struct RecordChanges {
    calls: Vec<Asked>,
    answers: Vec<Heard>,
    timeouts: Vec<Timeout>,
    open_calls: HashMap<Ticket, usize>,
    route: Route,
    /// How many decisions come before those of `route`. Earlier releases stored all of them each time.
    #[serde(default)]
    route_from: usize,
    moves: u64,
    is_taken_over: bool,
}

impl RecordMark {
    /// Marks all of the record so far as saved.
    pub fn new(open: &OpenRecord) -> Self {
        // The last decision may yet turn out to have failed.
        let settled = open.route.decisions.len().saturating_sub(1);
        Self([open.record.calls.len(), open.record.answers.len(), open.record.timeouts.len(), settled])
    }

    /// Returns what it has gained, and moves the mark past it.
    pub fn advance(&mut self, open: &OpenRecord) -> RecordChanges {
        let Self([calls, answers, timeouts, route_from]) = std::mem::replace(self, Self::new(open));
        RecordChanges {
            calls: open.record.calls[calls..].to_vec(),
            answers: open.record.answers[answers..].to_vec(),
            timeouts: open.record.timeouts[timeouts..].to_vec(),
            open_calls: open.calls.clone(),
            route: open.route.from(route_from),
            route_from,
            moves: open.moves,
            is_taken_over: open.is_taken_over,
        }
    }
}

impl RecordChanges {
    /// Brings the record that was saved at the mark up to date.
    pub fn apply_to(self, open: &mut OpenRecord) {
        open.record.calls.extend(self.calls);
        open.record.answers.extend(self.answers);
        open.record.timeouts.extend(self.timeouts);
        open.calls = self.open_calls;
        open.route.replace_from(self.route_from, self.route);
        open.moves = self.moves;
        open.is_taken_over = self.is_taken_over;
    }
}
