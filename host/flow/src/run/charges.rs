//! What a run pays for. The host's work on its behalf counts toward the same limit as its rules' fuel.

use pointsman_base::{Setting, room};

use super::machine::Run;
use crate::context::Fault;
use crate::path::Budget;

/// A step of a search costs a run the same fuel as it costs a rule in `_get`.
const FUEL_PER_STEP: u64 = 100;
/// How many times the limit on the context a run's unanswered requests may hold together.
const REQUESTS_PER_CONTEXT: usize = 4;

impl Run {
    /// Does work that searches the context, and charges for its steps even if it fails.
    pub(super) fn searching<T>(
        &mut self,
        work: impl FnOnce(&Self, &mut Budget) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let mut budget = Budget::under(&self.state.settings.caps);
        let outcome = work(self, &mut budget);
        let charged = self.charge(budget.steps().saturating_mul(FUEL_PER_STEP));
        outcome.and_then(|done| charged.map(|()| done))
    }

    /// Charges the run for JSON that is copied out of its context.
    pub(super) fn charge_for_copy(&mut self, json: &str) -> Result<(), Fault> {
        room::need(|| 2 * json.len()).map_err(|_| Fault::Ended)?;
        self.charge(json.len() as u64)
    }

    /// Like `charge_for_copy`, for a request that is kept until it is answered.
    pub(super) fn charge_for_request(&mut self, payload: &str) -> Result<(), Fault> {
        let limit = self.state.settings.caps.context_bytes.saturating_mul(REQUESTS_PER_CONTEXT).max(1 << 20);
        self.request_bytes += payload.len();
        // Requests that were answered come off the count only when it matters.
        if self.request_bytes > limit {
            let kept = self.state.active.values().filter_map(|visit| visit.request.as_ref());
            self.request_bytes = kept.map(String::len).sum::<usize>() + payload.len();
        }
        if self.request_bytes > limit {
            let why = format!(
                "its unanswered requests hold more than {limit} bytes ({})",
                self.state.settings.caps.name_of(Setting::ContextSize)
            );
            return Err(Fault::Cap(why));
        }
        self.charge_for_copy(payload)
    }

    fn charge(&mut self, fuel: u64) -> Result<(), Fault> {
        self.state.counts.host_fuel = self.state.counts.host_fuel.saturating_add(fuel);
        self.check_fuel()
    }

    pub(super) fn check_fuel(&self) -> Result<(), Fault> {
        let limit = self.state.settings.caps.fuel;
        if self.state.counts.fuel.saturating_add(self.state.counts.host_fuel) <= limit {
            return Ok(());
        }
        Err(Fault::Cap(format!(
            "the run passed its limit of {limit} fuel ({})",
            self.state.settings.caps.name_of(Setting::RunFuel)
        )))
    }
}
