//! One page of the waits that a person may answer.

use std::collections::HashSet;
use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::future::try_join_all;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::{OpenWait, Wait};
use pointsman_flow::spans::instant_text;
use pointsman_runner::hosting::now;
use pointsman_store::Ticket;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::index::Audience;
use crate::access::Bearer;
use crate::durable::open_waits;
use crate::history;
use crate::host::shared::Shared;
use crate::jetstream::{QUEUE, TIMERS, error_of};
use crate::tenants::Tenant;

const USUAL_RUNS: usize = 20;
const MOST_RUNS: usize = 200;
const AT_ONCE: usize = 16;
const SEARCH_FOR: Duration = Duration::from_secs(2);
const LARGEST_FACTS: usize = 64 << 10;
/// A run that has had a host for this long is at work on another branch, and is not about to get its timer.
const HELD_FOR: Duration = Duration::from_secs(2);
/// The oldest tickets are those of the runs that hosts have.
const MOST_HELD_RUNS: usize = 64;

/// Which page to list.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct ApprovalQuery {
    /// The `next` of the page before.
    #[param(nullable = false)]
    after: Option<String>,
    /// The most runs whose waits are on a page. The default is 20, and more than 200 counts as 200.
    #[param(nullable = false, minimum = 1, maximum = 4_294_967_295_u32, value_type = Option<u64>)]
    limit: Option<NonZeroU32>,
}

/// Some of the waits that you may answer.
#[derive(Serialize, ToSchema)]
pub(crate) struct ApprovalPage {
    /// There may be fewer than were asked for, and still a next page.
    approvals: Vec<Approval>,
    /// Pass this as `after` to get the following page, until there is no `next`.
    next: Option<String>,
}

/// One wait.
#[derive(Serialize, ToSchema)]
struct Approval {
    pid: String,
    /// The id of its run's flow.
    flow: String,
    /// Its run's reference.
    #[serde(rename = "ref")]
    reference: Option<String>,
    /// Its node's title, or else that node's id.
    title: String,
    /// The name of the signal that answers it.
    signal: String,
    /// What that signal names as its `wait`.
    wait: String,
    /// When it began, in RFC 3339.
    since: String,
    /// Its deadline, if it has one.
    until: Option<String>,
    /// The tags that an answer can choose among. If there are none, an answer only says that it is done.
    choices: Vec<String>,
    /// Whether an answer may name no tag, and so take the else.
    has_else: bool,
    /// Whether its node has a `key`, so that an answer's other members can replace nothing else.
    has_key: bool,
    /// What its node's scope holds. It is left out if that is over 64 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Value, required = false)]
    facts: Option<Box<RawValue>>,
}

struct Asker<'a> {
    host: &'a Arc<Shared>,
    caller: &'a Tenant,
    bearer: &'a Bearer,
    audiences: Vec<Audience>,
}

impl<'a> Asker<'a> {
    fn new(host: &'a Arc<Shared>, caller: &'a Tenant, bearer: &'a Bearer) -> Self {
        let others = if caller.name().is_none() { host.tenants.all() } else { Vec::new() };
        let prefixes = others.iter().map(|tenant| &tenant.prefix).chain([&caller.prefix]);
        let person = &bearer.person;
        let names = person.sub.iter().chain(&person.groups).map(|name| Some(name.as_str()));
        let names = Vec::from_iter(names.chain([None]));
        let audiences = prefixes.flat_map(|prefix| names.iter().map(|name| host.approvals.audience(prefix, *name)));
        Self { host, caller, bearer, audiences: audiences.collect() }
    }

