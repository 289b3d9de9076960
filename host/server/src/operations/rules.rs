//! Calling a rule.

use std::sync::Arc;
use std::time::{Instant, SystemTime};

use pointsman_author::Want;
use pointsman_base::{Error, files};
use pointsman_flow::run::Answer;
use pointsman_rules::{Ceilings, Rule};
use pointsman_runner::hosting::Given;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{Addressed, Payload};
use crate::catalog::{Picked, Served};
use crate::history::Wish;
use crate::host::shared::Shared;

/// The fuel for a call that is made on an I/O thread, which lasts a few tenths of a millisecond.
const QUICK_FUEL: u64 = 1_000_000;
const QUICK_BYTES: usize = 16 << 10;

/// What a door makes of a request's body.
pub(crate) struct Question<'a> {
    pub(crate) scope: &'a RawValue,
    pub(crate) data: Option<&'a RawValue>,
    pub(crate) want: Want,
    pub(crate) wants_logs: bool,
}

type Read = for<'a> fn(&'a [u8]) -> Result<Question<'a>, Error>;

/// What a rule made of a request.
pub(crate) struct Decided {
    /// The error is the rule's own, which the metrics have counted.
    pub(crate) answer: Result<Answer, Error>,
    pub(crate) fuel: u64,
    /// What the rule logged, if that was asked for.
    pub(crate) logs: Option<Vec<String>>,
    pub(crate) served: Arc<Served>,
}

impl Question<'_> {
    /// Parses a request. `shape` says what the door expects, for the error.
    pub(crate) fn parse<'a, T: Deserialize<'a>>(payload: &'a [u8], shape: &str) -> Result<T, Error> {
        let malformed = |why: &dyn std::fmt::Display| Error::input(format!("the request is no `{shape}`: {why}"));
        let payload = files::bytes_without_mark(payload);
        let parsed = serde_json::from_slice(payload).map_err(|why| malformed(&why))?;
        // serde reads a struct from an array too.
        if payload.trim_ascii_start().starts_with(b"{") { Ok(parsed) } else { Err(malformed(&"it is no object")) }
    }
}

impl Decided {
    pub(crate) fn tags(&self) -> Option<&[String]> {
        if let Ok(Answer::Tags(tags)) = &self.answer { Some(tags) } else { None }
    }

    /// The rule's value, if that was wanted and is not undefined.
    pub(crate) fn value(&self) -> Option<&RawValue> {
        let Ok(Answer::Value(value)) = &self.answer else { return None };
        serde_json::from_str(value.as_ref()?).ok()
    }
}

/// Answers a call of a rule. `is_calm` says that few requests are waiting, so that a tiny call holds up nobody.
pub(crate) async fn decide(
    host: &Arc<Shared>,
    request: Addressed,
    payload: impl Payload,
    read: Read,
    is_calm: bool,
) -> Result<Decided, Error> {
    let picked = request.pick(host).await?;
    let (tenant, served) = (Arc::clone(&request.tenant), Arc::clone(&picked.served));
    let lane = tenant.lane(&served.artifact.digest);
    // A call has no effect, so one that needs more than a little fuel can be made again in full.
    let quickly = || {
        let rule = host.catalog.shelf().loaded_rule(&served.artifact)?;
        evaluate(
            host,
            (&request, request.wish.as_ref()),
            (&picked, &rule),
            &read(payload.as_ref()).ok()?,
            Some(QUICK_FUEL),
        )
        .ok()
    };
    if is_calm
        && payload.as_ref().len() <= QUICK_BYTES
        && let Some(decided) = host.cores.try_here(lane.clone(), quickly)
    {
        return Ok(decided);
    }
    let own = Arc::clone(host);
    let decide = move || {
        // Those that waited before it may have used what was left.
        request.check_fuel()?;
        let question = read(payload.as_ref())?;
        let rule = own.catalog.shelf().rule(&picked.served.artifact)?;
        evaluate(&own, (&request, request.wish.as_ref()), (&picked, &rule), &question, None)
    };
    host.cores.answer(lane, decide).await
}

/// Evaluates a call. With `only_fuel` it is a first try on little fuel, whose failure is not counted.
pub(super) fn evaluate(
    host: &Shared,
    (request, wish): (&Addressed, Option<&Wish>),
    (picked, rule): (&Picked, &Rule),
    question: &Question,
    only_fuel: Option<u64>,
) -> Result<Decided, Error> {
    let given = Given {
        scope: question.scope.get(),
        data: question.data.map_or("{}", RawValue::get),
        instant: SystemTime::now(),
        seed: fastrand::u64(..),
        wants_tags: question.want == Want::Tags,
        wants_outputs: false,
    };
    let mut ceilings = Ceilings::default();
    ceilings.fuel = only_fuel;
    let terms = request.tenant.terms();
    let started = Instant::now();
    let evaluation = given.ask(rule, &given.call().limits(&terms.limits).ceilings(ceilings));
    if let Err(why) = &evaluation.outcome
        && only_fuel.is_some()
    {
        return Err(why.clone());
    }
    host.metering.called((&request.tenant, &request.name, wish), (picked, rule), given, &evaluation, started.elapsed());
    Ok(Decided {
        answer: evaluation.outcome,
        fuel: evaluation.fuel,
        logs: question.wants_logs.then_some(evaluation.logs),
        served: Arc::clone(&picked.served),
    })
}
