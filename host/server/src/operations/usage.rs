//! What is used of each share.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use futures_util::{FutureExt, StreamExt, stream};

use crate::account::{Share, Statement, Statements, Totals};
use crate::host::shared::Shared;
use crate::tenants::Tenant;

/// A store that is slow must not hold up the metrics, which then show what was last known.
const WAIT_FOR_STORE: Duration = Duration::from_secs(1);
const AT_ONCE: usize = 16;

fn statement_of(host: &Shared, tenant: &Tenant) -> Statement {
    host.stores.read_ledger(tenant);
    let (parts, terms, purse) = (host.stores.parts(tenant), tenant.terms(), &tenant.purse);
    Statement {
        tenant: tenant.name().unwrap_or_default().to_owned(),
        memory: Share { used: purse.held() as u64, limit: Some(purse.share() as u64) },
        loaded: purse.loaded() as u64,
        storage: Share { used: parts.with_history(), limit: Some(host.stores.limit(tenant)) },
        stored: parts,
        runs: Share { used: tenant.runs_under_way(), limit: terms.runs },
        queued: Share { used: tenant.queued.load(Ordering::Relaxed), limit: terms.queued },
    }
}

/// The caller's own, or for the operator all.
pub(crate) async fn statements(host: &Shared, caller: &Arc<Tenant>) -> Statements {
    let mut tenants = if caller.name().is_some() { vec![Arc::clone(caller)] } else { host.tenants.all() };
    tenants.sort_by(|left, right| left.prefix.cmp(&right.prefix));
    let freshen = stream::iter(&tenants).for_each_concurrent(AT_ONCE, async |tenant| {
        host.stores.freshen(tenant).await;
        host.history.freshen(tenant).await;
    });
    _ = tokio::time::timeout(WAIT_FOR_STORE, freshen.boxed()).await;
    let memory = caller.purse.memory();
    let totals = || Totals {
        memory: Share { used: memory.used() as u64, limit: Some(memory.budget() as u64) },
        store: host.stores.size(),
    };
    Statements {
        tenants: tenants.iter().map(|tenant| statement_of(host, tenant)).collect(),
        host: caller.name().is_none().then(totals),
    }
}