    /// Her waits in the run of a timer or a ticket.
    async fn waits_of(&self, ticket: Option<Ticket>) -> Result<Vec<Approval>, Error> {
        let is_hers =
            |own: &Ticket| own.pid().starts_with(&self.caller.prefix) && self.bearer.names.include(own.flow());
        let Some(ticket) = ticket.filter(is_hers) else { return Ok(Vec::new()) };
        let person = self.bearer.person.clone();
        let may_answer = move |_: &str, wait: &Wait| {
            wait.until > now() && wait.from.as_ref().map_or(person.sub.is_some(), |names| person.is_among(names))
        };
        let mut open = open_waits(self.host, ticket.pid(), may_answer).await?;
        open.retain(|own| own.wait.from.is_some() || own.answers.choices().next().is_some());
        if open.is_empty() {
            return Ok(Vec::new());
        }
        let reference = match history::find(self.host, ticket.pid()).await {
            Err(why) if why.kind == ErrorKind::NotFound => return Ok(Vec::new()),
            found => found?.heading.reference,
        };
        let listed = |OpenWait { id, node, wait, answers, scope, .. }| Approval {
            pid: ticket.pid().to_owned(),
            flow: ticket.flow().to_owned(),
            reference: reference.clone(),
            title: node.label().to_owned(),
            signal: wait.signal.unwrap_or_default(),
            wait: id,
            since: instant_text(wait.began),
            until: wait.has_deadline.then(|| instant_text(wait.until)),
            choices: answers.choices().collect(),
            has_else: answers.has_else(),
            has_key: !node.key.is_empty(),
            facts: Some(scope)
                .filter(|text| text.len() <= LARGEST_FACTS)
                .and_then(|text| RawValue::from_string(text).ok()),
        };
        Ok(open.into_iter().map(listed).collect())
    }

    async fn waits_of_timer(&self, revision: u64) -> Result<Vec<Approval>, Error> {
        let (api, all) = (&self.host.jetstream.api, format!("{}>", TIMERS.prefix));
        let read = *self.host.approvals.read.borrow();
        match api.find_next(TIMERS.name, &all, revision - 1).await.map_err(error_of)? {
            Some(timer) if timer.revision == revision => self.waits_of(Ticket::decode(&timer.bytes).ok()).await,
            later => {
                self.host.approvals.forget(&self.audiences, revision..later.map_or(read + 1, |timer| timer.revision));
                Ok(Vec::new())
            }
        }
    }

    /// A run has no timer while one of its other branches is at work.
    async fn waits_of_held_runs(&self) -> Result<Vec<Approval>, Error> {
        let (api, all, mut held) = (&self.host.jetstream.api, format!("{}*.*", QUEUE.prefix), Vec::new());
        let mut after = 0;
        while held.len() < MOST_HELD_RUNS
            && let Some(ticket) = api.find_next(QUEUE.name, &all, after).await.map_err(error_of)?
            && ticket.time.elapsed().is_ok_and(|age| age > HELD_FOR)
        {
            after = ticket.revision;
            held.push(self.waits_of(Ticket::decode(&ticket.bytes).ok()));
        }
        Ok(try_join_all(held).await?.into_iter().flatten().collect())
    }
}

pub(crate) async fn page(
    host: &Arc<Shared>,
    (caller, bearer): (&Tenant, &Bearer),
    query: &ApprovalQuery,
) -> Result<ApprovalPage, Error> {
    let given = query.after.as_deref().filter(|text| !text.is_empty()).map(str::parse::<u64>);
    let given = given.transpose().map_err(|_| Error::input("`after` must be the `next` of the page before"))?;
    let (asker, index, started) = (Asker::new(host, caller, bearer), &host.approvals, Instant::now());
    let last = host.jetstream.api.last_revision(TIMERS.name).await.map_err(error_of)?;
    let mut progress = index.read.subscribe();
    index.wanted.notify_one();

    let mut approvals = if given.is_none() { asker.waits_of_held_runs().await? } else { Vec::new() };
    let (mut after, mut left) =
        (given.unwrap_or(0), query.limit.map_or(USUAL_RUNS, |own| MOST_RUNS.min(own.get() as usize)));
    let next = loop {
        let read = *progress.borrow_and_update();
        let mut batch = index.after(&asker.audiences, after, left.clamp(1, AT_ONCE), |flow| bearer.names.include(flow));
        // Beyond what has been read, an earlier timer may yet be added.
        batch.retain(|revision| *revision <= read);
        let time_left = SEARCH_FOR.saturating_sub(started.elapsed());
        if batch.is_empty() && read >= last {
            break None;
        } else if left == 0 || time_left.is_zero() {
            break Some(after.to_string());
        } else if batch.is_empty() {
            _ = tokio::time::timeout(time_left, progress.changed()).await;
        }
        after = batch.last().copied().unwrap_or(after);
        for waits in try_join_all(batch.into_iter().map(|revision| asker.waits_of_timer(revision))).await? {
            left -= usize::from(!waits.is_empty());
            approvals.extend(waits);
        }
    };
    let mut seen = HashSet::new();
    approvals.retain(|own| seen.insert((own.pid.clone(), own.wait.clone())));
    Ok(ApprovalPage { approvals, next })
}
