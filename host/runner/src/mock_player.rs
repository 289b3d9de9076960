//! Answers a run's calls from mocks.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pointsman_base::nearest;
use pointsman_flow::peers::crash;
use pointsman_flow::run::{Cause, Clock, Conclusion, Input, PeerCall, Response, Ticket, Wait};
use pointsman_flow::{Answers, Event, Run, subject, wait};
use serde_json::json;

use crate::mock::{JobMock, Mocks, ServiceMock};
use crate::mock_waits::{MockWaits, Played};
use crate::outside::{Arrival, Moment, Outside};
use crate::stepper::{Progress, ReadyRun};
use crate::waits::Waits;

fn find<'a, T>(answers: &'a BTreeMap<String, T>, subject: &str) -> Result<(&'a String, &'a T), Input> {
    let found = answers
        .get_key_value(subject)
        .or_else(|| answers.iter().rfind(|(pattern, _)| subject::matches(pattern, subject)));
    found.ok_or_else(|| {
        Input::Failed(
            Cause::NoResponder,
            format!("no mock answers `{subject}`{}", nearest(subject, answers.keys().map(String::as_str))),
        )
    })
}

/// The answer whose turn it is.
fn next<'a, T>(
    answers: &'a BTreeMap<String, Vec<T>>,
    turns: &mut HashMap<String, usize>,
    subject: &str,
) -> Result<Option<&'a T>, Input> {
    let (pattern, answers) = find(answers, subject)?;
    let turn = *turns.entry(pattern.clone()).and_modify(|turn| *turn += 1).or_default();
    Ok(answers.get(turn).or(answers.last()))
}

#[derive(Default)]
pub(crate) struct MockPlayer {
    mocks: Mocks,
    service_turns: HashMap<String, usize>,
    plugin_turns: HashMap<String, usize>,
    inputs: VecDeque<(Ticket, Input)>,
    jobs: usize,
    waits: MockWaits,
}

impl MockPlayer {
    pub(crate) fn new(mocks: &Mocks) -> Self {
        Self { mocks: mocks.clone(), ..Self::default() }
    }

    /// Whether a mock is there for the call.
    pub(crate) fn answers(&self, call: &PeerCall) -> bool {
        match call.job {
            None => find(&self.mocks.services, &call.subject).is_ok(),
            Some(_) => find(&self.mocks.plugins, &call.subject).is_ok(),
        }
    }

    /// How many answers for a subject have not been used, if it has a mock.
    pub(crate) fn answers_left(&self, subject: &str, is_job: bool) -> Option<usize> {
        fn left<T>(all: &BTreeMap<String, Vec<T>>, turns: &HashMap<String, usize>, subject: &str) -> Option<usize> {
            let (pattern, answers) = find(all, subject).ok()?;
            Some(answers.len().saturating_sub(turns.get(pattern).map_or(0, |turn| turn + 1)))
        }
        match is_job {
            true => left(&self.mocks.plugins, &self.plugin_turns, subject),
            false => left(&self.mocks.services, &self.service_turns, subject),
        }
    }

    /// The next answer that is no wait's end.
    pub(crate) fn take_answer(&mut self) -> Option<(Ticket, Input)> {
        self.inputs.pop_front()
    }

    /// Has the run hear this after the answers that are waiting.
    pub(crate) fn queue(&mut self, ticket: Ticket, input: Input) {
        self.inputs.push_back((ticket, input));
    }

    fn reply(&mut self, subject: &str) -> Result<Input, Input> {
        match next(&self.mocks.services, &mut self.service_turns, subject)? {
            Some(ServiceMock::Reply(reply) | ServiceMock::Later(_, reply)) => Ok(Input::Reply(reply.clone())),
            Some(ServiceMock::Http(reply)) => Ok(Input::Http(reply.clone())),
            Some(ServiceMock::Crash(why)) => Err(crash::input(subject, why)),
            Some(ServiceMock::Silence) | None => {
                Err(Input::Failed(Cause::Timeout, format!("the mock for `{subject}` is silent")))
            }
        }
    }

