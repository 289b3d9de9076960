//! What a run holds. The other files of this folder each add the methods for one part of its work.

use std::collections::VecDeque;
use std::sync::Arc;

use super::state::State;
use super::work::{Clock, Conclusion, Ticket};
use crate::Plan;

/// One run of a plan: a state machine that does no I/O and reads no clock.
#[derive(Debug)]
pub struct Run {
    pub(super) plan: Arc<Plan>,
    pub(super) state: State,
    pub(super) now: u64,
    pub(super) clock: Clock,
    /// Rules run one at a time, in the order that they were queued.
    pub(super) evaluating: Option<Ticket>,
    pub(super) ended_calls: VecDeque<(Ticket, Conclusion)>,
    /// The nodes that it started at, and the GoTos that they return to. The list is empty after a restore.
    pub(super) entries: Vec<usize>,
    /// At least the size of the requests that it has made since it was set up, and that are unanswered.
    pub(super) request_bytes: usize,
    /// Work was broken off, and nothing more is begun until the run is stopped.
    pub(super) is_interrupted: bool,
}
