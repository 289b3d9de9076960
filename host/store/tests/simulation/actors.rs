//! What clients and hosts do with the store, and what they must find.
//!
//! A run's state is its order's number, some padding, and a letter for each step that it has taken. A step that
//! waits has the number of the signal that ended it, in brackets.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use pointsman_store::{Fault, Lease, Naming, Standing, Store, Submission, Taken, Ticket};

use crate::history::Tally;
use crate::model::{Call, Line, Name};
use crate::signals::{Signals, Waiter};

pub(crate) const STEPS: &str = "abcdef";
pub(crate) const ENDINGS: [&str; 3] = ["stopped", "given up", "lost"];

/// What the outside world has been told.
#[derive(Default)]
pub(crate) struct Witness {
    /// Each order's pid.
    pub(crate) acknowledged: BTreeMap<usize, String>,
    /// Steps that were saved, and so must never be taken again, by run id.
    saved: BTreeMap<String, usize>,
    /// Run ids whose end a host has announced.
    announced: Vec<String>,
    results: BTreeMap<String, Vec<u8>>,
    /// Each run's order, by its id.
    pub(crate) orders: BTreeMap<String, usize>,
    pub(crate) signals: Signals,
    pub(crate) tally: Tally,
}

pub(crate) struct Actor {
    pub(crate) store: Store<Line>,
    pub(crate) witness: Arc<Mutex<Witness>>,
    pub(crate) reuses_pids: bool,
}

pub(crate) fn letters_of(state: &str) -> String {
    state.chars().filter(char::is_ascii_lowercase).collect()
}

impl Witness {
    pub(crate) fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }
}