    /// The mocked signal for a wait. If there is none, the deadline comes first.
    fn signal(&mut self, wait: &Wait) -> Result<Option<Played>, Input> {
        let Some(name) = &wait.signal else { return Ok(None) };
        if let Some(late) = self.waits.take_late(name) {
            return Ok(Some(late));
        }
        let own = format!("{}.{name}", wait::SUBJECT);
        let is_for_any = find(&self.mocks.services, &own).is_err() && self.mocks.services.contains_key(wait::SUBJECT);
        let subject = if is_for_any { wait::SUBJECT } else { &own };
        let played = |after: u64, body: &String| Played { body: body.clone(), sent: wait.began.saturating_add(after) };
        match next(&self.mocks.services, &mut self.service_turns, subject) {
            Ok(Some(ServiceMock::Reply(body))) => Ok(Some(played(0, body))),
            // Only a pattern for services gives a wait such a mock.
            Ok(Some(ServiceMock::Http(reply))) => Ok(Some(played(0, &reply.body))),
            Ok(Some(ServiceMock::Later(after, body))) => Ok(Some(played(*after, body))),
            Ok(Some(ServiceMock::Crash(why))) => Err(crash::input(subject, why)),
            Err(unanswered) if !wait.has_deadline => Err(unanswered),
            Ok(Some(ServiceMock::Silence) | None) | Err(_) => Ok(None),
        }
    }

    /// As on a host, a signal that the wait cannot use leaves it waiting. With no deadline, that is the mock's mistake.
    fn play(&mut self, ticket: Ticket, wait: Wait, signal: Option<Played>, answers: Option<&Answers>) {
        let admit = |played: Played| match answers.filter(|_| played.sent <= wait.until) {
            Some(answers) => answers.admit(&played.body).map(|body| Played { body, ..played }),
            None => Ok(played),
        };
        match signal.map(admit).transpose() {
            Err(why) if !wait.has_deadline => {
                self.queue(ticket, Input::Failed(Cause::Refused, format!("the mock's signal is refused: {why}")));
            }
            admitted => self.waits.begin(ticket, wait, admitted.unwrap_or_default()),
        }
    }

    fn job(&mut self, subject: &str) -> Result<Vec<Input>, Input> {
        let commands = match next(&self.mocks.plugins, &mut self.plugin_turns, subject)? {
            Some(JobMock::Commands(commands)) => &commands[..],
            Some(JobMock::Crash(why)) => return Err(crash::input(subject, why)),
            None => &[],
        };
        self.jobs += 1;
        let accept = Input::Reply(json!({"jobId": format!("mock-{}", self.jobs)}).to_string());
        let idle = Input::Failed(Cause::Idle, format!("the mock for `{subject}` never ends its job"));
        Ok([&[accept][..], commands, &[idle]].concat())
    }
}

impl Outside for MockPlayer {
    fn begin(&mut self, call: PeerCall) {
        if let Some(wait) = call.wait {
            return match self.signal(&wait) {
                Ok(signal) => self.play(call.ticket, wait, signal, call.answers.as_deref()),
                Err(failure) => self.queue(call.ticket, failure),
            };
        }
        let inputs = match call.job {
            None => self.reply(&call.subject).map(|reply| vec![reply]),
            Some(_) => self.job(&call.subject),
        };
        self.inputs
            .extend(inputs.unwrap_or_else(|failure| vec![failure]).into_iter().map(|input| (call.ticket, input)));
    }

    fn end(&mut self, _: Ticket, _: Conclusion) {}

    fn respond(&mut self, ticket: Ticket, response: Response) {
        let Response::Relay(call) = response else { return };
        let failure = match self.reply(&call.subject) {
            Ok(Input::Http(reply)) => reply.into_body(&call.subject).err(),
            other => other.err(),
        };
        failure.into_iter().for_each(|failure| self.inputs.push_front((ticket, failure)));
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        let next = moment.idle.then(|| self.take_answer().or_else(|| self.waits.end_next(&self.mocks.clock)))?;
        next.map(|(ticket, input)| Arrival::Input(ticket, input))
    }
}

impl ReadyRun {
    /// The run's real waits, unless these mocks end them.
    pub(crate) fn real_waits(&mut self, mocks: &Mocks) -> Option<Waits> {
        if mocks.skips_time {
            self.run.set_clock(Clock::Still);
        }
        (!mocks.skips_time).then(|| Waits::of(&self.run))
    }

    /// Runs it to its end on this thread. Mocks answer at once, in the order that they are asked, and its
    /// clock jumps to the end of each wait.
    pub fn with_mocks(mut self, mocks: &Mocks, mut on_event: impl FnMut(Event)) -> Run {
        let mut player = MockPlayer::new(mocks);
        self.run.set_clock(Clock::Still);
        loop {
            match self.step(&mut player) {
                Progress::Event(event) => on_event(event),
                Progress::Idle => return self.run,
                Progress::AboutToEvaluate | Progress::Stepped => {}
            }
        }
    }
}
