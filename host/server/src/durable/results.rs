//! Storing a run's result, and reading it back.

use std::sync::Arc;

use pointsman_base::room::Loan;
use pointsman_base::{Error, ErrorKind, json, unique_id};
use pointsman_store::{Fault, Standing, Ticket};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::account::{Kind, MESSAGE_BYTES, Purse};
use crate::after_calls::Party;
use crate::driver::under_way::Listed;
use crate::driver::{Awaited, Ended, HostLease, Origin, Stored, Write, patience};
use crate::history::{KeptFor, PastRun};
use crate::host::shared::Shared;
use crate::jetstream::{JetStream, error_of};
use crate::notices;

const RETRY_AFTER: std::time::Duration = std::time::Duration::from_millis(250);

/// A stage that is `Done`, which is also what a large result's object holds.
#[derive(Serialize, Deserialize)]
struct Done<T> {
    done: T,
}

pub(crate) fn not_stored(pid: &str) -> Error {
    Error::of(ErrorKind::NotFound, format!("no run `{pid}` is stored; it may have expired"))
}

/// Stores the short result of a run that cannot go on.
pub(super) async fn give_up(
    host: &Arc<Shared>,
    ticket: &Ticket,
    lease: &mut HostLease<'_>,
    ended: &Ended,
) -> Result<(), Fault> {
    let mut stored = Stored::new(Origin::default(), Some(Done { done: &ended.result }));
    let notice = notices::store(host, (ticket, lease), ended, None).await?;
    stored.notice = notice.as_ref().map(|notice| notice.id.clone());
    let result = stored.encode();
    let _charge = host.stores.note(&ended.account.party.tenant, Kind::Expiring, result.len() as u64 + MESSAGE_BYTES);
    let finished = lease.give_up(&result).await;
    notice.into_iter().for_each(|notice| notices::send_soon(host, notice, finished.is_ok()));
    finished
}

/// What the names of a run's objects start with. It has the pid, so that an erasure finds them all.
pub(crate) fn objects_of(pid: &str) -> String {
    format!("{pid}/")
}

/// The summary of a large result, with as many of its errors as fit in `room` bytes.
fn summary(jetstream: &JetStream, mut result: Value, object: &str, room: usize) -> Value {
    let mut bytes = 0;
    if let Some(errors) = result["errors"].as_array_mut() {
        errors.retain(|error| {
            bytes += error.to_string().len() + 1;
            bytes <= room
        });
    }
    result["object"] = json!({"bucket": jetstream.large_results.bucket(), "name": object});
    result
}

pub(super) async fn store(
    host: &Arc<Shared>,
    (ticket, listed): (&Ticket, &Listed),
    lease: &mut HostLease<'_>,
    ended: &Ended,
) -> Result<(), Error> {
    let whole = serde_json::to_vec(&Done { done: &ended.result }).unwrap_or_default();
    let (mut allowance, write) = (ended.allowance, Write { kind: Kind::Expiring, bytes: whole.len(), beside: 0 });
    let _charge = allowance.make_room(host, &ended.account.party.tenant, listed, write).await?;
    store_as(host, (ticket, listed), lease, ended, &whole).await.map_err(error_of)
}

/// Has a result come with its run's record. `room` is what its message has left. The run gets its result whatever
/// comes of this.
async fn attach_record<S>(host: &Shared, ended: &Ended, stored: &mut Stored<S>, room: usize) -> Result<(), Fault> {
    let Some(PastRun { record, setup }) = &ended.past else { return Ok(()) };
    let Party { tenant, keeping, .. } = &ended.account.party;
    for kept_for in [KeptFor::Result].into_iter().chain(keeping.history_key().map(|_| KeptFor::History)) {
        despite_outages(|| host.history.setups.store(setup, tenant, kept_for)).await?;
    }
    let _charge = host.stores.note(tenant, Kind::Expiring, record.get().len() as u64);
    if record.get().len() <= room {
        stored.record = Some(record.clone());
    } else {
        let name = objects_of(&ended.result.pid) + &unique_id();
        despite_outages(|| host.jetstream.large_results.put(&name, record.get().as_bytes(), None)).await?;
        stored.record_object = Some(name);
    }
    Ok(())
}

/// Waits out an outage. Unlike the run's own writes, it takes none of the room that is kept for finishing runs.
async fn despite_outages<F: Future<Output = Result<(), Fault>>>(mut attempt: impl FnMut() -> F) -> Result<(), Fault> {
    loop {
        match attempt().await {
            Err(Fault::Away(_)) => tokio::time::sleep(RETRY_AFTER).await,
            outcome => return outcome,
        }
    }
}

