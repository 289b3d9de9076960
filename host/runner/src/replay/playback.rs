//! Runs a flow with a record for its outside world. What the record does not hold is never guessed.

use std::collections::{BTreeMap, HashMap, VecDeque};

use pointsman_base::ErrorKind;
use pointsman_flow::run::{Answer, Clock, Conclusion, Evaluate, Input, Origin, PeerCall, Response, Stop, Ticket};
use pointsman_flow::{Level, Problems};

use super::trace::{Trace, Visit};
use super::values::Detail;
use crate::fingerprint::{question, told};
use crate::loaded::{Evaluated, LoadedFlow};
use crate::meter::Given;
use crate::outside::{Arrival, Moment, Outside};
use crate::record::call::NEEDS_BLANKED;
use crate::record::format::{Course, DirectCall, Kept, Record, Timeout, What};
use crate::record::route::{Route, name};
use crate::run_limits::RunLimits;
use crate::stepper::Progress;

/// How a record went the second time.
#[derive(Debug)]
pub struct Replayed {
    pub(crate) course: Course,
    /// The call that the record has no answer for, at which the replay had to stop.
    pub unanswered: Option<Unanswered>,
    /// The visits, if detail was asked for.
    pub visits: Vec<Visit>,
    /// The events, if detail was asked for.
    pub events: Vec<pointsman_flow::Event>,
}

/// Something that a run needs and its record does not have.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Unanswered {
    /// Named as in a [`Decision`](crate::record::Decision).
    pub node: String,
    /// A sentence without the run's data, so that runs can be grouped by it.
    pub why: String,
}

impl std::fmt::Display for Unanswered {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "`{}`: {}", self.node, self.why)
    }
}

/// Is shown each evaluation before it is made.
pub(super) type Onlooker<'a> = &'a mut dyn FnMut(&Evaluate, Given);

struct Playback<'a> {
    record: &'a Record,
    calls: HashMap<&'a Origin, usize>,
    timeouts: HashMap<&'a Origin, &'a Timeout>,
    /// Where each call's answers stand in the record.
    waiting: Vec<VecDeque<usize>>,
    /// The places of what can be heard next: each open call's first answer, and what is for no call.
    audible: BTreeMap<usize, Option<Ticket>>,
    open: BTreeMap<Ticket, usize>,
    last: Option<(usize, &'a Input, &'a Option<String>)>,
    unanswered: Option<Unanswered>,
    trace: Option<Trace>,
}

impl Record {
    /// Runs it again on this thread. The flow may differ from the one that it was made with.
    pub(super) fn replay(
        &self,
        flow: &LoadedFlow,
        limits: &RunLimits,
        detail: Option<Detail>,
        onlooker: Onlooker,
    ) -> Result<Replayed, Problems> {
        let mut settings = self.settings();
        limits.apply(&mut settings);
        let mut ready = flow.start(self.context.clone(), settings)?;
        ready.run.set_clock(Clock::Still);
        let mut playback = Playback::new(self);
        let mut course_of_call = None;
        let mut route = Route::default();
        if let Some(detail) = detail {
            ready.run.report_changes();
            playback.trace = Some(Trace::new(flow, detail));
        }
        while playback.unanswered.is_none() && !pointsman_base::room::is_void() {
            // A host can stop a run before its first step, and right after a takeover.
            if let Some(why) = playback.due_stop(ready.moves) {
                ready.stop(why);
            }
            if let Some(mut work) = ready.evaluation.take() {
                let ticket = work.ticket;
                let origin = work.origin.clone();
                if let Some(call) = &self.call {
                    (work.data, work.seed) = (call.data.to_string().into(), self.seed);
                }
                onlooker(&work, Given::of(&work, ready.run.settings().instant));
                let mut evaluated = playback.evaluate(flow, work, ready.run.settings().instant);
                if let Some(call) = &self.call {
                    course_of_call = Some(playback.end_call(call, &origin, &mut evaluated));
                }
                ready.conclude(ticket, origin, evaluated, &mut playback);
                continue;
            }
            match ready.step(&mut playback) {
                Progress::Event(event) => {
                    route.follow(&self.flow, &event);
                    if let Some(trace) = &mut playback.trace {
                        trace.saw(event);
                    }
                }
                Progress::Idle if ready.run.status().is_none() && !self.is_under_way() => playback.starve(),
                Progress::Idle => break,
                Progress::AboutToEvaluate | Progress::Stepped => {}
            }
        }
        let (mut visits, events) = playback.trace.map(Trace::finish).unwrap_or_default();
        if let Some((visit, course)) = visits.first_mut().zip(course_of_call.as_ref()) {
            visit.changes.clone_from(&course.changes);
            // The engine's own words are about edges, which a call does not have.
            visit.logs.retain(|(level, _)| *level != Level::Warn);
        }
        let course = course_of_call.unwrap_or_else(|| Course::of(&ready.run, &self.context, route.decisions));
        Ok(Replayed { course, unanswered: playback.unanswered, visits, events })
    }
}

