//! The latest runs and calls, for a person who looks for one.
//!
//! A run is a timer while it waits, a ticket while it is queued or running, and then a result, an entry or both. So the
//! four streams are read from their ends and merged by time, and a page costs the same however many runs there are.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::future::try_join_all;
use pointsman_author::Selection;
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Standing, Ticket};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::entry::HistoryEntry;
use super::finding::{Past, find, given};
use super::owed::has_entry;
use super::subjects::{Subjects, last_in};
use crate::access::Names;
use crate::durable::RunStatus;
use crate::host::shared::Shared;
use crate::jetstream::{Backwards, Found, HISTORY, QUEUE, RESULTS, TIMERS, error_of, token};
use crate::tenants::Tenant;

const USUAL_ENTRIES: usize = 25;
const MOST_ENTRIES: usize = 200;
const AT_ONCE: usize = 16;
/// A search for rare runs among many then gives what it has, and where to go on.
const SEARCH_FOR: Duration = Duration::from_secs(2);

/// Which runs and calls to list.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(crate) struct ActivityQuery {
    /// Lists only the runs of this flow, or the calls of this rule.
    #[param(nullable = false)]
    name: Option<String>,
    /// Lists only those with this status.
    #[param(inline, nullable = false)]
    status: Option<RunStatus>,
    /// Lists only those that last changed from this instant or day on, or from this long ago, such as `7d`.
    #[param(nullable = false)]
    since: Option<String>,
    /// Lists only those that last changed before this instant or day, or before this long ago.
    #[param(nullable = false)]
    until: Option<String>,
    /// The `next` of the page before.
    #[param(nullable = false)]
    after: Option<String>,
    /// The most on a page. The default is 25, and more than 200 counts as 200.
    #[param(nullable = false, minimum = 1, maximum = 4_294_967_295_u32, value_type = Option<u64>)]
    limit: Option<NonZeroU32>,
}

/// Some runs and calls.
#[derive(Serialize, ToSchema)]
pub(crate) struct ActivityPage {
    /// There may be fewer than were asked for, and still a next page.
    entries: Vec<Activity>,
    /// Pass this as `after` to get the following page, until there is no `next`.
    next: Option<String>,
}

/// One run or call.
#[derive(Serialize, ToSchema)]
struct Activity {
    #[serde(flatten)]
    entry: HistoryEntry,
    /// When it ended, began to wait or was last queued, in RFC 3339.
    changed_at: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Timers,
    Tickets,
    Results,
    Entries,
}

const SOURCES: [Source; 4] = [Source::Timers, Source::Tickets, Source::Results, Source::Entries];

impl Source {
    fn has(self, status: RunStatus) -> bool {
        match self {
            Self::Timers => status == RunStatus::Waiting,
            Self::Tickets => matches!(status, RunStatus::Queued | RunStatus::Running),
            Self::Results | Self::Entries => status.is_over(),
        }
    }

    /// Its stream, and the pattern that comes nearest to one tenant's messages there.
    fn place(self, caller: &Tenant) -> (&'static str, String) {
        let owner = || caller.name().map_or_else(Subjects::everyones, |_| Subjects::of(&caller.prefix));
        match self {
            Self::Timers => (TIMERS.name, format!("{}{}.>", TIMERS.prefix, caller.name().map_or("*".into(), token))),
            Self::Tickets => (QUEUE.name, format!("{}*.*", QUEUE.prefix)),
            Self::Results => (RESULTS.name, format!("{}*", RESULTS.prefix)),
            Self::Entries => (HISTORY.name, owner().entries("*")),
        }
    }
}

/// One of the streams, with its latest message that has not been looked at.
struct Reading<'a> {
    source: Source,
    rest: Backwards<'a>,
    head: Option<Found>,
}

struct Finder<'a> {
    host: &'a Arc<Shared>,
    caller: &'a Tenant,
    names: &'a Names,
    query: &'a ActivityQuery,
}

