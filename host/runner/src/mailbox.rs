//! Where a live run's signals come in, from any thread.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pointsman_base::Error;
use pointsman_flow::peers::{MOST_KEPT_SIGNALS, Signal};
use tokio::sync::Notify;

use crate::clock::now;
use crate::fingerprint::fingerprint;
use crate::waits::{Letter, Mail};

/// Cloning it gives another handle to the same one.
#[derive(Clone)]
pub struct Mailbox(Arc<Shared>);

struct Shared {
    pid: String,
    state: Mutex<State>,
    news: Notify,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) mail: Mail,
    /// The store may have signals that it has not.
    pub(crate) is_stale: bool,
    pub(crate) is_closed: bool,
    /// Fingerprints of the ids that it has seen.
    ids: HashSet<String>,
}

impl Mailbox {
    pub(crate) fn new(pid: &str) -> Self {
        Self(Arc::new(Shared { pid: pid.to_owned(), state: Mutex::default(), news: Notify::new() }))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) async fn news(&self) {
        self.0.news.notified().await;
    }

    /// For a run that keeps its signals in memory.
    pub fn post(&self, Signal { name, body, id, .. }: Signal) -> Result<(), Error> {
        let id = id.map(|id| fingerprint(&[&name, &id]));
        let mut state = self.lock();
        if id.as_ref().is_some_and(|id| state.ids.contains(id)) {
            return Ok(());
        } else if state.is_closed {
            return Err(Signal::too_late(&self.0.pid));
        } else if state.mail.kept.len() >= MOST_KEPT_SIGNALS {
            return Err(Signal::too_many());
        }
        state.ids.extend(id);
        state.mail.kept.push_back(Letter { name, body, sent: now(), revision: 0 });
        self.0.news.notify_one();
        Ok(())
    }

    /// For a run whose signals are stored: there may be new ones.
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

    /// The names of the signals that no wait has taken.
    pub fn untaken(&self) -> Vec<String> {
        self.lock().mail.kept.iter().map(|letter| letter.name.clone()).collect()
    }
}