impl<'a> Playback<'a> {
    fn new(record: &'a Record) -> Self {
        let mut waiting = vec![VecDeque::new(); record.calls.len()];
        let mut audible = BTreeMap::new();
        for (place, heard) in record.answers.iter().enumerate() {
            match heard.what {
                What::Answer { call, .. } => waiting[call].push_back(place),
                What::Stop(_) | What::Takeover => _ = audible.insert(place, None),
            }
        }
        let calls = record.calls.iter().enumerate().map(|(index, call)| (&call.origin, index)).collect();
        let timeouts = record.timeouts.iter().map(|timeout| (&timeout.origin, timeout)).collect();
        Self {
            record,
            calls,
            timeouts,
            waiting,
            audible,
            open: BTreeMap::new(),
            last: None,
            unanswered: None,
            trace: None,
        }
    }

    fn give_up(&mut self, origin: &Origin, why: String) {
        self.unanswered.get_or_insert(Unanswered { node: name(&self.record.flow, &origin.flow, &origin.node), why });
    }

    fn end_call(&mut self, call: &DirectCall, origin: &Origin, evaluated: &mut Evaluated) -> Course {
        if call.kept == Kept::TooLittle {
            self.give_up(origin, NEEDS_BLANKED.to_owned());
        } else if call.error == Some(ErrorKind::Timeout) {
            self.give_up(origin, "the recorded call timed out, which depends on the machine".to_owned());
        }
        let course = Course::of_call(&origin.node, &evaluated.answer, evaluated.fuel);
        // A call's value goes to its caller, and its scope may be no object to write it to.
        if let Answer::Value(value) = &mut evaluated.answer {
            *value = None;
        }
        course
    }

    fn starve(&mut self) {
        match self.open.values().next().map(|call| &self.record.calls[*call]) {
            Some(call) => {
                self.give_up(&call.origin, format!("the recorded run ended before `{}` had answered", call.subject))
            }
            None => self.unanswered = Some(Unanswered { node: String::new(), why: "the record ends early".to_owned() }),
        }
    }

    fn due_stop(&mut self, moves: u64) -> Option<&'a Stop> {
        let first = self.audible.first_entry()?;
        let heard = &self.record.answers[*first.key()];
        let (What::Stop(why), true) = (&heard.what, !heard.at.idle && heard.at.moves <= moves) else { return None };
        first.remove();
        Some(why)
    }

    fn evaluate(&mut self, flow: &LoadedFlow, work: Evaluate, instant: u64) -> Evaluated {
        let origin = work.origin.clone();
        let meter = self.trace.as_mut().map(|trace| trace.evaluating(&work, instant));
        let is_same = |timeout: &&&Timeout| timeout.question == flow.question(work.node, &work.scope, &work.data);
        let evaluated = match self.timeouts.get(&origin).filter(is_same) {
            Some(timeout) => Evaluated::failed(timeout.message.clone(), timeout.fuel),
            None => flow.evaluate(work, instant, meter.as_ref()),
        };
        if evaluated.timed_out_on.is_some() {
            self.give_up(&origin, "its rule timed out in the replay, which depends on the machine".to_owned());
        }
        self.trace.iter_mut().for_each(|trace| trace.evaluated(&origin, &evaluated));
        evaluated
    }
}

impl Outside for Playback<'_> {
    fn begin(&mut self, call: PeerCall) {
        self.trace.iter_mut().for_each(|trace| trace.asked(&call));
        let recorded = self.calls.get(&call.origin).map(|index| (*index, &self.record.calls[*index]));
        match recorded.filter(|(_, asked)| asked.subject == call.subject) {
            Some((index, asked)) if asked.question == question(&call) => {
                self.open.insert(call.ticket, index);
                self.audible.extend(self.waiting[index].front().map(|place| (*place, Some(call.ticket))));
            }
            Some(_) => self.give_up(&call.origin, format!("the recorded run asked `{}` something else", call.subject)),
            None => self.give_up(&call.origin, format!("the recorded run did not ask `{}` here", call.subject)),
        }
    }

    fn end(&mut self, ticket: Ticket, _: Conclusion) {
        if let Some(place) = self.open.remove(&ticket).and_then(|call| self.waiting[call].front()) {
            self.audible.remove(place);
        }
    }

    fn respond(&mut self, _: Ticket, response: Response) {
        if let Some((call, input, recorded)) = self.last.take()
            && told(input, &response) != *recorded
        {
            let call = &self.record.calls[call];
            self.give_up(&call.origin, format!("the recorded job of `{}` read other values", call.subject));
        }
    }

    fn poll(&mut self, moment: Moment) -> Option<Arrival> {
        let first = self.audible.first_entry()?;
        let heard = &self.record.answers[*first.key()];
        let is_due = moment.idle || !heard.at.idle && heard.at.moves <= moment.moves;
        let ticket = is_due.then(|| first.remove())?;
        match &heard.what {
            What::Stop(why) => Some(Arrival::Stop(why.clone())),
            What::Takeover => Some(Arrival::Takeover),
            What::Answer { call, input, told } => {
                self.waiting[*call].pop_front();
                self.audible.extend(self.waiting[*call].front().map(|place| (*place, ticket)));
                self.last = Some((*call, input, told));
                self.trace.iter_mut().for_each(|trace| trace.heard(&self.record.calls[*call].origin, input));
                Some(Arrival::Input(ticket?, input.clone()))
            }
        }
    }
}
