//! Who is told of a run's end. That is looked up for each attempt, so that a wrong subject can be mended.

use std::sync::Arc;

use super::address::Address;
use crate::host::shared::Shared;
use crate::tenants::Tenant;

fn listed(host: &Shared, prefix: &str) -> Option<Arc<Tenant>> {
    host.tenants.named(prefix.strip_suffix('.')?).ok()
}

/// The subject that the tenant with this prefix has in place of the host's.
pub(super) fn own_subject(host: &Shared, prefix: &str) -> Option<String> {
    listed(host, prefix)?.terms().on_finish.clone()
}

/// A host that does not know a tenant leaves that tenant's own notices alone, or another application would take them.
pub(super) fn subject_for(host: &Shared, notice: &Address) -> Option<String> {
    let is_a_strangers = || notice.is_for_its_own && listed(host, &notice.owner).is_none();
    own_subject(host, &notice.owner).or_else(|| host.config.on_finish.clone().filter(|_| !is_a_strangers()))
}
