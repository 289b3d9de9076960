//! A run whose services are the application's own functions. Its caller drives it, on any thread, with no runtime.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use pointsman_base::{Error, nearest, pace};
use pointsman_flow::peers::{Reply, Request, crash};
use pointsman_flow::run::{Cause, Conclusion, Input, PeerCall, Response, Stop, Ticket, Wait};
use pointsman_flow::subject::{self, Topic};
use pointsman_flow::{Event, Run};

use crate::clock::{deadline_of, has_passed, time_until};
use crate::mock::Mocks;
use crate::mock_player::MockPlayer;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::Record;
use crate::stepper::{Progress, ReadyRun};
use crate::waits::{Mail, Waits};

/// A run that hands each request for a service to its caller. [`Flow::run`](crate::Flow::run) is a loop over this;
/// use it directly to answer several requests at once, or from async code.
pub struct LocalRun {
    ready: ReadyRun,
    world: World,
}

/// A request that a [`LocalRun`] waits for an answer to.
#[derive(Debug)]
#[non_exhaustive]
pub struct Question {
    /// Pass this back with the answer.
    pub id: QuestionId,
    /// The place of its service's topic among those that the run was given.
    pub service: usize,
    /// What the node asks.
    pub request: Request,
}

/// Names one [`Question`], and is used up by its answer.
#[derive(Debug)]
pub struct QuestionId {
    ticket: Ticket,
    subject: String,
    timeout: Duration,
}

impl QuestionId {
    /// How long its node waits.
    pub fn timeout(&self) -> Duration {
        self.timeout
    }
}

struct World {
    topics: Vec<Topic>,
    /// It queues the functions' answers too, so that all are heard in one order.
    mocks: MockPlayer,
    questions: BTreeMap<Ticket, Question>,
    /// The questions that its caller has got, or is about to get.
    unanswered: BTreeSet<Ticket>,
    /// The run's real waits. There are none if mocks end them.
    waits: Option<Waits>,
    deadline: Option<Instant>,
}

impl ReadyRun {
    /// Runs it in this process. The caller answers the services on these topics, and the mocks all else.
    pub fn in_process(mut self, topics: Vec<Topic>, mocks: &Mocks) -> LocalRun {
        let world = World {
            topics,
            mocks: MockPlayer::new(mocks),
            questions: BTreeMap::new(),
            unanswered: BTreeSet::new(),
            waits: self.real_waits(mocks),
            deadline: deadline_of(&self.run),
        };
        LocalRun { ready: self, world }
    }
}

impl LocalRun {
    /// Takes steps until the run is over or needs an answer, and returns the requests that it has newly made. It sleeps
    /// while the run has only waits.
    pub fn advance(&mut self, mut on_event: impl FnMut(Event)) -> Vec<Question> {
        loop {
            let questions = self.advance_now(&mut on_event);
            match self.wakes_in() {
                Some(time) if self.world.unanswered.is_empty() => std::thread::sleep(time),
                _ => return questions,
            }
        }
    }

    /// If it has a wait, how long until it must be advanced although no answer has come.
    pub fn wakes_in(&self) -> Option<Duration> {
        let time = self.world.waits.as_ref()?.time_left()?;
        Some(self.time_left().map_or(time, |left| left.min(time)))
    }

    /// Like `advance`, but it never sleeps. Call it again by [`LocalRun::wakes_in`].
    pub fn advance_now(&mut self, mut on_event: impl FnMut(Event)) -> Vec<Question> {
        let deadline = self.world.deadline;
        let take_steps = || {
            loop {
                match self.ready.step(&mut self.world) {
                    Progress::Event(event) => on_event(event),
                    Progress::Idle => return std::mem::take(&mut self.world.questions).into_values().collect(),
                    Progress::AboutToEvaluate | Progress::Stepped => {}
                }
            }
        };
        pace::endable(move || has_passed(deadline), take_steps)
    }

    /// Gives a service's reply, or why it failed. One that `took` as long as its node waits is a timeout, as it would
    /// be over NATS.
    pub fn answer(&mut self, question: QuestionId, reply: Result<Reply, Error>, took: Duration) {
        let QuestionId { ticket, subject, timeout } = question;
        let input = match reply {
            _ if took >= timeout => {
                Input::Failed(Cause::Timeout, format!("`{subject}`: timeout: no reply in {timeout:?}"))
            }
            Ok(reply) => Input::Reply(reply.into_text()),
            Err(why) => crash::input(&subject, &why.message),
        };
        self.world.unanswered.remove(&ticket);
        self.world.mocks.queue(ticket, input);
    }

