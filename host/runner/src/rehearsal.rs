//! A run against mocks that is recorded, and that stops to ask where they have no answer.

use pointsman_flow::run::{Clock, Conclusion, Origin, PeerCall, Response, Ticket};
use pointsman_flow::{Run, wait};

use crate::mock::Mocks;
use crate::mock_player::MockPlayer;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::Record;
use crate::stepper::{Progress, ReadyRun};

/// When a rehearsal stops to ask for an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Asking {
    /// It goes as a test does, and asks only where that would fail for want of a mock.
    IfItWouldFail,
    /// It also asks at a wait that has no mock, and would otherwise run into its deadline.
    IfUnmocked,
    /// It also asks once a subject's answers are used up, as in a loop.
    IfUsedUp,
}

/// The call that a rehearsal stopped at.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Unmocked {
    /// The pass that makes it.
    pub origin: Origin,
    /// The subject that its mock would have.
    pub subject: String,
    /// Whether it is a plugin's job.
    pub is_job: bool,
    /// If it is a wait, whether that has a deadline.
    pub has_deadline: Option<bool>,
    /// If it is a wait, the tags that its signal can choose among.
    pub choices: Vec<String>,
}

/// How far a run against mocks got.
#[non_exhaustive]
pub struct Rehearsal {
    /// The run. If it stopped to ask, it is still under way.
    pub run: Run,
    /// Its record, unless that would be too large.
    pub record: Option<Record>,
    /// The call that it stopped at, if any.
    pub unmocked: Option<Unmocked>,
}

struct Prompter {
    player: MockPlayer,
    asking: Asking,
    unmocked: Option<Unmocked>,
}

impl Prompter {
    fn lacks(&self, call: &PeerCall) -> Option<Unmocked> {
        let subject = match &call.wait {
            Some(wait) => format!("{}.{}", wait::SUBJECT, wait.signal.as_ref()?),
            None => call.subject.clone(),
        };
        let is_job = call.job.is_some();
        let for_any_wait = || call.wait.as_ref().and_then(|_| self.player.answers_left(wait::SUBJECT, false));
        let is_lacking = match (self.asking, self.player.answers_left(&subject, is_job).or_else(for_any_wait)) {
            (Asking::IfItWouldFail, left) => left.is_none() && !call.wait.as_ref().is_some_and(|own| own.has_deadline),
            (Asking::IfUnmocked, left) => left.is_none(),
            (Asking::IfUsedUp, left) => left.unwrap_or_default() == 0,
        };
        is_lacking.then(|| Unmocked {
            origin: call.origin.clone(),
            subject,
            is_job,
            has_deadline: call.wait.as_ref().map(|wait| wait.has_deadline),
            choices: call.answers.iter().flat_map(|answers| answers.choices()).collect(),
        })
    }
}

impl Outside for Prompter {
    fn begin(&mut self, call: PeerCall) {
        match self.lacks(&call) {
            Some(unmocked) => self.unmocked = Some(unmocked),
            None => self.player.begin(call),
        }
    }

    fn end(&mut self, ticket: Ticket, conclusion: Conclusion) {
        self.player.end(ticket, conclusion);
    }

    fn respond(&mut self, ticket: Ticket, response: Response) {
        self.player.respond(ticket, response);
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        self.player.poll(moment)
    }
}

impl ReadyRun {
    /// Runs it as [`ReadyRun::with_mocks`] does, and records it.
    pub fn rehearse(mut self, mocks: &Mocks, asking: Asking) -> Rehearsal {
        let mut prompter = Prompter { player: MockPlayer::new(mocks), asking, unmocked: None };
        self.run.set_clock(Clock::Still);
        self.begin_record(String::new());
        while prompter.unmocked.is_none() {
            if let Progress::Idle = self.step(&mut prompter) {
                let (run, record) = self.into_parts();
                return Rehearsal { run, record, unmocked: None };
            }
        }
        Rehearsal { run: self.run, record: self.recording.map(|open| open.so_far()), unmocked: prompter.unmocked }
    }
}
