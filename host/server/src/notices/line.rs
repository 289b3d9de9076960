//! The notices of one tenant that this host is to send, and whose turn it is. Nothing here does I/O or reads a clock.
//!
//! A new notice is tried at once. Those that have failed are tried one at a time, with growing pauses, until one gets
//! through. So an endpoint that is down gets few requests, and a notice that it always refuses holds up no other.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::{Duration, Instant};

use super::address::Address;

/// The rest stay in the store until there is room.
pub(super) const LONGEST_LINE: usize = 10_000;
const AT_ONCE: usize = 64;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const LONGEST_ASKED_PAUSE: Duration = Duration::from_secs(300);

/// A notice whose turn it is.
#[derive(Debug)]
pub(super) struct Turn {
    pub(super) address: Address,
    /// Whether its run's result is known to name it.
    pub(super) is_confirmed: bool,
    failures: u32,
}

/// What came of a turn.
pub(super) enum Outcome {
    Acknowledged,
    /// There is nothing to send, at least for now.
    Passed,
    /// It says why, and how long the endpoint has asked to be left alone.
    Failed(String, Option<Duration>),
}

#[derive(Default)]
pub(super) struct Line {
    /// All that wait or are being sent, each with the time of its first failure.
    known: HashMap<Address, Option<Instant>>,
    new: VecDeque<Turn>,
    /// Those that have failed least come first, and then the oldest.
    failed: BTreeMap<(u32, Instant, String), Turn>,
    under_way: usize,
    retries_under_way: usize,
    /// How many retries in a row have failed.
    setbacks: u32,
    retry_at: Option<Instant>,
    held_until: Option<Instant>,
    last_complaint: String,
}

impl Line {
    pub(super) fn add(&mut self, address: Address, is_confirmed: bool) {
        let has_room = if is_confirmed { self.new.len() } else { self.known.len() } < LONGEST_LINE;
        if has_room && !self.known.contains_key(&address) {
            self.known.insert(address.clone(), None);
            self.new.push_back(Turn { address, is_confirmed, failures: 0 });
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.known.is_empty()
    }

    /// Whether it has nothing that a host should finish before it leaves.
    pub(super) fn only_retries(&self) -> bool {
        self.under_way == 0 && (self.new.is_empty() || self.held_until.is_some())
    }

    pub(super) fn next(&mut self, now: Instant) -> Option<Turn> {
        self.held_until.take_if(|until| *until <= now);
        self.retry_at.take_if(|at| *at <= now);
        if self.under_way >= AT_ONCE || self.held_until.is_some() {
            return None;
        }
        let may_retry = self.retry_at.is_none() && (self.setbacks == 0 || self.retries_under_way == 0);
        let turn = self.new.pop_front().or_else(|| Some(may_retry.then(|| self.failed.pop_first())??.1))?;
        self.under_way += 1;
        self.retries_under_way += usize::from(turn.failures > 0);
        Some(turn)
    }

    /// When `next` may have more, if nothing else happens.
    pub(super) fn next_due(&self) -> Option<Instant> {
        self.held_until.or(self.retry_at)
    }

    pub(super) fn note(&mut self, mut turn: Turn, outcome: Outcome, now: Instant) {
        let is_retry = turn.failures > 0;
        self.under_way -= 1;
        self.retries_under_way -= usize::from(is_retry);
        let Outcome::Failed(why, asked) = outcome else {
            if is_retry && matches!(outcome, Outcome::Acknowledged) {
                (self.setbacks, self.retry_at) = (0, None);
            }
            self.known.remove(&turn.address);
            return;
        };
        if is_retry || self.failed.is_empty() && self.retries_under_way == 0 {
            self.setbacks = if is_retry { self.setbacks.saturating_add(1) } else { 1 };
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(self.setbacks - 1));
            self.retry_at = Some(now + pause.min(LONGEST_PAUSE));
        }
        self.held_until = self.held_until.max(asked.map(|pause| now + pause.min(LONGEST_ASKED_PAUSE)));
        self.last_complaint = why;
        if self.failed.len() >= LONGEST_LINE {
            self.known.remove(&turn.address);
            return;
        }
        self.known.entry(turn.address.clone()).or_default().get_or_insert(now);
        turn.failures = turn.failures.saturating_add(1);
        self.failed.insert((turn.failures, now, turn.address.id.clone()), turn);
    }

    /// The last complaint, if some notice has been failing since before this time.
    pub(super) fn failing_since(&self, time: Instant) -> Option<&str> {
        self.known.values().flatten().any(|since| *since <= time).then_some(&self.last_complaint)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line_of(ids: impl IntoIterator<Item = u32>) -> Line {
        let mut line = Line::default();
        ids.into_iter().for_each(|id| add(&mut line, id));
        line
    }

    fn add(line: &mut Line, id: u32) {
        let (owner, key, pid, run, is_for_its_own) = Default::default();
        line.add(Address { owner, key, pid, run, bytes: 0, id: id.to_string(), is_for_its_own }, true);
    }

    /// Plays so many seconds against an endpoint that answers at once, and gives the ids that it was sent.
    fn play(line: &mut Line, clock: &mut Instant, seconds: u32, takes: impl Fn(&str) -> bool) -> Vec<String> {
        let mut sent = Vec::new();
        for _ in 0..20 * seconds {
            while let Some(turn) = line.next(*clock) {
                let outcome =
                    if takes(&turn.address.id) { Outcome::Acknowledged } else { Outcome::Failed("down".into(), None) };
                sent.push(turn.address.id.clone());
                line.note(turn, outcome, *clock);
            }
            *clock += Duration::from_millis(50);
        }
        sent
    }

    #[test]
    fn an_endpoint_that_is_down_gets_few_requests_and_all_notices_once_it_is_back() {
        let (mut line, mut clock) = (line_of(0..1_000), Instant::now());
        let began = clock;
        assert!((1_010..1_020).contains(&play(&mut line, &mut clock, 60, |_| false).len()));
        assert_eq!(line.failing_since(began), Some("down"));
        assert_eq!(play(&mut line, &mut clock, 6, |_| true).len(), 1_000);
        assert!(line.is_empty());
    }

    #[test]
    fn notices_that_are_always_refused_hold_up_no_other() {
        let (mut line, mut clock) = (line_of(0..3), Instant::now());
        play(&mut line, &mut clock, 60, |_| false);
        add(&mut line, 7);
        assert_eq!(play(&mut line, &mut clock, 1, |_| false)[0], "7");
        assert_eq!(play(&mut line, &mut clock, 6, |id| id == "7")[0], "7");
        assert_eq!(line.known.len(), 3);
    }

    #[test]
    fn a_pause_that_the_endpoint_asks_for_holds_for_new_notices_too() {
        let (mut line, mut clock) = (line_of([1]), Instant::now());
        let turn = line.next(clock).unwrap();
        line.note(turn, Outcome::Failed("busy".into(), Some(Duration::from_secs(20))), clock);
        add(&mut line, 2);
        assert!(play(&mut line, &mut clock, 20, |_| true).is_empty());
        assert_eq!(play(&mut line, &mut clock, 1, |_| true), ["2", "1"]);
    }
}
