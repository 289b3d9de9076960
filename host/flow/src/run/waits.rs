//! A pass that waits. The run works out what it waits for, and its driver says when that has come.

use std::sync::Arc;

use pointsman_base::Setting;
use serde_json::{Value, json};

use super::Run;
use super::ledger::{Code, Failure};
use super::state::{Spot, Visit};
use super::work::{Clock, Conclusion, Input, PeerCall, Ticket, Wait, Woke};
use crate::context::Fault;
use crate::routing::Ending;
use crate::spans::{LAST_INSTANT, NANOSECONDS_PER_MS, duration_text, instant_text};
use crate::wait::{Deadline, SUBJECT, TIMEOUT};
use crate::{Account, Answers, EventKind, Level};

impl Run {
    /// Has its waits go by another clock than the one that it started with.
    pub fn set_clock(&mut self, clock: Clock) {
        self.clock = clock;
    }

    /// Has its messages spell settings in this way. A saved state does not say how they did.
    pub fn set_spelling(&mut self, spelling: pointsman_base::Spelling) {
        self.state.settings.caps.spelling = spelling;
    }

    /// The clock that its waits go by.
    pub fn clock(&self) -> Clock {
        self.clock
    }

    /// Takes time that it spent on no host off what counts toward its timeout.
    pub fn note_slept(&mut self, milliseconds: u64) {
        self.state.slept = self.state.slept.saturating_add(milliseconds);
    }

    /// Has a run that was queued count as started when it was submitted, but for its timeout. Its idempotency keys are
    /// then the same if it begins twice, as it does when a backup is restored.
    pub fn date_from_its_instant(&mut self) {
        self.note_slept(self.state.started_at.saturating_sub(self.instant()));
        self.state.started_at = self.instant();
    }

    /// How many milliseconds of its timeout it has used.
    pub fn time_spent(&self, now: u64) -> u64 {
        now.saturating_sub(self.state.started_at).saturating_sub(self.state.slept)
    }

    fn instant(&self) -> u64 {
        self.state.settings.instant / NANOSECONDS_PER_MS
    }

    pub(super) fn new_wait(&self, signal: Option<String>, deadline: Option<Deadline>) -> Wait {
        let began = match self.clock {
            // `now` is rounded down.
            Clock::Ahead(lead) => self.now.saturating_add_signed(lead).saturating_add(1),
            Clock::Still => self.instant(),
        };
        let until = match deadline.unwrap_or(Deadline::After(self.state.settings.caps.wait_ms)) {
            Deadline::After(span) => began.saturating_add(span),
            Deadline::At(instant) => instant,
        };
        Wait { signal, began, until: until.min(LAST_INSTANT), has_deadline: deadline.is_some(), from: None }
    }

    /// A wait keeps its terms from its first hand-out, through any restore.
    pub(super) fn wait_call(&mut self, ticket: Ticket, visit: &mut Visit) -> Result<PeerCall, Fault> {
        if visit.wait.is_none() {
            self.begin_wait(visit)?;
        }
        // A pause keeps its node's request for the next attempt.
        let payload = visit.request.clone().filter(|_| visit.tries.is_none()).unwrap_or_else(|| "{}".to_owned());
        let call = self.call((ticket, 0), visit, SUBJECT, payload, &Account::default());
        let answers = visit
            .wait
            .as_ref()
            .filter(|wait| wait.signal.is_some())
            .map(|wait| Arc::new(self.answers_of(visit.spot, wait)));
        Ok(PeerCall { wait: visit.wait.clone(), answers, ..call })
    }

    pub(super) fn answers_of(&self, spot: Spot, wait: &Wait) -> Answers {
        let routed = self.plan.node(self.routed_by(spot).node);
        Answers::of_edges(self.plan.node(spot.node), &routed.next).only_from(wait.from.clone())
    }

