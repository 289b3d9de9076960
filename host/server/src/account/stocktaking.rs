//! Keeps the sheets of the tenants that are at work up to date, and measures their unfinished runs.

use std::collections::HashMap;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use pointsman_flow::spans::milliseconds;
use pointsman_runner::hosting::now;
use pointsman_store::{Fault, Store};
use tokio::time::sleep;

use super::sheet::Sheet;
use super::storage::{MESSAGE_BYTES, Stores};
use crate::host::shared::Shared;
use crate::tenants::Tenant;
use pointsman_base::lock;

const EVERY: Duration = Duration::from_secs(1);
/// A tenant's sheet is followed for this long after its last request, and then until it is measured.
const ACTIVE_FOR: Duration = Duration::from_secs(10);
const AT_ONCE: usize = 16;
const MEASURED_AT_ONCE: usize = 2;
/// Other hosts take a measuring that has begun to last this long, in milliseconds.
const CLAIM: u64 = 1_000;
const SIZE_UP_EVERY: Duration = Duration::from_secs(600);
const SIZE_UP_AGAIN_AFTER: Duration = Duration::from_secs(5);

/// The bytes of each waiting run, by its timer's name, which changes whenever the run does.
type Sleepers = HashMap<String, u64>;

/// Returns once the size of the store is known, if it can be, and goes on until the host closes.
pub(crate) async fn keep_stock(host: &Arc<Shared>) {
    if host.tenants.file().is_none() {
        return;
    }
    let rest = size_up(&host.stores).await;
    let own = Arc::clone(host);
    let work = async move { tokio::join!(share_writes(&own), measure_runs(&own), follow_size(&own.stores, rest)) };
    tokio::spawn(host.closing.clone().run_until_cancelled_owned(work));
}

/// Returns how long what it found holds.
async fn size_up(stores: &Stores) -> Duration {
    if stores.is_size_stated() {
        return SIZE_UP_EVERY;
    }
    let Some(facts) = stores.jetstream.facts_now().ok() else { return SIZE_UP_AGAIN_AFTER };
    let Ok(size) = stores.jetstream.api.room_on_servers(&facts).await else { return SIZE_UP_AGAIN_AFTER };
    stores.found_size.store(size.unwrap_or_default(), Ordering::Relaxed);
    SIZE_UP_EVERY
}

/// A host with no tenants needs the store's size only once it keeps history.
pub(crate) async fn size_up_for_history(host: &Shared) {
    if host.tenants.file().is_none() {
        follow_size(&host.stores, Duration::ZERO).await;
    }
}

async fn follow_size(stores: &Stores, mut rest: Duration) {
    loop {
        sleep(rest).await;
        rest = size_up(stores).await;
    }
}

fn active(host: &Shared) -> Vec<Arc<Tenant>> {
    let is_active = |tenant: &Arc<Tenant>| {
        let sheet = tenant.stock.sheet();
        tenant.stock.is_active(ACTIVE_FOR) || sheet.written > 0 && sheet.is_stale()
    };
    host.tenants.all().into_iter().filter(|tenant| host.jetstream.facts_now().is_ok() && is_active(tenant)).collect()
}

async fn share_writes(host: &Shared) {
    loop {
        sleep(EVERY).await;
        share_writes_now(host).await;
    }
}

/// Tells the other hosts of this one's writes. A host that is leaving does so one last time.
pub(crate) async fn share_writes_now(host: &Shared) {
    stream::iter(active(host))
        .for_each_concurrent(AT_ONCE, async |tenant| _ = host.stores.sync(&tenant, |_| {}).await)
        .await;
}

/// The nearer a tenant is to its limit, the more of the hosts' time goes into knowing it exactly.
fn is_due(sheet: &Sheet, is_near: bool) -> bool {
    let rest = if is_near { (4 * sheet.measured_in).max(1_000) } else { (50 * sheet.measured_in).max(3_000) };
    sheet.is_stale() && now().abs_diff(sheet.measured_at) >= rest
}

