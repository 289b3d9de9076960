//! Finding calls and runs: by their id, or a page at a time.

use std::num::NonZeroU32;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_author::Selection;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::spans::milliseconds;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::entry::{Heading, HistoryEntry, Pointer, revision_in};
use super::owed::has_entry;
use super::setups::KeptSetup;
use super::subjects::{Subjects, key_of, owner_of_entry, parts_of_note};
use super::wish::Wish;
use crate::access::Names;
use crate::driver::Awaited;
use crate::durable::glimpse::glimpse;
use crate::durable::status_of;
use crate::host::shared::Shared;
use crate::jetstream::{Found, HISTORY, INDEX, error_of};

const USUAL_ENTRIES: usize = 100;
const MOST_ENTRIES: usize = 1_000;
const BYTES_PER_PAGE: usize = 4 << 20;
/// A search for rare entries among many then gives what it has, and where to go on.
const SEARCH_FOR: Duration = Duration::from_secs(2);
/// A host's clock may be this far ahead of the server's.
const CLOCKS_DIFFER_BY: Duration = Duration::from_secs(60);
const AT_ONCE: usize = 16;

/// Which calls and runs to list.
#[derive(Debug, Clone, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct HistoryQuery {
    /// Lists only those that had this `Pointsman-Ref`.
    #[serde(rename = "ref")]
    #[param(rename = "ref", nullable = false)]
    pub reference: Option<String>,
    /// Lists only the calls of this rule, or the runs of this flow.
    #[param(nullable = false)]
    pub name: Option<String>,
    /// Lists only those from this instant or day on, or from this long ago, such as `7d`.
    #[param(nullable = false)]
    pub since: Option<String>,
    /// Lists only those before this instant or day, or before this long ago.
    #[param(nullable = false)]
    pub until: Option<String>,
    /// Lists only this tenant's, for an admin.
    #[param(nullable = false)]
    pub tenant: Option<String>,
    /// Whether each comes with its record.
    #[serde(default)]
    pub records: bool,
    /// The `next` of the page before.
    #[param(nullable = false)]
    pub after: Option<String>,
    /// The most entries on a page. The default is 100, and more than 1,000 counts as 1,000.
    #[param(nullable = false, minimum = 1, maximum = 4_294_967_295_u32, value_type = Option<u64>)]
    pub limit: Option<NonZeroU32>,
}

/// Some calls and runs. The runs that are under way come on the first pages, and then all others as they ended.
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct HistoryPage {
    /// The oldest is first. There may be fewer than were asked for, and still a next page.
    pub entries: Vec<HistoryEntry>,
    /// Pass this as `after` to get the following page, until there is no `next`.
    pub next: Option<String>,
}

/// What to look for. Times are Unix milliseconds.
pub(crate) struct Search {
    owners: Vec<Subjects>,
    key: String,
    name: Option<String>,
    times: std::ops::Range<u64>,
    names: Names,
}

/// A call or a run that was found.
pub(crate) struct Past {
    pub(crate) id: String,
    pub(crate) heading: Heading,
    pub(super) waits: Vec<Awaited>,
    record: Whereabouts,
    /// The setup of a run that is under way is only on this host's shelf.
    _setup: Option<Arc<KeptSetup>>,
}

enum Whereabouts {
    /// It is empty if there is none, or if the heading lists pieces.
    Here(Vec<u8>),
    WithTheRun,
}

/// Goes through the notes, and then through the entries.
pub(crate) struct Walk<'a> {
    host: &'a Shared,
    search: &'a Search,
    is_among_notes: bool,
    after: u64,
    /// Each owner's next message. It is `None` until they have been asked for.
    heads: Option<Vec<Option<Found>>>,
    /// The revision at which the entries begin, and the one at which the walk ends.
    span: (u64, u64),
}

/// An empty parameter counts as absent, since forms send a field that nobody filled in.
pub(super) fn given(parameter: &Option<String>) -> Option<&str> {
    parameter.as_deref().filter(|text| !text.is_empty())
}

