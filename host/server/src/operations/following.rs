//! What people who follow runs ask: which are the latest, which wait for them, and how far one has got.

use std::sync::Arc;

use pointsman_base::Error;
use pointsman_store::{Place, Standing, Streams};
use serde::Serialize;
use utoipa::ToSchema;

use super::flows::check_may_name;
use crate::access::{Bearer, Names};
use crate::approvals::{self, ApprovalPage, ApprovalQuery};
use crate::driver::Awaited;
use crate::durable::{self, RunStatus};
use crate::history::{self, ActivityPage, ActivityQuery};
use crate::host::shared::Shared;
use crate::jetstream::error_of;
use crate::tenants::Tenant;

/// How a durable run stands.
#[derive(Serialize, ToSchema)]
pub(crate) struct RunEvent {
    pid: String,
    pub(crate) status: RunStatus,
    /// What it waits for, if it is waiting.
    waits: Vec<Awaited>,
    /// This differs whenever the run has got further, so that its explanation has more to tell.
    pub(crate) mark: String,
}

pub(crate) async fn run_event(host: &Shared, (caller, names): (&Tenant, &Names), pid: &str) -> Result<RunEvent, Error> {
    check_may_name(caller, pid)?;
    host.jetstream.facts().await?;
    // The journal is read first, so that a change between the two reads shows as one more event, and not as none.
    let last = (&*host.jetstream).last(Place::Journal(pid)).await.map_err(error_of)?;
    let standing = host.store().standing(pid).await.map_err(error_of)?;
    standing.ticket().filter(|ticket| names.include(ticket.flow())).ok_or_else(|| durable::not_stored(pid))?;
    let (status, waits) =
        durable::status_of(&host.jetstream, pid, &standing).await?.ok_or_else(|| durable::not_stored(pid))?;
    let revision = last.filter(|_| !matches!(standing, Standing::Over(..))).map_or(0, |last| last.revision);
    let mark = format!("{revision}-{}", status as u8);
    Ok(RunEvent { pid: pid.to_owned(), status, waits, mark })
}

pub(crate) async fn list_activity(
    host: &Arc<Shared>,
    (caller, names): (&Tenant, &Names),
    query: &ActivityQuery,
) -> Result<ActivityPage, Error> {
    host.jetstream.facts().await?;
    host.history.flush().await;
    history::activity(host, (caller, names), query).await
}

pub(crate) async fn list_approvals(
    host: &Arc<Shared>,
    (caller, bearer): (&Tenant, &Bearer),
    query: &ApprovalQuery,
) -> Result<ApprovalPage, Error> {
    host.jetstream.facts().await?;
    approvals::page(host, (caller, bearer), query).await
}