    /// How long it is until the run's own timeout ends it, unless that is too far off to say.
    pub fn time_left(&self) -> Option<Duration> {
        time_until(self.world.deadline)
    }

    /// Whether it has ended.
    pub fn is_over(&self) -> bool {
        self.ready.run.status().is_some()
    }

    /// The run, and its record if one was asked for. A run that is not over is stopped.
    pub fn finish(mut self) -> (Run, Option<Record>) {
        self.ready.stop(&Stop::User);
        self.advance(drop);
        self.ready.into_parts()
    }
}

impl World {
    /// The service for a subject. Of the topics that match, the one with the fewest parameters wins.
    fn service_for(&self, subject: &str) -> Option<usize> {
        let matching = self.topics.iter().enumerate().filter(|(_, topic)| subject::matches(&topic.pattern(), subject));
        matching.min_by_key(|(_, topic)| topic.parameters().count()).map(|(service, _)| service)
    }

    fn ask(&mut self, service: usize, call: PeerCall) {
        let PeerCall { ticket, subject, payload, headers, timeout, .. } = call;
        match Request::read(&self.topics[service], &subject, headers.into_iter().collect(), &payload) {
            Ok(request) => {
                let id = QuestionId { ticket, subject, timeout };
                self.unanswered.insert(ticket);
                self.questions.insert(ticket, Question { id, service, request });
            }
            Err(why) => self.mocks.queue(ticket, Input::Failed(Cause::Refused, why.message)),
        }
    }

    fn wait(&mut self, call: PeerCall, wait: Wait) {
        match (&mut self.waits, &wait.signal) {
            (None, _) => self.mocks.begin(call),
            (_, Some(name)) if !wait.has_deadline => {
                let why = format!("no mock plays the signal `{name}`, and none can reach a run that has no NATS");
                self.mocks.queue(call.ticket, Input::Failed(Cause::NoResponder, why));
            }
            (Some(waits), _) => _ = waits.open.insert(call.ticket, (call.origin, wait)),
        }
    }

    fn turn_away(&mut self, call: &PeerCall) {
        let patterns: Vec<_> = self.topics.iter().map(Topic::pattern).collect();
        let hint = nearest(&call.subject, patterns.iter().map(String::as_str));
        let why = match call.job {
            Some(_) => format!("no mock answers the plugin's `{}`, and this run has no NATS", call.subject),
            None => format!("no function or mock answers `{}`{hint}", call.subject),
        };
        self.mocks.queue(call.ticket, Input::Failed(Cause::NoResponder, why));
    }
}

impl Outside for World {
    fn begin(&mut self, call: PeerCall) {
        if let Some(wait) = call.wait.clone() {
            return self.wait(call, wait);
        }
        match self.service_for(&call.subject).filter(|_| call.job.is_none()) {
            Some(service) => self.ask(service, call),
            None if self.mocks.answers(&call) => self.mocks.begin(call),
            None => self.turn_away(&call),
        }
    }

    fn end(&mut self, ticket: Ticket, _: Conclusion) {
        // A run that ends in the very steps that made a request must not have it carried out.
        self.questions.remove(&ticket);
        self.unanswered.remove(&ticket);
        self.waits.iter_mut().for_each(|waits| _ = waits.open.remove(&ticket));
    }

    fn respond(&mut self, ticket: Ticket, response: Response) {
        self.mocks.respond(ticket, response);
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        if has_passed(self.deadline) {
            return Some(Arrival::Stop(Stop::Timeout));
        }
        // A mocked clock jumps only once the functions have answered.
        if self.waits.is_none() && self.unanswered.is_empty() {
            return self.mocks.poll(moment);
        }
        let answer = moment.idle.then(|| self.mocks.take_answer()).flatten();
        let next = answer.or_else(|| self.waits.as_mut()?.poll(&mut Mail::default(), |_, _, _| None));
        next.map(|(ticket, input)| Arrival::Input(ticket, input))
    }
}