impl Search {
    /// `prefix` is that of the one tenant whose history is searched. With `None` everyone's is.
    pub(crate) fn new(host: &Shared, prefix: Option<&str>, query: &HistoryQuery, names: &Names) -> Result<Self, Error> {
        let time = |name: &str, text: &str| {
            let instant = Selection::instant(text).map_err(|why| why.about(format!("`{name}`")))?;
            Ok::<_, Error>(milliseconds(instant.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()))
        };
        let since = given(&query.since).map_or(Ok(0), |text| time("since", text))?;
        let until = given(&query.until).map_or(Ok(u64::MAX), |text| time("until", text))?;
        let key = given(&query.reference).map(Wish::reference).transpose()?.map(key_of);
        let owners = match (prefix, &key) {
            (Some(prefix), _) => vec![Subjects::of(prefix)],
            // A server finds a subject at once, and a pattern only by going through them all.
            (None, Some(_)) => host
                .tenants
                .all()
                .iter()
                .chain([&host.tenants.operator])
                .map(|tenant| Subjects::of(&tenant.prefix))
                .collect(),
            (None, None) => vec![Subjects::everyones()],
        };
        let (key, name) = (key.unwrap_or_else(|| "*".to_owned()), given(&query.name).map(str::to_owned));
        if name.as_ref().is_some_and(|name| name.contains(['*', '>'])) {
            return Err(Error::input("`name` must be one rule or flow, and not a pattern"));
        }
        Ok(Self { owners, key, name, times: since..until, names: names.clone() })
    }

    fn wants(&self, heading: &Heading) -> bool {
        self.times.contains(&heading.at)
            && self.name.as_ref().is_none_or(|name| *name == heading.name)
            && self.names.include(&heading.name)
    }
}

impl Past {
    pub(super) fn of_entry(stored: &Found) -> Option<Self> {
        let (heading, record) = Heading::decode(&stored.bytes)?;
        let id = heading.id(&owner_of_entry(&stored.subject)?, stored.revision);
        Some(Self { id, heading, waits: Vec::new(), record: Whereabouts::Here(record.to_vec()), _setup: None })
    }

    /// Reads all of its record. It gives `None` if there is none, or no longer all of it.
    pub(crate) async fn take_record(&mut self, host: &Arc<Shared>) -> Result<Option<Vec<u8>>, Error> {
        let Whereabouts::Here(record) = &mut self.record else {
            let Some(seen) = glimpse(host, &self.id).await? else { return Ok(None) };
            self._setup = seen.setup;
            return Ok(seen.record);
        };
        let mut record = std::mem::take(record);
        for revision in &self.heading.pieces {
            let stored = host.jetstream.api.find_at(HISTORY.name, *revision).await.map_err(error_of)?;
            let Some((_, piece)) = stored.as_ref().and_then(|stored| Heading::decode(&stored.bytes)) else {
                return Ok(None);
            };
            record.extend(piece);
        }
        Ok(Some(record).filter(|record| !record.is_empty()))
    }
}

impl<'a> Walk<'a> {
    /// `after` is where an earlier walk got to.
    pub(crate) fn new(host: &'a Shared, search: &'a Search, after: Option<&str>) -> Result<Self, Error> {
        let place = after.map_or(Some((true, 0)), |text| {
            let (part, revision) = text.split_at_checked(1).filter(|(part, _)| ["u", "e"].contains(part))?;
            Some((part == "u", revision.parse().ok()?))
        });
        let (is_among_notes, after) =
            place.ok_or_else(|| Error::input("`after` must be the `next` of the page before"))?;
        Ok(Self { host, search, is_among_notes, after, heads: None, span: (0, u64::MAX) })
    }

    /// Has it leave out the entries that are stored from now on, so that it ends however busy the tenant is.
    pub(crate) async fn up_to_now(self) -> Result<Self, Error> {
        Ok(Self { span: (0, self.host.jetstream.api.last_revision(HISTORY.name).await.map_err(error_of)?), ..self })
    }

    fn place(&self) -> String {
        format!("{}{}", if self.is_among_notes { "u" } else { "e" }, self.after)
    }

