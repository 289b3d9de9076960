//! Ends a run's waits as its mocks say, on a clock that jumps from one end to the next.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pointsman_flow::run::{Input, Ticket, Wait};

/// A signal that a mock sends.
pub(crate) struct Played {
    pub(crate) body: String,
    pub(crate) sent: u64,
}

#[derive(Default)]
pub(crate) struct MockWaits {
    /// The open waits, in the order in which they end.
    open: BTreeMap<(u64, Ticket), (Wait, Option<String>)>,
    /// The signals that came after their wait's deadline, by name. They are for the next wait.
    late: HashMap<String, VecDeque<Played>>,
    ends: usize,
}

impl MockWaits {
    pub(crate) fn take_late(&mut self, name: &str) -> Option<Played> {
        self.late.get_mut(name)?.pop_front()
    }

    pub(crate) fn begin(&mut self, ticket: Ticket, wait: Wait, signal: Option<Played>) {
        let (end, body) = match signal {
            Some(Played { body, sent }) if sent <= wait.until => (sent, Some(body)),
            late => {
                self.late.entry(wait.signal.clone().unwrap_or_default()).or_default().extend(late);
                (wait.until, None)
            }
        };
        self.open.insert((end.max(wait.began), ticket), (wait, body));
    }

    /// `clock` has instants to use in turn, in place of those at which the waits would end.
    pub(crate) fn end_next(&mut self, clock: &[u64]) -> Option<(Ticket, Input)> {
        let ((end, ticket), (wait, body)) = self.open.pop_first()?;
        let now = clock.get(self.ends).copied().unwrap_or(end);
        self.ends += 1;
        Some((ticket, body.map_or_else(|| wait.expire(now), |body| wait.answer((body, None), end, now))))
    }
}