    fn begin_wait(&mut self, visit: &mut Visit) -> Result<(), Fault> {
        let text = self.render_op(visit)?;
        pointsman_base::json::make_room_for(text.as_bytes()).map_err(|_| Fault::Ended)?;
        let op: Value = serde_json::from_str(&text).unwrap_or_default();
        let written = self.plan.node(visit.spot.node).wait();
        let written = written.ok_or_else(|| Fault::Node("the node is no wait".to_owned()))?;
        let outline = written.filled(&op);
        let signal = outline.name().map_err(|why| Fault::Node(why.message))?;
        let from = outline.senders().map_err(|why| Fault::Node(why.message))?;
        let deadline = outline.deadline(written).map_err(|why| Fault::Node(why.message))?;
        // By the instant and not the clock, so that a replay finds the same.
        let span = match deadline {
            Some(Deadline::After(span)) => span,
            Some(Deadline::At(instant)) => instant.saturating_sub(self.instant()),
            None => 0,
        };
        let terms = outline.describe();
        if span > self.state.settings.caps.wait_ms {
            return Err(Fault::Node(format!("it would wait {terms}, which is beyond {}", self.wait_limit())));
        }
        let wait = Wait { from, ..self.new_wait(signal, deadline) };
        let until = wait.has_deadline.then(|| instant_text(wait.until));
        let detail =
            json!({"msg": format!("waits {terms}"), "category": "wait", "signal": wait.signal, "until": until});
        self.emit(EventKind::Log, Level::Info, Some(visit.spot.node), detail);
        visit.request = Some(format!(r#"{{"op":{text}}}"#));
        visit.wait = Some(wait);
        Ok(())
    }

    fn wait_limit(&self) -> String {
        format!(
            "the limit of {} on a wait ({})",
            duration_text(self.state.settings.caps.wait_ms),
            self.state.settings.caps.name_of(Setting::LongestWait)
        )
    }

    pub(super) fn hear_wait(&mut self, ticket: Ticket, input: &Input) {
        let heard = match input {
            Input::Woke(woke) => Ok(woke),
            Input::Failed(cause, why) => Err(Failure::of_call(*cause, why)),
            Input::Reply(_) | Input::Http(_) | Input::Command(..) => return,
        };
        let Some(mut visit) = self.state.active.remove(&ticket) else { return };
        let Some(wait) = visit.wait.take() else { return };
        self.ended_calls.push_back((ticket, Conclusion::Done));
        let woke = match heard {
            Ok(woke) => woke,
            Err(failure) => return self.fail(visit, Vec::new(), &failure),
        };
        let instant = &mut self.state.settings.instant;
        *instant = woke.at.saturating_mul(NANOSECONDS_PER_MS).max(*instant);
        if visit.tries.is_some() {
            return self.next_attempt(visit);
        }
        self.log_end_of(&visit, &wait, woke);
        match (&wait.signal, &woke.signal) {
            (None, _) => self.end_pass(visit, &Ending::NoTags),
            (Some(name), Some(body)) => self.take_signal(visit, name, body),
            (Some(_), None) if self.has_edge(visit.spot, TIMEOUT) => {
                self.end_pass(visit, &Ending::Tags(vec![TIMEOUT.to_owned()]));
            }
            (Some(name), None) => {
                let bound = if wait.has_deadline { "the deadline".to_owned() } else { self.wait_limit() };
                let message = format!("no signal `{name}` came before {bound}, and the node has no `{TIMEOUT}` edge");
                self.fail(visit, Vec::new(), &Failure::node(Code::Timeout, message));
            }
        }
    }

    fn log_end_of(&mut self, visit: &Visit, wait: &Wait, woke: &Woke) {
        let after = duration_text(woke.after);
        let msg = match (&wait.signal, &woke.signal) {
            (None, _) => format!("{after} passed"),
            (Some(name), Some(_)) => {
                let by = woke.by.as_ref().map(|sub| format!(" from {sub}")).unwrap_or_default();
                format!("the signal `{name}` came{by} after {after}")
            }
            (Some(name), None) => format!("no signal `{name}` came in {after}"),
        };
        let instant = instant_text(self.instant());
        let detail = json!({"msg": msg, "category": "wait.end", "waitedMs": woke.after, "instant": instant});
        self.emit(EventKind::Log, Level::Info, Some(visit.spot.node), detail);
    }
}
