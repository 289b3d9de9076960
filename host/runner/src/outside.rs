//! What stands for the outside world in a run: real peers, mocks, functions or a record.

use pointsman_flow::run::{Conclusion, Input, PeerCall, Response, Stop, Ticket};
use serde::{Deserialize, Serialize};

pub(crate) enum Arrival {
    Input(Ticket, Input),
    Stop(Stop),
    /// In a replay, this marks where another host went on from a checkpoint.
    Takeover,
}

/// A point at which a run can hear from outside. Records store these.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Moment {
    /// Nodes entered and rules evaluated so far.
    pub(crate) moves: u64,
    /// Whether the run had nothing else to do.
    pub(crate) idle: bool,
}

pub(crate) trait Outside {
    fn begin(&mut self, call: PeerCall);

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion);

    /// What the run made of the last input.
    fn respond(&mut self, ticket: Ticket, response: Response);

    /// Asked after each move, and whenever the run has nothing else to do. Inputs enter at no other
    /// point, so their order and these points are all that a run's course depends on.
    fn poll(&mut self, moment: Moment) -> Option<Arrival>;
}
