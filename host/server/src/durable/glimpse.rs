//! A durable run as it stands now, with its record so far. Looking does not take the run from its host.

use std::sync::Arc;

use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind};
use pointsman_flow::run::{OpenWait, Wait};
use pointsman_flow::spans::milliseconds;
use pointsman_store::{Fault, Standing, Ticket};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::listing::{status_of, status_of_result};
use super::resuming::Journal;
use super::status::RunStatus;
use crate::driver::{Awaited, Stage, Stored};
use crate::history::KeptSetup;
use crate::host::shared::Shared;
use crate::jetstream::{JetStream, error_of};

const MOST_TRIES: usize = 3;

pub(crate) struct Glimpse {
    pub(crate) ticket: Ticket,
    pub(crate) status: RunStatus,
    pub(crate) waits: Vec<Awaited>,
    pub(crate) version: Option<String>,
    /// Its key in history, if it is to be kept there.
    pub(crate) key: Option<String>,
    /// When it began, in Unix milliseconds, or 0 if that is not known.
    pub(crate) at: u64,
    pub(crate) record: Option<Vec<u8>>,
    /// The setup that the record of a run under way names.
    pub(crate) setup: Option<Arc<KeptSetup>>,
}

/// A stored result's status, what else it says of its run, and its record.
pub(crate) async fn of_result(
    jetstream: &JetStream,
    pid: &str,
    result: &[u8],
) -> Result<(RunStatus, Stored<IgnoredAny>, Option<Vec<u8>>), Error> {
    let mut stored: Stored<IgnoredAny> = serde_json::from_slice(result).map_err(Error::input)?;
    let record = match (stored.record.take(), &stored.record_object) {
        (Some(record), _) => Some(record.get().as_bytes().to_vec()),
        (None, Some(name)) => jetstream.large_results.get(name, usize::MAX).await.map_err(error_of)?,
        (None, None) => None,
    };
    Ok((status_of_result(jetstream, pid, result).await?, stored, record))
}

/// Reads a run's journal at its tenant's cost. It gives `None` if the run has none.
pub(super) async fn read_journal<T: Send + 'static>(
    host: &Shared,
    pid: &str,
    lane: &str,
    look: impl FnOnce(&Journal) -> Result<T, Error> + Send + 'static,
) -> Result<Option<T>, Error> {
    let (tenant, mut loan, mut refusal) = (host.tenants.owner_or_operator(pid), Loan::default(), None);
    let has_room = |bytes: usize| {
        let more = tenant.purse.admit((2 * bytes).saturating_sub(loan.bytes()));
        more.map(|more| loan.add(more)).map_err(|why| refusal = Some(why)).is_ok()
    };
    let saved = host.store().peek_within(pid, has_room).await;
    let Some(saved) = saved.map_err(|fault: Fault| refusal.unwrap_or_else(|| error_of(fault)))? else {
        return Ok(None);
    };
    host.cores.run(tenant.lane(lane), move || look(&*Journal::read(saved, loan)?)).await.map(Some)
}

/// The waits for a signal that a run had at its last checkpoint, as far as they are wanted by their id and their terms.
pub(crate) async fn open_waits(
    host: &Arc<Shared>,
    pid: &str,
    is_wanted: impl Fn(&str, &Wait) -> bool + Send + 'static,
) -> Result<Vec<OpenWait>, Error> {
    let own = Arc::clone(host);
    let read = move |journal: &Journal| match (journal.stage()?, &journal.stored.bundle) {
        (Some(Stage::Running { state, .. }), Some(bundle)) => {
            own.catalog.shelf().flow(bundle)?.open_waits(*state, is_wanted)
        }
        _ => Ok(Vec::new()),
    };
    Ok(read_journal(host, pid, "signals", read).await?.unwrap_or_default())
}

fn began(record: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Outline {
        instant: String,
    }
    let instant = humantime::parse_rfc3339(&serde_json::from_slice::<Outline>(record).ok()?.instant).ok()?;
    Some(milliseconds(instant.duration_since(std::time::SystemTime::UNIX_EPOCH).ok()?))
}

/// It gives `None` if the store has no such run.
pub(crate) async fn glimpse(host: &Arc<Shared>, pid: &str) -> Result<Option<Glimpse>, Error> {
    // The run may end between two looks.
    for _ in 0..MOST_TRIES {
        let standing = host.store().standing(pid).await.map_err(error_of)?;
        let Some((ticket, (status, waits))) =
            standing.ticket().cloned().zip(status_of(&host.jetstream, pid, &standing).await?)
        else {
            return Ok(None);
        };
        let bare = Glimpse { ticket, status, waits, version: None, key: None, at: 0, record: None, setup: None };
        if let Standing::Over(_, result) = &standing {
            let (_, stored, record) = of_result(&host.jetstream, pid, result).await?;
            let (origin, at) = (stored.origin(), record.as_deref().and_then(began).unwrap_or_default());
            return Ok(Some(Glimpse { version: origin.version, key: origin.history_key, at, record, ..bare }));
        }
        let own = Arc::clone(host);
        if let Some(seen) = read_journal(host, pid, "explaining", move |journal| under_way(&own, journal, bare)).await?
        {
            return Ok(Some(seen));
        }
    }
    Err(Error::of(ErrorKind::Busy, "the run keeps changing; ask again"))
}

/// This blocks.
fn under_way(host: &Shared, journal: &Journal, bare: Glimpse) -> Result<Glimpse, Error> {
    let origin = journal.stored.origin();
    let mut seen = Glimpse { version: origin.version, key: origin.history_key, ..bare };
    match (journal.stage()?, origin.bundle) {
        (Some(Stage::Queued { settings, .. }), _) => {
            seen.at = milliseconds(std::time::Duration::from_nanos(settings.instant))
        }
        (Some(Stage::Running { recording: Some(open), .. }), Some(bundle)) => {
            let (flow, setups) = (host.catalog.shelf().flow(&bundle)?, &host.history.setups);
            let limits = Arc::clone(&host.tenants.owner_or_operator(seen.ticket.pid()).terms().limits);
            let setup = setups.of(&bundle, || flow.plan().flows().into(), &limits, &setups.engine)?;
            let mut record = open.so_far();
            setup.digest().clone_into(&mut record.rules);
            seen.record = Some(serde_json::to_vec(&record).map_err(Error::input)?);
            (seen.at, seen.setup) = (seen.record.as_deref().and_then(began).unwrap_or_default(), Some(setup));
        }
        _ => {}
    }
    Ok(seen)
}