async fn store_as(
    host: &Arc<Shared>,
    (ticket, listed): (&Ticket, &Listed),
    lease: &mut HostLease<'_>,
    ended: &Ended,
    whole: &[u8],
) -> Result<(), Fault> {
    let patience = patience(host, listed, ended.deadline);
    let room = host.jetstream.api.largest_message();
    let result = &ended.result;
    let Party { version, keeping, .. } = &ended.account.party;
    let origin = Origin { version: version.clone(), history_key: keeping.history_key().cloned(), ..Origin::default() };
    let objects = &host.jetstream.large_results;
    let notice = notices::store(host, (ticket, lease), ended, Some(&patience)).await?;
    let mut stored = Stored::new(origin, (whole.len() <= room).then_some(Done { done: result }));
    stored.notice = notice.as_ref().map(|notice| notice.id.clone());
    if stored.stage.is_none() {
        let name = objects_of(&result.pid) + &unique_id();
        lease.insist(&patience, || objects.put(&name, whole, None)).await?;
        if whole.len() > host.jetstream.api.max_payload() {
            let outline = json!({"pid": result.pid, "status": result.status, "errors": result.errors});
            stored.summary = Some(summary(&host.jetstream, outline, &name, room));
        }
        stored.object = Some(name);
    }
    // A store that is short of room has it for results first.
    if host.jetstream.is_blocked()
        || attach_record(host, ended, &mut stored, room.saturating_sub(whole.len())).await.is_err()
    {
        host.metrics.count_error("history");
    }
    let finished = lease.finish(&stored.encode(), &patience).await;
    notice.into_iter().for_each(|notice| notices::send_soon(host, notice, finished.is_ok()));
    for name in stored.object.iter().chain(&stored.record_object).filter(|_| finished.is_err()) {
        _ = objects.remove(name).await;
    }
    finished
}

/// Says as JSON whether a durable run is queued, running or waiting, or else gives its result with the loan for that. A
/// result of more than `largest` bytes has the name of its object in place of its context.
pub(crate) async fn status(host: &Shared, pid: &str, largest: usize) -> Result<(String, Loan), Error> {
    host.jetstream.facts().await?;
    let status = match host.store().standing(pid).await.map_err(error_of)? {
        Standing::Unknown => return Err(not_stored(pid)),
        Standing::Queued(_) => json!({"pid": pid, "status": "queued"}),
        Standing::Running(_) => json!({"pid": pid, "status": "running"}),
        Standing::Waiting(_, waits) => json!({"pid": pid, "status": "waiting", "waits": read_waits(&waits)?}),
        Standing::Over(_, stored) => {
            let purse = &host.tenants.owner_or_operator(pid).purse;
            let (text, mut loan) = read_result(&host.jetstream, pid, &stored, largest, Some(purse)).await?;
            if loan.bytes() == 0 {
                loan = purse.admit(text.len())?;
            }
            return Ok((text, loan));
        }
    };
    Ok((status.to_string(), Loan::default()))
}

pub(super) fn read_waits(stored: &[u8]) -> Result<Vec<Awaited>, Error> {
    serde_json::from_slice(stored).map_err(Error::input)
}

/// Reads a run's result. With a `purse`, it borrows for a large one before it reads that.
pub(super) async fn read_result(
    jetstream: &JetStream,
    pid: &str,
    stored: &[u8],
    largest: usize,
    purse: Option<&Purse>,
) -> Result<(String, Loan), Error> {
    let name = match serde_json::from_slice::<Stored<Done<Box<RawValue>>>>(stored).map_err(Error::input)? {
        Stored { stage: Some(stage), .. } => return Ok((stage.done.get().to_owned(), Loan::default())),
        Stored { summary: Some(summary), .. } if largest <= jetstream.api.max_payload() => {
            return Ok((summary.to_string(), Loan::default()));
        }
        Stored { object, .. } => object.unwrap_or_default(),
    };
    let objects = &jetstream.large_results;
    let size = objects.size_of(&name).await.map_err(error_of)?.ok_or_else(|| not_stored(pid))?;
    let loan = purse.map(|purse| purse.admit(size.saturating_mul(2))).transpose()?.unwrap_or_default();
    let object = objects.get(&name, size).await.map_err(error_of)?.ok_or_else(|| not_stored(pid))?;
    let Done { done }: Done<&RawValue> = serde_json::from_slice(&object).map_err(Error::input)?;
    if done.get().len() <= largest {
        return Ok((done.get().to_owned(), loan));
    }
    // Format 1 stored no summary.
    let outline: Outline = json::parse(done.get())?;
    Ok((summary(jetstream, json!(outline), &name, jetstream.api.largest_message()).to_string(), loan))
}

#[derive(Serialize, Deserialize)]
struct Outline {
    pid: Value,
    status: Value,
    errors: Value,
}
