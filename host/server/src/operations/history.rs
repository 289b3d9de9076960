//! Finding and explaining past calls and runs.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use pointsman_author::Telling;
use pointsman_base::{Error, ErrorKind, json};
use pointsman_flow::subject;
use pointsman_rules::Files;
use tokio_util::sync::CancellationToken;

use crate::access::Names;
use crate::account::Stakes;
use crate::history::{self, Explained, HistoryPage, HistoryQuery, Past, Reach, Search};
use crate::host::shared::Shared;
use crate::tenants::{Tenant, check_name};

const LANE: &str = "explaining";

/// The prefix of the one tenant that a request is about: its caller's own, or the one that an admin names.
pub(super) fn tenant_meant(caller: &Tenant, named: Option<&str>) -> Result<Option<String>, Error> {
    match (caller.name(), named.filter(|name| !name.is_empty())) {
        (Some(own), Some(named)) if own != named => {
            Err(Error::of(ErrorKind::Forbidden, format!("`{}` is not this token's tenant", json::excerpt(named))))
        }
        (Some(name), _) | (None, Some(name)) => check_name(name).map(|()| Some(format!("{name}."))),
        (None, None) => Ok(None),
    }
}

fn reach(caller: &Tenant, names: &Names) -> Reach {
    Reach { prefix: caller.prefix.clone(), names: names.clone() }
}

pub(crate) async fn list_history(
    host: &Arc<Shared>,
    caller: &Arc<Tenant>,
    names: &Names,
    query: &HistoryQuery,
) -> Result<HistoryPage, Error> {
    if let Some(name) = query.name.as_deref().filter(|name| !name.is_empty() && !caller.is_lent(name)) {
        host.tenants.check_may_manage(caller, name)?;
    }
    let search = Search::new(host, tenant_meant(caller, query.tenant.as_deref())?.as_deref(), query, names)?;
    host.jetstream.facts().await?;
    host.history.flush().await;
    if !query.records {
        return Ok(history::page(host, &search, query).await?.0);
    }
    // A page of records is large, so a tenant gets one at a time.
    let _turn = caller.listings.lock().await;
    let ((mut page, held), own, reach) =
        (history::page(host, &search, query).await?, Arc::clone(host), reach(caller, names));
    let filter = move || history::without_foreign_records(&own, &mut page.entries, &reach).map(|()| (page, held).0);
    host.cores.run(caller.lane(LANE), filter).await
}

/// Does work on a call or a run and its record. Its tenant pays from the second budget, which no live call depends on.
async fn with_record<T: Send + 'static>(
    host: &Arc<Shared>,
    (caller, names): (&Tenant, &Names),
    id: &str,
    work: impl FnOnce(&Shared, Past, Option<Vec<u8>>, &Reach) -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    subject::check_plain(id)?;
    id.starts_with(&caller.prefix).then_some(()).ok_or_else(|| history::not_kept(id))?;
    host.jetstream.facts().await?;
    host.history.flush().await;
    let tenant = host.tenants.owner_or_operator(id);
    let _turn = tenant.explanations.acquire().await;
    let mut past = history::find(host, id).await?;
    names.include(&past.heading.name).then_some(()).ok_or_else(|| history::not_kept(id))?;
    let (record, own, reach) = (past.take_record(host).await?, Arc::clone(host), reach(caller, names));
    let cost = tenant.push_work("for one explanation", CancellationToken::new());
    let done = host
        .cores
        .run(tenant.lane_for(LANE, Stakes::Push(Arc::clone(&cost))), move || work(&own, past, record, &reach))
        .await;
    tenant.charge_shadow(cost.fuel.load(Ordering::Relaxed));
    done
}

pub(crate) async fn explain(
    host: &Arc<Shared>,
    asker: (&Tenant, &Names),
    id: &str,
    telling: Telling<'static>,
) -> Result<Explained, Error> {
    with_record(host, asker, id, move |host, past, record, reach| {
        history::explain(host, past, record.as_deref(), reach, telling)
    })
    .await
}

pub(crate) async fn files_of_record(host: &Arc<Shared>, asker: (&Tenant, &Names), id: &str) -> Result<Files, Error> {
    with_record(host, asker, id, |host, past, record, reach| history::files_of(host, &past.id, record, reach)).await
}