    /// About how far it has got, from 0 to 1.
    pub(crate) fn share_done(&self) -> f64 {
        let (first, last) = self.span;
        if self.is_among_notes {
            0.0
        } else {
            self.after.saturating_sub(first) as f64 / last.saturating_sub(first).max(1) as f64
        }
    }

    async fn head_of(&self, owner: &Subjects, after: u64) -> Result<Option<Found>, Error> {
        let (api, key) = (&self.host.jetstream.api, &self.search.key);
        let found = match self.is_among_notes {
            true => api.find_next(INDEX.name, &owner.note(key, None), after).await,
            false => api.find_next(HISTORY.name, &owner.entries(key), after).await,
        };
        Ok(found.map_err(error_of)?.filter(|found| self.is_among_notes || found.revision <= self.span.1))
    }

    async fn next_message(&mut self) -> Result<Option<Found>, Error> {
        let mut heads = match self.heads.take() {
            Some(heads) => heads,
            None => {
                let heads = stream::iter(&self.search.owners).map(|owner| self.head_of(owner, self.after));
                heads.buffered(AT_ONCE).boxed().try_collect::<Vec<_>>().await?
            }
        };

        let first = heads.iter().enumerate().filter_map(|(nth, head)| Some((head.as_ref()?.revision, nth))).min();
        let Some((revision, nth)) = first else { return Ok(None) };
        let next = self.head_of(&self.search.owners[nth], revision).await?;
        let found = std::mem::replace(&mut heads[nth], next);
        (self.after, self.heads) = (revision, Some(heads));
        Ok(found)
    }

    /// Looks at one more message, and gives what that stands for if it is wanted. It gives `None` at the end. After an
    /// error, it can be called again.
    pub(crate) async fn step(&mut self) -> Result<Option<Option<Past>>, Error> {
        let before = self.after;
        match self.next_message().await? {
            Some(note) if self.is_among_notes => {
                self.of_note(&note).await.map(Some).inspect_err(|_| (self.after, self.heads) = (before, None))
            }
            Some(entry) => {
                self.span.0 = if self.span.0 == 0 { entry.revision } else { self.span.0 };
                Ok(Some(Past::of_entry(&entry).filter(|past| self.search.wants(&past.heading))))
            }
            None if self.is_among_notes => {
                (self.after, self.is_among_notes) = (self.start_of_entries().await?, false);
                Ok(Some(None))
            }
            None => Ok(None),
        }
    }

    async fn start_of_entries(&self) -> Result<u64, Error> {
        if self.search.times.start == 0 || self.search.key != "*" {
            return Ok(0);
        }
        let time =
            SystemTime::UNIX_EPOCH + Duration::from_millis(self.search.times.start).saturating_sub(CLOCKS_DIFFER_BY);
        self.host
            .jetstream
            .api
            .revision_before(HISTORY.name, &format!("{}>", HISTORY.prefix), time)
            .await
            .map_err(error_of)
    }

    async fn of_note(&self, note: &Found) -> Result<Option<Past>, Error> {
        let heading =
            Heading::decode(&note.bytes).map(|(heading, _)| heading).filter(|heading| self.search.wants(heading));
        let Some(((heading, pid), (prefix, _))) =
            heading.and_then(|own| Some((own.clone(), own.pid?))).zip(parts_of_note(&note.subject))
        else {
            return Ok(None);
        };
        let (jetstream, standing) = (&*self.host.jetstream, self.host.store().standing(&pid).await.map_err(error_of)?);
        if let pointsman_store::Standing::Over(ticket, _) = &standing
            && has_entry(jetstream, &Subjects::of(&prefix), &pid, ticket.id()).await.map_err(error_of)?
        {
            return Ok(None);
        }
        let past = |(status, waits)| Past {
            id: pid.clone(),
            heading: Heading { status, ..heading },
            waits,
            record: Whereabouts::WithTheRun,
            _setup: None,
        };
        Ok(status_of(jetstream, &pid, &standing).await?.map(past))
    }
}

