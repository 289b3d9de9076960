//! Calling a rule.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pointsman_base::Error;
use pointsman_runner::hosting::Meter;
use pointsman_sandbox::{Call, Ceilings, Evaluation, Rule};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::request::{Payload, unknown};
use crate::library::Artifact;
use crate::shared::Shared;

/// For a call that is made on an I/O thread: a few tenths of a millisecond.
const QUICK_FUEL: u64 = 1_000_000;
const QUICK_BYTES: usize = 16 << 10;

#[derive(Deserialize)]
struct Envelope<'a> {
    /// `null` is a scope like any other.
    #[serde(borrow)]
    data: &'a RawValue,
    #[serde(borrow)]
    op: Option<&'a RawValue>,
}

/// What a rule made of a request.
pub(crate) struct Decided {
    /// The error is the rule's own, which the metrics have counted.
    pub(crate) tags: Result<Vec<String>, Error>,
    pub(crate) fuel: u64,
    pub(crate) digest: String,
}

impl Decided {
    fn count(host: &Shared, artifact: &Artifact, evaluation: Evaluation<Vec<String>>, time: Duration) -> Self {
        let tags = evaluation.outcome.map_err(Error::from);
        host.metrics.evaluated(evaluation.fuel, tags.as_ref().err().map(|error| error.kind), time);
        Self { tags, fuel: evaluation.fuel, digest: artifact.digest.clone() }
    }
}

fn read_envelope(payload: &[u8]) -> Result<Envelope<'_>, Error> {
    let malformed =
        |why: &dyn std::fmt::Display| Error::input(format!("the request is no `{{\"data\", \"op\"}}`: {why}"));
    let envelope = serde_json::from_slice(payload).map_err(|why| malformed(&why))?;
    // serde reads a struct from an array too.
    if payload.trim_ascii_start().starts_with(b"{") { Ok(envelope) } else { Err(malformed(&"it is no object")) }
}

/// `is_calm` says that few requests are waiting, so that a tiny call holds up nobody.
pub(crate) async fn decide(
    host: &Arc<Shared>,
    name: &str,
    payload: impl Payload,
    is_calm: bool,
) -> Result<Decided, Error> {
    let catalog = host.library.catalog();
    let Some(served) = catalog.rules.get(name) else {
        return Err(unknown(host, name, "rule", |all| all.rules.keys().collect()).await);
    };
    if is_calm
        && let Some(decided) = host.cores.try_here(&served.digest, || decide_quickly(host, served, payload.as_ref()))
    {
        return Ok(decided);
    }
    let (own, artifact) = (Arc::clone(host), Arc::clone(served));
    let decide = move || {
        let envelope = read_envelope(payload.as_ref())?;
        let (evaluation, time) = evaluate(&own.library.rule(&artifact)?, &envelope, Ceilings::default());
        Ok(Decided::count(&own, &artifact, evaluation, time))
    };
    host.cores.answer(&served.digest, decide).await
}

/// `None` unless the rule answers within a little fuel. A call has no effect, so it can then be made again in full.
fn decide_quickly(host: &Shared, artifact: &Artifact, payload: &[u8]) -> Option<Decided> {
    let rule = host.library.loaded_rule(artifact).filter(|_| payload.len() <= QUICK_BYTES)?;
    let mut ceilings = Ceilings::default();
    ceilings.fuel = Some(QUICK_FUEL);
    let (evaluation, time) = evaluate(&rule, &read_envelope(payload).ok()?, ceilings);
    evaluation.outcome.is_ok().then(|| Decided::count(host, artifact, evaluation, time))
}

fn evaluate(rule: &Rule, envelope: &Envelope, ceilings: Ceilings) -> (Evaluation<Vec<String>>, Duration) {
    let started = Instant::now();
    let call = Call::new(envelope.data.get()).data(envelope.op.map_or("{}", RawValue::get));
    (rule.tags(&call.seed(fastrand::u64(..)).ceilings(ceilings)), started.elapsed())
}
