//! The entries that history is owed for durable runs.
//!
//! A run's note is stored before the run, and removed after its entry is stored. So a reference leads to its run at all
//! times, and an entry is not lost with the host that ended its run.

use std::collections::HashSet;
use std::time::Duration;

use pointsman_base::Error;
use pointsman_store::{Fault, Listing, Standing, Streams};

use super::entry::{Heading, Pointer};
use super::subjects::{Subjects, last_in, parts_of_note};
use super::writer::Outgoing;
use crate::durable::glimpse::of_result;
use crate::host::shared::Shared;
use crate::jetstream::{HISTORY, INDEX, JetStream, RESULTS, error_of};

/// A note with no run is left alone for this long, as its submit may still be under way.
const SUBMIT_WITHIN: Duration = Duration::from_secs(30);
/// The host that ends a run stores its entry itself, unless it dies.
const LEFT_TO_ITS_HOST: Duration = Duration::from_secs(2);

/// Stores the note of a run that is about to be submitted. `prefix` is its tenant's.
pub(crate) async fn note(jetstream: &JetStream, prefix: &str, key: &str, heading: &Heading) -> Result<(), Error> {
    let subject = Subjects::of(prefix).note(key, heading.pid.as_deref());
    match jetstream.api.append(subject, Some(0), &heading.encode(&[])).await {
        // A repeated submit has it already.
        Ok(_) | Err(Fault::Conflict) => Ok(()),
        Err(fault) => Err(error_of(fault)),
    }
}

/// The key and the reference in the note of a run that has no result yet, if it has a reference. `key` may be `*`.
pub(crate) async fn reference_of(
    jetstream: &JetStream,
    prefix: &str,
    key: &str,
    pid: &str,
) -> Result<Option<(String, String)>, Fault> {
    let stored = jetstream.api.find_next(INDEX.name, &Subjects::of(prefix).note(key, Some(pid)), 0).await?;
    Ok(stored.and_then(|stored| {
        Some((parts_of_note(&stored.subject)?.1.to_owned(), Heading::decode(&stored.bytes)?.0.reference?))
    }))
}

/// Whether history has the entry of the run with this id.
pub(super) async fn has_entry(jetstream: &JetStream, subjects: &Subjects, pid: &str, run: &str) -> Result<bool, Fault> {
    let stored = jetstream.api.last_of_many(HISTORY.name, &subjects.pointer(pid)).await?;
    Ok(stored
        .and_then(|stored| Pointer::decode(&stored.bytes))
        .is_some_and(|pointer| pointer.run.as_deref() == Some(run)))
}

/// Stores the entry of a run that is over, and removes its note. Any number of hosts may do so at once.
pub(crate) async fn settle(
    host: &Shared,
    prefix: &str,
    key: &str,
    pid: &str,
    least_age: Duration,
) -> Result<(), Error> {
    let (jetstream, subjects) = (&*host.jetstream, Subjects::of(prefix));
    let stored = jetstream.api.find_next(INDEX.name, &subjects.note(key, Some(pid)), 0).await.map_err(error_of)?;
    let Some((stored, (mut heading, _))) =
        stored.as_ref().and_then(|stored| Some((stored, Heading::decode(&stored.bytes)?)))
    else {
        return Ok(());
    };
    let age = stored.time.elapsed().unwrap_or_default();
    match host.store().standing(pid).await.map_err(error_of)? {
        Standing::Over(ticket, result) if age >= least_age => {
            let tenant = host.tenants.owner_of(pid).ok().filter(|tenant| tenant.prefix == prefix);
            // A host that does not know the tenant leaves it to one that does, for as long as the result lasts.
            let Some(tenant) = tenant else { return Ok(()) };
            if !has_entry(jetstream, &subjects, pid, ticket.id()).await.map_err(error_of)? {
                let (status, _, record) = of_result(jetstream, pid, &result).await?;
                (heading.status, heading.run) = (status, Some(ticket.id().to_owned()));
                let (key, record, write) = (key.to_owned(), record.unwrap_or_default(), ticket.id().to_owned());
                host.history
                    .write_all(&tenant, &mut vec![Outgoing { heading, key, record, setup: None, write }])
                    .await?;
            }
            let receipt = subjects.receipt(key, Some(pid));
            let revision = jetstream.api.append(receipt, None, ticket.id().as_bytes()).await.map_err(error_of)?;
            // An erasure has removed the note meanwhile, and must not find a receipt later.
            if jetstream.api.find_at(INDEX.name, stored.revision).await.map_err(error_of)?.is_none()
                && matches!(host.store().standing(pid).await, Ok(Standing::Unknown))
            {
                _ = jetstream.api.delete(RESULTS.name, revision).await;
            }
        }
        Standing::Unknown if age > SUBMIT_WITHIN => {}
        _ => return Ok(()),
    }
    jetstream.api.shred(INDEX.name, stored.revision).await.map_err(error_of)
}

/// Settles the notes whose runs have no journal, and returns how many notes there are.
pub(super) async fn settle_all(host: &Shared) -> Result<u32, Fault> {
    let (jetstream, pattern) = (&*host.jetstream, Subjects::everyones().note("*", None));
    let notes = jetstream.api.subjects(INDEX.name, &pattern, |subject| Some(subject.to_owned())).await?;
    if notes.is_empty() {
        return Ok(0);
    }
    let unfinished = HashSet::<String>::from_iter(jetstream.list(Listing::Journals).await?);
    for (subject, pid) in
        notes.iter().map(|subject| (subject, last_in(subject))).filter(|(_, pid)| !unfinished.contains(pid))
    {
        if let Some((prefix, key)) = parts_of_note(subject) {
            _ = settle(host, &prefix, key, &pid, LEFT_TO_ITS_HOST).await;
        }
    }
    Ok(u32::try_from(notes.len()).unwrap_or(u32::MAX))
}