impl Actor {
    pub(crate) fn witness(&self) -> MutexGuard<'_, Witness> {
        self.witness.lock().unwrap()
    }

    pub(crate) async fn submit(self, pid: String, order: usize, padding: usize) {
        let body = format!("{order}:{}:", ".".repeat(padding));
        let naming = match self.reuses_pids {
            true => Naming::Reusable,
            // Even if it is wrong about that.
            false if order.is_multiple_of(2) => Naming::Random,
            false => Naming::Repeatable,
        };
        let submission = Submission { pid: &pid, flow: "f", naming, body: body.as_bytes() };
        if self.store.submit(submission, true).await.is_ok() {
            let mut witness = self.witness();
            witness.count("acknowledged");
            if self.reuses_pids && witness.acknowledged.values().any(|other| *other == pid) {
                witness.count("pids used again");
            }
            witness.acknowledged.insert(order, pid);
        }
    }

    pub(crate) async fn ask(self, pid: String, stops: bool) {
        let told = self.witness().results.get(&pid).filter(|_| !self.reuses_pids).cloned();
        let was_acknowledged = self.witness().acknowledged.values().any(|other| *other == pid);
        let Ok(standing) = self.store.standing(&pid).await else { return };
        match standing {
            Standing::Over(_, result) => {
                assert!(told.is_none_or(|told| told == result), "a result changed");
                self.witness().results.insert(pid, result);
            }
            _ if told.is_some() => panic!("a run that was over is {standing:?}"),
            Standing::Unknown => {
                assert!(!was_acknowledged || self.store.0.model().era > 0, "an acknowledged run is unknown")
            }
            Standing::Queued(ticket) | Standing::Running(ticket) | Standing::Waiting(ticket, _)
                if stops && self.store.note_stop(&ticket).await.is_ok() =>
            {
                let Ok(woken) = self.store.wake_if_waiting(&pid).await else { return };
                self.witness().signals.stopped.insert(ticket.id().to_owned());
                if self.store.0.task.is_multiple_of(2) {
                    _ = self.carry(&woken.unwrap_or(ticket)).await;
                }
            }
            _ => {}
        }
    }

    pub(crate) async fn mend(self) {
        for (pid, id) in self.store.tickets().await.unwrap_or_default() {
            _ = self.store.discard_if_spent(&pid, &id).await;
        }
        for end in self.store.loose_ends().await.unwrap_or_default() {
            _ = self.store.tie_up(&end).await;
        }
        _ = self.store.restore_reserve().await;
    }

    pub(crate) async fn work(self, name: Name, revision: u64, ticket: Vec<u8>) {
        let ticket = Ticket::decode(&ticket).unwrap();
        let done = if let Name::Timer(..) = name { self.store.ring(&ticket).await } else { self.carry(&ticket).await };
        if done.is_ok() {
            _ = self.store.0.call(Call::Purge(name, revision)).await;
        }
    }

    async fn carry(&self, ticket: &Ticket) -> Result<(), Fault> {
        let saved_before = self.witness().saved.get(ticket.id()).copied().unwrap_or(0);
        let era = self.store.0.model().era;
        let Taken::Held(mut lease, saved) = self.store.take(ticket, |_| true).await? else { return Ok(()) };
        if lease.was_held() {
            self.witness().count("takeovers");
        }
        let Some(saved) = saved else { return self.end(ticket, lease.give_up(b"lost").await, "lost") };
        let state = String::from_utf8([saved.whole, saved.changes.concat()].concat()).unwrap();
        let [order, _, steps] = state.split(':').collect::<Vec<_>>()[..] else { panic!("a torn state: {state}") };
        let steps = letters_of(steps);
        assert!(STEPS.starts_with(&steps), "steps are missing or repeated: {state}");
        assert!(steps.len() >= saved_before || era > 0, "{saved_before} steps were saved, but it has {state}");
        self.witness().orders.insert(ticket.id().to_owned(), order.parse().unwrap());

        if self.store.is_stopped(ticket).await? {
            return self.end(ticket, lease.give_up(b"stopped").await, "stopped");
        }
        let taken = steps.len();
        match self.take_steps(ticket, &mut lease, state, taken).await {
            Err(Fault::Full) => self.end(ticket, lease.give_up(b"given up").await, "given up"),
            Ok(false) => Ok(()),
            outcome => self.end(ticket, outcome.map(drop), "completed"),
        }
    }

    /// False if it has left to wait.
    async fn take_steps(
        &self,
        ticket: &Ticket,
        lease: &mut Lease<'_, Line>,
        mut state: String,
        taken: usize,
    ) -> Result<bool, Fault> {
        let waits = AtomicU32::new(0);
        let patience = |fault: &Fault| *fault != Fault::Full || waits.fetch_add(1, Ordering::Relaxed) < 30;
        let mut waiter = Waiter::new(self, ticket, lease);
        for step in taken..STEPS.len() {
            let Some(ending) = waiter.before(step, lease, &state).await? else { return Ok(false) };
            let letter = format!("{ending}{}", &STEPS[step..=step]);
            state.push_str(&letter);
            if lease.wants_checkpoint() {
                lease.checkpoint(state.as_bytes(), &patience).await?;
            } else if !lease.add_changes(letter.as_bytes(), &patience).await? {
                lease.checkpoint(state.as_bytes(), &patience).await?;
                self.witness().count("journals rewritten");
            }
            self.witness()
                .saved
                .entry(ticket.id().to_owned())
                .and_modify(|saved| *saved = (step + 1).max(*saved))
                .or_insert(step + 1);
            // Now and then a host drains, or sees that it has lost the run.
            match self.store.0.model().calls.len() + step {
                5 => {}
                _ => continue,
            }
            if !self.store.has_lost(ticket, lease.owner()).await? {
                self.store.release(ticket, lease.owner()).await?;
            }
            return Err(Fault::Conflict);
        }
        lease.finish(state.as_bytes(), &patience).await?;
        assert!(self.reuses_pids || self.store.has_lost(ticket, lease.owner()).await != Ok(true));
        Ok(true)
    }

    fn end(&self, ticket: &Ticket, outcome: Result<(), Fault>, how: &'static str) -> Result<(), Fault> {
        outcome?;
        let mut witness = self.witness();
        assert!(!witness.announced.iter().any(|id| id == ticket.id()), "two hosts finished one run");
        witness.announced.push(ticket.id().to_owned());
        witness.count(how);
        Ok(())
    }
}
