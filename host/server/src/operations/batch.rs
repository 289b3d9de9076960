//! Calling a rule on many scopes. Each is a call of its own, with its own limits, its own error and its own charge.

use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use pointsman_author::Want;
use pointsman_base::room::{self, Loan};
use pointsman_base::{Error, ErrorKind, lock};
use pointsman_rules::Rule;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::request::Addressed;
use super::rules::{self, Decided, Question};
use crate::catalog::{Picked, Served};
use crate::history::Wish;
use crate::host::shared::Shared;

const MOST_SCOPES: usize = 10_000;
/// No scope is begun after this, or one request could hold the cores for hours.
const LONGEST: Duration = Duration::from_secs(30);
/// After so long on a core, a batch goes back to wait for its turn.
const SLICE: Duration = Duration::from_millis(10);
const FEWEST_SCOPES_PER_CORE: usize = 32;
const MOST_CORES: usize = 8;
/// What one scope's place in the request and a refusal of it take.
const BYTES_PER_SCOPE: usize = 512;

/// What a rule is asked of many scopes.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"scopes": [{"total": 900}, {"total": 100}], "data": {"limit": 500}}))]
pub(crate) struct Batch {
    /// What the rule decides on, one at a time.
    #[serde(deserialize_with = "bounded")]
    #[schema(value_type = Vec<Value>, max_items = 10_000)]
    scopes: Vec<Box<RawValue>>,
    /// Your own reference for each scope, under which history keeps it. They take the place of `Pointsman-Ref`.
    #[serde(default, deserialize_with = "bounded")]
    #[schema(max_items = 10_000)]
    refs: Vec<String>,
    /// The rule's settings, for all scopes; by default `{}`.
    #[schema(value_type = Value, required = false)]
    data: Option<Box<RawValue>>,
    #[serde(default)]
    want: Want,
    /// Whether to send back what the rule logs.
    #[serde(default)]
    logs: bool,
}

/// Adds one scope's result to the text of a reply.
type Write = fn(&mut Vec<u8>, &Result<Decided, Error>);

/// The results of some scopes that follow each other, as the door has written them.
#[derive(Default)]
pub(crate) struct Part {
    pub(crate) text: Vec<u8>,
    pub(crate) fuel: u64,
    /// The scopes that have no result yet.
    left: Range<usize>,
    loan: Loan,
}

/// A batch that has been read, and whose rule is loaded.
struct Work {
    host: Arc<Shared>,
    request: Addressed,
    picked: Picked,
    rule: Rule,
    batch: Batch,
    wishes: Vec<Option<Wish>>,
    write: Write,
    ends_at: Instant,
    _loan: Loan,
}