async fn measure_runs(host: &Arc<Shared>) {
    let known = Arc::<Mutex<HashMap<String, Sleepers>>>::default();
    let turns = Arc::new(tokio::sync::Semaphore::new(MEASURED_AT_ONCE));
    loop {
        sleep(EVERY / 2).await;
        for tenant in active(host) {
            let is_near = host.stores.parts(&tenant).all() > host.stores.limit(&tenant) / 4;
            if !is_due(&tenant.stock.sheet(), is_near) || tenant.is_being_measured.swap(true, Ordering::Relaxed) {
                continue;
            }
            let (own, known, turns) = (Arc::clone(host), Arc::clone(&known), Arc::clone(&turns));
            tokio::spawn(host.closing.clone().run_until_cancelled_owned(async move {
                let _turn = turns.acquire().await;
                let mut sleepers = lock(&known).remove(&tenant.prefix).unwrap_or_default();
                _ = measure(&own.stores, &tenant, is_near, &mut sleepers).await;
                lock(&known).insert(tenant.prefix.clone(), sleepers);
                tenant.is_being_measured.store(false, Ordering::Relaxed);
            }));
        }
    }
}

async fn measure(stores: &Stores, tenant: &Tenant, is_near: bool, sleepers: &mut Sleepers) -> Result<(), Fault> {
    let mut before = None;
    let claim = |sheet: &mut Sheet| {
        before = is_due(sheet, is_near).then_some(sheet.written);
        if before.is_some() {
            (sheet.measured_at, sheet.measured_in) = (now(), sheet.measured_in.max(CLAIM));
        }
    };
    stores.sync(tenant, claim).await?;
    let Some(written) = before else { return Ok(()) };
    let started = Instant::now();
    let bytes = weigh(stores, tenant, sleepers).await?;
    let conclude = |sheet: &mut Sheet| {
        // Another host may have begun later, and finished sooner.
        if sheet.measured_through.is_none_or(|through| through <= written) {
            sheet.runs = bytes + sheet.written.saturating_sub(written);
            sheet.measured_through = Some(written);
            (sheet.measured_at, sheet.measured_in) = (now(), milliseconds(started.elapsed()));
        }
    };
    stores.sync(tenant, conclude).await
}

/// The bytes of a tenant's unfinished runs, with their signals, and of the notices that are yet to be sent.
async fn weigh(stores: &Stores, tenant: &Tenant, known: &mut Sleepers) -> Result<u64, Fault> {
    let (jetstream, name) = (&*stores.jetstream, tenant.name().unwrap_or_default());
    let store = Store(jetstream);
    let own = |names: Vec<(String, String)>| names.into_iter().filter(|(pid, _)| pid.starts_with(&tenant.prefix));
    let of_run = async |pid: &str| Ok::<_, Fault>(store.bytes_of(pid).await? + MESSAGE_BYTES);
    let sum = async |all: u64, one: u64| Ok(all + one);

    let tickets = stream::iter(own(store.tickets().await?)).map(async |(pid, _)| of_run(&pid).await);
    let mut bytes = tickets.buffer_unordered(AT_ONCE).boxed().try_fold(0, sum).await?;
    let of_sleeper = async |timer: String| match known.get(&timer) {
        Some(bytes) => Ok((timer, *bytes)),
        None => of_run(timer.split(' ').next().unwrap_or_default()).await.map(|bytes| (timer, bytes)),
    };
    let sleepers = stream::iter(jetstream.timers_of(name).await?).map(of_sleeper).buffer_unordered(AT_ONCE);
    *known = sleepers.boxed().try_collect().await?;
    bytes += known.values().sum::<u64>();
    bytes += crate::notices::bytes_of(jetstream, &tenant.prefix).await?;
    let signals =
        stream::iter(own(store.signalled().await?)).map(async |(pid, id)| store.bytes_of_signals(&pid, &id).await);
    Ok(bytes + signals.buffer_unordered(AT_ONCE).boxed().try_fold(0, sum).await?)
}
