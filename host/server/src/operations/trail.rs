//! Revoking tokens, and reading the audit trail.

use std::sync::Arc;

use pointsman_base::Error;

use crate::access::Bearer;
use crate::host::shared::Shared;
use crate::registry::{AuditEntry, AuditPage, AuditQuery, Revocation, alert_hosts};
use crate::tenants::Tenant;

/// Returns once this host, and any other that is not slow, refuses those tokens.
pub(crate) async fn revoke(
    host: &Shared,
    caller: &Tenant,
    bearer: &Bearer,
    revocation: &Revocation,
) -> Result<(), Error> {
    bearer.names.check_are_all()?;
    host.jetstream.facts().await?;
    host.stores.check_trail(caller)?;
    host.registry.revoke(&caller.prefix, revocation, bearer.who()).await?;
    let bus = host.bus()?;
    alert_hosts(&bus.client, bus.connections.new_inbox()).await;
    Ok(())
}

pub(crate) async fn audit(
    host: &Arc<Shared>,
    caller: &Arc<Tenant>,
    bearer: Arc<Bearer>,
    query: AuditQuery,
) -> Result<AuditPage, Error> {
    if let Some(name) = query.name.as_deref().filter(|name| !name.is_empty()) {
        bearer.names.check(name)?;
    }
    host.jetstream.facts().await?;
    host.catalog.follow_registry().await?;
    let (own, owner) = (Arc::clone(host), Arc::clone(caller));
    let list = move || {
        let is_of_a_name =
            |entry: &AuditEntry| entry.kind.and(entry.name.as_deref()).is_some_and(|name| bearer.names.include(name));
        own.registry.ledger().trails.page(&owner.prefix, &query, |entry| bearer.names.are_all() || is_of_a_name(entry))
    };
    host.cores.answer(caller.lane("reading the trail"), list).await
}