/// A page, with what must be held for its records to be understood.
pub(crate) async fn page(
    host: &Arc<Shared>,
    search: &Search,
    query: &HistoryQuery,
) -> Result<(HistoryPage, Vec<Past>), Error> {
    let most = query.limit.map_or(USUAL_ENTRIES, |limit| MOST_ENTRIES.min(limit.get() as usize));
    let (mut walk, started) = (Walk::new(host, search, given(&query.after))?, Instant::now());
    let (mut found, mut next, mut bytes) = (Vec::<(Past, Option<Box<RawValue>>)>::new(), None, 0);
    loop {
        let place = walk.place();
        let Some(step) = walk.step().await? else { break };
        if step.is_some() && (found.len() == most || bytes > BYTES_PER_PAGE) {
            next = Some(place);
            break;
        } else if let Some(mut past) = step {
            let record = if query.records { past.take_record(host).await? } else { None };
            past.record = Whereabouts::Here(Vec::new());
            bytes += record.as_ref().map_or(0, Vec::len);
            // A run that has just ended has its note and its entry.
            found.retain(|(earlier, _)| {
                earlier.id != past.id || earlier.heading.run.is_some() && earlier.heading.run != past.heading.run
            });
            found.push((past, record.and_then(|record| RawValue::from_string(String::from_utf8(record).ok()?).ok())));
        }
        if started.elapsed() > SEARCH_FOR {
            next = Some(walk.place());
            break;
        }
    }
    found.sort_by_key(|(past, _)| past.heading.at);
    let listed = |(past, record): (Past, _)| (HistoryEntry { record, ..past.heading.listed(&past.id) }, past);
    let (entries, held) = found.into_iter().map(listed).unzip();
    Ok((HistoryPage { entries, next }, held))
}

/// The call or the run with this id. A durable run needs no entry while the store has it.
pub(crate) async fn find(host: &Arc<Shared>, id: &str) -> Result<Past, Error> {
    let (api, prefix) = (&host.jetstream.api, host.tenants.prefix_of(id));
    let subjects = Subjects::of(prefix);
    let entry_at = async |revision: u64| {
        let stored = api.find_at(HISTORY.name, revision).await.map_err(error_of)?;
        Ok::<_, Error>(stored.as_ref().and_then(Past::of_entry).filter(|past| past.id == id))
    };
    if let Some(revision) = revision_in(id, prefix)
        && let Some(past) = entry_at(revision).await?
    {
        return Ok(past);
    }
    // The note goes only after the entry has come, so it is read first.
    let seen = glimpse(host, id).await?;
    let note = match seen.as_ref().and_then(|seen| seen.key.as_ref()) {
        Some(key) => api.last(INDEX.name, &subjects.note(key, Some(id))).await.map_err(error_of)?,
        None => None,
    };
    let pointer = api.last_of_many(HISTORY.name, &subjects.pointer(id)).await.map_err(error_of)?;
    let is_the_latest =
        |pointer: &Pointer| seen.as_ref().is_none_or(|seen| pointer.run.as_deref() == Some(seen.ticket.id()));
    if let Some(pointer) = pointer.and_then(|stored| Pointer::decode(&stored.bytes)).filter(is_the_latest)
        && let Some(past) = entry_at(pointer.revision).await?
    {
        return Ok(past);
    }
    let seen = seen.ok_or_else(|| not_kept(id))?;
    let noted = note.and_then(|note| Some(Heading::decode(&note.bytes)?.0));
    let unnoted = || Heading::new(Some(id), (seen.ticket.flow(), seen.version.as_deref()), None, seen.status, seen.at);
    let heading = Heading { status: seen.status, ..noted.unwrap_or_else(unnoted) };
    let record = Whereabouts::Here(seen.record.unwrap_or_default());
    Ok(Past { id: id.to_owned(), heading, waits: seen.waits, record, _setup: seen.setup })
}

pub(crate) fn not_kept(id: &str) -> Error {
    Error::of(
        ErrorKind::NotFound,
        format!("history has no `{}`; it may have expired, or had no `Pointsman-Ref`", json::excerpt(id)),
    )
}
