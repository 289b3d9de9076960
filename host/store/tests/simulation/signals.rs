//! Waits in a run's steps, the signals that end them, and what must hold of those.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use pointsman_store::{Fault, Lease, Message, Sending, Sent, Sleep, Standing, Ticket};

use crate::actors::Actor;
use crate::model::Line;

const STEPS_THAT_WAIT: [usize; 3] = [1, 3, 4];
const MOST_KEPT: u64 = 3;
/// In a state: its host had not been given a signal that was acknowledged before it looked.
const PASSED_OVER: char = '!';

/// What clients have been told, by pid and the signal's number.
#[derive(Default)]
pub(crate) struct Signals {
    acknowledged: BTreeMap<String, BTreeSet<usize>>,
    /// Tries that were not refused, or not yet.
    may_be_stored: BTreeMap<(String, usize), usize>,
    /// Run ids.
    pub(crate) stopped: BTreeSet<String>,
    pub(crate) is_time_still: bool,
}

fn taken_in(state: &str) -> Vec<usize> {
    state.split('[').skip(1).filter_map(|rest| rest.split(']').next()?.parse().ok()).collect()
}

fn number_of(signal: &Message) -> usize {
    str::from_utf8(&signal.bytes).unwrap().parse().unwrap()
}

impl Signals {
    pub(crate) fn judge(&self, pid: &str, result: &str) {
        let taken = taken_in(result);
        assert!(!result.contains(PASSED_OVER), "a signal was passed over: {result}");
        assert_eq!(BTreeSet::from_iter(&taken).len(), taken.len(), "a signal was taken twice: {result}");
        for number in taken {
            assert!(self.may_be_stored[&(pid.to_owned(), number)] > 0, "a refused signal was taken: {result}");
        }
    }
}

impl Actor {
    pub(crate) async fn signal(self, pid: String, number: usize) {
        let key = number.to_string();
        *self.witness().signals.may_be_stored.entry((pid.clone(), number)).or_default() += 1;
        let sending =
            Sending { pid: &pid, key: Some(&key), tells_repeats: false, body: key.as_bytes(), most_kept: MOST_KEPT };
        let Ok(sent) = self.store.signal(sending).await else { return };
        let mut witness = self.witness();
        if matches!(sent, Sent::Stored | Sent::StoredForHost) {
            if !witness.signals.acknowledged.entry(pid).or_default().insert(number) {
                witness.count("signals repeated");
            }
            return;
        }
        witness.count(if sent == Sent::TooMany { "signals too many" } else { "signals too late" });
        *witness.signals.may_be_stored.get_mut(&(pid, number)).unwrap() -= 1;
    }

    pub(crate) async fn check_may_sleep(self, pid: String) {
        let Standing::Waiting(ticket, status) = self.store.standing(&pid).await.unwrap() else { return };
        let taken = taken_in(str::from_utf8(&status).unwrap());
        let signals = &self.witness().signals;
        let unheard: Vec<_> =
            signals.acknowledged.get(&pid).into_iter().flatten().filter(|n| !taken.contains(n)).collect();
        assert!(unheard.is_empty(), "{pid} sleeps through the signals {unheard:?}");
        assert!(!signals.stopped.contains(ticket.id()), "{pid} sleeps through a stop");
    }
}

/// One host's part in one run's waits.
pub(crate) struct Waiter<'a> {
    actor: &'a Actor,
    pid: &'a str,
    kept: VecDeque<Message>,
    /// Whether the deadline of the wait that it woke in has passed.
    is_overdue: bool,
}

impl<'a> Waiter<'a> {
    pub(crate) fn new(actor: &'a Actor, ticket: &'a Ticket, lease: &Lease<Line>) -> Self {
        let is_overdue = lease.asleep_since().is_some() && !actor.witness().signals.is_time_still;
        Self { actor, pid: ticket.pid(), kept: VecDeque::new(), is_overdue }
    }

    fn acknowledged(&self) -> BTreeSet<usize> {
        self.actor.witness().signals.acknowledged.get(self.pid).cloned().unwrap_or_default()
    }

    /// What to add to the state before this step. `None` if the run has left its host.
    pub(crate) async fn before(
        &mut self,
        step: usize,
        lease: &mut Lease<'_, Line>,
        state: &str,
    ) -> Result<Option<String>, Fault> {
        if !STEPS_THAT_WAIT.contains(&step) {
            return Ok(Some(String::new()));
        }
        let acknowledged = self.acknowledged();
        self.kept.extend(lease.signals(|_| true).await?);
        let known: BTreeSet<_> = taken_in(state).into_iter().chain(self.kept.iter().map(number_of)).collect();
        let mark = String::from_iter((!acknowledged.is_subset(&known)).then_some(PASSED_OVER));
        // Now and then the signal that it finds was sent after the deadline.
        let is_late = self.actor.store.0.task.is_multiple_of(3);
        let is_overdue = std::mem::take(&mut self.is_overdue);
        if let Some(signal) = self.kept.pop_front_if(|_| !(is_overdue && is_late)) {
            lease.note_taken(&[signal.revision]);
            self.actor.witness().count("signals taken");
            return Ok(Some(format!("{mark}[{}]", number_of(&signal))));
        } else if is_overdue {
            self.actor.witness().count(if self.kept.is_empty() { "deadlines" } else { "signals kept past a deadline" });
            return Ok(Some(format!("{mark}[]")));
        }
        let status = state.rsplit(':').next().unwrap().into();
        lease.leave(Sleep { since: 1, until: 2, listens: true, group: "g".to_owned(), status }).await?;
        self.actor.witness().count("naps");
        Ok(None)
    }
}
