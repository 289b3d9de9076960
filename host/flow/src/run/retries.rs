//! Repeating a pass. Each attempt, and each pause between two, is a call with a ticket of its own.

use serde_json::json;

use super::Run;
use super::ledger::Failure;
use super::state::{Tries, Visit};
use super::work::{Cause, Ticket};
use crate::routing::Ending;
use crate::spans::duration_text;
use crate::wait::Deadline;
use crate::{EXCEPTION, EventKind, Level};

impl Cause {
    /// What was refused would be refused again.
    pub(super) fn may_pass(self) -> bool {
        self != Self::Refused
    }
}

impl Visit {
    /// Which attempt of its pass the visit is at, counted from 1.
    fn attempt_of_pass(&self) -> u32 {
        self.tries.map_or(0, |tries| tries.failed) + 1
    }
}

impl Run {
    /// Whether an error that comes with this ending is a failed attempt. One that chooses a route is an answer.
    pub(super) fn retries_errors(&self, visit: &Visit, ending: &Ending) -> bool {
        let chooses_nothing = match ending {
            Ending::NoTags => true,
            Ending::Tags(tags) => tags.iter().all(|tag| tag == EXCEPTION),
            Ending::Stop | Ending::Failed { .. } => false,
        };
        chooses_nothing && self.plan.nodes[visit.spot.node].retry.is_some()
    }

    pub(super) fn has_attempts_left(&self, visit: &Visit) -> bool {
        self.plan.nodes[visit.spot.node].retry.is_some_and(|retry| visit.attempt_of_pass() < retry.attempts)
    }

    /// Repeats the pass after a failure that may go away, or fails the node if no attempt is left. The pause
    /// before that has `least` milliseconds or more.
    pub(super) fn retry_or_fail(&mut self, ticket: Ticket, mut visit: Visit, mut failure: Failure, least: u64) {
        let Some(retry) = self.plan.nodes[visit.spot.node].retry else { return self.fail(visit, Vec::new(), &failure) };
        let (failed, attempts) = (visit.attempt_of_pass(), retry.attempts);
        if failed >= attempts {
            failure.message.push_str(&format!(" (attempt {failed} of {attempts})"));
            return self.fail(visit, Vec::new(), &failure);
        }
        visit.tries = Some(Tries { first: visit.tries.map_or(ticket, |tries| tries.first), failed });
        let chance = self.seed_of(&self.origin(&visit), &format!("\0pause {failed}"));
        let pause = retry.pause(failed, chance).max(least).min(self.state.settings.caps.wait_ms);
        let cause = failure.message;
        let msg =
            format!("attempt {failed} of {attempts} failed, and the next is in {}: {cause}", duration_text(pause));
        let detail = json!({"msg": msg, "category": "retry", "attempt": failed, "attempts": attempts, "delayMs": pause, "cause": cause});
        self.emit(EventKind::Log, Level::Warn, Some(visit.spot.node), detail);
        let wait = Some(self.new_wait(None, Some(Deadline::After(pause))));
        self.begin_pass(Visit { wait, job: None, ..visit });
    }

    pub(super) fn next_attempt(&mut self, visit: Visit) {
        let attempt = visit.attempt_of_pass();
        let attempts = self.plan.nodes[visit.spot.node].retry.map_or(attempt, |retry| retry.attempts);
        let msg = format!("attempt {attempt} of {attempts}");
        let detail = json!({"msg": msg, "category": "retry.attempt", "attempt": attempt, "attempts": attempts});
        self.emit(EventKind::Log, Level::Info, Some(visit.spot.node), detail);
        self.begin_pass(visit);
    }
}
