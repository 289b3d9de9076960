//! A run's waits in real time: which of them ends next, and by what.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use pointsman_flow::Run;
use pointsman_flow::peers::Sender;
use pointsman_flow::run::{Clock, Input, Origin, Ticket, Wait};

use crate::clock::now;

/// A signal that a run has been sent.
#[derive(Debug)]
pub struct Letter {
    /// The signal's name.
    pub name: String,
    /// The signal's body.
    pub body: String,
    /// Who sent it.
    pub sender: Sender,
    /// The id of the one wait that it answers, if it is for no other.
    pub wait: Option<String>,
    /// When it was sent, in Unix milliseconds.
    pub sent: u64,
    /// What the store knows it by, if it is stored.
    pub revision: u64,
}

/// The signals that no wait has taken yet, oldest first.
#[derive(Default)]
pub(crate) struct Mail {
    pub(crate) kept: VecDeque<Letter>,
    /// If the run's signals are stored, it has all that were stored by this time.
    pub(crate) read_at: Option<u64>,
    /// The revisions of the stored ones that waits have taken.
    pub(crate) taken: Vec<u64>,
}

pub(crate) struct Waits {
    pub(crate) open: BTreeMap<Ticket, (Origin, Wait)>,
    /// How far the run's clock is ahead of ours.
    lead: i64,
}

impl Mail {
    /// A deadline must not pass over a signal that was stored in time.
    pub(crate) fn may_lack_signal_for(&self, wait: &Wait) -> bool {
        wait.signal.is_some() && self.read_at.is_some_and(|read_at| read_at < wait.until)
    }
}

impl Waits {
    pub(crate) fn of(run: &Run) -> Self {
        Self { open: BTreeMap::new(), lead: if let Clock::Ahead(lead) = run.clock() { lead } else { 0 } }
    }

    fn first_to_end(&self) -> Option<(Ticket, &Wait)> {
        self.open.iter().map(|(ticket, (_, wait))| (*ticket, wait)).min_by_key(|(_, wait)| wait.until)
    }

    pub(crate) fn time_left_of(&self, wait: &Wait) -> Duration {
        Duration::from_millis(wait.until.saturating_sub(now().saturating_add_signed(self.lead)))
    }

    /// How long until the first deadline.
    pub(crate) fn time_left(&self) -> Option<Duration> {
        self.first_to_end().map(|(_, wait)| self.time_left_of(wait))
    }

    /// The wait whose deadline is the first to have passed.
    pub(crate) fn overdue(&self) -> Option<(Ticket, &Wait)> {
        self.first_to_end().filter(|(_, wait)| self.time_left_of(wait).is_zero())
    }

    /// Ends one wait, if any is due. However late a run hears of them, signals and deadlines keep their order.
    /// `admit` gives the body of the signal at a place in the mail as a wait is to read it, unless that wait cannot use it.
    pub(crate) fn poll(
        &mut self,
        mail: &mut Mail,
        admit: impl Fn(usize, Ticket, &str) -> Option<String>,
    ) -> Option<(Ticket, Input)> {
        let overdue = self.overdue();
        let now = now().saturating_add_signed(self.lead);
        let sent = |letter: &Letter| letter.sent.saturating_add_signed(self.lead);
        let taker = |(place, letter): (usize, &Letter)| {
            let is_first = overdue.is_none_or(|(_, wait)| sent(letter) <= wait.until);
            let takes =
                |wait: &Wait| is_first && wait.signal.as_ref() == Some(&letter.name) && sent(letter) <= wait.until;
            let is_meant = |ticket: Ticket, wait: &Wait| letter.wait.as_ref().is_none_or(|id| *id == wait.id(ticket));
            let mut waits = self.open.iter().filter(|(ticket, (_, wait))| takes(wait) && is_meant(**ticket, wait));
            waits.find_map(|(ticket, (_, wait))| Some((place, *ticket, wait, admit(place, *ticket, &letter.body)?)))
        };
        let (ticket, input) = match mail.kept.iter().enumerate().find_map(taker) {
            Some((place, ticket, wait, body)) => {
                let letter = mail.kept.remove(place)?;
                mail.taken.extend(mail.read_at.map(|_| letter.revision));
                let sent = sent(&letter);
                (ticket, wait.answer((body, letter.sender.sub), sent, now))
            }
            None => {
                let (ticket, wait) = overdue.filter(|(_, wait)| !mail.may_lack_signal_for(wait))?;
                (ticket, wait.expire(now))
            }
        };
        self.open.remove(&ticket);
        Some((ticket, input))
    }
}
