use std::sync::Arc;
use std::sync::atomic::Ordering;

use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Submission};

use crate::account::{Charge, Kind, MESSAGE_BYTES};
use crate::catalog::Served;
use crate::history::{Heading, owed};
use crate::host::shared::Shared;
use crate::jetstream::{Facts, error_of};
use crate::tenants::Tenant;

pub(crate) fn conflict(pid: &str) -> Error {
    Error::of(ErrorKind::Conflict, format!("a run `{pid}` is already under way"))
}

/// Charges the tenant for the run, and for what the store lacks of its flow.
async fn make_room(
    host: &Shared,
    tenant: &Arc<Tenant>,
    flow: Option<&Served>,
    body: &[u8],
) -> Result<[Charge; 2], Error> {
    host.stores.freshen(tenant).await;
    let lacking = match flow.filter(|_| tenant.name().is_some()) {
        Some(flow) => flow.lacking_bytes(&host.jetstream).await.map_err(error_of)?,
        None => 0,
    };
    // It has a ticket too, and the claim of the host that takes it.
    let run = host.stores.admit(tenant, Kind::Run, body.len() as u64 + 3 * MESSAGE_BYTES)?;
    match host.stores.admit(tenant, Kind::Bundle, lacking) {
        Ok(bundle) => Ok([run, bundle]),
        Err(why) => {
            run.settle(0);
            Err(why)
        }
    }
}

/// Accepts a run. When this returns, JetStream has it, and has its `flow` unless that is a backend's.
///
/// A run that history is to keep comes with its key there, and its note.
pub(crate) async fn accept(
    host: &Shared,
    facts: &Facts,
    (tenant, flow): (&Arc<Tenant>, Option<&Served>),
    (submission, note): (Submission<'_>, Option<(String, Heading)>),
) -> Result<(), Error> {
    host.registry.check_not_being_erased(&tenant.prefix)?;
    tenant.has_submitted.store(true, Ordering::Relaxed);
    let queued = tenant.queued.fetch_add(1, Ordering::Relaxed);
    let room = match tenant.terms().queued.filter(|most| queued >= *most) {
        Some(most) => Err(tenant.over_quota(format_args!("may have {most} unfinished runs"), "queued")),
        None if facts.is_queue_full => Err(Error::of(ErrorKind::Busy, "the queue of submitted runs is full")),
        None if facts.has_too_many_timers => Err(Error::of(ErrorKind::Busy, "too many runs are waiting")),
        None if facts.crowded.is_some() => Err(error_of(Fault::Full)),
        None => make_room(host, tenant, flow, submission.body).await,
    };
    let stored = match room {
        Ok(charges) => store(host, (tenant, flow), (submission, note), charges).await,
        // A repeat needs no room.
        Err(why) => host.store().submit(submission, false).await.map_err(|fault| match fault {
            Fault::Full => why,
            other => refusal(other, submission.pid),
        }),
    };
    stored.inspect_err(|_| tenant.note_unqueued())
}

fn refusal(fault: Fault, pid: &str) -> Error {
    if fault == Fault::Conflict { conflict(pid) } else { error_of(fault) }
}

async fn store(
    host: &Shared,
    (tenant, flow): (&Arc<Tenant>, Option<&Served>),
    (submission, note): (Submission<'_>, Option<(String, Heading)>),
    [_run, bundle]: [Charge; 2],
) -> Result<(), Error> {
    let upload = async || match flow {
        Some(flow) => flow.upload(&host.jetstream, tenant).await.map_err(error_of),
        None => Ok(0),
    };
    bundle.settle(upload().await?);
    if let Some((key, heading)) = note {
        owed::note(&host.jetstream, &tenant.prefix, &key, &heading).await?;
    }
    host.store().submit(submission, true).await.map_err(|fault| refusal(fault, submission.pid))?;
    // If storing the run took long, its flow may have been freed meanwhile.
    upload().await.map(drop).map_err(|why| Error::unavailable(why.message))
}
