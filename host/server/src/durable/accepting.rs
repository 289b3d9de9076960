use std::sync::atomic::Ordering;

use pointsman_base::{Error, ErrorKind};
use pointsman_store::{Fault, Submission};

use crate::jetstream::{Facts, error_of};
use crate::shared::Shared;
use crate::tenants::Tenant;

pub(crate) fn conflict(pid: &str) -> Error {
    Error::of(ErrorKind::Conflict, format!("a run `{pid}` is already under way"))
}

/// When this returns, JetStream has the run.
pub(crate) async fn accept(
    host: &Shared,
    facts: &Facts,
    tenant: &Tenant,
    submission: Submission<'_>,
) -> Result<(), Error> {
    tenant.has_submitted.store(true, Ordering::Relaxed);
    let queued = tenant.queued.fetch_add(1, Ordering::Relaxed);
    let passed_quota = tenant.terms().queued.filter(|most| queued >= *most);
    let has_room =
        !facts.is_queue_full && !facts.has_too_many_timers && facts.crowded.is_none() && passed_quota.is_none();
    let stored = host.store().submit(submission, has_room).await;
    stored.inspect_err(|_| tenant.note_unqueued()).map_err(|fault| match (fault, passed_quota) {
        (Fault::Conflict, _) => conflict(submission.pid),
        (Fault::Full, Some(most)) => tenant.over_quota(format_args!("may have {most} unfinished runs"), "queued"),
        (Fault::Full, _) if facts.is_queue_full => Error::of(ErrorKind::Busy, "the queue of submitted runs is full"),
        (Fault::Full, _) if facts.has_too_many_timers => Error::of(ErrorKind::Busy, "too many runs are waiting"),
        (fault, _) => error_of(fault),
    })
}