impl Finder<'_> {
    fn wants(&self, name: &str) -> bool {
        self.names.include(name) && given(&self.query.name).is_none_or(|wanted| wanted == name)
    }

    /// The pid of a result that is wanted, unless history has its entry, which is listed in its place.
    async fn unkept_run(&self, result: &Found) -> Result<Option<String>, Error> {
        let (host, pid) = (self.host, last_in(&result.subject));
        if !pid.starts_with(&self.caller.prefix) {
            return Ok(None);
        }
        let Standing::Over(ticket, _) = host.store().standing(&pid).await.map_err(error_of)? else { return Ok(None) };
        let subjects = Subjects::of(host.tenants.prefix_of(&pid));
        let is_wanted = self.wants(ticket.flow())
            && !has_entry(&host.jetstream, &subjects, &pid, ticket.id()).await.map_err(error_of)?;
        Ok(is_wanted.then_some(pid))
    }

    /// What a message stands for, if that is wanted. A run that has gone on since is left to its later message.
    async fn read(&self, (source, message): (Source, Found)) -> Result<Option<Activity>, Error> {
        let pid = match source {
            Source::Entries => None,
            Source::Results => self.unkept_run(&message).await?,
            Source::Timers | Source::Tickets => (Ticket::decode(&message.bytes).ok())
                .filter(|ticket| ticket.pid().starts_with(&self.caller.prefix) && self.wants(ticket.flow()))
                .map(|ticket| ticket.pid().to_owned()),
        };
        let past = match pid {
            Some(pid) => match find(self.host, &pid).await {
                Err(why) if why.kind == ErrorKind::NotFound => None,
                found => Some(found?),
            },
            None => Past::of_entry(&message).filter(|_| source == Source::Entries),
        };
        let is_wanted = |entry: &HistoryEntry| {
            source.has(entry.status)
                && self.wants(&entry.name)
                && self.query.status.is_none_or(|status| status == entry.status)
        };
        let changed_at = humantime::format_rfc3339_millis(message.time).to_string();
        Ok(past.map(|past| past.heading.listed(&past.id)).filter(is_wanted).map(|entry| Activity { entry, changed_at }))
    }
}

/// For each source, the revision before which the next page lies.
fn places_in(after: Option<&str>) -> Result<[Option<u64>; 4], Error> {
    let read = |text: &str| Vec::from_iter(text.split('-').map(|part| part.parse().ok())).try_into().ok();
    let places = after.map_or(Some([None; 4]), |text| read(text).filter(|all: &[_; 4]| !all.contains(&None)));
    places.ok_or_else(|| Error::input("`after` must be the `next` of the page before"))
}

pub(crate) async fn activity(
    host: &Arc<Shared>,
    (caller, names): (&Tenant, &Names),
    query: &ActivityQuery,
) -> Result<ActivityPage, Error> {
    let time = |name: &str, text: &Option<String>| {
        given(text).map(Selection::instant).transpose().map_err(|why| why.about(format!("`{name}`")))
    };
    let (since, until) = (time("since", &query.since)?.unwrap_or(SystemTime::UNIX_EPOCH), time("until", &query.until)?);
    let is_recent = |found: &Found| found.time >= since;
    let open = async |(source, before): (Source, Option<u64>)| {
        let mut rest = Backwards::new(&host.jetstream.api, source.place(caller), before, until).await?;
        Ok(Reading { source, head: rest.next().await?.filter(is_recent), rest })
    };
    let sources = SOURCES.into_iter().zip(places_in(given(&query.after))?);
    let sources = sources.filter(|(source, _)| query.status.is_none_or(|status| source.has(status)));
    let mut readings = try_join_all(sources.map(open)).await.map_err(|fault: Fault| error_of(fault))?;

    let (finder, started) = (Finder { host, caller, names, query }, Instant::now());
    let most = query.limit.map_or(USUAL_ENTRIES, |limit| MOST_ENTRIES.min(limit.get() as usize));
    let mut entries: Vec<Activity> = Vec::new();
    while entries.len() < most && started.elapsed() < SEARCH_FOR && readings.iter().any(|own| own.head.is_some()) {
        let mut batch = Vec::new();
        while batch.len() < AT_ONCE.min(most - entries.len())
            && let Some(latest) = readings.iter_mut().max_by_key(|own| own.head.as_ref().map(|head| head.time))
            && let Some(message) = latest.head.take()
        {
            latest.head = latest.rest.next().await.map_err(error_of)?.filter(is_recent);
            batch.push(finder.read((latest.source, message)));
        }
        for found in try_join_all(batch).await?.into_iter().flatten() {
            // A run that is woken has its timer and its ticket for a moment.
            if entries.iter().all(|other| other.entry.id != found.entry.id) {
                entries.push(found);
            }
        }
    }
    let place = |source: Source| {
        let head = readings.iter().find(|own| own.source == source).and_then(|own| own.head.as_ref());
        head.map_or(0, |head| head.revision + 1).to_string()
    };
    let next = readings.iter().any(|own| own.head.is_some()).then(|| SOURCES.map(place).join("-"));
    Ok(ActivityPage { entries, next })
}
