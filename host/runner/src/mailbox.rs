//! Where a live run's signals come in, from any thread.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pointsman_base::Error;
use pointsman_flow::peers::Signal;
use pointsman_flow::run::Ticket;
use pointsman_flow::{Answers, Plan, Said};
use tokio::sync::Notify;

use crate::clock::now;
use crate::waits::{Letter, Mail};

/// Cloning it gives another handle to the same one.
#[derive(Clone)]
pub struct Mailbox(Arc<Shared>);

struct Shared {
    pid: String,
    plan: Arc<Plan>,
    state: Mutex<State>,
    news: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) mail: Mail,
    /// The store may have signals that it has not.
    pub(crate) is_stale: bool,
    pub(crate) is_closed: bool,
    /// The signal that each open wait is for, and what it can use.
    pub(crate) open: HashMap<Ticket, (String, Arc<Answers>)>,
    /// The keys of the signals that the run has had.
    keys: HashSet<String>,
}

impl State {
    fn waits_for(&self, signal: &str) -> Vec<(Ticket, Arc<Answers>)> {
        let waits = self.open.iter().filter(|(_, (name, _))| name == signal);
        waits.map(|(ticket, (_, answers))| (*ticket, Arc::clone(answers))).collect()
    }
}

impl Mailbox {
    pub(crate) fn new(pid: &str, plan: Arc<Plan>) -> Self {
        Self(Arc::new(Shared { pid: pid.to_owned(), plan, state: Mutex::default(), news: Notify::new() }))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Locks it, and gives for each kept signal the open waits that can use it.
    ///
    /// Judging may be long and pause, so it is done with the lock let go.
    /// Only the run itself, which calls this, opens a wait or takes a signal.
    pub(crate) fn lock_with_takers(&self) -> (MutexGuard<'_, State>, Vec<HashSet<Ticket>>) {
        let mut takers = Vec::new();
        loop {
            let state = self.lock();
            let Some(letter) = state.mail.kept.get(takers.len()) else { return (state, takers) };
            let waits = state.waits_for(&letter.name);
            let body = if waits.is_empty() { String::new() } else { letter.body.clone() };
            let sender = letter.sender.clone();
            drop(state);
            let said = Said::by(&sender, &body);
            takers
                .push(waits.iter().filter(|(_, wait)| wait.check(&said).is_ok()).map(|(ticket, _)| *ticket).collect());
        }
    }

    pub(crate) async fn news(&self) {
        self.0.news.notified().await;
    }

    /// Hands a signal to a run that keeps its signals in memory.
    pub fn post(&self, signal: Signal) -> Result<(), Error> {
        let key = signal.key();
        // Judging may be long and pause, so it is done with the lock let go.
        let said = Said::by(&signal.sender, &signal.body);
        let is_awaited = self.0.plan.check_signal(&signal.name, &said).and_then(|_| {
            let waits = self.lock().waits_for(&signal.name);
            Answers::any_admits(waits.into_iter().map(|(_, answers)| answers), &said)
        });
        let mut state = self.lock();
        if state.keys.contains(&key) {
            return if signal.id.is_some() { Ok(()) } else { Err(Signal::repeated()) };
        } else if state.is_closed {
            return Err(Signal::too_late(&self.0.pid));
        }
        if state.mail.kept.len() >= Signal::most_kept(is_awaited?) {
            return Err(Signal::too_many());
        }
        state.keys.insert(key);
        let Signal { name, body, sender, wait, .. } = signal;
        state.mail.kept.push_back(Letter { name, body, sender, wait, sent: now(), revision: 0 });
        self.0.news.notify_one();
        Ok(())
    }

    /// Tells a run whose signals are stored that there may be new ones.
    pub fn nudge(&self) {
        self.lock().is_stale = true;
        self.0.news.notify_one();
    }

    /// Adds those that `read` finds in the store.
    pub async fn fetch<E>(&self, read: impl Future<Output = Result<Vec<Letter>, E>>) -> Result<(), E> {
        let began = now();
        self.lock().is_stale = false;
        let letters = read.await?;
        let mail = &mut self.lock().mail;
        mail.kept.extend(letters);
        mail.read_at = Some(began);
        Ok(())
    }

    /// The revisions of the stored signals that waits have taken since the last call.
    pub fn taken(&self) -> Vec<u64> {
        std::mem::take(&mut self.lock().mail.taken)
    }

    /// The size of the signals that no wait has taken.
    pub fn bytes(&self) -> usize {
        self.lock().mail.kept.iter().map(|letter| letter.body.len()).sum()
    }

    /// The names of the signals that no wait has taken.
    pub fn untaken(&self) -> Vec<String> {
        self.lock().mail.kept.iter().map(|letter| letter.name.clone()).collect()
    }
}
