//! Answers a run's calls from mocks.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pointsman_base::nearest;
use pointsman_flow::peers::crash;
use pointsman_flow::run::{Cause, Conclusion, Input, PeerCall, Response, Ticket};
use pointsman_flow::{Event, Run, subject};
use serde_json::json;

use crate::mock::{JobMock, Mocks, ServiceMock};
use crate::outside::{Arrival, Moment, Outside};
use crate::stepper::{Progress, ReadyRun};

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

    /// Has the run hear this after the answers that are waiting.
    pub(crate) fn queue(&mut self, ticket: Ticket, input: Input) {
        self.inputs.push_back((ticket, input));
    }

    fn reply(&mut self, subject: &str) -> Result<String, Input> {
        match next(&self.mocks.services, &mut self.service_turns, subject)? {
            Some(ServiceMock::Reply(reply)) => Ok(reply.clone()),
            Some(ServiceMock::Crash(why)) => Err(crash::input(subject, why)),
            Some(ServiceMock::Silence) | None => {
                Err(Input::Failed(Cause::Timeout, format!("the mock for `{subject}` is silent")))
            }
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
        let inputs = match call.job {
            None => self.reply(&call.subject).map(|reply| vec![Input::Reply(reply)]),
            Some(_) => self.job(&call.subject),
        };
        self.inputs
            .extend(inputs.unwrap_or_else(|failure| vec![failure]).into_iter().map(|input| (call.ticket, input)));
    }

    fn end(&mut self, _: Ticket, _: Conclusion) {}

    fn respond(&mut self, ticket: Ticket, response: Response) {
        if let Response::Relay(call) = response
            && let Err(failure) = self.reply(&call.subject)
        {
            self.inputs.push_front((ticket, failure));
        }
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        self.inputs.pop_front_if(|_| moment.idle).map(|(ticket, input)| Arrival::Input(ticket, input))
    }
}

impl ReadyRun {
    /// Runs it to its end on this thread. Mocks answer at once, in the order that they are asked.
    pub fn with_mocks(mut self, mocks: &Mocks, mut on_event: impl FnMut(Event)) -> Run {
        let mut player = MockPlayer::new(mocks);
        loop {
            match self.step(&mut player) {
                Progress::Event(event) => on_event(event),
                Progress::Idle => return self.run,
                Progress::AboutToEvaluate | Progress::Stepped => {}
            }
        }
    }
}
