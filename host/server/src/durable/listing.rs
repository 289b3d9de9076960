//! Listing durable runs, a page at a time.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use async_nats::Client;
use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Listing, Standing, Store};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::results::{read_result, read_waits};
use super::status::RunStatus;
use crate::access::Names;
use crate::driver::Awaited;
use crate::jetstream::{Api, JetStream, Layout, error_of};

const USUAL_RUNS: usize = 100;
const MOST_RUNS: usize = 10_000;
const READ_AT_ONCE: usize = 16;
/// One page looks at no more pids than this, however many the store has.
const MOST_CANDIDATES: usize = 50_000;
/// A search for rare runs among many then gives what it has, and where to go on.
const SEARCH_FOR: Duration = Duration::from_secs(2);

/// Which runs to list.
#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct RunQuery {
    /// Lists only the runs of the flow with this id.
    #[param(nullable = false)]
    pub flow: Option<String>,
    /// Lists only the runs with this status.
    #[param(inline, nullable = false)]
    pub status: Option<RunStatus>,
    /// The `next` of the page before.
    #[param(nullable = false)]
    pub after: Option<String>,
    /// The most runs on a page. The default is 100, and more than 10,000 counts as 10,000.
    #[param(nullable = false, minimum = 1, maximum = 4_294_967_295_u32, value_type = Option<u64>)]
    pub limit: Option<std::num::NonZeroU32>,
}

/// Durable runs, in the order of their pids.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct RunPage {
    /// There may be fewer than were asked for, and still a next page.
    pub runs: Vec<ListedRun>,
    /// Pass this as `after` to get the following page, until there is no `next`.
    pub next: Option<String>,
}

/// One durable run.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct ListedRun {
    /// The run's id.
    pub pid: String,
    /// Its flow's id.
    pub flow: String,
    /// How it stands.
    pub status: RunStatus,
    /// What the run waits for, if it is waiting.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waits: Vec<Awaited>,
}

/// Lists runs by reading JetStream itself, and so needs no host. `domain` is JetStream's.
pub async fn list_stored_runs(client: &Client, domain: Option<&str>, query: &RunQuery) -> Result<RunPage, Error> {
    let api = Api::of_client(client, domain)?;
    if !Layout::of_client(api.clone(), None).has_registry().await? {
        return Ok(RunPage::default());
    }
    list_runs(&JetStream::new(api), ("", &Names::default()), query).await
}

/// Lists the runs whose pids start with `prefix`, and whose flows are among `names`.
pub(crate) async fn list_runs(
    jetstream: &JetStream,
    (prefix, names): (&str, &Names),
    query: &RunQuery,
) -> Result<RunPage, Error> {
    let is_wanted = |pid: &String| pid.starts_with(prefix) && Some(pid) > query.after.as_ref();
    let mut pids = candidates(jetstream, query.status, is_wanted).await.map_err(error_of)?;
    let is_cut = pids.len() > MOST_CANDIDATES && pids.pop_last().is_some();
    let last = pids.last().cloned();
    let most = query.limit.map_or(USUAL_RUNS, |limit| MOST_RUNS.min(limit.get() as usize));
    let started = Instant::now();
    let read = async |pid: String| read(jetstream, &pid, query).await.map(|run| (pid, run));
    let mut runs = stream::iter(pids).map(read).buffered(READ_AT_ONCE).boxed();
    let mut page = RunPage { runs: Vec::new(), next: last.clone().filter(|_| is_cut) };
    while let Some((pid, run)) = runs.try_next().await? {
        page.runs.extend(
            run.filter(|run| names.include(&run.flow) && query.status.is_none_or(|status| status == run.status)),
        );
        if page.runs.len() == most || started.elapsed() > SEARCH_FOR {
            page.next = Some(pid).filter(|pid| is_cut || Some(pid) != last.as_ref());
            break;
        }
    }
    Ok(page)
}

/// The first of the wanted pids, by the names in the store alone, and one more if there are more.
async fn candidates(
    jetstream: &JetStream,
    status: Option<RunStatus>,
    is_wanted: impl Fn(&String) -> bool,
) -> Result<BTreeSet<String>, Fault> {
    let listings: &[Listing] = match status {
        Some(RunStatus::Waiting) => &[Listing::Timers],
        Some(RunStatus::Queued | RunStatus::Running) => &[Listing::Tickets],
        Some(_) => &[Listing::Results],
        None => &[Listing::Journals, Listing::Results],
    };
    let mut pids = BTreeSet::new();
    for listing in listings {
        let take = |mut pid: String| {
            pid.truncate(pid.find(' ').unwrap_or(pid.len()));
            if is_wanted(&pid) && pids.insert(pid) && pids.len() > MOST_CANDIDATES + 1 {
                pids.pop_last();
            }
        };
        jetstream.for_each_in(*listing, take).await?;
    }
    Ok(pids)
}

/// Reads one run for a listing. It gives `None` if the run has gone, or is of another flow.
async fn read(jetstream: &JetStream, pid: &str, query: &RunQuery) -> Result<Option<ListedRun>, Error> {
    let standing = Store(jetstream).standing(pid).await.map_err(error_of)?;
    let flow = standing.ticket().map(|ticket| ticket.flow().to_owned());
    let Some(flow) = flow.filter(|flow| query.flow.as_ref().is_none_or(|wanted| wanted == flow)) else {
        return Ok(None);
    };
    let listed = |(status, waits)| ListedRun { pid: pid.to_owned(), flow, status, waits };
    Ok(status_of(jetstream, pid, &standing).await?.map(listed))
}

pub(super) async fn status_of_result(jetstream: &JetStream, pid: &str, stored: &[u8]) -> Result<RunStatus, Error> {
    #[derive(Deserialize)]
    struct Outline {
        status: RunStatus,
    }
    let (result, _) = read_result(jetstream, pid, stored, 0, None).await?;
    Ok(serde_json::from_str::<Outline>(&result).map_err(Error::input)?.status)
}

/// A run's status, and what it waits for. It gives `None` if there is no such run.
pub(crate) async fn status_of(
    jetstream: &JetStream,
    pid: &str,
    standing: &Standing,
) -> Result<Option<(RunStatus, Vec<Awaited>)>, Error> {
    Ok(Some(match standing {
        Standing::Unknown => return Ok(None),
        Standing::Queued(_) => (RunStatus::Queued, Vec::new()),
        Standing::Running(_) => (RunStatus::Running, Vec::new()),
        Standing::Waiting(_, waits) => (RunStatus::Waiting, read_waits(waits)?),
        Standing::Over(_, stored) => match status_of_result(jetstream, pid, stored).await {
            Err(why) if why.kind == ErrorKind::NotFound => return Ok(None),
            status => (status?, Vec::new()),
        },
    }))
}