/// Reads a list, and gives up at the first item too many.
fn bounded<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    struct Bounded<T>(Vec<T>);

    impl<'de, T: Deserialize<'de>> Visitor<'de> for Bounded<T> {
        type Value = Vec<T>;

        fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
            formatter.write_str("a list")
        }

        fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Vec<T>, A::Error> {
            while let Some(item) = items.next_element()? {
                if self.0.len() == MOST_SCOPES {
                    return Err(de::Error::custom(format!("a batch has at most {MOST_SCOPES} scopes")));
                }
                self.0.push(item);
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_seq(Bounded(Vec::new()))
}

impl Batch {
    /// Whether history is to keep each scope.
    fn wishes(&self, request: &Addressed) -> Result<Vec<Option<Wish>>, Error> {
        let (scopes, references) = (self.scopes.len(), self.refs.len());
        if references == 0 {
            let given = request.wish.as_ref().and_then(Wish::given).map(str::as_bytes);
            return (0..scopes).map(|_| Wish::of(given, &request.tenant)).collect();
        } else if references != scopes {
            return Err(Error::input(format!("there are {scopes} `scopes`, but {references} `refs`")));
        }
        self.refs.iter().map(|own| Wish::of(Some(Wish::reference(own)?.as_bytes()), &request.tenant)).collect()
    }
}

/// Answers a batch, all of it with one version of the rule. The parts are in the order of the scopes.
pub(crate) async fn decide_all(
    host: &Arc<Shared>,
    request: Addressed,
    payload: Vec<u8>,
    write: Write,
) -> Result<(Arc<Served>, Vec<Part>), Error> {
    let picked = request.pick(host).await?;
    let (tenant, served) = (Arc::clone(&request.tenant), Arc::clone(&picked.served));
    // In the rule's own lane, batches would make its single calls pass for long ones.
    let lane = format!("batches of {}", served.artifact.digest);
    let own = Arc::clone(host);
    let read = move || {
        request.check_fuel()?;
        let batch: Batch = Question::parse(&payload, r#"{"scopes", "data"}"#)?;
        let _loan = request.tenant.purse.lend(batch.scopes.len() * BYTES_PER_SCOPE)?;
        let (wishes, rule) = (batch.wishes(&request)?, own.catalog.shelf().rule(&picked.served.artifact)?);
        Ok(Work { host: own, request, picked, rule, batch, wishes, write, ends_at: Instant::now() + LONGEST, _loan })
    };
    let work = Arc::new(host.cores.answer(tenant.lane(&lane), read).await?);
    let count = work.batch.scopes.len();
    let share = count.div_ceil(host.cores.count().min(MOST_CORES)).max(FEWEST_SCOPES_PER_CORE);
    let parts = (0..count).step_by(share).map(|first| work.part(&lane, first..count.min(first + share)));
    Ok((served, join_all(parts).await))
}

impl Work {
    /// Works through these scopes in slices. If the client hangs up, no further one is started.
    async fn part(self: &Arc<Self>, lane: &str, left: Range<usize>) -> Part {
        let part = Arc::new(Mutex::new(Part { left, ..Part::default() }));
        while !lock(&part).left.is_empty() {
            let (work, own) = (Arc::clone(self), Arc::clone(&part));
            let slice = move || {
                work.slice(&mut lock(&own));
                Ok(())
            };
            // A job that is refused memory ends with that refusal, which belongs to the scope that it had reached.
            if let Err(why) = self.host.cores.run(self.request.tenant.lane(lane), slice).await {
                self.add(&mut lock(&part), &Err(why));
            }
        }
        std::mem::take(&mut lock(&part))
    }

    fn slice(&self, part: &mut Part) {
        let started = Instant::now();
        let mut now = started;
        while !part.left.is_empty() && now - started < SLICE {
            let result = self.decide(part.left.start, now);
            if room::is_void() {
                return;
            }
            self.add(part, &result);
            now = Instant::now();
        }
    }

    fn decide(&self, index: usize, now: Instant) -> Result<Decided, Error> {
        let Self { host, request, picked, rule, batch, .. } = self;
        if now > self.ends_at {
            let why = format!("the batch had used its {} s before it came to this scope", LONGEST.as_secs());
            return Err(Error::of(ErrorKind::Timeout, why));
        }
        request.check_fuel()?;
        let question = Question {
            scope: &batch.scopes[index],
            data: batch.data.as_deref(),
            want: batch.want,
            wants_logs: batch.logs,
        };
        rules::evaluate(host, (request, self.wishes[index].as_ref()), (picked, rule), &question, None)
    }

    /// Gives the next scope its result, or a refusal if the tenant has no memory left for that.
    fn add(&self, part: &mut Part, result: &Result<Decided, Error>) {
        if part.left.next().is_none() {
            return;
        }
        match result {
            Ok(decided) => part.fuel += decided.fuel,
            Err(why) => self.host.metrics.count_refusal(&self.request.tenant, why.kind),
        }
        let before = part.text.len();
        (self.write)(&mut part.text, result);
        // The text is copied once more, into the reply.
        let needed = 2 * part.text.capacity();
        if needed > part.loan.bytes()
            && let Err(why) = self.request.tenant.purse.resize(&mut part.loan, needed)
        {
            part.text.truncate(before);
            (self.write)(&mut part.text, &Err(why));
            part.text.shrink_to_fit();
        }
    }
}
